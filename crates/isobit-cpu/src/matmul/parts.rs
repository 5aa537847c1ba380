//! Complex products with a thin side, which read both parts straight from memory: as SIMD lanes, or in scalar chains.

use std::sync::Arc;

use isobit_core::job::{Matmul, MatmulParts, Matrix};
use isobit_core::{Buffer, Result, float_mode};

use super::block::{Parts, Side};
use super::direct::wraps;
use super::interleaving;
use super::tall_parts::{BLOCK, Tall};
use crate::memory::{Heap, view, view_mut};
use crate::scalar::Real;
use crate::tasks::{in_parallel_chunks, vectorized_floats};

/// With a longer short side, interleaving separate parts for a real product is faster.
const MOST_LINES: usize = 3;
/// It is not faster for up to this many results.
const FEW_RESULTS: usize = 36;
/// With up to so many lines on the short side, reading a large operand by columns beats copying it.
const MOST_IN_PLACE: usize = 8;
/// Unless columns are runs of memory, longer rows are faster read along than across.
const LONGEST_ROW: usize = 8;
/// Up to so many columns of `Complex32`s beat a copy of the left operand.
const MOST_COLUMNS: usize = 4;
/// A few rows of `Complex32`s beat a copy of the right operand if they are this long. One row always does.
const LONG_ROW: usize = 256;
/// Where the parts are interleaved already, a real product is faster with more results than this.
const MOST_RESULTS: usize = 8;
/// The matrices of a batch are taken one after another, so each needs the terms to keep several threads busy.
const FEWEST_TERMS_EACH: usize = 4 * TASK_TERMS;
/// The results whose chains run side by side: enough to hide the latency of `fma`.
const ABREAST: usize = 4;
/// About how many terms are handed to a thread at a time.
const TASK_TERMS: usize = 1 << 14;

/// The chains of some blocks of one depth, by block, then row, then column.
#[derive(Clone, Copy)]
struct Chains<'a, T> {
    /// The parts of the rows of `a`, and of the columns of `b`, from the first block on.
    a: [Side<'a, T>; 2],
    b: [Side<'a, T>; 2],
    m: usize,
    n: usize,
    depth: usize,
}

impl<T: Real> Chains<'_, T> {
    /// Fills `sums` with both parts of every chain's sum.
    fn run(&self, sums: &mut [[T; 2]]) {
        let share = (TASK_TERMS / self.depth).next_multiple_of(ABREAST);
        in_parallel_chunks(sums, share, 2 * share * self.depth, &|task, sums| {
            vectorized_floats(
                #[inline(always)]
                || self.run_from(task * share, sums),
            );
        });
    }

    #[inline(always)]
    fn run_from(&self, first: usize, sums: &mut [[T; 2]]) {
        let &Self { a, b, m, n, depth } = self;
        let (mut col, mut row, mut block) = (first % n, first / n % m, first / (m * n));
        let sides = [a[0], a[1], b[0], b[1]];
        // The spare chains of the last group repeat earlier ones, and their sums are dropped.
        let mut lines = [sides.map(|side| side.row(0, depth).as_ptr()); ABREAST];
        for out in sums.chunks_mut(ABREAST) {
            for lines in &mut lines[..out.len()] {
                for ((line, side), number) in lines.iter_mut().zip(sides).zip([row, row, col, col])
                {
                    *line = side.starting_at(0, block * BLOCK).row(number, depth).as_ptr();
                }
                if wraps(&mut col, n) && wraps(&mut row, m) {
                    block += 1;
                }
            }
            let mut sums = [[T::ZERO; 2]; ABREAST];
            for step in 0..depth {
                for ([real, imag], lines) in sums.iter_mut().zip(lines) {
                    // SAFETY: each pointer starts a slice that reaches the last of `depth` steps.
                    let term =
                        |part: usize| unsafe { *lines[part].add(step * sides[part].col_stride) };
                    let (a_real, a_imag, b_real, b_imag) = (term(0), term(1), term(2), term(3));
                    *real = a_imag.fma(-b_imag, a_real.fma(b_real, *real));
                    *imag = a_imag.fma(b_real, a_real.fma(b_imag, *imag));
                }
            }
            out.copy_from_slice(&sums[..out.len()]);
        }
    }
}

/// Both parts of the sum of each block of each result.
fn block_sums<T: Real>(heap: &Arc<Heap>, whole: Chains<'_, T>) -> Result<Buffer> {
    let Chains { a, b, m, n, depth } = whole;
    // The last block may be short. Those before it are whole.
    let last = (depth - 1) / BLOCK * BLOCK;
    heap.overwrite(2 * depth.div_ceil(BLOCK) * m * n, |sums: &mut [T]| {
        let (of_whole, of_last) = sums.split_at_mut(sums.len() - 2 * m * n);
        if last > 0 {
            Chains { depth: BLOCK, ..whole }.run(of_whole.as_chunks_mut().0);
        }
        let [a, b] = [a, b].map(|parts| parts.map(|part| part.starting_at(0, last)));
        Chains { a, b, m, n, depth: depth - last }.run(of_last.as_chunks_mut().0);
    })
}

