//! The cells of a stream of UTF-8, without their quotes, padding and comments.

use std::io::Read;
use std::ops::Range;

use crate::decimal::Decimal;
use crate::splitter::Splitter;
use crate::vocabulary::{Kind, Vocabulary, is_error_value};
use crate::{Delimiter, Place, Result};

/// What comes next in a text. A line that is only a comment gives nothing.
pub enum Token<'a> {
    Cell(Cell<'a>),
    /// The end of a row, with the place that one more cell would have had.
    EndOfRow(Place),
    EndOfText,
}

pub struct Cell<'a> {
    pub text: &'a str,
    /// The number, if the text is a plain one.
    pub decimal: Option<Decimal>,
    pub place: Place,
    pub is_quoted: bool,
}

/// The cells of a text, one by one.
pub struct Cells<R> {
    splitter: Splitter<R>,
    delimiter: Delimiter,
    vocabulary: Vocabulary,
    /// The next cell's place. A row's line is the one that it starts on.
    place: Place,
    /// The line breaks inside the quoted cells of this row.
    inner_lines: usize,
    row_has_text: bool,
    /// Whether the splitter's batch is the last of its row, and whether it is a quoted field.
    row_has_ended: bool,
    is_quoted: bool,
    /// Whether the latest field was a whole row, in a batch of such.
    line_was_given: bool,
    /// The lines so far that were only comments, and the first of them.
    pub comments: usize,
    pub first_comment: Option<usize>,
}

impl<R: Read> Cells<R> {
    /// Splits `source`, which starts at the start of line `line`.
    pub fn new(source: R, delimiter: Delimiter, vocabulary: &Vocabulary, line: usize) -> Self {
        Self {
            splitter: Splitter::new(source, delimiter),
            delimiter,
            vocabulary: vocabulary.clone(),
            place: Place { line, column: 0 },
            inner_lines: 0,
            row_has_text: false,
            row_has_ended: false,
            is_quoted: false,
            line_was_given: false,
            comments: 0,
            first_comment: None,
        }
    }

    /// Makes a table of one column quicker to read. `offset` is then of no use.
    pub fn expect_one_column(&mut self) {
        self.splitter.expect_one_column();
    }

    /// The bytes consumed so far. Between two rows, that is where the next one starts.
    pub fn offset(&self) -> usize {
        self.splitter.offset()
    }

    /// The line of the next cell.
    pub fn line(&self) -> usize {
        self.place.line
    }

