//! Holding rows out of the reference sample, and classifying them from the rest.

use rand::seq::SliceRandom;
use rayon::prelude::*;
use serde::Deserialize;

use super::{Study, bootstrap_weights, classify_rows};
use crate::numerics::rectangle::Accuracy;
use crate::{Error, Job, Result};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scheme {
    LeaveOneOut,
    /// Each repeat deals each sex evenly into the folds, at random.
    Folds {
        folds: usize,
        repeats: usize,
    },
    /// Each row's group, from 1.
    Groups(Vec<usize>),
    /// This many bootstrap samples, each tried on the rows that it lacks.
    Bootstrap(usize),
}

#[derive(Deserialize)]
pub struct Validating {
    pub study: Study,
    pub scheme: Scheme,
}

/// The rows to classify in one round. Those to train on are the others, unless it is a bootstrap.
struct Split {
    round: usize,
    held_out: Vec<usize>,
}

fn splits(scheme: &Scheme, male: &[bool], kinds: &[usize], job: Job) -> Vec<Split> {
    let by_label = |round: usize, labels: &[usize]| {
        let mut rows: Vec<usize> = (0..male.len()).collect();
        rows.sort_by_key(|&row| labels[row]);
        let groups = rows.chunk_by(|&a, &b| labels[a] == labels[b]);
        groups.map(|rows| Split { round, held_out: rows.to_vec() }).collect::<Vec<_>>()
    };
    match scheme {
        // Rows that are alike leave the same sample behind, so one fit serves them all.
        Scheme::LeaveOneOut => by_label(0, kinds),
        Scheme::Groups(groups) => by_label(0, groups),
        Scheme::Bootstrap(times) => {
            (0..*times).map(|round| Split { round, held_out: Vec::new() }).collect()
        }
        Scheme::Folds { folds, repeats } => {
            let deal = |round: usize| {
                let (mut rows, mut labels): (Vec<usize>, _) =
                    ((0..male.len()).collect(), vec![0; male.len()]);
                rows.shuffle(&mut job.child(round).rng());
                rows.sort_by_key(|&row| male[row]);
                rows.iter().enumerate().for_each(|(place, &row)| labels[row] = place % folds);
                by_label(round, &labels)
            };
            (0..*repeats).flat_map(deal).collect()
        }
    }
}

/// For each round, each row's log-likelihood ratio of female to male. It is NaN for a row that was not
/// held out, and infinite for one whose training sample could not be fitted.
pub fn validate(request: &Validating, job: Job) -> Result<Vec<f64>> {
    let Validating { study, scheme } = request;
    let (classifier, count) = (study.classifier(), study.male.len());
    let splits = splits(scheme, &study.male, &classifier.alike().kinds, job);
    let mut ratios = vec![f64::NAN; count * splits.last().map_or(0, |split| split.round + 1)];
    job.announce(splits.len());
    let one = |Split { round, mut held_out }| {
        let mut weights = vec![1.0; count];
        match scheme {
            Scheme::Bootstrap(_) => {
                weights = bootstrap_weights(&study.male, job.child(round));
                held_out = (0..count).filter(|&row| weights[row] == 0.0).collect();
            }
            Scheme::LeaveOneOut => weights[held_out[0]] = 0.0,
            _ => held_out.iter().for_each(|&row| weights[row] = 0.0),
        }
        let has = |sex: bool| {
            weights.iter().zip(&study.male).any(|(&weight, &male)| weight > 0.0 && male == sex)
        };
        let rows = held_out.iter().copied();
        let evidence = match has(false) && has(true) {
            true => classify_rows(
                classifier.as_ref(),
                Some(&weights),
                rows,
                Accuracy::ROUGH,
                job.quiet(),
            ),
            false => Err(Error::OneSex),
        };
        job.advance(1);
        job.check().map(|()| (round, held_out, evidence))
    };
    for (round, held_out, evidence) in
        splits.into_par_iter().map(one).collect::<Result<Vec<_>>>()?
    {
        for (at, row) in held_out.into_iter().enumerate() {
            let ratio = evidence.as_ref().map(|evidence| evidence[at][0] - evidence[at][1]);
            ratios[round * count + row] =
                ratio.ok().filter(|ratio| ratio.is_finite()).unwrap_or(f64::INFINITY);
        }
    }
    Ok(ratios)
}
