//! A least-squares growth curve that finds its own starting values.

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::{Builtin, Curve, Specimens};
use crate::formula::{Expr, tabulate};
use crate::numerics::optimise::Objective;
use crate::numerics::simd::BLOCK_ROWS;
use crate::numerics::stats::{mean, variance};
use crate::regression::{CurveFit, LeastSquares};
use crate::{Error, Job, Result};

const GUESSES: usize = 3000;
const GUESSES_PURSUED: usize = 24;
/// An asymptote this many times the largest specimen is a fit on its way to infinity.
const FARTHEST_ASYMPTOTE: f64 = 100.0;

#[derive(Debug, Clone)]
pub struct PooledFit {
    pub fit: CurveFit,
    pub asymptote: f64,
    pub fitted: Vec<f64>,
}

pub fn fit_curve(curve: &Curve, specimens: &Specimens, job: Job) -> Result<PooledFit> {
    let problem = |rows: &Specimens| {
        LeastSquares::new(&curve.formula, curve.dimension(), &rows.age, &rows.size)
    };
    let ordered = specimens.ordered();
    let mut whole = problem(&ordered);
    let mut asymptote = curve.asymptote(specimens.reach());
    let ceiling = FARTHEST_ASYMPTOTE * specimens.size.iter().copied().fold(0.0, f64::max);

    // Descends from each start on a thinned sample, and finishes the best descent on all of it.
    let mut thinned = problem(&thin(&ordered));
    let mut best_from = |starts: &[Vec<f64>], thinned: &mut LeastSquares| -> Result<CurveFit> {
        let mut fits = Vec::new();
        for start in starts {
            fits.extend(thinned.fit(start, 40, job)?);
        }
        fits.sort_by(|a, b| a.error.total_cmp(&b.error));
        let best = fits.first().ok_or(Error::NoStart)?;
        let fit = whole.fit(&best.estimates, 1000, job)?.ok_or(Error::NoStart)?;
        match (asymptote(&fit.estimates) < ceiling, fit.converged) {
            (true, true) => Ok(fit),
            (true, false) => Err(Error::NoConvergence),
            (false, _) => Err(Error::NoAsymptote),
        }
    };

    let mut starts = Vec::from_iter(curve.start.iter().copied().collect::<Option<Vec<f64>>>());
    let fit = if let Some(builtin) = curve.builtin {
        starts.extend(builtin_starts(builtin, &ordered));
        best_from(&starts, &mut thinned)?
    } else {
        match best_from(&starts, &mut thinned) {
            // A curve that fits worse than a straight line has probably found the wrong valley.
            Ok(fit) if fit.error <= straight_line_error(&ordered) => fit,
            _ => {
                starts.extend(guessed_starts(curve, &ordered, &mut thinned, job));
                best_from(&starts, &mut thinned)?
            }
        }
    };
    Ok(PooledFit {
        asymptote: asymptote(&fit.estimates),
        fitted: problem(specimens).fitted(&fit.estimates),
        fit,
    })
}

/// At most two blocks of specimens, evenly spread over the ages.
fn thin(ordered: &Specimens) -> Specimens {
    let stride = ordered.count().div_ceil(2 * BLOCK_ROWS);
    let every = |column: &[f64]| column.iter().copied().step_by(stride).collect();
    Specimens { age: every(&ordered.age), size: every(&ordered.size) }
}

fn straight_line_error(Specimens { age, size }: &Specimens) -> f64 {
    let (mean_age, mean_size) = (mean(age), mean(size));
    let products = age.iter().zip(size).map(|(x, y)| (x - mean_age) * (y - mean_size));
    let covariance = products.sum::<f64>() / (age.len() - 1) as f64;
    (variance(size) - covariance.powi(2) / variance(age)).sqrt()
}

/// Curves through the youngest and the oldest specimens, from slow to fast.
fn builtin_starts(builtin: Builtin, ordered: &Specimens) -> Vec<Vec<f64>> {
    let units = ordered.units();
    let [log_size, youth] = ordered.rough_ends(units).map(Expr::from);
    let coordinates = [log_size, youth, Expr::Parameter(0), Builtin::USUAL_NU.into()];
    let parameters = builtin.warped(&builtin.through(&coordinates), &units.to_data());
    [0.0, 1.3, 2.6].map(|log_pace| tabulate(&parameters, [&[log_pace][..]]).concat()).to_vec()
}

/// A parameter of a growth curve is mostly a size, an age, a rate or a pure number, so the best of
/// many random mixtures of such values lies near the solution.
fn guessed_starts(
    curve: &Curve,
    ordered: &Specimens,
    problem: &mut LeastSquares,
    job: Job,
) -> Vec<Vec<f64>> {
    let units = ordered.units();
    let size = units.size * ordered.rough_ends(units)[0].exp();
    let age = units.span / 3.0;
    let magnitudes =
        [size, size / 5.0, size / age, age, age / 5.0, age.recip(), 4.0 / age, 1.0, 3.0];
    // A fixed stream, so that a least-squares fit does not depend on the user's seed.
    let mut rng = job.reseeded(0).rng();
    let mut guesses = Vec::with_capacity(GUESSES);
    for _ in 0..GUESSES {
        let trusts_the_user = rng.random_bool(0.5);
        let guess = |given: &Option<f64>| {
            let sign = if rng.random_bool(0.25) { -1.0 } else { 1.0 };
            let value = sign * magnitudes.choose(&mut rng).unwrap_or(&1.0);
            given.filter(|_| trusts_the_user).unwrap_or(value) * rng.random_range(0.7..1.3)
        };
        let start: Vec<f64> = curve.start.iter().map(guess).collect();
        let error = problem.value(&start);
        if error.is_finite() {
            guesses.push((error, start));
        }
    }
    guesses.sort_by(|a, b| a.0.total_cmp(&b.0));
    // A flat line or a step often scores well, but gives a descent nothing to follow.
    let starts = guesses.into_iter().map(|(_, start)| start);
    starts.filter(|start| problem.feels_every_parameter(start)).take(GUESSES_PURSUED).collect()
}
