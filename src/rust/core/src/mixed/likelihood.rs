//! The likelihood of a whole response, given its linear predictor.

use pulp::{Simd, WithSimd};

use super::design::Model;
use super::family::{Distribution, Family, Link, Row};
use crate::numerics::simd::{ARCH, BLOCK_ROWS, Block, Span};
use crate::numerics::special::{LOG_ROOT_TAU, stirling_error};

/// The fields of each [`Row`], as vectors.
#[derive(Default)]
pub struct Rows {
    pub log_likelihood: f64,
    pub score: Vec<f64>,
    pub observed: Vec<f64>,
    pub weight: Vec<f64>,
    pub weight_derivative: Vec<f64>,
}

pub struct Likelihood<'a> {
    pub model: &'a Model,
    pub y: &'a [f64],
    /// Zero where `y` is not positive.
    log_y: Vec<f64>,
    /// The part of the log-likelihood that depends on no parameter.
    base: f64,
}

impl<'a> Likelihood<'a> {
    pub fn new(model: &'a Model, y: &'a [f64]) -> Self {
        let log_y = y.iter().map(|&y| if y > 0.0 { y.ln() } else { 0.0 }).collect();
        let mut likelihood = Self { model, y, log_y, base: 0.0 };
        likelihood.base = likelihood.used().map(|row| likelihood.base_of(row)).sum();
        likelihood
    }

    pub fn family(&self) -> Family {
        self.model.family
    }

    /// The rows that have any weight.
    pub fn used(&self) -> impl Iterator<Item = usize> {
        (0..self.y.len()).filter(|&row| self.model.weights[row] > 0.0)
    }

    #[inline(always)]
    fn data(&self, row: usize) -> [f64; 3] {
        [self.y[row], self.log_y[row], self.model.weights[row]]
    }

    fn base_of(&self, row: usize) -> f64 {
        let [y, log_y, weight] = self.data(row);
        match self.family().distribution {
            Distribution::Binomial if y == 0.0 || y == 1.0 => 0.0,
            Distribution::Binomial => {
                let trials = self.model.trials[row];
                let log_factorial = |share: f64| libm::lgamma(trials * share + 1.0);
                weight / trials * (log_factorial(1.0) - log_factorial(y) - log_factorial(1.0 - y))
            }
            Distribution::Poisson | Distribution::NegativeBinomial if y == 0.0 => 0.0,
            Distribution::Poisson | Distribution::NegativeBinomial => {
                -weight * (LOG_ROOT_TAU + 0.5 * log_y + stirling_error(y)[0])
            }
            Distribution::Gaussian => 0.5 * weight.ln() - LOG_ROOT_TAU,
            Distribution::Gamma => 0.5 * weight.ln() - LOG_ROOT_TAU - log_y,
            Distribution::InverseGaussian => 0.5 * weight.ln() - LOG_ROOT_TAU - 1.5 * log_y,
        }
    }

    /// What [`Row`]s leave out of the log-likelihood, and its derivative in the log dispersion.
    pub fn constant(&self, dispersion: f64) -> [f64; 2] {
        let (mut value, mut derivative) = (self.base, 0.0);
        let distribution = self.family().distribution;
        if distribution == Distribution::NegativeBinomial {
            let theta = dispersion.recip();
            let at_zero = stirling_error(theta);
            for [y, _, weight] in self.used().map(|row| self.data(row)).filter(|data| data[0] > 0.0)
            {
                let at_y = stirling_error(theta + y);
                value += weight * (at_y[0] - at_zero[0] - 0.5 * (y / theta).ln_1p());
                derivative -= weight * (theta * (at_y[1] - at_zero[1]) + 0.5 * y / (theta + y));
            }
        } else if self.family().has_scale() {
            for alike in self.model.weights.chunk_by(|a, b| a == b).filter(|alike| alike[0] > 0.0) {
                let (count, shape) = (alike.len() as f64, alike[0] / dispersion);
                let is_gamma = distribution == Distribution::Gamma;
                let error = if is_gamma { stirling_error(shape) } else { [0.0; 2] };
                value -= count * (0.5 * dispersion.ln() + error[0]);
                derivative += count * (shape * error[1] - 0.5);
            }
        }
        [value, derivative]
    }

    #[inline(always)]
    fn row_in(&self, family: Family, row: usize, eta: f64, dispersion: f64) -> Row {
        let data = self.data(row);
        if data[2] > 0.0 { family.row(eta, data, dispersion) } else { Row::default() }
    }

    pub fn row(&self, row: usize, eta: f64, dispersion: f64) -> Row {
        self.row_in(self.family(), row, eta, dispersion)
    }

