//! How far to trust a verdict: is the specimen typical, how often are its traits right, and does its
//! sample look like the reference?

use faer::linalg::solvers::{DenseSolveCore, Solve};
use faer::{Col, Mat, Side};
use rand::RngExt;
use rand_distr::{ChiSquared, StandardNormal};
use rayon::prelude::*;

use super::margin::{Likelihoods, Margin, add_part, column_products};
use super::model::{Block, Fitted, part};
use crate::classify::ratio::MixtureLikelihood;
use crate::classify::table::Table;
use crate::numerics::dense::{eigen, flatten, scale_columns};
use crate::numerics::special::{f_tail, log_normal_tails};
use crate::numerics::stats::{logistic, logit, sorted};
use crate::{Error, Job, Result};

/// The specimens of each sex that are simulated, where there is no formula.
const DRAWS: usize = 256;

/// How far a sample's mean lies from that of the nearest mixture of the reference's two sexes.
#[derive(Clone, Copy)]
pub struct Resemblance {
    /// In within-sex sds, less what chance would give.
    pub distance: f64,
    pub p_value: f64,
}

/// From the coefficients' covariance, that of one sex's mean, or of the two sexes' means with each other.
fn of_sexes(uncertainty: &Mat<f64>, size: usize, first: usize, second: usize) -> Mat<f64> {
    uncertainty.submatrix(first * size, second * size, size, size).to_owned()
}

impl Fitted {
    /// A new specimen's traits have a t distribution: its degrees of freedom, and its squared scale over
    /// the margin's covariance.
    fn predictive(
        &self,
        traits: &[usize],
        margin: &Margin,
        uncertainty: &Mat<f64>,
        sex: usize,
    ) -> (f64, f64) {
        let leverage: f64 =
            column_products(&margin.precision, &of_sexes(uncertainty, traits.len(), sex, sex))
                .iter()
                .sum();
        let degrees =
            self.degrees_of(traits).min(self.own_degrees.get(sex).copied().unwrap_or(1e6));
        (degrees, 1.0 + leverage / traits.len() as f64)
    }

    /// Each row's typicality, which is NaN if it has no usable trait, and the accuracy to expect of it.
    pub fn appraise(
        &self,
        table: &Table,
        populations: &[usize],
        rows: &[usize],
        job: Job,
    ) -> Result<Vec<(f64, f64)>> {
        let blocks = self.blocks(table, populations, rows);
        let found = blocks.par_iter().map(|block| self.appraise_block(table, block, job));
        let mut all = vec![(f64::NAN, 0.5); rows.len()];
        for (block, (typicalities, accuracy)) in
            blocks.iter().zip(found.collect::<Result<Vec<_>>>()?)
        {
            block
                .places
                .iter()
                .zip(typicalities)
                .for_each(|(&place, own)| all[place] = (own, accuracy));
        }
        Ok(all)
    }

    fn appraise_block(&self, table: &Table, block: &Block, job: Job) -> Result<(Vec<f64>, f64)> {
        let (margins, size) = (self.margins(block)?, block.traits.len());
        let uncertainty = self.coefficient_covariance(&block.traits, block.population)?;
        let has_scores = margins[0].measured < size;
        let predictive = [0, 1].map(|sex| {
            self.predictive(&block.traits, &margins[sex % margins.len()], &uncertainty, sex)
        });
        let (likelihoods, accuracy) = match has_scores || margins.len() > 1 {
            true => self.simulate(block, &margins, &uncertainty, predictive, job)?,
            false => (Default::default(), self.linear_accuracy(block, &margins[0], &uncertainty)),
        };
        let mut typicalities = Vec::new();
        for piece in block.pieces() {
            job.check()?;
            let seen = self.observe(&margins, table, &piece);
            if has_scores {
                let tail = |sex: usize, at: usize| {
                    let rank = likelihoods[sex]
                        .partition_point(|drawn| *drawn <= seen[sex].logs[at] + 1e-9);
                    (rank as f64 + 0.5) / (DRAWS as f64 + 0.5)
                };
                typicalities.extend((0..piece.rows.len()).map(|at| tail(0, at).max(tail(1, at))));
                continue;
            }
            let distances =
                seen.each_ref().map(|seen| column_products(&seen.deviations, &seen.gradients));
            let of_row = |at: usize| {
                let [female, male] =
                    [0, 1].map(|sex| distances[sex][at] / predictive[sex].1 / size as f64);
                let tail =
                    |statistic: f64, sex: usize| f_tail(statistic, size as f64, predictive[sex].0);
                // The tail is most of the work, and on equal degrees of freedom the nearer sex has the larger.
                match predictive[0].0 == predictive[1].0 {
                    true => tail(female.min(male), 0),
                    false => tail(female, 0).max(tail(male, 1)),
                }
            };
            typicalities.extend((0..piece.rows.len()).map(of_row));
        }
        Ok((typicalities, accuracy))
    }

