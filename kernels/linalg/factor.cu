// The steps of LU, Cholesky and triangular solves, each on one panel of 32 columns.
//
// Inside a panel, an element loses one term at a time by fma, in ascending order. `update` sums a
// whole panel's terms from +0 and subtracts that. `factors` may be the same memory as `target`.
//
// Parameters:
//   THREADS        Threads in a block of every entry point but `pivot_panel`: 256.
//   PIVOT_THREADS  Threads in the one block of `pivot_panel`.
//   ROWS_EACH      The rows of the panel that a thread of `pivot_panel` holds.
//   STRIP          The columns of the panel that `pivot_panel` holds in registers at a time.
#include "common/common.cuh"

constexpr u32 PANEL = 32;

// A strided matrix in a buffer. `row` and `col` are the steps to the next row and the next column.
struct View {
    i64 offset, row, col;
    DEVICE i64 operator()(i64 i, i64 j) const { return offset + i * row + j * col; }
};

struct Arguments {
    const float* factors;
    float* target;
    float* scratch;
    // The original number of each row, after the exchanges so far.
    u32* order;
    // `a` is a view of the factors. `b` and `c` are views of the target: one is read, and one written.
    View a, b, c;
    // The size of `c`.
    i64 rows, cols;
    // The panel's first row.
    i64 first;
    // A switch, whose meaning each entry point gives.
    i64 flag;
};

// Scratch memory holds the panel by columns, and then the row chosen at each of its steps.
DEVICE u32* pivot_rows(const Arguments& args) {
    return (u32*)args.scratch + PANEL * (args.rows + args.first);
}

// Copies the panel `c` to scratch memory. With `flag`, it copies the panel back.
KERNEL(THREADS) copy_panel(ARGUMENTS) {
    wait_for_previous_kernel();
    __shared__ float tile[PANEL][PANEL + 1];
    const u32 top = blockIdx.x * PANEL;
    for (u32 writing = 0; writing < 2; writing++) {
        const bool in_scratch = writing != args.flag;
        #pragma unroll
        for (u32 e = threadIdx.x; e < PANEL * PANEL; e += THREADS) {
            const u32 i = in_scratch ? e % PANEL : e / PANEL;
            const u32 j = in_scratch ? e / PANEL : e % PANEL;
            if (top + i >= args.rows || j >= args.cols) continue;
            float& element =
                in_scratch ? args.scratch[j * args.rows + top + i] : args.target[args.c(top + i, j)];
            if (writing) element = tile[i][j];
            else tile[i][j] = element;
        }
        __syncthreads();
    }
}

// The largest `value` in the warp.
DEVICE u32 warp_max(u32 value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_max_sync(ALL_LANES, value);
#else
    for (u32 distance = 1; distance < WARP; distance *= 2) {
        value = max(value, __shfl_xor_sync(ALL_LANES, value, distance));
    }
    return value;
#endif
}

// A candidate pivot. `size` is its magnitude. `tie` is the complement of its row's place, so that the
// first of several equal rows wins.
struct Bid {
    u32 size, tie;
};

DEVICE Bid warp_best(Bid bid) {
    const u32 size = warp_max(bid.size);
    return {size, warp_max(bid.size == size ? bid.tie : 0)};
}

