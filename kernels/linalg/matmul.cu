// The matrix product. A block computes a TILE_M x TILE_N tile and a thread ITEMS_M x ITEMS_N of
// it, in registers. Slices of DEPTH columns pass through shared memory, double-buffered.
//
// Each element is one chain of fma in ascending order over a block of 1024, and the blocks are
// added in ascending order: here, or by `add_blocks` when they run side by side. Zeros pad the
// front of a block's first slice, where they leave +0, so the main loop needs no tests.
//
// Parameters:
//   TILE_M     The rows of a tile of the result.
//   TILE_N     The columns of a tile of the result.
//   ITEMS_M    The rows of a tile that one thread computes.
//   ITEMS_N    The columns of a tile that one thread computes.
//   DEPTH      The columns of the inner dimension in one slice.
//   LANES_M    How many lanes of a warp lie one below another in the tile.
//   RESIDENT   The blocks that must fit on one multiprocessor.
//   A_ALONG_K  Whether neighbouring threads read `a` along the inner dimension.
//   B_ALONG_K  The same for `b`.
//   A_RUN      The floats in one load from `a`: 1 or 4.
//   B_RUN      The same for `b`.
//   OUT_RUN    The floats in one store to the result: 1 or 4.

// On an H100, `matmul/4096` takes 2.79 ms with the arguments by value, and 2.84 with a grid constant.
#define ARGUMENTS_BY_VALUE
#include "common/common.cuh"

// The columns of the inner dimension in one chain of fma.
constexpr u32 BLOCK = 1024;
constexpr u32 THREADS = TILE_M * TILE_N / (ITEMS_M * ITEMS_N);
constexpr u32 LANES_N = WARP / LANES_M;
constexpr u32 WARPS_M = TILE_M / (LANES_M * ITEMS_M);
constexpr u32 PADDING = 4;

template <u32 COUNT> struct Floats {
    typedef float Type;
};
template <> struct Floats<4> {
    typedef float4 Type;
};
typedef Floats<OUT_RUN>::Type Run;

// Hides a value from the compiler, which pins where it is worked out. Otherwise the compiler recomputes
// addresses inside the main loop and keeps the result's addresses through it, which spills registers.
DEVICE u32 opaque(u32 value) {
    asm volatile("" : "+r"(value));
    return value;
}

// An operand with the inner dimension as its columns.
struct MatrixInput {
    const float* data;
    u64 batch_stride, row_stride, col_stride, rows;
};

struct Arguments {
    MatrixInput a, b;
    float* out;
    u64 k, batches;
    // The first block of the inner dimension that runs, and how many blocks go into each result.
    u64 first_block, blocks_each;
};

// Carries one operand's slices from global to shared memory, through registers. Neighbouring
// threads read along the columns if ALONG_K, else along the rows, RUN floats at a time.
template <u32 ROWS, bool ALONG_K, u32 RUN> struct Loader {
    // A piece is the RUN floats of one load. A slice has PIECES of them, and ACROSS of those lie side by
    // side in the direction of reading. A thread loads COUNT pieces.
    static constexpr u32 PIECES = ROWS * DEPTH / RUN;
    static constexpr u32 ACROSS = (ALONG_K ? DEPTH : ROWS) / RUN;
    static constexpr u32 COUNT = (PIECES + THREADS - 1) / THREADS;
    // The distance between two columns in shared memory.
    static constexpr u32 PITCH = ROWS + PADDING;
    using Piece = typename Floats<RUN>::Type;

    // The address of each of this thread's pieces in the next slice.
    const float* next[COUNT];
    i64 col_stride;
    // The column of this thread's first piece in a slice, and that piece's place in shared memory.
    u32 col, place;
    __align__(16) float held[COUNT][RUN];

    // How far a thread's piece `i` lies from its first. `fast` is in the direction of reading.
    static DEVICE u32 fast(u32 i) { return i * THREADS % ACROSS * RUN; }
    static DEVICE u32 slow(u32 i) { return i * THREADS / ACROSS; }
    static DEVICE u32 row_step(u32 i) { return ALONG_K ? slow(i) : fast(i); }
    static DEVICE u32 col_step(u32 i) { return ALONG_K ? fast(i) : slow(i); }

    // Rows past the edge repeat the last one. Where a slice has too few pieces, some threads are spare.
    DEVICE Loader(const MatrixInput& operand, u32 batch, u32 first_row, u32 first_col) {
        const u64 row_stride = RUN > 1 && !ALONG_K ? 1 : operand.row_stride;
        const u32 t = threadIdx.x % PIECES;
        const u32 row = ALONG_K ? t / ACROSS : t % ACROSS * RUN;
        col_stride = RUN > 1 && ALONG_K ? 1 : operand.col_stride;
        col = ALONG_K ? t % ACROSS * RUN : t / ACROSS;
        place = opaque(col * PITCH + row);
        #pragma unroll
        for (u32 i = 0; i < COUNT; i++) {
            const u32 wanted_row = first_row + row + row_step(i);
            const u32 last_row = (u32)operand.rows - (ALONG_K ? 1 : RUN);
            const u32 piece_row = min(wanted_row, last_row);
            const float* const row_start =
                operand.data + batch * operand.batch_stride + piece_row * row_stride;
            next[i] = row_start + (first_col + col + col_step(i)) * col_stride;
        }
    }

    // Loads a slice that starts with `zeros` columns of padding.
    DEVICE void fetch_first(u32 zeros) {
        #pragma unroll
        for (u32 i = 0; i < COUNT; i++) {
            next[i] -= zeros * col_stride;
            *(Piece*)held[i] = col + col_step(i) >= zeros ? read_input((const Piece*)next[i]) : Piece{};
            next[i] += DEPTH * col_stride;
        }
    }

    // Loads the next slice, if there is one.
    DEVICE void fetch(bool exists) {
        #pragma unroll
        for (u32 i = 0; i < COUNT; i++) {
            if (exists) *(Piece*)held[i] = read_input((const Piece*)next[i]);
            next[i] += exists ? DEPTH * col_stride : 0;
        }
    }

    // Stores the pieces that were last loaded into a slice in shared memory.
    DEVICE void deliver(float* slice) const {
        if (THREADS > PIECES && threadIdx.x >= PIECES) return;
        #pragma unroll
        for (u32 i = 0; i < COUNT; i++) {
            float* to = slice + place + col_step(i) * PITCH + row_step(i);
            if constexpr (!ALONG_K) {
                *(Piece*)to = *(const Piece*)held[i];
            } else {
                #pragma unroll
                for (u32 j = 0; j < RUN; j++) to[j * PITCH] = held[i][j];
            }
        }
    }
};

