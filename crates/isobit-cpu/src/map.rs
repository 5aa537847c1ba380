//! Storing the results of a program: one or several, those of a row closure, and updates in place.

use std::sync::Arc;

use bytemuck::cast_slice;
use isobit_core::job::{MapMany, MapRows, Output, Update};
use isobit_core::{Buffer, Layout, Result, Source, Width};
use rayon::prelude::*;

use crate::interpret::{Compiled, Elements, Wanted};
use crate::memory::{Heap, view_mut};
use crate::store::Target;
use crate::tasks::{task_count, vectorized};
use crate::tiling::Tiling;
use crate::walk::{Block, Walk};

/// A longer row whose elements are not neighbours is left to the reductions, which read neighbouring
/// rows together.
const LONGEST_STRIDED_ROW: usize = 1024;

/// Stores each result of `compiled` in its target, which has one element for each `per` of the source.
fn store_all(compiled: &Compiled<'_>, tiling: &Tiling, targets: &[(Target<'_>, usize)]) {
    tiling.in_parallel(&|blocks| {
        let (mut evaluator, mut runs) = (compiled.evaluator(), Vec::new());
        for block in blocks {
            if let [(target, 1)] = targets {
                // SAFETY: the tiling is of the target's shape, and gives each element to one thread.
                unsafe { target.evaluate(&mut evaluator, block, &mut runs) };
                continue;
            }
            evaluator.evaluate(block, None);
            for (number, &(ref target, per)) in targets.iter().enumerate() {
                let block = if per == 1 {
                    block
                } else {
                    Block::linear(block.first / per, block.cols / per)
                };
                // SAFETY: the tiling is of the targets' shape, and gives each element to one thread.
                unsafe { target.store(block, evaluator.result(number), &mut runs) };
            }
        }
    });
}

/// Stores each element of `source` in `target`, from this word of the program's result on.
pub fn store(source: &Source<'_>, word: usize, target: Target<'_>) -> Result<()> {
    if source.is_empty() {
        return Ok(());
    }
    let (compiled, tiling) = Tiling::compile(source, &[target.wanted(word)])?;
    store_all(&compiled, &tiling, &[(target, 1)]);
    Ok(())
}

pub fn map(heap: &Arc<Heap>, source: &Source<'_>, width: Width) -> Result<Buffer> {
    let mut buffer = heap.alloc(source.len().saturating_mul(width.bytes()))?;
    store(source, 0, Target::whole(&mut buffer, width)?)?;
    Ok(buffer)
}

fn wanted(output: &Output, per_row: bool) -> Wanted {
    Wanted { word: output.words.start, per_row, ..Wanted::low(output.width) }
}

pub fn map_many(heap: &Arc<Heap>, job: &MapMany<'_>) -> Result<Vec<Buffer>> {
    let results: Vec<Wanted> = job.outputs.iter().map(|output| wanted(output, false)).collect();
    let (compiled, tiling) = Tiling::compile(job.source, &results)?;
    let alloc = |output: &Output| heap.alloc(job.source.len() * output.width.bytes());
    let mut buffers = job.outputs.iter().map(alloc).collect::<Result<Vec<_>>>()?;
    let mut targets = Vec::new();
    for (buffer, output) in buffers.iter_mut().zip(job.outputs) {
        targets.push((Target::whole(buffer, output.width)?, 1));
    }
    store_all(&compiled, &tiling, &targets);
    drop(targets);
    Ok(buffers)
}

pub fn map_rows(heap: &Arc<Heap>, job: &MapRows<'_>) -> Result<Option<Vec<Buffer>>> {
    let &MapRows { rows, len, inner, .. } = job;
    if inner > 1 && len > LONGEST_STRIDED_ROW {
        return Ok(None);
    }
    let outputs = || job.outputs.iter().zip(job.varying.iter().copied());
    let results: Vec<Wanted> = outputs().map(|(output, varies)| wanted(output, !varies)).collect();
    let Some(compiled) = Compiled::new(job.source, &results)?.with_rows(len) else {
        return Ok(None);
    };
    let mut buffers =
        job.output_bytes().map(|bytes| heap.alloc(bytes)).collect::<Result<Vec<_>>>()?;
    let axes = [(rows / inner, (len * inner) as isize), (inner, 1), (len, inner as isize)];
    let along_rows = Layout::strided(axes, 0)?;
    let mut targets = Vec::new();
    for (buffer, (output, varies)) in buffers.iter_mut().zip(outputs()) {
        targets.push(if varies {
            let target = Target::new(buffer, output.width, Walk::new(&along_rows))?;
            (target.expect("the rows fill the output"), 1)
        } else {
            (Target::whole(buffer, output.width)?, len)
        });
    }
    store_all(&compiled, &Tiling::linear(job.source.len(), compiled.block()), &targets);
    drop(targets);
    Ok(Some(buffers))
}

pub fn update(job: &Update<'_>, target: &mut Buffer) -> Result<()> {
    let (len, width) = (job.source.len(), job.width);
    target.must_hold(len, width.bytes())?;
    let wanted = Wanted { allows_bytes: width == Width::Byte, ..Wanted::low(width) };
    let compiled = Compiled::new(job.source, &[wanted])?;
    let block = compiled.block();
    let share = len.div_ceil(task_count(len)).next_multiple_of(block);
    let update_share = |(task, bytes): (usize, &mut [u8])| {
        let mut evaluator = compiled.evaluator();
        for (number, own) in bytes.chunks_mut(block * width.bytes()).enumerate() {
            let block = Block::linear(task * share + number * block, own.len() / width.bytes());
            evaluator.evaluate(block, Some(Elements::of_bytes(own, width)));
            if let Some(bytes) = evaluator.bytes() {
                own.copy_from_slice(bytes);
                continue;
            }
            let words = evaluator.result(0);
            if width != Width::Byte {
                own.copy_from_slice(cast_slice(words));
                continue;
            }
            vectorized(
                #[inline(always)]
                || own.iter_mut().zip(words).for_each(|(own, &word)| *own = word as u8),
            );
        }
    };
    let bytes = &mut view_mut::<u8>(target)?[..len * width.bytes()];
    bytes.par_chunks_mut(share * width.bytes()).enumerate().for_each(update_share);
    Ok(())
}
