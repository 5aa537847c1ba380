//! From a cell's text to a number and back. A number is rounded once, straight to its type.

use std::fmt::{Debug, Write};

use half::{bf16, f16};
use isobit_core::DType;
use num_complex::Complex;

use crate::decimal::Decimal;

/// A type that cells are read as.
pub trait Number: Copy + Debug {
    /// The type as a run-time value.
    const DTYPE: DType;
    /// What a missing value is read as.
    const NAN: Option<Self> = None;

    /// The value that `text` spells, if it is one of this type.
    fn parse(text: &str) -> Option<Self>;

    /// The same as `parse`, where that is quick to find and loses nothing.
    #[doc(hidden)]
    fn from_decimal(_decimal: Decimal) -> Option<Self> {
        None
    }

    /// If this value lost something of the `text` that it was parsed from, the advice to give.
    fn loss(self, _text: &str) -> Option<&'static str> {
        None
    }

    /// Appends a text that isobit, NumPy and pandas all read as this value.
    fn write(self, out: &mut String) {
        push(out, format_args!("{self:?}"));
    }
}

fn push(out: &mut String, text: std::fmt::Arguments<'_>) {
    out.write_fmt(text).expect("a string takes any text");
}

macro_rules! integers {
    ($($type:ty = $dtype:ident),*) => {$(
        impl Number for $type {
            const DTYPE: DType = DType::$dtype;

            #[inline]
            fn parse(text: &str) -> Option<Self> {
                text.parse().ok().or_else(|| whole_float(text)?.try_into().ok())
            }

            #[inline]
            fn from_decimal(decimal: Decimal) -> Option<Self> {
                decimal.to_integer()?.try_into().ok()
            }
        }
    )*};
}

integers!(i8 = I8, u8 = U8, i16 = I16, u16 = U16, i32 = I32, u32 = U32, i64 = I64, u64 = U64);

/// A whole number that is written as a float, such as `3.0` or `1e6`, if `f64` holds it exactly.
fn whole_float(text: &str) -> Option<i64> {
    let value: f64 = text.parse().ok()?;
    (value.fract() == 0.0 && value.abs() < 9e15).then_some(value as i64)
}

impl Number for bool {
    const DTYPE: DType = DType::Bool;

    fn parse(text: &str) -> Option<Self> {
        match text.parse::<f64>() {
            Ok(number) => Some(number != 0.0),
            Err(_) => text.to_ascii_lowercase().parse().ok(),
        }
    }

    #[inline]
    fn from_decimal(decimal: Decimal) -> Option<Self> {
        decimal.to_integer().map(|number| number != 0)
    }

    fn write(self, out: &mut String) {
        u8::from(self).write(out);
    }
}

/// The digits of a decimal number, without its sign and its exponent.
fn mantissa(text: &str) -> &str {
    let end = text.bytes().position(|byte| matches!(byte, b'e' | b'E'));
    text[..end.unwrap_or(text.len())].trim_start_matches(['+', '-'])
}

/// Whether a text that is not zero or infinite gave a value that is.
fn is_out_of_range(value: f64, text: &str) -> bool {
    let has_digits = || mantissa(text).bytes().any(|byte| matches!(byte, b'1'..=b'9'));
    (value == 0.0 || value.is_infinite()) && has_digits()
}

/// Whether the text is a whole number in plain digits, and the value is another.
fn changes_whole_number(value: f64, text: &str) -> bool {
    let (digits, fraction) = text.split_once('.').unwrap_or((text, ""));
    fraction.bytes().all(|digit| digit == b'0')
        && digits.parse::<i128>().is_ok_and(|whole| whole != value as i128)
}

/// Whether `value`, written to as many digits as `text` has, would give another number.
fn drops_digits(value: f32, text: &str) -> bool {
    let Ok(wide) = text.parse::<f64>() else { return false };
    let error = (wide - f64::from(value)).abs();
    if error == 0.0 || error.is_nan() {
        return false;
    }
    let exponent = text.rsplit_once(['e', 'E']).map_or(Ok(0), |parts| parts.1.parse::<i32>());
    let (whole, fraction) = mantissa(text).split_once('.').unwrap_or((mantissa(text), ""));
    let last_place = match fraction.trim_end_matches('0').len() {
        0 => (whole.len() - whole.trim_end_matches('0').len()) as i32,
        decimals => -(decimals as i32),
    };
    let unit = 10f64.powi(exponent.unwrap_or(0).saturating_add(last_place));
    // Beside a power of two, the shortest text of an `f32` can be over half a unit away from it.
    error > 0.500_001 * unit && format!("{value:e}").parse() != Ok(wide)
}

pub const WHOLE_ADVICE: &str = "--dtype i64 keeps whole numbers";
const RANGE_ADVICE: &str = "no type has that range";

impl Number for f32 {
    const DTYPE: DType = DType::F32;
    const NAN: Option<Self> = Some(Self::NAN);

