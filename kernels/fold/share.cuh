// How the threads of a block share a group of lines.
//
// `lanes` threads work on each line. With ROWS, a line is contiguous and its lanes are
// neighbouring threads; otherwise neighbouring threads take neighbouring lines.
//
// Parameters:
//   THREADS   Threads in a block.
//   ROWS      Whether each line is contiguous.
//   BY_FOURS  Whether lines are contiguous, and long enough to be read four elements at a time.
#pragma once
#include "common/walk.cuh"

struct Plan {
    // The length of a line, and the distance in the source between two of its elements.
    u64 len;
    u64 inner;
    // The number of lines, and the threads that work on each: a power of two.
    u64 lines;
    u64 lanes;
    // A line is cut into `splits` spans of `span` elements, and a block takes one span.
    u64 splits;
    u64 span;
};

// What one thread works on. Past the last line, its walk is empty.
struct Share : Walk {
    // The block's group of lines, and which of their spans it takes.
    u32 group, part;
    // The distance, in threads, between two lanes of a line.
    u32 spacing;
    u64 line;
    // The index in the line of the span's first element.
    u64 start;

    DEVICE Share(const Plan& plan) {
        const u32 groups = plan.splits == 1 ? gridDim.x : gridDim.x / (u32)plan.splits;
        const u32 own_part = plan.splits == 1 ? 0 : blockIdx.x / groups;
        group = blockIdx.x - own_part * groups;
        lanes = plan.lanes;
        const u32 lane_bits = __popc(lanes - 1);
        const u32 group_lines = THREADS >> lane_bits;
        spacing = ROWS ? 1 : group_lines;
        lane = ROWS ? threadIdx.x & (lanes - 1) : (threadIdx.x << lane_bits) / THREADS;
        line = (u64)group * group_lines + (ROWS ? threadIdx.x >> lane_bits : threadIdx.x & (group_lines - 1));
        step = ROWS ? 1 : plan.inner;
        move_to(plan, own_part);
    }

    DEVICE void move_to(const Plan& plan, u32 new_part) {
        part = new_part;
        start = part * plan.span;
        const u64 outer = ROWS ? line : plan.inner == plan.lines ? 0 : divide(line, plan.inner);
        first = (outer * plan.len + start) * step + (line - outer * step);
        len = line < plan.lines ? min(plan.span, plan.len - start) : 0;
    }

    // Whether this thread speaks for its line.
    DEVICE bool leads() const { return lane == 0 && len; }

    // Calls `visit` with each of this thread's elements and its place in the span, in ascending order.
    template <class Visit> DEVICE void each(const Source& source, Visit visit) const {
        if constexpr (BY_FOURS) by_fours(source, visit);
        else singly<ROWS ? 2 * IN_FLIGHT : 4 * IN_FLIGHT>(source, visit);
    }

    // The number of a span of this line among all spans. Neighbouring threads read neighbouring numbers.
    DEVICE u64 span_number(const Plan& plan, u32 of_part) const {
        return ROWS ? line * plan.splits + of_part : of_part * plan.lines + line;
    }
};
