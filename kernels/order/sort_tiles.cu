// Sorts rows that each fit one tile, with a least-significant-digit radix sort that stays on the chip. A block
// takes one row.
//
// Parameters:
//   THREADS   Threads in a block.
//   RESIDENT  The blocks that must fit on one multiprocessor.
#include "order/tile.cuh"

struct Arguments {
    Pass pass;
    // The length of a row, and the low bytes in which the ranks of its keys differ.
    u64 len, bytes;
};

KERNEL(THREADS, RESIDENT) sort_tiles(ARGUMENTS) {
    extern __shared__ Shared shared[];
    const u32 first = blockIdx.x * args.len;
    Tile<false> tile = {*shared, (u32)args.len, 0};
    tile.load(args.pass, first, 0);
    #pragma unroll 1
    for (; tile.byte < args.bytes; tile.byte++) {
        tile.order(block_exclusive_sum<THREADS>(tile.count()));
        __syncthreads();
        #pragma unroll
        for (u32 i = 0; i < ITEMS; i++) tile.items[i] = shared->ordered.get(tile.place_of(i));
    }
    #pragma unroll
    for (u32 i = 0; i < ITEMS; i++) {
        if (!tile.exists(i)) break;
        args.pass.keys_out[first + tile.place_of(i)] = tile.items[i].key;
        if (HAS_PAYLOAD) args.pass.values_out[first + tile.place_of(i)] = tile.items[i].value;
    }
}
