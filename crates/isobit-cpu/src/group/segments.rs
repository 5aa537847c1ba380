//! Folds of segments. Tasks get about as many elements each, and share a segment that is very long.

use std::ops::Range;

use isobit_core::job::{Ending, GroupFold, ReduceSegments};
use isobit_core::{Buffer, NAN_F32, NAN_F64, Result, Width, float_mode};
use rayon::prelude::*;

use super::float_sum::{Dot, SumF32, SumF64};
use super::total::{Largest, Total, WrappingSum, load, store};
use crate::interpret::{Compiled, Evaluator, Wanted};
use crate::long_sum::Expansion;
use crate::memory::{view, view_mut};
use crate::tasks::{TASK, task_count, vectorized_floats};
use crate::walk::Block;

struct Folder<'a> {
    job: &'a ReduceSegments<'a>,
    compiled: Compiled<'a>,
    offsets: &'a [u32],
}

/// One task's elements, which it reads in ascending order.
struct Reader<'a> {
    folder: &'a Folder<'a>,
    evaluator: Evaluator<'a>,
    /// The elements that the evaluator holds.
    held: Range<usize>,
}

impl Reader<'_> {
    /// Gives `rows` to the total of each column. Their segment starts at the row `start`.
    #[inline(always)]
    fn take<T: Total>(&mut self, rows: Range<usize>, start: usize, totals: &mut [T]) {
        let Folder { job, compiled, .. } = self.folder;
        let (mut at, end) = (rows.start * job.columns, rows.end * job.columns);
        let (mut row, mut column) = (rows.start - start, 0);
        while at < end {
            if !self.held.contains(&at) {
                self.held = at..job.source.len().min(at + compiled.block());
                self.evaluator.evaluate(Block::linear(at, self.held.len()), &[]);
            }
            let run = at - self.held.start..end.min(self.held.end) - self.held.start;
            let firsts = &self.evaluator.pairs(0)[run.clone()];
            let seconds =
                if job.fold == GroupFold::DotF64 { &self.evaluator.pairs(1)[run] } else { firsts };
            at += firsts.len();
            if let [total] = totals {
                total.take_run([firsts, seconds], row);
                row += firsts.len();
                continue;
            }
            for (&first, &second) in firsts.iter().zip(seconds) {
                totals[column].take([first, second], row);
                (row, column) =
                    if column + 1 == totals.len() { (row + 1, 0) } else { (row, column + 1) };
            }
        }
    }
}

impl Folder<'_> {
    fn reader(&self) -> Reader<'_> {
        Reader { folder: self, evaluator: self.compiled.evaluator(), held: 0..0 }
    }

    fn rows_of(&self, segment: usize) -> Range<usize> {
        let end = (self.offsets[segment + 1] as usize).min(self.job.rows);
        (self.offsets[segment] as usize).min(end)..end
    }

    /// Gives the rows of one segment to `totals`, with a task for each part of them.
    #[inline(never)]
    fn take_in_parts<T: Total>(&self, rows: Range<usize>, parts: usize, totals: &mut [T]) {
        let share = rows.len().div_ceil(parts);
        let totals_of = |part: usize| {
            let first = rows.start + part * share;
            let mut own = vec![T::default(); self.job.columns];
            vectorized_floats(
                #[inline(always)]
                || self.reader().take(first..rows.end.min(first + share), rows.start, &mut own),
            );
            own
        };
        let parts: Vec<Vec<T>> =
            (0..rows.len().div_ceil(share)).into_par_iter().map(totals_of).collect();
        for part in parts {
            float_mode::with_default(|| {
                totals.iter_mut().zip(&part).for_each(|(total, own)| total.merge(own))
            });
        }
    }

    /// Stores the results of the segments from `first` on.
    #[inline(always)]
    fn fold_segments<T: Total>(&self, first: usize, out: &mut [u32]) {
        let ReduceSegments { columns, ending, .. } = *self.job;
        let (mut reader, mut totals) = (self.reader(), vec![T::default(); columns]);
        let nan = if T::WORDS == 1 { NAN_F32.into() } else { NAN_F64 };
        for (segment, out) in (first..).zip(out.chunks_exact_mut(columns * T::WORDS)) {
            let rows = self.rows_of(segment);
            // Each part has totals of its own, so it needs many rows.
            match task_count(rows.len() * columns).min(rows.len() / 256) {
                0 | 1 => reader.take(rows.clone(), rows.start, &mut totals),
                parts => self.take_in_parts(rows.clone(), parts, &mut totals),
            }
            for (total, out) in totals.iter_mut().zip(out.chunks_exact_mut(T::WORDS)) {
                match (ending, rows.len()) {
                    (Ending::Onto, 0) => {}
                    (Ending::Onto, _) => {
                        total.take([load(out), 0], 0);
                        store(out, total.result(1));
                    }
                    (Ending::Mean, 0) => store(out, nan),
                    (Ending::Mean, len) => store(out, total.result(len)),
                    (Ending::Total, _) => store(out, total.result(1)),
                }
                *total = T::default();
            }
        }
    }

    /// Halves the segments from `first` on until their work is that of one task.
    fn run<T: Total>(&self, first: usize, out: &mut [u32]) {
        let row_words = self.job.columns * T::WORDS;
        let count = out.len() / row_words;
        let rows = self.rows_of(first).start..self.rows_of(first + count - 1).end;
        if count == 1
            || rayon::current_num_threads() == 1
            || (rows.len() + count) * self.job.columns < 4 * TASK
        {
            return vectorized_floats(
                #[inline(always)]
                || self.fold_segments::<T>(first, out),
            );
        }
        let (before, after) = out.split_at_mut(count / 2 * row_words);
        rayon::join(|| self.run::<T>(first, before), || self.run::<T>(first + count / 2, after));
    }
}

pub fn reduce_segments(job: &ReduceSegments<'_>, results: &mut Buffer) -> Result<()> {
    results.must_hold(job.results(), job.fold.width().bytes())?;
    let out = &mut view_mut::<u32>(results)?[..job.results() * job.fold.width().words()];
    let wanted = [0, 2].map(|word| Wanted { word, ..Wanted::low(Width::Pair) });
    let compiled =
        Compiled::new(job.source, &wanted[..1 + usize::from(job.fold == GroupFold::DotF64)])?;
    let folder = Folder { job, compiled, offsets: view(job.offsets)? };
    match job.fold {
        GroupFold::Add => folder.run::<WrappingSum>(0, out),
        GroupFold::Max => folder.run::<Largest<false>>(0, out),
        GroupFold::ArgMax => folder.run::<Largest<true>>(0, out),
        GroupFold::SumF32 => folder.run::<SumF32>(0, out),
        GroupFold::SumF64 => folder.run::<SumF64>(0, out),
        GroupFold::Dot => folder.run::<Dot>(0, out),
        GroupFold::DotF64 => folder.run::<Expansion>(0, out),
    }
    Ok(())
}
