//! Pairwise comparisons of vectors that a linear model estimates: adjusted means, differences between the sexes,
//! or allometric slopes.

use faer::{Col, ColRef, Mat};
use serde::Deserialize;

use super::linear::{Model, Scheme, Test, columns, compressed, in_batches, orthonormal, p_value};
use super::wild::{TINY, signs};
use crate::numerics::dense::flatten;
use crate::{Error, Job, Result};

#[derive(Deserialize)]
pub struct ContrastRequest {
    pub specimens: usize,
    /// The model matrix, whose first column is the intercept.
    pub design: Vec<f64>,
    /// For each vector, the weight of each of the design's coefficients.
    pub combinations: Vec<f64>,
    /// The two vectors of each comparison.
    pub pairs: Vec<usize>,
    /// Whether to compare their lengths and directions too.
    pub has_geometry: bool,
    pub permutations: usize,
    pub scheme: Scheme,
}

pub struct Pair {
    pub distance: f64,
    pub test: Test,
    pub has_lone: bool,
}

#[derive(Clone, Copy)]
pub struct Geometry {
    /// In radians.
    pub angle: f64,
    pub p_length: f64,
    pub p_angle: f64,
}

pub struct Comparisons {
    pub vectors: Vec<f64>,
    /// The length of each, less what sampling error is expected to add.
    pub corrected_lengths: Vec<f64>,
    pub pairs: Vec<Pair>,
    pub geometry: Vec<Geometry>,
}

pub fn contrast(request: &ContrastRequest, values: &[f64], job: Job) -> Result<Comparisons> {
    let count = request.specimens;
    let (shapes, width) = (columns(values, count), request.design.len() / count);
    let basis = orthonormal(columns(&request.design, width));
    if let Some(column) = (0..width).find(|column| !basis.kept.contains(column)) {
        return Err(if width >= count { Error::TooFewRows } else { Error::Aliased(column) });
    }
    let combinations = columns(&request.combinations, request.combinations.len() / width);
    let combinations = basis.back.transpose() * combinations;
    let weights = &basis.columns * &combinations;
    let vectors = shapes * &weights;
    let model = Model::new(compressed(shapes.to_owned(), job)?, basis.columns);
    let model = model.checked(shapes.squared_norm_l2())?;

    let pairs = request.pairs.as_chunks::<2>().0;
    job.announce(pairs.len());
    let compare = |(index, &[first, second]): (usize, &[usize; 2])| {
        let model = ending_in(&model, combinations.col(second) - combinations.col(first));
        let (term, stream) = (width - 1..width, job.quiet().child(index + 1));
        let has_lone = model.has_lone(&term);
        let test = model.tests(&[term], request.scheme, request.permutations, stream)?[0];
        job.advance(1);
        Ok(Pair { distance: (vectors.col(second) - vectors.col(first)).norm_l2(), test, has_lone })
    };
    let compared = pairs.iter().enumerate().map(compare).collect::<Result<_>>()?;
    let bootstrap = Bootstrap::new(&model, &combinations, weights);
    let geometry = match request.has_geometry {
        true => bootstrap.compare(pairs, request.permutations, job.child(0))?,
        false => Vec::new(),
    };
    Ok(Comparisons {
        vectors: flatten(vectors.as_ref()),
        corrected_lengths: bootstrap.squares.iter().map(|square| square.max(0.0).sqrt()).collect(),
        pairs: compared,
        geometry,
    })
}

/// The same model, reflected so that the last column of its basis is a contrast of the present ones.
fn ending_in(model: &Model, contrast: Col<f64>) -> Model {
    let last = contrast.nrows() - 1;
    let mut mirror = &contrast / contrast.norm_l2();
    mirror[last] += mirror[last].signum();
    let scaled = &mirror * (2.0 / mirror.squared_norm_l2());
    let reflect = |matrix: &Mat<f64>| matrix - (matrix * &mirror) * scaled.transpose();
    Model {
        basis: reflect(&model.basis),
        coefficients: reflect(&model.coefficients),
        ..model.clone()
    }
}

/// The wild bootstrap of the vectors: each specimen's residual, over √(1 - leverage), gets a random sign.
struct Bootstrap {
    vectors: Mat<f64>,
    residuals: Mat<f64>,
    /// Each specimen's weight in each vector.
    weights: Mat<f64>,
    /// Each vector's expected squared error, and its squared length less that.
    noise: Vec<f64>,
    squares: Vec<f64>,
}

