//! Ordinal scores, by a multivariate probit model in which sex is a covariate.

use rayon::prelude::*;
use serde::Deserialize;

use super::{Classifier, Evidence};
use crate::numerics::distinct::Distinct;
use crate::numerics::rectangle::Accuracy;
use crate::ordinal::{Joint, Layout, Model, Settings, estimate};
use crate::{Job, Result};

/// The column of the covariates that is 1 for a male. It follows the constant.
const MALE: usize = 1;

#[derive(Deserialize)]
pub struct Probit {
    model: Model,
    parameters: Vec<f64>,
    /// A published model has none, and cannot be trained.
    settings: Option<Settings>,
}

pub struct Prepared<'a> {
    probit: &'a Probit,
    layout: Layout<'a>,
}

impl Probit {
    pub fn prepare(&self) -> Prepared<'_> {
        Prepared { probit: self, layout: Layout::new(&self.model) }
    }
}

impl Classifier for Prepared<'_> {
    fn alike(&self) -> &Distinct {
        &self.layout.alike
    }

    fn classify(
        &self,
        weights: Option<&[f64]>,
        kinds: &[usize],
        accuracy: Accuracy,
        job: Job,
    ) -> Result<Vec<Evidence>> {
        let (Probit { model, parameters, settings }, layout) = (self.probit, &self.layout);
        let trained = weights
            .zip(settings.as_ref())
            .map(|(weights, settings)| estimate(layout, weights, settings, job));
        let trained = trained.transpose()?;
        let joint = Joint::new(
            model,
            trained.as_ref().map_or(parameters, |found| &found.parameters),
            accuracy,
            job,
        );
        job.announce(kinds.len());
        let of_kind = |&kind: &usize| {
            let (mut covariates, mut evidence) = (layout.covariates(kind).to_vec(), [0.0; 2]);
            for (sex, log) in evidence.iter_mut().enumerate() {
                covariates[MALE] = sex as f64;
                *log = joint.log_probability(&covariates, |index| layout.score(index, kind))?;
            }
            job.advance(1);
            Ok(Evidence { logs: evidence, posterior: None })
        };
        kinds.par_iter().map(of_kind).collect()
    }
}
