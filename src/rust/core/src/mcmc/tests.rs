use super::*;
use crate::numerics::stats::{mean, variance};
use crate::{Control, Error, Job};

const SAMPLING: Sampling =
    Sampling { chains: 4, warmup: 200, draws: 2000, target_accept: 0.8, thin: 1 };

/// x is the log of a gamma(3) variable, and y is normal around 1000 x with sd 0.01. The integral is
/// Γ(3) 0.01 √(2π).
#[derive(Clone)]
struct Ridge;

impl Density for Ridge {
    fn dimension(&self) -> usize {
        2
    }

    fn log_density(&mut self, point: &[f64], gradient: &mut [f64]) -> f64 {
        let (x, z) = (point[0], (point[1] - 1000.0 * point[0]) / 0.01);
        gradient.copy_from_slice(&[3.0 - x.exp() + z * 1e5, -z * 100.0]);
        3.0 * x - x.exp() - 0.5 * z * z
    }
}

/// Two unit normals, 40 apart.
#[derive(Clone)]
struct TwoPeaks;

impl Density for TwoPeaks {
    fn dimension(&self) -> usize {
        1
    }

    fn log_density(&mut self, point: &[f64], gradient: &mut [f64]) -> f64 {
        gradient[0] = 20f64.copysign(point[0]) - point[0];
        -0.5 * gradient[0].powi(2)
    }
}

#[test]
fn samples_a_skewed_ridge_and_finds_its_integral() {
    let job = Job::for_test(1);
    let modes = find_modes(&Ridge, &[vec![1.0, 1000.0]], job).unwrap();
    let draws = sample(&Ridge, &modes, SAMPLING, job).unwrap();
    let gammas: Vec<f64> = draws.iter().map(|draw| draw.point[0].exp()).collect();
    assert!((mean(&gammas) - 3.0).abs() < 0.1 && (variance(&gammas) - 3.0).abs() < 0.3);
    assert!(Health::of(&draws, 4, job).unwrap().is_sound());
    let exact = (2.0 * 0.01 * std::f64::consts::TAU.sqrt()).ln();
    assert!((log_evidence(&Ridge, &draws, job).unwrap() - exact).abs() < 0.02);
}

#[test]
fn thinning_keeps_the_number_of_draws() {
    let (job, thinned) = (Job::for_test(2), Sampling { thin: 3, draws: 500, ..SAMPLING });
    let modes = find_modes(&TwoPeaks, &[vec![5.0]], job).unwrap();
    let draws: Vec<f64> =
        sample(&TwoPeaks, &modes, thinned, job).unwrap().iter().map(|draw| draw.point[0]).collect();
    assert_eq!(draws.len(), 2000);
    assert!((mean(&draws) - 20.0).abs() < 0.1 && (variance(&draws) - 1.0).abs() < 0.12);
}

#[test]
fn separate_peaks_show_in_rhat() {
    let job = Job::for_test(3);
    let modes = find_modes(&TwoPeaks, &[vec![-5.0], vec![5.0], vec![30.0]], job).unwrap();
    assert_eq!(modes.len(), 2);
    let draws = sample(&TwoPeaks, &modes, SAMPLING, job).unwrap();
    assert!(Health::of(&draws, 4, job).unwrap().rhat > 1.5);
}

#[test]
fn a_cancelled_job_stops() {
    let control = Control::default();
    let job = Job::new(1, &control);
    let modes = find_modes(&TwoPeaks, &[vec![5.0]], job).unwrap();
    control.cancel();
    assert_eq!(sample(&TwoPeaks, &modes, SAMPLING, job).unwrap_err(), Error::Cancelled);
}

#[test]
fn prior_quantiles_hold_at_any_scale_and_in_far_tails() {
    for scale in [1e-100, 1.0, 1e100] {
        let half_normal = Prior::normal(0.0, scale).within(0.0, f64::INFINITY);
        assert!((half_normal.median().unwrap() / scale - 0.674_489_750_196).abs() < 1e-9);
    }
    // qnorm(pnorm(-9) / 2, lower.tail = FALSE)
    let far = Prior::normal(0.0, 1.0).within(9.0, f64::INFINITY);
    assert!((far.median().unwrap() - 9.075_787).abs() < 1e-5);
    assert_eq!(
        Prior::normal(0.0, 1.0).within(100.0, 101.0).density().unwrap_err(),
        Error::EmptyPrior
    );
}
