//! Entry points for allometry.

use dimorphia_core::allometry::{infer, resample};
use extendr_api::prelude::*;

use crate::run::run;

#[extendr]
fn core_infer_allometry(request: Robj, context: List) -> List {
    run(&request, &context, infer)
}

#[extendr]
fn core_resample_allometry(request: Robj, context: List) -> List {
    run(&request, &context, resample)
}

extendr_module! {
    mod allometry;
    fn core_infer_allometry;
    fn core_resample_allometry;
}
