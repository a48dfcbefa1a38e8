//! The terms of the pairwise likelihood, with those that are alike gathered together.

use super::model::{Form, Model, Pair};
use crate::numerics::distinct::Distinct;

/// Some forms' free terms, numbered among just the parameters that they use.
pub struct Local {
    pub parameters: Vec<usize>,
    /// For each form, each term's local parameter, column and value.
    pub terms: Vec<Vec<(usize, usize, f64)>>,
}

impl Local {
    fn new<'a>(forms: impl Iterator<Item = &'a Form>) -> Self {
        let mut parameters = Vec::new();
        let mut place = |(parameter, column, value)| {
            let local =
                parameters.iter().position(|&known| known == parameter).unwrap_or(parameters.len());
            parameters.extend((local == parameters.len()).then_some(parameter));
            (local, column, value)
        };
        let terms = forms.map(|form| form.free().map(&mut place).collect()).collect();
        Self { parameters, terms }
    }
}

/// What every weighting of a model's rows shares.
pub struct Layout<'a> {
    pub model: &'a Model,
    /// Rows that have the same covariates and scores.
    pub alike: Distinct,
    /// Which of those kinds have the same covariates.
    patterns: Distinct,
    /// Each trait's cuts, and then its log sd.
    pub traits: Vec<Local>,
    pub pairs: Vec<Local>,
    /// A kind for each distinct correlation matrix.
    pub structures: Vec<usize>,
}

/// Kinds of row, with weights. Where gathering them saves little, the list is not kept, to save memory.
pub type Gathered = Option<Vec<(usize, f64)>>;

pub struct Cases {
    /// Of each kind of row.
    pub weights: Vec<f64>,
    /// For each pair.
    pub pairs: Vec<Gathered>,
    /// For each trait, the kinds in which it is taken alone.
    pub singles: Vec<Vec<(usize, f64)>>,
}

impl<'a> Layout<'a> {
    pub fn new(model: &'a Model) -> Self {
        let covariate = |row: usize, column: usize| (model.covariates(row)[column] + 0.0).to_bits();
        let key = |row: usize, column: usize| match column.checked_sub(model.columns) {
            Some(index) => u64::from(model.traits[index].scores[row]),
            None => covariate(row, column),
        };
        let alike = Distinct::new(model.rows(), model.columns + model.traits.len(), key);
        let kinds = alike.firsts.len();
        let mut in_z: Vec<usize> =
            model.pairs.iter().flat_map(|pair| &pair.z.column).copied().collect();
        in_z.sort_unstable();
        in_z.dedup();
        Self {
            model,
            patterns: Distinct::new(kinds, model.columns, |kind, column| {
                covariate(alike.firsts[kind], column)
            }),
            structures: Distinct::new(kinds, in_z.len(), |kind, at| {
                covariate(alike.firsts[kind], in_z[at] - 1)
            })
            .firsts,
            traits: model
                .traits
                .iter()
                .map(|one| Local::new(one.cuts.iter().chain([&one.log_sd])))
                .collect(),
            pairs: model.pairs.iter().map(|pair| Local::new([&pair.z].into_iter())).collect(),
            alike,
        }
    }

    pub fn kinds(&self) -> usize {
        self.alike.firsts.len()
    }

    #[inline]
    pub fn covariates(&self, kind: usize) -> &[f64] {
        self.model.covariates(self.alike.firsts[kind])
    }

    #[inline]
    pub fn score(&self, index: usize, kind: usize) -> u32 {
        self.model.traits[index].scores[self.alike.firsts[kind]]
    }

    /// The kinds that have some weight and a score for each of these traits.
    pub fn scored(&self, weights: &[f64], traits: &[usize]) -> impl Iterator<Item = (usize, f64)> {
        let has_all = |kind| traits.iter().all(|&index| self.score(index, kind) > 0);
        weights
            .iter()
            .copied()
            .enumerate()
            .filter(move |&(kind, weight)| weight > 0.0 && has_all(kind))
    }

    /// Merges the kinds that are alike in their covariates and these traits.
    fn gather(&self, weights: &[f64], traits: &[usize]) -> Gathered {
        let levels = |index: usize| self.model.traits[index].cuts.len() + 1;
        let cells =
            traits.iter().fold(self.patterns.firsts.len(), |cells, &index| cells * levels(index));
        if cells > 4 * self.kinds() + 400 {
            return None;
        }
        let (mut places, mut gathered) = (vec![usize::MAX; cells], Vec::new());
        for (kind, weight) in self.scored(weights, traits) {
            let further =
                |cell, &index: &usize| cell * levels(index) + self.score(index, kind) as usize - 1;
            let place = &mut places[traits.iter().fold(self.patterns.kinds[kind], further)];
            if *place == usize::MAX {
                *place = gathered.len();
                gathered.push((kind, 0.0));
            }
            gathered[*place].1 += weight;
        }
        (gathered.len() < 1000.max(self.kinds() / 4)).then_some(gathered)
    }

    fn singles(&self, weights: &[f64]) -> Vec<Vec<(usize, f64)>> {
        let of_trait = |index| {
            self.gather(weights, &[index])
                .unwrap_or_else(|| self.scored(weights, &[index]).collect())
        };
        (0..self.traits.len()).map(of_trait).collect()
    }

    /// Whether a kind has just one score, and so is in no pair.
    pub fn is_alone(&self, kind: usize) -> bool {
        (0..self.traits.len()).filter(|&index| self.score(index, kind) > 0).count() == 1
    }

    /// The terms of the pairwise likelihood.
    pub fn pairwise(&self, weights: &[f64]) -> Cases {
        let alone: Vec<f64> =
            (0..self.kinds()).map(|kind| weights[kind] * f64::from(self.is_alone(kind))).collect();
        let of_pair = |((first, second), pair): (_, &Pair)| match pair.used {
            true => self.gather(weights, &[first, second]),
            false => Some(Vec::new()),
        };
        let pairs = self.model.pair_members().zip(&self.model.pairs).map(of_pair).collect();
        Cases { weights: weights.to_vec(), pairs, singles: self.singles(&alone) }
    }

    /// The terms of the likelihood if the traits were independent.
    pub fn margins(&self, weights: &[f64]) -> Cases {
        Cases { weights: Vec::new(), pairs: Vec::new(), singles: self.singles(weights) }
    }
}
