//! The correctly rounded product of `f32`s.
//!
//! An `f64` holds the product of two `f32`s exactly, and no sum of them overflows or underflows. So the `f64` product
//! of the matrices errs only by its additions, and the norms of a row and a column bound that. Nearly every element
//! rounds alike at both ends of the bound. The others are summed again with their rounding errors, and then exactly.

use std::sync::Arc;

use isobit_core::job::{MATMUL_BLOCK, Matmul, Matrix};
use isobit_core::{Buffer, Result};

use crate::long_sum::{Expansion, absorb};
use crate::memory::{Heap, view};
use crate::scalar::Real;
use crate::tasks::{TASK, in_parallel_chunks, vectorized_floats};

/// With a side up to this, widening the other operand costs more than dot products do.
const NARROW: usize = 4;
/// The lines that are widened together, so that a transposed operand is read in whole cache lines.
const BAND: usize = 16;
/// The sums that run side by side.
const LANES: usize = 16;
/// The relative error of one rounding, and a thousandth more for the errors of the norms and of the bound itself.
const ROUNDING: f64 = 1.001 * f64::EPSILON / 2.0;
/// Multiples of one power of two are added with no rounding while they are below this many times it.
const EXACT_SPAN: f64 = (1u64 << 52) as f64;
/// The bits of an `f64` below its exponent.
const FRACTION: u64 = (1 << 52) - 1;

pub fn suits(job: &Matmul<'_>) -> bool {
    job.m.min(job.n) > NARROW
}

/// The rows of `a` or the columns of `b`, in each different matrix of the batch.
struct Lines {
    /// Each line as `f64`s.
    values: Buffer,
    /// For each line, its norm, and that over the largest power of two that divides all of its values.
    sizes: Buffer,
    /// For each line, a bit for each value that is not 0.
    marks: Buffer,
    /// The lines from one matrix to the next.
    batch_step: usize,
}

impl Lines {
    /// The rows of `batch` matrices of `rows x depth`.
    fn new(heap: &Arc<Heap>, from: Matrix<'_>, [batch, rows, depth]: [usize; 3]) -> Result<Self> {
        let (matrices, batch_step) = if from.batch_stride == 0 { (1, 0) } else { (batch, rows) };
        let (data, count, words) = (view::<f32>(from.buffer)?, matrices * rows, depth.div_ceil(64));
        let values = heap.overwrite(count.saturating_mul(depth), |out: &mut [f64]| {
            in_parallel_chunks(out, rows * depth, rows * depth, &|matrix, out| {
                in_parallel_chunks(out, BAND * depth, BAND * depth, &|band, out| {
                    let start = from.from(band * BAND, 0).offset + matrix * from.batch_stride;
                    vectorized_floats(
                        #[inline(always)]
                        || widen(&data[start..], from, depth, out),
                    );
                });
            });
        })?;
        let lines: &[f64] = view(&values)?;
        let share = TASK.div_ceil(depth);
        let of_task = |task: usize| lines[task * share * depth..].chunks(depth);
        let sizes = heap.overwrite(count, |out: &mut [[f64; 2]]| {
            in_parallel_chunks(out, share, share * depth, &|task, out| {
                vectorized_floats(
                    #[inline(always)]
                    || {
                        for (out, line) in out.iter_mut().zip(of_task(task)) {
                            *out = sizes_of(line);
                        }
                    },
                );
            });
        })?;
        let marks = heap.overwrite(count * words, |out: &mut [u64]| {
            in_parallel_chunks(out, share * words, share * depth, &|task, out| {
                vectorized_floats(
                    #[inline(always)]
                    || {
                        for (out, line) in out.chunks_mut(words).zip(of_task(task)) {
                            mark(line, out);
                        }
                    },
                );
            });
        })?;
        Ok(Self { values, sizes, marks, batch_step })
    }
}

/// Fills `out` with rows of `depth` values, which have the strides of `from`.
#[inline(always)]
fn widen(data: &[f32], from: Matrix<'_>, depth: usize, out: &mut [f64]) {
    if from.col_stride == 1 {
        for (row, out) in out.chunks_exact_mut(depth).enumerate() {
            out.iter_mut()
                .zip(&data[row * from.row_stride..])
                .for_each(|(out, &x)| *out = x.into());
        }
        return;
    }
    for first in (0..depth).step_by(BAND) {
        for (row, out) in out.chunks_exact_mut(depth).enumerate() {
            for (col, out) in (first..first + BAND).zip(&mut out[first..]) {
                *out = data[row * from.row_stride + col * from.col_stride].into();
            }
        }
    }
}

