//! The recipes of complex multiplication and division.

use isobit_core::recipe::magnitude;
use isobit_core::trace::Word;

use super::value::Value;

/// Four rounded products and two rounded sums, so that it commutes.
pub fn multiply(x: Value, y: Value) -> Value {
    let ([a, b], [c, d]) = (x.parts(), y.parts());
    Value::complex(a * c - b * d, a * d + b * c)
}

pub fn conj(z: Value) -> Value {
    let [real, imag] = z.parts();
    Value::complex(real, -imag)
}

/// The biased exponent of the larger part.
pub fn exponent(z: Value) -> Word {
    let [real, imag] = z.parts().map(|part| magnitude(part.top()));
    z.moderate_exponent(real.max(imag))
}

/// Scales both by powers of two to near 1, divides by the textbook formula, and scales back.
pub fn divide(x: Value, y: Value) -> Value {
    let (x, bias) = (x.cast(y.dtype), y.bias());
    let near_one = |z: Value| z * z.power_of_two(Word::from(2 * bias) - exponent(z));
    let ([a, b], [c, d]) = (near_one(x).parts(), near_one(y).parts());
    let quotient = Value::complex(a.fma(c, b * d), b.fma(c, -(a * d))) / c.fma(c, d * d);
    let shift = exponent(x) - exponent(y);
    let quotient = quotient
        * y.power_of_two(shift.sar(1) + bias)
        * y.power_of_two(shift - shift.sar(1) + bias);
    let vanishes = y.is_infinite() & (y.is_nan() ^ 1) & x.is_finite();
    quotient.except(vanishes, y.zero()).except(y.is_zero(), x / 0.0)
}
