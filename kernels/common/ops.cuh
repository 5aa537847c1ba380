// The operations of a program, on the bits of words and of 64-bit pairs. The `_rn` intrinsics are never
// contracted. A `bare_` operation may give any NaN, and its `op_` twin gives the canonical one.
//
// The expression compiler writes `op_sin`, `op_pow` and the other functions that have a fast path.
#pragma once
#include "common/common.cuh"
#include "common/philox.cuh"

DEVICE u32 op_add(u32 a, u32 b) { return a + b; }
DEVICE u32 op_sub(u32 a, u32 b) { return a - b; }
DEVICE u32 op_mul(u32 a, u32 b) { return a * b; }
DEVICE u32 op_mul_high(u32 a, u32 b) { return __umulhi(a, b); }
DEVICE u32 op_div(u32 a, u32 b) { return b ? a / b : 0; }
DEVICE u32 op_and(u32 a, u32 b) { return a & b; }
DEVICE u32 op_or(u32 a, u32 b) { return a | b; }
DEVICE u32 op_xor(u32 a, u32 b) { return a ^ b; }
DEVICE u32 op_shl(u32 a, u32 b) { return a << (b & 31); }
DEVICE u32 op_shr(u32 a, u32 b) { return a >> (b & 31); }
DEVICE u32 op_sar(u32 a, u32 b) { return (i32)a >> (b & 31); }
DEVICE u32 op_leading_zeros(u32 a) { return __clz(a); }
DEVICE u32 op_count_ones(u32 a) { return __popc(a); }
DEVICE u32 op_eq(u32 a, u32 b) { return a == b; }
DEVICE u32 op_less(u32 a, u32 b) { return a < b; }
DEVICE u32 op_less_signed(u32 a, u32 b) { return (i32)a < (i32)b; }
DEVICE u32 op_min(u32 a, u32 b) { return min(a, b); }
DEVICE u32 op_max(u32 a, u32 b) { return max(a, b); }
DEVICE u32 op_select(u32 a, u32 b, u32 c) { return a ? b : c; }

DEVICE u64 op_join(u32 low, u32 high) { return join(low, high); }
DEVICE u32 op_low(u64 a) { return split(a).x; }
DEVICE u32 op_high(u64 a) { return split(a).y; }
DEVICE u64 op_add64(u64 a, u64 b) { return a + b; }
DEVICE u64 op_sub64(u64 a, u64 b) { return a - b; }
DEVICE u64 op_mul64(u64 a, u64 b) { return a * b; }
DEVICE u64 op_div64(u64 a, u64 b) { return b ? a / b : 0; }
DEVICE u64 op_shl64(u64 a, u32 b) { return a << (b & 63); }
DEVICE u64 op_shr64(u64 a, u32 b) { return a >> (b & 63); }

typedef float f32;
typedef double f64;

DEVICE f32 real(u32 bits) { return __uint_as_float(bits); }
DEVICE f64 real(u64 bits) { return __longlong_as_double(bits); }
DEVICE u32 bits_of(f32 x) { return __float_as_uint(x); }
DEVICE u64 bits_of(f64 x) { return __double_as_longlong(x); }

// The bits of a result, with any NaN as the canonical one.
DEVICE u32 result(f32 x) { return bits_of(canonical(x)); }
DEVICE u64 result(f64 x) { return x != x ? 0x7FF8ull << 48 : bits_of(x); }
DEVICE u32 result(i32 x) { return x; }
DEVICE u32 result(u32 x) { return x; }
DEVICE u64 result(i64 x) { return x; }
DEVICE u64 result(u64 x) { return x; }

// Of some floats, the least value of a bit that is set. It is infinite if there is none.
template <class Bits> struct LowestBit {
    static constexpr bool IS_WIDE = sizeof(Bits) == 8;
    static constexpr Bits FRACTION = ((Bits)1 << (IS_WIDE ? 52 : 23)) - 1;
    // One less than its bits, so that zeros do not count.
    Bits below = (~(Bits)0 >> 1) - FRACTION - 1;

    DEVICE void take(Bits bits) {
        const Bits size = bits << 1 >> 1;
        const Bits others = size & FRACTION ? size & (size - 1) : 0;
        below = min(below, bits_of(real(size) - real(others)) - 1);
    }

    DEVICE Bits bits() const { return below + 1; }
};

