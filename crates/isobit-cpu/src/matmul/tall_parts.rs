//! A complex product with one long side and one short one. The lines of the long side are SIMD lanes.

use std::sync::Arc;

use isobit_core::job::MATMUL_BLOCK;
use isobit_core::{Buffer, Result};

use super::block::{Parts, add_sums, with_scratch};
use crate::memory::{Heap, view_mut};
use crate::scalar::Real;
use crate::tasks::{in_parallel_chunks, vectorized_floats};

/// The complex terms in a block. Each is two real ones.
pub const BLOCK: usize = MATMUL_BLOCK / 2;
/// The rows that are taken together. Their sums stay in the first cache level.
const BAND: usize = 256;
/// Fewer rows would leave lanes idle.
const FEWEST_ROWS: usize = 32;

/// `long`, of `rows x depth`, times the transpose of `short`, of `cols x depth`.
#[derive(Clone, Copy)]
pub struct Tall<'a, T> {
    long: Parts<'a, T>,
    short: Parts<'a, T>,
    rows: usize,
    cols: usize,
    depth: usize,
    /// Whether `long` is the right operand. Each column here is then a row of the result.
    is_swapped: bool,
}

impl<'a, T: Real> Tall<'a, T> {
    /// `a`, of `m x depth`, times the transpose of `b`, of `n x depth`. It is `None` if the longer side is too short
    /// for the lanes or for the threads.
    pub fn new(a: Parts<'a, T>, b: Parts<'a, T>, [m, n, depth]: [usize; 3]) -> Option<Self> {
        let is_swapped = n > m;
        let (long, short, rows, cols) = if is_swapped { (b, a, n, m) } else { (a, b, m, n) };
        // Threads do not share a band, as they do the blocks of the other kernels.
        let has_work_for_all =
            depth <= BLOCK || rows.div_ceil(BAND) >= rayon::current_num_threads();
        let suits = rows >= FEWEST_ROWS && has_work_for_all;
        suits.then_some(Self { long, short, rows, cols, depth, is_swapped })
    }

    /// Whether each column of `long` is a run of memory, or one for each part.
    pub fn is_by_columns(&self) -> bool {
        are_runs(self.long) || take_turns(self.long)
    }

    /// Cuts the result into the pieces that one task fills, each with the product that it holds.
    fn bands<U>(self, out: &mut [U]) -> impl Iterator<Item = (Self, &mut [U])> {
        let cols = if self.is_swapped { 1 } else { self.cols };
        out.chunks_mut(self.rows * cols).enumerate().flat_map(move |(col, out)| {
            out.chunks_mut(BAND * cols).enumerate().map(move |(number, out)| {
                let long = self.long.map(|part| part.starting_at(number * BAND, 0));
                let short = self.short.map(|part| part.starting_at(col, 0));
                (Self { long, short, rows: out.len() / cols, cols, ..self }, out)
            })
        })
    }

    /// About how many elements could be copied in the time of a band.
    fn band_cost(&self) -> usize {
        self.depth.saturating_mul(2 * BAND * if self.is_swapped { 1 } else { self.cols })
    }

    /// The real parts of the result and the imaginary ones.
    pub fn separate(self, heap: &Arc<Heap>) -> Result<[Buffer; 2]> {
        let bytes = self.rows * self.cols * size_of::<T>();
        let (mut real, mut imag) = (heap.alloc(bytes)?, heap.alloc(bytes)?);
        let imag_bands = self.bands(view_mut::<T>(&mut imag)?).map(|(_, out)| out);
        let mut bands: Vec<_> = self.bands(view_mut::<T>(&mut real)?).zip(imag_bands).collect();
        in_parallel_chunks(&mut bands, 1, self.band_cost(), &|_, band| {
            let ((band, real), imag) = &mut band[0];
            band.multiply(
                #[inline(always)]
                |col, [real_totals, imag_totals]| {
                    set_column(real, [col, band.cols], real_totals.iter().copied());
                    set_column(imag, [col, band.cols], imag_totals.iter().copied());
                },
            );
        });
        Ok([real, imag])
    }

