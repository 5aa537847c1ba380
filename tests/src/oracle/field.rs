//! The steps that the recipes of linear algebra are made of, for each float type.

use bytemuck::Pod;
use isobit::DType;

use super::{canonical, canonical_f64};

/// A float, or a real part and an imaginary one.
pub trait Field: Pod + Default {
    const DTYPE: DType;
    /// The distance from 1 to the next number.
    const EPSILON: f64;

    /// The nearest number. A real type drops the imaginary part.
    fn of_parts(parts: [f64; 2]) -> Self;
    fn parts(self) -> [f64; 2];
    /// This and `l * u`, by `fma`.
    fn with_term(self, l: Self, u: Self) -> Self;
    fn times(self, other: Self) -> Self;
    /// For complex numbers this is the operator's recipe only far from the ends of the range, where its scaling by
    /// powers of two changes no bit.
    fn over(self, divisor: Self) -> Self;

    /// `change` of each part. An `f64` has enough bits for one step on `f32`s to round as it does in their own type.
    fn each(self, change: impl Fn(f64) -> f64) -> Self {
        Self::of_parts(self.parts().map(change))
    }

    fn plus(self, other: Self) -> Self {
        let ([a, b], [c, d]) = (self.parts(), other.parts());
        Self::of_parts([a + c, b + d])
    }

    fn negated(self) -> Self {
        self.each(|part| -part)
    }

    fn conj(self) -> Self {
        let [real, imag] = self.parts();
        Self::of_parts([real, -imag])
    }

    /// What LU compares to choose a pivot.
    fn size(self) -> f64 {
        let [real, imag] = self.parts();
        Self::of_parts([real.abs() + imag.abs(), 0.0]).parts()[0]
    }
}

macro_rules! fields {
    ($($type:ty, $canonical:ident, $real:ident, $complex:ident;)*) => {$(
        impl Field for $type {
            const DTYPE: DType = DType::$real;
            const EPSILON: f64 = <$type>::EPSILON as f64;

            fn of_parts([real, _]: [f64; 2]) -> Self {
                $canonical(real as Self)
            }

            fn parts(self) -> [f64; 2] {
                [self.into(), 0.0]
            }

            fn with_term(self, l: Self, u: Self) -> Self {
                l.mul_add(u, self)
            }

            fn times(self, other: Self) -> Self {
                self * other
            }

            fn over(self, divisor: Self) -> Self {
                self / divisor
            }
        }

        impl Field for [$type; 2] {
            const DTYPE: DType = DType::$complex;
            const EPSILON: f64 = <$type>::EPSILON as f64;

            fn of_parts(parts: [f64; 2]) -> Self {
                parts.map(|part| $canonical(part as $type))
            }

            fn parts(self) -> [f64; 2] {
                self.map(f64::from)
            }

            fn with_term(self, [a, b]: Self, [c, d]: Self) -> Self {
                [b.mul_add(-d, a.mul_add(c, self[0])), b.mul_add(c, a.mul_add(d, self[1]))]
            }

            fn times(self, [c, d]: Self) -> Self {
                [self[0] * c - self[1] * d, self[0] * d + self[1] * c]
            }

            fn over(self, [c, d]: Self) -> Self {
                let ([a, b], square) = (self, c.mul_add(c, d * d));
                [a.mul_add(c, b * d) / square, b.mul_add(c, -(a * d)) / square]
            }
        }
    )*};
}

fields! {
    f32, canonical, F32, Complex32;
    f64, canonical_f64, F64, Complex64;
}
