//! Elementwise operations.

use isobit::DType::{self, Complex32, F32, F64, U32};
use isobit::{AnyArray, Array, map};

use super::Call;
use crate::report::Result;
use crate::types::{BITS, ELEMENT, INTEGER, NUMBER, ORDERED, REAL};

type Operator = fn(&AnyArray, &AnyArray) -> isobit::Result<AnyArray>;

/// Applies an operator, which also takes `f32` with complex numbers. For any other two types that
/// differ, the error recommends one of `advised`.
fn arithmetic(call: &Call<'_>, advised: &[DType], operator: Operator) -> Result<AnyArray> {
    let [a, b] = call.pair()?;
    let given = [a.dtype(), b.dtype()];
    if !matches!(given, [F32, Complex32] | [Complex32, F32]) {
        call.must_take(a.dtype(), NUMBER)?;
        call.must_match(given, advised)?;
    }
    Ok(operator(&a, &b)?)
}

/// It refuses integers, for which NumPy would give fractions.
fn true_divide(call: &Call<'_>) -> Result<AnyArray> {
    let takes = &[F32, Complex32];
    let quotient = arithmetic(call, takes, |a, b| a / b)?;
    call.must_take(quotient.dtype(), takes)?;
    Ok(quotient)
}

fn select(call: &Call<'_>) -> Result<AnyArray> {
    let then = call.data_or(1, F32)?;
    let mask = call.mask(0)?;
    let otherwise = call.like(2, &then)?;
    Ok(mask.select(then, otherwise)?)
}

/// An exponent past `i32` gives the power that the nearest one of the same parity does: only 0, 1
/// and infinity are left there, with either sign.
fn narrow_exponents(exponents: &Array<i64>) -> isobit::Result<Array<i32>> {
    let (least, most) = (i64::from(i32::MIN), i64::from(i32::MAX));
    map(exponents, |n| (n.clamp(least, most) & !1 | n & 1).cast())
}

ops! {
    "A" {
        "negative": NUMBER => |a| -a;
        "abs absolute": NUMBER => |a| a.abs();
        "sign": REAL => |a| a.sign();
        "invert bitwise_not": BITS => |a| !a;
        "logical_not" => |call| !&call.mask(0)?;
        "isnan": ELEMENT => |a| a.is_nan();
        "isinf": ELEMENT => |a| a.is_infinite();
        "isfinite": ELEMENT => |a| a.is_finite();
        "floor": &[F32] => |a| a.floor();
        "ceil": &[F32] => |a| a.ceil();
        "trunc": &[F32] => |a| a.trunc();
        "round rint around": &[F32] => |a| a.round();
        "sqrt": &[F32] => |a| a.sqrt();
        "sin": &[F32] => |a| a.sin();
        "cos": &[F32] => |a| a.cos();
        "exp": &[F32] => |a| a.exp();
        "log": &[F32] => |a| a.log();
        "tanh": &[F32] => |a| a.tanh();
        "degrees rad2deg": &[F32] => |a| a.to_degrees();
        "radians deg2rad": &[F32] => |a| a.to_radians();
        "real": &[F32, Complex32] => |a| a.cast(F32);
        "imag": &[F32, Complex32] => |a| a.cast(Complex32)?.imag();
        "conj conjugate": &[Complex32] => |a| a.conj();
        "angle": &[F32, Complex32] => |a| a.cast(Complex32)?.angle();
        "to_bits": &[F32, F64] => |a| a.to_bits();
        "from_bits" => |call| AnyArray::from_bits(&call.data_or(0, U32)?);
        "copy astype" => |call| call.data(0);
    }
    "A B" {
        "add" => |call| arithmetic(call, NUMBER, |a, b| a + b);
        "subtract" => |call| arithmetic(call, NUMBER, |a, b| a - b);
        "multiply" => |call| arithmetic(call, NUMBER, |a, b| a * b);
        "divide" => |call| arithmetic(call, NUMBER, |a, b| a / b);
        "true_divide" => |call| true_divide(call);
        "fmod": INTEGER => |call, a| a % call.like(1, a)?;
        "bitwise_and": BITS => |call, a| a & call.like(1, a)?;
        "bitwise_or": BITS => |call, a| a | call.like(1, a)?;
        "bitwise_xor": BITS => |call, a| a ^ call.like(1, a)?;
        "left_shift": INTEGER => |call, a| a << call.like(1, a)?;
        "right_shift": INTEGER => |call, a| a >> call.like(1, a)?;
        "logical_and" => |call| &call.mask(0)? & call.mask(1)?;
        "logical_or" => |call| &call.mask(0)? | call.mask(1)?;
        "logical_xor" => |call| &call.mask(0)? ^ call.mask(1)?;
        "equal": ELEMENT => |call, a| a.equal(call.like(1, a)?);
        "not_equal": ELEMENT => |call, a| a.not_equal(call.like(1, a)?);
        "less": ORDERED => |call, a| a.less(call.like(1, a)?);
        "less_equal": ORDERED => |call, a| a.less_equal(call.like(1, a)?);
        "greater": ORDERED => |call, a| a.greater(call.like(1, a)?);
        "greater_equal": ORDERED => |call, a| a.greater_equal(call.like(1, a)?);
        "minimum": ORDERED => |call, a| a.minimum(call.like(1, a)?);
        "maximum": ORDERED => |call, a| a.maximum(call.like(1, a)?);
        "arctan2 atan2": &[F32] => |call, a| a.atan2(call.like(1, a)?);
        "hypot": &[F32] => |call, a| a.hypot(call.like(1, a)?);
        "power pow": &[F32] => |call, a| a.pow(call.like(1, a)?);
        "powi": &[F32] => |call, a| a.powi(narrow_exponents(&call.signed_integers(1)?)?);
        "complex": &[F32] => |call, a| a.complex(call.like(1, a)?);
    }
    "A B C" {
        "fma": &[F32] => |call, a| a.fma(call.like(1, a)?, call.like(2, a)?);
        "clip": ORDERED => |call, a| a.clamp(call.like(1, a)?, call.like(2, a)?);
    }
    "MASK A B" {
        "where" => |call| select(call);
    }
}
