// Heap sort. In `heap_tiles`, a workgroup loads up to TILE keys of a row into its memory, one
// thread builds a max-heap and extracts from it, and the workgroup writes the tile back.
// Dispatches of `merge_runs` then join the sorted runs in pairs.
//
// A heap entry is a key's rank above its place in the tile. No two tie, so the sort is stable.
# include "common/common"
# include "order/order"

const TILE = ${TILE}u;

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
# if PAYLOAD != PAYLOAD_NONE
        values_out[first + i] = ${"col + heap[i].x" if PAYLOAD == PAYLOAD_INDEX else "values[first + heap[i].x]"};
# endif
    }
}

// Each key counts, by bisection, the keys of the other run that go before it. Ties favour the left.
@compute @workgroup_size(THREADS) fn merge_runs(thread: Thread, group: Group) {
    let i = index_of(thread, group);
    if i >= args.rows * args.len { return; }
    let col = i % args.len;
    let other = min((col & (0u - args.run)) ^ args.run, args.len);
    let rank = rank_of(keys[i]);
    var low = other;
    var high = min(other + args.run, args.len);
    while low < high {
        let middle = (low + high) / 2u;
        let theirs = rank_of(keys[i - col + middle]);
        if theirs < rank || (theirs == rank && (col & args.run) != 0u) { low = middle + 1u; } else { high = middle; }
    }
    let at = i - col + (col & ~args.run) + (low - other);
    keys_out[at] = keys[i];
# if PAYLOAD != PAYLOAD_NONE
    values_out[at] = values[i];
# endif
}
