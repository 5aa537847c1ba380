//! The sort of a row that outgrows the cache. One shared pass cuts it into buckets of neighbouring ranks,
//! and one thread then sorts each bucket in its own cache.

use std::slice::IterMut;

use super::radix::{DIGITS, sort_row};
use super::rank::{Rank, RankRange, each_digit};
use crate::memory::copy;
use crate::tasks::{TASK, among_threads, in_parallel_chunks, task_count};

/// A row of up to so many bytes stays in the second cache level, with its spare row.
const CACHED_BYTES: usize = 512 << 10;
/// The range of a row's ranks is cut into this many equal cells, and a bucket is a run of cells. Floats
/// crowd into few exponents, so equal buckets need many more cells than there are buckets.
const CELLS: usize = 1 << 13;

/// How many items lie in each cell.
type Counts = [u32; CELLS];

/// Sorts `row`, and says whether the result is in `spare` instead, which is as long.
pub fn sort_long_row<T: Copy + Send + Sync, R: Rank>(
    row: &mut [T],
    spare: &mut [T],
    key_bytes: u32,
    rank: impl Fn(T) -> R + Copy + Send + Sync,
) -> bool {
    if size_of_val(row) <= CACHED_BYTES {
        sort_row(row, spare, key_bytes, rank);
        return false;
    }
    if row.is_sorted_by_key(|&item| rank(item)) {
        return false;
    }
    among_threads(row.len(), &mut || {
        let lengths = fill_buckets(row, spare, rank);
        sort_buckets(spare, row, &lengths, key_bytes, rank);
    });
    true
}

/// Moves the items of `from` to their buckets in `to`, in order, and gives the length of each bucket.
fn fill_buckets<T: Copy + Send + Sync, R: Rank>(
    from: &[T],
    mut to: &mut [T],
    rank: impl Fn(T) -> R + Copy + Send + Sync,
) -> [usize; DIGITS] {
    let share = from.len().div_ceil(task_count(from.len()).div_ceil(2));
    let parts: Vec<&[T]> = from.chunks(share).collect();

    let mut ranges = vec![RankRange::EMPTY; parts.len()];
    in_parallel_chunks(&mut ranges, 1, share, &|part, range| {
        range[0] = RankRange::of(parts[part], rank);
    });
    let range = ranges.into_iter().fold(RankRange::EMPTY, RankRange::union);
    let shift = range.bits().saturating_sub(CELLS.ilog2());
    let cell_of = move |item: T| (range.offset(rank(item)) >> shift) as u32;

    let mut counts: Vec<Counts> = vec![[0; CELLS]; parts.len()];
    in_parallel_chunks(&mut counts, 1, share, &|part, counts| {
        count(parts[part], &mut counts[0], cell_of);
    });
    let buckets = buckets_of_cells(&counts, from.len());

    // Each part gets its own slice of each bucket.
    let part_lengths: Vec<_> = counts.iter().map(|counts| by_bucket(counts, &buckets)).collect();
    let mut places: Vec<Vec<_>> = parts.iter().map(|_| Vec::with_capacity(DIGITS)).collect();
    let mut lengths = [0; DIGITS];
    for bucket in 0..DIGITS {
        for (places, own) in places.iter_mut().zip(&part_lengths) {
            let slice = to.split_off_mut(..own[bucket]).expect("each item was counted once");
            places.push(slice.iter_mut());
            lengths[bucket] += own[bucket];
        }
    }
    in_parallel_chunks(&mut places, 1, share, &|part, places| {
        let places = places[0].first_chunk_mut().expect("each bucket has a place");
        deal(parts[part], places, &buckets, cell_of);
    });
    lengths
}

#[inline(never)]
fn count<T: Copy>(items: &[T], counts: &mut Counts, cell_of: impl Fn(T) -> u32 + Copy) {
    each_digit(items, cell_of, |_, cell| counts[cell % CELLS] += 1);
}

#[inline(never)]
fn deal<T: Copy>(
    items: &[T],
    places: &mut [IterMut<'_, T>; DIGITS],
    buckets: &[u8; CELLS],
    cell_of: impl Fn(T) -> u32 + Copy,
) {
    each_digit(items, cell_of, |item, cell| {
        if let Some(place) = places[usize::from(buckets[cell % CELLS])].next() {
            *place = item;
        }
    });
}

/// The bucket of each cell. Where few cells have items, each has its own. Otherwise a cell goes by the
/// place of its middle item. A cell with over 1/127 of the items is then alone, so every bucket has far
/// fewer items than the row has, or a far narrower range.
fn buckets_of_cells(counts: &[Counts], len: usize) -> [u8; CELLS] {
    let mut totals = vec![0; CELLS];
    for counts in counts {
        totals.iter_mut().zip(counts).for_each(|(total, &count)| *total += u64::from(count));
    }
    let are_few = totals.iter().filter(|&&total| total > 0).count() <= DIGITS;
    let (mut buckets, mut filled, mut before) = ([0; CELLS], 0, 0);
    for (bucket, total) in buckets.iter_mut().zip(totals).filter(|&(_, total)| total > 0) {
        let by_place = (before + total / 2) * DIGITS as u64 / len as u64;
        *bucket = if are_few { filled } else { by_place } as u8;
        (filled, before) = (filled + 1, before + total);
    }
    buckets
}

fn by_bucket(counts: &Counts, buckets: &[u8; CELLS]) -> [usize; DIGITS] {
    let mut lengths = [0; DIGITS];
    for (&count, &bucket) in counts.iter().zip(buckets) {
        lengths[usize::from(bucket)] += count as usize;
    }
    lengths
}

/// Sorts each bucket in place. The list is halved until it is the work of one task.
fn sort_buckets<T: Copy + Send + Sync, R: Rank>(
    mut items: &mut [T],
    spare: &mut [T],
    lengths: &[usize],
    key_bytes: u32,
    rank: impl Fn(T) -> R + Copy + Send + Sync,
) {
    if lengths.len() > 1 && task_count(items.len()) > 1 {
        let (earlier, later) = lengths.split_at(lengths.len() / 2);
        let cut = earlier.iter().sum();
        let (before, after) = items.split_at_mut(cut);
        let (spare_before, spare_after) = spare.split_at_mut(cut);
        rayon::join(
            || sort_buckets(before, spare_before, earlier, key_bytes, rank),
            || sort_buckets(after, spare_after, later, key_bytes, rank),
        );
        return;
    }
    for &len in lengths {
        let bucket = items.split_off_mut(..len).expect("the lengths add up to the items");
        // Each bucket takes the same spare memory, which so stays in the cache.
        let spare = &mut spare[..len];
        if sort_long_row(bucket, spare, key_bytes, rank) {
            copy_in_parallel(bucket, spare);
        }
    }
}

/// As `copy_from_slice`, shared among the threads.
pub fn copy_in_parallel<T: Copy + Send + Sync>(out: &mut [T], from: &[T]) {
    in_parallel_chunks(out, TASK, TASK, &|chunk, out| {
        copy(out, &from[chunk * TASK..][..out.len()]);
    });
}
