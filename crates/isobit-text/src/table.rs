//! A table as its reader sees it.

use std::io::{BufReader, Cursor, Read};

use encoding_rs::UTF_8;
use encoding_rs_io::DecodeReaderBytesBuilder;
use isobit_core::DType;

use crate::cells::{Cells, Token};
use crate::layout::{Layout, SAMPLE_BYTES};
use crate::rows::Rows;
use crate::vocabulary::Vocabulary;
use crate::{Number, Options, Result};

/// A text whose layout is known, and whose rows are read on demand.
pub struct Table<'a> {
    cells: Cells<Box<dyn Read + 'a>>,
    rows: Rows,
}

impl<'a> Table<'a> {
    /// Learns the layout of `input`, whose cells will be read as `dtype`. It is UTF-8, unless a
    /// byte-order mark says that it is UTF-16.
    pub fn open(input: impl Read + 'a, dtype: DType, options: &Options) -> Result<Self> {
        let decoder =
            DecodeReaderBytesBuilder::new().encoding(Some(UTF_8)).bom_override(true).build(input);
        // The decoder can cut its last character short when it is asked for only a few bytes.
        let mut text = BufReader::new(decoder);
        let mut start = Vec::new();
        let read = text.by_ref().take(SAMPLE_BYTES as u64).read_to_end(&mut start);
        let is_cut = read.map_err(|error| error.to_string())? == SAMPLE_BYTES;
        if start.contains(&0) {
            return Err(
                "it has zero bytes, so it is not text, or it is UTF-16 with no byte-order \
                        mark: save it as UTF-8"
                    .into(),
            );
        }
        // A cell that the sample cuts in two is left out of it.
        let is_gap =
            |byte: &u8| !byte.is_ascii_alphanumeric() && b"+-.\"".iter().all(|b| b != byte);
        let last_gap = start.iter().rposition(|byte| byte.is_ascii() && is_gap(byte));
        let whole = &start[..if is_cut { last_gap.unwrap_or(0) } else { start.len() }];
        let sample = str::from_utf8(whole).map_err(|error| error.to_string())?;
        let vocabulary = Vocabulary::new(dtype, &options.missing);
        let layout = Layout::find(sample, is_cut, options, &vocabulary)?;

        let mut start = Cursor::new(start);
        start.set_position(layout.start.offset as u64);
        let body: Box<dyn Read + 'a> = Box::new(start.chain(text));
        let mut cells = Cells::new(body, layout.delimiter, &vocabulary, layout.start.line);
        if layout.width == Some(1) {
            cells.expect_one_column();
        }
        Ok(Self { cells, rows: Rows::new(layout, vocabulary) })
    }

    /// Reads the next values, row by row: about `len` of them, or all that are left. At the end
    /// there are none.
    pub fn read<T: Number>(&mut self, len: usize) -> Result<Vec<T>> {
        let mut values = Vec::new();
        while values.len() < len || !self.rows.may_pause() {
            match self.cells.next(self.rows.named())? {
                Token::Cell(cell) => self.rows.take(&cell, &mut values)?,
                Token::EndOfRow(end) => self.rows.end_row(end, &mut values)?,
                Token::EndOfText => break,
            }
        }
        values.shrink_to_fit();
        Ok(values)
    }

    /// The shape of all that was read. One row or one column gives a vector, as in NumPy.
    pub fn shape(&self) -> Vec<usize> {
        match self.rows.shape() {
            [rows, columns] if rows > 1 && columns > 1 => vec![rows, columns],
            [rows, columns] => vec![rows * columns],
        }
    }

    /// What the user should know of how the text was read, once all of it has been.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = self.rows.notes();
        // Where the first column is not data, its labels may start with a hash.
        let is_doubtful = self.rows.shape()[0] == 0 || self.rows.skips_first_column();
        if let Some(line) = self.cells.first_comment.filter(|_| is_doubtful) {
            let count = self.cells.comments;
            notes.push(format!("skipped lines that start with #: {count}, from line {line} on"));
        }
        notes
    }
}
