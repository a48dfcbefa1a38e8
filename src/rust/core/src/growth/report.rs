//! What users see of each draw, in the data's units.

use std::f64::consts::TAU;

use nalgebra::{DMatrix, DVector};

use super::curve::Warp;
use super::explanation::Setting;
use super::likelihood::heap_shares;
use super::state::{
    CORRELATION, DIMORPHIC, FEMALE_FIRST, LOG_RATIO, LOG_SIGMA, Layout, POWER, SD_OFFSET, SD_RATE,
    SD_SIZE, SEASON_1, SEASON_2, SHARE, SIZE_1, SIZE_2, SKEW, TAIL,
};
use super::{Frame, Mixture};
use crate::formula::{Evaluator, Expr, Rows, tabulate};
use crate::{Job, Result};

/// Each field has a value, or columns with a value, for each draw.
#[derive(Debug, Clone)]
pub struct Report {
    pub ratio: Vec<f64>,
    /// Each sex's asymptote: NaN where the curve does not level off.
    pub levels: [Vec<f64>; 2],
    /// The population curve's parameters, unless they are in standard units.
    pub population: Vec<Vec<f64>>,
    /// Each sex's own parameters. A formula has them only where some sexes are known.
    pub by_sex: [Vec<Vec<f64>>; 2],
    /// What each covariate adds to log size.
    pub slopes: Vec<Vec<f64>>,
    /// The model's other parameters, and then the whole state under hidden names.
    pub named: Vec<(String, Vec<f64>)>,
    /// Each sex's size as a formula of age, whose parameters are the places of the state.
    pub curves: [Expr; 2],
    pub state_names: Vec<String>,
}

/// From the curve with the sampled parameters to one sex's in the data's units.
pub(super) fn sex_warp(mixture: &Mixture, frame: &Frame, sex: usize) -> Warp {
    let [size, shift, stretch] = [0, 1, 2].map(|k| Expr::Parameter([SIZE_1, SIZE_2][sex] + k));
    mixture.standardise(frame).then(&Warp { size, shift, stretch }).then(&frame.to_data())
}

/// A function from a state to the population's asymptote, in the data's units.
pub(super) fn level(mixture: &Mixture, frame: &Frame) -> impl FnMut(&[f64]) -> f64 + use<> {
    let unit = if mixture.has_standard_parameters() { frame.size } else { 1.0 };
    let is_first = mixture.curve.is_flat() || mixture.curve.builtin.is_some();
    let mut asymptote = mixture.curve.asymptote(frame.youngest.abs() + frame.span);
    let curve = Layout::new(mixture, frame).curve;
    move |state| unit * if is_first { state[curve.start] } else { asymptote(&state[curve.clone()]) }
}

impl Report {
    pub(super) fn new(
        setting: &Setting,
        frame: &Frame,
        states: &[Vec<f64>],
        job: Job,
    ) -> Result<Self> {
        let (mixture, layout) = (setting.mixture, Layout::new(setting.mixture, frame));
        let each = |value: &dyn Fn(&[f64]) -> f64| {
            states.iter().map(|state| value(state)).collect::<Vec<f64>>()
        };
        let column = |place: usize| each(&|state| state[place]);
        let table = |formulas: &[Expr]| match states {
            [] => vec![Vec::new(); formulas.len()],
            _ => tabulate(formulas, states.iter().map(Vec::as_slice)),
        };
        let parameters: Vec<Expr> = layout.curve.clone().map(Expr::Parameter).collect();
        let warps = [0, 1].map(|sex| sex_warp(mixture, frame, sex));
        let own = |warp: &Warp| match mixture.curve.builtin {
            Some(builtin) => Ok(table(&builtin.warped(&parameters, warp))),
            None if mixture.curve.is_flat() || setting.sexes[2] == 1.0 => Ok(Vec::new()),
            None => {
                let warps = table(&[warp.size.clone(), warp.shift.clone(), warp.stretch.clone()]);
                Family::new(setting).follow(states, layout.curve.clone(), &warps, job)
            }
        };
        let mut level = level(mixture, frame);
        let levels: Vec<f64> = states.iter().map(|state| level(state)).collect();

        let mut named = vec![
            ("sigma", each(&|state| frame.size * state[LOG_SIGMA].exp())),
            ("power", column(POWER)),
        ];
        if setting.has_individuals {
            named.extend(
                [("sd_size", SD_SIZE), ("sd_rate", SD_RATE), ("cor_size_rate", CORRELATION)]
                    .map(|(name, place)| (name, column(place))),
            );
        } else {
            named.extend([("skew", column(SKEW)), ("tail", column(TAIL))]);
        }
        if mixture.relative {
            named.push(("sd_first_age", each(&|state| frame.span * state[SD_OFFSET])));
        }
        if mixture.seasonal {
            named.push(("season_amplitude", each(&|state| state[SEASON_1].hypot(state[SEASON_2]))));
            named.push(("season_peak", season_peaks(&column(SEASON_1), &column(SEASON_2))));
        }
        if !layout.heaps.is_empty() {
            named.push((
                "share_heaped",
                each(&|state| 1.0 - heap_shares(&state[layout.heaps.clone()])[0]),
            ));
        }
        if setting.sexes[2] > 0.0 {
            named.push(("share_large", column(SHARE)));
        }
        named.push(("dimorphic", column(DIMORPHIC)));
        if setting.sexes[2] < 1.0 {
            named.push(("female_larger", column(FEMALE_FIRST)));
        }
        let hidden =
            layout.names().into_iter().enumerate().map(|(place, name)| (name, column(place)));
        Ok(Self {
            ratio: each(&|state| state[LOG_RATIO].exp()),
            levels: [SIZE_1, SIZE_2].map(|place| {
                states.iter().zip(&levels).map(|(state, level)| state[place] * level).collect()
            }),
            population: layout
                .curve
                .clone()
                .filter(|_| !mixture.has_standard_parameters())
                .map(column)
                .collect(),
            by_sex: [own(&warps[0])?, own(&warps[1])?],
            slopes: layout
                .slopes
                .clone()
                .zip(&frame.scales)
                .map(|(place, scale)| each(&|state| state[place] / scale))
                .collect(),
            named: named
                .into_iter()
                .map(|(name, values)| (name.to_owned(), values))
                .chain(hidden)
                .collect(),
            curves: warps.map(|warp| {
                let [sine, cosine] = [0.0, -0.25].map(|turn| {
                    (TAU * (Expr::Column(0) + turn)).apply(crate::formula::Function::Sin)
                });
                let season =
                    (Expr::Parameter(SEASON_1) * sine + Expr::Parameter(SEASON_2) * cosine) / TAU;
                let age = if mixture.seasonal { Expr::Column(0) + season } else { Expr::Column(0) };
                let leaves: Vec<Expr> = (0..layout.width()).map(Expr::Parameter).collect();
                mixture.curve.warped(&parameters, &warp).substitute(&leaves, &[age])
            }),
            state_names: layout.names(),
        })
    }
}

