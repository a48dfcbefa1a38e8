//! Specimens that look mirrored, mislabelled or outlying. They are named, and never changed.

use serde::Deserialize;

use super::Point;
use super::procrustes::{Fit, Superimposed};
use super::sample::Sample;
use crate::numerics::stats::{quantile, sorted};

/// An outlier's log squared distance is this many robust sds above the median. Its distance is at least
/// twice the median distance, and six times is always enough.
const OUTLYING_SDS: f64 = 4.5;
const OUTLYING_RATIOS: [f64; 2] = [4.0, 36.0];
/// Swapping two landmarks must remove this many times their usual squared residuals.
const SWAP_GAIN: f64 = 10.0;
/// An outlier's fit is itself distorted, so this many of its worst landmarks are tried in swaps.
const SWAP_CANDIDATES: usize = 30;
/// Squared distances below this are rounding error.
const NOTHING: f64 = 1e-12;

#[derive(Debug, PartialEq)]
pub enum Suspect {
    Mirrored,
    Swapped(usize, usize),
    Outlying,
}

/// What is usual in a sample, in squared Procrustes distances from its mean.
#[derive(Deserialize, Clone)]
pub struct Norms {
    pub typical: f64,
    pub limit: f64,
    /// Each landmark's mean squared residual, over the specimens within the limit.
    pub spreads: Vec<f64>,
}

fn square(cosine: f64) -> f64 {
    (2.0 - 2.0 * cosine).max(NOTHING)
}

impl Norms {
    /// From a fit that allowed reflections, so that mirrored specimens do not blur the mean.
    pub fn new(sample: &Sample, fitted: &Superimposed) -> Self {
        let logs = sorted(fitted.fits.iter().map(|fit| square(fit.cosine).ln()));
        let median = quantile(&logs, 0.5);
        let sd = 1.4826 * quantile(&sorted(logs.iter().map(|log| (log - median).abs())), 0.5);
        let typical = median.exp();
        let limit =
            typical * (OUTLYING_SDS * sd).exp().clamp(OUTLYING_RATIOS[0], OUTLYING_RATIOS[1]);
        let (mut spreads, mut count) = (vec![NOTHING; sample.landmarks], 0.0);
        for (shape, fit) in
            sample.shapes().zip(&fitted.fits).filter(|(_, fit)| square(fit.cosine) <= limit)
        {
            for ((sum, point), centre) in spreads.iter_mut().zip(shape).zip(&fitted.mean) {
                *sum += (fit.turn * point - centre).norm_squared();
            }
            count += 1.0;
        }
        spreads.iter_mut().for_each(|sum| *sum /= count);
        Self { typical, limit, spreads }
    }

    /// `fits` are the specimens' to `mean`, with reflections allowed.
    pub fn suspects(&self, sample: &Sample, fits: &[Fit], mean: &[Point]) -> Vec<(usize, Suspect)> {
        let judge = |(specimen, (shape, fit)): (usize, (&[Point], &Fit))| {
            let (best, rotated) = (square(fit.cosine), square(fit.rotation_cosine));
            let is_mirrored = rotated > 2.0 * best.max(self.typical);
            let suspect = if is_mirrored && best <= self.limit {
                Some(Suspect::Mirrored)
            } else {
                let unexplained = if is_mirrored { Suspect::Mirrored } else { Suspect::Outlying };
                self.swap(shape, fit, mean, sample.dimensions)
                    .or((rotated > self.limit).then_some(unexplained))
            };
            suspect.map(|suspect| (specimen, suspect))
        };
        sample.shapes().zip(fits).enumerate().filter_map(judge).collect()
    }

    /// Two landmarks whose exchange would remove most of what is unusual in a specimen.
    fn swap(
        &self,
        shape: &[Point],
        fit: &Fit,
        mean: &[Point],
        dimensions: usize,
    ) -> Option<Suspect> {
        let before = square(fit.rotation_cosine);
        // A real swap adds its gain to an ordinary specimen's distance.
        if before < self.typical {
            return None;
        }
        let turn =
            if fit.reflects() { Fit::new(shape, mean, dimensions, false).turn } else { fit.turn };
        let turned: Vec<Point> = shape.iter().map(|point| turn * point).collect();
        let mut worst: Vec<(f64, usize)> = (0..shape.len())
            .map(|j| ((turned[j] - mean[j]).norm_squared(), j))
            .filter(|&(residual, j)| {
                before > self.limit || residual > 0.5 * SWAP_GAIN * self.spreads[j]
            })
            .collect();
        worst.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        let pairs = worst
            .iter()
            .take(SWAP_CANDIDATES)
            .flat_map(|&(_, a)| (0..shape.len()).map(move |b| (a, b)));
        let reversals =
            pairs.map(|(a, b)| ((turned[a] - turned[b]).dot(&(mean[a] - mean[b])), a, b));
        let (_, a, b) = reversals.filter(|pair| pair.0 < 0.0).min_by(|a, b| a.0.total_cmp(&b.0))?;

        let mut swapped = turned;
        swapped.swap(a, b);
        let gain = before - square(Fit::new(&swapped, mean, dimensions, false).cosine);
        let needed =
            (0.5 * (before - self.typical)).max(SWAP_GAIN * (self.spreads[a] + self.spreads[b]));
        (gain > needed).then_some(Suspect::Swapped(a.min(b), a.max(b)))
    }
}
