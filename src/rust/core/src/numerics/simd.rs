//! Arithmetic on as many numbers at once as the processor allows, with `exp` and `ln`.
//!
//! Everything is `inline(always)`: code gets the wide instructions only where it is inlined into
//! the function that pulp compiled for them.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};
use std::ops::{Add, AddAssign, Div, Mul, Neg, Sub};
use std::sync::LazyLock;

use pulp::{Arch, Simd, bytemuck};

/// The widest instructions available, or none where `DIMORPHIA_PORTABLE` is set.
pub static ARCH: LazyLock<Arch> = LazyLock::new(|| {
    if std::env::var_os("DIMORPHIA_PORTABLE").is_some() { Arch::Scalar } else { Arch::new() }
});

/// Rows are worked in blocks of this many, so that all temporaries stay in the first cache.
pub const BLOCK_ROWS: usize = 128;

#[derive(Debug, Clone)]
#[repr(align(64))]
pub struct Block(pub [f64; BLOCK_ROWS]);

impl Default for Block {
    fn default() -> Self {
        Self([0.0; BLOCK_ROWS])
    }
}

impl Block {
    /// Cuts values into blocks, and fills the last one with `padding`.
    pub fn split(values: &[f64], padding: f64) -> Vec<Self> {
        let fill = |chunk: &[f64]| {
            let mut block = Self([padding; BLOCK_ROWS]);
            block.0[..chunk.len()].copy_from_slice(chunk);
            block
        };
        values.chunks(BLOCK_ROWS).map(fill).collect()
    }

    #[inline(always)]
    pub fn get<S: Simd>(&self, at: Position<S>) -> Lanes<S> {
        Lanes(at.simd, S::as_simd_f64s(&self.0).0[at.index])
    }

    #[inline(always)]
    pub fn set<S: Simd>(&mut self, at: Position<S>, value: Lanes<S>) {
        S::as_mut_simd_f64s(&mut self.0).0[at.index] = value.1;
    }
}

/// The place of one vector in a block.
#[derive(Clone, Copy)]
pub struct Position<S> {
    simd: S,
    index: usize,
}

/// The vectors that cover the rows in use of a block.
#[derive(Clone, Copy)]
pub struct Span<S> {
    simd: S,
    index: usize,
    end: usize,
}

impl<S: Simd> Span<S> {
    #[inline(always)]
    pub fn new(simd: S, rows: usize) -> Self {
        Self { simd, index: 0, end: rows.min(BLOCK_ROWS).div_ceil(S::F64_LANES) }
    }

    #[inline(always)]
    pub fn splat(self, value: f64) -> Lanes<S> {
        Lanes(self.simd, self.simd.splat_f64s(value))
    }
}

impl<S: Simd> Iterator for Span<S> {
    type Item = Position<S>;

    #[inline(always)]
    fn next(&mut self) -> Option<Position<S>> {
        if self.index >= self.end {
            return None;
        }
        self.index += 1;
        Some(Position { simd: self.simd, index: self.index - 1 })
    }
}

/// One register of numbers.
#[derive(Clone, Copy)]
pub struct Lanes<S: Simd>(S, S::f64s);

macro_rules! lane_operator {
    ($operator:ident, $method:ident, $instruction:ident) => {
        impl<S: Simd> $operator for Lanes<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0, self.0.$instruction(self.1, other.1))
            }
        }

        impl<S: Simd> $operator<f64> for Lanes<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: f64) -> Self {
                self.$method(self.like(other))
            }
        }
    };
}

lane_operator!(Add, add, add_f64s);
lane_operator!(Sub, sub, sub_f64s);
lane_operator!(Mul, mul, mul_f64s);
lane_operator!(Div, div, div_f64s);

impl<S: Simd> AddAssign for Lanes<S> {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl<S: Simd> Neg for Lanes<S> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        Self(self.0, self.0.neg_f64s(self.1))
    }
}

/// 2^52: adding it leaves a small number's integer part in the low bits.
const INTEGER_SHIFT: f64 = 4_503_599_627_370_496.0;
const EXPONENT_BIAS: f64 = 1023.0;
/// ln 2 in two parts, the first short enough that its product with an exponent is exact.
const LN_2_HIGH: f64 = 0.693_147_180_369_123_8;
const LN_2_LOW: f64 = 1.908_214_929_270_587_7e-10;

/// 1/k!, for k from 0.
const EXP_SERIES: [f64; 13] = {
    let mut terms = [1.0; 13];
    let mut k = 1;
    while k < terms.len() {
        terms[k] = terms[k - 1] / k as f64;
        k += 1;
    }
    terms
};

