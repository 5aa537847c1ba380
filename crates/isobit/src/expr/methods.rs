//! The elementwise functions. Each is written once, for both [`Expr`] and [`Array`].

use std::f64::consts::PI;

use isobit_core::Result;
use isobit_core::recipe::{self, Rounding, SIGN};
use isobit_core::trace::Wide;

use super::order::{self, End};
use super::{Expr, arithmetic, cast};
use crate::elementwise::{IntoArgument, apply};
use crate::{Array, Complex32, Element, Number, Operand, Ordered, Real};

/// An entry is a function on words, then an example: the input, the arguments and the result.
macro_rules! functions {
    ($(impl $generics:tt $type:ty { $($entries:tt)* })*) => {
        $(functions!(@each $generics $type { $($entries)* });)*
    };
    (@each $generics:tt $type:ty { $(
        $(#[$doc:meta])*
        fn $name:ident $([$extra:ident])? ($x:ident $(, $arg:ident: $arg_type:ty)*) -> $out:ty = $body:expr;
        $input:literal, $call:literal => $output:literal
    )* }) => {$(
        functions!(@impl $generics Expr<$type> {
            $(#[$doc])*
            pub fn $name $(<$extra: Element>)? (self $(, $arg: impl Into<Expr<$arg_type>>)*) -> Expr<$out> {
                let $x = self.value;
                $(let $arg = $arg.into().value;)*
                Expr::new($body)
            }
        });
        functions!(@impl $generics Array<$type> {
            $(#[$doc])*
            #[doc = example!(
                concat!("let a = device.array(&", $input, ")?;"),
                concat!("assert_eq!(a.", stringify!($name), $call, "?.to_vec()?, ", $output, ");")
            )]
            pub fn $name $(<$extra: Element>)? (&self $(, $arg: impl Operand<$arg_type>)*) -> Result<Array<$out>> {
                apply(stringify!($name), [self.argument() $(, $arg.argument())*], |[x $(, $arg)*]| {
                    Expr::<$type>::new(x).$name($(Expr::<$arg_type>::new($arg)),*)
                })
            }
        });
    )*};
    (@impl [$($generics:tt)*] $type:ty { $($method:tt)* }) => {
        impl<$($generics)*> $type { $($method)* }
    };
}

functions! {
    impl [T: Element] T {
        /// Converts as Rust's `as` does. A complex number gives its real part, and anything but
        /// zero gives `true`.
        fn cast[U](x) -> U = cast(x, T::DTYPE, U::DTYPE);
        "[-1.5f32, 300.0]", "::<u8>()" => "[0, 255]"
        /// `==`. A NaN equals nothing, and the two zeros are equal.
        fn equal(x, other: T) -> bool = order::equal(x, other, T::DTYPE);
        "[1, 2]", "(2)" => "[false, true]"
        /// `!=`.
        fn not_equal(x, other: T) -> bool = order::equal(x, other, T::DTYPE) ^ 1;
        "[1, 2]", "(2)" => "[true, false]"
        /// Whether it is, or has a part that is, a NaN.
        fn is_nan(x) -> bool = order::is_nan(x, T::DTYPE);
        "[1.0, f32::NAN]", "()" => "[false, true]"
        /// Whether it is, or has a part that is, infinite.
        fn is_infinite(x) -> bool = order::is_infinite(x, T::DTYPE);
        "[1.0, f32::INFINITY]", "()" => "[false, true]"
        /// Whether it is neither infinite nor a NaN.
        fn is_finite(x) -> bool = (order::is_nan(x, T::DTYPE) | order::is_infinite(x, T::DTYPE)) ^ 1;
        "[1.0, f32::NAN]", "()" => "[true, false]"
    }
    impl [] bool {
        /// `then` where this is true, and `otherwise` elsewhere: NumPy's `where`.
        fn select[U](x, then: U, otherwise: U) -> U = Wide::select(x.low, then, otherwise);
        "[true, false]", "(&device.array(&[1, 2])?, 9)" => "[1, 9]"
    }
    impl [T: Ordered] T {
        /// `<`.
        fn less(x, other: T) -> bool = order::less(x, other, T::DTYPE);
        "[1, 2]", "(2)" => "[true, false]"
        /// `<=`.
        fn less_equal(x, other: T) -> bool = order::less_or_equal(x, other, T::DTYPE);
        "[2, 3]", "(2)" => "[true, false]"
        /// `>`.
        fn greater(x, other: T) -> bool = order::less(other, x, T::DTYPE);
        "[2, 3]", "(2)" => "[false, true]"
        /// `>=`.
        fn greater_equal(x, other: T) -> bool = order::less_or_equal(other, x, T::DTYPE);
        "[1, 2]", "(2)" => "[false, true]"
        /// The smaller of the two. NaN wins, and -0 is below +0.
        fn minimum(x, other: T) -> T = order::extreme(x, other, T::DTYPE, End::Low);
        "[1, 5]", "(3)" => "[1, 3]"
        /// The larger of the two. NaN wins, and -0 is below +0.
        fn maximum(x, other: T) -> T = order::extreme(x, other, T::DTYPE, End::High);
        "[1, 5]", "(3)" => "[3, 5]"
        /// `maximum(low)`, then `minimum(high)`.
        fn clamp(x, low: T, high: T) -> T =
            order::extreme(order::extreme(x, low, T::DTYPE, End::High), high, T::DTYPE, End::Low);
        "[1, 3, 5]", "(2, 4)" => "[2, 3, 4]"
    }
    impl [T: Number] T {
        /// The absolute value. An integer's wraps, and a complex number's is `hypot` of its parts.
        fn abs(x) -> T::Magnitude = arithmetic::abs(x, T::DTYPE);
        "[Complex32::new(3.0, -4.0)]", "()" => "[5.0]"
    }
    impl [T: Real] T {
        /// -1, 0 or 1. Both zeros give +0, and a NaN gives NaN.
        fn sign(x) -> T = arithmetic::sign(x, T::DTYPE);
        "[-7, 0, 7]", "()" => "[-1, 0, 1]"
    }
    impl [] f32 {
        /// Rounds down.
        fn floor(x) -> f32 = recipe::round(x.low, Rounding::Floor);
        "[-1.5f32, 1.5]", "()" => "[-2.0, 1.0]"
        /// Rounds up.
        fn ceil(x) -> f32 = recipe::round(x.low, Rounding::Ceil);
        "[-1.5f32, 1.5]", "()" => "[-1.0, 2.0]"
        /// Rounds towards zero.
        fn trunc(x) -> f32 = recipe::round(x.low, Rounding::Trunc);
        "[-1.5f32, 1.5]", "()" => "[-1.0, 1.0]"
        /// Rounds to the nearest whole number, with ties to even as in NumPy.
        fn round(x) -> f32 = recipe::round(x.low, Rounding::TiesEven);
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
        /// This to a whole power, within 1 ULP.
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
    impl [] Complex32 {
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
