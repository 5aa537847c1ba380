// How the lanes and the spans of a line merge their states.
//
// Parameters:
//   THREADS      Threads in a block.
//   STATE_WORDS  The 32-bit words in a State.
#pragma once
#include "common/source.cuh"
#include "fold/fold.cuh"
#include "fold/share.cuh"

struct Arguments {
    Plan plan;
    // What an exact sum is divided by, for a mean.
    u64 divisor;
    void* out;
    // The state of each span of a line that is split, and a ticket for each group of such lines.
    u32* partials;
    u32* tickets;
};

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

// Where word `w` of one span's state is kept.
DEVICE u64 partial_index(const Plan& plan, const Share& share, u32 part, u32 w) {
    return w * plan.lines * plan.splits + share.span_number(plan, part);
}

// Gives lane 0 the merged states of its line's first `parts` spans.
DEVICE State merge_partials(const Plan& plan, const Share& share, const u32* partials, u32 parts) {
    State state = {};
    for (u32 part = share.lane; part < parts && share.len; part += share.lanes) {
        State other;
        #pragma unroll
        for (u32 w = 0; w < STATE_WORDS; w++) {
            other.word[w] = __ldcg(partials + partial_index(plan, share, part, w));
        }
        merge(state, other);
    }
    merge_lanes(state, share);
    return state;
}
