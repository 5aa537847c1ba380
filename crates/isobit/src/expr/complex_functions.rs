//! The elementary functions of a complex number, with the branch cuts and special values of C99.
//!
//! A result may have any NaN, which the caller makes canonical.

use std::f64::consts::{FRAC_PI_2, LN_2, LOG2_E, LOG10_E};

use isobit_core::DType;
use isobit_core::ir::Function::{Asinh, Cos, Cosh, Expm1, Log1p, Sin, Sinh};
use isobit_core::recipe::real::{Bits, complex_power};
use isobit_core::trace::{Wide, Word};

use super::value::Value;

/// From this size on, 1 is nothing beside a number. Its square is still within the range of `f32`.
const HUGE: f64 = (1u64 << 60) as f64;

fn times_i(z: Value) -> Value {
    let [x, y] = z.parts();
    Value::complex(-y, x)
}

fn over_i(z: Value) -> Value {
    let [x, y] = z.parts();
    Value::complex(y, -x)
}

/// 1 where a part is past [`HUGE`] in size, whatever the other is.
fn is_huge(z: Value) -> Word {
    let [x, y] = z.parts();
    x.abs().greater(HUGE) | y.abs().greater(HUGE)
}

/// `x`, halved where its exponential could overflow, and 1 there.
fn halved_if_large(x: Value, size: Value) -> (Value, Word) {
    let is_large = size.greater(x.by_type(88.0, 709.0));
    (x.except(is_large, x * 0.5), is_large)
}

pub fn exp(z: Value) -> Value {
    let [x, y] = z.parts();
    let (power, is_halved) = halved_if_large(x, x);
    let size = power.exp();
    let product =
        Value::complex(y.call(Cos), y.call(Sin)) * size * x.constant(1.0).except(is_halved, size);
    let [real, imag] = product.parts();
    let has_no_angle = x.is_infinite() & (y.is_finite() ^ 1);
    Value::complex(
        real.except(has_no_angle, size),
        imag.except(y.is_zero(), y).except(has_no_angle & x.signbit(), 0.0),
    )
}

pub fn expm1(z: Value) -> Value {
    let ([x, y], [real, imag]) = (z.parts(), exp(z).parts());
    let half_sine = (y * 0.5).call(Sin);
    let near = x.call(Expm1).fma(y.call(Cos), half_sine * half_sine * -2.0) + 0.0;
    Value::complex((real - 1.0).except(x.abs().less(1.0), near), imag)
}

/// The sizes of the two parts, the larger first. A NaN counts as the largest.
fn larger_and_smaller(z: Value) -> [Value; 2] {
    // The bits of sizes order as they do, and cost less to compare.
    let [x, y] = z.parts().map(Value::abs);
    let is_upright = x.by_type(x.bits.low.less(y.bits.low), x.bits.less(y.bits));
    [x.except(is_upright, y), y.except(is_upright, x)]
}

/// `z` times an even power of two that takes it away from both ends of the range, and half of that exponent, negated.
fn moderated(z: Value) -> (Value, Value) {
    const SHIFT: f64 = 32.0;
    let ([x, _], [larger, _]) = (z.parts(), larger_and_smaller(z));
    let factor = (1u128 << 64) as f64;
    let is_large = larger.greater(x.by_type(1e37, 1e307));
    let is_small = larger.less(x.by_type(1e-30, 1e-290));
    let scale = x.constant(1.0).except(is_large, 1.0 / factor).except(is_small, factor);
    (z * scale, x.zero().except(is_large, SHIFT).except(is_small, -SHIFT))
}

/// `log |z|`, well away from `|z| = 1`.
fn log_of_size(z: Value) -> Value {
    let (z, shift) = moderated(z);
    let [x, y] = z.parts();
    shift.fma(2.0 * LN_2, x.hypot(y).log())
}

