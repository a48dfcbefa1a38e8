//! Formulas, evaluated and differentiated without a compiler.
//!
//! An [`Expr`] is lowered in two parts. What depends on parameters alone goes on a [`Tape`] and is
//! worked out once for each parameter vector. What depends on the data becomes a [`Program`] of
//! vectorised steps. Both run backwards for the gradient.

mod evaluator;
mod expr;
mod lower;
mod program;
mod rows;
mod tape;

pub use evaluator::{Evaluator, tabulate};
pub use expr::{Expr, Function, Operator};
pub use program::Program;
pub use rows::Rows;
pub use tape::{Slot, Tape, TapeBuilder};
