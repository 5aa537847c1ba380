//! The real functions of one argument, each by three means: isobit's, libm's and a series.

use isobit::AnyArray;

use super::precise::Big;
use super::{canonical, canonical_f64};

pub struct Real {
    pub name: &'static str,
    pub on_device: fn(&AnyArray) -> isobit::Result<AnyArray>,
    /// It is within a few ULPs, and has the special values.
    rough: fn(f64) -> f64,
    series: fn(&Big) -> Big,
}

mod rough {
    pub use libm::*;

    /// libm gives a number for some negative arguments.
    pub fn acosh(x: f64) -> f64 {
        if x < 1.0 { f64::NAN } else { libm::acosh(x) }
    }
}

macro_rules! table {
    ($($name:ident = |$x:ident| $series:expr;)*) => {
        [$(Real { name: stringify!($name), on_device: AnyArray::$name, rough: rough::$name, series: |$x| $series }),*]
    };
}

/// `sqrt(1 - x^2)`.
fn cosine_of(x: &Big) -> Big {
    (-((x - 1.0) * (x + 1.0))).sqrt()
}

/// `value` with the sign of `x`.
fn signed(x: &Big, value: Big) -> Big {
    if x.is_negative() { -value } else { value }
}

/// The functions that are correctly rounded in `f64` too.
pub static ROUNDED_IN_F64: [Real; 4] = table! {
    exp = |x| x.exp();
    log = |x| x.log();
    sin = |x| x.sin();
    cos = |x| x.cos();
};

/// Those that are correctly rounded only in `f32`.
pub static ROUNDED_IN_F32: [Real; 17] = table! {
    tan = |x| x.sin() / x.cos();
    asin = |x| x.atan2(&cosine_of(x));
    acos = |x| cosine_of(x).atan2(x);
    atan = |x| x.atan();
    sinh = |x| x.sinh();
    cosh = |x| x.cosh();
    asinh = |x| signed(x, (x.abs() + x * x / (x.hypot(&1.0.into()) + 1.0)).log1p());
    acosh = |x| (x + (x * x - 1.0).sqrt()).log();
    atanh = |x| (x.log1p() - (-x).log1p()) * 0.5;
    exp2 = |x| (x * Big::log_2()).exp();
    expm1 = |x| x.expm1();
    log2 = |x| x.log() / Big::log_2();
    log10 = |x| x.log() / Big::from(10.0).log();
    log1p = |x| x.log1p();
    cbrt = |x| signed(x, (x.abs().log() / 3.0).exp());
    erf = |x| x.erf();
    erfc = |x| x.erfc();
};

pub static TANH: [Real; 1] = table! {
    tanh = |x| x.sinh() / x.cosh();
};

impl Real {
    /// The exact value, or else the result where the argument is a zero, an infinity, a pole or out of the domain.
    pub fn exact(&self, x: f64) -> Result<Big, f64> {
        let rough = canonical_f64((self.rough)(x));
        let is_pole = rough.is_infinite() && x.abs() == 1.0;
        let is_special = x == 0.0 || !x.is_finite() || rough.is_nan() || is_pole;
        if is_special { Err(rough) } else { Ok((self.series)(&x.into())) }
    }

    pub fn rounded_f64(&self, x: f64) -> f64 {
        self.exact(x).map_or_else(|special| special, |exact| exact.to_f64())
    }

    /// libm decides, if any value within 2^-44 of its own rounds alike: 256 `f64` ULPs.
    pub fn rounded_f32(&self, x: f32) -> f32 {
        let (rough, margin) = ((self.rough)(x.into()), 1.0 / (1u64 << 44) as f64);
        let [low, high] =
            [1.0 - margin, 1.0 + margin].map(|factor| canonical((rough * factor) as f32));
        if low.to_bits() == high.to_bits() {
            low
        } else {
            (self.series)(&f64::from(x).into()).rounded(24, -149) as f32
        }
    }

    /// Fails unless the series and libm agree at `x`.
    pub fn check_series(&self, x: f64) {
        let (rough, error) = (
            (self.rough)(x),
            self.exact(x).map_or(0.0, |exact| ulps((self.rough)(x), &exact, F64)),
        );
        assert!(
            error < 4.0,
            "libm's {} of {x:e}, {rough:e}, is {error} ULPs from the series",
            self.name
        );
    }
}

/// A float type's precision, and the exponent of its least subnormal.
pub type Format = (i64, i64);
pub const F32: Format = (24, -149);
pub const F64: Format = (53, -1074);

/// How far `got` is from `exact`, in ULPs of that. An overflow must be met exactly, and a zero must have its sign.
pub fn ulps(got: f64, exact: &Big, (precision, finest): Format) -> f64 {
    let nearest = exact.rounded(precision, finest);
    let nearest = if precision == F32.0 { f64::from(nearest as f32) } else { nearest };
    if !nearest.is_finite()
        || !got.is_finite()
        || got.is_sign_negative() != nearest.is_sign_negative()
    {
        return if got.to_bits() == nearest.to_bits() { 0.0 } else { f64::INFINITY };
    }
    let last = (exact.order() - precision).max(finest);
    (exact - got).abs().times_two_to(-last).to_f64()
}
