//! An exact product with a short side. The lines of the other operand are SIMD lanes, and are widened a tile at a time.

use std::array;
use std::sync::Arc;

use bytemuck::{cast_slice, cast_slice_mut};
use isobit_core::job::Matmul;
use isobit_core::{Buffer, Result, float_mode};
use pulp::{Arch, Simd, WithSimd};

use super::NARROW;
use super::lines::{Line, Lines, Measure, View, mark};
use super::rounding::{rounded, settled};
use crate::matmul::block::{Side, column_strips};
use crate::memory::{Heap, view};
use crate::tasks::in_parallel_chunks;

/// The lines in a tile. They fill [`VECTORS`] of the widest vectors.
const LANES: usize = 32;
const VECTORS: usize = 4;
/// The terms of each line in a tile, which stays in the first cache level.
const DEPTH: usize = 64;
/// The longest short side for which this beats widening both operands whole.
const MOST_LINES: usize = 96;
/// About how many terms are handed to a thread at a time.
const TASK_TERMS: usize = 1 << 20;
/// A thread takes so many terms in about the time that it copies an element.
const TERMS_AN_ELEMENT: usize = 8;

pub fn suits(&Matmul { a, b, batch, m, n, k }: &Matmul<'_>) -> bool {
    let (short, long) = (m.min(n), m.max(n));
    // A vector and lines that are long runs of memory are faster as dot products.
    let step = if m >= n { a.col_stride } else { b.row_stride };
    if short == 1 && step == 1 && k >= 2 * DEPTH {
        return false;
    }
    // Threads do not share a line, which the other kernels can do.
    let has_work_for_all = batch * long.div_ceil(LANES) >= rayon::current_num_threads();
    let is_brief = (m * n).saturating_mul(k) <= TASK_TERMS;
    short <= MOST_LINES && long >= LANES / 4 && (has_work_for_all || is_brief || short <= NARROW)
}

/// The results of some long lines, with all the short ones.
enum Results<'a, 'b> {
    /// Row-major, with a row for each long line.
    Rows(&'a mut [f32]),
    /// With a row for each short line.
    Columns(&'a mut [&'b mut [f32]]),
}

/// The products of `count` lines of `long` with the `short_count` lines of `short` from `first_short` on.
struct Task<'a, 'b, 'c> {
    long: Side<'a, f32>,
    count: usize,
    short: View<'a>,
    first_short: usize,
    short_count: usize,
    results: Results<'b, 'c>,
}

/// A value for each line of a tile.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Across<T>([T; LANES]);

/// Copies the first `count` lines to a tile. The other lanes keep what they have.
#[inline(always)]
fn gather(lines: Side<'_, f32>, count: usize, tile: &mut [Across<f32>]) {
    if lines.col_stride == 1 && tile.len() >= LANES / 2 {
        for lane in 0..count {
            let line = lines.row(lane, tile.len());
            tile.iter_mut().zip(line).for_each(|(step, &x)| step.0[lane] = x);
        }
        return;
    }
    for (step, Across(out)) in tile.iter_mut().enumerate() {
        let from = lines.starting_at(0, step).data;
        if lines.row_stride == 1 {
            out[..count].copy_from_slice(&from[..count]);
            continue;
        }
        for (lane, out) in out[..count].iter_mut().enumerate() {
            *out = from[lane * lines.row_stride];
        }
    }
}

/// Adds the products of a tile with `N` short lines to their sums.
#[inline(always)]
fn add_tile<S: Simd, const N: usize>(
    simd: S,
    tile: &[Across<f64>],
    short: [&[f64]; N],
    totals: &mut [Across<f64>],
) {
    for first in (0..LANES).step_by(VECTORS * S::F64_LANES) {
        let lanes = first..first + VECTORS * S::F64_LANES;
        let mut sums = [[simd.splat_f64s(0.0); VECTORS]; N];
        for (step, Across(values)) in tile.iter().enumerate() {
            let values: &[S::f64s] = cast_slice(&values[lanes.clone()]);
            for line in 0..N {
                let factor = simd.splat_f64s(short[line][step]);
                for vector in 0..VECTORS {
                    sums[line][vector] =
                        simd.mul_add_e_f64s(values[vector], factor, sums[line][vector]);
                }
            }
        }
        for (Across(totals), sums) in totals.iter_mut().zip(sums) {
            let totals: &mut [S::f64s] = cast_slice_mut(&mut totals[lanes.clone()]);
            for (total, sum) in totals.iter_mut().zip(sums) {
                *total = simd.add_f64s(*total, sum);
            }
        }
    }
}

/// The space of a task.
struct Band {
    gathered: Vec<Across<f32>>,
    tile: Vec<Across<f64>>,
    /// For each short line, its sums with the band's lines, and their roundings.
    sums: Vec<Across<f64>>,
    results: Vec<Across<f32>>,
    norms: [f64; LANES],
    spans: [f64; LANES],
}

