//! Estimating missing landmarks from a specimen's own points.
//!
//! Nothing here is learnt from how the sample varies. A regression on that would carry the differences
//! between the complete specimens into the incomplete ones.

use rayon::prelude::*;

use super::Point;
use super::procrustes::{MOST_PASSES, SETTLED, Scale, Similarity, extents};
use super::sample::{Sample, centroid, distance, is_missing, pick, standardise};
use super::spline::Kernel;
use crate::{Error, Job, Result};

/// Points whose variance across is under this share of their variance along lie in a line, or a plane.
const FLAT: f64 = 1e-4;
/// A mirror image that misses by more than this share of the spread shows that the pairs are wrong.
const LOPSIDED: f64 = 0.25;

fn known_in_both(a: &[Point], b: &[Point]) -> Vec<usize> {
    (0..a.len()).filter(|&j| !is_missing(&a[j]) && !is_missing(&b[j])).collect()
}

/// The number of directions that some points spread in.
fn span(points: &[Point]) -> usize {
    if points.is_empty() {
        return 0;
    }
    let extents = extents(points);
    extents.iter().filter(|&&extent| extent > FLAT * extents[0]).count()
}

/// Fills gaps from each specimen's mirror image. `partners` gives each landmark's opposite, which for one
/// on the midline is itself, and for one with none is out of range.
pub fn mirror(sample: &mut Sample, partners: &[usize]) -> Result<()> {
    let dimensions = sample.dimensions;
    let absent = Point::repeat(f64::NAN);
    for (specimen, shape) in sample.points.chunks_exact_mut(sample.landmarks).enumerate() {
        if !shape.iter().any(is_missing) {
            continue;
        }
        let opposite =
            |&partner: &usize| shape.get(partner).map_or(absent, |p| Point::new(-p.x, p.y, p.z));
        let image: Vec<Point> = partners.iter().map(opposite).collect();
        let shared = known_in_both(shape, &image);
        let (from, to) = (pick(&image, &shared), pick(shape, &shared));
        if span(&to) + 1 < dimensions {
            continue;
        }
        let onto = Similarity::new(&from, &to, dimensions, Scale::Kept);
        let size = distance(&to, &vec![centroid(&to); to.len()]);
        if distance(&onto.apply(&from), &to) > LOPSIDED * size {
            return Err(Error::Lopsided(specimen));
        }
        for (point, other) in shape.iter_mut().zip(&image).filter(|(point, _)| is_missing(point)) {
            *point = onto.of(other);
        }
    }
    Ok(())
}

/// The mean shape, with each landmark averaged over the specimens that have it. None need be complete.
pub fn template(sample: &Sample, job: Job) -> Result<Vec<Point>> {
    let Sample { landmarks, dimensions, .. } = *sample;
    let gaps =
        |specimen: &usize| sample.shape(*specimen).iter().filter(|point| is_missing(point)).count();
    let mut mean = sample.shape((0..sample.count()).min_by_key(gaps).unwrap_or(0)).to_vec();
    for _ in 0..MOST_PASSES {
        let mut totals = vec![(Point::zeros(), 0.0); landmarks];
        for shape in sample.shapes() {
            job.check()?;
            let shared = known_in_both(shape, &mean);
            let from = pick(shape, &shared);
            if span(&from) + 1 >= dimensions {
                let onto =
                    Similarity::new(&from, &pick(&mean, &shared), dimensions, Scale::Matched);
                for (total, point) in
                    totals.iter_mut().zip(shape).filter(|(_, point)| !is_missing(point))
                {
                    *total = (total.0 + onto.of(point), total.1 + 1.0);
                }
            }
        }
        let next: Vec<Point> = totals.iter().map(|(sum, count)| sum / *count).collect();
        let old = known_in_both(&mean, &next);
        let has_grown = known_in_both(&next, &next).len() > old.len();
        let [mut before, mut after] = [&mean, &next].map(|shape| pick(shape, &old));
        mean = next;
        if old.is_empty() {
            break;
        }
        standardise(&mut before);
        standardise(&mut after);
        let after = Similarity::new(&after, &before, dimensions, Scale::Kept).apply(&after);
        if !has_grown && distance(&before, &after) < SETTLED {
            break;
        }
    }
    match mean.iter().position(is_missing) {
        Some(landmark) => Err(Error::Unplaced(landmark)),
        None => {
            standardise(&mut mean);
            Ok(mean)
        }
    }
}

/// Fills gaps by the thin-plate spline from `template` to the points that each specimen has.
pub fn interpolate(sample: &mut Sample, template: &[Point], job: Job) -> Result<()> {
    let dimensions = sample.dimensions;
    let (kernel, needed) = (Kernel::new(template, dimensions), span(template));
    let fill = |(specimen, shape): (usize, &mut [Point])| {
        job.check()?;
        let (gaps, known): (Vec<usize>, Vec<usize>) =
            (0..shape.len()).partition(|&j| is_missing(&shape[j]));
        if gaps.is_empty() {
            return Ok(());
        }
        let (from, to) = (pick(template, &known), pick(shape, &known));
        if span(&from) < needed.max(1) {
            return Err(Error::Fragment(specimen));
        }
        let onto = Similarity::new(&from, &to, dimensions, Scale::Matched);
        let changes: Vec<Point> =
            from.iter().zip(&to).map(|(from, to)| to - onto.of(from)).collect();
        let moves = kernel.spline(&known, &gaps, false)?.solve(&changes, &[], &[])?;
        gaps.iter().zip(moves).for_each(|(&j, change)| shape[j] = onto.of(&template[j]) + change);
        Ok(())
    };
    let outcomes: Vec<Result<()>> =
        sample.points.par_chunks_exact_mut(template.len()).enumerate().map(fill).collect();
    outcomes.into_iter().collect()
}
