//! The classic discriminants, and the methods that need every measurement.
//!
//! They stand on a normal model of the two sexes that is fitted by maximum likelihood, which fills
//! gaps and judges typicality. The classic discriminants are that model itself.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

use serde::Deserialize;

use super::discriminant::{Discriminant, Rule};
use super::imputation::Imputer;
use super::latent::{Latent, Recentring};
use super::logistic::{self, Regression};
use super::moments::{Moments, Sample};
use super::network::{Network, Record, Trained};
use super::table::{Pattern, Table};
use super::{Appraisal, Classifier, Evidence, Method, Study, those};
use crate::numerics::dense::add_scaled;
use crate::numerics::distinct::Distinct;
use crate::numerics::rectangle::Accuracy;
use crate::{Error, Job, Result};

/// The accuracy of a curved rule is counted on at most this many reference specimens, and on no fewer
/// than this many of each sex.
const MOST_TRIED: usize = 2000;
const LEAST_TRIED: f64 = 5.0;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Learner {
    Lda,
    Qda,
    Logistic(logistic::Rule),
    Network(Box<Network>),
}

#[derive(Deserialize)]
pub struct Measured {
    table: Table,
    learner: Learner,
    shrinkage: Option<f64>,
    /// Are the rows to classify one assemblage? Its shift is then that of the latent normal model.
    recentre: Option<Recentring>,
    /// As for that model.
    populations: Vec<usize>,
    /// Are the new rows the reference sample again?
    is_reference: bool,
}

pub struct Prepared<'a> {
    measured: &'a Measured,
    male: &'a [bool],
    sample: Sample<'a>,
    alike: Distinct,
    ones: Vec<f64>,
    whole: OnceLock<Result<Discriminant>>,
    logistic: OnceLock<logistic::Prepared<'a>>,
}

/// What is learnt from the whole reference sample.
pub struct Estimates {
    pub moments: Moments,
    pub rule: Rule,
    pub has_quick_leave_one_out: bool,
    /// For logistic regression: see [`logistic::Prepared::regress`].
    pub regressions: Vec<Regression>,
    pub network: Option<(Trained, Record)>,
}

pub fn estimate(study: &Study, job: Job) -> Result<Estimates> {
    let Method::Measured(measured) = &study.method else { return Err(Error::NoStart) };
    let prepared = measured.prepare(&study.male, 0);
    let (table, ones) = (&measured.table, &prepared.ones);
    let all: Vec<usize> = (0..table.columns).collect();
    // Logistic regression leaves out a column that repeats others, as it does for scores.
    let is_checked = !matches!(measured.learner, Learner::Logistic(_));
    if is_checked {
        prepared.sample.check_not_aliased(ones)?;
    }
    let normal = prepared.whole(job)?;
    if let Some(column) = normal.moments.is_usable.iter().position(|is_usable| !is_usable)
        && (is_checked || !normal.moments.is_usable.contains(&true))
    {
        return Err(Error::Constant(column));
    }
    let rule = normal.rule(&all)?.ok_or(Error::Boundary)?;
    let rows: Vec<usize> = (0..ones.len()).collect();
    let filled = || prepared.filled(Cow::Borrowed(table), normal, &rows, job);
    let (mut regressions, mut network) = (Vec::new(), None);
    match &measured.learner {
        Learner::Lda | Learner::Qda => {}
        Learner::Logistic(rule) => {
            regressions = prepared.logistic_on(&*filled()?, *rule).regress(job)?;
        }
        Learner::Network(learner) => {
            network = Some(learner.train(&*filled()?, &rows, &study.male, ones, job)?)
        }
    }
    let has_quick_leave_one_out = prepared.is_plain_discriminant() && rule.is_settled;
    Ok(Estimates {
        moments: normal.moments.clone(),
        rule,
        has_quick_leave_one_out,
        regressions,
        network,
    })
}

