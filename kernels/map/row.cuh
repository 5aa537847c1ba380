// How the threads of a block hold its rows in registers, and combine what they find.
//
// Parameters:
//   THREADS  Threads in a block.
//   LANES    Threads on one row: a power of two.
//   SPACING  The distance between two of them. Unless it is 1, neighbouring threads take neighbouring rows.
//   ITEMS    The elements that a thread holds: fewer than eight, or a multiple of four up to 32.
//   QUADS    Whether a thread's elements come in groups of four neighbours. The length is a multiple of four.
//   FULL     Whether the length is LANES * ITEMS.
#pragma once
#include "common/load.cuh"

// A value for each of a thread's elements.
template <class T> struct Items {
    T of[ITEMS];
    DEVICE T& operator[](u32 i) { return of[i]; }
    DEVICE T operator[](u32 i) const { return of[i]; }
};

// The threads that one row is spread over, those of other rows between them included.
constexpr u32 REACH = LANES * SPACING;

// A thread's part of a row.
struct Share {
    u32 lane;
    u32 len;

    // Where item `i` stands in the row, if it is in it.
    DEVICE u32 place(u32 i) const { return QUADS ? (i / 4 * LANES + lane) * 4 + i % 4 : i * LANES + lane; }
    DEVICE bool holds(u32 i) const { return FULL || place(QUADS ? i / 4 * 4 : i) < len; }
};

// Gives every lane of a row the combination of their values. All threads must call it.
template <class T, class Combine> DEVICE T across_lanes(T value, Combine combine) {
    #pragma unroll
    for (u32 distance = SPACING; distance < min(REACH, WARP); distance *= 2) {
        value = combine(value, shuffle_xor(value, distance));
    }
    // Each warp of the row now has a value, or each thread if no two lanes share a warp.
    constexpr u32 STRIDE = SPACING < WARP ? WARP : SPACING;
    if constexpr (REACH > STRIDE) {
        __shared__ u32 board[THREADS / STRIDE][Words<T>::COUNT][SPACING];
        const u32 column = threadIdx.x % SPACING;
        const u32 first = threadIdx.x / REACH * (REACH / STRIDE);
        __syncthreads();
        const Words<T> own(value);
        #pragma unroll
        for (u32 w = 0; w < own.COUNT; w++) {
            if (threadIdx.x % STRIDE < SPACING) board[threadIdx.x / STRIDE][w][column] = own.word[w];
        }
        __syncthreads();
        const auto posted = [&](u32 part) {
            return Words<T>::gather([&](u32 w) { return board[first + part][w][column]; });
        };
        // Where there are many parts, the row's lanes in each warp share them out, and then meet again.
        constexpr u32 PARTS = REACH / STRIDE;
        constexpr u32 SHARERS = PARTS < 8 ? 1 : STRIDE / SPACING < PARTS ? STRIDE / SPACING : PARTS;
        const u32 own_part = threadIdx.x / SPACING % SHARERS;
        value = posted(own_part);
        #pragma unroll(sizeof(T) > 16 ? 1 : 32)
        for (u32 part = SHARERS; part < PARTS; part += SHARERS)
            value = combine(value, posted(own_part + part));
        #pragma unroll
        for (u32 distance = SPACING; distance < SHARERS * SPACING; distance *= 2) {
            value = combine(value, shuffle_xor(value, distance));
        }
    }
    return value;
}

DEVICE u32 max_across_lanes(u32 value) {
#if __CUDA_ARCH__ >= 800
    if (SPACING == 1 && LANES == WARP) return __reduce_max_sync(ALL_LANES, value);
#endif
    return across_lanes(value, [](u32 a, u32 b) { return max(a, b); });
}

// Whether `condition` holds in any of the threads that call `across_lanes` together: those of a warp, or
// of the block if a row has several warps. They must all take the same branch.
DEVICE bool any_in_step(bool condition) {
    return REACH > WARP ? __syncthreads_or(condition) : __any_sync(ALL_LANES, condition);
}

// The folds that need no rounding. An item past the row's end repeats one inside it.

DEVICE u32 row_max(const Share&, const Items<u32>& x, u64) {
    u32 largest = 0;
    #pragma unroll
    for (u32 i = 0; i < ITEMS; i++) largest = max(largest, x[i]);
    return max_across_lanes(largest);
}

DEVICE u64 row_max_pairs(const Share&, const Items<u64>& x, u64) {
    u64 largest = 0;
    #pragma unroll
    for (u32 i = 0; i < ITEMS; i++) largest = max(largest, x[i]);
    return across_lanes(largest, [](u64 a, u64 b) { return max(a, b); });
}

DEVICE u64 row_add(const Share& share, const Items<u64>& x, u64) {
    u64 sum = 0;
    #pragma unroll
    for (u32 i = 0; i < ITEMS; i++) sum += share.holds(i) ? x[i] : 0;
    return across_lanes(sum, [](u64 a, u64 b) { return a + b; });
}
