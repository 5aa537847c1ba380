//! Products of floats with one or two columns, which would fill little of a vector. Lanes run across the rows of `a`
//! instead. Those must lie in order in memory, and are transposed as they are read.

use std::array;

use bytemuck::cast_slice_mut;

use super::block::{Block, add_sums, with_scratch};
use super::thin::cost;
use crate::memory::prefetch;
use crate::scalar::Scalar;
use crate::tasks::{in_parallel_chunks, vectorized_floats};
use crate::transpose::{Baseline, Transpose, wide};

/// The rows that are handed to a thread at a time.
const TASK_ROWS: usize = 192;

/// Vectors of `SIDE` floats.
trait Vectors<T: Scalar, const SIDE: usize>: Transpose<T, SIDE> {
    #[inline(always)]
    fn mul_add(self, left: &[T; SIDE], right: T, sums: &[T; SIDE]) -> [T; SIDE] {
        let mut sums = *sums;
        sums.iter_mut().zip(left).for_each(|(sum, left)| *sum = left.fma(right, *sum));
        sums
    }
}

impl<T: Scalar, const SIDE: usize> Vectors<T, SIDE> for Baseline {}

/// The compiler would take the vectors of a square apart again.
#[cfg(target_arch = "x86_64")]
impl Vectors<f32, 8> for pulp::x86::V3 {
    #[inline(always)]
    fn mul_add(self, left: &[f32; 8], right: f32, sums: &[f32; 8]) -> [f32; 8] {
        use bytemuck::cast;
        cast(self.mul_add_f32x8(cast(*left), self.splat_f32x8(right), cast(*sums)))
    }
}

#[cfg(target_arch = "x86_64")]
impl Vectors<f64, 4> for pulp::x86::V3 {
    #[inline(always)]
    fn mul_add(self, left: &[f64; 4], right: f64, sums: &[f64; 4]) -> [f64; 4] {
        use bytemuck::cast;
        cast(self.mul_add_f64x4(cast(*left), self.splat_f64x4(right), cast(*sums)))
    }
}

/// Adds the block's product, which has `N` columns, to `out`. It says whether the elements are of a type that it takes.
pub fn add_along_rows<T: Scalar, const N: usize>(block: Block<'_, T>, out: &mut [T]) -> bool {
    match (wide(), block.of_type::<f32>(), block.of_type::<f64>()) {
        (Some(wide), Some(singles), _) => {
            add_tiles::<_, N, 8, 1>(wide, singles, cast_slice_mut(out))
        }
        (None, Some(singles), _) => add_tiles::<_, N, 4, 3>(Baseline, singles, cast_slice_mut(out)),
        (Some(wide), _, Some(doubles)) => {
            add_tiles::<_, N, 4, 3>(wide, doubles, cast_slice_mut(out))
        }
        _ => return false,
    }
    true
}

/// A tile has `SQUARES` squares of `SIDE` rows, whose chains hide each other's latency.
fn add_tiles<T: Scalar, const N: usize, const SIDE: usize, const SQUARES: usize>(
    vectors: impl Vectors<T, SIDE>,
    block: Block<'_, T>,
    out: &mut [T],
) {
    let Block { a, b, depth, is_first, .. } = block;
    with_scratch(N * depth, |packed: &mut [T]| {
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
                        let mut rows: [[&[T]; SIDE]; SQUARES] = [[&[]; SIDE]; SQUARES];
                        for (number, row) in rows.as_flattened_mut().iter_mut().enumerate() {
                            *row = &a.starting_at(last_row.min(top + number), 0).data[..depth];
                        }
                        let sums = chains(vectors, &rows, b, SQUARES * SIDE * a.row_stride);
                        for (row, out) in out.chunks_exact_mut(N).enumerate() {
                            let of_row: [T; N] =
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
fn chains<T: Scalar, const N: usize, const SIDE: usize, const SQUARES: usize>(
    vectors: impl Vectors<T, SIDE>,
    rows: &[[&[T]; SIDE]; SQUARES],
    b: &[[T; N]],
    tile_stride: usize,
) -> [[[T; SIDE]; N]; SQUARES] {
    assert!(rows.as_flattened().iter().all(|row| row.len() == b.len()));
    let mut sums = [[[T::ZERO; SIDE]; N]; SQUARES];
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
            let mut column = [T::ZERO; SIDE];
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
unsafe fn take_group<T: Scalar, const N: usize, const SIDE: usize>(
    vectors: impl Vectors<T, SIDE>,
    rows: &[&[T]; SIDE],
    group: usize,
    factors: &[[T; N]; SIDE],
    sums: &mut [[T; SIDE]; N],
) {
    let zeros = [T::ZERO; SIDE];
    let mut runs = [&zeros; SIDE];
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
fn step<T: Scalar, const N: usize, const SIDE: usize>(
    vectors: impl Vectors<T, SIDE>,
    sums: &mut [[T; SIDE]; N],
    left: &[T; SIDE],
    right: &[T; N],
) {
    for (sums, &factor) in sums.iter_mut().zip(right) {
        *sums = vectors.mul_add(left, factor, sums);
    }
}
