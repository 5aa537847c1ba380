//! Products of `f32`s with one or two columns, which would fill little of a vector. Lanes run across the rows of `a`
//! instead. Those must lie in order in memory, and are transposed as they are read.

use std::array;

use super::block::{Block, add_sums, with_scratch};
use super::thin::cost;
use crate::memory::prefetch;
use crate::tasks::{in_parallel_chunks, vectorized_floats};
use crate::transpose::{Baseline, Transpose, wide};

/// The rows that are handed to a thread at a time.
const TASK_ROWS: usize = 192;

/// Vectors of `SIDE` floats.
trait Vectors<const SIDE: usize>: Transpose<f32, SIDE> {
    #[inline(always)]
    fn mul_add(self, left: &[f32; SIDE], right: f32, sums: &[f32; SIDE]) -> [f32; SIDE] {
        let mut sums = *sums;
        sums.iter_mut().zip(left).for_each(|(sum, left)| *sum = left.mul_add(right, *sum));
        sums
    }
}

impl<const SIDE: usize> Vectors<SIDE> for Baseline {}

/// The compiler would take the vectors of a square apart again.
#[cfg(target_arch = "x86_64")]
impl Vectors<8> for pulp::x86::V3 {
    #[inline(always)]
    fn mul_add(self, left: &[f32; 8], right: f32, sums: &[f32; 8]) -> [f32; 8] {
        use bytemuck::cast;
        cast(self.mul_add_f32x8(cast(*left), self.splat_f32x8(right), cast(*sums)))
    }
}

/// Adds the block's product, which has `N` columns, to `out`.
pub fn add_along_rows<const N: usize>(block: Block<'_, f32>, out: &mut [f32]) {
    match wide() {
        Some(wide) => add_tiles::<N, 8, 1>(wide, block, out),
        None => add_tiles::<N, 4, 3>(Baseline, block, out),
    }
}

/// A tile has `SQUARES` squares of `SIDE` rows, whose chains hide each other's latency.
fn add_tiles<const N: usize, const SIDE: usize, const SQUARES: usize>(
    vectors: impl Vectors<SIDE>,
    block: Block<'_, f32>,
    out: &mut [f32],
) {
    let Block { a, b, depth, is_first, .. } = block;
    with_scratch(N * depth, |packed: &mut [f32]| {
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
                        let sums = chains(vectors, &rows, b, SQUARES * SIDE * a.row_stride);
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
    vectors: impl Vectors<SIDE>,
    rows: &[[&[f32]; SIDE]; SQUARES],
    b: &[[f32; N]],
    tile_stride: usize,
) -> [[[f32; SIDE]; N]; SQUARES] {
    assert!(rows.as_flattened().iter().all(|row| row.len() == b.len()));
    let mut sums = [[[0.0; SIDE]; N]; SQUARES];
    let (groups, rest) = b.as_chunks::<SIDE>();
    for (group, factors) in groups.iter().enumerate() {
        // The compiler would not unroll a loop over the squares, and so would keep their sums in memory.
        macro_rules! each_square {
            ($($square:literal)*) => {$(
                if let (Some(rows), Some(sums)) = (rows.get($square), sums.get_mut($square)) {
                    prefetch(rows[group % SIDE], tile_stride + group / SIDE * SIDE * SIDE, SIDE * SIDE);
                    // SAFETY: each row is as long as `b`, and so has as many whole groups.
                    unsafe { take_group(vectors, rows, group, factors, sums) };
                }
            )*};
        }
        const { assert!(SQUARES <= 3) };
        each_square!(0 1 2);
    }
    // If the compiler sees the sums taken one by one, it makes scalars of them, also in the loop above.
    let mut sums = std::hint::black_box(sums);
    for (col, factors) in (SIDE * groups.len()..).zip(rest) {
        for (rows, sums) in rows.iter().zip(&mut sums) {
            let mut column = [0.0; SIDE];
            column.iter_mut().zip(rows).for_each(|(value, row)| *value = row[col]);
            step(vectors, sums, &column, factors);
        }
    }
    sums
}

/// Takes `SIDE` steps of the chains of a square.
///
/// # Safety
///
/// Each row must have the whole group of `SIDE` elements with this number.
#[inline(always)]
unsafe fn take_group<const N: usize, const SIDE: usize>(
    vectors: impl Vectors<SIDE>,
    rows: &[&[f32]; SIDE],
    group: usize,
    factors: &[[f32; N]; SIDE],
    sums: &mut [[f32; SIDE]; N],
) {
    let mut runs = [&[0.0; SIDE]; SIDE];
    for (run, row) in runs.iter_mut().zip(rows) {
        // SAFETY: the caller vouches for the group.
        *run = unsafe { row.as_chunks().0.get_unchecked(group) };
    }
    for (column, factors) in vectors.rows(runs).iter().zip(factors) {
        step(vectors, sums, column, factors);
    }
}

/// Takes one step of the chains of a square.
#[inline(always)]
fn step<const N: usize, const SIDE: usize>(
    vectors: impl Vectors<SIDE>,
    sums: &mut [[f32; SIDE]; N],
    left: &[f32; SIDE],
    right: &[f32; N],
) {
    for (sums, &factor) in sums.iter_mut().zip(right) {
        *sums = vectors.mul_add(left, factor, sums);
    }
}
