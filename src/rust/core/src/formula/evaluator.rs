//! The values of one formula, where no gradient is needed.

use pulp::{Simd, WithSimd};

use super::{Expr, Program, Rows, Tape, TapeBuilder};
use crate::numerics::simd::{ARCH, Block, Span};

#[derive(Debug, Clone)]
pub struct Evaluator {
    tape: Tape,
    program: Program,
}

impl Evaluator {
    pub fn new(expr: &Expr, dimension: usize) -> Self {
        let mut tape = TapeBuilder::new(dimension);
        let program = tape.program(expr);
        Self { tape: tape.finish(), program }
    }

    pub fn values(&mut self, parameters: &[f64], rows: &Rows) -> Vec<f64> {
        self.set_parameters(parameters);
        ARCH.dispatch(AllRows(self, rows))
    }

    pub fn set_parameters(&mut self, parameters: &[f64]) {
        self.tape.forward(parameters);
    }

    /// The values for one block of rows, at the parameters last set.
    #[inline(always)]
    pub fn block<S: Simd>(&mut self, span: Span<S>, rows: &Rows, block: usize) -> &Block {
        self.program.forward(span, rows, block, &self.tape);
        self.program.result().0
    }
}

/// The values of formulas that use no column: a column for each formula, and a row for each point.
pub fn tabulate<'a>(
    formulas: &[Expr],
    points: impl IntoIterator<Item = &'a [f64]>,
) -> Vec<Vec<f64>> {
    let mut points = points.into_iter().peekable();
    let mut tape = TapeBuilder::new(points.peek().map_or(0, |point| point.len()));
    let slots: Vec<_> = formulas.iter().map(|formula| tape.scalar(formula)).collect();
    let mut tape = tape.finish();
    let mut columns = vec![Vec::new(); slots.len()];
    for point in points {
        tape.forward(point);
        columns.iter_mut().zip(&slots).for_each(|(column, &slot)| column.push(tape.value(slot)));
    }
    columns
}

struct AllRows<'a>(&'a mut Evaluator, &'a Rows);

impl WithSimd for AllRows<'_> {
    type Output = Vec<f64>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Vec<f64> {
        let Self(evaluator, rows) = self;
        let mut values = Vec::with_capacity(rows.count());
        for block in 0..rows.block_count() {
            let len = rows.block_len(block);
            values.extend_from_slice(&evaluator.block(Span::new(simd, len), rows, block).0[..len]);
        }
        values
    }
}
