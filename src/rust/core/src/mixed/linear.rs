//! The deviance or REML criterion of a linear mixed model, with β and σ² profiled out.
//!
//! Its point holds the covariances over σ². After the cross-products it never visits the rows.

use std::f64::consts::TAU;

use faer::linalg::solvers::DenseSolveCore;
use faer::{Col, ColRef, Mat};

use super::design::{Design, Model};
use super::effects::{PerFactor, accumulate};
use super::identify::absorbed;
use super::information::{information, profile_out_scale};
use super::starts::mean_field;
use super::system::{CANCELLED, Fixed, FixedCross, RelativeFactor, System};
use crate::numerics::dense::{add_scaled, dot, log_determinant};
use crate::numerics::optimise::{Objective, Quadratic};
use crate::{Error, Job, Result};

/// A residual sum of squares below this share of the response's is rounding error.
const EXACT: f64 = 1e-26;

/// What the fits of any number of responses to one design share.
pub struct LinearDesign<'a> {
    pub design: &'a Design,
    model: &'a Model,
    pub cross: Vec<f64>,
    pub fixed_cross: FixedCross,
    /// What the residual sum of squares is divided by.
    pub degrees: f64,
    constant: f64,
    /// The gradient of a penalty on any variance that REML says nothing of, which holds it at zero.
    pub pin: Option<Col<f64>>,
}

impl<'a> LinearDesign<'a> {
    /// The unit for [`Design::new`] that makes a covariance of 1 equal to a typical residual's.
    pub fn unit(model: &Model) -> f64 {
        let used = model.weights.iter().filter(|&&weight| weight > 0.0).count();
        (used as f64 / model.weights.iter().sum::<f64>()).sqrt()
    }

    pub fn new(design: &'a Design, model: &'a Model) -> Result<Self> {
        let used = model.weights.iter().filter(|&&weight| weight > 0.0);
        let (rows, columns) = (used.clone().count(), design.x().ncols());
        if rows <= columns {
            return Err(Error::TooFewRows);
        }
        let mut constant = -used.filter(|&&weight| weight != 1.0).map(|w| w.ln()).sum::<f64>();
        if model.reml {
            constant -= log_determinant(design.fixed_back().as_ref());
        }
        let cross = design.blocks.cross(&model.weights);
        let fixed_cross = FixedCross::new(design, &model.weights);
        Ok(Self {
            design,
            model,
            pin: if model.reml { absorbed(design, &cross, &fixed_cross)? } else { None },
            cross,
            fixed_cross,
            degrees: (rows - usize::from(model.reml) * columns) as f64,
            constant,
        })
    }

    pub fn respond(&'a self, y: &[f64], job: Job<'a>) -> Result<Linear<'a>> {
        let (design, weights) = (self.design, &self.model.weights);
        let mut rest: Vec<f64> = y.iter().zip(&self.model.offset).map(|(y, o)| y - o).collect();
        let squares = |rows: &[f64]| rows.iter().zip(weights).map(|(y, w)| w * y * y).sum::<f64>();
        let whole = squares(&rest);
        // Fitting the least-squares residuals keeps a distant origin from costing any digits.
        let baseline = design.regress(&rest, weights);
        for (j, coefficient) in baseline.iter().enumerate() {
            add_scaled(&mut rest, -coefficient, design.x().col_as_slice(j));
        }
        let total = squares(&rest);
        if total <= EXACT * whole {
            return Err(Error::ExactFit);
        }
        let weighted: Vec<f64> = rest.iter().zip(weights).map(|(y, w)| y * w).collect();
        let response = Response {
            with_effects: design.effects().gather(&weighted),
            with_fixed: design.gather_fixed(&weighted),
            total,
            rest,
            baseline,
        };
        Ok(Linear { shared: self, response: response.into(), solution: None, job })
    }
}

struct Response {
    baseline: Vec<f64>,
    /// The residuals from `baseline`, and their weighted products with Z, X and themselves.
    rest: Vec<f64>,
    with_effects: Vec<f64>,
    with_fixed: Vec<f64>,
    total: f64,
}

pub struct Solution<'a> {
    pub root: RelativeFactor,
    pub system: System<'a>,
    pub fixed: Fixed,
    pub u: Vec<f64>,
    pub beta: Vec<f64>,
    pub variance: f64,
}

impl Solution<'_> {
    pub fn beta_covariance(&self) -> Mat<f64> {
        self.variance * self.fixed.factor.inverse()
    }
}

pub struct Linear<'a> {
    shared: &'a LinearDesign<'a>,
    response: std::sync::Arc<Response>,
    /// At the point last valued.
    pub solution: Option<Solution<'a>>,
    job: Job<'a>,
}

impl<'a> Linear<'a> {
    /// The same problem, for another thread.
    pub fn fork(&self) -> Self {
        Self { response: self.response.clone(), solution: None, ..*self }
    }

