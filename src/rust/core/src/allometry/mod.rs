//! Regression in which distorted specimens scatter more than the rest (Wynd et al. 2021).
//!
//! A random deviation for each distorted specimen comes to the same as a second, larger residual
//! variance. Two small cross-product matrices then hold all that the data say, and the one unknown is
//! the ratio of the undistorted to the distorted sd, from 0 to 1.

mod inference;
mod moments;
mod resample;

pub use inference::{Inferring, infer};
pub use resample::{Resampling, resample};
