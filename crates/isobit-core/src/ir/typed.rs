//! The operations that know more types than the word.

use super::Function;
use crate::recipe::lanes::on_host;
use crate::recipe::philox;
use crate::{DType, NAN_F32, NAN_F64, Width};

/// Which whole number a float is rounded to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rounding {
    /// Toward -infinity.
    Floor,
    /// Toward +infinity.
    Ceil,
    /// Toward zero.
    Trunc,
    /// The nearest, with ties to even.
    TiesEven,
}

/// A comparison of floats. It is false if either is a NaN, and the two zeros are equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Relation {
    /// `a < b`.
    Less,
    /// `a <= b`.
    LessEqual,
    /// `a == b`.
    Equal,
}

/// Which end of an order is wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum End {
    /// The smallest.
    Low,
    /// The largest.
    High,
}

/// An operation whose arguments and result are each a word or a 64-bit pair. Integers wrap. Floats
/// round to nearest-even, keep subnormals, and give the canonical NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Typed {
    /// The pair of the words `a` and `b`, the low one first.
    Join,
    /// The low word of a pair.
    Low,
    /// The high word of a pair.
    High,
    /// `a + b`.
    Add64,
    /// `a - b`.
    Sub64,
    /// `a * b`.
    Mul64,
    /// The unsigned `a / b`, or 0 if `b` is 0.
    Div64,
    /// `a << (b % 64)`, where `b` is a word.
    Shl64,
    /// `a >> (b % 64)`, where `b` is a word, shifting in zeros.
    Shr64,
    /// Word `a` of the random stream `b` under the key `c`, or the pair that has that word.
    Philox(Width),
    /// The `f32` `a * b + c`, rounded once, where no operand and no result is subnormal, infinite, a NaN or -0. A float
    /// unit that is not trusted with those can take it with no guard.
    TameFma,
    /// The `f64` `a + b`.
    AddF64,
    /// The `f64` `a * b`.
    MulF64,
    /// The `f64` `a * b + c`, rounded once.
    FmaF64,
    /// The `f64` `a / b`.
    DivF64,
    /// The `f64` square root.
    SqrtF64,
    /// The `f64` `-a`, within a recipe. It may give any NaN.
    NegF64,
    /// An `f64` rounded to a whole number.
    RoundF64(Rounding),
    /// 1 if the `f64` `a` is over 2^10 of its own ULPs from each point half-way between two normal
    /// `f32`s. An estimate that is closer than that to the truth then rounds as the truth does.
    RoundsSafely,
    /// The floor of the `f64` `a`, from 0 to 2^32, after it is rounded to a multiple of 2^-14.
    WholePart,
    /// 1 if that multiple is not whole. Then `a` is over 2^-15 from each whole number, and an estimate
    /// that is closer than that to the truth has the truth's floor.
    FloorsSafely,
    /// Rust's `as`, from the first type to the second. Both have 32 or 64 bits, and one is a float.
    Convert(DType, DType),
    /// 1 if two floats of this type are so related, else 0.
    Compare(DType, Relation),
    /// An `f32` rounded to a whole number.
    Round(Rounding),
    /// The one of two `f32`s that is nearer this end. NaN wins, and -0 is below +0.
    Extreme(End),
    /// An unsigned number of a float's width that is largest at this end. All ones stand for any NaN,
    /// and -0 is below +0.
    Key(DType, End),
    /// The same, with the two zeros tied.
    Rank(DType, End),
    /// The [reach](crate::recipe::lanes::Term::reach) of a float toward this end. One that is not
    /// finite has the height `u32::MAX`.
    Reach(DType, End),
    /// The [share](crate::recipe::lanes::Term::share) of a float in the lane whose
    /// [code](crate::recipe::lanes::code) is the word `b`.
    Share(DType),
    /// The result of the function's [recipe](Function::recipe).
    Call(Function),
    /// The result of its [recipe in `f64`](Function::recipe_f64). The whole powers have none.
    CallF64(Function),
}

