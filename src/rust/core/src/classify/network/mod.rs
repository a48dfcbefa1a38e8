//! A feed-forward network with one hidden layer of tanh units, trained by Levenberg-Marquardt.

mod bayesian;
mod paper;

use faer::{Col, ColRef, Mat, MatRef};
use serde::Deserialize;

use super::Evidence;
use super::table::Table;
use crate::{Job, Result};

pub use paper::Stop;

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Protocol {
    Bayesian,
    Paper,
}

#[derive(Deserialize)]
pub struct Network {
    pub protocol: Protocol,
    pub hidden: usize,
    /// For the starting weights, and any split of the rows.
    pub seed: u64,
    /// The network of the whole reference sample, once it is known.
    pub trained: Option<Trained>,
}

/// A network whose output is the log-likelihood ratio of female to male.
#[derive(Clone, Deserialize)]
pub struct Trained {
    /// An input is a measurement less its centre, over its scale.
    pub centres: Vec<f64>,
    pub scales: Vec<f64>,
    pub layout: Layout,
    pub weights: Vec<f64>,
    /// For each row that it was given, how its output would change had it been left out. It is
    /// infinite where that is not known.
    pub corrections: Vec<f64>,
    /// A square root of the weights' posterior covariance. Without one, they are taken as exact.
    pub root: Vec<f64>,
    pub tail: f64,
}

/// How the training went.
pub enum Record {
    Bayesian {
        /// The number of weights that the data, and not the prior, decide.
        effective_weights: f64,
        /// The log odds for a curved boundary against a straight one.
        curved_log_odds: f64,
    },
    Paper {
        /// For each row: 0 for training, 1 for validation and 2 for testing.
        parts: Vec<usize>,
        outputs: Vec<f64>,
        epochs: usize,
        best_epoch: usize,
        stop: Stop,
    },
}

/// The weights run: those into each hidden unit, those out of the units, and the direct ones.
#[derive(Clone, Copy, Deserialize)]
pub struct Layout {
    /// The first input is the constant 1.
    pub inputs: usize,
    pub hidden: usize,
    /// The first this many inputs reach the output directly too.
    pub direct: usize,
}

/// Complete rows to train on.
struct Cases {
    inputs: Mat<f64>,
    is_female: Vec<bool>,
    weights: Vec<f64>,
}

impl Network {
    /// Trains on some complete rows. `weights` and `male` have an entry for each row of the reference.
    pub fn train(
        &self,
        table: &Table,
        rows: &[usize],
        male: &[bool],
        weights: &[f64],
        job: Job,
    ) -> Result<(Trained, Record)> {
        let weights: Vec<f64> = rows.iter().map(|&row| weights[row]).collect();
        let total: f64 = weights.iter().sum();
        let scaling = |j: usize| {
            let values = || rows.iter().map(|&row| table.row(row)[j]);
            let [least, most] = [f64::min, f64::max].map(|end| values().reduce(end).unwrap_or(0.0));
            let mean = values().zip(&weights).map(|(x, weight)| weight * x).sum::<f64>() / total;
            let squares: f64 = values().zip(&weights).map(|(x, w)| w * (x - mean).powi(2)).sum();
            match self.protocol {
                _ if least == most => (least, f64::MAX),
                Protocol::Bayesian => (mean, (squares / total).sqrt()),
                Protocol::Paper => (0.5 * (least + most), 0.5 * (most - least)),
            }
        };
        let (centres, scales): (Vec<f64>, Vec<f64>) = (0..table.columns).map(scaling).unzip();
        let cases = Cases {
            inputs: inputs(table, rows, &centres, &scales),
            is_female: rows.iter().map(|&row| !male[row]).collect(),
            weights,
        };
        let job = job.reseeded(self.seed);
        let (Fitted { layout, weights, corrections, root, tail }, record) = match self.protocol {
            Protocol::Bayesian => bayesian::train(&cases, self.hidden, job)?,
            Protocol::Paper => paper::train(&cases, self.hidden, job)?,
        };
        Ok((Trained { centres, scales, layout, weights, corrections, root, tail }, record))
    }
}

/// The part of [`Trained`] that a protocol finds.
struct Fitted {
    layout: Layout,
    weights: Vec<f64>,
    corrections: Vec<f64>,
    root: Vec<f64>,
    tail: f64,
}

impl Trained {
    /// Each reference row's output, were it left out. `table` has those rows alone, in order.
    pub fn left_out(&self, table: &Table, rows: &[usize]) -> Vec<f64> {
        let inputs =
            inputs(table, &(0..rows.len()).collect::<Vec<_>>(), &self.centres, &self.scales);
        let outputs = self.layout.forward(inputs.as_ref(), &self.weights).outputs;
        outputs.iter().zip(rows).map(|(output, &row)| output + self.corrections[row]).collect()
    }

