//! Parameters that begin with covariance matrices, which must stay positive semidefinite.
//!
//! A point lists each matrix's lower triangle, column by column, and then any free parameters.

use std::ops::Range;

use faer::linalg::solvers::Solve;
use faer::{Col, ColRef, Mat, MatRef, Side};

use super::dense::{add_scaled, congruence, eigen, spectral};
use super::optimise::{Damping, Objective, Quadratic, definite_factor, minimise_with};
use crate::{Job, Result};

const MOST_ROUNDS: usize = 20;
const MOST_STEPS: usize = 15;

/// The (row, column) of each entry of a lower triangle.
pub fn triangle(width: usize) -> impl Iterator<Item = (usize, usize)> + Clone {
    (0..width).flat_map(move |column| (column..width).map(move |row| (row, column)))
}

pub fn pack(matrix: MatRef<f64>) -> Vec<f64> {
    triangle(matrix.nrows()).map(|at| matrix[at]).collect()
}

/// The gradient in a symmetric matrix, from that in the entries of its lower triangle.
fn unpack_gradient(width: usize, gradient: ColRef<f64>) -> Mat<f64> {
    let mut matrix = Mat::zeros(width, width);
    for ((i, j), entry) in triangle(width).zip(gradient.iter()) {
        matrix[(i, j)] += 0.5 * entry;
        matrix[(j, i)] += 0.5 * entry;
    }
    matrix
}

pub fn unpack_lower(width: usize, entries: &[f64]) -> Mat<f64> {
    let mut matrix = Mat::zeros(width, width);
    triangle(width).zip(entries).for_each(|(at, &value)| matrix[at] = value);
    matrix
}

pub fn unpack(width: usize, entries: &[f64]) -> Mat<f64> {
    let mut matrix = unpack_lower(width, entries);
    triangle(width).for_each(|(i, j)| matrix[(j, i)] = matrix[(i, j)]);
    matrix
}

#[derive(Debug, Clone)]
pub struct Cone {
    /// Each matrix's width, and its place in a point.
    pub matrices: Vec<(usize, Range<usize>)>,
    /// The places of any matrices of width 1 that are shares, and so are at most 1.
    pub shares: Vec<usize>,
}

impl Cone {
    pub fn new(widths: impl Iterator<Item = usize>) -> Self {
        let mut end = 0;
        let place = |width: usize| {
            let start = end;
            end += width * (width + 1) / 2;
            (width, start..end)
        };
        Self { matrices: widths.map(place).collect(), shares: Vec::new() }
    }

    /// The number of parameters that belong to matrices.
    pub fn size(&self) -> usize {
        self.matrices.last().map_or(0, |(_, span)| span.end)
    }

    /// The point at which every matrix is this multiple of the identity.
    pub fn diagonal(&self, variance: f64) -> Vec<f64> {
        let entries = self.matrices.iter().flat_map(|&(width, _)| triangle(width));
        entries.map(|(i, j)| if i == j { variance } else { 0.0 }).collect()
    }

    fn contains(&self, point: &[f64]) -> bool {
        self.shares.iter().all(|&at| point[at] <= 1.0)
            && self.matrices.iter().all(|(width, span)| match width {
                1 => point[span.start] >= 0.0,
                2 => {
                    point[span.start] > 0.0
                        && point[span.start] * point[span.start + 2] > point[span.start + 1].powi(2)
                }
                _ => unpack(*width, &point[span.clone()]).llt(Side::Lower).is_ok(),
            })
    }

    /// The lowest point in the cone of a convex quadratic about `point`, and the gain there.
    pub fn lowest(&self, point: &[f64], model: &Quadratic, job: Job) -> Result<(Vec<f64>, f64)> {
        let Some(factor) = definite_factor(&model.curvature) else {
            return Ok((point.to_vec(), f64::NAN));
        };
        let step = factor.solve(&model.gradient);
        let free: Vec<f64> = point.iter().zip(step.iter()).map(|(x, step)| x - step).collect();
        if self.contains(&free) {
            return Ok((free, 0.5 * (model.gradient.transpose() * step)));
        }
        let (mut found, clipped) = (point.to_vec(), self.clip(free));
        let gain = |x: &[f64]| -model.change(&(ColRef::from_slice(x) - ColRef::from_slice(point)));
        if gain(&clipped) > 0.0 {
            found = clipped;
        }
        // A root of zero is a stationary point whether or not it is the lowest. So Newton's method in
        // the roots alternates with steps that can leave the boundary, until those gain nothing.
        let mut is_settled = false;
        for _ in 0..MOST_ROUNDS {
            let gradient = &model.gradient
                + &model.curvature * (ColRef::from_slice(&found) - ColRef::from_slice(point));
            let least = 10.0 * tolerance(gain(&found));
            if !self.leave_boundary(&mut found, gradient, &model.curvature, least) && is_settled {
                break;
            }
            let chart = Chart::new(self, &found);
            let mut problem = ChartedQuadratic { chart: &chart, centre: point, model };
            let damping = Damping { size: 1e-8, rise: 30.0, ..Damping::default() };
            let Some(lower) = minimise_with(&mut problem, &chart.origin, MOST_STEPS, damping, job)?
            else {
                return Ok((point.to_vec(), f64::NAN));
            };
            let before = gain(&found);
            found = chart.point(&lower.point);
            is_settled = lower.converged || -lower.value - before < least;
        }
        let gain = gain(&found);
        Ok((found, gain))
    }

