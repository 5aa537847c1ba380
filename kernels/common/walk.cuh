// How several threads read a run of a source's elements. A thread loads a batch before it uses any of it.
#pragma once
#include "common/load.cuh"

// `len` elements of the source, `step` apart from index `first` on, of which this thread is lane `lane` of
// `lanes`, a power of two. A visitor gets an element and its place in the run. The places that one
// thread visits ascend.
struct Walk {
    u64 first, step;
    u32 len;
    u32 lane, lanes;

    // Visits every `lanes`th element. BATCH is a power of two, up to 16. What whole batches leave goes in
    // smaller ones.
    template <u32 BATCH, class Visit> DEVICE void singly(const Source& source, Visit visit) const {
        Cursor at = {first + lane * step, lane, (len + lanes - 1 - lane) >> __popc(lanes - 1)};
        #pragma unroll 1
        while (at.left >= BATCH) batch<BATCH, true>(source, at, visit);
        if (BATCH > 8 && at.left >= 8) batch<8, true>(source, at, visit);
        if (BATCH > 4 && at.left >= 4) batch<4, true>(source, at, visit);
        if (BATCH > 1 && at.left) batch<BATCH == 2 ? 1 : 3, false>(source, at, visit);
    }

    // Visits a contiguous run in three parts: single elements up to an index that is a multiple of four, then
    // groups of four, and then the single elements that are left.
    template <class Visit> DEVICE void by_fours(const Source& source, Visit visit) const {
        const u32 head = min((u32)-first % 4, len);
        const u32 body_end = head + (len - head) / 4 * 4;
        #pragma unroll 1
        for (u32 place = lane; place < head; place += lanes) visit(load_one(source, first + place), place);
        u32 place = head + 4 * lane;
        #pragma unroll 1
        for (; place + (IN_FLIGHT - 1) * 4 * lanes < body_end; place += IN_FLIGHT * 4 * lanes) {
            quads<IN_FLIGHT, true>(source, place, body_end, visit);
        }
        if constexpr (IN_FLIGHT > 1) {
            if (place < body_end) quads<IN_FLIGHT - 1, false>(source, place, body_end, visit);
        }
        #pragma unroll 1
        for (place = body_end + lane; place < len; place += lanes)
            visit(load_one(source, first + place), place);
    }

    // A thread's next element, and how many it has left.
    struct Cursor {
        u64 index;
        u32 place, left;
    };

    // The next COUNT elements. FULL says that all of them exist.
    template <u32 COUNT, bool FULL, class Visit>
    DEVICE void batch(const Source& source, Cursor& at, Visit& visit) const {
        const u64 stride = lanes * step;
        Elements x[COUNT];
        #pragma unroll
        for (u32 i = 0; i < COUNT; i++) {
            x[i] = load_one(source, at.index);
            if (FULL || i + 1 < at.left) at.index += stride;
        }
        #pragma unroll
        for (u32 i = 0; i < COUNT; i++) {
            if (FULL || i < at.left) visit(x[i], at.place + i * lanes);
        }
        at.place += COUNT * lanes;
        at.left -= COUNT;
    }

    // COUNT groups of four from `place` on. FULL says that all of them lie before `end`.
    template <u32 COUNT, bool FULL, class Visit>
    DEVICE void quads(const Source& source, u32 place, u32 end, Visit& visit) const {
        Elements x[COUNT][4];
        #pragma unroll
        for (u32 quad = 0; quad < COUNT; quad++) {
            if (FULL || place + quad * 4 * lanes < end)
                load_four(source, first + place + quad * 4 * lanes, x[quad]);
        }
        #pragma unroll
        for (u32 quad = 0; quad < COUNT; quad++) {
            if (!FULL && place + quad * 4 * lanes >= end) break;
            #pragma unroll
            for (u32 j = 0; j < 4; j++) visit(x[quad][j], place + quad * 4 * lanes + j);
        }
    }
};
