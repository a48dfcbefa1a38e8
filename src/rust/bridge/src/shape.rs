//! Entry points for shape analysis.

use extendr_api::prelude::*;

extendr_module! {
    mod shape;
}
