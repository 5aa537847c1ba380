//! A traced 64-bit value, as two words.

use std::ops;

use super::graph::Word;
use crate::Width;

/// An unsigned 64-bit value in a program that is being traced. Its arithmetic wraps, and is
/// recorded as steps on words: [`Typed::of`](crate::ir::Typed::of) records a 64-bit step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wide {
    /// Bits 0 to 31.
    pub low: Word,
    /// Bits 32 to 63.
    pub high: Word,
}

impl From<u64> for Wide {
    fn from(value: u64) -> Self {
        Self::new(value as u32, (value >> 32) as u32)
    }
}

impl From<Word> for Wide {
    fn from(low: Word) -> Self {
        Self::new(low, 0)
    }
}

impl Wide {
    /// Joins two words.
    pub fn new(low: impl Into<Word>, high: impl Into<Word>) -> Self {
        Self { low: low.into(), high: high.into() }
    }

    /// An element of `width` whose words come from `word(0)` and, for a pair, `word(1)`.
    pub fn stored(width: Width, word: impl Fn(u32) -> Word) -> Self {
        if width == Width::Pair { Self::new(word(0), word(1)) } else { word(0).into() }
    }

    /// A value that is passed at run time.
    pub fn param(value: u64, width: Width) -> Self {
        Self::stored(width, |word| Word::param((value >> (32 * word)) as u32))
    }

    /// The words that an element of `width` has.
    pub fn words(self, width: Width) -> Vec<Word> {
        [self.low, self.high][..width.words()].to_vec()
    }

    /// This without the bits that an element of `width` does not have.
    pub fn truncated(self, width: Width) -> Self {
        match width {
            Width::Byte => (self.low & 0xFF).into(),
            Width::Word => self.low.into(),
            Width::Pair => self,
        }
    }

    /// The low word for 0, and the high word for 1.
    pub fn word(self, word: u32) -> Word {
        if word == 0 { self.low } else { self.high }
    }

    /// Extends a signed word.
    pub fn signed(low: Word) -> Self {
        Self::new(low, low.sar(31))
    }

    /// The whole product of two words.
    pub fn product(a: Word, b: impl Into<Word>) -> Self {
        let b = b.into();
        Self::new(a * b, a.mul_high(b))
    }

    /// `a` where `condition` is not 0, else `b`.
    pub fn select(condition: Word, a: impl Into<Self>, b: impl Into<Self>) -> Self {
        let (a, b) = (a.into(), b.into());
        Self::new(condition.select(a.low, b.low), condition.select(a.high, b.high))
    }

    /// 1 if equal.
    pub fn equals(self, other: impl Into<Self>) -> Word {
        let other = other.into();
        self.low.equals(other.low) & self.high.equals(other.high)
    }

    /// 1 if this is 0.
    pub fn is_zero(self) -> Word {
        (self.low | self.high).is_zero()
    }

    /// The unsigned `self < other`.
    pub fn less(self, other: impl Into<Self>) -> Word {
        let other = other.into();
        self.high.equals(other.high).select(self.low.less(other.low), self.high.less(other.high))
    }

    /// The two's complement negation where `negate` is 1.
    pub fn negate_if(self, negate: Word) -> Self {
        Self::select(negate, Self::from(0) - self, self)
    }

    /// The number of leading zero bits.
    pub fn leading_zeros(self) -> Word {
        self.high.select(self.high.leading_zeros(), self.low.leading_zeros() + 32)
    }

    /// The high half of the 128-bit product, too low by at most 2.
    pub fn mul_high(self, other: impl Into<Self>) -> Self {
        let other = other.into();
        Self::product(self.high, other.high)
            + self.high.mul_high(other.low)
            + self.low.mul_high(other.high)
    }

    /// The quotient and remainder by a divisor whose top bit is set and which is above `high`.
    pub fn divide_normalised(self, divisor: Word) -> (Word, Word) {
        // Schoolbook division in base 2^16. An estimate from the top digit is at most 2 too high.
        let step = |remainder: Word, digit: Word| {
            let mut quotient = (remainder / (divisor >> 16)).min(0xFFFF);
            let dividend = Self::new(remainder << 16 | digit, remainder >> 16);
            let mut rest = dividend - Self::product(quotient, divisor);
            for _ in 0..2 {
                let negative = rest.high.sar(31);
                quotient = quotient + negative;
                rest = rest + (divisor & negative);
            }
            (quotient, rest.low)
        };
        let (upper, remainder) = step(self.high, self.low >> 16);
        let (lower, remainder) = step(remainder, self.low & 0xFFFF);
        (upper << 16 | lower, remainder)
    }

    /// The unsigned quotient, or 0 if `divisor` is 0.
    pub fn quotient(self, divisor: Self) -> Self {
        let shift = divisor.leading_zeros();
        let top = (divisor << shift).high;

        // A one-word divisor takes two steps of long division. For a longer one, half of the
        // dividend over its top word gives the quotient or one more.
        let upper = self.high / divisor.low;
        let rest = Self::new(self.low, self.high - upper * divisor.low) << (shift & 31);
        let (digit, _) = Self::select(divisor.high, self >> 1, rest).divide_normalised(top);
        let estimate = (digit >> (Word::from(31) - shift)).max(1) - 1;
        let long = estimate + ((self - divisor * estimate).less(divisor) ^ 1);

        let quotient = Self::select(divisor.high, long, Self::new(digit, upper));
        Self::select(divisor.is_zero(), 0, quotient)
    }
}

impl<B: Into<Wide>> ops::Add<B> for Wide {
    type Output = Self;

    fn add(self, other: B) -> Self {
        let other = other.into();
        let low = self.low + other.low;
        Self::new(low, self.high + other.high + low.less(other.low))
    }
}

impl<B: Into<Wide>> ops::Sub<B> for Wide {
    type Output = Self;

    fn sub(self, other: B) -> Self {
        let other = other.into();
        Self::new(self.low - other.low, self.high - other.high - self.low.less(other.low))
    }
}

impl<B: Into<Wide>> ops::Mul<B> for Wide {
    type Output = Self;

    fn mul(self, other: B) -> Self {
        let other = other.into();
        let low = Self::product(self.low, other.low);
        Self::new(low.low, low.high + self.low * other.high + self.high * other.low)
    }
}

macro_rules! bitwise {
    ($($trait:ident $method:ident),*) => {$(
        impl<B: Into<Wide>> ops::$trait<B> for Wide {
            type Output = Self;

            fn $method(self, other: B) -> Self {
                let other = other.into();
                Self::new(self.low.$method(other.low), self.high.$method(other.high))
            }
        }
    )*};
}

bitwise!(BitAnd bitand, BitOr bitor, BitXor bitxor);

/// Shifts by the count modulo 64.
impl<B: Into<Word>> ops::Shl<B> for Wide {
    type Output = Self;

    fn shl(self, count: B) -> Self {
        let count = count.into();
        let low = self.low << count;
        let high = self.high << count | self.low >> 1 >> !count;
        Self::select(count & 32, Self::new(0, low), Self::new(low, high))
    }
}

/// Shifts by the count modulo 64.
impl<B: Into<Word>> ops::Shr<B> for Wide {
    type Output = Self;

    fn shr(self, count: B) -> Self {
        let count = count.into();
        let high = self.high >> count;
        let low = self.low >> count | self.high << 1 << !count;
        Self::select(count & 32, high, Self::new(low, high))
    }
}
