//! Entry points for shape analysis.

mod mesh;

use dimorphia_core::Job;
use dimorphia_core::shape::{
    Aligned, Ancestry, Canonical, Comparisons, Covariation, Modularity, Ordination, Signal,
    Suspect, Symmetry, Table, Warped, align, ancestry, anova, contrast, cva, modularity, pca,
    place, pls, signal, symmetry, warp,
};
use extendr_api::prelude::*;
use serde::de::DeserializeOwned;

use crate::convert::{ToR, column, from_one};
use crate::run::run;

/// Like [`run`], for a list of `values` and the `request` about them. The values are read where they lie,
/// since deserialising them would take as long as the job.
fn run_in_place<Request: DeserializeOwned + Sync, Answer: ToR + Send>(
    request: &Robj,
    context: &List,
    work: fn(&Request, &[f64], Job) -> dimorphia_core::Result<Answer>,
) -> List {
    let [array, request] =
        ["values", "request"].map(|part| request.dollar(part).unwrap_or_default());
    // `Doubles` only reads. A plain slice is writable to R, which would copy an array that is shared.
    let array = Doubles::try_from(array).ok().filter(|array| !array.is_empty());
    // SAFETY: `Rfloat` is a transparent wrapper of `f64`, and `array` outlives the slice.
    let values = array.as_ref().map_or(&[][..], |array| unsafe {
        std::slice::from_raw_parts(array.as_ptr().cast::<f64>(), array.len())
    });
    run(&request, context, |request, job| work(request, values, job))
}

#[extendr]
fn core_align_shapes(request: Robj, context: List) -> List {
    run_in_place(&request, &context, align)
}

#[extendr]
fn core_place_shapes(request: Robj, context: List) -> List {
    run_in_place(&request, &context, place)
}

#[extendr]
fn core_shape_anova(request: Robj, context: List) -> List {
    run_in_place(&request, &context, anova)
}

#[extendr]
fn core_shape_pca(request: Robj, context: List) -> List {
    run_in_place(&request, &context, pca)
}

#[extendr]
fn core_shape_contrasts(request: Robj, context: List) -> List {
    run_in_place(&request, &context, contrast)
}

#[extendr]
fn core_shape_symmetry(request: Robj, context: List) -> List {
    run_in_place(&request, &context, symmetry)
}

#[extendr]
fn core_shape_pls(request: Robj, context: List) -> List {
    run_in_place(&request, &context, pls)
}

#[extendr]
fn core_shape_modularity(request: Robj, context: List) -> List {
    run_in_place(&request, &context, modularity)
}

#[extendr]
fn core_shape_cva(request: Robj, context: List) -> List {
    run_in_place(&request, &context, cva)
}

#[extendr]
fn core_shape_signal(request: Robj, context: List) -> List {
    run_in_place(&request, &context, signal)
}

#[extendr]
fn core_shape_ancestry(request: Robj, context: List) -> List {
    run_in_place(&request, &context, ancestry)
}

#[extendr]
fn core_warp(request: Robj, context: List) -> List {
    run(&request, &context, warp)
}

extendr_module! {
    mod shape;
    fn core_align_shapes;
    fn core_place_shapes;
    fn core_shape_anova;
    fn core_shape_pca;
    fn core_shape_contrasts;
    fn core_shape_symmetry;
    fn core_shape_pls;
    fn core_shape_modularity;
    fn core_shape_cva;
    fn core_shape_signal;
    fn core_shape_ancestry;
    fn core_warp;
    use mesh;
}

/// A numeric vector that is written in place.
fn filled(length: usize, fill: impl FnOnce(&mut [f64])) -> Robj {
    let mut vector = Robj::from(Doubles::new(length));
    fill(vector.as_real_slice_mut().unwrap_or_default());
    vector
}

