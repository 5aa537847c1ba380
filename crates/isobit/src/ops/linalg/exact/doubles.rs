//! The estimate of a GPU that is fast at `f64`.
//!
//! A product of two `f32`s is exact in `f64`, so only the additions round, each by at most 2^-53 of the sizes of all
//! terms. Those add up to no more than the product of the two norms.
//!
//! Sizes are multiplied as *logarithms*: the high words of `f64`s, less that of 1. Each is up to 0.087 too low,
//! and a negative one wraps. That of a line of zeros is never used.

use isobit_core::job::{MATMUL_BLOCK, Terms};
use isobit_core::trace::Wide;
use isobit_core::{DType, Result};

use super::super::composed::{each, sides};
use super::super::stacks::offer;
use super::{decided, lowest_bit};
use crate::array::AnyArray;
use crate::engine::{Axes, Lines, Operands, Rearrange, Strided};
use crate::expr::Value;
use crate::expr::order::End;
use crate::ops::fold::Scale;

/// The logarithm of 2, and the high word of 1.
const OCTAVE: u32 = 1 << 20;
const ONE: u32 = 1023 * OCTAVE;
/// The [`lowest_bit`] of 1.
const PLACE_OF_ONE: u32 = 150;
/// The error of an addition over its result, with room for the errors of the norms and of three logarithms.
const ROUNDING: f64 = 0.625 * f64::EPSILON;
/// Multiples of a power of two add up exactly while they stay below 2^53 of it. This has room for two logarithms.
const EXACT_SPREAD: u32 = 53 * OCTAVE - OCTAVE / 4;

/// Two logarithms for each line, as a column: that of its norm, and that of its norm over its lowest bit.
fn measures(lines: &AnyArray) -> Result<AnyArray> {
    let along = Axes::from(2).keep();
    let takes_shortcuts = lines.device().backend().streams(Lines::new(lines.shape(), &along)?.axis);
    let of_line = |values: &[Wide]| {
        let x = Value::new(values[0], DType::F32);
        let scale = Scale::of(x);
        let scaled_norm = scale.squares(x, takes_shortcuts).sqrt();
        let norm = (scaled_norm.cast(DType::F64) * scale.0.cast(DType::F64)).top() - ONE;
        let lowest = lowest_bit(x).row_extreme(End::Low).bits.low - PLACE_OF_ONE;
        vec![Wide::new(norm, norm - lowest * OCTAVE)]
    };
    let operands = Operands::broadcasting("matmul_exact", &[&lines.elements])?;
    let operands = operands.recurring("measures", &[takes_shortcuts.into()]);
    Ok(AnyArray::new(operands.reduce_rows(&along, &[DType::U64], Box::new(of_line))?.remove(0)))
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
    let error = (k.min(MATMUL_BLOCK) + blocks + 1) as f64 * ROUNDING;
    let untouched = blocks as f64 * Terms::START;
    let bits = |values: &[Wide], _: &[_]| {
        let (sum, row, col) = (Value::new(values[0], DType::F64), values[1], values[2]);
        let doubt = sum.zero().with_top(sum.scalar(error).top() + row.low + col.low);
        let is_short = (row.high + col.high).less(EXACT_SPREAD);
        // Finite terms cannot overflow, so a sum that is not finite is right.
        let is_exact =
            is_short | sum.bits.equals(sum.scalar(untouched).bits) | (sum.is_finite() ^ 1);
        decided(sum, doubt, is_exact).into()
    };
    let arrays = [AnyArray::new(sums), measures(rows)?, as_row(measures(cols)?)?];
    let operands = Operands::broadcasting("matmul_exact", &arrays.each_ref().map(|x| &x.elements))?;
    operands.recurring("estimate", &[k]).compute(DType::U32, bits)?.store().map(Some)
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
        Value::new(decided(sum, doubt, lost.is_zero() | (sum.is_finite() ^ 1)), DType::U32)
    })?;
    bits.stored()
}
