//! Fisher scoring over a [`Cone`], for objectives whose every evaluation is costly.
//!
//! Scoring alone closes in slowly where its curvature is rough, so the recent gradients correct it.

use faer::{Col, ColRef, Mat};

use super::cone::Cone;
use super::optimise::{Objective, Quadratic};
use crate::{Job, Result};

const MOST_STEPS: usize = 300;
const MOST_HALVINGS: usize = 40;
/// Smaller gains can be lost in the rounding of the objective, so they are taken on trust.
const TRUSTED_GAIN: f64 = 1e-6;
/// A search that can go no lower has converged if it expected no more than this.
const NEGLIGIBLE_GAIN: f64 = 1e-4;
/// A secant is forgotten once the scoring curvature along it has changed by this factor.
const MOST_DRIFT: f64 = 1.5;

#[derive(Debug, Clone)]
pub struct Scored {
    pub point: Vec<f64>,
    pub value: f64,
    /// The last quadratic used, which is about the point or within a negligible step of it.
    pub model: Quadratic,
    pub converged: bool,
    pub steps: usize,
}

/// A step, the change in the gradient over it, and the scoring curvature along it at its ends.
struct Secant {
    step: Col<f64>,
    change: Col<f64>,
    scored: [f64; 2],
}

fn along(curvature: &Mat<f64>, step: &Col<f64>) -> f64 {
    step.transpose() * curvature * step
}

/// Applies BFGS updates to a fresh scoring curvature, with Powell's damping to keep it definite.
fn correct(scoring: &Mat<f64>, secants: &mut Vec<Secant>) -> Mat<f64> {
    let mut curvature = scoring.clone();
    secants.retain(|Secant { step, change, scored }| {
        let now = along(scoring, step);
        if !scored.iter().all(|then| (1.0 / MOST_DRIFT..MOST_DRIFT).contains(&(now / then))) {
            return false;
        }
        let change = change * (2.0 * now / (scored[0] + scored[1]));
        let expected = &curvature * step;
        let (before, seen) = (step.transpose() * &expected, step.transpose() * &change);
        let trust = if seen < 0.2 * before { 0.8 * before / (before - seen) } else { 1.0 };
        let change = trust * change + (1.0 - trust) * &expected;
        curvature += &change * change.transpose() / (step.transpose() * &change)
            - &expected * expected.transpose() / before;
        true
    });
    curvature
}

/// Descends from `start`. Gives `None` where the objective or its slope is undefined there.
///
/// The objective's curvature must be positive definite. `quadratic` is only asked about the point
/// that `value` saw last, and the last point that `value` sees is the answer.
pub fn score(
    objective: &mut impl Objective,
    cone: &Cone,
    start: &[f64],
    job: Job,
) -> Result<Option<Scored>> {
    let mut point = start.to_vec();
    let mut value = objective.value(&point);
    let mut secants = Vec::new();
    let mut last: Option<(Col<f64>, Quadratic)> = None;
    let mut best: Option<Scored> = None;
    for steps in 1..=MOST_STEPS {
        job.check()?;
        if !value.is_finite() {
            break;
        }
        let fresh = objective.quadratic(&point)?;
        if let Some((step, before)) = last.take() {
            let scored = [along(&before.curvature, &step), along(&fresh.curvature, &step)];
            secants.push(Secant { change: &fresh.gradient - before.gradient, step, scored });
        }
        let curvature = correct(&fresh.curvature, &mut secants);
        let model = Quadratic { gradient: fresh.gradient.clone(), curvature };
        let (target, gain) = cone.lowest(&point, &model, job)?;
        if !gain.is_finite() {
            break;
        }
        let converged = gain < NEGLIGIBLE_GAIN;
        let here = best.insert(Scored { point: point.clone(), value, model, converged, steps });

        let mut step = ColRef::from_slice(&target) - ColRef::from_slice(&point);
        let slack = if gain < TRUSTED_GAIN { TRUSTED_GAIN } else { 0.0 };
        let mut descended = false;
        for _ in 0..if converged { 4 } else { MOST_HALVINGS } {
            job.check()?;
            point = here.point.iter().zip(step.iter()).map(|(x, step)| x + step).collect();
            value = objective.value(&point);
            descended = value < here.value + slack;
            if descended {
                break;
            }
            step *= 0.4;
        }
        if descended && gain <= objective.tolerance(value) {
            (here.point, here.value) = (point, value);
            return Ok(best);
        } else if descended {
            last = Some((step, fresh));
        } else if converged || secants.is_empty() {
            break;
        } else {
            secants.clear();
            point.clone_from(&here.point);
            value = objective.value(&point);
        }
    }
    if let Some(best) = &mut best {
        best.value = objective.value(&best.point);
    }
    job.check().map(|()| best)
}
