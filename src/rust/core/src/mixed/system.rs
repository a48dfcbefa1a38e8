//! The penalised least-squares equations of a mixed model, factored.

use faer::linalg::solvers::{Llt, Solve};
use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::{ColRef, Mat, MatMut, Par, Side};

use super::design::{Design, Term, to_vec};
use super::effects::{PerFactor, map_columns};
use super::structure::trace_with;
use crate::numerics::dense::{congruence, eigen};
use crate::numerics::optimise::definite_factor;
use crate::numerics::sparse::Cholesky;

/// A difference that keeps less than this share of its terms is worked out again from the rows.
pub const CANCELLED: f64 = 1e-5;

/// The relative covariance factor Λ (Bates et al. 2015), as each term's eigenvectors times the roots of its eigenvalues.
///
/// No eigenvalue is quite zero, so Λ can be inverted, and the gradient in G is known even at the
/// boundary, where the gradient in Λ vanishes.
pub struct RelativeFactor {
    pub matrix: PerFactor,
    pub transposed: PerFactor,
    pub inverse: PerFactor,
    /// The parameters of the covariances.
    pub point: Vec<f64>,
}

impl RelativeFactor {
    const LEAST_VARIANCE: f64 = 1e-18;

    pub fn new(design: &Design, point: &[f64]) -> Self {
        let (mut matrix, mut inverse) = (design.zeros(), design.zeros());
        for term in &design.terms {
            let (values, vectors) = eigen(term.covariance(point).as_ref());
            let first = term.columns.start;
            for (j, value) in values.iter().enumerate() {
                let sd = value.max(Self::LEAST_VARIANCE).sqrt();
                for (i, entry) in vectors.col_as_slice(j).iter().enumerate() {
                    matrix[term.factor][(first + i, first + j)] = entry * sd;
                    inverse[term.factor][(first + j, first + i)] = entry / sd;
                }
            }
        }
        let transposed = matrix.iter().map(|matrix| matrix.transpose().to_owned()).collect();
        Self { matrix, transposed, inverse, point: point[..design.cone.size()].to_vec() }
    }

    /// Turns derivatives in E, where G = Λ(I + E)Λ', into each term's symmetric gradient in G.
    pub fn in_covariances(&self, design: &Design, partials: &PerFactor) -> Vec<Mat<f64>> {
        let convert = |term: &Term| congruence(term.corner(&self.inverse), term.corner(partials));
        design.terms.iter().map(convert).collect()
    }

    /// The same derivatives, as the start of a gradient.
    pub fn gradient(&self, design: &Design, partials: &PerFactor) -> Vec<f64> {
        let partials = self.in_covariances(design, partials);
        let mut gradient = Vec::with_capacity(self.point.len());
        for (term, in_g) in design.terms.iter().zip(partials) {
            let derivatives = term.derivatives(&self.point);
            gradient.extend(derivatives.iter().map(|entries| trace_with(in_g.as_ref(), entries)));
        }
        gradient
    }
}

/// A = Λ'Z'WZΛ + I
pub struct System<'a> {
    /// A - I
    pub scaled: Vec<f64>,
    pub cholesky: Cholesky<'a>,
}

impl<'a> System<'a> {
    /// `cross` is Z'WZ. Gives `None` unless A is positive definite.
    pub fn new(design: &'a Design, root: &RelativeFactor, cross: &[f64]) -> Option<Self> {
        let scaled = design.blocks.sandwich(&root.transposed, cross);
        let cholesky = design.pattern.factor_plus_identity(&scaled)?;
        Some(Self { scaled, cholesky })
    }

    pub fn solve(&self, mut right: Vec<f64>) -> Vec<f64> {
        let size = right.len();
        self.cholesky.solve_in_place(MatMut::from_column_major_slice_mut(&mut right, size, 1));
        right
    }
}

/// Z'WX and X'WX
pub struct FixedCross {
    pub with_effects: Mat<f64>,
    pub with_itself: Mat<f64>,
}

impl FixedCross {
    pub fn new(design: &Design, weights: &[f64]) -> Self {
        let (x, effects) = (design.x(), design.effects());
        let weighted = weigh(x, weights);
        Self {
            with_effects: map_columns(&weighted, effects.size(), |column| effects.gather(column)),
            with_itself: x.transpose() * weighted,
        }
    }
}

fn weigh(matrix: &Mat<f64>, weights: &[f64]) -> Mat<f64> {
    ColRef::from_slice(weights).as_diagonal() * matrix
}

/// The equations for β, once u is eliminated.
pub struct Fixed {
    /// B = A⁻¹Λ'Z'WX: the conditional modes of u, with each column of X as the response.
    pub modes_of_x: Mat<f64>,
    /// X'WX - X'WZΛB, the precision of β.
    pub precision: Mat<f64>,
    pub factor: Llt<f64>,
}

impl Fixed {
    pub fn new(
        design: &Design,
        root: &RelativeFactor,
        system: &System,
        cross: &FixedCross,
        weights: &[f64],
    ) -> Option<Self> {
        let effects = design.effects();
        let scale = |column: &[f64]| effects.transform(&root.transposed, column);
        let scaled = map_columns(&cross.with_effects, effects.size(), scale);
        let mut modes_of_x = scaled.clone();
        system.cholesky.solve_in_place(modes_of_x.as_mut());
        let mut precision = &cross.with_itself - scaled.transpose() * &modes_of_x;
        let kept = |j: usize| precision[(j, j)] / cross.with_itself[(j, j)];
        if (0..precision.nrows()).any(|j| kept(j) < CANCELLED) {
            let rest = partial_residuals(design, root, &modes_of_x);
            precision =
                rest.transpose() * weigh(&rest, weights) + modes_of_x.transpose() * &modes_of_x;
        }
        let factor = precision.llt(Side::Lower).ok().or_else(|| definite_factor(&precision))?;
        Some(Self { modes_of_x, precision, factor })
    }

    /// Solves the joint equations for (u, β), given their two right-hand sides.
    pub fn solve(&self, system: &System, for_u: &[f64], for_beta: &[f64]) -> (Vec<f64>, Vec<f64>) {
        let reduced =
            ColRef::from_slice(for_beta) - self.modes_of_x.transpose() * ColRef::from_slice(for_u);
        let beta = self.factor.solve(reduced);
        let u = ColRef::from_slice(&system.solve(for_u.to_vec())) - &self.modes_of_x * &beta;
        (to_vec(&u), to_vec(&beta))
    }

    /// Rescales each row r so that its squared length is r (precision)⁻¹ r'.
    pub fn whiten(&self, mut rows: Mat<f64>) -> Mat<f64> {
        solve_lower_triangular_in_place(self.factor.L(), rows.as_mut().transpose_mut(), Par::Seq);
        rows
    }
}

/// X - ZΛB
pub fn partial_residuals(
    design: &Design,
    root: &RelativeFactor,
    modes_of_x: &Mat<f64>,
) -> Mat<f64> {
    let (effects, mut rest) = (design.effects(), -design.x());
    for j in 0..rest.ncols() {
        let effects_of_x = effects.transform(&root.matrix, modes_of_x.col_as_slice(j));
        effects.add_to(rest.col_as_slice_mut(j), &effects_of_x);
    }
    rest *= -1.0;
    rest
}
