//! Entry points for Bayesian regression and its draws.

use dimorphia_core::mcmc::{Health, summarise};
use dimorphia_core::regression::{Predictor, Quantity, Reduction, fit_nls};
use extendr_api::prelude::*;
use serde::Deserialize;

use crate::run::run;

#[extendr]
fn core_fit_nls(request: Robj, context: List) -> List {
    run(&request, &context, fit_nls)
}

#[derive(Deserialize)]
struct Draws {
    /// One variable after another.
    draws: Vec<f64>,
    variables: usize,
    chains: usize,
    level: f64,
}

#[extendr]
fn core_summarise(request: Robj, context: List) -> List {
    run(&request, &context, |given: &Draws, job| {
        let columns: Vec<&[f64]> =
            given.draws.chunks(given.draws.len() / given.variables).collect();
        summarise(&columns, given.chains, given.level, job)
    })
}

#[extendr]
fn core_mixing_limits() -> List {
    list!(rhat = Health::MOST_RHAT, ess = Health::LEAST_ESS)
}

#[derive(Deserialize)]
struct Prediction {
    predictor: Predictor,
    quantity: Quantity,
    reduction: Reduction,
}

#[extendr]
fn core_predict(request: Robj, context: List) -> List {
    run(&request, &context, |wanted: &Prediction, job| {
        wanted.predictor.predict(wanted.quantity, wanted.reduction, job)
    })
}

extendr_module! {
    mod regression;
    fn core_fit_nls;
    fn core_summarise;
    fn core_mixing_limits;
    fn core_predict;
}
