//! Kenward and Roger's (1997) covariance of β, which allows for the estimation of the variances.
//!
//! With Φ the covariance of β when they are known, V_r the derivatives of the data's covariance V,
//! and W the inverse of their expected information under REML, it is
//! Φ + 2Φ {Σ W_rs (Q_rs - P_r Φ P_s)} Φ, where P_r = X'V⁻¹V_r V⁻¹X and Q_rs = X'V⁻¹V_r V⁻¹V_s V⁻¹X.
//!
//! No matrix has a side for each row. With V_r = ZΛ E_r Λ'Z', all follows from B = Λ'Z'V⁻¹X and
//! M = Λ'Z'V⁻¹ZΛ = A⁻¹(A - I). The last parameter scales V as a whole, and stands for σ².

use faer::{Mat, MatRef};
use rayon::prelude::*;

use super::design::Design;
use super::effects::map_columns;
use super::inspect::Inspecting;
use super::linear::{LinearDesign, Solution};
use super::structure::times;
use super::system::System;
use super::traces::{Derivative, add_traces, derivatives};
use crate::numerics::dense::{eigen, flatten};
use crate::numerics::optimise::Objective;
use crate::{Error, Job, Result};

/// An eigenvalue of the standardised information that is only rounding error.
const NIL: f64 = 1e-9;
/// The columns of M are found about this many at a time.
const BATCH: usize = 32;

pub struct Adjusted {
    pub covariance: Vec<f64>,
    /// How Φ changes along each independent standard error of the variance parameters, one matrix
    /// after another.
    pub derivatives: Vec<f64>,
}

pub fn kenward_roger(request: &Inspecting, job: Job) -> Result<Adjusted> {
    let Inspecting { model, estimates, .. } = request;
    let design = &Design::new(model, LinearDesign::unit(model))?;
    let shared = LinearDesign::new(design, model)?;
    let variance = estimates.dispersion.ok_or(Error::NoStart)?;
    let point = design.covariances_of(estimates, variance).ok_or(Error::NoStart)?;
    let mut linear = shared.respond(&model.y, job)?;
    linear.value(&point);
    let Solution { root, system, fixed, .. } = linear.solution.as_ref().ok_or(Error::NoStart)?;
    let with_scale = root.gradient(design, &linear.derivatives()?.2);

    let mut changes = derivatives(design, &point);
    let (count, size) = (changes.len(), design.x().ncols());
    let mut transforms = Vec::new();
    for Derivative { factor, entries, .. } in &mut changes {
        let inverse = &root.inverse[*factor];
        let change = times(inverse.as_ref(), entries) * inverse.transpose();
        let all = (0..change.ncols()).flat_map(|j| (0..change.nrows()).map(move |i| (i, j)));
        *entries = all.map(|(i, j)| (i, j, change[(i, j)])).filter(|at| at.2 != 0.0).collect();
        transforms.push(design.zeros());
        transforms.last_mut().into_iter().for_each(|last| last[*factor].copy_from(&change));
    }

    // In these coordinates of β, Φ is the identity.
    let (effects, b) = (design.effects(), fixed.whiten(fixed.modes_of_x.clone()));
    let changed: Vec<Mat<f64>> = (transforms.iter())
        .map(|change| map_columns(&b, b.nrows(), |column| effects.transform(change, column)))
        .collect();
    let mut p: Vec<Mat<f64>> = changed.iter().map(|changed| b.transpose() * changed).collect();
    // Q_rs - P_r P_s is changed_r' projected_s.
    let project = |(changed, p): (&Mat<f64>, &Mat<f64>)| times_m(design, system, changed) - &b * p;
    let projected: Vec<Mat<f64>> = changed.iter().zip(&p).map(project).collect();

    let traces = traces_under_m(design, system, &changes, job)?;
    let information = Mat::from_fn(count + 1, count + 1, |r, s| match (r.min(s), r.max(s)) {
        (r, _) if r == count => shared.degrees,
        (r, s) if s == count => with_scale[r],
        (r, s) => traces[(r, s)] - 2.0 * inner(&changed[r], &projected[s]) - inner(&p[r], &p[s]),
    });
    let sizes: Vec<f64> = (0..=count)
        .map(|r| if r < count { traces[(r, r)] } else { shared.degrees })
        .map(|square| if square > 0.0 { square.sqrt() } else { 1.0 })
        .collect();
    let standard = |r: usize, s: usize| information[(r, s)] / (sizes[r] * sizes[s]);
    let (values, vectors) = eigen(Mat::from_fn(count + 1, count + 1, standard).as_ref());

    p.push(Mat::identity(size, size));
    let back = fixed.whiten(design.fixed_back());
    let report =
        |matrix: Mat<f64>| flatten((variance * &back * matrix * back.transpose()).as_ref());
    let (mut adjusted, mut along_errors) = (Mat::<f64>::identity(size, size), Vec::new());
    for k in (0..=count).filter(|&k| values[k] > NIL) {
        job.check()?;
        let along = |parts: &[Mat<f64>]| {
            let mut total = Mat::<f64>::zeros(parts[0].nrows(), size);
            for (r, part) in parts.iter().enumerate() {
                total += (2.0 / values[k]).sqrt() * vectors[(r, k)] / sizes[r] * part;
            }
            total
        };
        let correction = along(&changed).transpose() * along(&projected);
        adjusted += &correction + correction.transpose();
        along_errors.extend(report(along(&p)));
    }
    Ok(Adjusted { covariance: report(adjusted), derivatives: along_errors })
}

