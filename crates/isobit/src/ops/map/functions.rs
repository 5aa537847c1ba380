//! The elementwise functions. Each is written once, for [`Expr`], [`AnyArray`] and [`Array`].

use std::f64::consts::PI;

use isobit_core::ir::{Rounding, Typed};
use isobit_core::recipe::{self, SIGN};
use isobit_core::trace::Wide;
use isobit_core::{DType, Kind, Result};
use num_complex::Complex32;

use super::apply::apply;
use crate::array::{AnyArray, AnyOperand, Array, Operand};
use crate::element::{Class, Element, Number, Ordered, Real, require_type};
use crate::expr::order::{self, End};
use crate::expr::{Expr, arithmetic};

/// The run-time value of a type in the table below, where `$own` is that of `T`.
macro_rules! dtype {
    (T, $own:expr) => {
        $own
    };
    (Magnitude, $own:expr) => {
        if $own.kind() == Kind::Complex32 { DType::F32 } else { $own }
    };
    ($type:ident, $own:expr) => {
        $type::DTYPE
    };
}

/// The static type of a result in the table below.
macro_rules! element {
    (Magnitude) => {
        T::Magnitude
    };
    ($type:ident) => {
        $type
    };
}

/// A group names its types, their run-time class, and the variable that holds the type. An entry is a
/// function on words, then an example: the input, the arguments and the result.
macro_rules! functions {
    ($(impl $generics:tt $type:ident in $class:expr, $dtype:ident { $($entries:tt)* })*) => {
        $(functions!(@each $generics $type $class, $dtype { $($entries)* });)*
    };
    (@each $generics:tt $type:ident $class:expr, $dtype:ident { $(
        $(#[$doc:meta])*
        fn $name:ident($x:ident $(, $arg:ident: $arg_type:ident)*) -> $out:ident = $body:expr;
        $input:literal, $call:literal => $output:literal
    )* }) => {$(
        #[allow(unused_variables, reason = "a function of one type does not read it")]
        fn $name($x: Wide, $($arg: Wide,)* $dtype: DType) -> Wide {
            Wide::from($body)
        }

        functions!(@impl $generics Expr<$type> {
            $(#[$doc])*
            pub fn $name(self $(, $arg: impl Into<Expr<$arg_type>>)*) -> Expr<element!($out)> {
                Expr::new($name(self.value, $($arg.into().value,)* $type::DTYPE))
            }
        });

        impl AnyArray {
            $(#[$doc])*
            pub fn $name(&self $(, $arg: impl AnyOperand)*) -> Result<Self> {
                let op = stringify!($name);
                let own = self.of_class(op, $class)?.dtype();
                $(require_type(op, dtype!($arg_type, own), $arg.argument().dtype())?;)*
                apply(op, &[self.argument() $(, $arg.argument())*], dtype!($out, own), &|values| {
                    let &[x $(, $arg)*] = values else { unreachable!("each argument has a value") };
                    $name(x, $($arg,)* own)
                })
            }
        }

        functions!(@impl $generics Array<$type> {
            $(#[$doc])*
            #[doc = example!(
                concat!("let a = device.array(&", $input, ")?;"),
                concat!("assert_eq!(a.", stringify!($name), $call, "?.to_vec()?, ", $output, ");")
            )]
            pub fn $name(&self $(, $arg: impl Operand<$arg_type>)*) -> Result<Array<element!($out)>> {
                self.any.$name($($arg),*).map(Array::new)
            }
        });
    )*};
    (@impl [$($generics:tt)*] $type:ty { $($method:tt)* }) => {
        impl<$($generics)*> $type { $($method)* }
    };
}

functions! {
    impl [T: Element] T in Class::Element, dtype {
        /// `==`. A NaN equals nothing, and the two zeros are equal.
        fn equal(x, other: T) -> bool = order::equal(x, other, dtype);
        "[1, 2]", "(2)" => "[false, true]"
        /// `!=`.
        fn not_equal(x, other: T) -> bool = order::equal(x, other, dtype) ^ 1;
        "[1, 2]", "(2)" => "[true, false]"
        /// Whether it is, or has a part that is, a NaN.
        fn is_nan(x) -> bool = order::is_nan(x, dtype);
        "[1.0, f32::NAN]", "()" => "[false, true]"
        /// Whether it is, or has a part that is, infinite.
        fn is_infinite(x) -> bool = order::is_infinite(x, dtype);
        "[1.0, f32::INFINITY]", "()" => "[false, true]"
        /// Whether it is neither infinite nor a NaN.
        fn is_finite(x) -> bool = (order::is_nan(x, dtype) | order::is_infinite(x, dtype)) ^ 1;
        "[1.0, f32::NAN]", "()" => "[true, false]"
    }
    impl [T: Ordered] T in Class::Ordered, dtype {
        /// `<`.
        fn less(x, other: T) -> bool = order::less(x, other, dtype);
        "[1, 2]", "(2)" => "[true, false]"
        /// `<=`.
        fn less_equal(x, other: T) -> bool = order::less_or_equal(x, other, dtype);
        "[2, 3]", "(2)" => "[true, false]"
        /// `>`.
        fn greater(x, other: T) -> bool = order::less(other, x, dtype);
        "[2, 3]", "(2)" => "[false, true]"
        /// `>=`.
        fn greater_equal(x, other: T) -> bool = order::less_or_equal(other, x, dtype);
        "[1, 2]", "(2)" => "[false, true]"
        /// The smaller of the two. NaN wins, and -0 is below +0.
        fn minimum(x, other: T) -> T = order::extreme(x, other, dtype, End::Low);
        "[1, 5]", "(3)" => "[1, 3]"
        /// The larger of the two. NaN wins, and -0 is below +0.
        fn maximum(x, other: T) -> T = order::extreme(x, other, dtype, End::High);
        "[1, 5]", "(3)" => "[3, 5]"
        /// `maximum(low)`, then `minimum(high)`.
        fn clamp(x, low: T, high: T) -> T =
            order::extreme(order::extreme(x, low, dtype, End::High), high, dtype, End::Low);
        "[1, 3, 5]", "(2, 4)" => "[2, 3, 4]"
    }
    impl [T: Number] T in Class::Number, dtype {
        /// The absolute value. An integer's wraps, and a complex number's is `hypot` of its parts.
        fn abs(x) -> Magnitude = arithmetic::abs(x, dtype);
        "[Complex32::new(3.0, -4.0)]", "()" => "[5.0]"
    }
    impl [T: Real] T in Class::Real, dtype {
        /// -1, 0 or 1. Both zeros give +0, and a NaN gives NaN.
        fn sign(x) -> T = arithmetic::sign(x, dtype);
        "[-7, 0, 7]", "()" => "[-1, 0, 1]"
    }
    impl [] f32 in Class::F32, dtype {
        /// Rounds down.
        fn floor(x) -> f32 = Typed::Round(Rounding::Floor).of(&[x]);
        "[-1.5f32, 1.5]", "()" => "[-2.0, 1.0]"
        /// Rounds up.
        fn ceil(x) -> f32 = Typed::Round(Rounding::Ceil).of(&[x]);
        "[-1.5f32, 1.5]", "()" => "[-1.0, 2.0]"
        /// Rounds towards zero.
        fn trunc(x) -> f32 = Typed::Round(Rounding::Trunc).of(&[x]);
        "[-1.5f32, 1.5]", "()" => "[-1.0, 1.0]"
        /// Rounds to the nearest whole number, with ties to even as in NumPy.
        fn round(x) -> f32 = Typed::Round(Rounding::TiesEven).of(&[x]);
        "[1.5f32, 2.5]", "()" => "[2.0, 2.0]"
        /// `self * factor + term`, rounded once.
        fn fma(x, factor: f32, term: f32) -> f32 = x.low.fma(factor.low, term.low);
        "[2.0f32]", "(3.0, 1.0)" => "[7.0]"
        /// The square root, correctly rounded.
        fn sqrt(x) -> f32 = x.low.sqrt();
        "[9.0f32]", "()" => "[3.0]"
        /// The sine, correctly rounded.
        fn sin(x) -> f32 = x.low.sin();
        "[33554432.0f32]", "()" => "[-0.9765173]"
        /// The cosine, correctly rounded.
        fn cos(x) -> f32 = x.low.cos();
        "[33554432.0f32]", "()" => "[-0.21543904]"
        /// `e` to this power, correctly rounded.
        fn exp(x) -> f32 = x.low.exp();
        "[1.0f32]", "()" => "[std::f32::consts::E]"
        /// The natural logarithm, correctly rounded.
        fn log(x) -> f32 = x.low.log();
        "[2.0f32]", "()" => "[std::f32::consts::LN_2]"
        /// The hyperbolic tangent, within 1 ULP.
        fn tanh(x) -> f32 = recipe::tanh(x.low);
        "[0.0f32, 20.0]", "()" => "[0.0, 1.0]"
        /// The angle of the point `(x, self)`, within 1 ULP.
        fn atan2(y, x: f32) -> f32 = recipe::atan2(y.low, x.low);
        "[0.0f32]", "(-1.0)" => "[std::f32::consts::PI]"
        /// `sqrt(self^2 + other^2)`, within 1 ULP and with no overflow on the way.
        fn hypot(x, other: f32) -> f32 = recipe::hypot(x.low, other.low);
        "[3.0f32]", "(4.0)" => "[5.0]"
        /// This to a power, within 1 ULP.
        fn pow(x, exponent: f32) -> f32 = recipe::pow(x.low, exponent.low);
        "[-3.0f32]", "(5.0)" => "[-243.0]"
        /// This to a whole power, within 1 ULP. A scalar exponent from 0 to 7 is the fastest.
        fn powi(x, exponent: i32) -> f32 = recipe::powi(x.low, exponent.low);
        "[-0.5f32]", "(-3)" => "[-8.0]"
        /// Radians as degrees, within 1 ULP.
        fn to_degrees(x) -> f32 = arithmetic::times(x.low, 180.0 / PI);
        "[std::f32::consts::PI]", "()" => "[180.0]"
        /// Degrees as radians, within 1 ULP.
        fn to_radians(x) -> f32 = arithmetic::times(x.low, PI / 180.0);
        "[180.0f32]", "()" => "[std::f32::consts::PI]"
        /// The complex number with this real part.
        fn complex(x, imag: f32) -> Complex32 = Wide::new(x.low, imag.low);
        "[1.0f32]", "(2.0)" => "[Complex32::new(1.0, 2.0)]"
    }
    impl [] Complex32 in Class::Among(&[DType::Complex32]), dtype {
        /// The real part.
        fn real(x) -> f32 = x.low;
        "[Complex32::new(1.0, 2.0)]", "()" => "[1.0]"
        /// The imaginary part.
        fn imag(x) -> f32 = x.high;
        "[Complex32::new(1.0, 2.0)]", "()" => "[2.0]"
        /// The conjugate.
        fn conj(x) -> Complex32 = Wide::new(x.low, x.high ^ SIGN);
        "[Complex32::new(1.0, 2.0)]", "()" => "[Complex32::new(1.0, -2.0)]"
        /// The angle, in radians: `imag.atan2(real)`.
        fn angle(x) -> f32 = recipe::atan2(x.high, x.low);
        "[Complex32::new(-1.0, 0.0)]", "()" => "[std::f32::consts::PI]"
    }
}
