//! Stable sorts: a radix sort, which threads share if there is one long row, and comparisons for short rows.

mod few;
mod radix;

use std::sync::Arc;

use bytemuck::{Pod, bytes_of, cast_slice, cast_slice_mut, pod_read_unaligned};
use isobit_core::job::{KeyOrder, Payload, Sort, Sorted};
use isobit_core::{Buffer, Result};
use rayon::prelude::*;

use self::few::FewRanks;
use self::radix::{Rank, RankRange, pass, sort_row, sort_ties};
use crate::memory::{Heap, view, view_mut};
use crate::scratch::Scratch;
use crate::tasks::{TASK, in_parallel_chunks, task_count};

/// The sign bit of a 64-bit key.
const SIGN: u64 = 1 << 63;

pub fn sort(heap: &Arc<Heap>, job: &Sort<'_>) -> Result<Sorted> {
    // One copy for each order, so that the rank is a few instructions with no branch.
    let flip = if job.descending { u32::MAX } else { 0 };
    match job.order {
        KeyOrder::Unsigned => sort_by::<_, 2>(heap, job, |key| KeyOrder::Unsigned.rank(key) ^ flip),
        KeyOrder::Signed => sort_by::<_, 2>(heap, job, |key| KeyOrder::Signed.rank(key) ^ flip),
        KeyOrder::Float => sort_by::<_, 2>(heap, job, |key| rank_of_f32(key) ^ flip),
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

/// The two zeros tie, and all NaNs tie above infinity. It uses masks, since the compiler would turn a choice
/// by the sign into a branch that cannot be predicted.
#[inline(always)]
fn rank_of_f64(key: u64) -> u64 {
    let (magnitude, negative) = ((key & !SIGN) as i64, key as i64 >> 63);
    let is_nan = (f64::INFINITY.to_bits() as i64 - magnitude) >> 63;
    ((magnitude ^ negative) - negative) as u64 ^ SIGN | is_nan as u64
}

/// As [`rank_of_f64`].
#[inline(always)]
fn rank_of_f32(key: u32) -> u32 {
    let (magnitude, negative) = (key as i32 & i32::MAX, key as i32 >> 31);
    let is_nan = (f32::INFINITY.to_bits() as i32 - magnitude) >> 31;
    (((magnitude ^ negative) - negative) ^ i32::MIN | is_nan) as u32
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
    if range.bytes() > 1
        && let Some(few) = FewRanks::of(view::<T>(&items)?.iter().map(|&item| rank(item).into()))
    {
        let is_moved =
            pass(view(&items)?, view_mut(&mut spare)?, |item| few.digit(rank(item).into()));
        return Ok(if is_moved { spare } else { items });
    }
    let bytes = range.telling_bytes(view(&items)?, &rank);
    for byte in bytes.clone() {
        if pass(view(&items)?, view_mut(&mut spare)?, |item| range.digit(rank(item), byte)) {
            std::mem::swap(&mut items, &mut spare);
        }
    }
    if bytes.start > 0 {
        share_ties(view_mut(&mut items)?, view_mut(&mut spare)?, range, bytes.start, &rank);
    }
    Ok(items)
}

/// As [`sort_ties`], with the row cut between runs until each part is the work of one task.
fn share_ties<T: Copy + Send, R: Rank>(
    row: &mut [T],
    spare: &mut [T],
    range: RankRange<R>,
    byte: usize,
    rank: &(impl Fn(T) -> R + Sync),
) {
    let digits = |&item: &T| range.digits_from(rank(item), byte);
    let middle = digits(&row[row.len() / 2]);
    let cut = match row.partition_point(|item| digits(item) < middle) {
        0 => row.partition_point(|item| digits(item) <= middle),
        start => start,
    };
    if row.len() <= TASK || cut == row.len() {
        return sort_ties(row, spare, range, byte, rank);
    }
    let ((before, after), (spare_before, spare_after)) =
        (row.split_at_mut(cut), spare.split_at_mut(cut));
    rayon::join(
        || share_ties(before, spare_before, range, byte, rank),
        || share_ties(after, spare_after, range, byte, rank),
    );
}
