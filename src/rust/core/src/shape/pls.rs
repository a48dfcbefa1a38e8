//! Two-block partial least squares (Rohlf and Corti 2000), tested by the correlation of the first pair of scores.
//!
//! A permutation needs only its first singular vectors. Lanczos steps find them without forming the
//! cross-products, and a batch of permutations takes each step together, as four matrix products.

use faer::{Col, ColRef, Mat, MatRef};
use rand::RngExt;
use rand::seq::SliceRandom;
use serde::Deserialize;

use super::linear::{centred, columns, compressed, in_batches, p_value};
use crate::numerics::dense::{flatten, scale_columns};
use crate::{Error, Job, Result};

const BATCH: usize = 128;
/// The Lanczos residuals to stop at, beside the eigenvalue. A permutation is taken to the next only while its
/// correlation is within the second number of the observed one. That moves p by less than its Monte Carlo error.
const STAGES: [(f64, f64); 3] = [(0.035, 0.008), (0.004, 0.0008), (1e-4, 0.0)];
const MOST_STEPS: usize = 100;
/// Correlations this near are a tie, in single precision.
const TIE: f64 = 1e-5;

#[derive(Deserialize)]
pub struct PlsRequest {
    pub specimens: usize,
    /// How many of the variables are in the first block.
    pub first: usize,
    pub permutations: usize,
}

pub struct Covariation {
    pub singular_values: Vec<f64>,
    pub correlations: Vec<f64>,
    /// Of each block, with a column for each pair of axes.
    pub vectors: [Vec<f64>; 2],
    pub scores: [Vec<f64>; 2],
    pub p_value: f64,
}

fn correlation(a: ColRef<f64>, b: ColRef<f64>) -> f64 {
    a.transpose() * b / (a.norm_l2() * b.norm_l2())
}

pub fn pls(request: &PlsRequest, values: &[f64], job: Job) -> Result<Covariation> {
    let (first, second) = columns(values, request.specimens).split_at_row(request.first);
    let blocks = [first, second].map(centred);
    for (index, (block, raw)) in blocks.iter().zip([first, second]).enumerate() {
        if block.norm_l2() <= 1e-12 * raw.norm_l2() {
            return Err(Error::Constant(index));
        }
    }
    let [x, y] = [compressed(blocks[0].clone(), job)?, compressed(blocks[1].clone(), job)?];
    let products = &x * y.transpose();
    let svd = job.abandonable(move || products.thin_svd())?.map_err(|_| Error::NoConvergence)?;
    let values = svd.S().column_vector();
    let floor = (1e-9 * values[0]).max(1e-14 * x.norm_l2() * y.norm_l2());
    let axes = values.iter().take_while(|&&value| value > floor).count();
    if axes == 0 {
        return Err(Error::ExactFit);
    }
    let scores = [x.transpose() * svd.U().get(.., ..axes), y.transpose() * svd.V().get(.., ..axes)];
    // Each block's vectors are its products with the other's scores, which undoes any compression.
    let vectors = [&blocks[0] * &scores[1], &blocks[1] * &scores[0]];
    let largest = |column: ColRef<f64>| {
        column.iter().fold(0.0, |most: f64, &x| if x.abs() > most.abs() { x } else { most })
    };
    let signs: Vec<f64> = vectors[0].col_iter().map(|column| largest(column).signum()).collect();
    let correlations: Vec<f64> =
        (0..axes).map(|j| correlation(scores[0].col(j), scores[1].col(j))).collect();

    let shuffler = Shuffler::new(if x.nrows() >= y.nrows() { [&x, &y] } else { [&y, &x] });
    let drawn = in_batches(request.permutations, BATCH, job, |copies, job| {
        shuffler.correlations(copies, correlations[0], job)
    })?;
    Ok(Covariation {
        singular_values: (0..axes).map(|j| values[j] / (request.specimens - 1) as f64).collect(),
        vectors: vectors.map(|own| flatten(scale_columns(&own, |j| signs[j] / values[j]).as_ref())),
        scores: scores.map(|own| flatten(scale_columns(&own, |j| signs[j]).as_ref())),
        p_value: p_value(correlations[0] - TIE, drawn),
        correlations,
    })
}

/// The Lanczos recurrence for one permutation P, on the matrix Y P' X' X P Y'.
struct Lanczos {
    order: Vec<u32>,
    vectors: Vec<Col<f32>>,
    /// The tridiagonal matrix. `beside` ends with the size of the next vector.
    diagonal: Vec<f64>,
    beside: Vec<f64>,
    /// Its largest eigenvalue, that one's unit vector, and the residual over the eigenvalue.
    value: f64,
    blend: Vec<f64>,
    residual: f64,
}

impl Lanczos {
    /// Takes the matrix times the last vector.
    fn step(&mut self, image: ColRef<f32>) {
        let last = self.vectors.len() - 1;
        let along = self.vectors[last].transpose() * image;
        let back = self.beside.last().map_or(0.0, |&back| back as f32);
        let (this, before) = (&self.vectors[last], &self.vectors[last.saturating_sub(1)]);
        let mut next = faer::zip!(image, this, before)
            .map(|faer::unzip!(image, this, before)| image - along * this - back * before);
        let size = next.squared_norm_l2().sqrt();
        next *= f64::from(size.max(1e-30).recip());
        self.vectors.push(next);
        self.diagonal.push(along.into());
        self.beside.push(size.into());
        self.solve(self.value.max(along.into()) + f64::from(back));
    }

