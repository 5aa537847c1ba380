// Marks where a byte pattern starts. A thread reads 32 bytes, 16 at a time, and compares them with
// the pattern's first byte, four at once. Only the bytes that match are checked against the rest.
//
// Parameters:
//   THREADS  Threads in a block.
#include "index/pattern.cuh"

struct Arguments {
    const u8* text;
    u64 len;
    // A bit for each byte of the text.
    u32* out;
    Pattern pattern;
};

// One bit for each byte of `word` that equals the byte repeated in `wanted`.
DEVICE u32 equal_bytes(u32 word, u32 wanted) {
    const u32 differs = word ^ wanted;
    // The top bit of each byte is set where that byte of `differs` is zero.
    const u32 zero = ~(((differs & 0x7F7F7F7F) + 0x7F7F7F7F) | differs) & 0x80808080;
    // The product gathers those four bits at the top of the word.
    return zero * 0x00204081 >> 28;
}

KERNEL(THREADS) find(ARGUMENTS) {
    const Pattern& pattern = args.pattern;
    const u64 len = args.len;
    const u64 first = thread_index() * 32;
    if (first >= len) return;
    const u8* const text = args.text + first;
    u32 hits = 0;
    if (first + 32 <= len) {
        const uint4 a = read_input((const uint4*)text);
        const uint4 b = read_input((const uint4*)text + 1);
        const u32 words[8] = {a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w};
        #pragma unroll
        for (u32 i = 0; i < 8; i++) hits |= equal_bytes(words[i], pattern.bytes[0] * 0x01010101u) << 4 * i;
    } else {
        for (u32 i = 0; first + i < len; i++) hits |= (u32)(text[i] == pattern.bytes[0]) << i;
    }
    for (u32 left = pattern.len > 1 ? hits : 0; left; left &= left - 1) {
        const u32 at = __ffs(left) - 1;
        // The comparison runs from the last byte back, since in text a distant byte says more than a
        // neighbouring one.
        u32 i = pattern.len - 1;
        if (first + at + i < len) {
            while (i > 0 && read_input(text + at + i) == pattern.bytes[i]) i--;
        }
        if (i > 0) hits ^= 1u << at;
    }
    args.out[thread_index()] = hits;
}