    /// The result, with each real part followed by its imaginary one.
    pub fn interleaved(self, heap: &Arc<Heap>) -> Result<Buffer> {
        heap.overwrite(2 * self.rows * self.cols, |out: &mut [T]| {
            let mut bands: Vec<_> = self.bands(out.as_chunks_mut().0).collect();
            in_parallel_chunks(&mut bands, 1, self.band_cost(), &|_, band| {
                let (band, out) = &mut band[0];
                band.multiply(
                    #[inline(always)]
                    |col, [real, imag]| {
                        let totals = real.iter().zip(imag).map(|(&real, &imag)| [real, imag]);
                        set_column(out, [col, band.cols], totals);
                    },
                );
            });
        })
    }

    /// Gives `store` the number of each column of a band's result, and both of its parts.
    fn multiply(self, mut store: impl FnMut(usize, [&[T]; 2])) {
        let len = 2 * self.rows * self.cols;
        with_scratch(2 * len, |space: &mut [T]| {
            let (totals, sums) = space.split_at_mut(len);
            vectorized_floats(
                #[inline(always)]
                || {
                    for first in (0..self.depth).step_by(BLOCK) {
                        sums.fill(T::ZERO);
                        for step in first..self.depth.min(first + BLOCK) {
                            self.take_step(step, sums);
                        }
                        add_sums(totals, sums, first == 0);
                    }
                    for (col, totals) in totals.chunks_exact(2 * self.rows).enumerate() {
                        store(col, totals.split_at(self.rows).into());
                    }
                },
            );
        });
    }

    /// Adds one term to each sum. A column has the sums of its real parts, and then those of its imaginary ones.
    #[inline(always)]
    fn take_step(&self, step: usize, sums: &mut [T]) {
        let column = [self.long[0].starting_at(0, step), self.long[1].starting_at(0, step)];
        for col in 0..self.cols {
            let sums = &mut sums[2 * self.rows * col..][..2 * self.rows];
            let part = |part: usize| self.short[part].starting_at(col, step).data[0];
            match self.is_swapped {
                true => add_terms::<T, true>(column, [part(0), part(1)], sums),
                false => add_terms::<T, false>(column, [part(0), part(1)], sums),
            }
        }
    }
}

/// Whether each part of a column is a run of memory.
#[inline(always)]
fn are_runs<T>([real, imag]: Parts<'_, T>) -> bool {
    real.row_stride == 1 && imag.row_stride == 1
}

/// Whether the two parts of a column take turns in one run of memory.
#[inline(always)]
fn take_turns<T>([real, imag]: Parts<'_, T>) -> bool {
    let are_neighbours = real.data.as_ptr().wrapping_add(1) == imag.data.as_ptr();
    are_neighbours
        && [real.row_stride, imag.row_stride] == [2, 2]
        && real.col_stride == imag.col_stride
}

/// Fills one column of a matrix that has `cols` of them.
#[inline(always)]
fn set_column<U>(matrix: &mut [U], [col, cols]: [usize; 2], values: impl Iterator<Item = U>) {
    match cols {
        1 => matrix.iter_mut().zip(values).for_each(|(out, value)| *out = value),
        _ => matrix.chunks_exact_mut(cols).zip(values).for_each(|(row, value)| row[col] = value),
    }
}

/// Adds the first column of `long` times a factor to the real sums and the imaginary ones that follow them.
#[inline(always)]
fn add_terms<T: Real, const IS_SWAPPED: bool>(long: Parts<'_, T>, factor: [T; 2], sums: &mut [T]) {
    let add = |(real, imag): (&mut T, &mut T), element: [T; 2]| {
        // The real part of the left operand goes first, whichever that is.
        let [[a_real, a_imag], [b_real, b_imag]] =
            if IS_SWAPPED { [factor, element] } else { [element, factor] };
        *real = a_imag.fma(-b_imag, a_real.fma(b_real, *real));
        *imag = a_imag.fma(b_real, a_real.fma(b_imag, *imag));
    };
    let ([real, imag], (real_sums, imag_sums)) = (long, sums.split_at_mut(sums.len() / 2));
    let sums = real_sums.iter_mut().zip(imag_sums);
    if are_runs(long) {
        for (sum, (&real, &imag)) in sums.zip(real.data.iter().zip(imag.data)) {
            add(sum, [real, imag]);
        }
    } else if take_turns(long) {
        for (sum, &element) in sums.zip(real.data.as_chunks().0) {
            add(sum, element);
        }
    } else {
        for (row, sum) in sums.enumerate() {
            add(sum, [real.data[row * real.row_stride], imag.data[row * imag.row_stride]]);
        }
    }
}
