//! Bayesian regularisation, by MacKay's (1992) evidence framework for classifiers.
//!
//! The inputs reach the output directly as well as through the hidden units, so the units need only
//! curve a straight boundary. Each input has a prior of its own on its way to them, and they are kept
//! only if the evidence favours them.

use faer::linalg::solvers::Solve;
use faer::{Col, ColRef, Mat, MatRef, Side};
use rand::RngExt;
use rand_distr::StandardNormal;

use super::{Cases, Fitted, Layout, Record};
use crate::classify::softplus;
use crate::classify::tail::learn_tail;
use crate::numerics::dense::{eigen, flatten};
use crate::numerics::optimise::{Damping, Jacobian, row_products};
use crate::numerics::stats::logistic;
use crate::{Error, Job, Result};

/// Hidden units must beat a straight boundary by this much log evidence, and by the second figure for
/// each input that they use, since the evidence is flattered by every prior that was tuned to it.
const HANDICAP: [f64; 2] = [2.5, 0.5];
/// The first steps keep the starting priors, so that the units find a use before they are judged.
const FREE_STEPS: usize = 8;
/// The priors are learnt again at every second step, up to this one.
const MOST_STEPS: usize = 50;
/// A precision at which a group of weights is as good as absent.
const ABSENT: f64 = 1e4;
/// A precision changes by at most this factor at a time.
const MOST_CHANGE: f64 = 4.0;

/// The normal prior of some weights, whose precision is learnt within bounds.
#[derive(Clone)]
struct Prior {
    places: Vec<usize>,
    precision: f64,
    bounds: [f64; 2],
}

struct Training<'a> {
    cases: &'a Cases,
    /// The log odds of the sexes' numbers, which the output need not learn.
    offset: f64,
    layout: Layout,
    /// For the output's bias, the direct weights, and then, if there are hidden units: the weights out of
    /// them, their biases, and each input's weights into them.
    priors: Vec<Prior>,
    weights: Vec<f64>,
    log_evidence: f64,
}

/// The objective near a point, with each weight in units of its prior sd.
struct Linearisation {
    jacobian: Jacobian,
    residuals: Col<f64>,
    /// Each case's weight times the variance of its sex.
    variances: Vec<f64>,
    sds: Vec<f64>,
}

pub(super) fn train(cases: &Cases, hidden: usize, job: Job) -> Result<(Fitted, Record)> {
    let mut straight = Training::straight(cases);
    straight.run(job)?;
    // A curve may lie in a few of the measurements, or in a few of their principal components.
    let (axes, variances) = principal_axes(cases);
    let turned = Cases {
        inputs: &cases.inputs * &axes,
        is_female: cases.is_female.clone(),
        weights: cases.weights.clone(),
    };
    let mut plain = straight.with_units(hidden, &vec![1.0; variances.len()], job.child(0));
    let mut principal =
        Training { cases: &turned, ..straight.with_units(hidden, &variances, job.child(1)) };
    turn(&mut principal.weights[principal.layout.bias()..], axes.transpose());
    for curved in [&mut plain, &mut principal] {
        curved.run(job)?;
        curved.log_evidence -= HANDICAP[0] + HANDICAP[1] * curved.inputs_in_use() as f64;
    }

    let curved_log_odds = plain.log_evidence.max(principal.log_evidence) - straight.log_evidence;
    let (fitted, effective_weights) = if curved_log_odds <= 0.0 {
        straight.finish()?
    } else if plain.log_evidence >= principal.log_evidence {
        plain.finish()?
    } else {
        let (mut fitted, effective_weights) = principal.finish()?;
        let Fitted { layout, weights, root, .. } = &mut fitted;
        for weights in root.chunks_exact_mut(layout.size()).chain([&mut weights[..]]) {
            turn(&mut weights[..layout.outgoing()], axes.as_ref());
            turn(&mut weights[layout.bias()..], axes.as_ref());
        }
        (fitted, effective_weights)
    };
    Ok((fitted, Record::Bayesian { effective_weights, curved_log_odds }))
}

/// The rotation of the inputs to their principal components, which leaves the constant alone, and the
/// components' variances. One that has none is given a large one, and with it a tight prior.
fn principal_axes(cases: &Cases) -> (Mat<f64>, Vec<f64>) {
    let (size, total) = (cases.inputs.ncols(), cases.weights.iter().sum::<f64>());
    let weighted = Mat::from_fn(size - 1, cases.weights.len(), |j, i| {
        cases.inputs[(i, j + 1)] * (cases.weights[i] / total).sqrt()
    });
    let (variances, vectors) = eigen(row_products(weighted.as_ref()).as_ref());
    let entry = |i: usize, j: usize| match i.min(j) {
        0 => f64::from(i == j),
        _ => vectors[(i - 1, j - 1)] * vectors[(0, j - 1)].signum(),
    };
    (
        Mat::from_fn(size, size, entry),
        variances.into_iter().map(|x| if x > 1e-6 { x } else { ABSENT }).collect(),
    )
}

