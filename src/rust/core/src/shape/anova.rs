//! Procrustes ANOVA with sequential sums of squares, in error strata or on a phylogeny.
//!
//! Each grouping of the specimens makes a stratum, whose rows are its units' means times the roots of their sizes.
//! The specimens themselves make the last. A term is tested in one stratum, against the residuals there.

use std::ops::Range;

use faer::{Mat, MatRef};
use serde::Deserialize;

use super::linear::{Model, Scheme, Test, centred, columns, compressed, orthonormal};
use crate::tree::{Phylogeny, Tree};
use crate::{Error, Job, Result};

/// A term that varies within units is still tested among them, if they are this many and hold this share of its
/// variation. What is left within is then little more than the error of measuring it.
const MANY_UNITS: usize = 10;
const MOSTLY: f64 = 0.9;

#[derive(Deserialize)]
pub struct Anova {
    /// The model matrix, whose first column is the intercept.
    pub design: Vec<f64>,
    /// Each column's term, from 0 for the intercept.
    pub terms: Vec<usize>,
    /// Each specimen's unit in one grouping after another, those with fewer units first.
    pub groupings: Vec<usize>,
    pub tree: Option<Phylogeny>,
    pub permutations: usize,
    pub scheme: Scheme,
}

#[derive(Clone, Copy, Default)]
pub struct Row {
    pub df: usize,
    pub ss: f64,
    pub tested: Option<Tested>,
}

#[derive(Clone, Copy)]
pub struct Tested {
    /// The stratum whose residuals are the error.
    pub stratum: usize,
    pub statistic: f64,
    pub test: Test,
    pub has_lone: bool,
}

pub struct Table {
    /// One for each term, and then one for the residuals of each stratum.
    pub rows: Vec<Row>,
    pub total: f64,
}

/// Specimens gathered into units.
struct Grouping {
    unit: Vec<usize>,
    /// One over the root of each unit's size.
    scales: Vec<f64>,
}

impl Grouping {
    fn new(unit: Vec<usize>) -> Self {
        let mut sizes = vec![0.0_f64; unit.iter().max().map_or(0, |last| last + 1)];
        unit.iter().for_each(|&unit| sizes[unit] += 1.0);
        Self { unit, scales: sizes.iter().map(|size| size.sqrt().recip()).collect() }
    }

    /// From a column for each specimen to one for each unit.
    fn gather(&self, specimens: MatRef<f64>) -> Mat<f64> {
        let mut units = Mat::zeros(specimens.nrows(), self.scales.len());
        for (column, &unit) in specimens.col_iter().zip(&self.unit) {
            let sums = units.col_as_slice_mut(unit).iter_mut().zip(column.iter());
            sums.for_each(|(sum, value)| *sum += value * self.scales[unit]);
        }
        units
    }

    /// From a row for each unit to one for each specimen.
    fn spread(&self, units: MatRef<f64>) -> Mat<f64> {
        let entry = |i: usize, j| units[(self.unit[i], j)] * self.scales[self.unit[i]];
        Mat::from_fn(self.unit.len(), units.ncols(), entry)
    }

    fn indicators(&self) -> Mat<f64> {
        Mat::from_fn(self.unit.len(), self.scales.len(), |i, j| f64::from(self.unit[i] == j))
    }

    /// The share of some columns' sum of squares that their units' means hold.
    fn share(&self, columns: MatRef<f64>) -> f64 {
        self.gather(columns.transpose()).squared_norm_l2() / columns.squared_norm_l2()
    }

    fn is_nested_in(&self, other: &Self) -> bool {
        let mut above = vec![None; self.scales.len()];
        self.unit.iter().zip(&other.unit).all(|(&own, &its)| *above[own].get_or_insert(its) == its)
    }
}

struct Study {
    /// A column for each specimen, and the sum of squares that they had before they were centred.
    shapes: Mat<f64>,
    raw: f64,
    /// The columns of the intercept, and then those of each term.
    terms: Vec<Mat<f64>>,
    strata: Vec<Grouping>,
}

impl Study {
    fn new(request: &Anova, values: &[f64], job: Job) -> Result<Self> {
        let count = request.design.len() / request.terms.len();
        let mut design = columns(&request.design, request.terms.len()).to_owned();
        let mut shapes = centred(columns(values, count));
        let mut raw = columns(values, count).squared_norm_l2();
        if let Some(phylogeny) = &request.tree {
            let contrasts = Tree::new(phylogeny)?.contrasts(1.0, |_| 0.0)?;
            // The root's row is the intercept's alone, so the two go together.
            let whiten = |rows: MatRef<f64>| {
                let white = contrasts.whitened(rows);
                faer::concat![
                    [white.get(..contrasts.root, ..)],
                    [white.get(contrasts.root + 1.., ..)]
                ]
            };
            let white = whiten(shapes.transpose());
            raw *= white.squared_norm_l2() / shapes.squared_norm_l2().max(f64::MIN_POSITIVE);
            (design, shapes) = (whiten(design.as_ref()), white.transpose().to_owned());
        }
        let before = |term: usize| request.terms.partition_point(|&own| own < term);
        let own = |term: usize| design.get(.., before(term)..before(term + 1)).to_owned();
        let units = request.groupings.chunks(count).map(<[usize]>::to_vec);
        Ok(Self {
            terms: (0..=request.terms[request.terms.len() - 1]).map(own).collect(),
            strata: units.chain([(0..design.nrows()).collect()]).map(Grouping::new).collect(),
            shapes: compressed(shapes, job)?,
            raw,
        })
    }

