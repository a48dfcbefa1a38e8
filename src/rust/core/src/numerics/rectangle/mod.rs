//! Probabilities of rectangles under normal and t distributions: deterministic, and on the log scale.

mod lattice;
mod pair;
mod propagation;
mod tail;
#[cfg(test)]
mod tests;

use faer::MatRef;

pub use lattice::Accuracy;
pub use pair::{PairMeasures, Pairs};
pub use propagation::Propagation;

use super::simd::Lanes;
use super::special::log_normal_tails;
use super::stats::{log_sum_exp, normalise_log_weights};
use super::tables::MILLS;
use crate::{Job, Result};

/// A lower and an upper limit, either of which may be infinite.
pub type Interval = [f64; 2];

/// A t distribution is a normal one over a random scale. These are values of that scale, with weights.
#[derive(Debug, Clone)]
pub struct Scales(Vec<(f64, f64)>);

impl Scales {
    /// The trapezium rule in the log scale, or the normal itself if there are no degrees of freedom.
    pub fn new(degrees: Option<f64>) -> Self {
        let Some(degrees) = degrees else { return Self(vec![(1.0, 1.0)]) };
        let step = (0.5 / degrees.sqrt()).min(0.14);
        let density = |log: f64| degrees * (log - 0.5 * (2.0 * log).exp_m1());
        let logs: Vec<f64> =
            (-400..=30).map(|k| f64::from(k) * step).filter(|&log| density(log) > -36.0).collect();
        let weights =
            normalise_log_weights(&logs.iter().map(|&log| density(log)).collect::<Vec<_>>());
        Self(logs.iter().map(|log| log.exp()).zip(weights).collect())
    }
}

/// ln(Φ(upper) - Φ(lower)), taken on the side where the two do not cancel.
pub fn log_normal_gap([lower, upper]: Interval) -> f64 {
    let [lower, upper] = if lower > -upper { [-upper, -lower] } else { [lower, upper] };
    let (below, above) = (log_normal_tails(lower)[0], log_normal_tails(upper)[0]);
    if below >= above { f64::NEG_INFINITY } else { above + (-(below - above).exp_m1()).ln() }
}

/// The log-probability of a rectangle, for variables of unit scale with this correlation matrix.
/// NaN if the matrix is not positive definite.
pub fn log_rectangle(
    limits: &[Interval],
    correlation: MatRef<f64>,
    scales: &Scales,
    accuracy: Accuracy,
    job: Job,
) -> Result<f64> {
    if limits.iter().flatten().any(|limit| limit.is_nan()) {
        return Ok(f64::NAN);
    }
    if limits.iter().any(|[lower, upper]| lower >= upper) {
        return Ok(f64::NEG_INFINITY);
    }
    let is_bounded = |&j: &usize| limits[j].iter().any(|limit| limit.is_finite());
    let bounded: Vec<usize> = (0..limits.len()).filter(is_bounded).collect();
    if let [first, second] = bounded[..] {
        let mut pairs = Pairs::default();
        pairs.push(limits[first], limits[second], correlation[(second, first)]);
        let mut measures = PairMeasures::default();
        pairs.measure(scales, &mut measures);
        return Ok(measures.log_probability.0[0]);
    }
    let at_scale = |&(scale, weight): &(f64, f64)| {
        let scaled: Vec<Interval> =
            bounded.iter().map(|&j| limits[j].map(|limit| limit * scale)).collect();
        let log = match scaled[..] {
            [] => 0.0,
            [only] => log_normal_gap(only),
            _ => {
                let entry =
                    |i: usize, j: usize| correlation[(bounded[i.max(j)], bounded[i.min(j)])];
                lattice::log_probability(scaled, entry, accuracy.for_share(weight), job)?
            }
        };
        Ok(weight.ln() + log)
    };
    Ok(log_sum_exp(&scales.0.iter().map(at_scale).collect::<Result<Vec<f64>>>()?)
        .clamp(f64::NEG_INFINITY, 0.0))
}

/// The normal density, held above e^`floor`, and the probability of a value further from zero on one side.
#[inline(always)]
fn density_and_tail<S: pulp::Simd>(x: Lanes<S>, floor: f64) -> (Lanes<S>, Lanes<S>) {
    let density = (x * x * -0.5 - super::special::LOG_ROOT_TAU).at_least(floor).exp();
    let inverse = (x.abs() + 6.0).recip();
    (density, density * inverse * (inverse * -12.0 + 1.0).polynomial(MILLS))
}

/// Φ(x), from the tail beyond x.
#[inline(always)]
fn below<S: pulp::Simd>(x: Lanes<S>, tail: Lanes<S>) -> Lanes<S> {
    x.if_below(0.0, tail, -tail + 1.0)
}
