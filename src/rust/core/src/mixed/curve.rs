//! The curve of a nonlinear mixed model, whose parameters differ from row to row.

use serde::Deserialize;

use crate::formula::{Evaluator, Expr, Function, Operator, Rows};
use crate::numerics::cone::triangle;

#[derive(Debug, Clone, Deserialize)]
pub struct Curve {
    pub formula: Expr,
    pub parameters: usize,
    pub columns: Vec<Vec<f64>>,
}

/// A curve and its first two derivatives. Vectors over the parameters are stacked: all the rows of
/// the first parameter, and then all of the second.
pub struct Compiled {
    /// The parameters, and then the data.
    rows: Rows,
    value: Evaluator,
    first: Vec<Evaluator>,
    second: Vec<(usize, usize, Evaluator)>,
}

/// Each row's second derivatives in two of the parameters, for the pairs where they are not zero.
pub type Hessians = Vec<(usize, usize, Vec<f64>)>;

impl Compiled {
    pub fn new(curve: &Curve, count: usize) -> Self {
        let columns: Vec<Expr> =
            (0..curve.parameters + curve.columns.len()).map(Expr::Column).collect();
        let (parameters, data) = columns.split_at(curve.parameters);
        let formula = curve.formula.substitute(parameters, data);
        let first: Vec<Expr> = (0..curve.parameters)
            .map(|k| derivative(&formula, k).unwrap_or(Expr::Constant(0.0)))
            .collect();
        let second = triangle(curve.parameters)
            .filter_map(|(k, l)| Some((k, l, Evaluator::new(&derivative(&first[k], l)?, 0))));
        let blank = vec![0.0; count];
        let values = std::iter::repeat_n(&blank, curve.parameters).chain(&curve.columns);
        Self {
            rows: Rows::new(count, values.map(Vec::as_slice)),
            value: Evaluator::new(&formula, 0),
            second: second.collect(),
            first: first.iter().map(|first| Evaluator::new(first, 0)).collect(),
        }
    }

    /// The curve at these stacked parameters, where its derivatives are then taken.
    pub fn values(&mut self, parameters: &[f64]) -> Vec<f64> {
        for (k, values) in parameters.chunks_exact(self.rows.count()).enumerate() {
            self.rows.set_column(k, values);
        }
        self.value.values(&[], &self.rows)
    }

    pub fn gradient(&mut self) -> Vec<f64> {
        self.first.iter_mut().flat_map(|first| defined(first.values(&[], &self.rows))).collect()
    }

    pub fn hessians(&mut self) -> Hessians {
        let second = self.second.iter_mut();
        second.map(|(k, l, second)| (*k, *l, defined(second.values(&[], &self.rows)))).collect()
    }
}

/// A curve such as (x/a)^b is flat in its parameters at x = 0, where the chain rule gives 0 × ∞.
fn defined(mut derivatives: Vec<f64>) -> Vec<f64> {
    derivatives.iter_mut().filter(|x| x.is_nan()).for_each(|x| *x = 0.0);
    derivatives
}

/// The derivative in one column, or `None` if the formula does not use it.
fn derivative(formula: &Expr, column: usize) -> Option<Expr> {
    let join = |operator, left: &Expr, right: &Expr| {
        Expr::Binary(operator, left.clone().into(), right.clone().into())
    };
    let [one, minus_one] = [1.0, -1.0].map(Expr::Constant);
    let product = |left: &Expr, right: &Expr| join(Operator::Multiply, left, right);
    let reciprocal = |x: &Expr| x.apply(Function::Reciprocal);
    let chain = |inner: &Expr, outer: Expr| Some(product(&outer, &derivative(inner, column)?));
    match formula {
        Expr::Constant(_) | Expr::Parameter(_) => None,
        Expr::Column(index) => (*index == column).then_some(one),
        Expr::Call(function, x) => chain(
            x,
            match function {
                Function::Exp => formula.clone(),
                Function::Log | Function::LogOfBase => reciprocal(x),
                Function::Reciprocal => product(&minus_one, &product(formula, formula)),
                Function::Abs => product(x, &reciprocal(formula)),
                Function::Sin => {
                    join(Operator::Add, x, &std::f64::consts::FRAC_PI_2.into()).apply(Function::Sin)
                }
                Function::Atan => reciprocal(&join(Operator::Add, &one, &product(x, x))),
                _ => unreachable!("users' formulas have no other function"),
            },
        ),
        Expr::Binary(operator, left, right) => {
            let (in_left, in_right) = match operator {
                Operator::Add => (one.clone(), one),
                Operator::Subtract => (one, minus_one),
                Operator::Multiply => (Expr::clone(right), Expr::clone(left)),
                Operator::Divide => {
                    (reciprocal(right), product(&minus_one, &product(formula, &reciprocal(right))))
                }
                Operator::Power => (
                    product(right, &join(*operator, left, &join(Operator::Add, right, &minus_one))),
                    product(formula, &left.apply(Function::LogOfBase)),
                ),
            };
            let parts = chain(left, in_left).into_iter().chain(chain(right, in_right));
            parts.reduce(|sum, part| join(Operator::Add, &sum, &part))
        }
    }
}
