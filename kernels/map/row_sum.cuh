// The exact sums of a row that is held in registers.
//
// The first try counts each term in units 2^45 below the row's largest, which takes a few float steps:
// adding a constant of the right size rounds a value to a whole number of units, and leaves that number in
// the low bits. If no term lost a bit, or if both ends of the error bound round alike, that is the result.
// Otherwise the row is summed again: as a compensated sum if that is fast, and last in integers, 32 bits at a time.
//
// Parameters:
//   ITEMS     The elements that a thread holds: up to 32.
//   FAST_F64  Whether the GPU is fast at f64.
#pragma once
#include "fold/compensated.cuh"
#include "fold/rounding.cuh"
#include "map/row.cuh"

// An integer sum, and some bits that are set if they are in any lane.
struct Total {
    u32 low;
    u32 high;
    u32 flags;
    DEVICE i64 sum() const { return join(low, high); }
};

DEVICE Total total_of(i64 sum, u32 flags) { return {split(sum).x, split(sum).y, flags}; }

DEVICE Total total_across_lanes(i64 sum, u32 flags) {
    return across_lanes(total_of(sum, flags),
                        [](Total a, Total b) { return total_of(a.sum() + b.sum(), a.flags | b.flags); });
}

// The exact sum over `divisor`. Each round adds one limb of every term, from the lowest limb that a term
// has until the carries have settled. All threads that are in step must call it.
template <u32 KIND> __device__ __noinline__ u64 sum_by_limbs(Share share, Items<u64> x, u64 divisor) {
    // The limbs that a term reaches, with those for the carries of 2^15 terms and a sign.
    constexpr u32 TERM_LIMBS = 4;
    u32 flags = 0;
    u32 lowest = ~0u;
    u32 highest = 0;
    #pragma unroll 1
    for (u32 i = 0; i < ITEMS; i++) {
        if (!share.holds(i)) x[i] = 0;
        const Term term = term_of<KIND>(split(x[i]));
        flags |= term.flags;
        if (term.size) lowest = min(lowest, term.shift / 32);
        if (term.size) highest = max(highest, term.shift / 32);
    }
    u32 limb = ~max_across_lanes(~lowest);
    const u32 end = max_across_lanes(highest) + TERM_LIMBS;

    // The sign is known only at the end, so both the total and its negation are followed.
    Window plus;
    Window minus;
    i64 carry = 0;
    u64 negation_carry = 1;
    limb = min(limb, end - 1);
    // A row that has ended goes on with limbs that only extend its sign.
    for (; any_in_step(limb < end); limb++) {
        i64 sum = 0;
        #pragma unroll 1
        for (u32 i = 0; i < ITEMS; i++) {
            const Term term = term_of<KIND>(split(x[i]));
            const u32 up = term.shift - 32 * limb;
            const u32 down = 32 * limb - term.shift;
            const u32 part = up < 32 ? term.size << up : down < 64 ? term.size >> down : 0;
            sum += term.negative ? -(i64)part : (i64)part;
        }
        const Total total = total_across_lanes(sum, flags);
        flags = total.flags;
        carry += total.sum();
        negation_carry += ~(u32)carry;
        plus.push(carry, limb);
        minus.push(negation_carry, limb);
        carry >>= 32;
        negation_carry >>= 32;
    }
    return rounded<KIND>(carry < 0 ? minus : plus, carry < 0, flags, divisor);
}

// The exact sum over `divisor`, with no first try. All threads that are in step must call it.
template <u32 KIND> DEVICE u64 sum_closely(const Share& share, const Items<u64>& x, u64 divisor) {
    if (FAST_F64) {
        Compensated<KIND> own;
        #pragma unroll
        for (u32 i = 0; i < ITEMS; i++) own.add(split(share.holds(i) ? x[i] : 0));
        const auto merged = [](Compensated<KIND> a, const Compensated<KIND>& b) {
            a.merge(b);
            return a;
        };
        const u64 result = across_lanes(own, merged).nearest(divisor);
        if (!any_in_step(result == UNDECIDED)) return result;
    }
    return sum_by_limbs<KIND>(share, x, divisor);
}

// The same as a call, which keeps this rare work out of the first try's registers.
template <u32 KIND> __device__ __noinline__ u64 sum_again(Share share, Items<u64> x, u64 divisor) {
    return sum_closely<KIND>(share, x, divisor);
}

// A NaN that no result has.
constexpr u32 OPEN = ~0u;

// The f32 nearest to units * 2^scale / divisor, where the divisor is below 2^16. It is OPEN if that
// is not zero or a normal number.
DEVICE u32 scaled_f32(i64 units, i32 scale, u32 divisor) {
    const u64 size = units < 0 ? -units : units;
    const u32 zeros = __clzll(size) & 63;
    const uint2 aligned = split(size << zeros);
    // Two steps of long division give 30 bits or more. The last bit says whether any was lost.
    const u32 divisor_zeros = __clz(divisor) - 16;
    const u32 normalised = divisor << divisor_zeros;
    const u32 upper = aligned.y / normalised;
    const u32 rest = (aligned.y - upper * normalised) << 14 | aligned.x >> 18;
    const u32 lower = rest / normalised;
    const u32 quotient = upper << 14 | lower | (rest != lower * normalised || aligned.x << 14 != 0);
    const u32 bits = bits_of(__uint2float_rn(quotient));
    const i32 shift = scale - zeros + 18 + divisor_zeros;
    const bool is_normal = (bits >> 23) + shift - 2 < 253;
    return size == 0 ? 0 : is_normal ? bits + ((u32)shift << 23) | (units < 0 ? SIGN : 0) : OPEN;
}

