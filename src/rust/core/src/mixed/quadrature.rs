//! The integral over the random effects, apart from its log determinant.

use faer::Mat;

use super::effects::PerFactor;
use super::mode::{Search, State};
use super::system::System;
use crate::numerics::dense::dot;
use crate::numerics::stats::{log_sum_exp, normalise_log_weights};

/// The partial derivatives of -2 log(integral), with the mode and A held still.
pub struct Partials {
    /// In each row's offset.
    pub rows: Vec<f64>,
    pub dispersion: f64,
    /// In E, where G = Λ(I + E)Λ'.
    pub covariances: PerFactor,
    /// In the mode, and in the log of each level's A, its determinant included. Laplace's
    /// approximation has 0 and 1.
    pub adaptation: Option<(Vec<f64>, Vec<f64>)>,
}

/// Laplace's approximation: one node, at the mode.
pub fn laplace_partials(search: &Search, state: &State) -> Partials {
    let (likelihood, effects) = (search.likelihood, search.design.effects());
    let of_row = |row| likelihood.dispersion_derivatives(row, state.eta[row], search.dispersion)[0];
    let is_wanted = likelihood.family().estimates_dispersion();
    Partials {
        rows: state.rows.score.iter().map(|score| -2.0 * score).collect(),
        dispersion: if is_wanted { -2.0 * likelihood.used().map(of_row).sum::<f64>() } else { 0.0 },
        covariances: effects.outer(&state.u, &state.u).into_iter().map(|outer| -outer).collect(),
        adaptation: None,
    }
}

/// Adaptive Gauss-Hermite quadrature, for one scalar effect on one grouping factor.
pub struct Quadrature<'a, 'b> {
    pub search: &'b Search<'a, 'b>,
    pub state: &'b State,
    pub system: &'b System<'a>,
    pub rule: &'b [(f64, f64)],
}

impl Quadrature<'_, '_> {
    /// How far each of a level's nodes lies from its mode, one level after another.
    fn shifts(&self) -> Vec<f64> {
        let spreads = self.system.scaled.iter().map(|scaled| (1.0 + scaled).sqrt().recip());
        spreads.flat_map(|spread| self.rule.iter().map(move |(node, _)| node * spread)).collect()
    }

    /// Calls `visit` with each row, the index of each of its level's nodes, its η there, and ∂η/∂u.
    fn each_node(&self, shifts: &[f64], mut visit: impl FnMut(usize, usize, f64, f64)) {
        let (factor, count) = (&self.search.design.effects().factors[0], self.rule.len());
        let root = self.search.root.matrix[0][(0, 0)];
        for row in self.search.likelihood.used() {
            let (first, lever) = (factor.level[row] as usize * count, root * factor.values[row]);
            for (node, shift) in (first..).zip(&shifts[first..first + count]) {
                visit(row, node, self.state.eta[row] + lever * shift, lever);
            }
        }
    }

    /// The log of each node's term in its level's sum.
    pub fn log_terms(&self) -> Vec<f64> {
        let (shifts, count) = (self.shifts(), self.rule.len());
        let prior = |(node, shift): (usize, &f64)| {
            let (z, weight) = self.rule[node % count];
            weight.ln() + 0.5 * (z * z - (self.state.u[node / count] + shift).powi(2))
        };
        let mut terms: Vec<f64> = shifts.iter().enumerate().map(prior).collect();
        self.each_node(&shifts, |row, node, eta, _| {
            terms[node] +=
                self.search.likelihood.row(row, eta, self.search.dispersion).log_likelihood;
        });
        // A node where some mean is out of range adds nothing.
        terms.iter().map(|&term| if term.is_nan() { f64::NEG_INFINITY } else { term }).collect()
    }

    pub fn deviance(&self, log_terms: &[f64]) -> f64 {
        -2.0 * log_terms.chunks_exact(self.rule.len()).map(log_sum_exp).sum::<f64>()
    }

    pub fn partials(&self, log_terms: &[f64]) -> Partials {
        let (Search { likelihood, dispersion, .. }, count) = (self.search, self.rule.len());
        let shares: Vec<f64> =
            log_terms.chunks_exact(count).flat_map(normalise_log_weights).collect();
        let shifts = self.shifts();
        let (mut rows, mut in_dispersion) = (vec![0.0; self.state.eta.len()], 0.0);
        // Each node's share times the derivative in u of its log-likelihood.
        let mut pulls = vec![0.0; shares.len()];
        self.each_node(&shifts, |row, node, eta, lever| {
            if shares[node] > 0.0 {
                let score = shares[node] * likelihood.row(row, eta, *dispersion).score;
                rows[row] -= 2.0 * score;
                pulls[node] += lever * score;
                if likelihood.family().estimates_dispersion() {
                    let derivative = likelihood.dispersion_derivatives(row, eta, *dispersion)[0];
                    in_dispersion -= 2.0 * shares[node] * derivative;
                }
            }
        });

        let (mut in_variance, mut in_mode, mut in_log_precision) = (0.0, Vec::new(), Vec::new());
        for (level, mode) in self.state.u.iter().enumerate() {
            let nodes = level * count..(level + 1) * count;
            let at = |node: usize| mode + shifts[node];
            let net: Vec<f64> =
                nodes.clone().map(|node| pulls[node] - shares[node] * at(node)).collect();
            in_variance -= nodes.clone().map(|node| pulls[node] * at(node)).sum::<f64>();
            in_mode.push(-2.0 * net.iter().sum::<f64>());
            in_log_precision.push(1.0 + dot(&net, &shifts[nodes]));
        }
        // Scaling Λ moves the mode's own η too, which `pulls` has counted and the adjoint will again.
        in_variance -= 0.5 * dot(&in_mode, &self.state.u);
        Partials {
            rows,
            dispersion: in_dispersion,
            covariances: vec![Mat::full(1, 1, in_variance)],
            adaptation: Some((in_mode, in_log_precision)),
        }
    }
}
