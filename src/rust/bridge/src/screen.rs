//! Entry points for screening data.

use dimorphia_core::screen::{Judged, Table, copied_rows, find_slips};
use extendr_api::prelude::*;

use crate::run::run;

#[extendr]
fn core_find_slips(request: Robj, context: List) -> List {
    run(&request, &context, |judged: &Judged, _| Ok(find_slips(judged)))
}

#[extendr]
fn core_copied_rows(request: Robj, context: List) -> List {
    run(&request, &context, |table: &Table, _| {
        Ok(copied_rows(table).into_iter().map(|row| row as f64 + 1.0).collect::<Vec<_>>())
    })
}

extendr_module! {
    mod screen;
    fn core_find_slips;
    fn core_copied_rows;
}
