//! Entry points for ordinal regression.

use dimorphia_core::ordinal::{Outcome, fit, joint, latent, latent_jacobian, modes, rectangles};
use extendr_api::prelude::*;

use crate::convert::{ToR, from_one};
use crate::run::run;

#[extendr]
fn core_fit_ordinal(request: Robj, context: List) -> List {
    run(&request, &context, fit)
}

#[extendr]
fn core_latent_values(request: Robj, context: List) -> List {
    run(&request, &context, latent)
}

#[extendr]
fn core_latent_jacobian(request: Robj, context: List) -> List {
    run(&request, &context, latent_jacobian)
}

#[extendr]
fn core_joint_scores(request: Robj, context: List) -> List {
    run(&request, &context, joint)
}

#[extendr]
fn core_modal_scores(request: Robj, context: List) -> List {
    run(&request, &context, modes)
}

#[extendr]
fn core_rectangles(request: Robj, context: List) -> List {
    run(&request, &context, rectangles)
}

extendr_module! {
    mod ordinal;
    fn core_fit_ordinal;
    fn core_latent_values;
    fn core_latent_jacobian;
    fn core_joint_scores;
    fn core_modal_scores;
    fn core_rectangles;
}

impl ToR for Outcome {
    fn to_r(self) -> Robj {
        match self {
            Self::Confounded(parameters) => list!(confounded = from_one(&parameters)),
            Self::Fitted { estimate, bread, filling } => list!(
                parameters = estimate.parameters,
                runaway = from_one(&estimate.runaway),
                is_held = estimate.is_held,
                converged = estimate.converged,
                steps = estimate.steps as i32,
                log_likelihood = estimate.log_likelihood,
                bread = bread,
                filling = filling
            ),
        }
        .into()
    }
}
