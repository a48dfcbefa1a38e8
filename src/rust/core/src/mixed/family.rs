//! Distributions and links: one row's log-likelihood, and its derivatives in the linear predictor.

use std::f64::consts::{FRAC_1_PI, PI};

use serde::Deserialize;

use crate::numerics::special::{log_normal_density, log_normal_tails};
use crate::numerics::stats::logit;

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Distribution {
    Binomial,
    Poisson,
    /// Its dispersion is 1/θ.
    NegativeBinomial,
    Gaussian,
    Gamma,
    InverseGaussian,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Link {
    Logit,
    Probit,
    Cloglog,
    Cauchit,
    Log,
    /// η is the mean to this power: 1 is the identity, and -1 the inverse.
    Power(f64),
}

#[derive(Debug, Clone, Copy, Deserialize)]
pub struct Family {
    pub distribution: Distribution,
    pub link: Link,
    /// A dispersion that is given, not estimated.
    pub known_dispersion: Option<f64>,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Row {
    /// Less a constant that does not depend on the linear predictor.
    pub log_likelihood: f64,
    pub score: f64,
    /// Minus the second derivative.
    pub observed: f64,
    /// The curvature in Laplace's approximation: expected for counts, as in lme4, and else observed.
    pub weight: f64,
    pub weight_derivative: f64,
}

/// A probability μ: the logs of μ and 1 - μ, the ratios of μ' to each, and μ''/μ'.
struct InverseLink {
    logs: [f64; 2],
    hazards: [f64; 2],
    curvature: f64,
}

impl Link {
    /// Roughly the linear predictor of a mean: good enough to start from.
    pub fn start(self, mean: f64) -> f64 {
        match self {
            Self::Logit => logit(mean),
            Self::Probit | Self::Cauchit => 0.6 * logit(mean),
            Self::Cloglog => (-(-mean).ln_1p()).ln(),
            Self::Log => mean.ln(),
            Self::Power(power) => mean.powf(power),
        }
    }

    #[inline(always)]
    fn inverse(self, eta: f64) -> InverseLink {
        let from_logs = |logs: [f64; 2], log_density: f64, curvature: f64| InverseLink {
            logs,
            hazards: logs.map(|log| (log_density - log).exp()),
            curvature,
        };
        match self {
            Self::Logit => {
                let odds = (-eta.abs()).exp();
                let (large, log_large) = ((1.0 + odds).recip(), -(1.0 + odds).ln());
                let [mean, rest] =
                    if eta > 0.0 { [large, odds * large] } else { [odds * large, large] };
                let logs = [log_large + eta.min(0.0), log_large - eta.max(0.0)];
                InverseLink { logs, hazards: [rest, mean], curvature: rest - mean }
            }
            Self::Probit => from_logs(log_normal_tails(eta), log_normal_density(eta), -eta),
            Self::Cloglog => {
                let rate = eta.min(300.0).exp();
                let log_mean = if eta < -40.0 { eta } else { (-(-rate).exp_m1()).ln() };
                let hazards = [(eta - rate - log_mean).exp(), rate];
                InverseLink { logs: [log_mean, -rate], hazards, curvature: 1.0 - rate }
            }
            Self::Cauchit => {
                let logs = [-eta, eta].map(|x| (FRAC_1_PI * 1f64.atan2(x)).ln());
                let spread = 1.0 + eta * eta;
                from_logs(logs, -(PI * spread).ln(), -2.0 * eta / spread)
            }
            Self::Log | Self::Power(_) => {
                let ([mean, first, second, _], log_mean) = self.mean(eta);
                from_logs([log_mean, (-mean).ln_1p()], first.ln(), second / first)
            }
        }
    }

    /// A mean that is not a probability: itself and three derivatives, and its log.
    #[inline(always)]
    fn mean(self, eta: f64) -> ([f64; 4], f64) {
        match self {
            Self::Power(1.0) => ([eta, 1.0, 0.0, 0.0], eta.ln()),
            Self::Power(power) => {
                let exponent = power.recip();
                let log_mean = exponent * eta.ln();
                let mean = if power == -1.0 { eta.recip() } else { log_mean.exp() };
                let first = exponent * mean / eta;
                let second = (exponent - 1.0) * first / eta;
                ([mean, first, second, (exponent - 2.0) * second / eta], log_mean)
            }
            _ => ([eta.exp(); 4], eta),
        }
    }
}

impl Family {
    pub fn is_linear(self) -> bool {
        self.distribution == Distribution::Gaussian && self.link == Link::Power(1.0)
    }

    /// Whether the variance is proportional to a dispersion.
    pub fn has_scale(self) -> bool {
        use Distribution::*;
        matches!(self.distribution, Gaussian | Gamma | InverseGaussian)
    }

    pub fn estimates_dispersion(self) -> bool {
        let has_one = self.has_scale() || self.distribution == Distribution::NegativeBinomial;
        has_one && self.known_dispersion.is_none()
    }

    /// Whether a [`Row`]'s weight is its observed curvature.
    pub fn weight_is_observed(self) -> bool {
        let canonical = [(Distribution::Binomial, Link::Logit), (Distribution::Poisson, Link::Log)];
        self.has_scale() || canonical.contains(&(self.distribution, self.link))
    }

    /// NaN where the linear predictor gives a mean outside the distribution's range.
    #[inline(always)]
    pub fn row(self, eta: f64, [y, log_y, weight]: [f64; 3], dispersion: f64) -> Row {
        if self.distribution == Distribution::Binomial {
            let InverseLink { logs, hazards: [up, down], curvature } = self.link.inverse(eta);
            let (up_derivative, down_derivative) =
                (up * (curvature - up), down * (curvature + down));
            let (successes, failures) = (weight * y, weight * (1.0 - y));
            return Row {
                log_likelihood: successes * logs[0] + failures * logs[1],
                score: successes * up - failures * down,
                observed: failures * down_derivative - successes * up_derivative,
                weight: weight * up * down,
                weight_derivative: weight * (up_derivative * down + up * down_derivative),
            };
        }
        let ([mean, first, second, third], log_mean) = self.link.mean(eta);
        let (error, log_ratio) = (y - mean, log_mean - log_y);
        // The variance function, and its first two derivatives.
        let (kernel, [v, v1, v2]) = match self.distribution {
            Distribution::NegativeBinomial => {
                let size = y + dispersion.recip();
                let spread = [mean + dispersion * mean * mean, 1.0 + 2.0 * dispersion * mean, 0.0];
                (y * log_ratio - size * (-error / size).ln_1p(), spread)
            }
            Distribution::Gaussian => (-0.5 * error * error, [1.0, 0.0, 0.0]),
            Distribution::Gamma => (-log_ratio - error / mean, [mean * mean, 2.0 * mean, 2.0]),
            Distribution::InverseGaussian => {
                let kernel = -0.5 * (error / mean).powi(2) / y + 0.0 * log_mean;
                (kernel, [mean.powi(3), 3.0 * mean * mean, 6.0 * mean])
            }
            _ => (y * log_ratio + error, [mean, 1.0, 0.0]),
        };
        let precision = if self.has_scale() { weight / dispersion } else { weight };
        // The score is precision × error × r, with r = μ'/V. The floor outlasts a mean that underflows.
        let inverse = v.max(1e-300).recip();
        let r = first * inverse;
        let r1 = second * inverse - r * r * v1;
        let expected = precision * first * r;
        let observed = expected - precision * error * r1;
        let mut weight_derivative = precision * (second * r + first * r1);
        if self.has_scale() {
            let r2 =
                third * inverse - second * inverse * v1 * r - r * (2.0 * r1 * v1 + r * v2 * first);
            weight_derivative += precision * (first * r1 - error * r2);
        }
        Row {
            log_likelihood: precision * kernel,
            score: precision * error * r,
            observed,
            weight: if self.has_scale() { observed } else { expected },
            weight_derivative,
        }
    }

    /// The derivatives in the log dispersion of a row's log-likelihood and of the log of its variance.
    pub fn dispersion_derivatives(self, eta: f64, data: [f64; 3], dispersion: f64) -> [f64; 2] {
        if self.has_scale() {
            return [-self.row(eta, data, dispersion).log_likelihood, 1.0];
        }
        let ([y, _, weight], mean) = (data, self.link.mean(eta).0[0]);
        let excess = (mean - y) / (y + dispersion.recip());
        let derivative = (excess.ln_1p() - excess / (1.0 + excess)) / dispersion;
        [weight * derivative, dispersion * mean / (1.0 + dispersion * mean)]
    }
}
