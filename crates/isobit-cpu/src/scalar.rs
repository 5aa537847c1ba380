//! The real numbers that matrices hold, and the host's vectors of them.

use std::ops::{Add, Div, Mul, Neg, Sub};

use bytemuck::Pod;
use isobit_core::{NAN_F32, NAN_F64};
use pulp::{Arch, Simd, WithSimd};

/// A float, or an integer that wraps.
pub trait Scalar: Pod + Send + Sync {
    type Vector<S: Simd>: Pod;

    const ZERO: Self;

    /// `self * factor + term`, rounded once.
    fn fma(self, factor: Self, term: Self) -> Self;
    /// The sum, with the canonical NaN for any other.
    fn plus(self, other: Self) -> Self;
    fn splat<S: Simd>(self, simd: S) -> Self::Vector<S>;
    /// A vector of the first values, with zeros after them.
    fn load<S: Simd>(simd: S, values: &[Self]) -> Self::Vector<S>;
    /// Stores as many lanes as `out` has room for.
    fn store<S: Simd>(simd: S, out: &mut [Self], values: Self::Vector<S>);
    /// [`fma`](Self::fma) of this with each lane.
    fn fma_lanes<S: Simd>(
        self,
        simd: S,
        factors: Self::Vector<S>,
        terms: Self::Vector<S>,
    ) -> Self::Vector<S>;

    /// The lanes of a vector.
    #[inline(always)]
    fn lanes<S: Simd>() -> usize {
        size_of::<Self::Vector<S>>() / size_of::<Self>()
    }

    /// The lanes of the host's widest vector.
    fn host_lanes() -> usize {
        Arch::new().dispatch(Lanes(Self::ZERO))
    }
}

struct Lanes<T>(T);

impl<T: Scalar> WithSimd for Lanes<T> {
    type Output = usize;

    fn with_simd<S: Simd>(self, _: S) -> usize {
        T::lanes::<S>()
    }
}

/// `f32` or `f64`.
pub trait Real:
    Scalar
    + PartialEq
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    /// The bias of the exponent.
    const BIAS: i32;
    /// The bits below the exponent.
    const FRACTION_BITS: u32;

    /// This with the canonical NaN for any other.
    fn canonical(self) -> Self;
    fn root(self) -> Self;
    /// The bits with no sign, which order sizes.
    fn size_bits(self) -> u64;
    fn of_bits(bits: u64) -> Self;
    /// The nearest value.
    fn of_double(value: f64) -> Self;
    /// `a * b + c` in each lane, rounded once.
    fn fma_vectors<S: Simd>(simd: S, a_b_c: [Self::Vector<S>; 3]) -> Self::Vector<S>;
}

macro_rules! vectors {
    ($vector:ident, $splat:ident, $load:ident, $store:ident) => {
        type Vector<S: Simd> = S::$vector;

        #[inline(always)]
        fn splat<S: Simd>(self, simd: S) -> S::$vector {
            simd.$splat(self)
        }

        #[inline(always)]
        fn load<S: Simd>(simd: S, values: &[Self]) -> S::$vector {
            simd.$load(values)
        }

        #[inline(always)]
        fn store<S: Simd>(simd: S, out: &mut [Self], values: S::$vector) {
            simd.$store(out, values)
        }
    };
}

macro_rules! float {
    ($type:ty, $nan:expr, $vector:ident, $splat:ident, $load:ident, $store:ident, $fma:ident) => {
        impl Scalar for $type {
            vectors!($vector, $splat, $load, $store);

            const ZERO: Self = 0.0;

            #[inline(always)]
            fn fma(self, factor: Self, term: Self) -> Self {
                self.mul_add(factor, term)
            }

            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                (self + other).canonical()
            }

            #[inline(always)]
            fn fma_lanes<S: Simd>(
                self,
                simd: S,
                factors: S::$vector,
                terms: S::$vector,
            ) -> S::$vector {
                simd.$fma(simd.$splat(self), factors, terms)
            }
        }

        impl Real for $type {
            const BIAS: i32 = Self::MAX_EXP - 1;
            const FRACTION_BITS: u32 = Self::MANTISSA_DIGITS - 1;

            #[inline(always)]
            fn canonical(self) -> Self {
                if self.is_nan() { Self::from_bits($nan) } else { self }
            }

            #[inline(always)]
            fn root(self) -> Self {
                self.sqrt()
            }

            #[inline(always)]
            fn size_bits(self) -> u64 {
                self.abs().to_bits().into()
            }

            #[inline(always)]
            fn of_bits(bits: u64) -> Self {
                Self::from_bits(bits as _)
            }

            #[inline(always)]
            fn of_double(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn fma_vectors<S: Simd>(simd: S, [a, b, c]: [S::$vector; 3]) -> S::$vector {
                simd.$fma(a, b, c)
            }
        }
    };
}

macro_rules! integer {
    ($type:ty, $vector:ident, $splat:ident, $load:ident, $store:ident, $mul:ident, $add:ident) => {
        impl Scalar for $type {
            vectors!($vector, $splat, $load, $store);

            const ZERO: Self = 0;

            #[inline(always)]
            fn fma(self, factor: Self, term: Self) -> Self {
                self.wrapping_mul(factor).wrapping_add(term)
            }

            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                self.wrapping_add(other)
            }

            #[inline(always)]
            fn fma_lanes<S: Simd>(
                self,
                simd: S,
                factors: S::$vector,
                terms: S::$vector,
            ) -> S::$vector {
                simd.$add(simd.$mul(simd.$splat(self), factors), terms)
            }
        }
    };
}

float!(f32, NAN_F32, f32s, splat_f32s, partial_load_f32s, partial_store_f32s, mul_add_f32s);
float!(f64, NAN_F64, f64s, splat_f64s, partial_load_f64s, partial_store_f64s, mul_add_f64s);
integer!(u32, u32s, splat_u32s, partial_load_u32s, partial_store_u32s, mul_u32s, add_u32s);
integer!(u64, u64s, splat_u64s, partial_load_u64s, partial_store_u64s, mul_u64s, add_u64s);
