//! What a fitted model says of each row, over its draws.

use crate::numerics::dense::add_scaled;
use rand::rngs::ChaCha8Rng;
use rayon::prelude::*;
use serde::Deserialize;

use super::Segment;
use super::likelihood::Likelihood;
use crate::formula::{Evaluator, Expr, Rows, Tape, TapeBuilder};
use crate::numerics::simd::BLOCK_ROWS;
use crate::numerics::stats::{central_interval, mean, sorted};
use crate::{Job, Result};

/// Segments in terms of a fit's own parameters, and draws of those parameters.
///
/// Results list the rows of one segment after those of another.
#[derive(Debug, Deserialize)]
pub struct Predictor {
    pub segments: Vec<Segment>,
    /// The parameters of one draw after those of another.
    pub draws: Vec<f64>,
    pub dimension: usize,
}

/// Up to one block of a segment's rows. Working through every draw for one piece at a time keeps
/// memory small, and makes sums independent of the number of threads.
struct Piece<'a> {
    rows: Segment,
    predictor: &'a Predictor,
    job: Job<'a>,
}

impl Piece<'_> {
    /// For each row, the values that `at_draw` gives over the draws.
    fn by_row(&self, mut at_draw: impl FnMut(&[f64]) -> Vec<f64>) -> Result<Vec<Vec<f64>>> {
        let draws = self.predictor.draws.chunks_exact(self.predictor.dimension);
        let mut rows = vec![Vec::with_capacity(draws.len()); self.rows.response.len()];
        for draw in draws {
            self.job.check()?;
            rows.iter_mut().zip(at_draw(draw)).for_each(|(row, value)| row.push(value));
        }
        Ok(rows)
    }

    fn by_likelihood(
        &self,
        mut at_draw: impl FnMut(&mut Likelihood, &Tape) -> Vec<f64>,
    ) -> Result<Vec<Vec<f64>>> {
        let mut tape = TapeBuilder::new(self.predictor.dimension);
        let mut likelihood = Likelihood::new(&self.rows, &mut tape);
        let mut tape = tape.finish();
        self.by_row(|draw| {
            tape.forward(draw);
            at_draw(&mut likelihood, &tape)
        })
    }

    fn by_formula(&self, formula: &Expr) -> Result<Vec<Vec<f64>>> {
        let rows = Rows::new(self.rows.response.len(), self.rows.columns.iter().map(Vec::as_slice));
        let mut evaluator = Evaluator::new(formula, self.predictor.dimension);
        self.by_row(|draw| evaluator.values(draw, &rows))
    }
}

/// What to work out for each row and draw.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Quantity {
    /// The curve of the first component.
    Curve,
    LogLikelihood,
    /// The probability of the first component, given the response.
    Membership,
    /// A random response.
    Response,
}

/// How to reduce each row's draws.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reduction {
    None,
    Mean,
    /// The median and the ends of the central interval at this level.
    Interval(f64),
}

impl Reduction {
    /// Reduces the values that `at_draw` gives, for a model whose rows can't be taken a block at a time.
    /// Gives the reduced draws of one value after those of another.
    pub(crate) fn over_draws<Workspace: Clone + Sync>(
        self,
        workspace: &Workspace,
        draws: &[&[f64]],
        job: Job,
        at_draw: impl Fn(&mut Workspace, &[f64], &mut ChaCha8Rng) -> Vec<f64> + Sync,
    ) -> Result<Vec<f64>> {
        // A fixed number of runs keeps the result the same whatever the threads.
        const RUNS: usize = 16;
        let is_mean = matches!(self, Self::Mean);
        job.announce(draws.len());
        let run = |(index, draws): (usize, &[&[f64]])| {
            let (mut workspace, mut rng) = (workspace.clone(), job.child(index).rng());
            let mut kept: Vec<Vec<f64>> = Vec::new();
            for draw in draws {
                job.check()?;
                let values = at_draw(&mut workspace, draw, &mut rng);
                match kept.first_mut() {
                    Some(sums) if is_mean => add_scaled(sums, 1.0, &values),
                    _ => kept.push(values),
                }
                job.advance(1);
            }
            Ok(kept)
        };
        let runs = draws.par_chunks(draws.len().div_ceil(RUNS).max(1)).enumerate().map(run);
        let kept: Vec<Vec<f64>> = runs.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
        let reduce = |place: usize| {
            job.check()?;
            let values = kept.iter().map(|values| values[place]);
            Ok(if is_mean {
                vec![values.sum::<f64>() / draws.len() as f64]
            } else {
                self.apply(values.collect())
            })
        };
        let places = 0..kept.first().map_or(0, Vec::len);
        Ok(places.into_par_iter().map(reduce).collect::<Result<Vec<_>>>()?.concat())
    }

    fn apply(self, values: Vec<f64>) -> Vec<f64> {
        match self {
            Self::None => values,
            Self::Mean => vec![mean(&values)],
            Self::Interval(_) if values.iter().any(|x| x.is_nan()) => vec![f64::NAN; 3],
            Self::Interval(level) => central_interval(&sorted(values), level).to_vec(),
        }
    }
}

impl Predictor {
    /// Gives the reduced values of one row after those of another.
    pub fn predict(&self, quantity: Quantity, reduction: Reduction, job: Job) -> Result<Vec<f64>> {
        let pieces: Vec<(&Segment, usize)> = (self.segments.iter())
            .flat_map(|rows| {
                (0..rows.response.len()).step_by(BLOCK_ROWS).map(move |first| (rows, first))
            })
            .collect();
        job.announce(pieces.len());
        let work = |(index, &(segment, first)): (usize, &(&Segment, usize))| {
            let piece = Piece { rows: block_of(segment, first), predictor: self, job };
            let mut rng = job.child(index).rng();
            let rows = match quantity {
                Quantity::Curve => piece.by_formula(&segment.components[0].curve),
                Quantity::LogLikelihood => {
                    piece.by_likelihood(|rows, tape| rows.pointwise(tape).log_likelihood)
                }
                Quantity::Membership => {
                    piece.by_likelihood(|rows, tape| rows.pointwise(tape).membership)
                }
                Quantity::Response => {
                    piece.by_likelihood(|rows, tape| rows.simulate(tape, &mut rng))
                }
            }?;
            job.advance(1);
            Ok(rows.into_iter().flat_map(|row| reduction.apply(row)).collect())
        };
        let pieces: Vec<Vec<f64>> =
            pieces.par_iter().enumerate().map(work).collect::<Result<_>>()?;
        Ok(pieces.concat())
    }
}

fn block_of(segment: &Segment, first: usize) -> Segment {
    let cut = |column: &Vec<f64>| column[first..column.len().min(first + BLOCK_ROWS)].to_vec();
    Segment {
        response: cut(&segment.response),
        columns: segment.columns.iter().map(cut).collect(),
        components: segment.components.clone(),
        noise: segment.noise.clone(),
    }
}
