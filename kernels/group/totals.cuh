// Long integers in memory, which many threads add to. All start at 0.
//
// A total has a signed cell of 64 bits for each limb, and then a cell of flags. The cells of one limb stand together,
// so that only those which the data reaches take room in the cache. A cell that overflows carries into the limb two
// above it, so a total takes any number of terms. With a SPACING below 32, the host has made sure that none overflows.
//
// Parameters:
//   FOLD       The fold. The total of FOLD_ADD is its first cell, which wraps.
//   CELLS      The cells of a total, apart from that of its flags.
//   SPACING    The bits from one cell to the next.
//   OUT_BYTES  The size of a result: 4 or 8.
#pragma once
#include "group/sums.cuh"

// The flag of a total that has been added to, though its cells may all be 0.
constexpr u32 TOUCHED = 4;

struct Totals {
    i64* cells;
    u32 lines;
    // Whether it matters that a total has been added to, where it comes to 0.
    bool needs_marks = true;
    // The cells that are in use, beside that of the flags.
    u32 first_limb = 0, end_limb = CELLS;

    DEVICE i64& cell(u32 line, u32 limb) const { return cells[limb * lines + line]; }

    DEVICE void clear(u32 line) const {
        for (u32 limb = first_limb; limb < end_limb; limb++) cell(line, limb) = 0;
        cell(line, CELLS) = 0;
    }

    DEVICE void flag(u32 line, u32 flags) const {
        volatile i64& own = cell(line, CELLS);
        if (~own & flags) atomicOr((u64*)&own, flags);
    }

    DEVICE void add(u32 line, u32 limb, i64 amount) const {
        if (FOLD == FOLD_ADD || (SPACING < 32 && !needs_marks)) {
            atomicAdd((u64*)&cell(line, limb), amount);
            return;
        }
        #pragma unroll 1
        for (; limb < CELLS; limb += 2) {
            const i64 old = atomicAdd((u64*)&cell(line, limb), amount);
            const i64 sum = (u64)old + (u64)amount;
            if (sum == 0) flag(line, TOUCHED);
            if (((old ^ sum) & (amount ^ sum)) >= 0) return;
            amount = amount < 0 ? -1 : 1;
        }
    }

    // Adds a total to `sum`, and says whether it has been added to.
    DEVICE bool read(u32 line, LongSum& sum) const {
        i64 seen = cell(line, CELLS);
        sum.flags |= seen & ~TOUCHED;
        #pragma unroll 1
        for (u32 first = first_limb; first < end_limb; first += 10) {
            i64 amounts[10];
            #pragma unroll
            for (u32 i = 0; i < 10; i++) amounts[i] = first + i < end_limb ? cell(line, first + i) : 0;
            #pragma unroll
            for (u32 i = 0; i < 10; i++) {
                sum.add_shifted(amounts[i], (first + i) * SPACING);
                seen |= amounts[i];
            }
        }
        return seen != 0;
    }
};

// A stored result, as an element of the fold.
DEVICE uint4 element_at(const void* results, u32 at) {
    if (OUT_BYTES == 4) return make_uint4(((const u32*)results)[at], 0, 0, 0);
    const uint2 pair = ((const uint2*)results)[at];
    return make_uint4(pair.x, pair.y, 0, 0);
}

// Replaces a stored float by its sum with a total, unless that has not been added to.
DEVICE void add_total(const Totals& totals, u32 line, void* results, u32 at) {
    LongSum sum;
    if (!totals.read(line, sum)) return;
    sum.add(element_at(results, at));
    store(results, OUT_BYTES, at, split(sum.nearest(1)));
}
