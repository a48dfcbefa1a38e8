//! Levenberg-Marquardt: Newton steps, damped until they go downhill.

use faer::linalg::solvers::{Llt, Solve};
use faer::{Col, Mat, Side};

use crate::{Job, Result};

/// The quadratic approximation of an objective at a point.
#[derive(Debug, Clone)]
pub struct Quadratic {
    pub gradient: Col<f64>,
    /// The Hessian or a stand-in for it, such as Gauss-Newton's. It need not be definite.
    pub curvature: Mat<f64>,
}

pub trait Objective {
    /// The value to minimise: not finite where the objective is undefined.
    fn value(&mut self, point: &[f64]) -> f64;
    fn quadratic(&mut self, point: &[f64]) -> Result<Quadratic>;
    /// The gradient alone, for an objective that can find it for less.
    fn gradient(&mut self, point: &[f64]) -> Result<Col<f64>> {
        Ok(self.quadratic(point)?.gradient)
    }
    /// The gain, from an objective of `value`, that is too small to go on for.
    fn tolerance(&self, value: f64) -> f64;
}

#[derive(Debug, Clone)]
pub struct Minimum {
    pub point: Vec<f64>,
    pub value: f64,
    pub curvature: Mat<f64>,
    pub converged: bool,
}

const LEAST_DAMPING: f64 = 1e-12;
const MOST_DAMPING: f64 = 1e12;

fn diagonal_sizes(curvature: &Mat<f64>) -> Vec<f64> {
    (0..curvature.nrows()).map(|j| curvature[(j, j)].abs().max(1e-200)).collect()
}

/// The Cholesky factor of `curvature` with `damping * scales` added to its diagonal.
fn damped_factor(curvature: &Mat<f64>, damping: f64, scales: &[f64]) -> Option<Llt<f64>> {
    let mut damped = curvature.clone();
    scales.iter().enumerate().for_each(|(j, scale)| damped[(j, j)] += damping * scale);
    damped.llt(Side::Lower).ok()
}

/// The Cholesky factor of `curvature`, damped just enough to be positive definite.
pub fn definite_factor(curvature: &Mat<f64>) -> Option<Llt<f64>> {
    let scales = diagonal_sizes(curvature);
    std::iter::successors(Some(LEAST_DAMPING), |damping| Some(damping * 4.0))
        .take_while(|&damping| damping < MOST_DAMPING)
        .find_map(|damping| damped_factor(curvature, damping, &scales))
}

/// Descends from `start`. Gives `None` where the objective or its slope is undefined there.
pub fn minimise(
    objective: &mut impl Objective,
    start: &[f64],
    most_steps: usize,
    job: Job,
) -> Result<Option<Minimum>> {
    let mut point = start.to_vec();
    let mut value = objective.value(&point);
    let mut damping: f64 = 1e-2;
    let mut best = None;
    // Damping in proportion to the curvature makes steps independent of each parameter's units. It
    // remembers earlier curvature, so that a parameter which lands on a flat stretch can come back.
    let mut scales = vec![0.0; start.len()];
    for _ in 0..most_steps {
        job.check()?;
        if !value.is_finite() {
            break;
        }
        let Quadratic { gradient, curvature } = objective.quadratic(&point)?;
        if !(gradient.is_all_finite() && curvature.is_all_finite()) {
            break;
        }
        let sizes = diagonal_sizes(&curvature);
        scales.iter_mut().zip(&sizes).for_each(|(scale, size)| *scale = size.max(0.5 * *scale));
        let newton_gain = damped_factor(&curvature, LEAST_DAMPING, &sizes)
            .map_or(f64::INFINITY, |factor| 0.5 * (gradient.transpose() * factor.solve(&gradient)));
        let converged = newton_gain <= objective.tolerance(value);
        let here = best.insert(Minimum { point: point.clone(), value, curvature, converged });
        if converged {
            break;
        }
        while damping < MOST_DAMPING {
            job.check()?;
            if let Some(factor) = damped_factor(&here.curvature, damping, &scales) {
                let step = factor.solve(&gradient);
                point = here.point.iter().zip(step.iter()).map(|(x, step)| x - step).collect();
                value = objective.value(&point);
                if value < here.value {
                    break;
                }
            }
            damping *= 4.0;
        }
        if damping >= MOST_DAMPING {
            break;
        }
        damping = (damping / 8.0).max(LEAST_DAMPING);
    }
    Ok(best)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Rosenbrock's valley, with its first coordinate in the given unit.
    struct Valley(f64);

    impl Objective for Valley {
        fn value(&mut self, point: &[f64]) -> f64 {
            let (x, y) = (point[0] / self.0, point[1]);
            (1.0 - x).powi(2) + 100.0 * (y - x * x).powi(2)
        }

        fn quadratic(&mut self, point: &[f64]) -> Result<Quadratic> {
            let (unit, x, y) = (self.0, point[0] / self.0, point[1]);
            let across = -400.0 * x / unit;
            let along = (2.0 - 400.0 * y + 1200.0 * x * x) / (unit * unit);
            Ok(Quadratic {
                gradient: faer::col![
                    (2.0 * (x - 1.0) - 400.0 * x * (y - x * x)) / unit,
                    200.0 * (y - x * x)
                ],
                curvature: faer::mat![[along, across], [across, 200.0]],
            })
        }

        fn tolerance(&self, _: f64) -> f64 {
            1e-18
        }
    }

    #[test]
    fn finds_the_minimum_in_any_units_from_indefinite_ground() {
        for unit in [1e-30, 1.0, 1e30] {
            let found = minimise(&mut Valley(unit), &[-0.5 * unit, 3.0], 200, Job::for_test(1));
            let found = found.unwrap().unwrap();
            assert!(found.converged);
            assert!(
                (found.point[0] / unit - 1.0).abs() < 1e-7 && (found.point[1] - 1.0).abs() < 1e-7
            );
        }
    }

    #[test]
    fn an_undefined_start_gives_nothing() {
        assert!(
            minimise(&mut Valley(1.0), &[f64::NAN, 0.0], 9, Job::for_test(1)).unwrap().is_none()
        );
    }
}
