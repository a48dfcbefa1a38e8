//! Lines, words and numbers, as any system or locale writes them.

use super::fault::{Fault, Parsed};
use crate::Job;

/// A line that is not blank, without the space around it.
#[derive(Debug, Clone, Copy)]
pub struct Line<'a> {
    pub number: usize,
    pub text: &'a str,
}

impl<'a> Line<'a> {
    pub fn fault(self, kind: &'static str) -> Box<Fault> {
        Fault::new(kind).at(self.number).quoting(self.text)
    }

    pub fn is_comment(self) -> bool {
        self.text.starts_with(['"', '\'', '#', '‘', '’', '“', '”'])
    }

    /// Each word, as a line of its own.
    pub fn words(self) -> impl Iterator<Item = Line<'a>> + Clone {
        self.text.split_whitespace().map(move |text| Line { text, ..self })
    }

    /// The line as a count. One too large to hold is still too large for any limit.
    pub fn count(self) -> Parsed<usize> {
        let is_digits = !self.text.is_empty() && self.text.bytes().all(|b| b.is_ascii_digit());
        is_digits
            .then(|| self.text.parse().unwrap_or(usize::MAX))
            .ok_or_else(|| self.fault("count"))
    }
}

/// Lines that end in LF, CRLF or CR. They run out early if the job is cancelled.
#[derive(Clone)]
pub struct Lines<'a> {
    rest: &'a str,
    number: usize,
    job: Job<'a>,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a str, job: Job<'a>) -> Self {
        Self { rest: text, number: 0, job }
    }
}

impl<'a> Iterator for Lines<'a> {
    type Item = Line<'a>;

    fn next(&mut self) -> Option<Line<'a>> {
        while !self.rest.is_empty() && self.job.check().is_ok() {
            let end = memchr::memchr2(b'\n', b'\r', self.rest.as_bytes());
            let (text, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
            self.rest = rest.strip_prefix("\r\n").or(rest.get(1..)).unwrap_or("");
            self.number += 1;
            // Files that were joined end to end keep their byte-order marks, and DOS's Ctrl-Z.
            let text =
                text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}' || c == '\x1a');
            if !text.is_empty() {
                return Some(Line { number: self.number, text });
            }
        }
        None
    }
}

/// A finite number with a decimal point or comma, or NaN for a word that means missing.
pub fn number(word: &str) -> Option<f64> {
    let parsed = fast_float2::parse::<f64, _>(word).ok().or_else(|| {
        let is_missing = ["NA", "N/A", "?", "."].iter().any(|code| word.eq_ignore_ascii_case(code));
        if is_missing {
            return Some(f64::NAN);
        }
        fast_float2::parse(word.replace(',', ".").replace('−', "-")).ok()
    });
    parsed.filter(|value| !value.is_infinite())
}

/// Whether a number's mark stands where one of thousands could, as in 1,234.
pub fn could_mark_thousands(word: &str, mark: char) -> bool {
    let parts = word.trim_start_matches('-').split_once(mark);
    parts.is_some_and(|(whole, part)| {
        part.len() == 3 && (1..=3).contains(&whole.len()) && !whole.starts_with('0')
    })
}

/// Some words as the coordinates of one point.
pub fn point<'a>(
    line: Line<'a>,
    words: impl Iterator<Item = &'a str>,
    dimensions: usize,
) -> Parsed<Vec<f64>> {
    let value = |text| number(text).ok_or_else(|| Line { text, ..line }.fault("number"));
    match words.map(value).collect::<Parsed<Vec<_>>>()? {
        values if values.len() == dimensions => Ok(values),
        values => Err(line.fault("width").counts(dimensions, values.len())),
    }
}

/// The numbers of a file, as they are read.
#[derive(Default)]
pub struct Numbers {
    pub values: Vec<f64>,
    has_point: bool,
    has_decimal_comma: bool,
    /// The first number like 1,234.
    doubtful: Option<Box<Fault>>,
}

impl Numbers {
    /// Adds a line's numbers, and says how many there were.
    pub fn push(&mut self, line: Line) -> Parsed<usize> {
        let before = self.values.len();
        self.has_point = self.has_point || line.text.contains('.');
        // Nearly every line is plain numbers, which are parsed where they stand.
        let mut rest = line.text.as_bytes();
        while let Ok((value, length)) = fast_float2::parse_partial::<f64, _>(rest) {
            // In columns of a fixed width, a minus sign can take the place of the space.
            let is_gap =
                |b: &u8| b.is_ascii_whitespace() || (*b == b'-' && rest[..length].contains(&b'.'));
            if !value.is_finite() || !rest.get(length).is_none_or(is_gap) {
                break;
            }
            self.values.push(value);
            rest = rest[length..].trim_ascii_start();
            if rest.is_empty() {
                return Ok(self.values.len() - before);
            }
        }
        let rest = &line.text[line.text.len() - rest.len()..];
        for word in rest.split(|c: char| c.is_whitespace() || c == ';') {
            // Beside a decimal point, a comma can only be a separator.
            let has_point = word.contains('.');
            let parts = word.trim_matches(',').split(|c| c == ',' && has_point);
            for text in parts.filter(|text| !text.is_empty()) {
                self.push_word(Line { text, ..line })?;
            }
        }
        Ok(self.values.len() - before)
    }

    fn push_word(&mut self, word: Line) -> Parsed<()> {
        self.values.push(number(word.text).ok_or_else(|| word.fault("number"))?);
        if word.text.contains(',') {
            if !could_mark_thousands(word.text, ',') {
                self.has_decimal_comma = true;
            } else if self.doubtful.is_none() {
                self.doubtful = Some(word.fault("thousands"));
            }
        }
        Ok(())
    }

    /// The values, unless their commas could be marking thousands.
    pub fn finish(self) -> Parsed<Vec<f64>> {
        match self.doubtful {
            Some(fault) if self.has_point && !self.has_decimal_comma => Err(fault),
            _ => Ok(self.values),
        }
    }
}
