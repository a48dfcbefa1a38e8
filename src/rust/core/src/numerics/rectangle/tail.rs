//! A rectangle in two dimensions with full relative accuracy, however small it is.
//!
//! It is one integral of a log-concave function, taken outwards from its peak. That is too slow for
//! general use.

use super::{Scales, log_normal_gap};
use crate::numerics::special::{gauss_legendre, log_normal_density};
use crate::numerics::stats::{log_sum_exp, sorted};

/// The integrand is followed until its log has fallen this far.
const DEPTH: f64 = 36.0;
const MOST_SPLITS: u32 = 10;

/// The log-probability, and its gradient in the four limits and the correlation.
pub fn measure(limits: [f64; 4], correlation: f64, scales: &Scales) -> (f64, [f64; 5]) {
    if limits.iter().any(|limit| limit.is_nan()) || correlation.is_nan() || correlation.abs() >= 1.0
    {
        return (f64::NAN, [f64::NAN; 5]);
    }
    if limits[0] >= limits[1] || limits[2] >= limits[3] {
        return (f64::NEG_INFINITY, [0.0; 5]);
    }
    let root = ((1.0 - correlation) * (1.0 + correlation)).sqrt();
    let given =
        |x: f64, other: &[f64]| [other[0], other[1]].map(|limit| (limit - correlation * x) / root);
    let along = |x: f64, other: &[f64]| log_normal_density(x) + log_normal_gap(given(x, other));
    let scaled = || {
        scales.0.iter().map(|&(scale, weight)| (limits.map(|limit| limit * scale), scale, weight))
    };
    let integrate = |x: [f64; 4]| {
        let finite = x.iter().filter(|limit| limit.is_finite());
        let far = 10.0 + finite.fold(0.0, |most: f64, limit| limit.abs().max(most));
        // With a strong correlation the integrand has steep shoulders, which a panel could step over.
        let shoulders = x[2..]
            .iter()
            .flat_map(|limit| [-8.0, 8.0].map(|sds| (limit + sds * root) / correlation));
        log_integral(|at| along(at, &x[2..]), x[0].max(-far), x[1].min(far), shoulders.collect())
    };
    let log =
        log_sum_exp(&scaled().map(|(x, _, weight)| weight.ln() + integrate(x)).collect::<Vec<_>>());

    let mut gradient = [0.0; 5];
    for (x, scale, weight) in scaled() {
        for edge in (0..4).filter(|&edge| x[edge].is_finite()) {
            let (other, side) =
                (&x[2 - edge / 2 * 2..], if edge % 2 == 0 { -weight } else { weight });
            gradient[edge] += side * scale * (along(x[edge], other) - log).exp();
            let corner =
                |z| (log_normal_density(x[edge]) + log_normal_density(z) - log).exp() / root;
            let ends = given(x[edge], other).map(corner);
            gradient[4] += if edge < 2 { side * (ends[1] - ends[0]) } else { 0.0 };
        }
    }
    (log, gradient)
}

/// ln ∫ exp(f), for a concave f.
fn log_integral(f: impl Fn(f64) -> f64, start: f64, end: f64, mut breaks: Vec<f64>) -> f64 {
    let (mut low, mut high) = (start, end);
    for _ in 0..36 {
        let (middle, nudge) = (0.5 * (low + high), 0.01 * (high - low));
        if f(middle - nudge) < f(middle + nudge) {
            low = middle - nudge
        } else {
            high = middle + nudge
        }
    }
    let (mode, peak) = (low, f(low).max(f(high)));
    if !peak.is_finite() {
        return peak;
    }
    let panel = |from: f64, to: f64| {
        let term =
            |&(node, weight): &(f64, f64)| weight * (f(from + node * (to - from)) - peak).exp();
        (to - from).abs() * gauss_legendre(16).iter().map(term).sum::<f64>()
    };
    let [start, end] = [start, end].map(|mut edge| {
        while f(0.5 * (mode + edge)) < peak - DEPTH
            && (edge - mode).abs() > 1e-12 * (1.0 + mode.abs())
        {
            edge = 0.5 * (mode + edge);
        }
        edge
    });
    breaks.retain(|&at| start < at && at < end);
    let breaks = sorted(breaks.into_iter().chain([start, mode, end]));
    let mut panels: Vec<_> =
        breaks.windows(2).map(|ends| (ends[0], ends[1], panel(ends[0], ends[1]), 0)).collect();
    let tolerance = panels.iter().map(|panel| panel.2).sum::<f64>() * (1e-13 + 1e-14 * peak.abs());
    let mut total = 0.0;
    while let Some((from, to, whole, splits)) = panels.pop() {
        let middle = 0.5 * (from + to);
        let halves = [(from, middle), (middle, to)]
            .map(|(from, to)| (from, to, panel(from, to), splits + 1));
        if (halves[0].2 + halves[1].2 - whole).abs() > tolerance && splits < MOST_SPLITS {
            panels.extend(halves);
        } else {
            total += halves[0].2 + halves[1].2;
        }
    }
    peak + total.ln()
}
