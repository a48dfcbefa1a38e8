//! Regression on a curve: its likelihoods, its posterior, and what follows from the draws.

pub(crate) mod hierarchy;
mod kernel;
mod least_squares;
mod likelihood;
mod model;
mod nls;
mod posterior;
mod predict;
mod random;

pub use least_squares::{CurveFit, LeastSquares};
pub use likelihood::{Component, Noise, Segment};
pub use model::{Model, ModelBuilder, Transform};
pub use nls::{Nls, fit_nls};
pub use posterior::Posterior;
pub use predict::{Predictor, Quantity, Reduction};
pub use random::{RandomFit, RandomPrediction, fit_random};

#[cfg(test)]
pub(crate) mod tests;
