// The operations of a program, on the bits of words. The `_rn` intrinsics are never contracted.
//
// sin, cos, exp and log are computed in f64 to about 2^-46. Where that cannot decide the
// rounding (about one input in 2^18), where the input is outside the fast range, or on a card
// that is slow at f64 (FAST_F64 is 0), the program's integer expansion gives the result.
#pragma once
#include "common/common.cuh"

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

DEVICE float real(u32 bits) { return __uint_as_float(bits); }
DEVICE u32 result(float x) { return __float_as_uint(canonical(x)); }

DEVICE u32 op_float_add(u32 a, u32 b) { return result(__fadd_rn(real(a), real(b))); }
DEVICE u32 op_float_mul(u32 a, u32 b) { return result(__fmul_rn(real(a), real(b))); }
DEVICE u32 op_float_div(u32 a, u32 b) { return result(__fdiv_rn(real(a), real(b))); }
DEVICE u32 op_fma(u32 a, u32 b, u32 c) { return result(__fmaf_rn(real(a), real(b), real(c))); }
DEVICE u32 op_sqrt(u32 a) { return result(__fsqrt_rn(real(a))); }

// Written by the expression compiler, for the programs that need them.
__device__ u32 exact_sin(u32 a);
__device__ u32 exact_cos(u32 a);
__device__ u32 exact_exp(u32 a);
__device__ u32 exact_log(u32 a);

// Adding this to a float below 2^22 leaves the nearest integer in its low bits.
constexpr float ROUNDER = 12582912.0f;

// Whether `y` is more than 2^10 of its own ULPs from a point half-way between two f32s.
DEVICE bool rounds_safely(double y) {
    constexpr u32 MARGIN = 1 << 10;
    return ((__double2loint(y) + MARGIN - (1 << 28)) & ((1 << 29) - 1)) > 2 * MARGIN;
}

// sin(x - quarters * pi/2), where that angle is at most 1.62 in size.
DEVICE double reduced_sine(float x, float quarters) {
    const double q = quarters;
    const double r = fma(q, -6.123233995736766e-17, fma(q, -1.5707963267948966, (double)x));
    const double z = r * r;
    double p = -7.393087425215646e-13;
    p = fma(p, z, 1.6049924170724243e-10);
    p = fma(p, z, -2.505194561827123e-08);
    p = fma(p, z, 2.7557317731015958e-06);
    p = fma(p, z, -0.00019841269834744833);
    p = fma(p, z, 0.008333333333322635);
    p = fma(p, z, -0.16666666666666638);
    return r * fma(p, z, 1.0);
}

constexpr float INVERSE_PI = 0.318309886f;
constexpr float TRIG_LIMIT = 65536.0f;

DEVICE u32 op_sin(u32 a) {
    if (!FAST_F64) return exact_sin(a);
    const float x = fabsf(real(a)), halves = __fmaf_rn(x, INVERSE_PI, ROUNDER);
    const double y = reduced_sine(x, 2.0f * (halves - ROUNDER));
    if (!(x < TRIG_LIMIT && rounds_safely(y))) return exact_sin(a);
    return __float_as_uint((float)y) ^ __float_as_uint(halves) << 31 ^ (a & SIGN);
}

DEVICE u32 op_cos(u32 a) {
    if (!FAST_F64) return exact_cos(a);
    const float x = fabsf(real(a)), halves = __fmaf_rn(x, INVERSE_PI, 0.5f) + ROUNDER;
    const double y = reduced_sine(x, 2.0f * (halves - ROUNDER) - 1.0f);
    if (!(x < TRIG_LIMIT && rounds_safely(y))) return exact_cos(a);
    return __float_as_uint((float)y) ^ __float_as_uint(halves) << 31;
}

DEVICE u32 op_exp(u32 a) {
    if (!FAST_F64) return exact_exp(a);
    const float x = real(a), power = __fmaf_rn(x, 1.44269504f, ROUNDER);
    const double r = fma((double)(power - ROUNDER), -0.6931471805599453, (double)x);
    double p = 2.762145165629273e-07;
    p = fma(p, r, 2.763414154487944e-06);
    p = fma(p, r, 2.480151836073713e-05);
    p = fma(p, r, 0.00019841187461440394);
    p = fma(p, r, 0.001388888891916876);
    p = fma(p, r, 0.008333333369382136);
    p = fma(p, r, 0.04166666666661995);
    p = fma(p, r, 0.1666666666661146);
    p = fma(p, r, 0.5000000000000001);
    p = fma(p, r, 1.0000000000000013);
    const double y = fma(p, r, 1.0);
    if (x < -104.0f) return 0;
    if (!(fabsf(x) < 87.0f && rounds_safely(y))) return exact_exp(a);
    return __float_as_uint((float)y) + (__float_as_uint(power) << 23);
}

DEVICE u32 op_log(u32 a) {
    if (!FAST_F64) return exact_log(a);
    // a = m 2^e with m from 1/sqrt(2) to sqrt(2); log m = 2 atanh s with s = (m - 1) / (m + 1).
    const i32 e = (i32)(a - 0x3F3504F3) >> 23;
    const float m = real(a - ((u32)e << 23));
    const double wide = m, rough = __fdividef(1.0f, m + 1.0f);
    const double error = fma(-(wide + 1.0), rough, 1.0);
    const double s = (wide - 1.0) * fma(fma(error, error, error), rough, rough), z = s * s;
    double p = 0.16624587178390532;
    p = fma(p, z, 0.18140010272578447);
    p = fma(p, z, 0.22222866482782105);
    p = fma(p, z, 0.28571424099667425);
    p = fma(p, z, 0.4000000001132837);
    p = fma(p, z, 0.6666666666666202);
    const double y = fma((double)e, 0.6931471805599453, s * fma(p, z, 2.0));
    const bool normal = a - 0x00800000 < INFINITY_BITS - 0x00800000;
    return normal && rounds_safely(y) ? __float_as_uint((float)y) : exact_log(a);
}
