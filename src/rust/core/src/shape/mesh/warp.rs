//! The thin-plate spline in its primal form, whose cost is linear in the points that it carries.

use faer::Mat;
use faer::linalg::solvers::Solve;
use rayon::prelude::*;
use serde::Deserialize;

use super::{Mesh, Sound, Source, surface_of};
use crate::shape::Point;
use crate::shape::procrustes::extents;
use crate::shape::sample::{centroid, from_matrix};
use crate::{Error, Job, Result};

/// Lets two landmarks coincide.
const SLACK: f64 = 1e-10;

pub struct Warp {
    centre: Point,
    scale: f64,
    /// The landmarks, centred and scaled.
    knots: Vec<Point>,
    /// One for each of those, and then for the constant and each axis.
    weights: Vec<Point>,
}

impl Warp {
    pub fn new(from: &[Point], to: &[Point]) -> Result<Self> {
        let (count, centre, [long, _, flat]) = (from.len(), centroid(from), extents(from));
        if flat <= 1e-12 * long || !long.is_finite() {
            return Err(Error::Fragment(0));
        }
        let scale = long.sqrt().recip();
        let knots: Vec<Point> = from.iter().map(|point| (point - centre) * scale).collect();
        let entry = |i: usize, j: usize| match (i.min(j), i.max(j)) {
            (low, _) if low >= count => 0.0,
            (low, high) if low == high => SLACK,
            (low, high) if high < count => -(knots[low] - knots[high]).norm(),
            (_, high) if high == count => 1.0,
            (low, high) => knots[low][high - count - 1],
        };
        let aims = Mat::from_fn(count + 4, 3, |i, axis| to.get(i).map_or(0.0, |aim| aim[axis]));
        let solved = Mat::from_fn(count + 4, count + 4, entry).partial_piv_lu().solve(aims);
        let weights = solved.row_iter().map(|row| Point::new(row[0], row[1], row[2])).collect();
        Ok(Self { centre, scale, knots, weights })
    }

    pub fn of(&self, point: &Point) -> Point {
        let point = (point - self.centre) * self.scale;
        let (radial, affine) = self.weights.split_at(self.knots.len());
        let bent =
            self.knots.iter().zip(radial).map(|(knot, weight)| weight * (knot - point).norm());
        affine[0] + affine[1] * point.x + affine[2] * point.y + affine[3] * point.z
            - bent.sum::<Point>()
    }

    /// Where a direction at a point goes.
    pub fn turned(&self, point: &Point, direction: &Point) -> Point {
        let step = direction * (1e-4 / self.scale);
        (self.of(&(point + step)) - self.of(&(point - step))).normalize()
    }
}

#[derive(Deserialize)]
pub struct MeshWarpRequest {
    pub from: Vec<f64>,
    pub to: Vec<f64>,
}

pub fn warp_mesh(request: &MeshWarpRequest, source: &Source, job: Job) -> Result<Sound<Mesh>> {
    let [from, to] = [&request.from, &request.to].map(|shape| from_matrix(shape, 3));
    let warp = Warp::new(&from, &to)?;
    let mut mesh = source.load(job)?.and_then(|mesh| surface_of(mesh.clone(), &from).and(Ok(mesh)));
    if let Ok(Mesh { vertices, .. }) = &mut mesh {
        job.announce(vertices.len());
        vertices.par_chunks_mut(256).try_for_each(|own| {
            own.iter_mut().for_each(|vertex| *vertex = warp.of(&(*vertex).into()).into());
            job.advance(own.len());
            job.check()
        })?;
    }
    Ok(mesh)
}
