//! Reductions along an axis.

use std::sync::{Arc, Mutex, PoisonError};

use isobit_core::job::{Axis, Fold, LongSum, Reduce};
use isobit_core::trace::Traced;
use isobit_core::{Buffer, F32Bins, F64Bins, Result, Source, Width};

use crate::finish::Finish;
use crate::interpret::{Compiled, Wanted};
use crate::lines::Lines;
use crate::map::map;
use crate::memory::Heap;
use crate::rearrange::{LinesInMemory, stored_source};
use crate::store::Target;
use crate::tasks::{TASK, in_parallel, vectorized_floats};
use crate::walk::Block;

pub fn reduce(heap: &Arc<Heap>, job: &Reduce<'_>) -> Result<Buffer> {
    let Some(LinesInMemory { source, axis, results }) = LinesInMemory::new(job.source, job.axis)
    else {
        return reduce_lines(heap, job, job.source, job.axis);
    };
    let permuted = reduce_lines(heap, job, &source, axis)?;
    if results.is_contiguous() {
        return Ok(permuted);
    }
    map(heap, &stored_source(&permuted, results, job.width)?, job.width)
}

/// The dot product of each line of `Complex32`s, as a reduction whose elements have four words.
pub fn complex_dot(
    heap: &Arc<Heap>,
    &LongSum { source, axis, .. }: &LongSum<'_>,
) -> Result<Buffer> {
    let (width, finish) = (Width::Pair, &Traced::copy(Width::Pair).program);
    reduce(heap, &Reduce { source, axis, fold: Fold::Dot, divisor: 1, finish, width, tree: false })
}

/// Runs the job on these lines, which are its own in some order.
fn reduce_lines(
    heap: &Arc<Heap>,
    job: &Reduce<'_>,
    source: &Source<'_>,
    axis: Axis,
) -> Result<Buffer> {
    let lines = Lines::new(source, axis, job.fold, false)?;
    let mut buffer = heap.alloc(axis.lines() * job.width.bytes())?;
    let target = Target::whole(&mut buffer, job.width)?;
    let finish = Finish::new(job.finish, job.axis.lines(), job.width, target);
    let parts = lines.parts();

    in_parallel(lines.bundle_count(), lines.bundle_size(), &|numbers| {
        let (mut evaluator, mut finisher) = (lines.compiled.evaluator(), finish.finisher());
        let mut attempts: Vec<_> =
            lines.method.attempts(axis.len).map(|method| (method, None)).collect();
        for bundle in numbers.map(|number| lines.bundle(number)) {
            finisher.results.resize(bundle.lines(), 0);
            for (method, folds) in &mut attempts {
                let folds = folds.get_or_insert_with(|| method.start());
                if let [whole] = &parts[..] {
                    lines.fold(&mut evaluator, bundle, whole.clone(), &mut **folds);
                } else {
                    folds.reset(bundle.lines());
                    lines
                        .fold_parts(bundle, &parts, *method)
                        .iter()
                        .for_each(|part| folds.append(&**part));
                }
                if folds.finish(job.divisor, &mut finisher.results) {
                    break;
                }
            }
            // SAFETY: each bundle goes to one task, and bundles have no line in common.
            unsafe { finisher.store(lines.first_line(bundle)) };
        }
    });
    drop(finish);
    Ok(buffer)
}

/// The unrounded sum of `len` floats of this width, in one pass.
pub fn exact_sum(source: &Source<'_>, len: usize, width: Width) -> Result<F64Bins> {
    const { assert!(TASK <= F32Bins::CAPACITY) };
    let compiled = Compiled::new(source, &[Wanted::low(width)])?;
    let total = Mutex::new(F64Bins::default());
    in_parallel(len.div_ceil(TASK), TASK, &|pieces| {
        let mut evaluator = compiled.evaluator();
        for piece in pieces {
            let (mut narrow, mut wide) = (F32Bins::default(), F64Bins::default());
            let end = len.min((piece + 1) * TASK);
            for first in (piece * TASK..end).step_by(compiled.block()) {
                evaluator.evaluate(Block::linear(first, compiled.block().min(end - first)), &[]);
                if width == Width::Pair {
                    evaluator.pairs(0).iter().for_each(|&bits| wide.add(bits));
                    continue;
                }
                vectorized_floats(
                    #[inline(always)]
                    || narrow.add_all(evaluator.result(0)),
                );
            }
            wide.merge(&widened(narrow));
            total.lock().unwrap_or_else(PoisonError::into_inner).merge(&wide);
        }
    });
    Ok(total.into_inner().unwrap_or_else(PoisonError::into_inner))
}

fn widened(mut narrow: F32Bins) -> F64Bins {
    // The unit of `F32Bins` is this many bits above that of `F64Bins`.
    const OFFSET: usize = 1074 - 149;
    narrow.carry();
    let mut wide = F64Bins { special: narrow.special, ..F64Bins::default() };
    for (wide_bin, bin) in wide.bins[OFFSET / 16..].iter_mut().zip(narrow.bins) {
        *wide_bin = bin << (OFFSET % 16);
    }
    wide
}
