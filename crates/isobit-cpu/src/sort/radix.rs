//! The passes of a radix sort.

use std::ops::{Range, Sub};

use bytemuck::Pod;
use rayon::prelude::*;

use super::few::FewRanks;
use crate::tasks::{TASK, vectorized};

/// The values of one byte of a key.
pub const DIGITS: usize = 256;
/// With this many keys for each of their bytes, a radix sort beats comparisons.
const RADIX_KEYS_A_BYTE: usize = 24;
/// The most items from which the spread of each digit is guessed, and how far apart they are at least.
const SAMPLE: usize = 128;
const LEAST_STEP: usize = 8;
/// Sorting ties beats further passes if it spares this many, and an item has fewer ties than this on average.
const FEWEST_SPARED: usize = 2;
const MOST_TIES: f64 = 0.3;

/// A key's bits, or an unsigned number that orders as a key does.
pub trait Rank: Pod + Ord + Into<u64> + Sub<Output = Self> + Send + Sync {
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
pub struct RankRange<R> {
    least: R,
    greatest: R,
}

impl<R: Rank> RankRange<R> {
    pub const EMPTY: Self = Self { least: R::MAX, greatest: R::MIN };

    pub fn of<T: Copy>(items: &[T], rank: &impl Fn(T) -> R) -> Self {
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
    pub fn union(self, other: Self) -> Self {
        Self { least: self.least.min(other.least), greatest: self.greatest.max(other.greatest) }
    }

    /// The number of digits that can differ.
    pub fn bytes(self) -> usize {
        let span: u64 = (self.greatest - self.least).into();
        8 - span.leading_zeros() as usize / 8
    }

    #[inline(always)]
    pub fn digits_from(self, rank: R, byte: usize) -> u64 {
        (rank - self.least).into() >> (8 * byte)
    }

    #[inline(always)]
    pub fn digit(self, rank: R, byte: usize) -> u8 {
        self.digits_from(rank, byte) as u8
    }

    /// The digits that are worth a pass. Where a sample shows that the top ones tell nearly all items apart, the others
    /// are left to [`sort_ties`]. A wrong guess costs only time.
    pub fn telling_bytes<T: Copy>(self, items: &[T], rank: &impl Fn(T) -> R) -> Range<usize> {
        let sample = items.iter().step_by(items.len().div_ceil(SAMPLE).max(LEAST_STEP));
        let pairs = (sample.len() * (sample.len() - 1)) as f64;
        // How many others are expected to have an item's digits so far, if the digits are independent.
        let mut ties = items.len() as f64;
        for byte in (FEWEST_SPARED..self.bytes()).rev() {
            let (mut counts, mut equal_pairs) = ([0; DIGITS], 0);
            for &item in sample.clone() {
                let count = &mut counts[usize::from(self.digit(rank(item), byte))];
                equal_pairs += 2 * std::mem::replace(count, *count + 1);
            }
            ties *= (f64::from(equal_pairs) / pairs).max(1.0 / DIGITS as f64);
            if ties < MOST_TIES {
                return byte..self.bytes();
            }
        }
        0..self.bytes()
    }
}

/// Sorts one row on this thread. `spare` is as long as the row.
pub fn sort_row<'a, T: Copy, R: Rank>(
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
    if range.bytes() > 1
        && row.len() >= FewRanks::SHORTEST_ROW
        && let Some(few) = FewRanks::of(row.iter().map(|&item| rank(item).into()))
    {
        distribute(row, spare, few.counts(), |item| few.digit(rank(item).into()));
        return row.copy_from_slice(spare);
    }
    let bytes = range.telling_bytes(row, rank);
    let mut counts = [[0u32; DIGITS]; 8];
    for &item in &*row {
        // The digits that cannot differ are left out, since counting equal digits is slowest.
        let rank = rank(item);
        for (byte, counts) in counts[..size_of::<R>()].iter_mut().enumerate() {
            if bytes.contains(&byte) {
                counts[usize::from(range.digit(rank, byte))] += 1;
            }
        }
    }

    let mut is_in_spare = false;
    for byte in bytes.clone() {
        let (counts, digit) = (counts[byte], |item: T| range.digit(rank(item), byte));
        if counts[usize::from(digit(row[0]))] as usize == row.len() {
            continue;
        }
        distribute(row, spare, counts, digit);
        std::mem::swap(&mut row, &mut spare);
        is_in_spare = !is_in_spare;
    }
    if is_in_spare {
        spare.copy_from_slice(row);
        std::mem::swap(&mut row, &mut spare);
    }
    if bytes.start > 0 {
        sort_ties(row, spare, range, bytes.start, rank);
    }
}

/// Finishes a row that is sorted by its digits from `byte` up: it sorts each run in which those are equal.
pub fn sort_ties<T: Copy, R: Rank>(
    row: &mut [T],
    spare: &mut [T],
    range: RankRange<R>,
    byte: usize,
    rank: &impl Fn(T) -> R,
) {
    let are_tied =
        |&a: &T, &b: &T| range.digits_from(rank(a), byte) == range.digits_from(rank(b), byte);
    for run in row.chunk_by_mut(are_tied).filter(|run| run.len() > 1) {
        sort_row(run, &mut spare[..run.len()], byte as u32, rank);
    }
}

/// Moves `from` to `to` in order of one digit, of which each value occurs as often as `counts` says.
#[inline(always)]
fn distribute<T: Copy>(from: &[T], to: &mut [T], counts: [u32; DIGITS], digit: impl Fn(T) -> u8) {
    let (mut places, mut before) = (counts, 0);
    for place in &mut places {
        before += std::mem::replace(place, before);
    }
    for &item in from {
        let place = &mut places[usize::from(digit(item))];
        let at = std::mem::replace(place, *place + 1);
        to[at as usize] = item;
    }
}

/// Moves `from` to `to` in order of one digit, unless all have the same one, and says whether it did.
/// Each task gets its own slice of each digit's range.
pub fn pass<T: Copy + Send + Sync>(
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
