//! The thin-plate spline, in its dual form: as kriging with an unknown affine trend.
//!
//! Interpolating, estimating a missing landmark and sliding are then one problem: to find the
//! displacements of some free points that bend least, given those of the fixed points and, for a
//! semilandmark, the part of its own that is normal to its curve. The system has a row for each such
//! normal, which on a surface is half the size of the usual one, and an eighth of the work.

use faer::linalg::solvers::Solve;
use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_upper_triangular_in_place,
};
use faer::{Mat, MatRef, Par, Side};
use serde::Deserialize;

use super::Point;
use super::sample::{from_matrix, to_matrix};
use super::tangents::Normal;
use crate::numerics::dense::Basis;
use crate::{Error, Job, Result};

/// Points nearer than this share of the typical spread coincide, and are held only nearly.
const COINCIDENT: f64 = 1e-6;
const SLACK: f64 = 1e-8;
/// The weight that keeps an affine change that nothing determines at zero.
const RIDGE: f64 = 1e-11;

/// The spline's covariances between the points of a configuration, made positive definite by changes
/// to their affine part, which the trend absorbs.
pub struct Kernel {
    matrix: Mat<f64>,
    /// An orthonormal basis of the affine functions.
    affine: Mat<f64>,
    scale: f64,
    dimensions: usize,
}

impl Kernel {
    pub fn new(points: &[Point], dimensions: usize) -> Self {
        let count = points.len();
        let spread = super::procrustes::extents(points)[0];
        let (mut matrix, mut is_doubled) = (Mat::zeros(count, count), vec![false; count]);
        for j in 0..count {
            for i in 0..j {
                let square = (points[i] - points[j]).norm_squared();
                if square <= COINCIDENT * COINCIDENT * spread {
                    (is_doubled[i], is_doubled[j]) = (true, true);
                }
                let value = match dimensions {
                    2 => square * square.max(f64::MIN_POSITIVE).ln(),
                    _ => -square.sqrt(),
                };
                (matrix[(i, j)], matrix[(j, i)]) = (value, value);
            }
        }
        // The constant comes first, and each coordinate is judged beside the spread, so a flat axis goes.
        let offset =
            |i: usize, j: usize| if j == 0 { 1.0 } else { points[i][j - 1] + spread.sqrt() };
        let functions = Mat::from_fn(count, dimensions + 1, offset);
        let size = (count as f64).sqrt().recip();
        let affine = Basis::new(functions.as_ref(), &vec![1.0; count], size).columns;

        let along = &matrix * &affine;
        let mut inner = affine.transpose() * &along;
        let typical = if dimensions == 2 { spread } else { spread.sqrt() };
        let scale = (-inner.diagonal().column_vector().sum() / count as f64).max(typical);
        (0..inner.nrows()).for_each(|j| inner[(j, j)] += scale);
        let half = along - 0.5 * (&affine * inner);
        for (left, right) in [(&half, &affine), (&affine, &half)] {
            faer::linalg::matmul::matmul(
                &mut matrix,
                faer::Accum::Add,
                left,
                right.transpose(),
                -1.0,
                Par::Seq,
            );
        }
        (0..count).filter(|&j| is_doubled[j]).for_each(|j| matrix[(j, j)] += SLACK * scale);
        Self { matrix, affine, scale, dimensions }
    }

    fn block(&self, rows: &[usize], columns: &[usize]) -> Mat<f64> {
        Mat::from_fn(rows.len(), columns.len(), |i, j| self.matrix[(rows[i], columns[j])])
    }

    /// The spline through the `fixed` points. It can take normals only if `slides`.
    pub fn spline(&self, fixed: &[usize], free: &[usize], slides: bool) -> Result<Spline> {
        let (count, terms) = (free.len(), self.affine.ncols());
        let factor = self.block(fixed, fixed).llt(Side::Lower).map_err(|_| Error::Crowded)?;
        let entry = |i: usize, j: usize| match free.get(j) {
            Some(&point) => self.matrix[(fixed[i], point)],
            None => self.affine[(fixed[i], j - count)],
        };
        let mut weights = Mat::from_fn(fixed.len(), count + terms, entry);
        solve_lower_triangular_in_place(factor.L(), weights.as_mut(), Par::Seq);
        let (shared, trend) = weights.split_at_col(count);
        let covariance = match slides {
            true => self.block(free, free) - shared.transpose() * shared,
            false => Mat::new(),
        };
        let own = Mat::from_fn(count, terms, |i, j| self.affine[(free[i], j)]);
        let affine = own - shared.transpose() * trend;
        let information =
            trend.transpose() * trend + Mat::<f64>::identity(terms, terms) * (RIDGE / self.scale);
        solve_upper_triangular_in_place(factor.L().transpose(), weights.as_mut(), Par::Seq);
        Ok(Spline { weights, affine, information, covariance, dimensions: self.dimensions })
    }

    /// trace(YᵀBY), with no constant factor.
    fn bending_energy(&self, target: &[Point]) -> Result<f64> {
        let target = Mat::from_fn(target.len(), self.dimensions, |i, j| target[i][j]);
        let mut bent = &target - &self.affine * (self.affine.transpose() * &target);
        let factor = self.matrix.llt(Side::Lower).map_err(|_| Error::Crowded)?;
        solve_lower_triangular_in_place(factor.L(), bent.as_mut(), Par::Seq);
        Ok(bent.squared_norm_l2())
    }
}

