//! Combining values into a buffer at computed positions.

use std::ops::Range;
use std::sync::atomic::{AtomicU8, AtomicU32, Ordering::Relaxed};

use isobit_core::ir::Step;
use isobit_core::job::{Combine, Scatter};
use isobit_core::{Buffer, Layout, Node, Result, Source, Width};

use crate::interpret::{Compiled, Wanted};
use crate::memory::view_mut;
use crate::store::Target;
use crate::tasks::{TASK, in_parallel, task_count};
use crate::walk::{Block, Walk};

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
        && let Some(target) = Target::new(target, job.width, Walk::new(places))?
    {
        return crate::map::store(job.source, value, target);
    }

    let compiled = &Compiled::new(job.source, &[Wanted::low(Width::Pair), value])?;
    let len = job.source.len();
    if job.width == Width::Byte {
        let bytes: *mut [u8] = view_mut(target)?;
        // SAFETY: `AtomicU8` has the layout of `u8`, and `target` is borrowed exclusively.
        let bytes = unsafe { &*(bytes as *const [AtomicU8]) };
        in_parallel(len, 1, &|range| {
            each_value(compiled, range, bytes.len(), |at, [value]| {
                bytes[at].store(value as u8, Relaxed)
            });
        });
        return Ok(());
    }
    if job.combine != Combine::Write && task_count(len) == 1 {
        combine_alone(compiled, 0..len, job.combine, view_mut(target)?);
        return Ok(());
    }

    let words: *mut [u32] = view_mut(target)?;
    // SAFETY: `AtomicU32` has the size of `u32`, buffers are aligned to 8 bytes, and `target` is
    // borrowed exclusively.
    let words = unsafe { &*(words as *const [AtomicU32]) };
    in_parallel(len, 1, &|range| match (job.combine, job.width) {
        (Combine::Write, Width::Pair) => {
            each_value(compiled, range, words.len() / 2, |at, [low, high]| {
                words[2 * at].store(low, Relaxed);
                words[2 * at + 1].store(high, Relaxed);
            })
        }
        (Combine::Write, _) => {
            each_value(compiled, range, words.len(), |at, [value]| words[at].store(value, Relaxed));
        }
        (combine, _) => combine_shared(compiled, range, combine, words),
    });
    Ok(())
}

/// Adds the elements in `range` to `words`, or keeps the maximum.
fn combine_alone(
    compiled: &Compiled<'_>,
    range: Range<usize>,
    combine: Combine,
    words: &mut [u32],
) {
    each_value(compiled, range, words.len(), |at, [value]| {
        words[at] = if combine == Combine::Add {
            words[at].wrapping_add(value)
        } else {
            words[at].max(value)
        };
    });
}

/// As [`combine_alone`], while other threads do the same.
fn combine_shared(
    compiled: &Compiled<'_>,
    range: Range<usize>,
    combine: Combine,
    words: &[AtomicU32],
) {
    let merge = |word: &AtomicU32, value: u32| match combine {
        Combine::Add => word.fetch_add(value, Relaxed),
        _ => word.fetch_max(value, Relaxed),
    };
    if words.len() > TASK.min(range.len() / ELEMENTS_A_PLACE) {
        return each_value(compiled, range, words.len(), |at, [value]| {
            _ = merge(&words[at], value)
        });
    }
    let mut own = vec![0; words.len()];
    combine_alone(compiled, range, combine, &mut own);
    words.iter().zip(own).for_each(|(word, value)| _ = merge(word, value));
}

/// Calls `put` for each element in `range` whose position is below `limit`.
fn each_value<const WORDS: usize>(
    compiled: &Compiled<'_>,
    range: Range<usize>,
    limit: usize,
    mut put: impl FnMut(usize, [u32; WORDS]),
) {
    let mut evaluator = compiled.evaluator();
    for first in range.clone().step_by(compiled.block()) {
        evaluator.evaluate(Block::linear(first, compiled.block().min(range.end - first)), None);
        for (&at, &value) in evaluator.pairs(0).iter().zip(evaluator.result(1).as_chunks().0) {
            if at < limit as u64 {
                put(at as usize, value);
            }
        }
    }
}
