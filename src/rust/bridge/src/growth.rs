//! Entry points for growth curves.

use dimorphia_core::growth::{
    Curve, Mixture, MixtureFit, PooledFit, Sample, Specimens, Verdict, Weighed, estimate_classic,
    fit_curve, fit_mixture, run_study,
};
use extendr_api::prelude::*;
use serde::Deserialize;

use crate::convert::{ToR, column};
use crate::run::run;

#[derive(Deserialize)]
struct CurveRequest {
    curve: Curve,
    specimens: Specimens,
}

#[extendr]
fn core_fit_curve(request: Robj, context: List) -> List {
    run(&request, &context, |wanted: &CurveRequest, job| {
        fit_curve(&wanted.curve, &wanted.specimens, job)
    })
}

#[derive(Deserialize)]
struct AsymptoteRequest {
    curve: Curve,
    /// The parameters of one draw after those of another.
    draws: Vec<f64>,
    oldest: f64,
}

#[extendr]
fn core_asymptotes(request: Robj, context: List) -> List {
    run(&request, &context, |wanted: &AsymptoteRequest, job| {
        let mut asymptote = wanted.curve.asymptote(wanted.oldest);
        let draws = wanted.draws.chunks_exact(wanted.curve.dimension());
        draws
            .map(|draw| job.check().map(|()| asymptote(draw)))
            .collect::<dimorphia_core::Result<Vec<f64>>>()
    })
}

#[derive(Deserialize)]
struct MixtureRequest {
    mixture: Mixture,
    sample: Sample,
}

#[extendr]
fn core_fit_mixture(request: Robj, context: List) -> List {
    run(&request, &context, |wanted: &MixtureRequest, job| {
        fit_mixture(&wanted.mixture, &wanted.sample, job)
    })
}

#[extendr]
fn core_run_study(request: Robj, context: List) -> List {
    run(&request, &context, run_study)
}

#[extendr]
fn core_estimate_classic(request: Robj, context: List) -> List {
    run(&request, &context, estimate_classic)
}

extendr_module! {
    mod growth;
    fn core_fit_curve;
    fn core_asymptotes;
    fn core_fit_mixture;
    fn core_run_study;
    fn core_estimate_classic;
}

impl ToR for PooledFit {
    fn to_r(self) -> Robj {
        list!(
            estimates = self.fit.estimates,
            standard_errors = self.fit.standard_errors,
            error = self.fit.error,
            asymptote = self.asymptote,
            fitted = self.fitted
        )
        .into()
    }
}

impl ToR for Vec<Weighed> {
    fn to_r(self) -> Robj {
        list!(
            dimorphic = column(&self, |one| one.claim.dimorphic),
            female_larger = column(&self, |one| one.claim.female_first),
            probability = column(&self, |one| one.probability),
            log_evidence = column(&self, |one| one.log_evidence)
        )
        .into()
    }
}

impl ToR for MixtureFit {
    fn to_r(self) -> Robj {
        list!(
            p_dimorphic = self.p_dimorphic(),
            p_misfit = self.p_misfit,
            health = self.health().map_or_else(|| r!(NULL), ToR::to_r),
            posterior = self.posterior.to_r(),
            hypotheses = self.hypotheses.to_r(),
            reference = self.reference,
            floor = self.floor
        )
        .into()
    }
}

impl ToR for Verdict {
    fn to_r(self) -> Robj {
        let Self { ratio, p_dimorphic, diverged } = self;
        list!(ratio = ratio.to_vec(), p_dimorphic = p_dimorphic, diverged = diverged).into()
    }
}
