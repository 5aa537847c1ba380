//! Products with a thin side, such as a matrix and a vector, or two tiny matrices. The larger operand
//! is read in place.

use std::array;

use bytemuck::{cast_slice, cast_slice_mut};
use isobit_core::float_mode;
use pulp::{Arch, Simd, WithSimd};

use super::along_rows::add_along_rows;
use super::block::{Block, Side, add_sums, column_strips, with_scratch};
use crate::scalar::Scalar;
use crate::tasks::{in_parallel_chunks, vectorized_floats};

/// The widest result, in vectors, for which [`add_few_columns`] beats packing.
pub const MOST_VECTORS: usize = 4;
/// The most rows for which [`add_few_rows`] beats packing, and the least length of those rows.
pub const MOST_ROWS: usize = 12;
pub const SHORTEST_RUN: usize = 64;
/// The least length where there are only one or two rows, which would fill little of a vector otherwise.
pub const SHORTEST_RUN_OF_FEW: usize = 16;

/// Chains that run side by side: enough to hide the latency of `fma`.
const TILE_ROWS: usize = 8;
/// The tiles that are handed to a thread at a time.
const TASK_TILES: usize = 16;
/// The sums that one task keeps, in the first cache level.
const TASK_SUMS: usize = 4096;
/// The steps of a chain that are taken between a load and a store of its sum.
const STEPS: usize = 4;

/// About how many elements could be copied in the time of a product.
pub fn cost(m: usize, n: usize, depth: usize) -> usize {
    const TERMS_AN_ELEMENT: usize = 16;
    (m + n + m * n / TERMS_AN_ELEMENT).saturating_mul(depth).saturating_add(m * n)
}

/// Adds the block's product to `out`. Only `b` is packed, and `a` may have any strides.
pub fn add_few_columns<T: Scalar>(block: Block<'_, T>, out: &mut [T]) {
    let Block { a, b, n, depth, is_first, .. } = block;
    match (n, block.of_singles().filter(|_| a.col_stride == 1)) {
        (1, Some(block)) => return add_along_rows::<1>(block, cast_slice_mut(out)),
        (2, Some(block)) => return add_along_rows::<2>(block, cast_slice_mut(out)),
        _ => {}
    }
    let width = T::host_lanes();
    with_scratch(n.next_multiple_of(width) * depth, |packed| {
        match width {
            16 => b.pack::<16>(0, n, depth, packed),
            8 => b.pack::<8>(0, n, depth, packed),
            4 => b.pack::<4>(0, n, depth, packed),
            2 => b.pack::<2>(0, n, depth, packed),
            _ => b.pack::<1>(0, n, depth, packed),
        }
        let task_rows = TASK_TILES * TILE_ROWS;
        in_parallel_chunks(out, task_rows * n, cost(task_rows, n, depth), &|task, out| {
            let a = a.starting_at(task * task_rows, 0);
            let tiles = Tiles { a, b: packed, n, depth, out, is_first };
            float_mode::with_default(|| Arch::new().dispatch(tiles));
        });
    });
}

/// Adds the product of some rows of `a` and the packed panels of `b` to `out`.
struct Tiles<'a, T> {
    a: Side<'a, T>,
    b: &'a [T],
    n: usize,
    depth: usize,
    out: &'a mut [T],
    is_first: bool,
}

impl<T: Scalar> WithSimd for Tiles<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { a, b, n, depth, out, is_first } = self;
        let last_row = out.len() / n - 1;
        for (tile, out) in out.chunks_mut(TILE_ROWS * n).enumerate() {
            // A tile that passes the end repeats the last row, and drops those sums.
            let rows: [&[T]; TILE_ROWS] =
                array::from_fn(|row| a.row(last_row.min(tile * TILE_ROWS + row), depth));
            for (panel, b) in cast_slice::<T, T::Vector<S>>(b).chunks(depth).enumerate() {
                let mut sums = [T::ZERO.splat(simd); TILE_ROWS];
                for (step, &b) in b.iter().enumerate() {
                    for (sum, row) in sums.iter_mut().zip(rows) {
                        *sum = row[step * a.col_stride].fma_lanes(simd, b, *sum);
                    }
                }
                for (out, sums) in out.chunks_mut(n).zip(sums) {
                    add_sums(&mut out[panel * T::lanes::<S>()..], cast_slice(&[sums]), is_first);
                }
            }
        }
    }
}

/// Adds the block's product to `out`. The rows of `b` must be neighbours in memory, so that lanes run
/// across them. Nothing is packed.
pub fn add_few_rows<T: Scalar>(block: Block<'_, T>, out: &mut [T]) {
    let Block { a, b, m, n, depth, is_first } = block;
    let width = (TASK_SUMS / m).next_multiple_of(SHORTEST_RUN);
    let mut strips = column_strips(out, n, 0..n, width);
    in_parallel_chunks(&mut strips, 1, cost(m, width, depth), &|index, strip| {
        let (b, out) = (b.starting_at(index * width, 0), &mut strip[0]);
        let cols = out[0].len();
        with_scratch(m * cols, |sums| {
            vectorized_floats(
                #[inline(always)]
                || {
                    sums.fill(T::ZERO);
                    let grouped = depth - depth % STEPS;
                    for first in (0..grouped).step_by(STEPS) {
                        take_steps::<T, STEPS>(a, b, first, sums, cols);
                    }
                    for first in grouped..depth {
                        take_steps::<T, 1>(a, b, first, sums, cols);
                    }
                    for (out, sums) in out.iter_mut().zip(sums.chunks(cols)) {
                        add_sums(out, sums, is_first);
                    }
                },
            );
        });
    });
}

/// Takes `COUNT` steps, from `first` on, of the chains in `sums`, whose rows have `cols` elements.
#[inline(always)]
fn take_steps<T: Scalar, const COUNT: usize>(
    a: Side<'_, T>,
    b: Side<'_, T>,
    first: usize,
    sums: &mut [T],
    cols: usize,
) {
    let runs: [&[T]; COUNT] = array::from_fn(|step| &b.starting_at(0, first + step).data[..cols]);
    for (row, sums) in sums.chunks_exact_mut(cols).enumerate() {
        let factors: [T; COUNT] = array::from_fn(|step| a.starting_at(row, first + step).data[0]);
        for col in 0..cols {
            for (factor, run) in factors.iter().zip(runs) {
                sums[col] = factor.fma(run[col], sums[col]);
            }
        }
    }
}
