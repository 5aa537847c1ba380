// The steps of LU, Cholesky and triangular solves, each on one panel of 32 columns.
//
// Inside a panel, an element loses one term at a time by fma, in ascending order. `update` sums a
// whole panel's terms from +0 and subtracts that. `factors` may be the same memory as `target`.
#include "common.cuh"

constexpr u32 PANEL = 32;

struct View {
    i64 offset, row, col, unused;
    DEVICE i64 operator()(i64 i, i64 j) const { return offset + i * row + j * col; }
};

struct Step {
    const float* factors;
    float *target, *scratch;
    u32* order;
    View a, b, c;
    i64 rows, cols, first, flag;
};

// Scratch memory holds the panel by columns, and then the row chosen at each of its steps.
DEVICE u32* pivot_rows(const Step& step) { return (u32*)step.scratch + PANEL * (step.rows + step.first); }

// Copies the panel `c` to scratch memory, or with `flag` back.
KERNEL(THREADS) copy_panel(const Step step) {
    __shared__ float tile[PANEL][PANEL + 1];
    const u32 top = blockIdx.x * PANEL;
    for (u32 writing = 0; writing < 2; writing++) {
        const bool in_scratch = writing != step.flag;
        #pragma unroll
        for (u32 e = threadIdx.x; e < PANEL * PANEL; e += THREADS) {
            const u32 i = in_scratch ? e % PANEL : e / PANEL, j = in_scratch ? e / PANEL : e % PANEL;
            if (top + i >= step.rows || j >= step.cols) continue;
            float& element = in_scratch ? step.scratch[j * step.rows + top + i] : step.target[step.c(top + i, j)];
            if (writing) element = tile[i][j];
            else tile[i][j] = element;
        }
        __syncthreads();
    }
}

// Factors the panel in scratch memory with one block, in Crout's order: a column is reduced only
// when its turn comes, so each step reads the panel and writes one column.
KERNEL(PIVOT_THREADS) pivot_panel(const Step step) {
    __shared__ float u[PANEL][PANEL + 1];
    __shared__ u64 best_of_warp[PIVOT_THREADS / WARP];
    const u32 rows = step.rows, cols = step.cols, t = threadIdx.x;
    float* panel = step.scratch;
    if (step.first == 0) {
        for (u32 i = t; i < rows; i += PIVOT_THREADS) step.order[i] = i;
    }
    const auto warp_max = [](u64 value) {
        #pragma unroll
        for (u32 distance = 1; distance < WARP; distance *= 2) value = max(value, __shfl_xor_sync(ALL_LANES, value, distance));
        return value;
    };

    for (u32 j = 0; j <= cols; j++) {
        u64 best = 0;
        for (u32 i = j + t; i < rows; i += PIVOT_THREADS) {
            // Column j - 1 is still to be divided by its pivot.
            const float last = j ? canonical(panel[(j - 1) * rows + i] / u[j - 1][j - 1]) : 0.0f;
            if (j < cols) {
                float x = panel[j * rows + i];
                #pragma unroll 8
                for (u32 k = 0; k + 1 < j; k++) x = __fmaf_rn(-panel[k * rows + i], u[k][j], x);
                if (j) x = canonical(__fmaf_rn(-last, u[j - 1][j], x));
                panel[j * rows + i] = x;
                best = max(best, join(~i, __float_as_uint(x) & ~SIGN));
            }
            if (j) panel[(j - 1) * rows + i] = last;
        }
        if (j == cols) return;
        best = warp_max(best);
        if (t % WARP == 0) best_of_warp[t / WARP] = best;
        __syncthreads();

        // The first warp exchanges the rows, a lane a column, and finishes row j of u.
        if (t < WARP) {
            const u32 pivot = ~(u32)warp_max(best_of_warp[t % (PIVOT_THREADS / WARP)]);
            const float chosen = t < cols ? panel[t * rows + pivot] : 0.0f;
            if (t < cols) panel[t * rows + pivot] = panel[t * rows + j];
            float x = chosen;
            for (u32 k = 0; k < j; k++) {
                const float l = __shfl_sync(ALL_LANES, chosen, k);
                if (t > j) x = canonical(__fmaf_rn(-l, u[k][t], x));
            }
            u[j][t] = x;
            if (t < cols) panel[t * rows + j] = x;
            if (t == 0) pivot_rows(step)[j] = pivot;
        }
        __syncthreads();
    }
}

