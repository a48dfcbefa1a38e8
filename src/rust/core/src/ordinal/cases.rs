//! The terms of the pairwise likelihood, with those that are alike gathered together.

use super::model::{Form, Model};
use crate::numerics::distinct::Distinct;

/// A score that no row has is given this weight, spread over the rows that have the nearest scores.
/// That keeps its two thresholds finite and apart, and all but leaves the other estimates alone.
const UNSEEN_WEIGHT: f64 = 0.1;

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
            let local = parameters.iter().position(|&known| known == parameter).unwrap_or(parameters.len());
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

/// A kind of row, a score for a trait that is taken alone, and a weight.
#[derive(Clone, Copy)]
pub struct Single {
    pub kind: usize,
    pub score: u32,
    pub weight: f64,
}

/// Kinds of row, with weights. Where gathering them saves little, the list is not kept, to save memory.
pub type Gathered = Option<Vec<(usize, f64)>>;

pub struct Cases {
    /// Of each kind of row.
    pub weights: Vec<f64>,
    /// For each pair.
    pub pairs: Vec<Gathered>,
    /// For each trait: the rows in which it has the only score, and what stands for its unseen scores.
    pub singles: Vec<Vec<Single>>,
    pub unseen: Vec<Vec<Single>>,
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
        let mut in_z: Vec<usize> = model.pairs.iter().flat_map(|pair| &pair.z.column).copied().collect();
        in_z.sort_unstable();
        in_z.dedup();
        Self {
            model,
            patterns: Distinct::new(kinds, model.columns, |kind, column| covariate(alike.firsts[kind], column)),
            structures: Distinct::new(kinds, in_z.len(), |kind, at| covariate(alike.firsts[kind], in_z[at] - 1)).firsts,
            traits: model.traits.iter().map(|one| Local::new(one.cuts.iter().chain([&one.log_sd]))).collect(),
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
        weights.iter().copied().enumerate().filter(move |&(kind, weight)| weight > 0.0 && has_all(kind))
    }

    /// Merges the kinds that are alike in their covariates and these traits.
    fn gather(&self, weights: &[f64], traits: &[usize]) -> Gathered {
        let levels = |index: usize| self.model.traits[index].cuts.len() + 1;
        let cells = traits.iter().fold(self.patterns.firsts.len(), |cells, &index| cells * levels(index));
        if cells > 4 * self.kinds() + 400 {
            return None;
        }
        let (mut places, mut gathered) = (vec![usize::MAX; cells], Vec::new());
        for (kind, weight) in self.scored(weights, traits) {
            let further = |cell, &index: &usize| cell * levels(index) + self.score(index, kind) as usize - 1;
            let place = &mut places[traits.iter().fold(self.patterns.kinds[kind], further)];
            if *place == usize::MAX {
                *place = gathered.len();
                gathered.push((kind, 0.0));
            }
            gathered[*place].1 += weight;
        }
        (gathered.len() < 1000.max(self.kinds() / 4)).then_some(gathered)
    }

    fn singles(&self, weights: &[f64], index: usize) -> Vec<Single> {
        let kinds = self.gather(weights, &[index]).unwrap_or_else(|| self.scored(weights, &[index]).collect());
        kinds.into_iter().map(|(kind, weight)| Single { kind, score: self.score(index, kind), weight }).collect()
    }

    /// The pairwise likelihood's terms, and those of the margins alone.
    pub fn cases(&self, weights: &[f64]) -> [Cases; 2] {
        let (model, traits) = (self.model, 0..self.model.traits.len());
        let counts: Vec<usize> =
            (0..self.kinds()).map(|kind| traits.clone().filter(|&index| self.score(index, kind) > 0).count()).collect();
        let alone: Vec<f64> = weights.iter().zip(&counts).map(|(w, &count)| w * f64::from(count == 1)).collect();
        let margins: Vec<Vec<Single>> = traits.clone().map(|index| self.singles(weights, index)).collect();
        let unseen = |copies: usize| traits.clone().map(|index| self.unseen(&margins, index, copies)).collect();
        let pair = |((first, second), pair): (_, &super::model::Pair)| match pair.used {
            true => self.gather(weights, &[first, second]),
            false => Some(Vec::new()),
        };
        let pairwise = Cases {
            weights: weights.to_vec(),
            pairs: model.pair_members().zip(&model.pairs).map(pair).collect(),
            singles: traits.clone().map(|index| self.singles(&alone, index)).collect(),
            // A row's score counts once for each pair that it is in.
            unseen: unseen((model.traits.len() - 1).max(1)),
        };
        let unseen = unseen(1);
        [pairwise, Cases { weights: Vec::new(), pairs: Vec::new(), singles: margins, unseen }]
    }

    fn unseen(&self, margins: &[Vec<Single>], index: usize, copies: usize) -> Vec<Single> {
        let (traits, own) = (&self.model.traits, &margins[index]);
        let mut is_seen = vec![false; traits[index].cuts.len() + 2];
        for (_, margin) in traits.iter().zip(margins).filter(|(one, _)| one.thresholds == traits[index].thresholds) {
            margin.iter().for_each(|single| is_seen[single.score as usize] = true);
        }
        let stand_in = |score: u32| {
            let scores = || own.iter().map(|single| single.score);
            let nearest = [scores().filter(|&other| other < score).max(), scores().filter(|&other| other > score).min()];
            let donors = own.iter().filter(move |single| nearest.contains(&Some(single.score)));
            let share = UNSEEN_WEIGHT * copies as f64 / donors.clone().map(|single| single.weight).sum::<f64>();
            donors.map(move |single| Single { score, weight: share * single.weight, ..*single })
        };
        (1..is_seen.len() as u32).filter(|&score| !is_seen[score as usize]).flat_map(stand_in).collect()
    }
}
