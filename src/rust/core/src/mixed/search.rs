//! The search for the optimum of a linear, a nonlinear and a generalised model.

use faer::ColRef;

use super::curve::Curve;
use super::design::{Design, Estimates, Model};
use super::generalised::Generalised;
use super::identify::runaway_columns;
use super::likelihood::Likelihood;
use super::linear::LinearDesign;
use super::mode::{Mode, Search, State};
use super::nonlinear::Nonlinear;
use super::report::{Fit, Found};
use super::starts::{Starts, mean_field};
use super::system::RelativeFactor;
use crate::numerics::dense::{add_scaled, dot};
use crate::numerics::differences::{Probe, spread};
use crate::numerics::optimise::Objective;
use crate::numerics::scoring::{Rough, Scored, score};
use crate::{Error, Job, Result};

/// With this many rows a deviance is nearly quadratic about its minimum.
const MANY_ROWS: usize = 2000;

pub fn fit_linear(
    shared: &LinearDesign,
    model: &Model,
    y: &[f64],
    starts: Starts,
    job: Job,
) -> Result<Fit> {
    let (design, mut linear) = (shared.design, shared.respond(y, job)?);
    let first = starts.given(starts.given.dispersion.unwrap_or(1.0)).or_else(|| linear.guess());
    let mut optima: Vec<Scored> = Vec::new();
    let climb = |mut first: Vec<f64>, bar: f64| {
        if !optima.is_empty() {
            // Most further searches lead to a known optimum, which is plain long before they end.
            let rough =
                score(&mut Rough(&mut linear), &design.cone, &first, job)?.ok_or(Error::NoStart)?;
            if rough.value >= bar && optima.iter().any(|known| rough.is_beside(known)) {
                return Err(Error::NoConvergence);
            }
            first = rough.point;
        }
        let scored = score(&mut linear, &design.cone, &first, job)?.ok_or(Error::NoStart)?;
        let solution = linear.solution.as_ref().ok_or(Error::NoStart)?;
        if linear.is_exact(solution.variance) {
            return Err(Error::ExactFit);
        }
        let (root, u, beta, scale) =
            (&solution.root, &solution.u, &solution.beta, solution.variance);
        let found =
            Found { scored: &scored, root, u, beta, covariance: solution.beta_covariance(), scale };
        let fit = found.report(design, &model.offset, scale);
        optima.extend(scored.converged.then_some(scored));
        Ok(fit)
    };
    starts.best(first, &[50.0, 0.01], None, climb)
}

pub fn fit_nonlinear(
    model: &Model,
    curve: &Curve,
    y: &[f64],
    starts: Starts,
    job: Job,
) -> Result<Fit> {
    let design = starts.design;
    let beta = design.beta_of(starts.given).ok_or(Error::NoStart)?;
    let climb = |mut first: Vec<f64>, _| {
        let mut deviance = Nonlinear::new(design, model, curve, y, beta.clone(), job)?;
        if model.nodes > 0 {
            deviance.value(&first);
            job.check()?;
            deviance.accept();
            first.extend(&deviance.solution.as_ref().ok_or(Error::NoStart)?.state.beta);
            deviance.joint = false;
        }
        let scored = score(&mut deviance, &design.cone, &first, job)?.ok_or(Error::NoStart)?;
        let (scale, covariance) = deviance.spreads()?;
        let solution = deviance.solution.ok_or(Error::NoStart)?;
        let (root, state) = (&solution.root, &solution.state);
        if scale * (y.len() as f64) < 1e-20 * dot(y, y) {
            return Err(Error::ExactFit);
        }
        let found =
            Found { scored: &scored, root, u: &state.u, beta: &state.beta, covariance, scale };
        let fit = found.report(design, &[], scale);
        Ok(Fit { eta: solution.state.fitted, gradient: solution.gradient, ..fit })
    };
    starts.best(starts.given(starts.given.dispersion.unwrap_or(1.0)), &[50.0, 0.01], None, climb)
}

/// β and u at their joint mode for the first covariances, and a dispersion to go with them.
fn first_mode<'a>(
    design: &'a Design,
    likelihood: &Likelihood,
    root: &RelativeFactor,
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
    let mode = search.run(state, None, job);
    job.check()?;
    Ok((mode.ok_or(Error::NoStart)?, search.dispersion))
}

pub fn fit_generalised(model: &Model, y: &[f64], starts: Starts, job: Job) -> Result<Fit> {
    let likelihood = Likelihood::new(model, y);
    // No very large start: Laplace's approximation has false optima at large variances.
    starts.best(starts.given(1.0), &[0.001], Some(4.0), |covariances, bar| {
        climb_generalised(starts.design, &likelihood, &covariances, starts.given, bar, job)
    })
}

/// A cheap guess at the covariances, from the linear model for the working response at a mode.
fn working_guess(design: &Design, root: &RelativeFactor, state: &State) -> Option<Vec<f64>> {
    let (effects, blocks) = (design.effects(), &design.blocks);
    let cross = design.pattern.is_costly().then(|| blocks.cross(&state.rows.weight))?;
    let mut pulls = blocks.multiply(&cross, &effects.transform(&root.matrix, &state.u));
    add_scaled(&mut pulls, 1.0, &effects.gather(&state.rows.score));
    mean_field(design, &cross, &pulls, None)
}

/// A search that does not get below `bar` will not be kept, and is spared the Hessian.
fn climb_generalised(
    design: &Design,
    likelihood: &Likelihood,
    covariances: &[f64],
    start: &Estimates,
    bar: f64,
    job: Job,
) -> Result<Fit> {
    let (model, root) = (likelihood.model, RelativeFactor::new(design, covariances));
    let (mode, dispersion) = first_mode(design, likelihood, &root, start, job)?;
    let guess = (start.roots.is_empty() && bar.is_infinite())
        .then(|| working_guess(design, &root, &mode.state));
    let covariances = guess.as_ref().and_then(Option::as_deref).unwrap_or(covariances);
    let runaway = runaway_columns(design, likelihood, &mode.drift)?;

    let mut deviance = Generalised::new(design, likelihood, model.nodes, Vec::new(), job);
    deviance.warm_up(&root, &mode);
    let first = deviance.point(covariances, &mode.state.beta, dispersion);
    drop(mode);
    let mut scored = score(&mut deviance, &design.cone, &first, job)?.ok_or(Error::NoStart)?;
    deviance.accept();

    let mut covariance = deviance.conditional_covariance()?;
    let mut lacks_hessian = model.nodes > 0 && covariance.nrows() > 0;
    if lacks_hessian && scored.value < bar {
        let probe = |point: &[f64]| {
            let mut deviance = deviance.fork();
            let watched =
                ColRef::from_slice(&point[design.cone.size()..][..covariance.nrows()]).to_owned();
            let is_defined = deviance.value(point).is_finite();
            job.check()?;
            is_defined
                .then(|| Ok(Probe { gradient: deviance.derivatives()?.gradient, watched }))
                .transpose()
        };
        let is_large = model.y.len() > MANY_ROWS;
        if let Some(found) = spread(&design.cone, &scored.point, &scored.model, is_large, probe)? {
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
    Ok(Fit { runaway, lacks_hessian, ..found.report(design, &model.offset, solution.dispersion) })
}
