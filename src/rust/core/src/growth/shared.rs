//! What every hypothesis of the mixture shares: the population's curve, and the scatter's shape.

use super::curve::Warp;
use super::sample::Units;
use super::{Builtin, Curve, Specimens, fit_curve};
use crate::formula::Expr;
use crate::mcmc::Prior;
use crate::regression::{ModelBuilder, Noise};
use crate::{Error, Job, Result};

/// A model's first coordinates, and the formulas that they stand for, all in standard units.
#[derive(Debug, Clone)]
pub(super) struct Shared {
    pub builder: ModelBuilder,
    pub parameters: Vec<Expr>,
    /// Takes the curve with those parameters to standard units.
    pub standardise: Warp,
    /// The log of the scatter around one curve for everyone. Each hypothesis gives it a prior.
    pub log_spread: Expr,
    pub power: Expr,
    pub skew: Expr,
    pub df: Expr,
    /// Keeps the scatter positive where a curve touches zero.
    pub floor: f64,
}

/// The places of the scatter's coordinates, after those of the curve.
pub(super) const POWER: usize = 1;
pub(super) const SKEW: usize = 2;
pub(super) const TAIL: usize = 3;

impl Shared {
    /// `pooled` is in the data's units, and `standard` is the same specimens in `units`.
    pub fn new(
        curve: &Curve,
        priors: &[Option<Prior>],
        (pooled, standard): (&Specimens, &Specimens),
        units: Units,
        job: Job,
    ) -> Result<Self> {
        let mut builder = ModelBuilder::default();
        let (parameters, standardise) = match curve.builtin {
            None if curve.is_flat() => {
                let log_size = builder.parameter(Prior::normal(0.0, 1.0))?;
                (vec![log_size.exp()], Warp::constant(1.0, 0.0, 1.0))
            }
            Some(builtin) if priors.iter().all(Option::is_none) => {
                let [log_size, youth] = standard.rough_ends(Units { size: 1.0, ..units });
                let log_size = builder.parameter(Prior::normal(log_size, 1.0))?;
                // Only a sigmoid curve can start many orders of magnitude below its asymptote.
                let breadth = if builtin == Builtin::VonBertalanffy { 1.5 } else { 3.0 };
                let youth =
                    builder.parameter_from(Prior::normal(-0.5 * breadth, breadth), youth)?;
                let log_pace = builder.parameter(Prior::normal(3f64.ln(), 1.0))?;
                (
                    builtin.through(&log_size, &youth, &log_pace).to_vec(),
                    Warp::constant(1.0, 0.0, 1.0),
                )
            }
            _ => (named_parameters(&mut builder, curve, priors, pooled, job)?, units.to_standard()),
        };
        let log_spread = builder.coordinate(0.3f64.ln());
        // The power leans to constant (0) and proportional (1) scatter. Its range goes past both: a
        // bound at the truth would let two sexes explain any chance excess of fanning.
        let power = -0.2 + 1.4 * builder.parameter(Prior::beta(0.5, 0.5))?;
        let skew = builder.parameter(Prior::normal(0.0, 0.3).within(-0.9, 0.9))?;
        let tail = builder.parameter(Prior::beta(0.7, 2.5))?;
        let smallest = standard.size.iter().copied().fold(f64::INFINITY, f64::min);
        Ok(Self {
            builder,
            parameters,
            standardise,
            log_spread,
            power,
            skew,
            df: 1.0 / (0.005 + 0.495 * tail),
            floor: if curve.is_flat() { 0.0 } else { 0.5 * smallest },
        })
    }

    pub fn noise(&self) -> Noise {
        let (df, skew, power) = (self.df.clone(), self.skew.clone(), self.power.clone());
        Noise::SkewT { df, skew, power, reference: 1.0, floor: self.floor }
    }
}

/// The curve's own parameters, under the user's priors or vague ones around least squares.
///
/// A parameter whose sign decides where the curve levels off keeps its sign. Any other gets the
/// information of one specimen.
fn named_parameters(
    builder: &mut ModelBuilder,
    curve: &Curve,
    priors: &[Option<Prior>],
    pooled: &Specimens,
    job: Job,
) -> Result<Vec<Expr>> {
    let (estimates, errors) = rough_fit(curve, priors, pooled, job)?;
    let mut asymptote = curve.asymptote(pooled.reach());
    let level = asymptote(&estimates);
    if level.is_nan() {
        return Err(Error::NoAsymptote);
    }
    let parameter = |j: usize| {
        let (estimate, mut flipped) = (estimates[j], estimates.clone());
        flipped[j] = -estimate;
        let sign_is_free = (asymptote(&flipped) / level - 1.0).abs() < 0.5;
        match priors[j] {
            Some(prior) => builder.parameter_from(prior, estimate),
            None if sign_is_free => builder
                .parameter(Prior::normal(estimate, errors[j] * (pooled.count() as f64).sqrt())),
            None => Ok(estimate * builder.parameter(Prior::lognormal(0.0, 1.0))?),
        }
    };
    (0..priors.len()).map(parameter).collect()
}

/// Least-squares estimates and standard errors. Where the data alone give none, the parameters
/// that have priors are held at their medians.
fn rough_fit(
    curve: &Curve,
    priors: &[Option<Prior>],
    pooled: &Specimens,
    job: Job,
) -> Result<(Vec<f64>, Vec<f64>)> {
    let medians: Vec<Option<f64>> = priors
        .iter()
        .map(|prior| prior.map(|prior| prior.median()).transpose())
        .collect::<Result<_>>()?;
    let start: Vec<Option<f64>> = curve.start.iter().zip(&medians).map(|(a, b)| a.or(*b)).collect();
    let failure = match fit_curve(&Curve { start, ..curve.clone() }, pooled, job) {
        Ok(pooled) => return Ok((pooled.fit.estimates, pooled.fit.standard_errors)),
        Err(failure) => failure,
    };
    let free: Vec<usize> = (0..priors.len()).filter(|&j| medians[j].is_none()).collect();
    if free.len() == priors.len() {
        return Err(failure);
    }
    let mut estimates: Vec<f64> = medians.iter().map(|median| median.unwrap_or(f64::NAN)).collect();
    let mut errors = vec![f64::NAN; priors.len()];
    if !free.is_empty() {
        let mut held: Vec<Expr> = estimates.iter().map(|&median| median.into()).collect();
        free.iter().enumerate().for_each(|(place, &j)| held[j] = Expr::Parameter(place));
        let rest = Curve {
            formula: curve.formula.substitute(&held, &[Expr::Column(0)]),
            start: free.iter().map(|&j| curve.start[j]).collect(),
            builtin: None,
        };
        let fit = fit_curve(&rest, pooled, job)?.fit;
        for (place, &j) in free.iter().enumerate() {
            (estimates[j], errors[j]) = (fit.estimates[place], fit.standard_errors[place]);
        }
    }
    Ok((estimates, errors))
}
