use super::*;
use crate::numerics::stats::{mean, variance};
use crate::{Control, Error, Job};

const SAMPLING: Sampling = Sampling { chains: 4, warmup: 200, draws: 2000, target_accept: 0.8 };

/// x is the log of a gamma(3) variable, and y is normal around 1000 x with this sd. The integral is
/// Γ(3) sd √(2π).
#[derive(Clone)]
struct Ridge(f64);

impl Density for Ridge {
    fn dimension(&self) -> usize {
        2
    }

    fn log_density(&mut self, point: &[f64], gradient: &mut [f64]) -> f64 {
        let (x, z) = (point[0], (point[1] - 1000.0 * point[0]) / self.0);
        gradient.copy_from_slice(&[3.0 - x.exp() + z * 1000.0 / self.0, -z / self.0]);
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
fn samples_a_skewed_ridge() {
    let job = Job::for_test(1);
    let modes = find_modes(&Ridge(0.01), &[vec![1.0, 1000.0]], job).unwrap();
    let draws = sample(&Ridge(0.01), &modes, SAMPLING, job).unwrap();
    let gammas: Vec<f64> = draws.iter().map(|draw| draw.point[0].exp()).collect();
    assert!((mean(&gammas) - 3.0).abs() < 0.1 && (variance(&gammas) - 3.0).abs() < 0.3);
    let summary = summarise(&[gammas], 4, 0.95, job).unwrap()[0];
    assert!(summary.rhat < 1.01 && summary.ess_bulk > 400.0);
}

/// A density without its gradient, and how far its coordinates spread.
#[derive(Clone)]
struct Plain<D>(D, Vec<f64>);

impl<D: Density> Integrand for Plain<D> {
    fn scales(&self) -> &[f64] {
        &self.1
    }

    fn log_value(&mut self, point: &[f64]) -> f64 {
        self.0.log_density(point, &mut point.to_vec())
    }
}

#[test]
fn importance_sampling_finds_a_skewed_ridges_integral_and_moments() {
    let job = Job::for_test(1);
    let ridge =
        Candidate::new(Plain(Ridge(20.0), vec![1.0, 1000.0]), 0.0, &[vec![1.0, 1000.0]], job)
            .unwrap();
    let pool = weigh(vec![ridge], &[(&[true], 8000.0)], job).unwrap();
    let exact = (2.0 * 20.0 * std::f64::consts::TAU.sqrt()).ln();
    let error = pool.candidates[0].log_evidence - exact;
    assert!(error.abs() < 0.02, "{error}");
    let gammas: Vec<f64> =
        pool.draws(8000, &[true], job).iter().map(|draw| draw.1[0].exp()).collect();
    assert!(
        gammas.len() == 8000
            && (mean(&gammas) - 3.0).abs() < 0.1
            && (variance(&gammas) - 3.0).abs() < 0.3
    );
}

#[test]
fn models_are_weighed_by_their_priors_and_all_their_peaks() {
    let job = Job::for_test(2);
    let candidate = |prior: f64, starts: &[Vec<f64>]| {
        Candidate::new(Plain(TwoPeaks, vec![10.0]), prior.ln(), starts, job).unwrap()
    };
    // The second model is shown only one of its two peaks, so it has half the evidence.
    let candidates =
        vec![candidate(0.2, &[vec![-5.0], vec![5.0], vec![30.0]]), candidate(0.8, &[vec![5.0]])];
    let pool = weigh(candidates, &[(&[true; 2], 8000.0)], job).unwrap();
    assert!((pool.probabilities(&[true; 2])[0] - 1.0 / 3.0).abs() < 0.01);
    let below = pool.draws(6000, &[true; 2], job).iter().filter(|draw| draw.1[0] < 0.0).count();
    assert!((900..1100).contains(&below));
}

#[test]
fn separate_peaks_show_in_rhat() {
    let job = Job::for_test(3);
    let modes = find_modes(&TwoPeaks, &[vec![-5.0], vec![5.0], vec![30.0]], job).unwrap();
    assert_eq!(modes.len(), 2);
    let draws = sample(&TwoPeaks, &modes, SAMPLING, job).unwrap();
    let values: Vec<f64> = draws.iter().map(|draw| draw.point[0]).collect();
    assert!(summarise(&[values], 4, 0.95, job).unwrap()[0].rhat > 1.5);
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
