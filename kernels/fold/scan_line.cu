// The running sum or maximum of one long line of integers, in a single pass.
//
// A block scans its tile in registers, and then looks back for what comes before it.
//
// Parameters:
//   THREADS    Threads in a block.
//   RESIDENT   The blocks that must fit on one multiprocessor.
//   QUADS      The groups of four elements that a thread takes.
//   MAXIMUM    Whether to find the running maximum, and not the sum.
//   WORDS      The 32-bit words in a value: 1 or 2.
//   OUT_BYTES  The size of a result: 1, 4 or 8.
#include "common/look_back.cuh"
#include "common/source.cuh"

struct Arguments {
    void* out;
    // There is a status for each word of each tile, and a count of the tiles that blocks have taken. All start at 0.
    u64* statuses;
    u32* tiles_taken;
};

constexpr u32 WARPS = THREADS / WARP;
constexpr u32 TILE = THREADS * QUADS * 4;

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

struct Total {
    Value value;
    DEVICE void merge(Total other) { value = combine(value, other.value); }
};

// A warp takes QUADS neighbouring runs of 128 elements, and a lane takes four elements of each run.
// FULL says that the whole tile lies inside the line.
template <bool FULL>
DEVICE void scan_tile(const Source& source, const Arguments& args, u32 tile, Value* offsets) {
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
        const Total own = {__shfl_sync(ALL_LANES, inclusive, WARP - 1)};
        const Value before = look_back(args.statuses, tile, own).value;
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
