//! Each sex's mean and scatter, from rows that may have gaps.

mod em;

use std::sync::OnceLock;

use faer::{Col, ColRef, Mat, MatMut};

use em::Em;
pub use em::Gaps;

use super::dispersion::first_aliased;
use super::table::{Pattern, Table};
use super::those;
use crate::numerics::dense::add_scaled;
use crate::numerics::optimise::row_products;
use crate::{Error, Job, Result};

/// A covariance is too poor to use with fewer degrees of freedom than this for each measurement.
pub const ENOUGH: f64 = 2.0;
/// A column is constant if its sd is this small beside its mean.
const ROUNDING: f64 = 1e-13;
/// EM stops this near to its limit, in within-sex sds, from a cold and from a warm start.
const TOLERANCES: [f64; 2] = [1e-7, 1e-4];
/// A downdate that leaves less than this share of a sum of squares has lost too many of its digits.
const LEAST_LEFT: f64 = 0.01;

/// The specimens of one sex.
#[derive(Clone)]
pub struct Group {
    pub total: f64,
    pub mean: Vec<f64>,
    /// The sums of squares and products about the mean.
    pub scatter: Mat<f64>,
}

#[derive(Clone)]
pub struct Moments {
    /// The females, and then the males.
    pub sexes: [Group; 2],
    /// For each sex, the weight of the specimens that have each column.
    pub counts: [Vec<f64>; 2],
    /// The columns that vary, and were recorded in both sexes. The others are never used.
    pub is_usable: Vec<bool>,
    pub converged: bool,
}

impl Group {
    /// From some complete rows. `weights` has one for each row of the table, up to the last of these.
    pub fn of(table: &Table, rows: &[usize], weights: &[f64]) -> Self {
        Self::weighted(table, rows, |row| weights[row])
    }

    fn weighted(table: &Table, rows: &[usize], weight: impl Fn(usize) -> f64) -> Self {
        let size = table.columns;
        // About the first row, so that a constant column has no scatter at all.
        let origin = rows.first().map_or(vec![0.0; size], |&row| table.row(row).to_vec());
        let (mut total, mut mean) = (0.0, vec![0.0; size]);
        for &row in rows {
            total += weight(row);
            for ((sum, value), origin) in mean.iter_mut().zip(table.row(row)).zip(&origin) {
                *sum += weight(row) * (value - origin);
            }
        }
        for (mean, origin) in mean.iter_mut().zip(&origin) {
            *mean = origin + *mean / f64::max(total, f64::MIN_POSITIVE);
        }
        let mut scatter = Mat::zeros(size, size);
        let mut deviations = vec![0.0; size * rows.len().min(256)];
        for rows in rows.chunks(256) {
            for (&row, deviation) in rows.iter().zip(deviations.chunks_exact_mut(size)) {
                let root = weight(row).sqrt();
                for ((deviation, value), mean) in
                    deviation.iter_mut().zip(table.row(row)).zip(&mean)
                {
                    *deviation = root * (value - mean);
                }
            }
            let used = &mut deviations[..size * rows.len()];
            scatter +=
                row_products(MatMut::from_column_major_slice_mut(used, size, rows.len()).as_ref());
        }
        Self { total, mean, scatter }
    }

    fn merged(&self, other: &Self) -> Self {
        let total = self.total + other.total;
        let gap = ColRef::from_slice(&other.mean) - ColRef::from_slice(&self.mean);
        let between = &gap * gap.transpose() * (self.total * other.total / total);
        let mean = self.mean.iter().zip(&other.mean);
        Self {
            total,
            mean: mean.map(|(a, b)| (self.total * a + other.total * b) / total).collect(),
            scatter: &self.scatter + &other.scatter + between,
        }
    }

    /// Undoes the merging of some of its specimens, unless they hold nearly all the scatter of a column.
    fn without(&self, part: &Self) -> Option<Self> {
        let total = self.total - part.total;
        let gap: Vec<f64> = self.mean.iter().zip(&part.mean).map(|(all, own)| all - own).collect();
        let (mut rest, weight) = (Self { total, ..self.clone() }, self.total * part.total / total);
        add_scaled(&mut rest.mean, part.total / total, &gap);
        for (j, own) in gap.iter().enumerate() {
            add_scaled(rest.scatter.col_as_slice_mut(j), -1.0, part.scatter.col_as_slice(j));
            add_scaled(rest.scatter.col_as_slice_mut(j), -weight * own, &gap);
        }
        (0..gap.len())
            .all(|j| rest.scatter[(j, j)] > LEAST_LEFT * self.scatter[(j, j)])
            .then_some(rest)
    }
}

