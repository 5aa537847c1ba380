// Solves a lower triangle `t` into the right-hand sides `x`, in one launch.
//
// A block takes a 32 x 32 tile of `x`: one panel of rows in one strip of columns. It subtracts the terms
// of each tile above it as soon as that is solved, as one chain of fma from +0. Then it solves its own
// panel, in which an element loses one term at a time.
//
// With CHOLESKY, it factors the first columns of a matrix. `t` is that matrix and `x` its transpose, so
// the triangle is itself a result, and a tile on the diagonal takes roots.
//
// Parameters:
//   THREADS   Threads in a block.
//   UNIT      Whether the triangle's diagonal is taken to be 1.
//   CHOLESKY  Whether the triangle is found as well.
#include "common/common.cuh"

constexpr u32 PANEL = 32;
// The elements of a tile for each thread.
constexpr u32 EACH = PANEL * PANEL / THREADS;
// The nanoseconds between the polls of a block that holds up no other.
constexpr u32 PAUSE = 300;

typedef float Tile[PANEL][PANEL + 4];

// A strided matrix. `row` and `col` are the steps to the next row and column, and may be negative.
struct View {
    float* data;
    i64 row, col;

    // The matrix whose first element is that of tile `[i, j]`.
    DEVICE View tile(u32 i, u32 j) const { return {data + (i * row + j * col) * PANEL, row, col}; }
    DEVICE View transposed() const { return {data, col, row}; }
    DEVICE bool is_by_columns() const { return row * row < col * col; }
};

struct Arguments {
    View t, x;
    // A counter that is 0 between launches. It and `progress` are null if no block waits for another.
    u32* tickets;
    // For each strip, `epoch` plus the number of its panels that are solved. It starts at `epoch` or less.
    u32* progress;
    u32 epoch;
    // The size of `x`.
    u32 rows, cols;
};

// Calls `visit(e, i, j, address)` for this thread's elements of a tile, in the order of memory.
template <class Visit> DEVICE void for_each_element(View view, Visit visit) {
    const bool by_columns = view.is_by_columns();
    const i64 slow_step = by_columns ? view.col : view.row;
    const i64 fast_step = by_columns ? view.row : view.col;
    const u32 fast = threadIdx.x % WARP;
    u32 slow = threadIdx.x / WARP;
    float* address = view.data + slow * slow_step + fast * fast_step;
    #pragma unroll
    for (u32 e = 0; e < EACH; e++) {
        visit(e, by_columns ? fast : slow, by_columns ? slow : fast, address);
        slow += THREADS / WARP;
        address += THREADS / WARP * slow_step;
    }
}

// A tile on its way to shared memory. Ones pad it, which keeps divisions off their slow path.
struct Fetched {
    View view;
    float held[EACH];

    DEVICE void fetch(View from, u32 rows, u32 cols) {
        view = from;
        for_each_element(view, [&](u32 e, u32 i, u32 j, const float* address) {
            held[e] = i < rows && j < cols ? __ldcg(address) : 1.0f;
        });
    }

    DEVICE void deliver(Tile& tile) const {
        for_each_element(view, [&](u32 e, u32 i, u32 j, const float*) { tile[i][j] = held[e]; });
    }
};

// One thread's watch on the progress of a strip.
struct Watch {
    const u32* counter;
    u32 seen;

    DEVICE void wait_for(u32 count, bool is_urgent) {
        while (seen < count) {
            asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(seen) : "l"(counter) : "memory");
            if (seen < count && !is_urgent) __nanosleep(PAUSE);
        }
    }
};

DEVICE void publish(u32* counter, u32 count) {
    asm volatile("st.release.gpu.global.u32 [%0], %1;" ::"l"(counter), "r"(count) : "memory");
}

// Subtracts `l` times `x` from the first `cols` columns of `own`. A lane takes a row, and a warp takes
// EACH columns.
DEVICE void subtract_product(const Tile& l, const Tile& x, Tile& own, u32 cols) {
    const u32 i = threadIdx.x % WARP;
    const u32 left = threadIdx.x / WARP * EACH;
    if (left >= cols) return;
    float sums[EACH] = {};
    #pragma unroll
    for (u32 k = 0; k < PANEL; k++) {
        #pragma unroll
        for (u32 j = 0; j < EACH; j++) sums[j] = __fmaf_rn(l[i][k], x[k][left + j], sums[j]);
    }
    #pragma unroll
    for (u32 j = 0; j < EACH; j++) own[i][left + j] -= sums[j];
}

