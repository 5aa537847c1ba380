// Exact sums. A finite float is a signed significand shifted by its exponent, so a sum of floats
// is one long integer.
//
// A thread adds each term to one of its 64-bit bins, chosen by the exponent's high bits and
// shifted by its low four; a bin has room for 2^19 terms. A State is the two's complement total,
// with a last word of flags for the infinities seen (a NaN sets both). Only `result_of` rounds.
#pragma once

constexpr u32 LIMBS = STATE_WORDS - 1;
constexpr u32 PLUS_INFINITY = 1, MINUS_INFINITY = 2;
constexpr u32 BINS = FOLD == FOLD_SUM_F32 ? 16 : FOLD == FOLD_DOT ? 34 : 130;
constexpr i32 PRECISION = FOLD == FOLD_SUM_F64 ? 53 : 24;
// The bit of the total that stands for the result's smallest subnormal.
constexpr i32 SUBNORMAL_BIT = FOLD == FOLD_DOT ? 151 : 1;

DEVICE void merge(State& a, const State& b) {
    u64 carry = 0;
    #pragma unroll
    for (u32 i = 0; i < LIMBS; i++) {
        carry += (u64)a.word[i] + b.word[i];
        a.word[i] = carry;
        carry >>= 32;
    }
    a.word[LIMBS] |= b.word[LIMBS];
}

// An f32 is significand(bits) * 2^(exponent(bits) - 150).
DEVICE u32 exponent(u32 bits) { return max(bits >> 23 & 0xFF, 1u); }
DEVICE u32 significand(u32 bits) { return (bits & ~SIGN) - ((exponent(bits) - 1) << 23); }
DEVICE i32 with_sign(u32 size, u32 sign_word) { return (i32)sign_word < 0 ? -(i32)size : size; }

DEVICE u32 flags_of(u32 bits) {
    if ((bits & ~SIGN) < INFINITY_BITS) return 0;
    return (bits != (INFINITY_BITS | SIGN)) * PLUS_INFINITY | (bits != INFINITY_BITS) * MINUS_INFINITY;
}

// The limbs of the sum of an even `count` of bins.
template <class Bins> DEVICE State carried(u32 count, Bins bin) {
    State total;
    i64 carry = 0;
    #pragma unroll
    for (u32 i = 0; i < LIMBS; i++) {
        if (2 * i < count) carry += bin(2 * i);
        const u32 low = carry;
        carry >>= 16;
        if (2 * i < count) carry += bin(2 * i + 1);
        total.word[i] = __byte_perm(low, (u32)carry, 0x5410);
        carry >>= 16;
    }
    return total;
}

struct Accumulator {
#if FOLD == FOLD_SUM_F32
    // Thread t owns column t, so there are no bank conflicts and no barriers.
    static DEVICE i64& bin_of(u32 thread, u32 index) {
        __shared__ i64 bins[BINS][THREADS];
        return bins[index][thread];
    }
    DEVICE i64& bin(u32 index) { return bin_of(threadIdx.x, index); }
#else
    i64 bins[BINS];
    DEVICE i64& bin(u32 index) { return bins[index]; }
#endif
    // The largest positive and negative f32, by their bits: all that the flags depend on.
    i32 positive = 0;
    u32 negative = 0;

    DEVICE Accumulator() {
        #pragma unroll
        for (u32 i = 0; i < BINS; i++) bin(i) = 0;
    }

    DEVICE void watch(u32 bits) {
        positive = max(positive, (i32)bits);
        negative = max(negative, bits);
    }

    DEVICE void deposit(i32 term, u32 shift) { bin(shift / 16) += (i64)term * (1 << shift % 16); }

    DEVICE void deposit_long(u64 size, u32 sign_word, u32 shift) {
        deposit(with_sign(size & ((1 << 27) - 1), sign_word), shift);
        deposit(with_sign(size >> 27, sign_word), shift + 27);
    }

    DEVICE void take(uint2 x, u32) {
        if (FOLD == FOLD_SUM_F32) {
            watch(x.x);
            deposit(with_sign(significand(x.x), x.x), exponent(x.x));
        } else if (FOLD == FOLD_DOT) {
            if (max(exponent(x.x), exponent(x.y)) == 0xFF) {
                watch(__float_as_uint(__uint_as_float(x.x) * __uint_as_float(x.y)));
            }
            deposit_long((u64)significand(x.x) * significand(x.y), x.x ^ x.y, exponent(x.x) + exponent(x.y));
        } else {
            const u32 shift = max(x.y >> 20 & 0x7FF, 1u);
            if (shift == 0x7FF) watch((x.y & SIGN) | INFINITY_BITS | ((x.y << 12 | x.x) != 0));
            deposit_long(join(x.x, (x.y & ~SIGN) - ((shift - 1) << 20)), x.y, shift);
        }
    }

    DEVICE State state(u64) {
        State total = carried(BINS, [&](u32 i) { return bin(i); });
        total.word[LIMBS] = flags_of(positive) | flags_of(negative);
        return total;
    }
};

// The total over `divisor`, which is at most 2^40, rounded to nearest-even.
__device__ __noinline__ u64 result_of(State total, u64 divisor) {
    constexpr u64 INFINITE = PRECISION == 24 ? INFINITY_BITS : 0x7FFull << 52;
    constexpr u64 NEGATIVE = PRECISION == 24 ? SIGN : 1ull << 63;
    const u32 flags = total.word[LIMBS];
    if (flags == PLUS_INFINITY) return INFINITE;
    if (flags == MINUS_INFINITY) return INFINITE | NEGATIVE;
    if (flags) return INFINITE | 1ull << (PRECISION - 2);

    // The magnitude's top four limbs, and whether anything lies below them.
    const u32 flip = (i32)total.word[LIMBS - 1] >> 31;
    u64 carry = flip & 1, high = 0, low = 0;
    u32 passed = 0, sticky = 0;
    i32 top = -1;
    #pragma unroll
    for (i32 i = 0; i < LIMBS; i++) {
        carry += total.word[i] ^ flip;
        total.word[i] = carry;
        carry >>= 32;
        const auto below = [&](i32 by) { return i >= by ? total.word[i >= by ? i - by : 0] : 0; };
        passed |= below(4);
        if (total.word[i]) top = i, high = join(below(1), below(0)), low = join(below(3), below(2)), sticky = passed;
    }
    if (top < 0) return 0;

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
    i32 lowest = 32 * (top - 1) - SUBNORMAL_BIT;
    if (high == 0) high = low, low = 0, lowest -= 64;
    const i32 zeros = __clzll(high);
    high = high << zeros | low >> 1 >> (63 - zeros) | (sticky != 0 || low << zeros != 0);
    lowest -= zeros;

    const i32 scale = max(lowest + 64 - PRECISION, 0), dropped = scale - lowest;
    const u64 kept = dropped < 64 ? high >> dropped : 0;
    const bool up = dropped <= 64 && (high << (64 - dropped) | (kept & 1)) > 1ull << 63;
    return min(((u64)scale << (PRECISION - 1)) + kept + up, INFINITE) | (flip ? NEGATIVE : 0);
}