    /// The model of some blocks of columns in one stratum, and the range of its basis that each block adds.
    fn fit(&self, stratum: usize, blocks: &[&Mat<f64>]) -> (Model, Vec<Range<usize>>) {
        let grouping = &self.strata[stratum];
        let all: Vec<_> = blocks.iter().flat_map(|block| block.col_iter()).collect();
        let design = Mat::from_fn(all.len(), grouping.unit.len(), |j, i| all[j][i]);
        let mut units = grouping.gather(design.as_ref());
        // A column whose means cancel leaves rounding error, which must not pass for a direction.
        for (mut means, column) in units.row_iter_mut().zip(&all) {
            if means.as_ref().norm_l2() < 1e-10 * column.norm_l2() {
                means.fill(0.0);
            }
        }
        let basis = orthonormal(units.transpose());
        let (mut columns, mut start) = (0, 0);
        let range = |block: &&Mat<f64>| {
            columns += block.ncols();
            let end = basis.kept.partition_point(|&j| j < columns);
            std::mem::replace(&mut start, end)..end
        };
        let ranges = blocks.iter().map(range).collect();
        (Model::new(grouping.gather(self.shapes.as_ref()), basis.columns), ranges)
    }

    /// The stratum of each term after the intercept: the first whose units hold its variation.
    fn homes(&self) -> Vec<usize> {
        let last = self.strata.len() - 1;
        if last == 0 {
            return vec![0; self.terms.len() - 1];
        }
        let (whole, ranges) = self.fit(last, &self.terms.iter().collect::<Vec<_>>());
        let home = |(term, range): (&Mat<f64>, Range<usize>)| {
            let deviations = centred(term.transpose());
            let holds = |grouping: &Grouping| {
                grouping.share(deviations.transpose()) > 1.0 - 1e-10
                    || (grouping.scales.len() >= MANY_UNITS
                        && grouping.share(whole.basis.get(.., range.clone())) > MOSTLY)
            };
            self.strata.iter().position(holds).unwrap_or(last)
        };
        self.terms.iter().zip(ranges).skip(1).map(home).collect()
    }
}

/// `values` has a column for each specimen.
pub fn anova(request: &Anova, values: &[f64], job: Job) -> Result<Table> {
    let study = Study::new(request, values, job)?;
    let (homes, strata) = (study.homes(), &study.strata);
    let indicators: Vec<_> = strata[..strata.len() - 1].iter().map(Grouping::indicators).collect();
    // A stratum's model has the earlier groupings, and then the terms as far as its own last.
    let blocks = |stratum: usize, left_out: Option<usize>| {
        let earlier = (0..stratum).filter(|&j| Some(j) != left_out).map(|j| &indicators[j]);
        let used = homes.iter().rposition(|&home| home == stratum).map_or(0, |last| last + 1);
        let terms = &study.terms;
        terms[..1].iter().chain(earlier).chain(&terms[1..=used]).collect::<Vec<_>>()
    };
    let tests = |model: &Model, ranges: &[Range<usize>], job: Job| {
        model.tests(ranges, request.scheme, request.permutations, job)
    };

    let mut rows = vec![Row::default(); homes.len() + strata.len()];
    let mut bases = Vec::new();
    for stratum in 0..strata.len() {
        job.check()?;
        let (model, ranges) = study.fit(stratum, &blocks(stratum, None));
        let model = model.checked(study.raw).map_err(|error| match error {
            Error::TooFewRows if stratum < indicators.len() => Error::LikeFixed(stratum),
            other => other,
        })?;
        let own: Vec<usize> = (0..homes.len()).filter(|&term| homes[term] == stratum).collect();
        let ranges: Vec<_> = own.iter().map(|term| ranges[1 + stratum + term].clone()).collect();
        if let Some(empty) = ranges.iter().position(Range::is_empty) {
            return Err(Error::EmptyTerm(own[empty]));
        }
        let stream = if indicators.is_empty() { job } else { job.child(stratum) };
        for ((&term, range), test) in own.iter().zip(&ranges).zip(tests(&model, &ranges, stream)?) {
            let (statistic, has_lone) = (model.statistic(range), model.has_lone(range));
            let tested = Some(Tested { stratum, statistic, test, has_lone });
            rows[term] = Row { df: range.len(), ss: model.ss(range), tested };
        }
        rows[homes.len() + stratum] =
            Row { df: model.residual_df(), ss: model.residual_ss, tested: None };
        bases.push(strata[stratum].spread(model.basis.as_ref()));
    }

    // What is left among a grouping's units is tested against the first stratum that is nested in it.
    for (index, own) in indicators.iter().enumerate() {
        let is_below = |&stratum: &usize| strata[stratum].is_nested_in(&strata[index]);
        let stratum = (index + 1..strata.len()).find(is_below).unwrap_or(indicators.len());
        let blocks = [blocks(stratum, Some(index)), vec![&bases[index], own]].concat();
        let (model, ranges) = study.fit(stratum, &blocks);
        let range = &ranges[ranges.len() - 1..];
        if !range[0].is_empty() {
            let test = tests(&model, range, job.child(strata.len() + index))?[0];
            let [above, below] = [index, stratum].map(|stratum| rows[homes.len() + stratum]);
            let statistic = above.ss / above.df as f64 / (below.ss / below.df as f64);
            rows[homes.len() + index].tested =
                Some(Tested { stratum, statistic, test, has_lone: false });
        }
    }
    Ok(Table { rows, total: study.shapes.squared_norm_l2() })
}
