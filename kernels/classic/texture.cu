// Byte search through a texture of four-byte texels. Each thread walks its own run of bytes and
// tests all four bytes of each texel. A match sets its own bit, so matches never compete.
//
// Parameters:
//   THREADS  Threads in a block.
#include "index/pattern.cuh"

struct Arguments {
    // The texture holds `len` bytes of the text, and matches may start in the first `starts` of them.
    cudaTextureObject_t text;
    u64 len, starts;
    // The bytes that a thread walks.
    u64 run;
    u32* marks;
    Pattern pattern;
};

DEVICE u8 byte_of(uchar4 texel, u32 offset) {
    return offset % 4 == 0 ? texel.x : offset % 4 == 1 ? texel.y : offset % 4 == 2 ? texel.z : texel.w;
}

KERNEL(THREADS) texture_scan(ARGUMENTS) {
    const auto& [text, len, starts, run, marks, pattern] = args;
    // A match must lie inside the texture.
    if (pattern.len > len) return;
    const u64 possible_starts = min(starts, len - pattern.len + 1);
    const u32 end = min(possible_starts, (thread_index() + 1) * run);
    uchar4 texel;
    for (u32 at = min((u64)end, thread_index() * run); at < end; at++) {
        if (at % 4 == 0) texel = tex1Dfetch<uchar4>(text, at / 4);
        if (byte_of(texel, at) != pattern.bytes[0]) continue;
        u32 matched = 1;
        while (matched < pattern.len) {
            const u32 next = at + matched;
            if (byte_of(tex1Dfetch<uchar4>(text, next / 4), next) != pattern.bytes[matched]) break;
            matched++;
        }
        if (matched == pattern.len) atomicOr(&marks[at / 32], 1u << at % 32);
    }
}
