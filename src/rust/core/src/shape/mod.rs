//! Geometric morphometrics: alignment, sliding, missing landmarks, meshes, and the analyses of aligned shapes.
//!
//! A point always has three coordinates, of which the last is zero in two dimensions.

mod align;
mod anova;
mod contrasts;
mod cva;
mod linear;
pub mod mesh;
mod missing;
mod modularity;
mod pca;
mod pls;
mod procrustes;
mod rrpp;
mod sample;
mod signal;
mod slide;
mod spline;
mod suspects;
mod symmetry;
mod tangents;
#[cfg(test)]
mod tests;
mod wild;

pub use align::{AlignSettings, Aligned, Frame, PlaceRequest, align, place};
pub use anova::{Anova, Table, anova};
pub use contrasts::{Comparisons, ContrastRequest, contrast};
pub use cva::{Canonical, CvaRequest, cva};
pub use modularity::{Modularity, ModularityRequest, modularity};
pub use pca::{Ordination, PcaRequest, pca};
pub use pls::{Covariation, PlsRequest, pls};
pub use sample::Sample;
pub use signal::{Ancestry, Signal, SignalRequest, ancestry, signal};
pub use spline::{WarpRequest, Warped, warp};
pub use suspects::{Norms, Suspect};
pub use symmetry::{Symmetry, SymmetryRequest, symmetry};

type Point = nalgebra::Vector3<f64>;
type Turn = nalgebra::Matrix3<f64>;
