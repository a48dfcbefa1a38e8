//! Lowers a formula to a tape and a program.
//!
//! A value that varies by row is held as `slope * source + intercept`. Adding or multiplying by a
//! scalar then changes only the tape, and `L * (1 - A * exp(-K * age))` takes one pass for `exp`
//! and one for the result.

use super::program::{Affine, Source, Step};
use super::{Expr, Function, Operator, Program, Slot, TapeBuilder};

#[derive(Clone, Copy)]
enum Value {
    Scalar(Slot),
    Varying(Affine),
}

struct Lowering<'a> {
    tape: &'a mut TapeBuilder,
    steps: Vec<Step>,
}

impl TapeBuilder {
    /// Records a formula that uses no column.
    pub fn scalar(&mut self, expr: &Expr) -> Slot {
        match (Lowering { tape: self, steps: Vec::new() }).lower(expr) {
            Value::Scalar(slot) => slot,
            Value::Varying(_) => panic!("a scalar formula uses a column"),
        }
    }

    /// Records a formula that gives a value for each row.
    pub fn program(&mut self, expr: &Expr) -> Program {
        let mut lowering = Lowering { tape: self, steps: Vec::new() };
        let result = match lowering.lower(expr) {
            Value::Varying(result) => result,
            Value::Scalar(intercept) => {
                Affine { source: Source::Presence, slope: lowering.tape.constant(0.0), intercept }
            }
        };
        lowering.steps.push(Step::Copy(result));
        Program::new(lowering.steps)
    }
}

impl Lowering<'_> {
    fn lower(&mut self, expr: &Expr) -> Value {
        match expr {
            Expr::Constant(value) => self.constant(*value),
            Expr::Parameter(index) => Value::Scalar(self.tape.parameter(*index)),
            Expr::Column(index) => self.varying(Source::Column(*index)),
            Expr::Call(function, argument) => {
                let argument = self.lower(argument);
                self.call(*function, argument)
            }
            Expr::Binary(operator, left, right) => {
                let (left, right) = (self.lower(left), self.lower(right));
                self.binary(*operator, left, right)
            }
        }
    }

    fn constant(&mut self, value: f64) -> Value {
        Value::Scalar(self.tape.constant(value))
    }

    fn varying(&mut self, source: Source) -> Value {
        let (slope, intercept) = (self.tape.constant(1.0), self.tape.constant(0.0));
        Value::Varying(Affine { source, slope, intercept })
    }

    fn step(&mut self, step: Step) -> Value {
        let index = self.steps.iter().position(|&earlier| earlier == step).unwrap_or_else(|| {
            self.steps.push(step);
            self.steps.len() - 1
        });
        self.varying(Source::Step(index))
    }

    fn call(&mut self, function: Function, argument: Value) -> Value {
        match argument {
            Value::Scalar(slot) => Value::Scalar(self.tape.call(function, slot)),
            Value::Varying(input) => self.step(Step::Call(function, input)),
        }
    }

    fn binary(&mut self, operator: Operator, left: Value, right: Value) -> Value {
        match operator {
            Operator::Add => self.add(left, right),
            Operator::Subtract => {
                let minus_one = self.constant(-1.0);
                let negated = self.multiply(minus_one, right);
                self.add(left, negated)
            }
            Operator::Multiply => self.multiply(left, right),
            Operator::Divide => {
                let reciprocal = self.call(Function::Reciprocal, right);
                self.multiply(left, reciprocal)
            }
            Operator::Power => self.power(left, right),
        }
    }

    fn add(&mut self, left: Value, right: Value) -> Value {
        match (left, right) {
            (Value::Scalar(a), Value::Scalar(b)) => Value::Scalar(self.tape.add(a, b)),
            (Value::Scalar(term), Value::Varying(x)) | (Value::Varying(x), Value::Scalar(term)) => {
                Value::Varying(Affine { intercept: self.tape.add(x.intercept, term), ..x })
            }
            (Value::Varying(a), Value::Varying(b)) => self.step(Step::Sum(a, b)),
        }
    }

    fn multiply(&mut self, left: Value, right: Value) -> Value {
        match (left, right) {
            (Value::Scalar(a), Value::Scalar(b)) => Value::Scalar(self.tape.multiply(a, b)),
            (Value::Scalar(by), Value::Varying(x)) | (Value::Varying(x), Value::Scalar(by)) => {
                Value::Varying(Affine {
                    source: x.source,
                    slope: self.tape.multiply(x.slope, by),
                    intercept: self.tape.multiply(x.intercept, by),
                })
            }
            (Value::Varying(a), Value::Varying(b)) => self.step(Step::Product(a, b)),
        }
    }

    /// A whole exponent multiplies out, so that the base may be negative.
    fn power(&mut self, base: Value, exponent: Value) -> Value {
        if let Value::Scalar(slot) = exponent
            && let Some(whole) = self.tape.known(slot).filter(|k| k.fract() == 0.0 && k.abs() < 1e9)
        {
            let power = self.whole_power(base, whole.abs() as u32);
            return if whole < 0.0 { self.call(Function::Reciprocal, power) } else { power };
        }
        let log_base = self.call(Function::LogOfBase, base);
        let log_power = self.multiply(exponent, log_base);
        self.call(Function::Exp, log_power)
    }

    fn whole_power(&mut self, base: Value, exponent: u32) -> Value {
        match exponent {
            0 => self.constant(1.0),
            1 => base,
            _ => {
                let root = self.whole_power(base, exponent / 2);
                let square = self.multiply(root, root);
                if exponent % 2 == 1 { self.multiply(square, base) } else { square }
            }
        }
    }
}
