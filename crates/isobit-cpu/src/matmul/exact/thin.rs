//! An exact product with a short side. The lines of the other operand are SIMD lanes, and are widened a tile at a time.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::cast_slice_mut;
use isobit_core::job::Matmul;
use isobit_core::{Buffer, Result, float_mode};
use pulp::{Arch, Simd, WithSimd};

use super::NARROW;
use super::lines::{Line, Lines, Measure, View, below_grain, mark};
use super::rounding::{doubt, ends, rounded, settled};
use super::tile::{Across, LANES, add_tile, gather};
use crate::matmul::block::{Side, column_strips};
use crate::memory::{Heap, view};
use crate::tasks::in_parallel_chunks;

/// A few long lines take fewer lanes, and each then has this many of its steps side by side.
const FOLD: usize = 4;
/// The terms of each line in a tile, which stays in the first cache level.
const DEPTH: usize = 64;
/// Lines up to this depth are first rounded by their norms alone.
const QUICK_DEPTH: usize = 256;
/// Where that fails, the band and those after it, so many in all, measure their grains.
const CAREFUL_BANDS: usize = 16;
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
    // So are two long sums, which would leave most lanes idle.
    if m * n <= 2 && k >= 2 * DEPTH {
        return false;
    }
    // Threads do not share a line, which the other kernels can do.
    let has_work_for_all = batch * long.div_ceil(LANES) >= rayon::current_num_threads();
    let is_brief = (m * n).saturating_mul(k) <= TASK_TERMS;
    if long < LANES / FOLD {
        return long > 1 && k >= DEPTH && (has_work_for_all || is_brief);
    }
    short <= MOST_LINES && (has_work_for_all || is_brief || short <= NARROW)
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

/// The space of a task.
struct Band {
    gathered: Vec<[f32; LANES]>,
    tile: Vec<Across<f64>>,
    /// For each short line, its sums with the band's lines, and their roundings.
    sums: Vec<Across<f64>>,
    results: Vec<Across<f32>>,
    /// The fields of each line's [`Measure`].
    squares: [f64; LANES],
    below_grains: [u32; LANES],
    /// Whether the grains are measured. Only data of few bits has a use for them.
    has_grains: bool,
}

impl Band {
    #[inline(always)]
    fn measure(&self, lane: usize) -> Measure {
        Measure { squares: self.squares[lane], below_grain: self.below_grains[lane] }
    }
}

