//! The elementwise functions that integers have too, and the parts of complex numbers.

use crate::element::Class;
use crate::expr::{arithmetic, complex, integer};

functions! {
    impl Element T in Class::Element => {
        /// `==`. A NaN equals nothing, and the two zeros are equal.
        fn equal(x, other: T) -> bool = x.equal(other);
        "[1, 2]", "(2)" => "[false, true]"
        /// `!=`.
        fn not_equal(x, other: T) -> bool = x.equal(other) ^ 1;
        "[1, 2]", "(2)" => "[true, false]"
        /// Whether it is, or has a part that is, a NaN.
        fn is_nan(x) -> bool = x.is_nan();
        "[1.0, f32::NAN]", "()" => "[false, true]"
        /// Whether it is, or has a part that is, infinite.
        fn is_infinite(x) -> bool = x.is_infinite();
        "[1.0, f32::INFINITY]", "()" => "[false, true]"
        /// Whether it is neither infinite nor a NaN.
        fn is_finite(x) -> bool = x.is_finite();
        "[1.0, f32::NAN]", "()" => "[true, false]"
    }
    impl Ordered T in Class::Ordered => {
        /// `<`.
        fn less(x, other: T) -> bool = x.less(other);
        "[1, 2]", "(2)" => "[true, false]"
        /// `<=`.
        fn less_equal(x, other: T) -> bool = x.less_equal(other);
        "[2, 3]", "(2)" => "[true, false]"
        /// `>`.
        fn greater(x, other: T) -> bool = x.greater(other);
        "[2, 3]", "(2)" => "[false, true]"
        /// `>=`.
        fn greater_equal(x, other: T) -> bool = other.less_equal(x);
        "[1, 2]", "(2)" => "[false, true]"
        /// The smaller of the two. NaN wins, and -0 is below +0.
        fn minimum(x, other: T) -> T = x.minimum(other);
        "[1, 5]", "(3)" => "[1, 3]"
        /// The larger of the two. NaN wins, and -0 is below +0.
        fn maximum(x, other: T) -> T = x.maximum(other);
        "[1, 5]", "(3)" => "[3, 5]"
        /// `maximum(low)`, then `minimum(high)`.
        fn clamp(x, low: T, high: T) -> T = x.maximum(low).minimum(high);
        "[1, 3, 5]", "(2, 4)" => "[2, 3, 4]"
    }
    impl Number T in Class::Number => {
        /// The absolute value. An integer's wraps, and a complex number's is `hypot` of its parts.
        fn abs(x) -> Magnitude = arithmetic::abs(x);
        "[Complex32::new(3.0, -4.0)]", "()" => "[5.0]"
    }
    impl Real T in Class::Real => {
        /// -1, 0 or 1. Both zeros give +0, and a NaN gives NaN.
        fn sign(x) -> T = arithmetic::sign(x);
        "[-7, 0, 7]", "()" => "[-1, 0, 1]"
        /// The quotient rounded down: NumPy's `//`. An integer over 0 gives 0.
        fn floor_divide(x, divisor: T) -> T = arithmetic::divmod(x, divisor)[0];
        "[7, -7]", "(2)" => "[3, -4]"
        /// What [`floor_divide`](Self::floor_divide) leaves, with the divisor's sign: NumPy's `%`.
        fn remainder(x, divisor: T) -> T = arithmetic::divmod(x, divisor)[1];
        "[7.5f32, -7.5]", "(2.0)" => "[1.5, 0.5]"
    }
    impl Integer T in Class::Integer => {
        /// This to a power, which wraps. A negative one gives 0, unless this is 1 or -1.
        fn wrapping_pow(x, exponent: T) -> T = integer::pow(x, exponent);
        "[2, -3]", "(3)" => "[8, -27]"
    }
    impl Float Complex in Class::COMPLEX => {
        /// The real part.
        fn real(z) -> F = z.parts()[0];
        "[Complex32::new(1.0, 2.0)]", "()" => "[1.0]"
        /// The imaginary part.
        fn imag(z) -> F = z.parts()[1];
        "[Complex32::new(1.0, 2.0)]", "()" => "[2.0]"
        /// The conjugate.
        fn conj(z) -> Complex = complex::conj(z);
        "[Complex32::new(1.0, 2.0)]", "()" => "[Complex32::new(1.0, -2.0)]"
        /// The angle, in radians: `imag.atan2(real)`.
        fn angle(z) -> F = z.parts()[1].atan2(z.parts()[0]);
        "[Complex32::new(-1.0, 0.0)]", "()" => "[std::f32::consts::PI]"
    }
}