/// The norm of a line, and its span: the norm over the lowest bit that any value has.
#[inline(always)]
fn sizes_of(line: &[f64]) -> [f64; 2] {
    let (mut squares, mut grains) = ([0.0; LANES], [f64::INFINITY; LANES]);
    for run in line.chunks(LANES) {
        for ((square, grain), &x) in squares.iter_mut().zip(&mut grains).zip(run) {
            *square = x.mul_add(x, *square);
            let bits = x.abs().to_bits();
            let without_lowest = if bits & FRACTION == 0 { 0 } else { bits & bits.wrapping_sub(1) };
            let lowest = x.abs() - f64::from_bits(without_lowest);
            *grain = if lowest != 0.0 && lowest < *grain { lowest } else { *grain };
        }
    }
    let norm = squares.iter().sum::<f64>().sqrt();
    [norm, norm / grains.into_iter().fold(f64::INFINITY, f64::min)]
}

/// Writes a bit for each value that is not 0.
#[inline(always)]
fn mark(line: &[f64], out: &mut [u64]) {
    for (word, run) in out.iter_mut().zip(line.chunks(64)) {
        *word = run.iter().enumerate().fold(0, |word, (bit, &x)| word | u64::from(x != 0.0) << bit);
    }
}

/// The `f32` that every number within `doubt` of `sum` rounds to, or a NaN if there is none.
#[inline(always)]
fn decided(sum: f64, doubt: f64) -> f32 {
    let (below, above) = ((sum - doubt) as f32, (sum + doubt) as f32);
    if below.to_bits() == above.to_bits() { above } else { f32::NAN }
}

/// The rounded dot product of two finite lines, whose norms have the product `size`.
#[inline(always)]
fn summed_again(a: &[f64], b: &[f64], size: f64) -> f32 {
    let (mut sums, mut errors) = ([0.0; LANES], [0.0; LANES]);
    let ((a_runs, a_rest), (b_runs, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    for (a, b) in a_runs.iter().zip(b_runs) {
        for lane in 0..LANES {
            errors[lane] += absorb(&mut sums[lane], a[lane] * b[lane]);
        }
    }
    // If the compiler sees the sums taken one by one, it makes scalars of them in the loop above too.
    let (sums, errors) = std::hint::black_box((sums, errors));
    let (mut sum, mut error) = (0.0, errors.iter().sum::<f64>());
    for term in sums.into_iter().chain(a_rest.iter().zip(b_rest).map(|(a, b)| a * b)) {
        error += absorb(&mut sum, term);
    }
    // A term meets at most this many additions, and so does each of their errors.
    let steps = (a_runs.len() + 3 * LANES) as f64;
    let doubt = (steps * ROUNDING).powi(2) * size + 4.0 * ROUNDING * (sum + error).abs();
    let rounded = decided(sum + error, doubt);
    if rounded.is_nan() { summed_exactly(a, b) } else { rounded }
}

/// The same by integers: each product is added to the bin of its 32 exponents.
fn summed_exactly(a: &[f64], b: &[f64]) -> f32 {
    /// The biased exponent at which the first bin starts, below that of the least product.
    const LOWEST: u64 = 704;
    /// A bin is three pieces of this many bits, each of which an `f64` holds.
    const PIECE_BITS: u64 = 42;
    let mut bins = [0i128; 18];
    for (a, b) in a.iter().zip(b).filter(|&(a, b)| a * b != 0.0) {
        let bits = (a * b).to_bits();
        let (size, sign) = ((bits & FRACTION) as i64 + (1 << 52), bits as i64 >> 63);
        let exponent = (bits >> 52 & 0x7FF) - LOWEST;
        bins[exponent as usize / 32] += i128::from((size ^ sign) - sign) << (exponent % 32);
    }
    let mut sum = Expansion::default();
    for (exponent, bin) in (LOWEST..).step_by(32).zip(bins).filter(|&(_, bin)| bin != 0) {
        for shift in [0, PIECE_BITS, 2 * PIECE_BITS] {
            let piece = (bin.unsigned_abs() >> shift) as i64 & ((1 << PIECE_BITS) - 1);
            let unit = f64::from_bits((exponent + shift - 52) << 52);
            sum.add((bin.signum() as i64 * piece) as f64 * unit);
        }
    }
    let nearest = sum.rounded();
    sum.add(-nearest);
    // Of the two `f64`s around a sum, the odd one rounds to the same `f32` as the sum does.
    let odd = match sum.rounded() {
        rest if rest == 0.0 || nearest.to_bits() % 2 == 1 => nearest,
        rest if rest > 0.0 => nearest.next_up(),
        _ => nearest.next_down(),
    };
    odd as f32
}

/// Some [`Lines`], as they are read.
#[derive(Clone, Copy)]
struct View<'a> {
    values: &'a [f64],
    sizes: &'a [[f64; 2]],
    marks: &'a [u64],
    depth: usize,
}

impl<'a> View<'a> {
    fn new(lines: &'a Lines, depth: usize) -> Result<Self> {
        Ok(Self {
            values: view(&lines.values)?,
            sizes: view(&lines.sizes)?,
            marks: view(&lines.marks)?,
            depth,
        })
    }

    #[inline(always)]
    fn values(self, line: usize) -> &'a [f64] {
        &self.values[line * self.depth..][..self.depth]
    }

    #[inline(always)]
    fn marks(self, line: usize) -> &'a [u64] {
        let words = self.depth.div_ceil(64);
        &self.marks[line * words..][..words]
    }
}

