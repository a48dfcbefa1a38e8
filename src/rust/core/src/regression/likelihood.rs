//! How responses scatter around curves: the description, and its compiled form.

use std::f64::consts::{PI, TAU};
use std::sync::Arc;

use pulp::{Simd, WithSimd};
use rand::{Rng, RngExt};
use serde::Deserialize;

use super::kernel::{Common, Kernel, Shape, mix};
use crate::formula::{Expr, Function, Program, Rows, Slot, Tape, TapeBuilder};
use crate::numerics::simd::{ARCH, Block, Span};

/// Rows that follow the same curve, or the same mixture of two curves.
#[derive(Debug, Clone, Deserialize)]
pub struct Segment {
    pub response: Vec<f64>,
    pub columns: Vec<Vec<f64>>,
    pub components: Vec<Component>,
    pub noise: Noise,
}

#[derive(Debug, Clone, Deserialize)]
pub struct Component {
    pub curve: Expr,
    pub sigma: Expr,
    /// The probability that a row belongs to this component.
    pub share: Expr,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Noise {
    Normal,
    /// The curve is the median, and sigma is on the log scale.
    Lognormal,
    /// A Student t stretched by `1 + skew` above its mode and `1 - skew` below, whose mean is the
    /// curve. Its scale is `sigma * hypot(curve / reference, floor)^power`.
    SkewT {
        df: Expr,
        skew: Expr,
        power: Expr,
        reference: f64,
        floor: f64,
    },
}

impl Segment {
    /// The segment with each parameter replaced by a formula.
    pub(super) fn substitute(&self, parameters: &[Expr]) -> Self {
        let columns: Vec<Expr> = (0..self.columns.len()).map(Expr::Column).collect();
        let mut segment = self.clone();
        let mut formulas: Vec<&mut Expr> = (segment.components.iter_mut())
            .flat_map(|Component { curve, sigma, share }| [curve, sigma, share])
            .collect();
        if let Noise::SkewT { df, skew, power, .. } = &mut segment.noise {
            formulas.extend([df, skew, power]);
        }
        for formula in formulas {
            *formula = formula.substitute(parameters, &columns);
        }
        segment
    }
}

impl Noise {
    /// The log of the normalising constant, and the kernel's further scalars.
    fn record(&self, tape: &mut TapeBuilder) -> (Expr, Option<Shape>) {
        let Self::SkewT { df, skew, power, reference, floor } = self else {
            return ((-0.5 * TAU.ln()).into(), None);
        };
        let log_gamma = |x: Expr| x.apply(Function::LogGamma);
        let log_peak = log_gamma(0.5 * (df + 1.0)) - log_gamma(0.5 * df) - 0.5 * (PI * df).ln();
        // The mean is 2 skew E|T|, and E|T| is 2 df / (df - 1) times the density at the peak.
        let offset = match skew {
            Expr::Constant(0.0) => skew.clone(),
            _ => 4.0 * skew * df / (df - 1.0) * log_peak.exp(),
        };
        let [df, skew, offset, power] = [df, skew, &offset, power].map(|expr| tape.scalar(expr));
        (log_peak, Some(Shape { df, skew, offset, power, reference: *reference, floor: *floor }))
    }
}

#[derive(Debug, Clone)]
struct Part {
    curve: Program,
    kernel: Kernel,
    share: Slot,
}

/// A compiled [`Segment`]. Each thread works on its own clone, and all share the data.
#[derive(Debug, Clone)]
pub(super) struct Likelihood {
    /// The columns, and after them the response on the scale where the scatter adds.
    rows: Arc<Rows>,
    response: usize,
    on_log_scale: bool,
    /// What taking logs of the response adds to the log-likelihood.
    log_jacobian: f64,
    parts: Vec<Part>,
    mixed: Block,
    shares: [Block; 2],
}

/// Each row's own values at one parameter vector.
#[derive(Default)]
pub(super) struct Pointwise {
    pub log_likelihood: Vec<f64>,
    /// The probability of the first component, given the response.
    pub membership: Vec<f64>,
    /// Each component's curve, on the scale where the scatter adds.
    pub means: [Vec<f64>; 2],
}

impl Likelihood {
    pub fn new(segment: &Segment, tape: &mut TapeBuilder) -> Self {
        assert!(matches!(segment.components.len(), 1 | 2), "a segment has one or two components");
        let on_log_scale = matches!(segment.noise, Noise::Lognormal);
        let response: Vec<f64> =
            segment.response.iter().map(|&y| if on_log_scale { y.ln() } else { y }).collect();
        let (log_peak, shape) = segment.noise.record(tape);
        let compile = |Component { curve, sigma, share }: &Component| {
            let common = Common {
                constant: tape.scalar(&(&log_peak + share.ln())),
                log_sigma: tape.scalar(&sigma.ln()),
            };
            Part {
                curve: tape.program(&if on_log_scale { curve.ln() } else { curve.clone() }),
                kernel: Kernel::new(common, shape),
                share: tape.scalar(share),
            }
        };
        let columns = segment.columns.iter().chain([&response]).map(Vec::as_slice);
        let sum = response.iter().sum::<f64>();
        Self {
            rows: Arc::new(Rows::new(response.len(), columns)),
            response: segment.columns.len(),
            on_log_scale,
            log_jacobian: if on_log_scale { -sum } else { 0.0 },
            parts: segment.components.iter().map(compile).collect(),
            mixed: Block::default(),
            shares: Default::default(),
        }
    }

