// The order of sort keys. Keys keep their bits; `rank_of` is taken afresh wherever it is needed.
//
// Parameters:
//   KEY_BYTES   The size of a key: 4 or 8.
//   ORDER       How keys compare: ORDER_UNSIGNED, ORDER_SIGNED or ORDER_FLOAT.
//   DESCENDING  Whether the largest key comes first.
//   PAYLOAD     What moves with each key: PAYLOAD_NONE, PAYLOAD_INDEX or PAYLOAD_VALUES.
#pragma once
#include "common/common.cuh"

#if KEY_BYTES == 4
typedef u32 Key;
#else
typedef u64 Key;
#endif

constexpr bool HAS_PAYLOAD = PAYLOAD != PAYLOAD_NONE;

// What one pass of a sort reads and writes. `values` are the payload, and are null where there is none.
struct Pass {
    const Key* keys;
    const u32* values;
    Key* keys_out;
    u32* values_out;
};

// An unsigned number that orders and ties as the key does.
DEVICE u32 rank_of(u32 key) {
    if (ORDER == ORDER_SIGNED) key ^= SIGN;
    if (ORDER == ORDER_FLOAT) {
        // Adding +0 turns -0 into +0, and the hardware turns every NaN into 0x7FFFFFFF.
        asm("add.rn.f32 %0, %0, 0f00000000;" : "+r"(key));
        // A negative key has all its bits flipped, and any other only its sign.
        key ^= (i32)key >> 31 | SIGN;
    }
    return DESCENDING ? ~key : key;
}

DEVICE u64 rank_of(u64 key) {
    constexpr u64 TOP = 1ull << 63;
    if (ORDER == ORDER_SIGNED) key ^= TOP;
    if (ORDER == ORDER_FLOAT) {
        // Both zeros get the same rank, and every NaN gets the highest.
        const u64 number_rank = key >= TOP ? -key : key | TOP;
        key = (key & ~TOP) > 0x7FFull << 52 ? ~0ull : number_rank;
    }
    return DESCENDING ? ~key : key;
}
