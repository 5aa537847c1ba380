// The elements of a matrix, and the arithmetic of a product.
//
// Parameters:
//   ELEMENT  Their type, such as ELEMENT_F64.
#pragma once
#include "common/ops.cuh"

template <class T> struct alignas(2 * sizeof(T)) Complex {
    T re, im;
};

#if ELEMENT == ELEMENT_F32 || ELEMENT == ELEMENT_F32_IN_F64
typedef f32 Element;
#elif ELEMENT == ELEMENT_F64
typedef f64 Element;
#elif ELEMENT == ELEMENT_COMPLEX32
typedef Complex<f32> Element;
#elif ELEMENT == ELEMENT_COMPLEX64
typedef Complex<f64> Element;
#elif ELEMENT == ELEMENT_U64
typedef u64 Element;
#else
// A word, or four bytes that are neighbours along the inner dimension.
typedef u32 Element;
#endif

#if ELEMENT == ELEMENT_F32_IN_F64
typedef f64 Sum;
// The first product that is not 0 absorbs this, so a chain that ends on it has met none.
constexpr Sum CHAIN_START = 0x1p-1000;
#else
typedef Element Sum;
constexpr Sum CHAIN_START = {};
#endif

constexpr bool IS_COMPLEX = ELEMENT == ELEMENT_COMPLEX32 || ELEMENT == ELEMENT_COMPLEX64;
// The columns of the inner dimension in one chain of fma.
constexpr u32 BLOCK = IS_COMPLEX ? 512 : 1024;

DEVICE f32 multiply_add(f32 a, f32 b, f32 sum) { return __fmaf_rn(a, b, sum); }
DEVICE f64 multiply_add(f64 a, f64 b, f64 sum) { return __fma_rn(a, b, sum); }
DEVICE u64 multiply_add(u64 a, u64 b, u64 sum) { return a * b + sum; }

DEVICE u32 multiply_add(u32 a, u32 b, u32 sum) {
    u32 total = a * b + sum;
    if (ELEMENT == ELEMENT_I8X4) asm("dp4a.s32.s32 %0, %1, %2, %3;" : "=r"(total) : "r"(a), "r"(b), "r"(sum));
    if (ELEMENT == ELEMENT_U8X4) asm("dp4a.u32.u32 %0, %1, %2, %3;" : "=r"(total) : "r"(a), "r"(b), "r"(sum));
    return total;
}

// The real part of `a` meets `b`, and then its imaginary part meets `i b`.
template <class T> DEVICE Complex<T> multiply_add(Complex<T> a, Complex<T> b, Complex<T> sum) {
    return {multiply_add(a.im, -b.im, multiply_add(a.re, b.re, sum.re)),
            multiply_add(a.im, b.re, multiply_add(a.re, b.im, sum.im))};
}

template <class T> DEVICE Complex<T> operator+(Complex<T> a, Complex<T> b) {
    return {a.re + b.re, a.im + b.im};
}
template <class T> DEVICE Complex<T> operator-(Complex<T> a, Complex<T> b) {
    return {a.re - b.re, a.im - b.im};
}
template <class T> DEVICE Complex<T> operator-(Complex<T> z) { return {-z.re, -z.im}; }

template <class T> DEVICE T conjugate(T x) { return x; }
template <class T> DEVICE Complex<T> conjugate(Complex<T> z) { return {z.re, -z.im}; }

DEVICE f64 canonical(f64 x) { return real(result(x)); }
DEVICE u32 canonical(u32 x) { return x; }
DEVICE u64 canonical(u64 x) { return x; }
template <class T> DEVICE Complex<T> canonical(Complex<T> z) { return {canonical(z.re), canonical(z.im)}; }

DEVICE Sum added_to_zero(Sum sum) { return canonical(Sum{} + sum); }

// `read_input` of an element.
template <class T> DEVICE T read_element(const T* address) { return read_input(address); }
DEVICE Complex<f32> read_element(const Complex<f32>* address) {
    const float2 parts = read_input((const float2*)address);
    return {parts.x, parts.y};
}

// Neighbouring values that move together, in accesses of up to 16 bytes.
template <u32 COUNT, class T = Element> struct alignas(COUNT * sizeof(T) < 16 ? COUNT * sizeof(T) : 16) Pack {
    T at[COUNT];
};

// Calls `visit(i, j)` for each index of an array.
template <class T, u32 ROWS, u32 COLS, class Visit>
DEVICE void for_each_index(const T (&)[ROWS][COLS], Visit visit) {
    #pragma unroll
    for (u32 i = 0; i < ROWS; i++) {
        #pragma unroll
        for (u32 j = 0; j < COLS; j++) visit(i, j);
    }
}
