// Solves many lower triangles of an order up to 32. A thread takes one right-hand side, whose elements lose one term at a
// time by fma.
//
// Parameters:
//   THREADS  Threads in a block.
//   ELEMENT  As in element.cuh.
//   SIDE     No less than the order.
//   UNIT     Whether the diagonal is taken to be 1.
#include "linalg/field.cuh"

struct Arguments {
    u64 n, cols, batch;
    // Where the first triangle starts, and the steps to the next one, the next row and the next column. A negative step
    // wraps around.
    u64 t_offset, t_batch, t_row, t_col;
    // The same for the right-hand sides, which are packed.
    u64 x_offset, x_row;
    const Element* triangles;
    Element* sides;
};

KERNEL(THREADS) substitute_small(ARGUMENTS) {
    const u64 number = divide(thread_index(), args.cols);
    if (number >= args.batch) return;
    const u64 col = thread_index() - number * args.cols;
    const Element* const t = args.triangles + args.t_offset + number * args.t_batch;
    Element* const side = args.sides + args.x_offset + number * args.n * args.cols + col;

    Element x[SIDE];
    #pragma unroll
    for (u32 i = 0; i < SIDE; i++) {
        if (i < (u32)args.n) x[i] = side[i * args.x_row];
    }
    #pragma unroll
    for (u32 i = 0; i < SIDE; i++) {
        if (i == (u32)args.n) break;
        const Element* const row = t + i * args.t_row;
        #pragma unroll
        for (u32 k = 0; k < i; k++) x[i] = multiply_add(-row[k * args.t_col], x[k], x[i]);
        if (!UNIT) x[i] = x[i] / row[i * args.t_col];
    }
    #pragma unroll
    for (u32 i = 0; i < SIDE; i++) {
        if (i < (u32)args.n) side[i * args.x_row] = canonical(x[i]);
    }
}
