//! Complex numbers in SIMD lanes. Every step is an `fma`, since the sign of a zero and the bits of a NaN do not count.

use pulp::Simd;

use crate::scalar::{Real, Scalar};

/// The most lanes that a host has.
pub const MOST_LANES: usize = 16;

/// The real parts, and the imaginary parts.
pub type Lanes<T, S> = [<T as Scalar>::Vector<S>; 2];

/// The vector unit, with the constants that its steps take.
#[derive(Clone, Copy)]
pub struct Unit<T: Real, S: Simd> {
    pub simd: S,
    pub zero: Lanes<T, S>,
    one: T::Vector<S>,
    minus_one: T::Vector<S>,
}

impl<T: Real, S: Simd> Unit<T, S> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        let (one, minus_one) = (T::of_double(1.0).splat(simd), T::of_double(-1.0).splat(simd));
        Self { simd, zero: [T::ZERO.splat(simd); 2], one, minus_one }
    }

    #[inline(always)]
    fn fma(self, a: T::Vector<S>, b: T::Vector<S>, c: T::Vector<S>) -> T::Vector<S> {
        T::fma_vectors(self.simd, [a, b, c])
    }

    /// `z * factor + sum`, for a real factor.
    #[inline(always)]
    pub fn add_times(self, z: Lanes<T, S>, factor: T::Vector<S>, sum: Lanes<T, S>) -> Lanes<T, S> {
        [self.fma(z[0], factor, sum[0]), self.fma(z[1], factor, sum[1])]
    }

    #[inline(always)]
    pub fn sum(self, a: Lanes<T, S>, b: Lanes<T, S>) -> Lanes<T, S> {
        self.add_times(b, self.one, a)
    }

    #[inline(always)]
    pub fn difference(self, a: Lanes<T, S>, b: Lanes<T, S>) -> Lanes<T, S> {
        self.add_times(b, self.minus_one, a)
    }

    #[inline(always)]
    pub fn opposite(self, z: Lanes<T, S>) -> Lanes<T, S> {
        self.difference(self.zero, z)
    }

    #[inline(always)]
    pub fn times_i(self, z: Lanes<T, S>) -> Lanes<T, S> {
        [self.opposite(z)[1], z[0]]
    }

    /// `a * b + sum`, where `b` comes with its opposite.
    #[inline(always)]
    pub fn multiply_add(
        self,
        a: Lanes<T, S>,
        [b, opposite]: [Lanes<T, S>; 2],
        sum: Lanes<T, S>,
    ) -> Lanes<T, S> {
        let real = self.fma(a[1], opposite[1], self.fma(a[0], b[0], sum[0]));
        let imag = self.fma(a[1], b[0], self.fma(a[0], b[1], sum[1]));
        [real, imag]
    }
}
