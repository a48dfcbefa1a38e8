//! Bayesian nonlinear regression with a prior for each parameter.

use rand::RngExt;
use serde::Deserialize;

use super::{ModelBuilder, Posterior, Segment};
use crate::formula::Expr;
use crate::mcmc::{Prior, Sampling, find_modes, sample};
use crate::{Job, Result};

/// How many draws from the priors are tried as starts, beside their medians.
const RANDOM_STARTS: usize = 7;

#[derive(Debug, Deserialize)]
pub struct Nls {
    pub priors: Vec<Prior>,
    /// With no segments, the fit samples the priors.
    pub segments: Vec<Segment>,
    /// A guess at each parameter. Unless all are given, draws of the priors are tried too.
    pub start: Vec<Option<f64>>,
    pub sampling: Sampling,
}

impl Nls {
    /// Gives the model's builder, its parameters, and the segments in terms of free coordinates.
    pub(super) fn model(&self) -> Result<(ModelBuilder, Vec<Expr>, Vec<Segment>)> {
        let mut builder = ModelBuilder::default();
        let parameters: Vec<Expr> =
            self.priors.iter().map(|prior| builder.parameter(*prior)).collect::<Result<_>>()?;
        let segments = self.segments.iter().map(|rows| rows.substitute(&parameters)).collect();
        Ok((builder, parameters, segments))
    }

    pub(super) fn starts(&self, medians: &[f64], job: Job) -> Result<Vec<Vec<f64>>> {
        let mut starts = vec![medians.to_vec()];
        if self.start.iter().any(Option::is_some) {
            let free = |((prior, guess), &median): ((&Prior, &Option<f64>), &f64)| {
                guess.map_or(Ok(median), |guess| prior.free_point(guess))
            };
            starts.push(
                self.priors
                    .iter()
                    .zip(&self.start)
                    .zip(medians)
                    .map(free)
                    .collect::<Result<_>>()?,
            );
        }
        if self.start.iter().all(Option::is_some) {
            return Ok(starts);
        }
        let mut rng = job.rng();
        for _ in 0..RANDOM_STARTS {
            let draw = |prior: &Prior| prior.free_quantile(rng.random_range(0.02..0.98));
            starts.push(self.priors.iter().map(draw).collect::<Result<_>>()?);
        }
        Ok(starts)
    }
}

pub fn fit_nls(nls: &Nls, job: Job) -> Result<Posterior> {
    job.announce(nls.sampling.iterations());
    let (builder, parameters, segments) = nls.model()?;
    let model = builder.build(&segments);
    let modes = find_modes(&model, &nls.starts(builder.start(), job.child(0))?, job)?;
    Ok(Posterior::new(sample(&model, &modes, nls.sampling, job.child(1))?, &parameters))
}
