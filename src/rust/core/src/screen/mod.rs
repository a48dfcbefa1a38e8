//! Signs that data were misrecorded. A gap is any value that is not finite.

mod copies;
mod slips;

pub use copies::{Table, copied_rows};
pub use slips::{Judged, find_slips};