/// Rotates each unit's weights.
fn turn(weights: &mut [f64], axes: MatRef<f64>) {
    for unit in weights.chunks_exact_mut(axes.ncols()) {
        let turned = axes * ColRef::from_slice(unit);
        unit.iter_mut().zip(turned.iter()).for_each(|(weight, turned)| *weight = *turned);
    }
}

impl<'a> Training<'a> {
    fn straight(cases: &'a Cases) -> Self {
        let inputs = cases.inputs.ncols();
        Self {
            cases,
            offset: cases.log_odds(),
            layout: Layout { inputs, hidden: 0, direct: inputs },
            priors: vec![
                Prior { places: vec![0], precision: 0.04, bounds: [0.04; 2] },
                Prior { places: (1..inputs).collect(), precision: 1.0, bounds: [1e-3, ABSENT] },
            ],
            weights: vec![0.0; inputs],
            log_evidence: f64::NEG_INFINITY,
        }
    }

    /// A straight fit with random hidden units added, for inputs with these variances.
    fn with_units(&self, hidden: usize, variances: &[f64], job: Job) -> Self {
        let layout = Layout { hidden, ..self.layout };
        let into = |input: usize| (0..hidden).map(|unit| unit * layout.inputs + input).collect();
        let mut priors = self.priors.clone();
        priors.iter_mut().flat_map(|prior| &mut prior.places).for_each(|at| *at += layout.bias());
        let places = (layout.outgoing()..layout.bias()).collect();
        priors.push(Prior { places, precision: 0.2, bounds: [0.01, 0.5] });
        priors.push(Prior { places: into(0), precision: 1.0, bounds: [1.0; 2] });
        let precision = (layout.inputs - 1) as f64;
        priors.extend(variances.iter().enumerate().map(|(j, variance)| Prior {
            places: into(j + 1),
            precision: precision * variance,
            bounds: [0.05 * variance, ABSENT * variance],
        }));

        let (mut rng, mut weights) =
            (job.rng(), [&vec![0.0; layout.bias()][..], &self.weights].concat());
        // The units start with little say, so the fit starts near the straight one.
        for (prior, share) in
            priors[2..].iter().zip(std::iter::once(0.1).chain(std::iter::repeat(1.0)))
        {
            for &at in &prior.places {
                weights[at] = share * rng.sample::<f64, _>(StandardNormal) / prior.precision.sqrt();
            }
        }
        Self { layout, priors, weights, ..*self }
    }

    fn inputs_in_use(&self) -> usize {
        self.priors.iter().skip(4).filter(|prior| prior.precision < 0.1 * prior.bounds[1]).count()
    }

    /// Minus the log of the posterior density.
    fn value(&self, weights: &[f64]) -> f64 {
        let outputs = self.layout.forward(self.cases.inputs.as_ref(), weights).outputs;
        let loss = |i: usize| {
            let log_odds = outputs[i] + self.offset;
            self.cases.weights[i]
                * softplus(if self.cases.is_female[i] { -log_odds } else { log_odds })
        };
        let penalty = |prior: &Prior| 0.5 * prior.precision * squares(weights, &prior.places);
        (0..outputs.nrows()).map(loss).chain(self.priors.iter().map(penalty)).sum()
    }

    fn linearise(&self) -> Linearisation {
        let Cases { inputs, is_female, weights } = self.cases;
        let pass = self.layout.forward(inputs.as_ref(), &self.weights);
        let chances: Vec<f64> = pass.outputs.iter().map(|x| logistic(x + self.offset)).collect();
        let variances: Vec<f64> =
            chances.iter().zip(weights).map(|(p, w)| w * (p * (1.0 - p)).max(1e-10)).collect();
        let roots: Vec<f64> = variances.iter().map(|variance| variance.sqrt()).collect();
        let mut sds = vec![0.0; self.layout.size()];
        for prior in &self.priors {
            prior.places.iter().for_each(|&at| sds[at] = prior.precision.sqrt().recip());
        }
        Linearisation {
            jacobian: Jacobian::new(self.layout.derivatives(
                inputs,
                &self.weights,
                &pass,
                &roots,
                &sds,
            )),
            residuals: Col::from_fn(roots.len(), |i| {
                weights[i] * (chances[i] - f64::from(is_female[i])) / roots[i]
            }),
            variances,
            sds,
        }
    }

