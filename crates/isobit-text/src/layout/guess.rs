//! Finding a typical row of a text, and its delimiter.

use super::sample::{Line, MOST_LINES, Sample};
use crate::vocabulary::{Kind, Vocabulary, is_error_value};
use crate::{Delimiter, Number};

/// Once this many lines have only numbers, later ones are not looked at.
const ENOUGH_ROWS: usize = 20;

/// A line as it stands in the text, without any comment.
#[derive(Clone, Copy)]
pub struct RawLine<'a> {
    pub offset: usize,
    pub text: &'a str,
}

/// Splits lines before their delimiter is known, at all that may be one.
pub struct Guess<'a> {
    lines: Vec<RawLine<'a>>,
    given: Option<Delimiter>,
    vocabulary: &'a Vocabulary,
}

impl<'a> Guess<'a> {
    /// For a text that starts with `text`, and that goes on if `is_cut`.
    pub fn new(
        text: &'a str,
        is_cut: bool,
        given: Option<Delimiter>,
        vocabulary: &'a Vocabulary,
    ) -> Self {
        let mut guess = Self { lines: Vec::new(), given, vocabulary };
        let mut offset = 0;
        let mut rows_seen = 0;
        for line in text.split(['\r', '\n']) {
            // A line that is cut short may have lost its label, so it counts only if it must.
            let is_cut_short = is_cut && offset + line.len() == text.len();
            let has_enough = guess.lines.len() == MOST_LINES || rows_seen == ENOUGH_ROWS;
            if has_enough || (is_cut_short && guess.has_two_rows()) {
                break;
            }
            let text = guess.without_comment(line);
            if guess.words(text).next().is_some() {
                guess.lines.push(RawLine { offset, text });
                rows_seen += usize::from(guess.is_all_numbers(text));
            }
            offset += line.len() + 1;
        }
        guess
    }

    /// A line with an odd quote is part of a longer cell, and so does not count.
    fn is_all_numbers(&self, line: &str) -> bool {
        self.words(line).all(|word| self.vocabulary.is_value(word))
            && line.matches('"').count().is_multiple_of(2)
    }

    fn has_number(&self, line: &str) -> bool {
        self.words(line).any(|word| self.vocabulary.is_value(word))
    }

    /// Whether the last two lines have numbers, and so are more likely rows than titles.
    fn has_two_rows(&self) -> bool {
        self.lines
            .last_chunk::<2>()
            .is_some_and(|two| two.iter().all(|line| self.has_number(line.text)))
    }

