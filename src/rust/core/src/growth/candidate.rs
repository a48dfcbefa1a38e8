//! A hypothesis on its way from peaks to draws and evidence.

use rayon::prelude::*;

use super::Sample;
use super::hypothesis::{Claim, Hypothesis};
use crate::formula::tabulate;
use crate::mcmc::{Density, Draw, Health, Mode, Sampling, find_modes, log_evidence, sample};
use crate::numerics::stats::logistic;
use crate::regression::Model;
use crate::{Job, Result};

/// With fewer draws than this, Laplace's approximation is the better estimate of the evidence.
const FEWEST_FOR_BRIDGE: usize = 200;
/// How many times as long the chains of a second attempt are.
const SECOND_ATTEMPT: usize = 4;
/// Two equal groups show as two humps once they are over two standard deviations apart.
const TWO_HUMPS: f64 = 2.1;
/// Just short of a claim, which takes odds of 3.
const ONE_HUMP_ODDS: f64 = 2.8;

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
    /// For each draw of a dimorphic hypothesis, the probability that its two groups are the sexes.
    pub sexual: Vec<f64>,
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
        let (log_evidence, draws, sexual) = (modes[0].log_mass, Vec::new(), Vec::new());
        Ok(Self { hypothesis, sample, model, modes, health: None, log_evidence, draws, sexual })
    }

    pub fn explore(&mut self, sampling: Sampling, job: Job) -> Result<()> {
        self.draws = sample(&self.model, &self.modes, sampling, job.child(0))?;
        if self.draws.len() >= FEWEST_FOR_BRIDGE {
            self.log_evidence = log_evidence(&self.model, &self.draws, job.child(1))?;
        }
        self.health = Some(Health::of(&self.draws, sampling.chains, job)?);
        if self.hypothesis.claim.dimorphic {
            self.sexual = self.chance_of_being_sexes(job)?;
        }
        Ok(())
    }

    /// Samples if that was passed over, and again, slower and for longer, if the chains did poorly.
    pub fn refine(&mut self, sampling: Sampling, job: Job) -> Result<()> {
        if self.health.is_none() {
            job.announce(sampling.iterations());
            self.explore(sampling, job)?;
        }
        // No care makes a few hundred draws enough, and whoever asks for so few wants speed.
        if self.draws.len() >= 2000 && !self.health.is_some_and(|health| health.is_sound()) {
            let target_accept = 1.0 - (1.0 - sampling.target_accept) / 2.0;
            let careful = Sampling { thin: SECOND_ATTEMPT, target_accept, ..sampling };
            job.announce(careful.iterations());
            self.explore(careful, job.child(2))?;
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

    /// Two groups so close that they make one hump may be no more than the shape of one sex's
    /// scatter, which no family of distributions has exactly. However many specimens there are, they
    /// get only `ONE_HUMP_ODDS` of being the sexes, times what the known sexes say.
    fn chance_of_being_sexes(&self, job: Job) -> Result<Vec<f64>> {
        let gaps =
            tabulate(&[self.hypothesis.gap()], self.draws.iter().map(|draw| &*draw.point)).concat();
        let sexed = Sample { unsexed: Default::default(), ..self.sample.clone() };
        let models = [self.hypothesis.model(&sexed), self.hypothesis.model(&sexed.without_sexes())];
        let workspace = || (models.clone(), vec![0.0; self.model.dimension()]);
        let chances = self.draws.par_iter().zip(gaps).map_init(
            workspace,
            |([known, hidden], gradient), (draw, gap)| {
                job.check()?;
                let log_support = if sexed.count() == 0 {
                    0.0
                } else {
                    known.log_density(&draw.point, gradient)
                        - hidden.log_density(&draw.point, gradient)
                };
                let odds_against = logistic((TWO_HUMPS - gap) / 0.25) / ONE_HUMP_ODDS;
                // The odds underflow to zero for a wide gap, and then no support can matter.
                Ok(if odds_against > 0.0 { logistic(log_support - odds_against.ln()) } else { 1.0 })
            },
        );
        chances.collect()
    }
}
