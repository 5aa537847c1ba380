// Where a byte pattern starts in a stretch of 32 bytes of a text. They are compared with the pattern's first byte,
// four at once. Only the bytes that match are checked against the rest.
# include "index/pattern"

// The text has `len` bytes. Where its matches are listed, there is room for `most`.
struct Args { len: u32, most: u32 }
@bind var<uniform> args: Args;
@bind var<storage, read> text: array<vec4<u32>>;

// One bit for each of 16 bytes that equals the pattern's first.
fn equal_bytes(words: vec4<u32>) -> u32 {
    let differs = words ^ vec4(pattern_byte(0u) * 0x01010101u);
    // The top bit of each byte is set where that byte of `differs` is zero.
    let zero = ~(((differs & vec4(0x7F7F7F7Fu)) + 0x7F7F7F7Fu) | differs) & vec4(0x80808080u);
    // The product gathers those four bits at the top of each word.
    let nibbles = ((zero * 0x00204081u) >> vec4(28u)) << vec4(0u, 4u, 8u, 12u);
    return nibbles.x | nibbles.y | nibbles.z | nibbles.w;
}

// One bit for each byte of the stretch from `first` on that has the pattern's first byte and room for the rest.
fn candidates(first: u32) -> u32 {
    let quad = min(first, (args.len - 1u) & ~31u) / 16u;
    let equal = equal_bytes(text[quad]) | (equal_bytes(text[quad + 1u]) << 16u);
    let starts = max(args.len + 1u - pattern.len, first) - first;
    return select(equal, equal & ((1u << (starts & 31u)) - 1u), starts < 32u);
}

fn text_byte(at: u32) -> u32 { return byte_in(text[at / 16u][at / 4u % 4u], at); }

// Those of a stretch's candidates at which the whole pattern starts.
fn matches(first: u32, tried: u32) -> u32 {
    var hits = tried;
    for (var left = select(0u, hits, pattern.len > 1u); left != 0u; left &= left - 1u) {
        let at = firstTrailingBit(left);
        // The comparison runs from the last byte back, since in text a distant byte says more than a
        // neighbouring one.
        var i = pattern.len - 1u;
        while i > 0u && text_byte(first + at + i) == pattern_byte(i) { i--; }
        if i > 0u { hits ^= 1u << at; }
    }
    return hits;
}