// Solves a triangle, which is given by columns, into `own`. One warp does it, with a column for each lane.
DEVICE void solve_tile(const Tile& by_columns, Tile& own) {
    float x[PANEL];
    #pragma unroll
    for (u32 i = 0; i < PANEL; i++) x[i] = own[i][threadIdx.x];
    #pragma unroll
    for (u32 k = 0; k < PANEL; k++) {
        // The column is read ahead of the division, whose branch would hold the reads back.
        float column[PANEL];
        #pragma unroll
        for (u32 i = k; i < PANEL; i++) column[i] = by_columns[k][i];
        if (!UNIT) x[k] /= column[k];
        own[k][threadIdx.x] = x[k];
        #pragma unroll
        for (u32 i = k + 1; i < PANEL; i++) x[i] = __fmaf_rn(-column[i], x[k], x[i]);
    }
}

// Replaces `own` by the transpose of its Cholesky factor, of order `order`. One warp does it, and lane
// `i` holds row `i` of the factor.
DEVICE void factor_tile(Tile& own, u32 order) {
    const u32 i = threadIdx.x;
    float row[PANEL];
    #pragma unroll
    for (u32 j = 0; j < PANEL; j++) row[j] = own[j][i];
    // Each lane reduces its own element of the diagonal, so that the next root waits for no other lane.
    float diagonal = own[i][i];
    __syncwarp();
    #pragma unroll
    for (u32 j = 0; j < PANEL; j++) {
        if (j == order) break;
        const float root = __fsqrt_rn(__shfl_sync(ALL_LANES, diagonal, j));
        const float factor = (i > j ? row[j] : 1.0f) / root;
        diagonal = __fmaf_rn(-factor, factor, diagonal);
        own[j][i] = i == j ? root : factor;
        __syncwarp();
        #pragma unroll
        for (u32 k = j + 1; k < PANEL; k++) row[k] = __fmaf_rn(-factor, own[j][k], row[k]);
    }
}

KERNEL(THREADS, 4) triangle(ARGUMENTS) {
    wait_for_previous_kernel();
    __shared__ __align__(16) Tile own, corner, terms_t, terms_x;
    const bool blocks_wait = args.tickets != nullptr;
    const u32 ticket = blocks_wait ? draw_ticket(args.tickets) : blockIdx.x;
    if (blocks_wait && ticket == gridDim.x - 1 && threadIdx.x == 0) *args.tickets = 0;
    const u32 strips = (args.cols + PANEL - 1) / PANEL;
    const u32 panel = ticket / strips;
    const u32 strip = ticket % strips;
    if (CHOLESKY && strip < panel) return;
    const u32 rows = min(args.rows - panel * PANEL, PANEL);
    const u32 cols = min(args.cols - strip * PANEL, PANEL);
    const View own_view = args.x.tile(panel, strip);
    const View corner_view = args.t.tile(panel, panel).transposed();

    Fetched of_t, of_x;
    of_x.fetch(own_view, rows, cols);
    if (!CHOLESKY) {
        of_t.fetch(corner_view, rows, rows);
        of_t.deliver(corner);
    }
    of_x.deliver(own);

    // In a Cholesky factor, this panel's rows of `t` are the strip with the panel's number.
    Watch above = {args.progress + strip, args.epoch};
    Watch beside = {args.progress + panel, args.epoch};
    const bool leads = !CHOLESKY || strip <= panel + 1;
    #pragma unroll 1
    for (u32 earlier = 0; earlier < panel; earlier++) {
        const bool is_urgent = leads && earlier + 1 == panel;
        if (!CHOLESKY) of_t.fetch(args.t.tile(panel, earlier), rows, PANEL);
        if (threadIdx.x == 0) above.wait_for(args.epoch + earlier + 1, is_urgent);
        if (CHOLESKY && threadIdx.x == WARP) beside.wait_for(args.epoch + earlier + 1, is_urgent);
        __syncthreads();
        if (CHOLESKY) of_t.fetch(args.t.tile(panel, earlier), rows, PANEL);
        of_x.fetch(args.x.tile(earlier, strip), PANEL, cols);
        of_t.deliver(terms_t);
        of_x.deliver(terms_x);
        __syncthreads();
        subtract_product(terms_t, terms_x, own, cols);
    }

    const bool takes_roots = CHOLESKY && strip == panel;
    if (CHOLESKY && !takes_roots) {
        if (threadIdx.x == WARP) beside.wait_for(args.epoch + panel + 1, leads);
        __syncthreads();
        of_t.fetch(corner_view, rows, rows);
        of_t.deliver(corner);
    }
    __syncthreads();
    if (threadIdx.x < WARP) {
        if (takes_roots) factor_tile(own, rows);
        else solve_tile(corner, own);
    }
    __syncthreads();
    for_each_element(own_view, [&](u32, u32 i, u32 j, float* address) {
        if (i < rows && j < cols) *address = canonical(own[i][j]);
    });
    if (!blocks_wait) return;
    __syncthreads();
    if (threadIdx.x == 0) publish(args.progress + strip, args.epoch + panel + 1);
}
