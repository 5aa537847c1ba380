//! Turning the cells of each row into values.

use crate::cells::Cell;
use crate::explain::{self, DECIMAL_COMMA_ADVICE, EMPTY_CELL};
use crate::layout::Layout;
use crate::marks::Marks;
use crate::vocabulary::{Vocabulary, respelled};
use crate::{Delimiter, Number, Place, Result};

/// The labels of a row that sums the others.
const TOTALS: [&str; 6] = ["total", "totals", "total:", "grand total", "subtotal", "sum"];

/// The columns that the user picked.
struct Picked {
    is_wanted: Vec<bool>,
    /// For each value of a row of the result, its place among the wanted cells. It is empty if the
    /// file has them in that order already.
    order: Vec<usize>,
    count: usize,
}

impl Picked {
    fn new(columns: &[usize], width: usize) -> Self {
        let mut is_wanted = vec![false; width];
        columns.iter().for_each(|&column| is_wanted[column] = true);
        let wanted: Vec<usize> = (0..width).filter(|&column| is_wanted[column]).collect();
        let place = |column: &usize| wanted.partition_point(|other| other < column);
        let order =
            if wanted == columns { Vec::new() } else { columns.iter().map(place).collect() };
        Self { is_wanted, order, count: wanted.len() }
    }
}

/// Checks each row against the layout, and gathers what is to be said of them.
pub struct Rows {
    layout: Layout,
    vocabulary: Vocabulary,
    picked: Option<Picked>,
    marks: Marks,
    /// The cells in a row. It has no bound while that is unknown.
    width: usize,
    rows: usize,
    /// The cells of this row up to its latest one with text. Empty ones after it wait, as they may
    /// turn out to be an empty row, or a delimiter at the end of one.
    filled: usize,
    has_quoted_gap: bool,
    /// The rows that were skipped as empty, and the blank lines since the last row.
    empty_rows: Skipped,
    blank_lines: Skipped,
    /// The first line whose label says that it is a total.
    total: Option<usize>,
    /// The first value that lost something of its text.
    loss: Option<String>,
}

/// A count of lines, and the first of them.
#[derive(Clone, Copy, Default)]
struct Skipped {
    count: usize,
    first: usize,
}

impl Skipped {
    fn add(&mut self, later: Self) {
        self.first = if self.count == 0 { later.first } else { self.first };
        self.count += later.count;
    }
}

/// Appends a value. Growing by an eighth, not by double, keeps the unused room small.
#[inline]
fn push<T>(values: &mut Vec<T>, value: T) {
    if values.len() == values.capacity() {
        values.reserve_exact(values.len() / 8 + 1024);
    }
    values.push(value);
}

impl Rows {
    pub fn new(layout: Layout, vocabulary: Vocabulary) -> Self {
        let width = layout.width.unwrap_or(usize::MAX);
        let picked = layout.picked.as_ref().map(|columns| Picked::new(columns, width));
        // A row with labels is not one number cut in parts, and unpicked columns may be labels.
        let has_labels = layout.labels > 0 || (picked.is_some() && !layout.has_one_name);
        let parts = if has_labels { 1 } else { width };
        Self {
            marks: Marks::new(layout.delimiter, parts, layout.has_one_name),
            layout,
            vocabulary,
            picked,
            width,
            rows: 0,
            filled: 0,
            has_quoted_gap: false,
            empty_rows: Skipped::default(),
            blank_lines: Skipped::default(),
            total: None,
            loss: None,
        }
    }

    /// How many of the columns the header has cells for.
    #[inline]
    pub fn named(&self) -> usize {
        self.layout.named.min(self.width)
    }

    /// Whether the values so far are in their final order.
    #[inline]
    pub fn may_pause(&self) -> bool {
        self.filled == 0 || self.picked.as_ref().is_none_or(|picked| picked.order.is_empty())
    }

    #[inline]
    fn is_wanted(&self, column: usize) -> bool {
        match &self.picked {
            Some(picked) => picked.is_wanted[column],
            None => column >= self.layout.labels,
        }
    }

    pub fn skips_first_column(&self) -> bool {
        !self.is_wanted(0)
    }

    /// The rows so far, and the values in each.
    pub fn shape(&self) -> [usize; 2] {
        let all = self.width - self.layout.labels;
        [self.rows, self.layout.picked.as_ref().map_or(all, Vec::len)]
    }

    #[inline(always)]
    pub fn take<T: Number>(&mut self, cell: &Cell<'_>, values: &mut Vec<T>) -> Result<()> {
        let Place { line, column } = cell.place;
        if cell.text.is_empty() {
            self.has_quoted_gap |= cell.is_quoted;
            return Ok(());
        }
        if self.filled < column.min(self.width) {
            self.fill_gaps(line, column.min(self.width), values)?;
        }
        self.filled = column + 1;
        // A cell past the width is an error once the row has ended, and its length is known.
        if column < self.width && self.is_wanted(column) {
            push(values, self.value(cell)?);
        } else if TOTALS.iter().any(|label| label.eq_ignore_ascii_case(cell.text)) {
            self.total.get_or_insert(line);
        }
        Ok(())
    }

    #[inline(always)]
    fn value<T: Number>(&mut self, cell: &Cell<'_>) -> Result<T> {
        if self.vocabulary.allows_missing() && self.vocabulary.is_missing(cell.text) {
            return T::NAN.ok_or_else(|| format!("{}: {}", cell.place, explain::no_nan(T::DTYPE)));
        }
        let Some(value) = cell.decimal.and_then(T::from_decimal) else { return self.parse(cell) };
        self.marks.see(cell)?;
        Ok(value)
    }

