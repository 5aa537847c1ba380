// How the threads of a block share a group of lines, and merge what they find.
//
// `lanes` threads work on each line. With ROWS, a line is contiguous and its lanes are
// neighbouring threads; otherwise neighbouring threads take neighbouring lines.
//
// Parameters:
//   THREADS      Threads in a block.
//   ROWS         Whether each line is contiguous.
//   STATE_WORDS  The 32-bit words in a State.
#pragma once
#include "common/source.cuh"
#include "fold/fold.cuh"

struct Plan {
    // The length of a line, and the distance in the source between two of its elements.
    u64 len;
    u64 inner;
    // The number of lines, and the threads that work on each.
    u64 lines;
    u64 lanes;
    // A line is cut into `splits` spans of `span` elements, and a block takes one span.
    u64 splits;
    u64 span;
    // What an exact sum is divided by, for a mean.
    u64 divisor;
};

struct Arguments {
    Plan plan;
    void* out;
    // The state of each span of a line that is split, and a ticket for each group of such lines.
    u32* partials;
    u32* tickets;
};

// What one thread works on.
struct Share {
    // The block's group of lines, and which of their spans it takes.
    u32 group, part;
    // This thread's place among the `lanes` threads of its line.
    u32 lane, lanes;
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
        const u32 group_lines = THREADS / lanes;
        group = blockIdx.x % groups;
        part = blockIdx.x / groups;
        spacing = ROWS ? 1 : group_lines;
        lane = ROWS ? threadIdx.x & (lanes - 1) : threadIdx.x / group_lines;
        const u64 first_line = (u64)group * group_lines;
        line = first_line + (ROWS ? threadIdx.x / lanes : threadIdx.x & (group_lines - 1));
        start = part * plan.span;
        const u64 outer = ROWS ? line : divide(line, plan.inner);
        const u64 source_row = outer * plan.len + start;
        first = source_row * plan.inner + (line - outer * plan.inner);
        len = line < plan.lines ? min(plan.span, plan.len - start) : 0;
    }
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
        #pragma unroll
        for (u32 w = 0; w < STATE_WORDS; w++) {
            other.word[w] = __shfl_xor_sync(ALL_LANES, state.word[w], distance);
        }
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

// Where word `w` of one span's state is kept. The layout lets neighbouring threads read neighbouring
// words.
DEVICE u64 partial_index(const Plan& plan, u64 line, u32 part, u32 w) {
    return w * plan.lines * plan.splits + (ROWS ? line * plan.splits + part : part * plan.lines + line);
}

// Gives lane 0 the merged states of its line's first `parts` spans.
DEVICE State merge_partials(const Plan& plan, const Share& share, const u32* partials, u32 parts) {
    State state = {};
    for (u32 part = share.lane; part < parts && share.len; part += share.lanes) {
        State other;
        #pragma unroll
        for (u32 w = 0; w < STATE_WORDS; w++) {
            other.word[w] = __ldcg(partials + partial_index(plan, share.line, part, w));
        }
        merge(state, other);
    }
    merge_lanes(state, share);
    return state;
}
