// A tile of a scan, in which each lane of a line takes ITEMS consecutive elements: reading them, combining the
// lanes, and writing the results.
//
// Parameters:
//   THREADS       Threads in a block.
//   ITEMS         The elements that a lane takes from a tile: 4, 8 or 16.
//   ROWS          Whether each line is contiguous.
//   RESULT_WORDS  The 32-bit words in a value of the source.
//   OUT_BYTES     The size of a result: 1, 4 or 8.
#pragma once
#include "fold/lines.cuh"

// Where each thread posts a state for the others to read. No state is larger than a State.
__shared__ u32 board[STATE_WORDS][THREADS];

template <class T> DEVICE void post(const T& state) {
    const Words<T> words(state);
    __syncthreads();
    #pragma unroll
    for (u32 w = 0; w < words.COUNT; w++) board[w][threadIdx.x] = words.word[w];
    __syncthreads();
}

// What another lane of this thread's line posted.
template <class T> DEVICE T posted(const Share& share, u32 lane) {
    return Words<T>::gather(
        [&](u32 w) { return board[w][threadIdx.x + (lane - share.lane) * share.spacing]; });
}

// Replaces each lane's state by the merge of `carry` and the lower lanes' states, and merges all into `carry`.
template <class T> DEVICE void scan_lanes(T& state, T& carry, const Share& share) {
    // A segment is the lanes of a line that lie in one warp. Shuffles scan each segment.
    const u32 segment = min(max(WARP >> __popc(share.spacing - 1), 1u), share.lanes);
    const u32 place = share.lane & (segment - 1);
    const auto lower = [&](u32 distance) {
        const Words<T> own(state);
        return Words<T>::gather(
            [&](u32 w) { return __shfl_up_sync(ALL_LANES, own.word[w], distance * share.spacing); });
    };
    #pragma unroll 1
    for (u32 distance = 1; distance < segment; distance *= 2) {
        const T other = lower(distance);
        if (place >= distance) state.merge(other);
    }
    post(state);
    const T in_segment = lower(1);
    // The last lane of each segment has posted the segment's total.
    #pragma unroll 1
    for (u32 last = segment - 1; last < share.lanes; last += segment) {
        if (last == (share.lane | (segment - 1))) state = carry;
        carry.merge(posted<T>(share, last));
    }
    if (place) state.merge(in_segment);
}

// Where the lanes of a warp trade elements, so that neighbours in memory are moved by neighbouring lanes. The
// spare places keep them out of each other's banks.
constexpr u32 TRADED_WORDS = FOLD != FOLD_SUM_F32 && (RESULT_WORDS > 1 || OUT_BYTES == 8) ? 2 : 1;
__shared__ union {
    u32 words[TRADED_WORDS][WARP][ITEMS + 1];
    uint4 quads[4 * WARP + 4 * WARP / 8];
} trading[ROWS ? THREADS / WARP : 1];

// A lane's elements in one tile. All lanes of a warp must read and write together.
struct Run {
    u64 first, step;
    u32 len;

    // The run of the tile that starts `tile` elements into the span.
    DEVICE Run(const Share& share, u32 tile) {
        const u32 place = tile + share.lane * ITEMS;
        first = share.first + place * share.step;
        step = share.step;
        len = place < share.len ? min(share.len - place, ITEMS) : 0;
    }

    DEVICE bool is_aligned() const { return len == ITEMS && first % 4 == 0; }

    // In turn `i` of a trade, ITEMS lanes take one lane's run, and this lane one element of it.
    struct Turn {
        u32 owner, item;
        u64 index;
        bool exists;
    };

    DEVICE Turn turn(u32 i) const {
        const u32 owner = (i * WARP + threadIdx.x % WARP) / ITEMS;
        const u32 item = threadIdx.x % ITEMS;
        return {owner, item, __shfl_sync(ALL_LANES, first, owner) + item,
                item < __shfl_sync(ALL_LANES, len, owner)};
    }

    static DEVICE void offer(u32 owner, u32 item, uint2 value) {
        trading[threadIdx.x / WARP].words[0][owner][item] = value.x;
        if (TRADED_WORDS > 1) trading[threadIdx.x / WARP].words[TRADED_WORDS - 1][owner][item] = value.y;
    }

