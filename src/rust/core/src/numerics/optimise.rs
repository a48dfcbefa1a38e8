//! Levenberg-Marquardt: Newton steps, damped until they go downhill.

use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::linalg::solvers::{Llt, Solve};
use faer::{Accum, Col, Mat, MatRef, Par, Side};

use crate::{Job, Result};

/// The quadratic approximation of an objective at a point.
#[derive(Debug, Clone)]
pub struct Quadratic {
    pub gradient: Col<f64>,
    /// The Hessian or a stand-in for it, such as Gauss-Newton's. It need not be definite.
    pub curvature: Mat<f64>,
}

impl Quadratic {
    /// How much it rises over a step.
    pub fn change(&self, step: &Col<f64>) -> f64 {
        let columns = self.curvature.col_iter().zip(self.gradient.iter()).zip(step.iter());
        let hessian_term = |column: faer::ColRef<f64>| {
            column.iter().zip(step.iter()).map(|(c, s)| c * s).sum::<f64>()
        };
        columns.map(|((column, partial), step)| step * (partial + 0.5 * hessian_term(column))).sum()
    }
}

pub trait Objective {
    /// The value to minimise: not finite where the objective is undefined.
    fn value(&mut self, point: &[f64]) -> f64;
    fn quadratic(&mut self, point: &[f64]) -> Result<Quadratic>;
    /// The gradient alone, for an objective that can find it for less.
    fn gradient(&mut self, point: &[f64]) -> Result<Col<f64>> {
        Ok(self.quadratic(point)?.gradient)
    }
    /// The gain, from an objective of `value`, that is too small to go on for.
    fn tolerance(&self, value: f64) -> f64;
}

#[derive(Debug, Clone)]
pub struct Minimum {
    pub point: Vec<f64>,
    pub value: f64,
    pub curvature: Mat<f64>,
    pub converged: bool,
}

const LEAST_DAMPING: f64 = 1e-12;
const MOST_DAMPING: f64 = 1e12;

/// How much steps are damped, and how that changes after a failure and after a success.
#[derive(Debug, Clone, Copy)]
pub struct Damping {
    pub size: f64,
    pub rise: f64,
    pub fall: f64,
    pub least: f64,
    pub most: f64,
}

impl Default for Damping {
    fn default() -> Self {
        Self { size: 1e-2, rise: 4.0, fall: 0.125, least: LEAST_DAMPING, most: MOST_DAMPING }
    }
}

impl Damping {
    /// Subtracts `step(damping)` from `start`, with more damping each time, until the objective falls
    /// below `ceiling`. Gives that point and its value, or `None` if no damping will do.
    pub fn descend(
        &mut self,
        start: &[f64],
        ceiling: f64,
        step: impl Fn(f64) -> Option<Col<f64>>,
        mut objective: impl FnMut(&[f64]) -> f64,
        job: Job,
    ) -> Result<Option<(Vec<f64>, f64)>> {
        while self.size < self.most {
            job.check()?;
            if let Some(step) = step(self.size) {
                let point: Vec<f64> = start.iter().zip(step.iter()).map(|(x, s)| x - s).collect();
                let value = objective(&point);
                if value < ceiling {
                    self.size = (self.size * self.fall).max(self.least);
                    return Ok(Some((point, value)));
                }
            }
            self.size *= self.rise;
        }
        Ok(None)
    }
}

/// M M', at half the cost of a general product.
pub fn row_products(matrix: MatRef<f64>) -> Mat<f64> {
    let (size, whole) = (matrix.nrows(), BlockStructure::Rectangular);
    let mut products = Mat::zeros(size, size);
    let (lower, right) = (BlockStructure::TriangularLower, matrix.transpose());
    matmul(&mut products, lower, Accum::Replace, matrix, whole, right, whole, 1.0, Par::Seq);
    for j in 0..size {
        (0..j).for_each(|i| products[(i, j)] = products[(j, i)]);
    }
    products
}

/// The Jacobian J of a sum of squares. With more parameters than cases its equations are solved in
/// the space of the cases, since (J'J + c)⁻¹ J' = J' (JJ' + c)⁻¹.
pub struct Jacobian {
    matrix: Mat<f64>,
    /// The smaller of JJ' and J'J.
    products: Mat<f64>,
}

/// What J'J + I tells of a fit under a standard normal prior.
pub struct Influence<'a> {
    jacobian: &'a Jacobian,
    factor: Llt<f64>,
}

