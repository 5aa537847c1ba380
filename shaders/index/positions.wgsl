// Lists the set bits of packed words. A workgroup takes one tile and a thread one word of it. The
// workgroup knows from `ends` where the tile's results start.
//
// Parameters:
//   THREADS  Threads in a workgroup: 256.
# set FOURS, WORDS, MAXIMUM = false, 1, false
# include "common/common"
# include "common/block_sum"

// `bits` has `words` words, and `out` has room for `count` positions.
struct Args { words: u32, count: u32 }
@bind var<uniform> args: Args;
@bind var<storage, read> bits: array<u32>;
// For each tile, the number of set bits up to its end.
@bind var<storage, read> ends: array<vec2<u32>>;
# include "common/store"
// Each word, and the number of set bits before it.
var<workgroup> listed: array<vec2<u32>, THREADS>;

fn put(place: u32, position: u32) {
    if place < args.count { store(place, vec2(position, 0u)); }
}

@compute @workgroup_size(THREADS) fn positions(thread: Thread, group: Group) {
    let tile = number_of(group);
    let start = select(0u, ends[max(tile, 1u) - 1u].x, tile > 0u);
    let in_tile = ends[tile].x - start;
    if in_tile == 0u { return; }
    let word_index = index_of(thread, group);
    var word = select(0u, bits[min(word_index, args.words - 1u)], word_index < args.words);
    var place = start + exclusive_sum(thread.id, countOneBits(word));

    // With few bits set, each thread lists its own. With many, 32 threads take a word together and each
    // takes one bit, so that they write neighbouring places.
    if in_tile <= 3u * THREADS {
        for (; word != 0u; word &= word - 1u) {
            put(place, word_index * 32u + firstTrailingBit(word));
            place++;
        }
        return;
    }
    listed[thread.id] = vec2(word, place);
    workgroupBarrier();
    let bit = 1u << (thread.id % 32u);
    for (var turn = 0u; turn < 32u; turn++) {
        let owner = thread.id / 32u * 32u + turn;
        let theirs = listed[owner];
        if (theirs.x & bit) != 0u {
            let their_place = theirs.y + countOneBits(theirs.x & (bit - 1u));
            let position = (tile * THREADS + owner) * 32u + thread.id % 32u;
            put(their_place, position);
        }
    }
}
