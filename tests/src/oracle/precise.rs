//! Floats of 320 bits, and the elementary functions of them by their series.

use std::ops::{Add, Div, Mul, Neg, Sub};
use std::sync::LazyLock;

use num_bigint::{BigInt, Sign};

const PRECISION: i64 = 320;
/// The bits of pi after the point: enough to reduce the largest `f64` and keep the precision.
const PI_BITS: i64 = 1600;

/// `significand * 2^exponent`.
#[derive(Clone, Debug)]
pub struct Big {
    significand: BigInt,
    exponent: i64,
}

fn shifted(value: &BigInt, count: i64) -> BigInt {
    if count >= 0 {
        value << count
    } else {
        BigInt::from_biguint(value.sign(), value.magnitude() >> -count)
    }
}

/// `atan(1 / n)` for a `sign` of -1, and `atanh(1 / n)` for 1, times 2^`PI_BITS`.
fn of_inverse(n: i32, sign: i32) -> BigInt {
    let powers = std::iter::successors(Some((BigInt::from(1) << PI_BITS) / n), |power| {
        Some(power * sign / (n * n))
    });
    powers
        .take_while(|power| *power != BigInt::ZERO)
        .zip((1..).step_by(2))
        .map(|(power, k): (BigInt, i32)| power / k)
        .sum()
}

static HALF_PI: LazyLock<BigInt> =
    LazyLock::new(|| of_inverse(5, -1) * 8 - of_inverse(239, -1) * 2);
static LOG_2: LazyLock<Big> = LazyLock::new(|| Big::new(of_inverse(3, 1) * 2, -PI_BITS));

impl From<f64> for Big {
    fn from(x: f64) -> Self {
        assert!(x.is_finite(), "the oracle was given {x}");
        let biased = (x.to_bits() >> 52 & 0x7FF).max(1);
        let size = (x.abs().to_bits() - ((biased - 1) << 52)) as i64;
        Self::new(BigInt::from(if x < 0.0 { -size } else { size }), biased as i64 - 1075)
    }
}

impl Big {
    fn new(significand: BigInt, exponent: i64) -> Self {
        let extra = (significand.bits() as i64 - PRECISION).max(0);
        Self {
            significand: if extra > 0 { shifted(&significand, -extra) } else { significand },
            exponent: exponent + extra,
        }
    }

    pub fn pi() -> Self {
        Self::new(HALF_PI.clone(), 1 - PI_BITS)
    }

    pub fn log_2() -> Self {
        LOG_2.clone()
    }

    pub fn is_zero(&self) -> bool {
        self.significand.sign() == Sign::NoSign
    }

    pub fn is_negative(&self) -> bool {
        self.significand.sign() == Sign::Minus
    }

    /// The least power of two above the size. That of 0 is far below all others.
    pub fn order(&self) -> i64 {
        if self.is_zero() { -1 << 40 } else { self.exponent + self.significand.bits() as i64 }
    }

    pub fn abs(&self) -> Self {
        if self.is_negative() { -self } else { self.clone() }
    }

    pub fn times_two_to(&self, power: i64) -> Self {
        Self { significand: self.significand.clone(), exponent: self.exponent + power }
    }

    /// The nearest float with `precision` bits, none of which is below 2^`finest`. Ties go to even.
    pub fn rounded(&self, precision: i64, finest: i64) -> f64 {
        let last = (self.order() - precision).max(finest);
        let size = match self.order() {
            1025.. => f64::INFINITY,
            order if order < finest - 1 => 0.0,
            _ => {
                let whole = self.abs().significand;
                let twice = shifted(&whole, self.exponent - last + 1);
                let is_exact = shifted(&twice, last - 1 - self.exponent) == whole;
                let twice = u64::try_from(twice).expect("at most 54 bits are kept");
                let kept = twice / 2 + u64::from(twice % 2 == 1 && (!is_exact || twice % 4 == 3));
                let power = |n: i64| f64::from_bits(((1023 + n) as u64) << 52);
                kept as f64 * power(last / 2) * power(last - last / 2)
            }
        };
        if self.is_negative() { -size } else { size }
    }

    pub fn to_f64(&self) -> f64 {
        self.rounded(53, -1074)
    }

    pub fn sqrt(&self) -> Self {
        let shift = 2 * PRECISION + (self.exponent & 1);
        Self::new((&self.significand << shift).sqrt(), (self.exponent - shift) / 2)
    }

    /// The sum of terms that start with this, where `next` makes term `n` from the one before. Term `n` counts
    /// over `divisor(n)`.
    fn series(&self, next: impl Fn(&Self, f64) -> Self, divisor: impl Fn(f64) -> f64) -> Self {
        let (mut term, mut sum, mut n) = (self.clone(), self.clone(), 0.0);
        while !term.is_zero() && term.order() > sum.order() - PRECISION {
            n += 1.0;
            term = next(&term, n);
            sum = if divisor(n) == 1.0 { sum + &term } else { sum + &term / divisor(n) };
        }
        sum
    }

    /// `x + sign x^3 / 3 + x^5 / 5 + ...`
    fn odd_series(&self, sign: f64) -> Self {
        let square = self * self * sign;
        self.series(|term, _| term * &square, |n| 2.0 * n + 1.0)
    }

    pub fn exp(&self) -> Self {
        let bounded = self.to_f64().clamp(-5000.0, 5000.0);
        let count = (bounded / std::f64::consts::LN_2).round();
        let rest = if bounded.abs() == 5000.0 { 0.0.into() } else { self - &*LOG_2 * count };
        (rest.expm1() + 1.0).times_two_to(count as i64)
    }

