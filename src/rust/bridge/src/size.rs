//! Entry points for adults' measurements.

use dimorphia_core::size::{
    Overall, contrast_taxa, estimate_classic, estimate_geometric, fit_overall_sizes,
    measurement_ratios, place_specimens,
};
use extendr_api::prelude::*;
use extendr_api::serializer::to_robj;

use crate::convert::ToR;
use crate::run::run;

impl ToR for Overall {
    fn to_r(self) -> Robj {
        list!(
            sizes = self.sizes,
            proportions = to_robj(&self.proportions).expect("proportions are only numbers"),
            scatter = self.scatter.map(|scatter| scatter.to_vec()).unwrap_or_default()
        )
        .into()
    }
}

#[extendr]
fn core_estimate_classic(request: Robj, context: List) -> List {
    run(&request, &context, estimate_classic)
}

#[extendr]
fn core_estimate_geometric(request: Robj, context: List) -> List {
    run(&request, &context, estimate_geometric)
}

#[extendr]
fn core_fit_overall_sizes(request: Robj, context: List) -> List {
    run(&request, &context, fit_overall_sizes)
}

#[extendr]
fn core_place_specimens(request: Robj, context: List) -> List {
    run(&request, &context, place_specimens)
}

#[extendr]
fn core_measurement_ratios(request: Robj, context: List) -> List {
    run(&request, &context, measurement_ratios)
}

#[extendr]
fn core_contrast_taxa(request: Robj, context: List) -> List {
    run(&request, &context, contrast_taxa)
}

extendr_module! {
    mod size;
    fn core_estimate_classic;
    fn core_estimate_geometric;
    fn core_fit_overall_sizes;
    fn core_place_specimens;
    fn core_measurement_ratios;
    fn core_contrast_taxa;
}
