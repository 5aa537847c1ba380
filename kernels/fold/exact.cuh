// Exact sums. A finite float is a signed significand shifted by its exponent, so a sum of floats
// is one long integer.
//
// A thread adds each term to one of its 64-bit bins, chosen by the exponent's high bits and
// shifted by its low four; a bin has room for 2^19 terms. A State is the two's complement total,
// with a last word of flags for the infinities seen (a NaN sets both). Only `result_of` rounds.
//
// Parameters:
//   FOLD         FOLD_SUM_F32, FOLD_DOT or FOLD_SUM_F64.
//   STATE_WORDS  The words of a State.
//   THREADS      Threads in a block.
#pragma once
#include "fold/rounding.cuh"

constexpr u32 LIMBS = STATE_WORDS - 1;
constexpr u32 BINS = FOLD == FOLD_SUM_F32 ? 16 : FOLD == FOLD_DOT ? 34 : 130;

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
    const u32 flip = (i32)total.word[LIMBS - 1] >> 31;
    u64 carry = flip & 1;
    Window size;
    #pragma unroll
    for (u32 i = 0; i < LIMBS; i++) {
        carry += total.word[i] ^ flip;
        size.push(carry, i);
        carry >>= 32;
    }
    return rounded<FOLD>(size, flip, total.word[LIMBS], divisor);
}
