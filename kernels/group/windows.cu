// Adds floats at so many places that their totals would not stay in the cache.
//
// Each place has a *window* instead: four cells, GAP bits apart, whose top is that of the largest value. They fill
// one sector of memory, and four lanes add a value to them with one instruction. No cell can overflow.
//
// `measure` finds the top, `deposit_near` adds, and `collect_near` rounds. A value that is not finite, or has a bit below
// the windows, is a *stray*. The places are cut into ranges, and `redo` takes each range that has a stray, with totals.
//
// Where even the windows would not stay in the cache, `deposit_near` and `collect_near` make a pass for each part of the
// places.
//
// Parameters:
//   THREADS    Threads in a block.
//   FOLD       FOLD_SUM_F32 or FOLD_SUM_F64.
//   OUT_BYTES  The size of an element: 4 or 8.
//   GAP        The bits from one cell of a window to the next: at most 44.
#include "group/deposit.cuh"

constexpr u32 WINDOW = 4;
constexpr u32 PRECISION = FOLD == FOLD_SUM_F32 ? 24 : 53;

// It starts at 0.
struct Survey {
    // The largest shift of a finite value, and the largest `depth_of` one.
    u32 highest, deepest;
    // Whether a value is not finite.
    u32 has_specials;
    // Whether the target has a -0 or a NaN. Those change even where the values cancel, so cell 0 then counts the values.
    u32 needs_counts;
    // A bit for each range that has a stray.
    u32 strays;
    // The tasks that `redo` has started, and those that it has ended.
    u32 started, ended;
};

struct Arguments {
    // The number of places, and that in a range. There are at most 32 ranges.
    u64 places, range;
    // The first place of this pass, and the number that it has.
    u64 first, count;
    // The elements of the source that a block takes.
    u64 per_block;
    Survey* survey;
    // The windows of one pass, and later the totals of one range.
    i64* cells;
    void* out;

    // The bit of a total at which the windows start.
    DEVICE u32 base() const { return max((i32)(survey->highest + PRECISION - WINDOW * GAP), 0); }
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

// It also clears the windows.
KERNEL(THREADS) measure(ARGUMENTS) {
    __shared__ u32 highest_of_block, deepest_of_block;
    if (threadIdx.x == 0) highest_of_block = deepest_of_block = 0;
    __syncthreads();
    u32 highest = 0;
    u32 deepest = 0;
    bool is_special = false;
    walk_of(source, args, blockIdx.x).singly<4>(source, [&](const Elements& x, u32) {
        const uint4 words = evaluate(source, x);
        if (!has_place(args, words)) return;
        const Term term = value_in(words);
        is_special |= term.flags != 0;
        if (term.flags) return;
        highest = max(highest, term.shift);
        deepest = max(deepest, depth_of(term));
    });
    atomicMax(&highest_of_block, highest);
    atomicMax(&deepest_of_block, deepest);

    const u64 threads = gridDim.x * THREADS;
    for (u64 i = thread_index(); i < args.count * WINDOW / 2; i += threads) ((uint4*)args.cells)[i] = {};
    bool is_odd = false;
    #pragma unroll 4
    for (u64 place = thread_index(); place < args.places; place += threads) {
        const Term old = term_in(element_at(args.out, place));
        is_odd |= (old.negative && old.size == 0) || old.flags == (PLUS_INFINITY | MINUS_INFINITY);
    }
    const bool needs_counts = __syncthreads_or(is_odd);
    const bool has_specials = __syncthreads_or(is_special);
    if (threadIdx.x > 0) return;
    if (has_specials) args.survey->has_specials = 1;
    atomicMax(&args.survey->highest, highest_of_block);
    atomicMax(&args.survey->deepest, deepest_of_block);
    if (needs_counts) args.survey->needs_counts = 1;
}

// The bits of a term from bit `start` of a total on, GAP of them, with its sign.
DEVICE i64 piece_of(const Term& term, u32 start) {
    const i32 up = term.shift - start;
    const u64 moved = abs(up) >= 64 ? 0 : up >= 0 ? term.size << up : term.size >> -up;
    const i64 size = moved & ((1ull << GAP) - 1);
    return term.negative ? -size : size;
}

// The windows that a block keeps in shared memory: the first that ask for a slot.
struct Held {
    static constexpr u32 SLOTS = 127;
    // Marks a destination that is a slot, and not a window in memory.
    static constexpr u32 IN_SLOT = SIGN;
    u32 owners[SLOTS], lows[SLOTS * WINDOW], highs[SLOTS * WINDOW];

