//! Where the searches for the covariances begin, and which of their answers stands.

use super::design::{Design, Estimates};
use super::report::Fit;
use crate::numerics::dense::dot;
use crate::{Error, Result};

/// The variance that a search starts from, in the fitting coordinates.
const FIRST_VARIANCE: f64 = 0.5;
const SWEEPS: usize = 6;
const FEW_ROWS: usize = 50;
const FEW_ROWS_IF_SINGULAR: usize = 200;

#[derive(Clone, Copy)]
pub struct Starts<'a> {
    pub design: &'a Design,
    pub given: &'a Estimates,
    /// Whether to try no start but the first.
    pub alone: bool,
    pub rows: usize,
}

impl Starts<'_> {
    /// The covariances that were given, over `scale`.
    pub fn given(self, scale: f64) -> Option<Vec<f64>> {
        self.design.covariances_of(self.given, scale)
    }

    /// Searches from `first`, or else from the usual covariances. `climb` is also told the criterion
    /// that it must beat.
    ///
    /// Few rows can give more than one optimum, most often with one of them on the boundary, so they
    /// are searched from the `others` variances too. Terms of one factor can each stand in for the
    /// rest, so they are tried in turn at the variance `lone`, if there is one. A structure's
    /// correlation can't move once its variances are zero, so on the boundary it is started from
    /// each side, however many the rows.
    pub fn best(
        self,
        first: Option<Vec<f64>>,
        others: &[f64],
        lone: Option<f64>,
        mut climb: impl FnMut(Vec<f64>, f64) -> Result<Fit>,
    ) -> Result<Fit> {
        let Self { design, alone, rows, .. } = self;
        let mut best =
            climb(first.unwrap_or_else(|| design.start(FIRST_VARIANCE, 0.0)), f64::INFINITY);
        let is_interior = best.as_ref().is_ok_and(|fit| fit.converged && fit.least_sd > 0.0);
        let mut starts = Vec::new();
        if rows <= if is_interior { FEW_ROWS } else { FEW_ROWS_IF_SINGULAR } {
            starts.extend(others.iter().map(|&variance| design.start(variance, 0.0)));
        }
        if let Some(variance) = lone.filter(|_| rows <= FEW_ROWS_IF_SINGULAR) {
            let (large, small) = (design.start(variance, 0.0), design.start(1e-3, 0.0));
            for term in &design.terms {
                let width = design.effects().factors[term.factor].width;
                let is_diagonal =
                    term.structure.is_some_and(|own| !own.is_correlated() && !own.hom);
                let parts = match is_diagonal {
                    true => term.span.clone().map(|at| at..at + 1).collect(),
                    false => {
                        Vec::from_iter((term.columns.len() < width).then(|| term.span.clone()))
                    }
                };
                for part in parts {
                    starts.push(
                        [&small[..part.start], &large[part.clone()], &small[part.end..]].concat(),
                    );
                }
            }
        }
        if !design.cone.shares.is_empty() && (!is_interior || rows <= FEW_ROWS) {
            starts.extend([0.9, -0.9].map(|rho| design.start(FIRST_VARIANCE, rho)));
        }
        for start in starts.into_iter().filter(|_| !alone) {
            let standing = best.as_ref().ok().filter(|fit| fit.converged);
            let bar = standing.map_or(f64::INFINITY, |fit| fit.criterion - 1e-6);
            match climb(start, bar) {
                Err(Error::Cancelled) => return Err(Error::Cancelled),
                Ok(other) if other.converged && other.criterion < bar => best = Ok(other),
                _ => {}
            }
        }
        best
    }
}

/// Variances that are within a standard error or so, for no factorisation at all. Gives `None`
/// unless a factor is costly, and each grouping factor has one effect.
///
/// This is variational EM, which takes the effects to be independent given the data, with MacKay's
/// (1992) quicker update of a variance. `cross` is Z'WZ and `pulls` is Z'Wr, for some residuals r.
/// If there is a residual variance, `scale` has r'Wr and its degrees of freedom.
pub fn mean_field(
    design: &Design,
    cross: &[f64],
    pulls: &[f64],
    scale: Option<(f64, f64)>,
) -> Option<Vec<f64>> {
    let (blocks, factors) = (&design.blocks, &design.effects().factors);
    if !design.pattern.is_costly() || factors.iter().any(|factor| factor.width > 1) {
        return None;
    }
    let (mut effects, mut fitted) = (vec![0.0; pulls.len()], vec![0.0; pulls.len()]);
    let mut variances = vec![FIRST_VARIANCE; factors.len()];
    for _ in 0..SWEEPS {
        let (mut squares, mut degrees) = (vec![0.0; factors.len()], vec![0.0; factors.len()]);
        // The coarsest factor goes first, so that it takes up what the finer ones share.
        for (index, factor) in factors.iter().enumerate().rev() {
            for (at, own) in factor.span().zip(blocks.diagonal(cross, index)) {
                let spread = (own + variances[index].recip()).recip();
                effects[at] = spread * (pulls[at] - fitted[at] + own * effects[at]);
                squares[index] += effects[at] * effects[at];
                degrees[index] += spread * own;
            }
            fitted = blocks.multiply(cross, &effects);
        }
        let residual = scale.map_or(1.0, |(total, rows)| {
            let rest = total - 2.0 * dot(&effects, pulls) + dot(&effects, &fitted);
            rest / (rows - degrees.iter().sum::<f64>()).max(0.05 * rows)
        });
        for (index, variance) in variances.iter_mut().enumerate() {
            *variance = (squares[index] / degrees[index] / residual).clamp(1e-4, 1e4);
        }
    }
    let point: Vec<f64> = design.terms.iter().map(|term| variances[term.factor]).collect();
    point.iter().all(|variance| variance.is_finite()).then_some(point)
}
