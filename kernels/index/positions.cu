// Lists the set bits of packed words. A block takes one tile and a thread one word of it. The block
// knows from `ends` where the tile's results start.
//
// Parameters:
//   THREADS    Threads in a block, which is also the words in a tile.
//   OUT_BYTES  The size of a result: 1, 4 or 8.
#include "common/common.cuh"

struct Arguments {
    const u32* bits;
    u64 words;
    // For each tile, the number of set bits up to its end.
    const u64* ends;
    // Room for `count` positions.
    void* out;
    u64 count;
};

KERNEL(THREADS) positions(ARGUMENTS) {
    const u64 start = blockIdx.x ? read_input(&args.ends[blockIdx.x - 1]) : 0;
    const u64 in_tile = read_input(&args.ends[blockIdx.x]) - start;
    u32 word = thread_index() < args.words ? read_input(&args.bits[thread_index()]) : 0;
    if (__syncthreads_and(word == 0)) return;
    u32 before = block_exclusive_sum<THREADS>((u32)__popc(word));
    const auto put = [&](u32 place, u64 position) {
        if (start + place < args.count) store(args.out, OUT_BYTES, start + place, split(position));
    };

    // With few bits set, each thread lists its own. With many, the warp takes its words in turn and each
    // lane takes one bit, so that the warp writes neighbouring places.
    if (in_tile <= 3 * THREADS) {
        for (; word; word &= word - 1) put(before++, thread_index() * 32 + __ffs(word) - 1);
        return;
    }
    const u32 lane = threadIdx.x % WARP;
    #pragma unroll 8
    for (u32 turn = 0; turn < WARP; turn++) {
        const u32 their_word = __shfl_sync(ALL_LANES, word, turn);
        const u32 their_place = __shfl_sync(ALL_LANES, before, turn);
        const u32 lower_bits = their_word & ((1u << lane) - 1);
        const u32 place = their_place + __popc(lower_bits);
        if (their_word >> lane & 1) put(place, (thread_index() - lane + turn) * 32 + lane);
    }
}
