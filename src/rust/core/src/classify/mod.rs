//! Estimating sex from a reference sample, whatever was recorded.
//!
//! A method only has to train on weighted rows, and give others a likelihood under each sex.
//! Cross-validation and the sex ratio are written once, on top of that.

mod logistic;
mod probit;
mod ratio;
mod validate;

use serde::Deserialize;

pub use logistic::{Logistic, Regression, regress};
pub use ratio::{Counting, sex_ratio};
pub use validate::{Validating, validate};

use crate::numerics::distinct::Distinct;
use crate::numerics::rectangle::Accuracy;
use crate::numerics::stats::log_sum_exp;
use crate::{Job, Result};

/// The log-likelihood of a row if it is female, and if it is male, up to a constant that they share.
type Evidence = [f64; 2];

trait Classifier: Sync {
    /// Rows that are alike in everything, their sex included.
    fn alike(&self) -> &Distinct;
    /// The evidence in some kinds of row, after training on a weight for each kind. With no weights, a
    /// method uses the fit that it was given.
    fn classify(
        &self,
        weights: Option<&[f64]>,
        kinds: &[usize],
        accuracy: Accuracy,
        job: Job,
    ) -> Result<Vec<Evidence>>;
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    Probit(probit::Probit),
    Logistic(Logistic),
}

/// A method with its rows: those of the reference sample, and then any new ones.
#[derive(Deserialize)]
pub struct Study {
    pub method: Method,
    /// For each row of the reference sample.
    pub male: Vec<bool>,
    /// For each new row, its specimen, from 1. One whose covariates are unknown has a row for each guess.
    pub specimens: Vec<usize>,
}

impl Study {
    fn classifier(&self) -> Box<dyn Classifier + '_> {
        match &self.method {
            Method::Probit(probit) => Box::new(probit.prepare()),
            Method::Logistic(logistic) => {
                Box::new(logistic.prepare(&self.male, self.specimens.len()))
            }
        }
    }

    /// The log-likelihood ratio of female to male for each new specimen.
    fn log_ratios(
        &self,
        classifier: &dyn Classifier,
        weights: Option<&[f64]>,
        accuracy: Accuracy,
        job: Job,
    ) -> Result<Vec<f64>> {
        let evidence = classify_rows(
            classifier,
            weights,
            self.male.len()..self.male.len() + self.specimens.len(),
            accuracy,
            job,
        )?;
        let mut rest = evidence.as_slice();
        let of_specimen = |rows: &[usize]| {
            let own = rest.split_off(..rows.len()).unwrap_or_default();
            let [female, male] =
                [0, 1].map(|sex| log_sum_exp(&own.iter().map(|row| row[sex]).collect::<Vec<_>>()));
            female - male
        };
        Ok(self.specimens.chunk_by(|a, b| a == b).map(of_specimen).collect())
    }
}

/// The evidence in some rows, working on each kind among them once. `weights` are for the first rows.
fn classify_rows(
    classifier: &dyn Classifier,
    weights: Option<&[f64]>,
    rows: impl Iterator<Item = usize>,
    accuracy: Accuracy,
    job: Job,
) -> Result<Vec<Evidence>> {
    let alike = classifier.alike();
    let (mut places, mut kinds) = (vec![usize::MAX; alike.firsts.len()], Vec::new());
    let mut place = |row: usize| {
        let kind = alike.kinds[row];
        if places[kind] == usize::MAX {
            places[kind] = kinds.len();
            kinds.push(kind);
        }
        places[kind]
    };
    let rows: Vec<usize> = rows.map(&mut place).collect();
    let totals = weights.map(|weights| alike.totals(weights));
    let evidence = classifier.classify(totals.as_deref(), &kinds, accuracy, job)?;
    Ok(rows.into_iter().map(|place| evidence[place]).collect())
}

pub fn predict(study: &Study, job: Job) -> Result<Vec<f64>> {
    study.log_ratios(study.classifier().as_ref(), None, Accuracy::FULL, job)
}

/// The weights of a bootstrap sample that keeps the number of each sex.
fn bootstrap_weights(male: &[bool], job: Job) -> Vec<f64> {
    use rand::seq::IndexedRandom;
    let (mut rng, mut weights) = (job.rng(), vec![0.0; male.len()]);
    for sex in [false, true] {
        let rows: Vec<usize> = (0..male.len()).filter(|&row| male[row] == sex).collect();
        rows.iter().filter_map(|_| rows.choose(&mut rng)).for_each(|&row| weights[row] += 1.0);
    }
    weights
}
