//! Morphologika: sections headed `[name]`, in any order, with comments after an apostrophe.

use std::collections::BTreeMap;

use super::Request;
use super::fault::{Fault, Parsed};
use super::sample::{Sample, Specimen};
use super::text::{Line, Lines, Numbers};

/// A heading, and the lines from there on.
#[derive(Clone)]
struct Section<'a> {
    heading: Line<'a>,
    rest: Lines<'a>,
}

/// A heading's name in lower case, and whatever follows it on its line.
fn heading(line: Line<'_>) -> Option<(String, Line<'_>)> {
    let (name, rest) = line.text.strip_prefix('[')?.split_once(']')?;
    Some((name.trim().to_ascii_lowercase(), Line { text: rest.trim_start(), ..line }))
}

fn is_remark(line: &Line) -> bool {
    line.text.starts_with(['\'', '‘', '’'])
}

impl<'a> Section<'a> {
    fn with_remarks(&self) -> impl Iterator<Item = Line<'a>> + use<'a> {
        let inline =
            heading(self.heading).map(|(_, rest)| rest).filter(|rest| !rest.text.is_empty());
        inline.into_iter().chain(self.rest.clone().take_while(|line| heading(*line).is_none()))
    }

    fn lines(&self) -> impl Iterator<Item = Line<'a>> + use<'a> {
        self.with_remarks().filter(|line| !is_remark(line))
    }

    fn words(&self) -> Vec<Line<'a>> {
        self.lines().flat_map(Line::words).collect()
    }

    fn count(&self) -> Parsed<usize> {
        self.words().first().unwrap_or(&self.heading).count()
    }

    /// A table of text. Values may hold spaces if each row has a line, with tabs between them.
    fn cells(&self, rows: usize, columns: usize) -> Parsed<Vec<Line<'a>>> {
        let (words, wanted) = (self.words(), rows.saturating_mul(columns));
        if words.len() == wanted {
            return Ok(words);
        }
        let split = |line: Line<'a>| {
            line.text.splitn(columns, '\t').map(move |text| Line { text: text.trim(), ..line })
        };
        let cells: Vec<_> = self.lines().flat_map(split).collect();
        if cells.len() == wanted {
            return Ok(cells);
        }
        let found = if columns == 1 { cells.len() } else { words.len() };
        Err(self.heading.fault("label_count").counts(wanted, found))
    }
}

pub fn parse(mut lines: Lines, request: &Request) -> Parsed<Sample> {
    let mut sections = BTreeMap::new();
    while let Some(line) = lines.next() {
        if let Some((name, _)) = heading(line)
            && sections.insert(name, Section { heading: line, rest: lines.clone() }).is_some()
        {
            return Err(line.fault("repeated_section"));
        }
    }
    sections.retain(|_, section| section.lines().next().is_some());
    let needed = |name| sections.get(name).ok_or_else(|| Fault::new("section").quoting(name));
    let (count, landmarks) = (needed("individuals")?.count()?, needed("landmarks")?.count()?);
    let dimensions = needed("dimensions")?.count()?;
    if !(2..=3).contains(&dimensions) {
        return Err(needed("dimensions")?.heading.fault("dimensions").counts(0, dimensions));
    }
    let line = needed("landmarks")?.heading.number;
    request.check_size(landmarks, count, dimensions).map_err(|fault| fault.at(line))?;
    if count == 0 || landmarks == 0 {
        return Err(Fault::new("empty"));
    }

    let names = sections.get("names").map(|names| names.cells(count, 1)).transpose()?;
    let mut sample = Sample { landmarks, dimensions, ..Sample::default() };
    read_points(needed("rawpoints")?, count, &names.unwrap_or_default(), &mut sample)?;
    if let Some(values) = sections.get("labelvalues") {
        let labels: Vec<_> = needed("labels")?.words().iter().map(|word| word.text).collect();
        add_fields(&mut sample, &labels, &values.cells(count, labels.len())?);
    }
    for (name, field) in [("images", "image"), ("pixelspermm", "pixels_per_mm")] {
        if let Some(section) = sections.get(name) {
            add_fields(&mut sample, &[field], &section.cells(count, 1)?);
        }
    }
    if let Some(groups) = sections.get("groups") {
        add_fields(&mut sample, &["group"], &read_groups(groups, count)?);
    }
    if let Some(wireframe) = sections.get("wireframe") {
        sample.links = read_links(wireframe, landmarks)?;
    }
    Ok(sample)
}