impl ToR for Aligned {
    fn to_r(self) -> Robj {
        let (frame, suspects) = (self.frame, &self.suspects);
        let swapped = |place: usize| {
            column(suspects, |(_, suspect)| match *suspect {
                Suspect::Swapped(first, second) => Some([first, second][place] as i32 + 1),
                _ => None,
            })
        };
        let problems = column(suspects, |(_, suspect)| match suspect {
            Suspect::Mirrored => "mirrored",
            Suspect::Swapped(..) => "mislabelled",
            Suspect::Outlying => "outlying",
        });
        list!(
            coords = filled(self.coordinates.numbers(), |values| self.coordinates.write(values)),
            size = self.sizes,
            distance = self.distances,
            strays = self.strays,
            suspects = list!(
                index = column(suspects, |(specimen, _)| *specimen as i32 + 1),
                problem = problems,
                first = swapped(0),
                second = swapped(1)
            ),
            frame = list!(
                consensus = frame.consensus,
                template = frame.template,
                target = frame.target,
                norms = list!(
                    typical = frame.norms.typical,
                    limit = frame.norms.limit,
                    spreads = frame.norms.spreads
                )
            ),
            pose = self.pose,
            had_gaps = self.had_gaps,
            passes = self.passes as i32,
            converged = self.converged
        )
        .into()
    }
}

impl ToR for Table {
    fn to_r(self) -> Robj {
        let rows = &self.rows;
        list!(
            df = column(rows, |row| row.df as f64),
            ss = column(rows, |row| row.ss),
            statistic = column(rows, |row| row.tested.map(|own| own.statistic)),
            p_value = column(rows, |row| row.tested.map(|own| own.test.p_value)),
            z = column(rows, |row| row.tested.and_then(|own| finite(own.test.effect))),
            stratum = column(rows, |row| row.tested.map(|own| own.stratum as i32 + 1)),
            has_lone = column(rows, |row| row.tested.is_some_and(|own| own.has_lone)),
            total = self.total
        )
        .into()
    }
}

fn finite(value: f64) -> Option<f64> {
    value.is_finite().then_some(value)
}

impl ToR for Comparisons {
    fn to_r(self) -> Robj {
        let (pairs, geometry) = (&self.pairs, &self.geometry);
        list!(
            vectors = self.vectors,
            corrected_lengths = self.corrected_lengths,
            distance = column(pairs, |pair| pair.distance),
            p_value = column(pairs, |pair| pair.test.p_value),
            z = column(pairs, |pair| finite(pair.test.effect)),
            has_lone = column(pairs, |pair| pair.has_lone),
            angle = column(geometry, |pair| pair.angle.to_degrees()),
            p_length = column(geometry, |pair| pair.p_length),
            p_angle = column(geometry, |pair| pair.p_angle)
        )
        .into()
    }
}

impl ToR for Symmetry {
    fn to_r(self) -> Robj {
        list!(
            ss = self.ss,
            p_value = self.p_values,
            symmetric = self.symmetric,
            differences = self.differences,
            directional = self.directional
        )
        .into()
    }
}

impl ToR for Covariation {
    fn to_r(self) -> Robj {
        list!(
            singular_values = self.singular_values,
            correlations = self.correlations,
            vectors = List::from_values(self.vectors),
            scores = List::from_values(self.scores),
            p_value = self.p_value
        )
        .into()
    }
}

impl ToR for Modularity {
    fn to_r(self) -> Robj {
        list!(ratios = self.ratios, permuted = self.permuted, p_value = self.p_value).into()
    }
}

impl ToR for Canonical {
    fn to_r(self) -> Robj {
        list!(
            components = self.components as i32,
            kept = self.kept,
            variance = self.variances,
            centre = self.centre,
            coefficients = self.coefficients,
            patterns = self.patterns,
            scores = self.scores,
            means = self.means,
            posteriors = self.posteriors
        )
        .into()
    }
}

impl ToR for Signal {
    fn to_r(self) -> Robj {
        list!(k = self.k, permuted = self.permuted, p_value = self.p_value).into()
    }
}

impl ToR for Ancestry {
    fn to_r(self) -> Robj {
        list!(states = self.states, parents = from_one(&self.parents)).into()
    }
}

impl ToR for Ordination {
    fn to_r(self) -> Robj {
        list!(
            centre = self.centre,
            variance = self.variances,
            loadings = self.loadings,
            scores = self.scores
        )
        .into()
    }
}

impl ToR for Warped {
    fn to_r(self) -> Robj {
        list!(points = self.points, bending_energy = self.bending_energy).into()
    }
}
