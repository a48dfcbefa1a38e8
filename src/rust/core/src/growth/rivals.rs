//! Two things other than sex that make two curves fit better than one.
//!
//! Each rival is set against the sexes draw by draw, and takes its share of that draw's probability.

use rayon::prelude::*;

use super::Sample;
use super::hypothesis::Hypothesis;
use crate::formula::tabulate;
use crate::mcmc::{Density, Draw};
use crate::numerics::stats::normalise_log_weights;
use crate::{Job, Result};

/// Two equal groups show as two humps once they are two standard deviations apart.
const TWO_HUMPS: f64 = 2.0;
/// Adults whose scatter is more than this share of their size can lean further than the model allows,
/// so their groups must lie further apart.
const WIDEST_ADULTS: f64 = 0.25;
/// How much further apart they go before one hump is e times less believable.
const HUMPS_PART_OVER: f64 = 0.3;
/// The odds on sexes that one hump can earn: just short of a claim, which takes 3.
const ONE_HUMP_ODDS: f64 = 2.8;
/// The prior odds that two groups are stretches of one badly fitting curve.
const MISFIT_ODDS: f64 = 0.05;
/// How often such a curve is expected to change groups, and the share of specimens that stray.
const MISFIT_CHANGES: f64 = 3.0;
const MISFIT_STRAYS: f64 = 0.03;

/// For one draw, the probability that its two groups are the sexes, and that they are a misfit.
#[derive(Debug, Clone, Copy)]
pub(super) struct Attribution {
    pub sexes: f64,
    pub misfit: f64,
}

/// The first rival is the shape of one sex's scatter, which no family of distributions has exactly:
/// with enough specimens, two groups too close to make two humps would always fit it better. The
/// second is a curve of the wrong shape, which two curves follow by taking turns with age. Adults
/// have no curve to get wrong.
///
/// Neither has anything to do with sex, so known sexes that match the groups count against both.
pub(super) fn attribute(
    hypothesis: &Hypothesis,
    sample: &Sample,
    draws: &[Draw],
    job: Job,
) -> Result<Vec<Attribution>> {
    let scalars = tabulate(
        &[hypothesis.gap(), hypothesis.share.clone(), hypothesis.sigma.clone()],
        draws.iter().map(|draw| &*draw.point),
    );
    let sexed = Sample { unsexed: Default::default(), ..sample.clone() };
    let everyone = sample.without_sexes();
    let models = [&sexed, &sexed.without_sexes(), &everyone].map(|rows| hypothesis.model(rows));
    let workspace = || (models.clone(), vec![0.0; models[0].dimension()]);
    let attributions =
        draws.par_iter().enumerate().map_init(workspace, |(models, gradient), (index, draw)| {
            job.check()?;
            let ([known, hidden, whole], point) = (models, &draw.point);
            let (gap, share) = (scalars[0][index], scalars[1][index]);
            let sexes = if sexed.count() == 0 {
                0.0
            } else {
                known.log_density(point, gradient) - hidden.log_density(point, gradient)
            };
            let widening =
                if hypothesis.is_flat() { scalars[2][index] / WIDEST_ADULTS } else { 1.0 };
            let two_humps = TWO_HUMPS * widening.max(1.0).powi(2);
            let scatter =
                -ONE_HUMP_ODDS.ln() - ((gap - two_humps).max(0.0) / HUMPS_PART_OVER).powi(2);
            let misfit = if hypothesis.is_flat() {
                f64::NEG_INFINITY
            } else {
                MISFIT_ODDS.ln()
                    + log_support_for_turns(&everyone.unsexed.age, &whole.membership(point), share)
            };
            let shares = normalise_log_weights(&[sexes, scatter, misfit]);
            Ok(Attribution { sexes: shares[0], misfit: shares[2] })
        });
    attributions.collect()
}

/// The log likelihood ratio of "the groups take turns along the ages" to "they mix at every age".
///
/// `membership` is each specimen's probability of the first group under mixing, in order of age.
/// This is the forward algorithm for a hidden Markov chain that can change only between ages.
fn log_support_for_turns(ages: &[f64], membership: &[f64], share: f64) -> f64 {
    let change = (MISFIT_CHANGES / ages.len() as f64).min(0.1);
    let blend = |[a, b]: [f64; 2], part: f64| [a + part * (b - a), b + part * (a - b)];
    let scales = [share.recip(), (1.0 - share).recip()];
    let (mut forward, mut log_scale) = ([0.5; 2], 0.0);
    for (row, first) in membership.iter().enumerate() {
        if row > 0 && ages[row] != ages[row - 1] {
            forward = blend(forward, change);
        }
        let likelihood = blend([first * scales[0], (1.0 - first) * scales[1]], MISFIT_STRAYS);
        forward = [forward[0] * likelihood[0], forward[1] * likelihood[1]];
        if row % 32 == 31 {
            let total = forward[0] + forward[1];
            (forward, log_scale) = (forward.map(|part| part / total), log_scale + total.ln());
        }
    }
    log_scale + (forward[0] + forward[1]).ln()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn turns_are_supported_only_where_groups_follow_age() {
        let ages: Vec<f64> = (0..100).map(f64::from).collect();
        let groups = |run: usize| (0..100).map(|row| (row / run % 2) as f64).collect::<Vec<_>>();
        assert!(log_support_for_turns(&ages, &groups(50), 0.5) > 50.0);
        assert!(log_support_for_turns(&ages, &groups(1), 0.5) < -50.0);
        assert!(log_support_for_turns(&ages, &[0.3; 100], 0.3).abs() < 1e-12);
        // Specimens of one age are sorted by size, which must not pass for a turn.
        let expected = 50.0 * (4.0 * MISFIT_STRAYS * (1.0 - MISFIT_STRAYS)).ln();
        assert!((log_support_for_turns(&[1.0; 100], &groups(50), 0.5) - expected).abs() < 1e-9);
    }
}
