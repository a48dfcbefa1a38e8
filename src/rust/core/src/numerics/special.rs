//! Special functions, in forms that keep their accuracy in the tails.

use std::f64::consts::{FRAC_1_SQRT_2, PI};
use std::sync::OnceLock;

use statrs::function::gamma::digamma;

/// ln(2π) / 2
pub const LOG_ROOT_TAU: f64 = 0.918_938_533_204_672_8;

/// ln Γ(x) less Stirling's approximation (x - 1/2) ln x - x + ln(2π)/2, and its derivative.
pub fn stirling_error(x: f64) -> [f64; 2] {
    if x < 15.0 {
        let log = x.ln();
        return [libm::lgamma(x) - (x - 0.5) * log + x - LOG_ROOT_TAU, digamma(x) - log + 0.5 / x];
    }
    const SERIES: [f64; 5] = [1.0 / 12.0, -1.0 / 360.0, 1.0 / 1260.0, -1.0 / 1680.0, 1.0 / 1188.0];
    let step = (x * x).recip();
    let [value, derivative] =
        SERIES.iter().enumerate().rev().fold([0.0; 2], |[value, derivative], (k, c)| {
            [value * step + c, derivative * step - (2 * k + 1) as f64 * c]
        });
    [value / x, derivative * step]
}

pub fn log_normal_density(z: f64) -> f64 {
    -0.5 * z * z - LOG_ROOT_TAU
}

/// ln Φ(z) and ln Φ(-z).
pub fn log_normal_tails(z: f64) -> [f64; 2] {
    let small = 0.5 * libm::erfc(z.abs() * FRAC_1_SQRT_2);
    let log_small = if z.abs() < 35.0 {
        small.ln()
    } else {
        // Laplace's continued fraction for Mills's ratio, where the tail itself would underflow.
        let hazard = (1..=8).rev().fold(z.abs(), |rest, k| z.abs() + f64::from(k) / rest);
        log_normal_density(z) - hazard.ln()
    };
    let log_large = (-small).ln_1p();
    if z < 0.0 { [log_small, log_large] } else { [log_large, log_small] }
}

/// The upper tail of the F distribution.
pub fn f_tail(statistic: f64, first: f64, second: f64) -> f64 {
    let share = second / (second + first * statistic.max(0.0));
    statrs::function::beta::checked_beta_reg(0.5 * second, 0.5 * first, share).unwrap_or(0.0)
}

/// Nodes and weights that integrate against the standard normal density (Golub and Welsch).
pub fn gauss_hermite(count: usize) -> Vec<(f64, f64)> {
    let jacobi =
        faer::Mat::from_fn(count, count, |i, j| if i == j + 1 { (i as f64).sqrt() } else { 0.0 });
    let (nodes, _) = super::dense::eigen(jacobi.as_ref());
    // From the polynomials, since an eigenvector loses the relative accuracy of a tiny weight.
    let weight = |node: f64| {
        let (mut before, mut here, mut squares) = (0.0, 1.0, 0.0);
        for k in 0..count {
            squares += here * here;
            let next = (node * here - (k as f64).sqrt() * before) / (k as f64 + 1.0).sqrt();
            (before, here) = (here, next);
        }
        1.0 / squares
    };
    let symmetric = nodes.iter().zip(nodes.iter().rev()).map(|(up, down)| 0.5 * (up - down));
    symmetric.map(|node| (node, weight(node))).collect()
}

pub const MOST_LEGENDRE_NODES: usize = 128;

/// Nodes and weights that integrate over 0 to 1, by Newton's method on Legendre's polynomial.
pub fn gauss_legendre(count: usize) -> &'static [(f64, f64)] {
    static RULES: [OnceLock<Vec<(f64, f64)>>; MOST_LEGENDRE_NODES + 1] =
        [const { OnceLock::new() }; MOST_LEGENDRE_NODES + 1];
    let node = |index: usize| {
        let (mut x, mut derivative) =
            ((PI * (index as f64 + 0.75) / (count as f64 + 0.5)).cos(), 0.0);
        for _ in 0..8 {
            let next = |(before, here): (f64, f64), k: f64| {
                (here, ((2.0 * k - 1.0) * x * here - (k - 1.0) * before) / k)
            };
            let (before, here) = (1..=count).map(|k| k as f64).fold((0.0, 1.0), next);
            derivative = count as f64 * (before - x * here) / (1.0 - x * x);
            x -= here / derivative;
        }
        (0.5 * (1.0 + x), ((1.0 - x * x) * derivative * derivative).recip())
    };
    RULES[count].get_or_init(|| (0..count).map(node).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stirlings_error_is_continuous_and_right_at_one() {
        let ([below, derivative_below], [above, derivative_above]) =
            (stirling_error(15.0 - 1e-12), stirling_error(15.0));
        assert!(
            (below - above).abs() < 1e-13 && (derivative_below - derivative_above).abs() < 1e-12
        );
        assert!((stirling_error(1.0)[0] - (1.0 - LOG_ROOT_TAU)).abs() < 1e-15);
    }

    #[test]
    fn normal_tails_match_r() {
        // pnorm(c(-1, -40), log.p = TRUE)
        assert!((log_normal_tails(-1.0)[0] + 1.841_021_645_009_263_6).abs() < 1e-14);
        assert!((log_normal_tails(40.0)[1] + 804.608_442_013_753_8).abs() < 1e-11);
    }

    #[test]
    fn the_hermite_rule_gives_normal_moments() {
        for count in [3, 9, 100] {
            let rule = gauss_hermite(count);
            for (power, moment) in [(0, 1.0), (1, 0.0), (2, 1.0), (4, 3.0)] {
                let total: f64 = rule.iter().map(|(z, weight)| weight * z.powi(power)).sum();
                assert!((total - moment).abs() < 1e-12);
            }
        }
    }
}
