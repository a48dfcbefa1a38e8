//! Each likelihood against something worked out another way.

use nalgebra::DMatrix;

use super::super::frame::{AGE, COUNT, SIZE};
use super::super::likelihood::{Likelihood, Pointwise};
use super::super::state::*;
use super::*;
use crate::numerics::special::{gauss_hermite, log_normal_density};
use crate::numerics::stats::{mean, variance};
use crate::regression::tests::log_multinormal;

/// The data's own units, for a von Bertalanffy curve with L = 2, A = 0.8 and K = 3.
fn setting(steps: &[f64]) -> (Mixture, Frame, Vec<f64>) {
    let mixture = mixture(curve(Builtin::VonBertalanffy));
    let read = Frame::new(&mixture, &sample(vec![0.0, 0.4, 1.0], vec![0.2, 1.0, 2.0]));
    let frame = Frame { span: 1.0, size: 1.0, floor: 0.1, steps: steps.to_vec(), ..read };
    let layout = Layout::new(&mixture, &frame);
    let mut state = vec![0.0; layout.width()];
    state[layout.curve].copy_from_slice(&[2.0, 0.8, 3.0]);
    state[layout.heaps].fill(0.4);
    state[SIZE_1..=STRETCH_2].copy_from_slice(&[1.0, 0.0, 1.0, 1.0, 0.0, 1.0]);
    (state[SHARE], state[LOG_SIGMA], state[TAIL]) = (0.3, 0.125f64.ln(), 1e-4);
    (mixture, frame, state)
}

fn size_at(age: f64) -> f64 {
    2.0 * (1.0 - 0.8 * (-3.0 * age).exp())
}

#[test]
fn under_every_fault_the_recorded_sizes_have_probabilities_that_sum_to_one_and_match_simulation() {
    let faults = [
        (Fault::None, [0.0; 3]),
        (Fault::Uneven, [0.3, 2.0, 0.0]),
        (Fault::Strays, [0.1, 0.7, 0.1]),
        (Fault::CutOff, [1.43, 2.21, 0.0]),
        (Fault::Timing, [0.4, 0.2, 0.1]),
        (Fault::Misaged, [0.4, 0.125, 0.6]),
    ];
    for ((fault, parameters), steps) in
        faults.into_iter().flat_map(|one| [(one, &[1.0 / 128.0][..]), (one, &[0.0625, 0.25])])
    {
        let (mixture, frame, mut state) = setting(steps);
        state[SIZE_1..=STRETCH_1].copy_from_slice(&[1.2, -0.05, 0.9]);
        state[FAULT_1..=FAULT_3].copy_from_slice(&parameters);
        (state[FAULT], state[POWER], state[SKEW], state[TAIL], state[AGE_SPREAD]) =
            (f64::from(fault as u8), 0.5, 0.6, 0.3, 0.03);
        let reach = if fault == Fault::CutOff { 1.0..3.0 } else { -2.0..8.0 };
        let sizes: Vec<f64> = (-300..1200)
            .map(|k| f64::from(k) * steps[0])
            .filter(|size| reach.contains(size))
            .collect();
        let records = frame.records(&sample(vec![0.5; sizes.len()], sizes), false);
        let sizes = records.columns[SIZE].clone();
        let (mut likelihood, mut terms) =
            (Likelihood::new(&mixture, &frame, records), Pointwise::default());
        let total = likelihood.evaluate(&state, Some(&mut terms));
        assert!((total / terms.log_likelihood.iter().sum::<f64>() - 1.0).abs() < 1e-12);
        let moment = |power: i32| -> f64 {
            terms
                .log_likelihood
                .iter()
                .zip(&sizes)
                .map(|(log, size)| steps[0] * log.exp() * size.powi(power))
                .sum()
        };
        assert!((moment(0) - 1.0).abs() < 1e-6, "{fault:?} {steps:?}: {}", moment(0));
        let mut rng = Job::for_test(1).rng();
        let drawn: Vec<f64> =
            (0..40_000 / sizes.len()).flat_map(|_| likelihood.simulate(&state, &mut rng)).collect();
        assert!((mean(&drawn) - moment(1)).abs() < 0.005, "{fault:?}");
        assert!(
            (variance(&drawn) / (moment(2) - moment(1).powi(2)) - 1.0).abs() < 0.04,
            "{fault:?}"
        );
    }
}

#[test]
fn skewed_scatter_is_centred_on_the_curve() {
    let scatter = super::super::scatter::Scatter::new(0.8, 0.6);
    let moment = |power: i32| {
        gauss_hermite(60)
            .iter()
            .map(|(z, weight)| weight * scatter.residual(*z).powi(power))
            .sum::<f64>()
    };
    assert!(
        moment(1).abs() < 1e-10
            && (moment(2) - scatter.variance()).abs() < 1e-10
            && moment(3) > 1.0
    );
}

