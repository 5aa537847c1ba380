// The argument of a byte search.
//
// Parameters:
//   MAX_PATTERN  The most bytes that a pattern may have.
#pragma once
#include "common/common.cuh"

struct Pattern {
    u64 len;
    u8 bytes[MAX_PATTERN];
};
