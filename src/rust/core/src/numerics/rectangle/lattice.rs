//! Rectangles in three or more dimensions.
//!
//! Each variable is drawn in turn from its interval, given those before it (Genz 1992), at the points
//! of a fixed lattice. The draws are tilted so that the weight of a point is as even as it can be
//! (Botev 2017), which keeps the relative error small however far out the rectangle lies.

use faer::linalg::solvers::Solve;
use faer::{Col, Mat, Side};
use pulp::{Simd, WithSimd};

use super::{Interval, below, density_and_tail, log_normal_gap};
use crate::numerics::dense::dot;
use crate::numerics::simd::{ARCH, BLOCK_ROWS, Block, Lanes, Span};
use crate::numerics::special::{LOG_ROOT_TAU, log_normal_density};
use crate::numerics::tables::{LATTICE, QUANTILE};
use crate::{Job, Result};

const MOST_POINTS: usize = 1 << 17;
/// A step with a lower log-probability than this is drawn another way.
const DEEP: f64 = -200.0;
/// Below this, rounding swamps the weights, and the saddle point is the log-probability to many digits.
const HOPELESS: f64 = -1e8;

/// The errors to aim for. Both must be met.
#[derive(Debug, Clone, Copy)]
pub struct Accuracy {
    pub absolute: f64,
    pub relative: f64,
}

impl Accuracy {
    pub const FULL: Self = Self { absolute: 1e-5, relative: 1e-4 };
    /// For figures that are averaged over many cases or resamples.
    pub const ROUGH: Self = Self { absolute: 1.0, relative: 2e-2 };

    /// For a term that has this weight in a sum.
    pub(super) fn for_share(self, weight: f64) -> Self {
        let slack = (0.1 / weight).max(1.0);
        Self {
            absolute: self.absolute * slack,
            relative: (self.relative * slack).min(self.relative.max(5e-3)),
        }
    }
}

/// The log-probability, mean and variance of a standard normal within an interval.
pub(super) fn truncated(limits: Interval) -> [f64; 3] {
    let log = log_normal_gap(limits);
    let [lower, upper] = limits.map(|limit| (log_normal_density(limit) - log).exp());
    let moment = |limit: f64, density: f64| if density > 0.0 { limit * density } else { 0.0 };
    let mean = lower - upper;
    [log, mean, 1.0 + moment(limits[0], lower) - moment(limits[1], upper) - mean * mean]
}

/// One variable, in units of its sd given those before it.
struct Step {
    limits: Interval,
    /// Its regression on the earlier innovations.
    loadings: Vec<f64>,
    /// The mean of its innovation's tilted draws.
    tilt: f64,
    /// Its log-probability and centre at the saddle point.
    log: f64,
    centre: f64,
}

/// A Cholesky factor that takes next the variable with the least probability, and each one's mean.
fn order(
    limits: Vec<Interval>,
    entry: impl Fn(usize, usize) -> f64,
) -> Option<(Vec<Step>, Vec<f64>)> {
    let size = limits.len();
    let mut waiting: Vec<_> = (0..size).map(|index| (index, Vec::with_capacity(size))).collect();
    let (mut steps, mut means) = (Vec::with_capacity(size), Vec::with_capacity(size));
    while !waiting.is_empty() {
        let given = |(index, loadings): &(usize, Vec<f64>)| {
            let (sd, centre) = ((1.0 - dot(loadings, loadings)).sqrt(), dot(loadings, &means));
            (sd, limits[*index].map(|limit| (limit - centre) / sd))
        };
        let logs = waiting.iter().map(|variable| log_normal_gap(given(variable).1));
        let next = logs.enumerate().min_by(|a, b| a.1.total_cmp(&b.1))?.0;
        let (sd, own) = given(&waiting[next]);
        if sd.is_nan() || sd < 1e-7 {
            return None;
        }
        let (index, mut loadings) = waiting.remove(next);
        for (other, theirs) in &mut waiting {
            theirs.push((entry(*other, index) - dot(theirs, &loadings)) / sd);
        }
        loadings.iter_mut().for_each(|loading| *loading /= sd);
        let limits = limits[index].map(|limit| limit / sd);
        steps.push(Step { limits, loadings, tilt: 0.0, log: 0.0, centre: 0.0 });
        means.push(truncated(own)[1]);
    }
    Some((steps, means))
}

