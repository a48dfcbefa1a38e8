//! The mixture's verdict on each of many samples.

use rayon::prelude::*;
use serde::Deserialize;

use super::{Mixture, Sample, fit_mixture};
use crate::numerics::stats::{central_interval, sorted};
use crate::{Job, Result};

#[derive(Debug, Deserialize)]
pub struct Study {
    pub mixture: Mixture,
    pub samples: Vec<Sample>,
    /// Each sample brings its own, so that its verdict is the same in whatever company it is fitted.
    pub seeds: Vec<[f64; 2]>,
    pub level: f64,
}

#[derive(Debug, Clone)]
pub struct Verdict {
    /// The median of the ratio, and the ends of its interval.
    pub ratio: [f64; 3],
    pub p_dimorphic: f64,
    pub diverged: bool,
}

/// A sample that cannot be fitted gives its error, and the study goes on.
pub fn run_study(study: &Study, job: Job) -> Result<Vec<Result<Verdict>>> {
    job.announce(study.samples.len());
    let judge = |(sample, [high, low]): (&Sample, &[f64; 2])| {
        let seed = ((*high as u64) << 32) | *low as u64;
        job.check()?;
        let verdict =
            fit_mixture(&study.mixture, sample, job.reseeded(seed).quiet()).map(|fit| Verdict {
                ratio: central_interval(
                    &sorted(fit.posterior.columns[0].iter().copied()),
                    study.level,
                ),
                p_dimorphic: fit.p_dimorphic(),
                diverged: fit.health().is_some_and(|health| health.divergences > 0),
            });
        job.advance(1);
        job.check().map(|()| verdict)
    };
    study.samples.par_iter().zip(&study.seeds).with_max_len(1).map(judge).collect()
}