impl Jacobian {
    pub fn new(matrix: Mat<f64>) -> Self {
        Self { products: row_products(Self::wide(&matrix)), matrix }
    }

    fn wide(matrix: &Mat<f64>) -> MatRef<'_, f64> {
        if matrix.nrows() < matrix.ncols() { matrix.as_ref() } else { matrix.transpose() }
    }

    fn has_fewer_cases(&self) -> bool {
        self.matrix.nrows() < self.matrix.ncols()
    }

    fn factor(&self, ridge: f64) -> Option<Llt<f64>> {
        damped_factor(&self.products, ridge, &vec![1.0; self.products.nrows()])
    }

    pub fn gradient(&self, residuals: &Col<f64>) -> Col<f64> {
        self.matrix.transpose() * residuals
    }

    /// (J'J + ridge)⁻¹ (J' residuals + pull), where `pull` is the gradient of any penalty.
    pub fn step(&self, residuals: &Col<f64>, pull: &Col<f64>, ridge: f64) -> Option<Col<f64>> {
        let factor = self.factor(ridge)?;
        Some(if self.has_fewer_cases() {
            let free = pull / ridge;
            self.gradient(&factor.solve(residuals - &self.matrix * &free)) + free
        } else {
            factor.solve(self.gradient(residuals) + pull)
        })
    }

    pub fn influence(&self) -> Option<Influence<'_>> {
        Some(Influence { jacobian: self, factor: self.factor(1.0)? })
    }
}

impl Influence<'_> {
    pub fn log_determinant(&self) -> f64 {
        super::dense::log_determinant(self.factor.L())
    }

    /// How far the data, and not the prior, decide each parameter: from 0 to 1.
    pub fn of_parameters(&self) -> Vec<f64> {
        self.shares(!self.jacobian.has_fewer_cases())
    }

    /// Each case's leverage.
    pub fn of_cases(&self) -> Vec<f64> {
        self.shares(self.jacobian.has_fewer_cases())
    }

    fn shares(&self, is_smaller_side: bool) -> Vec<f64> {
        let size = self.jacobian.products.nrows();
        let mut solved = match is_smaller_side {
            true => Mat::identity(size, size),
            false => Jacobian::wide(&self.jacobian.matrix).to_owned(),
        };
        self.factor.L().solve_lower_triangular_in_place(&mut solved);
        let squares = solved.col_iter().map(|column| column.squared_norm_l2());
        squares.map(|square| if is_smaller_side { 1.0 - square } else { square }).collect()
    }
}

fn diagonal_sizes(curvature: &Mat<f64>) -> Vec<f64> {
    (0..curvature.nrows()).map(|j| curvature[(j, j)].abs().max(1e-200)).collect()
}

/// The Cholesky factor of `curvature` with `damping * scales` added to its diagonal.
fn damped_factor(curvature: &Mat<f64>, damping: f64, scales: &[f64]) -> Option<Llt<f64>> {
    let mut damped = curvature.clone();
    scales.iter().enumerate().for_each(|(j, scale)| damped[(j, j)] += damping * scale);
    damped.llt(Side::Lower).ok()
}

/// The Cholesky factor of `curvature`, damped just enough to be positive definite.
pub fn definite_factor(curvature: &Mat<f64>) -> Option<Llt<f64>> {
    let scales = diagonal_sizes(curvature);
    std::iter::successors(Some(LEAST_DAMPING), |damping| Some(damping * 4.0))
        .take_while(|&damping| damping < MOST_DAMPING)
        .find_map(|damping| damped_factor(curvature, damping, &scales))
}

/// Descends from `start`. Gives `None` where the objective or its gradient is undefined there.
pub fn minimise(
    objective: &mut impl Objective,
    start: &[f64],
    most_steps: usize,
    job: Job,
) -> Result<Option<Minimum>> {
    minimise_with(objective, start, most_steps, Damping::default(), job)
}

