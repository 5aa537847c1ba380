// The main loop of a product. A block computes a TILE_M x TILE_N tile and a thread ITEMS_M x ITEMS_N of
// it, in registers. Slices of DEPTH columns pass through shared memory, double-buffered.
//
// Parameters:
//   TILE_M       The rows of a tile of the result.
//   TILE_N       The columns of a tile of the result.
//   ITEMS_M      The rows of a tile that one thread computes.
//   ITEMS_N      The columns of a tile that one thread computes.
//   DEPTH        The columns of the inner dimension in one slice.
//   RESIDENT     The blocks that must fit on one multiprocessor.
//   LEAD         So many steps before a slice ends, the next is stored. With 0 that is at its barrier, and the
//                loaders wait at the end of a chain. Otherwise they go one slice further.
//   A_ALONG_K    Whether neighbouring threads read `a` along the inner dimension.
//   B_ALONG_K    The same for `b`.
//   A_RUN        The floats in one load from `a`: 1, 2 or 4.
//   B_RUN        The same for `b`.
//   OUT_RUN      The floats in one store to the result: 1, 2 or 4.
//   A_BACKWARDS  Whether the runs of `a` lie along columns whose stride is -1.
//   COMPLEX      Whether pairs of floats are complex numbers. They lie along the inner dimension of `a`,
//                and along the other dimension of `b`, which so has half as many columns.
#pragma once
#include "common/common.cuh"
#include "linalg/operand.cuh"

constexpr u32 THREADS = TILE_M * TILE_N / (ITEMS_M * ITEMS_N);
// The lanes of a warp that lie one below another in the tile, and side by side.
constexpr u32 LANES_M = 4;
constexpr u32 LANES_N = WARP / LANES_M;
constexpr u32 WARPS_M = TILE_M / (LANES_M * ITEMS_M);
constexpr u32 PADDING = 4;
// The columns of `a` for each column of `b`.
constexpr u32 PARTS = COMPLEX ? 2 : 1;
// Where single floats are stored, the columns of the result are dealt out to the lanes in turn, so that
// neighbouring lanes store neighbouring ones. Single loads along the rows of `b` can rearrange them so.
constexpr bool DEALT = OUT_RUN == 1 && B_RUN == 1 && !B_ALONG_K;

