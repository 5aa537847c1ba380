// The arithmetic of a factorisation, on real and complex floats.
#pragma once
#include "linalg/element.cuh"

#if ELEMENT == ELEMENT_F32 || ELEMENT == ELEMENT_COMPLEX32
typedef f32 Part;
typedef u32 Bits;
constexpr u32 FRACTION_BITS = 23;
constexpr i32 BIAS = 127;
#else
typedef f64 Part;
typedef u64 Bits;
constexpr u32 FRACTION_BITS = 52;
constexpr i32 BIAS = 1023;
#endif

// The terms that a factorisation subtracts as one chain.
constexpr u32 PANEL = 32;
constexpr Bits INFINITE_SIZE = (Bits)(2 * BIAS + 1) << FRACTION_BITS;

DEVICE Element from_real(Part x) { return Element{x}; }
DEVICE Part real_part(Part x) { return x; }
DEVICE Part real_part(Complex<Part> z) { return z.re; }
DEVICE Part imaginary_part(Part) { return 0; }
DEVICE Part imaginary_part(Complex<Part> z) { return z.im; }
DEVICE f32 square_root(f32 x) { return __fsqrt_rn(x); }
DEVICE f64 square_root(f64 x) { return __dsqrt_rn(x); }

// The bits with no sign, which order sizes.
DEVICE Bits size_of(Part x) { return bits_of(x) << 1 >> 1; }

// What LU compares to choose a pivot. After arithmetic all NaNs are equal, and `is_fresh` says that there has been none.
DEVICE Bits pivot_size(Part x, bool is_fresh) {
    return min(size_of(x), is_fresh ? ~(Bits)0 : INFINITE_SIZE + 1);
}
DEVICE Bits pivot_size(Complex<Part> z, bool) { return pivot_size(fabs(z.re) + fabs(z.im), false); }

DEVICE Complex<Part> operator*(Complex<Part> z, Part x) { return {z.re * x, z.im * x}; }
DEVICE Complex<Part> operator/(Complex<Part> z, Part x) { return {z.re / x, z.im / x}; }

DEVICE Part power_of_two(i32 exponent) { return real((Bits)(exponent + BIAS) << FRACTION_BITS); }
DEVICE Bits larger_size(Complex<Part> z) { return max(size_of(z.re), size_of(z.im)); }

// The exponent of the larger part, kept where the power and its inverse are normal.
DEVICE i32 moderate_exponent(Complex<Part> z) {
    return min(max((i32)(larger_size(z) >> FRACTION_BITS), 1), 2 * BIAS - 1) - BIAS;
}

// The contract's recipe: both are scaled to near 1, divided by the textbook formula, and scaled back.
__device__ __noinline__ Complex<Part> operator/(Complex<Part> x, Complex<Part> y) {
    if (larger_size(y) == 0) return x / (Part)0;
    if (larger_size(y) == INFINITE_SIZE && larger_size(x) < INFINITE_SIZE) return {};
    const auto [a, b] = x * power_of_two(-moderate_exponent(x));
    const auto [c, d] = y * power_of_two(-moderate_exponent(y));
    const Complex<Part> numerator = {multiply_add(a, c, b * d), multiply_add(b, c, -(a * d))};
    const i32 shift = moderate_exponent(x) - moderate_exponent(y);
    return numerator / multiply_add(c, c, d * d) * power_of_two(shift >> 1)
           * power_of_two(shift - (shift >> 1));
}

// The value that one lane has, of each group of WIDTH lanes.
template <u32 WIDTH = WARP, class T> DEVICE T shuffle(const T& value, u32 lane) {
    const Words<T> own(value);
    return Words<T>::gather([&](u32 w) { return __shfl_sync(ALL_LANES, own.word[w], lane, WIDTH); });
}