/// Reference specimens, sorted once so that any weighting of them is quick to estimate from.
pub struct Sample<'a> {
    table: &'a Table,
    /// For each sex.
    complete: [Vec<usize>; 2],
    gappy: [Vec<Pattern>; 2],
    /// The moments of all the complete rows, from which a fold takes those that it holds out.
    whole: [OnceLock<Group>; 2],
}

impl<'a> Sample<'a> {
    /// `male` is for the first rows of the table.
    pub fn new(table: &'a Table, male: &[bool]) -> Self {
        let mut gappy = super::rows_by_sex(male).map(|rows| table.patterns(&rows));
        let complete = gappy.each_mut().map(|patterns| match patterns.first() {
            Some(first) if first.missing.is_empty() => patterns.remove(0).rows,
            _ => Vec::new(),
        });
        Self { table, complete, gappy, whole: Default::default() }
    }

    pub fn has_gaps(&self) -> bool {
        self.gappy.iter().any(|patterns| !patterns.is_empty())
    }

    /// The moments of the complete rows alone.
    pub fn complete(&self, weights: &[f64]) -> [Group; 2] {
        [0, 1].map(|sex| {
            self.downdated(sex, weights).unwrap_or_else(|| {
                let rows = those(self.complete[sex].iter().copied(), |row| weights[row] > 0.0);
                Group::of(self.table, &rows, weights)
            })
        })
    }

    /// One sex's moments, if the weights only hold out a few of its rows.
    fn downdated(&self, sex: usize, weights: &[f64]) -> Option<Group> {
        let rows = &self.complete[sex];
        let held_out: Vec<usize> =
            rows.iter().copied().filter(|&row| weights[row] != 1.0).collect();
        if 4 * held_out.len() > rows.len() || held_out.iter().any(|&row| weights[row] != 0.0) {
            return None;
        }
        let unweighted = |rows: &[usize]| Group::weighted(self.table, rows, |_| 1.0);
        let whole = self.whole[sex].get_or_init(|| unweighted(rows));
        if held_out.is_empty() {
            Some(whole.clone())
        } else {
            whole.without(&unweighted(&held_out))
        }
    }

    /// Refuses a column that is a combination of earlier ones, where there are rows enough to tell.
    pub fn check_not_aliased(&self, weights: &[f64]) -> Result<()> {
        if let Ok(complete) = Moments::new(self.complete(weights))
            && !complete.is_usable.contains(&false)
            && complete.sexes[0].total + complete.sexes[1].total >= self.table.columns as f64 + 5.0
            && let Some(column) = first_aliased(&complete.pooled())
        {
            return Err(Error::Aliased(column));
        }
        Ok(())
    }

    /// With `is_separate`, each sex's gaps are filled from its own covariance. `start` only saves time.
    pub fn moments(
        &self,
        weights: &[f64],
        is_separate: bool,
        start: Option<&Moments>,
        job: Job,
    ) -> Result<Moments> {
        let complete = self.complete(weights);
        if !self.has_gaps() {
            return Moments::new(complete);
        }
        let mut moments = self.available(&complete, weights)?;
        let size = self.table.columns as f64;
        let degrees = |sexes: &[Group; 2]| match is_separate {
            true => sexes[0].total.min(sexes[1].total) - 1.0,
            false => sexes[0].total + sexes[1].total - 2.0,
        };
        if is_separate && degrees(&moments.sexes) < ENOUGH * size {
            return self.moments(weights, false, start, job);
        }
        let pooled = moments.pooled();
        let variances = (0..self.table.columns)
            .map(|j| if moments.is_usable[j] { pooled[(j, j)] } else { 1.0 });
        let is_bounded = degrees(&complete) >= ENOUGH * size && !moments.is_usable.contains(&false);
        let prior = (size - degrees(&moments.sexes) / ENOUGH).max(1.0);
        let mut em = Em {
            sample: self,
            weights,
            complete,
            is_separate,
            variances: variances.collect(),
            ridge: if is_bounded { 0.0 } else { prior },
        };
        let start = start.filter(|start| start.converged);
        let first = [0, 1].map(|sex| {
            let (total, from) = (moments.sexes[sex].total, &start.unwrap_or(&moments).sexes[sex]);
            Group { total, mean: from.mean.clone(), scatter: &from.scatter * (total / from.total) }
        });
        let tolerance = TOLERANCES[usize::from(start.is_some())];
        let mut found = em.solve(first.clone(), tolerance, job)?;
        if found.is_none() {
            em.ridge = prior;
            found = em.solve(first, tolerance, job)?;
        }
        (moments.sexes, moments.converged) = found.ok_or(Error::Boundary)?;
        Ok(moments)
    }

