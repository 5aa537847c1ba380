//! Rounding the sum of each place's total and its old value.

use std::hint::select_unpredictable;

use crate::fold::{Accumulator, Element, OPEN, Sum, Terms};
use crate::tasks::vectorized_floats;

/// The sums that are rounded together.
const CHUNK: usize = 256;

/// Adds the sum of each total that has terms to its place. It gives the places whose rounding is
/// open, which it leaves as they were.
pub fn round_onto<T: Copy, K: Terms, V: Element>(
    totals: &[T],
    target: &mut [V],
    sum_of: impl Fn(T) -> Sum<K>,
) -> Vec<usize> {
    let (mut open, mut are_open) = (Vec::new(), [false; CHUNK]);
    for (chunk, (totals, target)) in totals.chunks(CHUNK).zip(target.chunks_mut(CHUNK)).enumerate()
    {
        let any_open = vectorized_floats(
            #[inline(always)]
            || round_chunk(totals, target, &mut are_open, &sum_of),
        );
        if any_open {
            let places = (chunk * CHUNK..).zip(&are_open[..totals.len()]);
            open.extend(places.filter_map(|(place, is_open)| is_open.then_some(place)));
        }
    }
    open
}

/// The same for one chunk. It says whether any place is open.
#[inline(always)]
fn round_chunk<T: Copy, K: Terms, V: Element>(
    totals: &[T],
    target: &mut [V],
    are_open: &mut [bool; CHUNK],
    sum_of: &impl Fn(T) -> Sum<K>,
) -> bool {
    // The compiler makes vectors of these loops only while each is simple.
    let len = totals.len().min(target.len()).min(CHUNK);
    let [highs, lows, losses] = &mut [[0; CHUNK]; 3];
    for at in 0..len {
        [highs[at], lows[at], losses[at]] = sum_of(totals[at]).fields();
    }
    let sum = |high: u64, at: usize| Sum::<K>::from_fields([high, lows[at], losses[at]]);
    for at in 0..len {
        highs[at] = sum(highs[at], at).take(target[at].into(), 0).result();
    }
    let mut any_open = false;
    for at in 0..len {
        let (rounded, has_terms) = (highs[at], sum(0, at).has_terms());
        are_open[at] = has_terms & (rounded == OPEN);
        let is_new = has_terms & (rounded != OPEN);
        target[at] = select_unpredictable(is_new, V::truncated(rounded), target[at]);
        any_open |= are_open[at];
    }
    any_open
}
