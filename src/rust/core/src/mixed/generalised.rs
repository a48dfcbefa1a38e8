//! The deviance of a generalised linear mixed model, and its exact gradient.
//!
//! Its point holds the covariances, then β unless that is found with the mode, and then the log
//! dispersion if that is estimated.

use std::sync::Arc;

use faer::linalg::solvers::DenseSolveCore;
use faer::{Col, Mat};

use super::design::Design;
use super::effects::{PerFactor, accumulate};
use super::information::information;
use super::likelihood::Likelihood;
use super::mode::{Curvature, Mode, Search};
use super::quadrature::{Partials, Quadrature, laplace_partials};
use super::system::{Fixed, FixedCross, RelativeFactor, System};
use crate::numerics::dense::add_scaled;
use crate::numerics::optimise::{Objective, Quadratic};
use crate::numerics::special::gauss_hermite;
use crate::{Error, Job, Result};

pub struct Solution<'a> {
    pub root: RelativeFactor,
    pub dispersion: f64,
    pub mode: Mode<'a>,
    /// A under the weights of Laplace's approximation, where they are not the mode's own.
    weighted: Option<System<'a>>,
    /// Those of the quadrature, if there is any.
    log_terms: Vec<f64>,
    constant_derivative: f64,
}

impl<'a> Solution<'a> {
    fn system(&self) -> &System<'a> {
        self.weighted.as_ref().unwrap_or(&self.mode.curvature.system)
    }
}

/// A gradient, with what the curvature needs of the work that found it.
pub struct Derivatives {
    pub gradient: Col<f64>,
    expected: PerFactor,
    dispersion_information: f64,
}

pub struct Generalised<'a> {
    pub design: &'a Design,
    pub likelihood: &'a Likelihood<'a>,
    joint: bool,
    rule: Vec<(f64, f64)>,
    /// Where each search for the mode begins: Λu and β at the last point that was accepted.
    warm: (Vec<f64>, Vec<f64>),
    /// The curvature there.
    older: Option<Arc<Curvature<'a>>>,
    /// At the point last valued.
    pub solution: Option<Solution<'a>>,
    job: Job<'a>,
}

impl<'a> Generalised<'a> {
    pub fn new(
        design: &'a Design,
        likelihood: &'a Likelihood<'a>,
        nodes: usize,
        beta: Vec<f64>,
        job: Job<'a>,
    ) -> Self {
        let rule = if nodes > 1 { gauss_hermite(nodes) } else { Vec::new() };
        let warm = (vec![0.0; design.effects().size()], beta);
        Self { design, likelihood, joint: nodes == 0, rule, warm, older: None, solution: None, job }
    }

    /// The same problem, for another thread.
    pub fn fork(&self) -> Self {
        Self {
            rule: self.rule.clone(),
            warm: self.warm.clone(),
            older: self.older.clone(),
            solution: None,
            ..*self
        }
    }

    /// Begins later searches from a mode.
    pub fn warm_up(&mut self, root: &RelativeFactor, mode: &Mode) {
        let effects = self.design.effects().transform(&root.matrix, &mode.state.u);
        self.warm = (effects, mode.state.beta.clone());
    }

    /// Begins later searches from the point last valued.
    pub fn accept(&mut self) {
        if let Some(solution) = self.solution.take() {
            self.warm_up(&solution.root, &solution.mode);
            self.older = Some(solution.mode.curvature.clone());
            self.solution = Some(solution);
        }
    }

    pub fn point(&self, covariances: &[f64], beta: &[f64], dispersion: f64) -> Vec<f64> {
        let mut point = [covariances, if self.joint { &[] } else { beta }].concat();
        point.extend(self.likelihood.family().estimates_dispersion().then(|| dispersion.ln()));
        point
    }

