//! An exact sum of floats that is small, and quick to start and to round.
//!
//! A finite float is a signed significand shifted by its exponent. Terms near the first are added in one 128-bit
//! integer, and any others in limbs that are allocated when one comes.

use std::marker::PhantomData;

use super::total::Total;
use crate::fold::Element;

/// A sum of `f32`s, of `f64`s, or of the products of two `f32`s.
pub type ExactF32 = FloatSum<u32, 24, false, 11>;
pub type ExactF64 = FloatSum<u64, 53, false, 68>;
pub type ExactDot = FloatSum<u64, 24, true, 20>;

/// The flags for the infinities that a sum has met. A NaN sets both.
const PLUS_INFINITY: u8 = 1;
const MINUS_INFINITY: u8 = 2;

/// Elements are `E`, and the result has `PRECISION` significant bits. Each of the `LIMBS` counts units of 2^32 times
/// the one before.
#[derive(Clone, Default)]
pub struct FloatSum<E, const PRECISION: u32, const HAS_PRODUCTS: bool, const LIMBS: usize> {
    /// The sum of the near terms, from bit `base` up.
    near: i128,
    base: u32,
    flags: u8,
    limbs: Option<Box<[i64; LIMBS]>>,
    element: PhantomData<E>,
}

impl<E, const PRECISION: u32, const HAS_PRODUCTS: bool, const LIMBS: usize>
    FloatSum<E, PRECISION, HAS_PRODUCTS, LIMBS>
{
    /// The bytes that one may come to take.
    pub const MOST_BYTES: usize = size_of::<Self>() + 8 * LIMBS;
    const BITS: u32 = if PRECISION == 24 { 32 } else { 64 };
    /// The exponent of infinities and NaNs.
    const SPECIAL: u32 = (1 << (Self::BITS - PRECISION)) - 1;
    /// A near term's shift is less than this above the base, which leaves room for 2^32 of them.
    const REACH: u32 = if HAS_PRODUCTS {
        95 - 2 * PRECISION
    } else if PRECISION == 24 {
        64
    } else {
        95 - PRECISION
    };
    /// The bit of the sum that stands for the result's smallest subnormal.
    const SUBNORMAL_BIT: i32 = if HAS_PRODUCTS { 151 } else { 1 };

    /// The signed significand of a float, and its shift.
    #[inline(always)]
    fn parts(bits: u64) -> (i64, u32) {
        let size = bits & (u64::MAX >> (65 - Self::BITS));
        let shift = (size >> (PRECISION - 1)).max(1);
        let significand = (size - ((shift - 1) << (PRECISION - 1))) as i64;
        let sign = (bits << (64 - Self::BITS)) as i64 >> 63;
        ((significand ^ sign) - sign, shift as u32)
    }

    #[cold]
    fn note_special(&mut self, bits: u64) {
        let single = |bits: u64| f64::from(f32::from_bits(bits as u32));
        let value = match (PRECISION, HAS_PRODUCTS) {
            (24, false) => single(bits),
            (24, true) => single(bits) * single(bits >> 32),
            _ => f64::from_bits(bits),
        };
        self.flags |= match value {
            f64::INFINITY => PLUS_INFINITY,
            f64::NEG_INFINITY => MINUS_INFINITY,
            _ => PLUS_INFINITY | MINUS_INFINITY,
        };
    }

    /// Adds `amount << shift` to the limbs.
    fn add_to_limbs(&mut self, amount: i128, shift: u32) {
        let limbs = self.limbs.get_or_insert_with(|| Box::new([0; LIMBS]));
        let (sign, size) = (amount.signum() as i64, amount.unsigned_abs());
        let mut limb = shift as usize / 32;
        limbs[limb] += sign * i64::from((size as u32) << (shift % 32));
        let mut rest = size >> (32 - shift % 32);
        while rest != 0 {
            limb += 1;
            limbs[limb] += sign * i64::from(rest as u32);
            rest >>= 32;
        }
    }

    /// Adds a term that is out of reach. If the near sum is 0, its base moves instead.
    #[inline(never)]
    fn add_far(&mut self, significand: i64, shift: u32) {
        if self.near != 0 {
            return self.add_to_limbs(significand.into(), shift);
        }
        self.base = shift.saturating_sub(Self::REACH * 3 / 5);
        self.near = i128::from(significand) << (shift - self.base);
    }

    /// The whole sum as its sign, a size and the bit at which that starts. Bit 0 stands for all that lie lower.
    fn leading_bits(&mut self) -> (bool, u128, i32) {
        if self.limbs.is_none() {
            return (self.near < 0, self.near.unsigned_abs(), self.base as i32);
        }
        let near = std::mem::take(&mut self.near);
        self.add_to_limbs(near, self.base);
        let limbs = self.limbs.as_deref().expect("the limbs have been added to");
        let is_negative = limbs.iter().fold(0, |carry, &limb| (carry + i128::from(limb)) >> 32) < 0;
        let mut carry = 0;
        let words = limbs.map(|limb| {
            let total = carry + i128::from(if is_negative { -limb } else { limb });
            carry = total >> 32;
            total as u32
        });
        let first = words.iter().rposition(|&word| word != 0).unwrap_or(0).saturating_sub(3);
        let size =
            words[first..first + 4].iter().rfold(0, |size, &word| size << 32 | u128::from(word));
        let is_cut = words[..first].iter().any(|&word| word != 0);
        (is_negative, size | u128::from(is_cut), 32 * first as i32)
    }
}

