//! Stable sorts: a radix sort, which first cuts one long row into buckets, and comparisons for short rows.

mod buckets;
mod few;
mod radix;
mod rank;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use bytemuck::{Pod, bytes_of, cast_slice, cast_slice_mut, pod_read_unaligned};
use isobit_core::job::{KeyOrder, Payload, Sort, Sorted};
use isobit_core::{Buffer, Result};

use self::buckets::{copy_in_parallel, sort_long_row};
use self::radix::sort_row;
use self::rank::Rank;
use crate::memory::{Heap, view, view_mut};
use crate::scratch::Scratch;
use crate::tasks::{TASK, in_parallel_chunks};

/// The sign bit of a 64-bit key.
const SIGN: u64 = 1 << 63;

pub fn sort(heap: &Arc<Heap>, job: &Sort<'_>) -> Result<Sorted> {
    // One copy for each order, so that the rank is a few instructions with no branch.
    let flip = if job.descending { u32::MAX } else { 0 };
    match job.order {
        KeyOrder::Unsigned => {
            sort_by::<_, 2>(heap, job, move |key| KeyOrder::Unsigned.rank(key) ^ flip)
        }
        KeyOrder::Signed => {
            sort_by::<_, 2>(heap, job, move |key| KeyOrder::Signed.rank(key) ^ flip)
        }
        KeyOrder::Float => sort_by::<_, 2>(heap, job, move |key| rank_of_f32(key) ^ flip),
    }
}

/// As [`sort`], for keys of 64 bits.
pub fn sort_pairs(heap: &Arc<Heap>, job: &Sort<'_>) -> Result<Sorted> {
    let flip = if job.descending { u64::MAX } else { 0 };
    match job.order {
        KeyOrder::Float => sort_by::<_, 3>(heap, job, move |key| rank_of_f64(key) ^ flip),
        KeyOrder::Unsigned | KeyOrder::Signed => {
            let flip = flip ^ if job.order == KeyOrder::Signed { SIGN } else { 0 };
            sort_by::<u64, 3>(heap, job, move |key| key ^ flip)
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
    rank: impl Fn(K) -> K + Copy + Send + Sync,
) -> Result<Sorted>
where
    [u32; WORDS]: Pod,
{
    let total = job.rows * job.len;
    let keys = &view::<K>(job.keys)?[..total];
    let values = match job.payload {
        Payload::None => {
            let copy = heap.overwrite(total, |out| copy_in_parallel(out, keys))?;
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
    let records = sort_rows(heap, job, records, move |record| rank(key_of(record)))?;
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
    rank: impl Fn(T) -> R + Copy + Send + Sync,
) -> Result<Buffer> {
    let &Sort { rows, len, key_bytes, .. } = job;
    if rows > 1 || len <= Sort::MAX_ROW {
        // A task takes many short rows, so that it pays for its spare row once.
        let share = TASK.div_ceil(len) * len;
        in_parallel_chunks(view_mut::<T>(&mut items)?, share, share, &|_, items| {
            let mut spare = Scratch::new(len * size_of::<T>() / 4);
            for row in items.chunks_mut(len) {
                sort_row(row, cast_slice_mut(spare.words_mut()), key_bytes, rank);
            }
        });
        return Ok(items);
    }
    let mut spare = heap.alloc(items.bytes())?;
    let is_in_spare = sort_long_row(view_mut(&mut items)?, view_mut(&mut spare)?, key_bytes, rank);
    Ok(if is_in_spare { spare } else { items })
}