/// The logarithm. Where `is_near` is 1, `excess` is `|z|^2 - 1`.
fn log_with(z: Value, is_near: Word, excess: Value) -> Value {
    let [x, y] = z.parts();
    Value::complex(log_of_size(z).except(is_near, excess.call(Log1p) * 0.5), y.atan2(x))
}

/// 1 where `z` is near the unit circle, and `|z|^2 - 1`.
fn excess_over_one(z: Value) -> (Word, Value) {
    let [larger, smaller] = larger_and_smaller(z);
    (larger.greater(0.625) & larger.less(2.0), smaller.fma(smaller, larger.fma(larger, -1.0)))
}

pub fn log(z: Value) -> Value {
    let (is_near, excess) = excess_over_one(z);
    log_with(z, is_near, excess)
}

pub fn log1p(z: Value) -> Value {
    let [x, y] = z.parts();
    let sum = Value::complex(x + 1.0, y);
    let (is_near, excess) = excess_over_one(sum);
    let is_small = x.abs().less(0.375) & y.abs().less(0.5);
    log_with(sum, is_near | is_small, excess.except(is_small, y.fma(y, x.fma(x, x + x))))
}

pub fn log2(z: Value) -> Value {
    log(z) * LOG2_E
}

pub fn log10(z: Value) -> Value {
    log(z) * LOG10_E
}

pub fn sqrt(z: Value) -> Value {
    let (scaled, shift) = moderated(z);
    let [x, y] = scaled.parts();
    let factor = (1u64 << 32) as f64;
    let scale =
        x.constant(1.0).except(shift.greater(0.0), factor).except(shift.less(0.0), 1.0 / factor);
    let larger =
        (((x.abs() + x.hypot(y)) * 0.5).sqrt() * scale).except(y.is_infinite(), f64::INFINITY);
    let [x, y] = z.parts();
    let smaller =
        (y.abs() / (larger + larger)).except(z.is_zero(), 0.0).except(y.is_infinite(), larger);
    let is_left = x.less(0.0);
    Value::complex(larger.except(is_left, smaller), smaller.except(is_left, larger).copysign(y))
}

/// `sinh z`, or with `is_even`, `cosh z`.
fn hyperbolic(z: Value, is_even: bool) -> Value {
    let [x, y] = z.parts();
    let (power, is_halved) = halved_if_large(x, x.abs());
    let (odd, even) = (power.call(Sinh), power.call(Cosh));
    let factor = x.constant(1.0).except(is_halved, even + even);
    let (of_cosine, of_sine) = if is_even { (even, odd) } else { (odd, even) };

    // A zero factor gives a zero, whatever the other is.
    let product = |size: Value, turn: Value| {
        let zero = x.zero().with_top((size.signbit() ^ turn.signbit()) << 31);
        (size * turn * factor).except(size.is_zero() | turn.is_zero(), zero)
    };
    let has_no_angle = x.is_infinite() & (y.is_finite() ^ 1);
    Value::complex(
        product(of_cosine, y.call(Cos)).except(has_no_angle, of_cosine),
        product(of_sine, y.call(Sin)),
    )
}

pub fn sinh(z: Value) -> Value {
    hyperbolic(z, false)
}

pub fn cosh(z: Value) -> Value {
    hyperbolic(z, true)
}

pub fn tanh(z: Value) -> Value {
    let [x, y] = z.parts();
    let (odd, even, sine, cosine) = (x.call(Sinh), x.call(Cosh), y.call(Sin), y.call(Cos));
    let divisor = odd.fma(odd, cosine * cosine);
    let is_far = x.abs().greater(20.0);
    let is_unit = is_far & (y.is_finite() | x.is_infinite());
    let real = (odd * even / divisor).except(is_unit, x.constant(1.0).copysign(x));
    let imag =
        (sine * cosine / divisor.except(is_far, even) / x.constant(1.0).except(is_far, even))
            .except(y.is_zero(), y);
    Value::complex(real.except(x.is_zero(), x), imag.except(x.is_infinite(), x.zero().copysign(y)))
}

