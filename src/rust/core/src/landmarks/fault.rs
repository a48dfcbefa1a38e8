//! What is wrong with a file, and where. R words it, from `landmark_faults`.

pub type Parsed<T> = Result<T, Box<Fault>>;

#[derive(Debug, Default, Clone, PartialEq)]
pub struct Fault {
    pub kind: &'static str,
    /// From 0.
    pub file: usize,
    /// From 0, within the file.
    pub specimen: Option<usize>,
    pub name: Option<String>,
    /// From 1.
    pub line: Option<usize>,
    /// The text at fault.
    pub text: String,
    pub expected: usize,
    pub found: usize,
}

impl Fault {
    pub(super) fn new(kind: &'static str) -> Box<Self> {
        Box::new(Self { kind, ..Self::default() })
    }

    pub(super) fn counts(mut self: Box<Self>, expected: usize, found: usize) -> Box<Self> {
        (self.expected, self.found) = (expected, found);
        self
    }

    pub(super) fn quoting(mut self: Box<Self>, text: &str) -> Box<Self> {
        self.text = text.chars().take(100).collect();
        self
    }

    /// Places the fault, unless it has a line already.
    pub(super) fn at(mut self: Box<Self>, line: usize) -> Box<Self> {
        self.line.get_or_insert(line);
        self
    }

    pub(super) fn within(mut self: Box<Self>, specimen: usize, name: Option<&str>) -> Box<Self> {
        self.specimen = Some(specimen);
        self.name = name.map(str::to_owned);
        self
    }
}
