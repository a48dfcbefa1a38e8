//! Entry points for sex estimation.

use dimorphia_core::classify::{
    Estimates, Fitted, Populations, Prediction, Proportion, Record, Regression, Trained,
    Validation, count_components, estimate, fit_latent, predict, regress, sex_ratio, validate,
};
use dimorphia_core::numerics::dense::flatten;
use extendr_api::prelude::*;

use crate::convert::{ToR, column, from_one};
use crate::run::run;

#[extendr]
fn core_predict_sex(request: Robj, context: List) -> List {
    run(&request, &context, predict)
}

#[extendr]
fn core_fit_latent(request: Robj, context: List) -> List {
    run(&request, &context, fit_latent)
}

#[extendr]
fn core_regress_sex(request: Robj, context: List) -> List {
    run(&request, &context, regress)
}

#[extendr]
fn core_estimate_sex(request: Robj, context: List) -> List {
    run(&request, &context, estimate)
}

#[extendr]
fn core_count_components(request: Robj, context: List) -> List {
    run(&request, &context, |study, job| Ok(vec![count_components(study, job)? as f64]))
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
    fn core_fit_latent;
    fn core_regress_sex;
    fn core_estimate_sex;
    fn core_count_components;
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

impl ToR for Prediction {
    fn to_r(self) -> Robj {
        let [centres, errors] =
            [0, 1].map(|at| column(&self.posteriors, |own| own.map(|own| own[at])));
        let Some(appraisal) = self.appraisal else {
            return list!(log_ratios = self.log_ratios, centres = centres, errors = errors).into();
        };
        let known = |value: &f64| Some(*value).filter(|value| !value.is_nan());
        let resemblance = appraisal
            .resemblance
            .map(|found| list!(distance = found.distance, p_value = found.p_value));
        list!(
            log_ratios = self.log_ratios,
            centres = centres,
            errors = errors,
            share = or_null(appraisal.share.map(Vec::from)),
            typicality = column(&appraisal.typicality, known),
            expected_accuracy = column(&appraisal.expected_accuracy, known),
            resemblance = or_null(resemblance)
        )
        .into()
    }
}

impl ToR for Fitted {
    fn to_r(self) -> Robj {
        let populations = self.populations.map(
            |Populations { between, degrees, shifts, uncertainties, term_means }| {
                list!(
                    between = between,
                    degrees = degrees,
                    shifts = List::from_values(shifts),
                    uncertainties = List::from_values(uncertainties),
                    term_means = List::from_values(term_means)
                )
            },
        );
        list!(
            cuts = List::from_values(self.cuts),
            is_usable = self.is_usable,
            coefficients = self.coefficients,
            uncertainty = self.uncertainty,
            within = List::from_values(self.within),
            degrees = self.degrees,
            own_degrees = self.own_degrees,
            covariate_means = self.covariate_means,
            covariate_covariance = self.covariate_covariance,
            populations = or_null(populations),
            shrinkage = self.shrinkage,
            tail = self.tail,
            converged = self.converged
        )
        .into()
    }
}

fn or_null(value: Option<impl Into<Robj>>) -> Robj {
    value.map_or_else(|| ().into(), Into::into)
}

impl ToR for Proportion {
    fn to_r(self) -> Robj {
        list!(interval = self.interval.to_vec(), failed = self.failed as i32).into()
    }
}

impl ToR for Validation {
    fn to_r(self) -> Robj {
        list!(
            measures = self.measures.0.to_vec(),
            specimens = from_one(&self.rows),
            rounds = from_one(&self.rounds),
            p_female = self.p_female,
            failed = self.failed as i32
        )
        .into()
    }
}

impl ToR for Estimates {
    fn to_r(self) -> Robj {
        let Self { moments, rule, has_quick_leave_one_out, regressions, network } = self;
        let covariances = [0, 1].map(|sex| flatten(rule.dispersion(sex).covariance.as_ref()));
        let linear = rule.linear().map(|linear| {
            list!(
                slopes = flatten(linear.slopes.as_mat()),
                at_midpoint = linear.at_midpoint,
                accuracy = linear.accuracy
            )
        });
        let (trained, record) =
            network.map(|(trained, record)| (trained.to_r(), record.to_r())).unzip();
        list!(
            means = moments.sexes.map(|sex| sex.mean).concat(),
            converged = moments.converged,
            covariances = List::from_values(covariances),
            counts = rule.counts.to_vec(),
            shrinkage = rule.dispersion(0).shrinkage,
            linear = or_null(linear),
            has_quick_leave_one_out = has_quick_leave_one_out,
            regressions = List::from_values(regressions.into_iter().map(ToR::to_r)),
            trained = or_null(trained),
            record = or_null(record)
        )
        .into()
    }
}

impl ToR for Trained {
    fn to_r(self) -> Robj {
        let Self { centres, scales, layout, weights, corrections, root, tail } = self;
        let layout = list!(
            inputs = layout.inputs as i32,
            hidden = layout.hidden as i32,
            direct = layout.direct as i32
        );
        list!(
            centres = centres,
            scales = scales,
            layout = layout,
            weights = weights,
            corrections = corrections,
            root = root,
            tail = tail
        )
        .into()
    }
}

impl ToR for Record {
    fn to_r(self) -> Robj {
        match self {
            Self::Bayesian { effective_weights, curved_log_odds } => {
                list!(effective_weights = effective_weights, curved_log_odds = curved_log_odds)
            }
            Self::Paper { parts, outputs, epochs, best_epoch, stop } => list!(
                parts = from_one(&parts),
                outputs = outputs,
                epochs = epochs as i32,
                best_epoch = best_epoch as i32,
                stop = format!("{stop:?}").to_lowercase()
            ),
        }
        .into()
    }
}
