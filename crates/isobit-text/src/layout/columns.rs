//! The columns that the user picks.

use std::collections::HashMap;
use std::ops::Range;

use super::sample::{Line, Sample};
use crate::Result;
use crate::explain::quoted;

/// An error lists no more of a header's names than this.
const LISTED_NAMES: usize = 12;

/// The lines that may name the columns, the likeliest first.
pub struct Names<'a> {
    pub sample: Sample<'a>,
    pub lines: Vec<&'a Line>,
    /// The column that the first name belongs to.
    pub shift: usize,
}

impl Names<'_> {
    /// The columns of each of these names, in the first line that has it.
    fn find<'a>(&self, names: &[&'a str]) -> Result<HashMap<&'a str, Vec<usize>>> {
        let mut found: HashMap<&str, Vec<usize>> =
            names.iter().map(|&name| (name, Vec::new())).collect();
        let mut settled = HashMap::new();
        for line in &self.lines {
            self.sample.visit(line, |cell| {
                if let Some(columns) = found.get_mut(cell.text) {
                    columns.push(cell.place.column + self.shift);
                }
            })?;
            settled.extend(found.extract_if(|_, columns| !columns.is_empty()));
        }
        Ok(settled)
    }

    /// The error for an item that is no name, and no number below `width`.
    fn unknown(&self, item: &str, width: usize) -> Result<String> {
        let mut message = format!("--columns: there is no column {}; use ", quoted(item));
        if let Some(line) = self.lines.first() {
            let mut names = Vec::new();
            self.sample.visit(line, |cell| {
                let is_listed = !cell.text.is_empty() && names.len() < LISTED_NAMES;
                names.extend(is_listed.then(|| quoted(cell.text)));
            })?;
            let dots = if line.filled() > LISTED_NAMES { ", ..." } else { "" };
            message += &format!("a name in line {} ({}{dots}) or ", line.number, names.join(", "));
        }
        Ok(message + &format!("a number from 0 to {}", width - 1))
    }
}

/// The columns that `N`, `N-M` or `N-` stands for, if a table of `width` has them.
pub fn numbered(item: &str, width: usize) -> Option<Range<usize>> {
    let (first, last) = item.split_once('-').unwrap_or((item, item));
    let first: usize = first.parse().ok()?;
    let last = if last.is_empty() { width - 1 } else { last.parse().ok()? };
    (first <= last && last < width).then(|| first..last + 1)
}

/// The column of each value in a row of the result.
pub fn pick(
    items: &[String],
    names: &Names<'_>,
    width: usize,
    notes: &mut Vec<String>,
) -> Result<Vec<usize>> {
    let mut picked = Vec::new();
    let items: Vec<&str> = items.iter().map(|item| item.trim()).collect();
    let found = names.find(&items)?;
    for item in items {
        let named = found.get(item).map_or(&[][..], Vec::as_slice);
        match (numbered(item, width), named) {
            (Some(range), _) => {
                if let Some(other) = named.iter().find(|&&column| range != (column..column + 1)) {
                    notes.push(format!(
                        "--columns {item} counts from 0; the column named {item} is number {other}"
                    ));
                }
                picked.extend(range);
            }
            (None, &[column]) if column < width => picked.push(column),
            (None, [first, second, ..]) => {
                return Err(format!(
                    "--columns: {} names both column {first} and column {second}; use a number",
                    quoted(item)
                ));
            }
            (None, _) => return Err(names.unknown(item, width)?),
        }
    }
    Ok(picked)
}
