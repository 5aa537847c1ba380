// Marks where a byte pattern starts. A thread reads 32 bytes, 16 at a time, and compares them with
// the pattern's first byte, four at once. Only the bytes that match are checked against the rest.
//
// Parameters:
//   THREADS  Threads in a workgroup.
# include "common/common"
# include "index/pattern"

@bind var<uniform> len: u32;
@bind var<storage, read> text: array<vec4<u32>>;
@bind var<storage, read_write> out: array<u32>;

// One bit for each of 16 bytes that equals the pattern's first.
fn candidates(words: vec4<u32>) -> u32 {
    let differs = words ^ vec4(pattern_byte(0u) * 0x01010101u);
    // The top bit of each byte is set where that byte of `differs` is zero.
    let zero = ~(((differs & vec4(0x7F7F7F7Fu)) + 0x7F7F7F7Fu) | differs) & vec4(0x80808080u);
    // The product gathers those four bits at the top of each word.
    let nibbles = ((zero * 0x00204081u) >> vec4(28u)) << vec4(0u, 4u, 8u, 12u);
    return nibbles.x | nibbles.y | nibbles.z | nibbles.w;
}

fn text_byte(at: u32) -> u32 { return byte_in(text[at / 16u][at / 4u % 4u], at); }

@compute @workgroup_size(THREADS) fn find(thread: Thread, group: Group) {
    let first = index_of(thread, group) * 32u;
    if first >= len { return; }
    var hits = candidates(text[first / 16u]) | (candidates(text[first / 16u + 1u]) << 16u);
    // A match can start only where the whole pattern fits in the text.
    let starts = max(len + 1u - pattern.len, first) - first;
    if starts < 32u { hits &= (1u << starts) - 1u; }
    for (var left = select(0u, hits, pattern.len > 1u); left != 0u; left &= left - 1u) {
        let at = firstTrailingBit(left);
        // The comparison runs from the last byte back, since in text a distant byte says more than a
        // neighbouring one.
        var i = pattern.len - 1u;
        while i > 0u && text_byte(first + at + i) == pattern_byte(i) { i--; }
        if i > 0u { hits ^= 1u << at; }
    }
    out[index_of(thread, group)] = hits;
}
