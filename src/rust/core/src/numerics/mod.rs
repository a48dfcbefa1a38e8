//! Vector maths, linear algebra, optimisation and small statistics, shared by every family.

pub mod cone;
pub mod dense;
pub mod differences;
pub mod optimise;
pub mod scoring;
pub mod simd;
pub mod sparse;
pub mod special;
pub mod stats;
