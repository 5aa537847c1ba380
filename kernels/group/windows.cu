// Adds f64s at so many places that their totals would not stay in the cache.
//
// Each place has a *window* instead: four cells, GAP bits apart, whose top is that of the largest value. They fill
// one sector of memory, and four lanes add a value to them with one instruction. No cell can overflow.
//
// `measure` finds the top, `deposit_near` adds, and `collect_near` rounds. A value that is not finite, or has a bit below
// the windows, is a stray.
//
// Parameters, beside those of strays.cuh:
//   GAP  The bits from one cell of a window to the next: at most 44.
#include "group/strays.cuh"

constexpr u32 WINDOW = 4;

// The bit of a total at which the windows start.
DEVICE u32 base_of(const Survey& survey) { return max((i32)(survey.highest + PRECISION - WINDOW * GAP), 0); }

// It also clears the windows. Where the survey needs counts, cell 0 of each counts its values.
KERNEL(THREADS) measure(ARGUMENTS) {
    Extent extent;
    walk_of(source, args, blockIdx.x).singly<4>(source, [&](const Elements& x, u32) {
        const uint4 words = evaluate(source, x);
        if (has_place(args, words)) extent.take(value_in(words));
    });
    extent.add_to(*args.survey);

    const u64 threads = gridDim.x * THREADS;
    for (u64 i = thread_index(); i < args.places * WINDOW / 2; i += threads) ((uint4*)args.cells)[i] = {};
    bool is_odd = false;
    #pragma unroll 4
    for (u64 place = thread_index(); place < args.places; place += threads) {
        const Term old = term_in(element_at(args.out, place));
        is_odd |= (old.negative && old.size == 0) || old.flags == (PLUS_INFINITY | MINUS_INFINITY);
    }
    if (__syncthreads_or(is_odd) && threadIdx.x == 0) args.survey->needs_counts = 1;
}

// The bits of a term from bit `start` of a total on, GAP of them, with its sign.
DEVICE i64 piece_of(const Term& term, u32 start) {
    const i32 up = term.shift - start;
    const u64 moved = abs(up) >= 64 ? 0 : up >= 0 ? term.size << up : term.size >> -up;
    const i64 size = moved & ((1ull << GAP) - 1);
    return term.negative ? -size : size;
}

// The windows that a block keeps in shared memory.
struct Held : Owners<127> {
    u32 lows[SLOTS * WINDOW], highs[SLOTS * WINDOW];

    DEVICE void add(u32 cell, i64 amount) {
        const u32 low = amount;
        atomicAdd(&highs[cell], (amount >> 32) + (atomicAdd(&lows[cell], low) + low < low));
    }
};

// Each warp lists its values, and then takes eight of them at a time.
KERNEL(THREADS) deposit_near(ARGUMENTS) {
    __shared__ Held held;
    // The two words of a value, and its destination.
    __shared__ uint4 lists[THREADS / WARP][WARP];
    for (u32 cell = threadIdx.x; cell < Held::SLOTS * WINDOW; cell += THREADS) {
        held.release(cell / WINDOW);
        held.lows[cell] = 0;
        held.highs[cell] = 0;
    }
    __syncthreads();
    const u32 base = base_of(*args.survey);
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
        if (has_strays && is_near) {
            is_near = !value_in(words).flags && depth_of(value_in(words)) < stray_depth;
            if (!is_near) strays |= args.range_bit(words.x);
        }
        const u32 listed = __ballot_sync(ALL_LANES, is_near);
        if (is_near)
            list[__popc(listed & ((1u << lane) - 1))] = {words.z, words.w, held.destination(words.x)};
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
    args.note_strays(strays);
    __syncthreads();

    for (u32 cell = threadIdx.x; cell < Held::SLOTS * WINDOW; cell += THREADS) {
        const u64 amount = join(held.lows[cell], held.highs[cell]);
        if (amount != 0)
            atomicAdd((u64*)args.cells + (u64)held.places[cell / WINDOW] * WINDOW + own_cell, amount);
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

KERNEL(THREADS) collect_near(ARGUMENTS) {
    if (thread_index() >= args.places) return;
    const u32 place = thread_index();
    const longlong2* const window = (const longlong2*)(args.cells + thread_index() * WINDOW);
    longlong2 lower = window[0];
    const longlong2 upper = window[1];
    const uint4 element = element_at(args.out, place);
    if ((lower.x | lower.y | upper.x | upper.y) == 0 || args.is_redone(place)) return;

    if (args.survey->needs_counts) lower.x = 0;
    const u32 base = base_of(*args.survey);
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

KERNEL(THREADS) redo(ARGUMENTS) {
    // The windows have been collected, so their memory is free for totals.
    redo_strays(source, args);
}
