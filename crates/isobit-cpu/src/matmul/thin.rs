//! Products with a thin side, such as a matrix and a vector, or two tiny matrices. The larger operand
//! is read in place.

use std::array;

use bytemuck::{cast_slice, cast_slice_mut};
use isobit_core::float_mode;
use pulp::{Arch, Simd, WithSimd};

use super::along_rows::add_along_rows;
use super::block::{Block, Side, add_sums, add_vector, column_strips, with_scratch};
use crate::scalar::Scalar;
use crate::scratch::Scratch;
use crate::tasks::in_parallel_chunks;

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
    let is_done = match (n, a.col_stride) {
        (1, 1) => add_along_rows::<T, 1>(block, out),
        (2, 1) => add_along_rows::<T, 2>(block, out),
        _ => false,
    };
    if is_done {
        return;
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
        let (last_row, reach) = (out.len() / n - 1, (depth - 1) * a.col_stride + 1);
        for (tile, out) in out.chunks_mut(TILE_ROWS * n).enumerate() {
            // A tile that passes the end repeats the last row, and drops those sums.
            let rows: [&[T]; TILE_ROWS] =
                array::from_fn(|row| a.row(last_row.min(tile * TILE_ROWS + row), depth));
            for (panel, b) in cast_slice::<T, T::Vector<S>>(b).chunks(depth).enumerate() {
                let mut sums = [T::ZERO.splat(simd); TILE_ROWS];
                for (step, &b) in b.iter().enumerate() {
                    for (sum, row) in sums.iter_mut().zip(rows) {
                        // With one length for all rows, they share a bounds check.
                        *sum = row[..reach][step * a.col_stride].fma_lanes(simd, b, *sum);
                    }
                }
                for (out, sums) in out.chunks_mut(n).zip(sums) {
                    add_vector(simd, &mut out[panel * T::lanes::<S>()..], sums, is_first);
                }
            }
        }
    }
}

/// Adds the block's product to `out`. The rows of `b` must be neighbours in memory, so that lanes run
/// across them. Nothing is packed.
pub fn add_few_rows<T: Scalar>(block: Block<'_, T>, out: &mut [T]) {
    let Block { b, m, n, depth, .. } = block;
    let width = (TASK_SUMS / m).next_multiple_of(SHORTEST_RUN);
    let mut strips = column_strips(out, n, 0..n, width);
    in_parallel_chunks(&mut strips, 1, cost(m, width, depth), &|index, strip| {
        let block = Block { b: b.starting_at(index * width, 0), n: strip[0][0].len(), ..block };
        float_mode::with_default(|| Arch::new().dispatch(Strip { block, out: &mut strip[0] }));
    });
}

/// Adds the product of a block of few rows to those rows of the result.
struct Strip<'a, 'b, T> {
    block: Block<'a, T>,
    out: &'a mut [&'b mut [T]],
}

impl<T: Scalar> WithSimd for Strip<'_, '_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Block { m, n, depth, is_first, .. } = self.block;
        let padded = n.next_multiple_of(T::lanes::<S>());
        let mut scratch = Scratch::new(m * padded * size_of::<T>() / 4);
        let sums: &mut [T] = cast_slice_mut(scratch.words_mut());
        sums.fill(T::ZERO);
        let grouped = depth - depth % STEPS;
        for first in (0..grouped).step_by(STEPS) {
            take_steps::<T, S, STEPS>(simd, self.block, first, cast_slice_mut(sums));
        }
        for first in grouped..depth {
            take_steps::<T, S, 1>(simd, self.block, first, cast_slice_mut(sums));
        }
        for (out, sums) in self.out.iter_mut().zip(sums.chunks(padded)) {
            add_sums(out, sums, is_first);
        }
    }
}

/// Takes `COUNT` steps, from `first` on, of the chains in `sums`, which has whole vectors for each
/// row.
#[inline(always)]
fn take_steps<T: Scalar, S: Simd, const COUNT: usize>(
    simd: S,
    Block { a, b, n, .. }: Block<'_, T>,
    first: usize,
    sums: &mut [T::Vector<S>],
) {
    let whole = n / T::lanes::<S>();
    let (mut runs, mut ends): ([&[T::Vector<S>]; COUNT], _) =
        ([&[]; COUNT], [T::ZERO.splat(simd); COUNT]);
    for step in 0..COUNT {
        let (run, end) = b.starting_at(0, first + step).data[..n].split_at(whole * T::lanes::<S>());
        (runs[step], ends[step]) = (&cast_slice(run)[..whole], T::load(simd, end));
    }
    for (row, sums) in sums.chunks_exact_mut(n.div_ceil(T::lanes::<S>())).enumerate() {
        let factors: [T; COUNT] = array::from_fn(|step| a.starting_at(row, first + step).data[0]);
        let (sums, last) = sums.split_at_mut(whole);
        for vector in 0..whole {
            for (factor, run) in factors.iter().zip(runs) {
                sums[vector] = factor.fma_lanes(simd, run[vector], sums[vector]);
            }
        }
        if let [last] = last {
            for (factor, end) in factors.iter().zip(ends) {
                *last = factor.fma_lanes(simd, end, *last);
            }
        }
    }
}
