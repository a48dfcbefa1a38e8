//! The posterior probability of each hypothesis, and draws averaged over them.

use rand::RngExt;
use rand::seq::SliceRandom;

use super::candidate::Candidate;
use super::sample::Units;
use crate::Job;
use crate::numerics::stats::{mean, normalise_log_weights};
use crate::regression::Posterior;

pub(super) struct Weights {
    /// For each dimorphic hypothesis, the probability of taking each of its draws. What is left over
    /// goes to the last hypothesis, which has no dimorphism.
    by_draw: Vec<Vec<f64>>,
    /// The part of what is left over that is put down to a curve of the wrong shape.
    pub misfit: f64,
}

/// Half the prior probability is on one group. The other hypotheses share the rest equally.
pub(super) fn weigh(candidates: &[Candidate]) -> Weights {
    let dimorphic = &candidates[..candidates.len() - 1];
    let mut log_weights: Vec<f64> = candidates.iter().map(|one| one.log_evidence).collect();
    log_weights[dimorphic.len()] += (dimorphic.len() as f64).ln();
    let mut weights = Weights { by_draw: Vec::new(), misfit: 0.0 };
    for (Candidate { attributions, .. }, weight) in
        dimorphic.iter().zip(normalise_log_weights(&log_weights))
    {
        weights.by_draw.push(attributions.iter().map(|draw| weight * draw.sexes).collect());
        weights.misfit += attributions
            .iter()
            .map(|draw| weight * draw.misfit / attributions.len() as f64)
            .sum::<f64>();
    }
    weights
}

impl Weights {
    /// The probability of every hypothesis. A dimorphic one that was too hopeless to sample has none.
    pub fn totals(&self) -> Vec<f64> {
        let mut totals: Vec<f64> = self
            .by_draw
            .iter()
            .map(|by_draw| if by_draw.is_empty() { 0.0 } else { mean(by_draw) })
            .collect();
        totals.push((1.0 - totals.iter().sum::<f64>()).max(0.0));
        totals
    }

    /// Fills each place in the chains from one of the hypotheses, by stratified sampling.
    pub fn average(&self, candidates: Vec<Candidate>, units: Units, job: Job) -> Posterior {
        let mut sampled: Vec<(usize, Posterior)> = (candidates.into_iter().enumerate())
            .filter(|(_, one)| !one.draws.is_empty())
            .map(|(index, one)| {
                (index, Posterior::new(one.draws, &one.hypothesis.quantities(units)))
            })
            .collect();
        let (_, mut averaged) = sampled.remove(sampled.len() - 1);
        let mut rng = job.rng();
        let mut strata: Vec<usize> = (0..averaged.draws.len()).collect();
        strata.shuffle(&mut rng);
        for (place, &stratum) in strata.iter().enumerate() {
            let mut left = (stratum as f64 + rng.random::<f64>()) / strata.len() as f64;
            let chosen = sampled.iter().find(|(index, _)| {
                left -= self.by_draw[*index][place];
                left < 0.0
            });
            if let Some((_, source)) = chosen {
                averaged.draws[place] = source.draws[place].clone();
                for (column, from) in averaged.columns.iter_mut().zip(&source.columns) {
                    column[place] = from[place];
                }
            }
        }
        averaged
    }
}
