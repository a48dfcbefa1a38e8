//! Logistic regression of sex on whatever was recorded.
//!
//! It has no way round a missing value, so each pattern of gaps gets an equation of its own.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use faer::linalg::solvers::DenseSolveCore;
use faer::{ColRef, Mat};
use serde::Deserialize;

use super::deviance::Deviance;
use super::moments::Moments;
use super::ridge::Ridge;
use super::table::Table;
use super::tail::learn_tail;
use super::{Classifier, Evidence};
use crate::numerics::cone::Cone;
use crate::numerics::dense::{Basis, dot, flatten};
use crate::numerics::distinct::Distinct;
use crate::numerics::optimise::definite_factor;
use crate::numerics::rectangle::Accuracy;
use crate::numerics::scoring::{Scored, score};
use crate::{Error, Job, Result};

/// Under separation, the prior sd of the log odds along each standardised direction of the predictors.
const WEAK_SD: f64 = 5.0;
/// A prior this wide moves no finite estimate, but lets an infinite one stop where it can be seen.
const FAINT_SD: f64 = 1e4;
/// Every subset of this many predictors is tried. More are searched a step at a time.
const EXHAUSTIVE: usize = 8;

#[derive(Deserialize)]
pub struct Logistic {
    table: Table,
    rule: Rule,
}

#[derive(Clone, Copy, Deserialize)]
pub struct Rule {
    /// The first this many columns may be left out by BIC.
    selectable: usize,
    /// Is the equation that of maximum likelihood, and taken as exact?
    is_classic: bool,
}

/// An equation for the log odds of being female.
#[derive(Default)]
pub struct Regression {
    pub columns: Vec<usize>,
    /// The intercept, and then one for each column.
    pub coefficients: Vec<f64>,
    pub covariance: Vec<f64>,
    pub bic: f64,
    pub is_separated: bool,
    /// Those of the rows that it was fitted to.
    log_odds: f64,
    tail: f64,
}

/// The equation of each subset of the columns that was tried.
type Tried = BTreeMap<Vec<bool>, Regression>;

/// The whole sample's design for every column, and its solution.
type Solved = (Design, Vec<f64>);

pub struct Prepared<'a> {
    table: &'a Table,
    rule: Rule,
    male: &'a [bool],
    alike: Distinct,
    /// Kept only if many samples will be fitted.
    shared: Option<OnceLock<Option<Solved>>>,
    whole: OnceLock<Option<Ridge>>,
}

/// Some kinds of row, in uncorrelated columns. Females' rows are negated, so that a row's product with
/// the coefficients is the log odds against its own sex.
struct Design {
    kinds: Vec<usize>,
    basis: Basis,
}

impl Logistic {
    pub fn prepare<'a>(&'a self, male: &'a [bool], new_rows: usize) -> Prepared<'a> {
        let key = |row: usize, column: usize| match self.table.row(row).get(column) {
            Some(value) => value.to_bits(),
            None => u64::from(male.get(row) == Some(&true)),
        };
        let alike = Distinct::new(male.len() + new_rows, self.table.columns + 1, key);
        Prepared::new(&self.table, self.rule, male, alike).warmed()
    }
}

pub fn regress(study: &super::Study, job: Job) -> Result<Vec<Result<Regression>>> {
    let super::Method::Logistic(logistic) = &study.method else { return Ok(Vec::new()) };
    Ok(logistic.prepare(&study.male, 0).regress(job)?.into_iter().map(Ok).collect())
}

impl<'a> Prepared<'a> {
    pub fn new(table: &'a Table, rule: Rule, male: &'a [bool], alike: Distinct) -> Self {
        Self { table, rule, male, alike, shared: None, whole: OnceLock::new() }
    }

    /// Lets resamples start from the whole sample's fit, which saves time and changes nothing.
    pub fn warmed(self) -> Self {
        Self { shared: Some(OnceLock::new()), ..self }
    }

    /// The equation for complete rows, after each that the selection tried on the way to it.
    pub fn regress(&self, job: Job) -> Result<Vec<Regression>> {
        let weights = self.reference_weights();
        let (columns, tried) = self.select(&weights, job)?;
        let last = self.equation(&weights, &columns, false, job)?;
        Ok(tried.into_values().chain([last]).collect())
    }

    fn row(&self, kind: usize) -> &[f64] {
        self.table.row(self.alike.firsts[kind])
    }

    fn is_male(&self, kind: usize) -> bool {
        self.male[self.alike.firsts[kind]]
    }

    fn reference_weights(&self) -> Vec<f64> {
        self.alike.totals(&vec![1.0; self.male.len()])
    }

