//! The elementary functions of complex numbers. They stand in traits because a second inherent `exp` would keep
//! programs from inferring a float from the first.

use isobit_core::{DType, Result};
use num_complex::Complex;

use crate::array::{Array, Operand};
use crate::element::{Class, Element, Float, require_type};
use crate::expr::{Expr, Value, complex_functions};

/// The type of a function's result, whose arguments must have one complex type.
pub(super) fn result_type(op: &'static str, arguments: &[DType]) -> Result<DType> {
    let own = arguments[0];
    Class::FLOAT_OR_COMPLEX.require(op, own)?;
    arguments.iter().try_for_each(|&argument| require_type(op, own, argument))?;
    Ok(own)
}

/// Seals the two traits.
pub trait Sealed<F = ()> {}

impl<F> Sealed<F> for Array<Complex<F>> {}
impl<T> Sealed for Expr<T> {}

macro_rules! complex_functions {
    ($($(#[$doc:meta])* $name:ident: $input:literal => $output:literal;)*) => {
        /// The steps of each function.
        pub(super) mod steps {
            use super::{Value, complex_functions};

            $(pub fn $name(z: &[Value]) -> Value {
                complex_functions::$name(z[0]).canonical()
            })*

            pub fn pow(z: &[Value]) -> Value {
                complex_functions::pow(z[0], z[1]).canonical()
            }
        }

        /// The functions of an [`Array`] of complex numbers with parts of type `F`. It is sealed.
        ///
        /// The error of each is at most 4 times `F`'s epsilon times the size of the result. Branch cuts and special
        /// values are those of the Python array API standard: on a cut, the sign of a zero tells the side.
        pub trait ComplexArray<F>: Sealed<F> + Sized {
            $(
                $(#[$doc])*
                #[doc = example!(
                    concat!("let z = device.array(&[Complex32::new(", $input, ")])?;"),
                    concat!("assert_eq!(z.", stringify!($name), "()?.item()?, Complex32::new(", $output, "));")
                )]
                fn $name(&self) -> Result<Self>;
            )*

            /// `exp(exponent * log(self))`. A power of 0 is 1.
            #[doc = example!(
                "let z = device.array(&[Complex32::new(4.0, 0.0)])?;",
                "assert_eq!(z.pow(Complex32::new(1.5, 0.0))?.item()?, Complex32::new(8.0, 0.0));"
            )]
            fn pow(&self, exponent: impl Operand<Complex<F>>) -> Result<Self>;

            /// The exact sum of the products of this array's conjugate with another of its shape, with each part
            /// rounded once: NumPy's `vdot`.
            #[doc = example!(
                "let z = device.array(&[Complex32::new(3.0, 4.0)])?;",
                "assert_eq!(z.dot(&z)?.item()?, Complex32::new(25.0, 0.0));"
            )]
            fn dot(&self, other: &Self) -> Result<Self>;
        }

        impl<F: Float> ComplexArray<F> for Array<Complex<F>>
        where
            Complex<F>: Element,
        {
            $(fn $name(&self) -> Result<Self> {
                self.any.$name().map(Self::new)
            })*

            fn pow(&self, exponent: impl Operand<Complex<F>>) -> Result<Self> {
                self.any.pow(exponent).map(Self::new)
            }

            fn dot(&self, other: &Self) -> Result<Self> {
                self.any.dot(&other.any).map(Self::new)
            }
        }

        /// The elementwise functions of [`ComplexArray`], inside a closure. It is sealed.
        #[doc = example!(
            "let z = device.array(&[Complex32::new(-4.0, 0.0)])?;",
            "assert_eq!(map(&z, |z| z.sqrt() * 2.0)?.item()?, Complex32::new(0.0, 4.0));"
        )]
        pub trait ComplexExpr: Sealed + Sized {
            $(
                $(#[$doc])*
                #[must_use]
                fn $name(self) -> Self;
            )*

            /// `exp(exponent * log(self))`. A power of 0 is 1.
            #[must_use]
            fn pow(self, exponent: impl Into<Self>) -> Self;
        }

        impl<F: Float> ComplexExpr for Expr<Complex<F>> {
            $(fn $name(self) -> Self {
                Self::new(steps::$name(&[self.value]))
            })*

            fn pow(self, exponent: impl Into<Self>) -> Self {
                Self::new(steps::pow(&[self.value, exponent.into().value]))
            }
        }
    };
}

complex_functions! {
    /// The square root with a real part that is not negative.
    sqrt: "-4.0, 0.0" => "0.0, 2.0";
    /// `e` to this power.
    exp: "0.0, 0.0" => "1.0, 0.0";
    /// `exp(self) - 1`.
    expm1: "1e-20, 0.0" => "1e-20, 0.0";
    /// The natural logarithm, with an imaginary part from -pi to pi.
    log: "-1.0, 0.0" => "0.0, std::f32::consts::PI";
    /// `log(1 + self)`.
    log1p: "1e-20, 0.0" => "1e-20, 0.0";
    /// The logarithm to base 2.
    log2: "2.0, 0.0" => "1.0, 0.0";
    /// The logarithm to base 10.
    log10: "1.0, 0.0" => "0.0, 0.0";
    /// The sine.
    sin: "0.0, std::f32::consts::LN_2" => "0.0, 0.75";
    /// The cosine.
    cos: "0.0, std::f32::consts::LN_2" => "1.25, 0.0";
    /// The tangent.
    tan: "0.0, 50.0" => "0.0, 1.0";
    /// The inverse sine.
    asin: "1.0, 0.0" => "std::f32::consts::FRAC_PI_2, 0.0";
    /// The inverse cosine.
    acos: "-1.0, 0.0" => "std::f32::consts::PI, 0.0";
    /// The inverse tangent.
    atan: "1.0, 0.0" => "std::f32::consts::FRAC_PI_4, 0.0";
    /// The hyperbolic sine.
    sinh: "std::f32::consts::LN_2, 0.0" => "0.75, 0.0";
    /// The hyperbolic cosine.
    cosh: "std::f32::consts::LN_2, 0.0" => "1.25, 0.0";
    /// The hyperbolic tangent.
    tanh: "50.0, 0.0" => "1.0, 0.0";
    /// The inverse of `sinh`.
    asinh: "0.0, 1.0" => "0.0, std::f32::consts::FRAC_PI_2";
    /// The inverse of `cosh`.
    acosh: "-1.0, 0.0" => "0.0, std::f32::consts::PI";
    /// The inverse of `tanh`.
    atanh: "0.0, 1.0" => "0.0, std::f32::consts::FRAC_PI_4";
}
