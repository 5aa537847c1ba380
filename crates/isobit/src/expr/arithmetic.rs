//! `+ - * /` on every type that has them. The operands' types differ only as a float and its complex type.

use std::ops;

use isobit_core::ir::Typed;
use isobit_core::recipe::SIGN;
use isobit_core::trace::Word;
use isobit_core::{DType, Kind};

pub use super::integer::{bitand, bitor, bitxor, not, rem, shl, shr};
use super::value::{Like, Value};
use super::{complex, integer, real};

fn is_integer(a: Value) -> bool {
    matches!(a.dtype.kind(), Kind::Bool | Kind::Unsigned | Kind::Signed)
}

/// An operation on two real floats.
fn rounded(a: Value, b: Value, single: fn(Word, Word) -> Word, double: Typed) -> Value {
    a.with(if a.dtype == DType::F64 {
        double.of(&[a.bits, b.bits])
    } else {
        single(a.bits.low, b.bits.low).into()
    })
}

/// A real operand reads as a complex number with an imaginary part of +0.
pub fn add(a: Value, b: Value) -> Value {
    if is_integer(a) {
        return integer::add(a, b);
    }
    if !a.is_complex() && !b.is_complex() {
        return rounded(a, b, |a, b| a.float_add(b), Typed::AddF64);
    }
    let ([a_real, a_imag], [b_real, b_imag]) = (a.parts(), b.parts());
    Value::complex(a_real + b_real, a_imag + b_imag)
}

pub fn sub(a: Value, b: Value) -> Value {
    if is_integer(a) {
        return integer::sub(a, b);
    }
    add(a, neg(if a.is_complex() { b.cast(a.dtype) } else { b }))
}

pub fn mul(a: Value, b: Value) -> Value {
    match (a.is_complex(), b.is_complex()) {
        _ if is_integer(a) => integer::mul(a, b),
        (false, false) => rounded(a, b, |a, b| a.float_mul(b), Typed::MulF64),
        (false, true) => b.each(|part| part * a),
        (true, false) => a.each(|part| part * b),
        (true, true) => complex::multiply(a, b),
    }
}

pub fn div(a: Value, b: Value) -> Value {
    match (a.is_complex(), b.is_complex()) {
        _ if is_integer(a) => integer::div(a, b),
        (false, false) => rounded(a, b, |a, b| a.float_div(b), Typed::DivF64),
        (true, false) => a.each(|part| part / b),
        (_, true) => complex::divide(a, b),
    }
}

/// The quotient rounded down, and the remainder with the divisor's sign.
pub fn divmod(a: Value, b: Value) -> [Value; 2] {
    if is_integer(a) { integer::divmod(a, b) } else { real::divmod(a, b) }
}

pub fn neg(a: Value) -> Value {
    if is_integer(a) { integer::neg(a) } else { a.each(|part| part.with_top(part.top() ^ SIGN)) }
}

pub fn abs(a: Value) -> Value {
    let [real, imag] = a.parts();
    match a.is_complex() {
        _ if is_integer(a) => integer::abs(a),
        false => a.abs(),
        true => real.hypot(imag),
    }
}

pub fn sign(a: Value) -> Value {
    if is_integer(a) {
        return integer::sign(a);
    }
    a.constant(1.0).copysign(a).except(a.is_zero(), 0.0).except(a.is_nan(), a.nan())
}

macro_rules! operators {
    ($($trait:ident $method:ident),*) => {$(
        impl<B: Like> ops::$trait<B> for Value {
            type Output = Self;

            fn $method(self, other: B) -> Self {
                $method(self, other.like(self))
            }
        }

        impl ops::$trait<Value> for f64 {
            type Output = Value;

            fn $method(self, other: Value) -> Value {
                $method(self.like(other), other)
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul, Div div);

impl ops::Neg for Value {
    type Output = Self;

    fn neg(self) -> Self {
        neg(self)
    }
}
