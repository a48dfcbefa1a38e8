//! Linear, generalised linear and nonlinear mixed models.
//!
//! The linear predictor is offset + Xβ + ZΛu, with u standard normal and G = ΛΛ' the covariance of a
//! level's effects. Everything rests on one sparse factor, of A = Λ'Z'WZΛ + I. The entries of A⁻¹ on
//! A's own pattern give exact gradients in G, so a fit takes a handful of scoring steps.

mod blocks;
mod curve;
mod design;
mod effects;
mod family;
mod fit;
mod generalised;
mod identify;
mod information;
mod inspect;
mod kenward_roger;
mod likelihood;
mod linear;
mod mode;
mod nonlinear;
mod profile;
mod quadrature;
mod report;
mod search;
mod starts;
mod structure;
mod system;
#[cfg(test)]
mod tests;
mod traces;

pub use design::{Estimates, Model};
pub use fit::{Deleting, Fitted, Fitting, Refitting, fit, fit_without_each, refit};
pub use inspect::{Inspecting, Inspection, covariance_derivatives, inspect};
pub use kenward_roger::{Adjusted, kenward_roger};
pub use profile::{Profiling, profile};
pub use report::Fit;
