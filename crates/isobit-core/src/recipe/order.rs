//! The order of floats, in steps on words.

use super::convert::INFINITY_F64;
use super::float::{SIGN, is_nan, magnitude};
use crate::ir::End;
use crate::trace::{Wide, Word};
use crate::{DType, NAN_F32};

/// All ones where the order is to be reversed.
fn flip(end: End) -> u32 {
    if end == End::High { 0 } else { u32::MAX }
}

/// [`Typed::Key`](crate::ir::Typed::Key).
pub(super) fn key(x: Wide, dtype: DType, end: End) -> Wide {
    if dtype == DType::F32 {
        let ascending = x.low ^ (x.low.sar(31) | SIGN);
        return is_nan(x.low).select(u32::MAX, ascending ^ flip(end)).into();
    }
    let negative = x.high.sar(31);
    let ascending = x ^ Wide::new(negative, negative | SIGN);
    let is_nan = Wide::from(INFINITY_F64).less(Wide::new(x.low, magnitude(x.high)));
    Wide::select(is_nan, u64::MAX, ascending ^ Wide::new(flip(end), flip(end)))
}

/// [`Typed::Rank`](crate::ir::Typed::Rank).
pub(super) fn rank(x: Wide, dtype: DType, end: End) -> Wide {
    if dtype == DType::F64 {
        return key(Wide::select(x.low | magnitude(x.high), x, 0), dtype, end);
    }
    let (size, middle) = (magnitude(x.low), Word::from(SIGN));
    let (below, above) = (middle - size, middle + size);
    let (negative, positive) = if end == End::High { (below, above) } else { (above, below) };
    is_nan(x.low).select(u32::MAX, x.low.less_signed(0).select(negative, positive)).into()
}

/// [`Typed::Extreme`](crate::ir::Typed::Extreme).
pub(super) fn extreme(a: Word, b: Word, end: End) -> Word {
    // As signed numbers, these are in the order of the floats.
    let signed = |x: Word| x ^ x.sar(31) >> 1;
    let (lower, higher) = if end == End::High { (a, b) } else { (b, a) };
    let number = signed(lower).less_signed(signed(higher)).select(b, a);
    is_nan(magnitude(a).max(magnitude(b))).select(NAN_F32, number)
}
