//! Laplace's approximation to the deviance of a nonlinear mixed model, and its exact gradient.
//!
//! A row's mean is f(φ), where the curve's parameters are φ = Xβ + ZΛu. X and Z are stacked, with a
//! block of rows for each parameter. At the u that minimises Q = Σ w (y - f)² + |u|², the deviance
//! is log|A| + n (1 + log(2πQ/n)), where A is that of the tangent model: the linear one whose rows
//! are the stacked ones, weighted by the gradient of f (Pinheiro and Bates 1995).
//!
//! Its point holds the covariances over σ², and then β unless that is found with the mode.

use std::f64::consts::TAU;

use faer::linalg::solvers::DenseSolveCore;
use faer::{Col, Mat, MatRef};

use super::curve::{Compiled, Curve, Hessians};
use super::design::{Design, Estimates, Model, to_vec};
use super::effects::{PerFactor, accumulate};
use super::information::{information, profile_out_scale};
use super::system::{Fixed, FixedCross, RelativeFactor, System};
use crate::numerics::dense::{add_scaled, dot};
use crate::numerics::optimise::{Objective, Quadratic};
use crate::{Error, Job, Result};

const MOST_STEPS: usize = 200;
const MOST_HALVINGS: i32 = 40;
/// Gains in the deviance: see those of [`super::mode`].
const EXACT: f64 = 1e-18;
const SMALL: f64 = 1e-13;
const TRUSTED: f64 = 1e-6;
/// Gauss-Newton gives way to Newton once a step leaves more than this share of the gain.
const SLOW: f64 = 0.01;

/// The stacked design, in units that move the starting curve by about 1.
pub fn stacked_design(model: &Model, curve: &Curve, start: &Estimates) -> Result<Design> {
    let (count, rows) = (model.y.len(), model.y.len() * curve.parameters);
    let x = MatRef::from_column_major_slice(&model.x, rows, model.x.len() / rows);
    if start.beta.len() != x.ncols() {
        return Err(Error::NoStart);
    }
    if model.weights.iter().filter(|&&weight| weight > 0.0).count() <= x.ncols() {
        return Err(Error::TooFewRows);
    }
    let mut compiled = Compiled::new(curve, count);
    let values = compiled.values(&to_vec(&(x * faer::ColRef::from_slice(&start.beta))));
    let partials = compiled.gradient().into_iter().zip(model.weights.iter().cycle());
    let weights: Vec<f64> = partials.map(|(partial, weight)| weight * partial * partial).collect();
    let is_felt = |block: &[f64]| block.iter().sum::<f64>().is_normal();
    if !values.iter().all(|value| value.is_finite()) || !weights.chunks(count).all(is_felt) {
        return Err(Error::NoStart);
    }
    Design::weighted(model, &weights, (count as f64 / weights.iter().sum::<f64>()).sqrt())
}

pub struct State {
    pub u: Vec<f64>,
    pub beta: Vec<f64>,
    pub fitted: Vec<f64>,
    /// w (y - f)
    pulls: Vec<f64>,
    /// Q
    squares: f64,
}

pub struct Solution<'a> {
    pub root: RelativeFactor,
    pub state: State,
    /// Of the curve, stacked.
    pub gradient: Vec<f64>,
    system: System<'a>,
    /// If β is found with the mode.
    fixed: Option<Fixed>,
}

pub struct Nonlinear<'a> {
    stacked: &'a Design,
    /// At the state last reached.
    tangent: Design,
    curve: Compiled,
    weights: &'a [f64],
    y: &'a [f64],
    rows: f64,
    /// Whether β is found with the mode.
    pub joint: bool,
    /// Where each search for the mode begins: Λu and β at the last point that was accepted.
    warm: (Vec<f64>, Vec<f64>),
    /// At the point last valued.
    pub solution: Option<Solution<'a>>,
    job: Job<'a>,
}

