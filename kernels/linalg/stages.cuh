// The main loop of a product of any element. A block computes a TILE_M x TILE_N tile in the warps of warp_tile.cuh,
// whose parameters it has. Slices of the operands pass through a ring of stages in shared memory.
//
// Parameters:
//   TILE_M        The rows of a tile of the result.
//   TILE_N        The columns of a tile of the result.
//   DEPTH         The columns of the inner dimension in one slice.
//   STAGES        The stages in the ring: 2 or more.
//   SHARED_BYTES  The dynamic shared memory of a block.
//   RESIDENT      The blocks that must fit on one multiprocessor.
//   ASYNC         Whether slices are copied by `cp.async`, which exists from sm_80 on.
//   A_ALONG_K     Whether neighbouring threads read `a` along the inner dimension.
//   B_ALONG_K     The same for `b`.
//   A_RUN         The elements in one copy from `a`: one, or those in 16 bytes. No edge cuts through them.
//   B_RUN         The same for `b`.
#pragma once
#include "linalg/operand.cuh"
#include "linalg/warp_tile.cuh"

constexpr u32 WARPS_M = TILE_M / WARP_M;
constexpr u32 THREADS = WARPS_M * (TILE_N / WARP_N) * WARP;
constexpr u32 STEPS = DEPTH / STEP;
// The elements after each line of a slice, which put a warp's reads in different banks.
constexpr u32 PADDING = TENSOR ? 4 : 16 / sizeof(Element);

// A slice lies in shared memory in the same order as in global memory, as SLOW lines of FAST elements.
template <u32 ROWS, bool ALONG_K> struct __align__(16) Slice {
    static constexpr bool IS_ALONG_K = ALONG_K;
    static constexpr u32 FAST = ALONG_K ? DEPTH : ROWS;
    static constexpr u32 SLOW = ALONG_K ? ROWS : DEPTH;
    Element at[SLOW][FAST + PADDING];

    DEVICE const Element& element(u32 row, u32 col) const { return ALONG_K ? at[row][col] : at[col][row]; }
};

struct Stage {
    Slice<TILE_M, A_ALONG_K> a;
    Slice<TILE_N, B_ALONG_K> b;
};
static_assert(STAGES * sizeof(Stage) <= SHARED_BYTES && STEPS % 2 == 0, "the host has planned another ring");

// The dynamic shared memory starts with the ring.
DEVICE Stage& stage(u32 number) {
    extern __shared__ Stage ring[];
    return ring[number];
}

// Starts to copy RUN elements to shared memory, or zeros unless they exist.
template <u32 RUN> DEVICE void copy_run(Element* to, const Element* from, bool exists) {
    constexpr u32 BYTES = RUN * sizeof(Element);
    const u32 address = __cvta_generic_to_shared(to);
    if constexpr (!ASYNC) {
        *(Pack<RUN>*)to = exists ? *(const Pack<RUN>*)from : Pack<RUN>{};
    } else if constexpr (BYTES == 16) {
        asm volatile("{ .reg .pred absent; setp.eq.u32 absent, %2, 0; cp.async.cg.shared.global [%0], [%1], "
                     "16, absent; }"
                     :
                     : "r"(address), "l"(from), "r"((u32)exists));
    } else {
        asm volatile("{ .reg .pred absent; setp.eq.u32 absent, %2, 0; cp.async.ca.shared.global [%0], [%1], "
                     "%3, absent; }"
                     :
                     : "r"(address), "l"(from), "r"((u32)exists), "n"(BYTES));
    }
}

// Waits for all of this thread's copies but those of the last PENDING slices.
template <u32 PENDING> DEVICE void wait_for_copies() {
    if constexpr (ASYNC) asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
}

// Carries one operand's slices to shared memory.
template <class Slice, u32 RUN> struct Loader {
    static constexpr bool ALONG_K = Slice::IS_ALONG_K;
    // The block covers DOWN lines of ACROSS runs at once.
    static constexpr u32 ACROSS = Slice::FAST / RUN;
    static constexpr u32 DOWN = THREADS / ACROSS;
    static_assert(THREADS % ACROSS == 0, "the block covers whole lines");

    const u32 fast = threadIdx.x % ACROSS * RUN;
    const u32 slow = threadIdx.x / ACROSS;
    const Operand<Element>& operand;
    // The rows from this thread's first to the operand's edge.
    i32 rows;
    // The address of this thread's first run in the next slice.
    const Element* next;

    DEVICE Loader(const Operand<Element>& operand, u32 batch, u32 first_row, u32 first_col)
        : operand(operand) {
        const u32 row = first_row + (ALONG_K ? slow : fast);
        const u32 col = first_col + (ALONG_K ? fast : slow);
        rows = (i32)operand.rows - (i32)row;
        next =
            operand.data + batch * operand.batch_stride + row * operand.row_stride + col * operand.col_stride;
    }

    // Starts to copy the next slice, of which only the first `cols` columns exist. Zeros pad it.
    DEVICE void fetch(Slice& slice, i32 cols) {
        const i32 fast_left = ALONG_K ? cols - (i32)fast : rows;
        const i32 slow_left = fast_left <= 0 ? 0 : ALONG_K ? rows : cols - (i32)slow;
        const u64 step = DOWN * (ALONG_K ? operand.row_stride : operand.col_stride);
        const Element* from = next;
        #pragma unroll
        for (i32 line = 0; line < (i32)Slice::SLOW; line += DOWN) {
            if (DOWN > Slice::SLOW && slow >= Slice::SLOW) break;
            copy_run<RUN>(&slice.at[slow + line][fast], from, line < slow_left);
            from += step;
        }
        next += DEPTH * (ALONG_K && RUN > 1 ? 1 : operand.col_stride);
    }
};

