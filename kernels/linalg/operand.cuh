// An operand of a product, with the inner dimension as its columns.
#pragma once
#include "common/common.cuh"

// Strides count elements. A negative one wraps around.
template <class T> struct Operand {
    const T* data;
    u64 batch_stride, row_stride, col_stride, rows;

    DEVICE const T* row(u64 batch, u64 number) const {
        return data + batch * batch_stride + number * row_stride;
    }
};
