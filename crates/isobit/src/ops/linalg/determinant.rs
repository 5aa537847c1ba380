//! Determinants, as the `prod` of LU's pivots with their powers of two kept apart.

use std::f64::consts::{LN_2, SQRT_2};

use isobit_core::job::Products;
use isobit_core::trace::Word;
use isobit_core::{DType, Result};

use super::composed::{by_place, constant};
use super::matrices::Matrices;
use crate::array::{AnyArray, AnyOperand};
use crate::engine::{Rearrange, param};
use crate::expr::{Value, arithmetic, complex};
use crate::ops::map::{apply, look_up};

/// Two levels of a `prod`. So many numbers near 1 have a product in the range of an `f32`.
const CHUNK: usize = Products::BLOCK.pow(2);

/// `x` scaled so that its larger part is from 1 to 2 in size, and the signed exponent that was taken out.
fn split_power(x: Value) -> (Value, Word) {
    let step = |(x, exponent): (Value, Word)| {
        let biased = complex::exponent(x);
        (x * x.power_of_two(Word::from(2 * x.bias()) - biased), exponent + biased - x.bias())
    };
    // The ends of the range take two steps.
    step(step((x, 0.into())))
}

/// `x` times 2 to this power, by two factors that are normal numbers.
pub fn times_power(x: Value, exponent: Word) -> Value {
    let (least, most) = (Word::from(2) - 2 * x.bias(), Word::from(2 * x.bias()));
    let exponent = exponent
        .less_signed(least)
        .select(least, most.less_signed(exponent).select(most, exponent));
    let half = exponent.sar(1);
    x * x.power_of_two(half + x.bias()) * x.power_of_two(exponent - half + x.bias())
}

/// The number of pairs of rows that are out of order. It is odd where the number of exchanges is.
fn inversions(rows: &AnyArray) -> Result<AnyArray> {
    let is_inverted = by_place(&[rows, &rows.move_axis(1, 2)?], DType::U32, &|rows, place| {
        rows[0].with(place[1].low.less(place[2].low) & rows[1].bits.low.less(rows[0].bits.low))
    })?;
    is_inverted.sum([1, 2])
}

/// The product of each chunk of each row, once the powers of two are taken out of its factors.
fn scaled_products(factors: &AnyArray) -> Result<AnyArray> {
    let (&[batch, len], dtype) =
        (factors.shape().first_chunk().expect("it is a matrix"), factors.dtype());
    let ones =
        constant(factors.device(), &[batch, len.div_ceil(CHUNK).max(1), len.min(CHUNK)], 1, dtype)?;
    let scaled = by_place(&[&ones], dtype, &|one, place| {
        let index = (place[1] << CHUNK.ilog2()) + place[2];
        one[0].except(index.less(param(len)), split_power(look_up(factors, &[place[0], index])).0)
    })?;
    scaled.prod(2)
}

/// The determinants of a batch, in pieces.
struct Determinants {
    products: AnyArray,
    is_singular: AnyArray,
    inversions: AnyArray,
    exponents: AnyArray,
}

impl Determinants {
    fn new(op: &str, a: &AnyArray) -> Result<Self> {
        let (factors, rows) = Matrices::square(op, a)?.factored(false)?;
        let exponents_of = |x: &AnyArray| {
            x.then(DType::I32, &|x| Value::new(split_power(x).1, DType::I32))?.sum(1)
        };
        let pivots = factors.stack.diagonal()?;
        let (mut products, mut exponents) = (scaled_products(&pivots)?, exponents_of(&pivots)?);
        while products.shape()[1] > 1 {
            exponents = (&exponents + &exponents_of(&products)?)?;
            products = scaled_products(&products)?;
        }
        let is_singular = pivots.then(DType::Bool, &|pivot| pivot.is_zero().into())?.any(1)?;
        Ok(Self {
            products: products.reshape(&factors.batch)?,
            is_singular: is_singular.reshape(&factors.batch)?,
            inversions: inversions(&rows)?.reshape(&factors.batch)?,
            exponents: exponents.reshape(&factors.batch)?,
        })
    }

    /// What `body` makes of each: a number near 1 or +0, and the exponent of a power of two that multiplies it.
    fn map(&self, dtype: DType, body: &dyn Fn(Value, Word) -> Value) -> Result<AnyArray> {
        let pieces = [&self.products, &self.is_singular, &self.inversions, &self.exponents];
        apply("det", &pieces.map(AnyOperand::argument), dtype, &|pieces| {
            let &[product, is_singular, inversions, exponent] = pieces else {
                unreachable!("each piece has a value")
            };
            let (scaled, rest) = split_power(product.except(inversions.bits.low & 1, -product));
            // The pivots after one that is 0 have been divided by it, and mean nothing.
            let is_singular = is_singular.bits.low;
            body(
                scaled.except(is_singular, scaled.zero()),
                is_singular.select(0, exponent.bits.low + rest),
            )
        })
    }
}

impl AnyArray {
    /// As [`Array::det`](crate::Array::det).
    pub fn det(&self) -> Result<Self> {
        Determinants::new("det", self)?.map(self.dtype(), &times_power)
    }

    /// As [`Array::slogdet`](crate::Array::slogdet).
    pub fn slogdet(&self) -> Result<(Self, Self)> {
        let (determinants, dtype) = (Determinants::new("slogdet", self)?, self.dtype());
        let signs = determinants.map(dtype, &|x, _| match x.is_complex() {
            true => (x / arithmetic::abs(x)).except(x.is_zero(), x.zero()),
            false => arithmetic::sign(x),
        })?;
        let logarithms = determinants.map(dtype.part(), &|x, exponent| {
            // With a size on either side of 1, the two terms do not cancel.
            let size = arithmetic::abs(x);
            let is_halved = size.greater(SQRT_2);
            let exponent = Value::new(exponent + is_halved, DType::I32).cast(size.dtype);
            exponent.fma(LN_2, size.except(is_halved, size * 0.5).log())
        })?;
        Ok((signs, logarithms))
    }
}
