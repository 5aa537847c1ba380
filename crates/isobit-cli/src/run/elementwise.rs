//! Elementwise operations.

use isobit::{Array, Complex32, DType, map};

use crate::any::Any;

/// An operator, which also takes `f32` with complex numbers.
macro_rules! arithmetic {
    ($call:ident, $op:tt) => { arithmetic!($call, $op, Number) };
    ($call:ident, $op:tt, $advised:tt) => {{
        let [first, second] = $call.pair()?;
        match (&first, &second) {
            (Any::F32(a), Any::Complex32(b)) => Ok((a $op b)?.into()),
            (Any::Complex32(a), Any::F32(b)) => Ok((a $op b)?.into()),
            (_, second) => on!(Number, $call, first.clone(), |a| {
                let mixed = || $call.mixed([first.dtype(), second.dtype()], typed!($advised));
                same_type(a, second).ok_or_else(mixed).and_then(|b| Ok((a $op b)?))
            }),
        }
    }};
}

fn same_type<'a, T: isobit::Element>(
    _: &isobit::Array<T>,
    other: &'a Any,
) -> Option<&'a isobit::Array<T>> {
    other.get()
}

/// An exponent past `i32` gives the power that the nearest one of the same parity does: only 0, 1
/// and infinity are left there, with either sign.
fn narrow_exponents(exponents: &Array<i64>) -> isobit::Result<Array<i32>> {
    let (least, most) = (i64::from(i32::MIN), i64::from(i32::MAX));
    map(exponents, |n| (n.clamp(least, most) & !1 | n & 1).cast())
}

ops! {
    "A" {
        "negative": Number => |a| -a;
        "abs absolute": Number => |a| a.abs();
        "sign": Real => |a| a.sign();
        "invert bitwise_not": Bits => |a| !a;
        "logical_not" => |call| Ok((!call.mask(0)?)?.into());
        "isnan": Element => |a| a.is_nan();
        "isinf": Element => |a| a.is_infinite();
        "isfinite": Element => |a| a.is_finite();
        "floor": [F32] => |a| a.floor();
        "ceil": [F32] => |a| a.ceil();
        "trunc": [F32] => |a| a.trunc();
        "round rint around": [F32] => |a| a.round();
        "sqrt": [F32] => |a| a.sqrt();
        "sin": [F32] => |a| a.sin();
        "cos": [F32] => |a| a.cos();
        "exp": [F32] => |a| a.exp();
        "log": [F32] => |a| a.log();
        "tanh": [F32] => |a| a.tanh();
        "degrees rad2deg": [F32] => |a| a.to_degrees();
        "radians deg2rad": [F32] => |a| a.to_radians();
        "real": [F32 Complex32] => |a| a.cast::<f32>();
        "imag": [F32 Complex32] => |a| a.cast::<Complex32>()?.imag();
        "conj conjugate": [Complex32] => |a| a.conj();
        "angle": [F32 Complex32] => |a| a.cast::<Complex32>()?.angle();
        "copy astype" => |call| call.data(0);
    }
    "A B" {
        "add" => |call| arithmetic!(call, +);
        "subtract" => |call| arithmetic!(call, -);
        "multiply" => |call| arithmetic!(call, *);
        "divide" => |call| arithmetic!(call, /);
        "true_divide" => |call| match arithmetic!(call, /, [F32 Complex32]) {
            // NumPy would give fractions.
            Ok(any) if !matches!(any, Any::F32(_) | Any::Complex32(_)) => Err(call.lacks(&any, &[DType::F32])),
            quotient => quotient,
        };
        "fmod": Integer => |call, a| a % call.like(1, a)?;
        "bitwise_and": Bits => |call, a| a & call.like(1, a)?;
        "bitwise_or": Bits => |call, a| a | call.like(1, a)?;
        "bitwise_xor": Bits => |call, a| a ^ call.like(1, a)?;
        "left_shift": Integer => |call, a| a << call.like(1, a)?;
        "right_shift": Integer => |call, a| a >> call.like(1, a)?;
        "logical_and" => |call| Ok((call.mask(0)? & call.mask(1)?)?.into());
        "logical_or" => |call| Ok((call.mask(0)? | call.mask(1)?)?.into());
        "logical_xor" => |call| Ok((call.mask(0)? ^ call.mask(1)?)?.into());
        "equal": Element => |call, a| a.equal(call.like(1, a)?);
        "not_equal": Element => |call, a| a.not_equal(call.like(1, a)?);
        "less": Ordered => |call, a| a.less(call.like(1, a)?);
        "less_equal": Ordered => |call, a| a.less_equal(call.like(1, a)?);
        "greater": Ordered => |call, a| a.greater(call.like(1, a)?);
        "greater_equal": Ordered => |call, a| a.greater_equal(call.like(1, a)?);
        "minimum": Ordered => |call, a| a.minimum(call.like(1, a)?);
        "maximum": Ordered => |call, a| a.maximum(call.like(1, a)?);
        "arctan2 atan2": [F32] => |call, a| a.atan2(call.like(1, a)?);
        "hypot": [F32] => |call, a| a.hypot(call.like(1, a)?);
        "power pow": [F32] => |call, a| a.pow(call.like(1, a)?);
        "powi": [F32] => |call, a| a.powi(narrow_exponents(&call.indices(1)?)?);
        "complex": [F32] => |call, a| a.complex(call.like(1, a)?);
    }
    "A B C" {
        "fma": [F32] => |call, a| a.fma(call.like(1, a)?, call.like(2, a)?);
        "clip": Ordered => |call, a| a.clamp(call.like(1, a)?, call.like(2, a)?);
    }
    "MASK A B" {
        "where" => |call| on!(Element, call, call.data_or(1, DType::F32)?, |a| call.mask(0)?.select(a, call.like(2, a)?));
    }
}
