//! The matrix product: packed panels and a register tile, with SIMD lanes across columns.
//!
//! Each lane runs one element's `fma` chain in order, so the lane count cannot change a bit.

use std::sync::{Arc, LazyLock};

use isobit_core::job::{MATMUL_BLOCK, Matmul, Matrix};
use isobit_core::{Buffer, Result, float_mode};
use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use crate::canonical;
use crate::memory::{Heap, view};
use crate::scratch::Scratch;

/// Rows of the register tile. With two vectors a row it fills 12 of AVX2's 16 registers, and with
/// four 24 of AVX-512's 32. On 16 Xeon threads, 8 to 14 rows of two vectors are no faster.
const TILE_ROWS: usize = 6;
/// The most tiles in one task: its packed block of `a` stays in the second cache level.
const TASK_TILES: usize = 12;
/// Columns of `b` that are packed at a time, and by one task.
const BAND: usize = 2048;
const STRIP: usize = 64;

/// Lends `len` floats, aligned to a cache line, with any contents.
fn with_scratch(len: usize, body: impl FnOnce(&mut [f32])) {
    body(bytemuck::cast_slice_mut(Scratch::new(len).words_mut()));
}

/// One matrix of a batch.
#[derive(Clone, Copy)]
struct MatrixInput<'a> {
    data: &'a [f32],
    matrix: Matrix<'a>,
}

impl MatrixInput<'_> {
    /// Lays `rows` rows from `[row, col]` on out in panels of `HEIGHT`, each column by column.
    fn pack<const HEIGHT: usize>(
        self,
        row: usize,
        col: usize,
        rows: usize,
        depth: usize,
        out: &mut [f32],
    ) {
        let Matrix { offset, row_stride, col_stride, .. } = self.matrix.from(row, col);
        let (data, out) = (&self.data[offset..], out.as_chunks_mut::<HEIGHT>().0);
        let whole = if row_stride == 1 { rows / HEIGHT } else { 0 };
        for col in 0..depth {
            let column = data[col * col_stride..][..whole * HEIGHT].as_chunks().0;
            column.iter().enumerate().for_each(|(panel, run)| out[panel * depth + col] = *run);
        }
        // The spare lanes of the last panel are multiplied too, and leftover subnormals there would be slow.
        if !rows.is_multiple_of(HEIGHT) {
            out[rows / HEIGHT * depth..][..depth].fill([0.0; HEIGHT]);
        }
        for row in whole * HEIGHT..rows {
            let (line, panel) =
                (&data[row * row_stride..], &mut out[row / HEIGHT * depth..][..depth]);
            panel
                .iter_mut()
                .enumerate()
                .for_each(|(col, out)| out[row % HEIGHT] = line[col * col_stride]);
        }
    }
}

pub fn matmul(heap: &Arc<Heap>, job: &Matmul<'_>) -> Result<Buffer> {
    let (a, b) = (view(job.a.buffer)?, view(job.b.buffer)?);
    heap.overwrite(job.batch * job.m * job.n, |out: &mut [f32]| {
        out.par_chunks_mut(job.m * job.n).enumerate().for_each(|(index, out)| {
            let [a, b] = [(a, job.a), (b, job.b.transposed())].map(|(data, matrix)| MatrixInput {
                data: &data[index * matrix.batch_stride..],
                matrix,
            });
            product(job, a, b, out);
        });
    })
}

/// Writes `a` times the transpose of `b` to `out`.
fn product(job: &Matmul<'_>, a: MatrixInput<'_>, b: MatrixInput<'_>, out: &mut [f32]) {
    let blocks = job.k.div_ceil(MATMUL_BLOCK);
    // A small result cannot keep the threads busy, so they take a block each instead.
    let at_once = if out.len() <= 1 << 14 { 64 } else { 1 };
    for first in (0..blocks).step_by(at_once) {
        let group = first..blocks.min(first + at_once);
        if group.len() == 1 {
            add_block(job, a, b, first, out);
            continue;
        }
        if first == 0 {
            out.fill(0.0);
        }
        let parts = group.into_par_iter().map(|block| {
            let mut part = vec![0.0; out.len()];
            add_block(job, a, b, block, &mut part);
            part
        });
        for part in parts.collect::<Vec<_>>() {
            let totals = out.iter_mut().zip(part);
            float_mode::with_default(|| {
                totals.for_each(|(out, part)| *out = canonical(*out + part))
            });
        }
    }
}

