// Adds up, in order, the results of blocks of a matrix product that ran side by side.
//
// Parameters:
//   THREADS  Threads in a block.
//   ELEMENT  As in element.cuh, and not complex.
#include "linalg/element.cuh"

struct Arguments {
    // `blocks` results of `len` elements each.
    const Sum* results;
    Sum* out;
    u64 len, blocks;
    // Whether the total starts from +0, and not from what `out` holds.
    u64 fresh;
};

KERNEL(THREADS) add_blocks(ARGUMENTS) {
    constexpr u32 BATCH = 256 / sizeof(Sum);
    const u64 i = thread_index();
    if (i >= args.len) return;
    Sum total = args.fresh ? Sum{} : args.out[i];
    for (u32 first = 0; first < args.blocks; first += BATCH) {
        Sum held[BATCH];
        #pragma unroll
        for (u32 j = 0; j < BATCH; j++) {
            held[j] = first + j < args.blocks ? read_input(&args.results[(first + j) * args.len + i]) : Sum{};
        }
        #pragma unroll
        for (u32 j = 0; j < BATCH; j++) total += held[j];
    }
    args.out[i] = canonical(total);
}

// The same for few elements and many blocks. A warp takes an element, and its lanes load the next terms
// while all of them add up the last.
KERNEL(THREADS) add_many_blocks(ARGUMENTS) {
    constexpr u32 EACH = 8;
    const u64 i = thread_index() / WARP;
    if (i >= args.len) return;
    Sum next[EACH];
    const auto fetch = [&](u32 first) {
        #pragma unroll
        for (u32 j = 0; j < EACH; j++) {
            const u32 block = first + j * WARP + threadIdx.x % WARP;
            next[j] = block < args.blocks ? read_input(&args.results[block * args.len + i]) : Sum{};
        }
    };
    fetch(0);
    Sum total = args.fresh ? Sum{} : args.out[i];
    for (u32 first = 0; first < args.blocks; first += EACH * WARP) {
        Sum held[EACH];
        #pragma unroll
        for (u32 j = 0; j < EACH; j++) held[j] = next[j];
        fetch(first + EACH * WARP);
        #pragma unroll
        for (u32 e = 0; e < EACH * WARP; e++) total += __shfl_sync(ALL_LANES, held[e / WARP], e % WARP);
    }
    if (threadIdx.x % WARP == 0) args.out[i] = canonical(total);
}
