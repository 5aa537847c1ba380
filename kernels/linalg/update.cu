// Subtracts a product from a matrix, in the tiles of tile.cuh, whose parameters it has.
//
// The inner dimension is whole panels. The 32 terms of each are one chain of fma from +0, and the chains
// are subtracted in ascending order. So one launch has the bits of a launch for each panel.
//
// Parameters:
//   BATCHED  Whether the grid has a second axis, which counts the matrices of a batch.
#include "common/common.cuh"
#include "linalg/tile.cuh"

constexpr u32 PANEL = 32;

struct Arguments {
    Operand<float> a, b;
    // The matrices, of `a.rows` rows and `b.rows` columns, which share no element with the operands.
    float* c;
    u64 batch_stride, row_stride;
    u32 depth;
    // Whether tiles above the diagonal are skipped.
    u32 lower;
};

DEVICE u32 matrix_number() { return BATCHED ? blockIdx.y : 0; }

// Calls `visit(run, stored)` for each run of a thread's items that lies inside the matrix.
template <class Visit>
DEVICE void for_each_run(const Arguments& args, Items& items, u32 row, u32 col, Visit visit) {
    row = opaque(row);
    col = opaque(col);
    float* const c = args.c + matrix_number() * args.batch_stride;
    #pragma unroll
    for (u32 i = 0; i < ITEMS_M; i++) {
        float* const first = c + (row + item_row(i)) * args.row_stride + col;
        #pragma unroll
        for (u32 j = 0; j < ITEMS_N; j += OUT_RUN) {
            const bool is_inside =
                row + item_row(i) < (u32)args.a.rows && col + item_col(j) < (u32)args.b.rows;
            if (is_inside) visit(*(Run*)&items[i][j], *(Run*)(first + item_col(j)));
        }
    }
}

// The grid counts tiles down, and then tiles across.
KERNEL(THREADS, RESIDENT) update(ARGUMENTS) {
    __shared__ Slices slices;
    const u32 down = ((u32)args.a.rows + TILE_M - 1) / TILE_M;
    const u32 top = blockIdx.x % down * TILE_M;
    const u32 left = blockIdx.x / down * TILE_N;
    Pipeline pipeline(slices, args.a, args.b, matrix_number(), top, left, 0);
    wait_for_previous_kernel();
    if (args.lower && left >= top + TILE_M) return;
    const u32 row = top + pipeline.row;
    const u32 col = left + pipeline.col;

    __align__(16) Items totals = {};
    for_each_run(args, totals, row, col, [](Run& total, const Run& stored) { total = stored; });
    pipeline.start(0);
    i32 remaining = args.depth;
    #pragma unroll 1
    do {
        Items sums = {};
        #pragma unroll 1
        for (u32 done = 0; done < PANEL; done += DEPTH) {
            remaining -= DEPTH;
            pipeline.multiply_slice(sums, remaining > 0);
        }
        #pragma unroll
        for (u32 i = 0; i < ITEMS_M; i++) {
            #pragma unroll
            for (u32 j = 0; j < ITEMS_N; j++) totals[i][j] -= sums[i][j];
        }
    } while (remaining > 0);

    #pragma unroll
    for (u32 i = 0; i < ITEMS_M; i++) {
        #pragma unroll
        for (u32 j = 0; j < ITEMS_N; j++) totals[i][j] = canonical(totals[i][j]);
    }
    for_each_run(args, totals, row, col, [](const Run& total, Run& stored) { stored = total; });
}