impl<'a> Nonlinear<'a> {
    pub fn new(
        stacked: &'a Design,
        model: &'a Model,
        curve: &Curve,
        y: &'a [f64],
        beta: Vec<f64>,
        job: Job<'a>,
    ) -> Result<Self> {
        Ok(Self {
            stacked,
            tangent: stacked.with_rows(y.len())?,
            curve: Compiled::new(curve, y.len()),
            weights: &model.weights,
            y,
            rows: model.weights.iter().filter(|&&weight| weight > 0.0).count() as f64,
            joint: true,
            warm: (vec![0.0; stacked.effects().size()], beta),
            solution: None,
            job,
        })
    }

    /// Begins later searches from the point last valued.
    pub fn accept(&mut self) {
        if let Some(Solution { root, state, .. }) = &self.solution {
            let effects = self.stacked.effects().transform(&root.matrix, &state.u);
            self.warm = (effects, state.beta.clone());
        }
    }

    /// σ², and the covariance of β in the tangent model, at the point last valued.
    pub fn spreads(&self) -> Result<(f64, Mat<f64>)> {
        let solution = self.solution.as_ref().ok_or(Error::NoStart)?;
        let fixed = self.fixed(&solution.root, &solution.system).ok_or(Error::NoConvergence)?;
        let variance = solution.state.squares / self.rows;
        Ok((variance, variance * fixed.factor.inverse()))
    }

    fn fixed(&self, root: &RelativeFactor, system: &System) -> Option<Fixed> {
        let cross = FixedCross::new(&self.tangent, self.weights);
        Fixed::new(&self.tangent, root, system, &cross, self.weights)
    }

    /// Xβ + ZΛu, for u and β side by side.
    fn spread_out(&self, root: &RelativeFactor, both: &[f64]) -> Vec<f64> {
        let (u, beta) = both.split_at(self.stacked.effects().size());
        self.stacked.predict(beta, &self.stacked.effects().transform(&root.matrix, u))
    }

    /// Λ'Z' rows, and then X' rows if β is found with the mode.
    fn gather(&self, design: &Design, root: &RelativeFactor, rows: &[f64]) -> Vec<f64> {
        let mut both = design.effects().transform(&root.transposed, &design.effects().gather(rows));
        both.extend(design.gather_fixed(rows).iter().map(|x| if self.joint { *x } else { 0.0 }));
        both
    }

    fn state(&mut self, root: &RelativeFactor, mut both: Vec<f64>) -> Option<State> {
        let fitted = self.curve.values(&self.spread_out(root, &both));
        let beta = both.split_off(self.stacked.effects().size());
        let errors: Vec<f64> = self.y.iter().zip(&fitted).map(|(y, f)| y - f).collect();
        let pulls: Vec<f64> = errors.iter().zip(self.weights).map(|(e, w)| e * w).collect();
        let squares = dot(&errors, &pulls) + dot(&both, &both);
        squares.is_normal().then_some(State { u: both, beta, fitted, pulls, squares })
    }