    /// Takes Levenberg-Marquardt steps, and after every few learns the priors again.
    fn run(&mut self, job: Job) -> Result<()> {
        let is_straight = self.layout.hidden == 0;
        // The log evidence, and what is a small change in it, grow with the sample.
        let tolerance = if is_straight { 1e-7 } else { 1e-4 * self.cases.weights.len() as f64 };
        let mut damping = Damping { size: 1.0, fall: 0.25, least: 1e-3, ..Damping::default() };
        let (mut value, mut last_evidence) = (self.value(&self.weights), f64::NEG_INFINITY);
        for steps in 0..=MOST_STEPS {
            let Linearisation { jacobian, residuals, sds, .. } = self.linearise();
            let mut learnt = None;
            if (is_straight || steps >= FREE_STEPS) && steps % 2 == 0 {
                let influence = jacobian.influence().ok_or(Error::NoConvergence)?;
                self.log_evidence = -value - 0.5 * influence.log_determinant();
                let is_idle = !is_straight && squares(&self.weights, &self.priors[2].places) < 1e-3;
                if (self.log_evidence - last_evidence).abs() < tolerance
                    || is_idle
                    || steps == MOST_STEPS
                {
                    break;
                }
                last_evidence = self.log_evidence;
                learnt = Some(influence.of_parameters());
            }
            let prior_gradient = Col::from_fn(sds.len(), |at| self.weights[at] / sds[at]);
            let step = |size: f64| {
                let step = jacobian.step(&residuals, &prior_gradient, 1.0 + size)?;
                Some(Col::from_fn(sds.len(), |at| step[at] * sds[at]))
            };
            match damping.descend(&self.weights, value, step, |weights| self.value(weights), job)? {
                Some(lower) => (self.weights, value) = lower,
                None => damping.size = 1.0,
            }
            if let Some(decided) = learnt {
                self.learn_priors(&decided);
                value = self.value(&self.weights);
            }
        }
        Ok(())
    }

    /// The evidence is greatest where a prior's variance is the mean square of the weights that the
    /// data decide.
    fn learn_priors(&mut self, decided: &[f64]) {
        for Prior { places, precision, bounds } in &mut self.priors {
            let best =
                places.iter().map(|&at| decided[at]).sum::<f64>() / squares(&self.weights, places);
            let near = best.min(*precision * MOST_CHANGE).max(*precision / MOST_CHANGE);
            *precision = near.clamp(bounds[0], bounds[1]);
        }
    }

    /// The network, and its effective number of weights.
    fn finish(self) -> Result<(Fitted, f64)> {
        let Linearisation { jacobian, residuals, variances, sds } = self.linearise();
        let (Self { cases, layout, mut weights, offset, .. }, size) = (self, sds.len());
        let leverages = jacobian.influence().ok_or(Error::NoConvergence)?.of_cases();
        let pass = layout.forward(cases.inputs.as_ref(), &weights);
        let roots: Vec<f64> = variances.iter().map(|variance| variance.sqrt()).collect();
        let derivatives = layout.derivatives(&cases.inputs, &weights, &pass, &roots, &sds);
        let curvature = row_products(derivatives.transpose()) + Mat::<f64>::identity(size, size);
        let factor = curvature.llt(Side::Lower).map_err(|_| Error::NoConvergence)?;
        let mut root = Mat::from_fn(size, size, |i, j| sds[i] * f64::from(i == j));
        factor.L().solve_lower_triangular_in_place(&mut root);
        // One Newton step towards the fit without the case.
        let correction =
            |i: usize| residuals[i] / roots[i] * leverages[i] / (1.0 - leverages[i]).max(1e-3);
        let corrections: Vec<f64> = (0..roots.len()).map(correction).collect();
        if layout.hidden == 0 {
            // From the posterior's mode to its mean, as in logistic regression.
            let skew =
                |i: usize| leverages[i] * (logistic(pass.outputs[i] + offset) - 0.5) / roots[i];
            let step = factor.solve(derivatives.transpose() * Col::from_fn(roots.len(), skew));
            (0..size).for_each(|at| weights[at] += sds[at] * step[at]);
        }
        let left_out =
            |i: usize| (pass.outputs[i] + corrections[i], !cases.is_female[i], cases.weights[i]);
        let (root, tail) = (flatten(root.transpose()), learn_tail((0..roots.len()).map(left_out)));
        Ok((Fitted { layout, weights, corrections, root, tail }, leverages.iter().sum()))
    }
}

fn squares(weights: &[f64], places: &[usize]) -> f64 {
    places.iter().map(|&at| weights[at] * weights[at]).sum()
}
