//! The numbers that items are sorted by, and their digits.

use std::ops::Sub;

use bytemuck::Pod;

use crate::tasks::vectorized;

/// The digits of so many items are found together.
const BATCH: usize = 256;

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

    pub fn of<T: Copy>(items: &[T], rank: impl Fn(T) -> R + Copy) -> Self {
        vectorized(
            #[inline(always)]
            move || {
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

    /// How far a rank lies above the least.
    #[inline(always)]
    pub fn offset(self, rank: R) -> u64 {
        (rank - self.least).into()
    }

    /// The number of bits in which offsets can differ.
    pub fn bits(self) -> u32 {
        u64::BITS - self.offset(self.greatest).leading_zeros()
    }
}

/// Passes each item in turn to `visit`, with its digit. The digits are found in SIMD lanes, which leaves
/// little to the loop that must take one item at a time. `digit` must hold what it captures by value, or
/// the compiler reads that again for each item and uses no lanes.
#[inline(always)]
pub fn each_digit<T: Copy>(
    items: &[T],
    digit: impl Fn(T) -> u32 + Copy,
    mut visit: impl FnMut(T, usize),
) {
    let mut digits = [0; BATCH];
    for batch in items.chunks(BATCH) {
        find_digits(batch, &mut digits, digit);
        batch.iter().zip(&digits).for_each(|(&item, &digit)| visit(item, digit as usize));
    }
}

#[inline(never)]
fn find_digits<T: Copy>(items: &[T], digits: &mut [u32], digit: impl Fn(T) -> u32) {
    vectorized(
        #[inline(always)]
        move || {
            for (out, &item) in digits.iter_mut().zip(items) {
                *out = digit(item);
            }
        },
    );
}
