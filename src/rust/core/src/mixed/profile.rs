//! Profile-likelihood limits.
//!
//! A quantity is held near a value by a stiff penalty. Wherever it settles, the other parameters are
//! at their best for it, so every solution lies exactly on the profile.

use faer::linalg::solvers::Solve;
use faer::{Col, ColRef};
use rayon::prelude::*;
use serde::Deserialize;

use super::design::{Design, Estimates, Model, Term};
use super::generalised::Generalised;
use super::likelihood::Likelihood;
use super::structure::trace_with;
use crate::numerics::optimise::{Objective, Quadratic, definite_factor};
use crate::numerics::scoring::{Scored, score};
use crate::{Error, Job, Result};

const MOST_TRIES: usize = 60;
/// How near the signed root of the deviance must come before the limit is interpolated.
const NEAR: f64 = 1e-3;
/// A limit further than this many standard errors away is infinite.
const FARTHEST: f64 = 1e5;

/// Indices count from 1, and a term's columns are the user's.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Focus {
    Coefficient(usize),
    Sd { term: usize, column: usize },
    Correlation { term: usize, row: usize, column: usize },
    Covariance { term: usize, row: usize, column: usize },
    Sigma,
}

#[derive(Deserialize)]
pub struct Profiling {
    pub model: Model,
    pub estimates: Estimates,
    pub focuses: Vec<Focus>,
    /// Signed square roots of the rise in the deviance. Zero gives the maximum-likelihood estimate.
    pub zetas: Vec<f64>,
}

/// The value of each focus at each ζ, one focus after another. NaN where the search failed.
pub fn profile(request: &Profiling, job: Job) -> Result<Vec<f64>> {
    let Profiling { model, estimates, focuses, zetas } = request;
    let likelihood = Likelihood::new(model, &model.y);
    let design = &Design::new(model, likelihood.unit())?;
    let start = design.covariances_of(estimates, 1.0).zip(design.beta_of(estimates));
    let (covariances, beta) = start.ok_or(Error::NoStart)?;
    let mut deviance = Generalised::new(design, &likelihood, model.nodes.max(1), beta.clone(), job);
    let start = deviance.point(&covariances, &beta, estimates.dispersion.unwrap_or(1.0));
    let best = score(&mut deviance, &design.cone, &start, job)?.ok_or(Error::NoStart)?;
    deviance.solution = None;

    let profile = Profile { deviance, best, job };
    let tasks: Vec<_> =
        focuses.iter().flat_map(|&focus| zetas.iter().map(move |&z| (focus, z))).collect();
    job.announce(tasks.len());
    tasks
        .into_par_iter()
        .map(|(focus, z)| profile.limit(focus, z).inspect(|_| job.advance(1)))
        .collect()
}

/// A focus as a function of the point: a coefficient, a (co)variance, the log dispersion or a correlation.
struct Quantity<'a> {
    design: &'a Design,
    focus: Focus,
}

impl Quantity<'_> {
    /// An entry of a term's covariance in the user's coordinates, and its gradient.
    fn covariance(&self, point: &[f64], term: usize, row: usize, column: usize) -> (f64, Col<f64>) {
        let term: &Term = &self.design.terms[term - 1];
        let (left, right) = (term.basis.back.row(row - 1), term.basis.back.row(column - 1));
        let (outer, mut gradient) = (left.transpose() * right, Col::zeros(point.len()));
        for (r, entries) in term.span.clone().zip(term.derivatives(point)) {
            gradient[r] = trace_with(outer.as_ref(), &entries);
        }
        (left * term.covariance(point) * right.transpose(), gradient)
    }

    /// Its value and gradient.
    fn at(&self, point: &[f64]) -> (f64, Col<f64>) {
        let linear = |first: usize, entries: ColRef<f64>| {
            let mut form = Col::zeros(point.len());
            form.subrows_mut(first, entries.nrows()).copy_from(entries);
            (form.transpose() * ColRef::from_slice(point), form)
        };
        match self.focus {
            Focus::Coefficient(j) => {
                linear(self.design.cone.size(), self.design.fixed_back().row(j - 1).transpose())
            }
            Focus::Sigma => linear(point.len() - 1, ColRef::from_slice(&[1.0])),
            Focus::Sd { term, column } => self.covariance(point, term, column, column),
            Focus::Covariance { term, row, column } => self.covariance(point, term, row, column),
            Focus::Correlation { term, row, column } => {
                let Term { structure, span, columns, .. } = &self.design.terms[term - 1];
                if let Some(structure) = structure {
                    let least = structure.least_correlation(columns.len());
                    let (rise, form) = linear(span.end - 1, ColRef::from_slice(&[1.0 - least]));
                    return (least + rise, form);
                }
                let [shared, first, second] = [(row, column), (row, row), (column, column)]
                    .map(|(i, j)| self.covariance(point, term, i, j));
                let scale = (first.0 * second.0).sqrt();
                let correlation = shared.0 / scale;
                let shrinkage = first.1 / first.0 + second.1 / second.0;
                (correlation, shared.1 / scale - 0.5 * correlation * shrinkage)
            }
        }
    }
}