    /// Each column's moments from the rows that have it, with no covariances.
    fn available(&self, complete: &[Group; 2], weights: &[f64]) -> Result<Moments> {
        let size = self.table.columns;
        let mut counts = complete.each_ref().map(|group| vec![group.total; size]);
        let of_sex = |sex: usize| {
            let Group { mut total, mut mean, scatter } = complete[sex].clone();
            let mut squares: Vec<f64> = (0..size).map(|j| scatter[(j, j)]).collect();
            for pattern in &self.gappy[sex] {
                for &row in pattern.rows.iter().filter(|&&row| weights[row] > 0.0) {
                    total += weights[row];
                    for &j in &pattern.observed {
                        let (value, before) = (self.table.row(row)[j], mean[j]);
                        counts[sex][j] += weights[row];
                        mean[j] += weights[row] / counts[sex][j] * (value - before);
                        squares[j] += weights[row] * (value - before) * (value - mean[j]);
                    }
                }
            }
            let scaled = Col::from_fn(size, |j| squares[j] * total / counts[sex][j].max(1.0));
            Group { total, mean, scatter: scaled.as_diagonal() * Mat::<f64>::identity(size, size) }
        };
        let mut moments = Moments::new([0, 1].map(of_sex))?;
        for (j, is_usable) in moments.is_usable.iter_mut().enumerate() {
            *is_usable &= counts[0][j] > 0.0 && counts[1][j] > 0.0;
        }
        Ok(Moments { counts, ..moments })
    }
}

impl Moments {
    /// Those of complete specimens.
    pub fn new(sexes: [Group; 2]) -> Result<Self> {
        let [female, male] = &sexes;
        if female.total.min(male.total) <= 0.0 {
            return Err(Error::OneSex);
        }
        let varies = |j: usize| {
            let variance =
                (female.scatter[(j, j)] + male.scatter[(j, j)]) / (female.total + male.total);
            Self::varies(variance, [female.mean[j], male.mean[j]])
        };
        Ok(Self {
            counts: sexes.each_ref().map(|group| vec![group.total; group.mean.len()]),
            is_usable: (0..female.mean.len()).map(varies).collect(),
            converged: true,
            sexes,
        })
    }

    pub fn varies(variance: f64, means: [f64; 2]) -> bool {
        variance.sqrt() > ROUNDING * means[0].abs().max(means[1].abs())
    }

    /// The unbiased covariance within the sexes.
    pub fn pooled(&self) -> Mat<f64> {
        let [female, male] = &self.sexes;
        (&female.scatter + &male.scatter) / (female.total + male.total - 2.0).max(1.0)
    }

    /// The mean of a population with this share of females.
    pub fn centre(&self, share: f64) -> Vec<f64> {
        let means = self.sexes[0].mean.iter().zip(&self.sexes[1].mean);
        means.map(|(female, male)| share * female + (1.0 - share) * male).collect()
    }
}

/// Some rows of a square matrix, and the same columns.
pub fn block(matrix: &Mat<f64>, kept: &[usize]) -> Mat<f64> {
    Mat::from_fn(kept.len(), kept.len(), |i, j| matrix[(kept[i], kept[j])])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fold_has_the_moments_of_its_own_rows_even_when_it_holds_out_all_the_variation() {
        // The second column is constant but for row 0.
        let row = |i: usize| [1e6 + (i as f64).sin(), if i == 0 { 1e9 } else { 0.1 }];
        let table = Table { values: (0..40).flat_map(row).collect(), columns: 2 };
        let male: Vec<bool> = (0..40).map(|row| row >= 20).collect();
        let sample = Sample::new(&table, &male);
        for held_out in [&[][..], &[0], &[3], &[2, 5, 7]] {
            let weights: Vec<f64> =
                (0..40).map(|row| f64::from(!held_out.contains(&row))).collect();
            let direct = Group::of(&table, &those(0..20, |row| weights[row] > 0.0), &weights);
            let [found, _] = sample.complete(&weights);
            let is_near = |a: f64, b: f64| (a - b).abs() <= 1e-8 * b.abs();
            assert!((0..2).all(|j| is_near(found.mean[j], direct.mean[j])));
            assert!((0..4).all(|at| is_near(
                found.scatter[(at / 2, at % 2)],
                direct.scatter[(at / 2, at % 2)]
            )));
        }
    }
}
