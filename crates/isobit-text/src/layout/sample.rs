//! The start of a text, from which its layout is learnt.

use crate::cells::{Cell, Cells, Token};
use crate::vocabulary::{Kind, Vocabulary};
use crate::{Delimiter, Result};

/// A row must be among this many first lines, apart from empty ones and comments.
pub const MOST_LINES: usize = 10_000;

/// A place between two lines.
#[derive(Clone, Copy)]
pub struct Position {
    pub offset: usize,
    pub line: usize,
}

/// A line that has some text, with the kinds of its cells.
pub struct Line {
    pub number: usize,
    /// Where to start reading to get this line next, and the one after it.
    pub start: Position,
    pub end: Position,
    pub kinds: Vec<Kind>,
    /// How many of its first cells are quoted.
    pub quoted: usize,
}

impl Line {
    pub fn width(&self) -> usize {
        self.kinds.len()
    }

    /// The width without any empty cells at the end.
    pub fn filled(&self) -> usize {
        self.kinds.iter().rposition(|&kind| kind != Kind::Empty).map_or(0, |last| last + 1)
    }

    pub fn count(&self, kind: Kind) -> usize {
        self.kinds.iter().filter(|&&other| other == kind).count()
    }
}

/// A text, and how to split it.
#[derive(Clone, Copy)]
pub struct Sample<'a> {
    pub text: &'a str,
    pub delimiter: Delimiter,
    pub vocabulary: &'a Vocabulary,
}

impl<'a> Sample<'a> {
    fn cells(self, start: Position) -> Cells<&'a [u8]> {
        let bytes = &self.text.as_bytes()[start.offset..];
        Cells::new(bytes, self.delimiter, self.vocabulary, start.line)
    }

    /// The lines up to the one that holds byte `offset`, and two more.
    pub fn lines(&self, offset: usize) -> Result<Vec<Line>> {
        self.lines_from(Position { offset: 0, line: 1 }, offset)
    }

    /// The comment just above `row`, as a line without its `#`.
    pub fn comment_above(&self, row: &Line) -> Result<Option<Line>> {
        // A line starts where the one before it ends, so its comments lie inside it.
        let mut comment = None;
        let mut offset = row.start.offset;
        for text in self.text[offset..row.end.offset].split(['\r', '\n']) {
            match text.trim_start().strip_prefix('#') {
                Some(rest) => comment = Some(offset + text.len() - rest.len()..offset + text.len()),
                None if text.is_empty() => {}
                None => break,
            }
            offset += text.len() + 1;
        }
        let Some(range) = comment.filter(|_| row.number > row.start.line) else { return Ok(None) };
        let start = Position { offset: range.start, line: row.number - 1 };
        Ok(Sample { text: &self.text[..range.end], ..*self }.lines_from(start, 0)?.pop())
    }

    fn lines_from(&self, first: Position, offset: usize) -> Result<Vec<Line>> {
        let mut start = first;
        let mut cells = self.cells(first);
        let mut lines: Vec<Line> = Vec::new();
        let (mut kinds, mut quoted, mut has_word) = (Vec::new(), 0, false);
        while lines.len() < 3 || lines[lines.len() - 3].end.offset <= offset {
            // A name may start with a hash, and so may any cell below a name.
            let named = if has_word { usize::MAX } else { lines.last().map_or(0, Line::width) };
            match cells.next(named)? {
                Token::Cell(cell) => {
                    let kind = self.vocabulary.kind(cell.text);
                    quoted += usize::from(cell.is_quoted && quoted == kinds.len());
                    has_word |= kind == Kind::Word;
                    kinds.push(kind);
                }
                Token::EndOfRow(place) => {
                    let end =
                        Position { offset: first.offset + cells.offset(), line: cells.line() };
                    let kinds = std::mem::take(&mut kinds);
                    let line = Line { number: place.line, start, end, kinds, quoted };
                    lines.extend((line.filled() > 0).then_some(line));
                    (start, quoted, has_word) = (end, 0, false);
                }
                Token::EndOfText => break,
            }
        }
        Ok(lines)
    }

    /// Passes each cell of a line to `visit`.
    pub fn visit(&self, line: &Line, mut visit: impl FnMut(Cell<'_>)) -> Result<()> {
        let mut cells = Sample { text: &self.text[..line.end.offset], ..*self }.cells(line.start);
        while let Token::Cell(cell) = cells.next(line.filled())? {
            visit(cell);
        }
        Ok(())
    }
}
