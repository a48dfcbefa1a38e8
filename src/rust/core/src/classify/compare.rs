//! A new sample beside the reference: does it look alike, and where would it lie if it did?

use faer::linalg::solvers::{DenseSolveCore, Solve};
use faer::{Col, Mat, Side};

use super::discriminant::{Discriminant, Rule};
use super::moments::block;
use super::table::{Pattern, Table};
use crate::numerics::dense::eigen;
use crate::numerics::optimise::row_products;
use crate::{Error, Job, Result};

/// How far a sample's mean lies from that of the nearest mixture of the reference's two sexes.
#[derive(Clone, Copy)]
pub struct Resemblance {
    /// In within-sex sds, less what chance would give.
    pub distance: f64,
    pub p_value: f64,
}

impl Discriminant {
    /// The linear rule for every column that some row has, and the rows' patterns in its own numbering.
    fn survey(&self, table: &Table, rows: &[usize]) -> Result<Option<(Rule, Vec<Pattern>)>> {
        let mut patterns = table.patterns(rows);
        let mut is_seen = vec![false; table.columns];
        patterns.iter().flat_map(|pattern| &pattern.observed).for_each(|&j| is_seen[j] = true);
        let seen: Vec<usize> = (0..table.columns).filter(|&j| is_seen[j]).collect();
        let Some(rule) = self.linear_rule(&seen)? else { return Ok(None) };
        for Pattern { observed, .. } in &mut patterns {
            *observed =
                observed.iter().filter_map(|j| rule.columns.binary_search(j).ok()).collect();
        }
        patterns.retain(|pattern| !pattern.observed.is_empty());
        Ok(Some((rule, patterns)))
    }

    /// Hotelling's test, with the sample's sex ratio left free. In any direction where the sample itself
    /// varies more than the reference, its own variance is used, so that a few outliers prove nothing.
    pub fn resemblance(
        &self,
        table: &Table,
        rows: &[usize],
        job: Job,
    ) -> Result<Option<Resemblance>> {
        let Some((rule, patterns)) = self.survey(table, rows)? else { return Ok(None) };
        let (size, spread) = (rule.columns.len(), rule.spread(0));
        let (mut pairs, mut sums, mut count) =
            (Mat::<f64>::zeros(size, size), vec![0.0; size], 0.0);
        for Pattern { observed, rows, .. } in &patterns {
            job.check()?;
            count += rows.len() as f64;
            for &j in observed {
                sums[j] += rows
                    .iter()
                    .map(|&row| table.row(row)[rule.columns[j]] - rule.means[1][j])
                    .sum::<f64>();
                observed.iter().for_each(|&i| pairs[(i, j)] += rows.len() as f64);
            }
        }
        let beyond_males = Col::from_fn(size, |j| sums[j] / pairs[(j, j)]);
        let gap = &rule.means[0] - &rule.means[1];
        let known = |sex: usize, j: usize| self.moments.counts[sex][rule.columns[j]];

        let own = own_noise(table, &patterns, &rule, &beyond_males, &pairs, job)?;

        // The noise depends on the share of females, and the best share on the noise.
        let (mut share, mut statistic, mut rest) = (0.5, 0.0, Col::zeros(size));
        for _ in 0..2 {
            let noise = Mat::from_fn(size, size, |i, j| {
                let overlap = pairs[(i, j)] / (pairs[(i, i)] * pairs[(j, j)]);
                let of_sex = |sex, part: f64| part * part / (known(sex, i) * known(sex, j)).sqrt();
                // Where there are gaps, each column has a sex ratio of its own.
                spread.covariance[(i, j)] * (overlap + of_sex(0, share) + of_sex(1, 1.0 - share))
                    + 0.25 * gap[i] * gap[j] * (overlap - f64::recip(count))
            });
            let factor = noise.llt(Side::Lower).map_err(|_| Error::Boundary)?;
            let slopes = factor.solve(&gap);
            let best: f64 = (slopes.transpose() * &beyond_males) / (slopes.transpose() * &gap);
            share = if best.is_nan() { 0.5 } else { best.clamp(0.0, 1.0) };
            rest = &beyond_males - &gap * share;
            let (mut whitened, mut own) = (rest.clone(), own.clone());
            factor.L().solve_lower_triangular_in_place(&mut whitened);
            factor.L().solve_lower_triangular_in_place(&mut own);
            factor.L().solve_lower_triangular_in_place(own.transpose_mut());
            let (variances, axes) = eigen(own.as_ref());
            let along = axes.transpose() * whitened;
            statistic =
                along.iter().zip(variances).map(|(x, variance)| x * x / variance.max(1.0)).sum();
        }
        let squared: f64 = rest.transpose() * spread.factor.solve(&rest);
        let real = (1.0 - spread.traces[0] / statistic).max(0.0) * size as f64 / spread.traces[0];
        Ok(Some(Resemblance {
            distance: (squared * real).sqrt(),
            p_value: spread.tail(statistic, 0.0),
        }))
    }