#[test]
fn one_sexs_shared_departure_is_a_gaussian_process() {
    let (mixture, frame, mut state) = setting(&[0.0]);
    (state[FAULT], state[FAULT_1], state[FAULT_2]) = (f64::from(Fault::Departure as u8), 0.7, 0.1);
    let mut rng = Job::for_test(1).rng();
    let ages: Vec<f64> = (0..200).map(|_| f64::from(rng.random_range(0..32)) / 32.0).collect();
    let sizes = ages.iter().map(|&age| size_at(age) + rng.random_range(-0.2..0.2)).collect();
    let records = frame.records(&sample(ages, sizes), false);
    let (ages, sizes) = (&records.columns[AGE], &records.columns[SIZE]);
    let covariance = DMatrix::from_fn(200, 200, |i, j| {
        (0.49 * (-10.0 * (ages[i] - ages[j]).abs()).exp() + f64::from(i == j)) / 64.0
    });
    let exact = log_multinormal(
        sizes.iter().zip(ages).map(|(size, &age)| size - size_at(age)).collect(),
        covariance,
    );
    assert!(
        (Likelihood::new(&mixture, &frame, records).evaluate(&state, None) - exact).abs() < 1e-4
    );
}

#[test]
fn an_animals_likelihood_is_close_to_its_integral_by_quadrature() {
    let (mixture, frame, mut state) = setting(&[0.0]);
    state[SIZE_1] = 1.15;
    (state[LOG_SIGMA], state[POWER], state[SD_SIZE], state[SD_RATE], state[CORRELATION]) =
        (0.06f64.ln(), 0.7, 0.08, 0.15, -0.4);
    let ages = vec![0.125, 0.25, 0.5, 0.75, 1.0];
    let sizes: Vec<f64> = ages
        .iter()
        .zip([1.02, 1.13, 1.05, 1.1, 1.06])
        .map(|(&age, excess)| excess * size_at(age))
        .collect();
    let animal = Sample { individual: vec![0; 5], ..sample(ages.clone(), sizes.clone()) };
    let rule = gauss_hermite(80);
    let given_sex = |size: f64| -> f64 {
        let at = |((a, first), (b, second)): (&(f64, f64), &(f64, f64))| {
            let (u, v) = (0.08 * a, 0.15 * (-0.4 * a + 0.84f64.sqrt() * b));
            let mark = |(age, y): (&f64, &f64)| {
                let mean = size * u.exp() * size_at(v.exp() * age);
                let scale = 0.06 * mean.hypot(0.1).powf(0.7);
                log_normal_density((y - mean) / scale) - scale.ln()
            };
            first * second * ages.iter().zip(&sizes).map(mark).sum::<f64>().exp()
        };
        rule.iter().flat_map(|a| rule.iter().map(move |b| (a, b))).map(at).sum()
    };
    let (first, second, mut terms) =
        (0.3 * given_sex(1.15), 0.7 * given_sex(1.0), Pointwise::default());
    let ours = Likelihood::new(&mixture, &frame, frame.records(&animal, false))
        .evaluate(&state, Some(&mut terms));
    assert!(
        (ours - (first + second).ln()).abs() < 0.02,
        "{ours} against {}",
        (first + second).ln()
    );
    assert!((terms.membership[0] - first / (first + second)).abs() < 0.01);
}

#[test]
fn bins_keep_the_count_the_mean_and_nearly_all_the_variance() {
    let mut rng = Job::for_test(1).rng();
    let sizes: Vec<f64> = (0..50_000)
        .map(|_| 1.0 + 0.05 * rng.sample::<f64, _>(rand_distr::StandardNormal))
        .collect();
    let adults = sample(vec![0.0; sizes.len()], sizes);
    let frame = Frame::new(&mixture(flat()), &adults);
    let [each, binned] = [false, true].map(|binned| frame.records(&adults, binned).columns);
    let total = |of: &dyn Fn(f64) -> f64| {
        let sum = |columns: &[Vec<f64>]| {
            columns[SIZE]
                .iter()
                .zip(&columns[COUNT])
                .map(|(size, count)| count * of(*size))
                .sum::<f64>()
        };
        sum(&binned) / sum(&each)
    };
    assert!(binned[SIZE].len() < 300 && total(&|_| 1.0) == 1.0);
    assert!((total(&|size| size) - 1.0).abs() < 1e-12);
    assert!((total(&|size| (size - 1.0).powi(2)) - 1.0).abs() < 1e-4);
}
