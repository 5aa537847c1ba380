// The exact running sum of f32s as a long integer. It is slow, and serves where a faster way cannot decide.
#pragma once
#include "fold/scan_tile.cuh"

// The state of `value` shifted left by `shift` bits.
DEVICE State shifted(i64 value, u32 shift, u32 flags) {
    // `low` and `high` are the three limbs that the value can reach. Its sign fills those above them.
    const u32 fill = value >> 63;
    const u64 low = (u64)value << shift % 32;
    const u32 high = __funnelshift_l(value >> 32, fill, shift);
    State state;
    #pragma unroll
    for (u32 i = 0; i < LIMBS; i++) {
        const i32 above = i - shift / 32;
        state.word[i] = above < 0    ? 0
                        : above == 0 ? (u32)low
                        : above == 1 ? (u32)(low >> 32)
                        : above == 2 ? high
                                     : fill;
    }
    state.word[LIMBS] = flags;
    return state;
}

DEVICE State state_of(u32 bits) {
    return shifted(with_sign(significand(bits), bits), exponent(bits), flags_of(bits));
}

DEVICE void add_run(const Source& source, const Run& run, State& sum) {
    #pragma unroll 1
    for (u32 i = 0; i < run.len; i++) merge(sum, state_of(value_at(source, run.first + i * run.step).x));
}

// Scans a tile at full width, one element at a time.
DEVICE void scan_wide(const Source& source, const Share& share, const Run& run, Mergeable& carry, void* out) {
    Mergeable sum = {};
    add_run(source, run, sum);
    scan_lanes(sum, carry, share);
    #pragma unroll 1
    for (u32 i = 0; i < run.len; i++) {
        merge(sum, state_of(value_at(source, run.first + i * run.step).x));
        store(out, OUT_BYTES, run.first + i * run.step, finish(result_of(sum, 1)));
    }
}
