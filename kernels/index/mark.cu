// Packs one bit of each element into words. Threads read groups of four elements side by side,
// so each gathers eight nibbles of different words. They then trade those through shared memory.
//
// Parameters:
//   THREADS  Threads in a block.
#include "common/source.cuh"

struct Arguments {
    u32* out;
};

KERNEL(THREADS) mark(ARGUMENTS) {
    __shared__ u32 nibbles[THREADS];
    const u64 tile = (u64)blockIdx.x * THREADS * 32;
    const u64 first = tile + threadIdx.x * 4;
    u32 mine = 0;
    if (tile + THREADS * 32 <= source.len) {
        #pragma unroll 1
        for (u32 done = 0; done < 8; done += IN_FLIGHT) {
            Elements x[IN_FLIGHT][4];
            #pragma unroll
            for (u32 quad = 0; quad < IN_FLIGHT; quad++) {
                load_four(source, first + (done + quad) * THREADS * 4, x[quad]);
            }
            u32 bits = 0;
            #pragma unroll
            for (u32 i = 0; i < 4 * IN_FLIGHT; i++) bits |= (value_of(source, x[i / 4][i % 4]).x & 1) << i;
            mine |= bits << 4 * done;
        }
    } else {
        #pragma unroll 1
        for (u32 i = 0; i < 32; i++) {
            const u64 at = first + i / 4 * THREADS * 4 + i % 4;
            if (at < source.len) mine |= (value_at(source, at).x & 1) << i;
        }
    }
    nibbles[threadIdx.x] = mine;
    __syncthreads();

    // This thread's word is the same nibble of eight neighbouring threads.
    const u32 quad = threadIdx.x * 8 / THREADS;
    const u32 first_thread = threadIdx.x * 8 % THREADS;
    u32 word = 0;
    #pragma unroll
    for (u32 i = 0; i < 8; i++) {
        const u32 nibble = nibbles[first_thread + i] >> 4 * quad & 0xF;
        word |= nibble << 4 * i;
    }
    if (thread_index() * 32 < source.len) args.out[thread_index()] = word;
}
