//! The radix sort of a row, from its lowest digit up.

use std::ops::Range;

use super::few::FewRanks;
use super::rank::{Rank, RankRange, each_digit};

/// How many values a digit of 8 bits has, and a long one of 11.
pub const DIGITS: usize = 1 << 8;
const LONG_DIGITS: usize = 1 << 11;
/// A shorter row has too few items for each value of a long digit.
const LONG_ROW: usize = 2 * LONG_DIGITS;
/// With this many keys for each of their bytes, a radix sort beats comparisons.
const RADIX_KEYS_A_BYTE: usize = 24;
/// The most items from which the spread of each digit is guessed, and how far apart they are at least.
const SAMPLE: usize = 128;
const LEAST_STEP: usize = 8;
/// Low bits are left to the ties if a sample can spare so many, and an item has fewer ties than this on average.
const FEWEST_SPARED: u32 = 11;
const MOST_TIES: f64 = 0.3;

/// The bits of the offsets that are worth sorting by. Where a sample shows that the top ones tell nearly all items
/// apart, the others are left to [`sort_ties`]. A wrong guess costs only time.
fn telling_bits<T: Copy, R: Rank>(
    items: &[T],
    range: RankRange<R>,
    rank: impl Fn(T) -> R + Copy,
) -> Range<u32> {
    let sample = items.iter().step_by(items.len().div_ceil(SAMPLE).max(LEAST_STEP));
    let pairs = (sample.len() * (sample.len() - 1)) as f64;
    // How many others are expected to have an item's bytes so far, if the bytes are independent.
    let mut ties = items.len() as f64;
    for low in (FEWEST_SPARED..=range.bits().saturating_sub(8)).rev().step_by(8) {
        let (mut counts, mut equal_pairs) = ([0; DIGITS], 0);
        for &item in sample.clone() {
            let count = &mut counts[(range.offset(rank(item)) >> low) as usize % DIGITS];
            equal_pairs += 2 * std::mem::replace(count, *count + 1);
        }
        ties *= (f64::from(equal_pairs) / pairs).max(1.0 / DIGITS as f64);
        if ties < MOST_TIES {
            return low..range.bits();
        }
    }
    0..range.bits()
}

/// Sorts one row on this thread. `spare` is as long as the row, and the ranks differ in at most `key_bytes`.
pub fn sort_row<T: Copy, R: Rank>(
    row: &mut [T],
    spare: &mut [T],
    key_bytes: u32,
    rank: impl Fn(T) -> R + Copy,
) {
    if row.len() < RADIX_KEYS_A_BYTE * key_bytes as usize {
        return row.sort_by_key(|&item| rank(item));
    }
    if row.is_sorted_by_key(|&item| rank(item)) {
        return;
    }
    let range = RankRange::of(row, rank);
    if range.bits() > DIGITS.ilog2()
        && row.len() >= FewRanks::SHORTEST_ROW
        && let Some(few) = FewRanks::of(row.iter().map(|&item| rank(item).into()))
    {
        distribute(row, spare, &mut few.counts(), |item| few.digit(rank(item).into()).into());
        return row.copy_from_slice(spare);
    }
    let mut bits = telling_bits(row, range, rank);
    if row.len() >= LONG_ROW && bits.start > 0 {
        // Passes that are needed anyway take all the bits that they can, which leaves fewer ties.
        let width = LONG_DIGITS.ilog2();
        bits.start = bits.end.saturating_sub((bits.end - bits.start).next_multiple_of(width));
    }
    let offset = move |item: T| range.offset(rank(item));
    let passes = |values: usize| bits.len().div_ceil(values.ilog2() as usize);
    if row.len() >= LONG_ROW && passes(LONG_DIGITS) < passes(DIGITS) {
        sort_by_bits::<T, LONG_DIGITS>(row, spare, bits.clone(), offset);
    } else {
        sort_by_bits::<T, DIGITS>(row, spare, bits.clone(), offset);
    }
    if bits.start > 0 {
        sort_ties(row, spare, range, bits.start, rank);
    }
}

/// Sorts by these bits of each item's offset, in the fewest passes of digits that have at most `VALUES` values.
#[inline(never)]
fn sort_by_bits<'a, T: Copy, const VALUES: usize>(
    mut row: &'a mut [T],
    mut spare: &'a mut [T],
    bits: Range<u32>,
    offset: impl Fn(T) -> u64 + Copy,
) {
    let width = bits.len().div_ceil(bits.len().div_ceil(VALUES.ilog2() as usize));
    let mut is_in_spare = false;
    for low in bits.step_by(width) {
        let digit = move |item: T| (offset(item) >> low) as u32 & ((1 << width) - 1);
        let mut counts = [0; VALUES];
        each_digit(row, digit, |_, digit| counts[digit % VALUES] += 1);
        if counts[digit(row[0]) as usize] as usize == row.len() {
            continue;
        }
        distribute(row, spare, &mut counts, digit);
        std::mem::swap(&mut row, &mut spare);
        is_in_spare = !is_in_spare;
    }
    if is_in_spare {
        spare.copy_from_slice(row);
    }
}

/// Finishes a row that is sorted by the bits of its offsets from `low` up: it sorts each run in which those are equal.
fn sort_ties<T: Copy, R: Rank>(
    row: &mut [T],
    spare: &mut [T],
    range: RankRange<R>,
    low: u32,
    rank: impl Fn(T) -> R + Copy,
) {
    let are_tied = |&a: &T, &b: &T| range.offset(rank(a)) >> low == range.offset(rank(b)) >> low;
    for run in row.chunk_by_mut(are_tied).filter(|run| run.len() > 1) {
        sort_row(run, &mut spare[..run.len()], low.div_ceil(8), rank);
    }
}

/// Moves `from` to `to` in order of one digit. `places` starts with how often each of its values occurs.
#[inline(always)]
fn distribute<T: Copy, const VALUES: usize>(
    from: &[T],
    to: &mut [T],
    places: &mut [u32; VALUES],
    digit: impl Fn(T) -> u32 + Copy,
) {
    let mut before = 0;
    for place in places.iter_mut() {
        before += std::mem::replace(place, before);
    }
    each_digit(from, digit, |item, digit| {
        let place = &mut places[digit % VALUES];
        let at = std::mem::replace(place, *place + 1);
        to[at as usize] = item;
    });
}
