use faer::{Col, Mat};
use rand::RngExt;
use rand_distr::StandardNormal;

use super::model::square;
use super::*;

const CUTS: [f64; 2] = [0.0, 0.8];
const GAPS: [f64; 4] = [1.0, 1.5, 1.2, 0.6];

/// Four traits with correlations of a half. The last `scores` are cut into three, and each is missing
/// with the chance `gaps`.
fn simulate(count: usize, scores: usize, gaps: f64, seed: u64) -> (Latent, Vec<bool>) {
    let (mut rng, mut values) = (Job::for_test(seed).rng(), Vec::new());
    let male: Vec<bool> = (0..count).map(|row| row % 3 == 0).collect();
    for &is_male in &male {
        let size: f64 = rng.sample(StandardNormal);
        for (j, gap) in GAPS.iter().enumerate() {
            let own: f64 = rng.sample(StandardNormal);
            let z = gap * f64::from(is_male) + (size + own) * 0.5f64.sqrt();
            let seen =
                if j + scores < 4 { z } else { 1.0 + CUTS.partition_point(|cut| *cut < z) as f64 };
            values.push(if rng.random_bool(gaps) { f64::INFINITY } else { seen });
        }
    }
    let levels = (0..4).map(|j| if j + scores < 4 { 0 } else { 3 }).collect();
    (
        Latent {
            levels,
            ..Latent::of_measurements(Table { values, columns: 4 }, Vec::new(), None)
        },
        male,
    )
}

fn fitted(latent: &Latent, male: &[bool]) -> Fitted {
    latent.prepare(male).whole(Job::for_test(0)).unwrap().clone()
}

#[test]
fn the_steps_reach_the_closed_form_of_complete_measurements() {
    for is_quadratic in [false, true] {
        let (latent, male) = simulate(40, 0, 0.0, 1);
        let latent = Latent { is_quadratic, ..latent };
        let reference = fit::Reference {
            latent: &latent,
            male: &male,
            rows: (0..40).collect(),
            weights: &[1.0; 40],
        };
        let (closed, stepped) =
            (fitted(&latent, &male), reference.fit(None, Job::for_test(0)).unwrap());
        let near =
            |a: &[f64], b: &[f64], most: f64| a.iter().zip(b).all(|(a, b)| (a - b).abs() < most);
        assert!(near(closed.within(1), stepped.within(1), 1e-4));
        // The closed form takes the noise in both means from the shared covariance, even if each has its own.
        if !is_quadratic {
            assert!(near(&closed.coefficients, &stepped.coefficients, 1e-6));
            assert!(near(&closed.uncertainty, &stepped.uncertainty, 1e-6));
        }
    }
}

#[test]
fn scores_and_measurements_with_gaps_give_back_their_parameters() {
    for scores in [2, 4] {
        let (latent, male) = simulate(20_000, scores, 0.2, 2);
        let model = fitted(&latent, &male);
        assert!(model.converged);
        let truth = Mat::from_fn(4, 4, |i, j| if i == j { 1.0 } else { 0.5 });
        assert!((square(&model.within[0]) - truth).norm_max() < 0.04);
        assert!((0..4).all(|j| (model.term(1)[j] - model.term(0)[j] - GAPS[j]).abs() < 0.07));
        assert!((model.cuts[3][1] - model.term(0)[3] - CUTS[1]).abs() < 0.04);
    }
}

#[test]
fn a_margins_derivatives_match_finite_differences() {
    let (latent, male) = simulate(60, 2, 0.0, 3);
    let model = fitted(&latent, &male);
    let block = &model.blocks(&latent.table, &[], &[0, 1, 2, 3, 4])[0];
    let margin = &model.margins(block).unwrap()[0];
    let at = |j: usize, step: f64| {
        let mut moved = model.clone();
        moved.coefficients[j] += step;
        let seen = margin.observe(&moved, &latent.table, block, 0);
        (
            seen.logs.iter().sum::<f64>(),
            &seen.gradients * Col::<f64>::ones(5),
            margin.information(&seen, &[1.0; 5]),
        )
    };
    let (_, gradient, information) = at(0, 0.0);
    for j in 0..4 {
        let (below, above) = (at(j, -0.01), at(j, 0.01));
        assert!(((above.0 - below.0) / 0.02 - gradient[j]).abs() < 2e-3);
        assert!(((above.1 - below.1) / 0.02 + information.col(j)).norm_max() < 0.03);
    }
}

#[test]
fn an_assemblages_shift_is_found_with_its_sex_ratio() {
    let (latent, male) = simulate(3000, 1, 0.1, 4);
    let (mut moved, _) = simulate(3000, 1, 0.1, 5);
    (0..3000).for_each(|row| moved.table.row_mut(row)[0] += 1.0);
    let (model, rows): (_, Vec<usize>) = (fitted(&latent, &male), (0..3000).collect());
    let recentred = |share| {
        let request = Recentring { is_shifted: true, share, level: 0.95 };
        model.recentred(&moved.table, &rows, 0, request, Job::for_test(0)).unwrap()
    };
    let [_, lower, upper] = recentred(None).interval;
    assert!(lower < 2.0 / 3.0 && 2.0 / 3.0 < upper);
    let shift = recentred(Some(2.0 / 3.0)).model.shift_from(&model);
    assert!((shift[0] - 1.0).abs() < 0.12 && shift[1].abs() < 0.12);
}