/// Sets the tilts, and gives the log weight at the saddle point.
///
/// There each innovation's mean, less its tilt, is m = mean(interval - (LL' - I)m), which Newton's
/// method solves. Any tilt gives the right integral, so it need not be exact.
fn tilt(steps: &mut [Step], mut means: Vec<f64>) -> f64 {
    let size = steps.len();
    let loading = |i: usize, j: usize| steps[i].loadings.get(j).copied().unwrap_or(0.0);
    let coupling = Mat::from_fn(size, size, |i, j| {
        dot(&steps[i].loadings, &steps[j].loadings) + loading(i.max(j), i.min(j))
    });
    let visit = |means: &[f64]| {
        let shifted =
            |i: usize| steps[i].limits.map(|limit| limit - dot(coupling.col_as_slice(i), means));
        let moments: Vec<[f64; 3]> = (0..size).map(|i| truncated(shifted(i))).collect();
        let miss: f64 =
            moments.iter().zip(means).map(|(moments, mean)| (moments[1] - mean).powi(2)).sum();
        (moments, miss)
    };
    let (mut moments, mut miss) = visit(&means);
    for _ in 0..40 {
        if miss < 1e-4 {
            break;
        }
        let response = |i: usize| (1.0 - moments[i][2]).clamp(1e-9, 1.0).recip();
        let matrix = Mat::from_fn(size, size, |i, j| {
            coupling[(i, j)] + if i == j { response(i) } else { 0.0 }
        });
        let Ok(factor) = matrix.llt(Side::Lower) else { break };
        let step = factor.solve(Col::from_fn(size, |i| (moments[i][1] - means[i]) * response(i)));
        let attempt = |halvings: i32| {
            let moved: Vec<f64> =
                (0..size).map(|i| means[i] + 0.5f64.powi(halvings) * step[i]).collect();
            Some((visit(&moved), moved)).filter(|((_, next), _)| *next < miss)
        };
        let Some(better) = (0..20).find_map(attempt) else { break };
        ((moments, miss), means) = better;
    }
    let tilts: Vec<f64> =
        (0..size).map(|j| (j + 1..size).map(|i| loading(i, j) * means[i]).sum()).collect();
    let mut saddle = 0.0;
    for (i, step) in steps.iter_mut().enumerate() {
        (step.tilt, step.log, step.centre) =
            (tilts[i], moments[i][0], dot(coupling.col_as_slice(i), &means));
        saddle += step.log - step.tilt * (0.5 * step.tilt + means[i]);
    }
    saddle
}

pub fn log_probability(
    limits: Vec<Interval>,
    entry: impl Fn(usize, usize) -> f64,
    accuracy: Accuracy,
    job: Job,
) -> Result<f64> {
    let Some((mut steps, means)) = order(limits, entry) else { return Ok(f64::NAN) };
    let saddle = tilt(&mut steps, means);
    if saddle.is_nan() || saddle < HOPELESS {
        return Ok(saddle.max(f64::NEG_INFINITY));
    }
    let mut draws = vec![Block::default(); steps.len()];
    let mut sweep = |first: f64, spacing: f64| {
        ARCH.dispatch(Sweep { steps: &steps, saddle, first, spacing, draws: &mut draws })
    };
    let [mut total, squares] = sweep(0.0, (BLOCK_ROWS as f64).recip());
    let spread = (BLOCK_ROWS as f64 * squares / (total * total) - 1.0).max(0.0).sqrt();
    let (mut points, mut change) = (BLOCK_ROWS, 0.0);
    loop {
        job.check()?;
        let estimate = total / points as f64;
        // Two lattices can agree by chance, so the spread of the weights sets a floor on the error.
        let error = f64::max(change, spread * error_per_spread(points, steps.len()));
        let is_enough =
            error < accuracy.relative && error * estimate * saddle.exp() < accuracy.absolute;
        if is_enough || points == MOST_POINTS || estimate.is_nan() {
            return Ok(saddle + estimate.ln());
        }
        let spacing = (points as f64).recip();
        let between = (0..points)
            .step_by(BLOCK_ROWS)
            .map(|first| sweep((first as f64 + 0.5) * spacing, spacing)[0]);
        total += between.sum::<f64>();
        points *= 2;
        change = 0.25 * (total / points as f64 / estimate - 1.0).abs();
    }
}

