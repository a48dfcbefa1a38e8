//! Intervals and tests that allow for not knowing the scatter.
//!
//! For a given scatter a contrast has a t distribution. Those are averaged over the scatter's posterior. Least
//! squares is the same with a single scatter.

use faer::linalg::solvers::Solve;
use faer::{Col, ColRef, MatRef, Side};
use rayon::prelude::*;
use serde::Deserialize;
use statrs::distribution::{ContinuousCDF, FisherSnedecor};

use super::line::{Line, Lines, Regression};
use super::mixture::{Mixture, Part, Student};
use super::sample::{GRADES, Rows, Sample};
use super::scatter::{Scatter, Unknown};
use crate::numerics::dense::{dot, flatten};
use crate::{Job, Result};

#[derive(Deserialize)]
pub struct Inferring {
    pub samples: Vec<Sample>,
    /// One contrast after another, each with an entry for every coefficient of the mixed model.
    pub contrasts: Vec<f64>,
    /// The value that each is tested against.
    pub nulls: Vec<f64>,
    pub level: f64,
    /// Whether to add the scatter of a new, undistorted specimen.
    pub predictive: bool,
    /// Whether to test all the contrasts against zero at once.
    pub joint: bool,
}

/// NaN stands for whatever a sample cannot give.
#[derive(Debug, Clone)]
pub struct Inference {
    /// For the mixed model, least squares on all, and least squares on the undistorted: each contrast's estimate,
    /// standard error, limits and p-value.
    pub contrasts: Vec<f64>,
    /// The rest are the mixed model's.
    pub residual_sd: f64,
    /// The further sd of each grade of distortion, and the likelihood-ratio statistic against there being none.
    pub distortion_sds: Vec<f64>,
    pub statistic: f64,
    pub size_share: f64,
    pub lambda: f64,
    pub within_share: f64,
    pub covariance: Vec<f64>,
    pub p_joint: f64,
}

pub fn infer(request: &Inferring, job: Job) -> Result<Vec<Result<Inference>>> {
    job.announce(request.samples.len());
    let one = |sample| {
        job.check()?;
        job.advance(1);
        let found = Rows::new(sample).and_then(|rows| infer_one(request, &rows, job));
        if request.samples.len() > 1 { Ok(found) } else { found.map(Ok) }
    };
    let found = request.samples.par_iter().map(one).collect();
    job.check().and(found)
}

fn infer_one(request: &Inferring, rows: &Rows, job: Job) -> Result<Inference> {
    if let Some(tree) = &rows.tree {
        // Two species at one place would have to be identical, under the usual λ of 1.
        let is_repeated = tree.nodes.iter().filter(|node| node.is_tip).count() < tree.tips.len();
        tree.contrasts(1.0, |_| f64::from(is_repeated))?;
    }
    let mut regression = Regression::new(rows, 0..rows.grade.len(), true);
    let fits = regression.three_fits(job)?;
    let mut contrasts = Vec::new();
    for fit in &fits {
        let t = fit.as_ref().and_then(|(line, _)| Student::new(line.degrees, request.level));
        let one = |(contrast, null): (&[f64], &f64)| {
            job.check().map(|()| match fit {
                Some((line, parts)) => summarise(line, parts, t, contrast, *null, request),
                None => [f64::NAN; 5],
            })
        };
        let each = request.contrasts.par_chunks_exact(rows.width).zip(&request.nulls);
        contrasts.extend(each.with_min_len(8).map(one).collect::<Result<Vec<_>>>()?.concat());
    }
    let (line, parts) = fits[0].as_ref().ok_or(crate::Error::TooFewRows)?;
    let (scatter, unknowns) = (line.scatter, regression.products.unknowns());
    let if_known =
        |unknown: Unknown, value: f64| if unknowns.contains(&unknown) { value } else { f64::NAN };
    let distortion_sd =
        |grade| if_known(Unknown::Ratio(grade), (line.variance * scatter.distortion(grade)).sqrt());
    let statistic = matches!(unknowns.first(), Some(Unknown::Ratio(_))).then(|| {
        let even = Scatter { weights: [1.0; GRADES], size_share: 0.0, ..scatter };
        let best = regression.best(even, Unknown::CommonRatio);
        regression.criterion(&even, true) - regression.criterion(&best, true)
    });
    let joint = request.joint.then(|| joint_p_value(parts, &request.contrasts, rows.width));
    Ok(Inference {
        contrasts,
        residual_sd: line.variance.sqrt(),
        distortion_sds: (1..GRADES).map(distortion_sd).collect(),
        statistic: statistic.unwrap_or(f64::NAN),
        size_share: if_known(Unknown::SizeShare, scatter.size_share),
        lambda: scatter.lambda.unwrap_or(f64::NAN),
        within_share: if_known(Unknown::WithinShare, scatter.within_share),
        covariance: flatten((&line.root * line.root.transpose() * line.variance).as_ref()),
        p_joint: joint.flatten().unwrap_or(f64::NAN),
    })
}

/// A contrast's estimate and standard error on one line.
fn locate(line: &Line, contrast: &[f64], predictive: bool) -> (f64, f64) {
    let contrast = &contrast[..line.coefficients.len()];
    let spread = (0..line.root.ncols()).map(|j| dot(contrast, line.root.col_as_slice(j)).powi(2));
    let variance = line.variance * (spread.sum::<f64>() + f64::from(predictive));
    (dot(contrast, &line.coefficients), variance.sqrt())
}

fn summarise(
    line: &Line,
    parts: &Lines,
    t: Option<Student>,
    contrast: &[f64],
    null: f64,
    request: &Inferring,
) -> [f64; 5] {
    if contrast[line.coefficients.len()..].iter().any(|&entry| entry != 0.0) {
        return [f64::NAN; 5];
    }
    let (estimate, error) = locate(line, contrast, request.predictive);
    let Some(t) = t.filter(|_| error > 0.0) else {
        return [estimate, f64::NAN, f64::NAN, f64::NAN, f64::NAN];
    };
    let part = |(share, line): &(f64, Line)| {
        let (centre, scale) = locate(line, contrast, request.predictive);
        Part { share: *share, centre, scale }
    };
    let mixture = Mixture { t, parts: parts.iter().map(part).collect() };
    [estimate, error, mixture.limit(-1.0), mixture.limit(1.0), mixture.p_value(null)]
}

/// The F test's p-value, averaged over the scatters.
fn joint_p_value(parts: &Lines, contrasts: &[f64], width: usize) -> Option<f64> {
    let count = contrasts.len() / width;
    let one = |(share, line): &(f64, Line)| {
        let contrasts = MatRef::from_row_major_slice(contrasts, count, width);
        let contrasts = contrasts.get(.., ..line.coefficients.len());
        let (root, estimates) =
            (contrasts * &line.root, contrasts * ColRef::from_slice(&line.coefficients));
        let solved: Col<f64> = (&root * root.transpose()).llt(Side::Lower).ok()?.solve(&estimates);
        let statistic = estimates.transpose() * solved / (count as f64 * line.variance);
        let f =
            FisherSnedecor::new(count as f64, line.degrees).ok().filter(|_| statistic >= 0.0)?;
        Some(share * f.sf(statistic))
    };
    parts.iter().map(one).sum()
}
