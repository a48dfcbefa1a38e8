//! Procrustes ANOVA, with each term tested by permuting the residuals of the terms before it.
//!
//! Permuting the design's few orthonormal columns is the same as permuting the residuals, and the
//! residuals of every reduced model follow from the full model's. So a batch of permutations is one
//! matrix product, whatever the number of terms.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatRef, Par};
use rand::seq::SliceRandom;
use rand::{Rng, RngExt};
use rayon::prelude::*;
use serde::Deserialize;

use crate::numerics::dense::Basis;
use crate::numerics::stats::{mean, variance};
use crate::{Error, Job, Result};

/// A batch has about this many permuted columns, unless its product would take this many operations.
const BATCH_COLUMNS: usize = 192;
const BATCH_WORK: usize = 1 << 30;

#[derive(Deserialize)]
pub struct Testing {
    /// The model matrix, whose first column is the intercept.
    pub design: Vec<f64>,
    /// Each column's term, from 0 for the intercept.
    pub terms: Vec<usize>,
    pub permutations: usize,
    /// Flip the residuals' signs in place of permuting them, so that each specimen keeps its own scatter.
    pub flips: bool,
}

/// A row for each term, and then one for the residuals. The tests are of the terms alone.
pub struct Table {
    pub df: Vec<f64>,
    pub ss: Vec<f64>,
    pub statistics: Vec<f64>,
    pub p_values: Vec<f64>,
    /// The log of each statistic, in sds of its permutation distribution.
    pub effects: Vec<f64>,
}

struct Model {
    /// Orthonormal columns, and the range of them that each term has. A permutation can't change the
    /// intercept, so it is there only for flips.
    basis: Mat<f64>,
    terms: Vec<Range<usize>>,
    /// A column for each column of the basis.
    coefficients: Mat<f64>,
    /// A column for each specimen: its residuals, and then its row of the basis.
    stacked: Mat<f64>,
    residual_ss: f64,
    residual_df: f64,
}

impl Model {
    fn new(request: &Testing, values: &[f64]) -> Result<Self> {
        let count = request.design.len() / request.terms.len();
        let design = MatRef::from_column_major_slice(&request.design, count, request.terms.len());
        let full = Basis::new(design, &vec![1.0; count], (count as f64).sqrt().recip());
        if full.kept.len() >= count {
            return Err(Error::TooFewRows);
        }
        let first = usize::from(!request.flips);
        let before = |term: usize| full.kept[first..].partition_point(|&j| request.terms[j] < term);
        let last = request.terms[request.terms.len() - 1];
        let terms: Vec<_> = (1..=last).map(|term| before(term)..before(term + 1)).collect();

        let shapes = MatRef::from_column_major_slice(values, values.len() / count, count);
        let mut residuals =
            Mat::from_fn(shapes.nrows(), count, |i, j| shapes[(i, j)] - shapes[(i, 0)]);
        // With more coordinates than specimens, a triangle has the same inner products.
        if residuals.nrows() > count {
            residuals = residuals.qr().thin_R().to_owned();
        }
        let coefficients = &residuals * &full.columns;
        matmul(&mut residuals, Accum::Add, &coefficients, full.columns.transpose(), -1.0, Par::Seq);
        let residual_ss = residuals.squared_norm_l2();
        if residual_ss <= 1e-24 * shapes.squared_norm_l2() {
            return Err(Error::ExactFit);
        }
        if let Some(term) = terms.iter().position(Range::is_empty) {
            return Err(Error::EmptyTerm(term));
        }
        let basis = full.columns.get(.., first..).to_owned();
        Ok(Self {
            stacked: faer::concat![[residuals], [basis.transpose()]],
            basis,
            terms,
            coefficients: coefficients.get(.., first..).to_owned(),
            residual_ss,
            residual_df: (count - full.kept.len()) as f64,
        })
    }