/// Rounds the `sums` of line `row` of `a` with the lines of `b` from `first` on.
#[inline(always)]
fn round_row(a: View<'_>, row: usize, b: View<'_>, first: usize, sums: &[f64], out: &mut [f32]) {
    // Each end of the bound is rounded too.
    let steps = (a.depth.min(MATMUL_BLOCK) + a.depth.div_ceil(MATMUL_BLOCK) + 2) as f64;
    let ([norm, span], mut is_open) = (a.sizes[row], false);
    for ((out, &sum), &[other_norm, other_span]) in out.iter_mut().zip(sums).zip(&b.sizes[first..])
    {
        let is_exact = span * other_span < EXACT_SPAN;
        *out = decided(sum, if is_exact { 0.0 } else { steps * ROUNDING * norm * other_norm });
        is_open |= out.is_nan();
    }
    if !is_open {
        return;
    }
    for (col, (out, &sum)) in (first..).zip(out.iter_mut().zip(sums)) {
        if !out.is_nan() {
            continue;
        }
        let overlap = a.marks(row).iter().zip(b.marks(col)).map(|(a, b)| a & b);
        // A sum that is not finite is right as it is, and so is one whose terms are all 0.
        *out = if !sum.is_finite() || (sum == 0.0 && overlap.fold(0, |any, word| any | word) == 0) {
            (sum as f32).canonical()
        } else {
            summed_again(a.values(row), b.values(col), norm * b.sizes[col][0])
        };
    }
}

pub fn multiply(heap: &Arc<Heap>, job: &Matmul<'_>) -> Result<Buffer> {
    let &Matmul { batch, m, n, k, .. } = job;
    let rows = Lines::new(heap, job.a, [batch, m, k])?;
    let cols = Lines::new(heap, job.b.transposed(), [batch, n, k])?;
    let [a, b] = [&rows, &cols].map(|lines| Matrix {
        buffer: &lines.values,
        offset: 0,
        batch_stride: lines.batch_step * k,
        row_stride: k,
        col_stride: 1,
    });
    let product = super::matmul::<f64>(heap, &Matmul { a, b: b.transposed(), batch, m, n, k })?;

    let (sums, a, b) = (view::<f64>(&product)?, View::new(&rows, k)?, View::new(&cols, k)?);
    heap.overwrite(batch * m * n, |out: &mut [f32]| {
        in_parallel_chunks(out, BAND * n, BAND * n * k.div_ceil(BAND), &|band, out| {
            vectorized_floats(
                #[inline(always)]
                || {
                    for (number, out) in (band * BAND..).zip(out.chunks_mut(n)) {
                        let (matrix, row) = (number / m, number % m);
                        let (row, first) =
                            (matrix * rows.batch_step + row, matrix * cols.batch_step);
                        round_row(a, row, b, first, &sums[number * n..][..n], out);
                    }
                },
            );
        });
    })
}
