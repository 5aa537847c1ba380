//! The correctly rounded mean of integers, in the way that suits the backend and the lines.

use std::ops::RangeInclusive;

use isobit_core::ir::Typed;
use isobit_core::job::{Axis, Fold};
use isobit_core::trace::{Wide, Word};
use isobit_core::{DType, Kind, MAX_RANK, Result, Width};

use crate::engine::{Lazy, Lines, Operands, Rearrange, Reduction, Strided};
use crate::expr::cast;

/// The longest line whose words add up within 63 bits.
const LONGEST: usize = (1 << 31) - 1;
/// The lengths of the lines that are worth the further passes of [`from_integer_sums`].
const WORTH_PASSES: RangeInclusive<usize> = 8..=LONGEST;

/// The mean of each line of a non-empty `x`, or `None` where it is best taken as that of `f64`s.
pub fn mean(x: &Lazy, lines: &Lines) -> Result<Option<Strided>> {
    if x.dtype.kind() == Kind::Signed && x.dtype.widened() != x.dtype {
        return mean(&x.then(DType::I32, |value| cast(value, x.dtype, DType::I32))?, lines);
    }
    let (backend, len) = (x.device().backend(), lines.axis.len);
    if WORTH_PASSES.contains(&len) && backend.averages_in_integers(lines.axis) {
        return from_integer_sums(x, lines).map(Some);
    }
    if x.dtype.width() != Width::Pair {
        return Ok(None);
    }
    let (moved, along_memory) = x.along_memory(lines, false)?;
    if len <= LONGEST && backend.sums_as_rows(along_memory.axis, Width::Pair) {
        return of_rows(&moved, &along_memory).map(Some);
    }
    of_halves(&lines.arrange(x)?, lines)?.reshape(&lines.shape).map(Some)
}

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
fn from_integer_sums(x: &Lazy, lines: &Lines) -> Result<Strided> {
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

/// The means of 64-bit integers, in lines that have been arranged. An `f64` holds either half of an element exactly,
/// so each line is read twice over: once for its low halves, and once for its high ones.
fn of_halves(x: &Lazy, lines: &Lines) -> Result<Strided> {
    let Axis { outer, len, inner } = lines.axis;
    if x.shape().len() == MAX_RANK {
        // There is no room for another axis.
        let merged = x.store()?.reshape(&[outer, len, inner])?;
        return of_halves(&merged.lazy()?, &Lines::new(merged.shape(), &1.into())?);
    }
    let first = lines.folded.start;
    let twice = x.edit_axes(|axes| axes.insert(first, (2, 0)))?;
    let halves = twice.operands()?.coordinate(first)?.compute(DType::F64, |values, _| {
        let (value, is_high) = (values[0], values[1].low);
        cast(Wide::select(is_high, Wide::new(0, value.high), value.low), x.dtype, DType::F64)
    })?;
    let folded: Vec<isize> = (first..=lines.folded.end).map(|axis| axis as isize).collect();
    Reduction { divisor: len as u64, ..Reduction::new(Fold::SumF64, DType::F64) }
        .run(&halves, folded)
}

/// The same for lines of fewer than 2^31 elements, as a closure that adds up each half as integers.
fn of_rows(x: &Lazy, lines: &Lines) -> Result<Strided> {
    let is_signed = x.dtype.kind() == Kind::Signed;
    let mean = |values: &[Wide]| {
        let Wide { low, high } = values[0];
        let fill = if is_signed { high.sar(31) } else { 0.into() };
        let add = |half: Wide| half.fold(Fold::Add, Width::Pair, 1.into());
        let (lows, highs) = (add(low.into()), add(Wide::new(high, fill)));
        vec![quotient(highs + lows.high, lows.low, lines.axis.len as u32)]
    };
    Ok(x.operands()?.reduce_lines(lines, &[DType::F64], Box::new(mean))?.remove(0))
}

/// The `f64` nearest to `(upper * 2^32 + lower) / count`, where `upper` is signed.
fn quotient(upper: Wide, lower: Word, count: u32) -> Wide {
    let is_negative = upper.high >> 31;
    let borrow = is_negative & lower.is_nonzero();
    let (upper, lower) = ((upper + borrow).negate_if(is_negative), lower.negate_if(is_negative));

    // The size moves left until it has 95 bits, and the count until it has 32.
    let has_upper = upper.low | upper.high;
    let head = Wide::select(has_upper, upper, lower);
    let tail = Wide::new(0, has_upper.select(lower, 0));
    let shift = head.leading_zeros() - 1;
    let head = head << shift | (tail >> 1) >> (Word::from(63) - shift);
    let divisor = Wide::from(Word::param(count << count.leading_zeros()));

    // Two steps of long division give 63 bits or more. The last bit says whether any was lost.
    let first = head.quotient(divisor);
    let rest = Wide::new((tail << shift).high, (head - first * divisor).low);
    let second = rest.quotient(divisor);
    let is_inexact = (rest - second * divisor).low.is_nonzero();
    let size = cast(Wide::new(second.low | is_inexact, first.low), DType::U64, DType::F64);
    let exponent = Word::param(count.leading_zeros()) - shift - has_upper.select(0, 32);
    let high = (size.high + (exponent << 20)) | is_negative << 31;
    Wide::select(has_upper | lower, Wide::new(size.low, high), 0)
}
