// The running sum or maximum of one long line of words, in a single pass.
//
// A block scans its tile in registers and publishes the total. It learns what comes before it by
// looking back at the earlier tiles, until it meets one that has published its whole prefix.
//
// Parameters:
//   THREADS    Threads in a block.
//   RESIDENT   The blocks that must fit on one multiprocessor.
//   QUADS      The groups of four elements that a thread takes.
//   MAXIMUM    Whether to find the running maximum, and not the sum.
//   OUT_BYTES  The size of a result: 1, 4 or 8.
#include "common/source.cuh"

struct Arguments {
    void* out;
    // There is a status for each tile, and a count of the tiles that blocks have taken. All start at 0.
    u64* statuses;
    u32* tiles_taken;
};

constexpr u32 WARPS = THREADS / WARP;
constexpr u32 TILE = THREADS * QUADS * 4;
// A status is 0 until its tile publishes a value in the low word, with one of these flags above it.
// The value covers either that tile alone, or every tile up to and including it.
constexpr u64 THIS_TILE = 1ull << 32;
constexpr u64 UP_TO_HERE = 2ull << 32;

DEVICE u32 combine(u32 a, u32 b) { return MAXIMUM ? max(a, b) : a + b; }

DEVICE u32 warp_scan(u32 value) {
    #pragma unroll
    for (u32 distance = 1; distance < WARP; distance *= 2) {
        const u32 lower = __shfl_up_sync(ALL_LANES, value, distance);
        if (threadIdx.x % WARP >= distance) value = combine(value, lower);
    }
    return value;
}

// Combines all the tiles before `own_tile`. One warp calls it, and each lane inspects one tile.
DEVICE u32 look_back(const volatile u64* statuses, u32 own_tile) {
    u32 before = 0;
    for (i64 tile = (i64)own_tile - 1 - threadIdx.x;; tile -= WARP) {
        u64 status;
        do {
            status = tile >= 0 ? statuses[tile] : UP_TO_HERE;
        } while (__any_sync(ALL_LANES, status == 0));
        // The nearest tile with a whole prefix is the last one that counts.
        const u32 whole = __ballot_sync(ALL_LANES, status >= UP_TO_HERE);
        const u32 inclusive = warp_scan(status);
        const u32 last_lane = whole ? __ffs(whole) - 1 : WARP - 1;
        before = combine(before, __shfl_sync(ALL_LANES, inclusive, last_lane));
        if (whole) return before;
    }
}

// A warp takes QUADS neighbouring runs of 128 elements, and a lane takes four elements of each run.
// FULL says that the whole tile lies inside the line.
template <bool FULL>
DEVICE void scan_tile(const Source& source, const Arguments& args, u32 tile, u32* offsets) {
    volatile u64* const statuses = args.statuses;
    const u32 warp = threadIdx.x / WARP;
    const u32 lane = threadIdx.x % WARP;
    const u64 first = (u64)tile * TILE + (warp * QUADS * WARP + lane) * 4;
    u32 values[QUADS][4];
    u32 total = 0;
    #pragma unroll
    for (u32 q = 0; q < QUADS; q++) {
        const u64 at = first + q * WARP * 4;
        Elements x[4];
        if (FULL) load_four(source, at, x);
        #pragma unroll
        for (u32 j = 0; j < 4; j++) {
            values[q][j] = FULL                  ? value_of(source, x[j]).x
                           : at + j < source.len ? value_at(source, at + j).x
                                                 : 0;
        }
    }
    #pragma unroll
    for (u32 q = 0; q < QUADS; q++) {
        #pragma unroll
        for (u32 j = 1; j < 4; j++) values[q][j] = combine(values[q][j - 1], values[q][j]);
        const u32 inclusive = warp_scan(values[q][3]);
        const u32 lower = __shfl_up_sync(ALL_LANES, inclusive, 1);
        const u32 before = lane ? combine(total, lower) : total;
        #pragma unroll
        for (u32 j = 0; j < 4; j++) values[q][j] = combine(before, values[q][j]);
        total = combine(total, __shfl_sync(ALL_LANES, inclusive, WARP - 1));
    }
    if (lane == 0) offsets[warp] = total;
    __syncthreads();

    if (warp == 0) {
        const u32 inclusive = warp_scan(lane < WARPS ? offsets[lane] : 0);
        const u32 lower = __shfl_up_sync(ALL_LANES, inclusive, 1);
        if (lane == WARP - 1) statuses[tile] = THIS_TILE | inclusive;
        const u32 before = look_back(statuses, tile);
        if (lane == WARP - 1) statuses[tile] = UP_TO_HERE | combine(before, inclusive);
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
    __shared__ u32 offsets[WARPS];
    // Some block takes the tile with this block's index at about this time. Prefetching that tile keeps
    // memory from idling while the ticket is drawn.
    const u64 near = (u64)blockIdx.x * TILE;
    prefetch(source, near, min(source.len - near, (u64)TILE));
    const u32 tile = draw_ticket(args.tiles_taken);
    if ((u64)(tile + 1) * TILE <= source.len) scan_tile<true>(source, args, tile, offsets);
    else scan_tile<false>(source, args, tile, offsets);
}
