// A float sum in two f64s, with a bound on what they have lost. It nearly always shows how the exact sum rounds,
// and says so when it does not.
//
// Each addition to `high` yields its own rounding error, exactly, and `low` adds those errors up. Only `low`
// loses anything: at most 2^-53 of the sum of the errors' magnitudes, for each addition in the longest chain.
//
// A KIND is FOLD_SUM_F32, FOLD_DOT or FOLD_SUM_F64.
#pragma once
#include "common/ops.cuh"

// A NaN that no result has.
constexpr u64 UNDECIDED = ~0ull;

// `rounded + error` is exactly `a + b`, by Knuth's two-sum.
struct TwoSum {
    f64 rounded, error;

    DEVICE TwoSum(f64 a, f64 b) {
        rounded = a + b;
        const f64 from_b = rounded - a;
        error = (a - (rounded - from_b)) + (b - from_b);
    }
};

// The f32 nearest to `large + small`. Where the f64 sum is inexact, it is first moved to whichever neighbour is
// odd, so that rounding twice is the same as rounding once. The error is exact where `large` is the larger. Elsewhere
// the two ends that `nearest` rounds differ in sign, so it decides nothing.
DEVICE u32 nearest_f32(f64 large, f64 small) {
    const f64 sum = large + small;
    const f64 error = small - (sum - large);
    const u64 toward_zero = bits_of(sum) - ((bits_of(sum) ^ bits_of(error)) >> 63);
    return bits_of((f32)(error == 0.0 ? sum : real(toward_zero | 1)));
}

template <u32 KIND> struct Compensated {
    // The significant bits of a term.
    static constexpr u32 PRECISION = KIND == FOLD_SUM_F32 ? 24 : KIND == FOLD_DOT ? 48 : 53;
    // A size is a term's high word, doubled to drop its sign, with the last bit set if its low word is not 0.
    static constexpr u32 INFINITE_SIZE = 0xFFE00000;

    f64 high = 0.0;
    f64 low = 0.0;
    f64 error_total = 0.0;
    // One less than the smallest size but 0, and the largest size, which only a sum of f64s follows.
    u32 least = ~0u;
    u32 largest = 0;

    DEVICE void add_term(f64 term) {
        const uint2 words = split(bits_of(term));
        const u32 size = 2 * words.y + (KIND == FOLD_SUM_F64 && words.x != 0);
        least = min(least, size - 1);
        if (KIND == FOLD_SUM_F64) largest = max(largest, size);
        const TwoSum sum(high, term);
        high = sum.rounded;
        low += sum.error;
        error_total += fabs(sum.error);
    }

    DEVICE void add(uint2 element) {
        if (KIND == FOLD_SUM_F32) add_term(real(element.x));
        if (KIND == FOLD_DOT) add_term((f64)real(element.x) * (f64)real(element.y));
        if (KIND == FOLD_SUM_F64) add_term(real(join(element.x, element.y)));
    }

    DEVICE void merge(const Compensated& other) {
        const TwoSum sum(high, other.high);
        high = sum.rounded;
        low = (low + other.low) + sum.error;
        error_total = (error_total + other.error_total) + fabs(sum.error);
        least = min(least, other.least);
        if (KIND == FOLD_SUM_F64) largest = max(largest, other.largest);
    }

    // Four times the most that `high + low` can be off, where no chain has over 2^21 additions, or 2^29 for f32s.
    // Every error is a multiple of the smallest term's last place, so `low` is exact up to 2^52 of those.
    DEVICE f64 bound() const {
        const u32 errors_exponent = split(bits_of(error_total)).y >> 20;
        const bool is_exact = errors_exponent < (least >> 21) + 53 - PRECISION;
        return is_exact ? 0.0 : error_total * (KIND == FOLD_SUM_F64 ? 0x1p-30 : 0x1p-22);
    }

    // The bits of the float nearest to the exact sum over `divisor`, which is at most 2^40, or UNDECIDED.
    DEVICE u64 nearest(u64 divisor) const {
        if ((split(bits_of(high)).y & INFINITE_SIZE / 2) == INFINITE_SIZE / 2) return not_finite();
        // A short sum of f32s has seldom lost anything.
        if (KIND == FOLD_SUM_F32 && divisor == 1 && error_total == 0.0) return bits_of((f32)high);
        const TwoSum sum(high, low);
        f64 large = sum.rounded;
        f64 small = sum.error;
        f64 doubt = bound();
        if (divisor != 1) {
            // The remainders below are exact only far from the subnormals.
            if (fabs(large) < 0x1p-800 && (large != 0.0 || doubt != 0.0)) return UNDECIDED;
            const f64 count = divisor;
            const f64 inverse = 1.0 / count;
            large = sum.rounded * inverse;
            const TwoSum rest(__fma_rn(-large, count, sum.rounded), sum.error);
            // The second step makes a quotient exact if it can be, which settles ties.
            small = rest.rounded * inverse;
            small = __fma_rn(__fma_rn(-small, count, rest.rounded), inverse, small);
            doubt += fabs(rest.error) + fabs(__fma_rn(-small, count, rest.rounded));
            // The last term keeps a doubt from underflowing to 0.
            if (doubt != 0.0) doubt = 2.0 * doubt * inverse + fabs(large) * 0x1p-150;
        }
        // This covers the rounding of the two ends.
        if (doubt != 0.0) doubt = __fma_rn(fabs(small), 0x1p-50, doubt);
        if (KIND == FOLD_SUM_F64) {
            const f64 below = large + (small - doubt);
            return below == large + (small + doubt) ? bits_of(below) : UNDECIDED;
        }
        const u32 below = nearest_f32(large, small - doubt);
        return doubt == 0.0 || below == nearest_f32(large, small + doubt) ? below : UNDECIDED;
    }

    // Terms that come from f32s cannot overflow, but f64s can on the way to a finite sum.
    DEVICE u64 not_finite() const {
        if (KIND != FOLD_SUM_F64) return result((f32)high);
        const bool is_certain = largest > INFINITE_SIZE || (largest == INFINITE_SIZE && high == high);
        return is_certain ? result(high) : UNDECIDED;
    }
};
