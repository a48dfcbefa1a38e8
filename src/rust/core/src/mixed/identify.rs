//! Whether the data can tell a model's variances apart, and whether its coefficients are finite.

use faer::linalg::solvers::Solve;
use faer::{Mat, MatRef, Side};

use super::design::{Design, Term};
use super::family::Distribution;
use super::likelihood::Likelihood;
use super::linear::LinearDesign;
use crate::numerics::cone::triangle;
use crate::numerics::dense::{eigen, largest_size};
use crate::{Error, Result};

/// An eigenvalue of a correlation-like matrix that is only rounding error.
const NIL: f64 = 1e-10;

/// For each covariance parameter: its term, and the entries of its factor's matrix that it sets.
fn parameters(design: &Design) -> Vec<(usize, Vec<(usize, usize)>)> {
    let of_term = |(index, term): (usize, &Term)| {
        let first = term.columns.start;
        triangle(term.columns.len()).map(move |(i, j)| {
            let both = [(first + i, first + j), (first + j, first + i)];
            (index, both[..if i == j { 1 } else { 2 }].to_vec())
        })
    };
    design.terms.iter().enumerate().flat_map(of_term).collect()
}

/// The sum of a factor's diagonal blocks.
fn diagonal_total(design: &Design, cross: &[f64], factor: usize) -> Mat<f64> {
    let width = design.effects().factors[factor].width;
    let blocks = design.blocks.diagonal(cross, factor);
    Mat::from_fn(width, width, |i, j| blocks[j * width + i..].iter().step_by(width * width).sum())
}

/// The terms whose covariances can change together without changing that of the data.
///
/// The data's covariance is linear in the parameters, so they are identified just when the matrices
/// V_r that multiply them are independent. Their inner products tr(V_r V_s) follow from `cross`,
/// which is Z'WZ. If there is a residual variance, `residual_rows` counts the rows, and a term that
/// is confounded with it is an error.
pub fn confounded_terms(
    design: &Design,
    cross: &[f64],
    residual_rows: Option<usize>,
) -> Result<Vec<usize>> {
    let (parameters, factors) = (parameters(design), &design.effects().factors);
    let count = parameters.len();
    let on = |factor: usize| {
        let all = parameters.iter().enumerate();
        all.filter(move |(_, (term, _))| design.terms[*term].factor == factor)
    };
    let mut gram = Mat::<f64>::zeros(count + 1, count + 1);
    for pair in &design.blocks.pairs {
        let (height, values) = (factors[pair.down].width, &cross[pair.span.clone()]);
        let area = height * factors[pair.across].width;
        let blocks = MatRef::from_column_major_slice(values, area, values.len() / area);
        let moments = blocks * blocks.transpose();
        for (r, (_, down)) in on(pair.down) {
            for (s, (_, across)) in on(pair.across) {
                let products = down.iter().flat_map(|a| across.iter().map(move |b| (a, b)));
                let moment = |(a, b): (&(usize, usize), &(usize, usize))| {
                    moments[(b.0 * height + a.0, b.1 * height + a.1)]
                };
                gram[(r.max(s), r.min(s))] = products.map(moment).sum();
            }
        }
    }
    gram[(count, count)] = residual_rows.unwrap_or(1) as f64;
    for factor in (0..factors.len()).filter(|_| residual_rows.is_some()) {
        let total = diagonal_total(design, cross, factor);
        on(factor).for_each(|(r, (_, entries))| {
            gram[(count, r)] = entries.iter().map(|&at| total[at]).sum()
        });
    }

    let size = |r: usize| gram[(r, r)].sqrt().max(f64::MIN_POSITIVE);
    let (values, vectors) =
        eigen(Mat::from_fn(count + 1, count + 1, |r, s| gram[(r, s)] / size(r) / size(s)).as_ref());
    let flat = || (0..=count).filter(|&j| values[j] < NIL);
    let overlap =
        |r: usize, s: usize| flat().map(|j| vectors[(r, j)] * vectors[(s, j)]).sum::<f64>();
    let strongest =
        (0..count).max_by(|&r, &s| overlap(r, count).abs().total_cmp(&overlap(s, count).abs()));
    if let Some(r) = strongest.filter(|_| overlap(count, count) > 1e-6) {
        return Err(Error::LikeResidual(parameters[r].0));
    }
    let mut terms: Vec<usize> =
        (0..count).filter(|&r| overlap(r, r) > 1e-6).map(|r| parameters[r].0).collect();
    terms.dedup();
    Ok(terms)
}

/// Fails if the fixed effects can take up all of some random effect. REML then says nothing of it.
pub fn check_apart_from_fixed(shared: &LinearDesign) -> Result<()> {
    let (design, cross) = (shared.design, &shared.fixed_cross);
    let factor = cross.with_itself.llt(Side::Lower).map_err(|_| Error::NoStart)?;
    let regressed = factor.solve(cross.with_effects.transpose()).transpose().to_owned();
    let factors = 0..design.effects().factors.len();
    let whole: Vec<_> =
        factors.map(|factor| diagonal_total(design, &shared.cross, factor)).collect();
    let mut rest = whole.clone();
    for j in 0..regressed.ncols() {
        let taken =
            design.effects().outer(cross.with_effects.col_as_slice(j), regressed.col_as_slice(j));
        super::effects::accumulate(&mut rest, -1.0, &taken);
    }
    let is_taken = |term: &Term| {
        eigen(term.corner(&rest))
            .0
            .last()
            .is_some_and(|least| *least < NIL * term.corner(&whole)[(0, 0)])
    };
    design.terms.iter().position(is_taken).map_or(Ok(()), |term| Err(Error::LikeFixed(term)))
}

/// The kept columns of X whose coefficients are infinite, given the step that β would next take.
///
/// That step proves separation if it moves some rows towards a response at the end of its range,
/// and leaves the others where they are. If it moves them all, nothing can be estimated.
pub fn runaway_columns(
    design: &Design,
    likelihood: &Likelihood,
    drift: &[f64],
) -> Result<Vec<usize>> {
    const STILL: f64 = 1e-6;
    if likelihood.family().has_scale() || largest_size(drift) < STILL {
        return Ok(Vec::new());
    }
    let moves = design.predict(drift, &vec![0.0; design.effects().size()]);
    let is_binomial = likelihood.family().distribution == Distribution::Binomial;
    let gains = |row: usize| match likelihood.y[row] {
        0.0 => moves[row] < 0.0,
        y => is_binomial && y == 1.0 && moves[row] > 0.0,
    };
    let moved: Vec<usize> = likelihood.used().filter(|&row| moves[row].abs() > STILL).collect();
    if largest_size(&moves) < 1e3 * STILL || !moved.iter().all(|&row| gains(row)) {
        return Ok(Vec::new());
    }
    if moved.len() == likelihood.used().count() {
        return Err(Error::Separation);
    }
    let change = design.fixed_back() * faer::ColRef::from_slice(drift);
    let size = |j: usize| design.fixed.forward.col(design.fixed.kept[j]).norm_l2();
    Ok((0..drift.len()).filter(|&j| (change[j] * size(j)).abs() > 10.0 * STILL).collect())
}
