//! A hypothesis on its way from peaks to draws and evidence.

use super::Sample;
use super::hypothesis::{Claim, Hypothesis};
use super::rivals::{Attribution, attribute};
use crate::mcmc::{Draw, Health, Mode, Sampling, find_modes, log_evidence, sample};
use crate::regression::Model;
use crate::{Job, Result};

/// With fewer draws than this, Laplace's approximation is the better estimate of the evidence.
const FEWEST_FOR_BRIDGE: usize = 200;

/// The outcome for one hypothesis.
#[derive(Debug, Clone)]
pub struct Weighed {
    pub claim: Claim,
    pub log_evidence: f64,
    pub probability: f64,
    /// `None` where the hypothesis was too hopeless to sample.
    pub health: Option<Health>,
}

pub(super) struct Candidate<'a> {
    pub hypothesis: Hypothesis<'a>,
    sample: &'a Sample,
    model: Model,
    modes: Vec<Mode>,
    health: Option<Health>,
    /// Laplace's approximation, until there are draws.
    pub log_evidence: f64,
    pub draws: Vec<Draw>,
    /// For each draw of a dimorphic hypothesis, what its two groups are put down to.
    pub attributions: Vec<Attribution>,
}

impl<'a> Candidate<'a> {
    /// Finds the peaks, from the coordinates of the `pooled` curve.
    pub fn new(
        hypothesis: Hypothesis<'a>,
        sample: &'a Sample,
        pooled: &[f64],
        job: Job,
    ) -> Result<Self> {
        let model = hypothesis.model(sample);
        let modes = find_modes(&model, &hypothesis.starts(pooled), job)?;
        let (log_evidence, draws, attributions) = (modes[0].log_mass, Vec::new(), Vec::new());
        Ok(Self {
            hypothesis,
            sample,
            model,
            modes,
            health: None,
            log_evidence,
            draws,
            attributions,
        })
    }

    pub fn explore(&mut self, sampling: Sampling, job: Job) -> Result<()> {
        self.draws = sample(&self.model, &self.modes, sampling, job.child(0))?;
        if self.draws.len() >= FEWEST_FOR_BRIDGE {
            self.log_evidence = log_evidence(&self.model, &self.draws, job.child(1))?;
        }
        self.health = Some(Health::of(&self.draws, sampling.chains, job)?);
        if self.hypothesis.claim.dimorphic {
            self.attributions = attribute(&self.hypothesis, self.sample, &self.draws, job)?;
        }
        Ok(())
    }

    /// Samples if that was passed over, and again with longer chains if the chains did poorly.
    pub fn refine(&mut self, sampling: Sampling, job: Job) -> Result<()> {
        if self.health.is_none() {
            job.announce(sampling.iterations());
            self.explore(sampling, job)?;
        }
        let mut careful = sampling;
        // Each further attempt has a least ESS at which it is worth making, and a most that it lengthens by.
        for (attempt, hopeful, longest) in [(2, 0.0, 6), (3, 100.0, 4)] {
            // No care makes a few hundred draws enough, and whoever asks for so few wants speed.
            let is_poor = |health: &Health| !health.is_sound() && self.draws.len() >= 2000;
            let Some(health) = self.health.filter(is_poor) else { break };
            let ess = health.ess_bulk.min(health.ess_tail);
            if ess < hopeful || (attempt == 3 && health.divergences > 0) {
                break;
            }
            careful.thin *= ((1000.0 / ess).round() as usize).clamp(2, longest);
            if health.divergences > 0 {
                careful.target_accept = 0.5 * (1.0 + careful.target_accept);
            }
            job.announce(careful.iterations());
            self.explore(careful, job.child(attempt))?;
        }
        Ok(())
    }

    pub fn weighed(&self, probability: f64) -> Weighed {
        Weighed {
            claim: self.hypothesis.claim,
            log_evidence: self.log_evidence,
            probability,
            health: self.health,
        }
    }
}
