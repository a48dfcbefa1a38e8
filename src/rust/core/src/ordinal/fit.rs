//! Maximum pairwise likelihood, with penalties only where that maximum is infinite or impossible.

use faer::linalg::solvers::DenseSolveCore;
use faer::{Col, Mat};
use serde::Deserialize;

use super::barrier::{Barrier, least_eigenvalue};
use super::cases::{Cases, Layout};
use super::identify::confounded;
use super::likelihood::{Likelihood, Totals};
use super::model::Model;
use super::unseen::Unseen;
use crate::numerics::cone::Cone;
use crate::numerics::dense::flatten;
use crate::numerics::optimise::{Objective, Quadratic, definite_factor};
use crate::numerics::scoring::{Scored, score};
use crate::{Error, Job, Result};

/// The prior sd of a coefficient under separation, in latent sds for one sd of its covariate.
const WEAK_SD: f64 = 10.0;
/// A prior this wide moves no finite estimate, but lets an infinite one stop where it can be seen.
const FAINT_SD: f64 = 1000.0;
/// The curvature given to a parameter that has none.
const UNINVOLVED: f64 = 1e-30;

#[derive(Debug, Clone, Deserialize)]
pub struct Settings {
    pub start: Vec<f64>,
    /// For each coefficient, the sd of its covariate. Zero for the other parameters.
    pub spreads: Vec<f64>,
    /// A correlation matrix with a smaller eigenvalue than this is on the boundary.
    pub least_eigenvalue: f64,
    /// The ever weaker barriers that are tried then, until one lets it get there. The first is 1.
    pub barriers: Vec<f64>,
}

#[derive(Deserialize)]
pub struct Fitting {
    pub model: Model,
    pub weights: Vec<f64>,
    pub settings: Settings,
}

pub struct Estimate {
    pub parameters: Vec<f64>,
    /// The coefficients that only their prior keeps finite.
    pub runaway: Vec<usize>,
    /// Whether a barrier holds the correlations.
    pub is_held: bool,
    pub converged: bool,
    pub steps: usize,
    pub log_likelihood: f64,
    curvature: Mat<f64>,
}

pub enum Outcome {
    /// `bread` is the inverse of the information, and `filling` the rows' variability. Godambe's
    /// covariance has the second between two of the first.
    Fitted { estimate: Estimate, bread: Vec<f64>, filling: Vec<f64> },
    /// These parameters are not identified.
    Confounded(Vec<usize>),
}

#[derive(Clone, Copy)]
enum Guard {
    None,
    /// Give up on reaching the boundary.
    Watch(f64),
    Hold(Barrier),
}

type Evaluated = (f64, Quadratic, Mat<f64>);

/// Minus the log-likelihood, with its penalties.
struct Penalised<'a> {
    layout: &'a Layout<'a>,
    cases: &'a Cases,
    precisions: Vec<f64>,
    unseen: Unseen,
    guard: Guard,
    /// At the point last valued: the data's own log-likelihood, the quadratic, and [`Totals::in_tails`].
    last: Option<Evaluated>,
    job: Job<'a>,
}

impl Penalised<'_> {
    fn evaluate(&self, point: &[f64]) -> Option<(f64, Evaluated)> {
        let size = point.len();
        // A prior counts as often as a score does: once for each pair that it is in.
        let copies =
            if self.cases.pairs.is_empty() { 1.0 } else { (self.layout.traits.len() - 1) as f64 };
        let mut quadratic = Quadratic {
            gradient: Col::from_fn(size, |j| copies * self.precisions[j] * point[j]),
            curvature: Mat::from_fn(size, size, |i, j| {
                if i == j { copies * self.precisions[j] } else { 0.0 }
            }),
        };
        let mut value = 0.5 * (0..size).map(|j| quadratic.gradient[j] * point[j]).sum::<f64>();
        value += self.unseen.add_to(copies, point, &mut quadratic);
        if let Guard::Hold(barrier) = self.guard {
            value += barrier.add_to(self.layout, point, &mut quadratic)?;
        }
        let Totals { log_likelihood, score, information, in_tails } =
            Likelihood::new(self.layout, self.cases, point).totals(self.job).ok()?;
        quadratic.gradient -= score;
        quadratic.curvature += information;
        for j in 0..size {
            // A parameter that these terms do not involve stays where it is.
            if quadratic.curvature[(j, j)] == 0.0 {
                quadratic.curvature[(j, j)] = UNINVOLVED;
            }
        }
        Some((value - log_likelihood, (log_likelihood, quadratic, in_tails)))
    }

    fn minimise(&mut self, guard: Guard, start: &[f64]) -> Result<Scored> {
        self.guard = guard;
        score(self, &Cone::new(std::iter::empty()), start, self.job)?.ok_or(Error::NoStart)
    }
}

