//! A mixture of multivariate Student t's that learns a posterior from weighted points, by the EM
//! steps of population Monte Carlo (Cappé et al. 2008).

use std::f64::consts::{PI, TAU};

use faer::{Col, Mat, MatRef};
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use super::Mode;
use super::gaussian::Gaussian;
use crate::numerics::dense::scale_columns;
use crate::numerics::stats::normalise_log_weights;

/// The degrees of freedom: even, so that a chi-squared draw is the log of a product of uniforms.
const DF: usize = 12;
const MOST_PARTS: usize = 6;
/// Every part keeps this share of the draws, so that one which was underrated can recover.
const LEAST_SHARE: f64 = 0.04;
/// A part is split once it has this many effective points for each dimension.
const POINTS_TO_SPLIT: f64 = 12.0;

#[derive(Debug, Clone)]
struct Part {
    share: f64,
    shape: Gaussian,
}

#[derive(Debug, Clone)]
pub(super) struct Proposal {
    parts: Vec<Part>,
}

/// Some points in one part's standard coordinates, and that part's share of the density at each.
type Membership = (Mat<f64>, Vec<f64>);

/// Kish's effective number of weighted points.
pub(super) fn effective_size(weights: &[f64]) -> f64 {
    let squares: f64 = weights.iter().map(|weight| weight * weight).sum();
    if squares > 0.0 { weights.iter().sum::<f64>().powi(2) / squares } else { 0.0 }
}

impl Part {
    /// The log of the share times the density, at each column of standardised points.
    fn log_densities(&self, standard: &Mat<f64>) -> Vec<f64> {
        let (df, size) = (DF as f64, standard.nrows() as f64);
        let constant = libm::lgamma(0.5 * (df + size)) - libm::lgamma(0.5 * df)
            + 0.5 * size * (TAU / (df * PI)).ln()
            + self.share.ln()
            - self.shape.log_volume;
        let squared = |i: usize| standard.col_as_slice(i).iter().map(|z| z * z).sum::<f64>();
        (0..standard.ncols())
            .map(|i| constant - 0.5 * (df + size) * (1.0 + squared(i) / df).ln())
            .collect()
    }

    /// Moves towards the weighted mean and covariance, each only as far as its change stands out
    /// from the noise of so few points (James-Stein shrinkage).
    fn refitted(&self, standard: &Mat<f64>, weights: &[f64]) -> Option<Self> {
        let (size, share) = (standard.nrows(), weights.iter().sum::<f64>());
        let (count, dimension) = (effective_size(weights), size as f64);
        let trust = |noise: f64, change: f64| {
            (1.0 - noise / change).clamp(0.0, count / (count + dimension))
        };
        let weighted = scale_columns(standard, |i| weights[i] / share);
        let mean: Col<f64> = weighted.row_iter().map(|row| row.sum()).collect();
        let moved = &mean * trust(dimension / count, mean.squared_norm_l2());
        let left = &mean - &moved;
        // The t's own tails supply part of the variance.
        let spread = (&weighted * standard.transpose() - &mean * mean.transpose()
            + &left * left.transpose())
            * 0.92;
        let change = spread - Mat::<f64>::identity(size, size);
        // Skewed priors change the variances more than the covariances.
        let on_diagonal = change.diagonal().column_vector().squared_norm_l2();
        let off = trust(
            dimension * (dimension - 1.0) / count,
            change.squared_norm_l2() - on_diagonal + 1e-12,
        );
        let on = trust(2.0 * dimension / count, on_diagonal).max(off);
        let sd = |i: usize| (1.0 + on * change[(i, i)]).sqrt();
        let correlation = |i: usize, j: usize| {
            change[(i, j)] / ((1.0 + change[(i, i)]) * (1.0 + change[(j, j)])).sqrt()
        };
        let inner = Mat::from_fn(size, size, |i, j| {
            sd(i) * sd(j) * if i == j { 1.0 } else { off * correlation(i, j) }
        });
        Some(Self { share, shape: self.carried(&moved, &inner)? })
    }

    /// The normal with this mean and covariance in the part's standard coordinates.
    fn carried(&self, mean: &Col<f64>, covariance: &Mat<f64>) -> Option<Gaussian> {
        let scale = self.shape.scale();
        let centre = (scale * mean).iter().zip(&self.shape.centre).map(|(a, b)| a + b).collect();
        Gaussian::from_covariance(centre, &(scale * covariance * scale.transpose()))
    }

