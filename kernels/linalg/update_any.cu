// As update.cu, for the other floats, in the tiles of stages.cuh, whose parameters it has.
//
// Parameters:
//   CONJUGATE  Whether the conjugate of `b` is meant.
#include "linalg/field.cuh"
#include "linalg/stages.cuh"

struct Arguments {
    Operand<Element> a, b;
    // The matrices, of `a.rows` rows and `b.rows` columns, which share no element with the operands.
    Element* c;
    u64 batch_stride, row_stride;
    u32 depth;
    // Whether tiles above the diagonal are skipped.
    u32 lower;
};

// The grid's second axis counts the batch.
KERNEL(THREADS, RESIDENT) update_any(ARGUMENTS) {
    const Tile tile(args.a.rows, args.b.rows);
    wait_for_previous_kernel();
    if (args.lower && tile.left >= tile.top + TILE_M) return;
    const Target<Element> c = {args.c + blockIdx.y * args.batch_stride, args.row_stride, (u32)args.a.rows,
                               (u32)args.b.rows};
    __align__(16) Sums totals = {};
    c.load(tile, 0, ITEMS_M, totals);

    Pipeline pipeline(args.a, args.b, tile, blockIdx.y, 0, args.depth);
    #pragma unroll 1
    for (u32 first = 0; first < args.depth; first += PANEL) {
        Sums sums = {};
        #pragma unroll(TENSOR ? PANEL / DEPTH : 1)
        for (u32 done = 0; done < PANEL; done += DEPTH) {
            pipeline.take_slice([&](Fragments<Sum> x) {
                if (CONJUGATE) for_each_index(x.b, [&](u32 j, u32 e) { x.b[j][e] = conjugate(x.b[j][e]); });
                multiply(x.a, x.b, sums);
            });
        }
        for_each_index(sums, [&](u32 i, u32 j) { totals[i][j] = totals[i][j] - sums[i][j]; });
    }

    for_each_index(totals, [&](u32 i, u32 j) { totals[i][j] = canonical(totals[i][j]); });
    c.store(tile, 0, ITEMS_M, totals);
}
