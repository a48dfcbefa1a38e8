//! Configurations of landmarks, and their passage to and from R's arrays.

use std::slice::ChunksExact;

use super::Point;
use crate::{Error, Result};

/// Centroid sizes outside this range would overflow or vanish when squared.
const SIZES: std::ops::Range<f64> = 1e-50..1e50;

/// Specimens with the same landmarks, one after another. A missing landmark is NaN.
#[derive(Clone)]
pub struct Sample {
    pub(super) points: Vec<Point>,
    pub(super) landmarks: usize,
    pub(super) dimensions: usize,
}

impl Sample {
    /// From an array of landmarks by dimensions by specimens.
    pub(super) fn read(values: &[f64], landmarks: usize, dimensions: usize) -> Self {
        let mut points = Vec::with_capacity(values.len() / dimensions);
        for specimen in values.chunks_exact(landmarks * dimensions) {
            let (x, rest) = specimen.split_at(landmarks);
            let (y, z) = rest.split_at(landmarks);
            let depth = |j: usize| z.get(j).copied().unwrap_or(0.0);
            points.extend(
                x.iter().zip(y).enumerate().map(|(j, (&x, &y))| Point::new(x, y, depth(j))),
            );
        }
        Self { points, landmarks, dimensions }
    }

    pub fn numbers(&self) -> usize {
        self.points.len() * self.dimensions
    }

    pub fn write(&self, values: &mut [f64]) {
        let places = values.chunks_exact_mut(self.landmarks * self.dimensions);
        self.shapes().zip(places).for_each(|(shape, place)| write_shape(shape, place));
    }

    pub(super) fn shapes(&self) -> ChunksExact<'_, Point> {
        self.points.chunks_exact(self.landmarks)
    }

    pub(super) fn shape(&self, specimen: usize) -> &[Point] {
        &self.points[specimen * self.landmarks..][..self.landmarks]
    }

    pub(super) fn count(&self) -> usize {
        self.points.len() / self.landmarks
    }

    /// Centres each specimen and brings it to unit size. Gives the sizes that they had.
    pub(super) fn standardise(&mut self) -> Result<Vec<f64>> {
        let one = |(specimen, shape)| match standardise(shape) {
            size if SIZES.contains(&size) => Ok(size),
            _ => Err(Error::NoSize(specimen)),
        };
        self.points.chunks_exact_mut(self.landmarks).enumerate().map(one).collect()
    }
}

fn write_shape(shape: &[Point], values: &mut [f64]) {
    for (axis, column) in values.chunks_exact_mut(shape.len()).enumerate() {
        column.iter_mut().zip(shape).for_each(|(value, point)| *value = point[axis]);
    }
}

/// One configuration as R's matrix.
pub fn to_matrix(shape: &[Point], dimensions: usize) -> Vec<f64> {
    let mut values = vec![0.0; shape.len() * dimensions];
    write_shape(shape, &mut values);
    values
}

pub fn from_matrix(values: &[f64], dimensions: usize) -> Vec<Point> {
    Sample::read(values, values.len() / dimensions, dimensions).points
}

pub fn is_missing(point: &Point) -> bool {
    point.x.is_nan()
}

pub fn pick(shape: &[Point], landmarks: &[usize]) -> Vec<Point> {
    landmarks.iter().map(|&j| shape[j]).collect()
}

pub fn centroid(shape: &[Point]) -> Point {
    // Measured from a landmark, so that a shape whose points coincide has a size of exactly zero.
    shape[0] + shape.iter().map(|point| point - shape[0]).sum::<Point>() / shape.len() as f64
}

/// Centres a shape and brings it to unit centroid size. Gives the size that it had.
pub fn standardise(shape: &mut [Point]) -> f64 {
    let centre = centroid(shape);
    let size = shape.iter().map(|point| (point - centre).norm_squared()).sum::<f64>().sqrt();
    let scale = size.recip();
    shape.iter_mut().for_each(|point| *point = (*point - centre) * scale);
    size
}

pub fn distance(a: &[Point], b: &[Point]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b).norm_squared()).sum::<f64>().sqrt()
}