/// Adds up blocks of sums in order. Of each block, `out` takes every `step`th sum from `first` on.
fn add_up<T: Real>(sums: &[T], [first, step]: [usize; 2], out: &mut [T]) {
    float_mode::with_default(|| {
        out.fill(T::ZERO);
        for block in sums.chunks(out.len() * step) {
            let own = block.chunks_exact(step).map(|sums| sums[first]);
            out.iter_mut().zip(own).for_each(|(total, sum)| *total = total.plus(sum));
        }
    });
}

/// A product of `f64` parts. It is `None` for a batch, and unless a side is thin or the result is small.
pub fn matmul_parts<'a>(heap: &Arc<Heap>, job: &MatmulParts<'a>) -> Result<Option<[Buffer; 2]>> {
    let Matmul { batch, m, n, k, .. } = job.real;
    let is_thin = m.min(n) <= MOST_LINES || m * n <= FEW_RESULTS;
    if batch > 1 {
        return Ok(None);
    }
    let side = |matrix: Matrix<'a>| -> Result<Side<'a, f64>> {
        Ok(Side::new(view(matrix.buffer)?, matrix, 0))
    };
    let a = [side(job.real.a)?, side(job.imag.a)?];
    let b = [side(job.real.b.transposed())?, side(job.imag.b.transposed())?];
    if !is_thin && interleaving::suits(m, n) {
        return interleaving::multiply(heap, a, b, [m, n, k]).map(Some);
    }
    let is_faster = |tall: &Tall<'_, f64>| match tall.is_by_columns() {
        true => m.min(n) <= MOST_IN_PLACE,
        false => is_thin && k <= LONGEST_ROW,
    };
    if let Some(tall) = Tall::new(a, b, [m, n, k]).filter(is_faster) {
        return tall.separate(heap).map(Some);
    }
    if !is_thin {
        return Ok(None);
    }
    let sums = block_sums(heap, Chains { a, b, m, n, depth: k })?;
    let sums: &[f64] = view(&sums)?;
    let part = |part: usize| heap.overwrite(m * n, |out| add_up(sums, [part, 2], out));
    Ok(Some([part(0)?, part(1)?]))
}

/// The parts of the matrix with this index in a batch of `Complex32`s.
fn parts(matrix: Matrix<'_>, index: usize) -> Result<Parts<'_, f32>> {
    let first = matrix.offset + index * matrix.batch_stride;
    let data = &view::<f32>(matrix.buffer)?[2 * first..];
    let (row_stride, col_stride) = (2 * matrix.row_stride, 2 * matrix.col_stride);
    Ok([0, 1].map(|part| Side { data: &data[part..], row_stride, col_stride }))
}

/// A product of `Complex32`s. It is `None` for a batch, and unless a side is thin and the other's lines are neighbours.
pub fn with_thin_side(heap: &Arc<Heap>, job: &Matmul<'_>) -> Result<Option<Buffer>> {
    let &Matmul { batch, m, n, k, .. } = job;
    let is_thin = n <= MOST_COLUMNS || m == 1 || (m <= MOST_LINES && n >= LONG_ROW);
    if batch > 1 || !is_thin {
        return Ok(None);
    }
    let tall = Tall::new(parts(job.a, 0)?, parts(job.b.transposed(), 0)?, [m, n, k]);
    tall.filter(Tall::is_by_columns).map(|tall| tall.interleaved(heap)).transpose()
}

/// A product of `Complex32`s. It is `None` unless it has few results, and for a batch of shallow ones.
pub fn with_few_results(heap: &Arc<Heap>, job: &Matmul<'_>) -> Result<Option<Buffer>> {
    let &Matmul { batch, m, n, k, .. } = job;
    if m * n > MOST_RESULTS || (batch > 1 && m * n * k < FEWEST_TERMS_EACH) {
        return Ok(None);
    }
    let mut product = heap.alloc(batch * m * n * size_of::<[f32; 2]>())?;
    for (index, out) in view_mut::<f32>(&mut product)?.chunks_mut(2 * m * n).enumerate() {
        let (a, b) = (parts(job.a, index)?, parts(job.b.transposed(), index)?);
        let sums = block_sums(heap, Chains { a, b, m, n, depth: k })?;
        add_up(view(&sums)?, [0, 1], out);
    }
    Ok(Some(product))
}
