//! Finding the rows that repeat, so that each is worked on once.

use std::collections::HashMap;

pub struct Distinct {
    /// The first row of each kind.
    pub firsts: Vec<usize>,
    /// Each row's kind.
    pub kinds: Vec<usize>,
}

impl Distinct {
    /// Rows are alike if they have the same `key(row, column)` in every column.
    pub fn new(rows: usize, columns: usize, key: impl Fn(usize, usize) -> u64) -> Self {
        let width = columns.max(1);
        let mut keys = vec![0; rows * width];
        for column in 0..columns {
            (0..rows).for_each(|row| keys[row * width + column] = key(row, column));
        }
        let (mut known, mut firsts) = (HashMap::new(), Vec::new());
        let kind = |(row, key)| {
            *known.entry(key).or_insert_with(|| {
                firsts.push(row);
                firsts.len() - 1
            })
        };
        let kinds = keys.chunks_exact(width).enumerate().map(kind).collect();
        Self { firsts, kinds }
    }

    /// The total of some weights for each kind.
    pub fn totals(&self, weights: &[f64]) -> Vec<f64> {
        let mut totals = vec![0.0; self.firsts.len()];
        self.kinds.iter().zip(weights).for_each(|(&kind, weight)| totals[kind] += weight);
        totals
    }

    /// Gives each row its kind's value.
    pub fn spread<T: Clone>(&self, values: &[T]) -> Vec<T> {
        self.kinds.iter().map(|&kind| values[kind].clone()).collect()
    }
}
