//! Storing the results of an elementwise program: one or several, and updates in place.

use std::ops::RangeInclusive;
use std::sync::Arc;

use isobit_core::job::{MapMany, Output, Update};
use isobit_core::{Buffer, Result, Source, Width};

use crate::interpret::{Compiled, Elements, Evaluator, Given, Wanted};
use crate::memory::{Heap, view_mut};
use crate::rearrange::{
    Order, is_transposed, memory_order, permuted_source, stored_in_order, stored_source,
};
use crate::staging::Staging;
use crate::store::Target;
use crate::tasks::{in_parallel_chunks, task_count};
use crate::tiling::Tiling;
use crate::walk::{Block, Run};

/// The sizes of a result of bytes that is worth a second pass, and small enough to be held twice.
const TRANSPOSED_RESULTS: RangeInclusive<usize> = 16 << 10..=8 << 20;

/// Evaluates a block, and stores each result in its target.
///
/// # Safety
///
/// The block must be one of the targets' shape, and no other thread may be storing its elements.
unsafe fn store_block(
    evaluator: &mut Evaluator<'_>,
    block: Block,
    given: Given<'_>,
    targets: &[Target<'_>],
    runs: &mut Vec<Run>,
) {
    if let [target] = targets {
        // SAFETY: the caller vouches for the block.
        return unsafe { target.evaluate(evaluator, block, given, runs) };
    }
    evaluator.evaluate(block, given);
    for (number, target) in targets.iter().enumerate() {
        // SAFETY: the caller vouches for the block.
        unsafe { target.store(block, evaluator.result(number), runs) };
    }
}

/// Stores each wanted result in its target, which has the shape of the source.
fn store_all(source: &Source<'_>, wanted: &[Wanted], targets: &[Target<'_>]) -> Result<()> {
    if let Some(staging) = Staging::new(source)? {
        let compiled = Compiled::new(source, wanted)?;
        staging.in_parallel(&|tiles| {
            let (mut evaluator, mut runs) = (compiled.evaluator(), Vec::new());
            staging.each_block(tiles, compiled.block(), &mut |block, given| {
                // SAFETY: the tiles cover the source once, and each goes to one thread.
                unsafe { store_block(&mut evaluator, block, given, targets, &mut runs) };
            });
        });
        return Ok(());
    }
    let (compiled, tiling) = Tiling::compile(source, wanted)?;
    tiling.in_parallel(&|blocks| {
        let (mut evaluator, mut runs) = (compiled.evaluator(), Vec::new());
        for block in blocks {
            // SAFETY: the blocks cover the source once, and each goes to one thread.
            unsafe { store_block(&mut evaluator, block, &[], targets, &mut runs) };
        }
    });
    Ok(())
}

/// Stores each element of `source` in `target`, from this word of the program's result on.
pub fn store(source: &Source<'_>, word: usize, target: Target<'_>) -> Result<()> {
    if source.is_empty() {
        return Ok(());
    }
    store_all(source, &[target.wanted(word)], &[target])
}

pub fn map(heap: &Arc<Heap>, source: &Source<'_>, width: Width) -> Result<Buffer> {
    let Some(order) = narrowing_order(source, width) else {
        return map_in_order(heap, source, width);
    };
    let permuted = map_in_order(heap, &permuted_source(source, &order)?, width)?;
    map_in_order(
        heap,
        &stored_source(&permuted, stored_in_order(source.shape(), &order)?, width)?,
        width,
    )
}

/// The order of memory of a transposed input, if the result is bytes and it is the only input, and is wider.
/// Transposing the result is then much less work than transposing the input.
fn narrowing_order(source: &Source<'_>, width: Width) -> Option<Order> {
    let ([operand], [Some(Width::Word | Width::Pair)]) =
        (source.operands(), source.program().inputs())
    else {
        return None;
    };
    let suits = width == Width::Byte
        && !source.program().is_half(0)
        && TRANSPOSED_RESULTS.contains(&source.len());
    (suits && is_transposed(&operand.layout)).then(|| memory_order(&operand.layout))
}

fn map_in_order(heap: &Arc<Heap>, source: &Source<'_>, width: Width) -> Result<Buffer> {
    let mut buffer = heap.alloc(source.len().saturating_mul(width.bytes()))?;
    store(source, 0, Target::whole(&mut buffer, width)?)?;
    Ok(buffer)
}

pub fn map_many(heap: &Arc<Heap>, job: &MapMany<'_>) -> Result<Vec<Buffer>> {
    let narrowed = |output: &Output| Wanted::of(output).narrowed(output.size);
    let wanted: Vec<Wanted> = job.outputs.iter().map(narrowed).collect();
    let alloc = |output: &Output| heap.alloc(job.source.len() * output.size.bytes());
    let mut buffers = job.outputs.iter().map(alloc).collect::<Result<Vec<_>>>()?;
    let mut targets = Vec::new();
    for (buffer, output) in buffers.iter_mut().zip(job.outputs) {
        targets.push(Target::whole(buffer, output.size)?);
    }
    store_all(job.source, &wanted, &targets)?;
    drop(targets);
    Ok(buffers)
}

pub fn update(job: &Update<'_>, target: &mut Buffer) -> Result<()> {
    let (len, width) = (job.source.len(), job.width);
    target.must_hold(len, width.bytes())?;
    let wanted = Wanted::low(width).narrowed(width);
    let compiled = Compiled::new(job.source, &[wanted])?;
    let block = compiled.block();
    let share = len.div_ceil(task_count(len)).next_multiple_of(block);
    let bytes = &mut view_mut::<u8>(target)?[..len * width.bytes()];
    in_parallel_chunks(bytes, share * width.bytes(), share, &|task, bytes| {
        let mut evaluator = compiled.evaluator();
        for (number, own) in bytes.chunks_mut(block * width.bytes()).enumerate() {
            let block = Block::linear(task * share + number * block, own.len() / width.bytes());
            evaluator.evaluate(block, &[Some(Elements::of_bytes(own, width))]);
            evaluator.copy_result(own);
        }
    });
    Ok(())
}
