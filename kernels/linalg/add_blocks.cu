// Adds up, in order, the results of blocks of a matrix product that ran side by side.
//
// Parameters:
//   THREADS  Threads in a block.
#include "common/common.cuh"

struct Arguments {
    // `blocks` results of `len` elements each.
    const float* results;
    float* out;
    u64 len, blocks;
    // Whether the total starts from +0, and not from what `out` holds.
    u64 fresh;
};

KERNEL(THREADS) add_blocks(ARGUMENTS) {
    constexpr u32 BATCH = 64;
    const u64 i = thread_index();
    if (i >= args.len) return;
    float total = args.fresh ? 0.0f : args.out[i];
    for (u32 first = 0; first < args.blocks; first += BATCH) {
        float held[BATCH];
        #pragma unroll
        for (u32 j = 0; j < BATCH; j++) {
            held[j] = first + j < args.blocks ? read_input(&args.results[(first + j) * args.len + i]) : 0.0f;
        }
        #pragma unroll
        for (u32 j = 0; j < BATCH; j++) total += held[j];
    }
    args.out[i] = canonical(total);
}
