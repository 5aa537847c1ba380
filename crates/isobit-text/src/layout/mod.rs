//! Learning from the start of a text where its rows begin, and which of their cells are data.

mod columns;
mod guess;
mod header;
mod sample;
mod top;

use columns::Names;
use guess::Guess;
use header::fits;
use sample::{Line, MOST_LINES, Position, Sample};
use top::Top;

use crate::explain::DECIMAL_COMMA_ADVICE;
use crate::vocabulary::{Kind, Vocabulary};
use crate::{Delimiter, Options, Result};

/// The layout is learnt from no more of a text than this.
pub const SAMPLE_BYTES: usize = 4 << 20;

pub struct Layout {
    pub delimiter: Delimiter,
    /// Where the headers end.
    pub start: Position,
    /// The line of the first row, and its cells with the empty ones at its end.
    pub first_row: usize,
    pub first_row_cells: usize,
    /// Whether `--header` would take the first row for a header.
    pub may_be_header: bool,
    /// The cells in a row, apart from a delimiter at its end. It is unknown if the first row is
    /// longer than the sample.
    pub width: Option<usize>,
    /// How many columns the header has cells for.
    pub named: usize,
    /// Whether the line above the rows has just one cell.
    pub has_one_name: bool,
    /// How many first columns hold row labels, which are skipped.
    pub labels: usize,
    /// The columns that the user picked, if any.
    pub picked: Option<Vec<usize>>,
    pub notes: Vec<String>,
}

impl Layout {
    /// The layout of a text that starts with `text`, and that goes on if `is_cut`.
    pub fn find(
        text: &str,
        is_cut: bool,
        options: &Options,
        vocabulary: &Vocabulary,
    ) -> Result<Self> {
        let guess = Guess::new(text, is_cut, options.delimiter, vocabulary);
        let typical_row = guess.typical_row();
        let guessed = typical_row.map(|row| guess.delimiter(row));
        let usual = (options.delimiter.unwrap_or(Delimiter::COMMA), None);
        let (delimiter, doubt) = guessed.unwrap_or(usual);
        let sample = Sample { text, delimiter, vocabulary };
        let offset = typical_row.map_or(0, |row| row.offset);
        let lines = sample.lines(offset)?;
        let mut layout = Self {
            delimiter,
            start: Position { offset: 0, line: 1 },
            first_row: 1,
            first_row_cells: 0,
            may_be_header: false,
            width: Some(1),
            named: 0,
            has_one_name: false,
            labels: 0,
            picked: None,
            notes: doubt.into_iter().map(String::from).collect(),
        };
        let typical = lines.iter().position(|line| line.end.offset > offset);
        let has_values = |line: &Line| line.count(Kind::Number) + line.count(Kind::Missing) > 0;
        let typical = match typical_row {
            Some(_) => typical,
            None => lines.iter().position(has_values),
        };
        match typical {
            Some(typical) => layout.place_rows(sample, &lines, typical, is_cut, options)?,
            None if lines.is_empty() && !is_cut => {}
            None => return Err(no_numbers(&guess, lines.first(), is_cut)),
        }
        Ok(layout)
    }

