//! The default method: each hypothesis is sampled apart, and then weighed by its evidence.

use rand::RngExt;
use rand::seq::SliceRandom;
use rayon::prelude::*;
use serde::Deserialize;

use super::hypothesis::{Claim, Hypothesis, Setting, Timing};
use super::shared::Shared;
use super::{Curve, Sample};
use crate::formula::{Evaluator, Rows};
use crate::mcmc::{Health, Mode, Prior, Sampling, find_modes, log_evidence, sample};
use crate::numerics::stats::normalise_log_weights;
use crate::regression::{Model, Posterior};
use crate::{Job, Result};

/// A hypothesis that Laplace's approximation puts this far behind the best is not worth sampling.
const HOPELESS_LOG_ODDS: f64 = 20.0;
/// With fewer draws than this, Laplace's approximation is the better estimate of the evidence.
const FEWEST_FOR_BRIDGE: usize = 200;

#[derive(Debug, Clone, Deserialize)]
pub struct Mixture {
    pub curve: Curve,
    /// The user's prior for each parameter of the population's curve, where there is one.
    pub priors: Vec<Option<Prior>>,
    pub log_ratio: Option<Prior>,
    pub share_large: Option<Prior>,
    pub sampling: Sampling,
    /// Leaves the likelihood out, and takes only the units from the data.
    pub prior_only: bool,
}

#[derive(Debug, Clone)]
pub struct Weighed {
    pub claim: Claim,
    pub log_evidence: f64,
    pub probability: f64,
    /// `None` where the hypothesis was too hopeless to sample.
    pub health: Option<Health>,
}

#[derive(Debug, Clone)]
pub struct MixtureFit {
    /// Draws averaged over the hypotheses. The columns are: the ratio; whether the draw is
    /// dimorphic; whether the first sex is female; its share; sigma, power, skew and df; the curve's
    /// parameters; each sex's size factor, age shift and age stretch; and, for a built-in curve, each
    /// sex's own parameters.
    pub posterior: Posterior,
    pub hypotheses: Vec<Weighed>,
    /// The `reference` and `floor` of the scatter.
    pub reference: f64,
    pub floor: f64,
}

impl MixtureFit {
    pub fn p_dimorphic(&self) -> f64 {
        self.hypotheses.iter().filter(|one| one.claim.dimorphic).map(|one| one.probability).sum()
    }
}

/// A hypothesis whose peaks have been found.
struct Candidate<'a> {
    hypothesis: Hypothesis<'a>,
    model: Model,
    modes: Vec<Mode>,
}

pub fn fit_mixture(mixture: &Mixture, data: &Sample, job: Job) -> Result<MixtureFit> {
    let pooled = data.pooled();
    let units = pooled.units();
    let standard = data.standardised(units);
    let everyone = Sample { unsexed: standard.pooled(), ..Sample::default() };
    let shared = Shared::new(&mixture.curve, &mixture.priors, (&pooled, &everyone.unsexed), units, job)?;

    let one_curve = Setting { mixture, shared: &shared, sample: &everyone, timing: Timing::default() };
    let peak = pooled_peak(&one_curve, job)?;
    let setting = Setting { sample: &standard, timing: timing(&one_curve, &peak), ..one_curve };
    let candidates = candidates(&setting, &peak, job)?;

    let best = candidates.iter().map(|one| one.modes[0].log_mass).fold(f64::NEG_INFINITY, f64::max);
    let is_hopeful = |one: &Candidate| one.modes[0].log_mass > best - HOPELESS_LOG_ODDS;
    job.announce(mixture.sampling.iterations() * candidates.iter().filter(|one| is_hopeful(one)).count());
    let explore = |(index, one): (usize, &Candidate)| {
        let (job, claim) = (job.child(index + 1), one.hypothesis.claim);
        let mut weighed = Weighed { claim, log_evidence: one.modes[0].log_mass, probability: 0.0, health: None };
        if !is_hopeful(one) {
            return Ok((weighed, None));
        }
        let draws = sample(&one.model, &one.modes, mixture.sampling, job.child(0))?;
        if draws.len() >= FEWEST_FOR_BRIDGE {
 weighed.log_evidence = log_evidence(&one.model, &draws, job.child(1))?;
}
        weighed.health = Some(Health::of(&draws, mixture.sampling.chains, job)?);
        Ok((weighed, Some(Posterior::new(draws, &one.hypothesis.quantities(units)))))
    };
    let explored: Vec<_> = candidates.par_iter().enumerate().map(explore).collect::<Result<_>>()?;
    let (mut hypotheses, posteriors): (Vec<_>, Vec<_>) = explored.into_iter().unzip();

    weigh(&mut hypotheses);
    let sampled = hypotheses.iter().zip(posteriors).filter_map(|(one, draws)| Some((one.probability, draws?)));
    let posterior = average(sampled.collect(), job.child(0));
    Ok(MixtureFit { posterior, hypotheses, reference: units.size, floor: shared.floor })
}

