//! Sampling a posterior, and judging the draws.

mod diagnostics;
mod evidence;
mod gaussian;
mod mode;
mod nuts;
mod prior;

pub use diagnostics::{Health, Summary, summarise};
pub use evidence::log_evidence;
pub use mode::{Mode, find_modes};
pub use nuts::{Draw, Sampling, sample};
pub use prior::{Distribution, Prior, PriorDensity};

/// A log density on all of R^d. Each thread works on its own clone.
pub trait Density: Clone + Send + Sync {
    fn dimension(&self) -> usize;

    /// The log density, which is not finite where the model is undefined, and its gradient.
    fn log_density(&mut self, point: &[f64], gradient: &mut [f64]) -> f64;
}

#[cfg(test)]
mod tests;
