// The matrix product, in the tiles of tile.cuh, whose parameters it has.
//
// Each element is one chain of fma in ascending order over a block of 1024, and the blocks are
// added in ascending order: here, or by `add_blocks` when they run side by side. Zeros pad the
// front of a block's first slice, where they leave +0, so the main loop needs no tests.
//
// Parameters:
//   KEEPS_TOTALS  Whether a tile's totals stay in dynamic shared memory from one block to the next.

// The tilings were timed with the arguments by value. A grid constant changes their times by up to 2%.
#define ARGUMENTS_BY_VALUE
#include "common/common.cuh"
#include "linalg/tile.cuh"

// The columns of the inner dimension in one chain of fma.
constexpr u32 BLOCK = 1024;

struct Arguments {
    Operand<float> a, b;
    float* out;
    u64 k, batches;
    // The first block of the inner dimension that runs, and how many blocks go into each result.
    u64 first_block, blocks_each;
};

// Adds a thread's items to the `m x n` result, or with `fresh` to +0. Four rows are read at a time.
DEVICE void add_to_result(const Items& sums, float* out, u32 row, u32 col, u32 m, u32 n, bool fresh) {
    row = opaque(row);
    col = opaque(col);
    n = opaque(n);
    #pragma unroll
    for (u32 top = 0; top < ITEMS_M; top += 4) {
        __align__(16) float totals[4][ITEMS_N] = {};
        const auto each = [&](auto visit) {
            #pragma unroll
            for (u32 e = 0; e < 4 * ITEMS_N; e += OUT_RUN) {
                const u32 i = e / ITEMS_N;
                const u32 j = e % ITEMS_N;
                const u32 down = row + item_row(top + i);
                const u32 across = item_col(j);
                if (down < m && col + across < n) {
                    visit(*(Run*)&totals[i][j], (Run*)(out + (u64)down * n + col + across));
                }
            }
        };
        if (!fresh) each([](Run& total, Run* stored) { total = *stored; });
        #pragma unroll
        for (u32 e = 0; e < 4 * ITEMS_N; e++) {
            const u32 i = e / ITEMS_N;
            const u32 j = e % ITEMS_N;
            totals[i][j] = canonical(totals[i][j] + sums[top + i][j]);
        }
        each([](Run& total, Run* stored) { *stored = total; });
    }
}

// Adds the totals of the earlier blocks to a thread's items, and keeps those for a later one. Wider accesses would
// tie the items to aligned registers, whose banks then clash in the main loop.
DEVICE void keep_totals(Items& sums, bool is_first, bool is_last) {
    extern __shared__ float totals[];
    float* const own = totals + threadIdx.x;
    if (!is_first) {
        #pragma unroll
        for (u32 e = 0; e < ITEMS_M * ITEMS_N; e++) sums[e / ITEMS_N][e % ITEMS_N] += own[e * THREADS];
    }
    if (!is_last) {
        #pragma unroll
        for (u32 e = 0; e < ITEMS_M * ITEMS_N; e++) own[e * THREADS] = sums[e / ITEMS_N][e % ITEMS_N];
    }
}

// A block of threads runs `blocks_each` blocks of the inner dimension. From the fastest to the slowest,
// the grid counts tiles down, tiles across, the batch, and groups of blocks. Each group of blocks has
// a result of its own.
KERNEL(THREADS, RESIDENT) matmul(ARGUMENTS) {
    const auto& [a, b, out, k, batches, first_block, blocks_each] = args;
    __shared__ Slices slices;
    const u32 m = a.rows;
    const u32 n = b.rows;
    const u32 down = (m + TILE_M - 1) / TILE_M;
    const u32 across = (n + TILE_N - 1) / TILE_N;
    const u32 tile_row = blockIdx.x % down * TILE_M;
    const u32 tile_col = blockIdx.x / down % across * TILE_N;
    const u32 result = blockIdx.x / down / across;
    const u32 batch = result % (u32)batches;
    const u32 first = (first_block + result / (u32)batches * blocks_each) * BLOCK;
    const u32 end = min(k, first + blocks_each * BLOCK);

    Pipeline pipeline(slices, a, b, batch, tile_row, tile_col, first);
    #pragma unroll 1
    for (u32 start = first; start < end; start += BLOCK) {
        Items sums = {};
        i32 remaining = min(end - start, BLOCK);
        pipeline.start((u32)-remaining % DEPTH);
        #pragma unroll 1
        do {
            remaining -= DEPTH;
            pipeline.multiply_slice(sums, remaining > 0);
        } while (remaining > 0);
        if (KEEPS_TOTALS) {
            const bool is_last = start + BLOCK >= end;
            keep_totals(sums, start == first, is_last);
            if (!is_last) continue;
        }
        const u32 row = tile_row + pipeline.row;
        const u32 col = tile_col + pipeline.col;
        add_to_result(sums, out + (u64)result * m * n, row, col, m, n, KEEPS_TOTALS || start == first);
    }
}
