// The argument of a byte search, and where it matches.
//
// Parameters:
//   MAX_PATTERN  The most bytes that a pattern may have.
#pragma once
#include "common/common.cuh"

struct Pattern {
    u64 len;
    u8 bytes[MAX_PATTERN];
};

// One bit for each byte of `word` that equals the byte repeated in `wanted`.
DEVICE u32 equal_bytes(u32 word, u32 wanted) {
    const u32 differs = word ^ wanted;
    // The top bit of each byte is set where that byte of `differs` is zero.
    const u32 zero = ~(((differs & 0x7F7F7F7F) + 0x7F7F7F7F) | differs) & 0x80808080;
    // The product gathers those four bits at the top of the word.
    return zero * 0x00204081 >> 28;
}

// 32 bytes of a text, from a multiple of 32 on. They are compared with the pattern's first byte four at once, and only
// those that match are checked against the rest.
struct Stretch {
    uint4 halves[2];

    DEVICE void load(const u8* text, u64 first, u64 len) {
        if (first + 32 > len) return;
        halves[0] = read_input((const uint4*)(text + first));
        halves[1] = read_input((const uint4*)(text + first) + 1);
    }

    // A bit for each byte at which the pattern starts.
    DEVICE u32 hits(const u8* text, u64 first, u64 len, const Pattern& pattern) const {
        u32 hits = 0;
        if (first + 32 <= len) {
            const auto [a, b] = halves;
            const u32 words[8] = {a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w};
            #pragma unroll
            for (u32 i = 0; i < 8; i++)
                hits |= equal_bytes(words[i], pattern.bytes[0] * 0x01010101u) << 4 * i;
        } else {
            #pragma unroll 1
            for (u32 i = 0; first + i < len; i++) hits |= (u32)(text[first + i] == pattern.bytes[0]) << i;
        }
        for (u32 left = pattern.len > 1 ? hits : 0; left; left &= left - 1) {
            const u32 at = __ffs(left) - 1;
            // The comparison runs from the last byte back, since in text a distant byte says more than a
            // neighbouring one.
            u32 i = pattern.len - 1;
            if (first + at + i < len) {
                while (i > 0 && read_input(text + first + at + i) == pattern.bytes[i]) i--;
            }
            if (i > 0) hits ^= 1u << at;
        }
        return hits;
    }
};
