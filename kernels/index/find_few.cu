// Lists where a byte pattern starts, in a single pass, as far as there is room. A block finds the matches in its
// tile, and looks back for the number of those before it.
//
// Parameters:
//   THREADS    Threads in a block.
//   RESIDENT   The blocks that must fit on one multiprocessor.
//   STRETCHES  The stretches of 32 bytes that a thread takes: a multiple of 4, up to 32. Those of a warp are
//              neighbours.
//   OUT_BYTES  The size of a position: 4 or 8.
#include "common/look_back.cuh"
#include "index/pattern.cuh"

struct Arguments {
    const u8* text;
    u64 len;
    // Room for `most` positions, and for the number of matches. If there are more, it is any larger number.
    void* out;
    u64 most;
    u64* count;
    // There are two statuses for each tile, and a count of the tiles that blocks have taken. All start at 0.
    u64* statuses;
    u32* tiles_taken;
    // This starts at 0 too, and is set once the room has run out. Later blocks then read nothing.
    volatile u32* is_full;
    Pattern pattern;
};

constexpr u32 TILE = THREADS * STRETCHES * 32;
constexpr u32 BATCH = 4;

struct Count {
    u64 value;
    DEVICE void merge(Count other) { value += other.value; }
};

KERNEL(THREADS, RESIDENT) find_few(ARGUMENTS) {
    __shared__ u32 words[THREADS][STRETCHES + 1];
    __shared__ u32 tile_count;
    __shared__ u64 tile_start;
    // Only an earlier tile can have set this, since a later one waits for this tile's count.
    const bool saw_full = threadIdx.x == WARP && *args.is_full;
    const u32 tile = draw_ticket(args.tiles_taken);
    if (__syncthreads_or(saw_full)) {
        if (threadIdx.x == 0) publish(args.statuses, tile, UP_TO_HERE, Count{args.most + 1});
        if (threadIdx.x == 0 && tile + 1 == gridDim.x) *args.count = args.most + 1;
        return;
    }
    const u32 warp_first = threadIdx.x / WARP * WARP * STRETCHES;
    #pragma unroll 1
    for (u32 done = 0; done < STRETCHES; done += BATCH) {
        const auto number = [&](u32 i) { return warp_first + (done + i) * WARP + threadIdx.x % WARP; };
        const auto first = [&](u32 i) { return (u64)tile * TILE + 32 * number(i); };
        Stretch stretches[BATCH];
        #pragma unroll
        for (u32 i = 0; i < BATCH; i++) stretches[i].load(args.text, first(i), args.len);
        #pragma unroll
        for (u32 i = 0; i < BATCH; i++) {
            words[number(i) / STRETCHES][number(i) % STRETCHES] =
                stretches[i].hits(args.text, first(i), args.len, args.pattern);
        }
    }
    __syncwarp();

    // From here on, a thread has consecutive stretches.
    const u32* const own = words[threadIdx.x];
    u32 count = 0;
    u32 has_hits = 0;
    #pragma unroll
    for (u32 i = 0; i < STRETCHES; i++) {
        count += __popc(own[i]);
        has_hits |= (u32)(own[i] != 0) << i;
    }
    const u32 before = block_exclusive_sum<THREADS>(count);
    if (threadIdx.x == THREADS - 1) tile_count = before + count;
    __syncthreads();
    if (threadIdx.x < WARP) {
        const u64 start = look_back(args.statuses, tile, Count{tile_count}).value;
        if (threadIdx.x == 0) tile_start = start;
        if (threadIdx.x == 0 && start > args.most) *args.is_full = 1;
        if (threadIdx.x == 0 && tile + 1 == gridDim.x) *args.count = start + tile_count;
    }
    __syncthreads();

    u64 place = tile_start + before;
    const u64 first = (u64)tile * TILE + 32 * STRETCHES * threadIdx.x;
    for (; has_hits; has_hits &= has_hits - 1) {
        const u32 i = __ffs(has_hits) - 1;
        for (u32 hits = own[i]; hits && place < args.most; hits &= hits - 1) {
            store(args.out, OUT_BYTES, place++, split(first + 32 * i + __ffs(hits) - 1));
        }
    }
}
