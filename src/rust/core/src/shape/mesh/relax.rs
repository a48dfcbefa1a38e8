//! Sliding semilandmarks on each specimen's own surface (Gunz et al. 2005): each pass slides them along the
//! surface's tangents, and then drops them back on it.

use rayon::prelude::*;
use serde::Deserialize;

use super::surface::Surface;
use super::{Sound, Source, surface_under};
use crate::shape::procrustes::{Superimposed, replace_mean};
use crate::shape::sample::{Sample, centroid};
use crate::shape::slide::{Specimen, held_mean};
use crate::shape::tangents::Sliders;
use crate::shape::{AlignSettings, Point};
use crate::{Job, Result};

#[derive(Deserialize)]
pub struct SlideRequest {
    pub settings: AlignSettings,
    pub specimens: Vec<f64>,
    pub passes: usize,
}

/// A specimen's surface, as seen from its standardised landmarks.
struct Scan {
    surface: Surface,
    centre: Point,
    size: f64,
    /// The surface's normal at each slider.
    normals: Vec<Point>,
}

impl Scan {
    fn drop(&mut self, shape: &mut [Point], sliders: &Sliders) {
        let foot = |(slider, &point): (usize, &usize)| {
            let aim = self.centre + shape[point] * self.size;
            let foot = self.surface.nearest(&aim, self.normals.get(slider));
            shape[point] = (foot.point - self.centre) / self.size;
            foot.normal
        };
        self.normals = sliders.points.iter().enumerate().map(foot).collect();
    }
}

pub fn relax(request: &SlideRequest, meshes: &[Source], job: Job) -> Result<Sound<Vec<f64>>> {
    let AlignSettings { landmarks, curves, surfaces, slide, .. } = &request.settings;
    let given = Sample::read(&request.specimens, *landmarks, 3);
    let mut digitised = given.clone();
    let sizes = digitised.standardise()?;
    job.announce(given.count() * (request.passes + 1));
    let scan = |index: usize| {
        let (shape, size) = (given.shape(index), sizes[index]);
        let surface = surface_under(shape, meshes, index, job)?;
        job.advance(1);
        Ok(surface.map(|surface| Scan { surface, centre: centroid(shape), size, normals: vec![] }))
    };
    let scans: Vec<_> = (0..given.count()).into_par_iter().map(scan).collect();
    let mut scans = match scans.into_iter().collect::<Result<Sound<Vec<_>>>>()? {
        Ok(scans) => scans,
        Err(flaw) => return Ok(Err(flaw)),
    };

    let mut target = Superimposed::new(&digitised, digitised.shape(0).to_vec(), false, job)?.mean;
    let sliders = Sliders::new(curves, surfaces, &target, 3);
    let held = sliders.normals(&target);
    let mut sample = digitised.clone();
    let shapes = sample.points.par_chunks_exact_mut(*landmarks).zip(&mut scans);
    shapes.for_each(|(shape, scan)| scan.drop(shape, &sliders));
    for _ in 0..request.passes {
        let spline = slide.spline(&target, &sliders, 3)?;
        let step = |(shape, scan): (&mut [Point], &mut Scan)| {
            job.check()?;
            let normals = sliders.normals_with(shape, |slider, _| scan.normals[slider]);
            let specimen = Specimen { shape, normals: &normals, sliders: &sliders, dimensions: 3 };
            let next = specimen.slid(&target, spline.as_ref(), shape)?;
            shape.copy_from_slice(&next);
            scan.drop(shape, &sliders);
            job.advance(1);
            Ok(())
        };
        sample.points.par_chunks_exact_mut(*landmarks).zip(&mut scans).try_for_each(step)?;
        let mean = held_mean(&digitised, &sample, &sliders, &held, &target);
        replace_mean(&mut target, mean, 3);
    }

    let mut slid = given;
    let shapes = slid.points.chunks_exact_mut(*landmarks).zip(sample.shapes()).zip(&scans);
    for ((shape, own), scan) in shapes {
        sliders.points.iter().for_each(|&j| shape[j] = scan.centre + own[j] * scan.size);
    }
    let mut values = vec![0.0; slid.numbers()];
    slid.write(&mut values);
    Ok(Ok(values))
}
