//! What a fit can be asked for afterwards, at the cost of a few more factors.

use faer::linalg::solvers::DenseSolveCore;
use faer::{Col, MatRef};
use serde::Deserialize;

use super::design::{Design, Estimates, Model, Term};
use super::likelihood::Likelihood;
use super::linear::LinearDesign;
use super::system::{Fixed, FixedCross, RelativeFactor, System, partial_residuals};
use crate::numerics::dense::flatten;
use crate::numerics::differences::{Probe, spread};
use crate::numerics::optimise::Objective;
use crate::{Error, Job, Result};

#[derive(Deserialize)]
pub struct Inspecting {
    /// Rows of no weight change nothing, so new cases can be added to get their variances.
    pub model: Model,
    pub estimates: Estimates,
    /// The precision of each row's working response.
    pub precisions: Vec<f64>,
}

/// All with the covariances and the dispersion taken as known.
pub struct Inspection {
    /// For each term, each level's covariance matrix given the data and β.
    pub effect_covariances: Vec<Vec<f64>>,
    /// Of each row's linear predictor, from both the effects and β.
    pub row_variances: Vec<f64>,
    pub beta_covariance: Vec<f64>,
    /// Of A.
    pub log_determinant: f64,
}

pub fn inspect(request: &Inspecting, job: Job) -> Result<Inspection> {
    let Inspecting { model, estimates, precisions } = request;
    let design = &Design::new(model, Likelihood::new(model, &model.y).unit())?;
    let root =
        &RelativeFactor::new(design, &design.covariances_of(estimates, 1.0).ok_or(Error::NoStart)?);
    let system =
        System::new(design, root, &design.blocks.cross(precisions)).ok_or(Error::NoStart)?;
    let cross = FixedCross::new(design, precisions);
    let fixed = Fixed::new(design, root, &system, &cross, precisions).ok_or(Error::NoStart)?;
    let covariances = design.blocks.sandwich(&root.matrix, &system.cholesky.selected_inverse(job)?);

    let mut row_variances = design.blocks.row_forms(&covariances);
    for column in fixed.whiten(partial_residuals(design, root, &fixed.modes_of_x)).col_iter() {
        row_variances.iter_mut().zip(column.iter()).for_each(|(total, part)| *total += part * part);
    }
    let of_term = |term: &Term| {
        let (width, back) = (design.effects().factors[term.factor].width, &term.basis.back);
        let levels = design.blocks.diagonal(&covariances, term.factor).chunks_exact(width * width);
        let of_level = |block| {
            let block = MatRef::from_column_major_slice(block, width, width);
            let own = block.get(term.columns.clone(), term.columns.clone());
            flatten((back * own * back.transpose()).as_ref())
        };
        levels.flat_map(of_level).collect()
    };
    let back = design.fixed_back();
    Ok(Inspection {
        effect_covariances: design.terms.iter().map(of_term).collect(),
        row_variances,
        beta_covariance: flatten((&back * fixed.factor.inverse() * back.transpose()).as_ref()),
        log_determinant: system.cholesky.log_determinant(),
    })
}

/// For Satterthwaite's degrees of freedom: how the covariance of a linear model's β changes along
/// each independent standard error of the variance parameters, one matrix after another.
pub fn covariance_derivatives(request: &Inspecting, job: Job) -> Result<Vec<f64>> {
    let Inspecting { model, estimates, .. } = request;
    let design = &Design::new(model, LinearDesign::unit(model))?;
    let shared = LinearDesign::new(design, model)?;
    let point =
        estimates.dispersion.and_then(|variance| design.covariances_of(estimates, variance));
    let point = point.ok_or(Error::NoStart)?;
    let back = design.fixed_back();
    let mut linear = shared.respond(&model.y, job)?;
    let covariance = |linear: &super::linear::Linear| {
        let covariance = &back * linear.solution.as_ref()?.beta_covariance() * back.transpose();
        Some(Col::from_iter(flatten(covariance.as_ref())))
    };
    linear.value(&point);
    let rough = linear.quadratic(&point)?;
    // What remains of σ²'s uncertainty, once the ratios to it are known, scales the whole matrix.
    let from_scale = covariance(&linear).ok_or(Error::NoStart)? * (2.0 / shared.degrees).sqrt();
    linear.solution = None;

    let probe = |point: &[f64]| {
        let mut linear = linear.fork();
        linear.value(point);
        let probe = |watched| Ok(Probe { gradient: linear.derivatives()?.0, watched });
        covariance(&linear).map(probe).transpose()
    };
    let found = spread(&design.cone, &point, &rough, false, probe)?.ok_or(Error::NoConvergence)?;
    Ok([flatten(found.changes.as_ref()), flatten(from_scale.as_mat())].concat())
}
