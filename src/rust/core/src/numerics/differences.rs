//! The uncertainty of a minimum over a [`Cone`], from differences of the exact gradient.

use std::f64::consts::SQRT_2;

use faer::linalg::triangular_inverse::invert_upper_triangular;
use faer::{Col, ColRef, Mat, Par};
use rayon::prelude::*;

use super::cone::{Chart, Cone};
use super::dense::{eigen, scale_columns};
use super::optimise::{Quadratic, definite_factor};
use crate::Result;

/// A step is this many standard errors, but no more than this share of a coordinate.
const STEP: f64 = 1e-4;
const LARGEST_CHANGE: f64 = 1e-3;
/// Added to the rough curvature of variances, so that a flat direction shows as flat beside it.
const RIDGE: f64 = 1e-3;
/// Less curvature than this, where the rough curvature is 1, counts as none.
const FLAT: f64 = 1e-3;

/// What a deviance reports at a point.
pub struct Probe {
    pub gradient: Col<f64>,
    /// Any functions of the point whose uncertainty is wanted.
    pub watched: Col<f64>,
}

pub struct Spread {
    /// Each column is the change in what is watched along one independent standard error, so this
    /// times its transpose is their covariance. Flat directions are left out.
    pub changes: Mat<f64>,
    /// The same along the flat directions, for one standard error of the rough curvature.
    pub flat_changes: Mat<f64>,
    /// Whether the deviance curves downwards in no direction.
    pub is_minimum: bool,
}

/// `rough` is a quadratic of the deviance at `point`, which only sets the steps. Gives `None` where
/// the deviance is undefined nearby. If it `is_quadratic`, or nearly, every difference is one-sided.
pub fn spread(
    cone: &Cone,
    point: &[f64],
    rough: &Quadratic,
    is_quadratic: bool,
    probe: impl Fn(&[f64]) -> Result<Option<Probe>> + Sync,
) -> Result<Option<Spread>> {
    let chart = Chart::new(cone, point);
    let size = point.len();
    let mut curvature = chart.pull_back(&chart.origin, rough).curvature;
    for j in 0..cone.size() {
        // A variance's own curvature stands in where a root of zero with no gradient has none.
        let least = 1e-6 * rough.curvature[(j, j)].sqrt();
        curvature[(j, j)] = (1.0 + RIDGE) * curvature[(j, j)].abs().max(least);
    }
    let Some(factor) = definite_factor(&curvature) else { return Ok(None) };
    let mut directions = Mat::zeros(size, size);
    invert_upper_triangular(directions.as_mut(), factor.L().transpose(), Par::Seq);

    let visit = |j: usize, distance: f64| {
        let moved = ColRef::from_slice(&chart.origin) + distance * directions.col(j);
        let moved: Vec<f64> = moved.iter().copied().collect();
        Ok(probe(&chart.point(&moved))?.map(|Probe { gradient, watched }| Probe {
            gradient: directions.transpose() * (chart.jacobian(&moved).transpose() * gradient),
            watched,
        }))
    };
    // The deviance is nearly quadratic in the free parameters, so one side does for them.
    let centre = if size > cone.size() || is_quadratic { visit(0, 0.0)? } else { None };
    let differentiate = |j: usize| -> Result<Option<Probe>> {
        let reach = directions.col(j).iter().zip(&chart.origin);
        let reach = reach.fold(0.0, |most, (d, x)| (d.abs() / (1.0 + x.abs())).max(most));
        let step = STEP.min(LARGEST_CHANGE / reach);
        let (ahead, behind) = (
            visit(j, step)?,
            if j < cone.size() && !is_quadratic { visit(j, -step)? } else { None },
        );
        let width = if behind.is_some() { 2.0 * step } else { step };
        Ok(ahead.zip(behind.as_ref().or(centre.as_ref())).map(|(ahead, behind)| Probe {
            gradient: (ahead.gradient - &behind.gradient) / width,
            watched: (ahead.watched - &behind.watched) / width,
        }))
    };
    let derivatives: Result<Option<Vec<Probe>>> =
        (0..size).into_par_iter().map(differentiate).collect();
    let Some(derivatives) = derivatives? else { return Ok(None) };

    let (values, vectors) =
        eigen(Mat::from_fn(size, size, |i, j| derivatives[j].gradient[i]).as_ref());
    let watched =
        Mat::from_fn(derivatives[0].watched.nrows(), size, |i, j| derivatives[j].watched[i]);
    // The covariance is twice the inverse Hessian of a deviance.
    let length = |j: usize| if values[j] > FLAT { (2.0 / values[j]).sqrt() } else { 0.0 };
    Ok(Some(Spread {
        changes: &watched * scale_columns(&vectors, length),
        flat_changes: &watched * scale_columns(&vectors, |j| SQRT_2 * f64::from(values[j] <= FLAT)),
        is_minimum: values[size - 1] > -10.0 * FLAT,
    }))
}
