//! Deciding which lines at the top of a text are skipped, by their looks and the user's flags.

use super::columns;
use super::header::{self, Likeness, fits};
use super::sample::{Line, Sample};
use crate::vocabulary::Kind;
use crate::{Options, Result};

/// More skipped lines than this share one note.
const MOST_NOTED_LINES: usize = 3;

/// What stands above the rows.
#[derive(Default)]
pub struct Top {
    /// The index of the first row. It is past the last line if the text ends with its header.
    pub first_row: usize,
    /// Whether `--header` would take the first row for a header.
    pub may_be_header: bool,
    /// The header that the user asked for, where it is a comment, as NumPy writes it.
    pub comment: Option<Line>,
    pub notes: Vec<String>,
}

/// Whether `line` names every column of `row`. R leaves out the name of the row labels.
fn names_all(line: &Line, row: &Line) -> bool {
    let is_one_short = line.width() + 1 == row.width() && (line.width() > 1 || line.quoted > 0);
    is_one_short || (fits(line, row) && line.filled() >= row.filled())
}

/// Whether an item of `--columns` needs a header. A number past the last column is a mistake,
/// unless it is a year in a line of years.
fn is_name(item: &str, row: &Line, likeness: Likeness) -> bool {
    let is_year = likeness != Likeness::None && item.parse().is_ok_and(header::is_year);
    let is_numeral = item.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-');
    columns::numbered(item, row.width()).is_none() && (is_year || !is_numeral)
}

impl Top {
    /// The top of a text that starts with `lines`, of which line `typical` is a row.
    pub fn find(
        sample: Sample<'_>,
        lines: &[Line],
        typical: usize,
        options: &Options,
    ) -> Result<Self> {
        if options.header == Some(false) {
            return Ok(Self::default());
        }
        let first = header::first_row(lines, typical, sample.delimiter);
        let row = &lines[first];
        let above = lines[..first].last();
        let has_names = above.is_some_and(|line| names_all(line, row));
        let likeness = match lines.get(first + 1) {
            Some(next) => header::likeness(sample, row, next)?,
            None => Likeness::None,
        };
        let has_words = row.count(Kind::Word) + row.count(Kind::Doubtful) > 0;
        // Below a title, a line of numbers is a header only if it looks like one.
        let looks_like_header = !has_names && (likeness != Likeness::None || has_words);
        let may_be_header = first == 0 || looks_like_header;
        let is_declared = options.header == Some(true);
        let picks_names = options.columns.iter().any(|item| is_name(item.trim(), row, likeness));
        let wants_header = may_be_header && (is_declared || picks_names);

        let mut top = Self { first_row: first, may_be_header, ..Self::default() };
        let comment = sample.comment_above(row)?.filter(|line| wants_header && fits(line, row));
        // Any comment fits one column, so there a first row that looks like a header is one.
        let is_outweighed = looks_like_header && row.width() == 1;
        let has_comment = comment.is_some();
        if let Some(comment) = comment.filter(|_| !is_outweighed && likeness != Likeness::Certain) {
            top.notes.push(format!("took the comment in line {} for the header", comment.number));
            top.comment = Some(comment);
            top.may_be_header = false;
        } else if wants_header || likeness == Likeness::Certain {
            top.first_row += 1;
            top.may_be_header = false;
        } else if likeness == Likeness::Doubtful && !has_names {
            let line = row.number;
            top.notes
                .push(format!("read line {line} as data; if it names the columns, pass --header"));
        }
        // The one line that the user asked to skip needs no note.
        let is_as_asked = is_declared && top.first_row == 1 && !has_comment;
        if !is_as_asked {
            top.note_skipped(&lines[..top.first_row]);
        }
        Ok(top)
    }

    fn note_skipped(&mut self, skipped: &[Line]) {
        match skipped {
            [first, .., last] if skipped.len() > MOST_NOTED_LINES => {
                self.notes
                    .push(format!("skipped lines {} to {} as headers", first.number, last.number));
            }
            _ => {
                let note = |line: &Line| format!("skipped line {} as a header", line.number);
                self.notes.extend(skipped.iter().map(note));
            }
        }
    }
}