DEVICE u32 bare_float_add(u32 a, u32 b) { return bits_of(__fadd_rn(real(a), real(b))); }
DEVICE u32 bare_float_mul(u32 a, u32 b) { return bits_of(__fmul_rn(real(a), real(b))); }
DEVICE u32 bare_float_div(u32 a, u32 b) { return bits_of(__fdiv_rn(real(a), real(b))); }
DEVICE u32 bare_fma(u32 a, u32 b, u32 c) { return bits_of(__fmaf_rn(real(a), real(b), real(c))); }
DEVICE u32 bare_sqrt(u32 a) { return bits_of(__fsqrt_rn(real(a))); }
// An f64 that is an operand of an instruction. As a literal, it would take two more to put it in registers.
template <u64 BITS> __constant__ u64 in_constant_memory = BITS;

DEVICE u64 bare_add_f64(u64 a, u64 b) { return bits_of(__dadd_rn(real(a), real(b))); }
DEVICE u64 bare_mul_f64(u64 a, u64 b) { return bits_of(__dmul_rn(real(a), real(b))); }
DEVICE u64 bare_fma_f64(u64 a, u64 b, u64 c) { return bits_of(__fma_rn(real(a), real(b), real(c))); }
DEVICE u64 bare_div_f64(u64 a, u64 b) { return bits_of(__ddiv_rn(real(a), real(b))); }
DEVICE u64 bare_sqrt_f64(u64 a) { return bits_of(__dsqrt_rn(real(a))); }
DEVICE u64 bare_neg_f64(u64 a) { return bits_of(-real(a)); }
DEVICE u64 bare_f32_to_f64(u32 a) { return bits_of((f64)real(a)); }
DEVICE u64 bare_i32_to_f64(u32 a) { return bits_of((f64)(i32)a); }
DEVICE u32 bare_u32_to_f32(u32 a) { return bits_of(__uint2float_rn(a)); }
DEVICE u32 bare_f64_to_f32(u64 a) { return bits_of((f32)real(a)); }

// The word is put below 2^52, since an addition is four times as fast as a conversion.
DEVICE u64 bare_u32_to_f64(u32 a) { return bits_of(__dadd_rn(real(join(a, 0x43300000u)), -0x1p52)); }

// Within 2^-21, for operands and results from 2^-100 to 2^100.
DEVICE u32 rough_float_div(u32 a, u32 b) {
    f32 inverse;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(real(b)));
    return bits_of(__fmul_rn(real(a), inverse));
}

DEVICE u32 rough_sqrt(u32 a) {
    f32 inverse;
    asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(real(a)));
    return bits_of(__fmul_rn(real(a), inverse));
}

// Within 2^-51, with no branch, for operands and results from 2^-500 to 2^500. `a` may also be 0. The hardware's first
// guess is good to 2^-19, and one step cubes its error.
DEVICE u64 rough_div_f64(u64 a, u64 b) {
    f64 inverse;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(inverse) : "d"(real(b)));
    const f64 error = __fma_rn(-real(b), inverse, 1.0);
    const f64 guess = __dmul_rn(real(a), inverse);
    return bits_of(__fma_rn(guess, __fma_rn(error, error, error), guess));
}

DEVICE u64 rough_sqrt_f64(u64 a) {
    constexpr u32 TINY = (1023 - 600) << 20;
    f64 inverse;
    asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(inverse) : "d"(real(join(0, max(split(a).y, TINY)))));
    const f64 guess = __dmul_rn(real(a), inverse);
    const f64 error = __fma_rn(-guess, inverse, 1.0);
    return bits_of(__fma_rn(__dmul_rn(guess, error), __fma_rn(error, 0.375, 0.5), guess));
}

// The floor of an f64 that is rounded to 14 bits after the point, and whether any of those is set.
DEVICE u64 fixed_point(u64 a) { return bare_add_f64(a, bits_of(0x1p38)); }
DEVICE u32 bare_whole_part(u64 a) { return fixed_point(a) >> 14; }
DEVICE u32 bare_floors_safely(u64 a) { return ((u32)fixed_point(a) & 0x3FFF) != 0; }