/// A lattice's usual relative error, over the relative sd of its weights.
fn error_per_spread(points: usize, dimensions: usize) -> f64 {
    0.15 * (dimensions - 1) as f64 / points as f64
}

/// The sum of the weights over the saddle point's, and of their squares, for a block of points.
struct Sweep<'a> {
    steps: &'a [Step],
    saddle: f64,
    first: f64,
    spacing: f64,
    draws: &'a mut [Block],
}

impl WithSimd for Sweep<'_> {
    type Output = [f64; 2];

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> [f64; 2] {
        const ROUND: f64 = 6_755_399_441_055_744.0;
        let span = Span::new(simd, BLOCK_ROWS);
        let places = Block(std::array::from_fn(|i| self.first + i as f64 * self.spacing));
        let start: f64 = self.steps.iter().map(|step| step.log - 0.5 * step.tilt * step.tilt).sum();
        let (mut products, mut logs) =
            (Block([1.0; BLOCK_ROWS]), Block([start - self.saddle; BLOCK_ROWS]));
        for (j, step) in self.steps.iter().enumerate() {
            // An interval is turned to lie mostly below zero, where its ends do not cancel.
            let [lower, upper] = step.limits;
            let is_turned = lower - step.centre > step.centre - upper;
            let (side, lower, upper) =
                if is_turned { (-1.0, -upper, -lower) } else { (1.0, lower, upper) };
            let (usual, offset) =
                ((-step.log).exp(), ((j + 1) as f64 * 0.618_033_988_749_895).fract());
            let (earlier, rest) = self.draws.split_at_mut(j);
            for at in span {
                let mut centre = span.splat(step.tilt);
                for (draws, &loading) in earlier.iter().zip(&step.loadings) {
                    centre = draws.get(at).mul_add(span.splat(loading), centre);
                }
                let (bottom, top) = (centre * -side + lower, centre * -side + upper);
                // Folding the lattice like a tent makes the integrand periodic.
                let turns = places.get(at) * f64::from(LATTICE[j]) + offset;
                let share = (turns - (turns + ROUND - ROUND)).abs() * 2.0;
                let draw = if step.log < DEEP {
                    // This far out the normal's tail underflows, and is all but exponential.
                    let rate = (-top).at_least(1.0);
                    let floor = (rate * (lower - upper).max(-1e3)).exp();
                    let fall = -share.mul_add(-floor + 1.0, floor).ln_positive();
                    let draw = top - fall / rate;
                    products.set(at, products.get(at) * (-floor + 1.0) / rate);
                    logs.set(
                        at,
                        logs.get(at) + fall - draw * draw * 0.5 - (LOG_ROOT_TAU + step.log),
                    );
                    draw
                } else {
                    let floor = match lower.is_finite() {
                        true => below(bottom, density_and_tail(bottom, -690.0).1),
                        false => span.splat(0.0),
                    };
                    let width = (below(top, density_and_tail(top, -690.0).1) - floor).at_least(0.0);
                    products.set(at, products.get(at) * width * usual);
                    if j + 1 == self.steps.len() {
                        continue;
                    }
                    quantile(share.mul_add(width, floor))
                } * side;
                logs.set(at, logs.get(at) - draw * step.tilt);
                rest[0].set(at, draw + step.tilt);
            }
        }
        let (mut total, mut squares) = (span.splat(0.0), span.splat(0.0));
        for at in span {
            let weight = products.get(at) * logs.get(at).exp();
            (total, squares) = (total + weight, weight.mul_add(weight, squares));
        }
        [total.sum(), squares.sum()]
    }
}

/// The normal quantile, to about 1e-8.
#[inline(always)]
fn quantile<S: Simd>(probability: Lanes<S>) -> Lanes<S> {
    let tail = probability.if_below(0.5, probability, -probability + 1.0).at_least(1e-300);
    let t = (tail.ln_positive() * -2.0).sqrt();
    let size = t - (((t + 4.0).recip() - 0.109) * (1.0 / 0.085)).polynomial(QUANTILE);
    probability.if_below(0.5, -size, size)
}