    /// The point with its negative eigenvalues raised to zero.
    fn clip(&self, mut point: Vec<f64>) -> Vec<f64> {
        for (width, span) in &self.matrices {
            let clipped =
                spectral(unpack(*width, &point[span.clone()]).as_ref(), |value| value.max(0.0));
            point[span.clone()].copy_from_slice(&pack(clipped.as_ref()));
        }
        self.shares.iter().for_each(|&at| point[at] = point[at].min(1.0));
        point
    }

    /// Adds to each matrix the best multiple of v v', for the v along which the quadratic falls most
    /// steeply, if that gains more than `least`. Says whether any did.
    fn leave_boundary(
        &self,
        point: &mut [f64],
        mut gradient: Col<f64>,
        curvature: &Mat<f64>,
        least: f64,
    ) -> bool {
        let mut has_moved = false;
        for (width, span) in &self.matrices {
            let (_, vectors) = eigen(unpack_gradient(*width, gradient.get(span.clone())).as_ref());
            let steepest =
                |(i, j): (usize, usize)| vectors[(i, width - 1)] * vectors[(j, width - 1)];
            let direction = Col::from_iter(triangle(*width).map(steepest));
            let change = curvature.get(.., span.clone()) * &direction;
            let fall: f64 = -(gradient.get(span.clone()).transpose() * &direction);
            let second: f64 = change.get(span.clone()).transpose() * &direction;
            let length = match self.shares.contains(&span.start) {
                true => (fall / second).max(-point[span.start]).min(1.0 - point[span.start]),
                false => (fall / second).max(0.0),
            };
            if length.is_finite() && length * (fall - 0.5 * length * second) > least {
                span.clone()
                    .zip(direction.iter())
                    .for_each(|(at, entry)| point[at] += length * entry);
                gradient += length * change;
                has_moved = true;
            }
        }
        has_moved
    }
}

/// The gain in a quadratic that is too small to go on for.
fn tolerance(value: f64) -> f64 {
    1e-14 * (1.0 + value.abs())
}

/// Unconstrained coordinates near a point: each matrix is U L L' U', with L lower triangular.
///
/// U holds the point's eigenvectors, largest first. That keeps the coordinates well conditioned at a
/// singular matrix, where a plain Cholesky factor's are not. A share is the square of a sine.
pub struct Chart<'a> {
    cone: &'a Cone,
    axes: Vec<Mat<f64>>,
    /// The point's own coordinates.
    pub origin: Vec<f64>,
}

impl<'a> Chart<'a> {
    pub fn new(cone: &'a Cone, point: &[f64]) -> Self {
        let (mut axes, mut origin) = (Vec::new(), point.to_vec());
        for (width, span) in &cone.matrices {
            let (values, vectors) = eigen(unpack(*width, &point[span.clone()]).as_ref());
            for (coordinate, (i, j)) in origin[span.clone()].iter_mut().zip(triangle(*width)) {
                *coordinate = if i == j { values[j].max(0.0).sqrt() } else { 0.0 };
            }
            axes.push(vectors);
        }
        cone.shares.iter().for_each(|&at| origin[at] = origin[at].min(1.0).asin());
        Self { cone, axes, origin }
    }

    /// For each matrix: its width, its place, U, and U L by columns.
    fn roots(
        &self,
        coordinates: &[f64],
    ) -> impl Iterator<Item = (usize, Range<usize>, &Mat<f64>, Vec<f64>)> {
        self.cone.matrices.iter().zip(&self.axes).map(|(&(width, ref span), axes)| {
            let mut root = vec![0.0; width * width];
            for ((a, b), &entry) in triangle(width).zip(&coordinates[span.clone()]) {
                add_scaled(&mut root[b * width..], entry, axes.col_as_slice(a));
            }
            (width, span.clone(), axes, root)
        })
    }

