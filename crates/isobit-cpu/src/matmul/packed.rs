//! Products with two wide sides: packed panels of both operands, and a register tile.

use std::sync::LazyLock;

use isobit_core::float_mode;
use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use super::block::{Block, add_sums, column_strips, with_scratch};
use super::thin::cost;
use crate::scalar::Scalar;
use crate::tasks::task_count;

/// Rows of the register tile. With two vectors a row it fills 12 of AVX2's 16 registers, and with
/// four 24 of AVX-512's 32. On 16 Xeon threads, 8 to 14 rows of two vectors are no faster.
const TILE_ROWS: usize = 6;
/// The bytes of a column of `a` in one task: its packed block stays in the second cache level.
const TASK_BYTES: usize = 48 * TILE_ROWS;
/// The bytes of a row of `b` that are packed at a time, and by one task.
const BAND_BYTES: usize = 8192;
const STRIP_BYTES: usize = 256;

/// Adds the block's product to `out`.
pub fn add<T: Scalar>(block: Block<'_, T>, out: &mut [T]) {
    match T::host_lanes() {
        16 => add_tiles::<T, 4, 64>(block, out),
        8 if size_of::<T>() == 8 => add_tiles::<T, 4, 32>(block, out),
        8 => add_tiles::<T, 2, 16>(block, out),
        4 => add_tiles::<T, 2, 8>(block, out),
        2 => add_tiles::<T, 2, 4>(block, out),
        _ => add_tiles::<T, 2, 2>(block, out),
    }
}

/// A tile's row is `VECTORS` vectors, which hold `WIDTH` elements.
fn add_tiles<T: Scalar, const VECTORS: usize, const WIDTH: usize>(
    block: Block<'_, T>,
    out: &mut [T],
) {
    let [task_tiles, band, strip_cols] =
        [TASK_BYTES / TILE_ROWS, BAND_BYTES, STRIP_BYTES].map(|bytes| bytes / size_of::<T>());
    let Block { a, b, m, n, depth, is_first } = block;
    // Every thread gets the same number of tasks.
    let is_shared = task_count(cost(m, n, depth)) > 1;
    let (tiles, threads) =
        (m.div_ceil(TILE_ROWS), if is_shared { rayon::current_num_threads() } else { 1 });
    let task_rows =
        TILE_ROWS * tiles.div_ceil(tiles.div_ceil(task_tiles).next_multiple_of(threads));
    for col in (0..n).step_by(band) {
        let cols = (n - col).min(band);
        with_scratch(cols.next_multiple_of(WIDTH) * depth, |packed_b| {
            // The first task to need a strip packs it, so that no thread waits for all of them.
            let strip = |(index, out): (usize, _)| {
                LazyLock::new(move || {
                    let (left, out): (usize, &mut [T]) = (index * strip_cols, out);
                    b.pack::<WIDTH>(col + left, strip_cols.min(cols - left), depth, out);
                    &*out
                })
            };
            let strips: Vec<_> =
                packed_b.chunks_mut(strip_cols * depth).enumerate().map(strip).collect();
            let run = |(task, out): (usize, &mut [T])| {
                let rows = out.len() / n;
                // Strips are tasks too, so that an idle thread can help a slow one.
                let parts = column_strips(out, n, col..col + cols, strip_cols);
                let mut parts = Vec::from_iter(parts.into_iter().enumerate());
                parts.rotate_left(task % strips.len());
                with_scratch(rows.next_multiple_of(TILE_ROWS) * depth, |packed_a| {
                    a.pack::<TILE_ROWS>(task * task_rows, rows, depth, packed_a);
                    let multiply = |(index, out): (usize, _)| {
                        let tiles = Tiles::<T, VECTORS> {
                            a: packed_a,
                            b: *strips[index],
                            next: *strips[(index + 1) % strips.len()],
                            depth,
                            out,
                            is_first,
                        };
                        float_mode::with_default(|| Arch::new().dispatch(tiles));
                    };
                    match is_shared {
                        true => parts.into_par_iter().with_max_len(1).for_each(multiply),
                        false => parts.into_iter().for_each(multiply),
                    }
                });
            };
            match is_shared {
                true => out.par_chunks_mut(task_rows * n).with_max_len(1).enumerate().for_each(run),
                false => out.chunks_mut(task_rows * n).enumerate().for_each(run),
            }
        });
    }
}

/// Adds the product of packed panels to the rows of one strip of the result.
struct Tiles<'a, T, const VECTORS: usize> {
    a: &'a [T],
    b: &'a [T],
    /// The strip that follows `b`. Another core packed it, so it is fetched meanwhile.
    next: &'a [T],
    depth: usize,
    out: Vec<&'a mut [T]>,
    is_first: bool,
}

/// Draws memory into the second cache level, a little at a time.
struct Ahead {
    at: *const u8,
    step: usize,
}

impl Ahead {
    #[inline(always)]
    fn advance(&mut self) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 has SSE, and a prefetch is harmless at any address.
        unsafe {
            use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
            _mm_prefetch::<_MM_HINT_T1>(self.at.cast());
        }
        self.at = self.at.wrapping_byte_add(self.step);
    }
}

#[inline(always)]
fn tile<T: Scalar, S: Simd, const VECTORS: usize>(
    simd: S,
    a: &[[T; TILE_ROWS]],
    b: &[[T::Vector<S>; VECTORS]],
    ahead: &mut Ahead,
) -> [[T::Vector<S>; VECTORS]; TILE_ROWS] {
    let mut sums = [[T::ZERO.splat(simd); VECTORS]; TILE_ROWS];
    for (a, b) in a.iter().zip(b) {
        ahead.advance();
        for (sums, &a) in sums.iter_mut().zip(a) {
            for (sum, &b) in sums.iter_mut().zip(b) {
                *sum = a.fma_lanes(simd, b, *sum);
            }
        }
    }
    sums
}

impl<T: Scalar, const VECTORS: usize> WithSimd for Tiles<'_, T, VECTORS> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let (width, cols) = (VECTORS * T::lanes::<S>(), self.out[0].len());
        let steps = cols.div_ceil(width) * self.a.len() / TILE_ROWS;
        let step = size_of_val(self.next).div_ceil(steps);
        let mut ahead = Ahead { at: self.next.as_ptr().cast(), step };
        for (first, b) in (0..cols).step_by(width).zip(self.b.chunks(width * self.depth)) {
            let b = bytemuck::cast_slice::<T, T::Vector<S>>(b).as_chunks::<VECTORS>().0;
            let tiles = self.out.chunks_mut(TILE_ROWS);
            for (out, a) in tiles.zip(self.a.chunks(TILE_ROWS * self.depth)) {
                for (out, sums) in
                    out.iter_mut().zip(tile::<T, S, VECTORS>(simd, a.as_chunks().0, b, &mut ahead))
                {
                    add_sums(&mut out[first..], bytemuck::cast_slice(&sums), self.is_first);
                }
            }
        }
    }
}
