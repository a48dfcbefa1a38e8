//! The values of one formula, where no gradient is needed.

use pulp::{Simd, WithSimd};

use super::{Expr, Program, Rows, Tape, TapeBuilder};
use crate::numerics::simd::{ARCH, Span};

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
        self.tape.forward(parameters);
        ARCH.dispatch(AllRows(self, rows))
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
        let Self(Evaluator { tape, program }, rows) = self;
        let mut values = Vec::with_capacity(rows.count());
        for block in 0..rows.block_count() {
            let len = rows.block_len(block);
            program.forward(Span::new(simd, len), rows, block, tape);
            values.extend_from_slice(&program.result().0.0[..len]);
        }
        values
    }
}