// Applies the panel's row exchanges to 32 columns of the matrix `c`. Column n is `order`.
KERNEL(THREADS) swap_rows(const Step step) {
    constexpr u32 EACH = 2 * PANEL * PANEL / THREADS;
    __shared__ u32 pivots[PANEL], to[2 * PANEL], from[2 * PANEL];
    const u32 n = step.rows + step.first, col = blockIdx.x * PANEL + threadIdx.x % PANEL;
    if (threadIdx.x < step.cols) pivots[threadIdx.x] = pivot_rows(step)[threadIdx.x];
    __syncthreads();
    // The rows that can change are the panel's own and the chosen ones. Undoing the exchanges
    // finds where each comes from.
    if (threadIdx.x < 2 * step.cols) {
        u32 row = to[threadIdx.x] = threadIdx.x % 2 ? pivots[threadIdx.x / 2] : threadIdx.x / 2;
        for (i32 j = step.cols - 1; j >= 0; j--) row = row == j ? pivots[j] : row == pivots[j] ? j : row;
        from[threadIdx.x] = row;
    }
    __syncthreads();
    const auto element = [&](u32 row) -> u32& {
        return col == n ? step.order[step.first + row] : ((u32*)step.target)[step.c(step.first + row, col)];
    };
    u32 held[EACH];
    #pragma unroll
    for (u32 i = 0; i < EACH; i++) {
        const u32 move = i * (THREADS / PANEL) + threadIdx.x / PANEL;
        if (col <= n && move < 2 * step.cols) held[i] = element(from[move]);
    }
    __syncthreads();
    #pragma unroll
    for (u32 i = 0; i < EACH; i++) {
        const u32 move = i * (THREADS / PANEL) + threadIdx.x / PANEL;
        if (col <= n && move < 2 * step.cols) element(to[move]) = held[i];
    }
}

// The Cholesky factor of the panel's top square, by one warp: lane i holds row i.
KERNEL(THREADS) root_corner(const Step step) {
    const u32 i = threadIdx.x;
    if (i >= WARP) return;
    float row[PANEL];
    #pragma unroll
    for (u32 j = 0; j < PANEL; j++) row[j] = j <= i && i < step.cols ? step.target[step.c(i, j)] : 1.0f;
    #pragma unroll
    for (u32 j = 0; j < PANEL; j++) {
        const float root = __fsqrt_rn(__shfl_sync(ALL_LANES, row[j], j));
        row[j] = i == j ? root : (i > j ? row[j] : 1.0f) / root;
        #pragma unroll
        for (u32 k = j + 1; k < PANEL; k++) row[k] = __fmaf_rn(-row[j], __shfl_sync(ALL_LANES, row[j], k), row[k]);
        if (j <= i && i < step.cols) step.target[step.c(i, j)] = canonical(row[j]);
    }
}

