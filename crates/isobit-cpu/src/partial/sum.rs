//! Sums of floats in `N` lanes. One pass finds the places of their bits, and another cuts each
//! float into an integer for each lane.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use bytemuck::{cast_slice, cast_slice_mut};
use isobit_core::job::{Fold, LaneSums, SumInLanes};
use isobit_core::{Buffer, Result};

use crate::fold::{
    FloatBits, LONG, NARROW, Rows, Splitter, WIDEST_PIECE, gather_column, places_of, side_by_side,
};
use crate::interpret::{Compiled, Wanted};
use crate::lines::Lines;
use crate::memory::{Heap, copy};
use crate::scratch::Scratch;
use crate::tasks::{in_parallel, vectorized_floats};

/// One thread's sums, for one bundle of lines at a time.
struct Sums<V, const N: usize> {
    /// That of each lane, from the lowest up.
    splitters: [Splitter; N],
    /// For each lane, its sum in each line.
    lanes: [Scratch; N],
    /// Elements that have been rearranged.
    gathered: Vec<V>,
}

/// What a float adds to each lane.
#[inline(always)]
fn counts<const N: usize>(splitters: &[Splitter; N], mut rest: f64) -> [u64; N] {
    let mut counts = [0; N];
    for lane in (0..N).rev() {
        counts[lane] = splitters[lane].count(rest);
        rest -= splitters[lane].piece(rest);
    }
    counts
}

/// The sum of a run in each lane.
#[inline(always)]
fn sum_of_run<V: FloatBits, const N: usize>(splitters: [Splitter; N], run: &[V]) -> [u64; N] {
    let mut sums = [0u64; N];
    for value in run {
        let counts = counts(&splitters, value.value());
        for lane in 0..N {
            sums[lane] = sums[lane].wrapping_add(counts[lane]);
        }
    }
    sums
}

/// Adds one element to each line from `first` on.
#[inline(always)]
fn add_row<V: FloatBits, const N: usize>(
    splitters: [Splitter; N],
    row: &[V],
    first: usize,
    lanes: &mut [&mut [u64]; N],
) {
    let lanes = lanes.each_mut().map(|lane| &mut lane[first..][..row.len()]);
    for (col, value) in row.iter().enumerate() {
        let counts = counts(&splitters, value.value());
        for lane in 0..N {
            lanes[lane][col] = lanes[lane][col].wrapping_add(counts[lane]);
        }
    }
}

/// Adds `W` columns of a group, from `col` on, to the lines from `line` on.
#[inline(always)]
fn add_columns<V: FloatBits, const N: usize, const W: usize>(
    splitters: [Splitter; N],
    (group, cols): (&[V], usize),
    (col, line): (usize, usize),
    lanes: &mut [&mut [u64]; N],
) {
    let mut sums = [[0u64; W]; N];
    for lane in 0..N {
        sums[lane].copy_from_slice(&lanes[lane][line..][..W]);
    }
    let mut start = col;
    while let Some(values) = group.get(start..start + W) {
        let mut rests = [0.0; W];
        for at in 0..W {
            rests[at] = values[at].value();
        }
        for lane in (0..N).rev() {
            for at in 0..W {
                sums[lane][at] = sums[lane][at].wrapping_add(splitters[lane].count(rests[at]));
                rests[at] -= splitters[lane].piece(rests[at]);
            }
        }
        start += cols;
    }
    for lane in 0..N {
        lanes[lane][line..][..W].copy_from_slice(&sums[lane]);
    }
}

impl<V: FloatBits, const N: usize> Sums<V, N> {
    /// Takes the next rows of every line.
    #[inline(always)]
    fn take(&mut self, Rows { elements, rows, mut cols, .. }: Rows<'_>) {
        let (mut values, splitters): (&[V], _) = (cast_slice(elements), self.splitters);
        let mut lanes: [&mut [u64]; N] =
            self.lanes.each_mut().map(|lane| cast_slice_mut(lane.words_mut()));
        if cols < NARROW && rows >= LONG {
            for (number, group) in values.chunks_exact(rows * cols).enumerate() {
                for col in 0..cols {
                    let sums =
                        sum_of_run(splitters, gather_column(group, col, cols, &mut self.gathered));
                    for (lane, sum) in lanes.iter_mut().zip(sums) {
                        lane[number * cols + col] = lane[number * cols + col].wrapping_add(sum);
                    }
                }
            }
            return;
        }
        if cols < NARROW {
            side_by_side(values, rows, cols, &mut self.gathered);
            (values, cols) = (&self.gathered, values.len() / rows);
        }
        for (first, group) in (0..).step_by(cols).zip(values.chunks_exact(rows * cols)) {
            if rows == 1 {
                add_row(splitters, group, first, &mut lanes);
                continue;
            }
            let whole = cols - cols % NARROW;
            for col in (0..whole).step_by(NARROW) {
                add_columns::<V, N, NARROW>(
                    splitters,
                    (group, cols),
                    (col, first + col),
                    &mut lanes,
                );
            }
            for col in whole..cols {
                add_columns::<V, N, 1>(splitters, (group, cols), (col, first + col), &mut lanes);
            }
        }
    }
}

