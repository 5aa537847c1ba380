// Lists where a byte pattern starts, in a single pass, as far as there is room. A workgroup finds the matches in its
// tile, and looks back for the number of those before it.
//
// Parameters:
//   THREADS    Threads in a workgroup: 256.
//   STRETCHES  The stretches of 32 bytes that a thread takes.
# set FOURS, WORDS, MAXIMUM = false, 1, false
# include "common/common"
# include "index/matches"
# include "common/store"
# include "common/look_back"

@bind var<storage, read_write> count: vec2<u32>;

const STRETCHES = ${STRETCHES}u;
const TILE = THREADS * STRETCHES * 32u;

// Threads read stretches in turn. This is the first byte of a thread's stretch `i`.
fn first_of(thread: u32, tile: u32, i: u32) -> u32 { return tile * TILE + 32u * (i * THREADS + thread); }

fn part_of_tile(thread: u32, tile: u32) -> u32 {
    var part = 0u;
    for (var i = 0u; i < STRETCHES; i++) {
        let first = first_of(thread, tile, i);
        part += countOneBits(matches(first, candidates(first)));
    }
    return part;
}

// The matches of each stretch. Spare places keep the threads out of each other's banks.
var<workgroup> hits: array<array<u32, STRETCHES + 1u>, THREADS>;

@compute @workgroup_size(THREADS) fn find_few(thread: Thread, group: Group) {
    let t = thread.id;
    let tile = draw_ticket(t, 0u);
# for i in range(STRETCHES)
    let tried${i} = candidates(first_of(t, tile, ${i}u));
# endfor
# for i in range(STRETCHES)
    hits[(${i}u * THREADS + t) / STRETCHES][t % STRETCHES] = matches(first_of(t, tile, ${i}u), tried${i});
# endfor
    workgroupBarrier();

    // From here on, a thread has consecutive stretches.
    var part = 0u;
    var has_hits = 0u;
# for i in range(STRETCHES)
    part += countOneBits(hits[t][${i}]);
    has_hits |= u32(hits[t][${i}] != 0u) << ${i}u;
# endfor
    var place = prefix_of(t, tile, part);
    if t == LEADER && args.len - tile * TILE <= TILE { count = vec2(place + part, 0u); }
    for (; has_hits != 0u; has_hits &= has_hits - 1u) {
        let i = firstTrailingBit(has_hits);
        let first = tile * TILE + 32u * (t * STRETCHES + i);
        for (var left = hits[t][i]; left != 0u && place < args.most; left &= left - 1u) {
            store(place, vec2(first + firstTrailingBit(left), 0u));
            place++;
        }
    }
}
