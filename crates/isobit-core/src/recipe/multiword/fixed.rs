//! Integers of six words, which wrap.

use crate::recipe::SIGN;
use crate::recipe::estimate::DoubleLane;
use crate::recipe::real::Bits;

pub const WORDS: usize = 6;
/// The high word of an infinite `f64`, and of its NaN.
pub const INFINITY: u32 = 0x7FF0_0000;
pub const NAN: u32 = (crate::NAN_F64 >> 32) as u32;

/// The lowest word comes first.
#[derive(Clone, Copy)]
pub struct Fixed<L>(pub [L; WORDS]);

/// A finite `f64`'s size as `significand * 2^exponent`, where the significand has up to 53 bits.
pub struct Parts<L> {
    pub significand: [L; 2],
    pub exponent: L,
    /// The high word of the size, with its last bit set if the low word is not 0.
    pub key: L,
}

impl<L: DoubleLane> Parts<L> {
    pub fn of(x: Bits<L>) -> Self {
        let size = x.high.and(!SIGN);
        let biased = size.shr(20).max(1);
        let significand = [x.low, size.sub(biased.sub(1).shl(20))];
        Self { significand, exponent: biased.sub(1075), key: size.or(x.low.min(1)) }
    }
}

/// `N` words from bit `first` on, of an integer whose words are `words` and then zeros. `first` must be below
/// `32 << LEVELS`.
pub fn window<L: DoubleLane, const N: usize, const LEVELS: u32>(words: &[L], first: L) -> [L; N] {
    let mut words = words.to_vec();
    words.resize(N + (1 << LEVELS), 0.into());
    for level in (0..LEVELS).rev() {
        let skips = first.and(32 << level);
        for place in 0..N + (1 << level) {
            words[place] = skips.select(words[place + (1 << level)], words[place]);
        }
    }
    std::array::from_fn(|place| {
        words[place].shr(first).or(words[place + 1].shl(1).shl(first.xor(31)))
    })
}

/// `2^power / count!`, rounded down, which must fit.
const fn over_factorial(power: usize, count: u64) -> [u32; WORDS] {
    let mut words = [0u32; 2 * WORDS];
    words[power / 32] = 1 << (power % 32);
    let mut divisor = count;
    while divisor > 1 {
        let (mut place, mut remainder) = (words.len(), 0);
        while place > 0 {
            place -= 1;
            let dividend = remainder << 32 | words[place] as u64;
            (words[place], remainder) = ((dividend / divisor) as u32, dividend % divisor);
        }
        divisor -= 1;
    }
    [words[0], words[1], words[2], words[3], words[4], words[5]]
}

/// A series whose coefficients are `1 / n!`, up to some `N`. It is summed with the whole coefficients `N! / n!`, each
/// of which is a multiple of the one before. So it needs no table, and no division.
pub struct Series {
    /// Its unit is this power of two, which leaves `N!` units just below 2^191.
    pub shift: u32,
    /// 2^382 over that number of units, which turns the sum to Q190.
    pub inverse: [u32; WORDS],
}

impl Series {
    pub const fn new(last: u64, shift: u32) -> Self {
        Self { shift, inverse: over_factorial(382 - shift as usize, last) }
    }

    /// Sums it in Q190, by Horner's rule in `x`, which is in Q192. The last coefficient is `first` units, and each
    /// round multiplies the coefficient by `factor` of the round's number.
    pub fn sum<L: DoubleLane>(
        &self,
        (x, is_negative): (Fixed<L>, L),
        rounds: usize,
        first: L,
        factor: impl Fn(L) -> L,
    ) -> Fixed<L> {
        let mut unit = [0; WORDS];
        unit[self.shift as usize / 32] = 1 << (self.shift % 32);
        let last = Fixed::constant(unit).times_word(first);
        let [sum, _] = Fixed::iterate(rounds, [last, last], |[sum, coefficient], round| {
            let coefficient = coefficient.times_word(factor(round));
            [coefficient.plus_signed(sum.times(x), is_negative), coefficient]
        });
        sum.times(Fixed::constant(self.inverse))
    }
}

impl<L: DoubleLane> Fixed<L> {
    pub fn constant(words: [u32; WORDS]) -> Self {
        Self(words.map(L::from))
    }

