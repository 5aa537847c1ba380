// How the spans of a line merge their states.
//
// Parameters:
//   STATE_WORDS  The 32-bit words in a State.
#pragma once
#include "fold/merge.cuh"

struct Arguments {
    Plan plan;
    // What an exact sum is divided by, for a mean.
    u64 divisor;
    void* out;
    // The state of each span of a line that is split, and a ticket for each group of such lines.
    u32* partials;
    u32* tickets;
};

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
