//! The mixture's verdict on each of many samples.

use rayon::prelude::*;
use serde::Deserialize;

use super::{Mixture, Sample, fit_mixture};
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
    pub effective_size: f64,
}

/// A sample that cannot be fitted gives its error, and the study goes on.
pub fn run_study(study: &Study, job: Job) -> Result<Vec<Result<Verdict>>> {
    job.announce(study.samples.len());
    let judge = |(sample, [high, low]): (&Sample, &[f64; 2])| {
        let seed = ((*high as u64) << 32) | *low as u64;
        job.check()?;
        let verdict =
            fit_mixture(&study.mixture, sample, job.reseeded(seed).quiet()).map(|fit| Verdict {
                ratio: fit.ratio(study.level),
                p_dimorphic: fit.p_dimorphic(),
                effective_size: fit.effective_size,
            });
        job.advance(1);
        job.check().map(|()| verdict)
    };
    study.samples.par_iter().zip(&study.seeds).with_max_len(1).map(judge).collect()
}
