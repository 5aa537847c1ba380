// Factors many matrices of an order up to 32, in which an element loses one term at a time by fma.
//
// SIDE lanes take a matrix, and each keeps a row in registers. No row moves between lanes: each only tracks its place.
//
// Parameters:
//   THREADS   Threads in a block.
//   ELEMENT   As in element.cuh.
//   SIDE      A power of two that is no less than the order.
//   CHOLESKY  Whether it is Cholesky's factorisation, and not LU.
#include "linalg/field.cuh"

struct Arguments {
    u64 n, batch;
    // They are packed.
    Element* matrices;
    // For LU, the original number of each row.
    u32* order;
};

typedef Element Row[SIDE];

DEVICE void cholesky(Row& x, u32 row, u32 n) {
    #pragma unroll
    for (u32 j = 0; j < SIDE; j++) {
        if (j == n) break;
        const Part root = square_root(shuffle<SIDE>(real_part(x[j]), j));
        // A finished row holds anything, and 1 keeps it off the division's slow path.
        const Element factor = (row > j ? x[j] : from_real(1)) / root;
        x[j] = row == j ? from_real(root) : factor;
        #pragma unroll
        for (u32 c = j + 1; c < SIDE; c++)
            x[c] = multiply_add(-factor, conjugate(shuffle<SIDE>(factor, c)), x[c]);
    }
}

// A candidate pivot. The best has the largest size, and then the first place.
struct Bid {
    Bits size;
    // The complement of its row's place and lane, in 8 bits each. It is 0 for no candidate.
    u32 tie;
};

// It gives the row's last place.
DEVICE u32 lu(Row& x, u32 place, u32 n) {
    const u32 lane = threadIdx.x % SIDE;
    #pragma unroll
    for (u32 j = 0; j < SIDE; j++) {
        if (j == n) break;
        Bid best = {0, 0};
        if (place >= j && place < n) best = {pivot_size(x[j], j == 0), ~(place << 8 | lane)};
        #pragma unroll
        for (u32 distance = 1; distance < SIDE; distance *= 2) {
            const Bid other = {shuffle_xor(best.size, distance), shuffle_xor(best.tie, distance)};
            if (other.size > best.size || (other.size == best.size && other.tie > best.tie)) best = other;
        }
        const u32 pivot_place = ~best.tie >> 8;
        const u32 pivot_lane = ~best.tie & 0xFF;
        place = place == pivot_place ? j : place == j ? pivot_place : place;
        const bool is_below = place > j;
        const Element factor = (is_below ? x[j] : from_real(1)) / shuffle<SIDE>(x[j], pivot_lane);
        if (is_below) x[j] = factor;
        #pragma unroll
        for (u32 c = j + 1; c < SIDE; c++) {
            const Element above = shuffle<SIDE>(x[c], pivot_lane);
            if (is_below) x[c] = multiply_add(-factor, above, x[c]);
        }
    }
    return place;
}

KERNEL(THREADS) factor_small(ARGUMENTS) {
    // A matrix passes through these, so that neighbouring lanes touch neighbouring elements.
    __shared__ Element squares[THREADS / SIDE][SIDE][SIDE + 1];
    auto& square = squares[threadIdx.x / SIDE];
    const u32 n = args.n;
    const u32 lane = threadIdx.x % SIDE;
    const u64 number = thread_index() / SIDE;
    const bool exists = number < args.batch && lane < n;
    Element* const column = args.matrices + number * n * n + lane;

    Row x;
    #pragma unroll
    for (u32 i = 0; i < SIDE; i++) x[i] = exists && i < n ? column[i * n] : from_real(1);
    #pragma unroll
    for (u32 i = 0; i < SIDE; i++) square[i][lane] = x[i];
    __syncwarp();
    #pragma unroll
    for (u32 j = 0; j < SIDE; j++) x[j] = square[lane][j];
    __syncwarp();

    u32 place = lane;
    if (CHOLESKY) cholesky(x, lane, n);
    else place = lu(x, lane, n);

    #pragma unroll
    for (u32 j = 0; j < SIDE; j++) square[place][j] = canonical(x[j]);
    __syncwarp();
    #pragma unroll
    for (u32 i = 0; i < SIDE; i++) {
        if (exists && i < n) column[i * n] = square[i][lane];
    }
    if (!CHOLESKY && exists) args.order[number * n + place] = lane;
}
