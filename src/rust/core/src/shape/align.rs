//! From digitised coordinates to shapes, for a sample and for specimens that join it later.

use rayon::prelude::*;
use serde::Deserialize;

use super::procrustes::{Fit, Superimposed, project};
use super::sample::{Sample, from_matrix, is_missing, to_matrix};
use super::slide::{Criterion, Slid, slide};
use super::suspects::{Norms, Suspect};
use super::tangents::Sliders;
use super::{Point, Turn, missing};
use crate::{Job, Result};

/// How to treat each specimen. Landmarks are numbered from 0.
#[derive(Deserialize)]
pub struct AlignSettings {
    pub landmarks: usize,
    pub dimensions: usize,
    /// Triples of before, slide and after.
    pub curves: Vec<usize>,
    pub surfaces: Vec<usize>,
    pub slide: Criterion,
    /// Each landmark's opposite, or nothing if there are no pairs.
    pub partners: Vec<usize>,
}

/// What an alignment learnt from its sample. The configurations are R's matrices.
#[derive(Deserialize, Clone)]
pub struct Frame {
    pub consensus: Vec<f64>,
    /// The mean before sliding, which fills gaps and says which points are neighbours.
    pub template: Vec<f64>,
    /// What the semilandmarks slide to.
    pub target: Vec<f64>,
    pub norms: Norms,
}

#[derive(Deserialize)]
pub struct PlaceRequest {
    pub settings: AlignSettings,
    pub frame: Frame,
}

pub struct Aligned {
    /// The tangent coordinates, plus the consensus.
    pub coordinates: Sample,
    pub sizes: Vec<f64>,
    pub distances: Vec<f64>,
    /// For each specimen, how far each semilandmark is from its curve or surface, in the data's units.
    pub strays: Vec<f64>,
    pub suspects: Vec<(usize, Suspect)>,
    pub frame: Frame,
    /// The mean of the rotations that the specimens were given, as a 3 by 3 matrix.
    pub pose: Vec<f64>,
    pub had_gaps: bool,
    pub passes: usize,
    pub converged: bool,
}

impl AlignSettings {
    /// The specimens with any gaps filled, and the template that filled them.
    fn complete(
        &self,
        values: &[f64],
        template: impl FnOnce(&Sample) -> Result<Vec<Point>>,
        job: Job,
    ) -> Result<(Sample, Option<Vec<Point>>)> {
        let mut sample = Sample::read(values, self.landmarks, self.dimensions);
        if !sample.points.iter().any(is_missing) {
            return Ok((sample, None));
        }
        if !self.partners.is_empty() {
            missing::mirror(&mut sample, &self.partners)?;
        }
        let template = template(&sample)?;
        missing::interpolate(&mut sample, &template, job)?;
        Ok((sample, Some(template)))
    }

    /// The slid specimens, standardised, and their strays. With no semilandmarks, those given.
    fn slid(
        &self,
        sample: Sample,
        sizes: &[f64],
        [template, target]: [&[Point]; 2],
        adapts: bool,
        job: Job,
    ) -> Result<(Slid, Vec<f64>)> {
        if self.curves.is_empty() && self.surfaces.is_empty() {
            return Ok((
                Slid { sample, target: target.to_vec(), passes: 0, converged: true },
                Vec::new(),
            ));
        }
        let sliders = Sliders::new(&self.curves, &self.surfaces, template, self.dimensions);
        let mut slid = slide(&sample, &sliders, self.slide, target.to_vec(), adapts, job)?;
        let of_specimen = |(specimen, &size): (usize, &f64)| {
            let strays = sliders.strays(sample.shape(specimen), slid.sample.shape(specimen));
            strays.into_iter().map(move |stray| stray * size)
        };
        let strays = sizes.par_iter().enumerate().flat_map_iter(of_specimen).collect();
        slid.sample.standardise()?;
        Ok((slid, strays))
    }
}

pub fn align(settings: &AlignSettings, values: &[f64], job: Job) -> Result<Aligned> {
    let dimensions = settings.dimensions;
    let (mut sample, template) =
        settings.complete(values, |gappy| missing::template(gappy, job), job)?;
    let sizes = sample.standardise()?;

    // Reflections are allowed only to find the specimens that need one. Usually none does, and the fit stands.
    let mut fitted = Superimposed::new(&sample, sample.shape(0).to_vec(), true, job)?;
    let reflected = fitted.fits.iter().filter(|fit| fit.reflects()).count();
    if 2 * reflected > sample.count() {
        fitted.mean.iter_mut().for_each(|point| point.x = -point.x);
        fitted = Superimposed::new(&sample, fitted.mean, true, job)?;
    }
    let norms = Norms::new(&sample, &fitted);
    let suspects = norms.suspects(&sample, &fitted.fits, &fitted.mean);
    if reflected > 0 {
        fitted = Superimposed::new(&sample, fitted.mean, false, job)?;
    }

    let had_gaps = template.is_some();
    let template = template.unwrap_or_else(|| fitted.mean.clone());
    let (slid, strays) = settings.slid(sample, &sizes, [&template, &fitted.mean], true, job)?;
    if slid.passes > 0 {
        fitted = Superimposed::new(&slid.sample, slid.target.clone(), false, job)?;
    }
    fitted.straighten(dimensions);
    let [consensus, template, target] =
        [&fitted.mean, &template, &slid.target].map(|shape| to_matrix(shape, dimensions));
    let frame = Frame { consensus, template, target, norms };
    Ok(Aligned { suspects, had_gaps, ..finish(slid, &fitted, sizes, strays, frame) })
}

pub fn place(request: &PlaceRequest, values: &[f64], job: Job) -> Result<Aligned> {
    let PlaceRequest { settings, frame } = request;
    let [mean, template, target] = [&frame.consensus, &frame.template, &frame.target]
        .map(|shape| from_matrix(shape, settings.dimensions));
    let fit_all = |sample: &Sample, may_reflect: bool| -> Vec<Fit> {
        sample
            .shapes()
            .map(|shape| Fit::new(shape, &mean, settings.dimensions, may_reflect))
            .collect()
    };
    let (mut sample, filler) = settings.complete(values, |_| Ok(template.clone()), job)?;
    let sizes = sample.standardise()?;
    let suspects = frame.norms.suspects(&sample, &fit_all(&sample, true), &mean);
    let (slid, strays) = settings.slid(sample, &sizes, [&template, &target], false, job)?;
    let fitted = Superimposed { fits: fit_all(&slid.sample, false), mean, converged: true };
    let had_gaps = filler.is_some();
    Ok(Aligned { suspects, had_gaps, ..finish(slid, &fitted, sizes, strays, frame.clone()) })
}

fn finish(
    slid: Slid,
    fitted: &Superimposed,
    sizes: Vec<f64>,
    strays: Vec<f64>,
    frame: Frame,
) -> Aligned {
    let mut coordinates = slid.sample;
    let shapes = coordinates.points.chunks_exact_mut(coordinates.landmarks);
    let distances =
        shapes.zip(&fitted.fits).map(|(shape, fit)| project(shape, fit, &fitted.mean)).collect();
    let pose = fitted.fits.iter().map(|fit| fit.turn).sum::<Turn>() / sizes.len() as f64;
    Aligned {
        coordinates,
        sizes,
        distances,
        strays,
        suspects: Vec::new(),
        had_gaps: false,
        frame,
        pose: pose.as_slice().to_vec(),
        passes: slid.passes,
        converged: slid.converged && fitted.converged,
    }
}
