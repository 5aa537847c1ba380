// Scans along an axis. A block starts from the merged states of the spans before its own, which
// `reduce` left, and walks its span in tiles. In a tile each lane takes ITEMS consecutive elements.
//
// An exact sum first tries a tile in a 64-bit window under the top bit of everything in it. Bits
// of the running total below the window count as one sticky bit. A tile with an element that does
// not fit, or with a prefix so small that the sticky bit could matter, is redone at full width.
//
// Parameters:
//   THREADS      Threads in a block.
//   RESIDENT     The blocks that must fit on one multiprocessor.
//   ITEMS        The elements that a lane takes from a tile. The stores of `Run::write` need 16.
//   FOLD         Which fold to do: one of the FOLD_ values.
//   STATE_WORDS  The 32-bit words in a State.
//   ROWS         Whether each line is contiguous.
//   DENSE        Whether every operand is contiguous from a multiple of four.
//   OUT_BYTES    The size of a result: 1, 4 or 8.
#include "fold/lines.cuh"

// Merges the first WORDS words of two states. That is all of them, except for an exact sum in its
// window, which is two words that are added.
template <u32 WORDS> DEVICE void merge_words(State& a, const State& b) {
    if (WORDS == STATE_WORDS) return merge(a, b);
    const uint2 sum = split(join(a.word[0], a.word[1]) + join(b.word[0], b.word[1]));
    a.word[0] = sum.x;
    a.word[1] = sum.y;
}

// Where each thread posts a state for the others to read.
__shared__ u32 board[STATE_WORDS][THREADS];

template <u32 WORDS> DEVICE void post(const State& state) {
    __syncthreads();
    #pragma unroll
    for (u32 w = 0; w < WORDS; w++) board[w][threadIdx.x] = state.word[w];
    __syncthreads();
}

// What another lane of this thread's line posted.
template <u32 WORDS> DEVICE State posted(const Share& share, u32 lane) {
    State state = {};
    #pragma unroll
    for (u32 w = 0; w < WORDS; w++) {
        state.word[w] = board[w][threadIdx.x + (lane - share.lane) * share.spacing];
    }
    return state;
}

// Replaces each lane's state by the merge of the lower lanes', and returns the merge of all.
template <u32 WORDS> DEVICE State scan_lanes(State& state, const Share& share) {
    // A segment is the lanes of a line that lie in one warp. Shuffles scan each segment.
    const u32 segment = min(max(WARP / share.spacing, 1u), share.lanes);
    const u32 place = share.lane & (segment - 1);
    State lower = {};
    State total = {};
    const auto shuffle = [&](u32 distance) {
        #pragma unroll
        for (u32 w = 0; w < WORDS; w++) {
            lower.word[w] = __shfl_up_sync(ALL_LANES, state.word[w], distance * share.spacing);
        }
    };
    for (u32 distance = 1; distance < segment; distance *= 2) {
        shuffle(distance);
        if (place >= distance) merge_words<WORDS>(state, lower);
    }
    post<WORDS>(state);
    shuffle(1);
    state = place ? lower : State{};
    // The last lane of each segment has posted the segment's total.
    for (u32 last = segment - 1; last < share.lanes; last += segment) {
        const bool is_own_segment = last == (share.lane | (segment - 1));
        if (is_own_segment) merge_words<WORDS>(state, total);
        merge_words<WORDS>(total, posted<WORDS>(share, last));
    }
    return total;
}

// A lane's elements in one tile.
struct Run {
    u64 first, step;
    u32 len;

    DEVICE bool is_aligned() const { return ROWS && len == ITEMS && first % 4 == 0; }

    DEVICE void read(const Source& source, uint2 (&values)[ITEMS]) const {
        if (DENSE && is_aligned()) {
            Elements x[ITEMS / 4][4];
            #pragma unroll
            for (u32 i = 0; i < ITEMS; i += 4) load_four(source, first + i, x[i / 4]);
            #pragma unroll
            for (u32 i = 0; i < ITEMS; i++) values[i] = value_of(source, x[i / 4][i % 4]);
        } else {
            #pragma unroll
            for (u32 i = 0; i < ITEMS; i++) {
                values[i] = i < len ? value_at(source, first + i * step) : split(0);
            }
        }
    }