    /// The log-likelihood. Its derivatives are seeded on the tape.
    #[inline(always)]
    pub fn total<S: Simd>(&mut self, simd: S, tape: &mut Tape) -> f64 {
        let mut total = self.log_jacobian;
        for block in 0..self.rows.block_count() {
            let span = Span::new(simd, self.rows.block_len(block));
            self.forward(span, block, tape);
            let (response, counts) =
                (self.rows.column(self.response, block), self.rows.presence(block));
            let (log_density, mut sum) = (self.log_density(), span.splat(0.0));
            for at in span {
                sum = log_density.get(at).mul_add(counts.get(at), sum);
            }
            total += sum.sum();
            let is_mixture = self.parts.len() == 2;
            for (part, share) in self.parts.iter_mut().zip(&self.shares) {
                let weights = if is_mixture { share } else { counts };
                part.kernel.backward(span, response, part.curve.result(), weights, tape);
                part.curve.backward(span, &self.rows, block, tape);
            }
        }
        total
    }

    #[inline(always)]
    fn forward<S: Simd>(&mut self, span: Span<S>, block: usize, tape: &Tape) {
        let response = self.rows.column(self.response, block);
        for part in &mut self.parts {
            part.curve.forward(span, &self.rows, block, tape);
            part.kernel.forward(span, response, part.curve.result().0, tape);
        }
        if let [first, second] = &self.parts[..] {
            let densities = [&first.kernel.log_density, &second.kernel.log_density];
            mix(span, densities, self.rows.presence(block), &mut self.mixed, &mut self.shares);
        }
    }

    #[inline(always)]
    fn log_density(&self) -> &Block {
        if let [only] = &self.parts[..] { &only.kernel.log_density } else { &self.mixed }
    }

    pub fn pointwise(&mut self, tape: &Tape) -> Pointwise {
        ARCH.dispatch(EachRow(self, tape))
    }

    /// A random response for each row.
    pub fn simulate(&mut self, tape: &Tape, rng: &mut impl Rng) -> Vec<f64> {
        let means = self.pointwise(tape).means;
        let first_share = tape.value(self.parts[0].share);
        let draw = |row: usize| {
            let part = usize::from(self.parts.len() == 2 && rng.random::<f64>() >= first_share);
            let value = self.parts[part].kernel.draw(means[part][row], tape, rng);
            if self.on_log_scale { value.exp() } else { value }
        };
        (0..self.rows.count()).map(draw).collect()
    }
}

struct EachRow<'a>(&'a mut Likelihood, &'a Tape);

impl WithSimd for EachRow<'_> {
    type Output = Pointwise;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Pointwise {
        let Self(likelihood, tape) = self;
        let mut rows = Pointwise::default();
        for block in 0..likelihood.rows.block_count() {
            let len = likelihood.rows.block_len(block);
            likelihood.forward(Span::new(simd, len), block, tape);
            let response = &likelihood.rows.column(likelihood.response, block).0[..len];
            let unlogged =
                |(value, y): (&f64, &f64)| if likelihood.on_log_scale { value - y } else { *value };
            rows.log_likelihood
                .extend(likelihood.log_density().0.iter().zip(response).map(unlogged));
            let first = match likelihood.parts.len() {
                1 => likelihood.rows.presence(block),
                _ => &likelihood.shares[0],
            };
            rows.membership.extend_from_slice(&first.0[..len]);
            for (means, part) in rows.means.iter_mut().zip(&mut likelihood.parts) {
                means.extend_from_slice(&part.curve.result().0.0[..len]);
            }
        }
        rows
    }
}
