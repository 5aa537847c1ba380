//! The keys at a place in each row's sorted order: by counting in a short row, by bisection in one
//! that fits the cache, and else by the standard library's selection.

use std::hint::{black_box, select_unpredictable};
use std::sync::Arc;

use bytemuck::cast_slice;
use isobit_core::job::Select;
use isobit_core::{Buffer, Result, Width};

use crate::fold::Element;
use crate::interpret::{Compiled, Wanted};
use crate::memory::{Heap, large_vec, view_mut};
use crate::scalar::Scalar;
use crate::tasks::{in_parallel_chunks, task_count, vectorized};
use crate::walk::Block;

/// The most bytes in a row that is read many times over.
const BISECTED_BYTES: usize = 128 << 10;
/// A row is padded to a multiple of this.
const LANES: usize = 16;
/// After so many halvings, the bounds move to the nearest keys. That ends a search among few
/// values.
const HALVINGS: usize = 6;

/// How many keys are at most `limit`. A row that is bisected has fewer than 2^32.
#[inline(always)]
fn count_up_to<K: Element>(keys: &[K], limit: K) -> usize {
    keys.iter().fold(0u32, |count, &key| count.wrapping_add((key <= limit).into())) as usize
}

/// The least key from `low` up, and the largest up to `high`.
#[inline(always)]
fn nearest_keys<K: Element>(keys: &[K], low: K, high: K) -> [K; 2] {
    let (mut least, mut largest) = (K::truncated(u64::MAX), K::zeroed());
    for &key in keys {
        least = least.min(if key >= low { key } else { K::truncated(u64::MAX) });
        largest = largest.max(if key <= high { key } else { K::zeroed() });
    }
    [least, largest]
}

/// The key at `place`, the key after it, and the largest key.
#[inline(always)]
fn bisect<K: Element>(keys: &mut Vec<K>, place: usize) -> [K; 3] {
    let (len, [least, largest]) =
        (keys.len(), nearest_keys(keys, K::zeroed(), K::truncated(u64::MAX)));
    // More of the largest key change nothing, and leave no loop a remainder.
    keys.resize(len.next_multiple_of(LANES), largest);
    // The wanted key lies from `low` to `high`, and `end` keys are at most `high`.
    let (mut low, mut high, mut end) = (least.into(), largest.into(), keys.len());
    while low < high {
        for _ in 0..HALVINGS {
            let middle: u64 = low + (high - low) / 2;
            let count = count_up_to(keys, K::truncated(middle));
            let is_lower = count > place;
            low = select_unpredictable(is_lower, low, middle.wrapping_add(1));
            high = select_unpredictable(is_lower, middle, high);
            end = select_unpredictable(is_lower, count, end);
        }
        [low, high] = nearest_keys(keys, K::truncated(low), K::truncated(high)).map(Into::into);
    }
    let key = K::truncated(low);
    let is_repeated = place + 1 < end || key == largest;
    let next = if is_repeated { key } else { nearest_keys(keys, K::truncated(low + 1), key)[0] };
    [key, next, largest]
}

/// The same for at most `N` keys, by counting how many lie below each.
#[inline(always)]
fn by_counting<K: Element, const N: usize>(keys: &mut Vec<K>, place: usize) -> [K; 3] {
    let len = keys.len();
    // A spare key either has all real ones below it, and so is past every place, or equals the largest of them.
    keys.resize(N, K::truncated(u64::MAX));
    let lanes: &[K; N] = keys.first_chunk().expect("the row was padded");
    let mut counts = [K::zeroed(); N];
    for &other in &lanes[..len] {
        for (count, &key) in counts.iter_mut().zip(lanes) {
            *count = K::truncated((*count).into().wrapping_add((other < key).into()));
        }
    }
    // If the compiler sees how the counts are used, it makes scalars of them, also in the loop above.
    let counts = black_box(counts);
    let [own, after, last] =
        [place, (place + 1).min(len - 1), len - 1].map(|x| K::truncated(x as u64));
    let [mut found, mut next, mut largest] = [K::zeroed(); 3];
    for (&count, &key) in counts.iter().zip(lanes) {
        let kept = |limit: K, value: K| select_unpredictable(count <= limit, value, K::zeroed());
        found = found.max(kept(own, key));
        next = next.max(kept(after, key));
        largest = largest.max(kept(last, key));
    }
    [found, next, largest]
}

/// The same by rearranging the keys.
#[inline(always)]
fn partition<K: Element>(keys: &mut [K], place: usize) -> [K; 3] {
    let (_, &mut key, after) = keys.select_nth_unstable(place);
    let [next, largest] = match after {
        [] => [key; 2],
        _ => nearest_keys(after, K::zeroed(), K::truncated(u64::MAX)),
    };
    [key, next, largest]
}

/// The result for one row, whose keys it may rearrange and add to.
fn select_in<K: Element>(keys: &mut Vec<K>, job: &Select<'_>) -> [u64; Select::PAIRS] {
    // With narrower vectors, bisection gains nothing.
    let suits = size_of_val(&keys[..]) <= BISECTED_BYTES && u32::host_lanes() >= 2 * size_of::<K>();
    let [key, next, largest] = match suits {
        true => vectorized(
            #[inline(always)]
            || match keys.len() {
                ..=16 => by_counting::<K, 16>(keys, job.place),
                17..=32 => by_counting::<K, 32>(keys, job.place),
                33..=64 => by_counting::<K, 64>(keys, job.place),
                _ => bisect(keys, job.place),
            },
        ),
        false => vectorized(
            #[inline(always)]
            || partition(keys, job.place),
        ),
    };
    let has_largest = largest.into() == u64::MAX >> (64 - job.key_bits);
    [key.into(), next.into(), has_largest.into()]
}

fn select_keys<K: Element>(heap: &Arc<Heap>, job: &Select<'_>, width: Width) -> Result<Buffer> {
    let compiled = Compiled::new(job.source, &[Wanted::low(width)])?;
    let mut buffer = heap.alloc(8 * Select::PAIRS * job.rows)?;
    let out = &mut view_mut::<[u64; Select::PAIRS]>(&mut buffer)?[..job.rows];
    let share = job.rows.div_ceil(task_count(job.source.len()));
    in_parallel_chunks(out, share, share * job.len, &|task, out| {
        let (mut evaluator, mut keys) = (compiled.evaluator(), large_vec::<K>(job.len));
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
