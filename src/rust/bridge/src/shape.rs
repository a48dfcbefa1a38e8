//! Entry points for shape analysis.

use dimorphia_core::Job;
use dimorphia_core::shape::{
    Aligned, Ordination, Suspect, Table, Warped, align, anova, ordinate, place, warp,
};
use extendr_api::prelude::*;
use serde::de::DeserializeOwned;

use crate::convert::{ToR, column};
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
    run_in_place(&request, &context, ordinate)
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
    fn core_warp;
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
        list!(
            df = self.df,
            ss = self.ss,
            statistic = self.statistics,
            p_value = self.p_values,
            z = self.effects
        )
        .into()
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
