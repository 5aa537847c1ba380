//! The fast path of each [`Function`]: a few float steps, and a test of whether they are sure to give
//! the bits of its recipe.
//!
//! They are generic over a [`Lane`], so the CPU compiles the same text to SIMD loops that the GPUs
//! get as a traced program. No decided result depends on a subnormal or on the bits of a NaN, so a
//! GPU may run their float steps on its float unit, unguarded.

mod double_lane;
mod elementary;
mod hypot;
mod lane;
mod power;
mod quotient;

pub use double_lane::DoubleLane;
pub use lane::Lane;

use super::float::SIGN;
use crate::ir::Function;

/// A sum with this `f32` has units as its last place.
const ROUNDER: u32 = 12_582_912f32.to_bits();

/// The outcome of a fast path.
pub struct Estimate<L> {
    /// The bits of an `f32`.
    pub value: L,
    /// 1 if they are the recipe's result, and 0 if they may be anything.
    pub decided: L,
}

impl<L: Lane> Estimate<L> {
    /// This, but for `value`, decided, where `condition` is 1.
    #[inline(always)]
    fn except(self, condition: L, value: impl Into<L>) -> Self {
        Self { value: condition.select(value, self.value), decided: self.decided.or(condition) }
    }

    /// This, undecided unless `condition` is 1.
    #[inline(always)]
    fn provided(self, condition: L) -> Self {
        Self { decided: self.decided.and(condition), ..self }
    }

    /// This with its sign flipped where the top bit of `sign` is set.
    #[inline(always)]
    fn times_sign(self, sign: L) -> Self {
        Self { value: self.value.xor(sign.and(SIGN)), ..self }
    }
}

/// The fast path of `function`, which is not one of [`Function::GENERIC`]. One of a single argument does not read `b`.
#[inline(always)]
pub fn estimate<L: Lane>(function: Function, a: L, b: L) -> Estimate<L> {
    match function {
        Function::Sin => elementary::sin(a),
        Function::Cos => elementary::cos(a),
        Function::Exp => elementary::exp(a),
        Function::Log => elementary::log(a),
        Function::Tanh => quotient::tanh(a),
        Function::Atan2 => quotient::atan2(a, b),
        Function::Hypot => hypot::hypot(a, b),
        Function::Pow => power::pow(a, b),
        Function::Powi => power::powi(a, b),
        Function::SmallPowi => power::small_powi(a, b),
        Function::Square => power::square(a),
        _ => unreachable!("its fast path needs a `DoubleLane`"),
    }
}

/// The absolute value of an `f32`.
#[inline(always)]
fn magnitude<L: Lane>(x: L) -> L {
    x.and(!SIGN)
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
    x.float_fma(factor.to_bits(), ROUNDER).sub(ROUNDER)
}

/// `1 / d`, from `-d` and an estimate with 20 good bits. One cubic step leaves only its own rounding.
#[inline(always)]
fn reciprocal<L: Lane>(minus_d: L::Double, rough: L::Double) -> L::Double {
    let error = L::fma(minus_d, rough, L::double(1.0));
    L::fma(L::fma(error, error, error), rough, rough)
}