// A thread's items lie in runs of four, with the other lanes' runs between them.
template <u32 ITEMS, u32 LANES> DEVICE void read_items(const float* from, float (&items)[ITEMS]) {
    #pragma unroll
    for (u32 i = 0; i < ITEMS; i += 4) *(float4*)&items[i] = *(const float4*)&from[i * LANES];
}

// Adds a thread's items to the `m x n` result, or with `fresh` to +0. Four rows are read at a time.
DEVICE void add_to_result(const float (&sums)[ITEMS_M][ITEMS_N], float* out, u32 row, u32 col, u32 m, u32 n,
                          bool fresh) {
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
                const u32 down = row + top * LANES_M + i;
                const u32 across = j / 4 * 4 * LANES_N + j % 4;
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

// A block of threads runs `blocks_each` blocks of the inner dimension. From the fastest to the slowest,
// the grid counts tiles down, tiles across, the batch, and groups of blocks. Each group of blocks has
// a result of its own.
KERNEL(THREADS, RESIDENT) matmul(ARGUMENTS) {
    const auto& [a, b, out, k, batches, first_block, blocks_each] = args;
    __shared__ __align__(16) float slice_a[2][DEPTH][TILE_M + PADDING];
    __shared__ __align__(16) float slice_b[2][DEPTH][TILE_N + PADDING];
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

    const u32 warp = threadIdx.x / WARP;
    const u32 lane = threadIdx.x % WARP;
    // Lanes pair off along both sides, which lets shared memory serve a warp's reads in one go.
    const u32 lane_m = LANES_N == 1 ? lane : lane / (2 * LANES_N) * 2 + lane % 2;
    const u32 lane_n = lane / 2 % LANES_N;
    const u32 row = warp % WARPS_M * LANES_M * ITEMS_M + lane_m * 4;
    const u32 col = warp / WARPS_M * LANES_N * ITEMS_N + lane_n * 4;
    Loader<TILE_M, A_ALONG_K, A_RUN> loader_a(a, batch, tile_row, first);
    Loader<TILE_N, B_ALONG_K, B_RUN> loader_b(b, batch, tile_col, first);

    #pragma unroll 1
    for (u32 start = first; start < end; start += BLOCK) {
        float sums[ITEMS_M][ITEMS_N] = {};
        __align__(16) float items_a[2][ITEMS_M];
        __align__(16) float items_b[2][ITEMS_N];
        i32 remaining = min(end - start, BLOCK);
        // Which of the two buffers holds the slice in use.
        u32 side = 0;
        const u32 zeros = (u32)-remaining % DEPTH;
        loader_a.fetch_first(zeros);
        loader_b.fetch_first(zeros);
        __syncthreads();
        loader_a.deliver(slice_a[0][0]);
        loader_b.deliver(slice_b[0][0]);
        __syncthreads();
        read_items<ITEMS_M, LANES_M>(&slice_a[0][0][row], items_a[0]);
        read_items<ITEMS_N, LANES_N>(&slice_b[0][0][col], items_b[0]);

        #pragma unroll 1
        do {
            remaining -= DEPTH;
            loader_a.fetch(remaining > 0);
            loader_b.fetch(remaining > 0);
            #pragma unroll
            for (u32 step = 0; step < DEPTH; step++) {
                if (step == DEPTH - 1) {
                    side ^= 1;
                    loader_a.deliver(slice_a[side][0]);
                    loader_b.deliver(slice_b[side][0]);
                    __syncthreads();
                }
                // The next step's items are read while this step's are multiplied.
                const u32 next = step + 1;
                read_items<ITEMS_M, LANES_M>(&slice_a[side][next % DEPTH][row], items_a[next % 2]);
                read_items<ITEMS_N, LANES_N>(&slice_b[side][next % DEPTH][col], items_b[next % 2]);
                #pragma unroll
                for (u32 i = 0; i < ITEMS_M; i++) {
                    #pragma unroll
                    for (u32 turn = 0; turn < ITEMS_N; turn++) {
                        // Rows run back and forth, so that each fma shares a register with the one before.
                        const u32 j = i % 2 ? ITEMS_N - 1 - turn : turn;
                        sums[i][j] = __fmaf_rn(items_a[step % 2][i], items_b[step % 2][j], sums[i][j]);
                    }
                }
            }
        } while (remaining > 0);
        add_to_result(sums, out + (u64)result * m * n, tile_row + row, tile_col + col, m, n, start == first);
    }
}
