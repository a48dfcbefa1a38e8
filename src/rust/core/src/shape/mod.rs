//! Geometric morphometrics: alignment, sliding, missing landmarks and permutation tests.
//!
//! A point always has three coordinates, of which the last is zero in two dimensions.

mod align;
mod anova;
mod missing;
mod pca;
mod procrustes;
mod sample;
mod slide;
mod spline;
mod suspects;
mod tangents;
#[cfg(test)]
mod tests;

pub use align::{Aligned, Aligning, Frame, Placing, align, place};
pub use anova::{Table, Testing, anova};
pub use pca::{Ordinating, Ordination, ordinate};
pub use sample::Sample;
pub use spline::{Warped, Warping, warp};
pub use suspects::{Norms, Suspect};

type Point = nalgebra::Vector3<f64>;
type Turn = nalgebra::Matrix3<f64>;
