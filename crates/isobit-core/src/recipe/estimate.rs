//! The fast paths of `sin`, `cos`, `exp` and `log`: each in `f64` to about 2^-46, with a test of
//! whether that decides the rounding. It does for all but about one input in 2^18 of its range.
//!
//! They are generic over a [`Lane`], so the CPU compiles the same text to SIMD loops that the GPUs
//! get as a traced program. No decided result depends on a subnormal or on the bits of a NaN, so a
//! GPU may run their float steps on its float unit, unguarded.

use std::f64::consts::{FRAC_PI_2, LN_2};

use super::float::{INFINITY, ONE, SIGN};
use crate::ir::Typed;
use crate::trace::{Wide, Word};
use crate::{DType, Op};

/// The bits of one 32-bit value, now or in a traced program.
pub trait Lane: Copy + From<u32> {
    /// An `f64` of the same sort.
    type Double: Copy;

    /// An operation on words.
    fn op(self, op: Op, b: impl Into<Self>, c: impl Into<Self>) -> Self;
    /// This `f32` or `i32` as an `f64`.
    fn widen(self, from: DType) -> Self::Double;
    /// The nearest `f32` to `y`, and [`Typed::RoundsSafely`] of it.
    fn narrow(y: Self::Double) -> (Self, Self);
    /// A constant.
    fn double(value: f64) -> Self::Double;
    /// `a * b`.
    fn mul(a: Self::Double, b: Self::Double) -> Self::Double;
    /// `a * b + c`, rounded once.
    fn fma(a: Self::Double, b: Self::Double, c: Self::Double) -> Self::Double;

    /// An operation on two words.
    #[inline(always)]
    fn with(self, op: Op, other: impl Into<Self>) -> Self {
        self.op(op, other, self)
    }

    /// 1 if this is from `low` to `high`, unsigned.
    #[inline(always)]
    fn within(self, low: u32, high: u32) -> Self {
        self.with(Op::Sub, low).with(Op::Less, high - low + 1)
    }
}

impl Lane for u32 {
    type Double = f64;

    #[inline(always)]
    fn op(self, op: Op, b: impl Into<Self>, c: impl Into<Self>) -> Self {
        op.apply(self, b.into(), c.into())
    }

    #[inline(always)]
    fn widen(self, from: DType) -> f64 {
        if from == DType::F32 { f32::from_bits(self).into() } else { self.cast_signed().into() }
    }

    #[inline(always)]
    fn narrow(y: f64) -> (Self, Self) {
        ((y as f32).to_bits(), Typed::RoundsSafely.apply(y.to_bits(), 0, 0) as u32)
    }

    #[inline(always)]
    fn double(value: f64) -> f64 {
        value
    }

    #[inline(always)]
    fn mul(a: f64, b: f64) -> f64 {
        a * b
    }

    #[inline(always)]
    fn fma(a: f64, b: f64, c: f64) -> f64 {
        a.mul_add(b, c)
    }
}

impl Lane for Word {
    type Double = Wide;

    fn op(self, op: Op, b: impl Into<Self>, c: impl Into<Self>) -> Self {
        Self::apply(op, [self, b.into(), c.into()])
    }

    fn widen(self, from: DType) -> Wide {
        Typed::Convert(from, DType::F64).of(&[self.into()])
    }

    fn narrow(y: Wide) -> (Self, Self) {
        (Typed::Convert(DType::F64, DType::F32).of(&[y]).low, Typed::RoundsSafely.of(&[y]).low)
    }

    fn double(value: f64) -> Wide {
        value.to_bits().into()
    }

    fn mul(a: Wide, b: Wide) -> Wide {
        Typed::MulF64.of(&[a, b])
    }

    fn fma(a: Wide, b: Wide, c: Wide) -> Wide {
        Typed::FmaF64.of(&[a, b, c])
    }
}

/// The outcome of a fast path.
pub struct Estimate<L> {
    /// The bits of an `f32`.
    pub value: L,
    /// 1 if they are the correctly rounded result, and 0 if they may be anything.
    pub decided: L,
}

impl<L: Lane> Estimate<L> {
    /// This, but for `value`, decided, where `condition` is 1.
    #[inline(always)]
    fn except(self, condition: L, value: impl Into<L>) -> Self {
        let value = condition.op(Op::Select, value, self.value);
        Self { value, decided: self.decided.with(Op::Or, condition) }
    }
}

/// The fast path of `op`, which is one of the four.
#[inline(always)]
pub fn estimate<L: Lane>(op: Op, x: L) -> Estimate<L> {
    match op {
        Op::Sin => sin(x),
        Op::Cos => shifted_sine(x.with(Op::And, !SIGN), 1),
        Op::Exp => exp(x),
        _ => log(x),
    }
}

/// The polynomial with these coefficients, the highest first.
#[inline(always)]
fn polynomial<L: Lane, const N: usize>(x: L::Double, coefficients: [f64; N]) -> L::Double {
    let mut sum = L::double(coefficients[0]);
    for &coefficient in &coefficients[1..] {
        sum = L::fma(sum, x, L::double(coefficient));
    }
    sum
}

