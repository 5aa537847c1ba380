//! Stable sorts: a parallel radix sort for one long row, and a comparison sort for short ones.

use std::sync::Arc;

use bytemuck::Pod;
use isobit_core::job::{KeyOrder, Payload, Sort, Sorted};
use isobit_core::{Buffer, Result};
use rayon::prelude::*;

use crate::memory::{Heap, view, view_mut};
use crate::tasks::TASK;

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
        out.par_iter_mut().with_min_len(TASK).enumerate().for_each(|(i, out)| {
            *out = [keys[i], values.map_or_else(|| (i % job.len) as u32, |values| values[i])];
        });
    })?;
    let pairs = sort_rows(heap, job, pairs, |pair: [u32; 2]| rank(pair[0]))?;
    let pairs = view::<[u32; 2]>(&pairs)?;
    let part = |word: usize| {
        heap.overwrite(total, |out: &mut [u32]| {
            out.par_iter_mut().zip(pairs).with_min_len(TASK).for_each(|(out, x)| *out = x[word]);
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
    if job.rows > 1 || job.len <= Sort::MAX_ROW {
        let rows = view_mut::<T>(&mut items)?.par_chunks_mut(job.len);
        rows.for_each(|row| row.sort_by_key(|&item| rank(item)));
        return Ok(items);
    }
    let mut spare = heap.alloc(items.bytes())?;
    for byte in 0..job.key_bytes {
        pass(view(&items)?, view_mut(&mut spare)?, |item| (rank(item) >> (8 * byte)) as u8);
        std::mem::swap(&mut items, &mut spare);
    }
    Ok(items)
}

/// Moves `from` to `to` in order of one digit. Each task gets its own slice of each digit's range.
fn pass<T: Copy + Send + Sync>(from: &[T], mut to: &mut [T], digit: impl Fn(T) -> u8 + Sync) {
    let share = from.len().div_ceil(4 * rayon::current_num_threads()).max(TASK);
    let count = |items: &[T]| {
        let mut counts = [0; 256];
        items.iter().for_each(|&item| counts[usize::from(digit(item))] += 1);
        counts
    };
    let counts: Vec<[usize; 256]> = from.par_chunks(share).map(count).collect();
    let mut places: Vec<Vec<_>> = counts.iter().map(|_| Vec::with_capacity(256)).collect();
    for value in 0..256 {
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
}
