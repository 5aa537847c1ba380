// Sums of floats that are not rounded, as a few integers that count powers of two `width` bits apart. The host calls
// those lanes. Here they are digits, since lanes are the threads that share a line.
//
// `measure` finds the places of all bits, and `add_up` then cuts each float into digits. The second tells the host of
// those places as it starts, so the host waits only for the first.
//
// Parameters:
//   THREADS      Threads in a block.
//   RESIDENT     The blocks that must fit on one multiprocessor.
//   TERM         FOLD_SUM_F32 or FOLD_SUM_F64.
//   MOST_DIGITS  The most digits of a sum.
//   MEASURES     Whether the entry point is `measure`.
//   FOLD         FOLD_ADD.
#include "fold/merge.cuh"
#include "fold/rounding.cuh"

// Where the bits of some floats lie, counted as the `shift` of a Term is. Both ends are 0 if there are no bits.
struct Reach {
    // NOWHERE less the place of the lowest bit that is set, and the place above the highest. That is NOWHERE if a
    // float is not finite.
    u32 depth, height;

    static constexpr u32 NOWHERE = 1 << 12;

    DEVICE void merge(const Reach& other) {
        depth = max(depth, other.depth);
        height = max(height, other.height);
    }

    // That of all of the block's threads, which must call it.
    DEVICE Reach of_block() const {
        __shared__ Reach of_warps[THREADS / WARP];
        Reach all = *this;
        #pragma unroll
        for (u32 distance = 1; distance < WARP; distance *= 2) all.merge(shuffle_xor(all, distance));
        if (threadIdx.x % WARP == 0) of_warps[threadIdx.x / WARP] = all;
        __syncthreads();
        #pragma unroll
        for (u32 warp = 0; warp < THREADS / WARP; warp++) all.merge(of_warps[warp]);
        return all;
    }
};

struct Arguments {
    Plan plan;
    // The reach that each block of `measure` has found.
    Reach* reaches;
    u64 reach_count;
    // A row for each of `rows` digits, with a sum for each line. `measure` clears the first `cleared` sums.
    u64* out;
    u64 rows, cleared, width;
    // Pinned memory for the whole reach, and the flag that says it is there.
    volatile Reach* report;
    volatile u32* flag;
};

#if MEASURES
KERNEL(THREADS, RESIDENT) measure(ARGUMENTS) {
    Reach reach = {};
    Share(args.plan).each(source, [&](const Elements& x, u32) {
        const Term term = term_of<TERM>(value_of(source, x));
        const bool is_word = TERM == FOLD_SUM_F32;
        const u32 below = (is_word ? __ffs(term.size) : __ffsll(term.size)) - 1;
        const u32 above = is_word ? 32 - __clz(term.size) : 64 - __clzll(term.size);
        const u32 height = term.flags ? Reach::NOWHERE : term.shift + above;
        if (term.size) reach.merge({Reach::NOWHERE - term.shift - below, height});
    });
    reach = reach.of_block();
    if (threadIdx.x == 0) args.reaches[blockIdx.x] = reach;
    for (u64 at = thread_index(); at < args.cleared; at += gridDim.x * THREADS) args.out[at] = 0;
}

#else
// Shifts by any count. PTX defines those past 63, and C++ does not.
DEVICE i64 shifted_up(i64 x, u32 count) {
    asm("shl.b64 %0, %0, %1;" : "+l"(x) : "r"(count));
    return x;
}

DEVICE i64 shifted_down(i64 x, u32 count) {
    asm("shr.s64 %0, %0, %1;" : "+l"(x) : "r"(count));
    return x;
}

// Adds up the digits of each float's two's complement. Only the top one has a sign.
template <u32 DIGITS> DEVICE void add_digits(const Source& source, const Arguments& args, i32 lowest) {
    const Share share(args.plan);
    const i32 width = args.width;
    const u64 mask = (1ull << width) - 1;
    u64 sums[DIGITS] = {};
    share.each(source, [&](const Elements& x, u32) {
        const Term term = term_of<TERM>(value_of(source, x));
        const i64 value = term.negative ? -term.size : term.size;
        #pragma unroll
        for (u32 digit = 0; digit < DIGITS; digit++) {
            const i32 up = (i32)term.shift - (lowest + (i32)digit * width);
            const u64 bits = up >= 0 ? shifted_up(value, up) : shifted_down(value, -up);
            sums[digit] += digit + 1 == DIGITS ? bits : bits & mask;
        }
    });
    #pragma unroll
    for (u32 digit = 0; digit < DIGITS; digit++) {
        State state = {{split(sums[digit]).x, split(sums[digit]).y}};
        merge_lanes(state, share);
        if (!share.leads()) continue;
        u64* const total = args.out + digit * args.plan.lines + share.line;
        if (args.plan.splits > 1) atomicAdd(total, pair(state, 0));
        else *total = pair(state, 0);
    }
}

// Calls `add_digits` for the fewest digits, from DIGITS up, that hold so many bits. With too many, it does nothing.
template <u32 DIGITS> DEVICE void add_fewest(const Source& source, const Arguments& args, i32 lowest, i32 bits) {
    if (DIGITS > args.rows) return;
    if (bits <= (i32)(DIGITS * args.width)) return add_digits<DIGITS>(source, args, lowest);
    if constexpr (DIGITS < MOST_DIGITS) add_fewest<DIGITS + 1>(source, args, lowest, bits);
}

KERNEL(THREADS, RESIDENT) add_up(ARGUMENTS) {
    Reach reach = {};
    for (u32 at = threadIdx.x; at < args.reach_count; at += THREADS) reach.merge(args.reaches[at]);
    reach = reach.of_block();
    if (thread_index() == 0) {
        args.report->depth = reach.depth;
        args.report->height = reach.height;
        __threadfence_system();
        *args.flag = 1;
    }
    const i32 lowest = Reach::NOWHERE - reach.depth;
    add_fewest<1>(source, args, lowest, (i32)reach.height - lowest);
}
#endif
