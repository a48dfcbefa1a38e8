//! The pairwise log-likelihood, with the sums of its terms' scores and of their outer products.

use faer::linalg::matmul::matmul;
use faer::{Accum, Col, Mat, MatRef, Par};
use rayon::prelude::*;

use super::cases::{Cases, Layout, Local};
use super::model::Bounds;
use crate::numerics::dense::add_scaled;
use crate::numerics::rectangle::{PairMeasures, Pairs, Scales};
use crate::numerics::simd::BLOCK_ROWS;
use crate::{Job, Result};

/// A limit is in the tail from this far out.
const TAIL: f64 = 2.5;

pub struct Totals {
    pub log_likelihood: f64,
    pub score: Col<f64>,
    /// The sum of each term's score times its transpose.
    pub information: Mat<f64>,
    /// The curvature that this misses at limits so far out that no row lies beyond them, as under
    /// separation. There the score is tiny, and its square far tinier than the second derivative.
    pub in_tails: Mat<f64>,
}

/// A trait's score in one term, and where that puts its latent variable.
type Side = (u32, Bounds);

struct Term {
    kind: usize,
    weight: f64,
    sides: [Side; 2],
}

/// The terms of one pair, or of one trait alone.
struct Part<'a> {
    traits: Vec<&'a Local>,
    pair: Option<usize>,
    /// Those of its traits and then of its correlation. A shared one is listed again.
    parameters: Vec<usize>,
}

#[derive(Default)]
struct Workspace {
    pairs: Pairs,
    measures: PairMeasures,
    /// Each term's score in its part's parameters, one term after another.
    scores: Vec<f64>,
}

/// A model at some parameters.
pub struct Likelihood<'a> {
    layout: &'a Layout<'a>,
    cases: &'a Cases,
    parameters: &'a [f64],
    scales: Scales,
    /// For each trait, and each kind of row that is in a pair.
    bounds: Vec<Vec<Bounds>>,
}

impl<'a> Likelihood<'a> {
    pub fn new(layout: &'a Layout, cases: &'a Cases, parameters: &'a [f64]) -> Self {
        let of_trait = |index: usize| {
            let of_kind = |(kind, &weight): (usize, &f64)| {
                let score = if weight > 0.0 { layout.score(index, kind) } else { 0 };
                layout.model.bounds(index, score, layout.covariates(kind), parameters)
            };
            cases.weights.iter().enumerate().map(of_kind).collect()
        };
        let bounds = (0..layout.traits.len()).into_par_iter().map(of_trait).collect();
        Self { layout, cases, parameters, scales: Scales::new(layout.model.degrees), bounds }
    }

