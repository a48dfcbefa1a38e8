//! An optimum, taken from the fitting coordinates to the user's.

use faer::{Col, ColRef, Mat};

use super::design::{Design, Estimates, to_vec};
use super::system::RelativeFactor;
use crate::numerics::cone::pack;
use crate::numerics::dense::{add_scaled, eigen, flatten, scale_columns, triangular_root};
use crate::numerics::scoring::Scored;

/// A variance below this, in the fitting coordinates, is reported as zero.
const ZERO_VARIANCE: f64 = 1e-11;

pub struct Fit {
    pub estimates: Estimates,
    pub covariance: Vec<f64>,
    /// For each term, a matrix with a row for each level.
    pub effects: Vec<Vec<f64>>,
    pub eta: Vec<f64>,
    /// A curve's gradient in each of its parameters, one after another. Otherwise empty.
    pub gradient: Vec<f64>,
    /// -2 log-likelihood, or the REML criterion.
    pub criterion: f64,
    /// The least sd of any direction in any term, in coordinates that have no units.
    pub least_sd: f64,
    pub converged: bool,
    pub steps: usize,
    /// The kept columns of X whose coefficients are infinite.
    pub runaway: Vec<usize>,
    /// Whether the covariance takes the variances as known, for want of a usable Hessian.
    pub lacks_hessian: bool,
}

/// An optimum in the fitting coordinates. Its covariances are in units of `scale`.
pub struct Found<'a> {
    pub scored: &'a Scored,
    pub root: &'a RelativeFactor,
    pub u: &'a [f64],
    pub beta: &'a [f64],
    pub covariance: Mat<f64>,
    pub scale: f64,
}

impl Found<'_> {
    pub fn report(self, design: &Design, offset: &[f64], dispersion: f64) -> Fit {
        let mut b = design.effects().transform(&self.root.matrix, self.u);
        let (mut roots, mut effects, mut least_sd) = (Vec::new(), Vec::new(), f64::INFINITY);
        for term in &design.terms {
            let (values, vectors) = eigen(term.covariance(&self.scored.point).as_ref());
            let floor = ZERO_VARIANCE.max(1e-14 * values[0]);
            let sd = |j: usize| if values[j] > floor { values[j].sqrt() } else { 0.0 };
            least_sd = least_sd.min(sd(values.len() - 1));
            let root = &term.basis.back * scale_columns(&vectors, |j| sd(j) * self.scale.sqrt());
            let mut root = triangular_root(root.as_ref());
            if term.structure.is_some_and(|structure| !structure.is_correlated()) {
                // After a variance of zero, the rotations can leave the next off the diagonal.
                root = Col::from_fn(root.nrows(), |i| root.row(i).norm_l2()).as_diagonal()
                    * Mat::<f64>::identity(root.nrows(), root.nrows());
            }
            roots.extend(pack(root.as_ref()));

            let factor = &design.effects().factors[term.factor];
            if sd(0) == 0.0 {
                let levels = b[factor.span()].chunks_exact_mut(factor.width);
                levels.for_each(|level| level[term.columns.clone()].fill(0.0));
            }
            let of_levels = &term.basis.back * factor.view(&b).get(term.columns.clone(), ..);
            effects.push(flatten(of_levels.transpose()));
        }
        let mut eta = design.predict(self.beta, &b);
        add_scaled(&mut eta, 1.0, offset);
        let back = design.fixed_back();
        let beta: Col<f64> = &back * ColRef::from_slice(self.beta);
        let covariance = &back * self.covariance * back.transpose();
        Fit {
            estimates: Estimates { roots, beta: to_vec(&beta), dispersion: Some(dispersion) },
            covariance: flatten((0.5 * (&covariance + covariance.transpose())).as_ref()),
            effects,
            eta,
            gradient: Vec::new(),
            criterion: self.scored.value,
            least_sd,
            converged: self.scored.converged,
            steps: self.scored.steps,
            runaway: Vec::new(),
            lacks_hessian: false,
        }
    }
}
