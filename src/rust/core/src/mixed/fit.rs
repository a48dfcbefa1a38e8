//! Fitting a model to one response or many, and reporting it in the user's coordinates.

use faer::{Col, ColRef, Mat};
use rayon::prelude::*;
use serde::Deserialize;

use super::design::{Design, Estimates, Model, to_vec};
use super::generalised::Generalised;
use super::identify::{check_apart_from_fixed, confounded_terms, runaway_columns};
use super::likelihood::Likelihood;
use super::linear::LinearDesign;
use super::mode::{Mode, Search};
use super::system::Root;
use crate::numerics::cone::{pack, unpack};
use crate::numerics::dense::{add_scaled, eigen, flatten, scale_columns, triangular_root};
use crate::numerics::differences::{Probe, spread};
use crate::numerics::optimise::Objective;
use crate::numerics::scoring::{Scored, score};
use crate::{Error, Job, Result};

/// A variance below this, in the fitting coordinates, is reported as zero.
const ZERO_VARIANCE: f64 = 1e-11;
/// The variance that a search starts from, in the fitting coordinates.
const FIRST_VARIANCE: f64 = 0.5;
const FEW_ROWS: usize = 50;
const FEW_ROWS_IF_SINGULAR: usize = 200;

#[derive(Deserialize)]
pub struct Fitting {
    pub model: Model,
    pub start: Estimates,
    /// Whether to fit a term that cannot be told from the residual.
    pub lenient: bool,
}

#[derive(Deserialize)]
pub struct Refitting {
    pub model: Model,
    pub start: Estimates,
    /// One response after another.
    pub responses: Vec<f64>,
}

pub struct Fit {
    pub estimates: Estimates,
    pub covariance: Vec<f64>,
    /// For each term, a matrix with a row for each level.
    pub effects: Vec<Vec<f64>>,
    pub eta: Vec<f64>,
    /// -2 log-likelihood, or the REML criterion.
    pub criterion: f64,
    /// The least sd of any direction in any term, in coordinates that have no units.
    pub least_sd: f64,
    pub converged: bool,
    pub steps: usize,
    /// The kept columns of X whose coefficients are infinite.
    pub runaway: Vec<usize>,
    /// Whether the covariance takes the variances as known, for want of a usable Hessian.
    pub lacks_hessian: bool,
}

/// A fit, with what was learnt of its design.
pub struct Fitted {
    pub fit: Fit,
    /// The columns of X that are not combinations of earlier ones.
    pub kept: Vec<usize>,
    /// The terms whose covariances are not all identified.
    pub confounded: Vec<usize>,
}

fn design_of(model: &Model) -> Result<Design> {
    match model.family.is_linear() {
        true => Design::new(model, LinearDesign::unit(model)),
        false => Design::new(model, Likelihood::new(model, &model.y).unit()),
    }
}

pub fn fit(request: &Fitting, job: Job) -> Result<Fitted> {
    let Fitting { model, start, lenient } = request;
    let design = design_of(model)?;
    let (fit, mut confounded) = if model.family.is_linear() {
        let shared = LinearDesign::new(&design, model)?;
        let rows = model.weights.iter().filter(|&&weight| weight > 0.0).count();
        let confounded = match confounded_terms(&design, &shared.cross, Some(rows)) {
            Err(Error::LikeResidual(term)) if *lenient => vec![term],
            outcome => outcome?,
        };
        if model.reml {
            check_apart_from_fixed(&shared)?;
        }
        (fit_linear(&shared, model, &model.y, start, job)?, confounded)
    } else {
        let confounded = confounded_terms(&design, &design.blocks.cross(&model.weights), None)?;
        (fit_generalised(&design, model, &model.y, start, job)?, confounded)
    };
    let terms = design.terms.iter().enumerate();
    confounded.extend(
        terms.filter(|(_, term)| term.columns.len() < term.basis.back.nrows()).map(|(at, _)| at),
    );
    confounded.sort_unstable();
    confounded.dedup();
    Ok(Fitted { fit, kept: design.fixed.kept, confounded })
}

