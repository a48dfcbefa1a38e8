//! Fitting a model to one response, to many, or without each of its cases.

use std::ops::Range;

use rayon::prelude::*;
use serde::Deserialize;

use super::design::{Design, Estimates, Model};
use super::identify::confounded_terms;
use super::likelihood::Likelihood;
use super::linear::LinearDesign;
use super::nonlinear::stacked_design;
use super::report::Fit;
use super::search::{fit_generalised, fit_linear, fit_nonlinear};
use super::starts::Starts;
use crate::{Error, Job, Result};

#[derive(Deserialize)]
pub struct Fitting {
    pub model: Model,
    pub start: Estimates,
    /// Whether to fit a term that cannot be told from the residual.
    pub lenient: bool,
    /// Whether to search from `start` alone, with no other starts as a safeguard.
    pub alone: bool,
}

#[derive(Deserialize)]
pub struct Deleting {
    pub model: Model,
    pub start: Estimates,
    /// Each row's case, from 1.
    pub cases: Vec<u32>,
}

#[derive(Deserialize)]
pub struct Refitting {
    pub model: Model,
    pub start: Estimates,
    /// One response after another.
    pub responses: Vec<f64>,
}

/// A fit, with what was learnt of its design.
pub struct Fitted {
    pub fit: Fit,
    /// The columns of X that are not combinations of earlier ones.
    pub kept: Vec<usize>,
    /// The terms whose covariances are not all identified.
    pub confounded: Vec<usize>,
    /// The terms with effects that the fixed effects take up whole.
    pub absorbed: Vec<usize>,
}

/// A model's design, with what the fits of any responses to it share.
struct Prepared<'a> {
    model: &'a Model,
    design: &'a Design,
    linear: Option<LinearDesign<'a>>,
}

fn design_of(model: &Model, start: &Estimates) -> Result<Design> {
    match (&model.curve, model.family.is_linear()) {
        (Some(curve), _) => stacked_design(model, curve, start),
        (None, true) => Design::new(model, LinearDesign::unit(model)),
        (None, false) => Design::new(model, Likelihood::new(model, &model.y).unit()),
    }
}

impl<'a> Prepared<'a> {
    fn new(model: &'a Model, design: &'a Design) -> Result<Self> {
        let is_linear = model.family.is_linear() && model.curve.is_none();
        let linear = is_linear.then(|| LinearDesign::new(design, model)).transpose()?;
        Ok(Self { model, design, linear })
    }

    fn fit(&self, y: &[f64], start: &Estimates, alone: bool, job: Job) -> Result<Fit> {
        let Self { model, design, linear } = self;
        let starts = Starts { design, given: start, alone, rows: y.len() };
        match (linear, &model.curve) {
            (Some(shared), _) => fit_linear(shared, model, y, starts, job),
            (None, Some(curve)) => fit_nonlinear(model, curve, y, starts, job),
            (None, None) => fit_generalised(model, y, starts, job),
        }
    }

    fn confounded(&self, cross: &[f64], has_residual: bool, lenient: bool) -> Result<Vec<usize>> {
        let rows = self.model.weights.iter().filter(|&&weight| weight > 0.0).count();
        match confounded_terms(self.design, cross, has_residual.then_some(rows)) {
            Err(Error::LikeResidual(term)) if lenient => Ok(vec![term]),
            outcome => outcome,
        }
    }
}

pub fn fit(request: &Fitting, job: Job) -> Result<Fitted> {
    let Fitting { model, start, lenient, alone } = request;
    let design = design_of(model, start)?;
    let prepared = Prepared::new(model, &design)?;
    let mut confounded = match (&prepared.linear, &model.curve) {
        (Some(shared), _) => prepared.confounded(&shared.cross, true, *lenient)?,
        (_, None) => prepared.confounded(&design.blocks.cross(&model.weights), false, *lenient)?,
        _ => Vec::new(),
    };
    let fit = prepared.fit(&model.y, start, *alone, job)?;
    if model.curve.is_some() {
        let mut tangent = design.with_rows(model.y.len())?;
        tangent.combine_rows(&design, &fit.gradient);
        confounded = prepared.confounded(&tangent.blocks.cross(&model.weights), true, *lenient)?;
    }
    let terms = || design.terms.iter().enumerate();
    confounded.extend(
        terms().filter(|(_, term)| term.columns.len() < term.basis.back.nrows()).map(|(at, _)| at),
    );
    confounded.sort_unstable();
    confounded.dedup();
    let pin = prepared.linear.and_then(|shared| shared.pin);
    let is_pinned =
        |span: Range<usize>| pin.as_ref().is_some_and(|pin| pin.get(span).norm_max() > 0.0);
    let absorbed =
        terms().filter(|(_, term)| is_pinned(term.span.clone())).map(|(at, _)| at).collect();
    Ok(Fitted { fit, kept: design.fixed.kept, confounded, absorbed })
}

/// A fit that fails is reported in its place, and stops none of the others.
pub fn refit(request: &Refitting, job: Job) -> Result<Vec<Result<Fit>>> {
    let Refitting { model, start, responses } = request;
    let design = design_of(model, start)?;
    let prepared = Prepared::new(model, &design)?;
    job.announce(responses.len() / model.y.len());
    let one = |y: &[f64]| {
        let fit = prepared.fit(y, start, false, job);
        job.advance(1);
        job.check().map(|()| fit)
    };
    responses.par_chunks_exact(model.y.len()).map(one).collect()
}

/// The fit without each case in turn, less its values for each row and level. One that fails, or
/// loses a coefficient, is reported in its place.
pub fn fit_without_each(request: &Deleting, job: Job) -> Result<Vec<Result<Fit>>> {
    let Deleting { model, start, cases } = request;
    let count = cases.iter().copied().max().unwrap_or(0);
    job.announce(count as usize);
    let without = |model: &mut Model, case: u32| {
        let rows = model.weights.iter_mut().zip(&request.model.weights).zip(cases);
        rows.for_each(|((weight, all), &own)| *weight = if own == case { 0.0 } else { *all });
        let design = design_of(model, start)?;
        if design.fixed.kept.len() < start.beta.len() {
            return Err(Error::TooFewRows);
        }
        let fit = Prepared::new(model, &design)?.fit(&model.y, start, false, job)?;
        Ok(Fit { effects: Vec::new(), eta: Vec::new(), gradient: Vec::new(), ..fit })
    };
    let one = |model: &mut Model, case: u32| {
        let fit = without(model, case);
        job.advance(1);
        job.check().map(|()| fit)
    };
    (1..=count).into_par_iter().map_init(|| model.clone(), one).collect()
}
