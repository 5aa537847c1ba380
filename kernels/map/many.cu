// Elementwise work with several outputs. A thread takes four elements.
//
// Parameters:
//   THREADS  Threads in a block.
#include "common/source.cuh"

struct Arguments {
    void* outputs[MAX_OUTPUTS];
};

KERNEL(THREADS) map_many(ARGUMENTS) {
    const u64 first = 4 * thread_index();
    if (first + 4 > source.len) {
        #pragma unroll 1
        for (u64 at = first; at < source.len; at++) {
            const Results results = run_steps(source, load_one(source, at));
            #pragma unroll
            for (u32 o = 0; o < OUTPUTS; o++) store(args.outputs[o], output_bytes(o), at, results.output(o));
        }
        return;
    }
    Elements x[4];
    load_four(source, first, x);
    Results results[4];
    #pragma unroll
    for (u32 j = 0; j < 4; j++) results[j] = run_steps(source, x[j]);
    #pragma unroll
    for (u32 o = 0; o < OUTPUTS; o++) {
        uint2 values[4];
        #pragma unroll
        for (u32 j = 0; j < 4; j++) values[j] = results[j].output(o);
        store_four(args.outputs[o], output_bytes(o), first, values);
    }
}
