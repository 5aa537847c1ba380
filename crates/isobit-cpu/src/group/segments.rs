//! Folds of segments. Tasks get about as many elements each, and share a segment that is very long.

use std::ops::Range;

use bytemuck::cast_slice_mut;
use isobit_core::job::{Ending, GroupFold, ReduceSegments};
use isobit_core::{Buffer, NAN_F32, NAN_F64, Result, Width, float_mode};
use rayon::prelude::*;

use super::float_sum::{ExactDot, ExactF32, ExactF64};
use super::segment_folds::{Cuts, Exact, InLanes, SegmentFolds};
use crate::fold::{Dot, Element, FirstLargest, Largest, SumF32, SumF64, Total};
use crate::interpret::{Compiled, Evaluator, Wanted};
use crate::long_sum::Expansion;
use crate::memory::{view, view_mut};
use crate::tasks::{TASK, task_count};
use crate::walk::Block;

/// The most lines in a batch. Their folds stay in the first cache level.
const BATCH_LINES: usize = 512;
/// The most elements in a batch of several segments. One open result has them all folded again.
const BATCH_ELEMENTS: usize = 1 << 14;
/// Each part of a shared segment has folds of its own, so it needs this many rows.
const FEWEST_ROWS: usize = 256;

/// Makes the folds of no lines.
type Start = fn() -> Box<dyn SegmentFolds>;

/// The width in which a fold takes its elements.
fn width_of_elements(job: &ReduceSegments<'_>) -> Width {
    match (job.fold, job.source.program().result_words()) {
        (GroupFold::SumF32, _) | (GroupFold::Max | GroupFold::ArgMax, 1) => Width::Word,
        _ => Width::Pair,
    }
}

/// The ways to make a fold, in the order in which they are tried. The last decides every result.
fn attempts(job: &ReduceSegments<'_>) -> &'static [Start] {
    let are_words = width_of_elements(job) == Width::Word;
    match job.fold {
        GroupFold::Max if are_words => &[InLanes::<Largest, u32>::start],
        GroupFold::ArgMax if are_words => &[InLanes::<FirstLargest, u32>::start],
        GroupFold::Add => &[InLanes::<Total, u64>::start],
        GroupFold::Max => &[InLanes::<Largest, u64>::start],
        GroupFold::ArgMax => &[InLanes::<FirstLargest, u64>::start],
        GroupFold::SumF32 => &[InLanes::<SumF32, u32>::start, Exact::<ExactF32>::start],
        GroupFold::SumF64 => &[InLanes::<SumF64, u64>::start, Exact::<ExactF64>::start],
        GroupFold::Dot => &[InLanes::<Dot, u64>::start, Exact::<ExactDot>::start],
        GroupFold::DotF64 => &[InLanes::start_dot, Exact::<Expansion>::start],
    }
}

/// Results that are neighbours, and are made together: those of whole segments, or of some columns of one.
struct Batch {
    segments: Range<usize>,
    columns: Range<usize>,
}

impl Batch {
    fn lines(&self) -> usize {
        self.segments.len() * self.columns.len()
    }
}

struct Folder<'a> {
    job: &'a ReduceSegments<'a>,
    compiled: Compiled<'a>,
    offsets: &'a [u32],
}

/// What a task keeps from one batch to the next.
struct Space<'a> {
    evaluator: Evaluator<'a>,
    folds: Vec<(Start, Box<dyn SegmentFolds>)>,
    /// Each line's old result, divisor and new result. The first two are empty unless the ending has them.
    old: Vec<u64>,
    divisors: Vec<u32>,
    results: Vec<u64>,
}