    fn part(&self, traits: &[usize], pair: Option<usize>) -> Part<'a> {
        let traits: Vec<&Local> = traits.iter().map(|&index| &self.layout.traits[index]).collect();
        let all = traits.iter().copied().chain(pair.map(|pair| &self.layout.pairs[pair]));
        Part {
            parameters: all.flat_map(|local| &local.parameters).copied().collect(),
            traits,
            pair,
        }
    }

    #[inline]
    fn pair_term(&self, traits: [usize; 2], kind: usize, weight: f64) -> Term {
        Term {
            kind,
            weight,
            sides: traits.map(|index| (self.layout.score(index, kind), self.bounds[index][kind])),
        }
    }

    fn single_term(&self, index: usize, kind: usize, weight: f64) -> Term {
        let score = self.layout.score(index, kind);
        let bounds =
            self.layout.model.bounds(index, score, self.layout.covariates(kind), self.parameters);
        Term { kind, weight, sides: [(score, bounds), (0, Bounds::ANYWHERE)] }
    }

    /// Fills the workspace with the log-probabilities and the scores of a block of terms.
    fn measure(&self, part: &Part, terms: &[Term], work: &mut Workspace) {
        let layout = self.layout;
        let mut in_z = [0.0; BLOCK_ROWS];
        let mut correlation = [0.0; 2];
        work.pairs.clear();
        for (at, term) in terms.iter().enumerate() {
            if let Some(pair) = part.pair.filter(|_| at == 0 || layout.structures.len() > 1) {
                correlation = layout.model.pairs[pair]
                    .correlation(layout.covariates(term.kind), self.parameters);
            }
            in_z[at] = correlation[1];
            work.pairs.push(term.sides[0].1.limits, term.sides[1].1.limits, correlation[0]);
        }
        work.pairs.measure(&self.scales, &mut work.measures);

        let (width, gradient) = (part.parameters.len(), &work.measures.gradient);
        work.scores.clear();
        work.scores.resize(terms.len() * width, 0.0);
        for (at, term) in terms.iter().enumerate() {
            let (covariates, mut scores) =
                (layout.covariates(term.kind), &mut work.scores[at * width..]);
            let add = |scores: &mut [f64], terms: &[(usize, usize, f64)], partial: f64| {
                terms.iter().for_each(|&(local, column, value)| {
                    scores[local] += partial * value * covariates[column]
                });
            };
            for (side, (local, (score, bounds))) in part.traits.iter().zip(&term.sides).enumerate()
            {
                let (cuts, mut in_log_sd) = (local.terms.len() - 1, 0.0);
                for end in 0..2 {
                    let (cut, partial) =
                        ((*score as usize + end).wrapping_sub(2), gradient[2 * side + end].0[at]);
                    if cut < cuts {
                        add(scores, &local.terms[cut], partial * bounds.in_cut[end]);
                        in_log_sd += partial * bounds.in_log_sd[end];
                    }
                }
                add(scores, &local.terms[cuts], in_log_sd);
                scores = &mut scores[local.parameters.len()..];
            }
            if let Some(pair) = part.pair {
                add(scores, &layout.pairs[pair].terms[0], gradient[4].0[at] * in_z[at]);
            }
        }
    }

    /// Adds to [`Totals::in_tails`] for a block that has just been measured.
    fn add_tails(&self, part: &Part, terms: &[Term], work: &Workspace, curvature: &mut Mat<f64>) {
        let mut first = 0;
        for (side, local) in part.traits.iter().enumerate() {
            for (at, term) in terms.iter().enumerate() {
                let (score, Bounds { limits, in_cut, .. }) = term.sides[side];
                for end in [0, 1]
                    .into_iter()
                    .filter(|&end| (TAIL..f64::INFINITY).contains(&[-limits[0], limits[1]][end]))
                {
                    // How fast the log density falls there, in the cut's own units.
                    let fall = if self.layout.model.degrees.is_none() {
                        limits[end].abs() * in_cut[end]
                    } else {
                        1.0
                    };
                    let second = term.weight
                        * fall
                        * work.measures.gradient[2 * side + end].0[at].abs()
                        * in_cut[end];
                    let (cut, covariates) =
                        (&local.terms[score as usize + end - 2], self.layout.covariates(term.kind));
                    let levers = cut
                        .iter()
                        .map(|&(local, column, value)| (first + local, value * covariates[column]));
                    for (row, lever) in levers.clone() {
                        levers.clone().for_each(|(column, other)| {
                            curvature[(row, column)] += second * lever * other
                        });
                    }
                }
            }
            first += local.parameters.len();
        }
    }

    /// In the part's own parameters.
    fn sum(
        &self,
        part: Part<'a>,
        mut terms: impl Iterator<Item = Term>,
        job: Job,
    ) -> Result<(Part<'a>, Totals)> {
        let width = part.parameters.len();
        let (mut log_likelihood, mut score, mut information) =
            (0.0, vec![0.0; width], Mat::zeros(width, width));
        let mut in_tails = information.clone();
        let (mut block, mut work) = (Vec::new(), None::<Box<Workspace>>);
        while f64::is_finite(log_likelihood) {
            job.check()?;
            block.clear();
            block.extend(terms.by_ref().take(BLOCK_ROWS));
            if block.is_empty() {
                break;
            }
            let work = work.get_or_insert_default();
            self.measure(&part, &block, work);
            self.add_tails(&part, &block, work, &mut in_tails);
            for (at, term) in block.iter().enumerate() {
                log_likelihood += term.weight * work.measures.log_probability.0[at];
                let own = &mut work.scores[at * width..][..width];
                add_scaled(&mut score, term.weight, own);
                if term.weight != 1.0 {
                    let root = term.weight.sqrt();
                    own.iter_mut().for_each(|value| *value *= root);
                }
            }
            let scores = MatRef::from_column_major_slice(&work.scores, width, block.len());
            matmul(&mut information, Accum::Add, scores, scores.transpose(), 1.0, Par::Seq);
        }
        Ok((part, Totals { log_likelihood, score: Col::from_iter(score), information, in_tails }))
    }

    pub fn totals(&self, job: Job) -> Result<Totals> {
        let (layout, cases, size) = (self.layout, self.cases, self.parameters.len());
        let members: Vec<(usize, usize)> = layout.model.pair_members().collect();
        let of_pair = |(pair, gathered): (usize, &super::cases::Gathered)| {
            let traits = [members[pair].0, members[pair].1];
            let (part, term) = (self.part(&traits, Some(pair)), |(kind, weight)| {
                self.pair_term(traits, kind, weight)
            });
            match gathered {
                Some(kinds) => self.sum(part, kinds.iter().copied().map(term), job),
                None => self.sum(part, layout.scored(&cases.weights, &traits).map(term), job),
            }
        };
        let of_trait = |(index, singles): (usize, &Vec<(usize, f64)>)| {
            let terms = singles.iter().map(|&(kind, weight)| self.single_term(index, kind, weight));
            self.sum(self.part(&[index], None), terms, job)
        };
        let pairs = cases.pairs.par_iter().enumerate().map(of_pair);
        let parts: Vec<_> = pairs
            .chain(cases.singles.par_iter().enumerate().map(of_trait))
            .collect::<Result<_>>()?;

        let zeros = || Mat::zeros(size, size);
        let mut totals = Totals {
            log_likelihood: 0.0,
            score: Col::zeros(size),
            information: zeros(),
            in_tails: zeros(),
        };
        for (Part { parameters, .. }, own) in &parts {
            totals.log_likelihood += own.log_likelihood;
            for (j, &column) in parameters.iter().enumerate() {
                totals.score[column] += own.score[j];
                for (total, own) in [
                    (&mut totals.information, &own.information),
                    (&mut totals.in_tails, &own.in_tails),
                ] {
                    let target = total.col_as_slice_mut(column);
                    parameters
                        .iter()
                        .zip(own.col_as_slice(j))
                        .for_each(|(&row, value)| target[row] += value);
                }
            }
        }
        Ok(totals)
    }

    /// The sum over the rows of each one's whole score times its transpose.
    pub fn variability(&self, job: Job) -> Result<Mat<f64>> {
        let (layout, size) = (self.layout, self.parameters.len());
        let used = layout
            .model
            .pair_members()
            .enumerate()
            .filter(|&(pair, _)| layout.model.pairs[pair].used);
        let pairs: Vec<_> =
            used.map(|(pair, (a, b))| ([a, b], self.part(&[a, b], Some(pair)))).collect();
        let singles = (0..layout.traits.len()).map(|index| ([index; 2], self.part(&[index], None)));
        let parts: Vec<_> = pairs.into_iter().chain(singles).collect();
        let kinds: Vec<(usize, f64)> = layout.scored(&self.cases.weights, &[]).collect();

        let of_run = |run: &[(usize, f64)]| {
            let (mut total, mut work, mut terms) =
                (Mat::zeros(size, size), Box::<Workspace>::default(), Vec::new());
            for block in run.chunks(BLOCK_ROWS) {
                let mut rows = Mat::<f64>::zeros(size, block.len());
                let is_alone: Vec<bool> =
                    block.iter().map(|&(kind, _)| layout.is_alone(kind)).collect();
                for (traits, part) in &parts {
                    job.check()?;
                    let is_in = |&at: &usize| {
                        traits.iter().all(|&index| layout.score(index, block[at].0) > 0)
                            && (part.pair.is_some() || is_alone[at])
                    };
                    let places: Vec<usize> = (0..block.len()).filter(is_in).collect();
                    terms.clear();
                    terms.extend(
                        places
                            .iter()
                            .map(|&at| self.pair_term(*traits, block[at].0, block[at].1.sqrt())),
                    );
                    if part.pair.is_none() {
                        terms.iter_mut().for_each(|term| term.sides[1] = (0, Bounds::ANYWHERE));
                    }
                    self.measure(part, &terms, &mut work);
                    let scores = work.scores.chunks_exact(part.parameters.len().max(1));
                    for ((&at, term), scores) in places.iter().zip(&terms).zip(scores) {
                        let row = rows.col_as_slice_mut(at);
                        part.parameters
                            .iter()
                            .zip(scores)
                            .for_each(|(&j, score)| row[j] += term.weight * score);
                    }
                }
                matmul(&mut total, Accum::Add, &rows, rows.transpose(), 1.0, Par::Seq);
            }
            Ok(total)
        };
        // The runs do not depend on the number of threads, so neither does the rounding.
        let runs = kinds.par_chunks(kinds.len().div_ceil(8).max(BLOCK_ROWS)).map(of_run);
        Ok(runs
            .collect::<Result<Vec<_>>>()?
            .iter()
            .fold(Mat::zeros(size, size), |total, run| total + run))
    }
}
