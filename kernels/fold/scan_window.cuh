// The exact running sum of f32s, for GPUs that are slow at f64.
//
// It tries a tile in a 64-bit window under the top bit of everything in it. Bits of the running total below the
// window count as one sticky bit. A tile with an element that does not fit, or with a prefix so small that the
// sticky bit could matter, is redone at full width.
#pragma once
#include "fold/scan_wide.cuh"

struct WindowSum {
    i64 value;
    DEVICE void merge(WindowSum other) { value = (u64)value + other.value; }
};

// The largest `value` in the block.
DEVICE u32 block_max(u32 value) {
    __shared__ u32 largest[THREADS / WARP];
    #pragma unroll
    for (u32 distance = 1; distance < WARP; distance *= 2) {
        value = max(value, __shfl_xor_sync(ALL_LANES, value, distance));
    }
    if (threadIdx.x % WARP == 0) largest[threadIdx.x / WARP] = value;
    __syncthreads();
    #pragma unroll
    for (u32 warp = 0; warp < THREADS / WARP; warp++) value = max(value, largest[warp]);
    return value;
}

DEVICE void scan_tile(const Source& source, const Share& share, const Run& run, Mergeable& carry, void* out) {
    // A tile has at most 2^12 elements.
    constexpr i32 TILE_BITS = 12;
    // Where the window's base lies between these two, its results are normal and finite.
    constexpr i32 LOWEST_BASE = 24;
    constexpr i32 HIGHEST_BASE = 214;
    static_assert(THREADS * ITEMS <= 1 << TILE_BITS, "the window must hold a tile's sum");
    uint2 values[ITEMS];
    run.read(source, values);
    u32 largest = 0;
    #pragma unroll
    for (u32 i = 0; i < ITEMS; i++) largest = max(largest, values[i].x & ~SIGN);

    // The window is bits `base` to `base + 63` of the total. Its bit 0 is the sticky bit.
    i32 top = exponent(block_max(largest)) + 24 + TILE_BITS;
    const u32 fill = (i32)carry.word[LIMBS - 1] >> 31;
    #pragma unroll
    for (i32 i = 0; i < LIMBS; i++) {
        if (carry.word[i] != fill) top = max(top, 32 * i + 32 - __clz(carry.word[i] ^ fill));
    }
    const i32 base = min(max(top - 61, LOWEST_BASE), HIGHEST_BASE + 1);
    bool misfit = base > HIGHEST_BASE || carry.word[LIMBS];
    u32 window[3] = {};
    u32 below = 0;
    #pragma unroll
    for (i32 i = 0; i + 2 < LIMBS; i++) {
        if (i < base / 32) below |= carry.word[i];
        if (i == base / 32) {
            window[0] = carry.word[i];
            window[1] = carry.word[i + 1];
            window[2] = carry.word[i + 2];
        }
    }
    const bool sticky = below || window[0] << (31 - base % 32);
    const u32 start_low = __funnelshift_r(window[0], window[1], base);
    const u32 start_high = __funnelshift_r(window[1], window[2], base);
    const i64 start = join(start_low, start_high) | sticky;

    // Scaling by a power of two is exact, and an element fits if half of it is a whole number.
    const float half_scale = __uint_as_float((127 + 149 - base) << 23);
    const float unscale = __uint_as_float((base - 23) << 23);
    i64 prefix[ITEMS];
    i64 sum = 0;
    #pragma unroll
    for (u32 i = 0; i < ITEMS; i++) {
        const float x = __uint_as_float(values[i].x);
        const float half = x * half_scale;
        misfit |= x != 0.0f && (fabsf(half) < 1.0f || half != truncf(half));
        sum += 2 * (u64)__float2ll_rz(half);
        prefix[i] = sum;
    }
    WindowSum before = {sum};
    WindowSum total = {0};
    scan_lanes(before, total, share);
    const i64 offset = start + before.value;
    #pragma unroll
    for (u32 i = 0; i < ITEMS; i++) {
        const float rounded = __ll2float_rn(offset + prefix[i]);
        misfit |= sticky && fabsf(rounded) < 0x1p26f;
        values[i] = finish(__float_as_uint(rounded * unscale));
    }
    if (__syncthreads_or(misfit)) return scan_wide(source, share, run, carry, out);
    run.write(out, values);
    merge(carry, shifted(total.value, base, 0));
}
