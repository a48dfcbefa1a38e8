//! The departure from the curve that specimens of similar age share.

use pulp::Simd;

use super::CrossSection;
use crate::growth::frame::{AGE, SIZE};
use crate::growth::scatter::Scatter;
use crate::growth::state::{FAULT_1, FAULT_2, SKEW, TAIL};
use crate::numerics::simd::{BLOCK_ROWS, Span};

/// The Kalman filter of the shared departure, in units of the scatter.
#[derive(Debug, Clone, Copy)]
pub(super) struct Departure {
    pub mean: f64,
    pub variance: f64,
}

impl CrossSection {
    /// The standard deviation that the departure is measured in, into the last scratch block.
    #[inline(always)]
    pub(super) fn pool_components<S: Simd>(&mut self, span: Span<S>, block: usize, state: &[f64]) {
        let ([residual, noise, kept, _, unit], rows) =
            (&mut self.scratch, &self.curves.records.rows);
        let (first, last) = (&self.components[0], &self.components[self.in_use - 1]);
        let within = Scatter::new(state[SKEW], state[TAIL]).variance();
        for at in span {
            let (share, gap) = (first.weight.get(at), first.mean.get(at) - last.mean.get(at));
            let variance =
                last.variance.get(at) + share * (first.variance.get(at) - last.variance.get(at));
            unit.set(at, variance.sqrt());
            residual.set(
                at,
                (rows.column(SIZE, block).get(at) - last.mean.get(at) - share * gap) / unit.get(at),
            );
            noise.set(at, share * (-share + 1.0) * gap * gap / variance + within);
        }
        let (ages, first_row) = (&self.curves.records.columns[AGE], block * BLOCK_ROWS);
        for row in 0..rows.block_len(block) {
            kept.0[row] = ages[(first_row + row).saturating_sub(1)] - ages[first_row + row];
        }
        for at in span {
            kept.set(at, (kept.get(at) * state[FAULT_2].recip()).exp());
        }
    }

    /// Moves each row's components by what the rows before it predict of the departure, an
    /// Ornstein-Uhlenbeck process in age, and widens them by that prediction's error.
    #[inline(always)]
    pub(super) fn depart<S: Simd>(
        &mut self,
        span: Span<S>,
        block: usize,
        state: &[f64],
        filter: &mut Departure,
    ) {
        self.pool_components(span, block, state);
        let ([mean, variance, kept, _, unit], whole) = (&mut self.scratch, state[FAULT_1].powi(2));
        for row in 0..self.curves.records.rows.block_len(block) {
            let (residual, noise) = (mean.0[row], variance.0[row]);
            let kept = if self.shares_departure { kept.0[row] } else { 0.0 };
            (mean.0[row], variance.0[row]) =
                (kept * filter.mean, whole + kept * kept * (filter.variance - whole));
            let gain = variance.0[row] / (variance.0[row] + noise);
            *filter = Departure {
                mean: mean.0[row] + gain * (residual - mean.0[row]),
                variance: gain * noise,
            };
        }
        let within = Scatter::new(state[SKEW], state[TAIL]).variance().recip();
        for component in &mut self.components[..self.in_use] {
            for at in span {
                let unit = unit.get(at);
                component.mean.set(at, component.mean.get(at) + unit * mean.get(at));
                component
                    .variance
                    .set(at, component.variance.get(at) + unit * unit * variance.get(at) * within);
            }
        }
    }
}
