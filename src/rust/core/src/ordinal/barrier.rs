//! Keeping correlation matrices positive definite, which pairs alone do not.

use faer::linalg::solvers::DenseSolveCore;
use faer::{Mat, Side};

use super::cases::Layout;
use crate::numerics::dense::{eigen, log_determinant};
use crate::numerics::optimise::Quadratic;

/// The kinds of row whose correlation matrices are watched: all that differ, if they are as few as a
/// factor's levels, and else those with the least and the greatest correlation.
fn watched(layout: &Layout, parameters: &[f64]) -> Vec<usize> {
    let (kinds, pairs) = (&layout.structures, &layout.model.pairs);
    if layout.pairs.iter().all(|local| local.parameters.is_empty()) {
        return Vec::new();
    }
    if kinds.len() <= 30 {
        return kinds.clone();
    }
    let z = |kind: usize| pairs[0].z.at(layout.covariates(kind), parameters);
    let order = |a: &&usize, b: &&usize| z(**a).total_cmp(&z(**b));
    kinds.iter().min_by(order).into_iter().chain(kinds.iter().max_by(order)).copied().collect()
}

pub fn least_eigenvalue(layout: &Layout, parameters: &[f64]) -> f64 {
    let of_kind =
        |kind| eigen(layout.model.correlations(layout.covariates(kind), parameters).as_ref()).0;
    watched(layout, parameters).into_iter().flat_map(of_kind).fold(1.0, f64::min)
}

/// -`strength` ln det(R - `floor` I) for each correlation matrix R. With no floor it would be an LKJ prior.
#[derive(Debug, Clone, Copy)]
pub struct Barrier {
    pub strength: f64,
    pub floor: f64,
}

impl Barrier {
    /// Adds its derivatives to a quadratic, and gives its value: `None` if an eigenvalue is below the floor.
    pub fn add_to(
        self,
        layout: &Layout,
        parameters: &[f64],
        quadratic: &mut Quadratic,
    ) -> Option<f64> {
        let (model, mut value) = (layout.model, 0.0);
        let identity = Mat::<f64>::identity(model.traits.len(), model.traits.len());
        for covariates in
            watched(layout, parameters).into_iter().map(|kind| layout.covariates(kind))
        {
            let factor = (model.correlations(covariates, parameters) - self.floor * &identity)
                .llt(Side::Lower)
                .ok()?;
            value -= self.strength * log_determinant(factor.L());
            let inverse = factor.inverse();
            // Each parameter that moves a correlation, with that one's traits and how fast it moves.
            let mut levers = Vec::new();
            for (traits, pair) in model.pair_members().zip(&model.pairs) {
                let in_z = pair.correlation(covariates, parameters)[1];
                let moving = pair.z.free().filter(|&(_, column, _)| covariates[column] != 0.0);
                levers
                    .extend(moving.map(|(at, column, value)| {
                        (at, traits, in_z * value * covariates[column])
                    }));
            }
            for &(row, (a, b), lever) in &levers {
                quadratic.gradient[row] -= 2.0 * self.strength * inverse[(a, b)] * lever;
                for &(column, (c, d), other) in &levers {
                    let second =
                        inverse[(a, c)] * inverse[(b, d)] + inverse[(a, d)] * inverse[(b, c)];
                    quadratic.curvature[(row, column)] +=
                        2.0 * self.strength * second * lever * other;
                }
            }
        }
        Some(value)
    }
}
