//! The functions of an `f32` or an `f64`.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, PI};

use isobit_core::ir::{Function, Rounding, Typed};
use isobit_core::recipe::{self, SIGN, magnitude};
use isobit_core::trace::{Wide, Word};
use isobit_core::{DType, NAN_F32, NAN_F64, float_mode};

use super::value::{Like, Value};

/// A positive constant as the sum of two positive `f64`s.
pub type Constant = [f64; 2];

pub const DEGREES_PER_RADIAN: Constant = [(180.0 / PI).next_down(), 5.117_577_790_543_373e-15];
pub const RADIANS_PER_DEGREE: Constant = [PI / 180.0, 2.948_652_270_870_168_7e-19];
const ROOT_OF_HALF: Constant = [FRAC_1_SQRT_2.next_down(), 6.268_583_589_525_109e-17];

impl Value {
    fn is_double(self) -> bool {
        self.dtype.part() == DType::F64
    }

    /// The first of two figures for an `f32`, and the second for an `f64`.
    pub fn by_type<T>(self, single: T, double: T) -> T {
        if self.is_double() { double } else { single }
    }

    /// The word that has the sign and the exponent.
    pub fn top(self) -> Word {
        self.bits.word(self.is_double().into())
    }

    /// This with another such word.
    pub fn with_top(self, top: Word) -> Self {
        self.with(self.by_type(top.into(), Wide::new(self.bits.low, top)))
    }

    /// The bias of the exponent.
    pub fn bias(self) -> u32 {
        self.by_type(127, 1023)
    }

    /// The place of the exponent in the top word.
    pub fn exponent_shift(self) -> u32 {
        self.by_type(23, 20)
    }

    /// The power of two of this type that has this biased exponent.
    pub fn power_of_two(self, biased: Word) -> Self {
        self.constant(0.0).with_top(biased << self.exponent_shift())
    }

    /// The biased exponent in a top word with no sign, kept where the power and its inverse are normal.
    pub fn moderate_exponent(self, top: Word) -> Word {
        (top >> self.exponent_shift()).max(1).min(2 * self.bias() - 1)
    }

    pub fn nan(self) -> Self {
        Self::new(self.by_type(NAN_F32.into(), NAN_F64), self.dtype.part())
    }

    /// This with the canonical NaN for any other.
    pub fn canonical(self) -> Self {
        self.each(|part| part.except(part.is_nan(), part.nan()))
    }

    pub fn abs(self) -> Self {
        self.with_top(magnitude(self.top()))
    }

    pub fn copysign(self, sign: Self) -> Self {
        self.with_top(magnitude(self.top()) | sign.top() & SIGN)
    }

    pub fn signbit(self) -> Word {
        self.top() >> 31
    }

    pub fn fma(self, factor: impl Like, term: impl Like) -> Self {
        let [a, b, c] = [self, factor.like(self), term.like(self)].map(|value| value.bits);
        self.with(if self.is_double() {
            Typed::FmaF64.of(&[a, b, c])
        } else {
            a.low.fma(b.low, c.low).into()
        })
    }

    pub fn sqrt(self) -> Self {
        self.with(if self.is_double() {
            Typed::SqrtF64.of(&[self.bits])
        } else {
            self.bits.low.sqrt().into()
        })
    }

    pub fn round(self, rounding: Rounding) -> Self {
        self.with(self.by_type(Typed::Round(rounding), Typed::RoundF64(rounding)).of(&[self.bits]))
    }

    /// A function of one argument.
    pub fn call(self, function: Function) -> Self {
        self.call_with(function, self)
    }

    /// A function of two.
    pub fn call_with(self, function: Function, other: Self) -> Self {
        if self.is_double() {
            return self
                .with(Typed::CallF64(function).of(&[self.bits, other.bits][..function.arity()]));
        }
        let a = self.bits.low;
        self.with(match function {
            Function::Sin => a.sin(),
            Function::Cos => a.cos(),
            Function::Exp => a.exp(),
            Function::Log => a.log(),
            _ => function.call(a, other.bits.low),
        })
    }

    pub fn exp(self) -> Self {
        self.call(Function::Exp)
    }

    pub fn log(self) -> Self {
        self.call(Function::Log)
    }

    pub fn hypot(self, other: Self) -> Self {
        self.call_with(Function::Hypot, other)
    }

    pub fn atan2(self, x: Self) -> Self {
        self.call_with(Function::Atan2, x)
    }

    /// This to the power of an `i32`. In `f64` that is `pow`, whose square is the plain product.
    pub fn powi(self, exponent: Self) -> Self {
        match (self.is_double(), exponent.bits.low.scalar()) {
            (false, _) => self.with(recipe::powi(self.bits.low, exponent.bits.low)),
            (true, Some(2)) => self * self,
            (true, _) => self.call_with(Function::Pow, exponent.cast(self.dtype)),
        }
    }

