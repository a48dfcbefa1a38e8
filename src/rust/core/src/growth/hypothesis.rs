//! One account of a sample: the sexes have the same asymptote, or a given one of them is larger.

use super::curve::Warp;
use super::sample::Units;
use super::shared::{POWER, SKEW, Shared, TAIL};
use super::{Mixture, Sample, Specimens};
use crate::Result;
use crate::formula::{Expr, Function};
use crate::mcmc::Prior;
use crate::numerics::stats::logit;
use crate::regression::{Component, Model, ModelBuilder, Segment};

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Claim {
    pub dimorphic: bool,
    /// Which sex the first curve belongs to. It is the larger one, if either is.
    pub female_first: bool,
}

/// The shift and the log stretch of age that can change size by about a factor of e.
///
/// Priors in these units mean the same for a gentle curve and a steep one.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Timing {
    pub shift: f64,
    pub stretch: f64,
}

/// What hypotheses about one sample are built from.
pub(super) struct Setting<'a> {
    pub mixture: &'a Mixture,
    pub shared: &'a Shared,
    /// In standard units.
    pub sample: &'a Sample,
    pub timing: Timing,
}

pub(super) struct Hypothesis<'a> {
    setting: &'a Setting<'a>,
    pub claim: Claim,
    builder: ModelBuilder,
    pub sigma: Expr,
    log_ratio: Expr,
    /// The first sex's share of the unsexed specimens.
    pub share: Expr,
    /// From the population's curve to each sex's.
    warps: [Warp; 2],
    is_one_curve: bool,
}

impl<'a> Hypothesis<'a> {
    pub fn new(setting: &'a Setting, claim: Claim) -> Result<Self> {
        let Setting { mixture, shared, sample, timing } = setting;
        let mut builder = shared.builder.clone();
        let share = builder.parameter(mixture.share_large)?;
        let (log_sigma, log_ratio) = if claim.dimorphic {
            let prior = mixture.log_ratio.within(0.0, f64::INFINITY);
            separation(&mut builder, &shared.log_spread, prior)?
        } else {
            (shared.log_spread.clone(), 0.0.into())
        };
        builder.weigh(&log_sigma, Prior::normal(0.12f64.ln(), 1.0), 0.0.into())?;

        // Without known sexes, timing differs only as far as size does: anything more would let
        // individuals' differences in timing pass for two sexes.
        let known_variance = 0.2f64.powi(2) * sample.sexed_count() as f64 / sample.count() as f64;
        let is_one_curve = !claim.dimorphic && (known_variance == 0.0 || mixture.curve.is_flat());
        let mut delay = |unit: f64| -> Result<Expr> {
            if is_one_curve || unit == 0.0 {
                return Ok(0.0.into());
            }
            // At its centre the prior has both sexes grow alike when young, and the larger for longer.
            let sd = if known_variance == 0.0 {
                log_ratio.clone()
            } else {
                (&log_ratio * &log_ratio + known_variance).sqrt()
            };
            Ok(unit * (&log_ratio + sd * builder.parameter(Prior::normal(0.0, 1.0))?))
        };
        let (shift, log_stretch) = (delay(timing.shift)?, delay(timing.stretch)?);

        // Each sex lies off the population's curve in proportion to the other's share, so that the
        // population's curve stays where the data put it whatever the sex ratio.
        let known_first = if claim.female_first { &sample.female } else { &sample.male };
        let first_share = (known_first.count() as f64 + sample.unsexed.count() as f64 * &share)
            / sample.count() as f64;
        let warps = [1.0 - &first_share, -&first_share].map(|side| Warp {
            size: (&side * &log_ratio).exp(),
            shift: -&side * &shift,
            stretch: (-&side * &log_stretch).exp(),
        });
        Ok(Self {
            setting,
            claim,
            builder,
            sigma: log_sigma.exp(),
            log_ratio,
            share,
            warps,
            is_one_curve,
        })
    }

    pub fn is_flat(&self) -> bool {
        self.setting.mixture.curve.is_flat()
    }

    /// One sex's size as a formula of age.
    fn curve(&self, sex: usize) -> Expr {
        let Setting { mixture, shared, .. } = self.setting;
        mixture.curve.warped(&shared.parameters, &shared.standardise.then(&self.warps[sex]))
    }

    /// About how many standard deviations lie between the two curves at age 1, near the oldest.
    pub fn gap(&self) -> Expr {
        let coordinates: Vec<Expr> = (0..self.builder.start().len()).map(Expr::Parameter).collect();
        let [first, second] =
            [0, 1].map(|sex| self.curve(sex).substitute(&coordinates, &[1.0.into()]));
        let middle = (0.5 * (&first + &second)).apply(Function::Abs);
        let Shared { power, df, .. } = self.setting.shared;
        // Heavy tails make the scatter wider than its scale. This factor stays finite as df nears 2.
        let spread = &self.sigma * (power * middle.ln()).exp() * df / (df - 1.0);
        (first - second).apply(Function::Abs) / spread
    }

