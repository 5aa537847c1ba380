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
//   ELEMENT   As in element.cuh.
//   UNIT      Whether the triangle's diagonal is taken to be 1.
//   CHOLESKY  Whether the triangle is found as well.
#include "linalg/field.cuh"

// The elements of a tile for each thread.
constexpr u32 EACH = PANEL * PANEL / THREADS;
// The blocks whose registers must fit on one multiprocessor.
constexpr u32 FITTING = 16 / sizeof(Element);
// The nanoseconds between the polls of a block that holds up no other.
constexpr u32 PAUSE = 300;

// Whether the triangle's square on the diagonal is fetched last, and takes the room of the terms.
constexpr bool LATE_CORNER = CHOLESKY || sizeof(Element) == 16;

typedef Element Tile[PANEL][PANEL + 16 / sizeof(Element)];

// A batch of strided matrices, with the steps to the next matrix, row and column. The last two may be negative.
struct View {
    Element* data;
    i64 batch, row, col;

    // This block's matrix, from the first element of tile `[i, j]` on.
    DEVICE View tile(u32 i, u32 j) const {
        return {data + blockIdx.y * batch + (i * row + j * col) * PANEL, 0, row, col};
    }
    DEVICE View transposed() const { return {data, batch, col, row}; }
    DEVICE bool is_by_columns() const { return row * row < col * col; }
};

struct Arguments {
    View t, x;
    // For each matrix, a ticket counter that is 0 between launches, and then the progress of each strip: `epoch` plus the
    // number of its panels that are solved, which starts at `epoch` or less. It is null if no block waits for another.
    u32* counters;
    u32 counters_each;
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
    Element* address = view.data + slow * slow_step + fast * fast_step;
    #pragma unroll
    for (u32 e = 0; e < EACH; e++) {
        visit(e, by_columns ? fast : slow, by_columns ? slow : fast, address);
        slow += THREADS / WARP;
        address += THREADS / WARP * slow_step;
    }
}

// Reads what another block may have written, past this multiprocessor's cache.
DEVICE Part read_fresh(const Part* address) { return __ldcg(address); }
DEVICE Complex<Part> read_fresh(const Complex<Part>* address) {
    return {__ldcg(&address->re), __ldcg(&address->im)};
}

// A tile on its way to shared memory. Ones pad it, which keeps divisions off their slow path.
struct Fetched {
    View view;
    Element held[EACH];

    DEVICE void fetch(View from, u32 rows, u32 cols) {
        view = from;
        for_each_element(view, [&](u32 e, u32 i, u32 j, const Element* address) {
            held[e] = i < rows && j < cols ? read_fresh(address) : from_real(1);
        });
    }

    DEVICE void deliver(Tile& tile) const {
        for_each_element(view, [&](u32 e, u32 i, u32 j, const Element*) { tile[i][j] = held[e]; });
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

// Adds the term of an element of `t` and one of `x`. In a Cholesky factor, `x` is the lower factor's side.
DEVICE Element with_term(Element t, Element x, Element sum) {
    return CHOLESKY ? multiply_add(x, conjugate(t), sum) : multiply_add(t, x, sum);
}

// Subtracts `l` times `x` from the first `cols` columns of `own`. A lane takes a row, and a warp takes
// EACH columns.
DEVICE void subtract_product(const Tile& l, const Tile& x, Tile& own, u32 cols) {
    const u32 i = threadIdx.x % WARP;
    const u32 left = threadIdx.x / WARP * EACH;
    if (left >= cols) return;
    Element sums[EACH] = {};
    #pragma unroll
    for (u32 k = 0; k < PANEL; k++) {
        #pragma unroll
        for (u32 j = 0; j < EACH; j++) sums[j] = with_term(l[i][k], x[k][left + j], sums[j]);
    }
    #pragma unroll
    for (u32 j = 0; j < EACH; j++) own[i][left + j] = own[i][left + j] - sums[j];
}

// Solves a triangle, which is given by columns, into `own`. One warp does it, with a column for each lane.
DEVICE void solve_tile(const Tile& by_columns, Tile& own) {
    Element x[PANEL];
    #pragma unroll
    for (u32 i = 0; i < PANEL; i++) x[i] = own[i][threadIdx.x];
    #pragma unroll
    for (u32 k = 0; k < PANEL; k++) {
        // The column is read ahead of the division, whose branch would hold the reads back.
        Element column[PANEL];
        #pragma unroll
        for (u32 i = k; i < PANEL; i++) column[i] = by_columns[k][i];
        if (!UNIT) x[k] = CHOLESKY ? x[k] / real_part(column[k]) : x[k] / column[k];
        own[k][threadIdx.x] = x[k];
        #pragma unroll
        for (u32 i = k + 1; i < PANEL; i++) x[i] = with_term(-column[i], x[k], x[i]);
    }
}

// Replaces `own` by the transpose of its Cholesky factor, of order `order`. One warp does it, and lane
// `i` holds row `i` of the factor.
DEVICE void factor_tile(Tile& own, u32 order) {
    const u32 i = threadIdx.x;
    Element row[PANEL];
    #pragma unroll
    for (u32 j = 0; j < PANEL; j++) row[j] = own[j][i];
    // Each lane reduces its own element of the diagonal, so that the next root waits for no other lane.
    Element diagonal = own[i][i];
    __syncwarp();
    #pragma unroll
    for (u32 j = 0; j < PANEL; j++) {
        if (j == order) break;
        const Part root = square_root(shuffle(real_part(diagonal), j));
        const Element factor = (i > j ? row[j] : from_real(1)) / root;
        diagonal = with_term(-factor, factor, diagonal);
        own[j][i] = i == j ? from_real(root) : factor;
        __syncwarp();
        #pragma unroll
        for (u32 k = j + 1; k < PANEL; k++) row[k] = with_term(-own[j][k], factor, row[k]);
    }
}

// The grid's second axis counts the batch.
KERNEL(THREADS, FITTING) triangle(ARGUMENTS) {
    wait_for_previous_kernel();
    extern __shared__ __align__(16) Tile tiles[];
    Tile &own = tiles[0], &terms_x = tiles[1], &terms_t = tiles[2], &corner = tiles[LATE_CORNER ? 2 : 3];
    const bool blocks_wait = args.counters != nullptr;
    u32* const tickets = args.counters + blockIdx.y * args.counters_each;
    u32* const progress = tickets + 1;
    const u32 ticket = blocks_wait ? draw_ticket(tickets) : blockIdx.x;
    if (blocks_wait && ticket == gridDim.x - 1 && threadIdx.x == 0) *tickets = 0;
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
    if (!LATE_CORNER) {
        of_t.fetch(corner_view, rows, rows);
        of_t.deliver(corner);
    }
    of_x.deliver(own);

    // In a Cholesky factor, this panel's rows of `t` are the strip with the panel's number.
    Watch above = {progress + strip, args.epoch};
    Watch beside = {progress + panel, args.epoch};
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
    if (LATE_CORNER && !takes_roots) {
        if (CHOLESKY && threadIdx.x == WARP) beside.wait_for(args.epoch + panel + 1, leads);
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
    for_each_element(own_view, [&](u32, u32 i, u32 j, Element* address) {
        if (i < rows && j < cols) *address = canonical(own[i][j]);
    });
    if (!blocks_wait) return;
    __syncthreads();
    if (threadIdx.x == 0) publish(progress + strip, args.epoch + panel + 1);
}