    /// A constant as the sum of two positive floats of this type.
    fn split(self, [high, low]: Constant) -> [Self; 2] {
        let singles = float_mode::with_default(|| {
            let head = f64::from(((high + low) as f32).next_down());
            [head, high + low - head]
        });
        self.by_type(singles, [high, low]).map(|part| self.constant(part))
    }

    /// This times a constant, within 1 ULP.
    pub fn times(self, constant: Constant) -> Self {
        let [high, low] = self.split(constant);
        self.fma(high, self * low)
    }
}

/// `a * b + c`, which meets only +0 and normal numbers.
pub fn tame_fma(a: Value, b: impl Like, c: impl Like) -> Value {
    let [b, c] = [b.like(a), c.like(a)];
    if a.is_double() { a.fma(b, c) } else { a.with(Typed::TameFma.of(&[a.bits, b.bits, c.bits])) }
}

/// NumPy's flooring division, and its remainder.
pub fn divmod(a: Value, b: Value) -> [Value; 2] {
    let rest = a.cast(DType::F64).call_with(Function::Fmod, b.cast(DType::F64)).cast(a.dtype);
    let is_past = (rest.signbit() ^ b.signbit()) & (rest.is_zero() ^ 1);
    let remainder = rest.except(is_past, rest + b).except(rest.is_zero(), b.zero().copysign(b));

    // This is close to a whole number.
    let multiple = (a - rest) / b;
    let multiple = multiple.except(is_past, multiple - 1.0);
    let floor = multiple.round(Rounding::Floor);
    let quotient = floor.except((multiple - floor).greater(0.5), floor + 1.0);
    let zero = a.zero().with_top((a.top() ^ b.top()) & SIGN);
    [quotient.except(multiple.is_zero(), zero).except(b.is_zero(), a / b), remainder]
}

/// The float next to `x` on the side of `goal`.
pub fn nextafter(x: Value, goal: Value) -> Value {
    let grows = x.less(goal) ^ x.signbit();
    let next = x.with(Wide::select(grows, x.bits + 1, x.bits - 1).truncated(x.dtype.width()));
    let next = next.except(x.is_zero(), x.with(1).copysign(goal));
    next.except(x.equal(goal), goal).except(x.is_nan() | goal.is_nan(), x.nan())
}

pub fn logaddexp(a: Value, b: Value) -> Value {
    // A plain comparison costs less than `maximum`, and any NaN shows in the distance.
    let (larger, mut distance) = (a.except(a.less(b), b), (a - b).abs());
    if a.is_double() {
        // A subnormal `exp` is slow, and changes no sum with a number of this size.
        distance =
            distance.except(distance.greater(700.0) & larger.abs().greater(1e-270), f64::INFINITY);
    }
    let excess = (-distance).exp().call(Function::Log1p);
    // Two equal infinities have no difference.
    larger + excess.except(a.equal(b), LN_2)
}

pub fn sigmoid(x: Value) -> Value {
    let small = (-x.abs()).exp();
    x.constant(1.0).except(x.signbit(), small) / (small + 1.0)
}

/// `x erfc(-x / sqrt(2)) / 2`. For a large `t`, `erfc(t)` falls by a share of `2 t` for each unit, which would
/// multiply the rounding of `t`. So that is put back.
pub fn gelu(x: Value) -> Value {
    /// Past this, the result is `x` or 0.
    const SATURATED: f64 = 40.0;
    // Below this, `erfc` is 1. Between it and `SATURATED`, each `tame_fma` meets only normal numbers and +0.
    let negligible = x.by_type(1.0 / f64::from(1 << 26), 1e-18);
    let [least, most] = [negligible, SATURATED].map(|bound| x.constant(bound).top());
    // An `f64` keeps its low word, and so stays only near the bounds.
    let size = magnitude(x.top()).max(least).min(most);
    let depth = x.with_top(size | (!x.top() & SIGN));
    let [high, low] = x.split(ROOT_OF_HALF);
    let t = tame_fma(depth, high, tame_fma(depth, low, 0.0));
    let lost = tame_fma(depth, low, tame_fma(depth, high, t.with_top(t.top() ^ SIGN)));
    let slope = tame_fma(t, -2.0, 0.0).except(t.signbit(), 0.0);
    let tail = t.call(Function::Erfc);
    let tail = tame_fma(slope, lost, 0.0).fma(tail, tail);
    // A plain comparison costs less than `maximum`, and it too leaves a NaN a NaN.
    x.except(x.less(-SATURATED), -SATURATED) * 0.5 * tail
}
