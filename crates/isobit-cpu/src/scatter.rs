//! Combining values into a buffer at computed positions.

use std::sync::atomic::{AtomicU8, AtomicU32, Ordering::Relaxed};

use isobit_core::ir::Step;
use isobit_core::job::{Combine, Scatter};
use isobit_core::{Buffer, Layout, Node, Result, Source, Width};

use crate::interpret::{Compiled, Wanted};
use crate::memory::view_mut;
use crate::store::Target;
use crate::tasks::{TASK, task_count};
use crate::tiling::{Blocks, Tiling};
use crate::walk::Walk;

/// A task combines into a table of its own if it has this many elements for each place. That saves
/// an atomic operation for each.
const ELEMENTS_A_PLACE: usize = 4;

// One task takes its elements in order.
const _: () = assert!(Scatter::MAX_IN_ORDER <= TASK);

/// The layout of the positions, if the program takes them as they are from an input of positions.
fn places<'a>(source: &'a Source<'_>) -> Option<&'a Layout> {
    let program = source.program();
    let step = |word: usize| program.steps()[program.result_steps()[word] as usize];
    let Step::Word(Node::Input { input, word: 0 }) = step(0) else { return None };
    let operand = &source.operands()[input as usize];
    let is_whole = step(1) == Step::Word(Node::Input { input, word: 1 });
    (is_whole && operand.buffer.is_none()).then_some(&operand.layout)
}

pub fn scatter(job: &Scatter<'_>, target: &mut Buffer) -> Result<()> {
    let value = Wanted { word: 2, ..Wanted::low(job.width) };
    if job.combine == Combine::Write
        && let Some(places) = places(job.source)
        && let Some(target) = Target::new(target, job.width.into(), Walk::new(places))?
    {
        return crate::map::store(job.source, value.word, target);
    }

    let wanted = [Wanted::low(Width::Pair), value];
    let (compiled, tiling) = &Tiling::compile(job.source, &wanted)?;
    let len = job.source.len();
    if job.width == Width::Byte {
        let bytes: *mut [u8] = view_mut(target)?;
        // SAFETY: `AtomicU8` has the layout of `u8`, and `target` is borrowed exclusively.
        let bytes = unsafe { &*(bytes as *const [AtomicU8]) };
        tiling.in_parallel(&|blocks| {
            each_value(compiled, blocks, bytes.len(), |at, [value]| {
                bytes[at].store(value as u8, Relaxed)
            });
        });
        return Ok(());
    }
    if job.combine != Combine::Write && task_count(len) == 1 {
        combine_alone(
            compiled,
            &mut tiling.blocks(0..tiling.count()),
            job.combine,
            view_mut(target)?,
        );
        return Ok(());
    }

    let words: *mut [u32] = view_mut(target)?;
    // SAFETY: `AtomicU32` has the size of `u32`, buffers are aligned to 8 bytes, and `target` is
    // borrowed exclusively.
    let words = unsafe { &*(words as *const [AtomicU32]) };
    tiling.in_parallel(&|blocks| match (job.combine, job.width) {
        (Combine::Write, Width::Pair) => {
            each_value(compiled, blocks, words.len() / 2, |at, [low, high]| {
                words[2 * at].store(low, Relaxed);
                words[2 * at + 1].store(high, Relaxed);
            })
        }
        (Combine::Write, _) => {
            each_value(compiled, blocks, words.len(), |at, [value]| {
                words[at].store(value, Relaxed)
            });
        }
        (combine, _) => combine_shared(compiled, blocks, len / task_count(len), combine, words),
    });
    Ok(())
}

/// Adds the elements in `blocks` to `words`, or keeps the maximum.
fn combine_alone(compiled: &Compiled<'_>, blocks: Blocks<'_>, combine: Combine, words: &mut [u32]) {
    each_value(compiled, blocks, words.len(), |at, [value]| {
        words[at] = if combine == Combine::Add {
            words[at].wrapping_add(value)
        } else {
            words[at].max(value)
        };
    });
}

/// As [`combine_alone`], while other threads do the same. The blocks have about `len` elements.
fn combine_shared(
    compiled: &Compiled<'_>,
    blocks: Blocks<'_>,
    len: usize,
    combine: Combine,
    words: &[AtomicU32],
) {
    let merge = |word: &AtomicU32, value: u32| match combine {
        Combine::Add => word.fetch_add(value, Relaxed),
        _ => word.fetch_max(value, Relaxed),
    };
    if words.len() > TASK.min(len / ELEMENTS_A_PLACE) {
        return each_value(compiled, blocks, words.len(), |at, [value]| {
            _ = merge(&words[at], value)
        });
    }
    let mut own = vec![0; words.len()];
    combine_alone(compiled, blocks, combine, &mut own);
    words.iter().zip(own).for_each(|(word, value)| _ = merge(word, value));
}

/// Calls `put` for each element in `blocks` whose position is below `limit`.
fn each_value<const WORDS: usize>(
    compiled: &Compiled<'_>,
    blocks: Blocks<'_>,
    limit: usize,
    mut put: impl FnMut(usize, [u32; WORDS]),
) {
    let mut evaluator = compiled.evaluator();
    for block in blocks {
        evaluator.evaluate(block, &[]);
        for (&at, &value) in evaluator.pairs(0).iter().zip(evaluator.result(1).as_chunks().0) {
            if at < limit as u64 {
                put(at as usize, value);
            }
        }
    }
}