    /// The kinds that have some weight, and a value in each of these columns.
    fn complete(&self, weights: &[f64], columns: &[usize]) -> Vec<usize> {
        let is_complete = |kind: usize| self.table.has(self.alike.firsts[kind], columns);
        (0..weights.len()).filter(|&kind| weights[kind] > 0.0 && is_complete(kind)).collect()
    }

    /// The weights of some kinds, and the log odds of being female among them.
    fn weigh(&self, kinds: &[usize], weights: &[f64]) -> Result<(Vec<f64>, f64)> {
        let (mut males, mut total) = (0.0, 0.0);
        for &kind in kinds {
            males += weights[kind] * f64::from(self.is_male(kind));
            total += weights[kind];
        }
        let log_odds = f64::ln((total - males) / males);
        let weights = kinds.iter().map(|&kind| weights[kind]).collect();
        if log_odds.is_finite() { Ok((weights, log_odds)) } else { Err(Error::OneSex) }
    }

    fn design(&self, kinds: &[usize], weights: &[f64], columns: &[usize]) -> Design {
        let entry = |i: usize, j: usize| {
            let sign = [-1.0, 1.0][usize::from(self.is_male(kinds[i]))];
            if j == 0 { sign } else { sign * self.row(kinds[i])[columns[j - 1]] }
        };
        let rows = Mat::from_fn(kinds.len(), columns.len() + 1, entry);
        Design { kinds: kinds.to_vec(), basis: Basis::new(rows.as_ref(), weights, 1.0) }
    }

    fn fit(
        &self,
        kinds: &[usize],
        weights: &[f64],
        columns: &[usize],
        job: Job,
    ) -> Result<Regression> {
        let (weights, log_odds) = self.weigh(kinds, weights)?;
        let design = self.design(kinds, &weights, columns);
        let start = vec![0.0; design.basis.kept.len()];
        let (mut found, mut covariance) = design.solve(&weights, &start, FAINT_SD, 1e-10, job)?;
        let bic = 2.0 * found.value + start.len() as f64 * weights.iter().sum::<f64>().ln();
        let is_separated = widest(&covariance) > 1e-3 * FAINT_SD * FAINT_SD;
        if is_separated {
            (found, covariance) = design.solve(&weights, &start, WEAK_SD, 1e-10, job)?;
        }
        let back = &design.basis.back;
        Ok(Regression {
            columns: columns.to_vec(),
            coefficients: design.coefficients(&found.point),
            covariance: flatten((back * covariance * back.transpose()).as_ref()),
            bic,
            is_separated,
            log_odds,
            tail: 0.0,
        })
    }

    /// The coefficients for every column and the log odds of the sexes, from the shared design. Near
    /// separation the answer depends on the design, so there it gives `None`.
    fn refit(&self, weights: &[f64], job: Job) -> Option<(Vec<f64>, f64)> {
        let solve = |design: &Design, weights: &[f64], start: &[f64]| {
            let (found, covariance) = design.solve(weights, start, FAINT_SD, 1e-6, job).ok()?;
            (widest(&covariance) < 1e3).then_some(found.point)
        };
        let whole = || {
            let (weights, all) =
                (self.reference_weights(), (0..self.table.columns).collect::<Vec<_>>());
            let kinds = self.complete(&weights, &all);
            let (weights, _) = self.weigh(&kinds, &weights).ok()?;
            let design = self.design(&kinds, &weights, &all);
            let point = solve(&design, &weights, &vec![0.0; design.basis.kept.len()])?;
            Some((design, point))
        };
        let (design, start) = self.shared.as_ref()?.get_or_init(whole).as_ref()?;
        let (weights, log_odds) = self.weigh(&design.kinds, weights).ok()?;
        Some((design.coefficients(&solve(design, &weights, start)?), log_odds))
    }

    /// The posterior under the learnt prior. `near` is one for the same columns, which only saves time.
    fn ridge(
        &self,
        weights: &[f64],
        columns: &[usize],
        near: Option<&Ridge>,
        job: Job,
    ) -> Result<(Regression, Ridge)> {
        let kinds = self.complete(weights, columns);
        let ((weights, log_odds), size) = (self.weigh(&kinds, weights)?, columns.len() + 1);
        let (total, mut back) = (weights.iter().sum::<f64>(), Mat::identity(size, size));
        let mut x = Mat::from_fn(kinds.len(), size, |i, j| match j {
            0 => [-1.0, 1.0][usize::from(self.is_male(kinds[i]))],
            _ => self.row(kinds[i])[columns[j - 1]],
        });
        let signs = x.col_as_slice(0).to_vec();
        for j in 1..size {
            let column = x.col_as_slice_mut(j);
            let mean = dot(column, &weights) / total;
            let squares: f64 =
                column.iter().zip(&weights).map(|(x, w)| w * (x - mean).powi(2)).sum();
            let scale = if Moments::varies(squares / total, [mean; 2]) {
                (total / squares).sqrt()
            } else {
                0.0
            };
            column.iter_mut().zip(&signs).for_each(|(x, sign)| *x = sign * scale * (*x - mean));
            (back[(j, j)], back[(0, j)]) = (scale, -scale * mean);
        }
        let found = Ridge::new(&x, &weights, near, job)?;
        let mean = found.mean(&x, &weights);
        let against = &x * &mean;
        let ratios = (0..kinds.len())
            .map(|i| (signs[i] * against[i] - log_odds, signs[i] > 0.0, weights[i]));
        let regression = Regression {
            tail: learn_tail(ratios),
            columns: columns.to_vec(),
            coefficients: flatten((&back * mean).as_mat()),
            covariance: flatten((&back * &found.covariance * back.transpose()).as_ref()),
            log_odds,
            ..Regression::default()
        };
        Ok((regression, found))
    }

