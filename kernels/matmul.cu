// The matrix product. A block computes a TILE_M x TILE_N tile and a thread ITEMS_M x ITEMS_N of
// it, in registers. Slices of DEPTH columns pass through shared memory, double-buffered.
//
// Each element is one chain of fma in ascending order over a block of 1024, and the blocks are
// added in ascending order: here, or by `add_blocks` when they run side by side. Zeros pad the
// last slice. They can turn -0 into +0, and so does the addition to the total.
#include "common.cuh"

constexpr u32 BLOCK = 1024;
constexpr u32 THREADS = TILE_M * TILE_N / (ITEMS_M * ITEMS_N);
constexpr u32 LANES_N = WARP / LANES_M, WARPS_M = TILE_M / (LANES_M * ITEMS_M);
constexpr u32 PADDING = 4;

// An operand with the inner dimension as its columns.
struct Operand { const float* data; u64 batch_stride, row_stride, col_stride, rows; };

// Carries one operand's slices from global to shared memory, through registers. Neighbouring
// threads read along the columns if ALONG_K, else along the rows, RUN floats at a time.
template <u32 ROWS, bool ALONG_K, u32 RUN> struct Loader {
    static constexpr u32 ACROSS = (ALONG_K ? DEPTH : ROWS) / RUN;
    static constexpr u32 COUNT = (ROWS * DEPTH / RUN + THREADS - 1) / THREADS;
    static constexpr bool RAGGED = COUNT * THREADS * RUN != ROWS * DEPTH;
    const float* next;
    u64 row_stride, col_stride;
    u32 row, col;
    i32 rows_left;
    float held[COUNT][RUN];

    // Where a thread's load number `i` lies, from its first.
    static DEVICE u32 fast(u32 i) { return i * THREADS % ACROSS * RUN; }
    static DEVICE u32 slow(u32 i) { return i * THREADS / ACROSS; }
    static DEVICE u32 row_step(u32 i) { return ALONG_K ? slow(i) : fast(i); }
    static DEVICE u32 col_step(u32 i) { return ALONG_K ? fast(i) : slow(i); }
    DEVICE bool idle() const { return RAGGED && threadIdx.x >= ROWS * DEPTH / RUN; }

    DEVICE Loader(const Operand& operand, u32 batch, u32 first_row, u32 first_col) {
        row_stride = RUN > 1 && !ALONG_K ? 1 : operand.row_stride;
        col_stride = RUN > 1 && ALONG_K ? 1 : operand.col_stride;
        row = ALONG_K ? threadIdx.x / ACROSS : threadIdx.x % ACROSS * RUN;
        col = ALONG_K ? threadIdx.x % ACROSS * RUN : threadIdx.x / ACROSS;
        rows_left = idle() ? 0 : operand.rows - first_row - row;
        next = operand.data + batch * operand.batch_stride + (first_row + row) * row_stride + (first_col + col) * col_stride;
    }

    DEVICE void fetch(i32 cols_left) {
        #pragma unroll
        for (u32 i = 0; i < COUNT; i++) {
            const float* from = next + row_step(i) * row_stride + col_step(i) * col_stride;
            const bool inside = (i32)row_step(i) < rows_left && (i32)(col + col_step(i)) < cols_left;
            if constexpr (RUN == 4) *(float4*)held[i] = inside ? __ldg((const float4*)from) : float4{};
            else held[i][0] = inside ? __ldg(from) : 0.0f;
        }
        next += DEPTH * col_stride;
    }

    DEVICE void deliver(float (&slice)[DEPTH][ROWS + PADDING]) const {
        if (idle()) return;
        #pragma unroll
        for (u32 i = 0; i < COUNT; i++) {
            float* to = &slice[col + col_step(i)][row + row_step(i)];
            if constexpr (RUN == 4 && !ALONG_K) {
                *(float4*)to = *(const float4*)held[i];
            } else {
                #pragma unroll
                for (u32 j = 0; j < RUN; j++) to[j * (ROWS + PADDING)] = held[i][j];
            }
        }
    }
};

// A thread's items lie in runs of four, with the other lanes' runs between them.
template <u32 ITEMS, u32 LANES> DEVICE void read_items(const float* from, float (&items)[ITEMS]) {
    #pragma unroll
    for (u32 i = 0; i < ITEMS; i += 4) *(float4*)&items[i] = *(const float4*)&from[i * LANES];
}

// A block of threads runs `blocks_each` blocks of the inner dimension. The grid holds, fastest
// first: tiles down, tiles across, the batch, and groups of blocks, each with a result of its own.
KERNEL(THREADS, RESIDENT) matmul(Operand a, Operand b, float* out, u64 k, u64 batches, u64 first_block, u64 blocks_each) {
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
        loader_a.fetch(left), loader_b.fetch(left);
        __syncthreads();
        loader_a.deliver(slice_a[0]), loader_b.deliver(slice_b[0]);
        __syncthreads();
        read_items<ITEMS_M, LANES_M>(&slice_a[0][0][row], items_a[0]);
        read_items<ITEMS_N, LANES_N>(&slice_b[0][0][col], items_b[0]);

        #pragma unroll 1
        do {
            left -= DEPTH;
            loader_a.fetch(left), loader_b.fetch(left);
            #pragma unroll
            for (u32 step = 0; step < DEPTH; step++) {
                if (step == DEPTH - 1) {
                    side ^= 1;
                    loader_a.deliver(slice_a[side]), loader_b.deliver(slice_b[side]);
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
        // The last fetch was past the block's end and read nothing.
        loader_a.next -= DEPTH * loader_a.col_stride, loader_b.next -= DEPTH * loader_b.col_stride;

        #pragma unroll
        for (u32 i = 0; i < ITEMS_M; i++) {
            const u32 out_row = tile_row + row + i / 4 * 4 * LANES_M + i % 4;
            #pragma unroll
            for (u32 j = 0; j < ITEMS_N; j += 4) {
                const u32 out_col = tile_col + col + j * LANES_N;
                if (out_row >= m || out_col >= n) continue;
                float* to = out + ((u64)result * m + out_row) * n + out_col;
                const auto total = [&](float old, u32 offset) { return canonical(old + sums[i][j + offset]); };
                if (OUT_RUN == 4) {
                    const float4 old = start == first ? float4{} : *(float4*)to;
                    *(float4*)to = make_float4(total(old.x, 0), total(old.y, 1), total(old.z, 2), total(old.w, 3));
                } else {
                    #pragma unroll
                    for (u32 offset = 0; offset < 4; offset++) {
                        if (out_col + offset < n) to[offset] = total(start == first ? 0.0f : to[offset], offset);
                    }
                }
            }
        }
    }
}

// Adds `blocks` results of `len` elements to `out`, or with `fresh` to +0, in order.
KERNEL(64) add_blocks(const float* __restrict__ results, float* out, u64 len, u64 blocks, u64 fresh) {
    constexpr u32 BATCH = 64;
    const u64 i = thread_index();
    if (i >= len) return;
    float total = fresh ? 0.0f : out[i];
    for (u32 first = 0; first < blocks; first += BATCH) {
        float held[BATCH];
        #pragma unroll
        for (u32 j = 0; j < BATCH; j++) held[j] = first + j < blocks ? results[(first + j) * len + i] : 0.0f;
        #pragma unroll
        for (u32 j = 0; j < BATCH; j++) total += held[j];
    }
    out[i] = canonical(total);
}