// Factors the panel in scratch memory with one block, STRIP columns at a time. A thread holds
// ROWS_EACH rows of the strip in registers. No row moves here, as `swap_rows` does that later. Each
// row only tracks its place, and is finished once that place is less than the current column's number.
KERNEL(PIVOT_THREADS) pivot_panel(ARGUMENTS) {
    wait_for_previous_kernel();
    constexpr u32 WARPS = PIVOT_THREADS / WARP;
    static_assert(WARPS <= WARP && STRIP <= WARPS,
                  "a lane reads each warp's bid, and a warp solves each column");
    // The finished rows' part of the strip, which belongs to the upper factor.
    __shared__ __align__(16) float u[PANEL][STRIP];
    // The best row of each warp. Even and odd columns use different halves, as they do of `bids`.
    __shared__ __align__(16) float offers[2][WARPS][STRIP];
    // The finished rows' part of the lower factor, by columns.
    __shared__ float l[PANEL][PANEL + 1];
    __shared__ Bid bids[2][WARPS];
    // The row of the panel that was chosen as each column's pivot.
    __shared__ u32 chosen[PANEL];
    const u32 rows = args.rows;
    const u32 cols = args.cols;
    const u32 t = threadIdx.x;
    const u32 warp = t / WARP;
    const u32 lane = t % WARP;
    float* panel = args.scratch;
    u32 place[ROWS_EACH];
    #pragma unroll
    for (u32 r = 0; r < ROWS_EACH; r++) {
        place[r] = r * PIVOT_THREADS + t;
        if (args.first == 0 && place[r] < rows) args.order[place[r]] = place[r];
    }

    #pragma unroll 1
    for (u32 left = 0; left < cols; left += STRIP) {
        // `left` is the strip's first column. A row is open at column `j` if it is not yet finished.
        const auto is_open = [&](u32 r, u32 j) { return place[r] >= j && place[r] < rows; };
        float x[ROWS_EACH][STRIP];
        #pragma unroll
        for (u32 e = 0; e < ROWS_EACH * STRIP; e++) {
            const u32 r = e / STRIP;
            const u32 c = e % STRIP;
            const bool is_needed = is_open(r, left) && left + c < cols;
            x[r][c] = is_needed ? panel[(left + c) * rows + r * PIVOT_THREADS + t] : 1.0f;
        }
        // The finished rows' part of the strip is a triangular solve. Each warp takes a column, and each
        // lane a row.
        if (left) {
            for (u32 k = warp; k < left; k += WARPS) {
                l[k][lane] = lane < left ? panel[k * rows + chosen[lane]] : 0.0f;
            }
            const bool solves = warp < STRIP && left + warp < cols && lane < left;
            float* const element = panel + (left + warp) * rows + (solves ? chosen[lane] : 0);
            float y = solves ? *element : 0.0f;
            __syncthreads();
            for (u32 k = 0; warp < STRIP && k + 1 < left; k++) {
                const float above = __shfl_sync(ALL_LANES, y, k);
                if (lane > k) y = __fmaf_rn(-l[k][lane], above, y);
            }
            if (warp < STRIP) u[lane][warp] = y;
            if (solves) *element = canonical(y);
            __syncthreads();
        }
        // The open rows lose the terms of all the earlier strips.
        #pragma unroll 2
        for (u32 k = 0; k < left; k++) {
            #pragma unroll
            for (u32 r = 0; r < ROWS_EACH; r++) {
                const float factor = is_open(r, left) ? panel[k * rows + r * PIVOT_THREADS + t] : 0.0f;
                #pragma unroll
                for (u32 c = 0; c < STRIP; c++) x[r][c] = __fmaf_rn(-factor, u[k][c], x[r][c]);
            }
        }

        #pragma unroll
        for (u32 c = 0; c < STRIP; c++) {
            const u32 j = left + c;
            const u32 side = j % 2;
            if (j >= cols) break;
            // Each warp offers its best row, and every warp finds the best offer.
            Bid own = {0, 0};
            #pragma unroll
            for (u32 r = 0; r < ROWS_EACH; r++) {
                const u32 size = __float_as_uint(j ? canonical(x[r][c]) : x[r][c]) & ~SIGN;
                if (is_open(r, j) && join(~place[r], size) > join(own.tie, own.size)) own = {size, ~place[r]};
            }
            own = warp_best(own);
            if (lane == 0) bids[side][warp] = own;
            #pragma unroll
            for (u32 r = 0; r < ROWS_EACH; r++) {
                if (place[r] != ~own.tie) continue;
                #pragma unroll
                for (u32 other = 0; other < STRIP; other++) offers[side][warp][other] = x[r][other];
            }
            __syncthreads();
            const Bid offered = bids[side][lane % WARPS];
            const u32 pivot = ~warp_best(offered).tie;
            const u32 best_warp = __ffs(__ballot_sync(ALL_LANES, offered.tie == ~pivot)) - 1;
            const float* const best = offers[side][best_warp];
            if (t == 0) pivot_rows(args)[j] = pivot;
            #pragma unroll
            for (u32 r = 0; r < ROWS_EACH; r++) {
                if (place[r] == pivot) chosen[j] = r * PIVOT_THREADS + t;
                // The pivot's row and row `j` exchange places.
                place[r] = place[r] == pivot ? j : place[r] == j ? pivot : place[r];
                if (!is_open(r, j + 1)) continue;
                x[r][c] /= best[c];
                #pragma unroll
                for (u32 other = c + 1; other < STRIP; other++) {
                    x[r][other] = __fmaf_rn(-x[r][c], best[other], x[r][other]);
                }
            }
        }
        #pragma unroll
        for (u32 e = 0; e < ROWS_EACH * STRIP; e++) {
            const u32 r = e / STRIP;
            const u32 c = e % STRIP;
            if (is_open(r, left) && left + c < cols) {
                panel[(left + c) * rows + r * PIVOT_THREADS + t] = canonical(x[r][c]);
            }
        }
        __syncthreads();
    }
}

