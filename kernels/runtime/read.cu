// Copies a few bytes to pinned host memory, and then raises a flag there. The host sees that sooner
// than it would see the end of a copy.
//
// Parameters:
//   THREADS  Threads in the one block, each of which copies a byte.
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
    if (threadIdx.x < len) to[threadIdx.x] = from[threadIdx.x];
    __threadfence_system();
    __syncthreads();
    if (threadIdx.x == 0) *flag = 1;
}