    pub fn log_ratios(&self, table: &Table, rows: &[usize]) -> Vec<f64> {
        let of_chunk = |rows| {
            let inputs = inputs(table, rows, &self.centres, &self.scales);
            let (pass, size) =
                (self.layout.forward(inputs.as_ref(), &self.weights), self.weights.len());
            if self.root.is_empty() {
                return pass.outputs.iter().copied().collect::<Vec<_>>();
            }
            let ones = vec![1.0; size.max(inputs.nrows())];
            let derivatives = self.layout.derivatives(
                &inputs,
                &self.weights,
                &pass,
                &ones[..inputs.nrows()],
                &ones,
            );
            let errors = derivatives * MatRef::from_column_major_slice(&self.root, size, size);
            let averaged = |(output, error): (&f64, faer::RowRef<f64>)| {
                Evidence::averaged(*output, error.squared_norm_l2(), f64::INFINITY, self.tail)
                    .ratio()
            };
            pass.outputs.iter().zip(errors.row_iter()).map(averaged).collect()
        };
        rows.chunks(512).flat_map(of_chunk).collect()
    }
}

fn inputs(table: &Table, rows: &[usize], centres: &[f64], scales: &[f64]) -> Mat<f64> {
    Mat::from_fn(rows.len(), table.columns + 1, |i, j| match j {
        0 => 1.0,
        _ => (table.row(rows[i])[j - 1] - centres[j - 1]) / scales[j - 1],
    })
}

impl Cases {
    fn log_odds(&self) -> f64 {
        let count = |sex| {
            self.weights
                .iter()
                .zip(&self.is_female)
                .filter(|(_, is)| **is == sex)
                .map(|(w, _)| w)
                .sum::<f64>()
        };
        (count(true) / count(false)).ln()
    }
}

/// The activations of a network for some cases.
struct Pass {
    units: Mat<f64>,
    outputs: Col<f64>,
}

/// Thrice as fast as the library's, and exact to 1e-16 in absolute terms.
fn tanh(x: f64) -> f64 {
    1.0 - 2.0 / ((2.0 * x).exp() + 1.0)
}

impl Layout {
    /// Where the weights out of the hidden units begin.
    fn outgoing(self) -> usize {
        self.inputs * self.hidden
    }

    /// The place of the output's bias, which is the first direct weight.
    fn bias(self) -> usize {
        self.outgoing() + self.hidden
    }

    fn size(self) -> usize {
        self.bias() + self.direct
    }

    /// Makes the output `scale` times as large, and then adds `shift`.
    fn rescale(self, weights: &mut [f64], scale: f64, shift: f64) {
        weights[self.outgoing()..].iter_mut().for_each(|weight| *weight *= scale);
        weights[self.bias()] += shift;
    }

    fn forward(self, inputs: MatRef<f64>, weights: &[f64]) -> Pass {
        let incoming =
            MatRef::from_column_major_slice(&weights[..self.outgoing()], self.inputs, self.hidden);
        let mut units = inputs * incoming;
        for unit in 0..self.hidden {
            units.col_as_slice_mut(unit).iter_mut().for_each(|x| *x = tanh(*x));
        }
        let outputs = &units * ColRef::from_slice(&weights[self.outgoing()..self.bias()])
            + inputs.subcols(0, self.direct) * ColRef::from_slice(&weights[self.bias()..]);
        Pass { units, outputs }
    }

    /// The derivative of each case's output in each weight, times a factor for the case and one for the weight.
    fn derivatives(
        self,
        inputs: &Mat<f64>,
        weights: &[f64],
        pass: &Pass,
        cases: &[f64],
        scales: &[f64],
    ) -> Mat<f64> {
        let mut derivatives = Mat::zeros(cases.len(), self.size());
        let mut set = |at: usize, first: &[f64], second: &[f64]| {
            let column = derivatives.col_as_slice_mut(at).iter_mut();
            column.zip(first).zip(second).for_each(|((x, a), b)| *x = scales[at] * a * b);
        };
        for unit in 0..self.hidden {
            let (out, values) = (self.outgoing() + unit, pass.units.col_as_slice(unit));
            let back: Vec<f64> = values
                .iter()
                .zip(cases)
                .map(|(x, case)| case * weights[out] * (1.0 - x * x))
                .collect();
            (0..self.inputs)
                .for_each(|j| set(unit * self.inputs + j, &back, inputs.col_as_slice(j)));
            set(out, cases, values);
        }
        (0..self.direct).for_each(|j| set(self.bias() + j, cases, inputs.col_as_slice(j)));
        derivatives
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn derivatives_match_finite_differences() {
        let inputs =
            Mat::from_fn(
                7,
                4,
                |i, j| if j == 0 { 1.0 } else { ((i * i + 5 * j * i + j) as f64).sin() },
            );
        for (hidden, direct) in [(3, 1), (2, 4), (0, 4)] {
            let layout = Layout { inputs: 4, hidden, direct };
            let weights: Vec<f64> =
                (0..layout.size()).map(|j| (1.0 + 3.0 * j as f64).cos()).collect();
            let pass = layout.forward(inputs.as_ref(), &weights);
            let derivatives =
                layout.derivatives(&inputs, &weights, &pass, &[2.0; 7], &vec![0.5; layout.size()]);
            for j in 0..layout.size() {
                let [below, above] = [-1e-6, 1e-6].map(|step| {
                    let mut moved = weights.clone();
                    moved[j] += step;
                    layout.forward(inputs.as_ref(), &moved).outputs
                });
                assert!(((above - below) / 2e-6 - derivatives.col(j)).norm_max() < 1e-8);
            }
        }
    }
}