    /// The value of any cell, which may have a decimal comma or a typeset minus sign.
    #[inline(never)]
    fn parse<T: Number>(&mut self, cell: &Cell<'_>) -> Result<T> {
        let text = respelled(cell.text);
        let Some(value) = T::parse(&text) else {
            let reason = explain::not_a_number(cell.text, T::DTYPE, self.width);
            return Err(self.fault(cell.place, &reason));
        };
        match cell.text.contains(',') {
            true => self.marks.see_comma(cell)?,
            false => self.marks.see(cell)?,
        }
        if self.loss.is_none() {
            self.loss =
                explain::loss(cell.text, value).map(|loss| format!("{}: {loss}", cell.place));
        }
        Ok(value)
    }

    /// The error for a cell, which in the first row may be a name.
    fn fault(&self, place: Place, reason: &str) -> String {
        let advice = match (place.line == self.layout.first_row, self.layout.may_be_header) {
            (true, true) => "; if the line names the columns, pass --header",
            (true, false) if place.column == 0 => "; if the line is no row, start it with #",
            _ => "",
        };
        format!("{place}: {reason}{advice}")
    }

    /// Reads the empty cells that have waited, up to column `end`, as missing values.
    fn fill_gaps<T: Number>(&mut self, line: usize, end: usize, values: &mut Vec<T>) -> Result<()> {
        for column in (self.filled..end).filter(|&column| self.is_wanted(column)) {
            let place = Place { line, column };
            if !self.vocabulary.allows_missing() {
                return Err(self.fault(place, EMPTY_CELL));
            }
            push(values, T::NAN.ok_or_else(|| self.fault(place, &explain::no_nan(T::DTYPE)))?);
        }
        Ok(())
    }

    /// Ends a row, which has as many cells as `end` says.
    #[inline]
    pub fn end_row<T: Number>(&mut self, end: Place, values: &mut Vec<T>) -> Result<()> {
        let is_quoted = std::mem::take(&mut self.has_quoted_gap);
        if self.filled != self.width {
            if self.filled == 0 && self.skips_empty_row(end, is_quoted) {
                return Ok(());
            }
            if self.width == usize::MAX {
                self.width = self.filled.max(self.layout.labels);
            }
            if end.column < self.width || self.filled > self.width {
                return Err(self.ragged(end));
            }
            self.fill_gaps(end.line, self.width, values)?;
        }
        if let Some(picked) = self.picked.as_ref().filter(|picked| !picked.order.is_empty()) {
            let row = values.split_off(values.len() - picked.count);
            picked.order.iter().for_each(|&place| push(values, row[place]));
        }
        self.empty_rows.add(std::mem::take(&mut self.blank_lines));
        self.rows += 1;
        self.filled = 0;
        Ok(())
    }

    /// Whether a row with no text is skipped. Otherwise its cells are missing values, as where
    /// pandas writes `""` in a table of one column.
    fn skips_empty_row(&mut self, end: Place, is_quoted: bool) -> bool {
        let is_blank = end.column <= 1 && !is_quoted;
        let is_missing = is_quoted || self.vocabulary.allows_missing();
        if !is_blank && is_missing && end.column >= self.width {
            return false;
        }
        let this = Skipped { count: 1, first: end.line };
        match is_blank {
            // Blank lines before the first row and after the last one are no loss.
            true if self.rows == 0 && !(self.width == 1 && self.layout.named == 1) => {}
            true => self.blank_lines.add(this),
            false => self.empty_rows.add(this),
        }
        true
    }

    fn ragged(&self, end: Place) -> String {
        let (first_row, width) = (self.layout.first_row, self.width);
        let cells = if end.column < width { end.column } else { self.filled };
        let place = Place { line: end.line, column: cells.min(width) };
        if width < cells && cells <= self.layout.first_row_cells {
            // The first row's empty cells were taken for delimiters at its end, and were not.
            let place = Place { line: first_row, column: width };
            return match self.vocabulary.allows_missing() {
                true => format!("{place}: the column has no name, and line {} fills it", end.line),
                false => self.fault(place, EMPTY_CELL),
            };
        }
        let advice = match self.layout.delimiter {
            Delimiter::COMMA if cells.max(width) == 2 => DECIMAL_COMMA_ADVICE,
            Delimiter::COMMA | Delimiter::BLANKS if cells > width => {
                "; a label or a number that has the delimiter inside it needs quotes"
            }
            _ => "",
        };
        format!("{place}: the row has {cells} cells, and line {first_row} has {width}{advice}")
    }

    pub fn notes(&self) -> Vec<String> {
        let mut notes = self.layout.notes.clone();
        match self.empty_rows {
            Skipped { count: 0, .. } => {}
            Skipped { count: 1, first } => {
                notes.push(format!("skipped the empty row in line {first}"))
            }
            Skipped { count, first } => {
                notes.push(format!("skipped {count} empty rows, from line {first} on"));
            }
        }
        notes.extend((self.rows == 0).then(|| "it has no rows".into()));
        notes.extend(self.total.map(|line| {
            format!("read line {line} as data; if it is a total of the others, start it with #")
        }));
        notes.extend(self.marks.notes());
        notes.extend(self.loss.clone());
        notes
    }
}
