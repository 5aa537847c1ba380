//! Triangular solves.

use isobit_core::job::{PANEL, Substitute};
use isobit_core::{Buffer, Result};

use super::field::{Field, eliminate};
use super::group::Group;
use crate::memory::{view, view_mut};
use crate::tasks::{in_parallel_chunks, vectorized_floats};

/// Solves for each triangle of a batch.
pub fn each<T: Field>(job: &Substitute<'_>, batch: usize, sides: &mut Buffer) -> Result<()> {
    let (len, data) = (job.n * job.cols, view::<T>(job.triangle.buffer)?);
    sides.must_hold(batch * len, size_of::<T>())?;
    let sides = &mut view_mut::<T>(sides)?[..batch * len];
    in_parallel_chunks(sides, len, len * job.n, &|matrix, x| {
        substitute(job, &data[matrix * job.triangle.batch_stride..], x);
    });
    Ok(())
}

fn substitute<T: Field>(job: &Substitute<'_>, data: &[T], x: &mut [T]) {
    let Substitute { triangle, n, cols, upper, unit } = *job;
    let place = |i: usize| if upper { n - 1 - i } else { i };
    let t = |i, k| data[triangle.from(place(i), place(k)).offset];
    let step = if upper { triangle.col_stride.wrapping_neg() } else { triangle.col_stride };
    let factors = |i: usize, first: usize| -> [T; PANEL] {
        let start = triangle.from(place(i), place(first)).offset;
        match step {
            1 => *data[start..].first_chunk().expect("the row has a whole panel"),
            _ => std::array::from_fn(|k| data[start.wrapping_add(k.wrapping_mul(step))]),
        }
    };
    // Reversing all elements reverses the rows, and columns are independent of their order.
    if upper {
        x.reverse();
    }
    for first in (0..n).step_by(PANEL) {
        let end = n.min(first + PANEL);
        let (panel, below) = x[first * cols..].split_at_mut((end - first) * cols);
        vectorized_floats(
            #[inline(always)]
            || {
                for k in first..end {
                    let (solved, rest) = panel[(k - first) * cols..].split_at_mut(cols);
                    let pivot = t(k, k);
                    for x in &mut *solved {
                        *x = if unit { x.each(|part| part) } else { x.over(pivot) };
                    }
                    for (i, row) in (k + 1..).zip(rest.chunks_exact_mut(cols)) {
                        eliminate(row, t(i, k), solved);
                    }
                }
            },
        );
        let factors = &|i: usize, _: &[T]| factors(end + i, first);
        Group { row_len: cols, first_col: 0, is_lower: false, factors }.subtract(panel, below);
    }
    if upper {
        x.reverse();
    }
}