    fn search<'b>(&self, root: &'b RelativeFactor, dispersion: f64) -> Search<'a, 'b>
    where
        'a: 'b,
    {
        Search {
            design: self.design,
            likelihood: self.likelihood,
            root,
            dispersion,
            joint: self.joint,
        }
    }

    fn solve(&self, point: &[f64]) -> Option<(f64, Solution<'a>)> {
        let (design, family) = (self.design, self.likelihood.family());
        let (effects, mut beta) = (&self.warm.0, self.warm.1.clone());
        if !self.joint {
            beta.copy_from_slice(&point[design.cone.size()..][..self.warm.1.len()]);
        }
        let dispersion = match family.estimates_dispersion() {
            true => point.last()?.exp(),
            false => family.known_dispersion.unwrap_or(1.0),
        };
        let root = RelativeFactor::new(design, point);
        let search = self.search(&root, dispersion);
        let start = search.state(design.effects().transform(&root.inverse, effects), beta.clone());
        let start = start.or_else(|| search.state(vec![0.0; effects.len()], beta))?;
        let mode = search.run(start, self.older.as_deref(), self.job)?;

        let weighted = match family.weight_is_observed() {
            true => None,
            false => {
                Some(System::new(design, &root, &design.blocks.cross(&mode.state.rows.weight))?)
            }
        };
        let system = weighted.as_ref().unwrap_or(&mode.curvature.system);
        let (integral, log_terms) = if self.rule.is_empty() {
            (mode.state.penalised_deviance(), Vec::new())
        } else {
            let quadrature =
                Quadrature { search: &search, state: &mode.state, system, rule: &self.rule };
            let log_terms = quadrature.log_terms();
            (quadrature.deviance(&log_terms), log_terms)
        };
        let [constant, constant_derivative] = self.likelihood.constant(dispersion);
        let value = integral + system.cholesky.log_determinant() - 2.0 * constant;
        Some((value, Solution { root, dispersion, mode, weighted, log_terms, constant_derivative }))
    }

    /// At the point last valued.
    ///
    /// The log determinant depends on the mode through the weights. One solve, for the adjoint,
    /// gives that dependence's share of every parameter's derivative.
    pub fn derivatives(&self) -> Result<Derivatives> {
        let solution = self.solution.as_ref().ok_or(Error::NoStart)?;
        let Solution { root, dispersion, mode: Mode { state, curvature, .. }, .. } = solution;
        let (design, system, search) =
            (self.design, solution.system(), self.search(root, *dispersion));
        let Partials { mut rows, dispersion: direct, mut covariances, adaptation } =
            match &self.rule[..] {
                [] => laplace_partials(&search, state),
                rule => Quadrature { search: &search, state, system, rule }
                    .partials(&solution.log_terms),
            };

        let mut inverse = system.cholesky.selected_inverse(self.job)?;
        let expected = design.blocks.product_traces(&system.scaled, &inverse);
        if let Some((_, in_log_precision)) = &adaptation {
            inverse.iter_mut().zip(in_log_precision).for_each(|(entry, partial)| *entry *= partial);
            accumulate(
                &mut covariances,
                1.0,
                &design.blocks.product_traces(&system.scaled, &inverse),
            );
        } else {
            accumulate(&mut covariances, 1.0, &expected);
        }
        let leverages = design.blocks.row_forms(&design.blocks.sandwich(&root.matrix, &inverse));
        let through_weights: Vec<f64> = leverages
            .iter()
            .zip(&state.rows.weight_derivative)
            .map(|(h, partial)| h * partial)
            .collect();
        let (mut on_u, on_beta) = search.gather(&through_weights);
        if let Some((in_mode, _)) = &adaptation {
            add_scaled(&mut on_u, 1.0, in_mode);
        }
        let (adjoint, beta_adjoint) = curvature.solve(&on_u, &on_beta);
        let moved = search.predict(&adjoint, &beta_adjoint);

        accumulate(&mut covariances, 1.0, &design.effects().outer(&adjoint, &state.u));
        let mut gradient = root.gradient(design, &covariances);
        if !self.joint {
            for (row, partial) in rows.iter_mut().enumerate() {
                *partial += through_weights[row] - state.rows.observed[row] * moved[row];
            }
            gradient.extend(design.gather_fixed(&rows));
        }
        let mut dispersion_information = 0.0;
        if self.likelihood.family().estimates_dispersion() {
            let mut partial = direct - 2.0 * solution.constant_derivative;
            for row in self.likelihood.used() {
                let share =
                    self.likelihood.dispersion_derivatives(row, state.eta[row], *dispersion)[1];
                let hat = leverages[row] * state.rows.weight[row];
                partial -= share * (hat + moved[row] * state.rows.score[row]);
                dispersion_information += share * share * (1.0 - hat).clamp(0.01, 1.0);
            }
            gradient.push(partial);
        }
        Ok(Derivatives { gradient: Col::from_iter(gradient), expected, dispersion_information })
    }

    fn fixed(&self) -> Result<Fixed> {
        let solution = self.solution.as_ref().ok_or(Error::NoStart)?;
        let weights = &solution.mode.state.rows.weight;
        let cross = FixedCross::new(self.design, weights);
        Fixed::new(self.design, &solution.root, solution.system(), &cross, weights)
            .ok_or(Error::NoConvergence)
    }

    /// The covariance of β if the other parameters were known, at the point last valued.
    pub fn conditional_covariance(&self) -> Result<Mat<f64>> {
        Ok(self.fixed()?.factor.inverse())
    }
}

impl Objective for Generalised<'_> {
    fn value(&mut self, point: &[f64]) -> f64 {
        self.solution = None;
        self.solve(point).map_or(f64::NAN, |(value, solution)| {
            self.solution = Some(solution);
            value
        })
    }

    fn quadratic(&mut self, point: &[f64]) -> Result<Quadratic> {
        self.accept();
        let Derivatives { gradient, expected, dispersion_information } = self.derivatives()?;
        let solution = self.solution.as_ref().ok_or(Error::NoStart)?;
        let (design, u, count) = (self.design, &solution.mode.state.u, self.design.cone.size());
        let mut curvature = Mat::zeros(point.len(), point.len());
        let covariances =
            information(design, &solution.root, solution.system(), u, &expected, None);
        curvature.get_mut(..count, ..count).copy_from(covariances);
        if !self.joint {
            let beta = count..count + design.x().ncols();
            curvature.get_mut(beta.clone(), beta).copy_from(2.0 * self.fixed()?.precision);
        }
        if self.likelihood.family().estimates_dispersion() {
            // The curvature at which a step in the log is a scoring step in the dispersion itself.
            let last = point.len() - 1;
            let change = -gradient[last] / dispersion_information;
            let stretch = if change == 0.0 { 1.0 } else { change / change.max(-0.95).ln_1p() };
            curvature[(last, last)] = dispersion_information * stretch;
        }
        Ok(Quadratic { gradient, curvature })
    }

    fn gradient(&mut self, _: &[f64]) -> Result<Col<f64>> {
        Ok(self.derivatives()?.gradient)
    }

    fn tolerance(&self, _: f64) -> f64 {
        self.design.tolerance()
    }
}
