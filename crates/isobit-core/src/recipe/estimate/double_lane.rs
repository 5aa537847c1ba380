//! The further operations of a lane whose `f64`s are exact, and have bits that can be read.

use super::Lane;
use crate::Op;
use crate::ir::Typed;
use crate::trace::{self, Wide, Word};

/// A [`Lane`] whose `f64` operations are those of IEEE 754, but that they may give any NaN.
pub trait DoubleLane: Lane {
    /// `a + b`.
    fn sum(a: Self::Double, b: Self::Double) -> Self::Double;
    /// `-a`.
    fn negation(a: Self::Double) -> Self::Double;
    /// `a / b`.
    fn quotient(a: Self::Double, b: Self::Double) -> Self::Double;
    /// The square root.
    fn root(a: Self::Double) -> Self::Double;
    /// The low word and the high word.
    fn words(a: Self::Double) -> [Self; 2];
    /// The `f64` with these words.
    fn of_words(low: Self, high: Self) -> Self::Double;
    /// `yes` where this is not 0, and otherwise `no`.
    fn select_double(self, yes: Self::Double, no: Self::Double) -> Self::Double;
    /// The low and high words of `a * b + c + d`.
    fn multiply_add(a: Self, b: Self, c: Self, d: Self) -> (Self, Self);
    /// Runs `body` on `state` and the number of each round.
    fn iterate(rounds: usize, state: &mut [Self], body: impl Fn(&mut [Self], Self));

    /// [`Op::Div`].
    #[inline(always)]
    fn quotient_of_words(self, divisor: Self) -> Self {
        self.op(Op::Div, divisor, self)
    }
}

impl DoubleLane for u32 {
    #[inline(always)]
    fn sum(a: f64, b: f64) -> f64 {
        a + b
    }

    #[inline(always)]
    fn negation(a: f64) -> f64 {
        -a
    }

    #[inline(always)]
    fn quotient(a: f64, b: f64) -> f64 {
        a / b
    }

    #[inline(always)]
    fn root(a: f64) -> f64 {
        a.sqrt()
    }

    #[inline(always)]
    fn words(a: f64) -> [Self; 2] {
        [a.to_bits() as u32, (a.to_bits() >> 32) as u32]
    }

    #[inline(always)]
    fn of_words(low: Self, high: Self) -> f64 {
        f64::from_bits(u64::from(high) << 32 | u64::from(low))
    }

    #[inline(always)]
    fn select_double(self, yes: f64, no: f64) -> f64 {
        std::hint::select_unpredictable(self != 0, yes, no)
    }

    #[inline(always)]
    fn multiply_add(a: Self, b: Self, c: Self, d: Self) -> (Self, Self) {
        let sum = u64::from(a) * u64::from(b) + u64::from(c) + u64::from(d);
        (sum as u32, (sum >> 32) as u32)
    }

    fn iterate(rounds: usize, state: &mut [Self], body: impl Fn(&mut [Self], Self)) {
        (0..rounds as u32).for_each(|round| body(state, round));
    }
}

impl DoubleLane for Word {
    fn sum(a: Wide, b: Wide) -> Wide {
        Typed::AddF64.of(&[a, b])
    }

    fn negation(a: Wide) -> Wide {
        Typed::NegF64.of(&[a])
    }

    fn quotient(a: Wide, b: Wide) -> Wide {
        Typed::DivF64.of(&[a, b])
    }

    fn root(a: Wide) -> Wide {
        Typed::SqrtF64.of(&[a])
    }

    fn words(a: Wide) -> [Self; 2] {
        [a.low, a.high]
    }

    fn of_words(low: Self, high: Self) -> Wide {
        Wide::new(low, high)
    }

    fn select_double(self, yes: Wide, no: Wide) -> Wide {
        Wide::select(self, yes, no)
    }

    /// CUDA takes these steps on pairs in fewer instructions than those on words.
    fn multiply_add(a: Self, b: Self, c: Self, d: Self) -> (Self, Self) {
        let plus = |sum: Wide, term: Self| Typed::Add64.of(&[sum, term.into()]);
        let sum = plus(plus(Typed::Mul64.of(&[a.into(), b.into()]), c), d);
        (sum.low, sum.high)
    }

    fn iterate(rounds: usize, state: &mut [Self], body: impl Fn(&mut [Self], Self)) {
        let last = trace::iterate(rounds, state.to_vec(), |mut state, round| {
            body(&mut state, round);
            state
        });
        state.copy_from_slice(&last);
    }
}
