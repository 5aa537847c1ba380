//! Storing the results of a program: one or several, those of a row closure, and updates in place.

use std::sync::Arc;

use bytemuck::cast_slice;
use isobit_core::job::{MapMany, MapRows, Output, Update};
use isobit_core::{Buffer, Layout, Result, Source, Width};
use rayon::prelude::*;

use crate::interpret::{Compiled, Elements, Wanted};
use crate::memory::{Heap, view_mut};
use crate::store::Target;
use crate::tasks::{in_parallel, task_count, vectorized};
use crate::walk::{Block, Walk};

/// A longer row whose elements are not neighbours is left to the reductions, which read neighbouring
/// rows together.
const LONGEST_STRIDED_ROW: usize = 1024;
/// The rows of a tile. They take whole cache lines of a transposed input.
const TILE_ROWS: usize = 32;

/// Blocks that cover a source seen as row-major `outer x rows x cols`, each `height x width` or less.
struct Tiling {
    outer: usize,
    rows: usize,
    cols: usize,
    height: usize,
    width: usize,
}

impl Tiling {
    /// Ranges of `block` elements.
    fn linear(len: usize, block: usize) -> Self {
        Self { outer: 1, rows: 1, cols: len, height: 1, width: block }
    }

    /// Tiles if an input's neighbours in memory are far apart in row-major order, and else ranges.
    fn of(source: &Source<'_>, block: usize) -> Self {
        let shape = source.shape();
        let nearest_axis = |layout: &Layout| {
            let strides = layout.strides().iter().map(|stride| stride.unsigned_abs());
            strides.enumerate().filter(|axis| axis.1 > 0).min_by_key(|axis| axis.1)
        };
        let tiles = |layout: &Layout| {
            let (axis, _) = nearest_axis(layout)?;
            let (rows, cols) = (shape[axis], shape[axis + 1..].iter().product::<usize>());
            let height = rows.min(TILE_ROWS);
            let width = block / height;
            let is_repeated = layout.strides()[axis + 1..].iter().all(|&stride| stride == 0);
            let outer = source.len() / (rows * cols);
            (cols > width && !is_repeated).then_some(Self { outer, rows, cols, height, width })
        };
        let in_memory = source.operands().iter().filter(|operand| operand.buffer.is_some());
        let mut transposed = in_memory.filter_map(|operand| tiles(&operand.layout));
        transposed.next().unwrap_or(Self::linear(source.len(), block))
    }

    /// Calls `work` in parallel, with iterators that between them give each block once.
    fn in_parallel(&self, work: &(dyn Fn(&mut dyn Iterator<Item = Block>) + Sync)) {
        let Self { outer, rows, cols, height, width } = *self;
        let (across, down) = (cols.div_ceil(width), rows.div_ceil(height));
        let block = |number: usize| {
            let (band, col) =
                if number < across { (0, number) } else { (number / across, number % across) };
            let (plane, row) = if band < down { (0, band) } else { (band / down, band % down) };
            let (row, col) = (row * height, col * width);
            let first = (plane * rows + row) * cols + col;
            Block {
                first,
                cols: width.min(cols - col),
                rows: height.min(rows - row),
                row_step: cols,
            }
        };
        in_parallel(outer * down * across, height * width.min(cols), &|numbers| {
            work(&mut numbers.map(block));
        });
    }
}

/// Stores each result of `compiled` in its target, which has one element for each `per` of the source.
fn store_all(compiled: &Compiled<'_>, tiling: &Tiling, targets: &[(Target<'_>, usize)]) {
    tiling.in_parallel(&|blocks| {
        let (mut evaluator, mut runs) = (compiled.evaluator(), Vec::new());
        for block in blocks {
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

/// Stores `wanted` of each element of `source` in `target`.
pub fn store(source: &Source<'_>, wanted: Wanted, target: Target<'_>) -> Result<()> {
    if source.is_empty() {
        return Ok(());
    }
    let compiled = Compiled::new(source, &[wanted])?;
    store_all(&compiled, &Tiling::of(source, compiled.block()), &[(target, 1)]);
    Ok(())
}

pub fn map(heap: &Arc<Heap>, source: &Source<'_>, width: Width) -> Result<Buffer> {
    let mut buffer = heap.alloc(source.len().saturating_mul(width.bytes()))?;
    store(source, Wanted::low(width), Target::whole(&mut buffer, width)?)?;
    Ok(buffer)
}

fn wanted(output: &Output, per_row: bool) -> Wanted {
    Wanted { word: output.words.start, per_row, ..Wanted::low(output.width) }
}

pub fn map_many(heap: &Arc<Heap>, job: &MapMany<'_>) -> Result<Vec<Buffer>> {
    let results: Vec<Wanted> = job.outputs.iter().map(|output| wanted(output, false)).collect();
    let compiled = Compiled::new(job.source, &results)?;
    let alloc = |output: &Output| heap.alloc(job.source.len() * output.width.bytes());
    let mut buffers = job.outputs.iter().map(alloc).collect::<Result<Vec<_>>>()?;
    let mut targets = Vec::new();
    for (buffer, output) in buffers.iter_mut().zip(job.outputs) {
        targets.push((Target::whole(buffer, output.width)?, 1));
    }
    store_all(&compiled, &Tiling::of(job.source, compiled.block()), &targets);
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
    let compiled = Compiled::new(job.source, &[Wanted::low(width)])?;
    let block = compiled.block();
    let share = len.div_ceil(task_count(len)).next_multiple_of(block);
    let update_share = |(task, bytes): (usize, &mut [u8])| {
        let mut evaluator = compiled.evaluator();
        for (number, own) in bytes.chunks_mut(block * width.bytes()).enumerate() {
            let block = Block::linear(task * share + number * block, own.len() / width.bytes());
            evaluator.evaluate(block, Some(Elements::of_bytes(own, width)));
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
