//! A model as R describes it, and the same model in the coordinates that it is fitted in.

use std::ops::Range;

use faer::{Col, ColRef, Mat, MatRef};
use serde::Deserialize;

use super::blocks::Blocks;
use super::effects::{Effects, Factor, PerFactor};
use super::family::Family;
use crate::numerics::cone::{Cone, pack, unpack_lower};
use crate::numerics::dense::Basis;
use crate::numerics::sparse::{MOST_VALUES, Pattern};
use crate::{Error, Result};

#[derive(Debug, Clone, Deserialize)]
pub struct Model {
    /// The fixed-effects matrix, column by column.
    pub x: Vec<f64>,
    /// For each grouping factor, each row's level, from 1.
    pub groups: Vec<Vec<u32>>,
    pub terms: Vec<TermColumns>,
    pub y: Vec<f64>,
    pub weights: Vec<f64>,
    /// A binomial response's numbers of trials, which `weights` already includes. Otherwise empty.
    pub trials: Vec<f64>,
    pub offset: Vec<f64>,
    pub family: Family,
    pub reml: bool,
    /// Quadrature nodes: 1 is Laplace's approximation, and 0 also takes β to the joint mode.
    pub nodes: usize,
}

#[derive(Debug, Clone, Deserialize)]
pub struct TermColumns {
    /// Its grouping factor, from 1.
    pub group: usize,
    pub z: Vec<f64>,
}

/// Parameters in the user's coordinates. A part that is not known is empty.
#[derive(Debug, Clone, Default, Deserialize)]
pub struct Estimates {
    /// The lower triangle of the Cholesky factor of each term's covariance, one after another.
    pub roots: Vec<f64>,
    pub beta: Vec<f64>,
    /// The residual variance, its like in another family, or 1/θ of a negative binomial.
    pub dispersion: Option<f64>,
}

/// The columns of a factor that share a covariance matrix.
pub struct Term {
    pub factor: usize,
    pub columns: Range<usize>,
    /// Its basis, less the columns, which are in the factor.
    pub basis: Basis,
}

impl Term {
    pub fn corner<'a>(&self, matrices: &'a PerFactor) -> MatRef<'a, f64> {
        matrices[self.factor].get(self.columns.clone(), self.columns.clone())
    }
}

pub struct Design {
    pub fixed: Basis,
    pub blocks: Blocks,
    pub pattern: Pattern,
    pub terms: Vec<Term>,
    pub cone: Cone,
}

impl Design {
    /// `unit` is a large change in the linear predictor, which becomes a coefficient of 1.
    pub fn new(model: &Model, unit: f64) -> Result<Self> {
        let rows = model.weights.len();
        let basis = |values: &[f64]| {
            let columns = MatRef::from_column_major_slice(values, rows, values.len() / rows);
            Basis::new(columns, &model.weights, unit)
        };
        let (mut terms, mut widths) = (Vec::new(), vec![0; model.groups.len()]);
        for (index, term) in model.terms.iter().enumerate() {
            let (factor, basis) = (term.group - 1, basis(&term.z));
            if basis.kept.is_empty() {
                return Err(Error::EmptyTerm(index));
            }
            let columns = widths[factor]..widths[factor] + basis.kept.len();
            widths[factor] = columns.end;
            terms.push(Term { factor, columns, basis });
        }

        let mut effects = Effects { factors: Vec::new() };
        for (level, width) in model.groups.iter().zip(widths) {
            effects.factors.push(Factor {
                level: level.iter().map(|level| level - 1).collect(),
                levels: level.iter().max().map_or(0, |&most| most as usize),
                width,
                values: vec![0.0; rows * width],
                start: effects.size(),
            });
        }
        for term in &mut terms {
            let Factor { values, width, .. } = &mut effects.factors[term.factor];
            let columns = std::mem::replace(&mut term.basis.columns, Mat::new());
            for (j, at) in term.columns.clone().enumerate() {
                let targets = values[at..].iter_mut().step_by(*width);
                targets.zip(columns.col_as_slice(j)).for_each(|(target, value)| *target = *value);
            }
        }

        let blocks = Blocks::new(effects);
        if blocks.size() > MOST_VALUES {
            return Err(Error::TooEntangled);
        }
        let pattern = Pattern::new(blocks.effects.size(), &blocks.entries())?;
        let cone = Cone::new(terms.iter().map(|term| term.columns.len()));
        Ok(Self { fixed: basis(&model.x), blocks, pattern, terms, cone })
    }

    pub fn effects(&self) -> &Effects {
        &self.blocks.effects
    }

    pub fn x(&self) -> &Mat<f64> {
        &self.fixed.columns
    }

    pub fn zeros(&self) -> PerFactor {
        self.effects().factors.iter().map(|factor| Mat::zeros(factor.width, factor.width)).collect()
    }

    /// Xβ + Zb
    pub fn predict(&self, beta: &[f64], effects: &[f64]) -> Vec<f64> {
        let mut rows = to_vec(&(self.x() * ColRef::from_slice(beta)));
        self.effects().add_to(&mut rows, effects);
        rows
    }

    /// X' rows
    pub fn gather_fixed(&self, rows: &[f64]) -> Vec<f64> {
        to_vec(&(self.x().transpose() * ColRef::from_slice(rows)))
    }

    /// The least-squares coefficients of some rows, under the weights that the design was made with.
    pub fn regress(&self, rows: &[f64], weights: &[f64]) -> Vec<f64> {
        let weighted: Vec<f64> = rows.iter().zip(weights).map(|(y, w)| y * w).collect();
        let mut beta = self.gather_fixed(&weighted);
        for (j, coefficient) in beta.iter_mut().enumerate() {
            let column = self.x().col_as_slice(j).iter();
            *coefficient /= column.zip(weights).map(|(x, w)| w * x * x).sum::<f64>();
        }
        beta
    }

    /// Takes the coefficients of the kept columns of X from the basis to the user's coordinates.
    pub fn fixed_back(&self) -> Mat<f64> {
        let Basis { kept, back, .. } = &self.fixed;
        Mat::from_fn(kept.len(), kept.len(), |i, j| back[(kept[i], j)])
    }

    /// The coefficients in the basis, if the estimates have one for each kept column.
    pub fn beta_of(&self, estimates: &Estimates) -> Option<Vec<f64>> {
        let Basis { kept, forward, .. } = &self.fixed;
        let entry = |i| kept.iter().zip(&estimates.beta).map(|(&j, b)| forward[(i, j)] * b).sum();
        (estimates.beta.len() == kept.len()).then(|| (0..kept.len()).map(entry).collect())
    }

    /// The covariances over `scale`, as the start of a point, if the estimates have any.
    pub fn covariances_of(&self, estimates: &Estimates, scale: f64) -> Option<Vec<f64>> {
        let (mut point, mut rest) = (Vec::new(), estimates.roots.as_slice());
        for Term { basis, .. } in &self.terms {
            let width = basis.forward.ncols();
            let entries = rest.split_off(..width * (width + 1) / 2)?;
            let root = &basis.forward * unpack_lower(width, entries) / scale.sqrt();
            point.extend(pack((&root * root.transpose()).as_ref()));
        }
        Some(point)
    }
}

pub fn to_vec(column: &Col<f64>) -> Vec<f64> {
    column.iter().copied().collect()
}
