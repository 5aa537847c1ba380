// The correctly rounded product of f32s in one launch, at any strides. It suits short sums and small products, where
// measuring the lines and looking for open elements would cost more than the sums do.
//
// A block takes a tile, and tries three ways in turn. An f64 sum decides nearly every element: only its additions
// round, each by at most 2^-53 of its peak. A compensated sum decides nearly all others, and integers the rest.
// Where only a few are open, the whole block makes the compensated sum of each.
//
// Parameters:
//   THREADS    Threads in a block.
//   RESIDENT   The blocks that must fit on one multiprocessor.
//   TILE_M     The rows of a tile: a power of two from 4 to THREADS.
//   TILE_N     The same for its columns.
//   DEPTH      The columns of the inner dimension in one slice: a power of two, up to THREADS.
//   A_ALONG_K  Whether neighbouring threads read `a` along the inner dimension.
//   B_ALONG_K  The same for `b`.
//   FOLD       FOLD_DOT.
//   LIMBS      As in sums.cuh.
#include "group/sums.cuh"
#include "linalg/doubt.cuh"
#include "linalg/operand.cuh"

// A thread has a square of sums with this side.
constexpr u32 ITEMS = 4;
constexpr u32 ACROSS = TILE_N / ITEMS;
// So many neighbouring threads share the terms of one square.
constexpr u32 SPLIT = THREADS * ITEMS * ITEMS / (TILE_M * TILE_N);
static_assert(SPLIT >= 1 && SPLIT <= WARP && SPLIT <= DEPTH, "a square is shared within a warp");

struct Arguments {
    Operand<f32> a, b;
    u32* out;
    u64 k;
};

// The padding puts neighbouring columns of the inner dimension in different banks.
template <u32 ROWS> struct __align__(16) Slice {
    f64 at[DEPTH][ROWS + 2];
};

// Carries slices of ROWS lines to shared memory, through registers. Zeros stand past the edges.
template <u32 ROWS, bool ALONG_K> struct Loader {
    static constexpr u32 FAST = ALONG_K ? DEPTH : ROWS;
    static constexpr u32 SLOW = ALONG_K ? ROWS : DEPTH;
    // The block covers so many runs of FAST elements at once.
    static constexpr u32 DOWN = THREADS / FAST;
    static constexpr u32 COUNT = (SLOW + DOWN - 1) / DOWN;

    const Operand<f32>& operand;
    const f32* start;
    i32 rows;
    f32 held[COUNT];
    // That of all that this thread has carried.
    LowestBit<u32> lowest;

    DEVICE Loader(const Operand<f32>& operand, u32 batch, u32 first_row)
        : operand(operand),
          start(operand.data + batch * operand.batch_stride + first_row * operand.row_stride),
          rows(min((u32)operand.rows - first_row, ROWS)) {}

    static DEVICE i32 row(u32 i) { return ALONG_K ? threadIdx.x / FAST + i * DOWN : threadIdx.x % FAST; }
    static DEVICE i32 col(u32 i) { return ALONG_K ? threadIdx.x % FAST : threadIdx.x / FAST + i * DOWN; }

    // Loads the slice from column `first` on, of `k`.
    DEVICE void fetch(i32 first, i32 k) {
        const f32* from = start + row(0) * operand.row_stride + (first + col(0)) * operand.col_stride;
        const i32 cols = min(k - first, (i32)DEPTH);
        #pragma unroll
        for (u32 i = 0; i < COUNT; i++) {
            held[i] = row(i) < rows && col(i) < cols ? read_input(from) : 0.0f;
            from += DOWN * (ALONG_K ? operand.row_stride : operand.col_stride);
        }
    }

    DEVICE void put(Slice<ROWS>& slice) {
        #pragma unroll
        for (u32 i = 0; i < COUNT; i++) {
            lowest.take(bits_of(held[i]));
            if (DOWN <= SLOW || threadIdx.x < FAST * SLOW) slice.at[col(i)][row(i)] = held[i];
        }
    }
};

// A block's tile, and a thread's square in it.
struct Tile {
    const Arguments& args;
    u32 batch, top, left;

    // The tiles that run together share the lines of the operand that has more.
    DEVICE Tile(const Arguments& args) : args(args) {
        const u32 down = ((u32)args.a.rows + TILE_M - 1) / TILE_M;
        const u32 across = ((u32)args.b.rows + TILE_N - 1) / TILE_N;
        batch = blockIdx.x / (down * across);
        const u32 number = blockIdx.x - batch * down * across;
        const u32 slow = number / min(down, across);
        const u32 fast = number - slow * min(down, across);
        top = (down < across ? fast : slow) * TILE_M;
        left = (down < across ? slow : fast) * TILE_N;
    }

    static DEVICE u32 lane() { return threadIdx.x % SPLIT; }
    // Columns are dealt out in turn, so that neighbouring squares touch neighbouring ones.
    static DEVICE u32 row(u32 i) { return threadIdx.x / SPLIT / ACROSS * ITEMS + i; }
    static DEVICE u32 col(u32 j) { return threadIdx.x / SPLIT % ACROSS + j * ACROSS; }

