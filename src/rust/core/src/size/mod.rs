//! Adults' measurements, apart from the mixture, which is the [`growth`](crate::growth) model with a flat curve.
//!
//! `covariance` and `overall` turn a table with gaps into one size for each specimen, and `ratios` shares the
//! dimorphism out again. `classic` and `geometric` are the published estimators, and `contrast` compares taxa.

mod classic;
mod contrast;
mod covariance;
mod geometric;
mod overall;
mod ratios;

pub use classic::{Classic, estimate_classic};
pub use contrast::{Contrasting, contrast_taxa};
pub use geometric::{Geometric, estimate_geometric};
pub use overall::{Overall, Placing, Proportions, Sizing, fit_overall_sizes, place_specimens};
pub use ratios::{Sharing, measurement_ratios};

/// The logs of each measurement. A gap is infinite.
type Logs = Vec<Vec<f64>>;

#[cfg(test)]
mod tests;