    /// `top * 2^160`.
    pub fn of_top(top: impl Into<L>) -> Self {
        let zero = L::from(0);
        Self([zero, zero, zero, zero, zero, top.into()])
    }

    /// `significand * 2^power`, rounded down. The power is signed, and at most 191.
    pub fn of_significand([low, high]: [L; 2], power: L) -> Self {
        let zero = L::from(0);
        let words = [zero, zero, zero, zero, zero, zero, low, high];
        Self(window::<L, WORDS, 3>(&words, L::from(192).sub(power).min(255)))
    }

    pub fn top(self) -> L {
        self.0[WORDS - 1]
    }

    /// This plus `other`, or where `subtracts` is 1 less it.
    pub fn plus_signed(self, other: Self, subtracts: L) -> Self {
        let (flip, mut carry) = (L::from(0).sub(subtracts), subtracts);
        Self(std::array::from_fn(|place| {
            let partial = self.0[place].add(other.0[place].xor(flip));
            let sum = partial.add(carry);
            carry = partial.less(self.0[place]).or(sum.less(partial));
            sum
        }))
    }

    pub fn negated_if(self, negates: L) -> Self {
        Self::of_top(0).plus_signed(self, negates)
    }

    /// The size of this as a signed number, and 1 if it is negative.
    pub fn split_sign(self) -> (Self, L) {
        let is_negative = self.top().shr(31);
        (self.negated_if(is_negative), is_negative)
    }

    pub fn times_word(self, factor: L) -> Self {
        let mut carry = L::from(0);
        Self(self.0.map(|word| {
            let low;
            (low, carry) = L::multiply_add(word, factor, carry, 0.into());
            low
        }))
    }

    /// The product over 2^192. It is too low by at most 12.
    pub fn times(self, other: Self) -> Self {
        let mut sum = [L::from(0); WORDS];
        for (row, &factor) in self.0.iter().enumerate() {
            let first = WORDS - 1 - row;
            let mut carry = factor.mul_high(other.0[first]);
            for (place, &word) in other.0[first + 1..].iter().enumerate() {
                (sum[place], carry) = L::multiply_add(factor, word, sum[place], carry);
            }
            sum[row] = carry;
        }
        Self(sum)
    }

    /// Shifts left by 1 to 31 bits.
    pub fn shl(self, count: u32) -> Self {
        let below =
            |place: usize| if place > 0 { self.0[place - 1].shr(32 - count) } else { 0.into() };
        Self(std::array::from_fn(|place| self.0[place].shl(count).or(below(place))))
    }

    /// Shifts right by 1 to 31 bits.
    pub fn shr(self, count: u32) -> Self {
        Self(window::<L, WORDS, 0>(&self.0, count.into()))
    }

    /// Runs a loop on several of these.
    pub fn iterate<const N: usize>(
        rounds: usize,
        state: [Self; N],
        body: impl Fn([Self; N], L) -> [Self; N],
    ) -> [Self; N] {
        let mut words = state.map(|fixed| fixed.0);
        L::iterate(rounds, words.as_flattened_mut(), |words, round| {
            let (state, _) = words.as_chunks_mut::<WORDS>();
            let next = body(std::array::from_fn(|place| Self(state[place])), round);
            state.copy_from_slice(&next.map(|fixed| fixed.0));
        });
        words.map(Self)
    }

    /// The `f64` nearest to `self * 2^power`, which is no tie. This must be 0, or 2^64 or more.
    pub fn rounded(self, power: L, is_negative: L) -> Bits<L> {
        let mut length = L::from(0);
        for (place, &word) in (1..).zip(&self.0) {
            length = word.select(L::from(32 * place).sub(word.leading_zeros()), length);
        }
        let biased = length.add(power).add(1022);
        let normal = L::from(0).less_signed(biased).select(biased, 1);
        // These are the significand and one more bit.
        let first = length.sub(54).add(normal.sub(biased)).min(255);
        let [low, high] = window::<L, 2, 3>(&self.0, first);
        let kept = low.shr(1).or(high.shl(31));
        let low = kept.add(low.and(1));
        let high = high.shr(1).add(low.less(kept)).add(normal.sub(1).shl(20));
        let size =
            Bits::of_word(INFINITY).provided(L::from(2046).less_signed(biased), Bits { low, high });
        Bits { high: size.high.or(is_negative.shl(31)), ..size }.provided(length, Bits::of_word(0))
    }
}
