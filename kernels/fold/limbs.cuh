// An exact float sum as one long integer in local memory. It is slow, and serves where a compensated sum is
// undecided.
//
// A KIND is FOLD_SUM_F32, FOLD_DOT or FOLD_SUM_F64.
#pragma once
#include "fold/rounding.cuh"

template <u32 KIND> struct Limbs {
    // They reach past the largest term by the carries of 2^40 terms, and a sign.
    static constexpr u32 COUNT = KIND == FOLD_SUM_F32 ? 11 : KIND == FOLD_DOT ? 20 : 68;

    // Limb i counts units of 2^(32 i), and has room for 2^31 terms.
    i64 limbs[COUNT] = {};
    u32 flags = 0;

    DEVICE void add(uint2 element) {
        const Term term = term_of<KIND>(element);
        const u64 low = term.size << term.shift % 32;
        const u32 parts[3] = {(u32)low, (u32)(low >> 32), (u32)(term.size >> 32 >> (32 - term.shift % 32))};
        #pragma unroll
        for (u32 i = 0; i < 3; i++) limbs[term.shift / 32 + i] += term.negative ? -(i64)parts[i] : parts[i];
        flags |= term.flags;
    }

    // Leaves each limb below 2^32, so that together they are the total in two's complement.
    DEVICE void carry() {
        i64 carried = 0;
        #pragma unroll 1
        for (u32 i = 0; i < COUNT; i++) {
            carried += limbs[i];
            limbs[i] = (u32)carried;
            carried >>= 32;
        }
    }

    // The bits of the float nearest to the total over `divisor`. The limbs have been carried.
    DEVICE u64 nearest(u64 divisor) const {
        const u32 flip = (i32)limbs[COUNT - 1] >> 31;
        u64 carried = flip & 1;
        Window size;
        #pragma unroll 1
        for (u32 i = 0; i < COUNT; i++) {
            carried += (u32)limbs[i] ^ flip;
            size.push(carried, i);
            carried >>= 32;
        }
        return rounded<KIND>(size, flip, flags, divisor);
    }
};
