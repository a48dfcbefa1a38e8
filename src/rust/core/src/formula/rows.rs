//! Columns of data, laid out for vector instructions.

use crate::numerics::simd::{BLOCK_ROWS, Block};

#[derive(Debug, Clone)]
pub struct Rows {
    len: usize,
    columns: Vec<Vec<Block>>,
    /// One for a real row and zero for padding, which repeats a real row and so stays finite.
    presence: Vec<Block>,
}

impl Rows {
    pub fn new<'a>(len: usize, columns: impl IntoIterator<Item = &'a [f64]>) -> Self {
        let split = |column: &[f64]| {
            assert_eq!(column.len(), len, "columns differ in length");
            Block::split(column, column.last().copied().unwrap_or(0.0))
        };
        Self {
            len,
            columns: columns.into_iter().map(split).collect(),
            presence: Block::split(&vec![1.0; len], 0.0),
        }
    }

    pub fn set_column(&mut self, column: usize, values: &[f64]) {
        self.columns[column] = Block::split(values, values.last().copied().unwrap_or(0.0));
    }

    pub fn count(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn block_count(&self) -> usize {
        self.presence.len()
    }

    /// The number of real rows in a block.
    #[inline(always)]
    pub fn block_len(&self, block: usize) -> usize {
        BLOCK_ROWS.min(self.len - block * BLOCK_ROWS)
    }

    #[inline(always)]
    pub fn column(&self, column: usize, block: usize) -> &Block {
        &self.columns[column][block]
    }

    #[inline(always)]
    pub fn column_mut(&mut self, column: usize, block: usize) -> &mut Block {
        &mut self.columns[column][block]
    }

    #[inline(always)]
    pub fn presence(&self, block: usize) -> &Block {
        &self.presence[block]
    }
}
