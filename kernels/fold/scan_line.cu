// The running sum or maximum of one long line of integers, in a single pass.
//
// A block scans its tile in registers and publishes the total. It learns what comes before it by
// looking back at the earlier tiles, until it meets one that has published its whole prefix.
//
// Parameters:
//   THREADS    Threads in a block.
//   RESIDENT   The blocks that must fit on one multiprocessor.
//   QUADS      The groups of four elements that a thread takes.
//   MAXIMUM    Whether to find the running maximum, and not the sum.
//   WORDS      The 32-bit words in a value: 1 or 2.
//   OUT_BYTES  The size of a result: 1, 4 or 8.
#include "common/source.cuh"

struct Arguments {
    void* out;
    // There is a status for each word of each tile, and a count of the tiles that blocks have taken. All start at 0.
    u64* statuses;
    u32* tiles_taken;
};

constexpr u32 WARPS = THREADS / WARP;
constexpr u32 TILE = THREADS * QUADS * 4;
// A status is 0 until its tile publishes a word of a value in its low half, with one of these flags above it.
// The value covers either that tile alone, or every tile up to and including it.
constexpr u64 THIS_TILE = 1ull << 32;
constexpr u64 UP_TO_HERE = 2ull << 32;

#if WORDS == 1
typedef u32 Value;
#else
typedef u64 Value;
#endif

DEVICE Value combine(Value a, Value b) { return MAXIMUM ? max(a, b) : a + b; }
DEVICE Value whole(uint2 words) { return join(words.x, words.y); }

DEVICE Value warp_scan(Value value) {
    #pragma unroll
    for (u32 distance = 1; distance < WARP; distance *= 2) {
        const Value lower = __shfl_up_sync(ALL_LANES, value, distance);
        if (threadIdx.x % WARP >= distance) value = combine(value, lower);
    }
    return value;
}

DEVICE void publish(volatile u64* statuses, u32 tile, u64 flag, Value value) {
    #pragma unroll
    for (u32 w = 0; w < WORDS; w++) statuses[(u64)tile * WORDS + w] = flag | (u32)((u64)value >> 32 * w);
}

// Combines all the tiles before `own_tile`. One warp calls it, and each lane inspects one tile.
DEVICE Value look_back(const volatile u64* statuses, u32 own_tile) {
    Value before = 0;
    for (i64 tile = (i64)own_tile - 1 - threadIdx.x;; tile -= WARP) {
        // The two words of a value belong together only if they have the same flag.
        u64 low;
        u64 high;
        do {
            low = tile >= 0 ? statuses[tile * WORDS] : UP_TO_HERE;
            high = tile >= 0 && WORDS > 1 ? statuses[tile * WORDS + 1] : low;
        } while (__any_sync(ALL_LANES, low == 0 || (low ^ high) >> 32));
        // The nearest tile with a whole prefix is the last one that counts.
        const u32 prefixes = __ballot_sync(ALL_LANES, low >= UP_TO_HERE);
        const Value inclusive = warp_scan(join(low, high));
        const u32 last_lane = prefixes ? __ffs(prefixes) - 1 : WARP - 1;
        before = combine(before, __shfl_sync(ALL_LANES, inclusive, last_lane));
        if (prefixes) return before;
    }
}

// A warp takes QUADS neighbouring runs of 128 elements, and a lane takes four elements of each run.
// FULL says that the whole tile lies inside the line.
template <bool FULL>
DEVICE void scan_tile(const Source& source, const Arguments& args, u32 tile, Value* offsets) {
    volatile u64* const statuses = args.statuses;
    const u32 warp = threadIdx.x / WARP;
    const u32 lane = threadIdx.x % WARP;
    const u64 first = (u64)tile * TILE + (warp * QUADS * WARP + lane) * 4;
    Value values[QUADS][4];
    Value total = 0;
    #pragma unroll
    for (u32 q = 0; q < QUADS; q++) {
        const u64 at = first + q * WARP * 4;
        Elements x[4];
        if (FULL) load_four(source, at, x);
        #pragma unroll
        for (u32 j = 0; j < 4; j++) {
            values[q][j] = FULL                  ? whole(value_of(source, x[j]))
                           : at + j < source.len ? whole(value_at(source, at + j))
                                                 : 0;
        }
    }
    #pragma unroll
    for (u32 q = 0; q < QUADS; q++) {
        #pragma unroll
        for (u32 j = 1; j < 4; j++) values[q][j] = combine(values[q][j - 1], values[q][j]);
        const Value inclusive = warp_scan(values[q][3]);
        const Value lower = __shfl_up_sync(ALL_LANES, inclusive, 1);
        const Value before = lane ? combine(total, lower) : total;
        #pragma unroll
        for (u32 j = 0; j < 4; j++) values[q][j] = combine(before, values[q][j]);
        total = combine(total, __shfl_sync(ALL_LANES, inclusive, WARP - 1));
    }
    if (lane == 0) offsets[warp] = total;
    __syncthreads();

    if (warp == 0) {
        const Value inclusive = warp_scan(lane < WARPS ? offsets[lane] : 0);
        const Value lower = __shfl_up_sync(ALL_LANES, inclusive, 1);
        if (lane == WARP - 1) publish(statuses, tile, THIS_TILE, inclusive);
        const Value before = look_back(statuses, tile);
        if (lane == WARP - 1) publish(statuses, tile, UP_TO_HERE, combine(before, inclusive));
        if (lane < WARPS) offsets[lane] = lane ? combine(before, lower) : before;
    }
    __syncthreads();

    #pragma unroll
    for (u32 q = 0; q < QUADS; q++) {
        const u64 at = first + q * WARP * 4;
        uint2 results[4];
        #pragma unroll
        for (u32 j = 0; j < 4; j++) {
            results[j] = finish(combine(offsets[warp], values[q][j]));
            if (!FULL && at + j < source.len) store(args.out, OUT_BYTES, at + j, results[j]);
        }
        if (FULL) store_four(args.out, OUT_BYTES, at, results);
    }
}

KERNEL(THREADS, RESIDENT) scan_line(ARGUMENTS) {
    __shared__ Value offsets[WARPS];
    // Some block takes the tile with this block's index at about this time. Prefetching that tile keeps
    // memory from idling while the ticket is drawn.
    const u64 near = (u64)blockIdx.x * TILE;
    prefetch(source, near, min(source.len - near, (u64)TILE));
    const u32 tile = draw_ticket(args.tiles_taken);
    if ((u64)(tile + 1) * TILE <= source.len) scan_tile<true>(source, args, tile, offsets);
    else scan_tile<false>(source, args, tile, offsets);
}
