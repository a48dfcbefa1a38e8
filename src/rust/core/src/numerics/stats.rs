//! Summaries of a sample.

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// The variance, with divisor n - 1.
pub fn variance(values: &[f64]) -> f64 {
    let centre = mean(values);
    values.iter().map(|x| (x - centre).powi(2)).sum::<f64>() / (values.len() as f64 - 1.0)
}

pub fn sorted(values: impl IntoIterator<Item = f64>) -> Vec<f64> {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_unstable_by(f64::total_cmp);
    values
}

/// R's default quantile (type 7) of ascending values.
pub fn quantile(sorted: &[f64], probability: f64) -> f64 {
    let position = probability * (sorted.len() - 1) as f64;
    let (below, above) = (sorted[position.floor() as usize], sorted[position.ceil() as usize]);
    let share = position.fract();
    if below == above { below } else { (1.0 - share) * below + share * above }
}

/// The median, then the ends of the central interval that holds `level` of the values.
pub fn central_interval(sorted: &[f64], level: f64) -> [f64; 3] {
    [0.5, (1.0 - level) / 2.0, (1.0 + level) / 2.0].map(|p| quantile(sorted, p))
}

/// Probabilities in proportion to `exp(log_weights)`.
pub fn normalise_log_weights(log_weights: &[f64]) -> Vec<f64> {
    let total = log_sum_exp(log_weights);
    log_weights.iter().map(|w| (w - total).exp()).collect()
}

/// ln Σ exp(logs)
pub fn log_sum_exp(logs: &[f64]) -> f64 {
    let largest = logs.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    if largest == f64::NEG_INFINITY {
        return logs.iter().sum::<f64>().clamp(largest, largest);
    }
    largest + logs.iter().map(|log| (log - largest).exp()).sum::<f64>().ln()
}

pub fn logistic(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

pub fn logit(p: f64) -> f64 {
    (p / (1.0 - p)).ln()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn summaries_match_r() {
        let values = sorted([7.0, 1.0, 4.0, 2.0]);
        assert_eq!(central_interval(&values, 0.5), [3.0, 1.75, 4.75]);
        assert_eq!((mean(&values), variance(&values)), (3.5, 7.0));
    }

    #[test]
    fn weights_survive_huge_logs() {
        let weights = normalise_log_weights(&[-5000.0, -5000.0 + 3f64.ln(), f64::NEG_INFINITY]);
        assert!((weights[1] - 0.75).abs() < 1e-12 && weights[2] == 0.0);
    }
}