/// What the fixed points say of the free ones. It serves every specimen.
pub struct Spline {
    /// Each fixed point's weight in each free point, and then in each affine term.
    weights: Mat<f64>,
    /// The free points' affine functions, less what the weights carry.
    affine: Mat<f64>,
    information: Mat<f64>,
    covariance: Mat<f64>,
    dimensions: usize,
}

/// For each column, the sum of the points that it weights.
fn weighted_sums(weights: &Mat<f64>, points: &[Point]) -> Vec<Point> {
    let sum = |j| weights.col_as_slice(j).iter().zip(points).map(|(&w, point)| point * w).sum();
    (0..weights.ncols()).map(sum).collect()
}

impl Spline {
    /// The free points' displacements, given the fixed points' and, along each normal, a free point's.
    pub fn solve(&self, fixed: &[Point], normals: &[Normal], along: &[f64]) -> Result<Vec<Point>> {
        let (dimensions, count) = (self.dimensions, self.affine.nrows());
        let unknowns = self.affine.ncols() * dimensions;
        let mut moves = weighted_sums(&self.weights, fixed);
        let pulls = moves.split_off(count);

        let mut gram = Mat::zeros(normals.len(), normals.len());
        for (j, first) in normals.iter().enumerate() {
            let shared = self.covariance.col_as_slice(first.slider);
            for (entry, other) in gram.col_as_slice_mut(j)[j..].iter_mut().zip(&normals[j..]) {
                *entry = shared[other.slider] * first.direction.dot(&other.direction);
            }
        }
        let factor = cholesky(&mut gram)?;
        let mut whitened = Mat::zeros(normals.len(), unknowns + 1);
        for (i, Normal { slider, direction }) in normals.iter().enumerate() {
            for term in 0..self.affine.ncols() {
                for axis in 0..dimensions {
                    whitened[(i, term * dimensions + axis)] =
                        self.affine[(*slider, term)] * direction[axis];
                }
            }
            whitened[(i, unknowns)] = along[i] - direction.dot(&moves[*slider]);
        }
        solve_lower_triangular_in_place(factor, whitened.as_mut(), Par::Seq);

        let mut products = whitened.transpose() * &whitened;
        for (term, pull) in pulls.iter().enumerate() {
            for axis in 0..dimensions {
                let row = term * dimensions + axis;
                products[(row, unknowns)] += pull[axis];
                for other in 0..pulls.len() {
                    products[(row, other * dimensions + axis)] += self.information[(term, other)];
                }
            }
        }
        let system = products.get(..unknowns, ..unknowns).partial_piv_lu();
        let trend = system.solve(products.get(..unknowns, unknowns));
        let mut strengths = whitened.col(unknowns) - whitened.get(.., ..unknowns) * &trend;
        solve_upper_triangular_in_place(factor.transpose(), strengths.as_mat_mut(), Par::Seq);

        let mut add = |column: &[f64], step: Point| {
            moves.iter_mut().zip(column).for_each(|(sum, &weight)| *sum += step * weight);
        };
        for term in 0..pulls.len() {
            let of_axis =
                |axis| if axis < dimensions { trend[term * dimensions + axis] } else { 0.0 };
            add(self.affine.col_as_slice(term), Point::from_fn(|axis, _| of_axis(axis)));
        }
        for (normal, &strength) in normals.iter().zip(strengths.iter()) {
            add(self.covariance.col_as_slice(normal.slider), normal.direction * strength);
        }
        Ok(moves)
    }
}

/// Factors a lower triangle in place, which spares a copy for each specimen in each pass.
fn cholesky(matrix: &mut Mat<f64>) -> Result<MatRef<'_, f64>> {
    use faer::dyn_stack::{MemBuffer, MemStack};
    use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
    let scratch = cholesky_in_place_scratch::<f64>(matrix.nrows(), Par::Seq, Default::default());
    let mut buffer = MemBuffer::new(scratch);
    let stack = MemStack::new(&mut buffer);
    cholesky_in_place(matrix.as_mut(), Default::default(), Par::Seq, stack, Default::default())
        .map_err(|_| Error::Crowded)?;
    Ok(matrix.as_ref())
}

#[derive(Deserialize)]
pub struct WarpRequest {
    pub dimensions: usize,
    /// The landmarks, and then any further points to carry along.
    pub from: Vec<f64>,
    pub to: Vec<f64>,
}

pub struct Warped {
    /// Where the further points go.
    pub points: Vec<f64>,
    pub bending_energy: f64,
}

pub fn warp(request: &WarpRequest, _: Job) -> Result<Warped> {
    let dimensions = request.dimensions;
    let [from, to] = [&request.from, &request.to].map(|shape| from_matrix(shape, dimensions));
    let bending_energy = Kernel::new(&from[..to.len()], dimensions).bending_energy(&to)?;
    if from.len() == to.len() {
        return Ok(Warped { points: Vec::new(), bending_energy });
    }
    let all: Vec<usize> = (0..from.len()).collect();
    let (fixed, free) = all.split_at(to.len());
    let spline = Kernel::new(&from, dimensions).spline(fixed, free, false)?;
    let changes: Vec<Point> = to.iter().zip(&from).map(|(to, from)| to - from).collect();
    let mut points = spline.solve(&changes, &[], &[])?;
    points.iter_mut().zip(&from[to.len()..]).for_each(|(change, from)| *change += from);
    Ok(Warped { points: to_matrix(&points, dimensions), bending_energy })
}