    static DEVICE uint2 offered(u32 owner, u32 item) {
        const auto& words = trading[threadIdx.x / WARP].words;
        return make_uint2(words[0][owner][item], TRADED_WORDS > 1 ? words[TRADED_WORDS - 1][owner][item] : 0);
    }

    // Elements past the end are 0.
    DEVICE void read(const Source& source, uint2 (&values)[ITEMS]) const {
        if (!ROWS) {
            Elements x[ITEMS];
            #pragma unroll
            for (u32 i = 0; i < ITEMS; i++) {
                if (i < len) x[i] = load_one(source, first + i * step);
            }
            #pragma unroll
            for (u32 i = 0; i < ITEMS; i++) values[i] = i < len ? value_of(source, x[i]) : split(0);
        } else if (DENSE && INPUT_WORDS == 1 && __all_sync(ALL_LANES, is_aligned())) {
            Elements x[ITEMS / 4][4];
            #pragma unroll
            for (u32 i = 0; i < ITEMS; i += 4) load_four(source, first + i, x[i / 4]);
            #pragma unroll
            for (u32 i = 0; i < ITEMS; i++) values[i] = value_of(source, x[i / 4][i % 4]);
        } else {
            read_by_trade(source, values);
        }
    }

    DEVICE void read_by_trade(const Source& source, uint2 (&values)[ITEMS]) const {
        constexpr u32 BATCH = 4 * IN_FLIGHT < ITEMS ? 4 * IN_FLIGHT : ITEMS;
        __syncwarp();
        #pragma unroll 1
        for (u32 done = 0; done < ITEMS; done += BATCH) {
            Turn turns[BATCH];
            Elements x[BATCH];
            #pragma unroll
            for (u32 i = 0; i < BATCH; i++) {
                turns[i] = turn(done + i);
                x[i] = load_one(source, turns[i].exists ? turns[i].index : 0);
            }
            #pragma unroll
            for (u32 i = 0; i < BATCH; i++) offer(turns[i].owner, turns[i].item, value_of(source, x[i]));
        }
        __syncwarp();
        #pragma unroll
        for (u32 i = 0; i < ITEMS; i++) values[i] = i < len ? offered(threadIdx.x % WARP, i) : split(0);
    }

    DEVICE void write(void* out, const uint2 (&values)[ITEMS]) const {
        if (!ROWS || OUT_BYTES > 4 * TRADED_WORDS) {
            #pragma unroll
            for (u32 i = 0; i < ITEMS; i++) {
                if (i < len) store(out, OUT_BYTES, first + i * step, values[i]);
            }
            return;
        }
        const u32 lane = threadIdx.x % WARP;
        const u64 warp_first = __shfl_sync(ALL_LANES, first, 0);
        const bool in_quads =
            OUT_BYTES == 4 && __all_sync(ALL_LANES, is_aligned() && first == warp_first + lane * ITEMS);
        __syncwarp();
        if (in_quads) {
            const auto quad = [&](u32 i) -> uint4& { return trading[threadIdx.x / WARP].quads[i + i / 8]; };
            #pragma unroll
            for (u32 i = 0; i < ITEMS; i += 4) {
                quad((ITEMS * lane + i) / 4) = {values[i].x, values[i + 1].x, values[i + 2].x,
                                                values[i + 3].x};
            }
            __syncwarp();
            #pragma unroll
            for (u32 i = 0; i < ITEMS / 4; i++)
                ((uint4*)out)[warp_first / 4 + i * WARP + lane] = quad(i * WARP + lane);
            return;
        }
        #pragma unroll
        for (u32 i = 0; i < ITEMS; i++) offer(lane, i, values[i]);
        __syncwarp();
        #pragma unroll 4
        for (u32 i = 0; i < ITEMS; i++) {
            const Turn own = turn(i);
            if (own.exists) store(out, OUT_BYTES, own.index, offered(own.owner, own.item));
        }
    }
};

// A State as `scan_lanes` takes it.
struct Mergeable : State {
    DEVICE void merge(const State& other) { ::merge(*this, other); }
};
