//! Stable sorts: a radix sort, which threads share if there is one long row, and comparisons for short rows.

use std::sync::Arc;

use bytemuck::{Pod, cast_slice_mut};
use isobit_core::job::{KeyOrder, Payload, Sort, Sorted};
use isobit_core::{Buffer, Result};
use rayon::prelude::*;

use crate::memory::{Heap, view, view_mut};
use crate::scratch::Scratch;
use crate::tasks::{TASK, in_parallel_chunks, task_count, vectorized};

/// The values of one byte of a key.
const DIGITS: usize = 256;
/// With this many keys for each of their bytes, a radix sort beats comparisons.
const RADIX_KEYS_A_BYTE: usize = 24;

/// The least and greatest of some ranks. Digits are counted from the least, so that numbers near each
/// other take few passes, even on both sides of 0.
#[derive(Clone, Copy)]
struct RankRange {
    least: u32,
    greatest: u32,
}

impl RankRange {
    const EMPTY: Self = Self { least: u32::MAX, greatest: 0 };

    fn of<T: Copy>(items: &[T], rank: &impl Fn(T) -> u32) -> Self {
        vectorized(
            #[inline(always)]
            || {
                let mut range = Self::EMPTY;
                for &item in items {
                    range = range.union(Self { least: rank(item), greatest: rank(item) });
                }
                range
            },
        )
    }

    #[inline(always)]
    fn union(self, other: Self) -> Self {
        Self { least: self.least.min(other.least), greatest: self.greatest.max(other.greatest) }
    }

    /// The number of digits that can differ.
    fn bytes(self) -> usize {
        4 - self.greatest.saturating_sub(self.least).leading_zeros() as usize / 8
    }

    #[inline(always)]
    fn digit(self, rank: u32, byte: usize) -> u8 {
        ((rank - self.least) >> (8 * byte)) as u8
    }
}

pub fn sort(heap: &Arc<Heap>, job: &Sort<'_>) -> Result<Sorted> {
    // One copy for each order, so that the rank is a few instructions with no branch.
    let flip = if job.descending { u32::MAX } else { 0 };
    match job.order {
        KeyOrder::Unsigned => sort_by(heap, job, |key| KeyOrder::Unsigned.rank(key) ^ flip),
        KeyOrder::Signed => sort_by(heap, job, |key| KeyOrder::Signed.rank(key) ^ flip),
        KeyOrder::Float => sort_by(heap, job, |key| KeyOrder::Float.rank(key) ^ flip),
    }
}

fn sort_by(heap: &Arc<Heap>, job: &Sort<'_>, rank: impl Fn(u32) -> u32 + Sync) -> Result<Sorted> {
    let total = job.rows * job.len;
    let keys = &view::<u32>(job.keys)?[..total];
    let values = match job.payload {
        Payload::None => {
            let copy = heap.overwrite(total, |out| out.copy_from_slice(keys))?;
            return Ok(Sorted { keys: sort_rows(heap, job, copy, rank)?, payload: None });
        }
        Payload::Index => None,
        Payload::Values(values) => Some(view::<u32>(values)?),
    };
    let pairs = heap.overwrite(total, |out: &mut [[u32; 2]]| {
        in_parallel_chunks(out, TASK, TASK, &|chunk, out| {
            let first = chunk * TASK;
            let slots = out.iter_mut().zip(&keys[first..]);
            if let Some(values) = values {
                slots.zip(&values[first..]).for_each(|((out, &key), &value)| *out = [key, value]);
                return;
            }
            let mut column = first % job.len;
            for (out, &key) in slots {
                *out = [key, column as u32];
                column = if column + 1 == job.len { 0 } else { column + 1 };
            }
        });
    })?;
    let pairs = sort_rows(heap, job, pairs, |pair: [u32; 2]| rank(pair[0]))?;
    let pairs = view::<[u32; 2]>(&pairs)?;
    let part = |word: usize| {
        heap.overwrite(total, |out: &mut [u32]| {
            in_parallel_chunks(out, TASK, TASK, &|chunk, out| {
                out.iter_mut().zip(&pairs[chunk * TASK..]).for_each(|(out, x)| *out = x[word]);
            });
        })
    };
    Ok(Sorted { keys: part(0)?, payload: Some(part(1)?) })
}