/// 2/(2k + 1), for k from 0.
const ATANH_SERIES: [f64; 10] = {
    let mut terms = [0.0; 10];
    let mut k = 0;
    while k < terms.len() {
        terms[k] = 2.0 / (2 * k + 1) as f64;
        k += 1;
    }
    terms
};

/// Φ(-x) exp(x²/2) / t as a polynomial in 2t - 1, where t = 4/(4 + x). It is a least-squares fit at
/// Chebyshev's points, with a relative error under 3e-12 for every positive x.
const TAIL_SERIES: [f64; 16] = [
    1.888_212_826_035_501e-1,
    1.519_741_604_910_252e-1,
    9.678_435_024_018_894e-2,
    4.663_046_462_263_815e-2,
    1.509_914_247_052_163e-2,
    1.885_044_894_154_605e-3,
    -8.699_121_554_169_76e-4,
    -4.076_870_410_201_927e-4,
    3.328_868_730_479_041e-5,
    5.770_616_624_466_42e-5,
    -3.626_481_877_863_358e-7,
    -8.640_904_445_079_273e-6,
    1.731_353_371_964_696e-8,
    1.301_567_878_985_349e-6,
    -2.146_188_533_669_604e-8,
    -1.348_473_101_064_461e-7,
];

impl<S: Simd> Lanes<S> {
    /// Φ(-|x|): the standard normal probability beyond x, on its own side.
    #[inline(always)]
    pub fn normal_tail(self) -> Self {
        let t = (self.abs() * 0.25 + 1.0).recip();
        (self * self * -0.5).exp() * t * (t * 2.0 - 1.0).polynomial(TAIL_SERIES)
    }

    #[inline(always)]
    pub fn like(self, value: f64) -> Self {
        Self(self.0, self.0.splat_f64s(value))
    }

    /// `self * factor + term`, fused where the processor can.
    #[inline(always)]
    pub fn mul_add(self, factor: Self, term: Self) -> Self {
        Self(self.0, self.0.mul_add_e_f64s(self.1, factor.1, term.1))
    }

    #[inline(always)]
    pub fn recip(self) -> Self {
        self.like(1.0) / self
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        // pulp's own calls a function that it does not mark for inlining.
        Self(self.0, self.0.and_f64s(self.1, self.like(f64::from_bits(u64::MAX >> 1)).1))
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        Self(self.0, self.0.sqrt_f64s(self.1))
    }

    /// `then` in the lanes below `bound`, and `otherwise` in the rest, NaNs included.
    #[inline(always)]
    pub fn if_below(self, bound: f64, then: Self, otherwise: Self) -> Self {
        let below = self.0.less_than_f64s(self.1, self.like(bound).1);
        Self(self.0, self.0.select_f64s(below, then.1, otherwise.1))
    }

    /// Raises lower values to `floor`, and keeps NaNs.
    #[inline(always)]
    pub fn at_least(self, floor: f64) -> Self {
        self.if_below(floor, self.like(floor), self)
    }

    #[inline(always)]
    pub fn sum(self) -> f64 {
        self.0.reduce_sum_f64s(self.1)
    }

    /// Applies a scalar function lane by lane.
    #[inline(always)]
    pub fn map(mut self, function: impl Fn(f64) -> f64) -> Self {
        for lane in bytemuck::cast_slice_mut::<_, f64>(std::slice::from_mut(&mut self.1)) {
            *lane = function(*lane);
        }
        self
    }

    /// pulp has no 64-bit shifts, but the compiler turns this loop into them.
    #[inline(always)]
    fn map_bits(self, function: impl Fn(u64) -> u64) -> Self {
        self.map(
            #[inline(always)]
            |x| f64::from_bits(function(x.to_bits())),
        )
    }

    /// Horner's rule on the even and odd terms apart, which halves the chain of dependencies.
    #[inline(always)]
    pub fn polynomial<const N: usize>(self, terms: [f64; N]) -> Self {
        let square = self * self;
        let mut sums = [self; 2];
        for k in (0..N).rev() {
            let term = self.like(terms[k]);
            sums[k % 2] = if k + 2 >= N { term } else { sums[k % 2].mul_add(square, term) };
        }
        sums[1].mul_add(self, sums[0])
    }

