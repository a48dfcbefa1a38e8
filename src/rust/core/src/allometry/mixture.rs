//! The limits and p-value of a finite mixture of t distributions that share their degrees of freedom.

use statrs::distribution::{Continuous, ContinuousCDF, StudentsT};

/// A standard t distribution, and the upper limit of a central interval.
#[derive(Clone, Copy)]
pub struct Student {
    distribution: StudentsT,
    peak: f64,
    tail: f64,
    limit: f64,
}

impl Student {
    pub fn new(degrees: f64, level: f64) -> Option<Self> {
        let (distribution, tail) = (StudentsT::new(0.0, 1.0, degrees).ok()?, (1.0 - level) / 2.0);
        let limit = -distribution.inverse_cdf(tail);
        Some(Self { distribution, peak: distribution.pdf(0.0), tail, limit })
    }
}

pub struct Part {
    pub share: f64,
    pub centre: f64,
    pub scale: f64,
}

pub struct Mixture {
    pub t: Student,
    pub parts: Vec<Part>,
}

impl Mixture {
    /// The probability beyond a value, on the `side` -1 or 1.
    fn tail(&self, value: f64, side: f64) -> f64 {
        self.mean(|part| self.t.distribution.cdf(side * (part.centre - value) / part.scale))
    }

    /// The density, and its derivative.
    fn density(&self, value: f64) -> [f64; 2] {
        let degrees = self.t.distribution.freedom();
        self.parts.iter().fold([0.0; 2], |[sum, derivative], part| {
            let z = (value - part.centre) / part.scale;
            let height = self.t.peak * (-0.5 * (degrees + 1.0) * (z * z / degrees).ln_1p()).exp();
            let density = part.share * height / part.scale;
            let score = -(degrees + 1.0) * z / ((degrees + z * z) * part.scale);
            [sum + density, derivative + density * score]
        })
    }

    fn mean(&self, value: impl Fn(&Part) -> f64) -> f64 {
        self.parts.iter().map(|part| part.share * value(part)).sum()
    }

    /// The interval's limit on one side. It lies among those of the parts, which bracket Halley's method. Each tail
    /// costs an incomplete beta function for every part, and two are usually enough.
    pub fn limit(&self, side: f64) -> f64 {
        let own = |part: &Part| side * part.centre + self.t.limit * part.scale;
        let limits = || self.parts.iter().map(own);
        let (mut near, mut far) =
            (limits().fold(f64::INFINITY, f64::min), limits().fold(f64::NEG_INFINITY, f64::max));
        let (mut at, scale) = (self.mean(own), self.mean(|part| part.scale));
        while far - near > 1e-9 * scale && near < at && at < far {
            let excess = self.tail(side * at, side) - self.t.tail;
            let [density, derivative] = self.density(side * at);
            let step = excess / (density + 0.5 * excess * side * derivative / density);
            if (excess / density).abs() < 2e-4 * scale && excess.abs() < 1e-3 * self.t.tail {
                return side * (at + step);
            }
            *(if excess > 0.0 { &mut near } else { &mut far }) = at;
            at = if near < at + step && at + step < far { at + step } else { near.midpoint(far) };
        }
        side * at.max(near).min(far)
    }

    /// Twice the lesser tail.
    pub fn p_value(&self, null: f64) -> f64 {
        let tail = self.tail(null, (null - self.mean(|part| part.centre)).signum());
        2.0 * tail.min(1.0 - tail)
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::Job;

    #[test]
    fn each_limit_leaves_its_tail_however_far_apart_the_parts_are() {
        let mut rng = Job::for_test(5).rng();
        for trial in 0..600 {
            let (count, apart) = (1 + trial % 7, 10f64.powi(trial % 5 - 2));
            let part = |_| Part {
                share: f64::from(count).recip(),
                centre: apart * rng.random_range(-1.0..1.0),
                scale: (apart.min(4.0) * rng.random_range(-1.0..1.0)).exp(),
            };
            let level = [0.5, 0.95, 0.9999][trial as usize % 3];
            let t = Student::new([1.0, 4.0, 30.0, 5000.0][trial as usize % 4], level).unwrap();
            let mixture = Mixture { t, parts: (0..count).map(part).collect() };
            for side in [-1.0, 1.0] {
                let p_value = mixture.p_value(mixture.limit(side));
                assert!((p_value / (1.0 - level) - 1.0).abs() < 1e-6, "{trial}: {p_value}");
            }
        }
    }

    #[test]
    fn one_part_has_the_tabled_limits() {
        let parts = vec![Part { share: 1.0, centre: 3.0, scale: 2.0 }];
        let mixture = Mixture { t: Student::new(10.0, 0.95).unwrap(), parts };
        assert!((mixture.limit(-1.0) - (3.0 - 2.0 * 2.228_138_852)).abs() < 1e-8);
    }
}
