//! What a model says of rows, at given parameters.

use faer::MatRef;
use rayon::prelude::*;
use serde::Deserialize;

use super::cases::Layout;
use super::model::{Form, Model, Trait};
use crate::numerics::rectangle::{Accuracy, Interval, Scales, log_rectangle};
use crate::{Job, Result};

#[derive(Deserialize)]
pub struct Predicting {
    pub model: Model,
    pub parameters: Vec<f64>,
    /// Whether a score stands for itself and all below it.
    pub cumulative: bool,
}

/// For each row: each trait's cuts over its sd, then each trait's sd, then each pair's correlation.
pub fn latent(request: &Predicting, job: Job) -> Result<Vec<f64>> {
    let Predicting { model, parameters, .. } = request;
    let mut values = Vec::new();
    for covariates in model.x.chunks_exact(model.columns) {
        job.check()?;
        let sds = || model.traits.iter().map(|one| one.log_sd.at(covariates, parameters).exp());
        for (one, sd) in model.traits.iter().zip(sds()) {
            values.extend(one.cuts.iter().map(|cut| cut.at(covariates, parameters) / sd));
        }
        values.extend(sds());
        values.extend(model.pairs.iter().map(|pair| pair.correlation(covariates, parameters)[0]));
    }
    Ok(values)
}

/// The Jacobian of the standardised cuts and then the correlations, by columns. Each of those
/// takes a row of the Jacobian for each row of the data.
pub fn latent_jacobian(request: &Predicting, job: Job) -> Result<Vec<f64>> {
    let Predicting { model, parameters, .. } = request;
    let count = model.traits.iter().map(|one| one.cuts.len()).sum::<usize>() + model.pairs.len();
    let height = count * model.rows();
    let mut jacobian = vec![0.0; height * parameters.len()];
    for (mut at, covariates) in model.x.chunks_exact(model.columns).enumerate() {
        job.check()?;
        let mut add = |at: usize, form: &Form, scale: f64| {
            for (parameter, column, value) in form.free() {
                jacobian[parameter * height + at] += scale * value * covariates[column];
            }
        };
        for Trait { cuts, log_sd, .. } in &model.traits {
            let scale = (-log_sd.at(covariates, parameters)).exp();
            for cut in cuts {
                add(at, cut, scale);
                add(at, log_sd, -scale * cut.at(covariates, parameters));
                at += model.rows();
            }
        }
        for pair in &model.pairs {
            add(at, &pair.z, pair.correlation(covariates, parameters)[1]);
            at += model.rows();
        }
    }
    Ok(jacobian)
}

/// Joint probabilities of scores.
pub struct Joint<'a> {
    model: &'a Model,
    parameters: &'a [f64],
    scales: Scales,
    accuracy: Accuracy,
    job: Job<'a>,
}

impl<'a> Joint<'a> {
    pub fn new(model: &'a Model, parameters: &'a [f64], accuracy: Accuracy, job: Job<'a>) -> Self {
        Self { model, parameters, scales: Scales::new(model.degrees), accuracy, job }
    }

    /// `score` gives each trait's, or 0 to leave it free.
    fn limits(&self, covariates: &[f64], score: impl Fn(usize) -> u32) -> Vec<Interval> {
        let of_trait =
            |index| self.model.bounds(index, score(index), covariates, self.parameters).limits;
        (0..self.model.traits.len()).map(of_trait).collect()
    }

    fn within(&self, covariates: &[f64], limits: &[Interval]) -> Result<f64> {
        self.job.check()?;
        let correlations = self.model.correlations(covariates, self.parameters);
        log_rectangle(limits, correlations.as_ref(), &self.scales, self.accuracy, self.job)
    }

    pub fn log_probability(&self, covariates: &[f64], score: impl Fn(usize) -> u32) -> Result<f64> {
        self.within(covariates, &self.limits(covariates, score))
    }

    /// Branch and bound: some traits' scores are at least as likely as any way of completing them.
    fn improve(
        &self,
        covariates: &[f64],
        chosen: &mut Vec<u32>,
        best: &mut (f64, Vec<u32>),
    ) -> Result<()> {
        let index = chosen.len();
        let mut choices = Vec::new();
        for score in 1..=self.model.traits[index].cuts.len() as u32 + 1 {
            let of_trait =
                |at: usize| if at == index { score } else { chosen.get(at).copied().unwrap_or(0) };
            choices.push((self.log_probability(covariates, of_trait)?, score));
        }
        choices.sort_by(|a, b| b.0.total_cmp(&a.0));
        for (log, score) in choices {
            chosen.push(score);
            if log > best.0 && chosen.len() == self.model.traits.len() {
                *best = (log, chosen.clone());
            } else if log > best.0 {
                self.improve(covariates, chosen, best)?;
            }
            chosen.pop();
        }
        Ok(())
    }
}

/// Applies a function to each kind of row once, and gives each row its kind's values.
fn for_each_row(
    request: &Predicting,
    job: Job,
    one: impl Fn(&Joint, &Layout, usize) -> Result<Vec<f64>> + Sync,
) -> Result<Vec<f64>> {
    let layout = Layout::new(&request.model);
    let joint = Joint::new(&request.model, &request.parameters, Accuracy::FULL, job);
    job.announce(layout.kinds());
    let kinds = (0..layout.kinds())
        .into_par_iter()
        .map(|kind| one(&joint, &layout, kind).inspect(|_| job.advance(1)));
    Ok(layout.alike.spread(&kinds.collect::<Result<Vec<_>>>()?).concat())
}

/// The log-probability of each row's scores.
pub fn joint(request: &Predicting, job: Job) -> Result<Vec<f64>> {
    for_each_row(request, job, |joint, layout, kind| {
        let mut limits = joint.limits(layout.covariates(kind), |index| layout.score(index, kind));
        if request.cumulative {
            limits.iter_mut().for_each(|interval| interval[0] = f64::NEG_INFINITY);
        }
        Ok(vec![joint.within(layout.covariates(kind), &limits)?])
    })
}

/// Each row's most probable scores, one row after another.
pub fn modes(request: &Predicting, job: Job) -> Result<Vec<f64>> {
    for_each_row(request, job, |joint, layout, kind| {
        let mut best = (f64::NEG_INFINITY, vec![0; layout.traits.len()]);
        joint.improve(layout.covariates(kind), &mut Vec::new(), &mut best)?;
        Ok(best.1.into_iter().map(f64::from).collect())
    })
}

#[derive(Deserialize)]
pub struct Rectangles {
    /// The lower and upper limit of each variable, one rectangle after another.
    pub limits: Vec<f64>,
    pub correlation: Vec<f64>,
}

pub fn rectangles(request: &Rectangles, job: Job) -> Result<Vec<f64>> {
    let size = request.correlation.len().isqrt();
    let (correlation, scales) =
        (MatRef::from_column_major_slice(&request.correlation, size, size), Scales::new(None));
    job.announce(request.limits.len() / (2 * size));
    let one = |limits: &[Interval]| {
        job.check()?;
        job.advance(1);
        log_rectangle(limits, correlation, &scales, Accuracy::FULL, job)
    };
    request.limits.as_chunks().0.par_chunks_exact(size).map(one).collect()
}