    /// A cheap first guess at the point, if each step is costly.
    pub fn guess(&self) -> Option<Vec<f64>> {
        let LinearDesign { design, cross, degrees, .. } = self.shared;
        mean_field(
            design,
            cross,
            &self.response.with_effects,
            Some((self.response.total, *degrees)),
        )
    }

    /// Whether the random effects leave no residual that rounding error could not explain.
    pub fn is_exact(&self, variance: f64) -> bool {
        variance * self.shared.degrees < 1e-13 * self.response.total
    }

    fn solve(&self, point: &[f64]) -> Option<Solution<'a>> {
        let LinearDesign { design, model, cross, fixed_cross, degrees, .. } = self.shared;
        let (effects, response) = (design.effects(), &self.response);
        let root = RelativeFactor::new(design, point);
        let system = System::new(design, &root, cross)?;
        let fixed = Fixed::new(design, &root, &system, fixed_cross, &model.weights)?;
        let scaled = effects.transform(&root.transposed, &response.with_effects);
        let (u, mut beta) = fixed.solve(&system, &scaled, &response.with_fixed);
        let mut squares = response.total - dot(&scaled, &u) - dot(&response.with_fixed, &beta);
        if squares < CANCELLED * response.total {
            let fitted = design.predict(&beta, &effects.transform(&root.matrix, &u));
            let rows = response.rest.iter().zip(fitted).zip(&model.weights);
            squares = dot(&u, &u) + rows.map(|((y, fit), w)| w * (y - fit).powi(2)).sum::<f64>();
        }
        add_scaled(&mut beta, 1.0, &response.baseline);
        Some(Solution { root, system, fixed, u, beta, variance: squares / degrees })
    }

    /// The gradient at the point last valued, with u/σ and the sum of squares expected of that.
    pub fn derivatives(&self) -> Result<(Col<f64>, Vec<f64>, PerFactor)> {
        let Solution { root, system, fixed, u, variance, .. } =
            self.solution.as_ref().ok_or(Error::NoStart)?;
        let (design, effects) = (self.shared.design, self.shared.design.effects());
        let inverse = system.cholesky.selected_inverse(self.job)?;
        // (A - I) A⁻¹ is I - A⁻¹, without the cancellation at small variances.
        let mut expected = design.blocks.product_traces(&system.scaled, &inverse);
        if self.shared.model.reml {
            let taken = fixed.whiten(fixed.modes_of_x.clone());
            for column in (0..taken.ncols()).map(|j| taken.col_as_slice(j)) {
                accumulate(&mut expected, -1.0, &effects.outer(column, column));
            }
        }
        let standard: Vec<f64> = u.iter().map(|u| u / variance.sqrt()).collect();
        let mut partials = expected.clone();
        accumulate(&mut partials, -1.0, &effects.outer(&standard, &standard));
        let mut gradient = Col::from_iter(root.gradient(design, &partials));
        if let Some(pin) = &self.shared.pin {
            gradient += (1.0 + self.pinned(&root.point)) * pin;
        }
        Ok((gradient, standard, expected))
    }

    /// The variance v that is held at zero, by a penalty of v + v²/2.
    fn pinned(&self, point: &[f64]) -> f64 {
        self.shared.pin.as_ref().map_or(0.0, |pin| pin.transpose() * ColRef::from_slice(point))
    }
}

impl Objective for Linear<'_> {
    fn value(&mut self, point: &[f64]) -> f64 {
        self.solution = None;
        self.solution = self.solve(point);
        self.solution.as_ref().map_or(f64::NAN, |Solution { system, fixed, variance, .. }| {
            let LinearDesign { model, degrees, constant, .. } = self.shared;
            let restriction = if model.reml { log_determinant(fixed.factor.L()) } else { 0.0 };
            let fit = degrees * (1.0 + (TAU * variance).ln());
            let penalty = self.pinned(point) * (1.0 + 0.5 * self.pinned(point));
            system.cholesky.log_determinant() + restriction + fit + constant + penalty
        })
    }

    fn quadratic(&mut self, _: &[f64]) -> Result<Quadratic> {
        let (gradient, standard, expected) = self.derivatives()?;
        let Solution { root, system, fixed, .. } = self.solution.as_ref().ok_or(Error::NoStart)?;
        let LinearDesign { design, degrees, .. } = self.shared;
        let mut curvature = information(design, root, system, &standard, &expected, Some(fixed));
        let shared = Col::from_iter(root.gradient(design, &expected));
        if let Some(pin) = &self.shared.pin {
            curvature += pin * pin.transpose();
        }
        profile_out_scale(&mut curvature, &shared, gradient.as_ref(), *degrees);
        Ok(Quadratic { gradient, curvature })
    }

    fn gradient(&mut self, _: &[f64]) -> Result<Col<f64>> {
        Ok(self.derivatives()?.0)
    }

    fn tolerance(&self, _: f64) -> f64 {
        self.shared.design.tolerance()
    }
}
