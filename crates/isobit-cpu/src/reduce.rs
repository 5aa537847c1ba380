//! Reductions along an axis. Every fold is associative and exact, so tasks may split a line anywhere.

use std::ops::Range;
use std::sync::Arc;

use isobit_core::job::{Axis, Fold, Reduce};
use isobit_core::{Buffer, DotBins, F32Bins, F64Bins, Result, Source, Width};
use rayon::prelude::*;

use crate::TASK;
use crate::accumulate::{Accumulator, Largest, Total};
use crate::evaluate::{Compiled, Evaluator};
use crate::memory::{Heap, view, view_mut};

/// Neighbouring lines that one task folds together, so that it reads whole cache lines.
const BAND: usize = 128;
/// The most lines whose results are held unfinished, at 8 bytes each.
const PIECE_LINES: usize = 1 << 17;

const _: () = assert!(TASK <= F32Bins::CAPACITY);

pub fn reduce(heap: &Arc<Heap>, job: &Reduce<'_>) -> Result<Buffer> {
    let compiled = Compiled::new(job.source)?;
    let Axis { outer, inner, .. } = job.axis;
    if job.axis.lines() <= PIECE_LINES {
        return reduce_piece(heap, &compiled, job, 0..outer, 0..inner);
    }
    let mut results = heap.alloc(job.axis.lines() * job.width.bytes())?;
    let blocks = (PIECE_LINES / inner).max(1);
    for block in (0..outer).step_by(blocks) {
        for column in (0..inner).step_by(PIECE_LINES) {
            let columns = column..inner.min(column + PIECE_LINES);
            let piece =
                reduce_piece(heap, &compiled, job, block..outer.min(block + blocks), columns)?;
            let start = (block * inner + column) * job.width.bytes();
            view_mut::<u8>(&mut results)?[start..][..piece.bytes()].copy_from_slice(view(&piece)?);
        }
    }
    Ok(results)
}

/// The finished results of these columns of these outer blocks.
fn reduce_piece(
    heap: &Arc<Heap>,
    compiled: &Compiled<'_>,
    job: &Reduce<'_>,
    blocks: Range<usize>,
    columns: Range<usize>,
) -> Result<Buffer> {
    let fold = match job.fold {
        Fold::Add => fold_lines::<Total>,
        Fold::Max => fold_lines::<Largest<false>>,
        Fold::ArgMax => fold_lines::<Largest<true>>,
        Fold::SumF32 => fold_lines::<F32Bins>,
        Fold::SumF64 => fold_lines::<F64Bins>,
        Fold::Dot => fold_lines::<DotBins>,
    };
    let lines = blocks.len() * columns.len();
    let results = heap.fill(lines, |out| fold(compiled, job, blocks.start, columns, out))?;
    crate::map::finish(heap, &results, job.finish, job.width)
}

fn fold_lines<A: Accumulator>(
    compiled: &Compiled<'_>,
    job: &Reduce<'_>,
    first_block: usize,
    columns: Range<usize>,
    out: &mut [u64],
) {
    let (len, inner) = (job.axis.len, columns.len());
    let width = inner.min(BAND);
    let rows = (TASK / width).min(len);
    let bands = out.par_chunks_mut(inner).with_min_len(TASK.div_ceil(len * inner)).enumerate();
    let start = || (compiled.evaluator(), Vec::<A>::new());
    let fold_band = |(evaluator, sums): &mut (Evaluator<'_>, Vec<A>),
                     outer: usize,
                     first: usize,
                     out: &mut [u64]| {
        let (outer, first) = (first_block + outer, columns.start + first);
        let band = Band { axis: job.axis, outer, columns: first..first + out.len() };
        if len == rows {
            band.fold(evaluator, 0..len, sums);
        } else {
            let parts = (0..len.div_ceil(rows)).into_par_iter();
            let parts = parts.map_init(start, |(evaluator, sums), part| {
                band.fold(evaluator, part * rows..len.min((part + 1) * rows), sums);
                sums.clone()
            });
            *sums = parts.reduce_with(appended).unwrap_or_default();
        }
        out.iter_mut().zip(sums.iter()).for_each(|(out, sum)| *out = sum.result(job.divisor));
    };
    bands.for_each_init(start, |state, (outer, out)| {
        if inner <= BAND {
            return fold_band(state, outer, 0, out);
        }
        let bands = out.par_chunks_mut(BAND).with_min_len(TASK.div_ceil(len * BAND)).enumerate();
        bands.for_each_init(start, |state, (band, out)| fold_band(state, outer, band * BAND, out));
    });
}

/// The unrounded sum of `len` floats of this width, in one pass.
pub fn exact_sum(source: &Source<'_>, len: usize, width: Width) -> Result<F64Bins> {
    let compiled = Compiled::new(source)?;
    if width == Width::Pair {
        return Ok(fold_whole(&compiled, len));
    }
    // The unit of `F32Bins` is this many bits above that of `F64Bins`.
    const OFFSET: usize = 1074 - 149;
    let narrow: F32Bins = fold_whole(&compiled, len);
    let mut wide = F64Bins { special: narrow.special, ..F64Bins::default() };
    for (wide_bin, bin) in wide.bins[OFFSET / 16..].iter_mut().zip(narrow.bins) {
        *wide_bin = bin << (OFFSET % 16);
    }
    wide.carry();
    Ok(wide)
}

/// The fold of one line, with its bins carried.
fn fold_whole<A: Accumulator>(compiled: &Compiled<'_>, len: usize) -> A {
    let fold_part = |evaluator: &mut Evaluator<'_>, start: usize| {
        let mut part = A::default();
        let range = start..len.min(start + TASK);
        evaluator.visit(range, true, |at, run| part.take_run(run, start + at));
        part
    };
    let append = |mut total: A, later: A| {
        total.append(&later);
        total
    };
    let starts = (0..len).into_par_iter().step_by(TASK);
    let total = starts.map_init(|| compiled.evaluator(), fold_part).reduce(A::default, append);
    append(A::default(), total)
}

pub fn appended<A: Accumulator>(mut sums: Vec<A>, later: Vec<A>) -> Vec<A> {
    sums.iter_mut().zip(&later).for_each(|(sum, later)| sum.append(later));
    sums
}

/// Neighbouring lines of one outer block.
pub struct Band {
    pub axis: Axis,
    pub outer: usize,
    pub columns: Range<usize>,
}

impl Band {
    /// Sets `sums` to the folds of elements `rows` of each line.
    pub fn fold<A: Accumulator>(
        &self,
        evaluator: &mut Evaluator<'_>,
        rows: Range<usize>,
        sums: &mut Vec<A>,
    ) {
        let Axis { len, inner, .. } = self.axis;
        let first = self.outer * len * inner + self.columns.start;
        sums.clear();
        sums.resize(self.columns.len(), A::default());
        if inner == 1 {
            let range = first + rows.start..first + rows.end;
            return evaluator.visit(range, true, |at, run| sums[0].take_run(run, rows.start + at));
        }
        for row in rows {
            let start = first + row * inner;
            evaluator.visit(start..start + sums.len(), sums.len() == inner, |at, run| {
                sums[at..].iter_mut().zip(run.pairs(0)).for_each(|(sum, x)| sum.take(x, row));
            });
        }
    }
}
