//! Canonical variates of the leading principal components, and leave-one-out classification.

use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_upper_triangular_in_place,
};
use faer::{Col, Mat, Par, Side};
use serde::Deserialize;

use super::linear::columns;
use crate::numerics::components::Components;
use crate::numerics::dense::{eigen, flatten, scale_columns};
use crate::numerics::stats::normalise_log_weights;
use crate::{Error, Job, Result};

#[derive(Deserialize)]
pub struct CvaRequest {
    /// Each specimen's group, from 0.
    pub groups: Vec<usize>,
    pub priors: Vec<f64>,
    pub most_components: usize,
}

pub struct Canonical {
    pub components: usize,
    /// The share of the variation that those hold.
    pub kept: f64,
    /// Each variate's mean square between the groups. Within them it is 1.
    pub variances: Vec<f64>,
    pub centre: Vec<f64>,
    /// What turns coordinates into scores, and how they change with a unit of each score.
    pub coefficients: Vec<f64>,
    pub patterns: Vec<f64>,
    pub scores: Vec<f64>,
    /// The groups' mean scores, with a column for each group.
    pub means: Vec<f64>,
    /// With a column for each specimen, from the model of all the others.
    pub posteriors: Vec<f64>,
}

pub fn cva(request: &CvaRequest, values: &[f64], job: Job) -> Result<Canonical> {
    let CvaRequest { groups, priors, .. } = request;
    let (count, levels) = (groups.len(), priors.len());
    let shapes = columns(values, count);
    let pca = Components::new(shapes, &vec![1.0; count], job)?;
    let width = request.most_components.min(pca.variances.len());
    if width == 0 {
        return Err(Error::ExactFit);
    }
    let mut scores = pca.scores(shapes, width, job)?.transpose().to_owned();
    let mut sizes = vec![0.0; levels];
    groups.iter().for_each(|&group| sizes[group] += 1.0);
    let averaging = Mat::from_fn(count, levels, |i, g| f64::from(groups[i] == g) / sizes[g]);
    let mut means = &scores * averaging;
    let within = Mat::from_fn(width, count, |j, i| scores[(j, i)] - means[(j, groups[i])]);
    let df = (count - levels) as f64;
    let factor =
        (&within * within.transpose() / df).llt(Side::Lower).map_err(|_| Error::ExactFit)?;
    let root = factor.L();
    if (0..width).any(|j| root[(j, j)].powi(2) < 1e-10 * pca.variances[j]) {
        return Err(Error::ExactFit);
    }
    for matrix in [&mut scores, &mut means] {
        solve_lower_triangular_in_place(root, matrix.as_mut(), Par::Seq);
    }

    let between = scale_columns(&means, |g| (sizes[g] / (levels - 1) as f64).sqrt());
    let (mut variances, blends) = eigen((between.transpose() * &between).as_ref());
    variances.truncate(width.min(levels - 1));
    variances.retain(|&variance| variance > 1e-12);
    let axes = &between * blends.get(.., ..variances.len());
    // Each variate runs away from the first group.
    let away = |j: usize| -(axes.col(j).transpose() * means.col(0)).signum();
    let axes = scale_columns(&axes, |j| away(j) / variances[j].sqrt());
    let mut coefficients = axes.clone();
    solve_upper_triangular_in_place(root.transpose(), coefficients.as_mut(), Par::Seq);
    let loadings = pca.loadings.get(.., ..width);

    // Leaving a specimen out moves its group's mean, and changes the covariance by one outer product.
    let left_out = |i: usize| {
        let own = groups[i];
        let (residual, stretch) = (scores.col(i) - means.col(own), sizes[own] / (sizes[own] - 1.0));
        let rest = (df - stretch * residual.squared_norm_l2()).max(1e-12);
        let log_weight = |g: usize| {
            let gap: Col<f64> =
                if g == own { &residual * stretch } else { scores.col(i) - means.col(g) };
            let along: f64 = gap.transpose() * &residual;
            let square = gap.squared_norm_l2() + stretch * along * along / rest;
            priors[g].ln() - 0.5 * square * (df - 1.0) / df
        };
        normalise_log_weights(&(0..levels).map(log_weight).collect::<Vec<_>>())
    };
    Ok(Canonical {
        components: width,
        kept: pca.variances[..width].iter().sum::<f64>() / pca.variances.iter().sum::<f64>(),
        centre: pca.centre.iter().copied().collect(),
        coefficients: flatten((loadings * coefficients).as_ref()),
        patterns: flatten((loadings * (root * &axes)).as_ref()),
        scores: flatten((scores.transpose() * &axes).as_ref()),
        means: flatten((axes.transpose() * &means).as_ref()),
        posteriors: (0..count).flat_map(left_out).collect(),
        variances,
    })
}