impl Measured {
    pub fn linear(
        table: Table,
        populations: Vec<usize>,
        recentre: Option<Recentring>,
        is_reference: bool,
    ) -> Self {
        Self { table, learner: Learner::Lda, shrinkage: None, recentre, populations, is_reference }
    }

    pub fn prepare<'a>(&'a self, male: &'a [bool], new_rows: usize) -> Prepared<'a> {
        Prepared {
            measured: self,
            male,
            sample: Sample::new(&self.table, male),
            alike: super::all_distinct(male.len() + new_rows),
            ones: vec![1.0; male.len()],
            whole: OnceLock::new(),
            logistic: OnceLock::new(),
        }
    }
}

impl<'a> Prepared<'a> {
    fn is_plain_discriminant(&self) -> bool {
        matches!(self.measured.learner, Learner::Lda | Learner::Qda) && !self.sample.has_gaps()
    }

    fn fit(&self, weights: &[f64], start: Option<&Moments>, job: Job) -> Result<Discriminant> {
        let is_quadratic = matches!(self.measured.learner, Learner::Qda);
        let moments = self.sample.moments(weights, is_quadratic, start, job)?;
        Ok(Discriminant { moments, is_quadratic, shrinkage: self.measured.shrinkage })
    }

    fn whole(&self, job: Job) -> Result<&Discriminant> {
        self.whole.get_or_init(|| self.fit(&self.ones, None, job)).as_ref().map_err(Error::clone)
    }

    fn refit(&self, weights: &[f64], job: Job) -> Result<Discriminant> {
        let start = if self.sample.has_gaps() { Some(&self.whole(job)?.moments) } else { None };
        self.fit(weights, start, job)
    }