impl Objective for Penalised<'_> {
    fn value(&mut self, point: &[f64]) -> f64 {
        let value;
        (value, self.last) = self.evaluate(point).unzip();
        value.unwrap_or(f64::NAN)
    }

    fn quadratic(&mut self, point: &[f64]) -> Result<Quadratic> {
        match self.guard {
            Guard::Watch(least) if least_eigenvalue(self.layout, point) < least => {
                Err(Error::Boundary)
            }
            _ => {
                let (_, Quadratic { gradient, curvature }, in_tails) =
                    self.last.as_ref().ok_or(Error::NoStart)?;
                Ok(Quadratic { gradient: gradient.clone(), curvature: curvature + in_tails })
            }
        }
    }

    fn tolerance(&self, _: f64) -> f64 {
        1e-9
    }
}

/// `weights` has one for each kind of row in the layout.
pub fn estimate(
    layout: &Layout,
    weights: &[f64],
    settings: &Settings,
    job: Job,
) -> Result<Estimate> {
    let (pairwise, margins) = (layout.pairwise(weights), layout.margins(weights));
    let unseen = Unseen::new(layout, weights, settings.start.len());
    let precisions =
        |sd: f64| settings.spreads.iter().map(|spread| (spread / sd).powi(2)).collect::<Vec<_>>();
    let mut objective = Penalised {
        layout,
        cases: &margins,
        precisions: precisions(FAINT_SD),
        unseen,
        guard: Guard::None,
        last: None,
        job,
    };

    // The margins alone are cheap. They give the pairs a close start, and they show any separation.
    let mut first = objective.minimise(Guard::None, &settings.start)?;
    let variances = definite_factor(&first.model.curvature).ok_or(Error::NoConvergence)?.inverse();
    let by_prior = |&j: &usize| variances[(j, j)] * objective.precisions[j] > 1e-3;
    let runaway: Vec<usize> = (0..settings.start.len()).filter(by_prior).collect();
    if !runaway.is_empty() {
        objective.precisions = precisions(WEAK_SD);
        first = objective.minimise(Guard::None, &settings.start)?;
    }

    objective.cases = &pairwise;
    let (least, floor) = (settings.least_eigenvalue, 0.5 * settings.least_eigenvalue);
    let unheld = |objective: &mut Penalised, start: &[f64]| match objective
        .minimise(Guard::Watch(least), start)
    {
        Err(Error::Boundary) => Ok(None),
        outcome => outcome.map(Some),
    };
    let mut found = unheld(&mut objective, &first.point)?;
    let mut held = first;
    for (attempt, &strength) in settings.barriers.iter().enumerate() {
        if found.is_some() || (attempt > 0 && least_eigenvalue(layout, &held.point) < least) {
            break;
        }
        held = objective.minimise(Guard::Hold(Barrier { strength, floor }), &held.point)?;
        if attempt == 0 {
            // The first search may only have overshot on its way to a proper optimum.
            let guard = objective.guard;
            found = unheld(&mut objective, &held.point)?;
            objective.guard = if found.is_some() { Guard::None } else { guard };
        }
    }
    let is_held = found.is_none();
    let Scored { point, converged, steps, .. } = found.unwrap_or(held);
    if is_held {
        objective.value(&point);
    }
    job.check()?;
    let (log_likelihood, Quadratic { mut curvature, .. }, in_tails) =
        objective.last.ok_or(Error::NoConvergence)?;
    if !runaway.is_empty() {
        curvature += in_tails;
    }
    Ok(Estimate {
        parameters: point,
        runaway,
        is_held,
        converged,
        steps,
        log_likelihood,
        curvature,
    })
}

pub fn fit(request: &Fitting, job: Job) -> Result<Outcome> {
    let layout = Layout::new(&request.model);
    let weights = layout.alike.totals(&request.weights);
    let confounded = confounded(&layout, &weights, &request.settings);
    if !confounded.is_empty() {
        return Ok(Outcome::Confounded(confounded));
    }
    let estimate = estimate(&layout, &weights, &request.settings, job)?;
    let bread = definite_factor(&estimate.curvature).ok_or(Error::NoConvergence)?.inverse();
    let cases = layout.pairwise(&weights);
    let filling = Likelihood::new(&layout, &cases, &estimate.parameters).variability(job)?;
    Ok(Outcome::Fitted {
        bread: flatten(bread.as_ref()),
        filling: flatten(filling.as_ref()),
        estimate,
    })
}
