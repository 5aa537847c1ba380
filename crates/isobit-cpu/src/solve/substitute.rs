//! Triangular solves.

use isobit_core::job::{PANEL, Substitute};
use isobit_core::{Buffer, Result};

use super::eliminate::{Runs, eliminate_row};
use super::field::Field;
use super::group::Group;
use crate::memory::{view, view_mut};
use crate::tasks::{among_threads, in_parallel_chunks, vectorized_floats};

/// Solves for each triangle of a batch.
pub fn each<T: Field>(job: &Substitute<'_>, batch: usize, sides: &mut Buffer) -> Result<()> {
    let (len, data) = (job.n * job.cols, view::<T>(job.triangle.buffer)?);
    sides.must_hold(batch * len, size_of::<T>())?;
    let sides = &mut view_mut::<T>(sides)?[..batch * len];
    in_parallel_chunks(sides, len, len * job.n, &|matrix, x| {
        let triangle = &data[matrix * job.triangle.batch_stride..];
        among_threads(len * job.n / 16, &mut || substitute(job, triangle, x));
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
                let mut own_factors = [T::zeroed(); PANEL];
                for i in first..end {
                    let own_factors = &mut own_factors[..i - first];
                    for (k, factor) in (first..).zip(&mut *own_factors) {
                        *factor = t(i, k);
                    }
                    let (solved, row) = panel.split_at_mut((i - first) * cols);
                    let (row, pivot) = (&mut row[..cols], t(i, i));
                    eliminate_row(row, own_factors, Runs { elements: solved, stride: cols });
                    for x in row {
                        *x = if unit { x.each(|part| part) } else { x.over(pivot) };
                    }
                }
            },
        );
        let factors = &|i: usize, _: &mut [T]| factors(end + i, first);
        let update = Group { row_len: cols, first_col: 0, is_lower: false, factors };
        update.subtract(Runs { elements: panel, stride: cols }, below);
    }
    if upper {
        x.reverse();
    }
}
