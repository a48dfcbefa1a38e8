//! What a fit of the default model says of rows and of animals, over its draws.

use rand::rngs::ChaCha8Rng;
use serde::Deserialize;

use super::frame::{AGE, COVARIATES};
use super::likelihood::{Likelihood, Pointwise};
use super::report::level;
use super::state::{DIMORPHIC, FEMALE_FIRST, Layout, SEASON_1, SEASON_2, SIZE_1, SIZE_2};
use super::{Frame, Mixture, Sample};
use crate::formula::{Evaluator, Rows};
use crate::regression::Reduction;
use crate::regression::hierarchy::Effects;
use crate::{Job, Result};

#[derive(Debug, Deserialize)]
pub struct Prediction {
    pub mixture: Mixture,
    pub frame: Frame,
    pub sample: Sample,
    /// Are these the rows that were fitted? Otherwise each specimen is judged alone.
    pub is_fitted: bool,
    /// The state of one draw after that of another.
    pub states: Vec<f64>,
    pub quantity: Quantity,
    pub reduction: Reduction,
    /// For [`Quantity::OwnSize`]: some of the sample's animals, and an age for each as it is recorded.
    pub animals: Vec<usize>,
    pub ages: Vec<f64>,
}

/// A unit is an animal if the sample has them, and otherwise a row.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Quantity {
    /// For each unit.
    LogLikelihood,
    /// Each unit's probability of being the larger sex, and then each one's of being female.
    Sex,
    /// A random size for each row.
    Response,
    /// Each animal's asymptote, then each one's rate over the population's, and then each one's offset.
    Effects,
    OwnSize,
}

fn draw_effects(
    likelihood: &mut Likelihood,
    state: &[f64],
    rng: &mut ChaCha8Rng,
) -> Vec<(usize, Effects)> {
    match likelihood {
        Likelihood::Animals(animals) => animals.draw_effects(state, rng),
        Likelihood::CrossSection(_) => Vec::new(),
    }
}

/// For relative ages: the least of the animals' estimated first ages, in standard units.
pub(super) fn least_offset(likelihood: &Likelihood, states: &[Vec<f64>], job: Job) -> Result<f64> {
    let some: Vec<&[f64]> =
        states.iter().step_by(states.len().div_ceil(400)).map(Vec::as_slice).collect();
    let offsets =
        Reduction::Interval(0.5).over_draws(likelihood, &some, job, |likelihood, state, rng| {
            draw_effects(likelihood, state, rng).iter().map(|(_, effects)| effects[2]).collect()
        })?;
    let records = &likelihood.curves().records;
    let first_ages = records
        .animals
        .iter()
        .zip(offsets.chunks(3))
        .map(|(rows, offset)| records.columns[AGE][rows.start] + offset[0]);
    Ok(first_ages.fold(f64::INFINITY, f64::min))
}

/// Gives the reduced draws of one value after those of another, in the sample's own order.
pub fn predict(request: &Prediction, job: Job) -> Result<Vec<f64>> {
    let Prediction { mixture, frame, sample, .. } = request;
    let mut likelihood = Likelihood::new(mixture, frame, frame.records(sample, false));
    if let Likelihood::CrossSection(rows) = &mut likelihood {
        rows.shares_departure = request.is_fitted;
    }
    let states: Vec<&[f64]> =
        request.states.chunks_exact(Layout::new(mixture, frame).width()).collect();
    request.reduction.over_draws(&likelihood, &states, job, |likelihood, state, rng| {
        request.values(likelihood, state, rng)
    })
}

/// `values` put in their `places`.
fn unsort(values: impl IntoIterator<Item = f64>, places: &[usize]) -> Vec<f64> {
    let mut placed = vec![0.0; places.len()];
    values.into_iter().zip(places).for_each(|(value, &place)| placed[place] = value);
    placed
}

