//! Dot products of `Complex32`s, in which the first factor is conjugated. Each part is a real one
//! of twice the length.

use std::any::Any;

use bytemuck::{cast_slice, cast_slice_mut};

use super::{Factors, Folds, Method, OPEN, Rows};
use crate::scratch::Scratch;
use crate::tasks::vectorized;

const LOW: u64 = u32::MAX as u64;
const SIGN: u64 = 1 << 31;

/// The folds of the real parts and of the imaginary ones. A result has both, as a pair.
pub struct ComplexDots {
    parts: [Box<dyn Folds>; 2],
    /// The results of each part.
    results: [Vec<u64>; 2],
    /// Whether the parts take runs of words and their factors, instead of pairs of factors.
    takes_runs: bool,
}

impl ComplexDots {
    /// `real` is the way to make each part.
    pub fn new(real: Method) -> Self {
        let takes_runs = real.factors == Factors::Each;
        Self { parts: [real.start(), real.start()], results: Default::default(), takes_runs }
    }

    /// The real part is the dot product of the words as they lie. The imaginary one is that with each
    /// factor times `-i`, which is written to `turned`.
    fn take_runs(&mut self, rows: Rows<'_>, turned: &mut [u64]) {
        let factors: &[u64] = cast_slice(rows.factors);
        vectorized(
            #[inline(always)]
            || pair_up(turned, [factors; 2], |z, _| (z ^ SIGN).rotate_left(32)),
        );
        let words = Rows { first: 2 * rows.first, rows: 2 * rows.rows, ..rows };
        self.parts[0].take(words);
        self.parts[1].take(Rows { factors: cast_slice(turned), ..words });
    }
}

/// Writes the two factors of one real term of each product, as a pair.
#[inline(always)]
fn pair_up(out: &mut [u64], [a, b]: [&[u64]; 2], factors: impl Fn(u64, u64) -> u64) {
    out.iter_mut().zip(a).zip(b).for_each(|((out, &a), &b)| *out = factors(a, b));
}

impl Folds for ComplexDots {
    fn reset(&mut self, lines: usize) {
        self.parts.iter_mut().for_each(|part| part.reset(lines));
    }

    fn take(&mut self, rows: Rows<'_>) {
        let numbers = [cast_slice(rows.elements), cast_slice(rows.factors)];
        let mut space = Scratch::new(rows.elements.len() / size_of::<u32>());
        let terms = cast_slice_mut(space.words_mut());
        if self.takes_runs {
            return self.take_runs(rows, terms);
        }
        for number in 0..4 {
            vectorized(
                #[inline(always)]
                || match number {
                    0 => pair_up(terms, numbers, |a, b| a & LOW | b << 32),
                    1 => pair_up(terms, numbers, |a, b| a >> 32 | b & !LOW),
                    2 => pair_up(terms, numbers, |a, b| a & LOW | b & !LOW),
                    _ => pair_up(terms, numbers, |a, b| a >> 32 | (b ^ SIGN) << 32),
                },
            );
            self.parts[number / 2].take(Rows { elements: cast_slice(terms), ..rows });
        }
    }

    fn scan(&mut self, _: Rows<'_>, _: &mut [u64]) -> bool {
        unreachable!("no scan has this fold")
    }

    fn append(&mut self, later: &dyn Folds) {
        let later: &Self = (later as &dyn Any).downcast_ref().expect("the folds are of one kind");
        for (part, later) in self.parts.iter_mut().zip(&later.parts) {
            part.append(&**later);
        }
    }

    fn finish(&mut self, divisor: u64, out: &mut [u64]) -> bool {
        let mut are_decided = true;
        for ((part, results), shift) in self.parts.iter_mut().zip(&mut self.results).zip([0, 32]) {
            // The exact way needs to see which parts have been left open.
            let own =
                |&both: &u64| if both >> shift & LOW == LOW { OPEN } else { both >> shift & LOW };
            results.clear();
            results.extend(out.iter().map(own));
            are_decided &= part.finish(divisor, results);
        }
        let [real, imag] = &self.results;
        pair_up(out, [real, imag], |real, imag| real & LOW | imag << 32);
        are_decided
    }
}