// Solves the lower triangle `a` into 32 columns of `c`, a lane a column. `flag`: the diagonal is 1.
KERNEL(THREADS) triangle(const Step step) {
    __shared__ float t[PANEL][PANEL], tile[PANEL][PANEL + 1];
    const u32 left = blockIdx.x * PANEL;
    const auto each = [&](auto visit) {
        #pragma unroll
        for (u32 e = threadIdx.x; e < PANEL * PANEL; e += THREADS) {
            const u32 i = step.c.row == 1 ? e % PANEL : e / PANEL, j = step.c.row == 1 ? e / PANEL : e % PANEL;
            visit(i, j, i < step.rows && left + j < step.cols);
        }
    };
    each([&](u32 i, u32 j, bool inside) {
        t[j][i] = j <= i && i < step.rows ? step.factors[step.a(i, j)] : 1.0f;
        tile[i][j] = inside ? step.target[step.c(i, left + j)] : 1.0f;
    });
    __syncthreads();
    if (threadIdx.x < PANEL) {
        float x[PANEL];
        #pragma unroll
        for (u32 i = 0; i < PANEL; i++) x[i] = tile[i][threadIdx.x];
        #pragma unroll
        for (u32 k = 0; k < PANEL; k++) {
            if (!step.flag) x[k] /= t[k][k];
            tile[k][threadIdx.x] = canonical(x[k]);
            #pragma unroll
            for (u32 i = k + 1; i < PANEL; i++) x[i] = __fmaf_rn(-t[k][i], x[k], x[i]);
        }
    }
    __syncthreads();
    each([&](u32 i, u32 j, bool inside) {
        if (inside) step.target[step.c(i, left + j)] = tile[i][j];
    });
}

// Subtracts `a` times `b` from a 64 x 64 tile of `c`. `flag`: skip tiles above the diagonal.
KERNEL(THREADS) update(const Step step) {
    constexpr u32 SIDE = 64;
    __shared__ __align__(16) float a[PANEL][SIDE + 4], b[PANEL][SIDE + 4];
    const u32 across = (step.cols + SIDE - 1) / SIDE;
    const u32 top = blockIdx.x / across * SIDE, left = blockIdx.x % across * SIDE;
    if (step.flag && left > top) return;
    const u32 row = threadIdx.x / 16 * 4, col = threadIdx.x % 16 * 4;
    // A thread's four columns are one aligned load in most tiles.
    const bool whole = step.c.col == 1 && (step.c.offset | step.c.row) % 4 == 0 && left + SIDE <= step.cols;

    __align__(16) float old[4][4];
    #pragma unroll
    for (u32 i = 0; i < 4; i++) {
        const float* from = step.target + step.c(top + row + i, left + col);
        if (top + row + i >= step.rows) continue;
        if (whole) *(float4*)old[i] = *(const float4*)from;
        #pragma unroll
        for (u32 j = 0; j < 4; j++) {
            if (!whole && left + col + j < step.cols) old[i][j] = from[j * step.c.col];
        }
    }
    #pragma unroll
    for (u32 e = threadIdx.x; e < PANEL * SIDE; e += THREADS) {
        const u32 i = e / PANEL, k = e % PANEL;
        a[k][i] = top + i < step.rows ? step.factors[step.a(top + i, k)] : 0.0f;
        const u32 j = step.b.col == 1 ? e % SIDE : i, l = step.b.col == 1 ? e / SIDE : k;
        b[l][j] = left + j < step.cols ? step.target[step.b(l, left + j)] : 0.0f;
    }
    __syncthreads();

    float sums[4][4] = {};
    #pragma unroll
    for (u32 k = 0; k < PANEL; k++) {
        __align__(16) float x[4], y[4];
        *(float4*)x = *(const float4*)&a[k][row], *(float4*)y = *(const float4*)&b[k][col];
        #pragma unroll
        for (u32 e = 0; e < 16; e++) sums[e / 4][e % 4] = __fmaf_rn(x[e / 4], y[e % 4], sums[e / 4][e % 4]);
    }
    #pragma unroll
    for (u32 i = 0; i < 4; i++) {
        float* to = step.target + step.c(top + row + i, left + col);
        if (top + row + i >= step.rows) continue;
        #pragma unroll
        for (u32 j = 0; j < 4; j++) {
            old[i][j] = canonical(old[i][j] - sums[i][j]);
            if (!whole && left + col + j < step.cols) to[j * step.c.col] = old[i][j];
        }
        if (whole) *(float4*)to = *(const float4*)old[i];
    }
}
