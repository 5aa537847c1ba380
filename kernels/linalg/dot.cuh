// The compensated sum of the products of two contiguous lines of f32s.
#pragma once
#include "fold/compensated.cuh"

// The terms that this thread's warp has of `len`, which TEAM threads share. All lanes of the warp call it.
template <u32 TEAM> DEVICE Compensated<FOLD_DOT> compensated_dot(const u32* x, const u32* y, u32 len) {
    constexpr u32 IN_FLIGHT = 8;
    Compensated<FOLD_DOT> sum;
    #pragma unroll 1
    for (u32 term = threadIdx.x % TEAM; term < len; term += IN_FLIGHT * TEAM) {
        uint2 held[IN_FLIGHT] = {};
        #pragma unroll
        for (u32 i = 0; i < IN_FLIGHT; i++) {
            const u32 at = term + i * TEAM;
            if (at < len) held[i] = make_uint2(read_input(x + at), read_input(y + at));
        }
        #pragma unroll
        for (u32 i = 0; i < IN_FLIGHT; i++) sum.add(held[i]);
    }
    #pragma unroll
    for (u32 distance = 1; distance < min(TEAM, WARP); distance *= 2) sum.merge(shuffle_xor(sum, distance));
    return sum;
}
