//! The running sum of one line of `f64`s, in SIMD lanes. Wherever the three parts of an
//! [`Expansion`] do not decide a result, that sum takes its own steps instead.

use super::expansion::{Expansion, LARGEST, absorb, nearest};

/// The terms of one line that are taken together. They are few, so that the processor runs the
/// chain of one part beside that of the next.
const CHUNK: usize = 32;

/// Each of the sums that `start` has before a term, and then the last.
#[inline(always)]
fn chain(start: f64, terms: &[f64; CHUNK]) -> [f64; CHUNK + 1] {
    let mut sums = [start; CHUNK + 1];
    for at in 0..CHUNK {
        sums[at + 1] = sums[at] + terms[at];
    }
    sums
}

/// What each addition of a [`chain`] has lost.
#[inline(always)]
fn errors(sums: &[f64; CHUNK + 1], terms: &[f64; CHUNK]) -> [f64; CHUNK] {
    let mut errors = [0.0; CHUNK];
    for at in 0..CHUNK {
        errors[at] = absorb(&mut { sums[at] }, terms[at]);
    }
    errors
}

/// Adds the terms and writes each prefix. If one is open, it says so and leaves `sum` as it was.
#[inline(always)]
fn try_chunk(sum: &mut Expansion, terms: &[f64; CHUNK], out: &mut [f64; CHUNK]) -> bool {
    let [high, middle, low, spilled] = sum.fields();
    let highs = chain(high, terms);
    let passed = errors(&highs, terms);
    let middles = chain(middle, &passed);
    let left = errors(&middles, &passed);

    let largest = left.iter().fold(0, |largest, left| left.abs().to_bits().max(largest));
    let rest = low.abs() + spilled + CHUNK as f64 * f64::from_bits(largest);
    let mut is_decided = true;
    for at in 0..CHUNK {
        let [below, above] = nearest(highs[at + 1], middles[at + 1], rest);
        out[at] = above;
        is_decided &= (below == above) & (terms[at].abs() < LARGEST);
    }
    if is_decided {
        sum.set_parts([highs[CHUNK], middles[CHUNK], low]);
        if largest != 0 {
            left.into_iter().for_each(|term| sum.add_from(2, term));
        }
    }
    is_decided
}

#[inline(always)]
fn one_by_one(sum: &mut Expansion, terms: &[f64], out: &mut [f64]) {
    for (&term, out) in terms.iter().zip(out) {
        sum.add(term);
        *out = sum.rounded();
    }
}

/// Adds the terms of one line to its sum, and writes each prefix.
#[inline(always)]
pub fn along_line(sum: &mut Expansion, terms: &[f64], out: &mut [f64]) {
    // A sum of its own can stay in registers.
    let mut own = std::mem::take(sum);
    let ((chunks, rest), (out_chunks, out_rest)) = (terms.as_chunks(), out.as_chunks_mut());
    for (terms, out) in chunks.iter().zip(out_chunks) {
        if !try_chunk(&mut own, terms, out) {
            one_by_one(&mut own, terms, out);
        }
    }
    one_by_one(&mut own, rest, out_rest);
    *sum = own;
}