// The tile that a block computes. The blocks that run together cover a squarish patch, and so share their operands.
struct Tile {
    u32 top, left;
    // How many times the grid has covered the result before this block.
    u32 round;

    DEVICE Tile(u32 m, u32 n) {
        constexpr u32 BAND = 12;
        const u32 down = (m + TILE_M - 1) / TILE_M;
        const u32 across = (n + TILE_N - 1) / TILE_N;
        round = blockIdx.x / (down * across);
        const u32 number = blockIdx.x % (down * across);
        const u32 band_top = number / across / BAND * BAND;
        const u32 height = min(down - band_top, BAND);
        const u32 in_band = number - band_top * across;
        top = (band_top + in_band % height) * TILE_M;
        left = in_band / height * TILE_N;
    }

    // The corner of this warp's part, in the tile.
    static DEVICE u32 warp_top() { return threadIdx.x / WARP % WARPS_M * WARP_M; }
    static DEVICE u32 warp_left() { return threadIdx.x / WARP / WARPS_M * WARP_N; }

    // Where this lane's sum `[i, j]` lies in the result.
    DEVICE u32 row(u32 i) const { return top + warp_top() + item_row(i); }
    DEVICE u32 col(u32 j) const { return left + warp_left() + item_col(j); }
};

// A matrix of `T`s whose rows are contiguous, as the lanes of a tile read and write it.
template <class T> struct Target {
    T* data;
    u64 row_stride;
    u32 rows, cols;

    // Calls `visit(item, stored)` for a lane's items in `count` rows from `first` on, where they lie in the matrix.
    template <class Visit>
    DEVICE void for_each(const Tile& tile, u32 first, u32 count, T (*items)[ITEMS_N], Visit visit) const {
        typedef Pack<2, T> Pair;
        const bool in_pairs = (u64)data % alignof(Pair) == 0 && (row_stride | cols) % 2 == 0;
        const auto walk = [&](auto run, u32 width) {
            #pragma unroll
            for (u32 e = 0; e < count * ITEMS_N; e += width) {
                const u32 i = e / ITEMS_N;
                const u32 j = e % ITEMS_N;
                if (tile.row(first + i) >= rows || tile.col(j) >= cols) continue;
                T* const stored =
                    data + tile.row(first + i) * row_stride + tile.col(0) + (item_col(j) - item_col(0));
                visit(*(decltype(run)*)&items[i][j], *(decltype(run)*)stored);
            }
        };
        if (in_pairs) walk(Pair{}, 2);
        else walk(T{}, 1);
    }

    DEVICE void load(const Tile& tile, u32 first, u32 count, T (*items)[ITEMS_N]) const {
        for_each(tile, first, count, items, [](auto& item, const auto& stored) { item = stored; });
    }

    DEVICE void store(const Tile& tile, u32 first, u32 count, T (*items)[ITEMS_N]) const {
        for_each(tile, first, count, items, [](const auto& item, auto& stored) { stored = item; });
    }
};

// Brings the factors of one tile to its lanes, a step at a time. All threads of the block must call its methods.
struct Pipeline {
    Loader<decltype(Stage::a), A_RUN> loader_a;
    Loader<decltype(Stage::b), B_RUN> loader_b;
    // The columns that are still to be fetched.
    i32 unfetched;
    // The stage in use, and the one that is filled next.
    u32 reading = 0, writing = 0;
    // Those of even steps and of odd ones.
    Fragments<Element> fragments[2];

    // It starts to fetch the `depth` columns from `first` on.
    DEVICE Pipeline(const Operand<Element>& a, const Operand<Element>& b, const Tile& tile, u32 batch,
                    u32 first, u32 depth)
        : loader_a(a, batch, tile.top, first), loader_b(b, batch, tile.left, first), unfetched(depth) {
        #pragma unroll
        for (u32 stage = 1; stage < STAGES; stage++) {
            fetch_a();
            fetch_b();
        }
        wait_for_copies<STAGES - 2>();
        __syncthreads();
        read(0);
    }

    DEVICE ~Pipeline() { wait_for_copies<0>(); }

    // Calls `use(fragments)` for each step of the next slice.
    template <class Use> DEVICE void take_slice(Use use) {
        #pragma unroll
        for (u32 step = 0; step < STEPS; step++) {
            if (step == STEPS - 1) {
                wait_for_copies<STAGES - 2>();
                __syncthreads();
                reading = reading + 1 == STAGES ? 0 : reading + 1;
            }
            // The next step is read while this one is multiplied. The last barrier has freed a stage.
            read((step + 1) % STEPS);
            if (step == 0) fetch_a();
            if (step == (STEPS > 2 ? 2 : 0)) fetch_b();
            use(widened(fragments[step % 2]));
        }
    }

    // Adds the terms of the next `depth` columns to `sums`. Zeros stand past the last column.
    DEVICE void multiply_slices(i32 depth, Sums& sums) {
        #pragma unroll 1
        do {
            take_slice([&](const Fragments<Sum>& x) { multiply(x.a, x.b, sums); });
            depth -= DEPTH;
        } while (depth > 0);
    }

  private:
    DEVICE void fetch_a() { loader_a.fetch(stage(writing).a, unfetched); }

    // This ends the copies of a slice.
    DEVICE void fetch_b() {
        loader_b.fetch(stage(writing).b, unfetched);
        if constexpr (ASYNC) asm volatile("cp.async.commit_group;" ::: "memory");
        unfetched -= DEPTH;
        writing = writing + 1 == STAGES ? 0 : writing + 1;
    }

    DEVICE void read(u32 step) {
        const Stage& from = stage(reading);
        read_step(from.a, from.b, Tile::warp_top(), Tile::warp_left(), step * STEP, fragments[step % 2]);
    }
};
