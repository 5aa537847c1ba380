//! Float sums in integers. They are slow, and decide every result.

use std::any::Any;

use bytemuck::cast_slice;
use isobit_core::recipe::{INFINITY, SIGN};
use isobit_core::{DotBins, F32Bins, F64Bins, NAN_F32};

use super::accumulator::{Element, OPEN};
use super::{Folds, Rows};
use crate::tasks::vectorized_floats;

/// The exact sum of part of a line.
pub trait Exact: Default + Clone + Send + Sync + 'static {
    type Element: Element;

    fn take(&mut self, value: Self::Element);

    fn take_run(&mut self, values: &[Self::Element]) {
        values.iter().for_each(|&value| self.take(value));
    }

    /// Takes a sum of later elements. That also makes room for `F32Bins::CAPACITY` more.
    fn append(&mut self, later: &Self);

    fn result(&self, divisor: u64) -> u64;
}

macro_rules! exact {
    ($bins:ty, |$sum:ident, $value:ident: $element:ty| $add:expr $(, $take_run:item)?) => {
        impl Exact for $bins {
            type Element = $element;

            #[inline(always)]
            fn take(&mut self, $value: $element) {
                let $sum = self;
                $add;
            }

            fn append(&mut self, later: &Self) {
                self.merge(later);
            }

            fn result(&self, divisor: u64) -> u64 {
                self.rounded(divisor)
            }

            $($take_run)?
        }
    };
}

exact!(F64Bins, |sum, value: u64| sum.add(value));
exact!(DotBins, |sum, value: u64| sum.add(value as u32, (value >> 32) as u32));
exact!(
    F32Bins,
    |sum, value: u32| sum.add(value),
    fn take_run(&mut self, values: &[u32]) {
        vectorized_floats(
            #[inline(always)]
            || self.add_all(values),
        );
    }
);

/// An exact sum of `f32` that is cheap to round after every element: one two's complement
/// number in units of 2^-149.
#[derive(Clone, Default)]
pub struct Running {
    limbs: [u64; 5],
    plus_infinity: bool,
    minus_infinity: bool,
}

impl Running {
    /// Adds `limbs` where `flip` is 0, and subtracts them where it is all ones.
    #[inline(always)]
    fn add(&mut self, limbs: [u64; 5], flip: u64) {
        let mut carry = flip != 0;
        for (sum, limb) in self.limbs.iter_mut().zip(limbs) {
            (*sum, carry) = sum.carrying_add(limb ^ flip, carry);
        }
    }
}

impl Exact for Running {
    type Element = u32;

    #[inline(always)]
    fn take(&mut self, bits: u32) {
        let magnitude = bits & !SIGN;
        if magnitude >= INFINITY {
            self.plus_infinity |= bits != SIGN | INFINITY;
            self.minus_infinity |= bits != INFINITY;
            return;
        }
        let exponent = (magnitude >> 23).saturating_sub(1);
        let shifted = u128::from(magnitude - (exponent << 23)) << (exponent % 64);
        let mut limbs = [0; 5];
        limbs[exponent as usize / 64] = shifted as u64;
        limbs[exponent as usize / 64 + 1] = (shifted >> 64) as u64;
        self.add(limbs, (bits as i32 >> 31) as u64);
    }

    fn append(&mut self, later: &Self) {
        self.add(later.limbs, 0);
        self.plus_infinity |= later.plus_infinity;
        self.minus_infinity |= later.minus_infinity;
    }

    #[inline(always)]
    fn result(&self, _: u64) -> u64 {
        let sign = (self.limbs[4] as i64 >> 63) as u64;
        let mut size = Self::default();
        size.add(self.limbs, sign);
        let top = size.limbs.iter().rposition(|&limb| limb != 0).unwrap_or(0).max(1);
        let head = u128::from(size.limbs[top]) << 64 | u128::from(size.limbs[top - 1]);
        let head = head | u128::from(size.limbs[..top - 1].iter().any(|&limb| limb != 0));
        let dropped = (128 - head.leading_zeros()).saturating_sub(24);
        let kept = (head >> dropped) as u64;
        let up = dropped > 0 && head << (128 - dropped) | u128::from(kept & 1) > 1 << 127;
        let finite = ((64 * (top as u64 - 1) + u64::from(dropped)) << 23) + kept + u64::from(up);
        match (self.plus_infinity, self.minus_infinity) {
            (false, false) => finite.min(0x7F80_0000) | sign & 1 << 31,
            (true, false) => f32::INFINITY.to_bits().into(),
            (false, true) => f32::NEG_INFINITY.to_bits().into(),
            (true, true) => NAN_F32.into(),
        }
    }
}

/// The exact sums of several lines.
#[derive(Default)]
pub struct ExactLines<E> {
    sums: Vec<E>,
    /// The rows that have been taken since the bins were carried.
    uncarried: usize,
}

impl<E: Exact> Folds for ExactLines<E> {
    fn reset(&mut self, lines: usize) {
        self.sums.clear();
        self.sums.resize(lines, E::default());
        self.uncarried = 0;
    }

    fn take(&mut self, Rows { elements, rows, cols, .. }: Rows<'_>) {
        // Half of the capacity is left for the sums that this is appended to.
        if self.uncarried + rows > F32Bins::CAPACITY / 2 {
            self.sums.iter_mut().for_each(|sum| sum.append(&E::default()));
            self.uncarried = 0;
        }
        self.uncarried += rows;
        let groups = cast_slice(elements).chunks_exact(rows * cols);
        for (sums, group) in self.sums.chunks_exact_mut(cols).zip(groups) {
            if let [sum] = sums {
                sum.take_run(group);
                continue;
            }
            for row in group.chunks_exact(cols) {
                sums.iter_mut().zip(row).for_each(|(sum, &value)| sum.take(value));
            }
        }
    }

    fn scan(&mut self, Rows { elements, rows, cols, .. }: Rows<'_>, out: &mut [u64]) -> bool {
        let rows_of_values = cast_slice(elements).chunks_exact(cols);
        for (number, (values, out)) in rows_of_values.zip(out.chunks_exact_mut(cols)).enumerate() {
            let sums = &mut self.sums[number / rows * cols..];
            for ((sum, &value), out) in sums.iter_mut().zip(values).zip(out) {
                sum.take(value);
                *out = sum.result(1);
            }
        }
        true
    }

    fn append(&mut self, later: &dyn Folds) {
        let later: &Self = (later as &dyn Any).downcast_ref().expect("the folds are of one kind");
        self.sums.iter_mut().zip(&later.sums).for_each(|(sum, later)| sum.append(later));
        self.uncarried = 0;
    }

    fn finish(&mut self, divisor: u64, out: &mut [u64]) -> bool {
        let open = out.iter_mut().zip(&self.sums).filter(|(out, _)| **out == OPEN);
        open.for_each(|(out, sum)| *out = sum.result(divisor));
        true
    }
}
