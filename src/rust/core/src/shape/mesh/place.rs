//! Carrying a template's semilandmarks to each specimen's surface.

use rayon::prelude::*;
use serde::Deserialize;

use super::warp::Warp;
use super::{Sound, Source, surface_under};
use crate::shape::Point;
use crate::shape::sample::{Sample, from_matrix, pick, to_matrix};
use crate::{Error, Job, Result};

#[derive(Deserialize)]
pub struct TemplateRequest {
    /// How many of the template's points every specimen has. They come first.
    pub landmarks: usize,
    pub template: Vec<f64>,
    /// A missing landmark is infinite.
    pub specimens: Vec<f64>,
}

/// There is a mesh for each specimen, and then perhaps the template's own, which says which way each point faces.
pub fn place_template(
    request: &TemplateRequest,
    meshes: &[Source],
    job: Job,
) -> Result<Sound<Vec<f64>>> {
    let sample = Sample::read(&request.specimens, request.landmarks, 3);
    let (template, count) = (from_matrix(&request.template, 3), sample.count());
    let own = (meshes.len() > count).then(|| surface_under(&template, meshes, count, job));
    let normals: Option<Vec<Point>> = match own.transpose()?.transpose() {
        Ok(own) => own.map(|own| template.iter().map(|at| own.nearest(at, None).normal).collect()),
        Err(flaw) => return Ok(Err(flaw)),
    };
    job.announce(count);
    let place = |index: usize| {
        let mut shape = sample.shape(index).to_vec();
        let known: Vec<usize> = (0..shape.len()).filter(|&j| shape[j].x.is_finite()).collect();
        if known.len() < 4 {
            return Err(Error::Fragment(index));
        }
        let landmarks = pick(&shape, &known);
        let warp = Warp::new(&pick(&template, &known), &landmarks);
        let warp = warp.map_err(|_| Error::Fragment(index))?;
        let placed = surface_under(&landmarks, meshes, index, job)?.map(|surface| {
            let facing = |j: usize| normals.as_ref().map(|own| warp.turned(&template[j], &own[j]));
            // The two meshes may be wound in opposite ways.
            let agreement =
                |&j: &usize| Some(facing(j)?.dot(&surface.nearest(&shape[j], None).normal));
            let sign = known.iter().filter_map(agreement).sum::<f64>().signum();
            let foot = |j: usize| {
                let facing = facing(j).map(|facing| facing * sign);
                surface.nearest(&warp.of(&template[j]), facing.as_ref()).point
            };
            shape.extend((request.landmarks..template.len()).map(foot));
            to_matrix(&shape, 3)
        });
        job.advance(1);
        Ok(placed)
    };
    let placed = (0..count).into_par_iter().map(place).collect::<Vec<_>>();
    let placed = placed.into_iter().collect::<Result<Sound<Vec<_>>>>()?;
    Ok(placed.map(|shapes| shapes.concat()))
}
