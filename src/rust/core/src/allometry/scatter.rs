//! The ratios that make the model linear once they are known.

use std::f64::consts::FRAC_PI_2;

use super::sample::GRADES;
use crate::Result;
use crate::numerics::special::log_normal_tails;
use crate::tree::{Contrasts, Tree};

/// The log of the least ratio of two sds that is considered.
pub const LEAST_LOG_RATIO: f64 = -11.5;

/// Variances are in units of an undistorted specimen's.
#[derive(Debug, Clone, Copy)]
pub struct Scatter {
    /// The precision of each grade.
    pub weights: [f64; GRADES],
    /// The share of distortion's variance that comes by way of size.
    pub size_share: f64,
    /// Pagel's λ, or `None` to ignore any tree.
    pub lambda: Option<f64>,
    /// The share of the variance that lies within species.
    pub within_share: f64,
}

impl Scatter {
    /// That of ordinary least squares.
    pub const EVEN: Self =
        Self { weights: [1.0; GRADES], size_share: 0.0, lambda: None, within_share: 0.0 };

    /// The variance that distortion adds to a grade.
    pub fn distortion(&self, grade: usize) -> f64 {
        self.weights[grade].recip() - 1.0
    }

    /// The contrasts of related specimens, and an undistorted one's variance in the units of the tree.
    pub fn contrasts(
        &self,
        tree: &Tree,
        lambda: f64,
        grades: &[usize],
    ) -> Result<(Contrasts, f64)> {
        let unit = tree.height / (1.0 - self.within_share);
        let own: [f64; GRADES] =
            std::array::from_fn(|grade| unit * (self.within_share + self.distortion(grade)));
        Ok((tree.contrasts(lambda, |row| own[grades[row]])?, unit))
    }
}

/// Each is set by a number from 0 to 1, whose prior is uniform but for λ's.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Unknown {
    /// The undistorted sd over this grade's.
    Ratio(usize),
    /// The same for every grade at once.
    CommonRatio,
    /// The roots of the two shares.
    SizeShare,
    WithinShare,
    Lambda,
}

impl Unknown {
    pub fn set(self, scatter: &mut Scatter, value: f64) {
        let squared = value.max(LEAST_LOG_RATIO.exp()).powi(2);
        match self {
            Self::Ratio(grade) => scatter.weights[grade] = squared,
            Self::CommonRatio => scatter.weights[1..].fill(squared),
            Self::SizeShare => scatter.size_share = squared,
            Self::WithinShare => scatter.within_share = squared.min(1.0 - 1e-9),
            Self::Lambda => scatter.lambda = Some(value),
        }
    }

    /// Values that a search looks at first, in order, since a criterion can have two minima. Where it is level
    /// the first stands, which is the simpler model.
    pub fn grid(self) -> Vec<f64> {
        match self {
            Self::Lambda => (0..=20).map(|step| arcsine(f64::from(step) / 20.0)).collect(),
            // Closer together near 1, where distortion is mild and the criterion curves most.
            _ => (0..=24)
                .map(|step| (LEAST_LOG_RATIO * (f64::from(step) / 24.0).powi(2)).exp())
                .collect(),
        }
    }
}

/// A quantile of the beta(1/2, 1/2) distribution.
fn arcsine(probability: f64) -> f64 {
    (FRAC_PI_2 * probability).sin().powi(2)
}

/// The scatter at some standard normal scores of its unknowns.
pub fn scatter_at(unknowns: &[Unknown], scores: &[f64]) -> Scatter {
    let mut scatter = Scatter::EVEN;
    for (unknown, &score) in unknowns.iter().zip(scores) {
        let uniform = log_normal_tails(score)[0].exp();
        // Real residuals often have a λ of nearly 0 or 1, so its prior is the arcsine distribution.
        let is_lambda = *unknown == Unknown::Lambda;
        unknown.set(&mut scatter, if is_lambda { arcsine(uniform) } else { uniform });
    }
    scatter
}
