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
    // From the top down, the copies of the sign cancel exactly.
    u32 least = ~0u;
    #pragma unroll
    for (i32 i = LIMBS - 1; i >= 0; i--) {
        const u32 limb = total.word[i];
        const f64 value = i == LIMBS - 1 ? (f64)(i32)limb : (f64)limb;
        sum.add_term(value * real((u64)(1023 - 150 + 32 * i) << 52));
        // `least` is that of an f32 whose last place, 23 bits below its exponent, is the lowest bit that is set.
        if (limb) least = ((1023 - 150 + 23 + 32 * i + __ffs(limb) - 1) << 21) - 1;
    }
    sum.least = least;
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
    // The sum of their absolute values.
    f32 sizes = 0.0f;
    // Every term is a multiple of some power of two. This is the `least` of Compensated for an f32 that has
    // that power as its last place, and so is 2^23 times as large.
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

    // Whether no addition rounds, where sums stay within `reach` and terms have this `least`. The exponent 1300
    // is above that of any sum of f32s, and stands in where all terms are 0.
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
    // Unless all additions are exact, each is off by at most 2^-53 of `reach`, and there are fewer than 64.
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
