// What bounds the error of an f64 sum of a line's products with another line.
#pragma once
#include "common/ops.cuh"

struct __align__(16) Line {
    // The Euclidean norm, to within 2^-20 of itself.
    f64 norm;
    // The norm over the largest power of two that divides every element. It is 0 for a line of zeros.
    f64 spread;
};

// The lines of each operand, and the step from those of one matrix to the next.
struct Measures {
    const Line *of_a, *of_b;
    u64 step_a, step_b;

    DEVICE const Line* rows(u32 batch) const { return of_a + batch * step_a; }
    DEVICE const Line* cols(u32 batch) const { return of_b + batch * step_b; }
};
