//! A normal vector within a rectangle, by expectation propagation (Cunningham et al. 2011).
//!
//! Each side is replaced by the normal factor, its site, that gives the same mean and variance. That
//! yields the moments as well as the probability, at a small part of the lattice's cost.

use std::f64::consts::FRAC_1_SQRT_2;

use super::Interval;
use super::lattice::truncated;
use crate::numerics::dense::add_scaled;
use crate::numerics::special::log_normal_density;

/// The sweeps stop when no mean moves by this many sds.
const TOLERANCE: f64 = 3e-3;
const MOST_SWEEPS: usize = 30;
/// Below this share of its cavity's, a variance would be rounding error.
const LEAST_VARIANCE: f64 = 1e-6;

#[derive(Default)]
pub struct Propagation {
    pub mean: Vec<f64>,
    pub covariance: Vec<f64>,
    sites: Vec<Site>,
    column: Vec<f64>,
}

#[derive(Clone, Copy, Default)]
struct Site {
    precision: f64,
    pull: f64,
    /// Its normalising constant is `factor` times the exponential of `log`.
    factor: f64,
    log: f64,
}

impl Propagation {
    /// The log-probability of the rectangle, for a mean of zero. The moments are left in `self`.
    pub fn run(&mut self, covariance: &[f64], limits: &[Interval]) -> f64 {
        let (Self { mean, covariance: spread, sites, column }, size) = (self, limits.len());
        covariance.clone_into(spread);
        mean.clear();
        mean.resize(size, 0.0);
        sites.clear();
        sites.resize(size, Site::default());
        let mut log_determinant = 0.0;
        for _ in 0..MOST_SWEEPS {
            let (mut is_settled, mut growth) = (true, 1.0);
            for (j, site) in sites.iter_mut().enumerate() {
                let variance = spread[j * size + j];
                let cavity = variance / (1.0 - variance * site.precision);
                let (centre, sd) = (cavity * (mean[j] / variance - site.pull), cavity.sqrt());
                let ([factor, log], shift, share) = moments(limits[j].map(|x| (x - centre) / sd));
                let (new_mean, precision) = (centre + sd * shift, (share * cavity).recip());
                let (moved, ratio) = (new_mean - mean[j], variance * precision);
                is_settled &= moved.abs() < TOLERANCE * sd;
                *site = Site {
                    precision: precision - cavity.recip(),
                    pull: new_mean * precision - centre / cavity,
                    factor: factor / share.sqrt(),
                    log: log + 0.5 * (centre * centre / cavity - new_mean * new_mean * precision),
                };
                growth *= ratio;
                spread[j * size..][..size].clone_into(column);
                add_scaled(mean, moved / variance, column);
                let loss = (ratio.recip() - 1.0) / variance;
                for (target, x) in spread.chunks_exact_mut(size).zip(&*column) {
                    add_scaled(target, loss * x, column);
                }
            }
            log_determinant += growth.ln();
            if is_settled || size == 1 {
                break;
            }
        }
        let pulled: f64 = sites.iter().zip(&*mean).map(|(site, mean)| site.pull * mean).sum();
        let factors = sites.chunks(8).map(|some| some.iter().map(|site| site.factor).product());
        factors.map(f64::ln).chain(sites.iter().map(|site| site.log)).sum::<f64>()
            + 0.5 * (pulled - log_determinant)
    }
}

/// A standard normal within an interval: its probability as a factor and a log, its mean and its variance.
fn moments([lower, upper]: Interval) -> ([f64; 2], f64, f64) {
    let side = if lower > -upper { -1.0 } else { 1.0 };
    let [bottom, top] = if side < 0.0 { [-upper, -lower] } else { [lower, upper] };
    if top < -9.0 {
        let [log, mean, variance] = truncated([lower, upper]);
        return ([1.0, log], mean, variance.clamp(LEAST_VARIANCE, 1.0));
    }
    let end = |x: f64| match x.is_finite() {
        true => {
            let density = log_normal_density(x).exp();
            [0.5 * libm::erfc(-x * FRAC_1_SQRT_2), density, x * density]
        }
        false => [f64::from(x > 0.0), 0.0, 0.0],
    };
    let (below, above) = (end(bottom), end(top));
    let probability = above[0] - below[0];
    let mean = (below[1] - above[1]) / probability;
    let variance = 1.0 + (below[2] - above[2]) / probability - mean * mean;
    ([probability, 0.0], side * mean, variance.clamp(LEAST_VARIANCE, 1.0))
}

#[cfg(test)]
mod tests {
    use faer::Mat;

    use super::super::{Accuracy, Scales, log_rectangle};
    use super::*;
    use crate::Job;
    use crate::numerics::dense::flatten;

    #[test]
    fn it_agrees_with_the_lattice_and_its_mean_is_the_gradient() {
        let far = f64::INFINITY;
        let correlation = Mat::from_fn(4, 4, |i, j| 0.7f64.powi(i.abs_diff(j) as i32));
        let (covariance, mut found) = (flatten(correlation.as_ref()), Propagation::default());
        for start in [-1.0, 0.5, 3.0, 12.0] {
            let limits = [[start, far], [-0.2, 0.3], [-far, 1.0], [start - 1.0, far]];
            let exact = |limits: &[Interval]| {
                let (scales, job) = (Scales::new(None), Job::for_test(1));
                log_rectangle(limits, correlation.as_ref(), &scales, Accuracy::FULL, job).unwrap()
            };
            assert!((found.run(&covariance, &limits) - exact(&limits)).abs() < 0.01);
            // Moving the mean by h times a column of the covariance adds h times that variable's mean.
            let [below, above] = [-0.02, 0.02].map(|step| {
                exact(&[0, 1, 2, 3].map(|j| limits[j].map(|x| x - step * correlation[(j, 0)])))
            });
            assert!(((above - below) / 0.04 - found.mean[0]).abs() < 0.02);
        }
    }
}
