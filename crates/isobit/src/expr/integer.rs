//! Arithmetic and bit operations on integers. All of it wraps.

use isobit_core::ir::Typed;
use isobit_core::trace::{Wide, Word, iterate};
use isobit_core::{DType, Kind, Width};

use super::value::Value;

/// The number of bits in an element.
pub fn bit_count(dtype: DType) -> u32 {
    8 * dtype.size().bytes() as u32
}

/// An element with all of its bits set.
pub fn all_ones(dtype: DType) -> u64 {
    u64::MAX >> (64 - bit_count(dtype))
}

/// The low bits of `x` that an element has.
pub fn truncated(x: Wide, dtype: DType) -> Wide {
    if bit_count(dtype) == 16 { (x.low & 0xFFFF).into() } else { x.truncated(dtype.width()) }
}

/// The same number in the [widened](DType::widened) type.
pub fn extended(x: Wide, dtype: DType) -> Wide {
    if dtype.kind() != Kind::Signed || bit_count(dtype) >= 32 {
        return x;
    }
    let spare = 32 - bit_count(dtype);
    (x.low << spare).sar(spare).into()
}

/// The typed step on 64 bits, and otherwise `narrow`.
fn wrapping(a: Value, b: Wide, wide: Typed, narrow: fn(Word, Word) -> Word) -> Value {
    a.with(match a.dtype.width() {
        Width::Pair => wide.of(&[a.bits, b]),
        Width::Byte | Width::Word => truncated(narrow(a.bits.low, b.low).into(), a.dtype),
    })
}

/// 1 if it is below 0.
pub fn is_negative(a: Value) -> Word {
    let top = bit_count(a.dtype) - 1;
    if a.dtype.kind() == Kind::Signed { a.bits.word(top / 32) >> (top % 32) } else { 0.into() }
}

fn negate_if(a: Value, negate: Word) -> Value {
    if negate == 0.into() { a } else { a.except(negate, neg(a)) }
}

pub fn add(a: Value, b: Value) -> Value {
    wrapping(a, b.bits, Typed::Add64, |a, b| a + b)
}

pub fn sub(a: Value, b: Value) -> Value {
    wrapping(a, b.bits, Typed::Sub64, |a, b| a - b)
}

pub fn mul(a: Value, b: Value) -> Value {
    wrapping(a, b.bits, Typed::Mul64, |a, b| a * b)
}

pub fn div(a: Value, b: Value) -> Value {
    negate_if(
        wrapping(abs(a), abs(b).bits, Typed::Div64, |a, b| a / b),
        is_negative(a) ^ is_negative(b),
    )
}

pub fn rem(a: Value, b: Value) -> Value {
    sub(a, mul(div(a, b), b)).except(b.bits.is_zero(), a.zero())
}

/// The quotient rounded down, and the remainder with the divisor's sign.
pub fn divmod(a: Value, b: Value) -> [Value; 2] {
    let (quotient, rest) = (div(a, b), rem(a, b));
    let is_past = (is_negative(a) ^ is_negative(b)) & (rest.bits.is_zero() ^ 1);
    [sub(quotient, a.with(is_past)), rest.except(is_past, add(rest, b))]
}

/// `a` to a power. A negative one gives the whole part of the result, and 0 for a base of 0.
pub fn pow(a: Value, exponent: Value) -> Value {
    let (width, words) = (a.dtype.width(), a.dtype.width().words());
    let rounds = match [exponent.bits.low.scalar(), exponent.bits.high.scalar()] {
        [Some(0..8), Some(0)] => 3,
        [Some(0..256), Some(0)] => 8,
        _ => bit_count(a.dtype),
    };
    let value = |state: &[Word]| a.with(Wide::stored(width, |word| state[word as usize]));
    let start = [Wide::from(1).words(width), a.bits.words(width)].concat();
    let step = |state: Vec<Word>, place: Word| {
        let (power, square) = (value(&state), value(&state[words..]));
        let power = power.except((exponent.bits >> place).low & 1, mul(power, square));
        [power.bits.words(width), mul(square, square).bits.words(width)].concat()
    };
    // A few rounds are written out, so that what depends on a scalar exponent alone is done once.
    let state = if rounds <= 8 {
        (0..rounds).map(Word::from).fold(start, step)
    } else {
        iterate(rounds as usize, start, step)
    };
    value(&state).except(is_negative(exponent) & (abs(a).bits.equals(1) ^ 1), a.zero())
}

pub fn bitand(a: Value, b: Value) -> Value {
    a.with(a.bits & b.bits)
}

pub fn bitor(a: Value, b: Value) -> Value {
    a.with(a.bits | b.bits)
}

pub fn bitxor(a: Value, b: Value) -> Value {
    a.with(a.bits ^ b.bits)
}

/// A shift count, modulo the number of bits. The steps on words and pairs see to that themselves.
fn count(b: Value) -> Wide {
    if bit_count(b.dtype) < 32 { b.bits.low & (bit_count(b.dtype) - 1) } else { b.bits.low }.into()
}

pub fn shl(a: Value, b: Value) -> Value {
    wrapping(a, count(b), Typed::Shl64, |a, b| a << b)
}

pub fn shr(a: Value, b: Value) -> Value {
    if a.dtype.kind() != Kind::Signed {
        return wrapping(a, count(b), Typed::Shr64, |a, b| a >> b);
    }
    if a.dtype.width() != Width::Pair {
        return a.with(truncated(extended(a.bits, a.dtype).low.sar(count(b).low).into(), a.dtype));
    }
    let fill = Wide::new(a.bits.high.sar(31), a.bits.high.sar(31));
    a.with(Typed::Shr64.of(&[a.bits ^ fill, b.bits]) ^ fill)
}

pub fn neg(a: Value) -> Value {
    sub(a.zero(), a)
}

pub fn not(a: Value) -> Value {
    a.with(if a.dtype == DType::Bool { a.bits ^ 1 } else { truncated(a.bits ^ u64::MAX, a.dtype) })
}

pub fn abs(a: Value) -> Value {
    negate_if(a, is_negative(a))
}

pub fn sign(a: Value) -> Value {
    a.with(truncated(Wide::from(a.bits.is_zero() ^ 1).negate_if(is_negative(a)), a.dtype))
}
