//! Products with two wide sides: packed panels of both operands, and a register tile.

use std::sync::LazyLock;

use isobit_core::float_mode;
use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use super::block::{Block, add_sums, column_strips, lanes, with_scratch};
use super::thin::cost;
use crate::tasks::task_count;

/// Rows of the register tile. With two vectors a row it fills 12 of AVX2's 16 registers, and with
/// four 24 of AVX-512's 32. On 16 Xeon threads, 8 to 14 rows of two vectors are no faster.
const TILE_ROWS: usize = 6;
/// The most tiles in one task: its packed block of `a` stays in the second cache level.
const TASK_TILES: usize = 12;
/// Columns of `b` that are packed at a time, and by one task.
const BAND: usize = 2048;
const STRIP: usize = 64;

/// Adds the block's product to `out`.
pub fn add(block: Block<'_>, out: &mut [f32]) {
    match lanes() {
        16 => add_tiles::<4, 64>(block, out),
        8 => add_tiles::<2, 16>(block, out),
        4 => add_tiles::<2, 8>(block, out),
        _ => add_tiles::<2, 2>(block, out),
    }
}

/// A tile's row is `VECTORS` vectors, which hold `WIDTH` floats.
fn add_tiles<const VECTORS: usize, const WIDTH: usize>(block: Block<'_>, out: &mut [f32]) {
    let Block { a, b, m, n, depth, is_first } = block;
    // Every thread gets the same number of tasks.
    let is_shared = task_count(cost(m, n, depth)) > 1;
    let (tiles, threads) =
        (m.div_ceil(TILE_ROWS), if is_shared { rayon::current_num_threads() } else { 1 });
    let task_rows =
        TILE_ROWS * tiles.div_ceil(tiles.div_ceil(TASK_TILES).next_multiple_of(threads));
    for col in (0..n).step_by(BAND) {
        let cols = (n - col).min(BAND);
        with_scratch(cols.next_multiple_of(WIDTH) * depth, |packed_b| {
            // The first task to need a strip packs it, so that no thread waits for all of them.
            let strip = |(index, out): (usize, _)| {
                LazyLock::new(move || {
                    let (left, out): (usize, &mut [f32]) = (index * STRIP, out);
                    b.pack::<WIDTH>(col + left, STRIP.min(cols - left), depth, out);
                    &*out
                })
            };
            let strips: Vec<_> =
                packed_b.chunks_mut(STRIP * depth).enumerate().map(strip).collect();
            let run = |(task, out): (usize, &mut [f32])| {
                let rows = out.len() / n;
                // Strips are tasks too, so that an idle thread can help a slow one.
                let parts = column_strips(out, n, col..col + cols, STRIP);
                let mut parts = Vec::from_iter(parts.into_iter().enumerate());
                parts.rotate_left(task % strips.len());
                with_scratch(rows.next_multiple_of(TILE_ROWS) * depth, |packed_a| {
                    a.pack::<TILE_ROWS>(task * task_rows, rows, depth, packed_a);
                    let multiply = |(index, out): (usize, _)| {
                        let tiles = Tiles::<VECTORS> {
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
struct Tiles<'a, const VECTORS: usize> {
    a: &'a [f32],
    b: &'a [f32],
    /// The strip that follows `b`. Another core packed it, so it is fetched meanwhile.
    next: &'a [f32],
    depth: usize,
    out: Vec<&'a mut [f32]>,
    is_first: bool,
}

/// Draws memory into the second cache level, a little at a time.
struct Ahead {
    at: *const f32,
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
fn tile<S: Simd, const VECTORS: usize>(
    simd: S,
    a: &[[f32; TILE_ROWS]],
    b: &[[S::f32s; VECTORS]],
    ahead: &mut Ahead,
) -> [[S::f32s; VECTORS]; TILE_ROWS] {
    let mut sums = [[simd.splat_f32s(0.0); VECTORS]; TILE_ROWS];
    for (a, b) in a.iter().zip(b) {
        ahead.advance();
        for (sums, &a) in sums.iter_mut().zip(a) {
            for (sum, &b) in sums.iter_mut().zip(b) {
                *sum = simd.mul_add_f32s(simd.splat_f32s(a), b, *sum);
            }
        }
    }
    sums
}

impl<const VECTORS: usize> WithSimd for Tiles<'_, VECTORS> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let (width, cols) = (VECTORS * S::F32_LANES, self.out[0].len());
        let steps = cols.div_ceil(width) * self.a.len() / TILE_ROWS;
        let step = size_of_val(self.next).div_ceil(steps);
        let mut ahead = Ahead { at: self.next.as_ptr(), step };
        for (first, b) in (0..cols).step_by(width).zip(self.b.chunks(width * self.depth)) {
            let b = S::as_simd_f32s(b).0.as_chunks::<VECTORS>().0;
            let tiles = self.out.chunks_mut(TILE_ROWS);
            for (out, a) in tiles.zip(self.a.chunks(TILE_ROWS * self.depth)) {
                for (out, sums) in out.iter_mut().zip(tile(simd, a.as_chunks().0, b, &mut ahead)) {
                    add_sums(&mut out[first..], bytemuck::cast_slice(&sums), self.is_first);
                }
            }
        }
    }
}
