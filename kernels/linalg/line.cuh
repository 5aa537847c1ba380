// What bounds the error of an f64 sum of a line's products with another line.
#pragma once
#include "common/ops.cuh"

struct __align__(16) Line {
    // The Euclidean norm, to within 2^-20 of itself.
    f64 norm;
    // The norm over the largest power of two that divides every element. It is 0 for a line of zeros.
    f64 spread;
};
