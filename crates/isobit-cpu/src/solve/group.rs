//! Subtracting one whole group of terms from each element below a panel, in register tiles.
//!
//! A complex group is a real one of twice the depth, in which the parts of each factor in turn meet a row of the panel
//! and `i` times that row.

use bytemuck::{cast_slice, cast_slice_mut};
use isobit_core::float_mode;
use isobit_core::job::PANEL;
use pulp::{Arch, Simd, WithSimd};

use super::eliminate::Runs;
use super::field::Field;
use crate::matmul::with_scratch;
use crate::scalar::{Real, Scalar};
use crate::tasks::in_parallel_chunks;

/// A tile of this many rows and vectors fills 12 of AVX2's 16 registers.
const TILE_ROWS: usize = 6;
const TILE_VECTORS: usize = 2;
/// The rows that are handed to a thread at a time.
const TASK_ROWS: usize = 8 * TILE_ROWS;
/// Updating a part takes about as long as copying this many elements.
const COST: usize = PANEL / 8;

/// The factors of the row that has this number. It may also write them to the row, left of the
/// first column.
pub type Factors<'a, T> = &'a (dyn Fn(usize, &mut [T]) -> [T; PANEL] + Sync);

/// An update of the columns from `first_col` on.
#[derive(Clone, Copy)]
pub struct Group<'a, T> {
    /// The length of a row below the panel.
    pub row_len: usize,
    pub first_col: usize,
    /// Whether the columns that lie right of the diagonal may be left out.
    pub is_lower: bool,
    pub factors: Factors<'a, T>,
}

impl<T: Field> Group<'_, T> {
    /// Subtracts from each of `rows` the sum of its factors times the rows of `panel`, which
    /// start at the first column.
    pub fn subtract(self, panel: Runs<'_, T>, rows: &mut [T]) {
        if rows.is_empty() {
            return;
        }
        // A strip has this many columns. It holds each step's vectors in turn.
        let width = TILE_VECTORS * T::Part::host_lanes() / T::PARTS;
        let (cols, depth) = (self.row_len - self.first_col, PANEL * T::PARTS);
        with_scratch(
            cols.next_multiple_of(width) * depth * T::PARTS,
            |strips: &mut [T::Part]| {
                let packed: &mut [T] = cast_slice_mut(strips);
                // The spare lanes of the last strip are multiplied too, and leftover subnormals there would be slow.
                packed[cols / width * width * depth..].fill(T::zeroed());
                for step in 0..depth {
                    let row = &panel.elements[step / T::PARTS * panel.stride..][..cols];
                    for (strip, run) in
                        packed.chunks_exact_mut(width * depth).zip(row.chunks(width))
                    {
                        for (out, term) in strip[step * width..].iter_mut().zip(run) {
                            *out = term.met_by_part(step % T::PARTS);
                        }
                    }
                }
                let cost = TASK_ROWS * cols.max(width) * T::PARTS * T::PARTS * COST;
                in_parallel_chunks(rows, TASK_ROWS * self.row_len, cost, &|task, rows| {
                    let tiles = Tiles { group: self, strips, rows, first_row: task * TASK_ROWS };
                    float_mode::with_default(|| Arch::new().dispatch(tiles));
                });
            },
        );
    }
}

/// The work of one task.
struct Tiles<'a, T: Field> {
    group: Group<'a, T>,
    strips: &'a [T::Part],
    rows: &'a mut [T],
    first_row: usize,
}

impl<T: Field> WithSimd for Tiles<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self {
            group: Group { row_len, first_col, is_lower, factors },
            strips,
            rows,
            first_row,
        } = self;
        let (width, depth) = (TILE_VECTORS * T::Part::lanes::<S>(), PANEL * T::PARTS);
        let strips =
            cast_slice::<_, <T::Part as Scalar>::Vector<S>>(strips).as_chunks::<TILE_VECTORS>().0;
        // The spare rows of the last tile keep earlier factors, and their sums are dropped.
        let mut tile_factors = [[T::zeroed(); PANEL]; TILE_ROWS];
        for (top, rows) in
            (first_row..).step_by(TILE_ROWS).zip(rows.chunks_mut(TILE_ROWS * row_len))
        {
            for (number, (own, row)) in
                (top..).zip(tile_factors.iter_mut().zip(rows.chunks_mut(row_len)))
            {
                *own = factors(number, row);
            }
            let parts: &[T::Part] = cast_slice(tile_factors.as_flattened());
            let end = if is_lower { (top + TILE_ROWS) * T::PARTS } else { usize::MAX };
            for (left, strip) in (0..end).step_by(width).zip(strips.chunks_exact(depth)) {
                let mut sums = [[T::Part::ZERO.splat(simd); TILE_VECTORS]; TILE_ROWS];
                for (step, terms) in strip.iter().enumerate() {
                    for (row, sums) in sums.iter_mut().enumerate() {
                        for (sum, &term) in sums.iter_mut().zip(terms) {
                            *sum = parts[row * depth + step].fma_lanes(simd, term, *sum);
                        }
                    }
                }
                for (row, sums) in rows.chunks_mut(row_len).zip(sums) {
                    let run = &mut cast_slice_mut(&mut row[first_col..])[left..];
                    // A run of a fixed length becomes vectors with no loop.
                    match run.get_mut(..width) {
                        Some(whole) => subtract::<T::Part>(whole, cast_slice(&sums)),
                        None => subtract::<T::Part>(run, cast_slice(&sums)),
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn subtract<R: Real>(run: &mut [R], sums: &[R]) {
    run.iter_mut().zip(sums).for_each(|(x, &sum)| *x = (*x - sum).canonical());
}
