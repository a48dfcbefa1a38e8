//! Answers as R values. Requests come the other way through serde.

use dimorphia_core::mcmc::Summary;
use dimorphia_core::regression::Posterior;
use extendr_api::prelude::*;

pub trait ToR {
    fn to_r(self) -> Robj;
}

/// One field of each item, as an R vector.
pub fn column<T, Value>(items: &[T], field: impl Fn(&T) -> Value) -> Robj
where
    Vec<Value>: Into<Robj>,
{
    items.iter().map(field).collect::<Vec<_>>().into()
}

/// Indices as R counts them.
pub fn from_one(indices: &[usize]) -> Robj {
    column(indices, |index| *index as i32 + 1)
}

impl ToR for Vec<Vec<f64>> {
    fn to_r(self) -> Robj {
        List::from_values(self.into_iter().map(ToR::to_r)).into()
    }
}

impl ToR for Vec<f64> {
    fn to_r(self) -> Robj {
        self.into()
    }
}

impl ToR for Posterior {
    fn to_r(self) -> Robj {
        list!(
            columns = List::from_values(self.columns),
            divergent = column(&self.draws, |draw| draw.divergent),
            gradients = column(&self.draws, |draw| draw.gradients as f64),
            step_size = column(&self.draws, |draw| draw.step_size)
        )
        .into()
    }
}

impl ToR for Vec<Summary> {
    fn to_r(self) -> Robj {
        list!(
            estimate = column(&self, |one| one.interval[0]),
            lower = column(&self, |one| one.interval[1]),
            upper = column(&self, |one| one.interval[2]),
            mean = column(&self, |one| one.mean),
            sd = column(&self, |one| one.sd),
            rhat = column(&self, |one| one.rhat),
            ess_bulk = column(&self, |one| one.ess_bulk),
            ess_tail = column(&self, |one| one.ess_tail)
        )
        .into()
    }
}

/// Replicates, where one that failed is `list(failure = )`.
impl<T: ToR> ToR for Vec<dimorphia_core::Result<T>> {
    fn to_r(self) -> Robj {
        let convert = |outcome: dimorphia_core::Result<T>| match outcome {
            Ok(answer) => answer.to_r(),
            Err(error) => list!(failure = error.to_string()).into(),
        };
        List::from_values(self.into_iter().map(convert)).into()
    }
}