    DEVICE void write(void* out, const uint2 (&values)[ITEMS]) const {
        // Where a warp's runs follow each other, its lanes trade pieces and store them side by side.
        const u32 lane = threadIdx.x % WARP;
        const u64 warp_first = __shfl_sync(ALL_LANES, first, 0);
        if (ROWS && OUT_BYTES == 4
            && __all_sync(ALL_LANES, is_aligned() && first == warp_first + lane * ITEMS)) {
            // One spare piece after every eight keeps the lanes out of each other's banks.
            __shared__ uint4 pieces[THREADS / WARP][4 * WARP + 4 * WARP / 8];
            const auto piece = [&](u32 i) -> uint4& { return pieces[threadIdx.x / WARP][i + i / 8]; };
            #pragma unroll
            for (u32 i = 0; i < ITEMS; i += 4) {
                piece(4 * lane + i / 4) = {values[i].x, values[i + 1].x, values[i + 2].x, values[i + 3].x};
            }
            __syncwarp();
            #pragma unroll
            for (u32 i = lane; i < 4 * WARP; i += WARP) ((uint4*)out)[warp_first / 4 + i] = piece(i);
        } else if (is_aligned()) {
            #pragma unroll
            for (u32 i = 0; i < ITEMS; i += 4) store_four(out, OUT_BYTES, first + i, values + i);
        } else {
            #pragma unroll
            for (u32 i = 0; i < ITEMS; i++) {
                if (i < len) store(out, OUT_BYTES, first + i * step, values[i]);
            }
        }
    }
};

#if FOLD != FOLD_SUM_F32

DEVICE void scan_tile(const Source& source, const Share& share, const Run& run, State& carry, void* out) {
    uint2 values[ITEMS];
    run.read(source, values);
    State sum = {};
    #pragma unroll
    for (u32 i = 0; i < ITEMS; i++) merge(sum, {{values[i].x, values[i].y}});
    const State total = scan_lanes<2>(sum, share);
    merge(sum, carry);
    merge(carry, total);
    #pragma unroll
    for (u32 i = 0; i < ITEMS; i++) {
        merge(sum, {{values[i].x, values[i].y}});
        values[i] = finish(result_of(sum, 1));
    }
    run.write(out, values);
}

#else

// The state of `value` shifted left by `shift` bits.
DEVICE State shifted(i64 value, u32 shift, u32 flags) {
    // `low` and `high` are the three limbs that the value can reach. Its sign fills those above them.
    const u32 fill = value >> 63;
    const u64 low = (u64)value << shift % 32;
    const u32 high = __funnelshift_l(value >> 32, fill, shift);
    State state;
    #pragma unroll
    for (u32 i = 0; i < LIMBS; i++) {
        const i32 above = i - shift / 32;
        state.word[i] = above < 0    ? 0
                        : above == 0 ? (u32)low
                        : above == 1 ? (u32)(low >> 32)
                        : above == 2 ? high
                                     : fill;
    }
    state.word[LIMBS] = flags;
    return state;
}

DEVICE State state_of(u32 bits) {
    return shifted(with_sign(significand(bits), bits), exponent(bits), flags_of(bits));
}

// Scans a tile at full width, one element at a time.
DEVICE void scan_wide(const Source& source, const Share& share, const Run& run, State& carry, void* out) {
    State sum = {};
    #pragma unroll 1
    for (u32 i = 0; i < run.len; i++) merge(sum, state_of(value_at(source, run.first + i * run.step).x));
    const State total = scan_lanes<STATE_WORDS>(sum, share);
    merge(sum, carry);
    merge(carry, total);
    #pragma unroll 1
    for (u32 i = 0; i < run.len; i++) {
        merge(sum, state_of(value_at(source, run.first + i * run.step).x));
        store(out, OUT_BYTES, run.first + i * run.step, finish(result_of(sum, 1)));
    }
}

// The largest `value` in the block.
DEVICE u32 block_max(u32 value) {
    __shared__ u32 largest[THREADS / WARP];
    #pragma unroll
    for (u32 distance = 1; distance < WARP; distance *= 2) {
        value = max(value, __shfl_xor_sync(ALL_LANES, value, distance));
    }
    if (threadIdx.x % WARP == 0) largest[threadIdx.x / WARP] = value;
    __syncthreads();
    #pragma unroll
    for (u32 warp = 0; warp < THREADS / WARP; warp++) value = max(value, largest[warp]);
    return value;
}