fn cosine(a: ColRef<f64>, b: ColRef<f64>) -> f64 {
    (a.transpose() * b / (a.norm_l2() * b.norm_l2()).max(f64::MIN_POSITIVE)).clamp(-1.0, 1.0)
}

fn unit(vector: Col<f64>) -> Col<f64> {
    &vector / vector.norm_l2().max(f64::MIN_POSITIVE)
}

impl Bootstrap {
    fn new(model: &Model, combinations: &Mat<f64>, weights: Mat<f64>) -> Self {
        let leverages = model.leverages(0..model.basis.ncols());
        let residuals = crate::numerics::dense::scale_columns(&model.residuals, |i| {
            (1.0 - leverages[i]).max(TINY).sqrt().recip()
        });
        let spreads: Vec<f64> = residuals.col_iter().map(|own| own.squared_norm_l2()).collect();
        let error =
            |weights: ColRef<f64>| weights.iter().zip(&spreads).map(|(w, s)| w * w * s).sum();
        let noise: Vec<f64> = weights.col_iter().map(error).collect();
        let vectors = &model.coefficients * combinations;
        let squares = vectors.col_iter().zip(&noise);
        let squares = squares.map(|(vector, noise)| vector.squared_norm_l2() - noise).collect();
        Self { vectors, residuals, weights, noise, squares }
    }

    /// The pair as it would be with one length, and as it would be with one direction.
    ///
    /// Error lengthens a vector, so these have the corrected lengths. With the raw ones, two vectors of pure
    /// noise would seem to differ in direction.
    fn nulls(&self, pair: [usize; 2]) -> [[Col<f64>; 2]; 2] {
        let precision = |j: usize| self.noise[j].max(1e-100).recip();
        let [a, b] = pair;
        let share = precision(a) / (precision(a) + precision(b));
        let length = (share * self.squares[a] + (1.0 - share) * self.squares[b]).max(0.0).sqrt();
        let pull = |j: usize| self.vectors.col(j) * (self.vectors.col(j).norm_l2() * precision(j));
        let direction = unit(pull(a) + pull(b));
        [
            pair.map(|j| unit(self.vectors.col(j).to_owned()) * length),
            pair.map(|j| &direction * self.squares[j].max(0.0).sqrt()),
        ]
    }

    fn compare(&self, pairs: &[[usize; 2]], draws: usize, job: Job) -> Result<Vec<Geometry>> {
        let nulls: Vec<_> = pairs.iter().map(|&pair| self.nulls(pair)).collect();
        let count = self.weights.nrows();
        let drawn = in_batches(draws, 64, job, |copies, job| {
            let signs: Mat<f64> = signs(count, copies, &mut job.rng());
            let error = |weights: ColRef<f64>| {
                let signed = Mat::from_fn(count, copies, |i, j| weights[i] * signs[(i, j)]);
                job.check().map(|()| &self.residuals * signed)
            };
            let errors = self.weights.col_iter().map(error).collect::<Result<Vec<_>>>()?;
            let one = |copy: usize, pair: &[usize; 2], nulls: &[[Col<f64>; 2]; 2]| {
                let [lengths, directions] = nulls
                    .each_ref()
                    .map(|null| [0, 1].map(|j| &null[j] + errors[pair[j]].col(copy)));
                let [a, b] = [0, 1].map(|j| lengths[j].squared_norm_l2() - self.noise[pair[j]]);
                [(a - b).abs(), -cosine(directions[0].as_ref(), directions[1].as_ref())]
            };
            let all = (0..copies).flat_map(|copy| (0..pairs.len()).map(move |pair| (copy, pair)));
            Ok(all.map(|(copy, pair)| one(copy, &pairs[pair], &nulls[pair])).collect())
        })?;
        let geometry = |(index, &[a, b]): (usize, &[usize; 2])| {
            let own =
                |part: usize| drawn[index..].iter().step_by(pairs.len()).map(move |d| d[part]);
            let cosine = cosine(self.vectors.col(a), self.vectors.col(b));
            Geometry {
                angle: cosine.acos(),
                p_length: p_value((self.squares[a] - self.squares[b]).abs(), own(0)),
                p_angle: p_value(-cosine, own(1)),
            }
        };
        Ok(pairs.iter().enumerate().map(geometry).collect())
    }
}
