// What windows.cu and expansions.cu share. Both give each place a small sum that holds ordinary data.
//
// A value that it cannot hold is a *stray*. The places are cut into ranges, and each range that has a stray is done
// again, with totals.
//
// Parameters:
//   THREADS    Threads in a block.
//   FOLD       FOLD_SUM_F32 or FOLD_SUM_F64.
//   OUT_BYTES  The size of an element: 4 or 8.
#pragma once
#include "group/deposit.cuh"

constexpr u32 PRECISION = FOLD == FOLD_SUM_F32 ? 24 : 53;

// It starts at 0.
struct Survey {
    // The largest shift of a finite value, and the largest `depth_of` one.
    u32 highest, deepest;
    // Whether a value is not finite.
    u32 has_specials;
    // Whether the target has a -0 or a NaN, which change even where the values cancel. Only windows ask.
    u32 needs_counts;
    // A bit for each range that has a stray.
    u32 strays;
    // The tasks that `redo_strays` has started, and those that it has ended.
    u32 started, ended;
};

struct Arguments {
    // The number of places, and that in a range. There are at most 32 ranges.
    u64 places, range;
    // The elements of the source that a block takes.
    u64 per_block;
    Survey* survey;
    // The small sums, and later the totals of one range.
    i64* cells;
    void* out;

    // The bit of a place's range.
    DEVICE u32 range_bit(u32 place) const { return 1u << place / (u32)range; }
    DEVICE bool is_redone(u32 place) const {
        return survey->strays != 0 && survey->strays & range_bit(place);
    }

    DEVICE void note_strays(u32 strays) const {
        if (strays & ~*(volatile u32*)&survey->strays) atomicOr(&survey->strays, strays);
    }
};

DEVICE Term term_in(uint4 element) { return term_of<FOLD>(make_uint2(element.x, element.y)); }

// How far the lowest bit of a finite term is below bit DEPTHS of a total. That of a zero is 0.
constexpr u32 DEPTHS = 1 << 12;
DEVICE u32 depth_of(const Term& term) {
    return term.size == 0 ? 0 : DEPTHS + 1 - term.shift - __ffsll(term.size);
}

// The program's first two words are the place, and its last two are the value.
DEVICE bool has_place(const Arguments& args, uint4 words) { return words.y == 0 && words.x < args.places; }
DEVICE Term value_in(uint4 words) { return term_of<FOLD>(make_uint2(words.z, words.w)); }

// The elements of task `number`, for all threads of a block.
DEVICE Walk walk_of(const Source& source, const Arguments& args, u32 number) {
    const u64 first = min(number * args.per_block, source.len);
    return {first, 1, (u32)min(source.len - first, args.per_block), threadIdx.x, THREADS};
}

// The values that one thread has seen.
struct Extent {
    u32 highest = 0, deepest = 0;
    bool has_specials = false;

    DEVICE void take(const Term& term) {
        has_specials |= term.flags != 0;
        if (term.flags) return;
        highest = max(highest, term.shift);
        deepest = max(deepest, depth_of(term));
    }

    // All threads of a block must call it.
    DEVICE void add_to(Survey& survey) const {
        __shared__ u32 highest_of_block, deepest_of_block;
        if (threadIdx.x == 0) highest_of_block = deepest_of_block = 0;
        __syncthreads();
        atomicMax(&highest_of_block, highest);
        atomicMax(&deepest_of_block, deepest);
        const bool any_has_specials = __syncthreads_or(has_specials);
        if (threadIdx.x > 0) return;
        if (any_has_specials) survey.has_specials = 1;
        atomicMax(&survey.highest, highest_of_block);
        atomicMax(&survey.deepest, deepest_of_block);
    }
};

// The places whose sums a block keeps in shared memory. A slot goes to the first that asks for it twice in a row, which
// is likely to be a place that gets many values.
template <u32 COUNT> struct Owners {
    static constexpr u32 SLOTS = COUNT;
    // Marks a destination that is a slot, and not a place.
    static constexpr u32 IN_SLOT = SIGN;
    u32 places[SLOTS], candidates[SLOTS];

    DEVICE void release(u32 slot) { places[slot] = candidates[slot] = FREE; }

    DEVICE u32 destination(u32 place) {
        const u32 slot = place % SLOTS;
        u32 owner = *(volatile u32*)&places[slot];
        if (owner == FREE) {
            if (atomicExch(&candidates[slot], place) != place) return place;
            owner = atomicCAS(&places[slot], FREE, place);
        }
        return owner == FREE || owner == place ? IN_SLOT | slot : place;
    }
};

// The totals of the range from `first_place` on. They have only the limbs that the values and their carries reach.
DEVICE Totals totals_of(const Arguments& args, u32 first_place) {
    const i32 lowest = DEPTHS - args.survey->deepest - PRECISION;
    Totals totals = {args.cells, (u32)min(args.range, args.places - first_place)};
    totals.first_limb = min((u32)max(lowest, 0), SHIFT_OF_ZERO) / 32;
    totals.end_limb = min(max(args.survey->highest, SHIFT_OF_ZERO) / 32 + 4, CELLS);
    return totals;
}

// Each range with a stray takes three phases: its totals are cleared, added to, and rounded. A phase has a task for each
// block. Tasks start in order, and wait only for earlier ones, so the blocks need not all run at once.
DEVICE void redo_strays(const Source& source, const Arguments& args) {
    constexpr u32 PHASES = 3;
    Survey& survey = *args.survey;
    const u32 strays = survey.strays;
    if (strays == 0) return;
    #pragma unroll 1
    while (true) {
        const u32 task = draw_ticket(&survey.started);
        const u32 phase = task / gridDim.x;
        if (phase >= PHASES * __popc(strays)) return;
        if (threadIdx.x == 0) {
            while (*(volatile u32*)&survey.ended < phase * gridDim.x) __nanosleep(200);
            __threadfence();
        }
        __syncthreads();

        const u32 first_place = __fns(strays, 0, phase / PHASES + 1) * args.range;
        const Totals totals = totals_of(args, first_place);
        const u32 first = task % gridDim.x * THREADS + threadIdx.x;
        const u32 threads = gridDim.x * THREADS;
        if (phase % PHASES == 0) {
            for (u32 line = first; line < totals.lines; line += threads) totals.clear(line);
        } else if (phase % PHASES == 1) {
            deposit_all(source, walk_of(source, args, task % gridDim.x), totals, first_place, 1);
        } else {
            for (u32 line = first; line < totals.lines; line += threads) {
                add_total(totals, line, args.out, first_place + line);
            }
        }
        __threadfence();
        __syncthreads();
        if (threadIdx.x == 0) atomicAdd(&survey.ended, 1);
    }
}
