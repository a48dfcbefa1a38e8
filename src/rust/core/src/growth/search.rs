//! The search for each explanation's peaks, which starts from those of simpler ones.

use rayon::prelude::*;

use super::explanation::{Claim, Explanation, Fault, Setting};
use super::likelihood::Likelihood;
use crate::mcmc::{Candidate, Integrand};
use crate::regression::Transform;
use crate::{Job, Result};

/// Where known sexes put one direction this far behind the other in log evidence, no fault can save it.
const HOPELESS_LOG_ODDS: f64 = 15.0;

/// The posterior density under one explanation.
#[derive(Debug, Clone)]
pub(super) struct Posterior {
    pub transform: Transform,
    pub likelihood: Option<Likelihood>,
}

impl Integrand for Posterior {
    fn scales(&self) -> &[f64] {
        &self.transform.scales
    }

    fn log_value(&mut self, point: &[f64]) -> f64 {
        let log_prior = self.transform.log_prior(point);
        match &mut self.likelihood {
            Some(likelihood) if log_prior.is_finite() => {
                log_prior + likelihood.evaluate(&self.transform.values, None)
            }
            _ => log_prior,
        }
    }
}

type Labelled = ((Claim, Fault), Candidate<Posterior>);

pub(super) struct Search<'a> {
    pub setting: Setting<'a>,
    /// `None` leaves only the priors.
    pub likelihood: Option<&'a Likelihood>,
    pub job: Job<'a>,
}

impl Search<'_> {
    /// Half the prior is on one asymptote. With known sexes, each has a quarter on being the larger.
    fn climb(
        &self,
        (claim, (fault, weight)): (Claim, (Fault, f64)),
        starts: impl FnOnce(&Explanation) -> Vec<Vec<f64>>,
    ) -> Result<Labelled> {
        let explanation = self.setting.explanation(claim, fault)?;
        let starts =
            if self.likelihood.is_some() { starts(&explanation) } else { vec![explanation.start] };
        let posterior =
            Posterior { transform: explanation.transform, likelihood: self.likelihood.cloned() };
        let prior =
            weight * if claim.dimorphic && self.setting.sexes[2] < 1.0 { 0.25 } else { 0.5 };
        Ok(((claim, fault), Candidate::new(posterior, prior.ln(), &starts, self.job)?))
    }

    pub fn candidates(&self, pooled: &[f64]) -> Result<Vec<Labelled>> {
        let faults = self.setting.faults();
        let directions: &[bool] =
            if self.setting.sexes[2] < 1.0 { &[true, false] } else { &[true] };
        let parted = |&female_first: &bool| {
            self.climb((Claim { dimorphic: true, female_first }, faults[0]), |one| {
                self.parted_starts(one, pooled)
            })
        };
        let dimorphic: Vec<Labelled> = directions.par_iter().map(parted).collect::<Result<_>>()?;
        let best = dimorphic.iter().map(|one| one.1.log_evidence).fold(f64::NEG_INFINITY, f64::max);
        let alike = Claim { dimorphic: false, female_first: dimorphic[0].1.log_evidence >= best };
        let same = self.climb((alike, faults[0]), |one| vec![overlay(&one.start, 0, pooled)])?;

        let with_fault = |&fault: &(Fault, f64)| -> Result<Vec<Labelled>> {
            let base = same.1.peaks().next().unwrap_or(pooled);
            let mut found =
                vec![self.climb((alike, fault), |one| self.fault_starts(one, fault.0, base))?];
            for ((claim, _), plain) in &dimorphic {
                // Either the sexes are as without the fault, or the fault is as without the sexes.
                let starts = |one: &Explanation| {
                    let count = one.start.len() - one.fault_from;
                    let sexes = plain.peaks().take(2).map(|peak| overlay(&one.start, 0, peak));
                    let faulty =
                        found[0].1.peaks().take(if fault.0 == Fault::CutOff { 2 } else { 1 }).map(
                            |peak| {
                                overlay(
                                    &overlay(&one.start, 0, &peak[..pooled.len()]),
                                    one.fault_from,
                                    &peak[peak.len() - count..],
                                )
                            },
                        );
                    sexes
                        .chain(faulty)
                        .filter(|_| plain.log_evidence > best - HOPELESS_LOG_ODDS)
                        .collect()
                };
                found.push(self.climb((*claim, fault), starts)?);
            }
            Ok(found)
        };
        let faulty: Vec<Vec<Labelled>> =
            faults[1..].par_iter().map(with_fault).collect::<Result<_>>()?;
        Ok([same].into_iter().chain(dimorphic).chain(faulty.into_iter().flatten()).collect())
    }

    /// A start with the scatter made normal, and with this coordinate for its power.
    fn plain_scatter(&self, mut start: Vec<f64>, power: Option<f64>) -> Vec<f64> {
        let shape = self.setting.shared.shape;
        if !self.setting.has_individuals {
            start[shape..shape + 3].copy_from_slice(&[power.unwrap_or(0.0), 0.0, -0.5]);
        }
        start
    }

    /// Starts on the `pooled` curve: one that keeps its scatter, and several that put the skew, the
    /// tails and the fanning of that scatter down to two sexes.
    fn parted_starts(&self, explanation: &Explanation, pooled: &[f64]) -> Vec<Vec<f64>> {
        let kept = overlay(&explanation.start, 0, pooled);
        if self.setting.sexes[2] == 0.0 {
            return vec![kept];
        }
        // A delay of about 0.3 makes the sexes alike when young, and one of -1 makes them proportional.
        let parted = |(apart, power, share, delay): (f64, f64, f64, f64)| {
            let mut start = self.plain_scatter(kept.clone(), Some(power));
            start[pooled.len()..].fill(delay);
            overlay(&start, pooled.len(), &[apart, share])
        };
        let trials = [
            (2.8, -0.7, 0.0, 0.3),
            (2.8, 0.7, 0.0, -1.0),
            (3.5, 0.0, -1.7, -0.3),
            (3.5, 0.0, 1.7, -0.3),
        ];
        trials.into_iter().map(parted).chain([kept.clone()]).collect()
    }

    /// Starts at a peak without the fault: one as it is, and some with the fault pronounced.
    fn fault_starts(&self, explanation: &Explanation, fault: Fault, base: &[f64]) -> Vec<Vec<f64>> {
        let kept = overlay(&explanation.start, 0, base);
        let trials: &[&[f64]] = match fault {
            Fault::Strays => &[&[0.5, -0.5], &[0.5, 1.5]],
            Fault::Uneven => &[&[0.0, 1.5]],
            Fault::CutOff if self.setting.mixture.curve.is_flat() => &[&[-1.5, 1.2]],
            Fault::Timing | Fault::Misaged => &[&[0.0]],
            _ => &[],
        };
        let pronounced = |trial: &&[f64]| {
            let mut start = self.plain_scatter(overlay(&kept, explanation.fault_from, trial), None);
            start[self.setting.shared.spread] -=
                if matches!(fault, Fault::Uneven | Fault::CutOff) { 0.0 } else { 0.6 };
            start
        };
        trials.iter().map(pronounced).chain([kept.clone()]).collect()
    }
}

/// `start` with `values` written over it, beginning at `from`.
fn overlay(start: &[f64], from: usize, values: &[f64]) -> Vec<f64> {
    [&start[..from], values, &start[from + values.len()..]].concat()
}