DEVICE void scan_tile(const Source& source, const Share& share, const Run& run, State& carry, void* out) {
    // A tile has at most 2^12 elements.
    constexpr i32 TILE_BITS = 12;
    // Where the window's base lies between these two, its results are normal and finite.
    constexpr i32 LOWEST_BASE = 24;
    constexpr i32 HIGHEST_BASE = 214;
    static_assert(THREADS * ITEMS <= 1 << TILE_BITS, "the window must hold a tile's sum");
    uint2 values[ITEMS];
    run.read(source, values);
    u32 largest = 0;
    #pragma unroll
    for (u32 i = 0; i < ITEMS; i++) largest = max(largest, values[i].x & ~SIGN);

    // The window is bits `base` to `base + 63` of the total. Its bit 0 is the sticky bit.
    i32 top = exponent(block_max(largest)) + 24 + TILE_BITS;
    const u32 fill = (i32)carry.word[LIMBS - 1] >> 31;
    #pragma unroll
    for (i32 i = 0; i < LIMBS; i++) {
        if (carry.word[i] != fill) top = max(top, 32 * i + 32 - __clz(carry.word[i] ^ fill));
    }
    const i32 base = min(max(top - 61, LOWEST_BASE), HIGHEST_BASE + 1);
    bool misfit = base > HIGHEST_BASE || carry.word[LIMBS];
    u32 window[3] = {};
    u32 below = 0;
    #pragma unroll
    for (i32 i = 0; i + 2 < LIMBS; i++) {
        if (i < base / 32) below |= carry.word[i];
        if (i == base / 32) {
            window[0] = carry.word[i];
            window[1] = carry.word[i + 1];
            window[2] = carry.word[i + 2];
        }
    }
    const bool sticky = below || window[0] << (31 - base % 32);
    const u32 start_low = __funnelshift_r(window[0], window[1], base);
    const u32 start_high = __funnelshift_r(window[1], window[2], base);
    const i64 start = join(start_low, start_high) | sticky;

    // Scaling by a power of two is exact, and an element fits if half of it is a whole number.
    const float half_scale = __uint_as_float((127 + 149 - base) << 23);
    const float unscale = __uint_as_float((base - 23) << 23);
    i64 prefix[ITEMS];
    i64 sum = 0;
    #pragma unroll
    for (u32 i = 0; i < ITEMS; i++) {
        const float x = __uint_as_float(values[i].x);
        const float half = x * half_scale;
        misfit |= x != 0.0f && (fabsf(half) < 1.0f || half != truncf(half));
        sum += 2 * (u64)__float2ll_rz(half);
        prefix[i] = sum;
    }
    State before = {{split(sum).x, split(sum).y}};
    const State total = scan_lanes<2>(before, share);
    const i64 offset = start + join(before.word[0], before.word[1]);
    #pragma unroll
    for (u32 i = 0; i < ITEMS; i++) {
        const float rounded = __ll2float_rn(offset + prefix[i]);
        misfit |= sticky && fabsf(rounded) < 0x1p26f;
        values[i] = finish(__float_as_uint(rounded * unscale));
    }
    if (__syncthreads_or(misfit)) return scan_wide(source, share, run, carry, out);
    run.write(out, values);
    merge(carry, shifted(join(total.word[0], total.word[1]), base, 0));
}

#endif

KERNEL(THREADS, RESIDENT) scan(ARGUMENTS) {
    const Plan& plan = args.plan;
    const Share share(plan);
    State carry = {};
    if (share.part) {
        post<STATE_WORDS>(merge_partials(plan, share, args.partials, share.part));
        carry = posted<STATE_WORDS>(share, 0);
    }
    const u32 span = min(plan.span, plan.len - share.start);
    for (u32 tile = 0; tile < span; tile += share.lanes * ITEMS) {
        const u32 k = tile + share.lane * ITEMS;
        const u64 first = share.first + k * plan.inner;
        const Run run = {first, plan.inner, k < share.len ? min(share.len - k, ITEMS) : 0};
        scan_tile(source, share, run, carry, args.out);
    }
}
