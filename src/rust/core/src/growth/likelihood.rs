//! What the likelihoods of specimens and of animals share.

use std::sync::Arc;

use pulp::Simd;
use rand::Rng;

use super::animals::Animals;
use super::frame::{AGE, COVARIATES, Records, SEASON, SEX};
use super::specimens::CrossSection;
use super::state::{FEMALE_FIRST, Layout, SEASON_1, SEASON_2, SIZE_1, SIZE_2};
use super::{Frame, Mixture};
use crate::formula::{Evaluator, Rows};
use crate::numerics::simd::{BLOCK_ROWS, Block, Lanes, Position, Span};

/// No size is measured better than to this share of the geometric mean. Sizes that lie exactly on a
/// curve would otherwise have no finite likelihood.
pub(super) const LEAST_SCATTER: f64 = 1e-5;

/// The population's curve, and the rows to read it at. Each thread works on its own clone.
#[derive(Debug, Clone)]
pub(super) struct Curves {
    pub records: Arc<Records>,
    pub frame: Arc<Frame>,
    pub layout: Layout,
    curve: Evaluator,
    /// One block of ages for the curve to read.
    ages: Rows,
    /// For the rows of the current block: their ages as the seasons bend them, what their covariates
    /// multiply size by, and 1 or 0 as they follow the first curve or the second.
    pub age: Block,
    pub factor: Block,
    pub is_first: Block,
}

impl Curves {
    pub fn new(mixture: &Mixture, frame: &Frame, records: Records) -> Self {
        let [age, factor, is_first] = Default::default();
        Self {
            records: Arc::new(records),
            frame: Arc::new(frame.clone()),
            layout: Layout::new(mixture, frame),
            curve: Evaluator::new(&mixture.standard_curve(frame), mixture.curve.dimension()),
            ages: Rows::new(BLOCK_ROWS, [&[0.0; BLOCK_ROWS][..]]),
            age,
            factor,
            is_first,
        }
    }

    pub fn set_state(&mut self, state: &[f64]) {
        self.curve.set_parameters(&state[self.layout.curve.clone()]);
    }

    /// Moves to a block, with its unsexed rows on the curve of `sex`, which is 0 or 1.
    #[inline(always)]
    pub fn enter<S: Simd>(&mut self, span: Span<S>, block: usize, state: &[f64], sex: usize) {
        let rows = &self.records.rows;
        let [age, known, sine, cosine] =
            [AGE, SEX, SEASON[0], SEASON[1]].map(|column| rows.column(column, block));
        let (sign, unsexed) = (2.0 * state[FEMALE_FIRST] - 1.0, span.splat(1.0 - sex as f64));
        for at in span {
            self.age.set(
                at,
                age.get(at) + sine.get(at) * state[SEASON_1] + cosine.get(at) * state[SEASON_2],
            );
            let side = known.get(at) * sign;
            self.is_first.set(at, side.abs().if_below(0.5, unsexed, (side + 1.0) * 0.5));
            self.factor.set(at, span.splat(if self.layout.slopes.is_empty() { 1.0 } else { 0.0 }));
        }
        for (index, slope) in state[self.layout.slopes.clone()].iter().enumerate() {
            let (column, is_last) =
                (rows.column(COVARIATES + index, block), index + 1 == self.layout.slopes.len());
            for at in span {
                let sum = self.factor.get(at) + column.get(at) * *slope;
                self.factor.set(at, if is_last { sum.exp() } else { sum });
            }
        }
    }

    /// The rows' size factor, shift and stretch.
    #[inline(always)]
    pub fn warp<S: Simd>(&self, at: Position<S>, state: &[f64]) -> [Lanes<S>; 3] {
        let (first, (one, two)) = (self.is_first.get(at), (&state[SIZE_1..], &state[SIZE_2..]));
        [
            (first * (one[0] - two[0]) + two[0]) * self.factor.get(at),
            first * (one[1] - two[1]) + two[1],
            first * (one[2] - two[2]) + two[2],
        ]
    }

    /// The population's size at `ages + step * direction`.
    #[inline(always)]
    pub fn at<S: Simd>(
        &mut self,
        span: Span<S>,
        ages: &Block,
        (step, direction): (&Block, f64),
    ) -> &Block {
        let read = self.ages.column_mut(0, 0);
        for at in span {
            read.set(at, (ages.get(at) + step.get(at) * direction).at_least(self.frame.earliest));
        }
        self.curve.block(span, &self.ages, 0)
    }
}

/// Each specimen's, or each animal's, own values at one state.
#[derive(Debug, Default)]
pub(super) struct Pointwise {
    pub log_likelihood: Vec<f64>,
    /// The probability of the first curve, given the sizes.
    pub membership: Vec<f64>,
}

#[derive(Debug, Clone)]
pub(super) enum Likelihood {
    CrossSection(Box<CrossSection>),
    Animals(Box<Animals>),
}

impl Likelihood {
    pub fn new(mixture: &Mixture, frame: &Frame, records: Records) -> Self {
        let curves = Curves::new(mixture, frame, records);
        if curves.records.animals.is_empty() {
            Self::CrossSection(Box::new(CrossSection::new(curves)))
        } else {
            Self::Animals(Box::new(Animals::new(curves)))
        }
    }

    pub fn curves(&self) -> &Curves {
        match self {
            Self::CrossSection(rows) => &rows.curves,
            Self::Animals(rows) => &rows.own.curves,
        }
    }

    /// The log-likelihood of the standardised sizes, with its terms if there is somewhere to put them.
    pub fn evaluate(&mut self, state: &[f64], terms: Option<&mut Pointwise>) -> f64 {
        match self {
            Self::CrossSection(rows) => rows.evaluate(state, terms),
            Self::Animals(rows) => rows.evaluate(state, terms),
        }
    }

    /// A random size for each row, in the data's units and rounded as they were.
    pub fn simulate(&mut self, state: &[f64], rng: &mut impl Rng) -> Vec<f64> {
        let sizes = match self {
            Self::CrossSection(rows) => rows.simulate(state, rng),
            Self::Animals(rows) => rows.simulate(state, rng),
        };
        let Curves { frame, layout, .. } = self.curves();
        let shares = heap_shares(&state[layout.heaps.clone()]);
        let round = |size: f64| match frame.steps[choose(&shares, rng)] {
            0.0 => size * frame.size,
            step => step * (size * frame.size / step).round(),
        };
        sizes.into_iter().map(round).collect()
    }
}

/// The share of sizes rounded to each step, from the share of those left that go on to the next.
pub(super) fn heap_shares(heaps: &[f64]) -> [f64; 3] {
    let [first, second] = [0, 1].map(|k| heaps.get(k).copied().unwrap_or(0.0));
    [1.0 - first, first * (1.0 - second), first * second]
}

/// A random index, with probability in proportion to its weight.
pub(super) fn choose(weights: &[f64], rng: &mut impl Rng) -> usize {
    let mut left = rand::RngExt::random::<f64>(rng) * weights.iter().sum::<f64>();
    let is_reached = |weight: &f64| {
        left -= weight;
        left < 0.0
    };
    weights.iter().position(is_reached).unwrap_or(0)
}