/// A fit that fails is reported in its place, and stops none of the others.
pub fn refit(request: &Refitting, job: Job) -> Result<Vec<Result<Fit>>> {
    let Refitting { model, start, responses } = request;
    let design = design_of(model)?;
    let shared = model.family.is_linear().then(|| LinearDesign::new(&design, model)).transpose()?;
    job.announce(responses.len() / model.y.len());
    let one = |y: &[f64]| {
        let fit = match &shared {
            Some(shared) => fit_linear(shared, model, y, start, job),
            None => fit_generalised(&design, model, y, start, job),
        };
        job.advance(1);
        job.check().map(|()| fit)
    };
    responses.par_chunks_exact(model.y.len()).map(one).collect()
}

fn fit_linear(
    shared: &LinearDesign,
    model: &Model,
    y: &[f64],
    start: &Estimates,
    job: Job,
) -> Result<Fit> {
    let (design, mut linear) = (shared.design, shared.respond(y, job)?);
    let climb = |first: Vec<f64>| {
        let scored = score(&mut linear, &design.cone, &first, job)?.ok_or(Error::NoStart)?;
        let solution = linear.solution.as_ref().ok_or(Error::NoStart)?;
        if linear.is_exact(solution.variance) {
            return Err(Error::ExactFit);
        }
        let (root, u, beta, scale) =
            (&solution.root, &solution.u, &solution.beta, solution.variance);
        let found =
            Found { scored: &scored, root, u, beta, covariance: solution.beta_covariance(), scale };
        Ok(found.report(design, model, scale))
    };
    let given = design.covariances_of(start, start.dispersion.unwrap_or(1.0));
    best_of(design, given, &[50.0, 0.01], climb)
}

/// Searches from the given covariances or the usual ones. Few rows can give more than one optimum,
/// most often with one of them on the boundary, so they are searched from the other variances too.
fn best_of(
    design: &Design,
    given: Option<Vec<f64>>,
    others: &[f64],
    mut climb: impl FnMut(Vec<f64>) -> Result<Fit>,
) -> Result<Fit> {
    let mut best = climb(given.unwrap_or_else(|| design.cone.diagonal(FIRST_VARIANCE)));
    let is_interior = best.as_ref().is_ok_and(|fit| fit.converged && fit.least_sd > 0.0);
    if design.x().nrows() > if is_interior { FEW_ROWS } else { FEW_ROWS_IF_SINGULAR } {
        return best;
    }
    for &variance in others {
        match climb(design.cone.diagonal(variance)) {
            Err(Error::Cancelled) => return Err(Error::Cancelled),
            Ok(other) if other.converged => {
                let stands = |fit: &Fit| fit.converged && fit.criterion < other.criterion + 1e-6;
                if !best.as_ref().is_ok_and(stands) {
                    best = Ok(other);
                }
            }
            _ => {}
        }
    }
    best
}

/// β and u at their joint mode for the first covariances, and a dispersion to go with them.
fn first_mode<'a>(
    design: &'a Design,
    likelihood: &Likelihood,
    root: &Root,
    start: &Estimates,
    job: Job,
) -> Result<(Mode<'a>, f64)> {
    let (family, weights) = (likelihood.family(), &likelihood.model.weights);
    let given = family.known_dispersion.or(start.dispersion);
    let mut search =
        Search { design, likelihood, root, dispersion: given.unwrap_or(1.0), joint: true };
    let zeros = || vec![0.0; design.effects().size()];
    let guesses =
        [0.5, 0.0].into_iter().map(|share| design.regress(&likelihood.guess(share), weights));
    let mut state = (design.beta_of(start).into_iter().chain(guesses))
        .find_map(|beta| search.state(zeros(), beta))
        .ok_or(Error::NoStart)?;
    if family.has_scale() && given.is_none() {
        search.dispersion = -state.rows.log_likelihood / likelihood.used().count() as f64;
        state = search.state(zeros(), state.beta).ok_or(Error::ExactFit)?;
    }
    let mode = search.run(state, job);
    job.check()?;
    Ok((mode.ok_or(Error::NoStart)?, search.dispersion))
}

fn fit_generalised(
    design: &Design,
    model: &Model,
    y: &[f64],
    start: &Estimates,
    job: Job,
) -> Result<Fit> {
    let likelihood = Likelihood::new(model, y);
    // No large start: Laplace's approximation has false optima at large variances.
    best_of(design, design.covariances_of(start, 1.0), &[0.001], |covariances| {
        climb_generalised(design, &likelihood, &covariances, start, job)
    })
}

