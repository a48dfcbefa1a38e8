//! Fisher scoring over a [`Cone`], for objectives whose every evaluation is costly.
//!
//! Scoring alone closes in slowly where its curvature is rough, so the recent gradients correct it.
//! Where even that is slow, as along a curved ridge, Newton's method takes over.

use faer::linalg::solvers::Solve;
use faer::{Col, ColRef, Mat};

use super::cone::{Chart, Cone};
use super::optimise::{Objective, Quadratic, definite_factor, minimise};
use crate::{Job, Result};

/// Each round is a run of scoring steps and then, if need be, one of Newton steps.
const ROUNDS: usize = 3;
const MOST_STEPS: usize = 60;
const MOST_CUTS: usize = 25;
/// Smaller gains can be lost in the rounding of the objective, so they are taken on trust.
const TRUSTED_GAIN: f64 = 1e-7;
/// A search that can go no lower has converged if it expected no more than this.
const NEGLIGIBLE_GAIN: f64 = 1e-4;
/// A secant is forgotten once the scoring curvature along it has changed by this factor.
const MOST_DRIFT: f64 = 1.5;
/// A secant may raise the curvature in any direction by this factor at most.
const MOST_RISE: f64 = 6.0;
/// The step of a finite difference, in standard errors.
const PROBE: f64 = 1e-5;

#[derive(Debug, Clone)]
pub struct Scored {
    pub point: Vec<f64>,
    pub value: f64,
    /// The last scoring quadratic, which is about the point or within a negligible step of it.
    pub model: Quadratic,
    pub converged: bool,
    pub steps: usize,
}

impl Scored {
    /// Whether it is within a fifth of a standard error of another, by the curvature at both.
    pub fn is_beside(&self, other: &Self) -> bool {
        let step = ColRef::from_slice(&self.point) - ColRef::from_slice(&other.point);
        [self, other].iter().all(|end| along(&end.model.curvature, &step) < 0.08)
    }
}

/// An objective whose search stops early, within about a tenth of a standard error.
pub struct Rough<'a, Inner>(pub &'a mut Inner);

impl<Inner: Objective> Objective for Rough<'_, Inner> {
    fn value(&mut self, point: &[f64]) -> f64 {
        self.0.value(point)
    }

    fn quadratic(&mut self, point: &[f64]) -> Result<Quadratic> {
        self.0.quadratic(point)
    }

    fn gradient(&mut self, point: &[f64]) -> Result<Col<f64>> {
        self.0.gradient(point)
    }

    fn tolerance(&self, _: f64) -> f64 {
        0.05
    }
}

/// Descends from `start`. Gives `None` where the objective or its gradient is undefined there.
///
/// The objective's curvature must be positive definite. It is only asked for gradients at the point
/// that `value` saw last, and the last point that `value` sees is the answer.
pub fn score(
    objective: &mut impl Objective,
    cone: &Cone,
    start: &[f64],
    job: Job,
) -> Result<Option<Scored>> {
    let Some((mut best, mut is_done)) = descend(objective, cone, start, job)? else {
        return job.check().map(|()| None);
    };
    for _ in 0..ROUNDS {
        if is_done {
            return Ok(Some(best));
        }
        let chart = Chart::new(cone, &best.point);
        let mut charted = Charted { objective, chart: &chart, steps: best.steps };
        let Some(found) = minimise(&mut charted, &chart.origin, MOST_STEPS, job)? else { break };
        let (steps, before) = (charted.steps, best.value);
        // Newton's method cannot leave a variance of zero, so scoring has the last word.
        let Some(next) = descend(objective, cone, &chart.point(&found.point), job)? else { break };
        (best, is_done) = next;
        best.steps += steps;
        best.converged |= found.converged && found.value - best.value < NEGLIGIBLE_GAIN;
        if before - best.value < TRUSTED_GAIN {
            break;
        }
    }
    best.value = objective.value(&best.point);
    job.check().map(|()| Some(best))
}