/// `N` lanes, each with a sum for each line. They are `width` apart.
fn sum_lines<V: FloatBits, const N: usize>(
    heap: &Arc<Heap>,
    lines: &Lines<'_>,
    places: &Range<i32>,
    width: u32,
) -> Result<Buffer> {
    let splitter = |lane: usize| Splitter::at(places.start + (lane as u32 * width) as i32);
    let (parts, columns) = (lines.parts(), lines.axis.lines());
    let most_lines = lines.bundle_size() / lines.axis.len;
    heap.overwrite(N.saturating_mul(columns), |out: &mut [u64]| {
        if parts.len() > 1 {
            out.fill(0);
        }
        let (out, size) = (Mutex::new(out), lines.bundle_size().div_ceil(parts.len()));
        in_parallel(lines.bundle_count() * parts.len(), size, &|tasks| {
            let mut evaluator = lines.compiled.evaluator();
            let mut sums = Sums::<V, N> {
                splitters: std::array::from_fn(splitter),
                lanes: std::array::from_fn(|_| Scratch::new(2 * most_lines)),
                gathered: Vec::new(),
            };
            for task in tasks {
                let (bundle, rows) = (lines.bundle(task / parts.len()), &parts[task % parts.len()]);
                for lane in &mut sums.lanes {
                    lane.words_mut().fill(0);
                }
                lines.each_block(&mut evaluator, bundle, rows.clone(), &mut |_, block| {
                    vectorized_floats(
                        #[inline(always)]
                        || sums.take(block),
                    );
                    true
                });
                let mut out = out.lock().unwrap_or_else(PoisonError::into_inner);
                for (lane, row) in sums.lanes.iter().zip(out.chunks_mut(columns)) {
                    let lane: &[u64] = &cast_slice(lane.words())[..bundle.lines()];
                    let totals = &mut row[lines.first_line(bundle)..][..lane.len()];
                    if parts.len() == 1 {
                        copy(totals, lane);
                        continue;
                    }
                    let totals = totals.iter_mut().zip(lane);
                    totals.for_each(|(total, &sum)| *total = total.wrapping_add(sum));
                }
            }
        });
    })
}

fn sum_floats<V: FloatBits>(
    heap: &Arc<Heap>,
    job: &SumInLanes<'_>,
    fold: Fold,
) -> Result<Option<LaneSums>> {
    let lines = Lines::new(job.source, job.axis, fold, false)?;
    let floats = Compiled::new(job.source, &[Wanted::low(lines.method.width)])?;
    let Some(places) = places_of::<V>(&floats, job.source.len()) else { return Ok(None) };
    // A count may be the whole power of its width, and a lane must stay under 2^62.
    let widest = WIDEST_PIECE.min(61 - job.axis.len.next_power_of_two().ilog2());
    let count = places.len().div_ceil(widest as usize).max(1);
    // Narrow lanes are rounded sooner.
    let width = places.len().div_ceil(count).max(widest as usize / 2) as u32;
    let sum = match count {
        1 => sum_lines::<V, 1>,
        2 => sum_lines::<V, 2>,
        3 => sum_lines::<V, 3>,
        4 => sum_lines::<V, 4>,
        5 => sum_lines::<V, 5>,
        _ => return Ok(None),
    };
    let lanes = sum(heap, &lines, &places, width)?;
    Ok(Some(LaneSums { places, width, lanes }))
}

/// Declines if an element is not finite or is near to overflowing, or if the lanes are too many.
pub fn sum(heap: &Arc<Heap>, job: &SumInLanes<'_>) -> Result<Option<LaneSums>> {
    match job.source.program().result_words() {
        1 => sum_floats::<u32>(heap, job, Fold::SumF32),
        _ => sum_floats::<u64>(heap, job, Fold::SumF64),
    }
}
