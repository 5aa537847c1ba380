// The launches that factor one panel of an LU: 32 columns, from the diagonal down.
//
// `copy_panel` copies it to scratch memory, `pivot_panel` factors it there, and `swap_rows` puts it back
// and exchanges rows across the whole matrix. Inside a panel, an element loses one term at a time by fma,
// in ascending order.
//
// Parameters:
//   THREADS    Threads in a block.
//   ELEMENT    As in element.cuh.
//   BATCHED    Whether the grid has a second axis, which counts the matrices of a batch.
//   CLUSTER    The blocks of `pivot_panel`. If there are several, they are one cluster.
//   ROWS_EACH  The rows of the panel that a thread of `pivot_panel` holds.
//   STRIP      The columns of the panel that it holds in registers at a time: a power of two.
#include "linalg/field.cuh"
#include "linalg/mailbox.cuh"

struct Scratch {
    // The panel's part of the upper factor.
    Element upper[PANEL][PANEL];
    // The row that each step exchanges with its own, counted from the panel's top.
    u32 pivots[PANEL];
};

struct Arguments {
    // Row-major matrices of order `n`. Each has its own part of the next three.
    Element* matrices;
    // The original number of each row, after the exchanges so far.
    u32* orders;
    // The panel by columns. Its rows stay in the order that they had before its exchanges.
    Element* panels;
    Scratch* scratches;
    u32 n;
    // The panel's first row and column.
    u32 first;

    static DEVICE u64 number() { return BATCHED ? blockIdx.y : 0; }
    DEVICE Element* matrix() const { return matrices + number() * n * n; }
    DEVICE u32* order() const { return orders + number() * n; }
    DEVICE Element* panel() const { return panels + number() * n * PANEL; }
    DEVICE Scratch* scratch() const { return scratches + number(); }

    DEVICE u32 rows() const { return n - first; }
    DEVICE u32 cols() const { return min(rows(), PANEL); }
    // Element `[i, j]` of the panel, in the matrix.
    DEVICE Element& in_matrix(u32 i, u32 j) const { return matrix()[(u64)(first + i) * n + first + j]; }
};

// Calls `visit(slow, fast)` for each element of a 32 x 32 tile. Neighbouring threads differ in `fast`.
template <class Visit> DEVICE void for_each_in_tile(Visit visit) {
    #pragma unroll
    for (u32 e = 0; e < PANEL * PANEL; e += THREADS) visit((e + threadIdx.x) / PANEL, threadIdx.x % PANEL);
}