impl Task<'_, '_, '_> {
    /// Takes these steps of the `count` long lines from `first` on, in `WIDTH` lanes each. The
    /// steps fill whole rows of a tile.
    #[inline(always)]
    fn add_steps<S: Simd, const WIDTH: usize>(
        &self,
        simd: S,
        (first, count): (usize, usize),
        steps: Range<usize>,
        band: &mut Band,
    ) {
        let (mut squares, mut below_grains) = (band.squares, band.below_grains);
        for start in steps.clone().step_by(DEPTH * LANES / WIDTH) {
            let end = steps.end.min(start + DEPTH * LANES / WIDTH);
            let rows = (end - start) * WIDTH / LANES;
            let gathered = cast_slice_mut::<_, f32>(&mut band.gathered[..rows]);
            gather::<WIDTH>(self.long.starting_at(first, start), count, gathered.as_chunks_mut().0);
            let tile = &mut band.tile[..rows];
            for (Across(wide), values) in tile.iter_mut().zip(&band.gathered) {
                for lane in 0..LANES {
                    wide[lane] = values[lane].into();
                    squares[lane] += wide[lane] * wide[lane];
                }
            }
            if band.has_grains {
                for values in &band.gathered[..rows] {
                    for lane in 0..LANES {
                        below_grains[lane] = below_grains[lane].min(below_grain(values[lane]));
                    }
                }
            }
            let terms = |line: usize| &self.short.values_of(line)[start..end];
            for (line, sums) in (self.first_short..).step_by(3).zip(band.sums.chunks_mut(3)) {
                match sums.len() {
                    1 => add_tile::<S, 1, WIDTH>(simd, tile, [terms(line)], sums),
                    2 => add_tile::<S, 2, WIDTH>(simd, tile, [terms(line), terms(line + 1)], sums),
                    _ => {
                        let lines = [terms(line), terms(line + 1), terms(line + 2)];
                        add_tile::<S, 3, WIDTH>(simd, tile, lines, sums);
                    }
                }
            }
        }
        (band.squares, band.below_grains) = (squares, below_grains);
    }

    /// Makes the sums and the measures of the `count` long lines from `first` on.
    #[inline(always)]
    fn sum<S: Simd>(&self, simd: S, first: usize, count: usize, band: &mut Band) {
        const WIDTH: usize = LANES / FOLD;
        (band.squares, band.below_grains) = ([0.0; LANES], [Measure::EMPTY.below_grain; LANES]);
        band.sums.fill(Across([0.0; LANES]));
        let (depth, mut done) = (self.short.depth, 0);
        if count <= WIDTH && depth >= DEPTH {
            done = depth - depth % FOLD;
            self.add_steps::<S, WIDTH>(simd, (first, count), 0..done, band);
            for lane in WIDTH..LANES {
                let own = lane % WIDTH;
                Measure { squares: band.squares[own], below_grain: band.below_grains[own] } =
                    band.measure(own).merged(band.measure(lane));
            }
            for Across(sums) in &mut band.sums {
                let [own, others @ ..] = sums.as_chunks_mut::<WIDTH>().0 else { continue };
                for other in others {
                    own.iter_mut().zip(other).for_each(|(own, other)| *own += *other);
                }
            }
        }
        self.add_steps::<S, LANES>(simd, (first, count), done..depth, band);
    }

    /// The most additions that a term meets.
    fn additions(&self) -> usize {
        self.short.depth.min(DEPTH) + self.short.depth.div_ceil(DEPTH) + FOLD
    }

    /// Rounds the sums of `count` lines with no regard to their grains. It says whether all were
    /// decided.
    #[inline(always)]
    fn round_by_norms(&self, count: usize, band: &mut Band) -> bool {
        let (mut doubts, mut differences) = ([0.0; LANES], [0; LANES]);
        for (lane, own) in doubts.iter_mut().enumerate() {
            *own = doubt(self.additions(), band.measure(lane).sizes()[0]);
        }
        let lines =
            band.results.iter_mut().zip(&band.sums).zip(&self.short.sizes[self.first_short..]);
        for ((Across(results), Across(sums)), &[norm, _]) in lines {
            for lane in 0..LANES {
                let [below, above] = ends(sums[lane], doubts[lane] * norm);
                results[lane] = above;
                differences[lane] |= (below - above).to_bits() | below.to_bits() ^ above.to_bits();
            }
        }
        differences == [0; LANES] || differences[..count].iter().all(|&bits| bits == 0)
    }

    /// Rounds the sums of those lines.
    #[inline(always)]
    fn round(&self, first: usize, count: usize, band: &mut Band) {
        let depth = self.short.depth;
        let additions = self.additions();
        let (mut norms, mut spans, mut are_open) = ([0.0; LANES], [0.0; LANES], [0u32; LANES]);
        for lane in 0..LANES {
            [norms[lane], spans[lane]] = band.measure(lane).sizes();
        }
        let lines =
            band.results.iter_mut().zip(&band.sums).zip(&self.short.sizes[self.first_short..]);
        for ((Across(results), Across(sums)), &sizes) in lines {
            for lane in 0..LANES {
                let own_sizes = [norms[lane], spans[lane]];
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
            let own = Line { values: &values, marks: &marks, norm: norms[lane] };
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
                Results::Columns(rows) => match rows[line][first..][..count].first_chunk_mut() {
                    Some(whole) => *whole = *results,
                    None => rows[line][first..][..count].copy_from_slice(&results[..count]),
                },
                Results::Rows(out) => {
                    let rows = out[first * self.short_count..].chunks_exact_mut(self.short_count);
                    rows.zip(&results[..count]).for_each(|(row, &result)| row[line] = result);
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
            gathered: vec![[0.0; LANES]; depth],
            tile: vec![Across([0.0; LANES]); depth],
            sums: vec![Across([0.0; LANES]); self.short_count],
            results: vec![Across([0.0; LANES]); self.short_count],
            squares: [0.0; LANES],
            below_grains: [0; LANES],
            has_grains: false,
        };
        // A deep line is too much work to sum twice, and is likelier to be left open.
        let mut careful_bands = if self.short.depth > QUICK_DEPTH { usize::MAX } else { 0 };
        let mut first = 0;
        while first < self.count {
            let left = self.count - first;
            let is_folded = left <= LANES / 2 && self.short.depth >= DEPTH;
            let count = left.min(if is_folded { LANES / FOLD } else { LANES });
            band.has_grains = careful_bands > 0;
            self.sum(simd, first, count, &mut band);
            if band.has_grains {
                self.round(first, count, &mut band);
                careful_bands -= 1;
            } else if !self.round_by_norms(count, &mut band) {
                careful_bands = CAREFUL_BANDS;
                continue;
            }
            self.store(first, count, &band);
            first += count;
        }
    }
}

pub fn multiply(heap: &Arc<Heap>, job: &Matmul<'_>) -> Result<Buffer> {
    let &Matmul { a, b, batch, m, n, k } = job;
    // Of two short sides, the one whose lines are neighbours in memory is quicker to put in lanes.
    let is_by_layout = m.max(n) <= LANES / 2 && (a.row_stride == 1) != (b.col_stride == 1);
    let are_rows_long = if is_by_layout && m.min(n) > 1 { a.row_stride == 1 } else { m >= n };
    let (long, short, short_count) =
        if are_rows_long { (a, b.transposed(), n) } else { (b.transposed(), a, m) };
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
            if are_rows_long {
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
