//! Row closures. A block has whole rows, so that each fold of it is one instruction.

use std::sync::Arc;

use isobit_core::job::MapRows;
use isobit_core::{Buffer, Layout, Result};

use crate::interpret::{Compiled, RowOrder, Wanted};
use crate::memory::Heap;
use crate::rearrange::{Order, leading_layout, memory_order, permuted, permuted_source};
use crate::store::Target;
use crate::tiling::Tiling;
use crate::walk::{Block, Walk};

/// A longer row whose elements are not neighbours is left to the reductions, which read neighbouring
/// rows together.
const LONGEST_STRIDED_ROW: usize = 1024;
/// Interleaved rows are the lanes of a vector, so there must be this many.
const FEWEST_INTERLEAVED: usize = 8;
/// So many interleaved rows take a few whole cache lines, and pay for starting a loop over them.
const WANTED_INTERLEAVED: usize = 64;
/// A block of far fewer interleaved rows must have this many elements, to pay for starting its passes.
const FEWEST_ELEMENTS: usize = 512;
/// The most elements in a block that has more than a cache line of interleaved rows.
const INTERLEAVED_ELEMENTS: usize = 1 << 14;

/// The order in which a job's axes are walked: `outer` groups, then the rows' own axis, and then the `inner`
/// rows that lie nearer in memory than the elements of a row do.
struct Traversal {
    order: Order,
    inner: usize,
}

impl Traversal {
    fn new(job: &MapRows<'_>) -> Self {
        let shape = job.source.shape();
        let in_turn = Self { order: (0..shape.len()).collect(), inner: 1 };
        let Some(layout) = leading_layout(job.source) else { return in_turn };
        let order = memory_order(layout);
        let nearer = order.iter().rev().take_while(|&&axis| axis != shape.len() - 1);
        let inner: usize = nearer.map(|&axis| shape[axis]).product();
        let pays = inner >= WANTED_INTERLEAVED / 2 || inner * job.len >= FEWEST_ELEMENTS;
        if inner < FEWEST_INTERLEAVED || !pays { in_turn } else { Self { order, inner } }
    }
}

/// The positions of an output's elements, in the shape of the job's source, whose last axis is the row.
/// Unless it `varies`, it has one for a row. It is `None` if an axis is both outside and inside the rows.
fn places(job: &MapRows<'_>, varies: bool) -> Option<Layout> {
    let (_, others) = job.source.shape().split_last()?;
    if !varies {
        let rows = Layout::contiguous(others).ok()?;
        return Layout::strided(rows.axes().chain([(1, 0)]), 0).ok();
    }
    let mut axes: Vec<(usize, isize)> = vec![(job.len, job.inner as isize)];
    let mut rows = 1;
    for &len in others.iter().rev() {
        let is_outer = rows >= job.inner;
        if !is_outer && rows * len > job.inner {
            return None;
        }
        axes.push((len, if is_outer { rows * job.len } else { rows } as isize));
        rows *= len;
    }
    Layout::strided(axes.into_iter().rev(), 0).ok()
}

pub fn map_rows(heap: &Arc<Heap>, job: &MapRows<'_>) -> Result<Option<Vec<Buffer>>> {
    let &MapRows { rows, len, .. } = job;
    let traversal = Traversal::new(job);
    if job.inner.max(traversal.inner) > 1 && len > LONGEST_STRIDED_ROW {
        return Ok(None);
    }
    if traversal.inner > 1
        && let Some(buffers) = interleaved(heap, job, &traversal)?
    {
        return Ok(Some(buffers));
    }
    let Some(compiled) = Compiled::of_rows(job.source, &wanted(job), len, RowOrder::InTurn, 1)?
    else {
        return Ok(None);
    };
    let axes =
        [(rows / job.inner, (len * job.inner) as isize), (job.inner, 1), (len, job.inner as isize)];
    let walks = Walks { elements: Layout::strided(axes, 0)?, rows: Layout::contiguous(&[rows])? };
    let rows_of = |block: Block| Block::linear(block.first / len, block.cols / len);
    let tiling = Tiling::linear(job.source.len(), compiled.block());
    store(heap, job, &compiled, &tiling, &walks, &rows_of).map(Some)
}

