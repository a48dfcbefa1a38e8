//! Principal components of shape, or of form.

use faer::{Mat, MatRef};
use serde::Deserialize;

use crate::numerics::components::Components;
use crate::numerics::dense::flatten;
use crate::{Job, Result};

#[derive(Deserialize)]
pub struct PcaRequest {
    pub specimens: usize,
    /// For form, each specimen's log centroid size. For shape, nothing.
    pub log_sizes: Vec<f64>,
}

pub struct Ordination {
    pub centre: Vec<f64>,
    pub variances: Vec<f64>,
    pub loadings: Vec<f64>,
    pub scores: Vec<f64>,
}

pub fn pca(request: &PcaRequest, values: &[f64], job: Job) -> Result<Ordination> {
    let PcaRequest { specimens, log_sizes } = request;
    let shapes = MatRef::from_column_major_slice(values, values.len() / specimens, *specimens);
    let forms: Option<Mat<f64>> = (!log_sizes.is_empty())
        .then(|| faer::concat![[shapes], [MatRef::from_row_major_slice(log_sizes, 1, *specimens)]]);
    let cases = forms.as_ref().map_or(shapes, Mat::as_ref);
    let found = Components::new(cases, &vec![1.0; *specimens], job)?;
    Ok(Ordination {
        scores: flatten(found.scores(cases, found.variances.len(), job)?.as_ref()),
        centre: found.centre.iter().copied().collect(),
        loadings: flatten(found.loadings.as_ref()),
        variances: found.variances,
    })
}
