//! The covariance ratio (Adams 2016): covariation between modules of landmarks, over that within them.

use faer::Mat;
use rand::seq::SliceRandom;
use serde::Deserialize;

use super::linear::{centred, columns, in_batches, p_value};
use crate::{Error, Job, Result};

#[derive(Deserialize)]
pub struct ModularityRequest {
    pub specimens: usize,
    /// Each landmark's module, from 0.
    pub modules: Vec<usize>,
    pub permutations: usize,
}

pub struct Modularity {
    /// For each pair of modules, in the order of R's `combn()`.
    pub ratios: Vec<f64>,
    /// The mean ratio of each random partition.
    pub permuted: Vec<f64>,
    pub p_value: f64,
}

/// The summed squared covariances between the coordinates of each two landmarks, less the squared variances.
fn squared_covariances(shapes: &Mat<f64>, landmarks: usize, job: Job) -> Result<Mat<f64>> {
    let dimensions = shapes.nrows() / landmarks;
    let axis = |axis: usize| shapes.subrows(axis * landmarks, landmarks);
    let (mut squares, mut traces) = (Mat::<f64>::zeros(landmarks, landmarks), vec![0.0; landmarks]);
    for (a, b) in (0..dimensions).flat_map(|a| (0..dimensions).map(move |b| (a, b))) {
        job.check()?;
        let products = axis(a) * axis(b).transpose();
        faer::zip!(&mut squares, &products).for_each(|faer::unzip!(sum, own)| *sum += own * own);
        if a == b {
            traces.iter_mut().enumerate().for_each(|(j, trace)| *trace += products[(j, j)]);
        }
    }
    // The variances depend on the axes. Over all rotations their squares add to (tr² S + 2 tr S²) / (k + 2).
    for (j, trace) in traces.iter().enumerate() {
        squares[(j, j)] -= (trace * trace + 2.0 * squares[(j, j)]) / (dimensions + 2) as f64;
    }
    Ok(squares)
}

fn ratios(squares: &Mat<f64>, modules: &[usize], count: usize) -> Vec<f64> {
    let mut sums = Mat::<f64>::zeros(count, count);
    for (j, &module) in modules.iter().enumerate() {
        let own = sums.col_as_slice_mut(module);
        modules
            .iter()
            .zip(squares.col_as_slice(j))
            .for_each(|(&other, square)| own[other] += square);
    }
    let pairs = (0..count).flat_map(|a| (a + 1..count).map(move |b| (a, b)));
    pairs.map(|(a, b)| (sums[(a, b)] / (sums[(a, a)] * sums[(b, b)]).sqrt()).sqrt()).collect()
}

pub fn modularity(request: &ModularityRequest, values: &[f64], job: Job) -> Result<Modularity> {
    let (modules, raw) = (&request.modules, columns(values, request.specimens));
    let shapes = centred(raw);
    if shapes.norm_l2() <= 1e-12 * raw.norm_l2() {
        return Err(Error::ExactFit);
    }
    let squares = squared_covariances(&shapes, modules.len(), job)?;
    let count = modules.iter().max().map_or(0, |last| last + 1);
    let mean = crate::numerics::stats::mean;
    let permuted = in_batches(request.permutations, 16, job, |copies, job| {
        let (mut rng, mut modules) = (job.rng(), modules.clone());
        let draw = |_| {
            modules.shuffle(&mut rng);
            job.check().map(|()| mean(&ratios(&squares, &modules, count)))
        };
        (0..copies).map(draw).collect()
    })?;
    let ratios = ratios(&squares, modules, count);
    let p_value = p_value(-mean(&ratios), permuted.iter().map(|ratio| -ratio));
    Ok(Modularity { ratios, permuted, p_value })
}
