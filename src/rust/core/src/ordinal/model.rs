//! A model as R describes it, and its values in one row.

use std::f64::consts::LN_2;

use faer::Mat;
use serde::Deserialize;
use statrs::distribution::{Continuous, ContinuousCDF, StudentsT};

use crate::numerics::rectangle::Interval;
use crate::numerics::stats::logistic;

/// The sum over its terms of value × covariate × parameter. Indices count from 1, and parameter 0 is 1.
#[derive(Debug, Clone, Deserialize)]
pub struct Form {
    pub parameter: Vec<usize>,
    pub column: Vec<usize>,
    pub value: Vec<f64>,
}

impl Form {
    #[inline]
    pub fn at(&self, covariates: &[f64], parameters: &[f64]) -> f64 {
        let terms = self.parameter.iter().zip(&self.column).zip(&self.value);
        let term = |((&parameter, &column), value): ((&usize, &usize), &f64)| {
            value
                * covariates[column - 1]
                * parameter.checked_sub(1).map_or(1.0, |at| parameters[at])
        };
        terms.map(term).sum()
    }

    /// The parameter and column, from 0, and the value of each term that is not fixed.
    pub fn free(&self) -> impl Iterator<Item = (usize, usize, f64)> + Clone {
        let terms = self.parameter.iter().zip(&self.column).zip(&self.value);
        terms.filter_map(|((&parameter, &column), &value)| {
            Some((parameter.checked_sub(1)?, column - 1, value))
        })
    }
}

#[derive(Debug, Clone, Deserialize)]
pub struct Trait {
    /// From 1, with 0 for a score that is missing.
    pub scores: Vec<u32>,
    /// Each threshold, less the linear predictor.
    pub cuts: Vec<Form>,
    pub log_sd: Form,
    /// Traits that share their thresholds have the same number here.
    pub thresholds: usize,
}

#[derive(Debug, Clone, Deserialize)]
pub struct Pair {
    /// Its correlation is tanh(z) to the power of `lag`.
    pub z: Form,
    pub lag: i32,
    /// Whether it is in the likelihood.
    pub used: bool,
}

impl Pair {
    /// The correlation, and its derivative in z.
    #[inline]
    pub fn correlation(&self, covariates: &[f64], parameters: &[f64]) -> [f64; 2] {
        let base = self.z.at(covariates, parameters).tanh();
        let lower = base.powi(self.lag - 1);
        [lower * base, f64::from(self.lag) * lower * (1.0 - base * base)]
    }
}

#[derive(Debug, Clone, Deserialize)]
pub struct Model {
    /// The covariates, one row after another.
    pub x: Vec<f64>,
    pub columns: usize,
    pub traits: Vec<Trait>,
    /// In the order of [`Model::pair_members`].
    pub pairs: Vec<Pair>,
    /// With logistic margins, the degrees of freedom of the t copula. Otherwise all is normal.
    pub degrees: Option<f64>,
}

/// A score's interval on the copula's scale, with each end's derivatives in its cut and in the log sd.
#[derive(Debug, Clone, Copy)]
pub struct Bounds {
    pub limits: Interval,
    pub in_cut: [f64; 2],
    pub in_log_sd: [f64; 2],
}

impl Bounds {
    pub const ANYWHERE: Self =
        Self { limits: [f64::NEG_INFINITY, f64::INFINITY], in_cut: [0.0; 2], in_log_sd: [0.0; 2] };
}

impl Model {
    pub fn rows(&self) -> usize {
        self.x.len() / self.columns
    }

    #[inline]
    pub fn covariates(&self, row: usize) -> &[f64] {
        &self.x[row * self.columns..][..self.columns]
    }

    /// The two traits of each pair: the first with each later one, then the second, and so on.
    pub fn pair_members(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        let count = self.traits.len();
        (0..count).flat_map(move |first| (first + 1..count).map(move |second| (first, second)))
    }

    pub fn correlations(&self, covariates: &[f64], parameters: &[f64]) -> Mat<f64> {
        let mut matrix = Mat::identity(self.traits.len(), self.traits.len());
        for ((first, second), pair) in self.pair_members().zip(&self.pairs) {
            let correlation = pair.correlation(covariates, parameters)[0];
            (matrix[(first, second)], matrix[(second, first)]) = (correlation, correlation);
        }
        matrix
    }

    /// A score of 0 may lie anywhere.
    #[inline]
    pub fn bounds(
        &self,
        index: usize,
        score: u32,
        covariates: &[f64],
        parameters: &[f64],
    ) -> Bounds {
        let (Trait { cuts, log_sd, .. }, mut bounds) = (&self.traits[index], Bounds::ANYWHERE);
        let scale =
            if log_sd.value.is_empty() { 1.0 } else { (-log_sd.at(covariates, parameters)).exp() };
        for end in 0..if score > 0 { 2 } else { 0 } {
            if let Some(cut) = (score as usize + end).checked_sub(2).and_then(|at| cuts.get(at)) {
                let standard = scale * cut.at(covariates, parameters);
                let [limit, derivative] = self
                    .degrees
                    .map_or([standard, 1.0], |degrees| logistic_to_t(standard, degrees));
                (bounds.limits[end], bounds.in_cut[end]) = (limit, derivative * scale);
                bounds.in_log_sd[end] = -derivative * standard;
            }
        }
        bounds
    }
}

/// The t quantile of a logistic variate's probability, and its derivative.
fn logistic_to_t(value: f64, degrees: f64) -> [f64; 2] {
    let Some(t) = StudentsT::new(0.0, 1.0, degrees).ok().filter(|_| !value.is_nan()) else {
        return [f64::NAN; 2];
    };
    let tail = logistic(-value.abs().min(200.0));
    // Newton's method on the log tail, from a start that is right at the centre and far out.
    let mut size = (degrees * (-2.0 * (tail.ln() + LN_2) / degrees).exp_m1())
        .sqrt()
        .min(0.7 * value.abs() * (value.abs() / degrees).exp());
    for _ in 0..60 {
        // Near the centre the distribution function loses digits, and its series does not.
        let beyond = match size < 1e-3 {
            true => {
                0.5 - t.pdf(0.0) * size * (1.0 - (degrees + 1.0) / (6.0 * degrees) * size * size)
            }
            false => t.sf(size),
        };
        let step = (beyond / tail).ln() * beyond / t.pdf(size);
        size = (size + step).max(0.1 * size);
        if step.abs() < 1e-7 * (1.0 + size) {
            break;
        }
    }
    [size.copysign(value), tail * (1.0 - tail) / t.pdf(size)]
}
