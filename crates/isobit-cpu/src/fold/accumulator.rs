//! Folds whose state fits SIMD lanes, and the integer ones among them.

use std::ops::BitAnd;

use bytemuck::Pod;

use super::lanes::{LONG, NARROW};

/// A byte, a word or a pair.
pub trait Element: Pod + Default + Ord + BitAnd<Output = Self> + Into<u64> + Send + Sync {
    /// The low bits of `bits`.
    fn truncated(bits: u64) -> Self;
}

macro_rules! elements {
    ($($type:ident)*) => {$(
        impl Element for $type {
            #[inline(always)]
            fn truncated(bits: u64) -> Self {
                bits as Self
            }
        }
    )*};
}

elements!(u8 u32 u64);

/// A result that is not decided. It is a NaN that no sum gives.
pub const OPEN: u64 = u64::MAX;

/// The state of a fold over part of a line. Its fields are all zero bits when the part is empty.
pub trait Accumulator: Copy + Send + Sync + 'static {
    /// How many fields it has.
    const FIELDS: usize;
    /// Whether its result can be [`OPEN`].
    const IS_ROUNDED: bool = false;
    /// Whether a scan can use it.
    const SCANS: bool = false;
    /// With fewer columns than this, long ones are faster alone than a row at a time.
    const FEWEST_COLUMNS: usize = NARROW;
    /// From this length on, a segment is faster as a run than an element at a time.
    const SHORTEST_RUN: usize = LONG;

    fn from_fields(fields: [u64; 3]) -> Self;

    fn fields(self) -> [u64; 3];

    /// Takes element `index`. Indices ascend.
    fn take(self, value: u64, index: usize) -> Self;

    /// Takes neighbouring elements, of which the first has this index.
    fn take_run<T: Element>(self, values: &[T], first: usize) -> Self;

    /// Takes a fold of later elements.
    fn append(self, later: Self) -> Self;

    fn result(self) -> u64;

    /// The result of a sum over `divisor`.
    #[inline(always)]
    fn quotient(self, _divisor: f64) -> u64 {
        self.result()
    }
}

/// The wrapping sum.
#[derive(Clone, Copy)]
pub struct Total(u64);

impl Accumulator for Total {
    const FIELDS: usize = 1;
    const SCANS: bool = true;

    #[inline(always)]
    fn from_fields([total, ..]: [u64; 3]) -> Self {
        Self(total)
    }

    #[inline(always)]
    fn fields(self) -> [u64; 3] {
        [self.0, 0, 0]
    }

    #[inline(always)]
    fn take(self, value: u64, _: usize) -> Self {
        Self(self.0.wrapping_add(value))
    }

    #[inline(always)]
    fn take_run<T: Element>(mut self, values: &[T], _: usize) -> Self {
        if size_of::<T>() == 1 {
            // A run is short enough for its bytes to add up in a word, of which a vector has more.
            let total: u32 = values.iter().map(|&value| value.into() as u32).sum();
            return self.take(total.into(), 0);
        }
        for &value in values {
            self = self.take(value.into(), 0);
        }
        self
    }

    #[inline(always)]
    fn append(self, later: Self) -> Self {
        self.take(later.0, 0)
    }

    #[inline(always)]
    fn result(self) -> u64 {
        self.0
    }
}

#[inline(always)]
fn largest<T: Element>(values: &[T]) -> T {
    let mut largest = T::zeroed();
    for &value in values {
        largest = largest.max(value);
    }
    largest
}

/// The maximum.
#[derive(Clone, Copy)]
pub struct Largest(u64);

impl Accumulator for Largest {
    const FIELDS: usize = 1;
    const SCANS: bool = true;

    #[inline(always)]
    fn from_fields([value, ..]: [u64; 3]) -> Self {
        Self(value)
    }

    #[inline(always)]
    fn fields(self) -> [u64; 3] {
        [self.0, 0, 0]
    }

    #[inline(always)]
    fn take(self, value: u64, _: usize) -> Self {
        Self(self.0.max(value))
    }

    #[inline(always)]
    fn take_run<T: Element>(self, values: &[T], _: usize) -> Self {
        self.take(largest(values).into(), 0)
    }

    #[inline(always)]
    fn append(self, later: Self) -> Self {
        self.take(later.0, 0)
    }

    #[inline(always)]
    fn result(self) -> u64 {
        self.0
    }
}

/// The first index of the maximum.
#[derive(Clone, Copy)]
pub struct FirstLargest {
    value: u64,
    index: u64,
}

impl Accumulator for FirstLargest {
    const FIELDS: usize = 2;
    const FEWEST_COLUMNS: usize = 32;

    #[inline(always)]
    fn from_fields([value, index, _]: [u64; 3]) -> Self {
        Self { value, index }
    }

    #[inline(always)]
    fn fields(self) -> [u64; 3] {
        [self.value, self.index, 0]
    }

    #[inline(always)]
    fn take(self, value: u64, index: usize) -> Self {
        self.append(Self { value, index: index as u64 })
    }

    #[inline(always)]
    fn take_run<T: Element>(self, values: &[T], first: usize) -> Self {
        let value = largest(values);
        if value.into() <= self.value {
            return self;
        }
        // A search does not run in lanes. A test of a whole group does, and so does the least of the places
        // where the value stands in that group.
        const GROUP: usize = 64;
        for (start, group) in (first..).step_by(GROUP).zip(values.chunks(GROUP)) {
            if !group.iter().fold(false, |is_found, &other| is_found | (other == value)) {
                continue;
            }
            let mut place = u32::MAX;
            for (at, &other) in (0..group.len() as u32).zip(group) {
                place = place.min(if other == value { at } else { u32::MAX });
            }
            return self.take(value.into(), start + place as usize);
        }
        unreachable!("the largest value is one of the values")
    }

    #[inline(always)]
    fn append(self, later: Self) -> Self {
        let index = if later.value > self.value { later.index } else { self.index };
        Self { value: self.value.max(later.value), index }
    }

    #[inline(always)]
    fn result(self) -> u64 {
        self.index
    }
}
