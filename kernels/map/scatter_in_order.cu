// Writes a few values at their positions, where the last write to a position wins. A block takes a run of
// elements, and lists the positions of those and all later ones. SEARCHERS threads then look through the
// list for a later write to each element's position.
//
// Parameters:
//   THREADS        Threads in a block.
//   SEARCHERS      Threads for each element.
//   MOST_ELEMENTS  The most elements that the source has.
//   OUT_BYTES      The size of a value: 1, 4 or 8.
#include "common/source.cuh"

struct Arguments {
    void* target;
    u64 target_len;
};

KERNEL(THREADS) scatter_in_order(ARGUMENTS) {
    constexpr u32 RUN = THREADS / SEARCHERS;
    __shared__ u64 positions[MOST_ELEMENTS];
    __shared__ u32 is_overwritten[RUN];
    const u32 first = blockIdx.x * RUN;
    const u32 len = source.len;
    uint4 own = {};
    #pragma unroll 4
    for (u32 i = first + threadIdx.x; i < len; i += THREADS) {
        const uint4 words = evaluate(source, load_one(source, i));
        positions[i] = join(words.x, words.y);
        if (i < first + RUN) own = words;
    }
    if (threadIdx.x < RUN) is_overwritten[threadIdx.x] = 0;
    __syncthreads();

    // The threads of a warp take different elements, so they all read one place of the list at a time.
    const u32 element = first + threadIdx.x % RUN;
    const u64 position = positions[min(element, len - 1)];
    bool found = false;
    #pragma unroll 8
    for (u32 later = first + threadIdx.x / RUN; later < len; later += SEARCHERS) {
        found |= (later > element) & (positions[later] == position);
    }
    if (found) atomicOr(&is_overwritten[threadIdx.x % RUN], 1);
    __syncthreads();

    const bool wins = threadIdx.x < RUN && element < len && !is_overwritten[threadIdx.x];
    if (wins && position < args.target_len) store(args.target, OUT_BYTES, position, make_uint2(own.z, own.w));
}
