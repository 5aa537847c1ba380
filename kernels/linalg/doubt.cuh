// What bounds the error of an f64 sum of products of f32s.
#pragma once
#include "fold/compensated.cuh"

// The error of an addition over its result, with room for the errors of the bound itself and of any norms in it.
constexpr f64 ROUNDING = 0x1.01p-53;
constexpr u32 OPEN = (u32)UNDECIDED;

// The largest size that some sums have had when they were sampled.
struct Peak {
    // High words order as f32s do. Those that are NaNs as f32s come from sums that are not finite, and are passed over.
    f32 high = 0.0f;

    DEVICE void sample(f64 sum) { high = fmaxf(high, fabsf(real(split(bits_of(sum)).y))); }
    DEVICE f64 size() const { return real(join(~0u, bits_of(high))); }
};

// The bits of the f32 that everything within `doubt` of `sum` rounds to, or OPEN.
DEVICE u32 decided(f64 sum, f64 doubt) {
    const u32 above = bits_of((f32)__dadd_ru(sum, doubt));
    return doubt == 0.0 || above == bits_of((f32)__dadd_rd(sum, -doubt)) ? above : OPEN;
}