fn inner(left: &Mat<f64>, right: &Mat<f64>) -> f64 {
    left.col_iter().zip(right.col_iter()).map(|(left, right)| left.transpose() * right).sum()
}

/// M columns. I - A⁻¹ would cancel where a variance is all but zero.
fn times_m(design: &Design, system: &System, columns: &Mat<f64>) -> Mat<f64> {
    let multiply = |column: &[f64]| design.blocks.multiply(&system.scaled, column);
    let mut product = map_columns(columns, columns.nrows(), multiply);
    system.cholesky.solve_in_place(product.as_mut());
    product
}

/// tr(M E_r M E_s), which needs every column of M.
///
/// M is zero between levels that no chain of rows links. So one solve serves a level from each
/// linked set, and a nested design needs only as many as its largest set has levels.
fn traces_under_m(
    design: &Design,
    system: &System,
    changes: &[Derivative],
    job: Job,
) -> Result<Mat<f64>> {
    let (effects, zeros) = (design.effects(), || Mat::zeros(changes.len(), changes.len()));
    let rounds = design.blocks.unlinked_levels();
    let batches: Vec<(usize, &[Vec<usize>])> = (rounds.iter().enumerate())
        .flat_map(|(across, rounds)| {
            let together = BATCH.div_ceil(effects.factors[across].width);
            rounds.chunks(together).map(move |batch| (across, batch))
        })
        .collect();
    job.announce(batches.len());
    let of_batch = |(across, batch): (usize, &[Vec<usize>])| {
        job.check()?;
        let (start, width) = (effects.factors[across].start, effects.factors[across].width);
        let mut units = Mat::zeros(effects.size(), batch.len() * width);
        for (round, levels) in batch.iter().enumerate() {
            for (level, j) in levels.iter().flat_map(|level| (0..width).map(move |j| (level, j))) {
                units[(start + level * width + j, round * width + j)] = 1.0;
            }
        }
        let (columns, mut traces) = (times_m(design, system, &units), zeros());
        for (down, factor) in effects.factors.iter().enumerate() {
            let mut blocks = Vec::with_capacity(factor.span().len() * columns.ncols());
            for first in (0..columns.ncols()).step_by(width) {
                for top in factor.span().step_by(factor.width) {
                    let block: MatRef<f64> = columns.submatrix(top, first, factor.width, width);
                    block.col_iter().for_each(|column| blocks.extend(column.iter()));
                }
            }
            add_traces(&mut traces, design, changes, [down, across], &blocks);
        }
        job.advance(1);
        Ok(traces)
    };
    let parts: Vec<Mat<f64>> = batches.into_par_iter().map(of_batch).collect::<Result<_>>()?;
    Ok(parts.iter().fold(zeros(), |total, part| total + part))
}
