// Packs one bit of each element into words. Threads read groups of four elements side by side,
// so each gathers eight nibbles of different words; they trade them through workgroup memory.
# include "common/common"
# include "common/source"

@bind var<storage, read_write> out: array<u32>;
var<workgroup> nibbles: array<u32, THREADS>;

fn nibble_at(at: u32) -> u32 {
    let bits = (four_at(select(0u, at, at < source.len)).low & vec4(1u)) << vec4(0u, 1u, 2u, 3u);
    return (bits.x | bits.y | bits.z | bits.w) & ((1u << min(max(source.len, at) - at, 4u)) - 1u);
}

@compute @workgroup_size(THREADS) fn mark(thread: Thread, group: Group) {
    let first = number_of(group) * THREADS * 32u + thread.id * 4u;
    var mine = 0u;
    for (var quad = 0u; quad < 8u; quad++) { mine |= nibble_at(first + quad * THREADS * 4u) << (4u * quad); }
    nibbles[thread.id] = mine;
    workgroupBarrier();
    var word = 0u;
    for (var i = 0u; i < 8u; i++) {
        word |= ((nibbles[thread.id * 8u % THREADS + i] >> (4u * (thread.id * 8u / THREADS))) & 0xFu) << (4u * i);
    }
    if index_of(thread, group) * 32u < source.len { out[index_of(thread, group)] = word; }
}