// Applies the panel's row exchanges to 32 columns of the matrix `c`. `order` counts as one more
// column, after the matrix's last.
KERNEL(THREADS) swap_rows(ARGUMENTS) {
    wait_for_previous_kernel();
    constexpr u32 EACH = 2 * PANEL * PANEL / THREADS;
    __shared__ u32 pivots[PANEL];
    __shared__ u32 to[2 * PANEL];
    __shared__ u32 from[2 * PANEL];
    const u32 n = args.rows + args.first;
    const u32 col = blockIdx.x * PANEL + threadIdx.x % PANEL;
    if (threadIdx.x < args.cols) pivots[threadIdx.x] = pivot_rows(args)[threadIdx.x];
    __syncthreads();
    // The rows that can change are the panel's own and the chosen ones. Undoing the exchanges
    // finds where each comes from.
    if (threadIdx.x < 2 * args.cols) {
        u32 row = threadIdx.x % 2 ? pivots[threadIdx.x / 2] : threadIdx.x / 2;
        to[threadIdx.x] = row;
        for (i32 j = args.cols - 1; j >= 0; j--) row = row == j ? pivots[j] : row == pivots[j] ? j : row;
        from[threadIdx.x] = row;
    }
    __syncthreads();
    const auto element = [&](u32 row) -> u32& {
        return col == n ? args.order[args.first + row] : ((u32*)args.target)[args.c(args.first + row, col)];
    };
    u32 held[EACH];
    #pragma unroll
    for (u32 i = 0; i < EACH; i++) {
        const u32 move = i * (THREADS / PANEL) + threadIdx.x / PANEL;
        if (col <= n && move < 2 * args.cols) held[i] = element(from[move]);
    }
    __syncthreads();
    #pragma unroll
    for (u32 i = 0; i < EACH; i++) {
        const u32 move = i * (THREADS / PANEL) + threadIdx.x / PANEL;
        if (col <= n && move < 2 * args.cols) element(to[move]) = held[i];
    }
}

// Finds the Cholesky factor of the top left square of `c`. One warp does it, and lane i holds row i.
DEVICE void factor_corner(const Arguments& args) {
    const u32 i = threadIdx.x;
    if (i >= WARP) return;
    float row[PANEL];
    #pragma unroll
    for (u32 j = 0; j < PANEL; j++) row[j] = j <= i && i < args.cols ? args.target[args.c(i, j)] : 1.0f;
    #pragma unroll
    for (u32 j = 0; j < PANEL; j++) {
        const float root = __fsqrt_rn(__shfl_sync(ALL_LANES, row[j], j));
        row[j] = i == j ? root : (i > j ? row[j] : 1.0f) / root;
        #pragma unroll
        for (u32 k = j + 1; k < PANEL; k++) {
            row[k] = __fmaf_rn(-row[j], __shfl_sync(ALL_LANES, row[j], k), row[k]);
        }
        if (j <= i && i < args.cols) args.target[args.c(i, j)] = canonical(row[j]);
    }
}

KERNEL(THREADS) root_corner(ARGUMENTS) {
    wait_for_previous_kernel();
    factor_corner(args);
}

