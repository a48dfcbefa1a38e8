//! The marginal likelihood, by bridge sampling (Meng and Wong 1996) with a normal proposal.

use rayon::prelude::*;

use super::gaussian::Gaussian;
use super::{Density, Draw};
use crate::numerics::stats::{logistic, quantile, sorted};
use crate::{Error, Job, Result};

/// The log of the integral of `density`, from draws of it.
pub fn log_evidence(density: &impl Density, draws: &[Draw], job: Job) -> Result<f64> {
    // Fitting the proposal to the draws that judge it would bias the estimate, so they take turns,
    // in runs long enough to be nearly independent.
    let turn = |parity: usize| -> Vec<&[f64]> {
        let runs = draws.chunks(draws.len().div_ceil(40)).skip(parity).step_by(2);
        runs.flatten().map(|draw| &*draw.point).collect()
    };
    let proposal = Gaussian::matching(&turn(0))
        .ok_or_else(|| Error::Sampler("the chains did not move".into()))?;
    let posterior_points = turn(1);
    let mut rng = job.rng();
    let propose = |_| {
        let mut point = proposal.centre.clone();
        proposal.place(&proposal.standard_draw(&mut rng), &mut point);
        point
    };
    let proposed: Vec<Vec<f64>> = posterior_points.iter().map(propose).collect();

    let log_ratios = |points: Vec<&[f64]>| -> Result<Vec<f64>> {
        let workspace = || (density.clone(), vec![0.0; density.dimension()]);
        let ratios = points.into_par_iter().map_init(workspace, |(density, gradient), point| {
            job.check()?;
            let value = density.log_density(point, gradient);
            Ok(if value.is_finite() { value } else { f64::NEG_INFINITY }
                - proposal.log_density(point))
        });
        ratios.collect()
    };
    let at_posterior = log_ratios(posterior_points)?;
    let at_proposal = log_ratios(proposed.iter().map(Vec::as_slice).collect())?;
    Ok(solve_bridge(&at_posterior, &at_proposal))
}

/// The fixed point of the optimal bridge, given log(density / proposal) at as many draws from each.
fn solve_bridge(at_posterior: &[f64], at_proposal: &[f64]) -> f64 {
    let mut estimate = quantile(&sorted(at_posterior.iter().copied()), 0.5);
    for _ in 0..100 {
        let gained: f64 = at_proposal.iter().map(|ratio| logistic(ratio - estimate)).sum();
        let lost: f64 = at_posterior.iter().map(|ratio| logistic(estimate - ratio)).sum();
        let change = (gained / lost).ln().clamp(-5.0, 5.0);
        estimate += change;
        if change.abs() < 1e-5 {
            break;
        }
    }
    estimate
}
