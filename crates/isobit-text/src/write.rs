//! Writing a table.

use std::io::{self, Write};

use crate::Number;

/// Text is passed on in pieces of this many bytes.
const PIECE: usize = 64 << 10;

/// Writes `values` as rows of `columns` cells, with commas between them and no header.
pub fn write_csv<T: Number>(mut out: impl Write, values: &[T], columns: usize) -> io::Result<()> {
    let mut text = String::new();
    for (count, value) in (1usize..).zip(values) {
        value.write(&mut text);
        text.push(if count.is_multiple_of(columns) { '\n' } else { ',' });
        if text.len() >= PIECE {
            out.write_all(text.as_bytes())?;
            text.clear();
        }
    }
    out.write_all(text.as_bytes())?;
    out.flush()
}