fn climb_generalised(
    design: &Design,
    likelihood: &Likelihood,
    covariances: &[f64],
    start: &Estimates,
    job: Job,
) -> Result<Fit> {
    let (model, root) = (likelihood.model, Root::new(design, covariances));
    let (mode, dispersion) = first_mode(design, likelihood, &root, start, job)?;
    let runaway = runaway_columns(design, likelihood, &mode.drift)?;

    let mut deviance = Generalised::new(design, likelihood, model.nodes, Vec::new(), job);
    deviance.warm_up(&root, &mode);
    let first = deviance.point(covariances, &mode.state.beta, dispersion);
    drop(mode);
    let mut scored = score(&mut deviance, &design.cone, &first, job)?.ok_or(Error::NoStart)?;
    deviance.accept();

    let mut covariance = deviance.conditional_covariance()?;
    let mut lacks_hessian = model.nodes > 0 && covariance.nrows() > 0;
    if lacks_hessian {
        let probe = |point: &[f64]| {
            let mut deviance = deviance.fork();
            let watched =
                ColRef::from_slice(&point[design.cone.size()..][..covariance.nrows()]).to_owned();
            let is_defined = deviance.value(point).is_finite();
            job.check()?;
            is_defined
                .then(|| Ok(Probe { gradient: deviance.slope()?.gradient, watched }))
                .transpose()
        };
        if let Some(found) = spread(&design.cone, &scored.point, &scored.model, probe)? {
            scored.converged &= found.is_minimum;
            // Flat directions are left out, which would make β look well known if one involved it.
            let is_flat =
                |j| found.flat_changes.row(j).squared_norm_l2() > 0.25 * covariance[(j, j)];
            lacks_hessian = !found.is_minimum || (0..covariance.nrows()).any(is_flat);
            if !lacks_hessian {
                covariance = &found.changes * found.changes.transpose();
            }
        }
    }
    let solution = deviance.solution.as_ref().ok_or(Error::NoStart)?;
    let (root, state) = (&solution.root, &solution.mode.state);
    let found =
        Found { scored: &scored, root, u: &state.u, beta: &state.beta, covariance, scale: 1.0 };
    Ok(Fit { runaway, lacks_hessian, ..found.report(design, model, solution.dispersion) })
}

/// An optimum in the fitting coordinates. Its covariances are in units of `scale`.
struct Found<'a> {
    scored: &'a Scored,
    root: &'a Root,
    u: &'a [f64],
    beta: &'a [f64],
    covariance: Mat<f64>,
    scale: f64,
}

impl Found<'_> {
    fn report(self, design: &Design, model: &Model, dispersion: f64) -> Fit {
        let mut b = design.effects().transform(&self.root.matrix, self.u);
        let (mut roots, mut effects, mut least_sd) = (Vec::new(), Vec::new(), f64::INFINITY);
        for (term, (width, span)) in design.terms.iter().zip(&design.cone.matrices) {
            let (values, vectors) =
                eigen(unpack(*width, &self.scored.point[span.clone()]).as_ref());
            let floor = ZERO_VARIANCE.max(1e-14 * values[0]);
            let sd = |j: usize| if values[j] > floor { values[j].sqrt() } else { 0.0 };
            least_sd = least_sd.min(sd(width - 1));
            let root = &term.basis.back * scale_columns(&vectors, |j| sd(j) * self.scale.sqrt());
            roots.extend(pack(triangular_root(root.as_ref()).as_ref()));

            let factor = &design.effects().factors[term.factor];
            if sd(0) == 0.0 {
                let levels = b[factor.span()].chunks_exact_mut(factor.width);
                levels.for_each(|level| level[term.columns.clone()].fill(0.0));
            }
            let of_levels = &term.basis.back * factor.view(&b).get(term.columns.clone(), ..);
            effects.push(flatten(of_levels.transpose()));
        }
        let mut eta = design.predict(self.beta, &b);
        add_scaled(&mut eta, 1.0, &model.offset);
        let back = design.fixed_back();
        let beta: Col<f64> = &back * ColRef::from_slice(self.beta);
        let covariance = &back * self.covariance * back.transpose();
        Fit {
            estimates: Estimates { roots, beta: to_vec(&beta), dispersion: Some(dispersion) },
            covariance: flatten((0.5 * (&covariance + covariance.transpose())).as_ref()),
            effects,
            eta,
            criterion: self.scored.value,
            least_sd,
            converged: self.scored.converged,
            steps: self.scored.steps,
            runaway: Vec::new(),
            lacks_hessian: false,
        }
    }
}
