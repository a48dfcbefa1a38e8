//! EM for the multivariate normal (Little and Rubin, chapter 11), hastened by Varadhan and Roland's squared
//! extrapolation.

use faer::linalg::solvers::DenseSolveCore;
use faer::{ColRef, Mat, Side};

use super::{Group, Sample, block};
use crate::classify::table::{Pattern, Table};
use crate::numerics::dense::{add_scaled, dot};
use crate::{Job, Result};

const MOST_CYCLES: usize = 150;

/// The distribution of some columns of a normal vector, given the others.
pub struct Gaps<'a> {
    precision: &'a Mat<f64>,
    missing: &'a [usize],
    pub covariance: Mat<f64>,
}

impl<'a> Gaps<'a> {
    pub fn new(precision: &'a Mat<f64>, missing: &'a [usize]) -> Option<Self> {
        let covariance = block(precision, missing).llt(Side::Lower).ok()?.inverse();
        Some(Self { precision, missing, covariance })
    }

    /// Puts their expected values in the missing columns of a row, from a population with this mean.
    pub fn fill(&self, row: &mut [f64], mean: &[f64]) {
        self.missing.iter().for_each(|&j| row[j] = mean[j]);
        let deviation: Vec<f64> = row.iter().zip(mean).map(|(value, mean)| value - mean).collect();
        let mut shifts = vec![0.0; self.missing.len()];
        for (at, &j) in self.missing.iter().enumerate() {
            let gradient = dot(self.precision.col_as_slice(j), &deviation);
            add_scaled(&mut shifts, -gradient, self.covariance.col_as_slice(at));
        }
        self.missing.iter().zip(shifts).for_each(|(&j, shift)| row[j] += shift);
    }
}

pub struct Em<'a> {
    pub sample: &'a Sample<'a>,
    pub weights: &'a [f64],
    pub complete: [Group; 2],
    pub is_separate: bool,
    /// With few complete rows the likelihood has no bound. So `ridge` specimens are imagined, with
    /// these variances and no correlation.
    pub variances: Vec<f64>,
    pub ridge: f64,
}

impl Em<'_> {
    fn covariance(&self, groups: &[Group]) -> Mat<f64> {
        let total = groups.iter().map(|group| group.total).sum::<f64>() + self.ridge;
        Mat::from_fn(self.variances.len(), self.variances.len(), |i, j| {
            let imagined = if i == j { self.ridge * self.variances[j] } else { 0.0 };
            (groups.iter().map(|group| group.scatter[(i, j)]).sum::<f64>() + imagined) / total
        })
    }

    /// Gives `None` where a covariance is not positive definite, or the job is cancelled.
    fn step(&self, now: &[Group; 2], job: Job) -> Option<[Group; 2]> {
        let precision = |groups| Some(self.covariance(groups).llt(Side::Lower).ok()?.inverse());
        let female = precision(if self.is_separate { &now[..1] } else { now })?;
        let male = if self.is_separate { &precision(&now[1..])? } else { &female };
        Some([
            self.expected(0, &now[0].mean, &female, job)?,
            self.expected(1, &now[1].mean, male, job)?,
        ])
    }

    fn expected(&self, sex: usize, mean: &[f64], precision: &Mat<f64>, job: Job) -> Option<Group> {
        let (table, size) = (self.sample.table, mean.len());
        let mut filled = Table { values: Vec::new(), columns: size };
        let (mut weights, mut unseen) = (Vec::new(), Mat::<f64>::zeros(size, size));
        for Pattern { missing, rows, .. } in &self.sample.gappy[sex] {
            job.check().ok()?;
            let total: f64 = rows.iter().map(|&row| self.weights[row]).sum();
            if total == 0.0 {
                continue;
            }
            let gaps = Gaps::new(precision, missing)?;
            for &row in rows.iter().filter(|&&row| self.weights[row] > 0.0) {
                filled.values.extend(table.row(row));
                gaps.fill(filled.row_mut(weights.len()), mean);
                weights.push(self.weights[row]);
            }
            for (at, &j) in missing.iter().enumerate() {
                let (unseen, added) =
                    (unseen.col_as_slice_mut(j), gaps.covariance.col_as_slice(at));
                missing.iter().zip(added).for_each(|(&i, added)| unseen[i] += total * added);
            }
        }
        let rows: Vec<usize> = (0..weights.len()).collect();
        let mut group = Group::of(&filled, &rows, &weights).merged(&self.complete[sex]);
        group.scatter += unseen;
        Some(group)
    }

    /// The limit of the steps, and whether it was reached.
    pub fn solve(
        &self,
        mut now: [Group; 2],
        tolerance: f64,
        job: Job,
    ) -> Result<Option<([Group; 2], bool)>> {
        let (mut longest, mut last_move) = (4.0, f64::INFINITY);
        for _ in 0..MOST_CYCLES {
            let steps = self.step(&now, job).and_then(|once| {
                let factor = self.covariance(&once).llt(Side::Lower).ok()?;
                Some((self.step(&once, job)?, once, factor))
            });
            job.check()?;
            let Some((twice, once, factor)) = steps else { return Ok(None) };
            let blend = |shares| blended([&now, &once, &twice], shares);
            let [moved, second_difference] = [[0.0, -1.0, 1.0], [1.0, -2.0, 1.0]]
                .map(|shares| size_of(blend(shares), factor.L()));
            // About 1 / (1 - rate): the distance to the limit, in steps.
            let reach = (size_of(blend([-1.0, 1.0, 0.0]), factor.L()) / second_difference).max(1.0);
            if moved < 1e-12 || moved * reach < tolerance {
                return Ok(Some((twice, true)));
            }
            longest = if moved < last_move { 2.0 * longest } else { f64::max(longest / 8.0, 1.0) };
            last_move = moved;
            let leap = reach.min(longest);
            let leapt = blend([(1.0 - leap).powi(2), 2.0 * leap * (1.0 - leap), leap * leap]);
            now = self.step(&leapt, job).unwrap_or_else(|| {
                longest = f64::max(leap / 8.0, 1.0);
                twice
            });
        }
        Ok(Some((now, false)))
    }
}

fn blended(states: [&[Group; 2]; 3], shares: [f64; 3]) -> [Group; 2] {
    [0, 1].map(|sex| {
        let size = states[0][sex].mean.len();
        let (mut mean, mut scatter) = (vec![0.0; size], Mat::zeros(size, size));
        for (state, share) in states.iter().zip(shares) {
            add_scaled(&mut mean, share, &state[sex].mean);
            scatter += &state[sex].scatter * share;
        }
        Group { total: states[0][sex].total, mean, scatter }
    })
}

/// The size of a change in the moments, whatever the units and correlations: L L' is the covariance.
fn size_of(change: [Group; 2], factor: faer::MatRef<f64>) -> f64 {
    let square = |Group { total, mean, mut scatter }| {
        let mut mean = ColRef::from_slice(&mean).to_owned();
        factor.solve_lower_triangular_in_place(&mut mean);
        factor.solve_lower_triangular_in_place(&mut scatter);
        factor.solve_lower_triangular_in_place(scatter.transpose_mut());
        mean.squared_norm_l2() + scatter.squared_norm_l2() / (total * total)
    };
    change.map(square).iter().sum::<f64>().sqrt()
}
