//! The exact mean of integers, from their sums as integers.

use isobit_core::ir::Typed;
use isobit_core::job::Fold;
use isobit_core::trace::{Wide, Word};
use isobit_core::{DType, Kind, Result, Width};

use crate::engine::{Lazy, Lines, Operands, Reduction, Strided};
use crate::expr::cast;

/// The lengths of the lines that are worth the further passes, and whose sums of words fit 64 bits.
pub const LINE_LENGTHS: std::ops::RangeInclusive<usize> = 8..=1 << 31;

/// The sum of `part` of each element, modulo 2^64, with one element for each line.
fn total(
    x: &Lazy,
    lines: &Lines,
    dtype: DType,
    part: impl FnOnce(Wide) -> Wide,
) -> Result<Strided> {
    Reduction::new(Fold::Add, DType::U64).along(&x.then(dtype, part)?, lines)?.flatten()
}

/// `word` times 2^(32 `place`), as an `f64`.
fn scaled(word: Word, dtype: DType, place: u64) -> Wide {
    let unit = (1023 + 32 * place) << 52;
    Typed::MulF64.of(&[cast(word.into(), dtype, DType::F64), unit.into()])
}

/// The mean of each line. A line's sum has up to three words, each of which an `f64` holds exactly, and the
/// exact sum of those is divided.
pub fn from_integer_sums(x: &Lazy, lines: &Lines) -> Result<Strided> {
    let is_signed = x.dtype.kind() == Kind::Signed;
    let top_type = if is_signed { DType::I32 } else { DType::U32 };
    let is_pair = x.dtype.width() == Width::Pair;
    // The sum of the top words of signed integers is taken with a bias, so that none needs extending.
    let bias = if is_signed { 1 << 31 } else { 0 };
    let tops = total(x, lines, DType::U32, |value| (value.word(is_pair.into()) ^ bias).into())?;
    let wrapped = if is_pair { total(x, lines, DType::U64, |value| value)? } else { tops.clone() };

    let shape = [if is_pair { 3 } else { 2 }, tops.len()];
    let operands =
        Operands::over(x.device(), &shape).coordinate(0)?.input(&tops)?.input(&wrapped)?;
    let words = operands.compute(DType::F64, |values, _| {
        let (place, wrapped) = (values[0].low, values[2]);
        let biases = Wide::param(lines.axis.len as u64 * u64::from(bias), Width::Pair);
        let tops = Typed::Sub64.of(&[values[1], biases]);
        if !is_pair {
            return Wide::select(
                place,
                scaled(tops.high, top_type, 1),
                scaled(tops.low, DType::U32, 0),
            );
        }
        // The sum of the low words is the wrapped sum less that of the top ones. Its high word carries over.
        let carry = wrapped.high - tops.low;
        let upper = Typed::Add64.of(&[tops, carry.into()]);
        let of_upper = Wide::select(
            place & 1,
            scaled(upper.low, DType::U32, 1),
            scaled(upper.high, top_type, 2),
        );
        Wide::select(place, of_upper, scaled(wrapped.low, DType::U32, 0))
    })?;
    let mean =
        Reduction { divisor: lines.axis.len as u64, ..Reduction::new(Fold::SumF64, DType::F64) };
    mean.run(&words, 0)?.reshape(&lines.shape)
}
