//! Rectangles in two dimensions, a block at a time, with their derivatives.
//!
//! The derivative of a corner's probability in the correlation is the density there (Plackett 1954).
//! So a rectangle is the product of its margins plus an integral over the correlation. That is taken
//! in t = tan(asin(r) / 2), where the integrand is smooth and needs no sine.

use std::f64::consts::FRAC_1_PI;

use pulp::{Simd, WithSimd};

use super::{Interval, Scales, below, density_and_tail, tail};
use crate::numerics::simd::{ARCH, BLOCK_ROWS, Block, Lanes, Span};
use crate::numerics::special::{MOST_LEGENDRE_NODES, gauss_legendre};

/// Further than this, a limit is as good as infinite.
const FAR: f64 = 40.0;
/// The log of a term that is negligible, yet whose products do not underflow, which is slow.
const FLOOR: f64 = -150.0;
/// The sum is good to about 1e-16, so smaller probabilities than this are found another way.
const SMALL: f64 = 1e-8;

#[derive(Default)]
pub struct Pairs {
    /// The first variable's lower and upper limits, and then the second's.
    limits: [Block; 4],
    correlation: Block,
    count: usize,
}

#[derive(Default)]
pub struct PairMeasures {
    pub log_probability: Block,
    /// Its derivatives in the four limits, and in the correlation.
    pub gradient: [Block; 5],
}

impl Pairs {
    pub fn clear(&mut self) {
        self.count = 0;
    }

    /// There is room for [`BLOCK_ROWS`].
    #[inline]
    pub fn push(&mut self, first: Interval, second: Interval, correlation: f64) {
        debug_assert!(self.count < BLOCK_ROWS);
        for (block, limit) in self.limits.iter_mut().zip(first.into_iter().chain(second)) {
            block.0[self.count] = limit;
        }
        self.correlation.0[self.count] = correlation;
        self.count += 1;
    }

    /// An empty rectangle has a log-probability of minus infinity, and a gradient that means nothing.
    pub fn measure(&self, scales: &Scales, measures: &mut PairMeasures) {
        let strongest = crate::numerics::dense::largest_size(&self.correlation.0[..self.count]);
        let nodes = nodes_for(strongest);
        let rule = gauss_legendre(nodes.min(MOST_LEGENDRE_NODES));
        ARCH.dispatch(Kernel { pairs: self, scales, rule, measures });
        for row in 0..self.count {
            let correlation = self.correlation.0[row];
            let is_exact =
                nodes <= MOST_LEGENDRE_NODES || nodes_for(correlation.abs()) <= MOST_LEGENDRE_NODES;
            let limits = self.limits.each_ref().map(|block| block.0[row]);
            let is_open = limits[0] < limits[1] && limits[2] < limits[3];
            if !(is_exact && is_open && measures.log_probability.0[row] > SMALL.ln()) {
                let (log, gradient) = tail::measure(limits, correlation, scales);
                measures.log_probability.0[row] = log;
                measures
                    .gradient
                    .iter_mut()
                    .zip(gradient)
                    .for_each(|(block, partial)| block.0[row] = partial);
            }
        }
    }
}

/// Gauss-Legendre converges at a rate set by how near the integral comes to its singularity at t = 1.
fn nodes_for(correlation: f64) -> usize {
    if correlation == 0.0 {
        return 0;
    }
    let reach = correlation / (1.0 + (1.0 - correlation * correlation).sqrt());
    (19.0 / (2.0 / reach - 1.0).acosh() + 3.0).min(1e6) as usize
}

struct Kernel<'a> {
    pairs: &'a Pairs,
    scales: &'a Scales,
    rule: &'a [(f64, f64)],
    measures: &'a mut PairMeasures,
}

/// Φ(upper) - Φ(lower), and the densities at the two.
#[inline(always)]
fn gap<S: Simd>(lower: Lanes<S>, upper: Lanes<S>) -> (Lanes<S>, [Lanes<S>; 2]) {
    let ((at_lower, beyond_lower), (at_upper, beyond_upper)) =
        (density_and_tail(lower, FLOOR), density_and_tail(upper, FLOOR));
    let probability =
        lower.if_below(0.0, below(upper, beyond_upper) - beyond_lower, beyond_lower - beyond_upper);
    (probability, [at_lower, at_upper])
}

impl WithSimd for Kernel<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let span = Span::new(simd, self.pairs.count);
        let (zero, one) = (span.splat(0.0), span.splat(1.0));
        for at in span {
            let rho = self.pairs.correlation.get(at);
            let (sign, root) = (rho.if_below(0.0, -one, one), ((one - rho) * (one + rho)).sqrt());
            let (reach, steep) = (rho.abs() / (root + 1.0), root.recip());
            let (mut probability, mut gradient) = (zero, [zero; 5]);
            for &(scale, weight) in &self.scales.0 {
                let mut x = [zero; 4];
                for (x, limit) in x.iter_mut().zip(&self.pairs.limits) {
                    *x = -(-(limit.get(at) * scale).at_least(-FAR)).at_least(-FAR);
                }
                let ((first, first_edges), (second, second_edges)) =
                    (gap(x[0], x[1]), gap(x[2], x[3]));

                // A negative correlation is a positive one with the second variable reversed.
                let (mut squares, mut products, mut integral) = ([zero; 4], [zero; 4], zero);
                for corner in 0..4 {
                    let (h, k) = (x[corner / 2], x[2 + corner % 2] * sign);
                    (squares[corner], products[corner]) = ((h - k) * (h - k) * -0.5, h * k);
                }
                for &(node, share) in self.rule {
                    let t = reach * node;
                    let (sum, fall, rise) = (t.mul_add(t, one), one - t, one + t);
                    let shared = (sum * fall * rise).recip();
                    // 1 / cos θ, and 1 / (1 + sin θ).
                    let secant = sum * sum * shared;
                    let (sharp, ease) = (secant * secant, secant * fall * fall * sum * shared);
                    let mut terms = [zero; 4];
                    for corner in 0..4 {
                        terms[corner] = (squares[corner] * sharp - products[corner] * ease)
                            .at_least(FLOOR)
                            .exp();
                    }
                    integral += (terms[0] - terms[1] - terms[2] + terms[3])
                        * (fall * rise * shared * share);
                }
                probability += first.mul_add(second, integral * reach * sign * FRAC_1_PI) * weight;

                for edge in 0..4 {
                    let (other, side) =
                        (2 - edge / 2 * 2, if edge % 2 == 0 { -weight } else { weight });
                    let density =
                        if edge < 2 { first_edges[edge] } else { second_edges[edge - 2] } * side;
                    let centre = rho * x[edge];
                    let (along, ends) =
                        gap((x[other] - centre) * steep, (x[other + 1] - centre) * steep);
                    gradient[edge] += density * along * scale;
                    if edge < 2 {
                        gradient[4] += density * (ends[1] - ends[0]) * steep;
                    }
                }
            }
            let probability = probability.at_least(0.5 * SMALL);
            self.measures.log_probability.set(at, probability.ln_positive());
            let inverse = probability.recip();
            for (block, partial) in self.measures.gradient.iter_mut().zip(gradient) {
                block.set(at, partial * inverse);
            }
        }
    }
}
