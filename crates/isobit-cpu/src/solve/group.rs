//! Subtracting one whole group of terms from each element below a panel, in register tiles.
//!
//! A complex group is a real one of twice the depth, in which the parts of each factor in turn meet
//! a row of the panel and `i` times that row.

use bytemuck::{cast_slice, cast_slice_mut};
use isobit_core::float_mode;
use isobit_core::job::PANEL;
use pulp::{Arch, Simd, WithSimd};

use super::field::Field;
use crate::matmul::with_scratch;
use crate::memory::prefetch;
use crate::scalar::{Real, Scalar};
use crate::tasks::in_parallel_chunks;

/// A tile of this many rows and vectors fills 12 of AVX2's 16 registers.
const TILE_ROWS: usize = 6;
const TILE_VECTORS: usize = 2;
/// The rows that are handed to a thread at a time.
const TASK_ROWS: usize = 8 * TILE_ROWS;
/// Updating a part takes about as long as copying this many elements.
const COST: usize = PANEL / 8;
/// Factors are asked for this many rows before their turn.
const AHEAD: usize = 2 * TILE_ROWS;

/// Calls `body` on the rows of a panel, packed in strips of a tile's width. A strip holds each
/// step's vectors in turn.
fn with_strips<T: Field>(panel: &[T], body: impl FnOnce(&[T::Part])) {
    let width = TILE_VECTORS * T::Part::host_lanes() / T::PARTS;
    let (cols, depth) = (panel.len() / PANEL, PANEL * T::PARTS);
    with_scratch(cols.next_multiple_of(width) * depth * T::PARTS, |strips: &mut [T::Part]| {
        let packed: &mut [T] = cast_slice_mut(strips);
        // The spare lanes of the last strip are multiplied too, and leftover subnormals there would
        // be slow.
        packed[cols / width * width * depth..].fill(T::zeroed());
        for step in 0..depth {
            let row = &panel[step / T::PARTS * cols..][..cols];
            for (strip, run) in packed.chunks_exact_mut(width * depth).zip(row.chunks(width)) {
                for (out, term) in strip[step * width..].iter_mut().zip(run) {
                    *out = term.met_by_part(step % T::PARTS);
                }
            }
        }
        body(strips);
    });
}

/// Subtracts from each of `rows` the sum of its `factors` times the rows of `panel`, on one thread.
pub fn subtract_in_band<T: Field>(
    factors: &[[T; PANEL]],
    panel: &[[T; PANEL]],
    rows: &mut [[T; PANEL]],
) {
    with_strips(panel.as_flattened(), |strips| {
        Tiles { factors, strips, rows: rows.as_flattened_mut() }.run();
    });
}

/// The same for rows of any length, on all threads. `factors` gives those of a row by its number.
pub fn subtract_below<T: Field>(
    factors: &(dyn Fn(usize) -> [T; PANEL] + Sync),
    panel: &[T],
    rows: &mut [T],
) {
    let cols = panel.len() / PANEL;
    let cost = TASK_ROWS * (cols * T::PARTS).max(T::Part::host_lanes()) * T::PARTS * COST;
    with_strips(panel, |strips| {
        in_parallel_chunks(rows, TASK_ROWS * cols, cost, &|task, rows| {
            let numbers = (task * TASK_ROWS..).take(rows.len() / cols);
            Tiles { factors: &Vec::from_iter(numbers.map(factors)), strips, rows }.run();
        });
    });
}

/// Some rows, each with its factors.
struct Tiles<'a, T: Field> {
    factors: &'a [[T; PANEL]],
    strips: &'a [T::Part],
    rows: &'a mut [T],
}

impl<T: Field> Tiles<'_, T> {
    fn run(self) {
        float_mode::with_default(|| Arch::new().dispatch(self));
    }
}

impl<T: Field> WithSimd for Tiles<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { factors, strips, rows } = self;
        let (cols, (whole, rest)) = (rows.len() / factors.len(), factors.as_chunks::<TILE_ROWS>());
        let (tiles, last) = rows.split_at_mut(whole.len() * TILE_ROWS * cols);
        for (number, rows) in tiles.chunks_exact_mut(TILE_ROWS * cols).enumerate() {
            prefetch(factors, number * TILE_ROWS + AHEAD, TILE_ROWS);
            subtract_in_tiles(simd, &whole[number], strips, rows, cols);
        }
        if !rest.is_empty() {
            // The sums of the spare rows are dropped.
            let padded = std::array::from_fn(|row| rest[row.min(rest.len() - 1)]);
            subtract_in_tiles(simd, &padded, strips, last, cols);
        }
    }
}

/// Subtracts from up to a tile's number of `rows`, each of `cols` elements.
#[inline(always)]
fn subtract_in_tiles<T: Field, S: Simd>(
    simd: S,
    factors: &[[T; PANEL]; TILE_ROWS],
    strips: &[T::Part],
    rows: &mut [T],
    cols: usize,
) {
    let (width, depth) = (TILE_VECTORS * T::Part::lanes::<S>(), PANEL * T::PARTS);
    let strips = cast_slice::<_, <T::Part as Scalar>::Vector<S>>(strips);
    let parts: &[T::Part] = cast_slice(factors.as_flattened());
    let strips = strips.as_chunks::<TILE_VECTORS>().0.chunks_exact(depth);
    for (left, strip) in (0..).step_by(width).zip(strips) {
        let mut sums = [[T::Part::ZERO.splat(simd); TILE_VECTORS]; TILE_ROWS];
        for (step, terms) in strip.iter().enumerate() {
            for (row, sums) in sums.iter_mut().enumerate() {
                for (sum, &term) in sums.iter_mut().zip(terms) {
                    *sum = parts[row * depth + step].fma_lanes(simd, term, *sum);
                }
            }
        }
        for (row, sums) in sums.iter().enumerate() {
            let Some(row) = rows.get_mut(row * cols..(row + 1) * cols) else { break };
            let run: &mut [T::Part] = &mut cast_slice_mut(row)[left..];
            let Some(whole) = run.get_mut(..width) else {
                subtract(run, cast_slice(&{ *sums }));
                continue;
            };
            // A copy of a fixed length becomes vectors with no loop.
            let mut own = *sums;
            cast_slice_mut(&mut own).copy_from_slice(whole);
            subtract::<T::Part>(cast_slice_mut(&mut own), cast_slice(sums));
            whole.copy_from_slice(cast_slice(&own));
        }
    }
}

#[inline(always)]
fn subtract<R: Real>(run: &mut [R], sums: &[R]) {
    run.iter_mut().zip(sums).for_each(|(x, &sum)| *x = (*x - sum).canonical());
}
