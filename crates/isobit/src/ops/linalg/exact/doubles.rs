//! The estimate of a GPU that is fast at `f64`.
//!
//! A product of two `f32`s is exact in `f64`, so only the additions round, each by at most 2^-53 of the sizes of all
//! terms. Those add up to no more than the product of the two norms.

use isobit_core::job::{MATMUL_BLOCK, Terms};
use isobit_core::trace::Word;
use isobit_core::{DType, Result};

use super::super::composed::{by_place, each, sides};
use super::super::stacks::offer;
use super::{decided, lowest_bits};
use crate::array::AnyArray;
use crate::engine::{Rearrange, Strided};
use crate::expr::Value;

/// The error of an addition over its result, with room for the errors of the norms and of the bound itself.
const ROUNDING: f64 = 0.501 * f64::EPSILON;
/// Multiples of a power of two add up exactly while they stay below this many of it, with the same room.
const EXACT_SPREAD: f64 = 1.99 / f64::EPSILON;

/// The norm of each line, as a column.
fn norms(lines: &AnyArray) -> Result<AnyArray> {
    let squares = lines.then(DType::F64, &|x| x.cast(DType::F64) * x.cast(DType::F64))?;
    squares.sum(2)?.sqrt()?.insert_axis(2)
}

/// The bits of each element, or those of an open one. `None` if the backend has no room for the sums.
pub fn estimate(rows: &AnyArray, cols: &AnyArray, batch: usize) -> Result<Option<Strided>> {
    let ([_, m, k], [_, n, _]) = (sides(rows), sides(cols));
    let as_row = |column: AnyArray| column.move_axis(1, 2);
    let (a, b) = (rows.broadcast(&[batch, m, k])?, as_row(cols.broadcast(&[batch, n, k])?)?);
    let Some(sums) = offer(&a.stored()?, &b.stored()?, Terms::F32InF64, DType::F64)? else {
        return Ok(None);
    };

    let blocks = k.div_ceil(MATMUL_BLOCK);
    // Both figures are exact in every floating-point mode.
    let (additions, untouched) =
        ((k.min(MATMUL_BLOCK) + blocks + 1) as f64, blocks as f64 * Terms::START);
    let measures =
        [norms(rows)?, as_row(norms(cols)?)?, lowest_bits(rows)?, as_row(lowest_bits(cols)?)?];
    let sums = AnyArray::new(sums);
    let bits = by_place(
        &Vec::from_iter([&sums].into_iter().chain(&measures)),
        DType::U32,
        &|values, _| {
            let &[sum, row_norm, col_norm, row_bit, col_bit] = values else {
                unreachable!("each array has a value")
            };
            let sizes = row_norm * col_norm;
            let per_unit =
                sum.power_of_two(Word::from(1023 + 2 * 150) - row_bit.bits.low - col_bit.bits.low);
            let is_exact = (sizes * per_unit).less(EXACT_SPREAD) | sum.equal(sum.scalar(untouched));
            // Finite terms cannot overflow, so a sum that is not finite is right.
            let doubt = (sizes * sum.scalar(additions) * ROUNDING)
                .except(is_exact | (sum.is_finite() ^ 1), 0.0);
            Value::new(decided(sum, doubt), DType::U32)
        },
    )?;
    bits.stored().map(Some)
}

/// As `estimate`, for a few terms. One map adds them up, and the sizes of what the additions lose are the bound.
pub fn estimate_short(a: &AnyArray, b: &AnyArray) -> Result<Strided> {
    let mut factors = Vec::new();
    for term in 0..sides(a)[2] {
        factors.extend([a.narrow(2, term, 1)?, b.narrow(1, term, 1)?]);
    }
    let bits = each(&Vec::from_iter(&factors), DType::U32, &|factors| {
        let mut terms =
            factors.chunks(2).map(|pair| pair[0].cast(DType::F64) * pair[1].cast(DType::F64));
        let first = terms.next().expect("there is a term");
        // Knuth's two-sum gives what an addition loses.
        let (sum, lost) = terms.fold((first + 0.0, first.zero()), |(sum, lost), term| {
            let next = sum + term;
            let taken = next - sum;
            (next, lost + ((sum - (next - taken)) + (term - taken)).abs())
        });
        let doubt = sum.abs().fma(f64::EPSILON, lost * 1.001);
        Value::new(
            decided(sum, doubt.except(lost.is_zero() | (sum.is_finite() ^ 1), 0.0)),
            DType::U32,
        )
    })?;
    bits.stored()
}
