// The prefix of a tile in a single pass, by the decoupled look-back of Merrill and Garland.
//
// A block publishes its tile's total. It learns what comes before it by looking back at the earlier tiles, until
// it meets one that has published its whole prefix. Blocks must take their tiles with `draw_ticket`.
//
// A total has `merge`, which is associative and commutative, and the total of nothing is all zeros.
#pragma once
#include "common/common.cuh"

// A tile has a status for each word of a total. That is 0 until the word is published in its low half, with one of
// these flags above it. The total covers either that tile alone, or every tile up to and including it.
constexpr u32 THIS_TILE = 1;
constexpr u32 UP_TO_HERE = 2;

template <class Total> DEVICE void publish(volatile u64* statuses, u32 tile, u32 flag, const Total& total) {
    const Words<Total> words(total);
    #pragma unroll
    for (u32 w = 0; w < words.COUNT; w++) statuses[(u64)tile * words.COUNT + w] = join(words.word[w], flag);
}

// Publishes `own`, the total of this tile, and gives that of all tiles before it. All lanes of one warp call it with
// the same arguments, and each inspects one tile.
template <class Total> DEVICE Total look_back(volatile u64* statuses, u32 own_tile, Total own) {
    constexpr u32 COUNT = Words<Total>::COUNT;
    const u32 lane = threadIdx.x % WARP;
    if (lane == 0) publish(statuses, own_tile, THIS_TILE, own);
    Total before = {};
    for (i64 tile = (i64)own_tile - 1 - lane;; tile -= WARP) {
        // The words of a total belong together only if they all have the same flag.
        u64 seen[COUNT];
        u32 flag;
        do {
            #pragma unroll
            for (u32 w = 0; w < COUNT; w++)
                seen[w] = tile >= 0 ? statuses[tile * COUNT + w] : join(0, UP_TO_HERE);
            flag = THIS_TILE | UP_TO_HERE;
            #pragma unroll
            for (u32 w = 0; w < COUNT; w++) flag &= split(seen[w]).y;
        } while (__any_sync(ALL_LANES, flag == 0));
        // The nearest tile with a whole prefix is the last one that counts.
        const u32 prefixes = __ballot_sync(ALL_LANES, flag == UP_TO_HERE);
        const bool counts = (prefixes & ((1u << lane) - 1)) == 0;
        Total total = Words<Total>::gather([&](u32 w) { return counts ? split(seen[w]).x : 0; });
        #pragma unroll
        for (u32 distance = 1; distance < WARP; distance *= 2) total.merge(shuffle_xor(total, distance));
        before.merge(total);
        if (prefixes) break;
    }
    own.merge(before);
    if (lane == 0) publish(statuses, own_tile, UP_TO_HERE, own);
    return before;
}
