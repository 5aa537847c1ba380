// A row closure, with each row in the registers of the threads that share it. The source's last axis is
// the row. The expression compiler writes `run_row`, in terms of the functions here and of the folds.
//
// Parameters:
//   THREADS  Threads in a block.
//   LANES    Threads on one row: a power of two.
//   SPACING  The distance between two of them. Unless it is 1, neighbouring threads take neighbouring rows.
//   ITEMS    The elements that a thread holds: fewer than eight, or a multiple of four up to 32.
//   QUADS    Whether a thread's elements come in groups of four neighbours. The length is a multiple of four.
//   FULL     Whether the length is LANES * ITEMS.
#include "map/row_sum.cuh"

struct Arguments {
    void* outputs[MAX_OUTPUTS];
    u64 rows;
    u64 len;
    // The distance between two elements of a row, in an output.
    u64 inner;
};

// A thread's row. One past the last row reads the last again, and stores nothing.
struct Row : Share {
    u64 number;
    bool exists;
    // The position of the row's first element in each input.
    Position starts[INPUTS];
};

template <u32 INPUT> DEVICE Items<uint2> load_items(const Source& source, const Row& row) {
    const void* data = source.inputs[INPUT].data;
    const Position start = row.starts[INPUT];
    const Position stride = source.inputs[INPUT].strides[0];
    Items<uint2> x;
    // The branch stands outside the loop, so that all loads are in flight at once.
    if (QUADS && stride == 1 && start % 4 == 0) {
        #pragma unroll
        for (u32 i = 0; i < ITEMS; i += 4) {
            uint2 run[4];
            load_run(data, input_bytes(INPUT), start + (row.holds(i) ? row.place(i) : 0), 1, true, run);
            #pragma unroll
            for (u32 j = 0; j < 4; j++) x[i + j] = run[j];
        }
    } else {
        #pragma unroll
        for (u32 i = 0; i < ITEMS; i++) {
            x[i] = load(data, input_bytes(INPUT), start + (row.holds(i) ? row.place(i) : 0) * stride);
        }
    }
    return x;
}

template <u32 OUTPUT>
DEVICE void store_items(const Arguments& args, const Row& row, const Items<u32>& low,
                        const Items<u32>& high) {
    if (!row.exists) return;
    const u64 inner = SPACING == 1 ? 1 : args.inner;
    const u64 outer = divide(row.number, inner);
    const u64 start = outer * args.len * inner + (row.number - outer * inner);
    #pragma unroll
    for (u32 i = 0; i < ITEMS; i += QUADS ? 4 : 1) {
        if (!row.holds(i)) continue;
        uint2 values[4];
        #pragma unroll
        for (u32 j = 0; j < (QUADS ? 4 : 1); j++) values[j] = make_uint2(low[i + j], high[i + j]);
        if (QUADS) store_four(args.outputs[OUTPUT], output_bytes(OUTPUT), start + row.place(i), values);
        if (!QUADS)
            store(args.outputs[OUTPUT], output_bytes(OUTPUT), start + row.place(i) * inner, values[0]);
    }
}

template <u32 OUTPUT> DEVICE void store_once(const Arguments& args, const Row& row, u32 low, u32 high) {
    if (row.exists && row.lane == 0)
        store(args.outputs[OUTPUT], output_bytes(OUTPUT), row.number, make_uint2(low, high));
}

#include "program.cuh"

KERNEL(THREADS) map_rows(ARGUMENTS) {
    const u32 in_block = SPACING == 1 ? threadIdx.x / LANES : threadIdx.x % SPACING;
    const u64 number = (u64)blockIdx.x * (THREADS / LANES) + in_block;
    Row row;
    row.lane = threadIdx.x / SPACING % LANES;
    row.len = args.len;
    row.exists = number < args.rows;
    row.number = min(number, args.rows - 1);
    locate(source, row.number, row.starts, 1);
    run_row(source, args, row);
}
