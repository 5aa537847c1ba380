//! Joining arrays, which a backend may decline. It has no stable interface.

use super::{Checked, require};
use crate::{Buffer, Layout, Result, Width};

/// One matrix of a [`Join`]. Positions count elements.
#[derive(Clone, Copy, Debug)]
pub struct Part<'a> {
    /// The memory.
    pub buffer: &'a Buffer,
    /// The position of the first element.
    pub offset: usize,
    /// The number of columns, which is not 0.
    pub cols: usize,
    /// The step from one row to the next.
    pub row_stride: isize,
    /// The step from one column to the next.
    pub col_stride: isize,
}

/// Puts matrices side by side in a new row-major buffer.
#[derive(Debug)]
#[non_exhaustive]
pub struct Join<'a> {
    /// The matrices, from left to right.
    pub parts: &'a [Part<'a>],
    /// The rows of each.
    pub rows: usize,
    /// The columns of all together.
    pub cols: usize,
    /// The width of an element.
    pub width: Width,
}

impl<'a> Join<'a> {
    /// Checks the job.
    pub fn new(parts: &'a [Part<'a>], rows: usize, width: Width) -> Result<Checked<Self>> {
        let mut cols = 0usize;
        for part in parts {
            let layout = Layout::strided(
                [(rows, part.row_stride), (part.cols, part.col_stride)],
                part.offset,
            )?;
            require(!layout.is_empty(), "a matrix must not be empty")?;
            part.buffer.must_hold(layout.extent()?, width.bytes())?;
            cols = cols.saturating_add(part.cols);
        }
        require(!Layout::contiguous(&[rows, cols])?.is_empty(), "there must be parts")?;
        Ok(Checked(Self { parts, rows, cols, width }))
    }
}
