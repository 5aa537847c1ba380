// Elementwise work where some inputs are transposed. The result is seen as a matrix. Its columns are its last
// axes, and its rows are the other axes, in the order in which those inputs lie in memory. A block reads their
// tile down the columns into shared memory, and then computes it along the rows.
//
// Parameters:
//   THREADS    Threads in a block.
//   HEIGHT     The rows of a tile: a power of two, up to THREADS.
//   WIDTH      The columns of a tile: a power of two.
//   STAGED     A bit for each input that passes through shared memory.
//   WORDS      The words that one element of all those inputs has.
//   OUT_BYTES  The size of a result: 1, 4 or 8.
#include "common/source.cuh"

struct Arguments {
    void* out;
    u64 rows, cols;
    // A row's number has three digits. These are the lengths of the two lower ones, and what each of the three
    // adds to the index of an element.
    u64 low_len, middle_len;
    u64 low_step, middle_step, high_step;
};

constexpr u32 ITEMS = HEIGHT * WIDTH / THREADS;
constexpr u32 BATCH = IN_FLIGHT > 1 && ITEMS > 4 ? 8 : 4;
// The threads of a warp write to different banks, however few rows they share.
constexpr u32 PITCH = WIDTH + (HEIGHT < WARP ? WARP / HEIGHT : 1);

// The index of a row's first element.
DEVICE u64 start_of(const Arguments& args, u64 row) {
    const u64 rest = divide(row, args.low_len);
    const u64 high = divide(rest, args.middle_len);
    const u64 low = row - rest * args.low_len;
    const u64 middle = rest - high * args.middle_len;
    return low * args.low_step + middle * args.middle_step + high * args.high_step;
}

// Calls `visit` with each word of `x` that is staged, and its number among those.
template <class Visit> DEVICE void each_staged(Elements& x, Visit visit) {
    u32 word = 0;
    #pragma unroll
    for (u32 input = 0; input < INPUTS && input < 32; input++) {
        if ((STAGED >> input & 1) == 0) continue;
        visit(x.of[input].x, word++);
        if (input_bytes(input) == 8) visit(x.of[input].y, word++);
    }
}

KERNEL(THREADS) map_tiles(ARGUMENTS) {
    __shared__ u32 tile[WORDS][HEIGHT][PITCH];
    __shared__ u64 starts[HEIGHT];
    const u32 across = (args.cols + WIDTH - 1) / WIDTH;
    const u64 left = (u64)(blockIdx.x % across) * WIDTH;
    const u64 top = (u64)(blockIdx.x / across) * HEIGHT;
    const u32 height = min(args.rows - top, (u64)HEIGHT);
    const u32 width = min(args.cols - left, (u64)WIDTH);

    // Reads past an edge are moved onto it, so that none needs a branch. The compiler drops the loads of
    // the inputs that each half does not use.
    const u32 own_row = threadIdx.x % HEIGHT;
    const u64 start = start_of(args, top + min(own_row, height - 1)) + left;
    if (threadIdx.x < HEIGHT) starts[own_row] = start;
    Elements held[ITEMS];
    #pragma unroll
    for (u32 i = 0; i < ITEMS; i++) {
        held[i] = load_one(source, start + min((i * THREADS + threadIdx.x) / HEIGHT, width - 1));
    }
    #pragma unroll
    for (u32 i = 0; i < ITEMS; i++) {
        const u32 col = (i * THREADS + threadIdx.x) / HEIGHT;
        each_staged(held[i], [&](u32 value, u32 word) { tile[word][own_row][col] = value; });
    }
    __syncthreads();

    #pragma unroll 1
    for (u32 done = 0; done < ITEMS; done += BATCH) {
        const auto row_of = [&](u32 i) { return ((done + i) * THREADS + threadIdx.x) / WIDTH; };
        const auto col_of = [&](u32 i) { return ((done + i) * THREADS + threadIdx.x) % WIDTH; };
        Elements x[BATCH];
        #pragma unroll
        for (u32 i = 0; i < BATCH; i++)
            x[i] = load_one(source, starts[row_of(i)] + min(col_of(i), width - 1));
        #pragma unroll
        for (u32 i = 0; i < BATCH; i++) {
            if (row_of(i) >= height || col_of(i) >= width) continue;
            each_staged(x[i], [&](u32& value, u32 word) { value = tile[word][row_of(i)][col_of(i)]; });
            store(args.out, OUT_BYTES, starts[row_of(i)] + col_of(i), value_of(source, x[i]));
        }
    }
}