    pub fn point(&self, coordinates: &[f64]) -> Vec<f64> {
        let mut point = coordinates.to_vec();
        for (width, span, _, root) in self.roots(coordinates) {
            for (entry, (i, j)) in point[span].iter_mut().zip(triangle(width)) {
                *entry = root.chunks_exact(width).map(|column| column[i] * column[j]).sum();
            }
        }
        self.cone.shares.iter().for_each(|&at| point[at] = coordinates[at].sin().powi(2));
        point
    }

    pub fn jacobian(&self, coordinates: &[f64]) -> Mat<f64> {
        let mut jacobian = Mat::identity(coordinates.len(), coordinates.len());
        for (width, span, axes, root) in self.roots(coordinates) {
            for (column, (a, b)) in span.clone().zip(triangle(width)) {
                for (row, (i, j)) in span.clone().zip(triangle(width)) {
                    jacobian[(row, column)] =
                        axes[(i, a)] * root[b * width + j] + root[b * width + i] * axes[(j, a)];
                }
            }
        }
        self.cone.shares.iter().for_each(|&at| jacobian[(at, at)] = (2.0 * coordinates[at]).sin());
        jacobian
    }

    /// A quadratic in the point, as one in the coordinates.
    pub fn pull_back(&self, coordinates: &[f64], model: &Quadratic) -> Quadratic {
        self.in_coordinates(coordinates, &model.gradient, &model.curvature, false)
    }

    /// If `convex`, it leaves out the downward part of the chart's own curvature.
    fn in_coordinates(
        &self,
        coordinates: &[f64],
        gradient: &Col<f64>,
        curvature: &Mat<f64>,
        convex: bool,
    ) -> Quadratic {
        let jacobian = self.jacobian(coordinates);
        let mut curvature = jacobian.transpose() * (curvature * &jacobian);
        for ((width, span), axes) in self.cone.matrices.iter().zip(&self.axes) {
            let mut in_matrix = unpack_gradient(*width, gradient.get(span.clone()));
            if self.cone.shares.contains(&span.start) {
                in_matrix *= (2.0 * coordinates[span.start]).cos();
            }
            if convex {
                in_matrix = spectral(in_matrix.as_ref(), |value| value.max(0.0));
            }
            let rotated = congruence(axes.as_ref(), in_matrix.as_ref());
            for (row, (a, b)) in span.clone().zip(triangle(*width)) {
                for (column, (c, d)) in span.clone().zip(triangle(*width)) {
                    if b == d {
                        curvature[(row, column)] += 2.0 * rotated[(a, c)];
                    }
                }
            }
        }
        Quadratic { gradient: jacobian.transpose() * gradient, curvature }
    }
}

struct ChartedQuadratic<'a> {
    chart: &'a Chart<'a>,
    centre: &'a [f64],
    model: &'a Quadratic,
}

impl ChartedQuadratic<'_> {
    fn step(&self, coordinates: &[f64]) -> Col<f64> {
        ColRef::from_slice(&self.chart.point(coordinates)) - ColRef::from_slice(self.centre)
    }
}

impl Objective for ChartedQuadratic<'_> {
    fn value(&mut self, coordinates: &[f64]) -> f64 {
        self.model.change(&self.step(coordinates))
    }

    fn quadratic(&mut self, coordinates: &[f64]) -> Result<Quadratic> {
        let Quadratic { gradient, curvature } = self.model;
        let gradient = gradient + curvature * self.step(coordinates);
        Ok(self.chart.in_coordinates(coordinates, &gradient, curvature, true))
    }

    fn tolerance(&self, value: f64) -> f64 {
        tolerance(value)
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    /// Under the Frobenius norm, the nearest point in the cone clips the eigenvalues.
    #[test]
    fn the_lowest_point_is_the_projection_from_any_start() {
        let job = Job::for_test(2);
        let mut rng = job.rng();
        for (width, start) in [(1, 0.0), (2, 1.0), (3, 0.0), (5, 1.0), (5, 0.0)].repeat(10) {
            let cone = Cone::new(std::iter::once(width));
            let target: Vec<f64> = (0..cone.size()).map(|_| rng.random_range(-1.0..1.0)).collect();
            let counts: Vec<f64> = triangle(width).map(|(i, j)| 2.0 - f64::from(i == j)).collect();
            let point = cone.diagonal(start);
            let model = Quadratic {
                gradient: Col::from_fn(cone.size(), |i| counts[i] * (point[i] - target[i])),
                curvature: Mat::from_fn(cone.size(), cone.size(), |i, j| {
                    counts[i] * f64::from(i == j)
                }),
            };
            let (found, _) = cone.lowest(&point, &model, job).unwrap();
            let exact = spectral(unpack(width, &target).as_ref(), |value| value.max(0.0));
            assert!((unpack(width, &found) - exact).norm_max() < 1e-6);
        }
    }
}
