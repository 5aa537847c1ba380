//! Showing a result on standard output.

use std::io::{BufWriter, Write};

use isobit::AnyArray;

use crate::report::Result;
use crate::text;

/// A vector has one element a line. Otherwise a line is a row, and an empty one parts matrices.
pub fn array(array: &AnyArray) -> Result<()> {
    let (rows, columns) = match *array.shape() {
        [.., rows, columns] => (rows, columns),
        _ => (usize::MAX, 1),
    };
    let values = text::values(array)?;
    let mut out = BufWriter::new(std::io::stdout().lock());
    for i in 0..array.len() {
        let starts_matrix = i > 0 && i.is_multiple_of(rows.saturating_mul(columns));
        let before = if starts_matrix { "\n" } else { "" };
        let after = if (i + 1).is_multiple_of(columns) { '\n' } else { ' ' };
        write!(out, "{before}{}{after}", values.cell(i))?;
    }
    Ok(out.flush()?)
}
