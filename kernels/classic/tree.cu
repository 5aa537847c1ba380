// Tree argmax. `pair_up` pairs each key with its index. In each launch of `halve`, a block takes
// two pairs for each thread, halves them in shared memory, and writes the best one.
//
// Keys are unsigned ranks in which NaN is highest. A tie goes to the lower index, and padding has
// the lowest key and the highest index, so it never wins.
//
// Parameters:
//   THREADS    Threads in a block.
//   OUT_BYTES  The size of a result: 1, 4 or 8.
#include "common/source.cuh"

struct Arguments {
    // The `len` pairs that `halve` reads.
    const u32* keys;
    const u64* indices;
    u64 len;
    // Where either entry point writes its pairs.
    u32* keys_out;
    u64* indices_out;
    void* out;
};

struct Pair {
    u32 key;
    u64 index;
};

DEVICE Pair better(Pair a, Pair b) { return b.key > a.key || (b.key == a.key && b.index < a.index) ? b : a; }

KERNEL(THREADS) pair_up(ARGUMENTS) {
    const u64 i = thread_index();
    if (i >= source.len) return;
    args.keys_out[i] = value_at(source, i).x;
    args.indices_out[i] = i;
}

// The launch with one block also stores the result.
KERNEL(THREADS) halve(ARGUMENTS) {
    __shared__ Pair pairs[THREADS];
    const auto pair_at = [&](u64 i) {
        return i < args.len ? Pair{args.keys[i], args.indices[i]} : Pair{0, ~0ull};
    };
    const u32 t = threadIdx.x;
    const u64 first = (u64)blockIdx.x * 2 * THREADS + t;
    pairs[t] = better(pair_at(first), pair_at(first + THREADS));
    __syncthreads();
    for (u32 half = THREADS / 2; half > 0; half /= 2) {
        if (t < half) pairs[t] = better(pairs[t], pairs[t + half]);
        __syncthreads();
    }
    if (t > 0) return;
    args.keys_out[blockIdx.x] = pairs[0].key;
    args.indices_out[blockIdx.x] = pairs[0].index;
    if (gridDim.x == 1) store(args.out, OUT_BYTES, 0, finish(pairs[0].index));
}