    /// The exponential, held within e^±690 so that a saturated sigmoid keeps a finite gradient.
    #[inline(always)]
    pub fn exp(self) -> Self {
        let x = -(-self.at_least(-690.0)).at_least(-690.0);
        let shift = INTEGER_SHIFT + EXPONENT_BIAS;
        let shifted = x.mul_add(x.like(LOG2_E), x.like(shift));
        let exponent = shifted - shift;
        let rest = exponent.mul_add(x.like(-LN_2_LOW), exponent.mul_add(x.like(-LN_2_HIGH), x));
        rest.polynomial(EXP_SERIES)
            * shifted.map_bits(
                #[inline(always)]
                |bits| bits << 52,
            )
    }

    /// The logarithm of numbers known to be positive and finite.
    ///
    /// With x = 2^e m and m near 1, ln x = e ln 2 + 2 atanh((m - 1)/(m + 1)).
    #[inline(always)]
    pub fn ln_positive(self) -> Self {
        const LOWEST: u64 = FRAC_1_SQRT_2.to_bits();
        const FRACTION: u64 = (1 << 52) - 1;
        let moved = self.map_bits(
            #[inline(always)]
            |bits| bits.wrapping_add(1f64.to_bits() - LOWEST),
        );
        let biased = moved.map_bits(
            #[inline(always)]
            |bits| (bits >> 52) | INTEGER_SHIFT.to_bits(),
        );
        let mantissa = moved.map_bits(
            #[inline(always)]
            |bits| (bits & FRACTION) + LOWEST,
        );
        let ratio = (mantissa - 1.0) / (mantissa + 1.0);
        let exponent = biased - (INTEGER_SHIFT + EXPONENT_BIAS);
        // Zero for a finite input and NaN otherwise, so that a fault upstream is not hidden.
        let fault = self * 0.0;
        let whole = exponent.mul_add(self.like(LN_2), fault);
        ratio.mul_add((ratio * ratio).polynomial(ATANH_SERIES), whole)
    }

    /// The logarithm: NaN for a negative number, and `at_zero` for zero.
    #[inline(always)]
    pub fn ln(self, at_zero: f64) -> Self {
        let outside = self.if_below(0.0, self.like(f64::NAN), self.like(at_zero));
        self.if_below(f64::MIN_POSITIVE, outside, self.ln_positive())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::RngExt;

    struct ExpAndLn<'a>(&'a Block);

    impl pulp::WithSimd for ExpAndLn<'_> {
        type Output = [Block; 2];

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) -> [Block; 2] {
            let [mut exp, mut ln] = <[Block; 2]>::default();
            for at in Span::new(simd, BLOCK_ROWS) {
                exp.set(at, self.0.get(at).exp());
                ln.set(at, self.0.get(at).ln(f64::NEG_INFINITY));
            }
            [exp, ln]
        }
    }

    #[test]
    fn exp_and_ln_match_the_standard_library() {
        let mut rng = crate::Job::for_test(1).rng();
        let close = |ours: f64, exact: f64| (ours - exact).abs() <= 1e-15 * exact.abs();
        for arch in [Arch::new(), Arch::Scalar] {
            for width in [1e-6, 0.5, 5.0, 680.0].repeat(50) {
                let logs = Block(std::array::from_fn(|_| rng.random_range(-width..width)));
                let [exp, _] = arch.dispatch(ExpAndLn(&logs));
                let [_, ln] = arch.dispatch(ExpAndLn(&exp));
                for i in 0..BLOCK_ROWS {
                    assert!(close(exp.0[i], logs.0[i].exp()), "exp({})", logs.0[i]);
                    assert!(close(ln.0[i], exp.0[i].ln()), "ln({})", exp.0[i]);
                }
            }
        }
    }

    #[test]
    fn the_normal_tail_matches_erfc() {
        let span = Span::new(pulp::Scalar::new(), 1);
        for x in (-360..360).map(|step| f64::from(step) / 10.0) {
            let exact = 0.5 * libm::erfc(x.abs() * FRAC_1_SQRT_2);
            assert!((span.splat(x).normal_tail().sum() / exact - 1.0).abs() < 1e-11, "{x}");
        }
    }

    #[test]
    fn edges_saturate_or_give_nan() {
        let edges = &Block::split(&[f64::NAN, -1.0, 0.0, 1e4, -1e4], 1.0)[0];
        for arch in [Arch::new(), Arch::Scalar] {
            let [exp, ln] = arch.dispatch(ExpAndLn(edges));
            assert!(exp.0[0].is_nan() && ln.0[0].is_nan() && ln.0[1].is_nan());
            assert_eq!((exp.0[2], ln.0[2]), (1.0, f64::NEG_INFINITY));
            assert!(exp.0[3].is_finite() && exp.0[3] > 1e299);
            assert!(exp.0[4] > 0.0 && exp.0[4] < 1e-299);
        }
    }
}
