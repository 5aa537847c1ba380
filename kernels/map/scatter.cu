// Combines each element's value into the target at the element's position.
//
// With PRIVATE, the target is a few counters that many threads add to or raise: a block has its own in shared
// memory, and combines those at the end.
//
// Parameters:
//   THREADS    Threads in a block.
//   COMBINE    How a value meets the target: COMBINE_WRITE, COMBINE_ADD or COMBINE_MAX.
//   PRIVATE    The counters that a block keeps for itself, or 0 for none.
//   OUT_BYTES  The size of a result: 1, 4 or 8.
#include "common/source.cuh"
#include "common/walk.cuh"

struct Arguments {
    u32* target;
    u64 target_len;
    // The elements of the source that a block takes.
    u64 per_block;
};

KERNEL(THREADS) scatter(ARGUMENTS) {
    u32* const target = args.target;
    const u64 target_len = args.target_len;
    __shared__ u32 counters[PRIVATE ? PRIVATE : 1];
    if (PRIVATE) {
        for (u32 i = threadIdx.x; i < target_len; i += THREADS) counters[i] = 0;
        __syncthreads();
    }
    const u64 first = blockIdx.x * args.per_block;
    const Walk walk = {first, 1, (u32)min(source.len - first, args.per_block), threadIdx.x, THREADS};
    walk.singly<IN_FLIGHT == 1 ? 2 : 8>(source, [&](const Elements& x, u32) {
        // The program's first two words are the position, and its last two are the value.
        const uint4 words = evaluate(source, x);
        const u64 at = join(words.x, words.y);
        if (at >= target_len) return;
        if (COMBINE == COMBINE_WRITE) store(target, OUT_BYTES, at, make_uint2(words.z, words.w));
        if (COMBINE == COMBINE_ADD) atomicAdd(PRIVATE ? &counters[at] : &target[at], words.z);
        if (COMBINE == COMBINE_MAX) atomicMax(PRIVATE ? &counters[at] : &target[at], words.z);
    });
    if (PRIVATE) {
        __syncthreads();
        for (u32 i = threadIdx.x; i < target_len; i += THREADS) {
            if (COMBINE == COMBINE_ADD && counters[i]) atomicAdd(&target[i], counters[i]);
            if (COMBINE == COMBINE_MAX && counters[i]) atomicMax(&target[i], counters[i]);
        }
    }
}