impl<E: Element, const PRECISION: u32, const HAS_PRODUCTS: bool, const LIMBS: usize> Total
    for FloatSum<E, PRECISION, HAS_PRODUCTS, LIMBS>
{
    type Element = E;

    #[inline(always)]
    fn take(&mut self, [bits, _]: [u64; 2]) {
        let (mut significand, mut shift) = Self::parts(bits);
        let mut is_special = shift == Self::SPECIAL;
        if HAS_PRODUCTS {
            let (factor, factor_shift) = Self::parts(bits >> 32);
            is_special |= factor_shift == Self::SPECIAL;
            (significand, shift) = (significand * factor, shift + factor_shift);
        }
        let offset = shift.wrapping_sub(self.base);
        if is_special {
            self.note_special(bits);
        } else if (offset < Self::REACH) | (significand == 0) {
            self.near += i128::from(significand) << (offset % 64);
        } else {
            self.add_far(significand, shift);
        }
    }

    fn merge(&mut self, later: &Self) {
        self.flags |= later.flags;
        self.add_to_limbs(later.near, later.base);
        if let (Some(own), Some(other)) = (&mut self.limbs, &later.limbs) {
            own.iter_mut().zip(&**other).for_each(|(own, other)| *own += other);
        }
    }

    fn result(&mut self, divisor: usize) -> u64 {
        let infinity = u64::from(Self::SPECIAL) << (PRECISION - 1);
        let sign = 1 << (Self::BITS - 1);
        match self.flags {
            0 => {}
            PLUS_INFINITY => return infinity,
            MINUS_INFINITY => return infinity | sign,
            _ => return infinity | 1 << (PRECISION - 2),
        }
        let (is_negative, mut size, lowest) = self.leading_bits();
        if size == 0 {
            return 0;
        }
        let mut lowest = lowest - Self::SUBNORMAL_BIT;
        if divisor != 1 {
            let (zeros, divisor) = (size.leading_zeros(), divisor as u128);
            size =
                ((size << zeros) / divisor) | u128::from(!(size << zeros).is_multiple_of(divisor));
            lowest -= zeros as i32;
        }
        let zeros = size.leading_zeros();
        let (top, lowest) = (size << zeros, lowest - zeros as i32);

        let scale = (lowest + 128 - PRECISION as i32).max(0);
        let dropped = (scale - lowest) as u32;
        let kept = top.checked_shr(dropped).unwrap_or(0);
        let rounds_up = dropped <= 128 && (top << (128 - dropped) | kept & 1) > 1 << 127;
        let bits = ((scale as u64) << (PRECISION - 1)) + kept as u64 + u64::from(rounds_up);
        bits.min(infinity) | if is_negative { sign } else { 0 }
    }
}
