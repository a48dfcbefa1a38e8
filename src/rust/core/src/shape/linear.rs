//! A linear model of shape in an orthonormal basis, and the tests of its terms.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatRef, Par};
use rayon::prelude::*;
use serde::Deserialize;

use super::{rrpp, wild};
use crate::numerics::dense::Basis;
use crate::numerics::stats::{mean, variance};
use crate::{Error, Job, Result};

/// How the null distribution is drawn.
#[derive(Deserialize, Clone, Copy, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum Scheme {
    /// The ordinary F, with the reduced model's residuals permuted.
    Permute,
    /// The ordinary F, with their signs flipped.
    Flip,
    /// Brown and Forsythe's F, by the wild bootstrap.
    Wild,
}

#[derive(Clone, Copy)]
pub struct Test {
    pub p_value: f64,
    /// The log of the statistic, in sds of its null distribution.
    pub effect: f64,
}

/// The share of some draws, and of the observation itself, that is at least as large as the observation.
pub fn p_value(observed: f64, draws: impl IntoIterator<Item = f64>) -> f64 {
    let least = observed - 1e-9 * observed.abs();
    let (as_large, count) = draws
        .into_iter()
        .fold((1, 1), |(as_large, count), draw| (as_large + usize::from(draw >= least), count + 1));
    as_large as f64 / count as f64
}

impl Test {
    pub fn new(observed: f64, draws: &[f64]) -> Self {
        let logs = draws.iter().chain([&observed]).map(|draw| draw.ln());
        let logs: Vec<f64> = logs.filter(|log| log.is_finite()).collect();
        Self {
            p_value: p_value(observed, draws.iter().copied()),
            effect: (observed.ln() - mean(&logs)) / variance(&logs).sqrt(),
        }
    }
}

/// Runs `draw(copies, job)` on batches that add up to `total`, each with a random stream of its own.
pub fn in_batches<T: Send>(
    total: usize,
    batch: usize,
    job: Job,
    draw: impl Fn(usize, Job) -> Result<Vec<T>> + Sync,
) -> Result<Vec<T>> {
    job.announce(total);
    let run = |index: usize| {
        job.check()?;
        let copies = batch.min(total - index * batch);
        draw(copies, job.child(index)).inspect(|_| job.advance(copies))
    };
    let batches = (0..total.div_ceil(batch)).into_par_iter().map(run);
    Ok(batches.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

/// R's values as a matrix with a column for each of `count` specimens.
pub fn columns(values: &[f64], count: usize) -> MatRef<'_, f64> {
    MatRef::from_column_major_slice(values, values.len() / count, count)
}

/// The columns less their mean.
pub fn centred(shapes: MatRef<f64>) -> Mat<f64> {
    // Measured from the first, so that equal columns leave exact zeros.
    let (rows, count) = shapes.shape();
    let mut centred = Mat::from_fn(rows, count, |i, j| shapes[(i, j)] - shapes[(i, 0)]);
    let mean = &centred * faer::Col::full(count, 1.0 / count as f64);
    centred.col_iter_mut().for_each(|mut column| column -= &mean);
    centred
}

/// Columns with the same inner products, and no more rows than columns.
pub fn compressed(shapes: Mat<f64>, job: Job) -> Result<Mat<f64>> {
    if shapes.nrows() <= shapes.ncols() {
        return Ok(shapes);
    }
    job.abandonable(move || shapes.qr().thin_R().to_owned())
}

pub fn orthonormal(design: MatRef<f64>) -> Basis {
    let count = design.nrows();
    Basis::new(design, &vec![1.0; count], (count as f64).sqrt().recip())
}

#[derive(Clone)]
pub struct Model {
    /// Orthonormal columns, with a row for each specimen.
    pub basis: Mat<f64>,
    /// A column for each column of the basis.
    pub coefficients: Mat<f64>,
    /// A column for each specimen.
    pub residuals: Mat<f64>,
    pub residual_ss: f64,
}

impl Model {
    pub fn new(mut shapes: Mat<f64>, basis: Mat<f64>) -> Self {
        let coefficients = &shapes * &basis;
        matmul(&mut shapes, Accum::Add, &coefficients, basis.transpose(), -1.0, Par::Seq);
        Self { basis, coefficients, residual_ss: shapes.squared_norm_l2(), residuals: shapes }
    }

    /// Fails unless some scatter is left, beside the sum of squares of the `raw` coordinates.
    pub fn checked(self, raw: f64) -> Result<Self> {
        if self.residual_df() == 0 {
            Err(Error::TooFewRows)
        } else if self.residual_ss <= 1e-24 * raw {
            Err(Error::ExactFit)
        } else {
            Ok(self)
        }
    }

    pub fn residual_df(&self) -> usize {
        self.basis.nrows().saturating_sub(self.basis.ncols())
    }

    pub fn mean_square(&self) -> f64 {
        self.residual_ss / self.residual_df() as f64
    }

    pub fn ss(&self, term: &Range<usize>) -> f64 {
        self.coefficients.get(.., term.clone()).squared_norm_l2()
    }

    pub fn statistic(&self, term: &Range<usize>) -> f64 {
        self.ss(term) / term.len() as f64 / self.mean_square()
    }

    /// Each specimen's leverage in some of the columns.
    pub fn leverages(&self, columns: Range<usize>) -> Vec<f64> {
        self.basis.get(.., columns).row_iter().map(|row| row.squared_norm_l2()).collect()
    }

    /// Whether a term leans on a specimen that the model fits exactly, whose own scatter is then unknown.
    pub fn has_lone(&self, term: &Range<usize>) -> bool {
        let all = self.leverages(0..self.basis.ncols());
        let own = self.leverages(term.clone());
        all.iter().zip(own).any(|(&all, own)| 1.0 - all < wild::TINY && own > wild::TINY)
    }

    /// Tests each of some ascending ranges of the basis, after the columns before it.
    pub fn tests(
        &self,
        terms: &[Range<usize>],
        scheme: Scheme,
        draws: usize,
        job: Job,
    ) -> Result<Vec<Test>> {
        if terms.is_empty() {
            return Ok(Vec::new());
        }
        if scheme != Scheme::Wild {
            return rrpp::tests(self, terms, scheme == Scheme::Flip, draws, job);
        }
        let test = |(index, term)| wild::test(self, term, draws, job.child(index));
        terms.iter().enumerate().map(test).collect()
    }
}