// Solves the lower triangle `a` into 32 columns of `c`, one column for each lane. With `flag`, the
// triangle's diagonal is taken to be 1.
KERNEL(THREADS) triangle(ARGUMENTS) {
    wait_for_previous_kernel();
    // The triangle, by columns.
    __shared__ float lower[PANEL][PANEL];
    __shared__ float tile[PANEL][PANEL + 1];
    const u32 left = blockIdx.x * PANEL;
    // Visits the tile in the order in which `c` lies in memory.
    const auto each = [&](auto visit) {
        #pragma unroll
        for (u32 e = threadIdx.x; e < PANEL * PANEL; e += THREADS) {
            const u32 i = args.c.row == 1 ? e % PANEL : e / PANEL;
            const u32 j = args.c.row == 1 ? e / PANEL : e % PANEL;
            visit(i, j, i < args.rows && left + j < args.cols);
        }
    };
    each([&](u32 i, u32 j, bool inside) {
        lower[j][i] = j <= i && i < args.rows ? args.factors[args.a(i, j)] : 1.0f;
        tile[i][j] = inside ? args.target[args.c(i, left + j)] : 1.0f;
    });
    __syncthreads();
    if (threadIdx.x < PANEL) {
        float x[PANEL];
        #pragma unroll
        for (u32 i = 0; i < PANEL; i++) x[i] = tile[i][threadIdx.x];
        #pragma unroll
        for (u32 k = 0; k < PANEL; k++) {
            if (!args.flag) x[k] /= lower[k][k];
            tile[k][threadIdx.x] = canonical(x[k]);
            #pragma unroll
            for (u32 i = k + 1; i < PANEL; i++) x[i] = __fmaf_rn(-lower[k][i], x[k], x[i]);
        }
    }
    __syncthreads();
    each([&](u32 i, u32 j, bool inside) {
        if (inside) args.target[args.c(i, left + j)] = tile[i][j];
    });
}

// Subtracts `a` times `b` from a 64 x 64 tile of `c`. With `flag`, for Cholesky, it skips tiles
// above the diagonal, and the first block factors the next corner while the others still work.
KERNEL(THREADS, 4) update(ARGUMENTS) {
    wait_for_previous_kernel();
    constexpr u32 SIDE = 64;
    __shared__ __align__(16) float a[PANEL][SIDE + 4];
    __shared__ __align__(16) float b[PANEL][SIDE + 4];
    const u32 across = (args.cols + SIDE - 1) / SIDE;
    const u32 top = blockIdx.x / across * SIDE;
    const u32 left = blockIdx.x % across * SIDE;
    if (args.flag && left > top) return;
    // A thread takes a 4 x 4 square of the tile.
    const u32 row = threadIdx.x / 16 * 4;
    const u32 col = threadIdx.x % 16 * 4;
    // A thread's four columns are one aligned load in most tiles.
    const bool whole = args.c.col == 1 && (args.c.offset | args.c.row) % 4 == 0 && left + SIDE <= args.cols;

    __align__(16) float old[4][4];
    #pragma unroll
    for (u32 i = 0; i < 4; i++) {
        const float* from = args.target + args.c(top + row + i, left + col);
        if (top + row + i >= args.rows) continue;
        if (whole) *(float4*)old[i] = *(const float4*)from;
        #pragma unroll
        for (u32 j = 0; j < 4; j++) {
            if (!whole && left + col + j < args.cols) old[i][j] = from[j * args.c.col];
        }
    }
    #pragma unroll
    for (u32 e = threadIdx.x; e < PANEL * SIDE; e += THREADS) {
        const u32 i = e / PANEL;
        const u32 k = e % PANEL;
        a[k][i] = top + i < args.rows ? args.factors[args.a(top + i, k)] : 0.0f;
        // Neighbouring threads read `b` along whichever side is contiguous.
        const u32 b_col = args.b.col == 1 ? e % SIDE : i;
        const u32 b_row = args.b.col == 1 ? e / SIDE : k;
        b[b_row][b_col] = left + b_col < args.cols ? args.target[args.b(b_row, left + b_col)] : 0.0f;
    }
    __syncthreads();

    float sums[4][4] = {};
    #pragma unroll
    for (u32 k = 0; k < PANEL; k++) {
        __align__(16) float x[4];
        __align__(16) float y[4];
        *(float4*)x = *(const float4*)&a[k][row];
        *(float4*)y = *(const float4*)&b[k][col];
        #pragma unroll
        for (u32 e = 0; e < 16; e++) {
            const u32 i = e / 4;
            const u32 j = e % 4;
            sums[i][j] = __fmaf_rn(x[i], y[j], sums[i][j]);
        }
    }
    #pragma unroll
    for (u32 i = 0; i < 4; i++) {
        float* to = args.target + args.c(top + row + i, left + col);
        if (top + row + i >= args.rows) continue;
        #pragma unroll
        for (u32 j = 0; j < 4; j++) {
            old[i][j] = canonical(old[i][j] - sums[i][j]);
            if (!whole && left + col + j < args.cols) to[j * args.c.col] = old[i][j];
        }
        if (whole) *(float4*)to = *(const float4*)old[i];
    }
    if (args.flag && blockIdx.x == 0) {
        __syncthreads();
        factor_corner(args);
    }
}
