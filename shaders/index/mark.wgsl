// Packs one bit of each element into words. Threads read groups of four elements side by side,
// so each gathers eight nibbles of different words. They then trade those through workgroup memory.
//
// Parameters:
//   THREADS  Threads in a workgroup.
# include "common/common"
# include "common/source"

@bind var<storage, read_write> out: array<u32>;
var<workgroup> nibbles: array<u32, THREADS>;

// The bits of the four elements from `at` on. Those past the end are 0.
fn nibble_at(at: u32) -> u32 {
    let four = four_at(select(0u, at, at < source.len));
    let bits = (four.low & vec4(1u)) << vec4(0u, 1u, 2u, 3u);
    let existing = min(max(source.len, at) - at, 4u);
    return (bits.x | bits.y | bits.z | bits.w) & ((1u << existing) - 1u);
}

@compute @workgroup_size(THREADS) fn mark(thread: Thread, group: Group) {
    let first = number_of(group) * THREADS * 32u + thread.id * 4u;
    var mine = 0u;
    for (var quad = 0u; quad < 8u; quad++) { mine |= nibble_at(first + quad * THREADS * 4u) << (4u * quad); }
    nibbles[thread.id] = mine;
    workgroupBarrier();

    // This thread's word is the same nibble of eight neighbouring threads.
    let quad = thread.id * 8u / THREADS;
    let first_thread = thread.id * 8u % THREADS;
    var word = 0u;
    for (var i = 0u; i < 8u; i++) {
        let nibble = (nibbles[first_thread + i] >> (4u * quad)) & 0xFu;
        word |= nibble << (4u * i);
    }
    if index_of(thread, group) * 32u < source.len { out[index_of(thread, group)] = word; }
}
