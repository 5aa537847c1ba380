//! An exact sum of `f64`s and of their products, as one long integer.
//!
//! Its digits have 28 bits and either sign. The highest that is not 0 then gives the sign of the sum, and a carry
//! seldom goes far, so the sum can be rounded after every term.

use isobit_core::NAN_F64;

const DIGIT_BITS: u32 = 28;
const DIGIT: i64 = (1 << DIGIT_BITS) - 1;
/// The place of 2^-1074. Two digits lie below the smallest product.
const UNIT: u32 = 1074 + 2 * DIGIT_BITS;
const DIGITS: usize = 156;

#[derive(Clone)]
pub struct Digits {
    digits: [i32; DIGITS],
    /// No digit from this one on is other than 0.
    end: usize,
    /// The sum of the terms that are not finite.
    special: f64,
}

/// The significand of a finite `x`, and the place of its last bit above 2^-1074.
fn parts(x: f64) -> (u64, u32) {
    let size = x.abs().to_bits();
    let place = (size >> 52).max(1) - 1;
    (size - (place << 52), place as u32)
}

impl Default for Digits {
    fn default() -> Self {
        Self { digits: [0; DIGITS], end: 0, special: 0.0 }
    }
}

impl Digits {
    /// Adds `carry` to digit `at`, and gives the carry to the next.
    fn carry_into(&mut self, at: usize, carry: i64) -> i64 {
        let sum = i64::from(self.digits[at]) + carry;
        let next = (sum + DIGIT / 2 + 1) >> DIGIT_BITS;
        self.digits[at] = (sum - (next << DIGIT_BITS)) as i32;
        next
    }

    fn add_integer(&mut self, size: u128, place: u32, is_negative: bool) {
        let (mut at, shift) = ((place / DIGIT_BITS) as usize, place % DIGIT_BITS);
        let sign = if is_negative { -1 } else { 1 };
        let (mut carry, mut rest) =
            (sign * ((size << shift) as i64 & DIGIT), size >> (DIGIT_BITS - shift));
        while carry != 0 || rest != 0 {
            carry = self.carry_into(at, carry) + sign * (rest as i64 & DIGIT);
            (at, rest) = (at + 1, rest >> DIGIT_BITS);
        }
        self.end = self.end.max(at);
    }

    pub fn add(&mut self, x: f64) {
        if !x.is_finite() {
            self.special += x;
            return;
        }
        let (size, place) = parts(x);
        self.add_integer(size.into(), UNIT + place, x < 0.0);
    }

    pub fn add_product(&mut self, a: f64, b: f64) {
        if !(a.is_finite() && b.is_finite()) {
            self.special += a * b;
            return;
        }
        let ((x, x_place), (y, y_place)) = (parts(a), parts(b));
        self.add_integer(
            u128::from(x) * u128::from(y),
            x_place + y_place + 2 * DIGIT_BITS,
            (a < 0.0) != (b < 0.0),
        );
    }

    pub fn merge(&mut self, other: &Self) {
        self.special += other.special;
        for (at, &digit) in (0..).zip(&other.digits[..other.end]) {
            self.add_integer(digit.unsigned_abs().into(), at * DIGIT_BITS, digit < 0);
        }
    }

    /// Whether it is exactly 0.
    pub fn is_zero(&mut self) -> bool {
        self.end =
            self.digits[..self.end].iter().rposition(|&digit| digit != 0).map_or(0, |top| top + 1);
        self.end == 0 && self.special == 0.0
    }

    /// The nearest `f64`.
    pub fn rounded(&mut self) -> f64 {
        if self.is_zero() || self.special != 0.0 {
            return if self.special.is_nan() { f64::from_bits(NAN_F64) } else { self.special };
        }
        // The top three digits have 55 bits or more. The sign of the rest is one more bit, which breaks a tie.
        let (lower, top) = self.digits[..self.end].split_at(self.end - 3);
        let below = lower.iter().rfind(|&&digit| digit != 0).map_or(0, |digit| digit.signum());
        let value = 2 * top.iter().rfold(0, |sum, &digit| (sum << DIGIT_BITS) + i128::from(digit))
            + i128::from(below);
        let (size, place) = (value.unsigned_abs(), (lower.len() as u32 * DIGIT_BITS) as i32 - 1);

        let last_place = (place + size.ilog2() as i32 - 52).max(UNIT as i32);
        let dropped = (last_place - place).min(127) as u32;
        let (kept, rest) = ((size >> dropped) as u64, size << (128 - dropped));
        let rounds_up = rest > 1 << 127 || (rest == 1 << 127 && kept % 2 == 1);
        let exponent = (last_place as u64 - u64::from(UNIT)).min(2046);
        let bits = ((exponent << 52) + kept + u64::from(rounds_up)).min(f64::INFINITY.to_bits());
        f64::from_bits(bits | u64::from(value < 0) << 63)
    }
}