    DEVICE u32 destination(u32 window) {
        const u32 slot = window % SLOTS;
        u32 owner = *(volatile u32*)&owners[slot];
        if (owner == FREE) owner = atomicCAS(&owners[slot], FREE, window);
        return owner == FREE || owner == window ? IN_SLOT | slot : window;
    }

    DEVICE void add(u32 cell, i64 amount) {
        const u32 low = amount;
        atomicAdd(&highs[cell], (amount >> 32) + (atomicAdd(&lows[cell], low) + low < low));
    }
};

// Each warp lists the values that it has for this pass, and then takes eight of them at a time.
KERNEL(THREADS) deposit_near(ARGUMENTS) {
    __shared__ Held held;
    // The two words of a value, and its destination.
    __shared__ uint4 lists[THREADS / WARP][WARP];
    for (u32 cell = threadIdx.x; cell < Held::SLOTS * WINDOW; cell += THREADS) {
        held.owners[cell / WINDOW] = FREE;
        held.lows[cell] = 0;
        held.highs[cell] = 0;
    }
    __syncthreads();
    const u32 base = args.base();
    const bool needs_counts = args.survey->needs_counts;
    // A value that is this deep is a stray. No term has bit 0.
    const u32 stray_depth = DEPTHS + 1 - max(base + needs_counts * GAP, 1u);
    const bool has_strays = args.survey->has_specials || args.survey->deepest >= stray_depth;
    const u32 lane = threadIdx.x % WARP;
    const u32 own_cell = lane % WINDOW;
    uint4* const list = lists[threadIdx.x / WARP];

    // All lanes make the same number of rounds. Those past the end read the last element again.
    const Walk walk = walk_of(source, args, blockIdx.x);
    const auto load = [&](u32 done) {
        return load_one(source, walk.first + min(done + threadIdx.x, walk.len - 1));
    };
    u32 strays = 0;
    Elements ahead = load(0);
    #pragma unroll 1
    for (u32 done = 0; done < walk.len; done += THREADS) {
        const uint4 words = evaluate(source, ahead);
        ahead = load(done + THREADS);
        bool is_near = done + threadIdx.x < walk.len && has_place(args, words);
        // A range may reach into several passes, so the first must find all strays.
        if (has_strays && is_near) {
            is_near = !value_in(words).flags && depth_of(value_in(words)) < stray_depth;
            strays |= (u32)!is_near << words.x / (u32)args.range;
        }
        const u32 window = words.x - (u32)args.first;
        const bool is_listed = is_near && window < args.count;
        const u32 listed = __ballot_sync(ALL_LANES, is_listed);
        if (is_listed)
            list[__popc(listed & ((1u << lane) - 1))] = {words.z, words.w, held.destination(window)};
        __syncwarp();
        #pragma unroll 1
        for (u32 turn = lane / WINDOW; turn < __popc(listed); turn += WARP / WINDOW) {
            const uint4 entry = list[turn];
            const bool is_count = needs_counts && own_cell == 0;
            const i64 amount = is_count ? 1 : piece_of(term_in(entry), base + own_cell * GAP);
            const u64 cell = (u64)(entry.z & ~Held::IN_SLOT) * WINDOW + own_cell;
            if (amount != 0 && entry.z < Held::IN_SLOT) atomicAdd((u64*)args.cells + cell, amount);
            if (amount != 0 && entry.z >= Held::IN_SLOT) held.add(cell, amount);
        }
        __syncwarp();
    }
    if (strays & ~*(volatile u32*)&args.survey->strays) atomicOr(&args.survey->strays, strays);
    __syncthreads();

    for (u32 cell = threadIdx.x; cell < Held::SLOTS * WINDOW; cell += THREADS) {
        const u64 amount = join(held.lows[cell], held.highs[cell]);
        if (amount != 0)
            atomicAdd((u64*)args.cells + (u64)held.owners[cell / WINDOW] * WINDOW + own_cell, amount);
    }
}

// An integer of 256 bits, in two's complement.
struct NearSum {
    static constexpr u32 BITS = 256;
    u64 words[BITS / 64] = {};

