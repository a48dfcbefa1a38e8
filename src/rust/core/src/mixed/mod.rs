//! Linear and generalised linear mixed models.
//!
//! The linear predictor is offset + Xβ + ZΛu, with u standard normal and G = ΛΛ' the covariance of a
//! level's effects. Everything rests on one sparse factor, of A = Λ'Z'WZΛ + I. The entries of A⁻¹ on
//! A's own pattern give exact gradients in G, so a fit takes a handful of scoring steps.

mod blocks;
mod design;
mod effects;
mod family;
mod fit;
mod generalised;
mod identify;
mod information;
mod inspect;
mod likelihood;
mod linear;
mod mode;
mod profile;
mod quadrature;
mod system;
#[cfg(test)]
mod tests;

pub use design::{Estimates, Model};
pub use fit::{Fit, Fitted, Fitting, Refitting, fit, refit};
pub use inspect::{Inspecting, Inspection, covariance_slopes, inspect};
pub use profile::{Profiling, profile};
