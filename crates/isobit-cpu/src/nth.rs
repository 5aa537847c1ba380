//! The keys at a place in each row's sorted order, by the standard library's selection.

use std::sync::Arc;

use bytemuck::{Pod, cast_slice};
use isobit_core::job::Select;
use isobit_core::{Buffer, Result, Width};

use crate::interpret::{Compiled, Wanted};
use crate::memory::{Heap, view_mut};
use crate::tasks::{in_parallel_chunks, task_count};
use crate::walk::Block;

/// The result for one row, whose keys it rearranges.
fn select_in<K: Copy + Ord + Into<u64>>(keys: &mut [K], job: &Select<'_>) -> [u64; Select::PAIRS] {
    let (before, &mut key, after) = keys.select_nth_unstable(job.place);
    let next = after.iter().copied().min().unwrap_or(key);
    let largest = after.iter().copied().max().unwrap_or(key);
    let ties = before.iter().filter(|&&other| other == key).count();
    let has_largest = largest.into() == u64::MAX >> (64 - job.key_bits);
    [key.into(), next.into(), ties as u64 | u64::from(has_largest) << 32]
}

fn select_keys<K: Pod + Ord + Into<u64>>(
    heap: &Arc<Heap>,
    job: &Select<'_>,
    width: Width,
) -> Result<Buffer> {
    let compiled = Compiled::new(job.source, &[Wanted::low(width)])?;
    let mut buffer = heap.alloc(8 * Select::PAIRS * job.rows)?;
    let out = &mut view_mut::<[u64; Select::PAIRS]>(&mut buffer)?[..job.rows];
    let share = job.rows.div_ceil(task_count(job.source.len()));
    in_parallel_chunks(out, share, share * job.len, &|task, out| {
        let (mut evaluator, mut keys) = (compiled.evaluator(), Vec::<K>::with_capacity(job.len));
        let elements = task * share * job.len..(task * share + out.len()) * job.len;
        let mut out = out.iter_mut();
        for first in elements.clone().step_by(compiled.block()) {
            evaluator
                .evaluate(Block::linear(first, compiled.block().min(elements.end - first)), &[]);
            let mut block: &[K] = cast_slice(evaluator.memory(0));
            while !block.is_empty() {
                let (own, rest) = block.split_at(block.len().min(job.len - keys.len()));
                keys.extend_from_slice(own);
                block = rest;
                if keys.len() == job.len {
                    *out.next().expect("each row has a result") = select_in(&mut keys, job);
                    keys.clear();
                }
            }
        }
    });
    Ok(buffer)
}

pub fn select(heap: &Arc<Heap>, job: &Select<'_>) -> Result<Buffer> {
    match job.key_bits {
        ..=32 => select_keys::<u32>(heap, job, Width::Word),
        _ => select_keys::<u64>(heap, job, Width::Pair),
    }
}
