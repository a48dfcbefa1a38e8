//! The fitted model, and the evidence that it finds in a specimen. It needs no reference specimen.

use faer::{Mat, MatRef};
use serde::Deserialize;

use super::margin::{Likelihoods, Margin, column_products};
use crate::classify::Evidence;
use crate::classify::table::Table;
use crate::{Job, Result};

/// Every matrix is stored by column.
#[derive(Clone, Deserialize)]
pub struct Fitted {
    /// Each trait's thresholds. A measurement has none.
    pub cuts: Vec<Vec<f64>>,
    /// A trait that did not vary, or was measured in one sex only, is never used.
    pub is_usable: Vec<bool>,
    /// A column for each term: the female mean, the male mean, and each covariate's slope.
    pub coefficients: Vec<f64>,
    /// Their posterior covariance.
    pub uncertainty: Vec<f64>,
    /// The covariance within a sex and population: one for both sexes, or one for each.
    pub within: Vec<Vec<f64>>,
    /// The degrees of freedom behind each trait's part of the shared covariance, its prior's included.
    pub degrees: Vec<f64>,
    /// Those behind each sex's own covariance, if it has one.
    pub own_degrees: Vec<f64>,
    pub covariate_means: Vec<f64>,
    pub covariate_covariance: Vec<f64>,
    pub populations: Option<Populations>,
    /// The share by which the correlations were drawn towards zero.
    pub shrinkage: f64,
    /// How heavy the tails of its log odds are.
    pub tail: f64,
    pub converged: bool,
}

#[derive(Clone, Deserialize)]
pub struct Populations {
    /// The covariance of their shifts, and the degrees of freedom behind it.
    pub between: Vec<f64>,
    pub degrees: f64,
    /// Each one's shift, and its posterior covariance given the coefficients.
    pub shifts: Vec<Vec<f64>>,
    pub uncertainties: Vec<Vec<f64>>,
    /// The mean of each term in each one's specimens: the shares of the sexes, and the centred covariates.
    pub term_means: Vec<Vec<f64>>,
}

/// Some rows of one population, with the same traits and covariates recorded.
pub struct Block {
    /// The usable traits, with the measurements first.
    pub traits: Vec<usize>,
    pub unknown_covariates: Vec<usize>,
    /// From 1, or 0 if it is unknown.
    pub population: usize,
    pub rows: Vec<usize>,
    /// Where each row stands among those that were sorted into blocks.
    pub places: Vec<usize>,
}

pub fn square(values: &[f64]) -> MatRef<'_, f64> {
    let size = values.len().isqrt();
    MatRef::from_column_major_slice(values, size, size)
}

/// Some rows of a square matrix, and the same columns.
pub fn part(values: &[f64], kept: &[usize]) -> Mat<f64> {
    let size = values.len().isqrt();
    Mat::from_fn(kept.len(), kept.len(), |i, j| values[kept[j] * size + kept[i]])
}

impl Fitted {
    pub fn size(&self) -> usize {
        self.cuts.len()
    }

    pub fn terms(&self) -> usize {
        2 + self.covariate_means.len()
    }

    pub fn term(&self, term: usize) -> &[f64] {
        &self.coefficients[term * self.size()..][..self.size()]
    }

    pub fn within(&self, sex: usize) -> &[f64] {
        &self.within[sex.min(self.within.len() - 1)]
    }

    /// A row's covariate, about its mean. One that is unknown is at its mean.
    pub fn covariate(&self, row: &[f64], at: usize) -> f64 {
        let value = row[self.size() + at];
        if value.is_finite() { value - self.covariate_means[at] } else { 0.0 }
    }

    /// The rows that have any usable trait, sorted so that each block needs one factorisation.
    pub fn blocks(&self, table: &Table, populations: &[usize], rows: &[usize]) -> Vec<Block> {
        let (size, mut blocks) = (self.size(), Vec::new());
        let population = |place: &usize| populations.get(rows[*place]).copied().unwrap_or(0);
        for mut pattern in table.patterns(rows) {
            pattern.observed.retain(|&j| j < size && self.is_usable[j]);
            pattern.observed.sort_by_key(|&j| !self.cuts[j].is_empty());
            if pattern.observed.is_empty() {
                continue;
            }
            pattern.places.sort_by_key(population);
            for places in pattern.places.chunk_by(|a, b| population(a) == population(b)) {
                let covariates = pattern.missing.iter().filter_map(|j| j.checked_sub(size));
                blocks.push(Block {
                    traits: pattern.observed.clone(),
                    unknown_covariates: covariates.collect(),
                    population: population(&places[0]),
                    rows: places.iter().map(|&place| rows[place]).collect(),
                    places: places.to_vec(),
                });
            }
        }
        blocks
    }

