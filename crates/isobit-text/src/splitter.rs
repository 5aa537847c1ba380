//! Splitting a stream of bytes into the fields of each row, with the `csv` parser.

use std::io::{ErrorKind, Read};
use std::ops::Range;

use csv_core::{ReadRecordResult, Terminator};

use crate::{Delimiter, Place, Result};

const BUFFER_BYTES: usize = 64 << 10;
const LONGEST_FIELD: usize = 1 << 20;
/// The most fields that one call of the parser gives.
const BATCH: usize = 256;

/// Gives fields a batch at a time, so that a row of any length takes no more memory.
pub struct Splitter<R> {
    source: R,
    delimiter: Delimiter,
    parser: csv_core::Reader,
    /// For a table of one column, a parser whose fields are lines, so that a batch has many rows.
    line_parser: Option<csv_core::Reader>,
    /// Whether `input` suits that parser, and whether the batch came from it.
    has_one_column: bool,
    batch_is_lines: bool,
    input: Vec<u8>,
    /// The part of `input` that is not yet consumed.
    unread: Range<usize>,
    /// Up to here, `input` has whole fields with no quote and no comment.
    plain_end: usize,
    /// The bytes that were read before those in `input`.
    earlier: usize,
    /// The batch: its bytes, where each field ends, and which fields are left to give.
    output: Vec<u8>,
    ends: [usize; BATCH],
    left: Range<usize>,
    /// Where the next field starts in `output`, and what the parser has added to each of `ends`.
    field_start: usize,
    ends_base: usize,
}

impl<R: Read> Splitter<R> {
    pub fn new(source: R, delimiter: Delimiter) -> Self {
        Self {
            source,
            delimiter,
            parser: csv_core::ReaderBuilder::new().delimiter(delimiter.0).build(),
            line_parser: None,
            has_one_column: false,
            batch_is_lines: false,
            input: vec![0; BUFFER_BYTES],
            unread: 0..0,
            plain_end: 0,
            earlier: 0,
            output: vec![0; BUFFER_BYTES],
            ends: [0; BATCH],
            left: 0..0,
            field_start: 0,
            ends_base: 0,
        }
    }

    /// Lets a batch hold many rows where they have one field each. `offset` is then of no use.
    pub fn expect_one_column(&mut self) {
        let mut format = csv_core::ReaderBuilder::new();
        // No byte of UTF-8 is 0xFF, so this parser sees one endless row.
        self.line_parser = Some(format.delimiter(b'\n').terminator(Terminator::Any(0xFF)).build());
    }

    /// Whether each field of the batch is a whole row.
    #[inline(always)]
    pub fn batch_is_lines(&self) -> bool {
        self.batch_is_lines
    }

    /// The bytes consumed so far.
    pub fn offset(&self) -> usize {
        self.earlier + self.unread.start
    }

    /// The next byte after the batch.
    #[inline]
    pub fn peek(&mut self) -> Result<Option<u8>> {
        if self.unread.is_empty() {
            self.refill()?;
        }
        Ok(self.input[self.unread.clone()].first().copied())
    }

    #[cold]
    fn refill(&mut self) -> Result<()> {
        let len = loop {
            match self.source.read(&mut self.input) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                read => break read.map_err(|error| error.to_string())?,
            }
        };
        self.earlier += self.unread.end;
        self.unread = 0..len;
        let bytes = &mut self.input[..len];
        if self.delimiter == Delimiter::BLANKS {
            bytes.iter_mut().for_each(|byte| *byte = if *byte == b'\t' { b' ' } else { *byte });
        }
        let is_plain = !bytes.contains(&b'"') && !bytes.contains(&b'#');
        let ends_field = |&byte: &u8| byte == self.delimiter.0 || byte == b'\n';
        let last_end = if is_plain { bytes.iter().rposition(ends_field) } else { None };
        self.plain_end = last_end.map_or(0, |at| at + 1);
        let plain = &bytes[..self.plain_end];
        let is_lone_return = |pair: &[u8]| pair[0] == b'\r' && pair[1] != b'\n';
        self.has_one_column = self.line_parser.is_some()
            && !plain.contains(&self.delimiter.0)
            && !(plain.contains(&b'\r') && plain.windows(2).any(is_lone_return));
        Ok(())
    }

    /// Consumes bytes while they pass `test`, and gives the first that does not.
    #[inline]
    pub fn skip_while(&mut self, test: impl Fn(u8) -> bool) -> Result<Option<u8>> {
        loop {
            match self.peek()? {
                Some(byte) if test(byte) => self.unread.start += 1,
                other => return Ok(other),
            }
        }
    }

    /// Consumes `byte` if it comes next.
    fn skip(&mut self, byte: u8) -> Result<()> {
        self.unread.start += usize::from(self.peek()? == Some(byte));
        Ok(())
    }

    /// Consumes the rest of a line, and its end.
    pub fn skip_line(&mut self) -> Result<()> {
        self.skip_while(|byte| byte != b'\r' && byte != b'\n')?;
        self.skip(b'\r')?;
        self.skip(b'\n')
    }

    /// Reads the next batch, which starts at `place`, and gives whether it ends its row. Near a quote
    /// or a comment it is one field, so that the caller can look at what lies between two.
    #[inline]
    pub fn read_batch(&mut self, place: Place) -> Result<bool> {
        let is_plain = self.unread.start < self.plain_end;
        let room = if is_plain { BATCH } else { 1 };
        self.batch_is_lines = is_plain && self.has_one_column && place.column == 0;
        let mut len = 0;
        loop {
            let end = if is_plain { self.plain_end } else { self.unread.end };
            let input = &self.input[self.unread.start..end];
            let parser = self.line_parser.as_mut().filter(|_| self.batch_is_lines);
            let parser = parser.unwrap_or(&mut self.parser);
            let (result, read, written, fields) =
                parser.read_record(input, &mut self.output[len..], &mut self.ends[..room]);
            self.unread.start += read;
            len += written;
            if fields > 0 || result == ReadRecordResult::End {
                self.left = 0..fields;
                self.field_start = 0;
                self.ends_base = self.ends[..fields].last().map_or(0, |last| last - len);
                if read > 0 && self.input[self.unread.start - 1] == b'\r' {
                    self.skip(b'\n')?;
                }
                return Ok(matches!(result, ReadRecordResult::Record | ReadRecordResult::End));
            }
            if len == self.output.len() {
                self.grow_output(place)?;
            }
            self.peek()?;
        }
    }

    #[cold]
    fn grow_output(&mut self, place: Place) -> Result<()> {
        if self.output.len() >= LONGEST_FIELD {
            return Err(format!(
                "{place}: the cell is longer than the limit of {LONGEST_FIELD} bytes; a quote may \
                 not be closed, or the text may need --delimiter"
            ));
        }
        self.output.resize(2 * self.output.len(), 0);
        Ok(())
    }

    /// Where the batch's next field is, if it has another.
    #[inline(always)]
    pub fn next_field(&mut self) -> Option<Range<usize>> {
        let end = self.ends[self.left.next()?] - self.ends_base;
        let start = std::mem::replace(&mut self.field_start, end);
        let has_return = self.batch_is_lines && self.output[start..end].ends_with(b"\r");
        Some(start..end - usize::from(has_return))
    }

    #[inline(always)]
    pub fn bytes(&self, range: Range<usize>) -> &[u8] {
        &self.output[range]
    }
}