    fn solve(&mut self, point: &[f64]) -> Option<Solution<'a>> {
        let (design, mut root) = (self.stacked, RelativeFactor::new(self.stacked, point));
        let beta = if self.joint { &self.warm.1 } else { &point[design.cone.size()..] };
        let warm = [&design.effects().transform(&root.inverse, &self.warm.0), beta].concat();
        let cold = [&vec![0.0; self.warm.0.len()], beta].concat();
        let mut state = self.state(&root, warm).or_else(|| self.state(&root, cold))?;
        let (mut last_gain, mut is_slow) = (f64::INFINITY, false);
        for _ in 0..MOST_STEPS {
            self.job.check().ok()?;
            let gradient = self.curve.gradient();
            self.tangent.combine_rows(design, &gradient);
            let system = System::new(design, &root, &self.tangent.blocks.cross(self.weights))?;
            let fixed = if self.joint { Some(self.fixed(&root, &system)?) } else { None };
            let mut pull = self.gather(&self.tangent, &root, &state.pulls);
            add_scaled(&mut pull, -1.0, &state.u);
            let mut here = Solution { root, state, gradient, system, fixed };
            let mut step = here.gauss_newton(&pull);
            let gain = dot(&step, &pull) * self.rows / here.state.squares;
            if gain < EXACT || (gain < SMALL && gain > 0.1 * last_gain) {
                // This is too small to move φ, but it is most of u where a variance is all but zero.
                add_scaled(&mut here.state.u, f64::from(gain < EXACT), &step);
                return Some(here);
            }
            is_slow = gain < 1.0 && (is_slow || gain > SLOW * last_gain);
            if is_slow {
                let hessians = self.curve.hessians();
                step = self.newton(&here, &hessians, &pull).unwrap_or(step);
            }
            let ceiling = if gain < TRUSTED { f64::INFINITY } else { here.state.squares };
            state = (0..MOST_HALVINGS).find_map(|halvings| {
                let mut both = [&here.state.u[..], &here.state.beta].concat();
                add_scaled(&mut both, 0.5f64.powi(halvings), &step);
                self.state(&here.root, both).filter(|next| next.squares < ceiling)
            })?;
            (root, last_gain) = (here.root, gain);
        }
        None
    }

    /// Solves the equations of Q's true curvature, which has the curve's second derivatives, by
    /// conjugate gradients on top of Gauss-Newton's. Gives `None` unless it is positive definite.
    fn newton(&self, here: &Solution, hessians: &Hessians, pull: &[f64]) -> Option<Vec<f64>> {
        let (mut answer, mut rest) = (vec![0.0; pull.len()], pull.to_vec());
        let mut direction = here.gauss_newton(&rest);
        let first = dot(&direction, &rest);
        let mut size = first;
        for _ in 0..MOST_STEPS {
            if size <= 1e-18 * first {
                break;
            }
            let rows =
                here.curved(hessians, self.weights, &self.spread_out(&here.root, &direction));
            let mut curved = self.gather(self.stacked, &here.root, &rows);
            add_scaled(&mut curved, 1.0, &direction[..here.state.u.len()]);
            let length = Some(size / dot(&curved, &direction)).filter(|length| *length > 0.0)?;
            add_scaled(&mut answer, length, &direction);
            add_scaled(&mut rest, -length, &curved);
            let mut next = here.gauss_newton(&rest);
            let next_size = dot(&next, &rest);
            add_scaled(&mut next, next_size / size, &direction);
            (direction, size) = (next, next_size);
        }
        Some(answer)
    }

    /// The derivative of log|A| in each entry of the curve's gradient. It is that of the quadratic form
    /// w z'ΛA⁻¹Λ'z of the row's tangent z, so a central difference is exact.
    fn determinant_partials(&mut self, here: &Solution, inverse: &[f64]) -> Vec<f64> {
        let (count, mut partials) = (self.y.len(), Vec::new());
        let covariances = self.stacked.blocks.sandwich(&here.root.matrix, inverse);
        for (k, block) in here.gradient.chunks_exact(count).enumerate() {
            let step = (dot(block, block) / count as f64).sqrt().max(f64::MIN_POSITIVE);
            let [ahead, behind] = [step, -step].map(|step| {
                let mut moved = here.gradient.clone();
                moved[k * count..][..count].iter_mut().for_each(|partial| *partial += step);
                self.tangent.combine_rows(self.stacked, &moved);
                self.tangent.blocks.row_forms(&covariances)
            });
            partials
                .extend((0..count).map(|i| self.weights[i] * (ahead[i] - behind[i]) / step / 2.0));
        }
        self.tangent.combine_rows(self.stacked, &here.gradient);
        partials
    }

    /// The gradient, with u/σ and the sum of squares expected of that. log|A| depends on the mode
    /// through the tangent, and one solve for the adjoint gives that share of every derivative.
    fn derivatives(&mut self, here: &Solution) -> Result<(Col<f64>, Vec<f64>, PerFactor)> {
        let (design, Solution { root, state, system, .. }) = (self.stacked, here);
        let (effects, count, hessians) = (design.effects(), self.y.len(), self.curve.hessians());
        let inverse = system.cholesky.selected_inverse(self.job)?;
        let mut rows = times_hessians(&hessians, &self.determinant_partials(here, &inverse));
        let pull = self.gather(design, root, &rows);
        let adjoint =
            self.newton(here, &hessians, &pull).unwrap_or_else(|| here.gauss_newton(&pull));

        let precision = self.rows / state.squares;
        let standard: Vec<f64> = state.u.iter().map(|u| u * precision.sqrt()).collect();
        let expected = design.blocks.product_traces(&system.scaled, &inverse);
        let mut partials = effects.outer(&adjoint, &state.u);
        accumulate(&mut partials, 1.0, &expected);
        accumulate(&mut partials, -1.0, &effects.outer(&standard, &standard));
        let mut gradient = root.gradient(design, &partials);
        if !self.joint {
            let moved = here.curved(&hessians, self.weights, &self.spread_out(root, &adjoint));
            for (at, partial) in rows.iter_mut().enumerate() {
                *partial -=
                    moved[at] + 2.0 * precision * state.pulls[at % count] * here.gradient[at];
            }
            gradient.extend(design.gather_fixed(&rows));
        }
        Ok((Col::from_iter(gradient), standard, expected))
    }
}