    /// Moves some rows together, until their mean is that of a reference with this share of females.
    ///
    /// The move is found by generalised least squares, since the plain means of columns with gaps
    /// come from different specimens, and would distort every specimen's shape.
    pub fn recentre(&self, table: &mut Table, rows: &[usize], share: f64, job: Job) -> Result<()> {
        let Some((rule, patterns)) = self.survey(table, rows)? else { return Ok(()) };
        let (size, centre) = (rule.columns.len(), self.moments.centre(share));
        let gap = &rule.means[0] - &rule.means[1];
        let total = &rule.spread(0).covariance + &gap * gap.transpose() * (share * (1.0 - share));
        let (mut information, mut pull) = (Mat::<f64>::zeros(size, size), Col::<f64>::zeros(size));
        for Pattern { observed, rows, .. } in &patterns {
            job.check()?;
            let precision =
                block(&total, observed).llt(Side::Lower).map_err(|_| Error::Boundary)?.inverse();
            for (b, &j) in observed.iter().enumerate() {
                let column = rule.columns[j];
                let sum: f64 =
                    rows.iter().map(|&row| table.row(row)[column] - centre[column]).sum();
                for (a, &i) in observed.iter().enumerate() {
                    information[(i, j)] += rows.len() as f64 * precision[(a, b)];
                    pull[i] += precision[(a, b)] * sum;
                }
            }
        }
        let shift = information.llt(Side::Lower).map_err(|_| Error::Boundary)?.solve(pull);
        for &row in rows {
            rule.columns
                .iter()
                .zip(shift.iter())
                .for_each(|(&j, shift)| table.row_mut(row)[j] -= shift);
        }
        Ok(())
    }
}

/// The covariance of a sample's column means, from its own scatter. `pairs` counts the rows that have
/// each pair of columns.
fn own_noise(
    table: &Table,
    patterns: &[Pattern],
    rule: &Rule,
    beyond_males: &Col<f64>,
    pairs: &Mat<f64>,
    job: Job,
) -> Result<Mat<f64>> {
    let mut noise = Mat::zeros(pairs.nrows(), pairs.nrows());
    for Pattern { observed, rows, .. } in patterns {
        for rows in rows.chunks(256) {
            job.check()?;
            let products = row_products(
                Mat::from_fn(observed.len(), rows.len(), |a, i| {
                    let j = observed[a];
                    (table.row(rows[i])[rule.columns[j]] - rule.means[1][j] - beyond_males[j])
                        / pairs[(j, j)]
                })
                .as_ref(),
            );
            for (b, &j) in observed.iter().enumerate() {
                observed.iter().enumerate().for_each(|(a, &i)| noise[(i, j)] += products[(a, b)]);
            }
        }
    }
    Ok(noise)
}
