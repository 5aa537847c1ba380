//! Elementwise operations.

use isobit::DType::{self, Complex32, Complex64, F32, F64, U32};
use isobit::{AnyArray, Array, Expr, map};

use super::Call;
use crate::report::Result;
use crate::types::{BITS, ELEMENT, FLOAT, INEXACT, INTEGER, NUMBER, ORDERED, REAL};

type Operator = fn(&AnyArray, &AnyArray) -> isobit::Result<AnyArray>;

/// Applies an operator, which also takes a float with its complex type. For any other two types that
/// differ, the error recommends one of `advised`.
fn arithmetic(call: &Call<'_>, advised: &[DType], operator: Operator) -> Result<AnyArray> {
    let [a, b] = call.pair()?;
    let given = [a.dtype(), b.dtype()];
    if !matches!(given, [F32, Complex32] | [Complex32, F32] | [F64, Complex64] | [Complex64, F64]) {
        call.must_take(a.dtype(), NUMBER)?;
        call.must_match(given, advised)?;
    }
    Ok(operator(&a, &b)?)
}

/// It refuses integers, for which NumPy would give fractions.
fn true_divide(call: &Call<'_>) -> Result<AnyArray> {
    let quotient = arithmetic(call, INEXACT, |a, b| a / b)?;
    call.must_take(quotient.dtype(), INEXACT)?;
    Ok(quotient)
}

fn power(base: &AnyArray, exponent: &AnyArray) -> isobit::Result<AnyArray> {
    if INTEGER.contains(&base.dtype()) { base.wrapping_pow(exponent) } else { base.pow(exponent) }
}

fn as_complex(a: &AnyArray) -> isobit::Result<AnyArray> {
    a.cast(if a.dtype().part() == F64 { Complex64 } else { Complex32 })
}

fn select(call: &Call<'_>) -> Result<AnyArray> {
    let then = call.data_or(1, F32)?;
    let mask = call.mask(0)?;
    let otherwise = call.like(2, &then)?;
    Ok(mask.select(then, otherwise)?)
}

/// `a` to whole powers. An `f64` holds any exponent that matters to one, but for its parity.
fn whole_power(call: &Call<'_>, a: &AnyArray) -> Result<AnyArray> {
    let exponents = call.signed_integers(1)?;
    if a.dtype() == F32 {
        return Ok(a.powi(narrow_exponents(&exponents)?)?);
    }
    let power = |x: Expr<f64>, n: Expr<i64>| {
        let size = x.abs().pow(n.cast::<f64>());
        ((n & 1).equal(1) & x.equal(x)).select::<f64>(size.copysign(x), size)
    };
    Ok(map((&a.downcast::<f64>()?, &exponents), power)?.into())
}

/// An exponent past `i32` gives the `f32` power that the nearest one of the same parity does: only 0, 1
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
        "floor": FLOAT => |a| a.floor();
        "ceil": FLOAT => |a| a.ceil();
        "trunc": FLOAT => |a| a.trunc();
        "round rint around": FLOAT => |a| a.round();
        "sqrt": INEXACT => |a| a.sqrt();
        "sin": INEXACT => |a| a.sin();
        "cos": INEXACT => |a| a.cos();
        "exp": INEXACT => |a| a.exp();
        "log": INEXACT => |a| a.log();
        "tanh": INEXACT => |a| a.tanh();
        "tan": INEXACT => |a| a.tan();
        "arcsin asin": INEXACT => |a| a.asin();
        "arccos acos": INEXACT => |a| a.acos();
        "arctan atan": INEXACT => |a| a.atan();
        "sinh": INEXACT => |a| a.sinh();
        "cosh": INEXACT => |a| a.cosh();
        "arcsinh asinh": INEXACT => |a| a.asinh();
        "arccosh acosh": INEXACT => |a| a.acosh();
        "arctanh atanh": INEXACT => |a| a.atanh();
        "expm1": INEXACT => |a| a.expm1();
        "log2": INEXACT => |a| a.log2();
        "log10": INEXACT => |a| a.log10();
        "log1p": INEXACT => |a| a.log1p();
        "exp2": FLOAT => |a| a.exp2();
        "cbrt": FLOAT => |a| a.cbrt();
        "erf": FLOAT => |a| a.erf();
        "erfc": FLOAT => |a| a.erfc();
        "sigmoid": FLOAT => |a| a.sigmoid();
        "gelu": FLOAT => |a| a.gelu();
        "signbit": FLOAT => |a| a.signbit();
        "degrees rad2deg": FLOAT => |a| a.to_degrees();
        "radians deg2rad": FLOAT => |a| a.to_radians();
        "real": INEXACT => |a| a.cast(a.dtype().part());
        "imag": INEXACT => |a| as_complex(a)?.imag();
        "conj conjugate": &[Complex32, Complex64] => |a| a.conj();
        "angle": INEXACT => |a| as_complex(a)?.angle();
        "to_bits": FLOAT => |a| a.to_bits();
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
        "floor_divide": REAL => |call, a| a.floor_divide(call.like(1, a)?);
        "remainder mod": REAL => |call, a| a.remainder(call.like(1, a)?);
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
        "arctan2 atan2": FLOAT => |call, a| a.atan2(call.like(1, a)?);
        "hypot": FLOAT => |call, a| a.hypot(call.like(1, a)?);
        "power pow": NUMBER => |call, a| power(a, &call.like(1, a)?);
        "powi": FLOAT => |call, a| whole_power(call, a);
        "copysign": FLOAT => |call, a| a.copysign(call.like(1, a)?);
        "nextafter": FLOAT => |call, a| a.nextafter(call.like(1, a)?);
        "logaddexp": FLOAT => |call, a| a.logaddexp(call.like(1, a)?);
        "complex": FLOAT => |call, a| a.complex(call.like(1, a)?);
    }
    "A B C" {
        "fma": FLOAT => |call, a| a.fma(call.like(1, a)?, call.like(2, a)?);
        "clip": ORDERED => |call, a| a.clamp(call.like(1, a)?, call.like(2, a)?);
    }
    "MASK A B" {
        "where" => |call| select(call);
    }
}
