//! Procrustes ANOVA of individuals by sides (Klingenberg et al. 2002), once one side has been mirrored.

use faer::{Col, Mat};
use rand::seq::SliceRandom;
use rand::{Rng, RngExt};
use serde::Deserialize;

use super::linear::{centred, columns, in_batches, p_value};
use super::wild::signs;
use crate::numerics::dense::{flatten, scale_columns};
use crate::{Error, Job, Result};

const BATCH: usize = 64;

#[derive(Deserialize)]
pub struct SymmetryRequest {
    /// Each configuration's individual, and its side: 0 or 1. Every individual has both.
    pub individual: Vec<usize>,
    pub side: Vec<usize>,
    /// Whether the second half of the configurations are the mirror images of the first, in order.
    pub is_object: bool,
    pub permutations: usize,
}

pub struct Symmetry {
    /// Of individuals, sides, their interaction, and replicates.
    pub ss: Vec<f64>,
    /// Of the first three. The last is left out if there are no replicates.
    pub p_values: Vec<f64>,
    /// For each individual, the mean of its two sides, and the first less the second.
    pub symmetric: Vec<f64>,
    pub differences: Vec<f64>,
    pub directional: Vec<f64>,
}

/// One individual's configurations, with the directional asymmetry taken out.
struct Replicates {
    /// Their inner products, with those of the first side first.
    products: Mat<f64>,
    counts: [usize; 2],
    /// Gives back what the directional asymmetry took, and takes what it would if it were fitted again.
    kept: f64,
}

impl Replicates {
    /// The individual's part of the interaction, with the sides dealt afresh.
    fn dealt(&self, is_object: bool, weights: &mut Vec<f64>, rng: &mut impl Rng) -> f64 {
        let [first, second] = self.counts;
        weights.clear();
        weights.extend(std::iter::repeat_n(1.0 / first as f64, first));
        weights.extend(std::iter::repeat_n(-1.0 / second as f64, second));
        if is_object {
            (0..first).filter(|_| rng.random()).for_each(|j| weights.swap(j, first + j));
        } else {
            weights.shuffle(rng);
        }
        let row = |(j, weight): (usize, &f64)| {
            weight * crate::numerics::dense::dot(self.products.col_as_slice(j), weights)
        };
        self.kept * precision(self.counts) * weights.iter().enumerate().map(row).sum::<f64>()
    }
}

/// The weight of a difference between two means.
fn precision([first, second]: [usize; 2]) -> f64 {
    (first * second) as f64 / (first + second) as f64
}

pub fn symmetry(request: &SymmetryRequest, values: &[f64], job: Job) -> Result<Symmetry> {
    let shapes = columns(values, request.individual.len());
    let (size, count) =
        (shapes.nrows(), request.individual.iter().max().map_or(0, |last| last + 1));
    let mut members = vec![[Vec::new(), Vec::new()]; count];
    for (column, (&individual, &side)) in request.individual.iter().zip(&request.side).enumerate() {
        members[individual][side].push(column);
    }
    let counts = |i: usize| members[i].each_ref().map(Vec::len);
    let means = [0, 1].map(|side| {
        let mean = |row, own: &[usize]| {
            own.iter().map(|&j| shapes[(row, j)]).sum::<f64>() / own.len() as f64
        };
        Mat::from_fn(size, count, |row, i| mean(row, &members[i][side]))
    });
    let differences = &means[0] - &means[1];
    let weights = Col::from_fn(count, |i| precision(counts(i)));
    let directional = &differences * &weights / weights.sum();

    let side = weights.sum() * directional.squared_norm_l2();
    let fluctuating = |i: usize| weights[i] * (differences.col(i) - &directional).squared_norm_l2();
    let interaction: f64 = (0..count).map(fluctuating).sum();
    let error = |j: usize| {
        (shapes.col(j) - means[request.side[j]].col(request.individual[j])).squared_norm_l2()
    };
    let residual: f64 = (0..shapes.ncols()).map(error).sum();
    let individual = (centred(shapes).squared_norm_l2() - side - interaction - residual).max(0.0);
    if interaction <= 1e-20 * shapes.squared_norm_l2() {
        return Err(Error::ExactFit);
    }

    let draws = request.permutations;
    let mut p_values = vec![
        individual_test(&means, draws, job.child(0))?,
        side_test(&scale_columns(&differences, |i| weights[i]), draws, job.child(1))?,
    ];
    if shapes.ncols() > 2 * count {
        // Of the degrees of freedom within individuals, the directional asymmetry has taken one.
        let df = if request.is_object { shapes.ncols() / 2 } else { shapes.ncols() - count } as f64;
        let total = weights.sum();
        let replicates = |i: usize| {
            let own = members[i].concat();
            let entry = |row, j: usize| {
                let half = if request.side[own[j]] == 0 { 0.5 } else { -0.5 };
                shapes[(row, own[j])] - half * directional[row]
            };
            let own = centred(Mat::from_fn(size, own.len(), entry).as_ref());
            let kept = (1.0 - weights[i] / total) * df / (df - 1.0);
            Replicates { products: own.transpose() * &own, counts: counts(i), kept }
        };
        let replicates: Vec<_> = (0..count).map(replicates).collect();
        let drawn = in_batches(draws, BATCH, job.child(2), |copies, job| {
            let (mut rng, mut weights) = (job.rng(), Vec::new());
            let mut deal = |own: &Replicates| own.dealt(request.is_object, &mut weights, &mut rng);
            (0..copies)
                .map(|_| job.check().map(|()| replicates.iter().map(&mut deal).sum()))
                .collect()
        })?;
        p_values.push(p_value(interaction, drawn));
    }
    Ok(Symmetry {
        ss: vec![individual, side, interaction, residual],
        p_values,
        symmetric: flatten((0.5 * (&means[0] + &means[1])).as_ref()),
        differences: flatten(differences.as_ref()),
        directional: directional.iter().copied().collect(),
    })
}

/// Pairs the sides of different individuals. F rises with the summed inner products of the pairs.
fn individual_test(means: &[Mat<f64>; 2], draws: usize, job: Job) -> Result<f64> {
    let [first, second] = means.each_ref().map(|side| centred(side.as_ref()));
    let products = job.abandonable(move || first.transpose() * second)?;
    let total = |order: &[usize]| order.iter().enumerate().map(|(j, &i)| products[(i, j)]).sum();
    let identity: Vec<usize> = (0..products.ncols()).collect();
    let drawn = in_batches(draws, BATCH, job, |copies, job| {
        let (mut rng, mut order) = (job.rng(), identity.clone());
        let draw = |_| {
            order.shuffle(&mut rng);
            total(&order)
        };
        Ok((0..copies).map(draw).collect())
    })?;
    Ok(p_value(total(&identity), drawn))
}

/// Swaps the sides of some individuals. F rises with the length of the summed differences.
fn side_test(differences: &Mat<f64>, draws: usize, job: Job) -> Result<f64> {
    let count = differences.ncols();
    let drawn = in_batches(draws, BATCH, job, |copies, job| {
        let sums = differences * signs::<f64>(count, copies, &mut job.rng());
        Ok(sums.col_iter().map(|sum| sum.squared_norm_l2()).collect())
    })?;
    Ok(p_value((differences * Col::<f64>::ones(count)).squared_norm_l2(), drawn))
}