/// The coordinates of the best single curve through every specimen.
fn pooled_peak(one_curve: &Setting, job: Job) -> Result<Vec<f64>> {
    let hypothesis = Hypothesis::new(one_curve, Claim { dimorphic: false, female_first: true })?;
    Ok(find_modes(&hypothesis.model(true), &[hypothesis.start()], job)?[0].point().to_vec())
}

/// Reads the [`Timing`] units off the pooled curve, over the ages of the sample.
fn timing(Setting { mixture, shared, sample, .. }: &Setting, peak: &[f64]) -> Timing {
    const STEP: f64 = 1e-4;
    let curve = mixture.curve.warped(&shared.parameters, &shared.standardise);
    let mut curve = Evaluator::new(&curve, peak.len());
    let mut sizes_at = |ages: &[f64]| curve.values(peak, &Rows::new(ages.len(), [ages]));
    let ages = &sample.unsexed.age;
    let later: Vec<f64> = ages.iter().map(|age| age + STEP).collect();
    // The floors keep the units finite for a curve that is flat, or that starts from nothing.
    let (mut by_shift, mut by_stretch) = (2.0_f64, 1.0_f64);
    for ((age, size), later) in ages.iter().zip(sizes_at(ages)).zip(sizes_at(&later)) {
        let growth = ((later - size) / STEP / size.hypot(shared.floor)).abs();
        (by_shift, by_stretch) = (by_shift.max(growth), by_stretch.max(growth * age));
    }
    // Some formulas, such as a power of age, are undefined just before the youngest specimen.
    let can_shift = sizes_at(&[-by_shift.recip()])[0].is_finite();
    Timing { shift: if can_shift { by_shift.recip() } else { 0.0 }, stretch: by_stretch.recip() }
}

/// The dimorphic hypotheses, and then the other.
///
/// A chain cannot cross from "females are larger" to "males are larger", so with known sexes these
/// are two hypotheses.
fn candidates<'a>(setting: &'a Setting, pooled: &[f64], job: Job) -> Result<Vec<Candidate<'a>>> {
    let climb = |dimorphic: bool, female_first: bool| -> Result<Candidate> {
        let hypothesis = Hypothesis::new(setting, Claim { dimorphic, female_first })?;
        let model = hypothesis.model(!setting.mixture.prior_only);
        let modes = find_modes(&model, &hypothesis.starts(pooled), job)?;
        Ok(Candidate { hypothesis, model, modes })
    };
    let mut candidates = vec![climb(true, true)?];
    if setting.sample.sexed_count() > 0 {
        candidates.push(climb(true, false)?);
    }
    let female_first = candidates.iter().all(|one| one.modes[0].log_mass <= candidates[0].modes[0].log_mass);
    candidates.push(climb(false, female_first)?);
    Ok(candidates)
}

/// Half the prior probability is on dimorphism, shared equally among its hypotheses.
fn weigh(hypotheses: &mut [Weighed]) {
    let log_share = -((hypotheses.len() - 1) as f64).ln();
    let log_weights: Vec<f64> = (hypotheses.iter())
        .map(|one| one.log_evidence + if one.claim.dimorphic { log_share } else { 0.0 })
        .collect();
    for (one, probability) in hypotheses.iter_mut().zip(normalise_log_weights(&log_weights)) {
        one.probability = probability;
    }
}

/// Takes each draw from one of the posteriors, in as near their proportions as whole numbers allow.
fn average(mut sources: Vec<(f64, Posterior)>, job: Job) -> Posterior {
    let (_, mut averaged) = sources.remove(sources.len() - 1);
    let mut rng = job.rng();
    let mut places: Vec<usize> = (0..averaged.draws.len()).collect();
    places.shuffle(&mut rng);
    let (mut taken, mut wanted) = (0, rng.random::<f64>());
    for (probability, source) in sources {
        wanted += probability * places.len() as f64;
        let end = places.len().min(wanted as usize);
        for &place in &places[taken..end] {
            averaged.draws[place] = source.draws[place].clone();
            for (column, from) in averaged.columns.iter_mut().zip(&source.columns) {
                column[place] = from[place];
            }
        }
        taken = end;
    }
    averaged
}