    /// A comment starts a line or follows a number.
    fn without_comment<'b>(&self, line: &'b str) -> &'b str {
        let Some((before, after)) = line.split_once('#') else { return line };
        let is_cell = self
            .words(after)
            .next()
            .is_some_and(|word| after.starts_with(word) && is_error_value(word));
        let follows_label =
            self.words(before).last().is_some_and(|word| !self.vocabulary.is_value(word));
        if is_cell || follows_label { line } else { before }
    }

    fn words<'b>(&self, line: &'b str) -> impl Iterator<Item = &'b str> + use<'b> {
        let given = self.given.map(|delimiter| char::from(delimiter.0));
        let is_gap =
            move |c: char| c.is_whitespace() || ",;\"\u{FEFF}".contains(c) || Some(c) == given;
        line.split(is_gap).filter(|word| !word.is_empty())
    }

    /// A line that is surely a row: the first that has only numbers. Where labels or gaps leave
    /// none, it is the middle one of those with a number, or else of those with a digit.
    pub fn typical_row(&self) -> Option<RawLine<'a>> {
        let middle = |test: &dyn Fn(&'a str) -> bool| {
            let passing: Vec<_> = self.lines.iter().filter(|line| test(line.text)).collect();
            passing.get(passing.len() / 2).copied()
        };
        let row = self.lines.iter().find(|line| self.is_all_numbers(line.text));
        let row = row.or_else(|| middle(&|line| self.has_number(line)));
        row.or_else(|| middle(&|line| line.contains(|c: char| c.is_ascii_digit()))).copied()
    }

    /// Whether the text has more lines than were looked at.
    pub fn is_cut(&self) -> bool {
        self.lines.len() == MOST_LINES
    }

    /// Whether any word is `true` or `false`.
    pub fn has_booleans(&self) -> bool {
        let mut words = self.lines.iter().flat_map(|line| self.words(line.text));
        words.any(|word| bool::parse(word).is_some())
    }

    /// The cells of a line. A long one that lacks the delimiter has none, being past the limit.
    fn split(&self, line: RawLine<'_>, delimiter: Delimiter) -> Option<Line> {
        let sample = Sample { text: line.text, delimiter, vocabulary: self.vocabulary };
        sample.lines(0).ok()?.pop()
    }

    /// Whether the tabs around the one cell of `row` only pad it. Otherwise they part empty cells.
    fn tabs_are_padding(&self, row: RawLine<'_>) -> bool {
        let parts_cells = self.lines.iter().any(|line| line.text.trim().contains('\t'));
        let indents =
            self.lines.iter().any(|line| line.text.trim_start_matches(' ').starts_with('\t'));
        !parts_cells && (indents || row.text.contains(','))
    }

    /// The share of numbers among the cells of `row` that are not empty, if `delimiter` parts it.
    fn score(&self, row: RawLine<'_>, delimiter: Delimiter) -> f64 {
        // Building a parser costs more than this test.
        if delimiter != Delimiter::BLANKS && !row.text.as_bytes().contains(&delimiter.0) {
            return 0.0;
        }
        let Some(line) = self.split(row, delimiter).filter(|line| line.width() > 1) else {
            return 0.0;
        };
        let cells = line.width() - line.count(Kind::Empty);
        if delimiter == Delimiter::TAB && cells == 1 && self.tabs_are_padding(row) {
            return 0.0;
        }
        // A number with marks in it counts a little, where those marks cannot be the delimiter.
        let is_no_mark = matches!(delimiter, Delimiter::SEMICOLON | Delimiter::TAB);
        let formatted = if is_no_mark { line.count(Kind::Formatted) } else { 0 };
        (line.count(Kind::Number) as f64 + 0.5 * formatted as f64) / cells as f64
    }

    /// Whether `delimiter` gives `row` as many cells as the nearest line of words above it.
    fn fits_header(&self, row: RawLine<'_>, delimiter: Delimiter) -> bool {
        let above = self.lines.iter().rev().skip_while(|line| line.offset >= row.offset);
        let mut headers = above.filter(|line| !self.has_number(line.text));
        let width = |line: RawLine<'_>| self.split(line, delimiter).map(|line| line.width());
        headers.next().is_some_and(|&header| width(header) == width(row))
    }

    /// The delimiter that the user gave, or else the one that makes most sense of `row`, with a
    /// note if another makes sense too.
    pub fn delimiter(&self, row: RawLine<'_>) -> (Delimiter, Option<&'static str>) {
        if let Some(given) = self.given {
            return (given, None);
        }
        let semicolon = self.score(row, Delimiter::SEMICOLON);
        let comma = self.score(row, Delimiter::COMMA);
        let tab = self.score(row, Delimiter::TAB);
        let blanks = self.score(row, Delimiter::BLANKS);
        let tabs_pad_commas = row.text.contains(",\t") || row.text.contains("\t,");
        // Semicolons and tabs are rare inside a label, so one number between them is enough.
        let delimiter = match () {
            () if semicolon == 1.0 => Delimiter::SEMICOLON,
            () if tab == 1.0 && !tabs_pad_commas => Delimiter::TAB,
            () if comma == 1.0 => Delimiter::COMMA,
            () if tab == 1.0 => Delimiter::TAB,
            () if blanks == 1.0 => Delimiter::BLANKS,
            () if semicolon > 0.0 => Delimiter::SEMICOLON,
            () if tab > 0.0 && !tabs_pad_commas => Delimiter::TAB,
            () if comma > 0.0 && blanks > 0.0 => return self.comma_or_blanks(row, blanks > comma),
            () if blanks > 0.0 => Delimiter::BLANKS,
            () if comma == 0.0 && row.text.contains(';') => Delimiter::SEMICOLON,
            () if comma == 0.0 && row.text.trim().contains('\t') => Delimiter::TAB,
            () => Delimiter::COMMA,
        };
        (delimiter, None)
    }

    /// The delimiter of a row with a label, such as `May 3,15`, which both would part.
    fn comma_or_blanks(
        &self,
        row: RawLine<'_>,
        blanks_score_more: bool,
    ) -> (Delimiter, Option<&'static str>) {
        let is_after_quote = row.text.contains("\" ") && !row.text.contains("\",");
        match () {
            () if self.fits_header(row, Delimiter::COMMA) || row.text.contains(", ") => {
                (Delimiter::COMMA, None)
            }
            () if self.fits_header(row, Delimiter::BLANKS) || is_after_quote => {
                (Delimiter::BLANKS, None)
            }
            () if blanks_score_more => (
                Delimiter::BLANKS,
                Some("parted the cells at blanks; if commas do, pass --delimiter ,"),
            ),
            () => (
                Delimiter::COMMA,
                Some("parted the cells at commas; if blanks do, pass --delimiter space"),
            ),
        }
    }
}
