// Byte search through a texture of four-byte texels, row after row. Each thread walks its own run
// of bytes and tests all four bytes of each texel. A match sets its own bit, so matches never compete.
//
// Parameters:
//   THREADS  Threads in a workgroup.
//   WIDTH    The texels in a row of the texture.
# include "common/common"
# include "index/pattern"

// The texture holds `len` bytes from byte `first` on, and matches may start in `starts` of them. A
// thread walks `run` bytes.
struct Args { first: u32, len: u32, starts: u32, run: u32 }
@bind var<uniform> args: Args;
@bind var<storage, read_write> marks: array<atomic<u32>>;
@bind var text: texture_2d<u32>;

// The texel that holds byte `at`.
fn texel_at(at: u32) -> vec4<u32> {
    let texel = at / 4u;
    return textureLoad(text, vec2(texel % ${WIDTH}u, texel / ${WIDTH}u), 0);
}

@compute @workgroup_size(THREADS) fn texture_scan(thread: Thread, group: Group) {
    let end = min(args.starts, (index_of(thread, group) + 1u) * args.run);
    var texel: vec4<u32>;
    for (var at = index_of(thread, group) * args.run; at < end && at + pattern.len <= args.len; at++) {
        if at % 4u == 0u { texel = texel_at(at); }
        if texel[at % 4u] != pattern_byte(0u) { continue; }
        var matched = 1u;
        while matched < pattern.len && texel_at(at + matched)[(at + matched) % 4u] == pattern_byte(matched) {
            matched++;
        }
        if matched == pattern.len { atomicOr(&marks[(args.first + at) / 32u], 1u << (at % 32u)); }
    }
}
