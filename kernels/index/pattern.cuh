// The argument of a byte search.
#pragma once
#include "common/common.cuh"

struct Pattern { u64 len; u8 bytes[MAX_PATTERN]; };
