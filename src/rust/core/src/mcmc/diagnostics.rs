//! Rank-normalised split R-hat and effective sample sizes (Vehtari et al. 2021).

use std::sync::Arc;

use rayon::prelude::*;
use rustfft::num_complex::Complex64;
use rustfft::{Fft, FftPlannerScalar};
use statrs::distribution::{ContinuousCDF, Normal};

use crate::numerics::stats::{central_interval, mean, quantile, variance};
use crate::{Job, Result};

/// One variable's draws in brief. A diagnostic is NaN where the draws do not vary.
#[derive(Debug, Clone, Copy)]
pub struct Summary {
    pub mean: f64,
    pub sd: f64,
    /// The median and the ends of the interval.
    pub interval: [f64; 3],
    pub rhat: f64,
    pub ess_bulk: f64,
    pub ess_tail: f64,
}

/// Summarises each column, which holds `chains` equal chains one after another.
pub fn summarise(
    columns: &[impl AsRef<[f64]> + Sync],
    chains: usize,
    level: f64,
    job: Job,
) -> Result<Vec<Summary>> {
    let Some(first) = columns.first() else { return Ok(Vec::new()) };
    let layout = Layout::new(first.as_ref().len() / chains, chains);
    columns
        .par_iter()
        .map(|column| job.check().map(|()| layout.summarise(column.as_ref(), level)))
        .collect()
}

/// What all variables of a fit share. Each chain counts as two halves; an odd middle draw is unused.
struct Layout {
    draws: usize,
    half: usize,
    /// The normal score of each rank.
    scores: Vec<f64>,
    transform: Arc<dyn Fft<f64>>,
}

/// A value, and its place among the draws.
type Placed = (f64, usize);

fn normal_score(rank: f64, count: usize) -> f64 {
    Normal::standard().inverse_cdf((rank - 0.375) / (count as f64 + 0.25))
}

impl Layout {
    fn new(draws: usize, chains: usize) -> Self {
        let half = draws / 2;
        let count = 2 * half * chains;
        Self {
            draws,
            half,
            scores: (1..=count).map(|rank| normal_score(rank as f64, count)).collect(),
            transform: FftPlannerScalar::new().plan_fft_forward((2 * half).next_power_of_two()),
        }
    }

    /// Where a draw goes when the chains are halved.
    fn halved_place(&self, place: usize) -> Option<usize> {
        let (chain, draw) = (place / self.draws, place % self.draws);
        let skipped = self.draws % 2;
        (skipped == 0 || draw != self.half)
            .then(|| 2 * self.half * chain + if draw < self.half { draw } else { draw - skipped })
    }

    fn summarise(&self, column: &[f64], level: f64) -> Summary {
        let mut order: Vec<Placed> = column.iter().copied().zip(0..).collect();
        order.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let ascending: Vec<f64> = order.iter().map(|placed| placed.0).collect();
        let mut summary = Summary {
            mean: mean(column),
            sd: variance(column).sqrt(),
            interval: central_interval(&ascending, level),
            rhat: f64::NAN,
            ess_bulk: f64::NAN,
            ess_tail: f64::NAN,
        };
        if self.half < 3 || !column.iter().all(|x| x.is_finite()) {
            return summary;
        }
        if self.draws % 2 == 1 {
            order = order.iter().filter_map(|&(x, at)| Some((x, self.halved_place(at)?))).collect();
        }

        let bulk = self.rank_normalise(&order);
        let tail_ess = [0.05, 0.95].map(|probability| {
            let cut = quantile(&ascending, probability);
            let mut below = vec![0.0; order.len()];
            order
                .iter()
                .take_while(|placed| placed.0 <= cut)
                .for_each(|placed| below[placed.1] = 1.0);
            self.effective_size(&below)
        });
        // Distances from the median fall and then rise, and the stable sort merges such runs.
        order.iter_mut().for_each(|placed| placed.0 = (placed.0 - summary.interval[0]).abs());
        order.sort_by(|a, b| a.0.total_cmp(&b.0));

        summary.rhat = self.rhat(&bulk).max(self.rhat(&self.rank_normalise(&order)));
        summary.ess_bulk = self.effective_size(&bulk);
        summary.ess_tail = tail_ess[0].min(tail_ess[1]);
        summary
    }

    fn rank_normalise(&self, order: &[Placed]) -> Vec<f64> {
        let mut scores = vec![0.0; order.len()];
        let mut before = 0;
        for ties in order.chunk_by(|a, b| a.0 == b.0) {
            let score = if ties.len() % 2 == 1 {
                self.scores[before + ties.len() / 2]
            } else {
                normal_score((before + ties.len() / 2) as f64 + 0.5, order.len())
            };
            ties.iter().for_each(|placed| scores[placed.1] = score);
            before += ties.len();
        }
        scores
    }

    /// Each half's mean, the variance within halves, and the variance over all of them.
    fn moments(&self, values: &[f64]) -> (Vec<f64>, f64, f64) {
        let (means, variances): (Vec<f64>, Vec<f64>) =
            values.chunks_exact(self.half).map(|half| (mean(half), variance(half))).unzip();
        let within = mean(&variances);
        let overall = within * (1.0 - 1.0 / self.half as f64) + variance(&means);
        (means, within, overall)
    }

    fn rhat(&self, values: &[f64]) -> f64 {
        let (_, within, overall) = self.moments(values);
        (overall / within).sqrt()
    }

    /// The autocovariance at each lag, averaged over the halves.
    ///
    /// Two halves share a transform as its real and imaginary parts. The cross terms are odd, so
    /// they drop out of the real part of the result.
    fn autocovariance(&self, values: &[f64], means: &[f64]) -> Vec<f64> {
        let zeros = vec![Complex64::ZERO; self.transform.len()];
        let (mut power, mut pair) = (zeros.clone(), zeros);
        for (chain, means) in values.chunks_exact(2 * self.half).zip(means.chunks_exact(2)) {
            pair.fill(Complex64::ZERO);
            for ((entry, first), second) in pair.iter_mut().zip(chain).zip(&chain[self.half..]) {
                *entry = Complex64::new(first - means[0], second - means[1]);
            }
            self.transform.process(&mut pair);
            power.iter_mut().zip(&pair).for_each(|(total, entry)| total.re += entry.norm_sqr());
        }
        self.transform.process(&mut power);
        let divisor = (self.transform.len() * values.len()) as f64;
        power[..self.half].iter().map(|entry| entry.re / divisor).collect()
    }

    /// Sums autocorrelations in pairs while they stay positive, and never lets a pair grow (Geyer).
    fn effective_size(&self, values: &[f64]) -> f64 {
        if values.iter().all(|&x| x == values[0]) {
            return f64::NAN;
        }
        let (means, within, overall) = self.moments(values);
        let covariance = self.autocovariance(values, &means);
        let correlation =
            |lag: usize| if lag == 0 { 1.0 } else { 1.0 - (within - covariance[lag]) / overall };
        let pair = |lag: usize| correlation(lag) + correlation(lag + 1);

        let (mut lag, mut total, mut ceiling) = (0, 0.0, f64::INFINITY);
        while lag + 5 < self.half && pair(lag) > 0.0 {
            ceiling = ceiling.min(pair(lag));
            total += ceiling;
            lag += 2;
        }
        let last = if pair(lag) >= 0.0 { correlation(lag) } else { correlation(lag).max(0.0) };
        let count = values.len() as f64;
        count / (2.0 * total - 1.0 + last).max(count.log10().recip())
    }
}
