//! Sliding and interpolation against their textbook forms, which invert the bending-energy matrix.

use faer::Mat;
use faer::linalg::solvers::{DenseSolveCore, Solve};
use rand::RngExt;

use super::procrustes::{Fit, Scale, Similarity, products};
use super::sample::{centroid, distance, standardise};
use super::slide::Specimen;
use super::spline::Kernel;
use super::tangents::Sliders;
use super::{Point, Turn};
use crate::Job;

const COUNT: usize = 14;

fn scatter(dimensions: usize, size: f64, seed: u64) -> Vec<Point> {
    let mut rng = Job::for_test(seed).rng();
    let mut coordinate =
        |axis, _| if axis < dimensions { size * rng.random_range(-1.0..1.0) } else { 0.0 };
    (0..COUNT).map(|_| Point::from_fn(&mut coordinate)).collect()
}

/// A target, a specimen near it in another pose, and sliders that leave `fixed` points alone.
fn example(dimensions: usize, fixed: usize, seed: u64) -> (Vec<Point>, Vec<Point>, Sliders) {
    let mut target = scatter(dimensions, 1.0, seed);
    standardise(&mut target);
    let axis = if dimensions == 2 { Point::z() } else { Point::new(1.0, -2.0, 0.5) };
    let pose = nalgebra::Rotation3::new(axis);
    let noise = scatter(dimensions, 0.02, seed + 100);
    let shape = target.iter().zip(noise).map(|(point, noise)| pose * (point + noise)).collect();
    let last = if dimensions == 2 { COUNT } else { 8 };
    let curves: Vec<usize> =
        (fixed..last).flat_map(|j| [(j + COUNT - 1) % COUNT, j, (j + 1) % COUNT]).collect();
    let sliders = Sliders::new(&curves, &(last..COUNT).collect::<Vec<_>>(), &target, dimensions);
    (target, shape, sliders)
}

/// The top left of the inverse of Bookstein's L.
fn bending_matrix(target: &[Point], dimensions: usize) -> Mat<f64> {
    let affine = |i: usize, j: usize| if j == COUNT { 1.0 } else { target[i][j - COUNT - 1] };
    let entry = |i: usize, j: usize| match (i < COUNT, j < COUNT) {
        (true, true) if i != j && dimensions == 2 => {
            let square = (target[i] - target[j]).norm_squared();
            square * square.ln()
        }
        (true, true) => -(target[i] - target[j]).norm(),
        (true, false) => affine(i, j),
        (false, true) => affine(j, i),
        (false, false) => 0.0,
    };
    let size = COUNT + dimensions + 1;
    Mat::from_fn(size, size, entry).partial_piv_lu().inverse().get(..COUNT, ..COUNT).to_owned()
}

/// The shape after the moves along `freedoms` that minimise trace(YᵀBY).
fn least_bending(shape: &[Point], bending: &Mat<f64>, freedoms: &[(usize, Point)]) -> Vec<Point> {
    let size = freedoms.len();
    let curvature = Mat::from_fn(size, size, |a, b| {
        bending[(freedoms[a].0, freedoms[b].0)] * freedoms[a].1.dot(&freedoms[b].1)
    });
    let gradient = Mat::from_fn(size, 1, |a, _| {
        (0..COUNT).map(|j| bending[(freedoms[a].0, j)] * freedoms[a].1.dot(&shape[j])).sum::<f64>()
    });
    let (steps, mut slid) = (curvature.partial_piv_lu().solve(gradient), shape.to_vec());
    freedoms
        .iter()
        .enumerate()
        .for_each(|(a, (point, along))| slid[*point] -= along * steps[(a, 0)]);
    slid
}

fn tangents(shape: &[Point], sliders: &Sliders, dimensions: usize) -> Vec<(usize, Point)> {
    let normals = sliders.normals(shape);
    let of_slider = |(slider, &point): (usize, &usize)| {
        let own = normals.iter().filter(|normal| normal.slider == slider);
        let flat = Turn::from_diagonal(&Point::new(1.0, 1.0, dimensions as f64 - 2.0));
        let free =
            flat - own.map(|normal| normal.direction * normal.direction.transpose()).sum::<Turn>();
        let (values, axes) = super::procrustes::principal_axes(&free);
        (0..3).filter(move |&j| values[j] > 0.5).map(move |j| (point, axes[j]))
    };
    sliders.points.iter().enumerate().flat_map(of_slider).collect()
}