    /// Newton's steps on the characteristic polynomial p fall to its largest root from any `bound` above. The
    /// pivots of the tridiagonal matrix give p' / p.
    fn solve(&mut self, bound: f64) {
        let count = self.diagonal.len();
        self.value = bound * (1.0 + 1e-9) + 1e-300;
        for _ in 0..200 {
            let (mut inverse, mut ratio, mut log_derivative) = (0.0, 0.0, 0.0);
            for j in 0..count {
                let link = if j == 0 { 0.0 } else { self.beside[j - 1].powi(2) * inverse };
                inverse = (self.value - self.diagonal[j] - link).recip();
                ratio = (1.0 + link * ratio) * inverse;
                log_derivative += ratio;
            }
            let step = if log_derivative > 0.0 { log_derivative.recip() } else { 0.0 };
            self.value -= step;
            if step <= 1e-9 * self.value {
                break;
            }
        }
        self.blend.clear();
        self.blend.resize(count, 1.0);
        for j in (1..count).rev() {
            let after = self.blend.get(j + 1).map_or(0.0, |after| after * self.beside[j]);
            self.blend[j - 1] =
                ((self.value - self.diagonal[j]) * self.blend[j] - after) / self.beside[j - 1];
        }
        let size = self.blend.iter().map(|part| part * part).sum::<f64>().sqrt();
        self.blend.iter_mut().for_each(|part| *part /= size);
        self.residual = self.beside[count - 1] / size / self.value;
    }

    fn is_short_of(&self, tolerance: f64) -> bool {
        self.residual > tolerance && self.diagonal.len() < MOST_STEPS
    }
}

/// The two blocks, of unit size, with a column for each specimen. The second is the narrower.
struct Shuffler {
    blocks: [Mat<f32>; 2],
    transposed: [Mat<f32>; 2],
}

impl Shuffler {
    fn new(blocks: [&Mat<f64>; 2]) -> Self {
        let blocks = blocks.map(|block| {
            let scale = block.norm_l2().recip();
            Mat::from_fn(block.nrows(), block.ncols(), |i, j| (block[(i, j)] * scale) as f32)
        });
        Self { transposed: blocks.each_ref().map(|block| block.transpose().to_owned()), blocks }
    }

    /// For vectors of the second block: its permuted scores, and the first block's scores that go with them.
    fn scores(&self, vectors: MatRef<f32>, runs: &[&mut Lanczos]) -> [Mat<f32>; 2] {
        let (mut own, mut spare) = (&self.transposed[1] * vectors, Vec::new());
        for (j, run) in runs.iter().enumerate() {
            let column = own.col_as_slice_mut(j);
            spare.clear();
            spare.extend(run.order.iter().map(|&i| column[i as usize]));
            column.copy_from_slice(&spare);
        }
        let other = &self.transposed[0] * (&self.blocks[0] * &own);
        [own, other]
    }

    fn step(&self, runs: &mut [&mut Lanczos]) {
        let mut vectors = Mat::zeros(self.blocks[1].nrows(), runs.len());
        for (mut column, run) in vectors.col_iter_mut().zip(runs.iter()) {
            column.copy_from(&run.vectors[run.vectors.len() - 1]);
        }
        let [mut back, other] = self.scores(vectors.as_ref(), runs);
        for (j, run) in runs.iter().enumerate() {
            let column = back.col_as_slice_mut(j);
            run.order.iter().zip(other.col_as_slice(j)).for_each(|(&i, &x)| column[i as usize] = x);
        }
        let images = &self.blocks[1] * back;
        runs.iter_mut().zip(images.col_iter()).for_each(|(run, image)| run.step(image));
    }

    fn correlations(&self, copies: usize, observed: f64, job: Job) -> Result<Vec<f64>> {
        let ((width, count), mut rng) = (self.blocks[1].shape(), job.rng());
        let mut order: Vec<u32> = (0..count as u32).collect();
        // A start within the block's own span leans towards its long axes, as the answer does.
        let starts =
            &self.blocks[1] * Mat::from_fn(count, copies, |_, _| rng.random::<f32>() - 0.5);
        let begin = |start: ColRef<f32>| {
            order.shuffle(&mut rng);
            Lanczos {
                order: order.clone(),
                vectors: vec![start / f64::from(start.norm_l2())],
                diagonal: Vec::new(),
                beside: Vec::new(),
                value: 0.0,
                blend: Vec::new(),
                residual: f64::INFINITY,
            }
        };
        let mut runs: Vec<Lanczos> = starts.col_iter().map(begin).collect();
        let (mut found, mut is_open) = (vec![0.0; copies], vec![true; copies]);
        for (tolerance, near) in STAGES {
            let open = runs.iter_mut().zip(&is_open).filter(|(_, open)| **open);
            let mut open: Vec<&mut Lanczos> = open.map(|(run, _)| run).collect();
            loop {
                job.check()?;
                let short = open.iter_mut().filter(|run| run.is_short_of(tolerance));
                let mut short: Vec<&mut Lanczos> = short.map(|run| &mut **run).collect();
                if short.is_empty() {
                    break;
                }
                self.step(&mut short);
            }
            let mut vectors = Mat::<f32>::zeros(width, open.len());
            for (j, run) in open.iter().enumerate() {
                for (vector, &part) in run.vectors.iter().zip(&run.blend) {
                    faer::zip!(vectors.col_mut(j), vector)
                        .for_each(|faer::unzip!(sum, value)| *sum += part as f32 * value);
                }
            }
            let [own, other] = self.scores(vectors.as_ref(), &open);
            let places: Vec<usize> = (0..copies).filter(|&copy| is_open[copy]).collect();
            for ((own, other), copy) in own.col_iter().zip(other.col_iter()).zip(places) {
                let sizes = (own.norm_l2() * other.norm_l2()).max(f32::MIN_POSITIVE);
                found[copy] = f64::from(own.transpose() * other / sizes);
                is_open[copy] = (found[copy] - observed).abs() < near;
            }
        }
        Ok(found)
    }
}
