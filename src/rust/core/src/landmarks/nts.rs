//! NTSYS rectangular matrices, and the DTA files of Landmark Editor.
//!
//! The header is `1 rows columns flag [code] [DIM=k]`. A letter after a count says where its labels
//! are: `L` in a list before the numbers, `B` at the beginning of each row, and `E` at the end.

use super::Request;
use super::fault::{Fault, Parsed};
use super::sample::{Sample, Specimen};
use super::text::{Line, Lines, Numbers, number};

struct Header<'a> {
    line: Line<'a>,
    rows: usize,
    columns: usize,
    row_labels: Option<char>,
    has_column_labels: bool,
    missing: Option<f64>,
    dimensions: Option<usize>,
}

#[derive(Default)]
struct Matrix {
    values: Vec<f64>,
    row_labels: Vec<String>,
    row_lines: Vec<usize>,
    column_labels: Vec<String>,
    /// How many numbers there are on a line, if all lines agree.
    width: Option<usize>,
}

pub fn is_header(line: Line) -> bool {
    let mut words = line.words().map(|word| word.text);
    words.next() == Some("1")
        && words.take(2).filter(|word| word.starts_with(char::is_numeric)).count() == 2
}

pub fn parse(lines: Lines, request: &Request) -> Parsed<Sample> {
    let mut lines = lines.skip_while(|line| line.is_comment());
    let header = Header::parse(lines.next().ok_or_else(|| Fault::new("empty"))?)?;
    // A matrix of two or three columns is one specimen, with a row for each landmark.
    let is_single = header.columns <= 3;
    let fewest =
        if is_single { header.rows } else { header.columns / header.dimensions.unwrap_or(3) };
    let sized = request.check_size(fewest, 1, 1);
    let sized = sized.and_then(|()| request.check_size(1, header.rows, header.columns));
    sized.map_err(|fault| fault.at(header.line.number))?;

    // Landmark Editor gives each name a line, and lets it hold spaces, which NTSYS does not.
    let mut matrix =
        header.matrix(lines.clone(), false).or_else(|fault| match header.row_labels {
            Some('L') => header.matrix(lines, true).map_err(|_| fault),
            _ => Err(fault),
        })?;
    let coded = matrix.values.iter_mut().filter(|value| Some(**value) == header.missing);
    coded.for_each(|value| *value = f64::NAN);
    let labelled = matrix.order_by_axis();
    let known = header.dimensions.or(is_single.then_some(header.columns)).or(labelled);
    let dimensions = match (known.or(request.dimensions), header.columns % 2, header.columns % 3) {
        (Some(known), ..) => known,
        (None, 0, 0) => matrix
            .width
            .filter(|width| (2..=3).contains(width))
            .ok_or_else(|| header.line.fault("dimensions_unknown").counts(0, header.columns))?,
        (None, _, 0) => 3,
        _ => 2,
    };
    if header.columns % dimensions != 0 || labelled.is_some_and(|other| other != dimensions) {
        return Err(header.line.fault("columns").counts(dimensions, header.columns));
    }

    let sample = Sample { dimensions, points: matrix.values, ..Sample::default() };
    if is_single {
        let specimens = vec![Specimen { line: Some(header.line.number), ..Specimen::default() }];
        return Ok(Sample {
            landmarks: header.rows,
            specimens,
            labels: matrix.row_labels,
            ..sample
        });
    }
    let mut ids = matrix.row_labels.into_iter();
    let specimen = |line| Specimen { id: ids.next(), line: Some(line), ..Specimen::default() };
    let specimens = matrix.row_lines.into_iter().map(specimen).collect();
    Ok(Sample { landmarks: header.columns / dimensions, specimens, ..sample })
}

