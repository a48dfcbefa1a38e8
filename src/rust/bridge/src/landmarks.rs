//! Entry points for landmark files. Their bytes and coordinates are borrowed from R, not copied.

use dimorphia_core::landmarks::{
    Cells, Collection, Fault, Reading, read, read_table, resample_curves, write,
};
use extendr_api::prelude::*;

use crate::convert::{ToR, column, from_one};
use crate::run::run;

#[extendr]
fn core_read_landmarks(request: Robj, context: List, files: List) -> List {
    let files: Vec<Robj> = files.values().collect();
    let files: Vec<&[u8]> = files.iter().filter_map(Robj::as_raw_slice).collect();
    run(&request, &context, |request, job| read(&files, request, job))
}

#[extendr]
fn core_read_table(request: Robj, context: List, bytes: &[u8]) -> List {
    run(&request, &context, |request, job| read_table(bytes, request, job))
}

#[extendr]
fn core_resample_curves(request: Robj, context: List) -> List {
    run(&request, &context, resample_curves)
}

#[extendr]
fn core_write_landmarks(request: Robj, context: List, values: &[f64]) -> List {
    run(&request, &context, |layout, job| write(values, layout, job))
}

impl ToR for Vec<u8> {
    fn to_r(self) -> Robj {
        Raw::from_bytes(&self).into()
    }
}

impl ToR for Reading {
    fn to_r(self) -> Robj {
        match self {
            Ok(collection) => collection.to_r(),
            Err(fault) => list!(fault = fault.to_r()).into(),
        }
    }
}

/// Text that R can hold: its strings have no room for a zero byte.
fn text(text: &str) -> String {
    text.replace('\0', "\u{fffd}")
}

fn place(number: Option<usize>) -> Option<f64> {
    number.map(|number| number as f64)
}

impl ToR for Cells {
    fn to_r(self) -> Robj {
        list!(
            cells = column(&self.cells, |cell| text(cell)),
            numbers = column(&self.numbers, |number| number.filter(|value| !value.is_nan())),
            is_text = column(&self.numbers, Option::is_none),
            widths = column(&self.widths, |&width| width as i32)
        )
        .into()
    }
}

impl ToR for Fault {
    fn to_r(self) -> Robj {
        list!(
            kind = self.kind,
            file = self.file as f64 + 1.0,
            specimen = place(self.specimen.map(|index| index + 1)),
            name = self.name.as_deref().map(text),
            line = place(self.line),
            text = text(&self.text),
            expected = self.expected as f64,
            found = self.found as f64
        )
        .into()
    }
}

impl ToR for Collection {
    fn to_r(self) -> Robj {
        let Self { mut coordinates, samples } = self;
        let missing = coordinates.iter_mut().filter(|value| value.is_nan());
        missing.for_each(|value| *value = f64::na());
        let first = &samples[0];
        let specimens: Vec<_> = samples.iter().flat_map(|sample| &sample.specimens).collect();
        let fields = specimens.iter().enumerate();
        let fields =
            fields.flat_map(|(index, one)| one.fields.iter().map(move |pair| (index, pair)));
        let fields: Vec<_> = fields.collect();
        let labels = samples.iter().map(|sample| column(&sample.labels, |label| text(label)));
        list!(
            coordinates = coordinates,
            shape = column(&[first.landmarks, first.dimensions, specimens.len()], |n| *n as i32),
            curves = list!(
                start = column(&first.curves, |curve| curve.start as i32 + 1),
                points = column(&first.curves, |curve| curve.points as i32),
                closed = column(&first.curves, |curve| curve.closed)
            ),
            files = list!(
                specimens = column(&samples, |sample| sample.specimens.len() as i32),
                system = column(&samples, |sample| sample.system.map(text)),
                units = column(&samples, |sample| sample.units.as_deref().map(text)),
                note = column(&samples, |sample| sample.note.as_deref().map(text)),
                skipped = column(&samples, |sample| sample.skipped.as_deref().map(text)),
                suspect = column(&samples, |sample| sample.suspect),
                labels = List::from_values(labels),
                surfaces =
                    List::from_values(samples.iter().map(|sample| from_one(&sample.surfaces))),
                links = List::from_values(samples.iter().map(|sample| from_one(&sample.links)))
            ),
            specimens = list!(
                id = column(&specimens, |one| one.id.as_deref().map(text)),
                scale = column(&specimens, |one| one.scale.filter(|scale| !scale.is_nan())),
                line = column(&specimens, |one| place(one.line)),
                scale_line = column(&specimens, |one| place(one.scale_line))
            ),
            fields = list!(
                specimen = column(&fields, |field| field.0 as i32 + 1),
                name = column(&fields, |field| text(&field.1.0)),
                value = column(&fields, |field| text(&field.1.1))
            )
        )
        .into()
    }
}

extendr_module! {
    mod landmarks;
    fn core_read_landmarks;
    fn core_read_table;
    fn core_resample_curves;
    fn core_write_landmarks;
}
