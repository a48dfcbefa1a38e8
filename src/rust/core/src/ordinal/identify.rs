//! Whether each parameter changes the distribution of the scores in a way of its own.

use faer::Mat;
use faer::linalg::solvers::DenseSolveCore;

use super::cases::{Layout, Local};
use super::fit::Settings;
use crate::numerics::optimise::definite_factor;

/// A variance this many times what it would be if the other parameters were known is infinite.
const INFLATED: f64 = 1e10;

/// The parameters that can change together without moving any standardised cut or any correlation.
///
/// This asks only which rows have which traits, so sparse or separated scores cannot mislead it.
pub fn confounded(layout: &Layout, weights: &[f64], settings: &Settings) -> Vec<usize> {
    let (model, size) = (layout.model, settings.start.len());
    // A scale can be tied down by the coefficients, so they must not be zero.
    let generic = |(j, (start, spread)): (usize, (&f64, &f64))| match *spread > 0.0 {
        true => start + (0.3 + 0.01 * j as f64) / spread,
        false => *start,
    };
    let point: Vec<f64> =
        settings.start.iter().zip(&settings.spreads).enumerate().map(generic).collect();
    let mut gram = Mat::<f64>::zeros(size, size);
    let mut gradient = Vec::new();
    let mut add = |local: &Local, covariates: &[f64], forms: &[(usize, f64)]| {
        gradient.clear();
        for &(form, scale) in forms {
            let terms = local.terms[form].iter();
            gradient.extend(terms.map(|&(at, column, value)| {
                (local.parameters[at], scale * value * covariates[column])
            }));
        }
        for &(column, partial) in &gradient {
            let target = gram.col_as_slice_mut(column);
            gradient.iter().for_each(|&(row, other)| target[row] += partial * other);
        }
    };
    for (index, (one, local)) in model.traits.iter().zip(&layout.traits).enumerate() {
        for covariates in layout.scored(weights, &[index]).map(|(kind, _)| layout.covariates(kind))
        {
            for (at, cut) in one.cuts.iter().enumerate() {
                add(local, covariates, &[(at, 1.0), (one.cuts.len(), -cut.at(covariates, &point))]);
            }
        }
    }
    for ((first, second), (pair, local)) in
        model.pair_members().zip(model.pairs.iter().zip(&layout.pairs))
    {
        let needed = if !pair.used {
            0
        } else if layout.structures.len() == 1 {
            1
        } else {
            usize::MAX
        };
        for (kind, _) in layout.scored(weights, &[first, second]).take(needed) {
            add(local, layout.covariates(kind), &[(0, 1.0)]);
        }
    }
    let variances = definite_factor(&gram).map(|factor| factor.inverse());
    let is_inflated =
        |j: usize| variances.as_ref().is_none_or(|all| all[(j, j)] * gram[(j, j)] > INFLATED);
    (0..size).filter(|&j| gram[(j, j)] == 0.0 || is_inflated(j)).collect()
}
