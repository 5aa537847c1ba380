// The terms of a dot product of two contiguous lines of f32s.
#pragma once
#include "fold/compensated.cuh"

// Calls `take(factors)` for this thread's share of the terms from `first` to `end`, which TEAM threads share. It also
// gives some pairs of zeros.
template <u32 TEAM, class Take>
DEVICE void for_each_term(const u32* x, const u32* y, u32 first, u32 end, Take take) {
    constexpr u32 IN_FLIGHT = 8;
    #pragma unroll 1
    for (u32 term = first + threadIdx.x % TEAM; term < end; term += IN_FLIGHT * TEAM) {
        uint2 held[IN_FLIGHT] = {};
        #pragma unroll
        for (u32 i = 0; i < IN_FLIGHT; i++) {
            const u32 at = term + i * TEAM;
            if (at < end) held[i] = make_uint2(read_input(x + at), read_input(y + at));
        }
        #pragma unroll
        for (u32 i = 0; i < IN_FLIGHT; i++) take(held[i]);
    }
}

// The sum of those of `len` terms that this thread's warp has. All lanes of the warp call it.
template <u32 TEAM> DEVICE Compensated<FOLD_DOT> compensated_dot(const u32* x, const u32* y, u32 len) {
    Compensated<FOLD_DOT> sum;
    for_each_term<TEAM>(x, y, 0, len, [&](uint2 factors) { sum.add(factors); });
    #pragma unroll
    for (u32 distance = 1; distance < min(TEAM, WARP); distance *= 2) sum.merge(shuffle_xor(sum, distance));
    return sum;
}