/// The same, from a given damping.
pub fn minimise_with(
    objective: &mut impl Objective,
    start: &[f64],
    most_steps: usize,
    mut damping: Damping,
    job: Job,
) -> Result<Option<Minimum>> {
    let mut point = start.to_vec();
    let mut value = objective.value(&point);
    let mut best = None;
    // Damping in proportion to the curvature makes steps independent of each parameter's units. It
    // remembers earlier curvature, so that a parameter which lands on a flat stretch can come back.
    let mut scales = vec![0.0; start.len()];
    for _ in 0..most_steps {
        job.check()?;
        if !value.is_finite() {
            break;
        }
        let Quadratic { gradient, curvature } = objective.quadratic(&point)?;
        if !(gradient.is_all_finite() && curvature.is_all_finite()) {
            break;
        }
        let sizes = diagonal_sizes(&curvature);
        scales.iter_mut().zip(&sizes).for_each(|(scale, size)| *scale = size.max(0.5 * *scale));
        let newton_gain = damped_factor(&curvature, LEAST_DAMPING, &sizes)
            .map_or(f64::INFINITY, |factor| 0.5 * (gradient.transpose() * factor.solve(&gradient)));
        let converged = newton_gain <= objective.tolerance(value);
        let here = best.insert(Minimum { point: point.clone(), value, curvature, converged });
        if converged {
            break;
        }
        let step = |size| Some(damped_factor(&here.curvature, size, &scales)?.solve(&gradient));
        let lower = damping.descend(&here.point, here.value, step, |x| objective.value(x), job)?;
        let Some(lower) = lower else { break };
        (point, value) = lower;
    }
    Ok(best)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Rosenbrock's valley, with its first coordinate in the given unit.
    struct Valley(f64);

    impl Objective for Valley {
        fn value(&mut self, point: &[f64]) -> f64 {
            let (x, y) = (point[0] / self.0, point[1]);
            (1.0 - x).powi(2) + 100.0 * (y - x * x).powi(2)
        }

        fn quadratic(&mut self, point: &[f64]) -> Result<Quadratic> {
            let (unit, x, y) = (self.0, point[0] / self.0, point[1]);
            let across = -400.0 * x / unit;
            let along = (2.0 - 400.0 * y + 1200.0 * x * x) / (unit * unit);
            Ok(Quadratic {
                gradient: faer::col![
                    (2.0 * (x - 1.0) - 400.0 * x * (y - x * x)) / unit,
                    200.0 * (y - x * x)
                ],
                curvature: faer::mat![[along, across], [across, 200.0]],
            })
        }

        fn tolerance(&self, _: f64) -> f64 {
            1e-18
        }
    }

    #[test]
    fn finds_the_minimum_in_any_units_from_indefinite_ground() {
        for unit in [1e-30, 1.0, 1e30] {
            let found = minimise(&mut Valley(unit), &[-0.5 * unit, 3.0], 200, Job::for_test(1));
            let found = found.unwrap().unwrap();
            assert!(found.converged);
            assert!(
                (found.point[0] / unit - 1.0).abs() < 1e-7 && (found.point[1] - 1.0).abs() < 1e-7
            );
        }
    }

    #[test]
    fn steps_and_influences_are_the_same_in_either_space() {
        use faer::linalg::solvers::DenseSolveCore;
        for (cases, size) in [(4, 9), (9, 4)] {
            let matrix =
                Mat::from_fn(cases, size, |i, j| ((1 + i * i + 3 * i * j + j) as f64).sin());
            let residuals = Col::from_fn(cases, |i| i as f64 - 1.5);
            let pull = Col::from_fn(size, |j| (j as f64).cos());
            let curvature = matrix.transpose() * &matrix + Mat::<f64>::identity(size, size);
            let inverse = curvature.llt(Side::Lower).unwrap().inverse();
            let jacobian = Jacobian::new(matrix.clone());
            let expected = &inverse * (matrix.transpose() * &residuals + &pull);
            assert!((jacobian.step(&residuals, &pull, 1.0).unwrap() - expected).norm_max() < 1e-12);
            let (influence, hat) =
                (jacobian.influence().unwrap(), &matrix * &inverse * matrix.transpose());
            assert!((influence.log_determinant() - curvature.determinant().ln()).abs() < 1e-12);
            assert!((0..cases).all(|i| (influence.of_cases()[i] - hat[(i, i)]).abs() < 1e-12));
            assert!(
                (0..size)
                    .all(|j| (influence.of_parameters()[j] + inverse[(j, j)] - 1.0).abs() < 1e-12)
            );
        }
    }

    #[test]
    fn an_undefined_start_gives_nothing() {
        assert!(
            minimise(&mut Valley(1.0), &[f64::NAN, 0.0], 9, Job::for_test(1)).unwrap().is_none()
        );
    }
}