#[test]
fn sliding_by_bending_is_the_direct_solution() {
    for (seed, (dimensions, fixed)) in (1..).zip([(2, 5), (2, 1), (2, 0), (3, 5), (3, 2), (3, 0)]) {
        let (target, shape, sliders) = example(dimensions, fixed, seed);
        let spline =
            Kernel::new(&target, dimensions).spline(&sliders.fixed, &sliders.points, true).unwrap();
        let normals = sliders.normals(&shape);
        let specimen = Specimen { shape: &shape, normals: &normals, sliders: &sliders, dimensions };
        let freedoms = tangents(&shape, &sliders, dimensions);
        let direct = least_bending(&shape, &bending_matrix(&target, dimensions), &freedoms);
        assert!(distance(&direct, &shape) > 0.01);
        assert!(distance(&specimen.least_bending(&target, &spline).unwrap(), &direct) < 1e-9);
    }
}

#[test]
fn sliding_by_distance_ends_where_fitting_and_projecting_in_turns_does() {
    for (seed, (dimensions, fixed)) in (1..).zip([(2, 5), (2, 0), (3, 5), (3, 0)]) {
        let (target, shape, sliders) = example(dimensions, fixed, seed);
        let (freedoms, mut direct) = (tangents(&shape, &sliders, dimensions), shape.clone());
        for _ in 0..2000 {
            let fitted =
                Similarity::new(&target, &direct, dimensions, Scale::LeastSquares).apply(&target);
            for (point, along) in &freedoms {
                let step = along.dot(&(fitted[*point] - direct[*point]));
                direct[*point] += along * step;
            }
        }
        let normals = sliders.normals(&shape);
        let specimen = Specimen { shape: &shape, normals: &normals, sliders: &sliders, dimensions };
        let steps = if dimensions == 2 { 2 } else { 10 };
        let slid = (0..steps).fold(shape.clone(), |slid, _| specimen.nearer(&target, &slid));
        assert!(distance(&direct, &shape) > 0.01 && distance(&slid, &direct) < 1e-11);
    }
}

#[test]
fn interpolation_is_the_least_bending_with_every_coordinate_free() {
    for dimensions in [2, 3] {
        let (target, shape, _) = example(dimensions, 5, 7);
        let (fixed, free): (Vec<usize>, Vec<usize>) = (0..COUNT).partition(|j| j % 3 > 0);
        let axes = |&point: &usize| (0..dimensions).map(move |axis| (point, Point::ith(axis, 1.0)));
        let freedoms: Vec<_> = free.iter().flat_map(axes).collect();
        let direct = least_bending(&shape, &bending_matrix(&target, dimensions), &freedoms);
        let changes: Vec<Point> = fixed.iter().map(|&j| shape[j] - target[j]).collect();
        let spline = Kernel::new(&target, dimensions).spline(&fixed, &free, false).unwrap();
        for (&j, change) in free.iter().zip(spline.solve(&changes, &[], &[]).unwrap()) {
            assert!((target[j] + change - direct[j]).norm() < 1e-9);
        }
    }
}

#[test]
fn a_fit_recovers_the_turn_of_even_a_thin_shape_and_reflects_only_if_allowed() {
    for seed in 0..200 {
        let dimensions = 2 + seed as usize % 2;
        let thin = Point::new(1.0, 0.1f64.powi(seed as i32 % 3), 0.1f64.powi(seed as i32 % 5));
        let (target, posed, _) = example(dimensions, 5, seed);
        let turn = Fit::new(&target, &posed, dimensions, false).turn;
        let shape: Vec<Point> = target.iter().map(|point| point.component_mul(&thin)).collect();
        let turned: Vec<Point> = shape.iter().map(|point| turn * point).collect();
        assert!(centroid(&shape).norm() < 1e-15);
        assert!((Fit::new(&shape, &turned, dimensions, false).turn - turn).norm() < 1e-9);

        let mirrored: Vec<Point> =
            turned.iter().map(|point| Point::new(-point.x, point.y, point.z)).collect();
        let [rotation, free] =
            [false, true].map(|may| Fit::new(&shape, &mirrored, dimensions, may));
        assert!((rotation.turn.determinant() - 1.0).abs() < 1e-12 && free.reflects());
        assert!((free.cosine - products(&shape, &shape).trace()).abs() < 1e-12);
    }
}

#[test]
fn a_stray_is_measured_from_the_nearest_segment() {
    let corner: Vec<Point> =
        [(0.0, 0.0), (1.0, 0.0), (2.0, 0.0), (2.0, 1.0)].map(|(x, y)| Point::new(x, y, 0.0)).into();
    let sliders = Sliders::new(&[0, 1, 2, 1, 2, 3], &[], &corner, 2);
    let slid = [corner[0], Point::new(2.25, 0.75, 0.0), Point::new(1.5, -0.5, 0.0), corner[3]];
    assert_eq!(sliders.strays(&corner, &slid), [0.25, 0.5]);
}