impl Solution<'_> {
    /// The changes in u and β, side by side, that answer a pull on them in the tangent model.
    fn gauss_newton(&self, pull: &[f64]) -> Vec<f64> {
        let (on_u, on_beta) = pull.split_at(self.state.u.len());
        let (u, beta) = match &self.fixed {
            Some(fixed) => fixed.solve(&self.system, on_u, on_beta),
            None => (self.system.solve(on_u.to_vec()), vec![0.0; on_beta.len()]),
        };
        [u, beta].concat()
    }

    /// A change in φ, times half the curvature of each row's w (y - f)².
    fn curved(&self, hessians: &Hessians, weights: &[f64], change: &[f64]) -> Vec<f64> {
        let mut rows = times_hessians(hessians, change);
        for (i, (weight, pull)) in weights.iter().zip(&self.state.pulls).enumerate() {
            let places = (i..change.len()).step_by(weights.len());
            let moved: f64 = places.clone().map(|at| self.gradient[at] * change[at]).sum();
            places.for_each(|at| rows[at] = weight * moved * self.gradient[at] - pull * rows[at]);
        }
        rows
    }
}

fn times_hessians(hessians: &Hessians, stacked: &[f64]) -> Vec<f64> {
    let mut product = vec![0.0; stacked.len()];
    for (k, l, values) in hessians {
        for (to, from) in [(k, l), (l, k)].into_iter().take(1 + usize::from(k != l)) {
            let sources = values.iter().zip(&stacked[from * values.len()..]);
            let targets = product[to * values.len()..].iter_mut();
            targets.zip(sources).for_each(|(target, (value, source))| *target += value * source);
        }
    }
    product
}

impl Objective for Nonlinear<'_> {
    fn value(&mut self, point: &[f64]) -> f64 {
        self.solution = self.solve(point);
        self.solution.as_ref().map_or(f64::NAN, |Solution { system, state, .. }| {
            let scales = self.weights.iter().filter(|&&w| w > 0.0 && w != 1.0).map(|w| w.ln());
            let fit = self.rows * (1.0 + (TAU * state.squares / self.rows).ln());
            system.cholesky.log_determinant() + fit - scales.sum::<f64>()
        })
    }

    fn quadratic(&mut self, point: &[f64]) -> Result<Quadratic> {
        self.accept();
        let here = self.solution.take().ok_or(Error::NoStart)?;
        let (gradient, standard, expected) = self.derivatives(&here)?;
        let (design, count) = (self.stacked, self.stacked.cone.size());
        let Solution { root, system, state, .. } = &here;
        let mut covariances = information(design, root, system, &standard, &expected, None);
        let shared = Col::from_iter(root.gradient(design, &expected));
        profile_out_scale(&mut covariances, &shared, gradient.get(..count), self.rows);
        let mut curvature = Mat::zeros(point.len(), point.len());
        curvature.get_mut(..count, ..count).copy_from(covariances);
        if !self.joint {
            let precision = self.fixed(root, system).ok_or(Error::NoConvergence)?.precision;
            let scaled = 2.0 * self.rows / state.squares * precision;
            curvature.get_mut(count.., count..).copy_from(scaled);
        }
        self.solution = Some(here);
        Ok(Quadratic { gradient, curvature })
    }

    fn tolerance(&self, _: f64) -> f64 {
        1e-9
    }
}
