//! The distribution of the difference between independent draws of two taxa's log ratios.

use serde::Deserialize;

use crate::numerics::roots::find_root;
use crate::{Job, Result};

/// Ascending draws: averaged over whether the sexes differ, and given that they do.
#[derive(Deserialize)]
pub struct Taxon {
    pub averaged: Vec<f64>,
    pub if_dimorphic: Vec<f64>,
}

#[derive(Deserialize)]
pub struct Contrasting {
    pub taxa: Vec<Taxon>,
    pub level: f64,
}

/// For each pair in turn: the median, the limits, and the probabilities of being above and below zero.
pub fn contrast_taxa(request: &Contrasting, job: Job) -> Result<Vec<f64>> {
    let (tail, mut found) = ((1.0 - request.level) / 2.0, Vec::new());
    for (place, first) in request.taxa.iter().enumerate() {
        for second in &request.taxa[place + 1..] {
            job.check()?;
            let (a, b) = (&first.averaged, &second.averaged);
            let limits =
                |p| [quantile(a, b, p), quantile(&first.if_dimorphic, &second.if_dimorphic, p)];
            let ([low, other_low], [high, other_high]) = (limits(tail), limits(1.0 - tail));
            found.extend([quantile(a, b, 0.5), low.min(other_low), high.max(other_high)]);
            found.extend([1.0 - share_up_to(a, b, 0.0), 1.0 - share_up_to(b, a, 0.0)]);
        }
    }
    Ok(found)
}

/// The share of all pairs whose difference is at most `bound`, in one pass along both.
fn share_up_to(first: &[f64], second: &[f64], bound: f64) -> f64 {
    let (mut beyond, mut count) = (0, 0);
    for value in first {
        while second.get(beyond).is_some_and(|other| value - other > bound) {
            beyond += 1;
        }
        count += second.len() - beyond;
    }
    count as f64 / (first.len() * second.len()) as f64
}

/// The least difference that this share of the pairs do not exceed.
fn quantile(first: &[f64], second: &[f64], probability: f64) -> f64 {
    let (least, most) = (first[0] - second[second.len() - 1], first[first.len() - 1] - second[0]);
    // Adding zero turns the negative one, which a search meets first, into the usual one.
    find_root(|bound| share_up_to(first, second, bound) - probability, least, most, 0.0) + 0.0
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::numerics::stats::sorted;

    #[test]
    fn quantiles_are_those_of_every_difference_listed() {
        let mut rng = Job::for_test(2).rng();
        // Many draws are zero, as where a taxon may not be dimorphic.
        let mut draws =
            |count| sorted((0..count).map(|_| rng.random_range(-0.3..0.5_f64).max(0.0)));
        let (first, second) = (draws(37), draws(23));
        let all = sorted(first.iter().flat_map(|a| second.iter().map(move |b| a - b)));
        for probability in [0.001, 0.025, 0.3, 0.5, 0.975] {
            let listed = all[(probability * all.len() as f64).ceil() as usize - 1];
            assert_eq!(quantile(&first, &second, probability), listed);
        }
    }
}