    /// The mean of some traits in a sex and population, at the covariates' means.
    pub fn mean(&self, traits: &[usize], sex: usize, population: usize) -> Vec<f64> {
        let shift = self.populations.as_ref().filter(|_| population > 0);
        let shift = |j: usize| shift.map_or(0.0, |known| known.shifts[population - 1][j]);
        traits.iter().map(|&j| self.term(sex)[j] + shift(j)).collect()
    }

    /// A new specimen varies about that mean within its population, and by what is not known of the
    /// population and of its own covariates.
    pub fn covariance(&self, block: &Block, sex: usize) -> Mat<f64> {
        let mut covariance = self.covariance_given_shift(block, sex);
        if let Some(Populations { between, uncertainties, .. }) = &self.populations {
            let shift = block.population.checked_sub(1).map_or(between, |at| &uncertainties[at]);
            covariance += part(shift, &block.traits);
        }
        covariance
    }

    fn covariance_given_shift(&self, block: &Block, sex: usize) -> Mat<f64> {
        let Block { traits, unknown_covariates: unknown, .. } = block;
        let mut covariance = part(self.within(sex), traits);
        if !unknown.is_empty() {
            let slopes = Mat::from_fn(traits.len(), unknown.len(), |i, j| {
                self.term(2 + unknown[j])[traits[i]]
            });
            covariance += &slopes * part(&self.covariate_covariance, unknown) * slopes.transpose();
        }
        covariance
    }

    /// One margin for both sexes, or one for each.
    pub fn margins(&self, block: &Block) -> Result<Vec<Margin>> {
        let margin = |sex| Margin::new(self, &block.traits, self.covariance(block, sex));
        (0..self.within.len()).map(margin).collect()
    }

    pub fn observe(&self, margins: &[Margin], table: &Table, block: &Block) -> [Likelihoods; 2] {
        [0, 1].map(|sex| margins[sex.min(margins.len() - 1)].observe(self, table, block, sex))
    }

    /// The degrees of freedom behind the covariance of some traits: their harmonic mean.
    pub fn degrees_of(&self, traits: &[usize]) -> f64 {
        traits.len() as f64 / traits.iter().map(|&j| self.degrees[j].recip()).sum::<f64>()
    }

    /// The evidence in each row of a block, averaged over the parameters' posterior.
    /// `uncertainty` is the covariance of the block's coefficients.
    pub(super) fn weigh(
        &self,
        table: &Table,
        block: &Block,
        seen: &[Likelihoods; 2],
        uncertainty: &Mat<f64>,
    ) -> Vec<Evidence> {
        let (variances, degrees) =
            (self.ratio_variances(table, block, seen, uncertainty), self.degrees_of(&block.traits));
        let of_row = |(at, variance): (usize, f64)| {
            Evidence::averaged(seen[0].logs[at] - seen[1].logs[at], variance, degrees, self.tail)
        };
        variances.into_iter().enumerate().map(of_row).collect()
    }