// Whether an f64 is more than 2^10 of its own ULPs from a point half-way between two f32s.
DEVICE u32 bare_rounds_safely(u64 a) {
    constexpr u32 MARGIN = 1 << 10;
    return (((u32)a + MARGIN - (1 << 28)) & ((1 << 29) - 1)) > 2 * MARGIN;
}

DEVICE u32 op_float_add(u32 a, u32 b) { return result(real(bare_float_add(a, b))); }
DEVICE u32 op_float_mul(u32 a, u32 b) { return result(real(bare_float_mul(a, b))); }
DEVICE u32 op_float_div(u32 a, u32 b) { return result(real(bare_float_div(a, b))); }
DEVICE u32 op_fma(u32 a, u32 b, u32 c) { return result(real(bare_fma(a, b, c))); }
DEVICE u32 op_sqrt(u32 a) { return result(real(bare_sqrt(a))); }
DEVICE u64 op_add_f64(u64 a, u64 b) { return result(real(bare_add_f64(a, b))); }
DEVICE u64 op_mul_f64(u64 a, u64 b) { return result(real(bare_mul_f64(a, b))); }
DEVICE u64 op_fma_f64(u64 a, u64 b, u64 c) { return result(real(bare_fma_f64(a, b, c))); }
DEVICE u64 op_div_f64(u64 a, u64 b) { return result(real(bare_div_f64(a, b))); }
DEVICE u64 op_sqrt_f64(u64 a) { return result(real(bare_sqrt_f64(a))); }

DEVICE u64 op_floor_f64(u64 a) { return result(floor(real(a))); }
DEVICE u64 op_ceil_f64(u64 a) { return result(ceil(real(a))); }
DEVICE u64 op_trunc_f64(u64 a) { return result(trunc(real(a))); }
DEVICE u64 op_ties_even_f64(u64 a) { return result(rint(real(a))); }
DEVICE u32 op_floor(u32 a) { return result(floorf(real(a))); }
DEVICE u32 op_ceil(u32 a) { return result(ceilf(real(a))); }
DEVICE u32 op_trunc(u32 a) { return result(truncf(real(a))); }
DEVICE u32 op_ties_even(u32 a) { return result(rintf(real(a))); }

// The bits say which float type these compare.
template <class Bits> DEVICE u32 op_float_less(Bits a, Bits b) { return real(a) < real(b); }
template <class Bits> DEVICE u32 op_float_less_equal(Bits a, Bits b) { return real(a) <= real(b); }
template <class Bits> DEVICE u32 op_float_equal(Bits a, Bits b) { return real(a) == real(b); }

template <class T> constexpr bool IS_FLOAT = false;
template <> constexpr bool IS_FLOAT<f32> = true;
template <> constexpr bool IS_FLOAT<f64> = true;

// Truncates a float to an integer. These intrinsics saturate, where a cast would be undefined.
DEVICE i32 saturated(f32 x, i32) { return __float2int_rz(x); }
DEVICE u32 saturated(f32 x, u32) { return __float2uint_rz(x); }
DEVICE i64 saturated(f32 x, i64) { return __float2ll_rz(x); }
DEVICE u64 saturated(f32 x, u64) { return __float2ull_rz(x); }
DEVICE i32 saturated(f64 x, i32) { return __double2int_rz(x); }
DEVICE u32 saturated(f64 x, u32) { return __double2uint_rz(x); }
DEVICE i64 saturated(f64 x, i64) { return __double2ll_rz(x); }
DEVICE u64 saturated(f64 x, u64) { return __double2ull_rz(x); }

// Rust's `as`.
template <class From, class To, class Bits> DEVICE auto op_convert(Bits a) {
    if constexpr (!IS_FLOAT<From>) {
        return bits_of((To)(From)a);
    } else if constexpr (IS_FLOAT<To>) {
        return result((To)real(a));
    } else {
        return result(real(a) == real(a) ? saturated(real(a), To()) : To());
    }
}
