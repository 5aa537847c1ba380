// An exact sum that is kept in a few f64s for as long as they hold it.
//
// Each addition passes its rounding error on to the next part. What the last cannot take goes to the digits.
//
// Parameters:
//   PRODUCTS  Whether the terms are products.
//   EXPANDS   Whether the GPU is fast at f64. Otherwise every term goes to the digits.
#pragma once
#include "fold/compensated.cuh"
#include "fold/digits.cuh"

// The rare work is called, which keeps it out of the loops' registers.
__device__ __noinline__ void spill(Digits& digits, f64 term) { digits.add(term); }
__device__ __noinline__ void spill_product(Digits& digits, f64 a, f64 b) { digits.add_product(a, b); }
__device__ __noinline__ f64 round_digits(Digits& digits) { return real(digits.rounded()); }

struct Expansion {
    static constexpr u32 PARTS = PRODUCTS ? 3 : 2;
    // No sum of 2^40 terms below the first overflows. The rounding error of a product from the second up is an f64.
    static constexpr f64 LARGEST = 0x1p980;
    static constexpr f64 SMALLEST_PRODUCT = 0x1p-960;

    Digits& digits;
    f64 parts[PARTS] = {};
    // One more part, which only terms of a wide range reach. It would slow a sum of products by a third.
    f64 spare = 0.0;
    // About the size of what that and the digits hold, or more.
    f64 spilled = 0.0;

    // Adds a term to the parts from FIRST on.
    template <u32 FIRST> DEVICE void add_from(f64 term) {
        #pragma unroll
        for (u32 i = FIRST; i < PARTS; i++) {
            const TwoSum sum(parts[i], term);
            parts[i] = sum.rounded;
            term = sum.error;
        }
        if (term == 0.0) return;
        if constexpr (PRODUCTS) {
            spill(digits, term);
            spilled += fabs(term);
        } else {
            const TwoSum sum(spare, term);
            spare = sum.rounded;
            spilled += fabs(term);
            if (sum.error != 0.0) spill(digits, sum.error);
        }
    }

    DEVICE void add(f64 term) {
        if (!EXPANDS) return digits.add(term);
        if (fabs(term) < LARGEST) return add_from<0>(term);
        spill(digits, term);
        spilled = real(INFINITY_F64);
    }

    DEVICE void add_product(f64 a, f64 b) {
        if (!EXPANDS) return digits.add_product(a, b);
        const f64 product = a * b;
        if (fabs(product) < LARGEST && (fabs(product) >= SMALLEST_PRODUCT || a == 0.0 || b == 0.0)) {
            add_from<0>(product);
            add_from<1>(__fma_rn(a, b, -product));
        } else {
            spill_product(digits, a, b);
            spilled = real(INFINITY_F64);
        }
    }

    // Moves the parts to the digits.
    DEVICE void flush() {
        #pragma unroll
        for (u32 i = 0; i < PARTS && EXPANDS; i++) {
            spill(digits, parts[i]);
            parts[i] = 0.0;
        }
        if (!PRODUCTS && spare != 0.0) spill(digits, spare);
        spare = 0.0;
        spilled = real(INFINITY_F64);
    }

    // After a flush, the parts take back the leading bits, given the rounding of all.
    DEVICE void refill(f64 nearest) {
        if (!EXPANDS || !(fabs(nearest) < LARGEST)) return;
        spill(digits, -(parts[0] = nearest));
        spill(digits, -(parts[1] = round_digits(digits)));
        spilled = fabs(round_digits(digits));
    }

    // The bits of the nearest f64. The first two parts decide it, unless the rest could change that. They are then what
    // `otherwise` gives.
    template <class Otherwise> DEVICE u64 rounded_or(Otherwise otherwise) {
        const f64 rest = PRODUCTS ? fabs(parts[PARTS - 1]) + spilled : spilled;
        if (rest == 0.0) return bits_of(parts[0] + parts[1]);
        const f64 doubt = __fma_rn(fabs(parts[1]), 0x1p-52, 2.0 * rest);
        const f64 above = parts[0] + (parts[1] + doubt);
        if (above == parts[0] + (parts[1] - doubt)) return bits_of(above);
        return otherwise();
    }

    DEVICE u64 rounded() {
        if (!EXPANDS) return digits.rounded();
        return rounded_or([&] {
            flush();
            const f64 nearest = round_digits(digits);
            // A sum of products is rounded only once.
            if (!PRODUCTS) refill(nearest);
            return bits_of(nearest);
        });
    }
};