    #[inline]
    fn parse(text: &str) -> Option<Self> {
        text.parse().ok()
    }

    #[inline]
    fn from_decimal(decimal: Decimal) -> Option<Self> {
        decimal.to_f32()
    }

    fn loss(self, text: &str) -> Option<&'static str> {
        let (wide, is_large) = (f64::from(self), self.abs() >= 16_777_216.0);
        match () {
            () if is_out_of_range(wide, text) => {
                f64::parse(text)?.loss(text).or(Some("--dtype f64 has the range for it"))
            }
            () if is_large && changes_whole_number(wide, text) => Some(WHOLE_ADVICE),
            () => drops_digits(self, text).then_some("--dtype f64 keeps more digits"),
        }
    }

    fn write(self, out: &mut String) {
        if self.is_nan() {
            return out.push_str(if self.is_sign_negative() { "-nan" } else { "nan" });
        }
        // The shortest text of a large whole number would spell another one.
        if (16_777_216.0..1e16).contains(&self.abs()) {
            return push(out, format_args!("{self:.1}"));
        }
        let start = out.len();
        push(out, format_args!("{self:?}"));
        // NumPy and pandas round to `f64` first, which moves the shortest text of 7.038531e-26.
        if out[start..].parse().map(|wide: f64| wide as f32) != Ok(self) {
            out.truncate(start);
            push(out, format_args!("{self:.8e}"));
        }
    }
}

impl Number for f64 {
    const DTYPE: DType = DType::F64;
    const NAN: Option<Self> = Some(Self::NAN);

    #[inline]
    fn parse(text: &str) -> Option<Self> {
        text.parse().ok()
    }

    #[inline]
    fn from_decimal(decimal: Decimal) -> Option<Self> {
        decimal.to_f64()
    }

    fn loss(self, text: &str) -> Option<&'static str> {
        let is_large = self.abs() >= 9_007_199_254_740_992.0;
        match () {
            () if is_out_of_range(self, text) => Some(RANGE_ADVICE),
            () => (is_large && changes_whole_number(self, text)).then_some(WHOLE_ADVICE),
        }
    }

    fn write(self, out: &mut String) {
        match (self.is_nan(), self.is_sign_negative()) {
            (true, true) => out.push_str("-nan"),
            (true, false) => out.push_str("nan"),
            _ => push(out, format_args!("{self:?}")),
        }
    }
}

/// The `f32` that rounds to a float of 16 bits as `wide` does: 13 bits, the last of which is set if any was lost.
fn shortened(wide: f64) -> f32 {
    const LOST: u64 = (1 << 40) - 1;
    f64::from_bits(wide.to_bits() & !LOST | u64::from(wide.to_bits() & LOST != 0) << 40) as f32
}

macro_rules! halves {
    ($($type:ident = $dtype:ident),*) => {$(
        /// It is the nearest to the text's `f64`.
        impl Number for $type {
            const DTYPE: DType = DType::$dtype;
            const NAN: Option<Self> = Some(Self::NAN);

            fn parse(text: &str) -> Option<Self> {
                text.parse().ok().map(|wide| Self::from_f32(shortened(wide)))
            }

            fn loss(self, text: &str) -> Option<&'static str> {
                let is_lost = is_out_of_range(self.into(), text);
                is_lost.then(|| f32::parse(text)?.loss(text).or(Some("--dtype f32 has the range for it")))?
            }

            fn write(self, out: &mut String) {
                self.to_f32().write(out);
            }
        }
    )*};
}

halves!(f16 = F16, bf16 = Bf16);

/// `REAL+IMAGj` or `REAL-IMAGj`, where each part keeps its sign even if it is zero.
fn both_parts<F: Number>(text: &str) -> Option<Complex<F>> {
    let parts = text.strip_suffix(['j', 'i'])?;
    let mut signs = parts.rmatch_indices(['+', '-']).map(|sign| sign.0);
    let middle = signs.find(|&at| !parts[..at].ends_with(['e', 'E']))?;
    let (real, imaginary) = parts.split_at(middle);
    Some(Complex::new(F::parse(real)?, F::parse(imaginary)?))
}

macro_rules! complex {
    ($($part:ident = $dtype:ident),*) => {$(
        impl Number for Complex<$part> {
            const DTYPE: DType = DType::$dtype;
            const NAN: Option<Self> = Some(Self::new($part::NAN, 0.0));

            fn parse(text: &str) -> Option<Self> {
                let text = text.trim_matches(['(', ')']);
                let real = text.parse::<$part>().ok().map(Self::from);
                // The general parser takes a lone `i` for a number, and here that is a column's name.
                real.or_else(|| both_parts(text)).or_else(|| text.parse().ok().filter(|_| text.len() > 1))
            }

            fn write(self, out: &mut String) {
                self.re.write(out);
                if self.im.is_sign_positive() {
                    out.push('+');
                }
                self.im.write(out);
                out.push('j');
            }
        }
    )*};
}

complex!(f32 = Complex32, f64 = Complex64);
