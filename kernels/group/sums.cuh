// One thread's exact sum of floats or of their products, in integers alone, which are fast on every card.
//
// Parameters:
//   FOLD   FOLD_SUM_F32, FOLD_DOT, FOLD_SUM_F64 or FOLD_DOT_F64.
//   LIMBS  The limbs of 32 bits that any sum fits in.
#pragma once
#include "fold/rounding.cuh"

constexpr u32 SIZE_WORDS = FOLD == FOLD_SUM_F32 ? 1 : FOLD == FOLD_DOT_F64 ? 4 : 2;

// An element as `size << shift`. The sign is all ones if it is negative. A special one is infinite or NaN.
struct Addend {
    u32 size[4] = {};
    u32 shift, sign;
    bool is_special;

    DEVICE Addend(uint4 x) {
        u64 low, high = 0;
        if (FOLD == FOLD_SUM_F32) {
            low = significand(x.x);
            shift = exponent(x.x);
            sign = (i32)x.x >> 31;
            is_special = shift == 0xFF;
        } else if (FOLD == FOLD_DOT) {
            low = (u64)significand(x.x) * significand(x.y);
            shift = exponent(x.x) + exponent(x.y);
            sign = (i32)(x.x ^ x.y) >> 31;
            is_special = max(exponent(x.x), exponent(x.y)) == 0xFF;
        } else if (FOLD == FOLD_SUM_F64) {
            const Term term = term_of<FOLD_SUM_F64>(make_uint2(x.x, x.y));
            low = term.size;
            shift = term.shift;
            sign = (i32)x.y >> 31;
            is_special = shift == 0x7FF;
        } else {
            const Term a = term_of<FOLD_SUM_F64>(make_uint2(x.x, x.y));
            const Term b = term_of<FOLD_SUM_F64>(make_uint2(x.z, x.w));
            low = a.size * b.size;
            high = __umul64hi(a.size, b.size);
            shift = a.shift + b.shift;
            sign = (i32)(x.y ^ x.w) >> 31;
            is_special = max(a.shift, b.shift) == 0x7FF;
        }
        size[0] = low;
        size[1] = low >> 32;
        size[2] = high;
        size[3] = high >> 32;
    }

    DEVICE bool is_zero() const { return (size[0] | size[1] | size[2] | size[3]) == 0; }
};

// The flags of a special element.
DEVICE u32 infinities_of(uint4 x) {
    if (FOLD != FOLD_DOT_F64) return term_of<FOLD>(make_uint2(x.x, x.y)).flags;
    const double product = __hiloint2double(x.y, x.x) * __hiloint2double(x.w, x.z);
    return flags_of(__float_as_uint((float)product));
}

// A sum in a few registers, of up to 1024 terms that lie near the first that is not 0. It notes any other term, and the
// sum must then be made again as a LongSum.
struct ShortSum {
    static constexpr u32 WORDS = SIZE_WORDS + 2;
    // A term's shift may be this far above the base.
    static constexpr u32 REACH = 60;
    static constexpr u32 NO_BASE = 1 << 16;

    // The sum in two's complement, from bit `base` up.
    u32 words[WORDS] = {};
    u32 base = NO_BASE;
    bool is_wide = false;

    // Whether a finite term is too far from those so far.
    DEVICE bool misses(const Addend& term) const {
        return !term.is_zero() & (base != NO_BASE) & (term.shift - base >= REACH);
    }

    DEVICE void add(const Addend& term) {
        is_wide |= term.is_special | misses(term);
        if (base == NO_BASE && !term.is_zero()) base = max(term.shift, REACH / 2) - REACH / 2;
        const u32 offset = term.shift - base;

        u64 carry = term.sign & 1;
        u32 previous = 0;
        #pragma unroll
        for (u32 i = 0; i < WORDS; i++) {
            const u32 below = i > 0 && i <= SIZE_WORDS ? term.size[i - 1] : 0;
            const u32 shifted = __funnelshift_l(below, i < SIZE_WORDS ? term.size[i] : 0, offset);
            carry += (u64)words[i] + ((offset & 32 ? previous : shifted) ^ term.sign);
            words[i] = carry;
            carry >>= 32;
            previous = shifted;
        }
    }

    DEVICE u32 sign() const { return (i32)words[WORDS - 1] >> 31; }

    // Visits each word of the sum's size, from the lowest.
    template <class Visit> DEVICE void each_word(Visit visit) const {
        u64 carry = sign() & 1;
        #pragma unroll
        for (u32 i = 0; i < WORDS; i++) {
            carry += words[i] ^ sign();
            visit((u32)carry, i);
            carry >>= 32;
        }
    }

    // The bits of the float nearest to the sum over `divisor`.
    DEVICE u64 nearest(u32 divisor) const {
        Window size;
        each_word([&](u32 word, u32 i) { size.push(word, i); });
        return rounded<FOLD>(size, sign(), 0, divisor, base);
    }
};

// Any sum, in local memory. Limb `i` counts units of 2^(32 i), and a spare one takes the high word of the last.
struct LongSum {
    i64 limbs[LIMBS + 1] = {};
    u32 flags = 0;

    DEVICE void add_cell(u32 limb, i64 amount) {
        if (amount == 0) return;
        limbs[limb] += (u32)amount;
        limbs[limb + 1] += amount >> 32;
    }

    DEVICE void add_word(u32 word, u32 shift, u32 sign) {
        const i64 size = (u64)word << shift % 32;
        add_cell(shift / 32, sign ? -size : size);
    }

    DEVICE void add_shifted(i64 amount, u32 shift) {
        if (shift % 32 == 0 || amount == 0) return add_cell(shift / 32, amount);
        add_word(amount, shift, 0);
        add_cell(shift / 32 + 1, (amount >> 32) * (1ll << shift % 32));
    }

    DEVICE void add(uint4 element) {
        const Addend term(element);
        if (term.is_special) {
            flags |= infinities_of(element);
            return;
        }
        #pragma unroll
        for (u32 i = 0; i < SIZE_WORDS; i++) add_word(term.size[i], term.shift + 32 * i, term.sign);
    }

    // Adds the sums of each `lanes` neighbours in a warp, all of whose threads must call it.
    DEVICE void merge_lanes(u32 lanes) {
        #pragma unroll 1
        for (u32 distance = 1; distance < lanes; distance *= 2) {
            flags |= shuffle_xor(flags, distance);
            #pragma unroll 4
            for (u32 i = 0; i <= LIMBS; i++) limbs[i] += shuffle_xor(limbs[i], distance);
        }
    }

    DEVICE u64 nearest(u32 divisor) const {
        i64 carry = 0;
        #pragma unroll 4
        for (u32 i = 0; i <= LIMBS; i++) carry = (carry + limbs[i]) >> 32;
        const bool is_negative = carry < 0;
        carry = 0;
        Window size;
        #pragma unroll 4
        for (u32 i = 0; i <= LIMBS; i++) {
            carry += is_negative ? -limbs[i] : limbs[i];
            size.push(carry, i);
            carry >>= 32;
        }
        return rounded<FOLD>(size, is_negative, flags, divisor);
    }
};