/// The `i32` nearest to `x * factor`, where that is below 2^22 in size.
#[inline(always)]
fn nearest_integer<L: Lane>(x: L, factor: f32) -> L {
    // A sum with this has units as its last place.
    const ROUNDER: u32 = 12_582_912f32.to_bits();
    x.op(Op::Fma, factor.to_bits(), ROUNDER).with(Op::Sub, ROUNDER)
}

/// `sin(x + turn * pi/2)`, where `x` is not negative and `turn` is 0 or 1.
#[inline(always)]
fn shifted_sine<L: Lane>(x: L, turn: u32) -> Estimate<L> {
    const LARGEST_ANGLE: u32 = 65_536f32.to_bits();
    const REST_OF_HALF_PI: f64 = 6.123233995736766e-17;
    // The angle is `halves * pi + r`. The polynomial allows `|r| <= 1.62`.
    let fine = nearest_integer(x, 128.0 / std::f32::consts::PI);
    let halves = fine.with(Op::Add, 64 + 64 * turn).with(Op::Shr, 7);
    let quarters = halves.with(Op::Shl, 1).with(Op::Sub, turn).widen(DType::I32);
    let rough = L::fma(quarters, L::double(-FRAC_PI_2), x.widen(DType::F32));
    let r = L::fma(quarters, L::double(-REST_OF_HALF_PI), rough);
    let coefficients = [
        -7.393087425215646e-13,
        1.6049924170724243e-10,
        -2.505194561827123e-08,
        2.7557317731015958e-06,
        -0.00019841269834744833,
        0.008333333333322635,
        -0.16666666666666638,
        1.0,
    ];
    let (sine, safe) = L::narrow(L::mul(r, polynomial::<L, _>(L::mul(r, r), coefficients)));
    Estimate {
        value: sine.with(Op::Xor, halves.with(Op::Shl, 31)),
        decided: safe.with(Op::And, x.with(Op::Less, LARGEST_ANGLE)),
    }
}

#[inline(always)]
fn sin<L: Lane>(x: L) -> Estimate<L> {
    /// Below 2^-13, the sine rounds to its argument.
    const TINY: u32 = (127 - 13) << 23;
    let size = x.with(Op::And, !SIGN);
    let mut sine = shifted_sine(size, 0);
    sine.value = sine.value.with(Op::Xor, x.with(Op::And, SIGN));
    sine.except(size.with(Op::Less, TINY), x)
}

#[inline(always)]
fn exp<L: Lane>(x: L) -> Estimate<L> {
    // x = power * ln 2 + r.
    let power = nearest_integer(x, std::f32::consts::LOG2_E);
    let r = L::fma(power.widen(DType::I32), L::double(-LN_2), x.widen(DType::F32));
    let coefficients = [
        2.762145165629273e-07,
        2.763414154487944e-06,
        2.480151836073713e-05,
        0.00019841187461440394,
        0.001388888891916876,
        0.008333333369382136,
        0.04166666666661995,
        0.1666666666661146,
        0.5000000000000001,
        1.0000000000000013,
        1.0,
    ];
    let (fraction, safe) = L::narrow(polynomial::<L, _>(r, coefficients));
    let is_normal = x.with(Op::And, !SIGN).with(Op::Less, 87f32.to_bits());
    let ordinary = Estimate {
        value: fraction.with(Op::Add, power.with(Op::Shl, 23)),
        decided: safe.with(Op::And, is_normal),
    };
    ordinary.except(x.within((-104f32).to_bits(), INFINITY | SIGN), 0)
}

#[inline(always)]
fn log<L: Lane>(x: L) -> Estimate<L> {
    // x = m 2^e with m from 1/sqrt(2) to sqrt(2), and log m = 2 atanh s with s = (m - 1) / (m + 1).
    let e = x.with(Op::Sub, std::f32::consts::FRAC_1_SQRT_2.to_bits()).with(Op::Sar, 23);
    let m = x.with(Op::Sub, e.with(Op::Shl, 23));
    let numerator = m.with(Op::FloatAdd, ONE | SIGN).widen(DType::F32);

    // An `f32` reciprocal, even a rough one, gets to the full precision in one cubic step.
    let rough = L::from(ONE).with(Op::FloatDiv, m.with(Op::FloatAdd, ONE)).widen(DType::F32);
    let minus_denominator = L::fma(numerator, L::double(-1.0), L::double(-2.0));
    let error = L::fma(minus_denominator, rough, L::double(1.0));
    let s = L::mul(numerator, L::fma(L::fma(error, error, error), rough, rough));
    let coefficients = [
        0.16624587178390532,
        0.18140010272578447,
        0.22222866482782105,
        0.28571424099667425,
        0.4000000001132837,
        0.6666666666666202,
        2.0,
    ];
    let log_m = L::mul(s, polynomial::<L, _>(L::mul(s, s), coefficients));
    let (value, safe) = L::narrow(L::fma(e.widen(DType::I32), L::double(LN_2), log_m));
    let is_normal = x.within(f32::MIN_POSITIVE.to_bits(), INFINITY - 1);
    Estimate { value, decided: safe.with(Op::And, is_normal) }.except(x.with(Op::Eq, ONE), 0)
}