impl Prediction {
    fn values(&self, likelihood: &mut Likelihood, state: &[f64], rng: &mut ChaCha8Rng) -> Vec<f64> {
        let (records, frame) = (likelihood.curves().records.clone(), &self.frame);
        let animals: Vec<usize> = records
            .animals
            .iter()
            .map(|rows| self.sample.individual[records.order[rows.start]])
            .collect();
        let units = if animals.is_empty() { &records.order } else { &animals };
        let mut terms = Pointwise::default();
        // What to add to an animal's recorded age to give its standard age, before its own offset.
        let start = |animal: usize| {
            let row = records.animals[animal].start;
            records.columns[AGE][row] - self.sample.age[records.order[row]] / frame.span
        };
        let warp = |animal: usize, sex: usize| {
            let slopes = state[Layout::new(&self.mixture, frame).slopes].iter().enumerate();
            let row = records.animals[animal].start;
            let log_factor: f64 =
                slopes.map(|(index, slope)| slope * records.columns[COVARIATES + index][row]).sum();
            let own = &state[[SIZE_1, SIZE_2][sex]..];
            [own[0] * log_factor.exp(), own[1], own[2]]
        };
        match self.quantity {
            Quantity::LogLikelihood => {
                likelihood.evaluate(state, Some(&mut terms));
                let rows = |unit: usize| {
                    records.animals.get(unit).map_or(1, ExactSizeIterator::len) as f64
                };
                let unscaled = terms
                    .log_likelihood
                    .iter()
                    .enumerate()
                    .map(|(unit, log)| log - rows(unit) * frame.size.ln());
                unsort(unscaled, units)
            }
            Quantity::Sex => {
                likelihood.evaluate(state, Some(&mut terms));
                // Without dimorphism, neither sex is the larger.
                let larger = terms
                    .membership
                    .iter()
                    .map(|&first| if state[DIMORPHIC] == 1.0 { first } else { 0.5 });
                let female = terms
                    .membership
                    .iter()
                    .map(|&first| if state[FEMALE_FIRST] == 1.0 { first } else { 1.0 - first });
                [unsort(larger, units), unsort(female, units)].concat()
            }
            Quantity::Response => unsort(likelihood.simulate(state, rng), &records.order),
            Quantity::Effects => {
                let (drawn, level) =
                    (draw_effects(likelihood, state, rng), level(&self.mixture, frame)(state));
                let describe = |(animal, (sex, effects)): (usize, &(usize, Effects))| {
                    let [size, _, stretch] = warp(animal, *sex);
                    let offset =
                        frame.youngest + frame.span * (start(animal) + effects[2] - frame.origin);
                    [level * size * effects[0].exp(), stretch * effects[1].exp(), offset]
                };
                let described: Vec<[f64; 3]> = drawn.iter().enumerate().map(describe).collect();
                (0..3).flat_map(|k| unsort(described.iter().map(|one| one[k]), units)).collect()
            }
            Quantity::OwnSize => {
                let drawn = draw_effects(likelihood, state, rng);
                let places = unsort((0..units.len()).map(|place| place as f64), units);
                let read = |(&animal, &age): (&usize, &f64)| {
                    let animal = places[animal] as usize;
                    let ((sex, effects), turn) = (drawn[animal], std::f64::consts::TAU);
                    let [size, shift, stretch] = warp(animal, sex);
                    let season = (state[SEASON_1] * (turn * age).sin()
                        - state[SEASON_2] * (turn * age).cos())
                        / turn;
                    let lived =
                        start(animal) + (age + season) / frame.span + effects[2] - frame.pivot;
                    let own_age = shift + stretch * (frame.pivot + effects[1].exp() * lived);
                    (frame.size * size * effects[0].exp(), own_age.max(frame.earliest))
                };
                let (factors, ages): (Vec<f64>, Vec<f64>) =
                    self.animals.iter().zip(&self.ages).map(read).unzip();
                let mut curve = Evaluator::new(
                    &self.mixture.standard_curve(frame),
                    self.mixture.curve.dimension(),
                );
                let sizes = curve.values(
                    &state[Layout::new(&self.mixture, frame).curve],
                    &Rows::new(ages.len(), [&ages[..]]),
                );
                sizes.iter().zip(factors).map(|(size, factor)| size * factor).collect()
            }
        }
    }
}
