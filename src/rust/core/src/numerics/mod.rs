//! Vector maths, optimisation and small statistics, shared by every family.

pub mod optimise;
pub mod simd;
pub mod stats;