    // The first element in row `i` of the square.
    DEVICE u32* results(u32 i) const {
        return args.out + (batch * args.a.rows + top + row(0)) * args.b.rows + left + col(0)
               + i * args.b.rows;
    }

    DEVICE bool has(u32 i, u32 j) const {
        return top + row(i) < (u32)args.a.rows && left + col(j) < (u32)args.b.rows;
    }

    DEVICE void store(u32 i, u32 j, u32 bits) const {
        if (has(i, j)) results(i)[j * ACROSS] = bits;
    }

    // The first factor of a line of an operand.
    DEVICE const u32* line(const Operand<f32>& operand, u32 number) const {
        return (const u32*)operand.data + batch * operand.batch_stride + number * operand.row_stride;
    }
};

__shared__ Slice<TILE_M> slice_a;
__shared__ Slice<TILE_N> slice_b;

// Calls `use(a, b)` on the tile's factors, for each of this thread's columns of the inner dimension. It gives the
// lowest bits that this thread has carried. All threads of the block must call it.
template <class Use> DEVICE uint2 each_term(const Tile& tile, Use use) {
    const i32 k = tile.args.k;
    Loader<TILE_M, A_ALONG_K> a(tile.args.a, tile.batch, tile.top);
    Loader<TILE_N, B_ALONG_K> b(tile.args.b, tile.batch, tile.left);
    a.fetch(0, k);
    b.fetch(0, k);
    #pragma unroll 1
    for (i32 first = 0; first < k; first += DEPTH) {
        __syncthreads();
        a.put(slice_a);
        b.put(slice_b);
        __syncthreads();
        if (first + (i32)DEPTH < k) {
            a.fetch(first + DEPTH, k);
            b.fetch(first + DEPTH, k);
        }
        const i32 cols = min(k - first, (i32)DEPTH);
        #pragma unroll 2
        for (i32 col = Tile::lane(); col < cols; col += SPLIT) use(slice_a.at[col], slice_b.at[col]);
    }
    return make_uint2(a.lowest.bits(), b.lowest.bits());
}

// The high word of the size below which sums of the tile's products are exact, given each thread's lowest bits.
DEVICE u32 exact_limit(uint2 own) {
    __shared__ u32 of_warps[THREADS / WARP];
    // Only a subnormal loses anything with its low half, and becomes 0.
    u32 both = (own.x & 0xFFFF0000) | own.y >> 16;
    #pragma unroll
    for (u32 distance = 1; distance < WARP; distance *= 2) both = __vminu2(both, shuffle_xor(both, distance));
    if (threadIdx.x % WARP == 0) of_warps[threadIdx.x / WARP] = both;
    __syncthreads();
    #pragma unroll
    for (u32 warp = 0; warp < THREADS / WARP; warp++) both = __vminu2(both, of_warps[warp]);
    return split(bits_of(0x1p53 * real(both & 0xFFFF0000) * real(both << 16))).y;
}

// Stores the square as f64 sums round it, and gives a bit for each element that they leave open.
DEVICE u32 try_doubles(const Tile& tile) {
    f64 sums[ITEMS * ITEMS] = {};
    Peak peaks[ITEMS * ITEMS];
    const u32 limit = exact_limit(each_term(tile, [&](const f64* a, const f64* b) {
        #pragma unroll
        for (u32 e = 0; e < ITEMS * ITEMS; e++) {
            sums[e] = __fma_rn(a[Tile::row(e / ITEMS)], b[Tile::col(e % ITEMS)], sums[e]);
            peaks[e].sample(sums[e]);
        }
    }));

    // One more addition stands for the rounding of the bound's two ends.
    const f64 error = ROUNDING * ((u32)tile.args.k + SPLIT + 1);
    u32 open = 0;
    #pragma unroll
    for (u32 e = 0; e < ITEMS * ITEMS; e++) {
        #pragma unroll
        for (u32 distance = 1; distance < SPLIT; distance *= 2) {
            sums[e] += shuffle_xor(sums[e], distance);
            peaks[e].high = fmaxf(peaks[e].high, shuffle_xor(peaks[e].high, distance));
            peaks[e].sample(sums[e]);
        }
        const u32 high = bits_of(peaks[e].high);
        const f64 peak = real(join(0, high < limit ? 0 : high + 1));
        // Finite terms cannot overflow, so a sum that is not finite is right, and both ends are that.
        const f32 below = __fma_rn(peak, -error, sums[e]);
        const f32 above = __fma_rn(peak, error, sums[e]);
        open |= (bits_of(below) != bits_of(above)) << e;
        if (Tile::lane() == 0) tile.store(e / ITEMS, e % ITEMS, result(below));
    }
    return open;
}

