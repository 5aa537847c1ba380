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
//   OUT_BYTES  The size of a result: 1, 2, 4 or 8.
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
// The threads cover so many rows at once, or one row in so many turns.
constexpr u32 DOWN = (THREADS + WIDTH - 1) / WIDTH;
constexpr u32 ACROSS = (WIDTH + THREADS - 1) / THREADS;
// The threads of a warp write to different banks, however few rows they share.
constexpr u32 PITCH = WIDTH + (HEIGHT < WARP ? WARP / HEIGHT : 1);

#if RANK
typedef u32 Index;
DEVICE u32 quotient(u32 a, u32 b) { return a / b; }
#else
typedef u64 Index;
DEVICE u64 quotient(u64 a, u64 b) { return divide(a, b); }
#endif

// The index of a row's first element.
DEVICE Index start_of(const Arguments& args, Index row) {
    const Index rest = quotient(row, args.low_len);
    const Index high = quotient(rest, args.middle_len);
    const Index low = row - rest * args.low_len;
    const Index middle = rest - high * args.middle_len;
    return low * args.low_step + middle * args.middle_step + high * args.high_step;
}

// Calls `visit` with the number of each input that is staged, and its number among those.
template <class Visit> DEVICE void each_staged(Visit visit) {
    u32 number = 0;
    #pragma unroll
    for (u32 input = 0; input < INPUTS && input < 32; input++) {
        if (STAGED >> input & 1) visit(input, number++);
    }
}

// Calls `visit` with each word of `x` that is staged, and its number among those.
template <class Visit> DEVICE void each_staged_word(Elements& x, Visit visit) {
    u32 word = 0;
    each_staged([&](u32 input, u32) {
        visit(x.of[input].x, word++);
        if (input_bytes(input) == 8) visit(x.of[input].y, word++);
    });
}

constexpr __device__ u32 count_ones(u32 bits) { return bits ? bits % 2 + count_ones(bits / 2) : 0; }

KERNEL(THREADS) map_tiles(ARGUMENTS) {
    __shared__ u32 tile[WORDS][HEIGHT][PITCH];
    __shared__ Index starts[HEIGHT];
    // In each staged input, how far each column lies from the first element of its row.
    __shared__ Position distances[count_ones(STAGED)][WIDTH];
    const u32 across = (args.cols + WIDTH - 1) / WIDTH;
    const Index left = (Index)(blockIdx.x % across) * WIDTH;
    const Index top = (Index)(blockIdx.x / across) * HEIGHT;
    const u32 height = min((Index)args.rows - top, (Index)HEIGHT);
    const u32 width = min((Index)args.cols - left, (Index)WIDTH);

    // Reads past an edge are moved onto it, so that none needs a branch.
    Position at[INPUTS];
    #pragma unroll 1
    for (u32 col = threadIdx.x; col < WIDTH; col += THREADS) {
        locate(source, left + min(col, width - 1), at);
        each_staged(
            [&](u32 input, u32 number) { distances[number][col] = at[input] - source.inputs[input].offset; });
    }
    const u32 own_row = threadIdx.x % HEIGHT;
    const Index start = start_of(args, top + min(own_row, height - 1));
    if (threadIdx.x < HEIGHT) starts[own_row] = start + left;
    locate(source, start, at);
    __syncthreads();

    const auto carried = [](u32 i) { return threadIdx.x / HEIGHT + i * (THREADS / HEIGHT); };
    Elements held[ITEMS];
    #pragma unroll
    for (u32 i = 0; i < ITEMS; i++) {
        each_staged([&](u32 input, u32 number) {
            const Position position = at[input] + distances[number][carried(i)];
            held[i].of[input] = load(source.inputs[input].data, input_bytes(input), position);
        });
    }
    #pragma unroll
    for (u32 i = 0; i < ITEMS; i++) {
        each_staged_word(held[i], [&](u32 value, u32 word) { tile[word][own_row][carried(i)] = value; });
    }
    __syncthreads();

    #pragma unroll 1
    for (u32 done = 0; done < ITEMS; done += BATCH) {
        const auto row_of = [&](u32 i) { return threadIdx.x / WIDTH + (done + i) / ACROSS * DOWN; };
        const auto col_of = [&](u32 i) { return threadIdx.x % WIDTH + (done + i) % ACROSS * THREADS; };
        // The compiler drops the loads of the staged inputs.
        Elements x[BATCH];
        #pragma unroll
        for (u32 i = 0; i < BATCH; i++)
            x[i] = load_one(source, starts[row_of(i)] + min(col_of(i), width - 1));
        #pragma unroll
        for (u32 i = 0; i < BATCH; i++) {
            if (row_of(i) >= height || col_of(i) >= width) continue;
            each_staged_word(x[i], [&](u32& value, u32 word) { value = tile[word][row_of(i)][col_of(i)]; });
            store(args.out, OUT_BYTES, starts[row_of(i)] + col_of(i), value_of(source, x[i]));
        }
    }
}
