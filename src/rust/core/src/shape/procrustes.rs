//! Fitting one configuration to another, and all of them to their mean.

use rayon::prelude::*;

use super::sample::{Sample, centroid, distance, standardise};
use super::{Point, Turn};
use crate::{Job, Result};

/// A mean shape has settled when a pass moves it less than this Procrustes distance.
pub const SETTLED: f64 = 1e-10;
pub const MOST_PASSES: usize = 1000;
/// Threads take about this many points at a time. It is fixed, so that sums do not depend on the threads.
const BATCH_POINTS: usize = 1 << 15;

/// The best turn of one centred configuration onto another.
#[derive(Clone, Copy)]
pub struct Fit {
    pub turn: Turn,
    /// The inner product after the turn: for unit sizes, the cosine of the distance between the shapes.
    pub cosine: f64,
    /// The same for the best rotation. It is the smaller if the turn is a reflection.
    pub rotation_cosine: f64,
}

impl Fit {
    pub fn new(shape: &[Point], target: &[Point], dimensions: usize, may_reflect: bool) -> Self {
        Self::from_products(&products(target, shape), dimensions, may_reflect)
    }

    fn from_products(products: &Turn, dimensions: usize, may_reflect: bool) -> Self {
        let (turn, other) = if dimensions == 2 {
            let [rotation, reflection] = [1.0, -1.0].map(|hand| {
                let cosine = products.m11 + hand * products.m22;
                let sine = products.m21 - hand * products.m12;
                let length = (cosine * cosine + sine * sine).sqrt();
                let (c, s) =
                    if length > 0.0 { (cosine / length, sine / length) } else { (1.0, 0.0) };
                Turn::new(c, -hand * s, 0.0, s, hand * c, 0.0, 0.0, 0.0, 1.0)
            });
            (rotation, reflection)
        } else if let Some(rotation) = polar_rotation(products) {
            (rotation, rotation)
        } else {
            let factors = products.try_svd(true, true, f64::EPSILON, 200);
            let (left, right) = factors.and_then(|svd| svd.u.zip(svd.v_t)).unwrap_or_default();
            let best = left * right;
            let flipped = best - 2.0 * left.column(2) * right.row(2);
            if best.determinant() > 0.0 { (best, flipped) } else { (flipped, best) }
        };
        let rotation_cosine = turn.dot(products);
        match other.dot(products) {
            cosine if may_reflect && cosine > rotation_cosine => {
                Self { turn: other, cosine, rotation_cosine }
            }
            _ => Self { turn, cosine: rotation_cosine, rotation_cosine },
        }
    }

    pub fn reflects(&self) -> bool {
        self.cosine > self.rotation_cosine
    }
}

/// The rotation in a matrix's polar decomposition, by Higham's scaled Newton steps. They take a fifth of an
/// SVD's time, but cannot serve a matrix that reflects or is nearly flat.
fn polar_rotation(matrix: &Turn) -> Option<Turn> {
    let mut turn = *matrix;
    for _ in 0..12 {
        let cofactor = |a: usize, b: usize| turn.column(a).cross(&turn.column(b));
        let cofactors = Turn::from_columns(&[cofactor(1, 2), cofactor(2, 0), cofactor(0, 1)]);
        let (size, other) = (turn.norm_squared(), cofactors.norm_squared());
        let determinant = turn.column(0).dot(&cofactors.column(0));
        if determinant <= 1e-8 * size * size.sqrt() {
            return None;
        }
        // The cofactors are the inverse transposed, up to a scale. For a rotation they are the matrix itself.
        let (own, inverse) = (turn * (0.75 / size).sqrt(), cofactors * (0.75 / other).sqrt());
        turn = own + inverse;
        if (own - inverse).norm_squared() < 1e-16 {
            return Some(turn);
        }
    }
    None
}

/// Σ a bᵀ
pub fn products(a: &[Point], b: &[Point]) -> Turn {
    a.iter().zip(b).fold(Turn::zeros(), |sum, (a, b)| sum + a * b.transpose())
}

/// A rotation, a change of size and a shift.
pub struct Similarity {
    pub linear: Turn,
    shift: Point,
}

/// How a similarity chooses its change of size.
#[derive(Clone, Copy)]
pub enum Scale {
    Kept,
    Matched,
    LeastSquares,
}

impl Similarity {
    pub fn new(shape: &[Point], target: &[Point], dimensions: usize, scale: Scale) -> Self {
        let (from, to) = (centroid(shape), centroid(target));
        let (mut products, mut squares) = (Turn::zeros(), [0.0; 2]);
        for (point, aim) in shape.iter().zip(target) {
            let (point, aim) = (point - from, aim - to);
            products += aim * point.transpose();
            squares = [squares[0] + point.norm_squared(), squares[1] + aim.norm_squared()];
        }
        let fit = Fit::from_products(&products, dimensions, false);
        let factor = match scale {
            Scale::Kept => 1.0,
            Scale::Matched => (squares[1] / squares[0]).sqrt(),
            Scale::LeastSquares => fit.cosine / squares[0],
        };
        let linear = fit.turn * factor;
        Self { linear, shift: to - linear * from }
    }