    /// The posterior variance of each row's log-likelihood ratio, by the delta method.
    ///
    /// With g and h the gradients of the sexes' log-likelihoods in their means, a covariance Σ on ν
    /// degrees of freedom adds (g'Σg h'Σh - (g'Σh)²) / ν. That leaves out the error in its scale, which
    /// multiplies the ratio and can't change its sign.
    fn ratio_variances(
        &self,
        table: &Table,
        block: &Block,
        seen: &[Likelihoods; 2],
        uncertainty: &Mat<f64>,
    ) -> Vec<f64> {
        let (Block { traits, rows, .. }, size) = (block, block.traits.len());
        let [female, male] = seen.each_ref().map(|seen| &seen.gradients);
        let mut gradients = Mat::zeros(self.terms() * size, rows.len());
        for (at, &row) in rows.iter().enumerate() {
            let (own, g, h) =
                (gradients.col_as_slice_mut(at), female.col_as_slice(at), male.col_as_slice(at));
            for (term, own) in own.chunks_exact_mut(size).enumerate() {
                let [a, b] = match term {
                    0 | 1 => [f64::from(term == 0), f64::from(term == 1)],
                    _ => [self.covariate(table.row(row), term - 2); 2],
                };
                own.iter_mut().zip(g).zip(h).for_each(|((own, g), h)| *own = a * g - b * h);
            }
        }
        let mut variances = column_products(&gradients, &(uncertainty * &gradients));

        let mut add = |covariance: &[f64], variance: &dyn Fn([f64; 3]) -> f64| {
            let covariance = part(covariance, traits);
            let [g, h] = [female, male].map(|gradients| &covariance * gradients);
            let [gg, hh, gh] =
                [(female, &g), (male, &h), (female, &h)].map(|(a, b)| column_products(a, b));
            (0..rows.len()).for_each(|at| variances[at] += variance([gg[at], hh[at], gh[at]]));
        };
        let wishart = |[gg, hh, gh]: [f64; 3], degrees: f64| (gg * hh - gh * gh) / degrees;
        let degrees = self.degrees_of(traits);
        for within in &self.within {
            add(within, &|products| wishart(products, degrees) / self.within.len() as f64);
        }
        for (sex, degrees) in self.own_degrees.iter().enumerate() {
            add(&self.within[sex], &|products| {
                (products[sex] * (products[sex] - 2.0) + size as f64) / (2.0 * degrees)
            });
        }
        if let (Some(Populations { between, degrees, .. }), 0) =
            (&self.populations, block.population)
        {
            add(between, &|[gg, hh, gh]| {
                wishart([gg, hh, gh], *degrees) + (gg - hh).powi(2) / (2.0 * degrees)
            });
        }
        variances
    }

    fn block_evidence(
        &self,
        table: &Table,
        block: &Block,
        margins: &[Margin],
        uncertainty: &Mat<f64>,
        job: Job,
    ) -> Result<Vec<Evidence>> {
        let mut found = Vec::with_capacity(block.rows.len());
        for piece in block.pieces() {
            job.check()?;
            found.extend(self.weigh(
                table,
                &piece,
                &self.observe(margins, table, &piece),
                uncertainty,
            ));
        }
        Ok(found)
    }

    /// The evidence in some rows. One with no usable trait has none.
    pub(super) fn evidence(
        &self,
        table: &Table,
        populations: &[usize],
        rows: &[usize],
        job: Job,
    ) -> Result<Vec<Evidence>> {
        let mut all = vec![Evidence::default(); rows.len()];
        for block in self.blocks(table, populations, rows) {
            let margins = self.margins(&block)?;
            // The margins hold the rest of a shift's error, so it must not moderate the odds again.
            let uncertainty = self.coefficient_covariance(&block.traits, block.population)?;
            let found = self.block_evidence(table, &block, &margins, &uncertainty, job)?;
            block.places.iter().zip(found).for_each(|(&place, found)| all[place] = found);
        }
        Ok(all)
    }

    /// The same, to be reported with intervals. A named population's is for the ratio that its true shift
    /// would give, so the shift's error moves from the specimen's covariance to that of the means.
    pub(super) fn evidence_with_intervals(
        &self,
        table: &Table,
        populations: &[usize],
        rows: &[usize],
        job: Job,
    ) -> Result<Vec<Evidence>> {
        let mut all = self.evidence(table, populations, rows, job)?;
        if self.populations.is_none() {
            return Ok(all);
        }
        for block in self.blocks(table, populations, rows).iter().filter(|own| own.population > 0) {
            let margin =
                |sex| Margin::new(self, &block.traits, self.covariance_given_shift(block, sex));
            let margins = (0..self.within.len()).map(margin).collect::<Result<Vec<_>>>()?;
            let uncertainty = self.prediction_error_covariance(&block.traits, block.population)?;
            let found = self.block_evidence(table, block, &margins, &uncertainty, job)?;
            block
                .places
                .iter()
                .zip(found)
                .for_each(|(&place, found)| all[place].posterior = found.posterior);
        }
        Ok(all)
    }
}

impl Block {
    pub fn with_rows(&self, rows: Vec<usize>, places: Vec<usize>) -> Self {
        let (traits, unknown_covariates) = (self.traits.clone(), self.unknown_covariates.clone());
        Self { traits, unknown_covariates, population: self.population, rows, places }
    }

    /// Parts that stay in the cache, and between which a job can stop.
    pub fn pieces(&self) -> impl Iterator<Item = Self> {
        let pieces = self.rows.chunks(256).zip(self.places.chunks(256));
        pieces.map(|(rows, places)| self.with_rows(rows.to_vec(), places.to_vec()))
    }
}
