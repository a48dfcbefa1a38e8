use rand::RngExt;

use super::curve::Warp;
use super::hypothesis::{Hypothesis, Setting, Timing};
use super::shared::Shared;
use super::*;
use crate::formula::{Evaluator, Expr, Rows};
use crate::mcmc::{Prior, Sampling};
use crate::numerics::stats::{logistic, quantile, sorted};
use crate::regression::tests::assert_gradient;
use crate::{Error, Job};

const BUILTINS: [Builtin; 3] = [Builtin::VonBertalanffy, Builtin::Logistic, Builtin::Gompertz];

fn curve(builtin: Builtin) -> Curve {
    let ([top, place, rate], age) = ([0, 1, 2].map(Expr::Parameter), Expr::Column(0));
    let formula = match builtin {
        Builtin::VonBertalanffy => top * (1.0 - place * (-&rate * age).exp()),
        Builtin::Logistic => top / (1.0 + (place + rate * age).exp()),
        Builtin::Gompertz => top * (-&place * (-&rate * age).exp()).exp(),
    };
    Curve { formula, start: vec![None; 3], builtin: Some(builtin) }
}

fn sizes(formula: &Expr, ages: &[f64]) -> Vec<f64> {
    Evaluator::new(formula, 0).values(&[], &Rows::new(ages.len(), [ages]))
}

fn specimens(count: usize, asymptote: f64, seed: u64) -> Specimens {
    let mut rng = Job::for_test(seed).rng();
    let age: Vec<f64> = (0..count).map(|_| rng.random_range(1.0..40.0)).collect();
    let size = age
        .iter()
        .map(|age| asymptote * (1.0 - 0.9 * (-0.1 * age).exp()) * rng.random_range(0.9..1.1));
    Specimens { size: size.collect(), age }
}

fn mixture(curve: Curve) -> Mixture {
    let sampling = Sampling { chains: 4, warmup: 200, draws: 2000, target_accept: 0.9, thin: 1 };
    Mixture {
        curve,
        priors: vec![None; 3],
        log_ratio: Prior::student_t(5.0, 0.3),
        share_large: Prior::beta(8.0, 8.0),
        sampling,
        prior_only: false,
    }
}

#[test]
fn builtin_curves_pass_through_their_coordinates_and_warp_within_their_family() {
    let mut rng = Job::for_test(1).rng();
    for builtin in BUILTINS.repeat(20) {
        let [log_size, youth, log_pace]: [f64; 3] =
            std::array::from_fn(|_| rng.random_range(-2.0..2.0));
        let (curve, unchanged) = (curve(builtin), Warp::constant(1.0, 0.0, 1.0));
        let parameters = builtin.through(&log_size.into(), &youth.into(), &log_pace.into());
        let ends = sizes(&curve.warped(&parameters, &unchanged), &[0.0, 1.0]);
        assert!(
            (ends[1].ln() - log_size).abs() < 1e-10
                && (ends[0] / ends[1] - logistic(youth)).abs() < 1e-10
        );

        let warp = Warp::constant(1.5, 0.2, 0.7).then(&Warp::constant(2.0, -0.1, 1.2));
        let expected = 3.0
            * sizes(&curve.warped(&parameters, &unchanged), &[0.2 + 0.7 * (-0.1 + 1.2 * 0.6)])[0];
        for formula in [
            curve.warped(&parameters, &warp),
            curve.warped(&builtin.warped(&parameters, &warp), &unchanged),
        ] {
            assert!((sizes(&formula, &[0.6])[0] / expected - 1.0).abs() < 1e-10);
        }
    }
}