    /// The equation for some columns. A resample starts from the whole sample's, if that is kept.
    fn equation(
        &self,
        weights: &[f64],
        columns: &[usize],
        is_resample: bool,
        job: Job,
    ) -> Result<Regression> {
        let is_shared = is_resample && self.shared.is_some() && columns.len() == self.table.columns;
        if !self.rule.is_classic {
            let whole = || Some(self.ridge(&self.reference_weights(), columns, None, job).ok()?.1);
            let near = is_shared.then(|| self.whole.get_or_init(whole).as_ref()).flatten();
            return Ok(self.ridge(weights, columns, near, job)?.0);
        }
        match is_shared.then(|| self.refit(weights, job)).flatten() {
            Some((coefficients, log_odds)) => {
                Ok(Regression { coefficients, log_odds, ..Regression::default() })
            }
            None => self.fit(&self.complete(weights, columns), weights, columns, job),
        }
    }

    /// The columns with the least BIC on the rows that have every column, and each subset tried.
    fn select(&self, weights: &[f64], job: Job) -> Result<(Vec<usize>, Tried)> {
        let (all, count) = (0..self.table.columns, self.rule.selectable);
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
                    tried.insert(subset.clone(), self.fit(&rows, weights, &columns(subset), job)?);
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
        let is_resample = weights.is_some();
        let weights = weights.map_or_else(|| self.reference_weights(), <[f64]>::to_vec);
        let (selected, _) = self.select(&weights, job)?;
        let rows: Vec<usize> = kinds.iter().map(|&kind| self.alike.firsts[kind]).collect();
        let mut equations = BTreeMap::new();
        self.table.by_pattern(&rows, |pattern| {
            let columns: Vec<usize> =
                selected.iter().copied().filter(|j| !pattern.missing.contains(j)).collect();
            if columns.is_empty() {
                return Ok(Vec::new());
            }
            if !equations.contains_key(&columns) {
                equations
                    .insert(columns.clone(), self.equation(&weights, &columns, is_resample, job)?);
            }
            let (Regression { coefficients, covariance, log_odds, tail, .. }, mut x) =
                (&equations[&columns], vec![1.0]);
            let of_row = |&row: &usize| {
                x.truncate(1);
                x.extend(columns.iter().map(|&j| self.table.row(row)[j]));
                let ratio = dot(coefficients, &x) - log_odds;
                if self.rule.is_classic {
                    return Evidence::exact(ratio);
                }
                let terms = covariance
                    .chunks_exact(x.len())
                    .zip(&x)
                    .map(|(column, own)| own * dot(column, &x));
                Evidence::averaged(ratio, terms.sum(), f64::INFINITY, *tail)
            };
            Ok(pattern.rows.iter().map(of_row).collect())
        })
    }
}

/// The largest variance of a slope.
fn widest(covariance: &Mat<f64>) -> f64 {
    (1..covariance.nrows()).map(|j| covariance[(j, j)]).fold(0.0, f64::max)
}

impl Design {
    /// The posterior mode and its covariance, under a prior with this `sd`.
    fn solve(
        &self,
        weights: &[f64],
        start: &[f64],
        sd: f64,
        tolerance: f64,
        job: Job,
    ) -> Result<(Scored, Mat<f64>)> {
        let mut deviance = Deviance::new(&self.basis.columns, weights, sd, tolerance);
        let found = score(&mut deviance, &Cone::new(std::iter::empty()), start, job)?
            .ok_or(Error::NoStart)?;
        let covariance =
            definite_factor(&found.model.curvature).ok_or(Error::NoConvergence)?.inverse();
        Ok((found, covariance))
    }

    fn coefficients(&self, point: &[f64]) -> Vec<f64> {
        (&self.basis.back * ColRef::from_slice(point)).iter().copied().collect()
    }
}
