// Puts matrices side by side. Threads follow the result, so its stores are whole however narrow the parts are,
// and each finds its part by bisection.
//
// Parameters:
//   THREADS     Threads in a block.
//   ITEMS       The units that a thread moves.
//   UNIT_BYTES  The size of a unit: 1, 4, 8 or 16. All lengths and strides count units.
//   MOST_PARTS  The most parts in one launch.
#include "common/common.cuh"

#if UNIT_BYTES == 1
typedef u8 Unit;
#elif UNIT_BYTES == 4
typedef u32 Unit;
#elif UNIT_BYTES == 8
typedef uint2 Unit;
#else
typedef uint4 Unit;
#endif

struct Part {
    const Unit* data;
    i64 row_stride, col_stride;
    // Its first column among those of this launch.
    u64 start;
};

struct Arguments {
    // The first of this launch's columns, and the length of a row of the result.
    Unit* out;
    u64 out_cols;
    // The parts of this launch, and their rows and columns.
    u64 count, rows, cols;
    Part parts[MOST_PARTS];
};

KERNEL(THREADS) join_parts(ARGUMENTS) {
    __shared__ Part parts[MOST_PARTS];
    if (threadIdx.x < args.count) parts[threadIdx.x] = args.parts[threadIdx.x];
    __syncthreads();

    // A thread's units lie THREADS apart, which is this many rows and columns.
    const u64 first = (u64)blockIdx.x * THREADS * ITEMS + threadIdx.x;
    const u32 rows_on = divide(THREADS, args.cols);
    const u32 cols_on = THREADS - rows_on * args.cols;
    u64 row = divide(first, args.cols);
    u64 col = first - row * args.cols;
    Unit held[ITEMS];
    Unit* places[ITEMS];
    #pragma unroll
    for (u32 i = 0; i < ITEMS; i++) {
        u32 number = 0;
        #pragma unroll
        for (u32 step = MOST_PARTS / 2; step > 0; step /= 2) {
            if (number + step < (u32)args.count && parts[number + step].start <= col) number += step;
        }
        const Part& part = parts[number];
        places[i] = row < args.rows ? args.out + row * args.out_cols + col : nullptr;
        if (places[i])
            held[i] = read_input(part.data + row * part.row_stride + (col - part.start) * part.col_stride);
        row += rows_on;
        col += cols_on;
        if (col >= args.cols) {
            col -= args.cols;
            row++;
        }
    }
    #pragma unroll
    for (u32 i = 0; i < ITEMS; i++) {
        if (places[i]) *places[i] = held[i];
    }
}
