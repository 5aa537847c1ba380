//! Comparisons, and the unsigned keys that order values.

pub use isobit_core::ir::End;
use isobit_core::ir::{Relation, Typed};
use isobit_core::recipe::magnitude;
use isobit_core::trace::{Wide, Word};
use isobit_core::{DType, Kind, NAN_F32, NAN_F64, Width, recipe};

use super::convert::is_nonzero;
use super::half::{self, HALF_SIGN};
use super::integer::{all_ones, bit_count, truncated};
use super::value::{Like, Value};

/// The unsigned type of `dtype`'s keys.
pub fn key_type(dtype: DType) -> DType {
    if dtype.width() == Width::Pair { DType::U64 } else { DType::U32 }
}

/// The top bit of an element.
fn top_bit(dtype: DType) -> u64 {
    1 << (bit_count(dtype) - 1)
}

/// The canonical NaN of a real float type.
fn nan(dtype: DType) -> u64 {
    match dtype {
        DType::F64 => NAN_F64,
        DType::F32 => NAN_F32.into(),
        _ => half::nan(dtype).into(),
    }
}

/// All ones where the top bit of `x` is set, and otherwise 0.
fn sign_mask(x: Wide, dtype: DType) -> Wide {
    let top = bit_count(dtype) - 1;
    let fill = (x.word(top / 32) << (31 - top % 32)).sar(31);
    truncated(Wide::new(fill, fill), dtype)
}

/// Whether a number that is not complex is a NaN.
pub fn is_nan(x: Wide, dtype: DType) -> Word {
    match dtype.kind() {
        Kind::Half => (x.low & (HALF_SIGN - 1)).greater(half::infinity(dtype)),
        Kind::F32 => recipe::is_nan(x.low),
        Kind::F64 => Wide::from(0x7FF << 52).less(Wide::new(x.low, magnitude(x.high))),
        Kind::Bool | Kind::Unsigned | Kind::Signed | Kind::Complex32 | Kind::Complex64 => 0.into(),
    }
}

pub fn is_infinite(x: Wide, dtype: DType) -> Word {
    match dtype.kind() {
        Kind::Half => (x.low & (HALF_SIGN - 1)).equals(half::infinity(dtype)),
        Kind::F32 => magnitude(x.low).equals(recipe::INFINITY),
        Kind::F64 => Wide::new(x.low, magnitude(x.high)).equals(0x7FF << 52),
        Kind::Bool | Kind::Unsigned | Kind::Signed | Kind::Complex32 | Kind::Complex64 => 0.into(),
    }
}

/// A key that is largest at `end`, with NaN above all. -0 is below +0. It has no more bits than an element, so
/// that a backend may work on bytes.
pub fn key(x: Wide, dtype: DType, end: End) -> Wide {
    let ascending = match dtype.kind() {
        Kind::F32 | Kind::F64 => return Typed::Key(dtype, end).of(&[x]),
        Kind::Half => x ^ (sign_mask(x, dtype) | top_bit(dtype)),
        Kind::Signed => x ^ top_bit(dtype),
        Kind::Bool | Kind::Unsigned | Kind::Complex32 | Kind::Complex64 => x,
    };
    let all = all_ones(dtype);
    Wide::select(is_nan(x, dtype), all, if end == End::High { ascending } else { ascending ^ all })
}

/// The value whose [`key`] this is.
pub fn from_key(key: Wide, dtype: DType, end: End) -> Wide {
    let all = all_ones(dtype);
    let key = key & all;
    let ascending = if end == End::High { key } else { key ^ all };
    match dtype.kind() {
        Kind::Signed => ascending ^ top_bit(dtype),
        Kind::Half | Kind::F32 | Kind::F64 => {
            let flipped = sign_mask(ascending, dtype) ^ all | top_bit(dtype);
            Wide::select(key.equals(all), nan(dtype), ascending ^ flipped)
        }
        Kind::Bool | Kind::Unsigned | Kind::Complex32 | Kind::Complex64 => ascending,
    }
}

