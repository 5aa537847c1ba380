// Heap sort. In `heap_tiles`, a workgroup loads up to TILE keys of a row into its memory, one
// thread builds a max-heap and extracts from it, and the workgroup writes the tile back.
// Dispatches of `merge_runs` then join the sorted runs in pairs.
//
// A heap entry has a key's rank in its high word and the key's place in the tile in its low word.
// No two entries tie, so the sort is stable.
//
// Parameters:
//   THREADS  Threads in a workgroup.
//   TILE     The most keys that one workgroup sorts.
//   PAYLOAD  What moves with each key: PAYLOAD_NONE, PAYLOAD_INDEX or PAYLOAD_VALUES.
# include "common/common"
# include "order/order"

const TILE = ${TILE}u;

// `run` is the length of the sorted runs that `merge_runs` reads.
struct Args { rows: u32, len: u32, run: u32 }
@bind var<uniform> args: Args;
var<workgroup> heap: array<vec2<u32>, TILE>;

// Moves `entry` down from `top` until the first `len` entries are a heap again.
fn sift_down(len: u32, top: u32, entry: vec2<u32>) {
    var hole = top;
    for (var child = 2u * hole + 1u; child < len; child = 2u * hole + 1u) {
        if child + 1u < len && less64(heap[child], heap[child + 1u]) { child++; }
        if less64(heap[child], entry) { break; }
        heap[hole] = heap[child];
        hole = child;
    }
    heap[hole] = entry;
}

@compute @workgroup_size(THREADS) fn heap_tiles(thread: Thread, group: Group) {
    let tiles = div_ceil(args.len, TILE);
    let col = number_of(group) % tiles * TILE;
    let first = number_of(group) / tiles * args.len + col;
    let len = min(args.len - col, TILE);
    for (var i = thread.id; i < len; i += THREADS) { heap[i] = vec2(i, rank_of(keys[first + i])); }
    workgroupBarrier();
    if thread.id == 0u {
        for (var parent = len / 2u; parent > 0u; parent--) { sift_down(len, parent - 1u, heap[parent - 1u]); }
        for (var last = len - 1u; last > 0u; last--) {
            let displaced = heap[last];
            heap[last] = heap[0];
            sift_down(last, 0u, displaced);
        }
    }
    workgroupBarrier();
    for (var i = thread.id; i < len; i += THREADS) {
        keys_out[first + i] = keys[first + heap[i].x];
# if PAYLOAD == PAYLOAD_INDEX
        values_out[first + i] = col + heap[i].x;
# elif PAYLOAD == PAYLOAD_VALUES
        values_out[first + i] = values[first + heap[i].x];
# endif
    }
}

// A thread takes one key, and counts by bisection the keys of the other run that go before it. In a
// tie, the key of the left run goes first.
@compute @workgroup_size(THREADS) fn merge_runs(thread: Thread, group: Group) {
    let i = index_of(thread, group);
    if i >= args.rows * args.len { return; }
    let col = i % args.len;
    let row_start = i - col;
    let own_start = col & (0u - args.run);
    let other_start = min(own_start ^ args.run, args.len);
    let in_right_run = (col & args.run) != 0u;
    let rank = rank_of(keys[i]);
    var low = other_start;
    var high = min(other_start + args.run, args.len);
    while low < high {
        let middle = (low + high) / 2u;
        let other_rank = rank_of(keys[row_start + middle]);
        if other_rank < rank || (other_rank == rank && in_right_run) {
            low = middle + 1u;
        } else {
            high = middle;
        }
    }
    // Clearing the bit of `run` moves a key of the right run to the same place in the left one.
    let at = row_start + (col & ~args.run) + (low - other_start);
    keys_out[at] = keys[i];
# if PAYLOAD != PAYLOAD_NONE
    values_out[at] = values[i];
# endif
}
