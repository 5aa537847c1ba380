//! Products with one or two columns, which would fill little of a vector. Lanes run across the rows of `a`
//! instead. Those must lie in order in memory, and are transposed as they are read.

use std::array;

use super::block::{Block, add_sums, with_scratch};
use super::thin::cost;
use crate::memory::prefetch;
use crate::tasks::{in_parallel_chunks, vectorized_floats};
use crate::transpose::{Baseline, Transpose, wide};

/// The rows that are handed to a thread at a time.
const TASK_ROWS: usize = 192;

/// Adds the block's product, which has `N` columns, to `out`.
pub fn add_along_rows<const N: usize>(block: Block<'_>, out: &mut [f32]) {
    match wide() {
        Some(wide) => add_tiles::<N, 8, 1>(wide, block, out),
        None => add_tiles::<N, 4, 3>(Baseline, block, out),
    }
}

/// A tile has `SQUARES` squares of `SIDE` rows, whose chains hide each other's latency.
fn add_tiles<const N: usize, const SIDE: usize, const SQUARES: usize>(
    transpose: impl Transpose<f32, SIDE>,
    block: Block<'_>,
    out: &mut [f32],
) {
    let Block { a, b, depth, is_first, .. } = block;
    with_scratch(N * depth, |packed| {
        b.pack::<N>(0, N, depth, packed);
        let b = packed.as_chunks::<N>().0;
        in_parallel_chunks(out, TASK_ROWS * N, cost(TASK_ROWS, N, depth), &|task, out| {
            let (a, last_row) = (a.starting_at(task * TASK_ROWS, 0), out.len() / N - 1);
            vectorized_floats(
                #[inline(always)]
                || {
                    for (tile, out) in out.chunks_mut(SQUARES * SIDE * N).enumerate() {
                        // A tile that passes the end repeats the last row, and drops those sums.
                        let top = tile * SQUARES * SIDE;
                        let mut rows: [[&[f32]; SIDE]; SQUARES] = [[&[]; SIDE]; SQUARES];
                        for (number, row) in rows.as_flattened_mut().iter_mut().enumerate() {
                            *row = &a.starting_at(last_row.min(top + number), 0).data[..depth];
                        }
                        let sums = chains(transpose, &rows, b, SQUARES * SIDE * a.row_stride);
                        for (row, out) in out.chunks_exact_mut(N).enumerate() {
                            let of_row: [f32; N] =
                                array::from_fn(|col| sums[row / SIDE][col][row % SIDE]);
                            add_sums(out, &of_row, is_first);
                        }
                    }
                },
            );
        });
    });
}

/// The chain of each of `rows` with each column of `b`, by square, then column, then row. The rows of the
/// next tile, which lie `tile_stride` further on, are fetched meanwhile.
#[inline(always)]
fn chains<const N: usize, const SIDE: usize, const SQUARES: usize>(
    transpose: impl Transpose<f32, SIDE>,
    rows: &[[&[f32]; SIDE]; SQUARES],
    b: &[[f32; N]],
    tile_stride: usize,
) -> [[[f32; SIDE]; N]; SQUARES] {
    assert!(rows.as_flattened().iter().all(|row| row.len() == b.len()));
    let mut sums = [[[0.0; SIDE]; N]; SQUARES];
    let (groups, rest) = b.as_chunks::<SIDE>();
    for (group, factors) in groups.iter().enumerate() {
        for (rows, sums) in rows.iter().zip(&mut sums) {
            prefetch(rows[group % SIDE], tile_stride + group / SIDE * SIDE * SIDE, SIDE * SIDE);
            let mut runs = [&[0.0; SIDE]; SIDE];
            for (run, row) in runs.iter_mut().zip(rows) {
                // SAFETY: each row is as long as `b`, and so has as many whole groups.
                *run = unsafe { row.as_chunks().0.get_unchecked(group) };
            }
            for (column, factors) in transpose.rows(runs).iter().zip(factors) {
                step(sums, column, factors);
            }
        }
    }
    for (col, factors) in (SIDE * groups.len()..).zip(rest) {
        for (rows, sums) in rows.iter().zip(&mut sums) {
            let mut column = [0.0; SIDE];
            column.iter_mut().zip(rows).for_each(|(value, row)| *value = row[col]);
            step(sums, &column, factors);
        }
    }
    // If the compiler sees the sums taken one by one, it makes scalars of them, also in the loops above.
    std::hint::black_box(sums)
}

/// Takes one step of the chains of a square.
#[inline(always)]
fn step<const N: usize, const SIDE: usize>(
    sums: &mut [[f32; SIDE]; N],
    left: &[f32; SIDE],
    right: &[f32; N],
) {
    for (sums, &factor) in sums.iter_mut().zip(right) {
        for lane in 0..SIDE {
            sums[lane] = left[lane].mul_add(factor, sums[lane]);
        }
    }
}