/// Scores until it is done, stuck or slow. The flag says whether it is done.
fn descend(
    objective: &mut impl Objective,
    cone: &Cone,
    start: &[f64],
    job: Job,
) -> Result<Option<(Scored, bool)>> {
    let mut point = start.to_vec();
    let mut value = objective.value(&point);
    let mut secants = Vec::new();
    let mut last: Option<(Col<f64>, Quadratic, f64)> = None;
    // A Newton step costs a gradient for each parameter, so a larger problem earns more patience.
    let mut patience = 6 + point.len();
    for steps in 1.. {
        job.check()?;
        if !value.is_finite() {
            break;
        }
        let model = objective.quadratic(&point)?;
        let mut last_gain = f64::INFINITY;
        if let Some((step, before, gain)) = last.take() {
            let scored = [along(&before.curvature, &step), along(&model.curvature, &step)];
            secants.push(Secant { change: &model.gradient - before.gradient, step, scored });
            last_gain = gain;
        }
        let curvature = correct(&model.curvature, &mut secants);
        let corrected = Quadratic { gradient: model.gradient.clone(), curvature };
        let (target, gain) = cone.lowest(&point, &corrected, job)?;
        let converged = gain.abs() < NEGLIGIBLE_GAIN;
        patience -= usize::from(gain > 0.25 * last_gain);

        let mut step = ColRef::from_slice(&target) - ColRef::from_slice(&point);
        let ceiling = value + if gain < TRUSTED_GAIN { TRUSTED_GAIN } else { 0.0 };
        let mut descended = false;
        for _ in 0..if converged { 3 } else { MOST_CUTS } {
            job.check()?;
            let trial: Vec<f64> = point.iter().zip(step.iter()).map(|(x, step)| x + step).collect();
            let lower = objective.value(&trial);
            if lower < ceiling {
                (point, value, descended) = (trial, lower, true);
                break;
            }
            step *= 0.35;
        }
        let is_done = descended && gain.abs() <= objective.tolerance(value);
        if is_done || !descended || gain.is_nan() || patience == 0 || steps == MOST_STEPS {
            return Ok(Some((Scored { point, value, model, converged, steps }, is_done)));
        }
        last = Some((step, model, gain));
    }
    Ok(None)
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

/// Applies BFGS updates to a fresh scoring curvature, and forgets the secants that no longer apply.
///
/// At a singular optimum the true curvature need not be definite. A secant across it would raise the
/// curvature without bound in some other direction, and the search would stall there unseen.
fn correct(scoring: &Mat<f64>, secants: &mut Vec<Secant>) -> Mat<f64> {
    let mut curvature = scoring.clone();
    let Some(factor) = secants.first().and_then(|_| definite_factor(scoring)) else {
        return curvature;
    };
    secants.retain(|Secant { step, change, scored }| {
        let now = along(scoring, step);
        let is_local =
            scored.iter().all(|then| (1.0 / MOST_DRIFT..MOST_DRIFT).contains(&(now / then)));
        let change = change * (2.0 * now / (scored[0] + scored[1]));
        let seen = step.transpose() * &change;
        let is_sound =
            seen > 0.01 * now && change.transpose() * factor.solve(&change) < MOST_RISE * seen;
        if is_local && is_sound {
            let expected = &curvature * step;
            curvature += &change * change.transpose() / seen
                - &expected * expected.transpose() / (step.transpose() * &expected);
        }
        is_local && is_sound
    });
    curvature
}

/// An objective in a chart's coordinates, with its Hessian from differences of its gradient.
struct Charted<'a, Inner> {
    objective: &'a mut Inner,
    chart: &'a Chart<'a>,
    steps: usize,
}

impl<Inner: Objective> Objective for Charted<'_, Inner> {
    fn value(&mut self, coordinates: &[f64]) -> f64 {
        self.objective.value(&self.chart.point(coordinates))
    }

    fn quadratic(&mut self, coordinates: &[f64]) -> Result<Quadratic> {
        self.steps += 1;
        let model = self.objective.quadratic(&self.chart.point(coordinates))?;
        let Quadratic { gradient, mut curvature } = self.chart.pull_back(coordinates, &model);
        let mut differences = curvature.clone();
        for j in 0..coordinates.len() {
            let mut moved = coordinates.to_vec();
            let step = (PROBE / curvature[(j, j)].abs().sqrt()).min(PROBE * (1.0 + moved[j].abs()));
            moved[j] += step;
            if self.value(&moved).is_finite() {
                let ahead = self.objective.gradient(&self.chart.point(&moved))?;
                let ahead = self.chart.jacobian(&moved).transpose() * ahead;
                differences.col_mut(j).copy_from((ahead - &gradient) / step);
            }
        }
        curvature.copy_from(0.5 * (&differences + differences.transpose()));
        Ok(Quadratic { gradient, curvature })
    }

    fn tolerance(&self, value: f64) -> f64 {
        self.objective.tolerance(value)
    }
}
