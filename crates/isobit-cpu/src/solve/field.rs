//! The steps of elimination, for real and for complex numbers.

use bytemuck::Pod;

use crate::scalar::Real;

/// A float, or a real part and an imaginary one. Each step gives the canonical NaN for any other.
pub trait Field: Pod + Send + Sync {
    type Part: Real;

    /// 1 for a real number, and 2 for a complex one.
    const PARTS: usize = size_of::<Self>() / size_of::<Self::Part>();

    /// `change` of each part.
    fn each(self, change: impl Fn(Self::Part) -> Self::Part) -> Self;
    /// This less `l * u`, by `fma`. A NaN may be any.
    fn less_term(self, l: Self, u: Self) -> Self;
    /// This and `l * u`, by `fma`. A NaN may be any.
    fn with_term(self, l: Self, u: Self) -> Self;
    /// The sum, whose NaN may be any.
    fn added(self, other: Self) -> Self;
    fn over(self, divisor: Self) -> Self;
    /// What LU compares to choose a pivot.
    fn pivot_size(self) -> u64;
    fn real(self) -> Self::Part;
    fn imag(self) -> Self::Part;
    fn of_real(real: Self::Part) -> Self;
    fn conj(self) -> Self;
    /// What part `number` of a factor multiplies: this, or `i` times this.
    fn met_by_part(self, number: usize) -> Self;
}

macro_rules! real {
    ($($type:ty)*) => {$(
        impl Field for $type {
            type Part = Self;

            #[inline(always)]
            fn each(self, change: impl Fn(Self) -> Self) -> Self {
                change(self).canonical()
            }

            #[inline(always)]
            fn less_term(self, l: Self, u: Self) -> Self {
                (-l).mul_add(u, self)
            }

            #[inline(always)]
            fn with_term(self, l: Self, u: Self) -> Self {
                l.mul_add(u, self)
            }

            #[inline(always)]
            fn added(self, other: Self) -> Self {
                self + other
            }

            #[inline(always)]
            fn imag(self) -> Self {
                0.0
            }

            #[inline(always)]
            fn over(self, divisor: Self) -> Self {
                (self / divisor).canonical()
            }

            #[inline(always)]
            fn pivot_size(self) -> u64 {
                self.size_bits()
            }

            #[inline(always)]
            fn real(self) -> Self {
                self
            }

            #[inline(always)]
            fn of_real(real: Self) -> Self {
                real.canonical()
            }

            #[inline(always)]
            fn conj(self) -> Self {
                self
            }

            #[inline(always)]
            fn met_by_part(self, _: usize) -> Self {
                self
            }
        }
    )*};
}

real!(f32 f64);

/// The bits of the larger part, with no sign.
#[inline(always)]
fn larger_part<R: Real>(z: [R; 2]) -> u64 {
    z[0].size_bits().max(z[1].size_bits())
}

/// The exponent of the larger part, kept where that power of two and its inverse are normal.
#[inline(always)]
fn exponent<R: Real>(z: [R; 2]) -> i32 {
    ((larger_part(z) >> R::FRACTION_BITS) as i32 - R::BIAS).clamp(1 - R::BIAS, R::BIAS - 1)
}

#[inline(always)]
fn scaled<R: Real>(z: [R; 2], exponent: i32) -> [R; 2] {
    let power = R::of_bits(((exponent + R::BIAS) as u64) << R::FRACTION_BITS);
    [z[0] * power, z[1] * power]
}

impl<R: Real> Field for [R; 2] {
    type Part = R;

    #[inline(always)]
    fn each(self, change: impl Fn(R) -> R) -> Self {
        [change(self[0]).canonical(), change(self[1]).canonical()]
    }

    #[inline(always)]
    fn less_term(self, l: Self, u: Self) -> Self {
        let real = l[1].fma(u[1], (-l[0]).fma(u[0], self[0]));
        let imag = (-l[1]).fma(u[0], (-l[0]).fma(u[1], self[1]));
        [real, imag]
    }

    #[inline(always)]
    fn with_term(self, l: Self, u: Self) -> Self {
        [l[1].fma(-u[1], l[0].fma(u[0], self[0])), l[1].fma(u[0], l[0].fma(u[1], self[1]))]
    }

    #[inline(always)]
    fn added(self, other: Self) -> Self {
        [self[0] + other[0], self[1] + other[1]]
    }

    #[inline(always)]
    fn imag(self) -> R {
        self[1]
    }

    /// The recipe of the operator `/`: both are scaled to near 1, divided by the textbook formula, and scaled back.
    #[inline(always)]
    fn over(self, divisor: Self) -> Self {
        let infinity = (2 * R::BIAS as u64 + 1) << R::FRACTION_BITS;
        if larger_part(divisor) == 0 {
            return self.each(|part| part / R::ZERO);
        }
        if larger_part(divisor) == infinity && larger_part(self) < infinity {
            return [R::ZERO; 2];
        }
        let ([a, b], [c, d]) = (scaled(self, -exponent(self)), scaled(divisor, -exponent(divisor)));
        let (square, shift) = (c.fma(c, d * d), exponent(self) - exponent(divisor));
        let quotient = [a.fma(c, b * d) / square, b.fma(c, -(a * d)) / square];
        scaled(scaled(quotient, shift >> 1), shift - (shift >> 1)).each(|part| part)
    }

    #[inline(always)]
    fn pivot_size(self) -> u64 {
        R::of_bits(self[0].size_bits()).plus(R::of_bits(self[1].size_bits())).size_bits()
    }

    #[inline(always)]
    fn real(self) -> R {
        self[0]
    }

    #[inline(always)]
    fn of_real(real: R) -> Self {
        [real.canonical(), R::ZERO]
    }

    #[inline(always)]
    fn conj(self) -> Self {
        [self[0], -self[1]]
    }

    #[inline(always)]
    fn met_by_part(self, number: usize) -> Self {
        if number == 0 { self } else { [-self[1], self[0]] }
    }
}
