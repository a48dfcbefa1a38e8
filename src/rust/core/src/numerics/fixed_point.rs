//! The limit of a slowly converging map, such as EM, by Anderson acceleration (Walker and Ni 2011).

use std::collections::VecDeque;

use faer::linalg::solvers::Solve;
use faer::{Col, ColRef, Mat, Side};

use crate::{Error, Result};

/// The steps that are remembered.
const MEMORY: usize = 8;

/// Applies `map` until no coordinate moves by `tolerance`, and says whether that happened in time.
///
/// `map` fails with [`Error::Boundary`] outside its domain. Its last call is the one that stands.
pub fn settle(
    start: Vec<f64>,
    tolerance: f64,
    most_steps: usize,
    mut map: impl FnMut(&[f64]) -> Result<Vec<f64>>,
) -> Result<bool> {
    let mut history: VecDeque<(Col<f64>, Col<f64>)> = VecDeque::new();
    let mut point: Col<f64> = start.into_iter().collect();
    for steps in 0.. {
        let image = match map(&point.iter().copied().collect::<Vec<_>>()) {
            Err(Error::Boundary) => None,
            found => Some(ColRef::from_slice(&found?).to_owned()),
        };
        let step = image.map(|image| (&image - &point, image));
        let is_leap = history.len() > 1;
        let longest = history.back().filter(|_| is_leap).map(|(last, _)| 2.0 * last.norm_l2());
        match step.filter(|(moved, _)| moved.norm_l2() <= longest.unwrap_or(f64::MAX)) {
            Some((moved, _)) if moved.norm_max() < tolerance => return Ok(true),
            Some(_) if steps >= most_steps => break,
            Some(step) => history.push_back(step),
            // A leap that went astray gives way to the plain step.
            None if is_leap => drop(history.drain(..history.len() - 1)),
            None => return Err(Error::Boundary),
        }
        if history.len() > MEMORY {
            history.pop_front();
        }
        point = extrapolated(&history);
    }
    Ok(false)
}

/// The blend of the images whose moves, blended alike, are least.
fn extrapolated(history: &VecDeque<(Col<f64>, Col<f64>)>) -> Col<f64> {
    let (count, (moved, image)) = (history.len() - 1, &history[history.len() - 1]);
    let moves = Mat::from_fn(moved.nrows(), count, |i, j| moved[i] - history[j].0[i]);
    let images = Mat::from_fn(moved.nrows(), count, |i, j| image[i] - history[j].1[i]);
    let mut products = moves.transpose() * &moves;
    (0..count).for_each(|j| products[(j, j)] *= 1.0 + 1e-8);
    match products.llt(Side::Lower) {
        Ok(factor) if count > 0 => image - images * factor.solve(moves.transpose() * moved),
        _ => image.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_map_settles_in_a_few_steps() {
        let mut last = Vec::new();
        let map = |x: &[f64]| {
            last = vec![0.99 * x[0] + 0.01, 0.9 * x[1] + 0.1 * x[0].cos()];
            Ok(last.clone())
        };
        assert_eq!(settle(vec![0.0, 0.0], 1e-9, 30, map), Ok(true));
        assert!((last[0] - 1.0).abs() < 1e-7 && (last[1] - 1f64.cos()).abs() < 1e-7);
    }
}
