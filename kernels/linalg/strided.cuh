// The arguments of the products that take any element at any strides.
#pragma once
#include "linalg/element.cuh"
#include "linalg/operand.cuh"

#if ELEMENT == ELEMENT_COMPLEX64
// Such an operand is a stack of two matrices: its real parts, and its imaginary parts. There is no other batch.
typedef f64 Stored;
DEVICE Element read_from(const Operand<f64>& operand, const f64* address) {
    return {read_input(address), read_input(address + operand.batch_stride)};
}
#else
typedef Element Stored;
DEVICE Element read_from(const Operand<Element>&, const Element* address) { return read_element(address); }
#endif

struct Arguments {
    Operand<Stored> a, b;
    // For each block that runs, a row-major result for each matrix of the batch.
    Sum* out;
    u64 k, batches;
    // The blocks of the inner dimension that run.
    u64 first_block, blocks;
};
