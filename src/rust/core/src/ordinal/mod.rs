//! Multivariate ordinal regression by pairwise likelihood.
//!
//! A score is the interval, between two cuts, that a latent variable falls in. Every cut, log sd and
//! Fisher z of a correlation is linear in the parameters and the covariates, so that one [`model::Form`]
//! expresses any constraint, fixed value, offset or error structure that R can describe.

mod barrier;
mod cases;
mod fit;
mod identify;
mod likelihood;
mod model;
mod predict;
#[cfg(test)]
mod tests;
mod unseen;

pub use cases::Layout;
pub use fit::{Estimate, Fitting, Outcome, Settings, estimate, fit};
pub use model::Model;
pub use predict::{
    Joint, Predicting, Rectangles, joint, latent, latent_jacobian, modes, rectangles,
};