#[test]
fn asymptotes_are_found_only_where_they_exist() {
    let ([a, b], age) = ([0, 1].map(Expr::Parameter), Expr::Column(0));
    let level = |formula: Expr| {
        Curve { formula, start: vec![None; 2], builtin: None }.asymptote(30.0)(&[4.0, 0.5])
    };
    assert!((level(&a * &age / (&b + &age)) - 4.0).abs() < 1e-9);
    assert!((level(&a - &b / age.sqrt()) - 4.0).abs() < 1e-9);
    for rising in
        [&a + &b * &age, &a + &b * age.ln(), &a * (&b * &age).exp(), &a * (-&b * &age).exp()]
    {
        assert!(level(rising).is_nan());
    }
}

#[test]
fn least_squares_starts_itself_in_any_units_with_or_without_knowing_the_curve() {
    for (builtin, truth) in
        BUILTINS.into_iter().zip([[3.0, 0.9, 0.1], [3.0, 4.0, -0.4], [3.0, 5.0, 0.2]])
    {
        for (size_unit, age_unit) in [(1.0, 1.0), (1e6, 365.0), (1e-6, 0.01)] {
            let truth = [truth[0] * size_unit, truth[1], truth[2] / age_unit];
            let age: Vec<f64> = (1..40).map(|year| f64::from(year) * age_unit).collect();
            let size = sizes(
                &curve(builtin).formula.substitute(&truth.map(Expr::from), &[Expr::Column(0)]),
                &age,
            );
            for curve in [curve(builtin), Curve { builtin: None, ..curve(builtin) }] {
                let pooled = fit_curve(
                    &curve,
                    &Specimens { age: age.clone(), size: size.clone() },
                    Job::for_test(1),
                )
                .unwrap();
                let is_close = |(ours, exact): (&f64, f64)| (ours / exact - 1.0).abs() < 1e-7;
                assert!(
                    pooled.fit.estimates.iter().zip(truth).all(is_close),
                    "{:?} against {truth:?}",
                    pooled.fit
                );
            }
        }
    }
}

#[test]
fn least_squares_refuses_growth_that_speeds_up() {
    let age: Vec<f64> = (1..30).map(f64::from).collect();
    let convex = Specimens { size: age.iter().map(|age| age * age + 5.0).collect(), age };
    assert_eq!(
        fit_curve(&curve(Builtin::VonBertalanffy), &convex, Job::for_test(1)).unwrap_err(),
        Error::NoAsymptote
    );
}

#[test]
fn every_hypothesis_has_the_right_gradient() {
    let partly = Sample {
        unsexed: specimens(20, 3.0, 1),
        female: specimens(5, 2.7, 2),
        male: specimens(9, 3.4, 3),
    };
    let (pooled, job) = (partly.pooled(), Job::for_test(1));
    let curves =
        BUILTINS.map(curve).into_iter().chain([Curve { builtin: None, ..curve(BUILTINS[0]) }]);
    for mixture in curves.map(mixture) {
        for sample in
            [partly.clone(), partly.without_sexes()].map(|rows| rows.standardised(pooled.units()))
        {
            let shared = Shared::new(
                &mixture.curve,
                &mixture.priors,
                (&pooled, &sample.pooled()),
                pooled.units(),
                job,
            )
            .unwrap();
            let timing = Timing { shift: 0.1, stretch: 0.8 };
            let setting = Setting { mixture: &mixture, shared: &shared, sample: &sample, timing };
            for (dimorphic, female_first) in [(true, true), (true, false), (false, true)] {
                let hypothesis =
                    Hypothesis::new(&setting, Claim { dimorphic, female_first }).unwrap();
                let point: Vec<f64> = hypothesis.start().iter().map(|x| x + 0.1).collect();
                assert_gradient(&mut hypothesis.model(&sample), &point);
            }
        }
    }
}

