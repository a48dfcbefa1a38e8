//! Entry points for mixed models.

use dimorphia_core::mixed::{
    Adjusted, Fit, Fitted, Inspection, covariance_derivatives, fit, fit_without_each, inspect,
    kenward_roger, profile, refit,
};
use extendr_api::prelude::*;

use crate::convert::{ToR, from_one};
use crate::run::run;

#[extendr]
fn core_fit_mixed(request: Robj, context: List) -> List {
    run(&request, &context, fit)
}

#[extendr]
fn core_refit_mixed(request: Robj, context: List) -> List {
    run(&request, &context, refit)
}

#[extendr]
fn core_inspect_mixed(request: Robj, context: List) -> List {
    run(&request, &context, inspect)
}

#[extendr]
fn core_covariance_derivatives(request: Robj, context: List) -> List {
    run(&request, &context, covariance_derivatives)
}

#[extendr]
fn core_kenward_roger(request: Robj, context: List) -> List {
    run(&request, &context, kenward_roger)
}

#[extendr]
fn core_influence_mixed(request: Robj, context: List) -> List {
    run(&request, &context, fit_without_each)
}

#[extendr]
fn core_profile_mixed(request: Robj, context: List) -> List {
    run(&request, &context, profile)
}

extendr_module! {
    mod mixed;
    fn core_fit_mixed;
    fn core_refit_mixed;
    fn core_inspect_mixed;
    fn core_covariance_derivatives;
    fn core_kenward_roger;
    fn core_influence_mixed;
    fn core_profile_mixed;
}

impl ToR for Fit {
    fn to_r(self) -> Robj {
        list!(
            roots = self.estimates.roots,
            beta = self.estimates.beta,
            dispersion = self.estimates.dispersion,
            covariance = self.covariance,
            effects = List::from_values(self.effects),
            eta = self.eta,
            gradient = self.gradient,
            criterion = self.criterion,
            least_sd = self.least_sd,
            converged = self.converged,
            steps = self.steps as i32,
            runaway = from_one(&self.runaway),
            lacks_hessian = self.lacks_hessian
        )
        .into()
    }
}

impl ToR for Fitted {
    fn to_r(self) -> Robj {
        let (kept, confounded) = (from_one(&self.kept), from_one(&self.confounded));
        let absorbed = from_one(&self.absorbed);
        list!(fit = self.fit.to_r(), kept = kept, confounded = confounded, absorbed = absorbed)
            .into()
    }
}

impl ToR for Adjusted {
    fn to_r(self) -> Robj {
        list!(covariance = self.covariance, derivatives = self.derivatives).into()
    }
}

impl ToR for Inspection {
    fn to_r(self) -> Robj {
        list!(
            effect_covariances = List::from_values(self.effect_covariances),
            row_variances = self.row_variances,
            beta_covariance = self.beta_covariance,
            log_determinant = self.log_determinant
        )
        .into()
    }
}
