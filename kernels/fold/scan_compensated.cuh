// The exact running sum of f32s, for GPUs that are fast at f64.
//
// The total before a lane's run is a compensated sum. From there, each prefix is first tried as one f64 with a
// tolerance, and then as a compensated sum. A tile with a prefix that neither decides is redone at full width.
#pragma once
#include "fold/compensated.cuh"
#include "fold/scan_wide.cuh"

typedef Compensated<FOLD_SUM_F32> RunningSum;

DEVICE RunningSum running_sum_of(const State& total) {
    RunningSum sum;
    const u32 flags = total.word[LIMBS];
    if (flags & PLUS_INFINITY) sum.add_term(real(INFINITY_BITS));
    if (flags & MINUS_INFINITY) sum.add_term(real(INFINITY_BITS | SIGN));
    // Half a limb has fewer bits than an f32. From the top down, the copies of the sign cancel exactly.
    #pragma unroll
    for (i32 half = 2 * LIMBS - 1; half >= 0; half--) {
        const u32 limb = total.word[half / 2];
        const i32 digit = half == 2 * LIMBS - 1 ? (i32)limb >> 16 : limb >> half % 2 * 16 & 0xFFFF;
        sum.add_term(digit * real((u64)(1023 - 150 + 16 * half) << 52));
        // The lowest digit that is not 0 has the last place.
        if (digit) sum.least = ((1023 - 150 + 23 + 16 * half + __ffs(digit) - 1) << 21) - 1;
    }
    return sum;
}

struct Floats {
    u32 bits[ITEMS];
};

// The rounded prefixes, or a first result of ~0 if one of them is undecided.
__device__ __noinline__ Floats compensated_prefixes(RunningSum sum, Floats x) {
    bool is_open = false;
    #pragma unroll
    for (u32 i = 0; i < ITEMS; i++) {
        sum.add(make_uint2(x.bits[i], 0));
        x.bits[i] = sum.nearest(1);
        is_open |= x.bits[i] == ~0u;
    }
    if (is_open) x.bits[0] = ~0u;
    return x;
}

// A lane's run, and what decides whether f64 adds it up exactly.
struct Terms {
    uint2 values[ITEMS];
    // The sum of their sizes, and the `least` of a term whose last place is the lowest bit that any of them has.
    f32 sizes = 0.0f;
    u32 least;

    DEVICE void measure() {
        u32 lowest = ~0u;
        #pragma unroll
        for (u32 i = 0; i < ITEMS; i++) {
            const u32 bits = values[i].x;
            sizes += fabsf(real(bits));
            // This is the lowest set bit, or no more than that for a power of two. A zero wraps to the top.
            const f32 last_bit = fabsf(real(bits)) - fabsf(real(bits & (bits - 1)));
            lowest = min(lowest, bits_of(last_bit) - 1);
        }
        least = lowest == ~0u ? ~0u : 2 * split(bits_of(real(lowest + 1) * 0x1p23)).y - 1;
    }

    // Whether no addition rounds, where sums stay within `reach` and terms have this `least`.
    static DEVICE bool is_exact(f64 reach, u32 least) {
        return split(bits_of(reach)).y >> 20 < min(least >> 21, 1300u) + 52 - 23;
    }

    DEVICE RunningSum total() const {
        RunningSum sum;
        if (__all_sync(ALL_LANES, is_exact(sizes, least))) {
            #pragma unroll
            for (u32 i = 0; i < ITEMS; i++) sum.high += real(values[i].x);
        } else {
            #pragma unroll
            for (u32 i = 0; i < ITEMS; i++) sum.add(values[i]);
        }
        sum.least = least;
        return sum;
    }
};

// Replaces a run by its finished prefixes, which start from `before`. It says whether it decided all of them.
DEVICE bool round_prefixes(const RunningSum& before, Terms& terms) {
    auto& values = terms.values;
    f64 prefix = before.high + before.low;
    const f64 reach = fabs(prefix) + terms.sizes;
    // Unless all additions are exact, each of them is off by at most 2^-53 of `reach`.
    const bool is_exact = Terms::is_exact(reach, min(before.least, terms.least));
    const f64 tolerance = before.bound() + (is_exact ? 0.0 : reach * 0x1p-47);

    // A tolerance that is not finite decides nothing.
    bool is_open = !(reach < 0x1p200);
    Floats rounded;
    if (__all_sync(ALL_LANES, tolerance == 0.0)) {
        #pragma unroll
        for (u32 i = 0; i < ITEMS; i++) {
            prefix += real(values[i].x);
            rounded.bits[i] = bits_of((f32)prefix);
        }
    } else {
        #pragma unroll
        for (u32 i = 0; i < ITEMS; i++) {
            prefix += real(values[i].x);
            rounded.bits[i] = bits_of((f32)(prefix - tolerance));
            is_open |= rounded.bits[i] != bits_of((f32)(prefix + tolerance));
        }
    }
    if (is_open) {
        #pragma unroll
        for (u32 i = 0; i < ITEMS; i++) rounded.bits[i] = values[i].x;
        rounded = compensated_prefixes(before, rounded);
    }
    #pragma unroll
    for (u32 i = 0; i < ITEMS; i++) values[i] = finish(rounded.bits[i]);
    return rounded.bits[0] != ~0u;
}

// The exact total of a span before one of its tiles. It is brought up to date only when it is needed.
struct ExactCarry {
    Mergeable total;
    u32 tile;
};

__device__ __noinline__ void redo_tile(const Source& source, const Arguments& args, u32 tile,
                                       ExactCarry& exact) {
    const Share share(args.plan);
    Mergeable skipped = {};
    #pragma unroll 1
    for (; exact.tile < tile; exact.tile += share.lanes * ITEMS)
        add_run(source, Run(share, exact.tile), skipped);
    scan_lanes(skipped, exact.total, share);
    scan_wide(source, share, Run(share, tile), exact.total, args.out);
    exact.tile += share.lanes * ITEMS;
}

// Scans the first `len` elements of the block's span, whose lines start from `start`.
DEVICE void scan_span(const Source& source, const Arguments& args, const Share& share, u32 len,
                      Mergeable start) {
    ExactCarry exact = {start, 0};
    RunningSum carry = share.part ? running_sum_of(start) : RunningSum();
    #pragma unroll 1
    for (u32 tile = 0; tile < len; tile += share.lanes * ITEMS) {
        const Run run(share, tile);
        Terms terms;
        run.read(source, terms.values);
        terms.measure();
        RunningSum sum = terms.total();
        scan_lanes(sum, carry, share);
        if (__syncthreads_and(round_prefixes(sum, terms))) run.write(args.out, terms.values);
        else redo_tile(source, args, tile, exact);
    }
}