/// As [`key`], with the two zeros tied: the order of sorts and of `argmax`.
pub fn rank(x: Wide, dtype: DType, end: End) -> Wide {
    match dtype.kind() {
        Kind::F32 | Kind::F64 => Typed::Rank(dtype, end).of(&[x]),
        Kind::Half => key(x.low.equals(HALF_SIGN).select(0, x.low).into(), dtype, end),
        Kind::Bool | Kind::Unsigned | Kind::Signed | Kind::Complex32 | Kind::Complex64 => {
            key(x, dtype, end)
        }
    }
}

/// A value whose [`rank`] towards the high end this is: +0 for a zero, and the canonical NaN for a NaN.
pub fn from_rank(rank: Wide, dtype: DType) -> Wide {
    // The rank of a negative `f32` is one above its key.
    let key =
        if dtype == DType::F32 { (rank.low - rank.low.less(recipe::SIGN)).into() } else { rank };
    from_key(key, dtype, End::High)
}

/// The one of `a` and `b` that is nearer `end`.
pub fn extreme(a: Wide, b: Wide, dtype: DType, end: End) -> Wide {
    if dtype == DType::F32 {
        return Typed::Extreme(end).of(&[a, b]);
    }
    if dtype.kind() == Kind::Unsigned && dtype.width() != Width::Pair {
        return if end == End::High { a.low.max(b.low) } else { a.low.min(b.low) }.into();
    }
    if matches!(dtype.kind(), Kind::Half | Kind::F64) {
        let nearer = Wide::select(key(a, dtype, end).less(key(b, dtype, end)), b, a);
        return Wide::select(is_nan(nearer, dtype), nan(dtype), nearer);
    }
    let b_is_nearer = if end == End::High { less(a, b, dtype) } else { less(b, a, dtype) };
    Wide::select(b_is_nearer, b, a)
}

fn compare(a: Wide, b: Wide, dtype: DType, relation: Relation) -> Word {
    match dtype.kind() {
        Kind::F32 | Kind::F64 => Typed::Compare(dtype, relation).of(&[a, b]).low,
        Kind::Half => {
            let [a, b] = [a, b].map(|x| half::widen(x.low, dtype).into());
            compare(a, b, DType::F32, relation)
        }
        Kind::Complex32 | Kind::Complex64 => {
            unreachable!("complex numbers are compared by their parts")
        }
        Kind::Bool | Kind::Unsigned | Kind::Signed => {
            let [a_key, b_key] = [a, b].map(|x| key(x, dtype, End::High));
            match relation {
                Relation::Less => a_key.less(b_key),
                Relation::LessEqual => b_key.less(a_key) ^ 1,
                Relation::Equal => a.equals(b),
            }
        }
    }
}

pub fn less(a: Wide, b: Wide, dtype: DType) -> Word {
    compare(a, b, dtype, Relation::Less)
}

pub fn less_or_equal(a: Wide, b: Wide, dtype: DType) -> Word {
    compare(a, b, dtype, Relation::LessEqual)
}

pub fn equal(a: Wide, b: Wide, dtype: DType) -> Word {
    compare(a, b, dtype, Relation::Equal)
}

impl Value {
    pub fn is_nan(self) -> Word {
        self.has_part(is_nan)
    }

    pub fn is_infinite(self) -> Word {
        self.has_part(is_infinite)
    }

    pub fn is_finite(self) -> Word {
        (self.is_nan() | self.is_infinite()) ^ 1
    }

    pub fn is_zero(self) -> Word {
        self.has_part(is_nonzero) ^ 1
    }

    pub fn equal(self, other: Self) -> Word {
        let ([a, b], [c, d]) = (self.parts(), other.parts());
        let of_real = equal(a.bits, c.bits, a.dtype);
        if self.is_complex() { of_real & equal(b.bits, d.bits, b.dtype) } else { of_real }
    }

    pub fn less(self, other: impl Like) -> Word {
        less(self.bits, other.like(self).bits, self.dtype)
    }

    pub fn less_equal(self, other: Self) -> Word {
        less_or_equal(self.bits, other.bits, self.dtype)
    }

    pub fn greater(self, other: impl Like) -> Word {
        other.like(self).less(self)
    }

    pub fn minimum(self, other: impl Like) -> Self {
        self.with(extreme(self.bits, other.like(self).bits, self.dtype, End::Low))
    }

    pub fn maximum(self, other: impl Like) -> Self {
        self.with(extreme(self.bits, other.like(self).bits, self.dtype, End::High))
    }
}