    pub fn rows(&self, eta: &[f64], dispersion: f64) -> Rows {
        // The commonest families get a loop of their own, with the branches folded away.
        let with = |distribution, link| Family { distribution, link, known_dispersion: None };
        match (self.family().distribution, self.family().link) {
            (Distribution::Binomial, Link::Logit) => {
                ARCH.dispatch(Logistic { eta, y: self.y, weights: &self.model.weights })
            }
            (Distribution::Poisson, Link::Log) => {
                self.rows_in(with(Distribution::Poisson, Link::Log), eta, dispersion)
            }
            _ => self.rows_in(self.family(), eta, dispersion),
        }
    }

    #[inline(always)]
    fn rows_in(&self, family: Family, eta: &[f64], dispersion: f64) -> Rows {
        let [mut score, mut observed, mut weight, mut weight_derivative] =
            [(); 4].map(|()| vec![0.0; eta.len()]);
        let mut log_likelihood = 0.0;
        for (i, &eta) in eta.iter().enumerate() {
            let row = self.row_in(family, i, eta, dispersion);
            log_likelihood += row.log_likelihood;
            (score[i], observed[i]) = (row.score, row.observed);
            (weight[i], weight_derivative[i]) = (row.weight, row.weight_derivative);
        }
        Rows { log_likelihood, score, observed, weight, weight_derivative }
    }

    /// See [`Family::dispersion_derivatives`].
    pub fn dispersion_derivatives(&self, row: usize, eta: f64, dispersion: f64) -> [f64; 2] {
        self.family().dispersion_derivatives(eta, self.data(row), dispersion)
    }

    fn average(&self, values: impl Fn(usize) -> f64) -> f64 {
        let weights = &self.model.weights;
        self.used().map(|row| weights[row] * values(row)).sum::<f64>() / weights.iter().sum::<f64>()
    }

    /// Linear predictors, less the offset, for means this share of the way from the average response
    /// to each row's own.
    pub fn guess(&self, share: f64) -> Vec<f64> {
        let (link, centre) = (self.family().link, self.average(|row| self.y[row]));
        let guess = |(y, offset): (&f64, &f64)| {
            let eta = link.start(centre + share * (y - centre));
            (if eta.is_finite() { eta } else { link.start(centre) }) - offset
        };
        self.y.iter().zip(&self.model.offset).map(guess).collect()
    }

    /// A large change in the linear predictor: 1 for counts on a scale that has no units.
    pub fn unit(&self) -> f64 {
        if !self.family().has_scale() && !matches!(self.family().link, Link::Power(_)) {
            return 1.0;
        }
        let guess = self.guess(0.9);
        let centre = self.average(|row| guess[row]);
        let spread = self.average(|row| (guess[row] - centre).powi(2)).sqrt();
        if spread > 0.0 { spread } else { 1.0 }
    }
}

/// The [`Rows`] of a binomial response under the logit link, in vector instructions.
struct Logistic<'a> {
    eta: &'a [f64],
    y: &'a [f64],
    weights: &'a [f64],
}

impl WithSimd for Logistic<'_> {
    type Output = Rows;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Rows {
        let [mut score, mut weight, mut weight_derivative] =
            [(); 3].map(|()| Vec::with_capacity(self.y.len()));
        let (mut given, mut found) =
            ([(); 3].map(|()| Block::default()), [(); 3].map(|()| Block::default()));
        let mut log_likelihood = 0.0;
        for first in (0..self.y.len()).step_by(BLOCK_ROWS) {
            let count = BLOCK_ROWS.min(self.y.len() - first);
            for (block, values) in given.iter_mut().zip([self.eta, self.y, self.weights]) {
                block.0[..count].copy_from_slice(&values[first..][..count]);
                block.0[count..].fill(0.0);
            }
            let span = Span::new(simd, count);
            let (one, mut total) = (span.splat(1.0), span.splat(0.0));
            for at in span {
                let (eta, y, trials) = (given[0].get(at), given[1].get(at), given[2].get(at));
                let odds = (-eta.abs()).exp();
                let large = (one + odds).recip();
                let mean = eta.if_below(0.0, odds * large, large);
                let rest = eta.if_below(0.0, large, odds * large);
                total +=
                    trials * (eta * eta.if_below(0.0, y, y - one) - (one + odds).ln_positive());
                found[0].set(at, trials * (y * rest - (one - y) * mean));
                found[1].set(at, trials * mean * rest);
                found[2].set(at, trials * mean * rest * (rest - mean));
            }
            log_likelihood += total.sum();
            for (values, block) in
                [&mut score, &mut weight, &mut weight_derivative].into_iter().zip(&found)
            {
                values.extend_from_slice(&block.0[..count]);
            }
        }
        Rows { log_likelihood, score, observed: weight.clone(), weight, weight_derivative }
    }
}
