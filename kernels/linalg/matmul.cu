// The matrix product. A block computes a TILE_M x TILE_N tile and a thread ITEMS_M x ITEMS_N of
// it, in registers. Slices of DEPTH columns pass through shared memory, double-buffered.
//
// Each element is one chain of fma in ascending order over a block of 1024, and the blocks are
// added in ascending order: here, or by `add_blocks` when they run side by side. Zeros pad the
// front of a block's first slice, where they leave +0, so the main loop needs no tests.

// With the arguments as a grid constant, `matmul/4096` takes 2.84 ms on an H100, and not 2.79.
#define ARGUMENTS_BY_VALUE
#include "common/common.cuh"

constexpr u32 BLOCK = 1024;
constexpr u32 THREADS = TILE_M * TILE_N / (ITEMS_M * ITEMS_N);
constexpr u32 LANES_N = WARP / LANES_M, WARPS_M = TILE_M / (LANES_M * ITEMS_M);
constexpr u32 PADDING = 4;

template <u32 COUNT> struct Floats { typedef float Type; };
template <> struct Floats<4> { typedef float4 Type; };
typedef Floats<OUT_RUN>::Type Run;

// Pins where a value is worked out. Left alone, the compiler recomputes addresses inside the main
// loop and keeps the result's through it, which spills registers.
DEVICE u32 opaque(u32 value) {
    asm volatile("" : "+r"(value));
    return value;
}

// An operand with the inner dimension as its columns.
struct Operand { const float* data; u64 batch_stride, row_stride, col_stride, rows; };

struct Arguments {
    Operand a, b;
    float* out;
    u64 k, batches;
    // The blocks of the inner dimension that run: from the first, this many to each result.
    u64 first_block, blocks_each;
};

