//! Comparisons, and the unsigned keys that order values.

pub use isobit_core::ir::End;
use isobit_core::ir::{Relation, Typed};
use isobit_core::recipe::{SIGN, magnitude};
use isobit_core::trace::{Wide, Word};
use isobit_core::{DType, Kind, NAN_F32, NAN_F64, Width, recipe};

/// The unsigned type of `dtype`'s keys.
pub fn key_type(dtype: DType) -> DType {
    if dtype.width() == Width::Pair { DType::U64 } else { DType::U32 }
}

/// `word` in each word of a key of `dtype`.
fn spread(word: impl Into<Word>, dtype: DType) -> Wide {
    let word = word.into();
    Wide::stored(dtype.width(), |_| word)
}

/// The largest key of `dtype`. The keys of bytes stay bytes, which a backend may then work on.
fn all_ones(dtype: DType) -> Wide {
    spread(if dtype.width() == Width::Byte { 0xFF } else { u32::MAX }, dtype)
}

/// The top word of a key of `dtype`, and that key's top bit.
fn top(x: Wide, dtype: DType) -> (Word, Wide) {
    if dtype.width() == Width::Pair {
        (x.high, (1 << 63).into())
    } else {
        (x.low, Word::from(SIGN).into())
    }
}

pub fn is_nan(x: Wide, dtype: DType) -> Word {
    match dtype.kind() {
        Kind::F32 => recipe::is_nan(x.low),
        Kind::F64 => Wide::from(0x7FF << 52).less(Wide::new(x.low, magnitude(x.high))),
        Kind::Complex32 => recipe::is_nan(x.low) | recipe::is_nan(x.high),
        Kind::Bool | Kind::Unsigned | Kind::Signed => 0.into(),
    }
}

pub fn is_infinite(x: Wide, dtype: DType) -> Word {
    let infinite = |part: Word| magnitude(part).equals(recipe::INFINITY);
    match dtype.kind() {
        Kind::F32 | Kind::Complex32 => infinite(x.low) | infinite(x.high),
        Kind::F64 => Wide::new(x.low, magnitude(x.high)).equals(0x7FF << 52),
        Kind::Bool | Kind::Unsigned | Kind::Signed => 0.into(),
    }
}

/// A key that is largest at `end`, with NaN above all. -0 is below +0.
pub fn key(x: Wide, dtype: DType, end: End) -> Wide {
    let ascending = match dtype.kind() {
        Kind::F32 | Kind::F64 => return Typed::Key(dtype, end).of(&[x]),
        Kind::Signed => x ^ top(x, dtype).1,
        Kind::Bool | Kind::Unsigned | Kind::Complex32 => x,
    };
    let all = all_ones(dtype);
    Wide::select(is_nan(x, dtype), all, if end == End::High { ascending } else { ascending ^ all })
}

/// The value whose [`key`] this is.
pub fn from_key(key: Wide, dtype: DType, end: End) -> Wide {
    let all = all_ones(dtype);
    let key = key & all;
    let ascending = if end == End::High { key } else { key ^ all };
    let (top_word, sign) = top(ascending, dtype);
    let float = |nan: u64| {
        Wide::select(key.equals(all), nan, ascending ^ (spread(!top_word.sar(31), dtype) | sign))
    };
    match dtype.kind() {
        Kind::Signed => ascending ^ sign,
        Kind::F32 => float(NAN_F32.into()),
        Kind::F64 => float(NAN_F64),
        Kind::Bool | Kind::Unsigned | Kind::Complex32 => ascending,
    }
}

/// As [`key`], with the two zeros tied: the order of sorts and of `argmax`.
pub fn rank(x: Wide, dtype: DType, end: End) -> Wide {
    match dtype.kind() {
        Kind::F32 | Kind::F64 => Typed::Rank(dtype, end).of(&[x]),
        Kind::Bool | Kind::Unsigned | Kind::Signed | Kind::Complex32 => key(x, dtype, end),
    }
}

/// The one of `a` and `b` that is nearer `end`.
pub fn extreme(a: Wide, b: Wide, dtype: DType, end: End) -> Wide {
    if dtype == DType::F32 {
        return Typed::Extreme(end).of(&[a, b]);
    }
    if dtype.kind() == Kind::Unsigned && dtype.width() != Width::Pair {
        return if end == End::High { a.low.max(b.low) } else { a.low.min(b.low) }.into();
    }
    if dtype == DType::F64 {
        let nearer = Wide::select(key(a, dtype, end).less(key(b, dtype, end)), b, a);
        return Wide::select(is_nan(nearer, dtype), NAN_F64, nearer);
    }
    let b_is_nearer = if end == End::High { less(a, b, dtype) } else { less(b, a, dtype) };
    Wide::select(b_is_nearer, b, a)
}

fn compare(a: Wide, b: Wide, dtype: DType, relation: Relation) -> Word {
    match dtype.kind() {
        Kind::F32 | Kind::F64 => Typed::Compare(dtype, relation).of(&[a, b]).low,
        Kind::Complex32 => {
            let part = |a: Word, b: Word| compare(a.into(), b.into(), DType::F32, relation);
            part(a.low, b.low) & part(a.high, b.high)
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
