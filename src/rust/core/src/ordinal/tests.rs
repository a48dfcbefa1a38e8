//! The scores against finite differences, in a model that uses every kind of form.

use rand::RngExt;

use super::barrier::Barrier;
use super::cases::Layout;
use super::likelihood::Likelihood;
use super::model::{Form, Model, Pair, Trait};
use super::predict::{Predicting, latent, latent_jacobian};
use super::unseen::Unseen;
use crate::Job;
use crate::numerics::optimise::Quadratic;

const PARAMETERS: [f64; 9] = [-0.6, 0.1, 0.9, 0.4, -0.3, 0.2, 0.5, 0.3, -0.4];

fn form(terms: &[(usize, usize, f64)]) -> Form {
    Form {
        parameter: terms.iter().map(|term| term.0).collect(),
        column: terms.iter().map(|term| term.1).collect(),
        value: terms.iter().map(|term| term.2).collect(),
    }
}

/// The covariates are a constant, a number and a flag. The last trait never has its second score.
fn model(degrees: Option<f64>, rows: usize) -> Model {
    let mut rng = Job::for_test(1).rng();
    let x = (0..rows)
        .flat_map(|row| [1.0, f64::from(rng.random_range(-2..3)), (row % 2) as f64])
        .collect();
    let mut one = |index: usize| Trait {
        scores: (0..rows)
            .map(|_| rng.random_range(0..5))
            .map(|score| score + u32::from(index == 2 && score == 2))
            .collect(),
        cuts: (1..=3)
            .map(|cut| form(&[(cut, 1, 1.0), (4 + index % 2, 2, -1.0), (0, 3, 0.1 * cut as f64)]))
            .collect(),
        log_sd: form(&[(6, 3, 1.0)][..index % 2]),
        thresholds: index,
    };
    let pair = |z: &[_], lag| Pair { z: form(z), lag, used: true };
    Model {
        x,
        columns: 3,
        traits: (0..3).map(&mut one).collect(),
        pairs: vec![
            pair(&[(7, 1, 1.0), (8, 3, 1.0)], 1),
            pair(&[(7, 1, 1.0)], 2),
            pair(&[(9, 1, 1.0)], 1),
        ],
        degrees,
    }
}

fn assert_gradient(gradient: &faer::Col<f64>, value: impl Fn(&[f64]) -> f64) {
    for j in 0..PARAMETERS.len() {
        let [ahead, behind] = [1e-5, -1e-5].map(|step| {
            let mut moved = PARAMETERS;
            moved[j] += step;
            value(&moved)
        });
        let numeric = (ahead - behind) / 2e-5;
        assert!(
            (gradient[j] - numeric).abs() < 1e-6 * (1.0 + numeric.abs()),
            "{j}: {} {numeric}",
            gradient[j]
        );
    }
}

#[test]
fn the_score_is_the_gradient() {
    for (degrees, rows) in [(None, 40), (None, 900), (Some(8.0), 40)] {
        let model = model(degrees, rows);
        let layout = Layout::new(&model);
        let weights = layout.alike.totals(&vec![1.5; rows]);
        for cases in [layout.pairwise(&weights), layout.margins(&weights)] {
            let totals =
                |at: &[f64]| Likelihood::new(&layout, &cases, at).totals(Job::for_test(1)).unwrap();
            assert_gradient(&totals(&PARAMETERS).score, |at| totals(at).log_likelihood);
        }
    }
}

#[test]
fn the_penalties_have_the_right_gradient() {
    let model = model(None, 40);
    let layout = Layout::new(&model);
    let at = |parameters: &[f64]| {
        let mut quadratic =
            Quadratic { gradient: faer::Col::zeros(9), curvature: faer::Mat::zeros(9, 9) };
        let value =
            Barrier { strength: 2.0, floor: 0.01 }.add_to(&layout, parameters, &mut quadratic);
        let unseen = Unseen::new(&layout, &vec![1.0; layout.kinds()], 9).add_to(
            2.0,
            parameters,
            &mut quadratic,
        );
        assert!(unseen > 0.0);
        (value.unwrap() + unseen, quadratic.gradient)
    };
    assert_gradient(&at(&PARAMETERS).1, |parameters| at(parameters).0);
}

#[test]
fn the_latent_jacobian_is_exact() {
    const ROWS: usize = 4;
    let request = |parameters: &[f64]| Predicting {
        model: model(None, ROWS),
        parameters: parameters.to_vec(),
        cumulative: false,
    };
    let jacobian = latent_jacobian(&request(&PARAMETERS), Job::for_test(1)).unwrap();
    // A row's 15 values are 9 cuts, 3 sds and 3 correlations. The Jacobian leaves out the sds.
    for (place, value) in (0..9).chain(12..15).enumerate() {
        for row in 0..ROWS {
            let gradient = faer::Col::from_fn(9, |j| jacobian[(12 * j + place) * ROWS + row]);
            let at = |x: &[f64]| latent(&request(x), Job::for_test(1)).unwrap()[15 * row + value];
            assert_gradient(&gradient, at);
        }
    }
}
