//! A growth curve, the ways to stretch it, and its asymptote.

use serde::Deserialize;

use crate::formula::{Evaluator, Expr, Function, Rows};

/// Size as a formula of age, which is column 0.
#[derive(Debug, Clone, Deserialize)]
pub struct Curve {
    pub formula: Expr,
    /// A guess at each parameter, where there is one.
    pub start: Vec<Option<f64>>,
    pub builtin: Option<Builtin>,
}

/// The curves whose parameters are understood here: `L`, then `A` and `K` or `q` and `k`, and
/// for Richards's curve `nu`.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Builtin {
    VonBertalanffy,
    Logistic,
    Gompertz,
    Richards,
}

/// Turns a curve `f` into `size * f(shift + stretch * age)`.
#[derive(Debug, Clone)]
pub(super) struct Warp {
    pub size: Expr,
    pub shift: Expr,
    pub stretch: Expr,
}

impl Warp {
    pub fn constant(size: f64, shift: f64, stretch: f64) -> Self {
        Self { size: size.into(), shift: shift.into(), stretch: stretch.into() }
    }

    /// The warp that does this one and then `next`.
    pub fn then(&self, next: &Self) -> Self {
        Self {
            size: &self.size * &next.size,
            shift: &self.shift + &self.stretch * &next.shift,
            stretch: &self.stretch * &next.stretch,
        }
    }
}

impl Builtin {
    /// The middle of Richards's `nu`, between Gompertz's curve at 0 and von Bertalanffy's at -1.
    pub(super) const USUAL_NU: f64 = -0.25;

    /// The parameters of a rising curve, from three numbers that are free to take any value: its log
    /// size at age 1, the logit of its size at age 0 over that, and the log of its pace.
    ///
    /// Data pin these down almost independently, even where they leave the asymptote open.
    /// Only Richards's curve uses `nu`.
    pub(super) fn through(self, [log_size, youth, log_pace, nu]: &[Expr; 4]) -> Vec<Expr> {
        let (old, pace) = (log_size.exp(), log_pace.exp());
        // The share of the way to the asymptote that is covered between the two ages, on the scale
        // where the approach is exponential.
        let covered = 1.0 - (-&pace).exp();
        let log_gain = (-youth).apply(Function::Softplus);
        match self {
            Self::VonBertalanffy => {
                let young = youth.apply(Function::Logistic);
                let to_come = (1.0 - &young) / covered;
                let asymptote = young + &to_come;
                vec![old * &asymptote, to_come / asymptote, pace]
            }
            Self::Gompertz => {
                let to_come = &log_gain / covered;
                vec![(log_size + &to_come - log_gain).exp(), to_come, pace]
            }
            // A logistic curve levels off only if its rate exceeds the mean rate of log growth.
            Self::Logistic => {
                let rate = pace + &log_gain;
                let q = -youth - covered.ln();
                vec![old * (1.0 + (&q - &rate).exp()), q, -&rate]
            }
            // Likewise, size to the power -nu must fall more slowly than the rate.
            Self::Richards => {
                let rate = pace + &log_gain * 0.25 * (4.0 * nu).apply(Function::Softplus);
                let (fall, decay) = ((nu * &log_gain).exp(), (-&rate).exp());
                let excess = (&fall - 1.0) / (1.0 - fall * &decay);
                vec![
                    (log_size + (1.0 + &excess * decay).ln() / nu).exp(),
                    excess / nu,
                    rate,
                    nu.clone(),
                ]
            }
        }
    }

    /// The parameters of the warped curve, which is of the same family.
    pub(super) fn warped(self, parameters: &[Expr], warp: &Warp) -> Vec<Expr> {
        let (asymptote, place, rate) = (&parameters[0], &parameters[1], &parameters[2]);
        let place = match self {
            Self::Logistic => place + rate * &warp.shift,
            _ => place / (rate * &warp.shift).exp(),
        };
        [&[asymptote * &warp.size, place, rate * &warp.stretch], &parameters[3..]].concat()
    }
}

impl Curve {
    pub fn dimension(&self) -> usize {
        self.start.len()
    }

    /// Adults have stopped growing: their curve is its one parameter, and their ages are all zero.
    pub(super) fn is_flat(&self) -> bool {
        matches!(self.formula, Expr::Parameter(0))
    }

    /// The parameters as leaves of a formula.
    pub(super) fn leaves(&self) -> Vec<Expr> {
        (0..self.dimension()).map(Expr::Parameter).collect()
    }

    pub(super) fn warped(&self, parameters: &[Expr], warp: &Warp) -> Expr {
        let age = &warp.shift + &warp.stretch * Expr::Column(0);
        &warp.size * self.formula.substitute(parameters, &[age])
    }

    /// A function from parameters to the size at which the curve levels off, or NaN if it does not.
    ///
    /// It looks at ages ever further beyond `oldest`, until two in a row give the same size.
    pub fn asymptote(&self, oldest: f64) -> impl FnMut(&[f64]) -> f64 + use<> {
        let ages: Vec<f64> = (0..32).map(|rung| oldest.abs() * 10f64.powi(2 * rung + 1)).collect();
        let ladder = Rows::new(ages.len(), [ages.as_slice()]);
        let mut curve = Evaluator::new(&self.formula, self.dimension());
        move |parameters| {
            let sizes = curve.values(parameters, &ladder);
            let level = sizes.windows(2).find(|pair| (pair[0] / pair[1] - 1.0).abs() < 1e-10);
            // An exponential that has saturated is level too, but far outside this range.
            level
                .map(|pair| pair[1])
                .filter(|size| (1e-200..1e200).contains(size))
                .unwrap_or(f64::NAN)
        }
    }
}
