// Heap sort. In `heap_tiles`, a block loads up to TILE keys of a row into shared memory, one
// thread builds a max-heap and extracts from it, and the block writes the tile back. Launches of
// `merge_runs` then join the sorted runs in pairs.
//
// A heap entry is a key's rank above its place in the tile. No two tie, so the sort is stable.
#include "order/order.cuh"

struct Arguments {
    Pass pass;
    u64 rows, len;
    // The length of the sorted runs that `merge_runs` reads.
    u64 run;
};

// Moves `entry` down from `hole` until the first `len` entries are a heap again.
DEVICE void sift_down(u64* heap, u32 len, u32 hole, u64 entry) {
    for (u32 child = 2 * hole + 1; child < len; hole = child, child = 2 * hole + 1) {
        if (child + 1 < len && heap[child + 1] > heap[child]) child++;
        if (heap[child] < entry) break;
        heap[hole] = heap[child];
    }
    heap[hole] = entry;
}

KERNEL(THREADS) heap_tiles(ARGUMENTS) {
    const auto [keys, values, keys_out, values_out] = args.pass;
    __shared__ u64 heap[TILE];
    const u32 tiles = (args.len + TILE - 1) / TILE, col = blockIdx.x % tiles * TILE;
    const u64 first = blockIdx.x / tiles * args.len + col;
    const u32 len = min(args.len - col, (u64)TILE);
    for (u32 i = threadIdx.x; i < len; i += THREADS) heap[i] = join(i, rank_of(keys[first + i]));
    __syncthreads();

    if (threadIdx.x == 0) {
        for (u32 parent = len / 2; parent-- > 0;) sift_down(heap, len, parent, heap[parent]);
        for (u32 last = len - 1; last > 0; last--) {
            const u64 displaced = heap[last];
            heap[last] = heap[0];
            sift_down(heap, last, 0, displaced);
        }
    }
    __syncthreads();

    for (u32 i = threadIdx.x; i < len; i += THREADS) {
        const u32 from = heap[i];
        keys_out[first + i] = keys[first + from];
        if (HAS_PAYLOAD) values_out[first + i] = PAYLOAD == PAYLOAD_INDEX ? col + from : values[first + from];
    }
}

// Each key counts, by bisection, the keys of the other run that go before it. Ties favour the left.
KERNEL(THREADS) merge_runs(ARGUMENTS) {
    const auto [keys, values, keys_out, values_out] = args.pass;
    const u64 run = args.run, i = thread_index();
    if (i >= args.rows * args.len) return;
    const u64 col = (u32)i % (u32)args.len, row_start = i - col, other = min((col & -run) ^ run, args.len);
    const bool right = col & run;
    const u32 rank = rank_of(keys[i]);
    u64 low = other, high = min(other + run, args.len);
    while (low < high) {
        const u64 middle = (low + high) / 2;
        const u32 theirs = rank_of(keys[row_start + middle]);
        if (theirs < rank || (theirs == rank && right)) low = middle + 1;
        else high = middle;
    }
    const u64 at = row_start + (col & ~run) + (low - other);
    keys_out[at] = keys[i];
    if (HAS_PAYLOAD) values_out[at] = values[i];
}