template <u32 COUNT> struct Floats {
    typedef float Type;
};
template <> struct Floats<2> {
    typedef float2 Type;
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

// Carries one operand's slices from global to shared memory, through registers. Neighbouring
// threads read along the columns if ALONG_K, else along the rows, RUN floats at a time. BACKWARDS says
// that the runs lie along columns whose stride is -1, and DEALS that the rows are dealt out.
template <u32 ROWS, u32 COLS, bool ALONG_K, u32 RUN, bool BACKWARDS, bool DEALS> struct Loader {
    // A piece is the RUN floats of one load. A slice has PIECES of them, and ACROSS of those lie side by
    // side in the direction of reading. A thread loads COUNT pieces.
    static constexpr u32 PIECES = ROWS * COLS / RUN;
    static constexpr u32 ACROSS = (ALONG_K ? COLS : ROWS) / RUN;
    static constexpr u32 COUNT = (PIECES + THREADS - 1) / THREADS;
    // The distance between two columns in shared memory.
    static constexpr u32 PITCH = ROWS + PADDING;
    // How far past the end of a chain `next` goes, which spares the main loop a choice.
    static constexpr u32 OVERRUN = LEAD ? COLS : 0;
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

    // Where a row lies in shared memory. It only moves bits about, so it also serves for a step between rows.
    static DEVICE u32 slot(u32 row) {
        constexpr u32 GROUP = 4 * LANES_N;
        return DEALS ? row / GROUP * GROUP + row % LANES_N * 4 + row / LANES_N % 4 : row;
    }

    // Rows past the edge repeat the last one. Where a slice has too few pieces, some threads are spare.
    DEVICE Loader(const Operand<float>& operand, u32 batch, u32 first_row, u32 first_col) {
        const u64 row_stride = RUN > 1 && !ALONG_K ? 1 : operand.row_stride;
        const u32 t = threadIdx.x % PIECES;
        const u32 row = ALONG_K ? t / ACROSS : t % ACROSS * RUN;
        col_stride = BACKWARDS ? -1 : RUN > 1 && ALONG_K ? 1 : (i64)operand.col_stride;
        col = ALONG_K ? t % ACROSS * RUN : t / ACROSS;
        place = opaque(col * PITCH + slot(row));
        #pragma unroll
        for (u32 i = 0; i < COUNT; i++) {
            const u32 wanted_row = first_row + row + row_step(i);
            const u32 last_row = (u32)operand.rows - (ALONG_K ? 1 : RUN);
            const u32 piece_row = min(wanted_row, last_row);
            const float* const row_start =
                operand.data + batch * operand.batch_stride + piece_row * row_stride;
            const u32 lowest_in_memory = col + col_step(i) + (BACKWARDS ? RUN - 1 : 0);
            next[i] = row_start + (first_col + lowest_in_memory + OVERRUN) * col_stride;
        }
    }

    // Loads a slice that starts with `zeros` columns of padding.
    DEVICE void fetch_first(u32 zeros) {
        #pragma unroll
        for (u32 i = 0; i < COUNT; i++) {
            next[i] -= (zeros + OVERRUN) * col_stride;
            *(Piece*)held[i] = col + col_step(i) >= zeros ? read_input((const Piece*)next[i]) : Piece{};
            next[i] += COLS * col_stride;
        }
    }

    // Loads the next slice, if there is one.
    DEVICE void fetch(bool exists) {
        #pragma unroll
        for (u32 i = 0; i < COUNT; i++) {
            if (exists) *(Piece*)held[i] = read_input((const Piece*)next[i]);
            next[i] += exists || OVERRUN ? COLS * col_stride : 0;
        }
    }

    // Stores the pieces that were last loaded into a slice in shared memory.
    DEVICE void deliver(float* slice) const {
        if (THREADS > PIECES && threadIdx.x >= PIECES) return;
        #pragma unroll
        for (u32 i = 0; i < COUNT; i++) {
            float* to = slice + place + col_step(i) * PITCH + slot(row_step(i));
            if constexpr (!ALONG_K) {
                *(Piece*)to = *(const Piece*)held[i];
            } else {
                #pragma unroll
                for (u32 j = 0; j < RUN; j++) to[j * PITCH] = held[i][BACKWARDS ? RUN - 1 - j : j];
            }
        }
    }
};

// A thread's items lie in runs of four, with the other lanes' runs between them.
template <u32 ITEMS, u32 LANES> DEVICE void read_items(const float* from, float (&items)[ITEMS]) {
    #pragma unroll
    for (u32 i = 0; i < ITEMS; i += 4) *(float4*)&items[i] = *(const float4*)&from[i * LANES];
}

// The row and the column of this thread's first item in the tile. Lanes pair off along both sides, which
// lets shared memory serve a warp's reads in one go. A lane's first column is `spacing` past the last lane's.
DEVICE u32 first_item_row() {
    const u32 lane = threadIdx.x % WARP;
    const u32 lane_m = lane / (2 * LANES_N) * 2 + lane % 2;
    return threadIdx.x / WARP % WARPS_M * LANES_M * ITEMS_M + lane_m * 4;
}
DEVICE u32 first_item_col(u32 spacing = DEALT ? 1 : 4) {
    const u32 lane_n = threadIdx.x % WARP / 2 % LANES_N;
    return threadIdx.x / WARP / WARPS_M * LANES_N * ITEMS_N + lane_n * spacing;
}

// How far a thread's item `[i, j]` lies from its first.
DEVICE u32 item_row(u32 i) { return i / 4 * 4 * LANES_M + i % 4; }
DEVICE u32 item_col(u32 j) { return DEALT ? j * LANES_N : j / 4 * 4 * LANES_N + j % 4; }

typedef float Items[ITEMS_M][ITEMS_N];

// The two buffers of each operand, in shared memory.
struct __align__(16) Slices {
    float a[2][DEPTH][TILE_M + PADDING];
    float b[2][DEPTH / PARTS][TILE_N + PADDING];
};

// Multiplies the operands of one tile, a slice at a time. All threads of the block must call its methods.
struct Pipeline {
    Slices& slices;
    const u32 row = first_item_row();
    const u32 col = first_item_col();
    // Where that column lies in shared memory.
    const u32 col_slot = first_item_col(4);
    Loader<TILE_M, DEPTH, A_ALONG_K, A_RUN, A_BACKWARDS, false> loader_a;
    Loader<TILE_N, DEPTH / PARTS, B_ALONG_K, B_RUN, false, DEALT> loader_b;
    __align__(16) float items_a[2][ITEMS_M];
    __align__(16) float items_b[2][ITEMS_N];
    // Which of the two buffers holds the slice in use.
    u32 side;

    // The tile's corner is `[top, left]`, and its inner dimension starts at column `first` of `a`.
    DEVICE Pipeline(Slices& slices, const Operand<float>& a, const Operand<float>& b, u32 batch, u32 top,
                    u32 left, u32 first)
        : slices(slices), loader_a(a, batch, top, first), loader_b(b, batch, left, first / PARTS) {}

    // Brings in a first slice, which starts with `zeros` columns of padding.
    DEVICE void start(u32 zeros) {
        side = 0;
        loader_a.fetch_first(zeros);
        loader_b.fetch_first(zeros / PARTS);
        __syncthreads();
        deliver(side);
        __syncthreads();
        read_step(0);
    }

    // Adds the terms of the slice in use to `sums`, and brings in the next slice if it `has_next`.
    DEVICE void multiply_slice(Items& sums, bool has_next) {
        loader_a.fetch(has_next);
        loader_b.fetch(has_next);
        #pragma unroll
        for (u32 step = 0; step < DEPTH; step++) {
            if (LEAD && step == DEPTH - LEAD) deliver(side ^ 1);
            if (step == DEPTH - 1) {
                side ^= 1;
                if (!LEAD) deliver(side);
                __syncthreads();
            }
            // The next step's items are read while this step's are multiplied.
            read_step((step + 1) % DEPTH);
            #pragma unroll
            for (u32 i = 0; i < ITEMS_M; i++) {
                #pragma unroll
                for (u32 turn = 0; turn < ITEMS_N; turn++) {
                    // Rows run back and forth, so that each fma shares a register with the one before.
                    const u32 j = i % 2 ? ITEMS_N - 1 - turn : turn;
                    sums[i][j] = __fmaf_rn(items_a[step % 2][i], item_of_b(step, j), sums[i][j]);
                }
            }
        }
    }

  private:
    DEVICE void deliver(u32 buffer) {
        loader_a.deliver(slices.a[buffer][0]);
        loader_b.deliver(slices.b[buffer][0]);
    }

    DEVICE void read_step(u32 step) {
        read_items<ITEMS_M, LANES_M>(&slices.a[side][step][row], items_a[step % 2]);
        if (step % PARTS != 0) return;
        read_items<ITEMS_N, LANES_N>(&slices.b[side][step / PARTS][col_slot], items_b[step / PARTS % 2]);
    }

    // A real part of `a` meets `b`, and an imaginary part meets `i b`.
    DEVICE float item_of_b(u32 step, u32 j) const {
        const float* const items = items_b[step / PARTS % 2];
        if (step % PARTS == 0) return items[j];
        return j % 2 == 0 ? -items[j + 1] : items[j - 1];
    }
};
