//! Specimens, and the units that put any sample on one scale.

use serde::Deserialize;

use super::curve::Warp;
use crate::numerics::stats::{logit, mean, quantile, sorted};

/// A bin holds at most this share of the specimens, and spans at most this share of their
/// interquartile range. That loses under a ten-thousandth of a normal variance.
const BIN_SHARE: f64 = 1.0 / 200.0;
const BIN_SPAN: f64 = 1.0 / 16.0;

/// Ages and positive sizes.
#[derive(Debug, Clone, Default, Deserialize)]
pub struct Specimens {
    pub age: Vec<f64>,
    pub size: Vec<f64>,
}

#[derive(Debug, Clone, Default, Deserialize)]
pub struct Sample {
    pub unsexed: Specimens,
    pub female: Specimens,
    pub male: Specimens,
}

/// In these units the youngest specimen has age 0, nearly all are below age 1, and the geometric
/// mean size is 1.
#[derive(Debug, Clone, Copy)]
pub(super) struct Units {
    pub youngest: f64,
    pub span: f64,
    pub size: f64,
}

impl Units {
    /// The warp from a curve in these units to one in the data's.
    pub fn to_data(self) -> Warp {
        Warp::constant(self.size, -self.youngest / self.span, self.span.recip())
    }

    pub fn to_standard(self) -> Warp {
        Warp::constant(self.size.recip(), self.youngest, self.span)
    }
}

impl Specimens {
    pub fn count(&self) -> usize {
        self.age.len()
    }

    /// The greatest age, or the greatest distance from zero if ages are negative.
    pub fn reach(&self) -> f64 {
        self.age.iter().fold(0.0, |reach, age| age.abs().max(reach))
    }

    pub(super) fn units(&self) -> Units {
        let ages = sorted(self.age.iter().copied());
        let older = &ages[ages.partition_point(|&age| age == ages[0]).min(ages.len() - 1)..];
        let log_sizes = sorted(self.size.iter().map(|size| size.ln()));
        Units {
            youngest: ages[0],
            span: quantile(older, 0.9) - ages[0],
            size: mean(&log_sizes).exp(),
        }
    }

    /// The specimens in order of age.
    pub(super) fn ordered(&self) -> Self {
        let mut rows: Vec<(f64, f64)> =
            self.age.iter().copied().zip(self.size.iter().copied()).collect();
        rows.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
        let (age, size) = rows.into_iter().unzip();
        Self { age, size }
    }

    /// Rounding to seven digits, and sorting, makes the numbers identical whatever the units and the
    /// order of the rows. A sampler would otherwise turn a change in the last bit into other draws.
    fn standardised(&self, units: Units) -> Self {
        let round = |x: f64| f64::from(x as f32);
        let age = self.age.iter().map(|age| round((age - units.youngest) / units.span)).collect();
        Self { age, size: self.size.iter().map(|size| round(size / units.size)).collect() }
            .ordered()
    }

    /// The mean size and the count of each run of nearly equal sizes, which must be in order.
    ///
    /// Without ages, such a run has one likelihood, so a large sample costs no more than a small one.
    pub(super) fn binned(&self) -> (Vec<f64>, Vec<f64>) {
        let most = ((self.count() as f64 * BIN_SHARE) as usize).max(1);
        let (mut rest, mut bins) = (&self.size[..], (Vec::new(), Vec::new()));
        while let Some(first) = rest.first() {
            let span = BIN_SPAN * (quantile(&self.size, 0.75) - quantile(&self.size, 0.25));
            let count = rest.partition_point(|size| size - first <= span).clamp(1, most);
            bins.0.push(mean(&rest[..count]));
            bins.1.push(count as f64);
            rest = &rest[count..];
        }
        bins
    }

    /// Rough coordinates of the curve in standard units, for [`Builtin::through`](super::Builtin).
    /// The specimens must be in order of age.
    pub(super) fn rough_ends(&self, units: Units) -> [f64; 2] {
        let few = self.count().div_ceil(6);
        let (young, old) = (mean(&self.size[..few]), mean(&self.size[self.count() - few..]));
        [(old / units.size).ln(), logit((young / old).min(0.9))]
    }
}

impl Sample {
    pub fn sexed_count(&self) -> usize {
        self.female.count() + self.male.count()
    }

    pub fn count(&self) -> usize {
        self.unsexed.count() + self.sexed_count()
    }

    /// All specimens, in order of age.
    pub(super) fn pooled(&self) -> Specimens {
        Specimens {
            age: [&self.unsexed.age[..], &self.female.age, &self.male.age].concat(),
            size: [&self.unsexed.size[..], &self.female.size, &self.male.size].concat(),
        }
        .ordered()
    }

    pub(super) fn without_sexes(&self) -> Self {
        Self { unsexed: self.pooled(), ..Self::default() }
    }

    pub(super) fn standardised(&self, units: Units) -> Self {
        Self {
            unsexed: self.unsexed.standardised(units),
            female: self.female.standardised(units),
            male: self.male.standardised(units),
        }
    }
}