impl Typed {
    /// The operations on `f64`s that round.
    pub const F64_ARITHMETIC: [Self; 5] =
        [Self::AddF64, Self::MulF64, Self::FmaF64, Self::DivF64, Self::SqrtF64];

    /// The width of each argument, and of the result.
    #[inline(always)]
    pub fn signature(self) -> (&'static [Width], Width) {
        use Width::{Pair, Word};
        let of_type = |dtype: DType| -> &'static [Width] {
            if dtype.width() == Pair { &[Pair, Pair] } else { &[Word, Word] }
        };
        match self {
            Self::Join => (&[Word, Word], Pair),
            Self::Low | Self::High | Self::RoundsSafely => (&[Pair], Word),
            Self::WholePart | Self::FloorsSafely => (&[Pair], Word),
            Self::Add64 | Self::Sub64 | Self::Mul64 | Self::Div64 => (&[Pair, Pair], Pair),
            Self::AddF64 | Self::MulF64 | Self::DivF64 => (&[Pair, Pair], Pair),
            Self::SqrtF64 | Self::NegF64 | Self::RoundF64(_) => (&[Pair], Pair),
            Self::CallF64(function) => (&[Pair, Pair][..function.arity()], Pair),
            Self::Shl64 | Self::Shr64 => (&[Pair, Word], Pair),
            Self::FmaF64 => (&[Pair, Pair, Pair], Pair),
            Self::Philox(width) => (&[Pair, Pair, Pair], width),
            Self::TameFma => (&[Word, Word, Word], Word),
            Self::Convert(from, to) => (&of_type(from)[..1], to.width()),
            Self::Compare(dtype, _) => (of_type(dtype), Word),
            Self::Round(_) => (&[Word], Word),
            Self::Extreme(_) => (&[Word, Word], Word),
            Self::Key(dtype, _) | Self::Rank(dtype, _) => (&of_type(dtype)[..1], dtype.width()),
            Self::Reach(dtype, _) => (&of_type(dtype)[..1], Word),
            Self::Share(DType::F64) => (&[Pair, Word], Pair),
            Self::Share(_) => (&[Word, Word], Pair),
            Self::Call(function) => (&[Word, Word][..function.arity()], Word),
        }
    }

    /// Whether it reads or gives an `f64`.
    pub fn uses_f64(self) -> bool {
        use DType::F64;
        Self::F64_ARITHMETIC.contains(&self)
            || matches!(self, Self::NegF64 | Self::RoundF64(_) | Self::CallF64(_))
            || matches!(self, Self::WholePart | Self::FloorsSafely)
            || matches!(self, Self::Convert(F64, _) | Self::Convert(_, F64) | Self::Compare(F64, _))
    }

    /// About how many steps on words it is lowered to.
    pub fn word_steps(self) -> usize {
        match self {
            Self::Join | Self::Low | Self::High => 0,
            Self::Add64 | Self::Sub64 | Self::RoundsSafely => 4,
            Self::Mul64 => 6,
            Self::Shl64 | Self::Shr64 => 9,
            Self::Key(..) | Self::Rank(..) => 7,
            Self::Extreme(_) => 12,
            Self::Compare(..) | Self::Round(_) | Self::Reach(..) => 20,
            Self::Convert(..) | Self::Share(_) => 48,
            Self::Philox(_) => 110,
            Self::Div64 => 130,
            Self::NegF64 | Self::TameFma => 1,
            Self::RoundF64(_) => 60,
            Self::AddF64 | Self::WholePart | Self::FloorsSafely => 160,
            Self::MulF64 => 180,
            Self::FmaF64 | Self::DivF64 | Self::SqrtF64 => 400,
            Self::CallF64(_) => 20_000,
            Self::Call(function) => function.word_steps(),
        }
    }

    /// The result for one set of arguments: the definition of the operation. The thread must be in
    /// the default floating-point mode.
    #[inline(always)]
    pub fn apply(self, a: u64, b: u64, c: u64) -> u64 {
        let [x, y, z] = [f64::from_bits(a), f64::from_bits(b), f64::from_bits(c)];
        match self {
            Self::Join => b << 32 | a,
            Self::Low => a & 0xFFFF_FFFF,
            Self::High => a >> 32,
            Self::Add64 => a.wrapping_add(b),
            Self::Sub64 => a.wrapping_sub(b),
            Self::Mul64 => a.wrapping_mul(b),
            Self::Div64 => a.checked_div(b).unwrap_or(0),
            Self::Shl64 => a.wrapping_shl(b as u32),
            Self::Shr64 => a.wrapping_shr(b as u32),
            Self::Philox(width) => philox::at(a, b, c, width),
            Self::TameFma => f32_bits(single(a).mul_add(single(b), single(c))),
            Self::AddF64 => f64_bits(x + y),
            Self::MulF64 => f64_bits(x * y),
            Self::FmaF64 => f64_bits(x.mul_add(y, z)),
            Self::DivF64 => f64_bits(x / y),
            Self::SqrtF64 => f64_bits(x.sqrt()),
            Self::NegF64 => a ^ 1 << 63,
            Self::RoundF64(Rounding::Floor) => f64_bits(x.floor()),
            Self::RoundF64(Rounding::Ceil) => f64_bits(x.ceil()),
            Self::RoundF64(Rounding::Trunc) => f64_bits(x.trunc()),
            Self::RoundF64(Rounding::TiesEven) => f64_bits(x.round_ties_even()),
            Self::CallF64(function) => function.apply_f64(a, b),
            Self::RoundsSafely => {
                let past_margin = (a as u32).wrapping_add(Self::TIE_OFFSET) & Self::DROPPED_BITS;
                (past_margin > 2 * Self::TIE_MARGIN).into()
            }
            Self::WholePart => fixed_point(x) >> Self::FRACTION_BITS & 0xFFFF_FFFF,
            Self::FloorsSafely => {
                ((fixed_point(x) as u32) << (32 - Self::FRACTION_BITS) != 0).into()
            }
            Self::Convert(from, to) => convert(a, from, to),
            Self::Compare(DType::F64, relation) => compare(x, y, relation),
            Self::Compare(_, relation) => compare(single(a), single(b), relation),
            Self::Round(Rounding::Floor) => f32_bits(single(a).floor()),
            Self::Round(Rounding::Ceil) => f32_bits(single(a).ceil()),
            Self::Round(Rounding::Trunc) => f32_bits(single(a).trunc()),
            Self::Round(Rounding::TiesEven) => f32_bits(single(a).round_ties_even()),
            Self::Extreme(end) => extreme(a as u32, b as u32, end).into(),
            Self::Key(DType::F64, end) => key_of_f64(a, end),
            Self::Rank(DType::F64, end) => key_of_f64(if x == 0.0 { 0 } else { a }, end),
            Self::Key(_, end) => key_of_f32(a as u32, end).into(),
            Self::Rank(_, end) => rank_of_f32(a as u32, end).into(),
            Self::Reach(DType::F64, end) => on_host::double::reach(a, end).into(),
            Self::Reach(_, end) => on_host::single::reach(a as u32, end).into(),
            Self::Share(DType::F64) => on_host::double::share(a, b as u32),
            Self::Share(_) => on_host::single::share(a as u32, b as u32),
            Self::Call(function) => function.apply(a as u32, b as u32).into(),
        }
    }

    /// The bits of an `f64` that rounding to `f32` drops.
    pub(crate) const DROPPED_BITS: u32 = (1 << 29) - 1;
    /// How far from a tie `RoundsSafely` wants those bits.
    pub(crate) const TIE_MARGIN: u32 = 1 << 10;
    /// Adding this takes the lower edge of that margin to 0.
    pub(crate) const TIE_OFFSET: u32 = Self::TIE_MARGIN.wrapping_sub(1 << 28);
    /// The bits after the point that `WholePart` rounds to.
    pub(crate) const FRACTION_BITS: u32 = 14;
    /// Adding this leaves so many bits after the point.
    pub(crate) const FIXED_POINT: f64 = (1u64 << (52 - Self::FRACTION_BITS)) as f64;
}

