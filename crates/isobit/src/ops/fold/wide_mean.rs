//! The correctly rounded mean of 64-bit integers, which an `f64` cannot hold.

use isobit_core::job::{Axis, Fold};
use isobit_core::trace::{Wide, Word};
use isobit_core::{DType, Kind, MAX_RANK, Result, Width};

use crate::engine::{Lazy, Lines, Rearrange, Reduction, Strided};
use crate::expr::cast;

/// The means of lines that have been arranged. An `f64` holds either half of an element exactly,
/// so each line is read twice over: once for its low halves, and once for its high ones.
pub fn of_halves(x: &Lazy, lines: &Lines) -> Result<Strided> {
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
pub fn of_rows(x: &Lazy, lines: &Lines) -> Result<Strided> {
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
