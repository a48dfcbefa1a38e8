//! A sample's cross-products, and the line that they give for any ratio of the two scatters.

use faer::{Mat, MatRef};
use serde::Deserialize;

use crate::numerics::dense::{Basis, add_scaled, dot};
use crate::{Error, Result};

/// The log of the least ratio of the sds that is considered.
pub const LEAST_LOG_RATIO: f64 = -11.5;
/// The REML criterion can have two minima, so a grid of this many steps looks for the lower first.
const GRID_STEPS: usize = 24;
/// A pivot that keeps less than this share of its column is rounding error.
const RANK: f64 = 1e-12;

#[derive(Debug, Clone, Deserialize)]
pub struct Sample {
    /// The design, column by column, of full rank.
    pub x: Vec<f64>,
    pub y: Vec<f64>,
    pub distorted: Vec<bool>,
    /// Whether the mixed model gives the distorted specimens a shift, as a last coefficient.
    pub shift: bool,
}

/// A sample in orthogonal coordinates, with its least-squares line taken off the response.
pub struct Rows<'a> {
    pub distorted: &'a [bool],
    /// The columns that every fit has, and those of the mixed model.
    pub common: usize,
    pub width: usize,
    /// Each row's predictors and then its response, one row after another.
    values: Vec<f64>,
    baseline: Vec<f64>,
    pub back: Mat<f64>,
}

impl<'a> Rows<'a> {
    pub fn new(sample: &'a Sample) -> Result<Self> {
        let count = sample.y.len();
        let common = sample.x.len() / count;
        let width = common + usize::from(sample.shift);
        let flags = sample.distorted.iter().map(|&flag| f64::from(flag));
        let x: Vec<f64> = sample.x.iter().copied().chain(flags).take(count * width).collect();
        let x = MatRef::from_column_major_slice(&x, count, width);
        let Basis { columns, kept, back, .. } = Basis::new(x, &vec![1.0; count], 1.0);
        if kept.len() < width || count <= width {
            return Err(Error::TooFewRows);
        }
        let (mut rest, mut baseline) = (sample.y.clone(), vec![0.0; width]);
        for (j, coefficient) in baseline.iter_mut().enumerate().take(common) {
            *coefficient = dot(columns.col_as_slice(j), &rest) / count as f64;
            add_scaled(&mut rest, -*coefficient, columns.col_as_slice(j));
        }
        if dot(&rest, &rest) <= 1e-26 * dot(&sample.y, &sample.y) {
            return Err(Error::ExactFit);
        }
        let row = |i: usize| columns.row(i).iter().copied().chain([rest[i]]);
        let values = (0..count).flat_map(row).collect();
        Ok(Self { distorted: &sample.distorted, common, width, values, baseline, back })
    }

    /// The cross-products of these rows, each counted as often as it is listed.
    pub fn moments(&self, rows: impl Iterator<Item = usize>) -> Moments<'_> {
        let side = self.width + 1;
        let (mut sums, mut counts) = ([(); 2].map(|()| vec![0.0; side * side]), [0; 2]);
        for row in rows {
            let (class, values) =
                (usize::from(self.distorted[row]), &self.values[row * side..][..side]);
            counts[class] += 1;
            for (sums, &value) in sums[class].chunks_exact_mut(side).zip(values) {
                add_scaled(sums, value, values);
            }
        }
        Moments { rows: self, sums, counts, factor: vec![0.0; side * side] }
    }
}

/// Weighted least squares, in the sample's own coordinates.
pub struct Line {
    pub coefficients: Vec<f64>,
    /// An undistorted specimen's residual variance, and its degrees of freedom.
    pub variance: f64,
    pub degrees: f64,
    /// R, for which the coefficients' covariance is `variance` R R'. Empty unless asked for.
    pub root: Mat<f64>,
}

/// The sums for the undistorted specimens, and for the distorted.
pub struct Moments<'a> {
    rows: &'a Rows<'a>,
    sums: [Vec<f64>; 2],
    pub counts: [usize; 2],
    /// L of the last LDL' found, row by row, with D on its diagonal.
    factor: Vec<f64>,
}