    /// The next token. In the first `named` columns, a cell may start with `#` and be no comment.
    #[inline(always)]
    pub fn next(&mut self, named: usize) -> Result<Token<'_>> {
        loop {
            if std::mem::take(&mut self.line_was_given) {
                return Ok(Token::EndOfRow(self.end_row()));
            }
            let Some(field) = self.splitter.next_field() else {
                if self.row_has_ended {
                    return Ok(Token::EndOfRow(self.end_row()));
                }
                match self.read_batch()? {
                    true => continue,
                    false => return Ok(Token::EndOfText),
                }
            };
            self.line_was_given = self.splitter.batch_is_lines();
            let padding = self.splitter.bytes(field.clone()).iter().take_while(|&&b| b == b' ');
            let field = field.start + padding.count()..field.end;
            let (place, is_quoted) = (self.place, self.is_quoted);
            if let decimal @ Some(_) = Decimal::scan(self.splitter.bytes(field.clone())) {
                self.place.column += 1;
                self.row_has_text = true;
                // SAFETY: `scan` accepts only ASCII. Testing that again would cost a tenth more.
                let text = unsafe { str::from_utf8_unchecked(self.splitter.bytes(field)) };
                return Ok(Token::Cell(Cell { text, decimal, place, is_quoted }));
            }
            let cleaned = if field.is_empty() { Some(field) } else { self.clean(field, named)? };
            let is_between_blanks = |range: &Range<usize>| {
                range.is_empty() && !is_quoted && self.delimiter == Delimiter::BLANKS
            };
            if let Some(range) = cleaned.filter(|range| !is_between_blanks(range)) {
                self.place.column += 1;
                self.row_has_text |= !range.is_empty();
                let text = self.text(range)?;
                return Ok(Token::Cell(Cell { text, decimal: None, place, is_quoted }));
            }
        }
    }

    fn text(&self, range: Range<usize>) -> Result<&str> {
        str::from_utf8(self.splitter.bytes(range)).map_err(|error| error.to_string())
    }

    /// Has the splitter read more of the row, and gives false at the end of the text.
    #[inline]
    fn read_batch(&mut self) -> Result<bool> {
        let first_byte = self.splitter.skip_while(|byte| byte == b' ')?;
        self.is_quoted = first_byte == Some(b'"');
        self.row_has_ended = match first_byte {
            None if self.place.column == 0 => return Ok(false),
            // The parser would pass over an empty line in silence.
            Some(b'\r' | b'\n') if self.place.column == 0 => {
                self.splitter.skip_line()?;
                true
            }
            _ => self.splitter.read_batch(self.place)?,
        };
        Ok(true)
    }

    fn end_row(&mut self) -> Place {
        let end = self.place;
        self.place = Place { line: end.line + 1 + self.inner_lines, column: 0 };
        self.inner_lines = 0;
        self.row_has_text = false;
        self.row_has_ended = false;
        end
    }

    /// The part of a field that is its cell, without padding or comment. A comment alone has none.
    #[inline(never)]
    fn clean(&mut self, range: Range<usize>, named: usize) -> Result<Option<Range<usize>>> {
        let next_byte = self.splitter.peek()?;
        let field = self.text(range.clone())?;
        let inner_lines = if self.is_quoted { field.matches('\n').count() } else { 0 };
        let is_padding = |c: char| c.is_whitespace() || c == '"' || c == '\u{FEFF}';
        let start = range.end - field.trim_start_matches(is_padding).len();
        let text = field.trim_matches(is_padding);
        let may_start_with_hash = self.place.column < named || self.is_quoted;
        let comment = self.comment_start(text, may_start_with_hash, next_byte);
        let kept = comment.map_or(text, |at| text[..at].trim_end_matches(is_padding)).len();
        // A line of hashes may be a value that was too wide for its spreadsheet cell.
        let is_empty_row = text.len() >= 3 && text.bytes().all(|byte| byte == b'#');
        self.inner_lines += inner_lines;
        if comment.is_some() && !self.row_has_ended {
            self.splitter.skip_line()?;
            self.row_has_ended = true;
        }
        if comment.is_none() || kept > 0 || self.row_has_text {
            return Ok(Some(start..start + kept));
        }
        if !is_empty_row {
            self.comments += 1;
            self.first_comment.get_or_insert(self.place.line);
            self.end_row();
        }
        Ok(None)
    }

    /// Where a comment starts in a cell's text, if one does.
    fn comment_start(
        &self,
        text: &str,
        may_start_with_hash: bool,
        next_byte: Option<u8>,
    ) -> Option<usize> {
        let (before, after) = text.split_once('#')?;
        if is_error_value(after) || self.vocabulary.is_missing(text) {
            return None;
        }
        if !before.is_empty() {
            // A label such as `Flat #4` keeps its hash.
            let kind = self.vocabulary.kind(before.trim_end_matches([' ', '\t', '"']));
            return matches!(kind, Kind::Number | Kind::Missing).then_some(before.len());
        }
        // A spreadsheet shows hashes for a value that is too wide for its cell.
        let is_hashes = after.len() >= 2 && after.bytes().all(|byte| byte == b'#');
        let starts_value = |byte: u8| byte.is_ascii_digit() || b"+-.\"#".contains(&byte);
        let is_before_value = !self.row_has_ended && next_byte.is_some_and(starts_value);
        let is_comment = match () {
            () if self.delimiter == Delimiter::BLANKS => true,
            () if is_hashes => !self.row_has_text && !is_before_value,
            () if self.place.column == 0 => !(self.is_quoted && is_before_value),
            () => !may_start_with_hash || (!self.row_has_text && after.starts_with(' ')),
        };
        is_comment.then_some(0)
    }
}