// Each block copies 32 rows of the panel to scratch memory.
KERNEL(THREADS) copy_panel(ARGUMENTS) {
    wait_for_previous_kernel();
    __shared__ Element tile[PANEL][PANEL + 1];
    const u32 top = blockIdx.x * PANEL;
    const auto is_inside = [&](u32 i, u32 j) { return top + i < args.rows() && j < args.cols(); };
    for_each_in_tile(
        [&](u32 i, u32 j) { tile[i][j] = is_inside(i, j) ? args.in_matrix(top + i, j) : Element{}; });
    __syncthreads();
    for_each_in_tile([&](u32 j, u32 i) {
        if (is_inside(i, j)) args.panel()[j * args.rows() + top + i] = tile[i][j];
    });
    const u32 row = top + threadIdx.x;
    if (args.first == 0 && threadIdx.x < PANEL && row < args.n) args.order()[row] = row;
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

DEVICE u64 warp_max(u64 value) {
    const u32 high = warp_max(split(value).y);
    return join(warp_max(split(value).y == high ? split(value).x : 0), high);
}

// A candidate pivot. The best has the largest `size`, and then the largest `tie`. Zeros are no candidate.
struct __align__(8) Bid {
    Bits size;
    // The complement of its row's place and origin, in 16 bits each. So the first of equal rows wins.
    u32 tie;

    // Where the row is after the exchanges so far, and where it was before them.
    DEVICE u32 place() const { return ~tie >> 16; }
    DEVICE u32 origin() const { return ~tie & 0xFFFF; }

    DEVICE bool beats(const Bid& other) const {
        if (sizeof(Bits) == 4) return join(tie, size) > join(other.tie, other.size);
        return size > other.size || (size == other.size && tie > other.tie);
    }
};

DEVICE Bid warp_best(Bid bid) {
    const Bits size = warp_max(bid.size);
    return {size, warp_max(bid.size == size ? bid.tie : 0)};
}

// A bid, with its row of the strip from the current column on.
struct __align__(16) Offer {
    Element row[STRIP];
    Bid bid;
};

constexpr u32 WARPS = THREADS / WARP;
// The place of a row that has been a pivot, or that is past the panel's end.
constexpr i32 FINISHED = -1;

// The rows of the panel that one thread holds, STRIP columns at a time. No row moves between threads:
// each only tracks its place.
struct Rows {
    // `x[r][0]` is always in the current column, so that one loop body serves many columns.
    Element x[ROWS_EACH][STRIP];
    i32 place[ROWS_EACH];

    static DEVICE u32 origin(u32 r) { return (r * CLUSTER + blockIdx.x) * THREADS + threadIdx.x; }
    DEVICE bool is_open(u32 r) const { return place[r] != FINISHED; }

    // Writes the warp's best row for column `j`, of which `width` columns are in use.
    DEVICE void make_offer(u32 j, u32 width, Offer& offer) const {
        Bid best = {0, 0};
        #pragma unroll
        for (u32 r = 0; r < ROWS_EACH; r++) {
            const Bid bid = {pivot_size(x[r][0], j == 0), ~(place[r] << 16 | origin(r))};
            if (is_open(r) && bid.beats(best)) best = bid;
        }
        best = warp_best(best);
        if (threadIdx.x % WARP == 0) offer.bid = best;
        #pragma unroll
        for (u32 r = 0; r < ROWS_EACH; r++) {
            if (place[r] != (i32)best.place()) continue;
            #pragma unroll
            for (u32 c = 0; c < STRIP; c++) {
                if (c < width) offer.row[c] = x[r][c];
            }
        }
    }

    // Stores column `j` of the lower factor, subtracts its terms, and moves on to the next column.
    DEVICE void eliminate(const Arguments& args, u32 j, u32 width, const Offer& pivot, i32 pivot_place) {
        Element factors[ROWS_EACH];
        #pragma unroll
        for (u32 r = 0; r < ROWS_EACH; r++) {
            // The pivot's row and row `j` exchange places.
            place[r] = place[r] == pivot_place ? FINISHED : place[r] == (i32)j ? pivot_place : place[r];
            // A finished row holds anything, and 1 keeps it off the division's slow path.
            factors[r] = (is_open(r) ? x[r][0] : from_real(1)) / pivot.row[0];
            if (is_open(r)) args.panel()[j * args.rows() + origin(r)] = factors[r];
        }
        #pragma unroll
        for (u32 c = 1; c < STRIP; c++) {
            #pragma unroll
            for (u32 r = 0; r < ROWS_EACH; r++) {
                if (c < width) x[r][c - 1] = multiply_add(-factors[r], pivot.row[c], x[r][c]);
            }
        }
    }

    // Loads the strip whose first column is `left`.
    DEVICE void load(const Arguments& args, u32 left) {
        #pragma unroll
        for (u32 c = 0; c < STRIP; c++) {
            const Element* const column = args.panel() + (left + c) * args.rows();
            #pragma unroll
            for (u32 r = 0; r < ROWS_EACH; r++) {
                x[r][c] = is_open(r) && left + c < args.cols() ? column[origin(r)] : from_real(1);
            }
        }
    }

    // Subtracts the terms of the `left` columns before the strip. `u` is the pivots' part of the strip.
    DEVICE void catch_up(const Arguments& args, u32 left, const Element (&u)[PANEL][STRIP]) {
        #pragma unroll 2
        for (u32 k = 0; k < left; k++) {
            #pragma unroll
            for (u32 r = 0; r < ROWS_EACH; r++) {
                const Element factor = is_open(r) ? args.panel()[k * args.rows() + origin(r)] : Element{};
                #pragma unroll
                for (u32 c = 0; c < STRIP; c++) x[r][c] = multiply_add(-factor, u[k][c], x[r][c]);
            }
        }
    }
};

// Finds `u`, the part of a strip in the rows of the `left` pivots so far, whose origins are `chosen`. It
// is a triangular solve in which each warp takes a column, and each lane a row.
DEVICE void solve_pivot_rows(const Arguments& args, u32 left, const u32* chosen, Element (&u)[PANEL][STRIP]) {
    // Those rows of the lower factor, by columns.
    __shared__ Element l[PANEL][PANEL];
    const u32 warp = threadIdx.x / WARP;
    const u32 lane = threadIdx.x % WARP;
    const auto element = [&](u32 j) {
        return lane < left && j < args.cols() ? args.panel()[j * args.rows() + chosen[lane]] : Element{};
    };
    for (u32 k = warp; k < left; k += WARPS) l[k][lane] = element(k);
    __syncthreads();
    for (u32 c = warp; c < STRIP; c += WARPS) {
        Element y = element(left + c);
        for (u32 k = 0; k + 1 < left; k++) {
            const Element above = shuffle(y, k);
            if (lane > k) y = multiply_add(-l[k][lane], above, y);
        }
        u[lane][c] = y;
        if (blockIdx.x == 0) args.scratch()->upper[lane][left + c] = y;
    }
    __syncthreads();
}

// Factors the panel in scratch memory. For each column, each warp offers its best row, each block passes
// its best offer to the others, and all take the best of those.
KERNEL(THREADS, 1) pivot_panel(ARGUMENTS) {
    // The columns of a strip after which the code is repeated for a narrower rest.
    constexpr u32 STAGE = STRIP < 8 ? STRIP : 8;
    // Even and odd columns use different halves.
    __shared__ Offer offers[2][WARPS];
    __shared__ Mailbox<Offer> mailbox;
    __shared__ __align__(16) Element u[PANEL][STRIP];
    __shared__ u32 chosen[PANEL];
    mailbox.open();
    wait_for_previous_kernel();
    const u32 lane = threadIdx.x % WARP;
    Rows rows;
    #pragma unroll
    for (u32 r = 0; r < ROWS_EACH; r++) {
        rows.place[r] = Rows::origin(r) < args.rows() ? (i32)Rows::origin(r) : FINISHED;
    }

    const auto factor_column = [&](u32 j, u32 width) {
        rows.make_offer(j, width, offers[j % 2][threadIdx.x / WARP]);
        __syncthreads();
        Bid best = warp_best(offers[j % 2][lane % WARPS].bid);
        const Offer* pivot = &offers[j % 2][best.origin() / WARP % WARPS];
        if (CLUSTER > 1) {
            const Offer* const of_blocks = mailbox.exchange(*pivot, j);
            best = warp_best(of_blocks[lane % CLUSTER].bid);
            pivot = &of_blocks[best.origin() / THREADS % CLUSTER];
        }
        if (STRIP < PANEL && threadIdx.x == 0) chosen[j] = best.origin();
        if (blockIdx.x == 0 && threadIdx.x < STRIP - j % STRIP) {
            args.scratch()->upper[j][j + lane] = pivot->row[lane];
            args.scratch()->pivots[j] = best.place();
        }
        rows.eliminate(args, j, width, *pivot, best.place());
    };

    #pragma unroll 1
    for (u32 left = 0; left < args.cols(); left += STRIP) {
        rows.load(args, left);
        if (STRIP < PANEL && left > 0) {
            cluster_barrier();
            solve_pivot_rows(args, left, chosen, u);
            rows.catch_up(args, left, u);
        }
        #pragma unroll
        for (u32 done = 0; done < STRIP; done += STAGE) {
            const u32 end = min(left + done + STAGE, args.cols());
            #pragma unroll 1
            for (u32 j = left + done; j < end; j++) factor_column(j, STRIP - done);
        }
    }
}

// Where the row at `row` is after the exchange of rows `a` and `b`.
DEVICE u32 exchanged(u32 row, u32 a, u32 b) { return row == a ? b : row == b ? a : row; }

// Copies the 32 rows of the factored panel from `top` on to their places in the matrix.
DEVICE void put_back(const Arguments& args, const u32* pivots, u32 top) {
    __shared__ Element tile[PANEL][PANEL + 1];
    __shared__ u32 places[PANEL];
    const auto is_inside = [&](u32 i, u32 j) { return top + i < args.rows() && j < args.cols(); };
    for_each_in_tile([&](u32 j, u32 i) {
        tile[i][j] = is_inside(i, j) ? args.panel()[j * args.rows() + top + i] : Element{};
    });
    if (threadIdx.x < PANEL) {
        u32 place = top + threadIdx.x;
        for (u32 j = 0; j < args.cols(); j++) place = exchanged(place, j, pivots[j]);
        places[threadIdx.x] = place;
    }
    __syncthreads();
    for_each_in_tile([&](u32 i, u32 j) {
        if (!is_inside(i, j)) return;
        const u32 place = places[i];
        args.in_matrix(place, j) = canonical(place <= j ? args.scratch()->upper[place][j] : tile[i][j]);
    });
}

// Applies the exchanges to a column for each lane, where it `is_moved`. Its elements are `step` apart.
template <class T>
DEVICE void exchange_rows(const Arguments& args, const u32* pivots, T* column, u64 step, bool is_moved) {
    constexpr u32 EACH = 2 * PANEL / WARPS;
    __shared__ u32 to[2 * PANEL];
    __shared__ u32 from[2 * PANEL];
    const u32 moves = is_moved ? 2 * args.cols() : 0;
    // The rows that can change are the panel's top ones and the chosen ones. Undoing the exchanges finds
    // where each comes from.
    if (threadIdx.x < 2 * args.cols()) {
        u32 row = threadIdx.x % 2 ? pivots[threadIdx.x / 2] : threadIdx.x / 2;
        to[threadIdx.x] = args.first + row;
        for (i32 j = args.cols() - 1; j >= 0; j--) row = exchanged(row, j, pivots[j]);
        from[threadIdx.x] = args.first + row;
    }
    __syncthreads();
    T held[EACH];
    #pragma unroll
    for (u32 i = 0; i < EACH; i++) {
        const u32 move = i * WARPS + threadIdx.x / WARP;
        if (move < moves) held[i] = column[from[move] * step];
    }
    __syncthreads();
    #pragma unroll
    for (u32 i = 0; i < EACH; i++) {
        const u32 move = i * WARPS + threadIdx.x / WARP;
        if (move < moves) column[to[move] * step] = held[i];
    }
}

// The first blocks exchange rows in 32 columns each, except that the one for the panel's own columns takes `order`. The
// others put back 32 rows of the panel each.
KERNEL(THREADS) swap_rows(ARGUMENTS) {
    wait_for_previous_kernel();
    __shared__ u32 pivots[PANEL];
    if (threadIdx.x < args.cols()) pivots[threadIdx.x] = args.scratch()->pivots[threadIdx.x];
    __syncthreads();
    const u32 exchanging = (args.n + PANEL - 1) / PANEL;
    const u32 col = blockIdx.x * PANEL + threadIdx.x % WARP;
    if (blockIdx.x >= exchanging) put_back(args, pivots, (blockIdx.x - exchanging) * PANEL);
    else if (blockIdx.x == args.first / PANEL)
        exchange_rows(args, pivots, args.order(), 1, col == args.first);
    else exchange_rows(args, pivots, args.matrix() + col, args.n, col < args.n);
}
