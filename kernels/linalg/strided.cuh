// The arguments of the products that take any element at any strides.
#pragma once
#include "linalg/element.cuh"
#include "linalg/operand.cuh"

struct Arguments {
    Operand<Element> a, b;
    // For each block that runs, a row-major result for each matrix of the batch.
    Sum* out;
    u64 k, batches;
    // The blocks of the inner dimension that run.
    u64 first_block, blocks;
};
