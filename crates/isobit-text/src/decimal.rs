//! The fast path for the plain, short numbers that most cells are.

/// The powers of ten that `f64` holds exactly.
const POWERS: [f64; 23] = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16,
    1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
];
/// A `u64` holds any number of this many digits.
const MOST_DIGITS: usize = 19;

/// A number that is written as `[-]DIGITS[.DIGITS][e±DD]`: `digits` times ten to the `exponent`.
#[derive(Clone, Copy)]
pub struct Decimal {
    digits: u64,
    exponent: i32,
    is_negative: bool,
}

/// Appends the digits at the start of `bytes` to `value`, and gives the bytes after them.
#[inline(always)]
fn append_digits<'a>(value: &mut u64, mut bytes: &'a [u8]) -> &'a [u8] {
    while let [digit @ b'0'..=b'9', rest @ ..] = bytes {
        *value = value.wrapping_mul(10).wrapping_add(u64::from(digit - b'0'));
        bytes = rest;
    }
    bytes
}

impl Decimal {
    /// The number that all of `bytes` spell, if they have that form, and so are ASCII.
    #[inline(always)]
    pub(crate) fn scan(bytes: &[u8]) -> Option<Self> {
        let is_negative = bytes.first() == Some(&b'-');
        let unsigned = &bytes[usize::from(is_negative)..];
        let mut digits = 0;
        let mut rest = append_digits(&mut digits, unsigned);
        let whole = unsigned.len() - rest.len();
        let mut decimals = 0;
        if let [b'.', fraction @ ..] = rest {
            rest = append_digits(&mut digits, fraction);
            decimals = fraction.len() - rest.len();
        }
        let power = match *rest {
            [] => 0,
            [b'e' | b'E', sign @ (b'+' | b'-'), tens @ b'0'..=b'9', ones @ b'0'..=b'9'] => {
                let size = i32::from(10 * (tens - b'0') + (ones - b'0'));
                if sign == b'-' { -size } else { size }
            }
            _ => return None,
        };
        let is_valid = (1..=MOST_DIGITS).contains(&(whole + decimals));
        is_valid.then(|| Self { digits, exponent: power - decimals as i32, is_negative })
    }

    /// The number, if it is written as a whole one.
    #[inline]
    pub(crate) fn to_integer(self) -> Option<i128> {
        let size = i128::from(self.digits);
        (self.exponent == 0).then_some(if self.is_negative { -size } else { size })
    }

    /// The nearest `f64`, where both factors are exact, so that one operation rounds it once.
    #[inline]
    pub(crate) fn to_f64(self) -> Option<f64> {
        let power = POWERS.get(self.exponent.unsigned_abs() as usize)?;
        let digits = (self.digits < 1 << 53).then_some(self.digits as i64 as f64)?;
        let size = if self.exponent < 0 { digits / power } else { digits * power };
        Some(f64::from_bits(size.to_bits() | u64::from(self.is_negative) << 63))
    }

    /// The nearest `f32`, where that is sure, and it keeps every digit.
    #[inline]
    pub(crate) fn to_f32(self) -> Option<f32> {
        if self.exponent == 0 && self.digits < 1 << 24 {
            let size = self.digits as i32 as f32;
            return Some(f32::from_bits(size.to_bits() | u32::from(self.is_negative) << 31));
        }
        let wide = self.to_f64()?;
        let narrow = wide as f32;
        // Rounding twice goes wrong only from halfway between two `f32`s. None here is subnormal.
        let is_halfway = wide.to_bits() & ((1 << 29) - 1) == 1 << 28;
        let error = (wide - f64::from(narrow)).abs();
        let power = POWERS[self.exponent.unsigned_abs() as usize];
        let is_within_last_digit =
            if self.exponent < 0 { error * power <= 0.5 } else { error <= 0.5 * power };
        (is_within_last_digit && !is_halfway).then_some(narrow)
    }
}
