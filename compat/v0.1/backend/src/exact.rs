//! Exact sums, as big integers in units of 2^-1074.

use isobit_core::{NAN_F32, NAN_F64};
use num_bigint::{BigInt, Sign};

/// A binary floating-point format.
pub struct Format {
    /// The bits of the significand, the hidden one included.
    precision: u64,
    /// The smallest subnormal is two to this power, in units of 2^-1074.
    finest: u64,
    infinity: u64,
    nan: u64,
    sign: u64,
}

pub const F32: Format = Format {
    precision: 24,
    finest: 1074 - 149,
    infinity: f32::INFINITY.to_bits() as u64,
    nan: NAN_F32 as u64,
    sign: 1 << 31,
};

pub const F64: Format = Format {
    precision: 53,
    finest: 0,
    infinity: f64::INFINITY.to_bits(),
    nan: NAN_F64,
    sign: 1 << 63,
};

#[derive(Default)]
pub struct Sum {
    finite: BigInt,
    /// The float sum of the infinities and NaNs.
    special: f64,
}

impl Sum {
    pub fn add(&mut self, term: f64) {
        if !term.is_finite() {
            self.special += term;
            return;
        }
        let bits = term.abs().to_bits();
        let shift = (bits >> 52).saturating_sub(1);
        let magnitude = BigInt::from(bits - (shift << 52)) << shift;
        self.finite += if term < 0.0 { -magnitude } else { magnitude };
    }

    /// The bits of the sum over `divisor`, rounded to nearest-even.
    pub fn round(&self, divisor: u64, format: &Format) -> u64 {
        if self.special.is_nan() {
            return format.nan;
        }
        if self.special != 0.0 {
            return format.infinity | if self.special < 0.0 { format.sign } else { 0 };
        }
        // One more bit below the unit holds the half.
        let doubled = self.finite.magnitude() << 1u32;
        let quotient = &doubled / divisor;
        let dropped = quotient.bits().saturating_sub(format.precision).max(format.finest + 1);
        let kept = u64::try_from(&quotient >> dropped).unwrap();
        let has_half = quotient.bit(dropped - 1);
        let is_tie =
            quotient.trailing_zeros() == Some(dropped - 1) && quotient * divisor == doubled;
        let rounds_up = has_half && (!is_tie || kept % 2 == 1);

        let exponent = dropped - (format.finest + 1);
        let magnitude = (exponent << (format.precision - 1)) + kept + u64::from(rounds_up);
        let sign = if self.finite.sign() == Sign::Minus { format.sign } else { 0 };
        magnitude.min(format.infinity) | sign
    }
}