#[inline(always)]
fn fixed_point(value: f64) -> u64 {
    f64_bits(value + Typed::FIXED_POINT)
}

#[inline(always)]
fn key_of_f64(bits: u64, end: End) -> u64 {
    let ascending = bits ^ ((bits.cast_signed() >> 63).cast_unsigned() | 1 << 63);
    let number = if end == End::High { ascending } else { !ascending };
    if f64::from_bits(bits).is_nan() { u64::MAX } else { number }
}

#[inline(always)]
fn key_of_f32(bits: u32, end: End) -> u32 {
    let ascending = bits ^ ((bits.cast_signed() >> 31).cast_unsigned() | 1 << 31);
    let number = if end == End::High { ascending } else { !ascending };
    if f32::from_bits(bits).is_nan() { u32::MAX } else { number }
}

#[inline(always)]
fn rank_of_f32(bits: u32, end: End) -> u32 {
    let (middle, size) = (1 << 31, bits & !(1 << 31));
    let is_toward_end = (bits.cast_signed() >= 0) == (end == End::High);
    let number = if is_toward_end { middle + size } else { middle - size };
    if f32::from_bits(bits).is_nan() { u32::MAX } else { number }
}

#[inline(always)]
fn extreme(a: u32, b: u32, end: End) -> u32 {
    let (x, y) = (f32::from_bits(a), f32::from_bits(b));
    // Where the two are equal, these differ. Only zeros then have different bits.
    let number = match end {
        End::Low => (if x < y { x } else { y }).to_bits() | (if y < x { y } else { x }).to_bits(),
        End::High => (if x > y { x } else { y }).to_bits() & (if y > x { y } else { x }).to_bits(),
    };
    if x.is_nan() || y.is_nan() { NAN_F32 } else { number }
}

