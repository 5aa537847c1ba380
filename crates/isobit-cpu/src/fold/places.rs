//! Cutting floats into pieces that add up with no rounding, by Rump's extraction.
//!
//! A *place* is the exponent of a power of two. Once the places of all bits are known, they are
//! shared among a few pieces, each of which is a small multiple of one power.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use bytemuck::cast_slice;

use super::Element;
use crate::interpret::Compiled;
use crate::tasks::{in_parallel, vectorized_floats};
use crate::walk::Block;

/// The most places in a piece.
pub const WIDEST_PIECE: u32 = 50;
/// No [`Splitter`] overflows for floats whose bits lie below this place.
const HIGHEST_END: i32 = f64::MAX_EXP - 64;

/// The bits of an `f32` or an `f64`.
pub trait FloatBits: Element {
    fn value(self) -> f64;

    /// The largest size among `values`, and the least value of a bit that is set in any. That is 0
    /// if all are 0.
    fn extremes(values: &[Self]) -> [f64; 2];
}

macro_rules! float_bits {
    ($($bits:ident of $float:ident),*) => {$(
        impl FloatBits for $bits {
            #[inline(always)]
            fn value(self) -> f64 {
                $float::from_bits(self).into()
            }

            #[inline(always)]
            fn extremes(values: &[Self]) -> [f64; 2] {
                const FRACTION: $bits = (1 << ($float::MANTISSA_DIGITS - 1)) - 1;
                // One less than a zero is the largest integer, so zeros do not count.
                let (mut largest, mut below_lowest) = (0, Self::MAX);
                for &bits in values {
                    let size = bits & Self::MAX >> 1;
                    let others = if size & FRACTION == 0 { 0 } else { size & size.wrapping_sub(1) };
                    let lowest = $float::from_bits(size) - $float::from_bits(others);
                    largest = largest.max(size);
                    below_lowest = below_lowest.min(lowest.to_bits().wrapping_sub(1));
                }
                [largest.value(), below_lowest.wrapping_add(1).value()]
            }
        }
    )*};
}

float_bits!(u32 of f32, u64 of f64);

/// The place of the highest bit of a positive number, given as the bits of an `f64`.
fn place_of(bits: u64) -> i32 {
    match bits >> 52 {
        0 => bits.ilog2() as i32 - 1074,
        biased => biased as i32 - 1023,
    }
}

/// The places of all bits of the `len` floats that a program with no rows gives: `0..0` if all are
/// 0. It is `None` if one is not finite, or is near to overflowing.
pub fn places_of<V: FloatBits>(compiled: &Compiled<'_>, len: usize) -> Option<Range<i32>> {
    let (block, all) = (compiled.block(), Mutex::new((0, u64::MAX)));
    in_parallel(len.div_ceil(block), block, &|blocks| {
        let (mut evaluator, mut largest, mut below_lowest) = (compiled.evaluator(), 0, u64::MAX);
        for first in blocks.map(|number| number * block) {
            evaluator.evaluate(Block::linear(first, block.min(len - first)), &[]);
            let [size, lowest] = vectorized_floats(
                #[inline(always)]
                || V::extremes(cast_slice(evaluator.memory(0))),
            );
            largest = largest.max(size.to_bits());
            below_lowest = below_lowest.min(lowest.to_bits().wrapping_sub(1));
        }
        let mut all = all.lock().unwrap_or_else(PoisonError::into_inner);
        *all = (all.0.max(largest), all.1.min(below_lowest));
    });
    match all.into_inner().unwrap_or_else(PoisonError::into_inner) {
        (0, _) => Some(0..0),
        (largest, _) if place_of(largest) >= HIGHEST_END => None,
        (largest, below_lowest) => Some(place_of(below_lowest + 1)..place_of(largest) + 1),
    }
}

/// A number so large that adding it rounds a float to a multiple of one power of two.
#[derive(Clone, Copy)]
pub struct Splitter(f64);

impl Splitter {
    /// It takes floats whose bits end within [`WIDEST_PIECE`] places above `place`.
    pub fn at(place: i32) -> Self {
        Self(f64::from_bits(((place + 1075) as u64) << 52 | 1 << 51))
    }

    /// The multiple nearest to `x`, which is never -0.
    #[inline(always)]
    pub fn piece(self, x: f64) -> f64 {
        (x + self.0) - self.0
    }

    /// That multiple over the power, in two's complement.
    #[inline(always)]
    pub fn count(self, x: f64) -> u64 {
        (x + self.0).to_bits().wrapping_sub(self.0.to_bits())
    }
}