    /// Φ(D / 2), with the variance of the discriminant widened by the error in each parameter.
    fn linear_accuracy(
        &self,
        Block { traits, .. }: &Block,
        margin: &Margin,
        uncertainty: &Mat<f64>,
    ) -> f64 {
        let gap =
            Col::from_fn(traits.len(), |at| self.term(1)[traits[at]] - self.term(0)[traits[at]]);
        let slopes = &margin.precision * &gap;
        let (squared, degrees): (f64, _) = (gap.transpose() * &slopes, self.degrees_of(traits));
        let widening = 1.0 + traits.len() as f64 / degrees;
        let of_sex = |sex: usize| {
            let of_mean: f64 =
                slopes.transpose() * of_sexes(uncertainty, traits.len(), sex, sex) * &slopes;
            log_normal_tails(0.5 * squared / (widening * squared + of_mean).sqrt().max(1e-300))[0]
                .exp()
        };
        0.5 * (of_sex(0) + of_sex(1))
    }

    /// Each sex's log-likelihoods, in order, of specimens simulated from it, and their mean probability
    /// of the likelier sex. The draws are always the same, so a specimen's figures are too.
    fn simulate(
        &self,
        block: &Block,
        margins: &[Margin],
        uncertainty: &Mat<f64>,
        predictive: [(f64, f64); 2],
        job: Job,
    ) -> Result<([Vec<f64>; 2], f64)> {
        let (traits, columns) = (&block.traits, self.size() + self.terms() - 2);
        let (mut likelihoods, mut accuracy): ([Vec<f64>; 2], _) = (Default::default(), 0.0);
        for sex in 0..2 {
            job.check()?;
            let (mut rng, (degrees, scale)) = (job.reseeded(sex as u64).rng(), predictive[sex]);
            let chi_square = ChiSquared::new(degrees).map_err(|_| Error::Boundary)?;
            let factor =
                self.covariance(block, sex).llt(Side::Lower).map_err(|_| Error::Boundary)?;
            let noise = factor.L()
                * Mat::from_fn(traits.len(), DRAWS / 2, |_, _| {
                    rng.sample::<f64, _>(StandardNormal)
                });
            let mean = self.mean(traits, sex, block.population);
            let mut drawn = Table { values: vec![f64::INFINITY; DRAWS * columns], columns };
            for row in 0..DRAWS {
                let reach =
                    [1.0, -1.0][row % 2] * (scale * degrees / rng.sample(chi_square)).sqrt();
                for (at, &j) in traits.iter().enumerate() {
                    let (value, cuts) = (mean[at] + reach * noise[(at, row / 2)], &self.cuts[j]);
                    let score = 1 + cuts.partition_point(|cut| *cut < value);
                    drawn.row_mut(row)[j] = if cuts.is_empty() { value } else { score as f64 };
                }
            }
            let alike = drawn.distinct(&(0..DRAWS).collect::<Vec<_>>());
            let block = block.with_rows(alike.firsts.clone(), Vec::new());
            let seen = self.observe(margins, &drawn, &block);
            let chances = self
                .weigh(&drawn, &block, &seen, uncertainty)
                .iter()
                .map(|found| logistic(found.ratio().abs()))
                .collect::<Vec<_>>();
            accuracy += alike.spread(&chances).iter().sum::<f64>() / (2 * DRAWS) as f64;
            likelihoods[sex] = sorted(alike.spread(&seen[sex].logs));
        }
        Ok((likelihoods, accuracy))
    }

