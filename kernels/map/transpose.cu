// A tiled transpose: a block reads a square along the input's rows and writes it along the
// output's, through shared memory padded against bank conflicts.
//
// Parameters:
//   THREADS    Threads in a block.
//   SIDE       The side of a tile, in elements.
//   OUT_BYTES  The size of an element: 1, 4 or 8.
#include "common/common.cuh"

#if OUT_BYTES == 1
typedef u8 Element;
#elif OUT_BYTES == 4
typedef u32 Element;
#else
typedef u64 Element;
#endif

// out[b, row, col] = input[b * batch_stride + row + col * col_stride]
struct Arguments {
    const Element* input;
    Element* out;
    u64 rows, cols;
    i64 batch_stride, col_stride;
};

KERNEL(THREADS) transpose(ARGUMENTS) {
    auto [input, out, rows, cols, batch_stride, col_stride] = args;
    // The lines of the tile that the block moves at once.
    constexpr u32 LINES = THREADS / SIDE;
    __shared__ Element tile[SIDE][SIDE + 1];
    const u32 across = (cols + SIDE - 1) / SIDE;
    const u32 down = (rows + SIDE - 1) / SIDE;
    const u64 col = (u64)(blockIdx.x % across) * SIDE;
    const u64 row = (u64)(blockIdx.x / across % down) * SIDE;
    const i64 batch = blockIdx.x / across / down;
    const u32 height = min(rows - row, (u64)SIDE);
    const u32 width = min(cols - col, (u64)SIDE);
    const u32 x = threadIdx.x % SIDE;
    const u32 y = threadIdx.x / SIDE;

    input += batch * batch_stride + row + x + (i64)(col + y) * col_stride;
    Element held[SIDE / LINES];
    #pragma unroll
    for (u32 i = 0; i < SIDE / LINES; i++) {
        held[i] = x < height && y + i * LINES < width ? read_input(&input[i * LINES * col_stride]) : 0;
    }
    #pragma unroll
    for (u32 i = 0; i < SIDE / LINES; i++) tile[y + i * LINES][x] = held[i];
    __syncthreads();

    out += (batch * rows + row + y) * cols + col + x;
    #pragma unroll
    for (u32 i = 0; i < SIDE / LINES; i++) {
        if (x < width && y + i * LINES < height) out[i * LINES * cols] = tile[x][y + i * LINES];
    }
}