fn add_block(
    job: &Matmul<'_>,
    a: MatrixInput<'_>,
    b: MatrixInput<'_>,
    block: usize,
    out: &mut [f32],
) {
    match Arch::new().dispatch(Lanes) {
        16 => add_tiles::<4, 64>(job, a, b, block, out),
        8 => add_tiles::<2, 16>(job, a, b, block, out),
        4 => add_tiles::<2, 8>(job, a, b, block, out),
        _ => add_tiles::<2, 2>(job, a, b, block, out),
    }
}

/// A tile's row is `VECTORS` vectors, which hold `WIDTH` floats.
fn add_tiles<const VECTORS: usize, const WIDTH: usize>(
    job: &Matmul<'_>,
    a: MatrixInput<'_>,
    b: MatrixInput<'_>,
    block: usize,
    out: &mut [f32],
) {
    let first = block * MATMUL_BLOCK;
    let depth = (job.k - first).min(MATMUL_BLOCK);
    // Every thread gets the same number of tasks.
    let (tiles, threads) = (job.m.div_ceil(TILE_ROWS), rayon::current_num_threads());
    let task_rows =
        TILE_ROWS * tiles.div_ceil(tiles.div_ceil(TASK_TILES).next_multiple_of(threads));
    for col in (0..job.n).step_by(BAND) {
        let cols = (job.n - col).min(BAND);
        with_scratch(cols.next_multiple_of(WIDTH) * depth, |packed_b| {
            // The first task to need a strip packs it, so that no thread waits for all of them.
            let strip = |(index, out): (usize, _)| {
                LazyLock::new(move || {
                    let (left, out): (usize, &mut [f32]) = (index * STRIP, out);
                    b.pack::<WIDTH>(col + left, first, STRIP.min(cols - left), depth, out);
                    &*out
                })
            };
            let strips: Vec<_> =
                packed_b.chunks_mut(STRIP * depth).enumerate().map(strip).collect();
            let run = |(task, out): (usize, &mut [f32])| {
                let rows = out.len() / job.n;
                // Strips are tasks too, so that an idle thread can help a slow one.
                let mut parts = Vec::from_iter(
                    (0..strips.len()).map(|index| (index, Vec::with_capacity(rows))),
                );
                for row in out.chunks_mut(job.n) {
                    let pieces = row[col..col + cols].chunks_mut(STRIP);
                    parts.iter_mut().zip(pieces).for_each(|(part, piece)| part.1.push(piece));
                }
                parts.rotate_left(task % strips.len());
                with_scratch(rows.next_multiple_of(TILE_ROWS) * depth, |packed_a| {
                    a.pack::<TILE_ROWS>(task * task_rows, first, rows, depth, packed_a);
                    parts.into_par_iter().with_max_len(1).for_each(|(index, out)| {
                        let tiles = Tiles::<VECTORS> {
                            a: packed_a,
                            b: *strips[index],
                            next: *strips[(index + 1) % strips.len()],
                            depth,
                            out,
                            fresh: block == 0,
                        };
                        float_mode::with_default(|| Arch::new().dispatch(tiles));
                    });
                });
            };
            out.par_chunks_mut(task_rows * job.n).with_max_len(1).enumerate().for_each(run);
        });
    }
}

struct Lanes;

impl WithSimd for Lanes {
    type Output = usize;

    fn with_simd<S: Simd>(self, _: S) -> usize {
        S::F32_LANES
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
    /// Whether the total starts here, at +0.
    fresh: bool,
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
                    let out = &mut out[first..];
                    for (out, &sum) in out.iter_mut().zip(bytemuck::cast_slice::<_, f32>(&sums)) {
                        *out = canonical(if self.fresh { 0.0 + sum } else { *out + sum });
                    }
                }
            }
        }
    }
}
