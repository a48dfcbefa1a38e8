//! Logistic regression of sex on whatever was recorded.
//!
//! It has no way round a missing value, so each pattern of gaps gets an equation of its own.

use std::collections::BTreeMap;

use faer::linalg::solvers::DenseSolveCore;
use faer::{ColRef, Mat};
use serde::Deserialize;

use super::{Classifier, Evidence};
use crate::numerics::cone::Cone;
use crate::numerics::dense::{Basis, flatten};
use crate::numerics::distinct::Distinct;
use crate::numerics::optimise::{Objective, Quadratic, definite_factor};
use crate::numerics::rectangle::Accuracy;
use crate::numerics::scoring::score;
use crate::{Error, Job, Result};

/// Under separation, the prior sd of the log odds along each standardised direction of the predictors.
const WEAK_SD: f64 = 5.0;
/// A prior this wide moves no finite estimate, but lets an infinite one stop where it can be seen.
const FAINT_SD: f64 = 1e4;
/// Every subset of this many predictors is tried. More are searched a step at a time.
const EXHAUSTIVE: usize = 8;

#[derive(Deserialize)]
pub struct Logistic {
    /// One row after another, with infinity for a missing value.
    values: Vec<f64>,
    columns: usize,
    /// The first this many columns may be left out by BIC.
    selectable: usize,
}

/// An equation for the log odds of being female.
pub struct Regression {
    pub columns: Vec<usize>,
    /// The intercept, and then one for each column.
    pub coefficients: Vec<f64>,
    pub covariance: Vec<f64>,
    pub bic: f64,
    pub is_separated: bool,
    /// Those of the rows that it was fitted to.
    log_odds: f64,
}

/// The equation of each subset of the columns that was tried.
type Tried = BTreeMap<Vec<bool>, Regression>;

pub struct Prepared<'a> {
    logistic: &'a Logistic,
    male: &'a [bool],
    alike: Distinct,
}

impl Logistic {
    pub fn prepare<'a>(&'a self, male: &'a [bool], new_rows: usize) -> Prepared<'a> {
        let key = |row: usize, column: usize| match column < self.columns {
            true => self.values[row * self.columns + column].to_bits(),
            false => u64::from(male.get(row) == Some(&true)),
        };
        Prepared {
            logistic: self,
            male,
            alike: Distinct::new(male.len() + new_rows, self.columns + 1, key),
        }
    }
}

/// The equation for complete rows, after each that the selection tried on the way to it.
pub fn regress(study: &super::Study, job: Job) -> Result<Vec<Result<Regression>>> {
    let super::Method::Logistic(logistic) = &study.method else { return Ok(Vec::new()) };
    let prepared = logistic.prepare(&study.male, 0);
    let weights = prepared.reference_weights();
    let (columns, tried) = prepared.select(&weights, job)?;
    let last = prepared.fit(&prepared.complete(&weights, &columns), &columns, job)?;
    Ok(tried.into_values().chain([last]).map(Ok).collect())
}

impl Prepared<'_> {
    fn value(&self, kind: usize, column: usize) -> f64 {
        self.logistic.values[self.alike.firsts[kind] * self.logistic.columns + column]
    }

    fn reference_weights(&self) -> Vec<f64> {
        self.alike.totals(&vec![1.0; self.male.len()])
    }

    /// The kinds that have some weight, and a value in each of these columns.
    fn complete(&self, weights: &[f64], columns: &[usize]) -> Vec<(usize, f64)> {
        let is_complete = |kind| columns.iter().all(|&column| self.value(kind, column).is_finite());
        weights
            .iter()
            .copied()
            .enumerate()
            .filter(|&(kind, weight)| weight > 0.0 && is_complete(kind))
            .collect()
    }

    fn fit(&self, rows: &[(usize, f64)], columns: &[usize], job: Job) -> Result<Regression> {
        let weights: Vec<f64> = rows.iter().map(|row| row.1).collect();
        let female: Vec<bool> =
            rows.iter().map(|row| !self.male[self.alike.firsts[row.0]]).collect();
        let count = |sex: bool| {
            weights.iter().zip(&female).map(|(w, &is)| w * f64::from(is == sex)).sum::<f64>()
        };
        let log_odds = (count(true) / count(false)).ln();
        if !log_odds.is_finite() {
            return Err(Error::OneSex);
        }
        let entry =
            |i: usize, j: usize| if j == 0 { 1.0 } else { self.value(rows[i].0, columns[j - 1]) };
        let basis =
            Basis::new(Mat::from_fn(rows.len(), columns.len() + 1, entry).as_ref(), &weights, 1.0);

        let mut deviance = Deviance {
            x: &basis.columns,
            weights: &weights,
            female: &female,
            sd: FAINT_SD,
            last: None,
        };
        let start = vec![0.0; basis.kept.len()];
        let mut solve = |sd: f64| {
            deviance.sd = sd;
            let found = score(&mut deviance, &Cone::new(std::iter::empty()), &start, job)?
                .ok_or(Error::NoStart)?;
            let covariance =
                definite_factor(&found.model.curvature).ok_or(Error::NoConvergence)?.inverse();
            Ok((found, covariance))
        };
        let (mut found, mut covariance) = solve(FAINT_SD)?;
        let bic = 2.0 * found.value + start.len() as f64 * weights.iter().sum::<f64>().ln();
        let is_separated =
            (1..start.len()).any(|j| covariance[(j, j)] > 1e-3 * FAINT_SD * FAINT_SD);
        if is_separated {
            (found, covariance) = solve(WEAK_SD)?;
        }
        Ok(Regression {
            columns: columns.to_vec(),
            coefficients: (&basis.back * ColRef::from_slice(&found.point))
                .iter()
                .copied()
                .collect(),
            covariance: flatten((&basis.back * covariance * basis.back.transpose()).as_ref()),
            bic,
            is_separated,
            log_odds,
        })
    }

    /// The columns with the least BIC on the rows that have every column, and each subset tried.
    fn select(&self, weights: &[f64], job: Job) -> Result<(Vec<usize>, Tried)> {
        let (all, count) = (0..self.logistic.columns, self.logistic.selectable);
        let mut tried = BTreeMap::new();
        if count == 0 {
            return Ok((all.collect(), tried));
        }
        let rows = self.complete(weights, &all.clone().collect::<Vec<_>>());
        let columns =
            |chosen: &[bool]| all.clone().filter(|&j| j >= count || chosen[j]).collect::<Vec<_>>();
        let mut best_of = |subsets: Vec<Vec<bool>>| -> Result<Vec<bool>> {
            for subset in &subsets {
                if !tried.contains_key(subset) {
                    tried.insert(subset.clone(), self.fit(&rows, &columns(subset), job)?);
                }
            }
            subsets
                .into_iter()
                .min_by(|a, b| tried[a].bic.total_cmp(&tried[b].bic))
                .ok_or(Error::NoStart)
        };
        let mut finalists = Vec::new();
        if count <= EXHAUSTIVE {
            finalists.extend(
                (0..1 << count).map(|bits: usize| (0..count).map(|j| bits >> j & 1 == 1).collect()),
            );
        } else {
            for mut here in [vec![false; count], vec![true; count]] {
                loop {
                    let changed = |change| (0..count).map(|j| here[j] != (j == change)).collect();
                    let next = best_of((0..=count).rev().map(changed).collect())?;
                    if next == here {
                        break;
                    }
                    here = next;
                }
                finalists.push(here);
            }
        }
        let best = best_of(finalists)?;
        Ok((columns(&best), tried))
    }
}

