// Elementwise work. A thread takes QUADS groups of four elements, a block's width apart, and
// loads them all before it computes any.
//
// Parameters:
//   THREADS    Threads in a block.
//   QUADS      The groups of four elements that a thread takes.
//   OUT_BYTES  The size of a result: 1, 4 or 8.
#include "common/source.cuh"

struct Arguments {
    void* out;
};

KERNEL(THREADS) map(ARGUMENTS) {
    constexpr u32 TILE = THREADS * QUADS * 4;
    const u64 tile = (u64)blockIdx.x * TILE;
    if (tile + TILE > source.len) {
        #pragma unroll 1
        for (u64 i = tile + threadIdx.x; i < source.len; i += THREADS) {
            store(args.out, OUT_BYTES, i, value_at(source, i));
        }
        return;
    }
    const u64 first = tile + threadIdx.x * 4;
    Elements x[QUADS][4];
    #pragma unroll
    for (u32 quad = 0; quad < QUADS; quad++) load_four(source, first + quad * THREADS * 4, x[quad]);
    #pragma unroll
    for (u32 quad = 0; quad < QUADS; quad++) {
        uint2 values[4];
        #pragma unroll
        for (u32 j = 0; j < 4; j++) values[j] = value_of(source, x[quad][j]);
        store_four(args.out, OUT_BYTES, first + quad * THREADS * 4, values);
    }
}
