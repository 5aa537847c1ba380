//! Determinants, as the `prod` of LU's pivots with their powers of two kept apart.

use std::f64::consts::{LN_2, SQRT_2};

use isobit_core::job::Products;
use isobit_core::trace::{Wide, Word};
use isobit_core::{DType, Result};

use super::composed::{by_place, by_place_once, constant};
use super::matrices::Matrices;
use crate::array::AnyArray;
use crate::engine::{Elements, Operands, Rearrange, param};
use crate::expr::{Value, arithmetic, complex};
use crate::ops::map::look_up;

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
    let is_inverted = by_place_once(&[rows, &rows.move_axis(1, 2)?], DType::U32, |rows, place| {
        rows[0].with(place[1].low.less(place[2].low) & rows[1].bits.low.less(rows[0].bits.low))
    })?;
    is_inverted.sum([1, 2])
}

/// The product of each chunk of each row, once the powers of two are taken out of its factors.
fn scaled_products(factors: &AnyArray) -> Result<AnyArray> {
    let (&[batch, len], dtype) =
        (factors.shape().first_chunk().expect("it is a matrix"), factors.dtype());
    if len <= CHUNK {
        return by_place_once(&[factors], dtype, |x, _| split_power(x[0]).0)?
            .prod(1)?
            .insert_axis(1);
    }
    let ones = constant(factors.device(), &[batch, len.div_ceil(CHUNK), CHUNK], 1, dtype)?;
    let scaled = by_place(&[&ones], dtype, &|one, place| {
        let index = (place[1] << CHUNK.ilog2()) + place[2];
        one[0].except(index.less(param(len)), split_power(look_up(factors, &[place[0], index])).0)
    })?;
    scaled.prod(2)
}

/// For each row, a pair: the number of its zeros in the low word, and in the high one the sum of
/// the exponents that [`split_power`] takes out.
fn tallies(factors: &AnyArray) -> Result<AnyArray> {
    let each = by_place_once(&[factors], DType::U64, |x, _| {
        Value::new(Wide::new(x[0].is_zero(), split_power(x[0]).1), DType::U64)
    })?;
    each.sum(1)
}

/// The determinants of a batch, in pieces.
struct Determinants {
    products: AnyArray,
    inversions: AnyArray,
    tallies: AnyArray,
}

impl Determinants {
    fn new(op: &str, a: &AnyArray) -> Result<Self> {
        let (factors, rows) = Matrices::square(op, a)?.factored(false)?;
        let pivots = factors.stack.diagonal()?;
        let (mut products, mut totals) = (scaled_products(&pivots)?, tallies(&pivots)?);
        while products.shape()[1] > 1 {
            totals = (&totals + &tallies(&products)?)?;
            products = scaled_products(&products)?;
        }
        Ok(Self {
            products: products.reshape(&factors.batch)?,
            inversions: inversions(&rows)?.reshape(&factors.batch)?,
            tallies: totals.reshape(&factors.batch)?,
        })
    }

    /// The values of these types that `body` makes of each: a number near 1 or +0, and the exponent
    /// of a power of two that multiplies it.
    fn map<const N: usize>(
        &self,
        dtypes: [DType; N],
        body: fn(Value, Word) -> [Value; N],
    ) -> Result<[AnyArray; N]> {
        let pieces = [&self.inversions, &self.tallies, &self.products].map(|piece| &piece.elements);
        let values = |x: &[Wide]| {
            let (inversions, Wide { low: zeros, high: exponent }) = (x[0].low, x[1]);
            let product = Value::next(&mut x[2..].iter().copied(), self.products.dtype());
            let (scaled, rest) = split_power(product.except(inversions & 1, -product));
            // The pivots after one that is 0 have been divided by it, and mean nothing.
            let is_singular = zeros.is_nonzero();
            let scaled = scaled.except(is_singular, scaled.zero());
            let values = body(scaled, is_singular.select(0, exponent + rest));
            values.into_iter().flat_map(Value::stored_parts).collect()
        };
        let stored_types = Vec::from_iter(dtypes.into_iter().flat_map(Elements::stored_types));
        let form = [body as usize, self.products.dtype() as usize];
        let operands = Operands::broadcasting("det", &pieces)?.recurring("determinants", &form);
        let stored = operands.store_many(&stored_types, Box::new(values))?;
        let stored = &mut stored.into_iter();
        Ok(dtypes.map(|dtype| AnyArray::of(Elements::of_stored(stored, dtype))))
    }
}

/// The number of size 1 that has the direction of `x`, or 0.
fn sign(x: Value) -> Value {
    match x.is_complex() {
        true => (x / arithmetic::abs(x)).except(x.is_zero(), x.zero()),
        false => arithmetic::sign(x),
    }
}

/// The logarithm of the size of `x` times 2 to this power, where `x` is near 1.
fn logarithm(x: Value, exponent: Word) -> Value {
    // With a size on either side of 1, the two terms do not cancel.
    let size = arithmetic::abs(x);
    let is_halved = size.greater(SQRT_2);
    let exponent = Value::new(exponent + is_halved, DType::I32).cast(size.dtype);
    exponent.fma(LN_2, size.except(is_halved, size * 0.5).log())
}

impl AnyArray {
    /// As [`Array::det`](crate::Array::det).
    pub fn det(&self) -> Result<Self> {
        let pieces = Determinants::new("det", self)?;
        let [determinants] =
            pieces.map([self.dtype()], |x, exponent| [times_power(x, exponent)])?;
        Ok(determinants)
    }

    /// As [`Array::slogdet`](crate::Array::slogdet).
    pub fn slogdet(&self) -> Result<(Self, Self)> {
        let (pieces, dtypes) =
            (Determinants::new("slogdet", self)?, [self.dtype(), self.dtype().part()]);
        pieces.map(dtypes, |x, exponent| [sign(x), logarithm(x, exponent)]).map(Into::into)
    }
}
