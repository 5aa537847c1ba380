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

DEVICE void store_values(const Source& source, void* out, u64 index, const Elements (&x)[4]) {
    uint2 values[4];
    #pragma unroll
    for (u32 j = 0; j < 4; j++) values[j] = value_of(source, x[j]);
    store_four(out, OUT_BYTES, index, values);
}

KERNEL(THREADS) map(ARGUMENTS) {
    constexpr u32 TILE = THREADS * QUADS * 4;
    const u64 tile = (u64)blockIdx.x * TILE;
    const u64 first = tile + threadIdx.x * 4;
    wait_for_previous_kernel();
    if (QUADS > 1 && tile + TILE <= source.len) {
        Elements x[QUADS][4];
        #pragma unroll
        for (u32 quad = 0; quad < QUADS; quad++) load_four(source, first + quad * THREADS * 4, x[quad]);
        #pragma unroll
        for (u32 quad = 0; quad < QUADS; quad++)
            store_values(source, args.out, first + quad * THREADS * 4, x[quad]);
        return;
    }
    const u64 end = min(source.len, tile + TILE);
    #pragma unroll 1
    for (u64 index = first; index + 4 <= end; index += THREADS * 4) {
        Elements x[4];
        load_four(source, index, x);
        store_values(source, args.out, index, x);
        if (QUADS == 1) break;
    }
    // The last threads have the least to do, so they take the elements after the last group.
    const u32 from_end = THREADS - threadIdx.x;
    if (from_end <= end % 4) store(args.out, OUT_BYTES, end - from_end, value_at(source, end - from_end));
}
