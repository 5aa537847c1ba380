//! Stable sorts: a radix sort, which threads share if there is one long row, and comparisons for short rows.

use std::ops::Sub;
use std::sync::Arc;

use bytemuck::{Pod, bytes_of, cast_slice, cast_slice_mut, pod_read_unaligned};
use isobit_core::job::{KeyOrder, Payload, Sort, Sorted};
use isobit_core::{Buffer, Result};
use rayon::prelude::*;

use crate::memory::{Heap, view, view_mut};
use crate::scratch::Scratch;
use crate::tasks::{TASK, in_parallel_chunks, task_count, vectorized};

/// The values of one byte of a key.
const DIGITS: usize = 256;
/// The sign bit of a 64-bit key.
const SIGN: u64 = 1 << 63;
/// With this many keys for each of their bytes, a radix sort beats comparisons.
const RADIX_KEYS_A_BYTE: usize = 24;

/// A key's bits, or an unsigned number that orders as a key does.
trait Rank: Pod + Ord + Into<u64> + Sub<Output = Self> + Send + Sync {
    const MIN: Self;
    const MAX: Self;
}

impl Rank for u32 {
    const MIN: Self = 0;
    const MAX: Self = !0;
}

impl Rank for u64 {
    const MIN: Self = 0;
    const MAX: Self = !0;
}

/// The least and greatest of some ranks. Digits are counted from the least, so that numbers near each
/// other take few passes, even on both sides of 0.
#[derive(Clone, Copy)]
struct RankRange<R> {
    least: R,
    greatest: R,
}

impl<R: Rank> RankRange<R> {
    const EMPTY: Self = Self { least: R::MAX, greatest: R::MIN };

    fn of<T: Copy>(items: &[T], rank: &impl Fn(T) -> R) -> Self {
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
        let span: u64 = (self.greatest - self.least).into();
        8 - span.leading_zeros() as usize / 8
    }

    #[inline(always)]
    fn digit(self, rank: R, byte: usize) -> u8 {
        ((rank - self.least).into() >> (8 * byte)) as u8
    }
}

pub fn sort(heap: &Arc<Heap>, job: &Sort<'_>) -> Result<Sorted> {
    // One copy for each order, so that the rank is a few instructions with no branch.
    let flip = if job.descending { u32::MAX } else { 0 };
    match job.order {
        KeyOrder::Unsigned => sort_by::<_, 2>(heap, job, |key| KeyOrder::Unsigned.rank(key) ^ flip),
        KeyOrder::Signed => sort_by::<_, 2>(heap, job, |key| KeyOrder::Signed.rank(key) ^ flip),
        KeyOrder::Float => sort_by::<_, 2>(heap, job, |key| KeyOrder::Float.rank(key) ^ flip),
    }
}

/// As [`sort`], for keys of 64 bits.
pub fn sort_pairs(heap: &Arc<Heap>, job: &Sort<'_>) -> Result<Sorted> {
    let flip = if job.descending { u64::MAX } else { 0 };
    match job.order {
        KeyOrder::Float => sort_by::<_, 3>(heap, job, |key| rank_of_f64(key) ^ flip),
        KeyOrder::Unsigned | KeyOrder::Signed => {
            let flip = flip ^ if job.order == KeyOrder::Signed { SIGN } else { 0 };
            sort_by::<u64, 3>(heap, job, |key| key ^ flip)
        }
    }
}

/// The two zeros tie, and all NaNs tie above infinity.
#[inline(always)]
fn rank_of_f64(key: u64) -> u64 {
    let magnitude = key & !SIGN;
    let number = if key >= SIGN { SIGN - magnitude } else { SIGN + magnitude };
    if magnitude > f64::INFINITY.to_bits() { u64::MAX } else { number }
}

/// With a payload, what is moved is a record of `WORDS` words: a key, and then its value.
fn sort_by<K: Rank, const WORDS: usize>(
    heap: &Arc<Heap>,
    job: &Sort<'_>,
    rank: impl Fn(K) -> K + Sync,
) -> Result<Sorted>
where
    [u32; WORDS]: Pod,
{
    let total = job.rows * job.len;
    let keys = &view::<K>(job.keys)?[..total];
    let values = match job.payload {
        Payload::None => {
            let copy = heap.overwrite(total, |out| out.copy_from_slice(keys))?;
            return Ok(Sorted { keys: sort_rows(heap, job, copy, rank)?, payload: None });
        }
        Payload::Index => None,
        Payload::Values(values) => Some(view::<u32>(values)?),
    };
    let record = |key: K, value: u32| {
        let mut words = [value; WORDS];
        cast_slice_mut(&mut words[..WORDS - 1]).copy_from_slice(bytes_of(&key));
        words
    };
    let key_of = |record: [u32; WORDS]| pod_read_unaligned::<K>(cast_slice(&record[..WORDS - 1]));
    let records = heap.overwrite(total, |out: &mut [[u32; WORDS]]| {
        in_parallel_chunks(out, TASK, TASK, &|chunk, out| {
            let first = chunk * TASK;
            let slots = out.iter_mut().zip(&keys[first..]);
            if let Some(values) = values {
                slots
                    .zip(&values[first..])
                    .for_each(|((out, &key), &value)| *out = record(key, value));
                return;
            }
            let mut column = first % job.len;
            for (out, &key) in slots {
                *out = record(key, column as u32);
                column = if column + 1 == job.len { 0 } else { column + 1 };
            }
        });
    })?;
    let records = sort_rows(heap, job, records, |record| rank(key_of(record)))?;
    let records = view::<[u32; WORDS]>(&records)?;
    Ok(Sorted {
        keys: field(heap, records, key_of)?,
        payload: Some(field(heap, records, |record| record[WORDS - 1])?),
    })
}

/// A buffer with one part of each record.
fn field<T: Copy + Sync, F: Pod + Send>(
    heap: &Arc<Heap>,
    records: &[T],
    part: impl Fn(T) -> F + Sync,
) -> Result<Buffer> {
    heap.overwrite(records.len(), |out: &mut [F]| {
        in_parallel_chunks(out, TASK, TASK, &|chunk, out| {
            out.iter_mut().zip(&records[chunk * TASK..]).for_each(|(out, &x)| *out = part(x));
        });
    })
}

fn sort_rows<T: Pod + Send + Sync, R: Rank>(
    heap: &Arc<Heap>,
    job: &Sort<'_>,
    mut items: Buffer,
    rank: impl Fn(T) -> R + Sync,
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
fn sort_row<'a, T: Copy, R: Rank>(
    mut row: &'a mut [T],
    mut spare: &'a mut [T],
    key_bytes: u32,
    rank: &impl Fn(T) -> R,
) {
    if row.len() < RADIX_KEYS_A_BYTE * key_bytes as usize {
        return row.sort_by_key(|&item| rank(item));
    }
    if row.is_sorted_by_key(|&item| rank(item)) {
        return;
    }
    let range = RankRange::of(row, rank);
    let mut counts = [[0u32; DIGITS]; 8];
    for &item in &*row {
        for (byte, counts) in counts[..size_of::<R>()].iter_mut().enumerate() {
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
