// The order of sort keys. Keys keep their bits; `rank_of` is taken afresh wherever it is needed.
#pragma once
#include "common/common.cuh"

constexpr bool HAS_PAYLOAD = PAYLOAD != PAYLOAD_NONE;

// What one pass of a sort reads and writes. Values are null where there are none.
struct Pass {
    const u32 *keys, *values;
    u32 *keys_out, *values_out;
};

// An unsigned number that orders and ties as the key does.
DEVICE u32 rank_of(u32 key) {
    if (ORDER == ORDER_SIGNED) key ^= SIGN;
    if (ORDER == ORDER_FLOAT) {
        // Adding +0 turns -0 into +0, and the hardware turns every NaN into 0x7FFFFFFF.
        asm("add.rn.f32 %0, %0, 0f00000000;" : "+r"(key));
        key ^= (i32)key >> 31 | SIGN;
    }
    return DESCENDING ? ~key : key;
}