    DEVICE void add_shifted(i64 amount, u32 shift) {
        bool carry = false;
        #pragma unroll
        for (i32 i = 0; i < BITS / 64; i++) {
            const i32 up = shift - 64 * i;
            const u64 part = up >= 64 ? 0 : up >= 0 ? (u64)amount << up : amount >> min(-up, 63);
            const u64 sum = words[i] + part;
            words[i] = sum + carry;
            carry = sum < part || words[i] < sum;
        }
    }

    // The bits of the nearest float, where bit 0 is bit `base` of a total.
    DEVICE u64 nearest(u32 base) const {
        const i64 sign = (i64)words[BITS / 64 - 1] >> 63;
        bool carry = sign != 0;
        Window size;
        #pragma unroll
        for (u32 i = 0; i < BITS / 64; i++) {
            const u64 word = (words[i] ^ sign) + carry;
            carry &= word == 0;
            size.push(word, 2 * i);
            size.push(word >> 32, 2 * i + 1);
        }
        return rounded<FOLD>(size, sign, 0, 1, base);
    }
};

// The sum of a window and of an element that is far from it, or not finite.
__device__ __noinline__ u64 far_sum(longlong2 lower, longlong2 upper, u32 base, uint4 old) {
    const i64 window[WINDOW] = {lower.x, lower.y, upper.x, upper.y};
    LongSum sum;
    sum.add(old);
    for (u32 cell = 0; cell < WINDOW; cell++) sum.add_shifted(window[cell], base + cell * GAP);
    return sum.nearest(1);
}

// It clears the windows for the next pass.
KERNEL(THREADS) collect_near(ARGUMENTS) {
    if (thread_index() >= args.count) return;
    const u32 place = args.first + thread_index();
    longlong2* const window = (longlong2*)(args.cells + thread_index() * WINDOW);
    longlong2 lower = window[0];
    const longlong2 upper = window[1];
    const uint4 element = element_at(args.out, place);
    if ((lower.x | lower.y | upper.x | upper.y) == 0) return;
    if (args.first + args.count < args.places) window[0] = window[1] = {};
    const u32 strays = args.survey->strays;
    if (strays != 0 && (strays >> place / (u32)args.range & 1)) return;

    if (args.survey->needs_counts) lower.x = 0;
    const u32 base = args.base();
    const Term old = term_in(element);
    const u32 offset = old.size == 0 ? 0 : old.shift - base;
    // There must be room for a carry and a sign.
    if (old.flags || offset > NearSum::BITS - PRECISION - 2) {
        return store(args.out, OUT_BYTES, place, split(far_sum(lower, upper, base, element)));
    }
    const i64 cells[WINDOW] = {lower.x, lower.y, upper.x, upper.y};
    NearSum sum;
    #pragma unroll
    for (u32 cell = 0; cell < WINDOW; cell++) sum.add_shifted(cells[cell], cell * GAP);
    if (old.size != 0) sum.add_shifted(old.negative ? -old.size : old.size, offset);
    store(args.out, OUT_BYTES, place, split(sum.nearest(base)));
}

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
KERNEL(THREADS) redo(ARGUMENTS) {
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
