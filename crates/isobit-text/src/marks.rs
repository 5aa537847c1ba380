//! The commas, points and blanks in a table's numbers, which mean other things in other countries.

use crate::cells::Cell;
use crate::explain::{DECIMAL_COMMA_ADVICE, quoted};
use crate::{Delimiter, Place, Result};

/// What the cells so far show of how numbers are written.
pub struct Marks {
    delimiter: Delimiter,
    has_points: bool,
    /// The first cell with a comma inside it.
    first_comma: Option<(Place, String)>,
    /// Whether every comma inside a cell could also part thousands, and likewise every point.
    commas_may_group: bool,
    points_may_group: bool,
    /// Whether each row could be one number, cut at its decimal comma or between its thousands.
    may_be_cut_at_comma: bool,
    may_be_cut_at_thousands: bool,
    /// Whether something suggests so: a header of one name, or a later cell with a leading zero.
    seems_cut: bool,
}

/// Whether `mark` stands where it would in a whole number of thousands, as in `1,234`.
fn may_group(text: &str, mark: char) -> bool {
    let parts = text.trim_start_matches(['-', '+']).split_once(mark);
    parts.is_some_and(|(whole, rest)| {
        (1..=3).contains(&whole.len()) && !whole.starts_with('0') && rest.len() == 3
    })
}

impl Marks {
    /// For a table of `width` columns, whose header may have one name for all of them.
    pub fn new(delimiter: Delimiter, width: usize, has_one_name: bool) -> Self {
        let groups_thousands = matches!(delimiter, Delimiter::COMMA | Delimiter::BLANKS);
        Self {
            delimiter,
            has_points: false,
            first_comma: None,
            commas_may_group: true,
            // Semicolons come from the countries that part thousands with points.
            points_may_group: delimiter == Delimiter::SEMICOLON,
            may_be_cut_at_comma: delimiter == Delimiter::COMMA && width == 2,
            may_be_cut_at_thousands: groups_thousands && width >= 2,
            seems_cut: has_one_name,
        }
    }

    /// Takes note of a cell that was read as a number, and that had no comma.
    #[inline]
    pub fn see(&mut self, cell: &Cell<'_>) -> Result<()> {
        if (!self.has_points || self.points_may_group) && cell.text.bytes().any(|b| b == b'.') {
            self.has_points = true;
            self.points_may_group &= may_group(cell.text, '.');
            self.may_be_cut_at_comma = false;
            self.must_not_mix()?;
        }
        if (self.may_be_cut_at_comma || self.may_be_cut_at_thousands) && cell.place.column > 0 {
            self.see_later_cell(cell);
        }
        Ok(())
    }

    /// Takes note of a cell whose comma was read as a decimal one.
    pub fn see_comma(&mut self, cell: &Cell<'_>) -> Result<()> {
        self.first_comma.get_or_insert_with(|| (cell.place, quoted(cell.text)));
        self.commas_may_group = self.commas_may_group && may_group(cell.text, ',');
        self.may_be_cut_at_comma = false;
        if self.may_be_cut_at_thousands && cell.place.column > 0 {
            self.see_later_cell(cell);
        }
        self.must_not_mix()
    }

    /// A cell after the first of its row, which may be the rest of that one's number.
    fn see_later_cell(&mut self, cell: &Cell<'_>) {
        let digits = cell.text.bytes().take_while(u8::is_ascii_digit).count();
        self.may_be_cut_at_comma &= digits == cell.text.len() && !cell.is_quoted;
        self.may_be_cut_at_thousands &= digits == 3 && !cell.is_quoted;
        self.seems_cut |= digits > 1 && cell.text.starts_with('0');
    }

    fn must_not_mix(&self) -> Result<()> {
        match &self.first_comma {
            Some((place, text)) if self.has_points => Err(format!(
                "{place}: {text} has a comma, and the text also has decimal points; if either \
                 parts thousands, save the numbers without it"
            )),
            _ => Ok(()),
        }
    }

    /// The readings that the user should know were doubtful.
    pub fn notes(&self) -> Vec<String> {
        let is_cut = |may_be: bool| may_be && self.seems_cut;
        let marks = if self.delimiter == Delimiter::COMMA { "commas" } else { "spaces" };
        let mut notes = Vec::new();
        if is_cut(self.may_be_cut_at_comma) {
            notes.push(format!("read as two columns{DECIMAL_COMMA_ADVICE}"));
        }
        if is_cut(self.may_be_cut_at_thousands) {
            notes.push(format!("the {marks} part columns; if they part thousands, remove them"));
        }
        if self.first_comma.is_some() && self.commas_may_group {
            notes.push(
                "read the commas in cells as decimal ones; if they part thousands, remove them"
                    .into(),
            );
        }
        if self.has_points && self.points_may_group {
            notes.push(
                "read the points in cells as decimal ones; if they part thousands, remove them"
                    .into(),
            );
        }
        notes
    }
}
