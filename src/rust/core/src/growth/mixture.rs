//! The default method: each hypothesis is sampled apart, and then weighed by its evidence.

use rayon::prelude::*;
use serde::Deserialize;

use super::candidate::{Candidate, Weighed};
use super::hypothesis::{Claim, Hypothesis, Setting, Timing};
use super::sample::Units;
use super::shared::Shared;
use super::weights::weigh;
use super::{Curve, Sample};
use crate::formula::{Evaluator, Rows};
use crate::mcmc::{Health, Prior, Sampling, find_modes};
use crate::regression::Posterior;
use crate::{Job, Result};

/// A hypothesis that Laplace's approximation puts this far behind the best is not worth sampling.
const HOPELESS_LOG_ODDS: f64 = 20.0;
/// A hypothesis less probable than this cannot sway a 95% interval.
const NEGLIGIBLE: f64 = 0.01;

#[derive(Debug, Clone, Deserialize)]
pub struct Mixture {
    pub curve: Curve,
    /// The user's prior for each parameter of the population's curve, where there is one.
    pub priors: Vec<Option<Prior>>,
    pub log_ratio: Prior,
    pub share_large: Prior,
    pub sampling: Sampling,
    /// Leaves the likelihood out, and takes only the units from the data.
    pub prior_only: bool,
}

#[derive(Debug, Clone)]
pub struct MixtureFit {
    /// Draws averaged over the hypotheses. The columns are: the ratio; whether the draw is
    /// dimorphic; whether the first sex is female; its share; sigma, power, skew and df; the curve's
    /// parameters; each sex's size factor, age shift and age stretch; and, for a built-in curve, each
    /// sex's own parameters.
    pub posterior: Posterior,
    pub hypotheses: Vec<Weighed>,
    /// The probability that two groups are seen only because the curve has the wrong shape.
    pub p_misfit: f64,
    /// The `reference` and `floor` of the scatter.
    pub reference: f64,
    pub floor: f64,
}

impl MixtureFit {
    pub fn p_dimorphic(&self) -> f64 {
        let dimorphic = self.hypotheses.iter().filter(|one| one.claim.dimorphic);
        dimorphic.map(|one| one.probability).sum::<f64>().min(1.0)
    }

    /// The worst diagnostics of the hypotheses that matter. Averaging interleaves their draws at
    /// random, so those of the averaged draws would hide poor mixing.
    pub fn health(&self) -> Option<Health> {
        let weighty = self.hypotheses.iter().filter(|one| one.probability > NEGLIGIBLE);
        weighty.filter_map(|one| one.health).reduce(Health::worst)
    }
}

pub fn fit_mixture(mixture: &Mixture, data: &Sample, job: Job) -> Result<MixtureFit> {
    let pooled = data.pooled();
    let is_flat = mixture.curve.is_flat();
    let units = if is_flat { Units { span: 1.0, ..pooled.units() } } else { pooled.units() };
    let standard = data.standardised(units);
    let everyone = standard.without_sexes();
    let shared =
        Shared::new(&mixture.curve, &mixture.priors, (&pooled, &everyone.unsexed), units, job)?;

    let one_curve =
        Setting { mixture, shared: &shared, sample: &everyone, timing: Timing::default() };
    let peak = pooled_peak(&one_curve, job)?;
    let timing = if is_flat { Timing::default() } else { timing(&one_curve, &peak) };
    let setting = Setting { sample: &standard, timing, ..one_curve };
    let nobody = Sample::default();
    let seen = if mixture.prior_only { &nobody } else { &standard };
    let mut candidates = candidates(&setting, seen, &peak, job)?;
    sample_candidates(&mut candidates, mixture.sampling, job)?;

    let weights = weigh(&candidates);
    let hypotheses =
        candidates.iter().zip(weights.totals()).map(|(one, total)| one.weighed(total)).collect();
    let posterior = weights.average(candidates, units, job.child(0));
    Ok(MixtureFit {
        posterior,
        hypotheses,
        p_misfit: weights.misfit,
        reference: units.size,
        floor: shared.floor,
    })
}

/// Samples the hypotheses that have a chance.
fn sample_candidates(candidates: &mut [Candidate], sampling: Sampling, job: Job) -> Result<()> {
    let best = candidates.iter().map(|one| one.log_evidence).fold(f64::NEG_INFINITY, f64::max);
    let explore =
        |(index, one): (usize, &mut Candidate)| one.explore(sampling, job.child(index + 1));
    let is_hopeful =
        |(_, one): &(usize, &mut Candidate)| one.log_evidence > best - HOPELESS_LOG_ODDS;
    job.announce(
        sampling.iterations() * candidates.iter_mut().enumerate().filter(is_hopeful).count(),
    );
    candidates.par_iter_mut().enumerate().filter(is_hopeful).try_for_each(explore)?;

    // Take more care over any hypothesis that matters, but was passed over or mixed poorly.
    let probabilities = weigh(candidates).totals();
    let matters = |(index, _): &(usize, &mut Candidate)| probabilities[*index] > NEGLIGIBLE;
    let refine = |(index, one): (usize, &mut Candidate)| one.refine(sampling, job.child(index + 1));
    candidates.par_iter_mut().enumerate().filter(matters).try_for_each(refine)
}

/// The coordinates of the best single curve through every specimen.
fn pooled_peak(one_curve: &Setting, job: Job) -> Result<Vec<f64>> {
    let hypothesis = Hypothesis::new(one_curve, Claim { dimorphic: false, female_first: true })?;
    let modes = find_modes(&hypothesis.model(one_curve.sample), &[hypothesis.start()], job)?;
    Ok(modes[0].point().to_vec())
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
fn candidates<'a>(
    setting: &'a Setting,
    seen: &'a Sample,
    pooled: &[f64],
    job: Job,
) -> Result<Vec<Candidate<'a>>> {
    let climb = |dimorphic: bool, female_first: bool| {
        Candidate::new(
            Hypothesis::new(setting, Claim { dimorphic, female_first })?,
            seen,
            pooled,
            job,
        )
    };
    let mut candidates = vec![climb(true, true)?];
    if setting.sample.sexed_count() > 0 {
        candidates.push(climb(true, false)?);
    }
    let female_first = candidates.iter().all(|one| one.log_evidence <= candidates[0].log_evidence);
    candidates.push(climb(false, female_first)?);
    Ok(candidates)
}
