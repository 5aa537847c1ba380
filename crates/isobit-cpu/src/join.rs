//! Putting matrices side by side.

use std::sync::Arc;

use bytemuck::Pod;
use isobit_core::job::{Join, Part};
use isobit_core::{Buffer, Result, Width};

use crate::memory::{Heap, copy, view};
use crate::tasks::in_parallel_chunks;

/// The result is filled in bands of about this many elements, which stay in the cache until every part has
/// written its columns.
const BAND: usize = 1 << 14;
/// A narrower part is copied a column at a time.
const FEWEST_COLS: usize = 8;

/// A part with its elements, and its first column in the result.
struct Placed<'a, T> {
    part: &'a Part<'a>,
    elements: &'a [T],
    left: usize,
}

impl<T: Copy> Placed<'_, T> {
    fn position(&self, row: usize, col: usize) -> usize {
        let distance = row as isize * self.part.row_stride + col as isize * self.part.col_stride;
        self.part.offset.wrapping_add_signed(distance)
    }

    /// Fills `out` from the element at `first` on, in steps of `stride`.
    fn copy<'o>(&self, first: usize, stride: isize, out: impl Iterator<Item = &'o mut T>)
    where
        T: 'o,
    {
        let mut position = first;
        for place in out {
            *place = self.elements[position];
            position = position.wrapping_add_signed(stride);
        }
    }

    /// Fills `out` with the elements of a row from column `col` on.
    fn copy_run(&self, row: usize, col: usize, out: &mut [T]) {
        let first = self.position(row, col);
        match self.part.col_stride {
            1 => copy(out, &self.elements[first..][..out.len()]),
            stride => self.copy(first, stride, out.iter_mut()),
        }
    }

    /// Writes the part's share of `band`, which has whole rows of `cols` elements from row `top` on.
    fn copy_to_band(&self, top: usize, cols: usize, band: &mut [T]) {
        if (self.part.cols, self.part.row_stride) == (1, 1) {
            let column = &self.elements[self.position(top, 0)..];
            band.chunks_exact_mut(cols).zip(column).for_each(|(row, &x)| row[self.left] = x);
        } else if self.part.cols < FEWEST_COLS {
            for col in 0..self.part.cols {
                let column = band[self.left + col..].iter_mut().step_by(cols);
                self.copy(self.position(top, col), self.part.row_stride, column);
            }
        } else {
            for (row, out) in band.chunks_mut(cols).enumerate() {
                self.copy_run(top + row, 0, &mut out[self.left..][..self.part.cols]);
            }
        }
    }
}

/// Fills `out`, which is any piece of a result whose rows have `cols` elements, from element `start` on.
fn fill_piece<T: Copy>(parts: &[Placed<'_, T>], cols: usize, mut start: usize, mut out: &mut [T]) {
    while !out.is_empty() {
        let (row, col) = (start / cols, start % cols);
        let placed = &parts[parts.partition_point(|placed| placed.left <= col) - 1];
        let len = out.len().min(placed.left + placed.part.cols - col);
        let (run, rest) = out.split_at_mut(len);
        placed.copy_run(row, col - placed.left, run);
        (start, out) = (start + len, rest);
    }
}

fn join_as<T: Pod + Send + Sync>(heap: &Arc<Heap>, job: &Join<'_>) -> Result<Buffer> {
    let mut parts = Vec::with_capacity(job.parts.len());
    let mut left = 0;
    for part in job.parts {
        parts.push(Placed { part, elements: view::<T>(part.buffer)?, left });
        left += part.cols;
    }
    heap.overwrite(job.rows * job.cols, |out: &mut [T]| match BAND / job.cols {
        0 => in_parallel_chunks(out, 4 * BAND, 4 * BAND, &|number, piece| {
            fill_piece(&parts, job.cols, number * 4 * BAND, piece);
        }),
        rows => in_parallel_chunks(out, rows * job.cols, BAND, &|number, band| {
            parts.iter().for_each(|placed| placed.copy_to_band(number * rows, job.cols, band));
        }),
    })
}

/// [`Backend::join`](isobit_core::Backend::join).
pub fn join(heap: &Arc<Heap>, job: &Join<'_>) -> Result<Buffer> {
    match job.width {
        Width::Byte => join_as::<u8>(heap, job),
        Width::Word => join_as::<u32>(heap, job),
        Width::Pair => join_as::<u64>(heap, job),
    }
}
