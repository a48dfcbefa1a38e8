#![allow(non_snake_case, non_upper_case_globals)]
impl crate::Error {
    pub const Crowded: Self = Self::Boundary;
    pub fn NoSize(i: usize) -> Self {
        Self::EmptyTerm(i)
    }
    pub fn Fragment(i: usize) -> Self {
        Self::EmptyTerm(i)
    }
    pub fn Lopsided(i: usize) -> Self {
        Self::LikeResidual(i)
    }
    pub fn Unplaced(i: usize) -> Self {
        Self::LikeFixed(i)
    }
}
