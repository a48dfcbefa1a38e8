//! The curvature of a deviance in the covariances, at the cost of one solve for each parameter.
//!
//! Fisher's information is tr(P V_r P V_s), which needs all of A⁻¹. The average information
//! (Gilmour, Thompson and Cullis 1995) puts the data in place of the trace: y'P V_r P V_s P y. That is
//! poor far from the optimum, where the predicted effects have the wrong spread. Rescaled to the
//! spread expected of them, they give Fisher's information exactly in a balanced design.

use faer::Mat;

use super::design::Design;
use super::effects::{PerFactor, map_columns};
use super::system::{Fixed, Root, System};
use crate::numerics::cone::triangle;
use crate::numerics::dense::spectral;

/// This share of a lower bound on the information keeps flat directions from taking wild steps.
const RIDGE: f64 = 1e-6;

/// `u` is in units of its prior sd, and `expected` is what the sum of its levels' squares should be.
/// With `fixed`, β is taken to follow the covariances.
pub fn information(
    design: &Design,
    root: &Root,
    system: &System,
    u: &[f64],
    expected: &PerFactor,
    fixed: Option<&Fixed>,
) -> Mat<f64> {
    let (effects, count) = (design.effects(), design.cone.size());
    let expected = root.in_covariances(design, expected);
    let observed = root.in_covariances(design, &effects.outer(u, u));

    // Column r holds the s for which ZΛs is V_r P y, rescaled.
    let mut directions = Mat::zeros(u.len(), count);
    let mut ridge = Mat::zeros(count, count);
    for (index, (term, (width, span))) in design.terms.iter().zip(&design.cone.matrices).enumerate()
    {
        let (factor, inverse) = (&effects.factors[term.factor], term.corner(&root.inverse));
        let wanted = &expected[index];
        let found = &observed[index] + 1e-8 * wanted;
        let rescale = spectral(wanted.as_ref(), |value| value.max(0.0).sqrt())
            * spectral(
                found.as_ref(),
                |value| if value > 0.0 { value.sqrt().recip() } else { 0.0 },
            );
        let duals = rescale * inverse.transpose() * factor.view(u).get(term.columns.clone(), ..);
        for (r, (i, j)) in span.clone().zip(triangle(*width)) {
            let half = if i == j { 0.5 } else { 1.0 };
            let levels =
                directions.col_as_slice_mut(r)[factor.span()].chunks_exact_mut(factor.width);
            for (level, dual) in levels.zip(duals.col_iter()) {
                for (a, value) in level[term.columns.clone()].iter_mut().enumerate() {
                    *value = half * (inverse[(a, i)] * dual[j] + inverse[(a, j)] * dual[i]);
                }
            }
            for (s, (k, l)) in span.clone().zip(triangle(*width)) {
                let bound = wanted[(i, k)] * wanted[(j, l)] + wanted[(i, l)] * wanted[(j, k)];
                let copies = if k == l { 1.0 } else { 2.0 };
                ridge[(r, s)] = RIDGE * half * copies * bound / factor.levels as f64;
            }
        }
    }

    let explained = fixed.map(|fixed| fixed.whiten(directions.transpose() * &fixed.imitation));
    let multiplied =
        map_columns(&directions, u.len(), |s| design.blocks.multiply(&system.scaled, s));
    system.cholesky.solve_in_place(directions.as_mut());
    let product = multiplied.transpose() * directions;
    let mut curvature = 0.5 * (&product + product.transpose()) + ridge;
    if let Some(explained) = explained {
        curvature -= &explained * explained.transpose();
    }
    curvature
}
