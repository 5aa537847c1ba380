// The matrix product for a short inner dimension, which is one block. A thread reads its operands
// straight from memory, and the cache serves what neighbours share.
//
// Parameters:
//   THREADS  Threads in a block.
//   ITEMS_M  The rows of the result that one thread computes.
//   ITEMS_N  The columns of the result that one thread computes.
//   A_RUN    The elements in one load from `a`, along the inner dimension: 1 or 4.
//   B_RUN    The elements in one load from `b` and in one store: 1 or ITEMS_N.
//   ELEMENT  As in element.cuh.
#include "common/common.cuh"
#include "linalg/strided.cuh"

// The columns of the inner dimension that are loaded before the first is used.
constexpr u32 AHEAD = 4;

// From the fastest to the slowest, threads count across, down, and along the batch.
KERNEL(THREADS) direct(ARGUMENTS) {
    const auto& [a, b, out, k, batches, first_block, blocks] = args;
    const u32 m = a.rows;
    const u32 n = b.rows;
    const u32 across = (n + ITEMS_N - 1) / ITEMS_N;
    const u32 down = (m + ITEMS_M - 1) / ITEMS_M;
    const u64 line = divide(thread_index(), across);
    const u64 batch = divide(line, down);
    if (batch >= batches) return;
    const u32 top = (line - batch * down) * ITEMS_M;
    const u32 place = thread_index() - line * across;
    // Single columns are dealt out in turn, so that neighbouring threads touch neighbouring ones.
    const auto col = [&](u32 j) { return B_RUN > 1 ? place * B_RUN + j : place + j * across; };

    // Items past the edge repeat the last row or column.
    const Element* lines_a[ITEMS_M];
    const Element* lines_b[ITEMS_N];
    #pragma unroll
    for (u32 i = 0; i < ITEMS_M; i++) {
        lines_a[i] = a.data + batch * a.batch_stride + min(top + i, m - 1) * a.row_stride;
    }
    #pragma unroll
    for (u32 j = 0; j < ITEMS_N; j += B_RUN) {
        lines_b[j] = b.data + batch * b.batch_stride + min(col(j), n - 1) * b.row_stride;
    }

    Element sums[ITEMS_M][ITEMS_N] = {};
    #pragma unroll 1
    for (u32 first = 0; first < (u32)k; first += AHEAD) {
        const auto exists = [&](u32 c) { return c == 0 || A_RUN == AHEAD || first + c < (u32)args.k; };
        Pack<A_RUN> x[ITEMS_M][AHEAD / A_RUN] = {};
        Pack<B_RUN> y[AHEAD][ITEMS_N / B_RUN] = {};
        #pragma unroll
        for (u32 c = 0; c < AHEAD; c++) {
            #pragma unroll
            for (u32 i = 0; i < ITEMS_M; i++) {
                const Element* const address = lines_a[i] + (first + c) * a.col_stride;
                if (exists(c) && c % A_RUN == 0) x[i][c / A_RUN] = *(const Pack<A_RUN>*)address;
            }
            #pragma unroll
            for (u32 j = 0; j < ITEMS_N; j += B_RUN) {
                const Element* const address = lines_b[j] + (first + c) * b.col_stride;
                if (exists(c)) y[c][j / B_RUN] = *(const Pack<B_RUN>*)address;
            }
        }
        // Zeros past the end can only turn -0 into +0, which the last addition does anyway.
        #pragma unroll
        for (u32 e = 0; e < AHEAD * ITEMS_M * ITEMS_N; e++) {
            const u32 c = e / (ITEMS_M * ITEMS_N);
            const u32 i = e / ITEMS_N % ITEMS_M;
            const u32 j = e % ITEMS_N;
            sums[i][j] =
                multiply_add(x[i][c / A_RUN].at[c % A_RUN], y[c][j / B_RUN].at[j % B_RUN], sums[i][j]);
        }
    }

    #pragma unroll
    for (u32 i = 0; i < ITEMS_M; i++) {
        Element* const row = out + (batch * m + top + i) * n;
        #pragma unroll
        for (u32 j = 0; j < ITEMS_N; j += B_RUN) {
            Pack<B_RUN> run;
            #pragma unroll
            for (u32 e = 0; e < B_RUN; e++) run.at[e] = added_to_zero(sums[i][j + e]);
            if (top + i < m && col(j) < n) *(Pack<B_RUN>*)(row + col(j)) = run;
        }
    }
}