impl Moments<'_> {
    /// Factors the first `width` columns and the response. Gives their determinant and the residual
    /// sum of squares. This is the bootstrap's inner loop, far below the sizes that faer is quick at.
    fn factor(&mut self, weight: f64, width: usize) -> Option<(f64, f64)> {
        let (side, [sound, distorted], factor) =
            (self.rows.width + 1, &self.sums, &mut self.factor);
        let scale = (self.rows.distorted.len() as f64).recip();
        let mut determinant = 1.0;
        for i in 0..=width {
            let source = if i == width { side - 1 } else { i };
            let entry = |j: usize| sound[source * side + j] + weight * distorted[source * side + j];
            let mut pivot = entry(source);
            for j in 0..i {
                let known = (0..j)
                    .map(|k| factor[i * side + k] * factor[j * side + k] * factor[k * side + k]);
                let value = entry(j) - known.sum::<f64>();
                factor[i * side + j] = value / factor[j * side + j];
                pivot -= value * factor[i * side + j];
            }
            if i == width {
                return Some((determinant, pivot.max(1e-15 * entry(source))));
            }
            if pivot <= RANK * entry(source).max(weight * RANK) {
                return None;
            }
            factor[i * side + i] = pivot;
            determinant *= pivot * scale;
        }
        None
    }

    /// The REML criterion, up to a constant.
    pub fn criterion(&mut self, log_ratio: f64) -> f64 {
        let ([sound, distorted], width) = (self.counts, self.rows.width);
        self.factor((2.0 * log_ratio).exp(), width).map_or(
            f64::INFINITY,
            |(determinant, squares)| {
                let degrees = (sound + distorted - width) as f64;
                degrees * squares.ln() + determinant.ln() - 2.0 * distorted as f64 * log_ratio
            },
        )
    }

    /// Whether there are specimens of both kinds, without which the ratio has no meaning.
    pub fn is_mixed(&self) -> bool {
        self.counts.iter().all(|&count| count > 0)
    }

    pub fn grid() -> impl DoubleEndedIterator<Item = f64> {
        // Closer together near 1, where distortion is mild and the criterion bends most.
        (0..=GRID_STEPS).map(|step| LEAST_LOG_RATIO * (step as f64 / GRID_STEPS as f64).powi(2))
    }

    /// The REML estimate of the log ratio, by golden section about the best point of the grid.
    pub fn best_log_ratio(&mut self) -> f64 {
        if !self.is_mixed() {
            return 0.0;
        }
        let (mut best, mut least) = (0.0, f64::INFINITY);
        for log_ratio in Self::grid() {
            // Where the criterion is level, the simpler model with less distortion stands.
            let value = self.criterion(log_ratio);
            if value < least - 1e-9 {
                (best, least) = (log_ratio, value);
            }
        }
        let mut low = Self::grid().find(|&point| point < best).unwrap_or(best);
        let mut high = Self::grid().rev().find(|&point| point > best).unwrap_or(best);
        while high - low > 1e-6 {
            let far = if best - low > high - best { low } else { high };
            let trial = best + 0.381_966 * (far - best);
            let value = self.criterion(trial);
            let is_better = value < least - 1e-13;
            let end = if is_better { std::mem::replace(&mut best, trial) } else { trial };
            least = if is_better { value } else { least };
            *(if end < best { &mut low } else { &mut high }) = end;
        }
        best
    }

    /// The line through the first `width` columns, with this weight on the distorted specimens.
    pub fn line(&mut self, weight: f64, width: usize, with_root: bool) -> Option<Line> {
        let (_, squares) = self.factor(weight, width)?;
        let (side, factor, back) = (self.rows.width + 1, &self.factor, &self.rows.back);
        // Takes a right-hand side through L', and then back to the sample's coordinates.
        let solve = |mut right: Vec<f64>, base: &[f64]| -> Vec<f64> {
            for j in (0..width).rev() {
                right[j] -= (j + 1..width).map(|k| factor[k * side + j] * right[k]).sum::<f64>();
            }
            add_scaled(&mut right, 1.0, base);
            (0..width).map(|i| (i..width).map(|j| back[(i, j)] * right[j]).sum()).collect()
        };
        let mut root = Mat::zeros(width, if with_root { width } else { 0 });
        for j in 0..root.ncols() {
            let unit =
                (0..width).map(|i| f64::from(i == j) / factor[j * side + j].sqrt()).collect();
            root.col_as_slice_mut(j).copy_from_slice(&solve(unit, &[]));
        }
        let used = self.counts[0] + if weight > 0.0 { self.counts[1] } else { 0 };
        let degrees = (used - width) as f64;
        let coefficients = solve(factor[width * side..][..width].to_vec(), &self.rows.baseline);
        Some(Line { coefficients, variance: squares / degrees, degrees, root })
    }

    /// The mixed model at this ratio, least squares on all, and least squares on the undistorted.
    pub fn three_lines(&mut self, log_ratio: f64, with_root: bool) -> [Option<Line>; 3] {
        let Rows { common, width, .. } = *self.rows;
        let has_enough = self.counts[0] >= common;
        [
            self.line((2.0 * log_ratio).exp(), width, with_root),
            self.line(1.0, common, with_root),
            has_enough.then(|| self.line(0.0, common, with_root)).flatten(),
        ]
    }
}