impl<'a> Header<'a> {
    fn parse(line: Line<'a>) -> Parsed<Self> {
        let bad = || line.fault("nts_header");
        let upper = line.text.to_ascii_uppercase();
        let (counts, dimensions) = upper.split_once("DIM").unwrap_or((&upper, ""));
        let dimensions = match dimensions.trim_start_matches([' ', '\t', '=']) {
            "" => None,
            "2" => Some(2),
            "3" => Some(3),
            _ => return Err(bad()),
        };
        let words: Vec<_> = counts.split_whitespace().take(6).collect();
        let (rows, columns, missing) = match words[..] {
            [_, rows, columns] | [_, rows, columns, "0"] | [_, rows, columns, "0", _] => {
                (rows, columns, None)
            }
            [_, rows, columns, "1", code] => (rows, columns, Some(number(code).ok_or_else(bad)?)),
            _ => return Err(bad()),
        };
        let size = |word: &str, letters: &[char]| -> Parsed<_> {
            let text = word.strip_suffix(letters).unwrap_or(word);
            Ok((
                Line { text, ..line }.count().map_err(|_| bad())?,
                word[text.len()..].chars().next(),
            ))
        };
        let (rows, row_labels) = size(rows, &['L', 'B', 'E'])?;
        let (columns, column_labels) = size(columns, &['L'])?;
        if columns < 2 {
            return Err(bad());
        }
        let has_column_labels = column_labels.is_some();
        Ok(Self { line, rows, columns, row_labels, has_column_labels, missing, dimensions })
    }

    fn matrix(&self, mut lines: impl Iterator<Item = Line<'a>>, by_line: bool) -> Parsed<Matrix> {
        let mut matrix = Matrix::default();
        let own = |label: Line| label.text.to_owned();
        if by_line {
            let is_name = |line: &Line| {
                line.words().count() == 1 || line.words().any(|word| number(word.text).is_none())
            };
            matrix.row_labels = lines.by_ref().take(self.rows).filter(is_name).map(own).collect();
        }
        let mut words = lines.flat_map(Line::words);
        if self.row_labels == Some('L') && !by_line {
            matrix.row_labels = words.by_ref().take(self.rows).map(own).collect();
        }
        if self.has_column_labels {
            matrix.column_labels = words.by_ref().take(self.columns).map(own).collect();
        }
        if self.row_labels == Some('L') && matrix.row_labels.len() < self.rows {
            return Err(self.line.fault("label_count").counts(self.rows, matrix.row_labels.len()));
        }

        let mut numbers = Numbers::default();
        let mut widths: Vec<(usize, usize)> = Vec::new();
        let total = self.rows * self.columns;
        for row in 0..self.rows {
            if self.row_labels == Some('B') {
                matrix.row_labels.extend(words.next().map(own));
            }
            let mut last = self.line;
            while numbers.values.len() < (row + 1) * self.columns {
                let name = matrix.row_labels.get(row).map(String::as_str);
                let Some(word) = words.next() else {
                    let fault = last.fault("value_count").counts(total, numbers.values.len());
                    return Err(fault.within(row, name));
                };
                if matrix.row_lines.len() == row {
                    matrix.row_lines.push(word.number);
                }
                let count = numbers.push(word).map_err(|fault| fault.within(row, name))?;
                match widths.last_mut() {
                    Some((line, width)) if *line == word.number => *width += count,
                    _ => widths.push((word.number, count)),
                }
                last = word;
            }
            if numbers.values.len() > (row + 1) * self.columns {
                return Err(last.fault("surplus").counts(total, 0));
            }
            if self.row_labels == Some('E') {
                matrix.row_labels.extend(words.next().map(own));
            }
        }
        let mut comment = None;
        for word in words {
            if word.is_comment() {
                comment = Some(word.number);
            } else if comment != Some(word.number) {
                return Err(word.fault("surplus").counts(total, 0));
            }
        }
        let width = widths.first().map(|first| first.1);
        matrix.width = width.filter(|width| widths.iter().all(|other| other.1 == *width));
        Ok(Matrix { values: numbers.finish()?, ..matrix })
    }
}

impl Matrix {
    /// If the columns are labelled as x1 or 1x, puts them point by point, and gives the dimensions.
    fn order_by_axis(&mut self) -> Option<usize> {
        let mut axes = [Vec::new(), Vec::new(), Vec::new()];
        for (column, label) in self.column_labels.iter().enumerate() {
            let axis = |letter: char| "xyz".find(letter.to_ascii_lowercase());
            let last = label.chars().next_back().and_then(axis);
            axes[last.or(label.chars().next().and_then(axis))?].push(column);
        }
        let axes = &axes[..if axes[2].is_empty() { 2 } else { 3 }];
        let landmarks = axes[0].len();
        if landmarks == 0 || axes.iter().any(|axis| axis.len() != landmarks) {
            return None;
        }
        let order = || (0..landmarks).flat_map(|point| axes.iter().map(move |axis| axis[point]));
        let rows = self.values.chunks(self.column_labels.len());
        self.values = rows.flat_map(|row| order().map(|column| row[column])).collect();
        Some(axes.len())
    }
}
