// How the threads of a block share a group of lines, and merge what they find.
//
// `lanes` threads work on each line. With ROWS, a line is contiguous and its lanes are
// neighbouring threads; otherwise neighbouring threads take neighbouring lines.
#pragma once
#include "common/source.cuh"
#include "fold/fold.cuh"

struct Plan { u64 len, inner, lines, lanes, splits, span, divisor; };

struct Arguments {
    Plan plan;
    void* out;
    // The state of each span of a line that is split, and a ticket for each group of such lines.
    u32* partials;
    u32* tickets;
};

// What one thread works on.
struct Share {
    u32 group, part, lane, lanes;
    // The distance, in threads, between two lanes of a line.
    u32 spacing;
    u64 line;
    // The span's first element: its index in the line and in the source.
    u64 start, first;
    // The length of the span, or 0 past the last line.
    u32 len;

    DEVICE Share(const Plan& plan) {
        const u32 groups = gridDim.x / (u32)plan.splits;
        lanes = plan.lanes;
        const u32 lines = THREADS / lanes;
        group = blockIdx.x % groups;
        part = blockIdx.x / groups;
        spacing = ROWS ? 1 : lines;
        lane = ROWS ? threadIdx.x & (lanes - 1) : threadIdx.x / lines;
        line = (u64)group * lines + (ROWS ? threadIdx.x / lanes : threadIdx.x & (lines - 1));
        start = part * plan.span;
        const u64 outer = ROWS ? line : divide(line, plan.inner);
        first = (outer * plan.len + start) * plan.inner + (line - outer * plan.inner);
        len = line < plan.lines ? min(plan.span, plan.len - start) : 0;
    }
};

// Merges the states of each line's lanes into lane 0.
DEVICE void merge_lanes(State& state, const Share& share) {
    __shared__ u32 exchange[STATE_WORDS][THREADS / 2];
    const u32 reach = share.lanes * share.spacing, place = threadIdx.x & (reach - 1);
    State other;
    // Within warps first, so that few states cross between warps.
    #pragma unroll 1
    for (u32 distance = share.spacing; distance < min(reach, WARP); distance *= 2) {
        #pragma unroll
        for (u32 w = 0; w < STATE_WORDS; w++) other.word[w] = __shfl_xor_sync(ALL_LANES, state.word[w], distance);
        merge(state, other);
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

// Where word `w` of one span's state is kept, so that neighbouring threads read neighbouring words.
DEVICE u64 partial_index(const Plan& plan, u64 line, u32 part, u32 w) {
    return w * plan.lines * plan.splits + (ROWS ? line * plan.splits + part : part * plan.lines + line);
}

// Gives lane 0 the merged states of its line's first `parts` spans.
DEVICE State merge_partials(const Plan& plan, const Share& share, const u32* partials, u32 parts) {
    State state = {};
    for (u32 part = share.lane; part < parts && share.len; part += share.lanes) {
        State other;
        #pragma unroll
        for (u32 w = 0; w < STATE_WORDS; w++) other.word[w] = __ldcg(partials + partial_index(plan, share.line, part, w));
        merge(state, other);
    }
    merge_lanes(state, share);
    return state;
}
