// The product of any real or integer elements, in the tiles of stages.cuh, whose parameters it has.
//
// A float is one chain of fma in ascending order over each block, and the blocks are added in ascending order: here, or
// by `add_blocks` when they run side by side. Zeros past the end can only turn -0 into +0, as that addition does.
#include "linalg/stages.cuh"

struct Arguments {
    Operand<Element> a, b;
    Sum* out;
    u64 k, batches;
    // The first block of the inner dimension that runs, and how many blocks go into each result.
    u64 first_block, blocks_each;
};

// The rows of a lane's totals that wait between blocks in shared memory, after the ring. The others wait in the result.
constexpr u32 KEPT_ROWS = (SHARED_BYTES - STAGES * sizeof(Stage)) / (THREADS * ITEMS_N * sizeof(Sum));

// Adds a lane's sums to its totals, which start at +0 and end in the result.
DEVICE void add_to_totals(const Sums& sums, Target<Sum> out, Tile tile, bool is_first, bool is_last) {
    // This keeps the compiler from holding the result's addresses through the main loop.
    asm volatile("" : "+r"(tile.top), "+r"(tile.left));
    constexpr u32 ROWS = 2;
    #pragma unroll
    for (u32 top = 0; top < ITEMS_M; top += ROWS) {
        const bool is_kept = top + ROWS <= KEPT_ROWS;
        const auto kept = [&](u32 i, u32 j) -> Sum& {
            return ((Sum*)&stage(STAGES))[((top + i) * ITEMS_N + j) * THREADS + threadIdx.x];
        };
        __align__(16) Sum totals[ROWS][ITEMS_N] = {};
        if (!is_first && is_kept) for_each_index(totals, [&](u32 i, u32 j) { totals[i][j] = kept(i, j); });
        if (!is_first && !is_kept) out.load(tile, top, ROWS, totals);
        for_each_index(totals, [&](u32 i, u32 j) { totals[i][j] += sums[top + i][j]; });
        if (is_kept && !is_last) {
            for_each_index(totals, [&](u32 i, u32 j) { kept(i, j) = totals[i][j]; });
        } else {
            for_each_index(totals, [&](u32 i, u32 j) { totals[i][j] = canonical(totals[i][j]); });
            out.store(tile, top, ROWS, totals);
        }
    }
}

// The grid covers each matrix of the batch, for one group of blocks after another. Each group has a result of its own.
KERNEL(THREADS, RESIDENT) matmul_any(ARGUMENTS) {
    const auto& [a, b, out, k, batches, first_block, blocks_each] = args;
    const u32 m = a.rows;
    const u32 n = b.rows;
    const Tile tile(m, n);
    const u32 first = (first_block + tile.round / (u32)batches * blocks_each) * BLOCK;
    const i32 depth = min(k - first, blocks_each * BLOCK);
    // Integers may be summed in any order.
    const i32 chain = IS_FLOAT<Sum> ? BLOCK : depth;

    Pipeline pipeline(a, b, tile, tile.round % (u32)batches, first, depth);
    #pragma unroll 1
    for (i32 done = 0; done < depth; done += chain) {
        Sums sums;
        for_each_index(sums, [&](u32 i, u32 j) { sums[i][j] = CHAIN_START; });
        pipeline.multiply_slices(min(depth - done, chain), sums);
        const Target<Sum> result = {out + (u64)tile.round * m * n, n, m, n};
        add_to_totals(sums, result, tile, !IS_FLOAT<Sum> || done == 0, done + chain >= depth);
    }
}