    pub fn expm1(&self) -> Self {
        if self.order() > 0 {
            self.exp() - 1.0
        } else {
            self.series(|term, n| term * self / (n + 1.0), |_| 1.0)
        }
    }

    pub fn log(&self) -> Self {
        let power = (self * 1.5).order() - 1;
        (self.times_two_to(-power) - 1.0).log1p() + &*LOG_2 * power as f64
    }

    pub fn log1p(&self) -> Self {
        if self.order() > -1 {
            (self + 1.0).log()
        } else {
            (self / (self + 2.0)).odd_series(1.0) * 2.0
        }
    }

    /// The sine of this and of `turns` more quarter turns.
    fn sine_after(&self, turns: u32) -> Self {
        let (count, rest) = if self.order() <= 0 {
            (BigInt::ZERO, self.clone())
        } else {
            let fixed = shifted(&self.significand, self.exponent + PI_BITS);
            let count = (&fixed * 2 + &*HALF_PI * if self.is_negative() { -1 } else { 1 })
                / (&*HALF_PI * 2);
            let rest = Self::new(fixed - &count * &*HALF_PI, -PI_BITS);
            (count, rest)
        };
        let quadrant = u32::try_from((count + turns) & BigInt::from(3)).expect("it has two bits");
        let (first, degree) =
            if quadrant % 2 == 0 { (rest.clone(), 1.0) } else { (1.0.into(), 0.0) };
        let square = -(&rest * &rest);
        let sum = first.series(
            |term, n| term * &square / ((2.0 * n + degree) * (2.0 * n + degree - 1.0)),
            |_| 1.0,
        );
        if quadrant < 2 { sum } else { -sum }
    }

    pub fn sin(&self) -> Self {
        self.sine_after(0)
    }

    pub fn cos(&self) -> Self {
        self.sine_after(1)
    }

    pub fn sinh(&self) -> Self {
        (self.expm1() - (-self).expm1()) * 0.5
    }

    pub fn cosh(&self) -> Self {
        (self.exp() + (-self).exp()) * 0.5
    }

    pub fn hypot(&self, other: &Self) -> Self {
        (self * self + other * other).sqrt()
    }

    pub fn atan(&self) -> Self {
        if self.order() < -3 {
            self.odd_series(-1.0)
        } else {
            (self / (self.hypot(&1.0.into()) + 1.0)).atan() * 2.0
        }
    }

    /// The angle of the point `(x, self)`, where a zero counts as positive.
    pub fn atan2(&self, x: &Self) -> Self {
        let half_turn = if self.is_negative() { -Self::pi() } else { Self::pi() };
        match () {
            () if x.is_zero() => half_turn * 0.5,
            () if x.is_negative() => (self / x).atan() + half_turn,
            () => (self / x).atan(),
        }
    }

    pub fn erf(&self) -> Self {
        if self.order() > 3 {
            return (Self::from(1.0) - self.abs().erfc())
                * if self.is_negative() { -1.0 } else { 1.0 };
        }
        let square = self * self;
        let sum = self.series(|term, n| term * &square / (n + 0.5), |_| 1.0);
        sum * (-square).exp() * 2.0 / Self::pi().sqrt()
    }

    /// From 8 on it is Laplace's continued fraction.
    pub fn erfc(&self) -> Self {
        if self.order() <= 3 || self.is_negative() {
            return Self::from(1.0) - self.erf();
        }
        let fraction = (1..120)
            .rev()
            .fold(self.clone(), |tail, n| self + Self::from(f64::from(n) / 2.0) / tail);
        (-(self * self)).exp() / Self::pi().sqrt() / fraction
    }

    fn sum(&self, other: &Self) -> Self {
        if self.is_zero() || other.is_zero() {
            return if self.is_zero() { other } else { self }.clone();
        }
        let last =
            self.exponent.min(other.exponent).max(self.order().max(other.order()) - 2 * PRECISION);
        Self::new(
            shifted(&self.significand, self.exponent - last)
                + shifted(&other.significand, other.exponent - last),
            last,
        )
    }

    fn difference(&self, other: &Self) -> Self {
        self.sum(&-other)
    }

    fn product(&self, other: &Self) -> Self {
        Self::new(&self.significand * &other.significand, self.exponent + other.exponent)
    }

    fn quotient(&self, other: &Self) -> Self {
        let shift = PRECISION + other.significand.bits() as i64 - self.significand.bits() as i64;
        Self::new(
            (&self.significand << shift) / &other.significand,
            self.exponent - shift - other.exponent,
        )
    }
}

impl Neg for &Big {
    type Output = Big;

    fn neg(self) -> Big {
        -self.clone()
    }
}

impl Neg for Big {
    type Output = Self;

    fn neg(self) -> Self {
        Self { significand: -self.significand, ..self }
    }
}

/// Each operator, with either side owned or borrowed, or an `f64` on the right.
macro_rules! operators {
    ($($trait:ident $method:ident $work:ident),*) => {$(
        operators!($trait $method $work: Big, Big, |b| &b);
        operators!($trait $method $work: Big, &Big, |b| b);
        operators!($trait $method $work: Big, f64, |b| &b.into());
        operators!($trait $method $work: &Big, Big, |b| &b);
        operators!($trait $method $work: &Big, &Big, |b| b);
        operators!($trait $method $work: &Big, f64, |b| &b.into());
    )*};
    ($trait:ident $method:ident $work:ident: $left:ty, $right:ty, |$other:ident| $borrowed:expr) => {
        impl $trait<$right> for $left {
            type Output = Big;

            fn $method(self, $other: $right) -> Big {
                self.$work($borrowed)
            }
        }
    };
}

operators!(Add add sum, Sub sub difference, Mul mul product, Div div quotient);
