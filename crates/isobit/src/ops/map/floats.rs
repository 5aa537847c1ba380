//! The elementwise functions of floats.

use isobit_core::ir::{Function, Rounding};

use super::complex::steps as of_complex;
use crate::element::Class;
use crate::expr::{Value, real};

functions! {
    impl Float F in Class::FLOAT => {
        /// Rounds down.
        fn floor(x) -> F = x.round(Rounding::Floor);
        "[-1.5f32, 1.5]", "()" => "[-2.0, 1.0]"
        /// Rounds up.
        fn ceil(x) -> F = x.round(Rounding::Ceil);
        "[-1.5f32, 1.5]", "()" => "[-1.0, 2.0]"
        /// Rounds towards zero.
        fn trunc(x) -> F = x.round(Rounding::Trunc);
        "[-1.5f32, 1.5]", "()" => "[-1.0, 1.0]"
        /// Rounds to the nearest whole number, with ties to even as in NumPy.
        fn round(x) -> F = x.round(Rounding::TiesEven);
        "[1.5f32, 2.5]", "()" => "[2.0, 2.0]"
        /// `self * factor + term`, rounded once.
        fn fma(x, factor: F, term: F) -> F = x.fma(factor, term);
        "[2.0f32]", "(3.0, 1.0)" => "[7.0]"
        /// The square root, correctly rounded.
        fn sqrt(x) -> F = x.sqrt(), or of_complex::sqrt;
        "[9.0f32]", "()" => "[3.0]"
        /// The sine, correctly rounded.
        fn sin(x) -> F = x.call(Function::Sin), or of_complex::sin;
        "[33554432.0f32]", "()" => "[-0.9765173]"
        /// The cosine, correctly rounded.
        fn cos(x) -> F = x.call(Function::Cos), or of_complex::cos;
        "[33554432.0f32]", "()" => "[-0.21543904]"
        /// `e` to this power, correctly rounded.
        fn exp(x) -> F = x.call(Function::Exp), or of_complex::exp;
        "[1.0f32]", "()" => "[std::f32::consts::E]"
        /// The natural logarithm, correctly rounded.
        fn log(x) -> F = x.call(Function::Log), or of_complex::log;
        "[2.0f32]", "()" => "[std::f32::consts::LN_2]"
        /// The hyperbolic tangent, within 1 ULP.
        fn tanh(x) -> F = x.call(Function::Tanh), or of_complex::tanh;
        "[0.0f32, 20.0]", "()" => "[0.0, 1.0]"
        /// The tangent, correctly rounded in `f32` and within 1 ULP in `f64`.
        fn tan(x) -> F = x.call(Function::Tan), or of_complex::tan;
        "[std::f32::consts::FRAC_PI_4]", "()" => "[1.0]"
        /// The inverse sine, correctly rounded in `f32` and within 1 ULP in `f64`.
        fn asin(x) -> F = x.call(Function::Asin), or of_complex::asin;
        "[1.0f32]", "()" => "[std::f32::consts::FRAC_PI_2]"
        /// The inverse cosine, correctly rounded in `f32` and within 1 ULP in `f64`.
        fn acos(x) -> F = x.call(Function::Acos), or of_complex::acos;
        "[-1.0f32]", "()" => "[std::f32::consts::PI]"
        /// The inverse tangent, correctly rounded in `f32` and within 1 ULP in `f64`.
        fn atan(x) -> F = x.call(Function::Atan), or of_complex::atan;
        "[1.0f32]", "()" => "[std::f32::consts::FRAC_PI_4]"
        /// The hyperbolic sine, correctly rounded in `f32` and within 1 ULP in `f64`.
        fn sinh(x) -> F = x.call(Function::Sinh), or of_complex::sinh;
        "[std::f32::consts::LN_2]", "()" => "[0.75]"
        /// The hyperbolic cosine, correctly rounded in `f32` and within 1 ULP in `f64`.
        fn cosh(x) -> F = x.call(Function::Cosh), or of_complex::cosh;
        "[std::f32::consts::LN_2]", "()" => "[1.25]"
        /// The inverse of `sinh`, correctly rounded in `f32` and within 1 ULP in `f64`.
        fn asinh(x) -> F = x.call(Function::Asinh), or of_complex::asinh;
        "[0.75f32]", "()" => "[std::f32::consts::LN_2]"
        /// The inverse of `cosh`, correctly rounded in `f32` and within 1 ULP in `f64`.
        fn acosh(x) -> F = x.call(Function::Acosh), or of_complex::acosh;
        "[1.25f32]", "()" => "[std::f32::consts::LN_2]"
        /// The inverse of `tanh`, correctly rounded in `f32` and within 1 ULP in `f64`.
        fn atanh(x) -> F = x.call(Function::Atanh), or of_complex::atanh;
        "[0.0f32, 1.0]", "()" => "[0.0, f32::INFINITY]"
        /// 2 to this power, correctly rounded in `f32` and within 1 ULP in `f64`.
        fn exp2(x) -> F = x.call(Function::Exp2);
        "[0.5f32]", "()" => "[std::f32::consts::SQRT_2]"
        /// `exp(self) - 1`, correctly rounded in `f32` and within 1 ULP in `f64`.
        fn expm1(x) -> F = x.call(Function::Expm1), or of_complex::expm1;
        "[1e-20f32]", "()" => "[1e-20]"
        /// The logarithm to base 2, correctly rounded in `f32` and within 1 ULP in `f64`.
        fn log2(x) -> F = x.call(Function::Log2), or of_complex::log2;
        "[8.0f32]", "()" => "[3.0]"
        /// The logarithm to base 10, correctly rounded in `f32` and within 1 ULP in `f64`.
        fn log10(x) -> F = x.call(Function::Log10), or of_complex::log10;
        "[1000.0f32]", "()" => "[3.0]"
        /// `log(1 + self)`, correctly rounded in `f32` and within 1 ULP in `f64`.
        fn log1p(x) -> F = x.call(Function::Log1p), or of_complex::log1p;
        "[1e-20f32]", "()" => "[1e-20]"
        /// The cube root, correctly rounded in `f32` and within 1 ULP in `f64`.
        fn cbrt(x) -> F = x.call(Function::Cbrt);
        "[-27.0f32]", "()" => "[-3.0]"
        /// The error function, correctly rounded in `f32` and within 1 ULP in `f64`.
        fn erf(x) -> F = x.call(Function::Erf);
        "[0.5f32]", "()" => "[0.5204999]"
        /// `1 - erf(self)`, correctly rounded in `f32` and within 1 ULP in `f64`.
        fn erfc(x) -> F = x.call(Function::Erfc);
        "[5.0f32]", "()" => "[1.5374598e-12]"
        /// The angle of the point `(x, self)`, within 1 ULP.
        fn atan2(y, x: F) -> F = y.atan2(x);
        "[0.0f32]", "(-1.0)" => "[std::f32::consts::PI]"
        /// `sqrt(self^2 + other^2)`, within 1 ULP and with no overflow on the way.
        fn hypot(x, other: F) -> F = x.hypot(other);
        "[3.0f32]", "(4.0)" => "[5.0]"
        /// This to a power, within 1 ULP.
        fn pow(x, exponent: F) -> F = x.call_with(Function::Pow, exponent), or of_complex::pow;
        "[-3.0f32]", "(5.0)" => "[-243.0]"
        /// This to a whole power, within 1 ULP. A scalar exponent of 2 is the fastest, and in `f32` any from 0 to 7.
        fn powi(x, exponent: i32) -> F = x.powi(exponent);
        "[-0.5f32]", "(-3)" => "[-8.0]"
        /// Radians as degrees, within 1 ULP.
        fn to_degrees(x) -> F = x.times(real::DEGREES_PER_RADIAN);
        "[std::f32::consts::PI]", "()" => "[180.0]"
        /// Degrees as radians, within 1 ULP.
        fn to_radians(x) -> F = x.times(real::RADIANS_PER_DEGREE);
        "[180.0f32]", "()" => "[std::f32::consts::PI]"
        /// The complex number with this real part.
        fn complex(x, imag: F) -> Complex = Value::complex(x, imag);
        "[1.0f32]", "(2.0)" => "[Complex32::new(1.0, 2.0)]"
        /// This size, with the sign bit of `sign`.
        fn copysign(x, sign: F) -> F = x.copysign(sign);
        "[1.0f32, -2.0]", "(-0.0)" => "[-1.0, -2.0]"
        /// Whether the sign bit is set, as it is in -0.
        fn signbit(x) -> bool = x.signbit();
        "[0.0f32, -0.0]", "()" => "[false, true]"
        /// The next float on the side of `goal`, or `goal` if the two are equal.
        fn nextafter(x, goal: F) -> F = real::nextafter(x, goal);
        "[1.0f32]", "(2.0)" => "[1.0 + f32::EPSILON]"
        /// `log(exp(self) + exp(other))`, with no overflow on the way.
        fn logaddexp(x, other: F) -> F = real::logaddexp(x, other);
        "[1000.0f32]", "(0.0)" => "[1000.0]"
        /// `1 / (1 + exp(-self))`, with no overflow on the way.
        fn sigmoid(x) -> F = real::sigmoid(x);
        "[0.0f32, -1000.0]", "()" => "[0.5, 0.0]"
        /// This times the normal distribution's probability of lying below it: the GELU, and not its `tanh` estimate.
        fn gelu(x) -> F = real::gelu(x);
        "[0.0f32, 10.0]", "()" => "[0.0, 10.0]"
    }
}
