use std::f64::consts::TAU;

use faer::Mat;
use rand::RngExt;

use super::*;

const ENDLESS: f64 = f64::INFINITY;

fn random_interval(rng: &mut impl rand::Rng) -> Interval {
    let lower = rng.random_range(-4.0..3.0);
    match rng.random_range(0..4) {
        0 => [-ENDLESS, lower],
        1 => [lower, ENDLESS],
        _ => [lower, lower + rng.random_range(0.02..2.0)],
    }
}

fn measure(x: [f64; 5], scales: &Scales) -> (f64, [f64; 5]) {
    let (mut pairs, mut measures) = (Pairs::default(), PairMeasures::default());
    pairs.push([x[0], x[1]], [x[2], x[3]], x[4]);
    pairs.measure(scales, &mut measures);
    (measures.log_probability.0[0], measures.gradient.each_ref().map(|block| block.0[0]))
}

#[test]
fn the_two_ways_to_a_pair_agree_and_have_the_right_gradient() {
    let mut rng = Job::for_test(1).rng();
    for case in 0..600 {
        let scales = Scales::new((case % 10 == 0).then_some(5.0));
        let ([a, b], [c, d]) = (random_interval(&mut rng), random_interval(&mut rng));
        let x = [a, b, c, d, rng.random_range(-4.0f64..4.0).tanh()];
        let ((log, gradient), (exact, _)) =
            (measure(x, &scales), tail::measure([a, b, c, d], x[4], &scales));
        assert!(
            (log.exp() - exact.exp()).abs() < 5e-14 && (log - exact).abs() < 1e-6,
            "{x:?}: {log} {exact}"
        );
        for j in (0..5).filter(|&j| x[j].is_finite()) {
            let [ahead, behind] = [1e-7, -1e-7].map(|step| {
                let mut moved = x;
                moved[j] += step;
                tail::measure([moved[0], moved[1], moved[2], moved[3]], moved[4], &scales).0
            });
            let numeric = (ahead - behind) / 2e-7;
            assert!(
                (gradient[j] - numeric).abs() < 1e-4 * (1.0 + numeric.abs()),
                "{x:?} {j}: {gradient:?} {numeric}"
            );
        }
    }
}

/// Sheppard's formula holds for the t distribution too.
#[test]
fn orthants_match_their_closed_forms() {
    for degrees in [None, Some(1.0), Some(8.0), Some(300.0)] {
        let scales = Scales::new(degrees);
        for rho in [-0.999_999, -0.6, 0.0, 0.3, 0.99, 0.999_999] {
            let found = measure([-ENDLESS, 0.0, -ENDLESS, 0.0, rho], &scales).0.exp();
            assert!((found - 0.25 - f64::asin(rho) / TAU).abs() < 1e-12);
        }
    }
    for size in [3, 6, 12] {
        let halves = Mat::from_fn(size, size, |i, j| if i == j { 1.0 } else { 0.5 });
        let (limits, scales) = (vec![[0.0, ENDLESS]; size], Scales::new(None));
        let found =
            log_rectangle(&limits, halves.as_ref(), &scales, Accuracy::FULL, Job::for_test(1));
        assert!((found.unwrap().exp() - 1.0 / (size + 1) as f64).abs() < 1e-4);
    }
}

#[test]
fn the_scales_give_a_t_distribution() {
    // With one degree of freedom it is Cauchy's.
    for limit in [-300.0, -2.0, 0.7f64] {
        let found =
            measure([-ENDLESS, limit, -ENDLESS, ENDLESS, 0.4], &Scales::new(Some(1.0))).0.exp();
        assert!((found - 0.5 - 2.0 * limit.atan() / TAU).abs() < 1e-12);
    }
}

#[test]
fn a_reversed_interval_is_empty() {
    for limits in [[0.1, -2.0, -1.0, 1.0, 0.3], [1.0, 0.5, 1.0, 0.5, 0.0]] {
        assert_eq!(measure(limits, &Scales::new(None)).0, -ENDLESS);
    }
}
