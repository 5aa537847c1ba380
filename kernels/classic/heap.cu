// Heap sort. In `heap_tiles`, a block loads up to TILE keys of a row into shared memory, one
// thread builds a max-heap and extracts from it, and the block writes the tile back. Launches of
// `merge_runs` then join the sorted runs in pairs.
//
// A heap entry has a key's rank in its high word and the key's place in the tile in its low word.
// No two entries tie, so the sort is stable.
//
// Parameters:
//   THREADS  Threads in a block.
//   TILE     The most keys that one block sorts.
//   PAYLOAD  What moves with each key: PAYLOAD_NONE, PAYLOAD_INDEX or PAYLOAD_VALUES.
#include "order/order.cuh"

struct Arguments {
    Pass pass;
    u64 rows, len;
    // The length of the sorted runs that `merge_runs` reads.
    u64 run;
};

// Moves `entry` down from `hole` until the first `len` entries are a heap again.
DEVICE void sift_down(u64* heap, u32 len, u32 hole, u64 entry) {
    for (u32 child = 2 * hole + 1; child < len; child = 2 * hole + 1) {
        if (child + 1 < len && heap[child + 1] > heap[child]) child++;
        if (heap[child] < entry) break;
        heap[hole] = heap[child];
        hole = child;
    }
    heap[hole] = entry;
}

KERNEL(THREADS) heap_tiles(ARGUMENTS) {
    const auto [keys, values, keys_out, values_out] = args.pass;
    __shared__ u64 heap[TILE];
    const u32 tiles = (args.len + TILE - 1) / TILE;
    const u32 col = blockIdx.x % tiles * TILE;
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
        if (PAYLOAD == PAYLOAD_INDEX) values_out[first + i] = col + from;
        if (PAYLOAD == PAYLOAD_VALUES) values_out[first + i] = values[first + from];
    }
}

// A thread takes one key, and counts by bisection the keys of the other run that go before it. In a
// tie, the key of the left run goes first.
KERNEL(THREADS) merge_runs(ARGUMENTS) {
    const auto [keys, values, keys_out, values_out] = args.pass;
    const u64 run = args.run;
    const u64 i = thread_index();
    if (i >= args.rows * args.len) return;
    const u64 col = (u32)i % (u32)args.len;
    const u64 row_start = i - col;
    const u64 own_start = col & -run;
    const u64 other_start = min(own_start ^ run, args.len);
    const bool in_right_run = col & run;
    const u32 rank = rank_of(keys[i]);
    u64 low = other_start;
    u64 high = min(other_start + run, args.len);
    while (low < high) {
        const u64 middle = (low + high) / 2;
        const u32 other_rank = rank_of(keys[row_start + middle]);
        if (other_rank < rank || (other_rank == rank && in_right_run)) low = middle + 1;
        else high = middle;
    }
    // Clearing the bit of `run` moves a key of the right run to the same place in the left one.
    const u64 at = row_start + (col & ~run) + (low - other_start);
    keys_out[at] = keys[i];
    if (HAS_PAYLOAD) values_out[at] = values[i];
}
