//! Rows of numbers, some of them missing.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::numerics::distinct::Distinct;

#[derive(Clone, Deserialize)]
pub struct Table {
    /// One row after another, with infinity for a missing value.
    pub values: Vec<f64>,
    pub columns: usize,
}

/// Some rows that lack the same columns.
pub struct Pattern {
    pub observed: Vec<usize>,
    pub missing: Vec<usize>,
    pub rows: Vec<usize>,
    /// Where each row stands among those that were sorted into patterns.
    pub places: Vec<usize>,
}

impl Table {
    pub fn row(&self, row: usize) -> &[f64] {
        &self.values[row * self.columns..][..self.columns]
    }

    pub fn row_mut(&mut self, row: usize) -> &mut [f64] {
        &mut self.values[row * self.columns..][..self.columns]
    }

    pub fn first_columns(&self, columns: usize) -> Self {
        let values = self.values.chunks_exact(self.columns).flat_map(|row| &row[..columns]);
        Self { values: values.copied().collect(), columns }
    }

    pub fn has(&self, row: usize, columns: &[usize]) -> bool {
        let row = self.row(row);
        columns.iter().all(|&column| row[column].is_finite())
    }

    /// Those of some rows that repeat, by their places among them.
    pub fn distinct(&self, rows: &[usize]) -> Distinct {
        Distinct::new(rows.len(), self.columns, |at, column| self.row(rows[at])[column].to_bits())
    }

    pub fn patterns(&self, rows: &[usize]) -> Vec<Pattern> {
        let (mut complete, mut gappy) = (Vec::with_capacity(rows.len()), BTreeMap::new());
        for (place, &row) in rows.iter().enumerate() {
            let row = self.row(row);
            if row.iter().sum::<f64>().is_finite() {
                complete.push(place);
            } else {
                let missing: Vec<usize> = (0..row.len()).filter(|&j| !row[j].is_finite()).collect();
                gappy.entry(missing).or_insert_with(Vec::new).push(place);
            }
        }
        let pattern = |(missing, places): (Vec<usize>, Vec<usize>)| Pattern {
            observed: (0..self.columns).filter(|j| missing.binary_search(j).is_err()).collect(),
            rows: places.iter().map(|&place| rows[place]).collect(),
            missing,
            places,
        };
        let complete = Some((Vec::new(), complete)).filter(|(_, places)| !places.is_empty());
        complete.into_iter().chain(gappy).map(pattern).collect()
    }

    /// A value for each of `rows`, from a function that values those of one pattern.
    pub fn by_pattern<T: Clone + Default>(
        &self,
        rows: &[usize],
        mut values: impl FnMut(&Pattern) -> crate::Result<Vec<T>>,
    ) -> crate::Result<Vec<T>> {
        let mut all = vec![T::default(); rows.len()];
        for pattern in self.patterns(rows) {
            for (value, &place) in values(&pattern)?.into_iter().zip(&pattern.places) {
                all[place] = value;
            }
        }
        Ok(all)
    }
}