    /// Copies of the basis side by side, each with its rows shuffled or flipped.
    fn scrambled(&self, copies: usize, flips: bool, rng: &mut impl Rng) -> Mat<f64> {
        let (count, width) = self.basis.shape();
        let mut scrambled = Mat::zeros(count, copies * width);
        let mut rows: Vec<(usize, f64)> = (0..count).map(|row| (row, 1.0)).collect();
        for copy in 0..copies {
            match flips {
                true => {
                    rows.iter_mut().for_each(|row| row.1 = if rng.random() { 1.0 } else { -1.0 })
                }
                false => rows.shuffle(rng),
            }
            for column in 0..width {
                let source = self.basis.col_as_slice(column);
                let places =
                    scrambled.col_as_slice_mut(copy * width + column).iter_mut().zip(&rows);
                places.for_each(|(value, &(row, sign))| *value = sign * source[row]);
            }
        }
        scrambled
    }

    /// The terms' F statistics under each scrambled copy of the basis.
    fn statistics(&self, scrambled: &Mat<f64>) -> Vec<f64> {
        let width = self.basis.ncols();
        let mut products = &self.stacked * scrambled;
        let mut statistics = vec![f64::NAN; scrambled.ncols() / width * self.terms.len()];
        for (copy, found) in statistics.chunks_exact_mut(self.terms.len()).enumerate() {
            let own = products.as_mut().subcols_mut(copy * width, width);
            let (mut fitted, overlaps) = own.split_at_row_mut(self.coefficients.nrows());
            let mut total = self.residual_ss;
            for (term, statistic) in self.terms.iter().zip(found).rev() {
                let effect = self.coefficients.get(.., term.clone());
                matmul(
                    &mut fitted,
                    Accum::Add,
                    effect,
                    overlaps.as_ref().get(term.clone(), ..),
                    1.0,
                    Par::Seq,
                );
                total += effect.squared_norm_l2();
                let explained =
                    fitted.as_ref().get(.., term.clone()).squared_norm_l2() / term.len() as f64;
                *statistic =
                    explained * self.residual_df / (total - fitted.squared_norm_l2()).max(0.0);
            }
        }
        statistics
    }
}

/// `values` has a column for each specimen.
pub fn anova(request: &Testing, values: &[f64], job: Job) -> Result<Table> {
    let model = Model::new(request, values)?;
    let (count, width) = model.basis.shape();
    let batch =
        (BATCH_COLUMNS.min(BATCH_WORK / (count * (model.stacked.nrows() + 64))) / width).max(1);
    job.announce(request.permutations);
    let run = |index: usize| {
        job.check()?;
        let copies = batch.min(request.permutations - index * batch);
        job.advance(copies);
        Ok(model.statistics(&model.scrambled(copies, request.flips, &mut job.child(index).rng())))
    };
    let batches = (0..request.permutations.div_ceil(batch)).into_par_iter().map(run);
    let permuted = batches.collect::<Result<Vec<_>>>()?.concat();

    let mut table =
        Table { df: vec![], ss: vec![], statistics: vec![], p_values: vec![], effects: vec![] };
    for (index, term) in model.terms.iter().enumerate() {
        let ss = model.coefficients.get(.., term.clone()).squared_norm_l2();
        let statistic = ss / term.len() as f64 * model.residual_df / model.residual_ss;
        let all =
            || permuted.iter().copied().skip(index).step_by(model.terms.len()).chain([statistic]);
        // Orders that only exchange like specimens tie with the data, but for rounding.
        let as_large = all().filter(|&other| other >= statistic * (1.0 - 1e-9)).count();
        let logs: Vec<f64> = all().map(f64::ln).filter(|log| log.is_finite()).collect();
        table.df.push(term.len() as f64);
        table.ss.push(ss);
        table.statistics.push(statistic);
        table.p_values.push(as_large as f64 / (request.permutations + 1) as f64);
        table.effects.push((statistic.ln() - mean(&logs)) / variance(&logs).sqrt());
    }
    table.df.push(model.residual_df);
    table.ss.push(model.residual_ss);
    Ok(table)
}
