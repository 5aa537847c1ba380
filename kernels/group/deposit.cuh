// Adding each element's value to the total of its place.
//
// A block has a cache of cells in shared memory. The first cell that asks for a slot keeps it, and the others that
// would have had that slot go straight to memory. So few places, and places that get many values, cost few atomics.
//
// Parameters:
//   THREADS  Threads in a block.
//   FOLD     FOLD_ADD, FOLD_SUM_F32 or FOLD_SUM_F64.
//   SPACING  The bits from one cell of a total to the next. It is 32 but for FOLD_SUM_F32.
//   CACHE    The slots in the cache.
#pragma once
#include "common/source.cuh"
#include "common/walk.cuh"
#include "group/totals.cuh"

constexpr u32 FREE = ~0u;
// A zero goes where 1 would, so that it takes no slot of its own.
constexpr u32 SHIFT_OF_ZERO = FOLD == FOLD_SUM_F32 ? 127 : 1023;

// A slot has the number of its cell, and a signed sum in two words. Shared memory has fast atomics only on words.
struct Cache {
    u32 owners[CACHE], lows[CACHE], highs[CACHE];
};

DEVICE void add(const Totals& totals, Cache& cache, u32 copies, u32 place, u32 limb, i64 amount) {
    const u32 cell = limb * totals.lines + place;
    const u32 slot = (cell * copies + (threadIdx.x & (copies - 1))) % CACHE;
    u32 owner = *(volatile u32*)&cache.owners[slot];
    if (owner == FREE) owner = atomicCAS(&cache.owners[slot], FREE, cell);
    if (owner == FREE || owner == cell) {
        const u32 low = amount;
        const u32 high = (amount >> 32) + (atomicAdd(&cache.lows[slot], low) + low < low);
        const u32 old = atomicAdd(&cache.highs[slot], high);
        const u32 sum = old + high;
        if (FOLD == FOLD_ADD || ((old ^ sum) & (high ^ sum)) < SIGN) return;
        limb += 2;
        amount = high >= SIGN ? -1 : 1;
    }
    totals.add(place, limb, amount);
}

// Adds the values that `walk` visits to the totals of the places from `first_place` on. A cell has `copies` slots, each
// for some of a warp's lanes. That is a power of two. All threads of the block must call it.
DEVICE void deposit_all(const Source& source, const Walk& walk, const Totals& totals, u32 first_place,
                        u32 copies) {
    __shared__ Cache cache;
    for (u32 slot = threadIdx.x; slot < CACHE; slot += THREADS) {
        cache.owners[slot] = FREE;
        cache.lows[slot] = 0;
        cache.highs[slot] = 0;
    }
    __syncthreads();

    walk.singly<IN_FLIGHT == 1 ? 2 : 4>(source, [&](const Elements& x, u32) {
        // The program's first two words are the place, and its last two are the value.
        const uint4 words = evaluate(source, x);
        const u32 place = words.x - first_place;
        if (words.y != 0 || place >= totals.lines) return;
        if (FOLD == FOLD_ADD) return add(totals, cache, copies, place, 0, join(words.z, words.w));

        const Term term = term_of<FOLD>(make_uint2(words.z, words.w));
        if (term.flags) return totals.flag(place, term.flags);
        const auto add_size = [&](u32 limb, i64 size) {
            add(totals, cache, copies, place, limb, term.negative ? -size : size);
        };
        const u32 shift = term.size != 0 ? term.shift : SHIFT_OF_ZERO;
        const u32 offset = shift % SPACING;
        if (FOLD == FOLD_SUM_F32) return add_size(shift / SPACING, term.size << offset);
        const u32 low = term.size << offset;
        if (low != 0) add_size(shift / 32, low);
        add_size(shift / 32 + 1, term.size >> (32 - offset));
    });
    __syncthreads();

    for (u32 slot = threadIdx.x; slot < CACHE; slot += THREADS) {
        const u32 cell = cache.owners[slot];
        if (cell == FREE) continue;
        totals.add(cell % totals.lines, cell / totals.lines, join(cache.lows[slot], cache.highs[slot]));
    }
}