#[inline(always)]
fn single(bits: u64) -> f32 {
    f32::from_bits(bits as u32)
}

#[inline(always)]
fn f32_bits(value: f32) -> u64 {
    if value.is_nan() { NAN_F32 } else { value.to_bits() }.into()
}

#[inline(always)]
fn f64_bits(value: f64) -> u64 {
    if value.is_nan() { NAN_F64 } else { value.to_bits() }
}

#[inline(always)]
fn compare<F: PartialOrd>(a: F, b: F, relation: Relation) -> u64 {
    u64::from(match relation {
        Relation::Less => a < b,
        Relation::LessEqual => a <= b,
        Relation::Equal => a == b,
    })
}

#[inline(always)]
#[allow(clippy::unnecessary_cast, reason = "one list of casts serves every type")]
fn convert(bits: u64, from: DType, to: DType) -> u64 {
    macro_rules! cast {
        ($value:expr) => {
            match to {
                DType::I32 => ($value as i32).cast_unsigned().into(),
                DType::U32 => ($value as u32).into(),
                DType::I64 => ($value as i64).cast_unsigned(),
                DType::U64 => $value as u64,
                DType::F32 => f32_bits($value as f32),
                DType::F64 => f64_bits($value as f64),
                _ => unreachable!("no step gives {to}"),
            }
        };
    }
    match from {
        DType::I32 => cast!(bits as i32),
        DType::U32 => cast!(bits as u32),
        DType::I64 => cast!(bits as i64),
        DType::U64 => cast!(bits),
        DType::F32 => cast!(single(bits)),
        DType::F64 => cast!(f64::from_bits(bits)),
        _ => unreachable!("no step reads {from}"),
    }
}
