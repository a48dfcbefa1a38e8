//! Keeping a score possible when no row has it.
//!
//! The likelihood alone would close its interval, or push that off to infinity. So the gap w between two
//! thresholds gets a weak prior, ln w - w, which does not involve the coefficients.

use super::cases::Layout;
use crate::numerics::optimise::Quadratic;

/// The prior's weight, which bounds the number of rows that it leaves such a score.
const WEIGHT: f64 = 0.1;

/// The gaps that have the prior, each as its fixed part and its parameters' multipliers.
pub struct Unseen(Vec<(f64, Vec<(usize, f64)>)>);

impl Unseen {
    pub fn new(layout: &Layout, weights: &[f64], parameters: usize) -> Self {
        let (traits, mut gaps) = (&layout.model.traits, Vec::new());
        let (mut average, total) = (vec![0.0; layout.model.columns], weights.iter().sum::<f64>());
        for (kind, weight) in layout.scored(weights, &[]) {
            crate::numerics::dense::add_scaled(
                &mut average,
                weight / total,
                layout.covariates(kind),
            );
        }
        let zeros = vec![0.0; parameters];
        for (first, one) in traits.iter().enumerate() {
            let sharing: Vec<usize> = (0..traits.len())
                .filter(|&index| traits[index].thresholds == one.thresholds)
                .collect();
            let mut is_seen = vec![false; one.cuts.len() + 1];
            for &index in sharing.iter().filter(|_| sharing[0] == first) {
                layout
                    .scored(weights, &[index])
                    .for_each(|(kind, _)| is_seen[layout.score(index, kind) as usize - 1] = true);
            }
            let (Some(lowest), Some(highest)) =
                (is_seen.iter().position(|&is| is), is_seen.iter().rposition(|&is| is))
            else {
                continue;
            };
            for level in (0..is_seen.len()).filter(|&level| !is_seen[level]) {
                // A score beyond those seen is tied to the next threshold inwards.
                let upper = level + usize::from(level < lowest) - usize::from(level > highest);
                if let Some([below, above]) = one.cuts.get(upper.wrapping_sub(1)..upper + 1) {
                    let signed = [(below, -1.0), (above, 1.0)].into_iter();
                    let terms = signed.flat_map(|(cut, sign)| {
                        cut.free().map(move |(at, column, value)| (at, column, sign * value))
                    });
                    let terms =
                        terms.map(|(at, column, value)| (at, value * average[column])).collect();
                    gaps.push((above.at(&average, &zeros) - below.at(&average, &zeros), terms));
                }
            }
        }
        Self(gaps)
    }

    /// Adds the penalty's derivatives to a quadratic, and gives its value. Each score counts `copies` times.
    pub fn add_to(&self, copies: f64, parameters: &[f64], quadratic: &mut Quadratic) -> f64 {
        let (weight, mut value) = (WEIGHT * copies, 0.0);
        for (fixed, terms) in &self.0 {
            let gap = fixed + terms.iter().map(|&(at, lever)| lever * parameters[at]).sum::<f64>();
            value += weight * (gap - gap.ln());
            for &(row, lever) in terms {
                quadratic.gradient[row] += weight * (1.0 - gap.recip()) * lever;
                for &(column, other) in terms {
                    quadratic.curvature[(row, column)] += weight * lever * other / (gap * gap);
                }
            }
        }
        value
    }
}
