//! Whole fits of the default model.

use super::*;

/// Forty specimens of each sex, whose asymptotes are 2 and 3. The first `sexed` have their sex.
fn two_sexes(sexed: usize) -> Sample {
    let mut rng = Job::for_test(1).rng();
    let age: Vec<f64> = (0..80).map(|_| rng.random_range(1.0..40.0)).collect();
    let size = |(row, age): (usize, &f64)| {
        [2.0, 3.0][row % 2] * (1.0 - 0.9 * (-0.1 * age).exp()) * rng.random_range(0.9..1.1)
    };
    let sizes = age.iter().enumerate().map(size).collect();
    let sex = (0..80).map(|row| if row < sexed { [1.0, -1.0][row % 2] } else { 0.0 }).collect();
    Sample { sex, ..sample(age, sizes) }
}

/// The evidence is right only if each prior, through every change of coordinates, integrates to one.
#[test]
fn without_data_every_explanation_has_unit_evidence() {
    let animals = Sample { individual: (0..80).map(|row| row % 10).collect(), ..two_sexes(0) };
    let adults = Sample { age: vec![0.0; 80], ..two_sexes(0) };
    let growing = || mixture(curve(Builtin::Logistic));
    for (mixture, sample, count) in [
        (growing(), two_sexes(5), 21),
        (Mixture { relative: true, log_ratio: Prior::normal(0.2, 0.1), ..growing() }, animals, 8),
        (
            Mixture { log_ratio: Prior::normal(0.2, 0.1).within(0.1, 0.5), ..mixture(flat()) },
            adults,
            8,
        ),
    ] {
        let mixture = Mixture { prior_only: true, draws: 100_000, ..mixture };
        let found = fit_mixture(&mixture, &sample, Job::for_test(1)).unwrap().explanations;
        assert_eq!(found.len(), count);
        assert!((found.iter().map(|one| one.prior).sum::<f64>() - 1.0).abs() < 1e-12);
        let logs: Vec<f64> = found.iter().map(|one| one.log_evidence).collect();
        assert!(logs.iter().all(|log| log.abs() < 0.08), "{logs:.3?}");
    }
}

#[test]
fn clear_dimorphism_is_measured_however_many_sexes_are_known() {
    for sexed in [0, 10, 80] {
        let fit = fit_mixture(
            &mixture(curve(Builtin::VonBertalanffy)),
            &two_sexes(sexed),
            Job::for_test(1),
        )
        .unwrap();
        let [_, lower, upper] = fit.ratio(0.98);
        assert!(
            fit.p_dimorphic() > 0.99 && 1.35 < lower && lower < 1.5 && 1.5 < upper && upper < 1.7
        );
    }
}
