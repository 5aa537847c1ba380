// The elements of a product, and the arguments of the kernels that take either kind at any strides.
//
// Parameters:
//   COMPLEX  Whether they are complex numbers, and not floats.
#pragma once
#include "common/common.cuh"
#include "linalg/operand.cuh"

#if COMPLEX
typedef float2 Element;

// The real part of `a` meets `b`, and then its imaginary part meets `i b`.
DEVICE Element multiply_add(Element a, Element b, Element sum) {
    const float real = __fmaf_rn(a.y, -b.y, __fmaf_rn(a.x, b.x, sum.x));
    const float imaginary = __fmaf_rn(a.y, b.x, __fmaf_rn(a.x, b.y, sum.y));
    return make_float2(real, imaginary);
}

DEVICE Element added_to_zero(Element sum) {
    return make_float2(canonical(0.0f + sum.x), canonical(0.0f + sum.y));
}
#else
typedef float Element;

DEVICE Element multiply_add(Element a, Element b, Element sum) { return __fmaf_rn(a, b, sum); }
DEVICE Element added_to_zero(Element sum) { return canonical(0.0f + sum); }
#endif

// The columns of the inner dimension in one chain of fma.
constexpr u32 BLOCK = COMPLEX ? 512 : 1024;

// Neighbouring elements that move together, in accesses of up to 16 bytes.
template <u32 COUNT> struct alignas(COUNT * sizeof(Element) < 16 ? COUNT * sizeof(Element) : 16) Pack {
    Element at[COUNT];
};

struct Arguments {
    Operand<Element> a, b;
    // For each block that runs, a row-major result for each matrix of the batch.
    Element* out;
    u64 k, batches;
    // The blocks of the inner dimension that run.
    u64 first_block, blocks;
};
