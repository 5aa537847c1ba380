//! Determinants, as the product of LU's pivots with its power of two kept apart.

use std::f64::consts::LN_2;

use isobit_core::trace::Word;
use isobit_core::{DType, Result};

use super::composed::{by_place, constant, in_steps, sides};
use super::solve::Squares;
use crate::array::AnyArray;
use crate::array::AnyOperand;
use crate::engine::Rearrange;
use crate::expr::{Value, arithmetic, complex};
use crate::ops::map::{apply, look_up};

/// `x` scaled to near 1, and the signed exponent of the power of two that was taken out.
fn split_power(x: Value) -> (Value, Word) {
    let biased = complex::exponent(x);
    (x * x.power_of_two(Word::from(2 * x.bias()) - biased), biased - x.bias())
}

/// The number of pairs of rows that are out of order. It is odd where the number of exchanges is.
fn inversions(rows: &AnyArray) -> Result<AnyArray> {
    let is_inverted = by_place(&[rows, &rows.move_axis(1, 2)?], DType::U32, &|rows, place| {
        rows[0].with(place[1].low.less(place[2].low) & rows[1].bits.low.less(rows[0].bits.low))
    })?;
    is_inverted.sum([1, 2])
}

/// Each determinant as a number near 1, or 0, and the exponent of a power of two that multiplies it.
fn scaled_determinants(op: &str, a: &AnyArray) -> Result<[AnyArray; 2]> {
    let (factors, rows) = Squares::new(op, a)?.factored(false)?;
    let ([batch, n, _], dtype) = (sides(&factors.stack), a.dtype());
    let signs = inversions(&rows)?.then(dtype, &|count| {
        Value::new(Word::from(1).negate_if(count.bits.low & 1), DType::I32).cast(dtype)
    })?;
    let pivots = factors.stack.diagonal()?.in_memory()?;
    let start = [signs, constant(a.device(), &[batch], 0, DType::I32)?];
    let [products, exponents] = in_steps(start, n, &|[product, exponent], place, k| {
        let (pivot, of_pivot) = split_power(look_up(&pivots, &[place[0], k]));
        let (next, of_product) = split_power(product * pivot);
        // The pivots after one that is 0 have been divided by it, and mean nothing.
        let is_over = product.is_zero();
        [
            next.except(is_over, product),
            exponent.with(exponent.bits.low + is_over.select(0, of_pivot + of_product)),
        ]
    })?;
    Ok([products.copy()?.reshape(&factors.batch)?, exponents.copy()?.reshape(&factors.batch)?])
}

/// `x` times 2 to this power, by two factors that are normal numbers.
fn times_power(x: Value, exponent: Word) -> Value {
    let (least, most) = (Word::from(2) - 2 * x.bias(), Word::from(2 * x.bias()));
    let exponent = exponent
        .less_signed(least)
        .select(least, most.less_signed(exponent).select(most, exponent));
    let half = exponent.sar(1);
    x * x.power_of_two(half + x.bias()) * x.power_of_two(exponent - half + x.bias())
}

impl AnyArray {
    /// As [`Array::det`](crate::Array::det).
    pub fn det(&self) -> Result<Self> {
        let [products, exponents] = scaled_determinants("det", self)?;
        apply("det", &[products.argument(), exponents.argument()], self.dtype(), &|x| {
            times_power(x[0], x[1].bits.low).except(x[0].is_zero(), x[0].zero())
        })
    }

    /// As [`Array::slogdet`](crate::Array::slogdet).
    pub fn slogdet(&self) -> Result<(Self, Self)> {
        let ([products, exponents], dtype) = (scaled_determinants("slogdet", self)?, self.dtype());
        let signs = apply("slogdet", &[products.argument()], dtype, &|x| match x[0] {
            z if z.is_complex() => (z / arithmetic::abs(z)).except(z.is_zero(), z.zero()),
            x => arithmetic::sign(x),
        })?;
        let logarithms =
            apply("slogdet", &[products.argument(), exponents.argument()], dtype.part(), &|x| {
                x[1].cast(dtype.part()).fma(LN_2, arithmetic::abs(x[0]).log())
            })?;
        Ok((signs, logarithms))
    }
}
