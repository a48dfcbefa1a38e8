//! Rows that copy earlier ones more often than rounding could explain.
//!
//! By chance, a pair of rows agrees in each column about as often as that column's values do.
//! Correlation between the columns multiplies that by one over the root of its determinant.

use faer::Mat;
use serde::Deserialize;
use statrs::function::gamma::gamma_lr;

use crate::numerics::stats::{mean, variance};

/// Fewer values than this make a column a score or a label, whose ties say nothing.
const LEAST_VALUES: usize = 12;
/// Sizes heap, and curves bend, so chance gets this many times its due.
const ALLOWANCE: f64 = 10.0;
const SIGNIFICANCE: f64 = 0.01;

#[derive(Deserialize)]
pub struct Table {
    pub columns: Vec<Vec<f64>>,
    /// Whether each column is a quantity, and not the codes of labels.
    pub is_number: Vec<bool>,
}

pub fn copied_rows(table: &Table) -> Vec<usize> {
    let count = table.columns.first().map_or(0, Vec::len);
    let hash = |row: usize| {
        let mix = |hash: u64, column: &Vec<f64>| {
            (hash ^ column[row].to_bits()).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(29)
        };
        table.columns.iter().fold(0, mix)
    };
    let mut keyed: Vec<(u64, usize)> = (0..count).map(|row| (hash(row), row)).collect();
    keyed.sort_unstable();
    let is_same = |a: &(u64, usize), b: &(u64, usize)| {
        a.0 == b.0 && table.columns.iter().all(|column| column[a.1] == column[b.1])
    };
    let runs: Vec<&[(u64, usize)]> = keyed.chunk_by(is_same).collect();
    let mut copies: Vec<usize> =
        runs.iter().flat_map(|run| &run[1..]).map(|&(_, row)| row).collect();
    copies.sort_unstable();

    // A table that was stacked on itself has no row that stands alone.
    let least = runs.iter().map(|run| run.len()).min().unwrap_or(1);
    let is_stacked =
        runs.len() >= LEAST_VALUES && least > 1 && runs.iter().all(|run| run.len() % least == 0);
    let is_complete = |&row: &usize| table.columns.iter().all(|column| column[row].is_finite());
    let tied: f64 =
        runs.iter().filter(|run| is_complete(&run[0].1)).map(|run| pairs(run.len())).sum();
    let is_beyond_chance = || {
        let expected = chance_ties(table, &(0..count).filter(is_complete).collect::<Vec<_>>());
        expected.is_some_and(|expected| gamma_lr(tied, ALLOWANCE * expected) < SIGNIFICANCE)
    };
    if is_stacked || (tied > 0.0 && is_beyond_chance()) { copies } else { Vec::new() }
}

fn pairs(count: usize) -> f64 {
    0.5 * count as f64 * (count as f64 - 1.0)
}

/// The pairs of some rows that should agree in every quantity, if there is any to judge by.
fn chance_ties(table: &Table, rows: &[usize]) -> Option<f64> {
    let (mut shares, mut scores) = (Vec::new(), Vec::<Vec<f64>>::new());
    for (column, _) in
        table.columns.iter().zip(&table.is_number).filter(|(_, is_number)| **is_number)
    {
        let values: Vec<f64> = rows.iter().map(|&row| column[row]).collect();
        let mut bits: Vec<u64> = values.iter().map(|value| value.to_bits()).collect();
        bits.sort_unstable();
        let counts: Vec<usize> = bits.chunk_by(u64::eq).map(<[u64]>::len).collect();
        if counts.len() > LEAST_VALUES {
            shares.push(counts.into_iter().map(pairs).sum::<f64>() / pairs(rows.len()));
            let (centre, scale) =
                (mean(&values), (variance(&values) * (rows.len() - 1) as f64).sqrt());
            scores.push(values.iter().map(|value| (value - centre) / scale).collect());
        }
    }
    let rarest = shares.iter().copied().reduce(f64::min)?;
    let scores = Mat::from_fn(rows.len(), scores.len(), |i, j| scores[j][i]);
    let determinant = (scores.transpose() * &scores).determinant().max(1e-300);
    let share = rarest.min(shares.iter().product::<f64>() / determinant.sqrt());
    Some((pairs(rows.len()) * share).max(1e-300)).filter(|expected| expected.is_finite())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table(rows: impl Iterator<Item = usize> + Clone, step: f64) -> Table {
        let column = |rate: f64| {
            rows.clone().map(|i| ((rate * i as f64).sin() / step).round() + 0.0).collect()
        };
        Table { columns: vec![column(1.3), column(7.7)], is_number: vec![true; 2] }
    }

    #[test]
    fn copies_are_told_from_rounding() {
        assert_eq!(copied_rows(&table((0..100).chain([3, 7]), 1e-6)), [100, 101]);
        assert!(copied_rows(&table(0..500, 0.1)).is_empty());
        assert_eq!(copied_rows(&table((0..500).chain(0..500), 0.1)).len().min(500), 500);
        assert!(copied_rows(&table(0..0, 0.1)).is_empty());
    }
}
