// What all exact sums share: taking a float apart, and rounding a long integer once.
//
// A KIND is FOLD_SUM_F32, FOLD_DOT or FOLD_SUM_F64. A limb is 32 bits of the long integer.
#pragma once
#include "common/common.cuh"

// Flags for the infinities that a sum has met. A NaN sets both.
constexpr u32 PLUS_INFINITY = 1;
constexpr u32 MINUS_INFINITY = 2;

// An f32 is significand(bits) * 2^(exponent(bits) - 150).
DEVICE u32 exponent(u32 bits) { return max(bits >> 23 & 0xFF, 1u); }
DEVICE u32 significand(u32 bits) { return (bits & ~SIGN) - ((exponent(bits) - 1) << 23); }
DEVICE i32 with_sign(u32 size, u32 sign_word) { return (i32)sign_word < 0 ? -(i32)size : size; }

DEVICE u32 flags_of(u32 bits) {
    if ((bits & ~SIGN) < INFINITY_BITS) return 0;
    return (bits != (INFINITY_BITS | SIGN)) * PLUS_INFINITY | (bits != INFINITY_BITS) * MINUS_INFINITY;
}

// A term of a sum. Where `flags` is 0, it adds or takes `size << shift` from the long integer.
struct Term {
    u64 size;
    u32 shift;
    bool negative;
    u32 flags;
};

template <u32 KIND> DEVICE Term term_of(uint2 x) {
    if (KIND == FOLD_SUM_F32) return {significand(x.x), exponent(x.x), x.x >= SIGN, flags_of(x.x)};
    if (KIND == FOLD_DOT) {
        const bool is_finite = max(exponent(x.x), exponent(x.y)) < 0xFF;
        const u32 flags =
            is_finite ? 0 : flags_of(__float_as_uint(__uint_as_float(x.x) * __uint_as_float(x.y)));
        return {(u64)significand(x.x) * significand(x.y), exponent(x.x) + exponent(x.y), (x.x ^ x.y) >= SIGN,
                flags};
    }
    const u32 shift = max(x.y >> 20 & 0x7FF, 1u);
    const u32 has_fraction = (x.y << 12 | x.x) != 0;
    const u32 flags = shift < 0x7FF ? 0 : flags_of((x.y & SIGN) | INFINITY_BITS | has_fraction);
    return {join(x.x, (x.y & ~SIGN) - ((shift - 1) << 20)), shift, x.y >= SIGN, flags};
}

// The top four limbs of a long integer, whose limbs are pushed from the lowest up.
struct Window {
    u64 high = 0;
    u64 low = 0;
    // The number of the top limb, which is not 0, and whether any bit is set below the four.
    i32 top = 0;
    u32 sticky = 0;
    // The same for the last four limbs that were pushed.
    uint4 recent = {};
    u32 passed = 0;

    DEVICE void push(u32 limb, u32 number) {
        passed |= recent.x;
        recent = make_uint4(recent.y, recent.z, recent.w, limb);
        if (limb == 0) return;
        high = join(recent.z, recent.w);
        low = join(recent.x, recent.y);
        top = number;
        sticky = passed;
    }
};

// The float nearest to a total of this size over `divisor`, which is at most 2^40, with ties to even. Limb 0
// starts at bit `base` of the total. KIND may also be FOLD_DOT_F64.
template <u32 KIND>
DEVICE u64 rounded(const Window& size, bool negative, u32 flags, u64 divisor, i32 base = 0) {
    constexpr i32 PRECISION = KIND == FOLD_SUM_F64 || KIND == FOLD_DOT_F64 ? 53 : 24;
    // The bit of the total that stands for the result's smallest subnormal.
    constexpr i32 SUBNORMAL_BIT = KIND == FOLD_DOT ? 151 : KIND == FOLD_DOT_F64 ? 1076 : 1;
    constexpr u64 INFINITE = PRECISION == 24 ? INFINITY_BITS : 0x7FFull << 52;
    constexpr u64 NEGATIVE = PRECISION == 24 ? SIGN : 1ull << 63;
    if (flags == PLUS_INFINITY) return INFINITE;
    if (flags == MINUS_INFINITY) return INFINITE | NEGATIVE;
    if (flags) return INFINITE | 1ull << (PRECISION - 2);
    if (size.high == 0) return 0;

    u64 high = size.high;
    u64 low = size.low;
    bool sticky = size.sticky;
    if (divisor != 1) {
        u64 remainder = 0;
        #pragma unroll 1
        for (u32 step = 0; step < 8; step++) {
            remainder = remainder << 16 | high >> 48;
            high = high << 16 | low >> 48;
            low = low << 16 | remainder / divisor;
            remainder %= divisor;
        }
        sticky |= remainder != 0;
    }

    // Bring the top bit to bit 63 of `high`, whose bit 0 is then bit `lowest` of the total.
    i32 lowest = base + 32 * (size.top - 1) - SUBNORMAL_BIT;
    if (high == 0) {
        high = low;
        low = 0;
        lowest -= 64;
    }
    const i32 zeros = __clzll(high);
    high = high << zeros | low >> 1 >> (63 - zeros) | (sticky || low << zeros != 0);
    lowest -= zeros;

    const i32 scale = max(lowest + 64 - PRECISION, 0);
    const i32 dropped = scale - lowest;
    const u64 kept = dropped < 64 ? high >> dropped : 0;
    const bool up = dropped <= 64 && (high << (64 - dropped) | (kept & 1)) > 1ull << 63;
    return min(((u64)scale << (PRECISION - 1)) + kept + up, INFINITE) | (negative ? NEGATIVE : 0);
}
