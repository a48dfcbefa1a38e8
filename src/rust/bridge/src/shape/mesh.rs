//! Entry points for meshes. Each is a file for the core to read, or a `mesh3d` that is borrowed from R.

use dimorphia_core::Job;
use dimorphia_core::shape::mesh::{
    Mesh, Sound, Source, place_template, read_mesh, relax, warp_mesh,
};
use extendr_api::deserializer::from_robj;
use extendr_api::prelude::*;
use serde::de::DeserializeOwned;

use super::filled;
use crate::convert::ToR;
use crate::run::run;

/// `meshes` has for each a list of `vb` and `it`, or a list that names a file.
fn run_on_meshes<Request: DeserializeOwned + Sync, Answer: ToR + Send>(
    request: &Robj,
    context: &List,
    meshes: &List,
    work: fn(&Request, &[Source], Job) -> dimorphia_core::Result<Sound<Answer>>,
) -> List {
    let parts = |mesh: Robj| (["vb", "it"].map(|part| mesh.dollar(part).unwrap_or_default()), mesh);
    let parts: Vec<_> = meshes.values().map(parts).collect();
    let sources = parts.iter().map(|([vertices, corners], mesh)| {
        match (vertices.as_real_slice(), corners.as_integer_slice()) {
            (Some(vertices), Some(corners)) => Source::Given(vertices, corners),
            // An empty mesh is reported as one.
            _ => from_robj(mesh).map_or(Source::Given(&[], &[]), Source::File),
        }
    });
    let sources: Vec<Source> = sources.collect();
    run(request, context, |request, job| work(request, &sources, job))
}

#[extendr]
fn core_read_mesh(request: Robj, context: List) -> List {
    run(&request, &context, read_mesh)
}

#[extendr]
fn core_slide_on_meshes(request: Robj, context: List, meshes: List) -> List {
    run_on_meshes(&request, &context, &meshes, relax)
}

#[extendr]
fn core_place_template(request: Robj, context: List, meshes: List) -> List {
    run_on_meshes(&request, &context, &meshes, place_template)
}

#[extendr]
fn core_warp_mesh(request: Robj, context: List, meshes: List) -> List {
    run_on_meshes(&request, &context, &meshes, |request, meshes, job| {
        warp_mesh(request, &meshes[0], job)
    })
}

extendr_module! {
    mod mesh;
    fn core_read_mesh;
    fn core_slide_on_meshes;
    fn core_place_template;
    fn core_warp_mesh;
}

impl<T: ToR> ToR for Sound<T> {
    fn to_r(self) -> Robj {
        match self {
            Ok(answer) => list!(answer = answer.to_r()).into(),
            Err(flaw) => {
                let text = flaw.text.replace('\0', "\u{fffd}");
                list!(flaw = flaw.kind, mesh = flaw.mesh as i32 + 1, text = text).into()
            }
        }
    }
}

impl ToR for Mesh {
    fn to_r(self) -> Robj {
        let homogeneous = |values: &mut [f64]| {
            let places = values.as_chunks_mut().0.iter_mut().zip(&self.vertices);
            places.for_each(|(place, &[x, y, z])| *place = [x, y, z, 1.0]);
        };
        let corners = self.triangles.as_flattened().iter().map(|&corner| corner as i32 + 1);
        list!(vb = filled(4 * self.vertices.len(), homogeneous), it = corners.collect_robj()).into()
    }
}