/// Runs the job on bands of rows that are neighbours in memory, if their registers fit the cache.
fn interleaved(
    heap: &Arc<Heap>,
    job: &MapRows<'_>,
    &Traversal { ref order, inner }: &Traversal,
) -> Result<Option<Vec<Buffer>>> {
    let (len, source) = (job.len, permuted_source(job.source, order)?);
    let fewest = (INTERLEAVED_ELEMENTS / len).clamp(2 * FEWEST_INTERLEAVED, WANTED_INTERLEAVED);
    let fewest = fewest / FEWEST_INTERLEAVED * FEWEST_INTERLEAVED;
    let compiled = Compiled::of_rows(&source, &wanted(job), len, RowOrder::Interleaved, fewest)?;
    let elements = places(job, job.varying.contains(&true));
    let (Some(compiled), Some(elements), Some(rows)) = (compiled, elements, places(job, false))
    else {
        return Ok(None);
    };
    let walks = Walks { elements: permuted(&elements, order)?, rows: permuted(&rows, order)? };
    let rows_of = |block: Block| {
        Block::linear(block.first / (len * inner) * inner + block.first % inner, block.cols)
    };
    let width = compiled.block() / len / FEWEST_INTERLEAVED * FEWEST_INTERLEAVED;
    let tiling = Tiling::columns(job.rows / inner, len, inner, width);
    store(heap, job, &compiled, &tiling, &walks, &rows_of).map(Some)
}

fn wanted(job: &MapRows<'_>) -> Vec<Wanted> {
    let outputs = job.outputs.iter().zip(job.varying.iter());
    outputs.map(|(output, &varies)| Wanted { per_row: !varies, ..Wanted::of(output) }).collect()
}

/// Where the outputs go, in the order of the walk: those with a value for each element, and for each row.
struct Walks {
    elements: Layout,
    rows: Layout,
}

/// Evaluates every block into new buffers. `rows_of` gives a block's rows, numbered in the order of the walk.
fn store(
    heap: &Arc<Heap>,
    job: &MapRows<'_>,
    compiled: &Compiled<'_>,
    tiling: &Tiling,
    walks: &Walks,
    rows_of: &(dyn Fn(Block) -> Block + Sync),
) -> Result<Vec<Buffer>> {
    let mut buffers =
        job.output_bytes().map(|bytes| heap.alloc(bytes)).collect::<Result<Vec<_>>>()?;
    let mut targets = Vec::new();
    for ((buffer, output), &varies) in buffers.iter_mut().zip(job.outputs).zip(job.varying.iter()) {
        let walk = Walk::new(if varies { &walks.elements } else { &walks.rows });
        let target = Target::new(buffer, output.size, walk)?.expect("the rows fill the output");
        targets.push((target, varies));
    }
    tiling.in_parallel(&|blocks| {
        let (mut evaluator, mut runs) = (compiled.evaluator(), Vec::new());
        for block in blocks {
            if let [(target, true)] = &targets[..] {
                // SAFETY: the tiling is of the target's shape, and gives each element to one thread.
                unsafe { target.evaluate(&mut evaluator, block, &[], &mut runs) };
                continue;
            }
            evaluator.evaluate(block, &[]);
            for (number, (target, varies)) in targets.iter().enumerate() {
                let block = if *varies { block } else { rows_of(block) };
                // SAFETY: the tiling is of the targets' shape, and gives each row to one thread.
                unsafe { target.store(block, evaluator.result(number), &mut runs) };
            }
        }
    });
    drop(targets);
    Ok(buffers)
}
