//! Growth curves, and the dimorphism between those of two sexes.

mod candidate;
mod classic;
mod curve;
mod hypothesis;
mod mixture;
mod pooled;
mod rivals;
mod sample;
mod shared;
mod study;
mod weights;

pub use candidate::Weighed;
pub use classic::{Classic, estimate_classic};
pub use curve::{Builtin, Curve};
pub use hypothesis::Claim;
pub use mixture::{Mixture, MixtureFit, fit_mixture};
pub use pooled::{PooledFit, fit_curve};
pub use sample::{Sample, Specimens};
pub use study::{Study, Verdict, run_study};

#[cfg(test)]
mod tests;
