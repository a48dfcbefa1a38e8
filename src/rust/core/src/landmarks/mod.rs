//! Reading and writing the files that digitisers save.
//!
//! Each format's parser gives a [`Sample`] as its file states it, and [`read`] joins those. Nothing is
//! ever allocated from a count that a file claims.

mod avizo;
mod checkpoint;
mod fault;
mod meshlab;
mod morphologika;
mod nts;
mod pts;
mod resample;
mod sample;
mod slicer;
mod stereomorph;
mod table;
#[cfg(test)]
mod tests;
mod text;
mod tps;

use encoding_rs::Encoding;
use serde::Deserialize;

pub use fault::Fault;
use fault::Parsed;
pub use resample::{ResampleRequest, resample_curves};
pub use sample::{Curve, Sample, Specimen};
pub use table::{Cells, TableRequest, read_table};
use text::Lines;
pub use tps::{Layout, write};

use crate::{Job, Result};

#[derive(Debug, Clone, Deserialize)]
pub struct Request {
    pub encoding: String,
    pub dimensions: Option<usize>,
    /// Whether to read the points of curves and outlines.
    pub curves: bool,
    /// How many points to give every curve, or each one. With none, they keep their own.
    pub resample: Vec<usize>,
    /// Whether to multiply by each specimen's scale.
    pub scale: bool,
    /// The value that marks a missing landmark.
    pub missing: Option<f64>,
    /// Whether to go by custom in what marks one.
    pub customary: bool,
    pub most_landmarks: usize,
    pub most_coordinates: usize,
}

/// Files that agree in their landmarks.
#[derive(Debug, Default)]
pub struct Collection {
    /// Landmarks by dimensions by specimens, the first varying fastest. NaN is missing.
    pub coordinates: Vec<f64>,
    /// A sample for each file, less its points.
    pub samples: Vec<Sample>,
}

/// What the files hold, or the first fault in them.
pub type Reading = Parsed<Collection>;

pub fn read(files: &[&[u8]], request: &Request, job: Job) -> Result<Reading> {
    let mut collection = Collection::default();
    let names = stereomorph::landmark_names(files, request, job);
    job.announce(files.len());
    for (file, bytes) in files.iter().enumerate() {
        let added =
            parse(bytes, request, &names, job).and_then(|sample| collection.add(sample, request));
        // Cancelling cuts the lines short, which is no fault of the file's.
        job.check()?;
        if let Err(mut fault) = added {
            fault.file = file;
            return Ok(Err(fault));
        }
        job.advance(1);
    }
    Ok(Ok(collection))
}

fn parse(bytes: &[u8], request: &Request, names: &[String], job: Job) -> Parsed<Sample> {
    let text = request.decode(bytes)?;
    let lines = Lines::new(&text, job);
    let first = lines.clone().next().ok_or_else(|| Fault::new("empty"))?;
    let opening = lines.clone().find(|line| !line.is_comment());
    match opening {
        _ if slicer::has_csv_header(lines.clone()) => {
            // A description that was pasted from Windows keeps its carriage return, inside the row.
            slicer::parse_csv(Lines::new(&text.replace("\r,", ","), job), request)
        }
        _ if avizo::is_header(first) => avizo::parse(lines),
        _ if pts::has_header(lines.clone()) => pts::parse(lines, request),
        _ if stereomorph::is_header(first) => stereomorph::parse(lines, request, names),
        _ if first.text.starts_with('<') && text.contains("<PickedPoints") => meshlab::parse(&text),
        _ if checkpoint::has_landmarks(lines.clone()) => checkpoint::parse(lines),
        Some(line) if line.text.starts_with('{') => slicer::parse_json(&text, request),
        Some(line) if line.text.starts_with('[') => morphologika::parse(lines, request),
        Some(line) if nts::is_header(line) => nts::parse(lines, request),
        _ if lines.clone().any(tps::begins_specimen) => tps::parse(lines, request),
        _ => Err(opening.unwrap_or(first).fault("format")),
    }
}

impl Collection {
    fn add(&mut self, mut sample: Sample, request: &Request) -> Parsed<()> {
        let (landmarks, dimensions) = (sample.landmarks, sample.dimensions);
        if landmarks == 0 || sample.specimens.is_empty() {
            return Err(Fault::new("empty"));
        }
        request.check_size(landmarks, sample.specimens.len(), dimensions)?;
        let total = self.coordinates.len() + sample.points.len();
        if total > request.most_coordinates {
            return Err(Fault::new("too_many_coordinates").counts(request.most_coordinates, total));
        }
        if let Some(wanted) = request.dimensions.filter(|wanted| *wanted != dimensions) {
            return Err(Fault::new("dimensions_given").counts(wanted, dimensions));
        }
        if request.resample.len() > 1 && request.resample.len() != sample.curves.len() {
            return Err(
                Fault::new("resample_count").counts(request.resample.len(), sample.curves.len())
            );
        }
        if let Some(first) = self.samples.first() {
            let checked = first.check_layout(dimensions, landmarks, &sample.curves);
            checked.map_err(|fault| sample.blame(0, fault))?;
        }
        sample.mark_missing(request);

        let points = std::mem::take(&mut sample.points);
        self.coordinates.reserve(points.len());
        for (index, own) in points.chunks(landmarks * dimensions).enumerate() {
            let scale = sample.specimens[index].scale;
            // R reports the scales that are not numbers, all together.
            let scale = scale.filter(|scale| request.scale && !scale.is_nan()).unwrap_or(1.0);
            for axis in 0..dimensions {
                self.coordinates.extend(own.chunks(dimensions).map(|point| point[axis] * scale));
            }
        }
        self.samples.push(sample);
        Ok(())
    }
}

impl Request {
    fn decode<'a>(&self, bytes: &'a [u8]) -> Parsed<std::borrow::Cow<'a, str>> {
        let encoding = Encoding::for_label_no_replacement(self.encoding.as_bytes());
        Ok(encoding.ok_or_else(|| Fault::new("encoding"))?.decode(bytes).0)
    }

    fn check_size(&self, landmarks: usize, specimens: usize, dimensions: usize) -> Parsed<()> {
        let total = landmarks.saturating_mul(specimens).saturating_mul(dimensions);
        if landmarks > self.most_landmarks {
            Err(Fault::new("too_many_landmarks").counts(self.most_landmarks, landmarks))
        } else if total > self.most_coordinates {
            Err(Fault::new("too_many_coordinates").counts(self.most_coordinates, total))
        } else {
            Ok(())
        }
    }
}