    pub fn of(&self, point: &Point) -> Point {
        self.linear * point + self.shift
    }

    pub fn apply(&self, shape: &[Point]) -> Vec<Point> {
        shape.iter().map(|point| self.of(point)).collect()
    }
}

/// Standardises `next` and puts it in the place of `mean`. Gives how far the shape moved.
pub fn replace_mean(mean: &mut Vec<Point>, mut next: Vec<Point>, dimensions: usize) -> f64 {
    standardise(&mut next);
    let next = Similarity::new(&next, mean, dimensions, Scale::Kept).apply(&next);
    distance(&std::mem::replace(mean, next), mean)
}

/// A generalised Procrustes fit.
pub struct Superimposed {
    pub mean: Vec<Point>,
    pub fits: Vec<Fit>,
    pub converged: bool,
}

impl Superimposed {
    /// The specimens and `mean` must be standardised.
    pub fn new(sample: &Sample, mut mean: Vec<Point>, may_reflect: bool, job: Job) -> Result<Self> {
        let Sample { landmarks, dimensions, .. } = *sample;
        let batch = BATCH_POINTS.div_ceil(landmarks);
        let start = Fit { turn: Turn::identity(), cosine: 1.0, rotation_cosine: 1.0 };
        let mut fits = vec![start; sample.count()];
        for _ in 0..MOST_PASSES {
            let total = |(points, fits): (&[Point], &mut [Fit])| {
                let mut total = vec![Point::zeros(); landmarks];
                for (shape, fit) in points.chunks_exact(landmarks).zip(fits) {
                    *fit = Fit::new(shape, &mean, dimensions, may_reflect);
                    total.iter_mut().zip(shape).for_each(|(sum, point)| *sum += fit.turn * point);
                }
                job.check().map(|()| total)
            };
            let batches =
                sample.points.par_chunks(batch * landmarks).zip(fits.par_chunks_mut(batch));
            let totals = batches.map(total).collect::<Result<Vec<_>>>()?;
            let next = (0..landmarks).map(|j| totals.iter().map(|total| total[j]).sum()).collect();
            if replace_mean(&mut mean, next, dimensions) < SETTLED {
                return Ok(Self { mean, fits, converged: true });
            }
        }
        Ok(Self { mean, fits, converged: false })
    }

    /// Rotates everything to the mean's principal axes, so that the specimens' poses leave no trace.
    pub fn straighten(&mut self, dimensions: usize) {
        let mut axes = principal_axes(&products(&self.mean, &self.mean)).1;
        // Each axis points towards the first landmark that is well out along it.
        for axis in &mut axes {
            let reach = self.mean.iter().fold(0.0, |most, point| point.dot(axis).abs().max(most));
            let far =
                self.mean.iter().map(|point| point.dot(axis)).find(|x| x.abs() >= 0.53 * reach);
            *axis *= far.unwrap_or(1.0).signum();
        }
        let rows = match dimensions {
            2 => [axes[0], Point::z().cross(&axes[0]), Point::z()],
            _ => [axes[0], axes[1], axes[0].cross(&axes[1])],
        };
        let turn = Turn::from_columns(&rows).transpose();
        self.mean.iter_mut().for_each(|point| *point = turn * *point);
        self.fits.iter_mut().for_each(|fit| fit.turn = turn * fit.turn);
    }
}

/// The eigenvalues and eigenvectors of a scatter matrix, largest first.
pub fn principal_axes(scatter: &Turn) -> ([f64; 3], [Point; 3]) {
    let Some(found) = scatter.try_symmetric_eigen(f64::EPSILON, 200) else {
        return ([f64::NAN; 3], [Point::x(), Point::y(), Point::z()]);
    };
    let mut order = [0, 1, 2];
    order.sort_by(|&a, &b| found.eigenvalues[b].total_cmp(&found.eigenvalues[a]));
    (order.map(|j| found.eigenvalues[j]), order.map(|j| found.eigenvectors.column(j).into()))
}

/// The variances of some points along their principal axes, largest first.
pub fn extents(shape: &[Point]) -> [f64; 3] {
    let centre = centroid(shape);
    let centred: Vec<Point> = shape.iter().map(|point| point - centre).collect();
    principal_axes(&(products(&centred, &centred) / shape.len() as f64)).0
}

/// Turns a standardised shape and projects it on the plane tangent at `mean`. Gives its distance from that.
pub fn project(shape: &mut [Point], fit: &Fit, mean: &[Point]) -> f64 {
    let mut squares = Point::zeros();
    for (point, centre) in shape.iter_mut().zip(mean) {
        let residual = fit.turn * *point - fit.cosine * centre;
        squares += residual.component_mul(&residual);
        *point = centre + residual;
    }
    squares.sum().sqrt().atan2(fit.cosine)
}