/// The time of year of the fastest growth, kept within half a year of its circular mean.
fn season_peaks(cosines: &[f64], sines: &[f64]) -> Vec<f64> {
    let centre = (sines.iter().sum::<f64>().atan2(cosines.iter().sum()) / TAU).rem_euclid(1.0);
    let peak = |(cosine, sine): (&f64, &f64)| {
        centre + (sine.atan2(*cosine) / TAU - centre + 0.5).rem_euclid(1.0) - 0.5
    };
    cosines.iter().zip(sines).map(peak).collect()
}

/// The curves that a user's formula can give.
pub(super) struct Family {
    curve: Evaluator,
    ages: Vec<f64>,
    rows: Rows,
}

impl Family {
    fn new(Setting { mixture, frame, .. }: &Setting) -> Self {
        let count = 2 * mixture.curve.dimension() + 4;
        let ages: Vec<f64> = (1..=count)
            .map(|k| frame.youngest + frame.span * (1.2 * k as f64 / count as f64).powi(2))
            .collect();
        let rows = Rows::new(count, [&ages[..]]);
        Self {
            curve: Evaluator::new(&mixture.curve.formula, mixture.curve.dimension()),
            ages,
            rows,
        }
    }

    /// Can the sexes differ by a shift of age, and by a stretch? With known sexes, only if the formula
    /// can give the curve that results.
    pub fn closure(setting: &Setting, parameters: &[f64]) -> [bool; 2] {
        if setting.mixture.curve.builtin.is_some() || setting.sexes[2] == 1.0 {
            return [true; 2];
        }
        let (mut family, Frame { youngest, span, .. }) = (Self::new(setting), setting.frame);
        [[1.0, 0.02 * span, 1.0], [1.0, -0.1 * youngest, 1.1]]
            .map(|warp| family.warped(parameters, warp).is_some())
    }

    /// The parameters that give the warped curve, by Gauss-Newton steps, if any do.
    fn warped(&mut self, parameters: &[f64], [size, shift, stretch]: [f64; 3]) -> Option<Vec<f64>> {
        let moved: Vec<f64> = self.ages.iter().map(|age| shift + stretch * age).collect();
        let target = size
            * DVector::from(self.curve.values(parameters, &Rows::new(moved.len(), [&moved[..]])));
        let mut sizes =
            |point: &DVector<f64>| DVector::from(self.curve.values(point.as_slice(), &self.rows));
        let mut point = DVector::from_column_slice(parameters);
        for _ in 0..40 {
            let here = sizes(&point);
            let error = (&target - &here).norm();
            if error < 1e-8 * target.norm() {
                return Some(point.as_slice().to_vec());
            }
            let steps = point.map(|x| 1e-7 * x.abs().max(1e-3));
            let mut changes = DMatrix::zeros(here.len(), point.len());
            for (j, step) in steps.iter().enumerate() {
                let mut nudged = point.clone();
                nudged[j] += step;
                changes.set_column(j, &(sizes(&nudged) - &here));
            }
            let step = changes
                .tr_mul(&changes)
                .cholesky()?
                .solve(&changes.tr_mul(&(&target - here)))
                .component_mul(&steps);
            let mut trials = (0..12).map(|halvings| &point + &step * 0.5f64.powi(halvings));
            point = trials.find(|trial| (&target - sizes(trial)).norm() < error)?;
        }
        None
    }

    /// A column for each parameter of the warped curves, or none if the formula can't give them all.
    fn follow(
        &mut self,
        states: &[Vec<f64>],
        curve: std::ops::Range<usize>,
        warps: &[Vec<f64>],
        job: Job,
    ) -> Result<Vec<Vec<f64>>> {
        let mut columns = vec![Vec::new(); curve.len()];
        for (draw, state) in states.iter().enumerate() {
            job.check()?;
            let Some(own) = self.warped(&state[curve.clone()], [0, 1, 2].map(|k| warps[k][draw]))
            else {
                return Ok(Vec::new());
            };
            columns.iter_mut().zip(own).for_each(|(column, value)| column.push(value));
        }
        Ok(columns)
    }
}