    fn logistic_on<'b>(&self, table: &'b Table, rule: logistic::Rule) -> logistic::Prepared<'b>
    where
        'a: 'b,
    {
        logistic::Prepared::new(table, rule, self.male, super::all_distinct(self.alike.kinds.len()))
    }

    /// The table with any shift taken from some rows, and the log odds of being female that they give themselves.
    fn recentred(
        &self,
        weights: Option<&[f64]>,
        rows: &[usize],
        job: Job,
    ) -> Result<(Cow<'a, Table>, f64)> {
        let Measured { table, recentre, populations, .. } = self.measured;
        let Some(request) = *recentre else { return Ok((Cow::Borrowed(table), 0.0)) };
        let (latent, mut moved) =
            (Latent::of_measurements(table.clone(), populations.clone(), None), table.clone());
        let prepared = latent.prepare(self.male);
        let model = prepared.trained(weights, job)?;
        let found = prepared.recentred(&model, rows, request, job)?;
        let shift = found.model.shift_from(&model);
        rows.iter().for_each(|&row| add_scaled(moved.row_mut(row), -1.0, &shift));
        Ok((Cow::Owned(moved), if weights.is_some() { found.log_odds(request) } else { 0.0 }))
    }

    /// The table with the gaps in some rows filled, if the reference sample has any.
    fn filled(
        &self,
        mut table: Cow<'a, Table>,
        normal: &Discriminant,
        rows: &[usize],
        job: Job,
    ) -> Result<Cow<'a, Table>> {
        if self.sample.has_gaps() {
            Imputer::new(normal)?.fill(table.to_mut(), rows, job)?;
        }
        Ok(table)
    }

    fn evidence(
        &self,
        table: Cow<'a, Table>,
        weights: Option<&[f64]>,
        rows: &[usize],
        job: Job,
    ) -> Result<Vec<Evidence>> {
        let exact = |ratios: Vec<f64>| ratios.into_iter().map(Evidence::exact).collect();
        let refitted = weights.map(|weights| self.refit(weights, job)).transpose()?;
        let normal = refitted.as_ref().map_or_else(|| self.whole(job), Ok)?;
        let counts = weights.unwrap_or(&self.ones);
        let training = || those(0..self.male.len(), |row| counts[row] > 0.0);
        match &self.measured.learner {
            Learner::Lda | Learner::Qda => normal.log_ratios(&table, rows, job).map(exact),
            Learner::Logistic(rule) => {
                let filled = self.filled(table, normal, &[&training(), rows].concat(), job)?;
                let logistic = self.logistic_on(&filled, *rule);
                let evidence = logistic.classify(weights, rows, Accuracy::FULL, job)?;
                let is_blank =
                    |row| self.measured.table.row(row).iter().all(|value| value.is_infinite());
                Ok(rows
                    .iter()
                    .zip(evidence)
                    .map(|(&row, own)| if is_blank(row) { Evidence::default() } else { own })
                    .collect())
            }
            Learner::Network(network) => {
                let trained = match network.trained.as_ref().filter(|_| weights.is_none()) {
                    Some(trained) => Cow::Borrowed(trained),
                    None => {
                        let rows = training();
                        let filled =
                            self.filled(Cow::Borrowed(&self.measured.table), normal, &rows, job)?;
                        Cow::Owned(network.train(&filled, &rows, self.male, counts, job)?.0)
                    }
                };
                network_ratios(&trained, normal, &table, rows, job).map(exact)
            }
        }
    }

    /// The accuracy to expect of the whole sample's model, from the columns of a pattern.
    fn accuracy(
        &self,
        normal: &Discriminant,
        rule: &Rule,
        pattern: &Pattern,
        job: Job,
    ) -> Result<f64> {
        let (table, count) = (&self.measured.table, self.male.len());
        let tried = (0..count).step_by(count.div_ceil(MOST_TRIED));
        let sexes = |rows: &[usize]| rows.iter().map(|&row| self.male[row]).collect::<Vec<_>>();
        let network = match &self.measured.learner {
            Learner::Network(network) => network.trained.as_ref(),
            _ => None,
        };
        let counted = match network {
            Some(trained) if trained.layout.hidden > 0 => {
                let rows: Vec<usize> = tried
                    .filter(|&row| {
                        trained.corrections[row].is_finite() && table.has(row, &pattern.observed)
                    })
                    .collect();
                let mut masked = Table { values: Vec::new(), columns: table.columns };
                for (at, &row) in rows.iter().enumerate() {
                    masked.values.extend(table.row(row));
                    pattern.missing.iter().for_each(|&j| masked.row_mut(at)[j] = f64::INFINITY);
                }
                let places: Vec<usize> = (0..rows.len()).collect();
                Imputer::new(normal)?.fill(&mut masked, &places, job)?;
                balanced_accuracy(trained.left_out(&masked, &rows).into_iter(), &sexes(&rows))
            }
            _ if rule.linear().is_none() => {
                let rows: Vec<usize> = tried.filter(|&row| table.has(row, &rule.columns)).collect();
                let male = sexes(&rows);
                balanced_accuracy(rule.left_out(table, &rows, &male).into_iter(), &male)
            }
            _ => None,
        };
        let of_linear = |rule: &Rule| rule.linear().map(|linear| linear.accuracy);
        match counted.or_else(|| of_linear(rule)) {
            Some(accuracy) => Ok(accuracy),
            None => {
                Ok(normal.linear_rule(&rule.columns)?.as_ref().and_then(of_linear).unwrap_or(0.5))
            }
        }
    }
}

fn network_ratios(
    trained: &Trained,
    normal: &Discriminant,
    table: &Table,
    rows: &[usize],
    job: Job,
) -> Result<Vec<f64>> {
    let imputer = OnceLock::new();
    let of_all = |table: &Table| {
        trained.log_ratios(table, &(0..table.values.len() / table.columns).collect::<Vec<_>>())
    };
    table.by_pattern(rows, |pattern| {
        if pattern.missing.is_empty() {
            return Ok(trained.log_ratios(table, &pattern.rows));
        }
        let imputer =
            imputer.get_or_init(|| Imputer::new(normal)).as_ref().map_err(Error::clone)?;
        if pattern.observed.is_empty() {
            Ok(Vec::new())
        } else if trained.layout.hidden > 0 {
            imputer.averaged(table, pattern, of_all, job)
        } else {
            let values = pattern.rows.iter().flat_map(|&row| table.row(row)).copied().collect();
            let mut filled = Table { values, columns: table.columns };
            imputer.fill(&mut filled, &(0..pattern.rows.len()).collect::<Vec<_>>(), job)?;
            Ok(of_all(&filled))
        }
    })
}