fn sort_rows<T: Pod + Send + Sync>(
    heap: &Arc<Heap>,
    job: &Sort<'_>,
    mut items: Buffer,
    rank: impl Fn(T) -> u32 + Sync,
) -> Result<Buffer> {
    let &Sort { rows, len, key_bytes, .. } = job;
    if rows > 1 || len <= Sort::MAX_ROW {
        // A task takes many short rows, so that it pays for its spare row once.
        let share = TASK.div_ceil(len) * len;
        in_parallel_chunks(view_mut::<T>(&mut items)?, share, share, &|_, items| {
            let mut spare = Scratch::new(len * size_of::<T>() / 4);
            for row in items.chunks_mut(len) {
                sort_row(row, cast_slice_mut(spare.words_mut()), key_bytes, &rank);
            }
        });
        return Ok(items);
    }
    let mut spare = heap.alloc(items.bytes())?;
    if task_count(len) == 1 {
        sort_row(view_mut(&mut items)?, view_mut(&mut spare)?, key_bytes, &rank);
        return Ok(items);
    }
    let ranges = view::<T>(&items)?.par_chunks(TASK).map(|items| RankRange::of(items, &rank));
    let range = ranges.reduce(|| RankRange::EMPTY, RankRange::union);
    for byte in 0..range.bytes() {
        if pass(view(&items)?, view_mut(&mut spare)?, |item| range.digit(rank(item), byte)) {
            std::mem::swap(&mut items, &mut spare);
        }
    }
    Ok(items)
}

/// Sorts one row on this thread. `spare` is as long as the row.
fn sort_row<'a, T: Copy>(
    mut row: &'a mut [T],
    mut spare: &'a mut [T],
    key_bytes: u32,
    rank: &impl Fn(T) -> u32,
) {
    if row.len() < RADIX_KEYS_A_BYTE * key_bytes as usize {
        return row.sort_by_key(|&item| rank(item));
    }
    if row.is_sorted_by_key(|&item| rank(item)) {
        return;
    }
    let range = RankRange::of(row, rank);
    let mut counts = [[0u32; DIGITS]; 4];
    for &item in &*row {
        for (byte, counts) in counts.iter_mut().enumerate() {
            counts[usize::from(range.digit(rank(item), byte))] += 1;
        }
    }

    let mut is_in_spare = false;
    for (byte, places) in counts[..range.bytes()].iter_mut().enumerate() {
        let digit = |item: T| usize::from(range.digit(rank(item), byte));
        if places[digit(row[0])] as usize == row.len() {
            continue;
        }
        let mut before = 0;
        for place in places.iter_mut() {
            before += std::mem::replace(place, before);
        }
        for &item in &*row {
            let place = &mut places[digit(item)];
            spare[*place as usize] = item;
            *place += 1;
        }
        std::mem::swap(&mut row, &mut spare);
        is_in_spare = !is_in_spare;
    }
    if is_in_spare {
        spare.copy_from_slice(row);
    }
}

/// Moves `from` to `to` in order of one digit, unless all have the same one, and says whether it did.
/// Each task gets its own slice of each digit's range.
fn pass<T: Copy + Send + Sync>(
    from: &[T],
    mut to: &mut [T],
    digit: impl Fn(T) -> u8 + Sync,
) -> bool {
    let share = from.len().div_ceil(4 * rayon::current_num_threads()).max(TASK);
    let count = |items: &[T]| {
        let mut counts = [0; DIGITS];
        items.iter().for_each(|&item| counts[usize::from(digit(item))] += 1);
        counts
    };
    let counts: Vec<[usize; DIGITS]> = from.par_chunks(share).map(count).collect();
    let first_digit = usize::from(digit(from[0]));
    if counts.iter().map(|counts| counts[first_digit]).sum::<usize>() == from.len() {
        return false;
    }
    let mut places: Vec<Vec<_>> = counts.iter().map(|_| Vec::with_capacity(DIGITS)).collect();
    for value in 0..DIGITS {
        for (places, counts) in places.iter_mut().zip(&counts) {
            let (mine, rest) = std::mem::take(&mut to).split_at_mut(counts[value]);
            places.push(mine.iter_mut());
            to = rest;
        }
    }
    from.par_chunks(share).zip(places).for_each(|(items, mut places)| {
        for &item in items {
            if let Some(place) = places[usize::from(digit(item))].next() {
                *place = item;
            }
        }
    });
    true
}
