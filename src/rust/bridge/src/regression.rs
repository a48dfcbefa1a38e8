//! Entry points for Bayesian regression and its draws.

use dimorphia_core::mcmc::summarise;
use dimorphia_core::regression::{
    Predictor, Quantity, RandomFit, RandomPrediction, Reduction, fit_nls, fit_random,
};
use extendr_api::prelude::*;
use serde::Deserialize;

use crate::convert::ToR;
use crate::run::run;

#[extendr]
fn core_fit_nls(request: Robj, context: List) -> List {
    run(&request, &context, fit_nls)
}

#[extendr]
fn core_fit_random(request: Robj, context: List) -> List {
    run(&request, &context, fit_random)
}

#[extendr]
fn core_predict_random(request: Robj, context: List) -> List {
    run(&request, &context, RandomPrediction::predict)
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
    fn core_predict;
    fn core_fit_random;
    fn core_predict_random;
}

impl ToR for RandomFit {
    fn to_r(self) -> Robj {
        list!(columns = List::from_values(self.columns), effective_size = self.effective_size)
            .into()
    }
}