    /// Two parts with the same moments as this one, either side of its most skewed direction.
    fn split(&self, standard: &Mat<f64>, weights: &[f64]) -> Option<[Self; 2]> {
        let size = standard.nrows();
        let pull: Col<f64> = (weights.iter().enumerate())
            .map(|(i, weight)| weight * (standard.col(i).squared_norm_l2() - size as f64))
            .collect();
        let skew = standard * pull;
        let step = &skew * (0.6 / skew.norm_l2());
        let narrower = Mat::<f64>::identity(size, size) - &step * step.transpose();
        let half = |step: &Col<f64>| {
            Some(Self { share: 0.5 * self.share, shape: self.carried(step, &narrower)? })
        };
        Some([half(&step)?, half(&-&step)?])
    }
}

impl Proposal {
    pub fn around(modes: &[Mode]) -> Self {
        let shares =
            normalise_log_weights(&modes.iter().map(|mode| mode.log_mass).collect::<Vec<_>>());
        let part = |(mode, share): (&Mode, f64)| Part { share, shape: mode.shape.clone() };
        Self::new(modes.iter().zip(shares).map(part).collect())
    }

    fn new(mut parts: Vec<Part>) -> Self {
        let total: f64 = parts.iter().map(|part| part.share.max(LEAST_SHARE)).sum();
        parts.iter_mut().for_each(|part| part.share = part.share.max(LEAST_SHARE) / total);
        Self { parts }
    }

    pub fn dimension(&self) -> usize {
        self.parts[0].shape.centre.len()
    }

    /// Fills `points` with one draw after another, and gives the log density at each.
    pub fn draw(&self, points: &mut [f64], rng: &mut impl Rng) -> Vec<f64> {
        let size = self.dimension();
        let mut standard = vec![0.0; size];
        for point in points.chunks_exact_mut(size) {
            let mut left = rng.random::<f64>();
            let part = self.parts.iter().find(|part| {
                left -= part.share;
                left < 0.0
            });
            let uniforms: f64 = (0..DF / 2).map(|_| 1.0 - rng.random::<f64>()).product();
            let stretch = (-0.5 * DF as f64 / uniforms.ln()).sqrt();
            standard.fill_with(|| stretch * rng.sample::<f64, _>(StandardNormal));
            part.unwrap_or(&self.parts[0]).shape.place(&standard, point);
        }
        self.share_out(MatRef::from_column_major_slice(points, size, points.len() / size)).0
    }

    /// The log density at each point, and each part's hold on the points.
    fn share_out(&self, points: MatRef<f64>) -> (Vec<f64>, Vec<Membership>) {
        let evaluate = |part: &Part| {
            let standard = part.shape.standardise(points);
            let logs = part.log_densities(&standard);
            (standard, logs)
        };
        let mut parts: Vec<_> = self.parts.iter().map(evaluate).collect();
        let combine = |i: usize| {
            let largest = parts.iter().map(|part| part.1[i]).fold(f64::NEG_INFINITY, f64::max);
            parts.iter_mut().for_each(|part| part.1[i] = (part.1[i] - largest).exp());
            let total: f64 = parts.iter().map(|part| part.1[i]).sum();
            parts.iter_mut().for_each(|part| part.1[i] /= total);
            largest + total.ln()
        };
        ((0..points.ncols()).map(combine).collect(), parts)
    }

    /// The parts after an EM step, each with the weights of its own points.
    fn step(&self, points: MatRef<f64>, weights: &[f64]) -> Vec<(Part, Vec<f64>)> {
        let refit = |(part, (standard, mut own)): (&Part, Membership)| {
            own.iter_mut().zip(weights).for_each(|(own, weight)| *own *= weight);
            let idle = || Part { share: 0.0, shape: part.shape.clone() };
            (part.refitted(&standard, &own).unwrap_or_else(idle), own)
        };
        self.parts.iter().zip(self.share_out(points).1).map(refit).collect()
    }

    /// The proposal refitted to points whose weights sum to one, with a part more if they allow it.
    pub fn adapted(&self, points: MatRef<f64>, weights: &[f64]) -> Self {
        let mut fitted = self.step(points, weights);
        fitted.sort_by(|a, b| b.0.share.total_cmp(&a.0.share));
        let points_behind = |part: &Part| part.share * effective_size(weights);
        let (heaviest, own) = &fitted[0];
        let halves = (fitted.len() < MOST_PARTS
            && points_behind(heaviest) > POINTS_TO_SPLIT * self.dimension() as f64)
            .then(|| heaviest.split(&heaviest.shape.standardise(points), own))
            .flatten();
        let rest = fitted.into_iter().map(|(part, _)| part).skip(usize::from(halves.is_some()));
        let mut proposal = Self::new(halves.into_iter().flatten().chain(rest).collect());
        for _ in 0..if proposal.parts.len() > 1 { 2 } else { 0 } {
            proposal = Self::new(
                proposal.step(points, weights).into_iter().map(|(part, _)| part).collect(),
            );
        }
        proposal
    }
}
