//! Principal components.

use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::{Accum, Col, Mat, MatRef, Par};

use super::dense::{eigen, scale_columns};
use crate::{Job, Result};

/// A variance under this share of the largest is rounding error.
const NOTHING: f64 = 1e-13;
/// A decomposition of more multiplications than this outlasts a tenth of a second.
const LONG: usize = 1_000_000_000;

pub struct Components {
    pub centre: Col<f64>,
    /// Largest first, without those that are zero.
    pub variances: Vec<f64>,
    /// A column for each component, whose largest entry is positive.
    pub loadings: Mat<f64>,
}

impl Components {
    /// `cases` has a column for each case, and `weights` says how many times it counts.
    pub fn new(cases: MatRef<f64>, weights: &[f64], job: Job) -> Result<Self> {
        let used: Vec<usize> = (0..weights.len()).filter(|&j| weights[j] > 0.0).collect();
        let total: f64 = weights.iter().sum();
        let centre = cases * Col::from_fn(weights.len(), |j| weights[j] / total);
        let roots: Vec<f64> = used.iter().map(|&j| (weights[j] / (total - 1.0)).sqrt()).collect();
        let centred = Mat::from_fn(cases.nrows(), used.len(), |i, j| {
            (cases[(i, used[j])] - centre[i]) * roots[j]
        });
        let (rows, columns) = centred.shape();
        let work = move || Self::of_centred(centre, centred);
        if rows * columns * rows.min(columns) > LONG { job.abandonable(work) } else { Ok(work()) }
    }

    fn of_centred(centre: Col<f64>, centred: Mat<f64>) -> Self {
        // The smaller of the two cross-products has the same eigenvalues.
        let is_wide = centred.nrows() > centred.ncols();
        let side = if is_wide { centred.transpose() } else { centred.as_ref() };
        let mut products = Mat::zeros(side.nrows(), side.nrows());
        let (lower, full) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
        matmul(
            &mut products,
            lower,
            Accum::Replace,
            side,
            full,
            side.transpose(),
            full,
            1.0,
            Par::Seq,
        );
        let (mut variances, vectors) = eigen(products.as_ref());
        let floor = (NOTHING * variances[0]).max(NOTHING * NOTHING * centre.squared_norm_l2());
        variances.retain(|&variance| variance > floor);
        let vectors = vectors.get(.., ..variances.len());
        let vectors = if is_wide { &centred * vectors } else { vectors.to_owned() };
        let to_unit = |column: faer::ColRef<f64>| {
            let largest = column
                .iter()
                .fold(0.0, |most: f64, &x| if x.abs() > most.abs() { x } else { most });
            largest.signum() / column.norm_l2()
        };
        let scales: Vec<f64> = vectors.col_iter().map(to_unit).collect();
        Self { centre, variances, loadings: scale_columns(&vectors, |j| scales[j]) }
    }

    /// A row for each case, on the first `count` components.
    pub fn scores(&self, cases: MatRef<f64>, count: usize, job: Job) -> Result<Mat<f64>> {
        let mut scores = Mat::zeros(cases.ncols(), count);
        for start in (0..cases.ncols()).step_by(256) {
            job.check()?;
            let width = (cases.ncols() - start).min(256);
            let centred =
                Mat::from_fn(cases.nrows(), width, |i, j| cases[(i, start + j)] - self.centre[i]);
            scores
                .as_mut()
                .subrows_mut(start, width)
                .copy_from(centred.transpose() * self.loadings.get(.., ..count));
        }
        Ok(scores)
    }
}
