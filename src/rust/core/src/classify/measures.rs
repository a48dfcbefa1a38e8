//! How good some predictions are. Each specimen counts once, however often it was predicted.

/// The accuracy in all, of females and of males, the log loss, the Brier score, the share that is left
/// indeterminate, and the share that is called wrongly.
#[derive(Clone, Copy)]
pub struct Measures(pub [f64; 7]);

pub struct Tally<'a> {
    male: &'a [bool],
    threshold: f64,
    /// For each specimen: its predictions, and the sums of their accuracy and of the last four measures.
    sums: Vec<[f64; 6]>,
}

impl<'a> Tally<'a> {
    pub fn new(male: &'a [bool], threshold: f64) -> Self {
        Self { male, threshold, sums: vec![[0.0; 6]; male.len()] }
    }

    /// Counts a prediction of the log odds of being female, and gives it as a probability.
    pub fn add(&mut self, row: usize, log_odds: f64) -> f64 {
        let against = log_odds * [-1.0, 1.0][usize::from(self.male[row])];
        let odds = (-log_odds.abs()).exp();
        let chances = [odds, 1.0].map(|part| part / (1.0 + odds));
        // A toss-up is half right.
        let right = 0.5 * (f64::from(against < 0.0) + f64::from(against <= 0.0));
        let miss = chances[usize::from(against > 0.0)];
        let called = f64::from(chances[1] >= self.threshold && log_odds != 0.0);
        let loss = against.max(0.0) + (1.0 + odds).ln();
        let terms = [1.0, right, loss, miss * miss, 1.0 - called, called * (1.0 - right)];
        self.sums[row].iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
        chances[usize::from(log_odds > 0.0)]
    }

    /// For each sex: the specimens that were predicted, and the sums of their means.
    fn by_sex(&self) -> [[f64; 6]; 2] {
        let mut totals = [[0.0; 6]; 2];
        for (sums, &is_male) in self.sums.iter().zip(self.male).filter(|(sums, _)| sums[0] > 0.0) {
            let total = totals[usize::from(is_male)].iter_mut();
            total.zip(sums).for_each(|(total, sum)| *total += sum / sums[0]);
        }
        totals
    }

    pub fn measures(&self) -> Measures {
        let [female, male] = self.by_sex();
        let mean = |at: usize| (female[at] + male[at]) / (female[0] + male[0]);
        Measures([
            mean(1),
            female[1] / female[0],
            male[1] / male[0],
            mean(2),
            mean(3),
            mean(4),
            mean(5),
        ])
    }

    /// The accuracy of the same calls, were they unrelated to the specimens.
    fn chance(&self) -> f64 {
        let [female, male] = self.by_sex();
        let count = female[0] + male[0];
        let called_female = (female[1] + male[0] - male[1]) / count;
        (female[0] * called_female + male[0] * (1.0 - called_female)) / count
    }
}

impl Measures {
    /// Efron and Tibshirani's (1997) blend of these held-out measures with the apparent ones, the more
    /// towards the first the more the model overfits.
    pub fn blend_632plus(self, apparent: &Tally) -> Self {
        let (Self(held_out), Self(own), chance) = (self, apparent.measures(), apparent.chance());
        let capped = held_out[0].max(chance);
        let overfit = if own[0] > capped { (own[0] - capped) / (own[0] - chance) } else { 0.0 };
        let weight = 0.632 / (1.0 - 0.368 * overfit);
        let mut blend: [f64; 7] =
            std::array::from_fn(|at| (1.0 - weight) * own[at] + weight * held_out[at]);
        blend[0] += (weight - 0.632) * (capped - held_out[0]);
        Self(blend)
    }
}
