// The bytes that are searched for.
//
// Parameters:
//   MAX_PATTERN  The most bytes that a pattern may have.

struct Pattern { len: u32, @align(16) words: array<vec4<u32>, ${MAX_PATTERN // 16}> }
@bind var<uniform> pattern: Pattern;

fn byte_in(word: u32, at: u32) -> u32 { return (word >> (8u * (at % 4u))) & 0xFFu; }
fn pattern_byte(i: u32) -> u32 { return byte_in(pattern.words[i / 16u][i / 4u % 4u], i); }
