// How the lanes of a line merge their states.
//
// Parameters:
//   THREADS      Threads in a block.
//   STATE_WORDS  The 32-bit words in a State.
#pragma once
#include "common/source.cuh"
#include "fold/fold.cuh"
#include "fold/share.cuh"

// Merges the states of each line's lanes into lane 0.
DEVICE void merge_lanes(State& state, const Share& share) {
    __shared__ u32 exchange[STATE_WORDS][THREADS / 2];
    // A line's lanes lie among `reach` neighbouring threads, and this one is at `place` among them.
    const u32 reach = share.lanes * share.spacing;
    const u32 place = threadIdx.x & (reach - 1);
    State other;
    // States are merged within warps first, so that few of them cross between warps.
    #pragma unroll 1
    for (u32 distance = share.spacing; distance < min(reach, WARP); distance *= 2) {
        merge(state, shuffle_xor(state, distance));
    }
    #pragma unroll 1
    for (u32 distance = reach / 2; distance >= max(share.spacing, WARP); distance /= 2) {
        const u32 slot = (threadIdx.x - place) / 2 + (place & (distance - 1));
        __syncthreads();
        if (place >= distance && place < 2 * distance) {
            #pragma unroll
            for (u32 w = 0; w < STATE_WORDS; w++) exchange[w][slot] = state.word[w];
        }
        __syncthreads();
        if (place < distance) {
            #pragma unroll
            for (u32 w = 0; w < STATE_WORDS; w++) other.word[w] = exchange[w][slot];
            merge(state, other);
        }
    }
}
