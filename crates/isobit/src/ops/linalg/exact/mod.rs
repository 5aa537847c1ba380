//! The correctly rounded product of two stacks of `f32`s.
//!
//! A backend may make it alone. On a GPU that does not, an estimate with a bound on its error decides nearly every
//! element, and the backend settles the others in integers. What is thin or small is made of `dot`s.

mod doubles;
mod slices;

use isobit_core::job::{Settle, Terms};
use isobit_core::recipe::magnitude;
use isobit_core::trace::{Wide, Word};
use isobit_core::{DType, Result};

use super::composed::products::by_dot_products;
use super::stacks::{job, offer, without_repeats};
use crate::Device;
use crate::array::AnyArray;
use crate::engine::{Rearrange, Strided};
use crate::expr::Value;

/// A product of fewer terms takes less time than an estimate's launches do.
const FEWEST_TERMS: usize = 1 << 22;
/// Up to this many terms in a sum, measuring the lines would cost more than the sums do.
const SHORT: usize = 15;
/// The most elements of an operand that every GPU can measure.
const MOST_ELEMENTS: usize = 1 << 31;
/// A place that is above that of any bit of an `f32`.
const NO_BIT: u32 = 300;

/// A finite `f32` is its significand times 2 to this power, less 150.
fn exponent(bits: Word) -> Word {
    (magnitude(bits) >> 23).max(1)
}

fn significand(bits: Word) -> Word {
    magnitude(bits) - ((exponent(bits) - 1) << 23)
}

/// The place of the lowest bit that is set in an `f32`, where that of 1 is 150.
fn lowest_bit(x: Value) -> Value {
    let size = significand(x.bits.low);
    let zeros = (!size & (size - 1)).count_ones();
    Value::new(size.select(exponent(x.bits.low) + zeros, NO_BIT), DType::U32)
}

/// The bits of the `f32` nearest to `sum` if that `is_exact`, or if everything within `doubt` of it rounds alike.
/// Otherwise they are those of an open element. The doubt must also cover the rounding of its two ends.
fn decided(sum: Value, doubt: Value, is_exact: Word) -> Word {
    /// The bits that an `f64` has beyond those of a normal `f32`.
    const DROPPED: u32 = f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS;
    let size = sum.abs();
    let is_subnormal = size.top().less(sum.constant(f32::MIN_POSITIVE.into()).top());
    // Moved by this, the dropped bits of every tie are 0. Those of a tie between subnormals are already.
    let offset = Wide::from(is_subnormal.select(0, 1 << (DROPPED - 1)));
    // One step further down catches a tie at the lower end itself.
    let below = (size - doubt).bits + offset - 1;
    let above = (size + doubt).bits + offset;
    let has_no_tie = ((below ^ above) >> DROPPED).is_zero();
    (is_exact | has_no_tie).select(sum.cast(DType::F32).bits.low, Settle::OPEN)
}

/// The most bytes that one array of the device may take.
fn most_bytes(device: &Device) -> usize {
    usize::try_from(device.info().max_array_bytes).unwrap_or(usize::MAX)
}

/// The rows of a stack, each contiguous. A matrix that repeats stands once.
fn contiguous_rows(stack: &Strided) -> Result<Strided> {
    let distinct = without_repeats(stack)?;
    if distinct.layout.strides()[2] == 1 { Ok(distinct) } else { distinct.copy() }
}

/// The products of the rows of two stacks, as far as an estimate decides them.
fn estimate(rows: &Strided, cols: &Strided, batch: usize) -> Result<Strided> {
    let (rows, cols) = (AnyArray::new(rows.clone()), AnyArray::new(cols.clone()));
    let has_doubles = rows.device().backend().is_fast_at(Terms::F32InF64);
    let in_doubles = if has_doubles { doubles::estimate(&rows, &cols, batch)? } else { None };
    in_doubles.map_or_else(|| slices::estimate(&rows, &cols, batch), Ok)
}

/// Both stacks are `forwards`, and have the same batch.
pub fn product(a: &Strided, b: &Strided) -> Result<Strided> {
    let by_dots = |a: &Strided, b: &Strided| {
        by_dot_products(&AnyArray::new(a.clone()), &AnyArray::new(b.clone()))?.stored()
    };
    if let Some(product) = offer(a, b, Terms::ExactF32, DType::F32)? {
        return Ok(product);
    }
    let (device, [batch, m, k], n) =
        (&a.device, [0, 1, 2].map(|axis| a.shape()[axis]), b.shape()[2]);
    let is_large = (batch * m * n).saturating_mul(k) >= FEWEST_TERMS;
    let is_short = k <= SHORT && is_large && device.backend().is_fast_at(Terms::F32InF64);
    let is_thin = m.min(n) <= 2 || m * n < 64;
    if !device.backend().is_fast_at(Terms::I8x4) || (is_thin && !is_short) {
        return by_dots(a, b);
    }

    // Dots read a broadcast operand in place, however long it is.
    if without_repeats(a)?.len().max(without_repeats(b)?.len())
        > (most_bytes(device) / 4).min(MOST_ELEMENTS)
    {
        return by_dots(a, b);
    }

    let (rows, cols) = (contiguous_rows(a)?, contiguous_rows(&b.move_axis(1, 2)?)?);
    let (a, b) = (&rows.broadcast(a.shape())?, &cols.move_axis(1, 2)?.broadcast(b.shape())?);
    if let Some(product) = offer(a, b, Terms::ExactF32, DType::F32)? {
        return Ok(product);
    }
    let mut product = if is_short {
        doubles::estimate_short(&AnyArray::new(a.clone()), &AnyArray::new(b.clone()))?
    } else if k > SHORT && is_large {
        estimate(&rows, &cols, batch)?
    } else {
        return by_dots(a, b);
    };
    let job = Settle::new(job(a, b))?;
    let is_settled =
        device.run("settle", product.len(), |on| on.settle(&job, product.exclusive()?))?;
    if is_settled { Ok(Strided { dtype: DType::F32, ..product }) } else { by_dots(a, b) }
}