/// The mean of the two sexes' accuracies, if there are enough of each. Half a miss is added to each,
/// so that a few specimens never promise perfection.
fn balanced_accuracy(log_ratios: impl Iterator<Item = f64>, male: &[bool]) -> Option<f64> {
    let mut tallies = [[0.0; 2]; 2];
    for (ratio, &is_male) in log_ratios.zip(male) {
        let [right, count] = &mut tallies[usize::from(is_male)];
        *right += f64::from(if is_male { ratio < 0.0 } else { ratio > 0.0 });
        *count += 1.0;
    }
    let [female, male] =
        tallies.map(|[right, count]| (count >= LEAST_TRIED).then(|| right / (count + 0.5)));
    Some(f64::max(0.5 * (female? + male?), 0.5))
}

impl Classifier for Prepared<'_> {
    fn alike(&self) -> &Distinct {
        &self.alike
    }

    fn classify(
        &self,
        weights: Option<&[f64]>,
        kinds: &[usize],
        accuracy: Accuracy,
        job: Job,
    ) -> Result<Vec<Evidence>> {
        let Measured { table, learner, recentre, .. } = self.measured;
        match learner {
            // With nothing to fill or move, the folds can share one design and need no normal model.
            Learner::Logistic(rule) if recentre.is_none() && !self.sample.has_gaps() => {
                let prepare = || self.logistic_on(table, *rule).warmed();
                self.logistic.get_or_init(prepare).classify(weights, kinds, accuracy, job)
            }
            _ => {
                let (table, log_odds) = self.recentred(weights, kinds, job)?;
                let evidence = self.evidence(table, weights, kinds, job)?;
                Ok(evidence.into_iter().map(|own| own.with_odds(log_odds)).collect())
            }
        }
    }

    fn leave_one_out(&self, job: Job) -> Result<Option<Vec<f64>>> {
        if !self.is_plain_discriminant() {
            return Ok(None);
        }
        let table = &self.measured.table;
        let [rows, columns] =
            [self.male.len(), table.columns].map(|count| (0..count).collect::<Vec<_>>());
        let rule = self.whole(job)?.rule(&columns)?.filter(|rule| rule.is_settled);
        Ok(rule.map(|rule| rule.left_out(table, &rows, self.male)))
    }

    fn appraise(&self, rows: Range<usize>, job: Job) -> Result<Option<Appraisal>> {
        let (normal, rows): (_, Vec<usize>) = (self.whole(job)?, rows.collect());
        let (table, _) = self.recentred(None, &rows, job)?;
        let found = table.by_pattern(&rows, |pattern| {
            job.check()?;
            let Some(rule) = normal.rule(&pattern.observed)? else {
                return Ok(vec![(f64::NAN, 0.5); pattern.rows.len()]);
            };
            let typicalities = if self.measured.is_reference {
                let male: Vec<bool> =
                    pattern.places.iter().map(|&place| self.male[place]).collect();
                rule.own_typicalities(&table, &pattern.rows, &male)
            } else {
                rule.typicalities(&table, &pattern.rows)
            };
            let accuracy = self.accuracy(normal, &rule, pattern, job)?;
            Ok(typicalities.into_iter().map(|typicality| (typicality, accuracy)).collect())
        })?;
        let (typicality, expected_accuracy) = found.into_iter().unzip();
        Ok(Some(Appraisal { typicality, expected_accuracy, resemblance: None, share: None }))
    }
}