    /// The score test for a shift of the whole sample, at its likeliest sex ratio. In any direction where
    /// the sample varies more than the model says, its own variance is used, so a few outliers prove nothing.
    /// `counts` has the number of specimens that each row stands for.
    pub fn resemblance(
        &self,
        table: &Table,
        populations: &[usize],
        rows: &[usize],
        counts: &[f64],
        job: Job,
    ) -> Result<Option<Resemblance>> {
        let mut found = Vec::new();
        for block in self.blocks(table, populations, rows) {
            job.check()?;
            let margins = self.margins(&block)?;
            found.push((self.observe(&margins, table, &block), margins, block));
        }
        let ratios = |[female, male]: &[Likelihoods; 2]| {
            female.logs.iter().zip(&male.logs).map(|(f, m)| f - m).collect::<Vec<_>>()
        };
        let mut all = vec![0.0; rows.len()];
        for (seen, _, block) in &found {
            block.places.iter().zip(ratios(seen)).for_each(|(&place, ratio)| all[place] = ratio);
        }
        let repeated = all
            .iter()
            .zip(counts)
            .flat_map(|(&ratio, &count)| std::iter::repeat_n(ratio, count as usize));
        let share = MixtureLikelihood::new(&repeated.collect::<Vec<_>>()).mle();
        let size = self.size();
        let (mut information, mut squares, mut total_gradient) =
            (Mat::zeros(size, size), Mat::zeros(size, size), vec![0.0; size]);
        for (seen, margins, Block { traits, places, .. }) in &found {
            job.check()?;
            let odds = logit(share.clamp(1e-6, 1.0 - 1e-6));
            let chances = [1.0, -1.0].map(|sign| {
                places
                    .iter()
                    .map(|&at| counts[at] * logistic(sign * (all[at] + odds)))
                    .collect::<Vec<_>>()
            });
            let [female, male] = [0, 1].map(|sex| {
                add_part(
                    &mut information,
                    traits,
                    0,
                    &margins[sex % margins.len()].information(&seen[sex], &chances[sex]),
                );
                scale_columns(&seen[sex].gradients, |at| chances[sex][at])
            });
            let gradients = female + male;
            traits
                .iter()
                .zip(gradients.row_iter())
                .for_each(|(&j, row)| total_gradient[j] += row.sum());
            add_part(
                &mut squares,
                traits,
                0,
                &(scale_columns(&gradients, |at| counts[places[at]].recip())
                    * gradients.transpose()),
            );
        }
        let traits: Vec<usize> = (0..size).filter(|&j| information[(j, j)] > 0.0).collect();
        let [information, squares] =
            [information, squares].map(|all| part(&flatten(all.as_ref()), &traits));
        let (Ok(factor), false) = (information.llt(Side::Lower), traits.is_empty()) else {
            return Ok(None);
        };
        let (total_gradient, of_mean) =
            (Col::from_fn(traits.len(), |at| total_gradient[traits[at]]), factor.inverse());
        let count: f64 =
            found.iter().flat_map(|(.., block)| &block.places).map(|&at| counts[at]).sum();
        let (shift, mut noise) = (&of_mean * &total_gradient, of_mean.clone());
        let of_blocks = found.iter().map(|(.., block)| block.population);
        let shared = of_blocks.reduce(|a, b| if a == b { a } else { 0 }).unwrap_or(0);
        let uncertainty = self.prediction_error_covariance(&traits, shared)?;
        for (first, second) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            noise += of_sexes(&uncertainty, traits.len(), first, second)
                * ([share, 1.0 - share][first] * [share, 1.0 - share][second]);
        }
        let (Ok(noise), Ok(within)) =
            (noise.llt(Side::Lower), part(&self.within[0], &traits).llt(Side::Lower))
        else {
            return Ok(None);
        };
        let (mut whitened, mut own) = (
            shift.clone(),
            &of_mean * (squares - &total_gradient * total_gradient.transpose() / count) * &of_mean,
        );
        noise.L().solve_lower_triangular_in_place(&mut whitened);
        noise.L().solve_lower_triangular_in_place(&mut own);
        noise.L().solve_lower_triangular_in_place(own.transpose_mut());
        let ((variances, axes), size) = (eigen(own.as_ref()), traits.len() as f64);
        let along = axes.transpose() * whitened;
        let statistic: f64 =
            along.iter().zip(variances).map(|(x, variance)| x * x / variance.max(1.0)).sum();
        let squared: f64 = shift.transpose() * within.solve(&shift);
        Ok(Some(Resemblance {
            distance: (squared * (1.0 - size / statistic).max(0.0)).sqrt(),
            p_value: f_tail(statistic / size, size, self.degrees_of(&traits).min(1e6)),
        }))
    }
}