// Counts values below 2^22 in units of 2^-23.
struct UnitCount {
    // A sum with the first has 1 as its last place, and a sum with the second has 2^-23.
    static constexpr f32 COARSE = 12582912.0f;
    static constexpr f32 FINE = 1.5f;
    u32 coarse = 0;
    u32 fine = 0;

    // Adds a * b, with an error of less than one unit.
    DEVICE void add(f32 a, f32 b) {
        const f32 whole = __fmaf_rn(a, b, COARSE);
        const f32 fraction = __fmaf_rn(a, b, __fsub_rn(COARSE, whole));
        coarse += bits_of(whole);
        fine += bits_of(__fadd_rn(fraction, FINE));
    }

    // The row's count of ITEMS values in each lane, times 2^scale and over `divisor`. It is OPEN if
    // errors leave that open, where a lane that is `inexact` may have some.
    DEVICE u32 quotient(const Share& share, bool inexact, i32 scale, u32 divisor) const {
        const i32 wholes = coarse - ITEMS * bits_of(COARSE);
        const i32 fractions = fine - ITEMS * bits_of(FINE);
        const Total total = total_across_lanes((i64)wholes * (1 << 23) + fractions, inexact);
        const u32 error = total.flags ? share.len : 0;
        const u32 low = scaled_f32(total.sum() - error, scale, divisor);
        return error == 0 || low == scaled_f32(total.sum() + error, scale, divisor) ? low : OPEN;
    }
};

// The biased exponent of a row's largest size. One of 50 or more keeps the scales below in range.
DEVICE u32 scale_exponent(u32 doubled_bits) { return max(doubled_bits >> 24, 50u); }

DEVICE u32 row_sum_f32(const Share& share, const Items<u32>& x, u64 divisor) {
    // Doubling drops the sign. Taking 1 more sends a zero to the top, out of the minimum's way.
    u32 largest = 0;
    u32 least = ~0u;
    #pragma unroll
    for (u32 i = 0; i < ITEMS; i++) {
        largest = max(largest, 2 * x[i]);
        least = min(least, 2 * x[i] - 1);
    }
    const u32 exponent = scale_exponent(max_across_lanes(largest));
    const f32 scale = real((275 - exponent) << 23);
    UnitCount count;
    #pragma unroll
    for (u32 i = 0; i < ITEMS; i++) count.add(real(share.holds(i) ? x[i] : 0), scale);
    const bool inexact = (least >> 24) + 21 < exponent;
    const u32 tried = count.quotient(share, inexact, exponent - 171, divisor);
    if (!any_in_step(tried == OPEN || exponent == 0xFF)) return tried;

    Items<u64> terms;
    #pragma unroll
    for (u32 i = 0; i < ITEMS; i++) terms[i] = x[i];
    return sum_again<FOLD_SUM_F32>(share, terms, divisor);
}

// With SQUARES, the two factors of each pair are the same.
template <bool SQUARES> DEVICE u32 sum_of_products(const Share& share, const Items<u64>& x, u64 divisor) {
    u32 largest_a = 0;
    u32 largest_b = 0;
    #pragma unroll
    for (u32 i = 0; i < ITEMS; i++) {
        largest_a = max(largest_a, 2 * split(x[i]).x);
        largest_b = max(largest_b, 2 * split(x[i]).y);
    }
    largest_a = max_across_lanes(largest_a);
    largest_b = SQUARES ? largest_a : max_across_lanes(largest_b);
    // Each factor is scaled to below 2^11.
    const u32 exponent_a = scale_exponent(largest_a);
    const u32 exponent_b = scale_exponent(largest_b);
    UnitCount count;
    #pragma unroll
    for (u32 i = 0; i < ITEMS; i++) {
        const uint2 factors = split(share.holds(i) ? x[i] : 0);
        count.add(__fmul_rn(real(factors.x), real((264 - exponent_a) << 23)),
                  __fmul_rn(real(factors.y), real((264 - exponent_b) << 23)));
    }
    const bool inexact = min(largest_a, largest_b) != 0;
    const u32 tried = count.quotient(share, inexact, exponent_a + exponent_b - 297, divisor);
    if (!any_in_step(tried == OPEN || max(exponent_a, exponent_b) == 0xFF)) return tried;
    return sum_again<FOLD_DOT>(share, x, divisor);
}

DEVICE u32 row_dot(const Share& share, const Items<u64>& x, u64 divisor) {
    return sum_of_products<false>(share, x, divisor);
}

DEVICE u32 row_squares(const Share& share, const Items<u64>& x, u64 divisor) {
    return sum_of_products<true>(share, x, divisor);
}

DEVICE u64 row_sum_f64(const Share& share, const Items<u64>& x, u64 divisor) {
    return sum_closely<FOLD_SUM_F64>(share, x, divisor);
}
