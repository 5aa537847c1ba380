// Copies a few thousand bytes at most to pinned host memory, and then raises a flag there. The host sees that sooner
// than it would see the end of a copy.
//
// Parameters:
//   THREADS  Threads in the one block.
#include "common/common.cuh"

struct Arguments {
    const u8* from;
    u64 len;
    u8* to;
    volatile u32* flag;
};

KERNEL(THREADS) read_back(ARGUMENTS) {
    const auto [from, len, to, flag] = args;
    wait_for_previous_kernel();
    // Each store crosses the bus, so whole words move together where they can.
    const u32 words = (u64)from % 4 == 0 ? len / 4 : 0;
    #pragma unroll 4
    for (u32 i = threadIdx.x; i < words; i += THREADS) ((u32*)to)[i] = ((const u32*)from)[i];
    for (u32 i = 4 * words + threadIdx.x; i < len; i += THREADS) to[i] = from[i];
    if (threadIdx.x < len) __threadfence_system();
    __syncthreads();
    if (threadIdx.x == 0) *flag = 1;
}
