//! Points at equal steps along the line through a curve's own.

use serde::Deserialize;

use super::Request;
use super::fault::{Fault, Parsed};
use super::sample::Curve;
use crate::{Job, Result};

/// `values` and the answer run point by point. An open curve keeps both ends, and a closed one its first point.
/// A curve with a gap has no known length, and is missing altogether.
fn resample(values: &[f64], dimensions: usize, count: usize, closed: bool) -> Vec<f64> {
    let mut points: Vec<&[f64]> = values.chunks_exact(dimensions).collect();
    if closed {
        points.push(points[0]);
    }
    let mut reached = vec![0.0];
    for pair in points.windows(2) {
        let square: f64 = pair[0].iter().zip(pair[1]).map(|(a, b)| (a - b) * (a - b)).sum();
        reached.push(reached[reached.len() - 1] + square.sqrt());
    }
    let (last, steps) = (points.len() - 1, if closed { count } else { count - 1 });
    if !reached[last].is_finite() {
        return vec![f64::NAN; count * dimensions];
    }
    let mut spaced = Vec::with_capacity(count * dimensions);
    for step in 0..count {
        let aim = reached[last] * (step as f64 / steps as f64);
        let end = reached.partition_point(|&length| length < aim).clamp(1, last);
        let share =
            (aim - reached[end - 1]) / (reached[end] - reached[end - 1]).max(f64::MIN_POSITIVE);
        let ends = points[end - 1].iter().zip(points[end]);
        spaced.extend(ends.map(|(a, b)| (1.0 - share) * a + share * b));
    }
    spaced
}

impl Request {
    /// Resamples the curve that `values` end with, if that was asked for, and says whether it was.
    pub(super) fn respace(
        &self,
        values: &mut Vec<f64>,
        dimensions: usize,
        curve: &mut Curve,
        index: usize,
    ) -> Parsed<bool> {
        let count = match self.resample[..] {
            [] => return Ok(false),
            [count] => count,
            ref each => *each
                .get(index)
                .ok_or_else(|| Fault::new("resample_count").counts(each.len(), index + 1))?,
        };
        if curve.points < 2 {
            return Err(Fault::new("short_curve").counts(index + 1, curve.points));
        }
        self.check_size(curve.start + count, 1, 1)?;
        let own = values.split_off(values.len() - curve.points * dimensions);
        let is_code = |value: f64| match self.customary {
            true => value == -1.0 || super::sample::CUSTOMARY_CODES.contains(&value),
            false => Some(value) == self.missing,
        };
        // A point that may be a code must not be blended with real ones.
        let is_coded = |point: &[f64]| is_code(point[0]) && point.iter().all(|v| *v == point[0]);
        match own.chunks(dimensions).any(is_coded) {
            true => values.extend(std::iter::repeat_n(f64::NAN, count * dimensions)),
            false => values.extend(resample(&own, dimensions, count, curve.closed)),
        }
        curve.points = count;
        Ok(true)
    }
}

#[derive(Deserialize)]
pub struct ResampleRequest {
    /// Each has two or more points, one after another.
    pub curves: Vec<Vec<f64>>,
    pub dimensions: Vec<usize>,
    pub points: usize,
    pub closed: bool,
}

pub fn resample_curves(request: &ResampleRequest, job: Job) -> Result<Vec<Vec<f64>>> {
    let one = |(values, &dimensions): (&Vec<f64>, _)| {
        job.check().map(|()| resample(values, dimensions, request.points, request.closed))
    };
    request.curves.iter().zip(&request.dimensions).map(one).collect()
}
