//! Exact sums in big integers.

use num_bigint::{BigInt, BigUint, Sign};

use super::{NAN_F64, canonical};

/// The bits after the point: enough for any `f64`.
pub const POINT: usize = 1074;

/// A finite `x` times 2^POINT.
pub fn fixed(x: f64) -> BigInt {
    let (exponent, fraction) =
        ((x.to_bits() >> 52 & 0x7FF) as usize, x.to_bits() & ((1 << 52) - 1));
    let size = if exponent == 0 {
        BigInt::from(fraction)
    } else {
        BigInt::from(fraction | 1 << 52) << (exponent - 1)
    };
    if x < 0.0 { -size } else { size }
}

/// `value / divisor`, in fixed point, rounded to `precision` bits and to no finer than 2^`finest`.
pub fn round(value: &BigInt, divisor: usize, precision: u64, finest: i32) -> f64 {
    let whole_bits = (value.magnitude() / divisor).bits();
    let dropped = whole_bits.saturating_sub(precision).max((finest + POINT as i32) as u64);
    let unit = BigUint::from(divisor) << dropped;
    let kept = u64::try_from(value.magnitude() / &unit).expect("at most 53 bits are kept");
    let twice_rest = (value.magnitude() - &unit * kept) * 2u32;
    let kept = kept + u64::from(twice_rest > unit || (twice_rest == unit && kept % 2 == 1));
    let power = |n: i64| f64::from_bits(((1023 + n) as u64) << 52);
    let exponent = dropped as i64 - POINT as i64;
    let size = kept as f64 * power(exponent / 2) * power(exponent - exponent / 2);
    if value.sign() == Sign::Minus { -size } else { size }
}

#[derive(Default)]
pub struct Sum {
    finite: BigInt,
    /// The float sum of the other terms.
    special: f64,
}

impl Sum {
    pub fn of<T: Copy + Into<f64>>(values: &[T]) -> Self {
        let mut sum = Self::default();
        values.iter().for_each(|&value| sum.add(value.into()));
        sum
    }

    pub fn of_integers<T: Copy + Into<i128>>(values: &[T]) -> Self {
        Self {
            finite: BigInt::from(values.iter().map(|&value| value.into()).sum::<i128>()) << POINT,
            special: 0.0,
        }
    }

    pub fn add(&mut self, value: f64) {
        if value.is_finite() {
            self.finite += fixed(value);
        } else {
            self.special += value;
        }
    }

    fn rounded(&self, divisor: usize, precision: u64, finest: i32) -> f64 {
        match self.special {
            _ if divisor == 0 || self.special.is_nan() => NAN_F64,
            0.0 => round(&self.finite, divisor, precision, finest),
            infinity => infinity,
        }
    }

    pub fn over_f32(&self, divisor: usize) -> f32 {
        canonical(self.rounded(divisor, 24, -149) as f32)
    }

    pub fn over_f64(&self, divisor: usize) -> f64 {
        self.rounded(divisor, 53, -1074)
    }
}

pub fn sum(values: &[f32]) -> f32 {
    Sum::of(values).over_f32(1)
}

pub fn cumsum(values: &[f32]) -> Vec<f32> {
    let mut sum = Sum::default();
    let prefix = |&value: &f32| {
        sum.add(value.into());
        sum.over_f32(1)
    };
    values.iter().map(prefix).collect()
}

/// An `f64` holds the product of two `f32`s exactly.
pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    Sum::of(&a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b)).collect::<Vec<_>>())
        .over_f32(1)
}

/// The exact sum of exact products, rounded once.
pub fn dot_f64(a: &[f64], b: &[f64]) -> f64 {
    let (mut finite, mut special) = (BigInt::ZERO, 0.0);
    for (&a, &b) in a.iter().zip(b) {
        if a.is_finite() && b.is_finite() {
            finite += fixed(a) * fixed(b);
        } else {
            special += a * b;
        }
    }
    // Two more bits, the last of which stands for all that are dropped, round as the whole does.
    let kept = finite.magnitude() >> (POINT - 2);
    let is_inexact = &kept << (POINT - 2) != *finite.magnitude();
    let size = BigInt::from(kept | BigUint::from(is_inexact));
    let size = if size.bits() > 2101 { f64::INFINITY } else { round(&size, 4, 53, -1074) };
    if special != 0.0 {
        super::canonical_f64(special)
    } else if finite.sign() == Sign::Minus {
        -size
    } else {
        size
    }
}

pub fn cumsum_f64(values: &[f64]) -> Vec<f64> {
    let mut sum = Sum::default();
    let prefix = |&value: &f64| {
        sum.add(value);
        sum.over_f64(1)
    };
    values.iter().map(prefix).collect()
}
