//! Splitting a stream of bytes into the fields of each row, with the `csv` parser.

use std::io::{ErrorKind, Read};
use std::ops::Range;

use csv_core::ReadRecordResult;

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
        let mut len = 0;
        loop {
            let end = if is_plain { self.plain_end } else { self.unread.end };
            let input = &self.input[self.unread.start..end];
            let (result, read, written, fields) =
                self.parser.read_record(input, &mut self.output[len..], &mut self.ends[..room]);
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
        Some(std::mem::replace(&mut self.field_start, end)..end)
    }

    #[inline(always)]
    pub fn bytes(&self, range: Range<usize>) -> &[u8] {
        &self.output[range]
    }
}