pub fn sin(z: Value) -> Value {
    over_i(sinh(times_i(z)))
}

pub fn cos(z: Value) -> Value {
    cosh(times_i(z))
}

pub fn tan(z: Value) -> Value {
    over_i(tanh(times_i(z)))
}

/// The parts of the roots of `1 - z` and `1 + z`, on which Kahan's formulas stand, and the imaginary part of `asin z`.
fn roots_and_height(z: Value) -> ([Value; 2], [Value; 2], Value) {
    let [x, y] = z.parts();
    let [left, right] =
        [Value::complex(1.0 - x, -y), Value::complex(1.0 + x, y)].map(|sum| sqrt(sum).parts());
    let height = left[0].fma(right[1], -(left[1] * right[0])).call(Asinh);
    (left, right, height.except(is_huge(z), log_of_size(z) + LN_2).copysign(y))
}

pub fn asin(z: Value) -> Value {
    let ([x, y], (left, right, height)) = (z.parts(), roots_and_height(z));
    let across = left[0].fma(right[0], -(left[1] * right[1])).except(is_huge(z), y.abs());
    Value::complex(x.atan2(across).except(x.is_zero(), x), height)
}

pub fn acos(z: Value) -> Value {
    let ([x, y], (left, right, height)) = (z.parts(), roots_and_height(z));
    let angle = left[0].except(is_huge(z), y.abs()).atan2(right[0].except(is_huge(z), x));
    let angle = (angle + angle).except(is_huge(z), angle);
    Value::complex(angle.except(x.is_zero(), FRAC_PI_2), -height)
}

pub fn asinh(z: Value) -> Value {
    over_i(asin(times_i(z)))
}

pub fn acosh(z: Value) -> Value {
    let [angle, height] = acos(z).parts();
    Value::complex(height.abs(), angle.copysign(z.parts()[1]))
}

pub fn atanh(z: Value) -> Value {
    let [x, y] = z.parts();
    let (size, gap) = (x.abs(), 1.0 - x.abs());
    let real = (size * 4.0 / gap.fma(gap, y * y)).call(Log1p) * 0.25;
    let imag = (y + y).atan2((-y).fma(y, (-size).fma(size, 1.0))) * 0.5;

    // At the pole the square of `y` may underflow, and far away the result is `1 / z` beside a quarter turn.
    let at_pole = gap.is_zero() & y.abs().less(1.0 / HUGE);
    let length = (x * 0.5).hypot(y * 0.5);
    let far = (size / length * 0.25 / length).except(z.is_infinite(), 0.0);
    let real = real.except(at_pole, (LN_2 - y.abs().log()) * 0.5).except(is_huge(z), far);
    let is_quarter = is_huge(z) & (y.is_nan() ^ 1) & ((x.is_nan() ^ 1) | y.is_infinite());
    Value::complex(
        real.copysign(x).except(x.is_zero(), x),
        imag.except(is_quarter, FRAC_PI_2).copysign(y),
    )
}

pub fn atan(z: Value) -> Value {
    over_i(atanh(times_i(z)))
}

/// `exp(w log z)`, computed in `f64` with a longer logarithm. A power of 0 is 1.
pub fn pow(base: Value, exponent: Value) -> Value {
    let [z, w] = [base, exponent].map(|value| value.cast(DType::Complex64));
    let bits = |value: Value| value.stored().map(|part| Bits { low: part.low, high: part.high });
    let (parts, is_valid) = complex_power(bits(z), bits(w));
    let [real, imag] = parts.map(|part| Value::new(Wide::new(part.low, part.high), DType::F64));
    let is_ordinary = is_valid & z.is_finite() & w.is_finite() & (z.is_zero() ^ 1);
    let power = Value::select(
        is_ordinary,
        Value::complex(real, imag).cast(base.dtype),
        exp(exponent * log(base)),
    );
    power.except(w.is_zero(), base.constant(1.0).cast(base.dtype))
}
