//! Regression in which distorted specimens scatter more than the rest (Wynd et al. 2021), in both
//! measurements, and in which species may be related.
//!
//! `?"allometry-model"` has the equations. Given a few ratios, the `scatter`, the model is generalised least
//! squares. `sample` lays the rows out, `products` gives their weighted cross-products for any scatter, and `line`
//! solves those. `inference` and `resample` then average the lines over the scatter's posterior.

mod inference;
mod line;
mod mixture;
mod products;
mod resample;
mod sample;
mod scatter;
mod simulate;

pub use inference::{Inference, Inferring, infer};
pub use resample::{Resampling, resample};
pub use simulate::{Simulating, simulate};

#[cfg(test)]
mod tests;
