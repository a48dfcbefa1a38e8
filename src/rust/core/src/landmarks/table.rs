//! The cells of a delimited table. R knows which of its columns are coordinates.

use serde::Deserialize;

use super::Request;
use super::text::{could_mark_thousands, number};
use crate::{Job, Result};

#[derive(Deserialize)]
pub struct TableRequest {
    pub reading: Request,
    /// The lines of titles to pass over.
    pub skip: usize,
    pub is_header_only: bool,
}

#[derive(Default)]
pub struct Cells {
    /// Row by row, with the header first.
    pub cells: Vec<String>,
    /// Each cell's number, NaN if it is empty or says that it is missing, and nothing if it is other text.
    pub numbers: Vec<Option<f64>>,
    /// How many cells each row has.
    pub widths: Vec<usize>,
}

pub fn read_table(bytes: &[u8], request: &TableRequest, job: Job) -> Result<Cells> {
    let text = request.reading.decode(bytes).unwrap_or_default();
    let mut text = text.trim_start_matches(['\r', '\n']);
    for _ in 0..request.skip {
        text = text
            .split_once(['\r', '\n'])
            .map_or("", |(_, rest)| rest.trim_start_matches(['\r', '\n']));
    }
    let header = text.split(['\r', '\n']).next().unwrap_or("");
    let delimiter = *b"\t;".iter().find(|&&mark| header.contains(mark as char)).unwrap_or(&b',');
    let mut builder = csv::ReaderBuilder::new();
    builder.has_headers(false).flexible(true).trim(csv::Trim::All).delimiter(delimiter);
    let mut table = Cells::default();
    let most = if request.is_header_only { 1 } else { usize::MAX };
    for record in builder.from_reader(text.as_bytes()).records().flatten().take(most) {
        job.check()?;
        // Between commas, a quoted comma could mark thousands.
        let value = |cell: &str| match cell {
            "" => Some(f64::NAN),
            _ if cell.contains(',') && delimiter == b',' => None,
            _ => number(cell),
        };
        table.numbers.extend(record.iter().map(value));
        table.cells.extend(record.iter().map(str::to_owned));
        table.widths.push(record.len());
    }
    table.doubt_thousands();
    Ok(table)
}

impl Cells {
    /// Makes text of numbers such as 1.250, where the only sure decimal mark is the other one.
    fn doubt_thousands(&mut self) {
        let is_decimal = |mark: char| {
            let mut cells = self.cells.iter().zip(&self.numbers);
            cells.any(|(cell, number)| {
                number.is_some_and(f64::is_finite)
                    && cell.contains(mark)
                    && !could_mark_thousands(cell, mark)
            })
        };
        let doubted = match ['.', ','].map(is_decimal) {
            [true, false] => ',',
            [false, true] => '.',
            _ => return,
        };
        let cells = self.cells.iter().zip(&mut self.numbers);
        cells
            .filter(|(cell, _)| could_mark_thousands(cell, doubted))
            .for_each(|(_, number)| *number = None);
    }
}
