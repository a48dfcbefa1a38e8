//! Values that are some five times too large or too small, as after a slip of the decimal point.
//!
//! Tukey's resistant line finds the suspects, and each is then judged by least squares on the others.

use serde::Deserialize;

use crate::numerics::stats::mean;

/// log10(5): nearer to tenfold than to right, with room for the specimen's own scatter.
const LEAST_EXCESS: f64 = 0.699;
const LEAST_SDS: f64 = 5.0;
const LEAST_RAW_SDS: f64 = 4.0;
/// The median absolute deviation of a standard normal.
const NORMAL_MAD: f64 = 0.6745;

#[derive(Deserialize)]
pub struct Judged {
    /// Base-10 logarithms.
    pub y: Vec<f64>,
    /// What predicts them, or nothing.
    pub x: Vec<f64>,
    /// Whether the model sees the logarithms. If not, a slip must be far on the raw scale too, since
    /// additive scatter can take a small size close to zero. It must also add 2% to the variance.
    pub is_logged: bool,
}

/// For each slip, the log of its value over that expected. Zero for the rest.
pub fn find_slips(judged: &Judged) -> Vec<f64> {
    let at = |row: usize| judged.x.get(row).copied().unwrap_or(0.0);
    let rows: Vec<usize> =
        (0..judged.y.len()).filter(|&row| (judged.y[row] + at(row)).is_finite()).collect();
    let y: Vec<f64> = rows.iter().map(|&row| judged.y[row]).collect();
    // Five points are too few to check a line by.
    let x: Vec<f64> = rows.iter().map(|&row| if y.len() > 5 { at(row) } else { 0.0 }).collect();
    let mut excess = vec![0.0; judged.y.len()];
    for (place, value) in slips_among(&x, &y, judged.is_logged).unwrap_or_default() {
        excess[rows[place]] = value;
    }
    excess
}

fn slips_among(x: &[f64], y: &[f64], is_logged: bool) -> Option<Vec<(usize, f64)>> {
    let slope = (y.len() >= 4).then(|| resistant_slope(x, y))?;
    let rough: Vec<f64> = x.iter().zip(y).map(|(x, y)| y - slope * x).collect();
    let centre = median(rough.clone());
    let (usual, suspects): (Vec<usize>, Vec<usize>) =
        (0..y.len()).partition(|&i| (rough[i] - centre).abs() < LEAST_EXCESS);
    if suspects.is_empty() {
        return None;
    }
    let of_usual = |values: &[f64]| usual.iter().map(|&i| values[i]).collect::<Vec<_>>();
    let (x_mean, y_mean) = (mean(&of_usual(x)), mean(&of_usual(y)));
    let about = |values: &[f64], mean: f64| -> f64 {
        usual.iter().map(|&i| (x[i] - x_mean) * (values[i] - mean)).sum()
    };
    let sxx = Some(about(x, x_mean)).filter(|&sxx| sxx > 1e-20).unwrap_or(f64::INFINITY);
    let degrees = usual.len().checked_sub(1 + usize::from(sxx.is_finite())).filter(|&d| d >= 2)?;
    let slope = about(y, y_mean) / sxx;
    let expected = |i: usize| y_mean + slope * (x[i] - x_mean);

    // The usual rows alone understate a wide scatter, and a median a narrow one.
    let scatter = |error: &dyn Fn(usize) -> f64| {
        let squares: f64 = usual.iter().map(|&i| error(i).powi(2)).sum();
        let typical = median((0..y.len()).map(|i| error(i).abs()).collect()) / NORMAL_MAD;
        typical.max((squares / degrees as f64).sqrt())
    };
    let error = |i: usize| y[i] - expected(i);
    let raw_error = |i: usize| 10f64.powf(y[i]) - 10f64.powf(expected(i));
    let reach = LEAST_SDS * scatter(&error);
    let raw_sds = LEAST_RAW_SDS.max((0.02 * y.len() as f64).sqrt());
    let raw_reach = (!is_logged).then(|| raw_sds * scatter(&raw_error));
    let is_slip = |&i: &usize| {
        let widening = (1.0 + 1.0 / usual.len() as f64 + (x[i] - x_mean).powi(2) / sxx).sqrt();
        error(i).abs() > LEAST_EXCESS.max(reach * widening)
            && raw_reach.is_none_or(|reach| raw_error(i).abs() > reach * widening)
    };
    Some(suspects.into_iter().filter(is_slip).map(|i| (i, error(i))).collect())
}

/// The slope between the medians of the outer thirds, or zero if those coincide.
fn resistant_slope(x: &[f64], y: &[f64]) -> f64 {
    let mut points: Vec<(f64, f64)> = x.iter().copied().zip(y.iter().copied()).collect();
    let (count, third) = (points.len(), points.len().div_ceil(3));
    let by_x = |a: &(f64, f64), b: &(f64, f64)| a.0.total_cmp(&b.0);
    points.select_nth_unstable_by(third, by_x);
    points[third..].select_nth_unstable_by(count - 2 * third, by_x);
    let [left, right] = [&points[..third], &points[count - third..]].map(|part| {
        let (x, y): (Vec<f64>, Vec<f64>) = part.iter().copied().unzip();
        (median(x), median(y))
    });
    if right.0 > left.0 { (right.1 - left.1) / (right.0 - left.0) } else { 0.0 }
}

fn median(mut values: Vec<f64>) -> f64 {
    let count = values.len();
    let (below, &mut upper, _) = values.select_nth_unstable_by(count / 2, f64::total_cmp);
    if count % 2 == 1 {
        upper
    } else {
        0.5 * (upper + below.iter().copied().fold(f64::MIN, f64::max))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn series() -> Judged {
        let x: Vec<f64> = (0..30).map(|i| f64::from(i) / 10.0).collect();
        let y = x.iter().map(|x| 0.8 * x + 0.03 * (37.0 * x).sin()).collect();
        Judged { y, x, is_logged: true }
    }

    #[test]
    fn a_slip_within_the_range_is_found_by_its_line() {
        let mut judged = series();
        assert!(find_slips(&judged).iter().all(|&excess| excess == 0.0));
        (judged.y[4], judged.y[20], judged.x[9]) =
            (judged.y[4] + 1.0, judged.y[20] - 1.0, f64::INFINITY);
        let found = find_slips(&judged);
        assert_eq!((0..30).filter(|&i| found[i] != 0.0).collect::<Vec<_>>(), [4, 20]);
        assert!((found[4] - 1.0).abs() < 0.05 && (found[20] + 1.0).abs() < 0.05);
        judged.x.clear();
        assert!(find_slips(&judged).iter().all(|&excess| excess == 0.0));
    }

    #[test]
    fn medians_match_their_definition() {
        assert_eq!(median(vec![3.0, 1.0, 2.0]), 2.0);
        assert_eq!(median(vec![4.0, 1.0, 3.0, 2.0]), 2.5);
    }
}
