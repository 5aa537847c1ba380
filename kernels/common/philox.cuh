// Random words, as in isobit-core's recipe/philox.rs.
//
// It has no branch, so the compiler computes a block once for all of a thread's elements that lie in it.
#pragma once
#include "common/common.cuh"

// The pair of words that has the word at `position`.
DEVICE u64 op_philox_pair(u64 position, u64 stream, u64 key) {
    const u64 block = position >> 2;
    u32 a = block, b = block >> 32, c = stream, d = stream >> 32;
    #pragma unroll
    for (u32 round = 0; round < 10; round++) {
        const u64 first = (u64)a * 0xD2511F53u;
        const u64 second = (u64)c * 0xCD9E8D57u;
        a = (u32)(second >> 32) ^ b ^ ((u32)key + round * 0x9E3779B9u);
        b = second;
        c = (u32)(first >> 32) ^ d ^ ((u32)(key >> 32) + round * 0xBB67AE85u);
        d = first;
    }
    return position & 2 ? join(c, d) : join(a, b);
}

DEVICE u32 op_philox_word(u64 position, u64 stream, u64 key) {
    const u64 pair = op_philox_pair(position, stream, key);
    return position & 1 ? pair >> 32 : pair;
}
