//! An operand's lines as `f64`s, with what bounds the error of their products.

use std::sync::Arc;

use isobit_core::job::Matrix;
use isobit_core::{Buffer, Result};

use crate::fold::combined;
use crate::memory::{Heap, view};
use crate::tasks::{TASK, in_parallel_chunks, vectorized_floats};

/// The lines that are widened together, so that a transposed operand is read in whole cache lines.
const BAND: usize = 16;
/// So many values of each line in a band are widened before the next line's.
const STRETCH: usize = 64;
/// The sums that run side by side.
const LANES: usize = 16;

/// The rows of `a` or the columns of `b`, in each different matrix of the batch.
pub struct Lines {
    /// Each line as `f64`s.
    pub values: Buffer,
    /// The [`Measure::sizes`] of each line.
    sizes: Buffer,
    /// For each line, a bit for each value that is not 0.
    marks: Buffer,
    /// The lines from one matrix to the next.
    pub batch_step: usize,
}

impl Lines {
    /// The rows of `batch` matrices of `rows x depth`.
    pub fn new(
        heap: &Arc<Heap>,
        from: Matrix<'_>,
        [batch, rows, depth]: [usize; 3],
    ) -> Result<Self> {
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
    for first in (0..depth).step_by(STRETCH) {
        for (row, out) in out.chunks_exact_mut(depth).enumerate() {
            let out = &mut out[first..depth.min(first + STRETCH)];
            let data = &data[row * from.row_stride + first * from.col_stride..];
            let (groups, rest) = out.as_chunks_mut::<4>();
            let read = |col: usize| data[col * from.col_stride];
            for (col, group) in (0..).step_by(4).zip(&mut *groups) {
                *group = [read(col), read(col + 1), read(col + 2), read(col + 3)].map(f64::from);
            }
            for (col, out) in (4 * groups.len()..).zip(rest) {
                *out = read(col).into();
            }
        }
    }
}

/// One less than the bits of the largest power of two that divides `x`. That of 0 is the largest
/// word.
#[inline(always)]
pub fn below_grain(x: f32) -> u32 {
    const FRACTION: u32 = (1 << 23) - 1;
    let bits = x.abs().to_bits();
    let without_lowest = if bits & FRACTION == 0 { 0 } else { bits & bits.wrapping_sub(1) };
    (x.abs() - f32::from_bits(without_lowest)).to_bits().wrapping_sub(1)
}

/// What is known of the values of a line so far.
#[derive(Clone, Copy)]
pub struct Measure {
    pub squares: f64,
    /// One less than the bits of the largest power of two that divides them all.
    pub below_grain: u32,
}

impl Measure {
    pub const EMPTY: Self = Self { squares: 0.0, below_grain: u32::MAX };

    #[inline(always)]
    pub fn with(self, x: f32) -> Self {
        let squares = f64::from(x) * f64::from(x);
        self.merged(Self { squares, below_grain: below_grain(x) })
    }

    /// A bound on the norm, and the span: that bound over the lowest bit that any value has.
    #[inline(always)]
    pub fn sizes(self) -> [f64; 2] {
        const ONE: u64 = 1f64.to_bits();
        // Halving the bits gives a tangent of the square root, which is at most 7% above it.
        let root = f64::from_bits(self.squares.to_bits().wrapping_add(ONE) >> 1);
        let norm = if self.squares == 0.0 { 0.0 } else { root };
        let grain = f64::from(f32::from_bits(self.below_grain.wrapping_add(1)));
        [norm, norm * f64::from_bits((2 * ONE).wrapping_sub(grain.to_bits()))]
    }

    /// That of the values of both.
    #[inline(always)]
    pub fn merged(self, other: Self) -> Self {
        let below_grain = self.below_grain.min(other.below_grain);
        Self { squares: self.squares + other.squares, below_grain }
    }
}

#[inline(always)]
fn sizes_of(line: &[f64]) -> [f64; 2] {
    let (runs, rest) = line.as_chunks::<LANES>();
    let mut all = rest.iter().fold(Measure::EMPTY, |measure, &x| measure.with(x as f32));
    if runs.is_empty() {
        return all.sizes();
    }
    let (mut squares, mut below_grains) = ([0.0; LANES], [u32::MAX; LANES]);
    for run in runs {
        for lane in 0..LANES {
            let own = Measure { squares: squares[lane], below_grain: below_grains[lane] };
            Measure { squares: squares[lane], below_grain: below_grains[lane] } =
                own.with(run[lane] as f32);
        }
    }
    // If the compiler sees how the lanes are combined, it makes scalars of them in the loop above too.
    let (squares, below_grains) = std::hint::black_box((squares, below_grains));
    all.squares += combined(squares);
    all.below_grain = below_grains.into_iter().fold(all.below_grain, u32::min);
    all.sizes()
}

/// Writes a bit for each value that is not 0.
#[inline(always)]
pub fn mark(line: &[f64], out: &mut [u64]) {
    for (word, run) in out.iter_mut().zip(line.chunks(64)) {
        *word = run.iter().enumerate().fold(0, |word, (bit, &x)| word | u64::from(x != 0.0) << bit);
    }
}

/// One line, as it is read.
#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub values: &'a [f64],
    pub marks: &'a [u64],
    pub norm: f64,
}

/// Some [`Lines`], as they are read.
#[derive(Clone, Copy)]
pub struct View<'a> {
    values: &'a [f64],
    pub sizes: &'a [[f64; 2]],
    marks: &'a [u64],
    pub depth: usize,
}

impl<'a> View<'a> {
    pub fn new(lines: &'a Lines, depth: usize) -> Result<Self> {
        Ok(Self {
            values: view(&lines.values)?,
            sizes: view(&lines.sizes)?,
            marks: view(&lines.marks)?,
            depth,
        })
    }

    #[inline(always)]
    pub fn values_of(self, number: usize) -> &'a [f64] {
        &self.values[number * self.depth..][..self.depth]
    }

    #[inline(always)]
    pub fn line(self, number: usize) -> Line<'a> {
        let words = self.depth.div_ceil(64);
        Line {
            values: self.values_of(number),
            marks: &self.marks[number * words..][..words],
            norm: self.sizes[number][0],
        }
    }
}