impl Task<'_, '_, '_> {
    /// Makes the sums and the sizes of the `count` long lines from `first` on.
    #[inline(always)]
    fn sum<S: Simd>(&self, simd: S, first: usize, count: usize, band: &mut Band) {
        let (mut squares, mut below_grains) = ([0.0; LANES], [Measure::EMPTY.below_grain; LANES]);
        band.sums.fill(Across([0.0; LANES]));
        for start in (0..self.short.depth).step_by(DEPTH) {
            let depth = DEPTH.min(self.short.depth - start);
            gather(self.long.starting_at(first, start), count, &mut band.gathered[..depth]);
            let tile = &mut band.tile[..depth];
            for (Across(wide), Across(values)) in tile.iter_mut().zip(&band.gathered) {
                for lane in 0..LANES {
                    let own = Measure { squares: squares[lane], below_grain: below_grains[lane] };
                    Measure { squares: squares[lane], below_grain: below_grains[lane] } =
                        own.with(values[lane]);
                    wide[lane] = values[lane].into();
                }
            }
            let terms = |line: usize| &self.short.line(line).values[start..start + depth];
            for (line, sums) in (self.first_short..).step_by(3).zip(band.sums.chunks_mut(3)) {
                match sums.len() {
                    1 => add_tile(simd, tile, [terms(line)], sums),
                    2 => add_tile(simd, tile, [terms(line), terms(line + 1)], sums),
                    _ => add_tile::<S, 3>(simd, tile, array::from_fn(|at| terms(line + at)), sums),
                }
            }
        }
        for lane in 0..LANES {
            let measure = Measure { squares: squares[lane], below_grain: below_grains[lane] };
            [band.norms[lane], band.spans[lane]] = measure.sizes();
        }
    }

    /// Rounds the sums of those lines.
    #[inline(always)]
    fn round(&self, first: usize, count: usize, band: &mut Band) {
        let depth = self.short.depth;
        let additions = depth.min(DEPTH) + depth.div_ceil(DEPTH);
        let mut are_open = [0u32; LANES];
        let lines =
            band.results.iter_mut().zip(&band.sums).zip(&self.short.sizes[self.first_short..]);
        for ((Across(results), Across(sums)), &sizes) in lines {
            for lane in 0..LANES {
                let own_sizes = [band.norms[lane], band.spans[lane]];
                results[lane] = rounded(sums[lane], additions, own_sizes, sizes);
                are_open[lane] |= u32::from(results[lane].is_nan());
            }
        }
        if are_open == [0; LANES] {
            return;
        }
        let (mut values, mut marks) = (Vec::new(), vec![0; depth.div_ceil(64)]);
        for lane in (0..count).filter(|&lane| are_open[lane] != 0) {
            let from = self.long.starting_at(first + lane, 0);
            values.clear();
            values.extend((0..depth).map(|step| f64::from(from.data[step * from.col_stride])));
            mark(&values, &mut marks);
            let own = Line { values: &values, marks: &marks, norm: band.norms[lane] };
            for (line, (results, sums)) in band.results.iter_mut().zip(&band.sums).enumerate() {
                if results.0[lane].is_nan() {
                    let other = self.short.line(self.first_short + line);
                    results.0[lane] = settled(sums.0[lane], own, other);
                }
            }
        }
    }

    #[inline(always)]
    fn store(&mut self, first: usize, count: usize, band: &Band) {
        for (line, Across(results)) in band.results.iter().enumerate() {
            match &mut self.results {
                Results::Columns(rows) => {
                    rows[line][first..][..count].copy_from_slice(&results[..count])
                }
                Results::Rows(out) => {
                    let rows = out[first * self.short_count..].chunks_exact_mut(self.short_count);
                    rows.zip(results).for_each(|(row, &result)| row[line] = result);
                }
            }
        }
    }

    fn run(self) {
        float_mode::with_default(|| Arch::new().dispatch(self));
    }
}

impl WithSimd for Task<'_, '_, '_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let depth = self.short.depth.min(DEPTH);
        let mut band = Band {
            gathered: vec![Across([0.0; LANES]); depth],
            tile: vec![Across([0.0; LANES]); depth],
            sums: vec![Across([0.0; LANES]); self.short_count],
            results: vec![Across([0.0; LANES]); self.short_count],
            norms: [0.0; LANES],
            spans: [0.0; LANES],
        };
        for first in (0..self.count).step_by(LANES) {
            let count = LANES.min(self.count - first);
            self.sum(simd, first, count, &mut band);
            self.round(first, count, &mut band);
            self.store(first, count, &band);
        }
    }
}

pub fn multiply(heap: &Arc<Heap>, job: &Matmul<'_>) -> Result<Buffer> {
    let &Matmul { a, b, batch, m, n, k } = job;
    let (long, short) = if m >= n { (a, b.transposed()) } else { (b.transposed(), a) };
    let short_count = m.min(n);
    let widened = Lines::new(heap, short, [batch, short_count, k])?;
    let (data, short) = (view(long.buffer)?, View::new(&widened, k)?);
    let line_terms = (short_count + TERMS_AN_ELEMENT) * k;
    let share = TASK_TERMS.div_ceil(line_terms).next_multiple_of(LANES);
    let cost = |lines: usize| lines.saturating_mul(line_terms / TERMS_AN_ELEMENT);

    heap.overwrite(batch * m * n, |out: &mut [f32]| {
        in_parallel_chunks(out, m * n, cost(m.max(n)), &|matrix, out| {
            let run = |task: usize, count: usize, results: Results<'_, '_>| {
                let long = Side::new(data, long, matrix).starting_at(task * share, 0);
                let first_short = matrix * widened.batch_step;
                Task { long, count, short, first_short, short_count, results }.run();
            };
            if m >= n {
                return in_parallel_chunks(out, share * n, cost(share), &|task, out| {
                    run(task, out.len() / n, Results::Rows(out));
                });
            }
            let mut strips = column_strips(out, n, 0..n, share);
            in_parallel_chunks(&mut strips, 1, cost(share), &|task, strip| {
                run(task, strip[0][0].len(), Results::Columns(&mut strip[0]));
            });
        });
    })
}