    /// The posterior density given `sample`, which is the prior density if that is empty.
    pub fn model(&self, sample: &Sample) -> Model {
        let shared = self.setting.shared;
        let component = |sex: usize, share: Expr| Component {
            curve: self.curve(sex),
            sigma: self.sigma.clone(),
            share,
        };
        let segment = |specimens: &Specimens, components: Vec<Component>| {
            let (response, counts) = if self.is_flat() {
                let (sizes, counts) = specimens.binned();
                (sizes, Some(counts))
            } else {
                (specimens.size.clone(), None)
            };
            // Adults' ages are all alike, so any of them will do for a bin.
            let columns = vec![specimens.age[..response.len()].to_vec()];
            Segment { response, counts, columns, components, noise: shared.noise() }
        };
        let either = if self.is_one_curve {
            vec![component(0, 1.0.into())]
        } else {
            vec![component(0, self.share.clone()), component(1, 1.0 - &self.share)]
        };
        // Known sexes do not inform the share: medullary bone, for one, reveals only females.
        let female = usize::from(!self.claim.female_first);
        let mut segments = vec![
            segment(&sample.unsexed, either),
            segment(&sample.female, vec![component(female, 1.0.into())]),
            segment(&sample.male, vec![component(1 - female, 1.0.into())]),
        ];
        segments.retain(|rows| !rows.response.is_empty());
        self.builder.build(&segments)
    }

    pub fn start(&self) -> Vec<f64> {
        self.builder.start().to_vec()
    }

    /// Starts on the `pooled` curve: one that keeps its scatter, and for a dimorphic claim several
    /// that put the skew, the tails and the fanning of that scatter down to two sexes.
    pub fn starts(&self, pooled: &[f64]) -> Vec<Vec<f64>> {
        let (scatter, share) =
            (self.setting.shared.parameters.len(), self.setting.shared.builder.start().len());
        let mut kept = self.start();
        kept[..share].copy_from_slice(&pooled[..share]);
        let parted = |(apart, power, first_share, delay): (f64, f64, f64, f64)| {
            let mut start = kept.clone();
            (start[scatter + POWER], start[scatter + SKEW], start[scatter + TAIL]) =
                (logit(power), 0.0, -2.0);
            (start[share], start[share + 1]) = (logit(first_share), apart);
            start[share + 2..].fill(delay);
            start
        };
        // A delay of 0 makes the sexes alike when young, and one of -1 makes them proportional.
        let trials = [
            (2.8, 0.2, 0.5, 0.0),
            (2.8, 0.8, 0.5, -1.0),
            (3.5, 0.5, 0.25, -0.5),
            (3.5, 0.5, 0.75, -0.5),
        ];
        let parted = trials.into_iter().filter(|_| self.claim.dimorphic).map(parted);
        parted.chain([kept.clone()]).collect()
    }

    /// What users see, in the data's units. [`MixtureFit`](super::MixtureFit) lists the columns.
    pub fn quantities(&self, units: Units) -> Vec<Expr> {
        let Setting { mixture, shared, .. } = self.setting;
        let flag = |is: bool| Expr::from(f64::from(u8::from(is)));
        let mut quantities = vec![
            self.log_ratio.exp(),
            flag(self.claim.dimorphic),
            flag(self.claim.female_first),
            self.share.clone(),
            units.size * &self.sigma,
            shared.power.clone(),
            shared.skew.clone(),
            shared.df.clone(),
        ];
        quantities.extend(shared.parameters.iter().cloned());
        let warps =
            self.warps.each_ref().map(|warp| shared.standardise.then(warp).then(&units.to_data()));
        for Warp { size, shift, stretch } in warps.clone() {
            quantities.extend([size, shift, stretch]);
        }
        if let Some(builtin) = mixture.curve.builtin {
            quantities
                .extend(warps.iter().flat_map(|warp| builtin.warped(&shared.parameters, warp)));
        }
        quantities
    }
}

/// Adds the coordinate that parts the sexes, and gives log sigma and the log ratio.
///
/// The data fix the total spread well, but not how it divides between and within the sexes, so sigma
/// and the log ratio lie on a narrow arc. The total spread, and the distance in sigmas, do not.
fn separation(builder: &mut ModelBuilder, log_spread: &Expr, prior: Prior) -> Result<(Expr, Expr)> {
    if prior.lower > 0.0 || prior.upper.is_finite() {
        return Ok((log_spread.clone(), builder.parameter(prior)?));
    }
    let free = builder.coordinate(0.5);
    // Near linear for a few sigmas, where the likelihood can fall off steeply, and exponential beyond,
    // where a small sample leaves a long tail.
    let bent = 0.25 * free.apply(Function::Softplus);
    let apart = 4.0 * (bent.exp() - 1.0);
    // Two equal groups add a quarter of their squared distance to the variance: less, while growing.
    let log_sigma = log_spread - 0.5 * (1.0 + 0.16 * &apart * &apart).ln();
    let log_ratio = apart * log_sigma.exp();
    builder.weigh(&log_ratio, prior, &log_sigma + free.apply(Function::Logistic).ln() + bent)?;
    Ok((log_sigma, log_ratio))
}