impl Folder<'_> {
    fn rows_of(&self, segments: Range<usize>) -> Range<usize> {
        let end = (self.offsets[segments.end] as usize).min(self.job.rows);
        (self.offsets[segments.start] as usize).min(end)..end
    }

    /// Sets `folds` to those of these rows of a batch.
    fn take(
        &self,
        evaluator: &mut Evaluator<'_>,
        batch: &Batch,
        rows: Range<usize>,
        folds: &mut dyn SegmentFolds,
    ) {
        folds.reset(batch.lines());
        let (columns, cols) = (self.job.columns, batch.columns.len());
        // A block is a range of the source, so it has one row of a band, or several whole ones.
        let block_rows = if cols < columns { 1 } else { self.compiled.block() / cols };
        let offsets = &self.offsets[batch.segments.start..=batch.segments.end];
        for first in rows.clone().step_by(block_rows) {
            let rows = first..rows.end.min(first + block_rows);
            let start = first * columns + batch.columns.start;
            evaluator.evaluate(Block::linear(start, rows.len() * cols), &[]);
            let ended = offsets[1..].partition_point(|&end| end as usize <= rows.start);
            let later = &offsets[ended..offsets.len() - 1];
            let begun = later.partition_point(|&start| (start as usize) < rows.end);
            let offsets = &offsets[ended..=ended + begun];
            folds.take(evaluator, &Cuts { offsets, first_line: ended * cols, rows, cols });
        }
    }

    /// As `take` for all rows, with a task for each part of them.
    fn take_in_parts(&self, batch: &Batch, parts: usize, start: Start, all: &mut dyn SegmentFolds) {
        let rows = self.rows_of(batch.segments.clone());
        let share = rows.len().div_ceil(parts);
        let folds_of = |part: usize| {
            let (first, mut folds) = (rows.start + part * share, start());
            let own = first..rows.end.min(first + share);
            self.take(&mut self.compiled.evaluator(), batch, own, &mut *folds);
            folds
        };
        let parts: Vec<_> = (0..rows.len().div_ceil(share)).into_par_iter().map(folds_of).collect();
        all.reset(batch.lines());
        float_mode::with_default(|| parts.iter().for_each(|part| all.append(&**part)));
    }

    /// Stores the results of a batch.
    fn fold_batch<R: Element>(&self, batch: &Batch, space: &mut Space<'_>, out: &mut [R]) {
        let Space { evaluator, folds, old, divisors, results } = space;
        let (ending, cols) = (self.job.ending, batch.columns.len());
        let offsets = &self.offsets[batch.segments.start..=batch.segments.end];
        let lengths = offsets.windows(2).map(|ends| ends[1].saturating_sub(ends[0]));
        old.clear();
        divisors.clear();
        match ending {
            Ending::Total => {}
            Ending::Mean if cols == 1 => divisors.extend(lengths.clone().map(|len| len.max(1))),
            Ending::Mean => {
                divisors
                    .extend(lengths.clone().flat_map(|len| std::iter::repeat_n(len.max(1), cols)));
            }
            Ending::Onto => old.extend(out.iter().map(|&bits| bits.into())),
        }

        let rows = self.rows_of(batch.segments.clone());
        results.resize(out.len(), 0);
        for (start, folds) in folds {
            match task_count(rows.len() * cols).min(rows.len() / FEWEST_ROWS) {
                0 | 1 => self.take(evaluator, batch, rows.clone(), &mut **folds),
                parts => self.take_in_parts(batch, parts, *start, &mut **folds),
            }
            let is_decided = float_mode::with_default(|| {
                folds.take_each(old);
                folds.finish(divisors, results)
            });
            if is_decided {
                break;
            }
        }

        if ending != Ending::Total {
            let nan = if size_of::<R>() == 4 { NAN_F32.into() } else { NAN_F64 };
            for (segment, _) in lengths.enumerate().filter(|&(_, len)| len == 0) {
                let lines = segment * cols..(segment + 1) * cols;
                lines.for_each(|line| results[line] = old.get(line).copied().unwrap_or(nan));
            }
        }
        out.iter_mut().zip(results).for_each(|(out, bits)| *out = R::truncated(*bits));
    }

    /// Stores the results of the segments from `first` on.
    fn fold_segments<R: Element>(&self, mut first: usize, mut out: &mut [R]) {
        let columns = self.job.columns;
        let band = columns.div_ceil(columns.div_ceil(self.compiled.block()));
        let most_segments = if band < columns { 1 } else { (BATCH_LINES / columns).max(1) };
        let mut space = Space {
            evaluator: self.compiled.evaluator(),
            folds: attempts(self.job).iter().map(|&start| (start, start())).collect(),
            old: Vec::new(),
            divisors: Vec::new(),
            results: Vec::new(),
        };
        while !out.is_empty() {
            let ends = &self.offsets[first + 1..][..most_segments.min(out.len() / columns)];
            let last_row = self.offsets[first] as usize + BATCH_ELEMENTS / columns;
            let count = ends.partition_point(|&end| end as usize <= last_row).max(1);
            for column in (0..columns).step_by(band) {
                let batch = Batch {
                    segments: first..first + count,
                    columns: column..columns.min(column + band),
                };
                let (own, rest) = out.split_at_mut(batch.lines());
                self.fold_batch(&batch, &mut space, own);
                out = rest;
            }
            first += count;
        }
    }

    /// Halves the segments from `first` on until their work is that of one task.
    fn run<R: Element>(&self, first: usize, out: &mut [R]) {
        let columns = self.job.columns;
        let count = out.len() / columns;
        let work = (self.rows_of(first..first + count).len() + count) * columns;
        if count == 1 || rayon::current_num_threads() == 1 || work < 4 * TASK {
            return self.fold_segments(first, out);
        }
        let (before, after) = out.split_at_mut(count / 2 * columns);
        rayon::join(|| self.run(first, before), || self.run(first + count / 2, after));
    }
}

pub fn reduce_segments(job: &ReduceSegments<'_>, results: &mut Buffer) -> Result<()> {
    results.must_hold(job.results(), job.fold.width().bytes())?;
    let out = &mut view_mut::<u32>(results)?[..job.results() * job.fold.width().words()];
    let width = width_of_elements(job);
    let wanted = [0, 2].map(|word| Wanted { word, ..Wanted::low(width) });
    let compiled =
        Compiled::new(job.source, &wanted[..1 + usize::from(job.fold == GroupFold::DotF64)])?;
    let folder = Folder { job, compiled, offsets: view(job.offsets)? };
    match job.fold.width() {
        Width::Pair => folder.run::<u64>(0, cast_slice_mut(out)),
        Width::Word | Width::Byte => folder.run(0, out),
    }
    Ok(())
}
