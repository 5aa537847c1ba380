// Byte search through a texture of four-byte texels, row after row. Each thread walks its own run
// of bytes and tests all four bytes of each texel. A match sets its own bit, so matches never compete.
# include "common/common"
# include "index/pattern"

// The texture holds `len` bytes from byte `first` on, and matches may start in `starts` of them.
struct Args { first: u32, len: u32, starts: u32, run: u32 }
@bind var<uniform> args: Args;
@bind var<storage, read_write> marks: array<atomic<u32>>;
@bind var text: texture_2d<u32>;

fn texel_at(at: u32) -> vec4<u32> { return textureLoad(text, vec2(at / 4u % ${WIDTH}u, at / 4u / ${WIDTH}u), 0); }

@compute @workgroup_size(THREADS) fn texture_scan(thread: Thread, group: Group) {
    let end = min(args.starts, (index_of(thread, group) + 1u) * args.run);
    var texel: vec4<u32>;
    for (var at = index_of(thread, group) * args.run; at < end && at + pattern.len <= args.len; at++) {
        if at % 4u == 0u { texel = texel_at(at); }
        if texel[at % 4u] != pattern_byte(0u) { continue; }
        var i = 1u;
        while i < pattern.len && texel_at(at + i)[(at + i) % 4u] == pattern_byte(i) { i++; }
        if i == pattern.len { atomicOr(&marks[(args.first + at) / 32u], 1u << (at % 32u)); }
    }
}
