//! Entry points for landmark files.

use extendr_api::prelude::*;

extendr_module! {
    mod landmarks;
}