struct Held<'a> {
    deviance: Generalised<'a>,
    quantity: &'a Quantity<'a>,
    near: f64,
    /// The distance from `near` at which the penalty is 1.
    slack: f64,
    /// At the point last valued.
    unpenalised: f64,
}

impl Objective for Held<'_> {
    fn value(&mut self, point: &[f64]) -> f64 {
        self.unpenalised = self.deviance.value(point);
        self.unpenalised + ((self.quantity.at(point).0 - self.near) / self.slack).powi(2)
    }

    fn quadratic(&mut self, point: &[f64]) -> Result<Quadratic> {
        let Quadratic { gradient, curvature } = self.deviance.quadratic(point)?;
        let (value, normal) = self.quantity.at(point);
        let normal = normal / self.slack;
        Ok(Quadratic {
            gradient: gradient + 2.0 * (value - self.near) / self.slack * &normal,
            curvature: curvature + 2.0 * &normal * normal.transpose(),
        })
    }

    fn tolerance(&self, _: f64) -> f64 {
        1e-7
    }
}

/// A point on the profile: how far it was asked to go, its value, and the root of its deviance's rise.
#[derive(Clone, Copy)]
struct Trial {
    distance: f64,
    value: f64,
    rise: f64,
}

struct Profile<'a> {
    deviance: Generalised<'a>,
    best: Scored,
    job: Job<'a>,
}

impl Profile<'_> {
    fn limit(&self, focus: Focus, zeta: f64) -> Result<f64> {
        let (design, side, wanted) = (self.deviance.design, zeta.signum(), zeta.abs());
        let quantity = &Quantity { design, focus };
        let (estimate, gradient) = quantity.at(&self.best.point);
        let factor = definite_factor(&self.best.model.curvature).ok_or(Error::NoConvergence)?;
        let error = (2.0 * (gradient.transpose() * factor.solve(&gradient))).sqrt();
        // The search is on the reported scale, where the profile is nearest to a straight line.
        let is_sd = matches!(focus, Focus::Sd { .. });
        let report = |value: f64| if is_sd { value.max(0.0).sqrt() } else { value };
        let hold = |value: f64| if is_sd { value * value } else { value };
        let finish =
            |value: f64| if matches!(focus, Focus::Sigma) { (0.5 * value).exp() } else { value };
        let centre = report(estimate);
        if zeta == 0.0 || error == 0.0 {
            return Ok(finish(centre));
        }
        let step = report(estimate + error) - centre;
        let (slack, bound, reach) = match focus {
            Focus::Correlation { term, row, column } => {
                let Term { structure, columns, .. } = &design.terms[term - 1];
                let least = structure.map_or(-1.0, |own| own.least_correlation(columns.len()));
                let bound = side.max(least);
                // Where either sd can be zero, any correlation will do, unless others share it.
                let is_shared = structure.is_some_and(|own| own.sizes(columns.len()) > 2);
                for column in [row, column].into_iter().filter(|_| !is_shared) {
                    if self.limit(Focus::Sd { term, column }, -wanted)? == 0.0 {
                        return Ok(bound);
                    }
                }
                // A stiffer penalty would make a narrow valley of this curved constraint.
                (0.1 * error.min(1.0), bound, (bound - centre).abs() + 0.1 * error.min(1.0))
            }
            Focus::Sd { .. } if side < 0.0 => (1e-3 * error, 0.0, centre),
            _ => (1e-3 * error, side * f64::INFINITY, FARTHEST * step),
        };

        let mut held =
            Held { deviance: self.deviance.fork(), quantity, near: 0.0, slack, unpenalised: 0.0 };
        let mut point = self.best.point.clone();
        let mut last = Trial { distance: 0.0, value: centre, rise: 0.0 };
        let (mut inner, mut outer) = (0.0, f64::INFINITY);
        let mut distance = (wanted * step).min(0.6 * reach);
        for _ in 0..MOST_TRIES {
            held.near = hold(centre + side * distance);
            let Some(found) = score(&mut held, &design.cone, &point, self.job)? else { break };
            let rise = (held.unpenalised - self.best.value).max(0.0).sqrt();
            let here = Trial { distance, value: report(quantity.at(&found.point).0), rise };
            let share = (wanted - here.rise) / (here.rise - last.rise);
            if (rise - wanted).abs() < NEAR || outer - inner < 1e-6 * step {
                let value = here.value + share.clamp(-1.0, 1.0) * (here.value - last.value);
                return Ok(if found.converged { finish(value) } else { f64::NAN });
            }
            if rise < wanted && distance >= reach {
                return Ok(finish(bound));
            }
            *(if rise < wanted { &mut inner } else { &mut outer }) = distance;
            let secant = distance + share * (distance - last.distance);
            distance = match (secant > inner && secant < outer, outer.is_finite()) {
                (true, true) => secant,
                (false, true) => 0.5 * (inner + outer),
                (true, false) => secant.min(4.0 * distance).min(reach),
                (false, false) => (4.0 * distance).min(reach),
            };
            (last, point) = (here, found.point);
        }
        Ok(f64::NAN)
    }
}
