//! Geometric morphometrics.