impl Classifier for Prepared<'_> {
    fn alike(&self) -> &Distinct {
        &self.alike
    }

    fn classify(
        &self,
        weights: Option<&[f64]>,
        kinds: &[usize],
        _: Accuracy,
        job: Job,
    ) -> Result<Vec<Evidence>> {
        let weights = weights.map_or_else(|| self.reference_weights(), <[f64]>::to_vec);
        let (selected, _) = self.select(&weights, job)?;
        let mut equations = BTreeMap::new();
        let of_kind = |&kind: &usize| {
            let columns: Vec<usize> =
                selected.iter().copied().filter(|&j| self.value(kind, j).is_finite()).collect();
            if columns.is_empty() {
                return Ok([0.0; 2]);
            }
            if !equations.contains_key(&columns) {
                equations.insert(
                    columns.clone(),
                    self.fit(&self.complete(&weights, &columns), &columns, job)?,
                );
            }
            let Regression { coefficients, log_odds, .. } = &equations[&columns];
            let terms = columns
                .iter()
                .zip(&coefficients[1..])
                .map(|(&j, slope)| slope * self.value(kind, j));
            Ok([coefficients[0] + terms.sum::<f64>() - log_odds, 0.0])
        };
        kinds.iter().map(of_kind).collect()
    }
}

/// Half the deviance, with a normal prior on all but the intercept.
struct Deviance<'a> {
    x: &'a Mat<f64>,
    weights: &'a [f64],
    female: &'a [bool],
    sd: f64,
    /// At the point last valued, each row's probability of the sex that it is not.
    last: Option<Vec<f64>>,
}

impl Objective for Deviance<'_> {
    fn value(&mut self, point: &[f64]) -> f64 {
        let mut value = 0.5 * point[1..].iter().map(|slope| (slope / self.sd).powi(2)).sum::<f64>();
        let log_odds = self.x * ColRef::from_slice(point);
        let of_row = |i: usize| {
            let against = if self.female[i] { -log_odds[i] } else { log_odds[i] };
            let odds = (-against.abs()).exp();
            value += self.weights[i] * (against.max(0.0) + odds.ln_1p());
            (if against > 0.0 { 1.0 } else { odds }) / (1.0 + odds)
        };
        self.last = Some((0..self.weights.len()).map(of_row).collect());
        value
    }

    fn quadratic(&mut self, point: &[f64]) -> Result<Quadratic> {
        let (misses, weights) = (self.last.as_ref().ok_or(Error::NoStart)?, self.weights);
        let pulls = faer::Col::from_fn(misses.len(), |i| {
            weights[i] * if self.female[i] { -misses[i] } else { misses[i] }
        });
        let spreads =
            faer::Col::from_fn(misses.len(), |i| weights[i] * misses[i] * (1.0 - misses[i]));
        let mut quadratic = Quadratic {
            gradient: self.x.transpose() * pulls,
            curvature: self.x.transpose() * (spreads.as_diagonal() * self.x),
        };
        for (j, slope) in point.iter().enumerate().skip(1) {
            quadratic.gradient[j] += slope / (self.sd * self.sd);
            quadratic.curvature[(j, j)] += (self.sd * self.sd).recip();
        }
        Ok(quadratic)
    }

    fn tolerance(&self, _: f64) -> f64 {
        1e-10
    }
}
