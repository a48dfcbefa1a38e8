//! Triangle meshes: reading them, and placing, sliding and warping points on them.

mod place;
mod read;
mod relax;
mod surface;
mod warp;

pub use place::{TemplateRequest, place_template};
pub use read::{Format, MeshFile, read_mesh};
pub use relax::{SlideRequest, relax};
pub use warp::{MeshWarpRequest, warp_mesh};

use super::Point;
use super::sample::centroid;
use crate::numerics::stats::sorted;
use crate::{Job, Result};
use surface::Surface;

/// Landmarks belong to another mesh if their median distance from this one is over this share of their radius.
const APART: f64 = 0.05;
/// The median is of at most this many.
const CHECKED: usize = 64;

#[derive(Clone)]
pub struct Mesh {
    pub vertices: Vec<[f64; 3]>,
    pub triangles: Vec<[u32; 3]>,
}

/// What is wrong with a mesh. R words it, from `mesh_flaws`.
#[derive(Debug, Clone, PartialEq)]
pub struct Flaw {
    pub kind: &'static str,
    /// Which of the job's meshes, from 0.
    pub mesh: usize,
    pub text: String,
}

/// An answer, or the first flaw in the meshes.
pub type Sound<T> = std::result::Result<T, Flaw>;

fn flaw<T>(kind: &'static str, text: impl ToString) -> Sound<T> {
    Err(Flaw { kind, mesh: 0, text: text.to_string().chars().take(100).collect() })
}

pub enum Source<'a> {
    File(MeshFile),
    /// As rgl keeps a mesh: homogeneous coordinates, and triples of vertices from 1.
    Given(&'a [f64], &'a [i32]),
}

impl Mesh {
    fn checked(self) -> Sound<Self> {
        let is_outside = |&corner: &u32| corner as usize >= self.vertices.len();
        if self.triangles.is_empty() {
            flaw("no_faces", "")
        } else if self.triangles.as_flattened().iter().any(is_outside) {
            flaw("corner", "")
        } else if !self.vertices.as_flattened().iter().all(|value| value.abs() < 1e30) {
            flaw("not_finite", "")
        } else {
            Ok(self)
        }
    }
}

impl Source<'_> {
    fn load(&self, job: Job) -> Result<Sound<Mesh>> {
        match self {
            Self::File(file) => read_mesh(file, job),
            Self::Given(vertices, corners) => {
                let point = |&[x, y, z, w]: &[f64; 4]| [x / w, y / w, z / w];
                let triangle = |own: &[i32; 3]| own.map(|corner| (corner as u32).wrapping_sub(1));
                let vertices = vertices.as_chunks().0.iter().map(point).collect();
                let triangles = corners.as_chunks().0.iter().map(triangle).collect();
                Ok(Mesh { vertices, triangles }.checked())
            }
        }
    }
}

/// A mesh ready for searching, if the landmarks lie on it.
fn surface_of(mesh: Mesh, landmarks: &[Point]) -> Sound<Surface> {
    let surface = Surface::new(mesh);
    let gap = |point: &Point| (surface.nearest(point, None).point - point).norm();
    let gaps = sorted(landmarks.iter().step_by(landmarks.len().div_ceil(CHECKED)).map(gap));
    let centre = centroid(landmarks);
    let squares: f64 = landmarks.iter().map(|point| (point - centre).norm_squared()).sum();
    match gaps[gaps.len() / 2] {
        median if median <= APART * (squares / landmarks.len() as f64).sqrt() => Ok(surface),
        median => flaw("apart", median),
    }
}

/// The same of one of some meshes, which any flaw names.
fn surface_under(
    landmarks: &[Point],
    sources: &[Source],
    index: usize,
    job: Job,
) -> Result<Sound<Surface>> {
    job.check()?;
    let surface = sources[index].load(job)?.and_then(|mesh| surface_of(mesh, landmarks));
    Ok(surface.map_err(|flaw| Flaw { mesh: index, ..flaw }))
}
