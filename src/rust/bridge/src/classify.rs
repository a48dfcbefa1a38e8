//! Entry points for sex estimation.

use dimorphia_core::classify::{Regression, predict, regress, sex_ratio, validate};
use extendr_api::prelude::*;

use crate::convert::{ToR, from_one};
use crate::run::run;

#[extendr]
fn core_predict_sex(request: Robj, context: List) -> List {
    run(&request, &context, predict)
}

#[extendr]
fn core_regress_sex(request: Robj, context: List) -> List {
    run(&request, &context, regress)
}

#[extendr]
fn core_validate_sex(request: Robj, context: List) -> List {
    run(&request, &context, validate)
}

#[extendr]
fn core_sex_ratio(request: Robj, context: List) -> List {
    run(&request, &context, sex_ratio)
}

extendr_module! {
    mod classify;
    fn core_predict_sex;
    fn core_regress_sex;
    fn core_validate_sex;
    fn core_sex_ratio;
}

impl ToR for Regression {
    fn to_r(self) -> Robj {
        list!(
            columns = from_one(&self.columns),
            coefficients = self.coefficients,
            covariance = self.covariance,
            bic = self.bic,
            is_separated = self.is_separated
        )
        .into()
    }
}