fn read_points(section: &Section, count: usize, names: &[Line], sample: &mut Sample) -> Parsed<()> {
    let (landmarks, dimensions) = (sample.landmarks, sample.dimensions);
    let size = landmarks * dimensions;
    // With a remark above each specimen, a lost line is caught where it was lost.
    let is_marked = section.with_remarks().filter(is_remark).count() == count;
    let mut numbers = Numbers::default();
    let mut remark = None;
    for line in section.with_remarks() {
        let (index, done) = (numbers.values.len() / size, numbers.values.len() % size);
        if is_remark(&line) {
            if is_marked && done > 0 {
                let fault = Fault::new("specimen_size").counts(landmarks, 0);
                return Err(
                    sample.blame(index.min(sample.specimens.len() - 1), fault.at(line.number))
                );
            }
            remark = Some(line.text.trim_start_matches(['\'', '‘', '’', ' ', '#']));
            continue;
        }
        if index >= count {
            return Err(line.fault("surplus").counts(count * size, 0));
        }
        if index == sample.specimens.len() {
            let id = names.get(index).map(|name| name.text).or(remark.take().filter(|_| is_marked));
            let line = Some(line.number);
            sample.specimens.push(Specimen {
                id: id.map(str::to_owned),
                line,
                ..Specimen::default()
            });
        }
        let values = numbers.push(line).map_err(|fault| sample.blame(index, fault))?;
        if values != dimensions && (values != size || done > 0) {
            return Err(sample.blame(index, line.fault("width").counts(dimensions, values)));
        }
    }
    if numbers.values.len() < count * size {
        return Err(section
            .heading
            .fault("value_count")
            .counts(count * size, numbers.values.len()));
    }
    sample.points = numbers.finish()?;
    Ok(())
}

fn add_fields(sample: &mut Sample, labels: &[&str], cells: &[Line]) {
    for (specimen, row) in sample.specimens.iter_mut().zip(cells.chunks(labels.len().max(1))) {
        let field = |(label, cell): (&&str, &Line)| (label.to_string(), cell.text.to_owned());
        specimen.fields.extend(labels.iter().zip(row).map(field));
    }
}

/// Each specimen's group, from pairs of a name and a size.
fn read_groups<'a>(section: &Section<'a>, count: usize) -> Parsed<Vec<Line<'a>>> {
    let bad = || section.heading.fault("groups").counts(count, 0);
    let mut groups = Vec::new();
    for pair in section.words().chunks(2) {
        let size = pair.get(1).and_then(|size| size.count().ok());
        let size = size.filter(|size| *size <= count - groups.len()).ok_or_else(bad)?;
        groups.extend(std::iter::repeat_n(pair[0], size));
    }
    if groups.len() == count { Ok(groups) } else { Err(bad()) }
}

/// Each line holds two landmarks, usually after the link's own number.
fn read_links(section: &Section, landmarks: usize) -> Parsed<Vec<usize>> {
    let mut links = Vec::new();
    for line in section.lines() {
        let bad = || line.fault("link").counts(landmarks, 0);
        let words: Vec<_> = line.words().collect();
        let ([from, to] | [_, from, to]) = words[..] else { return Err(bad()) };
        for end in [from, to] {
            let end = end.count().ok().filter(|end| (1..=landmarks).contains(end));
            links.push(end.ok_or_else(bad)? - 1);
        }
    }
    Ok(links)
}
