//! Correctly rounded functions: the host's `f64` function decides where it is far from a rounding
//! boundary, and a series of 1074-bit numbers elsewhere.

use std::sync::LazyLock;

use isobit::Array;
use num_bigint::BigInt;

use super::canonical;
use super::exact::{POINT, fixed, round};

#[derive(Clone, Copy, Debug)]
pub enum Function {
    Sqrt,
    Sin,
    Cos,
    Exp,
    Log,
}

fn one() -> BigInt {
    BigInt::from(1) << POINT
}

/// The sum of `sign^k x^(2k+1) / (2k+1)`: atanh for a sign of 1, and atan for -1.
fn odd_series(x: BigInt, sign: i32) -> BigInt {
    let (square, mut power, mut sum, mut n) = (&x * &x * sign / one(), x, BigInt::ZERO, 1);
    while power != BigInt::ZERO {
        sum += &power / n;
        (power, n) = (power * &square / one(), n + 2);
    }
    sum
}

/// The sum of `signs[n % 4] x^n / n!`.
fn taylor(x: &BigInt, signs: [i32; 4]) -> BigInt {
    let (mut term, mut sum, mut n) = (one(), BigInt::ZERO, 0);
    while term != BigInt::ZERO {
        sum += &term * signs[n % 4];
        n += 1;
        term = term * x / one() / n;
    }
    sum
}

static TWO_PI: LazyLock<BigInt> =
    LazyLock::new(|| odd_series(one() / 5, -1) * 32 - odd_series(one() / 239, -1) * 8);
static LOG_2: LazyLock<BigInt> = LazyLock::new(|| odd_series(one() / 3, 1) * 2);

impl Function {
    pub const ALL: [Self; 5] = [Self::Sqrt, Self::Sin, Self::Cos, Self::Exp, Self::Log];

    pub fn on_device(self, x: &Array<f32>) -> isobit::Result<Array<f32>> {
        [Array::sqrt, Array::sin, Array::cos, Array::exp, Array::log][self as usize](x)
    }

    /// The result, if it is the same for any value within 2^-44 of the host's: 256 `f64` ULPs.
    fn quick(self, x: f32) -> Option<f32> {
        let y = [f64::sqrt, f64::sin, f64::cos, f64::exp, f64::ln][self as usize](x.into());
        let margin = 1.0 / (1u64 << 44) as f64;
        let [low, high] = [1.0 - margin, 1.0 + margin].map(|factor| canonical((y * factor) as f32));
        (low.to_bits() == high.to_bits()).then_some(low)
    }

    fn precise(self, x: f32) -> f32 {
        let x = fixed(x.into());
        let y = match self {
            Self::Sqrt => (x << POINT).sqrt(),
            Self::Sin => taylor(&(x % &*TWO_PI), [0, 1, 0, -1]),
            Self::Cos => taylor(&(x % &*TWO_PI), [1, 0, -1, 0]),
            Self::Exp => taylor(&x, [1; 4]),
            Self::Log => {
                let base = BigInt::from(1) << (x.bits() - 1);
                odd_series(((&x - &base) << POINT) / (&x + &base), 1) * 2
                    + &*LOG_2 * (x.bits() as i64 - 1 - POINT as i64)
            }
        };
        round(&y, 1, 24, -149) as f32
    }

    pub fn rounded(self, x: f32) -> f32 {
        self.quick(x).unwrap_or_else(|| self.precise(x))
    }
}

/// Whether `got` is within one ULP of `exact`, and has its sign. Zeros, infinities and NaNs that
/// are exact must be met exactly.
pub fn within_one_ulp(got: f32, exact: f64) -> bool {
    let nearest = canonical(exact as f32);
    let neighbour =
        if f64::from(nearest) < exact { nearest.next_up() } else { nearest.next_down() };
    got.to_bits() == nearest.to_bits()
        || (!exact.is_nan() && f64::from(nearest) != exact && got.to_bits() == neighbour.to_bits())
}

/// How far `got` is from `exact`, in ULPs of the larger of `exact` and `size`. Infinities and NaNs must
/// be met exactly.
pub fn ulps(got: f32, exact: f64, size: f64) -> f64 {
    let nearest = canonical(exact as f32);
    if !nearest.is_finite() || !got.is_finite() {
        return if got.to_bits() == nearest.to_bits() { 0.0 } else { f64::INFINITY };
    }
    let size = exact.abs().max(size).clamp(f32::MIN_POSITIVE.into(), f32::MAX.into());
    let power = f64::from_bits(size.to_bits() & 0x7FF << 52);
    (f64::from(got) - exact).abs() / (power * f64::from(f32::EPSILON))
}

/// Fails unless the series agree with the host's functions, away from rounding boundaries.
pub fn check_series() {
    for function in Function::ALL {
        for x in [1e-30, 0.3, 1.0, 2.5, 80.0] {
            assert_eq!(Some(function.precise(x)), function.quick(x), "{function:?} of {x}");
        }
    }
    assert_eq!(Some(Function::Sin.precise(-3e38)), Function::Sin.quick(-3e38));
}