// Stores the element at a row and a column of the result, if a compensated sum decides it. All threads must call it,
// and the first is told whether that failed.
DEVICE bool fails_together(const Tile& tile, uint2 place) {
    typedef Compensated<FOLD_DOT> Sum;
    constexpr u32 IN_FLIGHT = 8;
    const Arguments& args = tile.args;
    const u32* const x = tile.line(args.a, place.x);
    const u32* const y = tile.line(args.b, place.y);
    Sum sum;
    #pragma unroll 1
    for (u32 first = threadIdx.x; first < (u32)args.k; first += IN_FLIGHT * THREADS) {
        uint2 held[IN_FLIGHT] = {};
        #pragma unroll
        for (u32 i = 0; i < IN_FLIGHT; i++) {
            const u32 term = first + i * THREADS;
            if (term >= (u32)args.k) break;
            held[i].x = read_input(x + term * args.a.col_stride);
            held[i].y = read_input(y + term * args.b.col_stride);
        }
        #pragma unroll
        for (u32 i = 0; i < IN_FLIGHT; i++) sum.add(held[i]);
    }
    #pragma unroll 1
    for (u32 distance = 1; distance < WARP; distance *= 2) sum.merge(shuffle_xor(sum, distance));

    __shared__ u32 of_warps[THREADS / WARP][Words<Sum>::COUNT];
    __syncthreads();
    if (threadIdx.x % WARP == 0) memcpy(of_warps[threadIdx.x / WARP], &sum, sizeof(Sum));
    __syncthreads();
    if (threadIdx.x > 0) return false;
    #pragma unroll 1
    for (u32 warp = 1; warp < THREADS / WARP; warp++) {
        sum.merge(Words<Sum>::gather([&](u32 w) { return of_warps[warp][w]; }));
    }
    const u32 bits = sum.nearest(1);
    if (bits != OPEN) args.out[(tile.batch * args.a.rows + place.x) * args.b.rows + place.y] = bits;
    return bits == OPEN;
}

// Whether the block has only a few open elements, and has decided them all. All threads must call it.
DEVICE bool decides_few(const Tile& tile, u32 open) {
    constexpr u32 FEW = 4;
    __shared__ u32 count;
    __shared__ uint2 places[FEW];
    if (threadIdx.x == 0) count = 0;
    __syncthreads();
    #pragma unroll 1
    for (u32 left = Tile::lane() == 0 ? open : 0; left != 0; left &= left - 1) {
        const u32 i = (__ffs(left) - 1) / ITEMS;
        const u32 j = (__ffs(left) - 1) % ITEMS;
        if (!tile.has(i, j)) continue;
        const u32 slot = atomicAdd(&count, 1);
        if (slot >= FEW) break;
        places[slot] = make_uint2(tile.top + Tile::row(i), tile.left + Tile::col(j));
    }
    __syncthreads();
    if (count > FEW) return false;
    bool has_failed = false;
    #pragma unroll 1
    for (u32 slot = 0; slot < count; slot++) has_failed |= fails_together(tile, places[slot]);
    return !__syncthreads_or(has_failed);
}

// As `try_doubles` for the `open` elements in row `i` of the square, with compensated sums.
DEVICE u32 try_compensated(const Tile& tile, u32 i, u32 open) {
    Compensated<FOLD_DOT> sums[ITEMS];
    each_term(tile, [&](const f64* a, const f64* b) {
        if (!open) return;
        #pragma unroll
        for (u32 j = 0; j < ITEMS; j++) sums[j].add_term(a[Tile::row(i)] * b[Tile::col(j)]);
    });
    u32 left = 0;
    #pragma unroll
    for (u32 j = 0; j < ITEMS; j++) {
        #pragma unroll 1
        for (u32 distance = 1; distance < SPLIT; distance *= 2) sums[j].merge(shuffle_xor(sums[j], distance));
        if ((open >> j & 1) == 0) continue;
        const u32 bits = sums[j].nearest(1);
        if (bits == OPEN) left |= 1 << (i * ITEMS + j);
        else if (Tile::lane() == 0) tile.store(i, j, bits);
    }
    return left;
}

// Works out one element in integers. Those past the edges are sums of zeros, which a compensated sum decides.
DEVICE void settle(const Tile& tile, u32 i, u32 j) {
    const auto& [a, b, out, k] = tile.args;
    const u32* x = tile.line(a, tile.top + Tile::row(i));
    const u32* y = tile.line(b, tile.left + Tile::col(j));
    LongSum sum;
    #pragma unroll 2
    for (u32 term = 0; term < (u32)k; term++) {
        sum.add(make_uint4(read_input(x + term * a.col_stride), read_input(y + term * b.col_stride), 0, 0));
    }
    tile.store(i, j, sum.nearest(1));
}

KERNEL(THREADS, RESIDENT) exact(ARGUMENTS) {
    const Tile tile(args);
    const u32 open = try_doubles(tile);
    if (!__syncthreads_or(open) || decides_few(tile, open)) return;

    u32 left = 0;
    #pragma unroll 1
    for (u32 i = 0; i < ITEMS; i++) {
        const u32 in_row = open >> i * ITEMS & ((1 << ITEMS) - 1);
        if (__syncthreads_or(in_row)) left |= try_compensated(tile, i, in_row);
    }
    #pragma unroll 1
    for (u32 e = Tile::lane(); e < ITEMS * ITEMS; e += SPLIT) {
        if (left >> e & 1) settle(tile, e / ITEMS, e % ITEMS);
    }
}