/// The evidence is right only if each prior, through every change of coordinates, integrates to one.
#[test]
fn without_data_every_hypothesis_has_unit_evidence() {
    let sample = Sample {
        unsexed: specimens(20, 3.0, 1),
        female: specimens(5, 2.7, 2),
        ..Sample::default()
    };
    for log_ratio in [
        Prior::student_t(5.0, 0.3),
        Prior::normal(0.2, 0.1),
        Prior::normal(0.2, 0.1).within(0.1, 0.5),
    ] {
        let mixture = Mixture { prior_only: true, log_ratio, ..mixture(curve(Builtin::Logistic)) };
        let fit = fit_mixture(&mixture, &sample, Job::for_test(1)).unwrap();
        assert_eq!(fit.hypotheses.len(), 3);
        assert!(
            fit.hypotheses.iter().all(|one| one.log_evidence.abs() < 0.04),
            "{:?}",
            fit.hypotheses
        );
    }
}

#[test]
fn clear_dimorphism_is_measured() {
    let sample =
        Sample { female: specimens(40, 2.0, 1), male: specimens(40, 3.0, 2), ..Sample::default() };
    for sample in [sample.without_sexes(), sample] {
        let fit = fit_mixture(&mixture(curve(Builtin::VonBertalanffy)), &sample, Job::for_test(1))
            .unwrap();
        let ratios = sorted(fit.posterior.columns[0].iter().copied());
        assert!(
            fit.p_dimorphic() > 0.99
                && quantile(&ratios, 0.01) < 1.5
                && 1.5 < quantile(&ratios, 0.99)
        );
    }
}

fn adults(count: usize, size: f64, seed: u64) -> Specimens {
    let mut rng = Job::for_test(seed).rng();
    let draw = |_| size * (1.0 + 0.05 * rng.sample::<f64, _>(rand_distr::StandardNormal));
    Specimens { age: vec![0.0; count], size: sorted((0..count).map(draw)) }
}

fn flat_mixture() -> Mixture {
    let flat = Curve { formula: Expr::Parameter(0), start: vec![None], builtin: None };
    Mixture { priors: vec![None], ..mixture(flat) }
}

#[test]
fn bins_keep_the_count_the_mean_and_nearly_all_the_variance() {
    let few = adults(399, 1.0, 1);
    assert_eq!(few.binned(), (few.size.clone(), vec![1.0; 399]));
    let many = adults(50_000, 1.0, 1);
    let (sizes, counts) = many.binned();
    let total = |of: &dyn Fn(f64) -> f64| {
        let binned: f64 = sizes.iter().zip(&counts).map(|(size, count)| count * of(*size)).sum();
        binned / many.size.iter().map(|size| of(*size)).sum::<f64>()
    };
    assert!(sizes.len() < 300 && total(&|_| 1.0) == 1.0);
    assert!((total(&|size| size) - 1.0).abs() < 1e-12);
    assert!((total(&|size| (size - 1.0).powi(2)) - 1.0).abs() < 1e-4);
}

#[test]
fn binned_adults_have_the_right_gradient_and_their_priors_unit_evidence() {
    let sample = Sample {
        unsexed: adults(900, 1.0, 1),
        female: adults(500, 0.9, 2),
        male: adults(9, 1.1, 3),
    };
    let (mixture, pooled, job) = (flat_mixture(), sample.pooled(), Job::for_test(1));
    let shared =
        Shared::new(&mixture.curve, &mixture.priors, (&pooled, &pooled), pooled.units(), job)
            .unwrap();
    let setting =
        Setting { mixture: &mixture, shared: &shared, sample: &sample, timing: Timing::default() };
    for (dimorphic, female_first) in [(true, true), (true, false), (false, true)] {
        let hypothesis = Hypothesis::new(&setting, Claim { dimorphic, female_first }).unwrap();
        let point: Vec<f64> = hypothesis.start().iter().map(|x| x + 0.1).collect();
        assert_gradient(&mut hypothesis.model(&sample), &point);
    }
    let fit = fit_mixture(&Mixture { prior_only: true, ..flat_mixture() }, &sample, job).unwrap();
    assert!(fit.hypotheses.iter().all(|one| one.log_evidence.abs() < 0.04));
}
