//! Draws of the quantities that users see.

use crate::formula::{Expr, tabulate};
use crate::mcmc::Draw;

#[derive(Debug, Clone)]
pub struct Posterior {
    /// A column for each quantity, one chain after another.
    pub columns: Vec<Vec<f64>>,
    pub draws: Vec<Draw>,
}

impl Posterior {
    pub fn new(draws: Vec<Draw>, quantities: &[Expr]) -> Self {
        let columns = tabulate(quantities, draws.iter().map(|draw| &*draw.point));
        Self { columns, draws }
    }
}
