//! Intervals and tests that allow for the unknown ratio of the two scatters.
//!
//! For a given ratio a contrast has a t distribution. Those are averaged over the REML likelihood,
//! with a uniform prior on the ratio. Least squares is the same with a single ratio.

use faer::linalg::solvers::Solve;
use faer::{Col, ColRef, MatRef, Side};
use rayon::prelude::*;
use serde::Deserialize;
use statrs::distribution::{ContinuousCDF, FisherSnedecor, StudentsT};

use super::moments::{LEAST_LOG_RATIO, Line, Moments, Rows, Sample};
use crate::numerics::dense::dot;
use crate::numerics::roots::find_root;
use crate::numerics::stats::normalise_log_weights;
use crate::{Job, Result};

/// Simpson's rule takes this many steps, over the ratios whose log density is within `DEPTH` of the peak.
const STEPS: usize = 48;
const DEPTH: f64 = 16.0;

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

/// For each sample, and each of [`Moments::three_lines`]: the undistorted sd, the further sd of
/// distortion, its likelihood-ratio statistic and the joint p-value, and then each contrast's
/// estimate, standard error, limits and p-value. NaN stands for whatever a sample cannot give.
pub fn infer(request: &Inferring, job: Job) -> Result<Vec<f64>> {
    let size = 3 * (4 + 5 * request.nulls.len());
    job.announce(request.samples.len());
    let one = |sample| {
        job.check()?;
        job.advance(1);
        match Rows::new(sample) {
            Ok(rows) => infer_one(request, &rows, job),
            Err(_) if request.samples.len() > 1 => Ok(vec![f64::NAN; size]),
            Err(error) => Err(error),
        }
    };
    Ok(request.samples.par_iter().map(one).collect::<Result<Vec<_>>>()?.concat())
}

fn infer_one(request: &Inferring, rows: &Rows, job: Job) -> Result<Vec<f64>> {
    let mut moments = rows.moments(0..rows.distorted.len());
    let best = moments.best_log_ratio();
    let statistic = moments.criterion(0.0) - moments.criterion(best);
    let lines = moments.three_lines(best, true);
    let averaged = moments.is_mixed().then(|| ratios(&mut moments, best, rows.width));

    let mut numbers = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        let Some(line) = line else {
            numbers.extend(vec![f64::NAN; 4 + 5 * request.nulls.len()]);
            continue;
        };
        let parts: Vec<(f64, &Line)> = match &averaged {
            Some(parts) if index == 0 => parts.iter().map(|(share, line)| (*share, line)).collect(),
            _ => vec![(1.0, line)],
        };
        let sd = if line.degrees > 0.0 { line.variance.sqrt() } else { f64::NAN };
        let joint = request.joint.then(|| joint_p_value(&parts, &request.contrasts, rows.width));
        numbers.extend(match averaged.is_some() && index == 0 {
            true => [sd, sd * (-2.0 * best).exp_m1().sqrt(), statistic],
            false => [sd, f64::NAN, f64::NAN],
        });
        numbers.push(joint.flatten().unwrap_or(f64::NAN));
        let one = |(contrast, null): (&[f64], &f64)| {
            job.check().map(|()| summarise(line, &parts, contrast, *null, request))
        };
        let contrasts = request.contrasts.par_chunks_exact(rows.width).zip(&request.nulls);
        numbers.extend(contrasts.with_min_len(8).map(one).collect::<Result<Vec<_>>>()?.concat());
    }
    Ok(numbers)
}

/// Lines at evenly spaced log ratios, each with its posterior probability.
fn ratios(moments: &mut Moments, best: f64, width: usize) -> Vec<(f64, Line)> {
    let mut density = |log_ratio: f64| log_ratio - 0.5 * moments.criterion(log_ratio);
    let known: Vec<(f64, f64)> =
        Moments::grid().chain([best]).map(|at| (at, density(at))).collect();
    let floor = known.iter().fold(f64::NEG_INFINITY, |peak, (_, value)| value.max(peak)) - DEPTH;
    let high_enough = || known.iter().filter(|(_, value)| *value > floor).map(|(at, _)| *at);
    let inside = [high_enough().fold(0.0, f64::min), high_enough().fold(LEAST_LOG_RATIO, f64::max)];
    let [low, high] = [(inside[0], LEAST_LOG_RATIO), (inside[1], 0.0)]
        .map(|(inner, outer)| find_root(|at| floor - density(at), inner, outer, 1e-5));

    let nodes = (0..=STEPS).map(|step| low + (high - low) * step as f64 / STEPS as f64);
    let simpson =
        |step: usize| if step.is_multiple_of(STEPS) { 1.0 } else { 2.0 + 2.0 * (step % 2) as f64 };
    let logs: Vec<f64> =
        nodes.clone().enumerate().map(|(step, at)| simpson(step).ln() + density(at)).collect();
    let line =
        |(share, at): (f64, f64)| Some((share, moments.line((2.0 * at).exp(), width, true)?));
    normalise_log_weights(&logs).into_iter().zip(nodes).filter_map(line).collect()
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
    parts: &[(f64, &Line)],
    contrast: &[f64],
    null: f64,
    request: &Inferring,
) -> [f64; 5] {
    if contrast[line.coefficients.len()..].iter().any(|&entry| entry != 0.0) {
        return [f64::NAN; 5];
    }
    let (estimate, error) = locate(line, contrast, request.predictive);
    let Some(t) = StudentsT::new(0.0, 1.0, line.degrees).ok().filter(|_| error > 0.0) else {
        return [estimate, f64::NAN, f64::NAN, f64::NAN, f64::NAN];
    };
    let parts: Vec<_> = parts
        .iter()
        .map(|&(share, line)| (share, locate(line, contrast, request.predictive)))
        .collect();
    // The probability beyond a value, on one side.
    let tail = |value: f64, side: f64| -> f64 {
        parts
            .iter()
            .map(|(share, (centre, scale))| share * t.cdf(side * (centre - value) / scale))
            .sum()
    };
    let wanted = (1.0 - request.level) / 2.0;
    let reach = -t.inverse_cdf(wanted);
    let [lower, upper] = [-1.0, 1.0].map(|side: f64| {
        // A mixture's quantile lies among those of its parts.
        let limits = || parts.iter().map(|(_, (centre, scale))| side * centre + reach * scale);
        let (near, far) =
            (limits().fold(f64::INFINITY, f64::min), limits().fold(f64::MIN, f64::max));
        let shortfall = |value: f64| (wanted / tail(side * value, side)).ln();
        side * find_root(shortfall, near - 1e-3 * error, far + 1e-3 * error, 1e-9 * error)
    });
    let p_value = 2.0 * tail(null, -1.0).min(tail(null, 1.0));
    [estimate, error, lower, upper, p_value.min(1.0)]
}

/// The F test's p-value, averaged over the ratios.
fn joint_p_value(parts: &[(f64, &Line)], contrasts: &[f64], width: usize) -> Option<f64> {
    let count = contrasts.len() / width;
    let one = |&(share, line): &(f64, &Line)| {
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