// Carries one operand's slices from global to shared memory, through registers. Neighbouring
// threads read along the columns if ALONG_K, else along the rows, RUN floats at a time.
template <u32 ROWS, bool ALONG_K, u32 RUN> struct Loader {
    static constexpr u32 ACROSS = (ALONG_K ? DEPTH : ROWS) / RUN;
    static constexpr u32 COUNT = (ROWS * DEPTH / RUN + THREADS - 1) / THREADS;
    static constexpr u32 PITCH = ROWS + PADDING;
    using Piece = typename Floats<RUN>::Type;

    const float* next[COUNT];
    i64 col_stride;
    u32 col, place;
    __align__(16) float held[COUNT][RUN];

    // Where a thread's load number `i` lies, from its first.
    static DEVICE u32 fast(u32 i) { return i * THREADS % ACROSS * RUN; }
    static DEVICE u32 slow(u32 i) { return i * THREADS / ACROSS; }
    static DEVICE u32 row_step(u32 i) { return ALONG_K ? slow(i) : fast(i); }
    static DEVICE u32 col_step(u32 i) { return ALONG_K ? fast(i) : slow(i); }

    // Rows past the edge repeat the last one. Where a slice has too few pieces, some threads are spare.
    DEVICE Loader(const Operand& operand, u32 batch, u32 first_row, u32 first_col) {
        const u64 row_stride = RUN > 1 && !ALONG_K ? 1 : operand.row_stride;
        const u32 t = threadIdx.x % (ROWS * DEPTH / RUN), row = ALONG_K ? t / ACROSS : t % ACROSS * RUN;
        col_stride = RUN > 1 && ALONG_K ? 1 : operand.col_stride;
        col = ALONG_K ? t % ACROSS * RUN : t / ACROSS;
        place = opaque(col * PITCH + row);
        #pragma unroll
        for (u32 i = 0; i < COUNT; i++) {
            const u32 down = min(first_row + row + row_step(i), (u32)operand.rows - (ALONG_K ? 1 : RUN));
            next[i] = operand.data + batch * operand.batch_stride + down * row_stride + (first_col + col + col_step(i)) * col_stride;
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

    DEVICE void fetch(bool exists) {
        #pragma unroll
        for (u32 i = 0; i < COUNT; i++) {
            if (exists) *(Piece*)held[i] = read_input((const Piece*)next[i]);
            next[i] += exists ? DEPTH * col_stride : 0;
        }
    }

    DEVICE void deliver(float* slice) const {
        if (THREADS > ROWS * DEPTH / RUN && threadIdx.x >= ROWS * DEPTH / RUN) return;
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
DEVICE void add_to_result(const float (&sums)[ITEMS_M][ITEMS_N], float* out, u32 row, u32 col, u32 m, u32 n, bool fresh) {
    row = opaque(row), col = opaque(col), n = opaque(n);
    #pragma unroll
    for (u32 top = 0; top < ITEMS_M; top += 4) {
        __align__(16) float totals[4][ITEMS_N] = {};
        const auto each = [&](auto visit) {
            #pragma unroll
            for (u32 e = 0; e < 4 * ITEMS_N; e += OUT_RUN) {
                const u32 i = e / ITEMS_N, j = e % ITEMS_N, down = row + top * LANES_M + i, across = j / 4 * 4 * LANES_N + j % 4;
                if (down < m && col + across < n) visit(*(Run*)&totals[i][j], (Run*)(out + (u64)down * n + col + across));
            }
        };
        if (!fresh) each([](Run& total, Run* stored) { total = *stored; });
        #pragma unroll
        for (u32 e = 0; e < 4 * ITEMS_N; e++) {
            totals[e / ITEMS_N][e % ITEMS_N] = canonical(totals[e / ITEMS_N][e % ITEMS_N] + sums[top + e / ITEMS_N][e % ITEMS_N]);
        }
        each([](Run& total, Run* stored) { *stored = total; });
    }
}

// A block of threads runs `blocks_each` blocks of the inner dimension. The grid holds, fastest
// first: tiles down, tiles across, the batch, and groups of blocks, each with a result of its own.
KERNEL(THREADS, RESIDENT) matmul(ARGUMENTS) {
    const auto& [a, b, out, k, batches, first_block, blocks_each] = args;
    __shared__ __align__(16) float slice_a[2][DEPTH][TILE_M + PADDING], slice_b[2][DEPTH][TILE_N + PADDING];
    const u32 m = a.rows, n = b.rows, down = (m + TILE_M - 1) / TILE_M, across = (n + TILE_N - 1) / TILE_N;
    const u32 tile_row = blockIdx.x % down * TILE_M, tile_col = blockIdx.x / down % across * TILE_N;
    const u32 result = blockIdx.x / down / across, batch = result % (u32)batches;
    const u32 first = (first_block + result / (u32)batches * blocks_each) * BLOCK;
    const u32 end = min(k, first + blocks_each * BLOCK);

    const u32 warp = threadIdx.x / WARP, lane = threadIdx.x % WARP;
    // Lanes pair off along both sides, which lets shared memory serve a warp's reads in one go.
    const u32 lane_m = LANES_N == 1 ? lane : lane / (2 * LANES_N) * 2 + lane % 2, lane_n = lane / 2 % LANES_N;
    const u32 row = warp % WARPS_M * LANES_M * ITEMS_M + lane_m * 4, col = warp / WARPS_M * LANES_N * ITEMS_N + lane_n * 4;
    Loader<TILE_M, A_ALONG_K, A_RUN> loader_a(a, batch, tile_row, first);
    Loader<TILE_N, B_ALONG_K, B_RUN> loader_b(b, batch, tile_col, first);

    #pragma unroll 1
    for (u32 start = first; start < end; start += BLOCK) {
        float sums[ITEMS_M][ITEMS_N] = {};
        __align__(16) float items_a[2][ITEMS_M], items_b[2][ITEMS_N];
        i32 left = min(end - start, BLOCK);
        u32 side = 0;
        loader_a.fetch_first((u32)-left % DEPTH), loader_b.fetch_first((u32)-left % DEPTH);
        __syncthreads();
        loader_a.deliver(slice_a[0][0]), loader_b.deliver(slice_b[0][0]);
        __syncthreads();
        read_items<ITEMS_M, LANES_M>(&slice_a[0][0][row], items_a[0]);
        read_items<ITEMS_N, LANES_N>(&slice_b[0][0][col], items_b[0]);

        #pragma unroll 1
        do {
            left -= DEPTH;
            loader_a.fetch(left > 0), loader_b.fetch(left > 0);
            #pragma unroll
            for (u32 step = 0; step < DEPTH; step++) {
                if (step == DEPTH - 1) {
                    side ^= 1;
                    loader_a.deliver(slice_a[side][0]), loader_b.deliver(slice_b[side][0]);
                    __syncthreads();
                }
                read_items<ITEMS_M, LANES_M>(&slice_a[side][(step + 1) % DEPTH][row], items_a[(step + 1) % 2]);
                read_items<ITEMS_N, LANES_N>(&slice_b[side][(step + 1) % DEPTH][col], items_b[(step + 1) % 2]);
                #pragma unroll
                for (u32 i = 0; i < ITEMS_M; i++) {
                    #pragma unroll
                    for (u32 turn = 0; turn < ITEMS_N; turn++) {
                        // Back and forth, so that each fma shares a register with the one before.
                        const u32 j = i % 2 ? ITEMS_N - 1 - turn : turn;
                        sums[i][j] = __fmaf_rn(items_a[step % 2][i], items_b[step % 2][j], sums[i][j]);
                    }
                }
            }
        } while (left > 0);
        add_to_result(sums, out + (u64)result * m * n, tile_row + row, tile_col + col, m, n, start == first);
    }
}