    /// Fills in the layout from the first `lines`, of which line `typical` is a row.
    fn place_rows(
        &mut self,
        sample: Sample<'_>,
        lines: &[Line],
        typical: usize,
        is_cut: bool,
        options: &Options,
    ) -> Result<()> {
        let Top { first_row: first, may_be_header, comment, notes } =
            Top::find(sample, lines, typical, options)?;
        self.may_be_header = may_be_header;
        self.notes.extend(notes);
        let above = &lines[..first];
        self.start = above.last().map_or(self.start, |line| line.end);
        // Where the header is all that there is, it also stands in for a row.
        let row = lines.get(first).unwrap_or(&lines[typical]);
        self.first_row = row.number;
        self.first_row_cells = row.width();
        self.has_one_name = above.last().is_some_and(|line| line.width() == 1);
        if is_cut && row.end.offset == sample.text.len() {
            return self.place_long_row(sample, above, options);
        }

        // Of a header and its units, the line with the most names comes first.
        let mut headers: Vec<&Line> = above.iter().rev().filter(|line| fits(line, row)).collect();
        headers.sort_by_key(|line| line.count(Kind::Empty));
        let mut shift = 0;
        if let Some(comment) = &comment {
            headers = vec![comment];
        } else if let Some(header) = headers.first() {
            self.labels = header::unnamed_columns(sample, header, row)?;
        } else if let Some(short) = above.last().filter(|line| line.width() + 1 == row.width()) {
            let typical = &lines[typical.max(first).min(lines.len() - 1)];
            self.labels = usize::from(header::is_above_labels(short, row, typical));
            // One name above two cells is more often one number with a decimal comma.
            if self.labels == 1 || !self.has_one_name || self.delimiter != Delimiter::COMMA {
                (headers, shift) = (vec![short], 1);
            }
        } else if let Some(long) = above.last().filter(|line| line.filled() > row.width()) {
            // Blanks cannot hold an empty cell, so a column of them would vanish.
            let is_expected = options.header == Some(true) || !options.missing.is_empty();
            let (line, names, cells) = (long.number, long.filled(), row.width());
            let note = || format!("line {line} has {names} names, and the rows have {cells} cells");
            self.notes.extend(is_expected.then(note));
        }
        let names = headers.first().map(|header| header.filled() + shift);
        self.named = headers.first().map_or(0, |header| header.width() + shift);
        let width = self.find_width(row, names, sample.vocabulary.allows_missing());

        if !options.columns.is_empty() {
            let may_be_cut = headers.is_empty() && self.has_one_name && width == 2;
            let advice = if may_be_cut { DECIMAL_COMMA_ADVICE } else { "" };
            let names = Names { sample, lines: headers, shift };
            let picked = columns::pick(&options.columns, &names, width, &mut self.notes);
            self.picked = Some(picked.map_err(|reason| reason + advice)?);
        } else if self.labels > 0 {
            let columns = if self.labels == 1 { "column" } else { "columns" };
            self.notes.push(format!(
                "skipped the row labels in the first {columns}, which the header does not name; \
                 --columns 0- reads all"
            ));
        } else if shift == 1 && row.filled() == row.width() && starts_count(sample, row)? {
            self.notes.push(
                "the header has one name too few; if the first column numbers the rows, pass \
                 --columns 1-"
                    .into(),
            );
        }
        Ok(())
    }

    /// Sets the width from the first row, and from the number of `names` if there is a header. Some
    /// programs end each row with a delimiter, so an empty last cell counts only if it has a name.
    fn find_width(&mut self, row: &Line, names: Option<usize>, allows_missing: bool) -> usize {
        let unnamed_width = if allows_missing { row.width() } else { row.filled() };
        let width = names.map_or(unnamed_width, |names| names.clamp(row.filled(), row.width()));
        if names.is_none() && width < row.width() {
            self.notes.push(
                "skipped the empty cells that end each row; --missing '' reads them as NaN".into(),
            );
        }
        *self.width.insert(width)
    }

    /// Fills in what can be known where the first row is longer than the sample.
    fn place_long_row(
        &mut self,
        sample: Sample<'_>,
        above: &[Line],
        options: &Options,
    ) -> Result<()> {
        if !options.columns.is_empty() {
            return Err(format!(
                "--columns needs the first row to end within the limit of {SAMPLE_BYTES} bytes"
            ));
        }
        if self.start.offset == sample.text.len() {
            return Err(format!(
                "line {}: the header is longer than the limit of {SAMPLE_BYTES} bytes",
                self.first_row
            ));
        }
        self.width = None;
        if let Some(header) = above.last() {
            self.labels = header::unnamed_columns(sample, header, header)?;
            self.notes.extend((self.labels > 0).then(|| "skipped the row labels".into()));
        }
        Ok(())
    }
}

/// Whether a row starts with 0 or 1, as a count of rows would.
fn starts_count(sample: Sample<'_>, row: &Line) -> Result<bool> {
    let mut starts = false;
    sample.visit(row, |cell| starts |= cell.place.column == 0 && matches!(cell.text, "0" | "1"))?;
    Ok(starts)
}

fn no_numbers(guess: &Guess<'_>, first: Option<&Line>, is_cut: bool) -> String {
    let line = first.map_or(1, |line| line.number);
    let extent = match is_cut || guess.is_cut() {
        true => format!(" within the limit of {MOST_LINES} lines or {SAMPLE_BYTES} bytes"),
        false => String::new(),
    };
    let advice = if guess.has_booleans() { "; pass --dtype bool for true and false" } else { "" };
    format!("line {line}, column 1: the text has no numbers{extent}{advice}")
}
