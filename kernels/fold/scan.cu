// Scans along an axis. A block starts from the merged states of the spans before its own, which
// `reduce` left, and walks its span in tiles.
//
// Parameters:
//   THREADS      Threads in a block.
//   RESIDENT     The blocks that must fit on one multiprocessor.
//   FOLD         Which fold to do: one of the FOLD_ values.
//   FAST_F64     Whether the GPU is fast at f64.
#include "fold/scan_tile.cuh"

#if FOLD == FOLD_SUM_F32 && FAST_F64
#include "fold/scan_compensated.cuh"

// The exact total of a span before one of its tiles. It is brought up to date only when it is needed.
struct ExactCarry {
    Mergeable total;
    u32 tile;
};

__device__ __noinline__ void redo_tile(const Source& source, const Arguments& args, u32 tile,
                                       ExactCarry& exact) {
    const Share share(args.plan);
    Mergeable skipped = {};
    #pragma unroll 1
    for (; exact.tile < tile; exact.tile += share.lanes * ITEMS)
        add_run(source, Run(share, exact.tile), skipped);
    scan_lanes(skipped, exact.total, share);
    scan_wide(source, share, Run(share, tile), exact.total, args.out);
    exact.tile += share.lanes * ITEMS;
}

// Scans the first `len` elements of the block's span, whose lines start from `start`.
DEVICE void scan_span(const Source& source, const Arguments& args, const Share& share, u32 len,
                      Mergeable start) {
    ExactCarry exact = {start, 0};
    RunningSum carry = share.part ? running_sum_of(start) : RunningSum();
    #pragma unroll 1
    for (u32 tile = 0; tile < len; tile += share.lanes * ITEMS) {
        const Run run(share, tile);
        Terms terms;
        run.read(source, terms.values);
        terms.measure();
        RunningSum sum = terms.total();
        scan_lanes(sum, carry, share);
        if (__syncthreads_and(round_prefixes(sum, terms))) run.write(args.out, terms.values);
        else redo_tile(source, args, tile, exact);
    }
}

#else

#if FOLD == FOLD_SUM_F32
#include "fold/scan_window.cuh"
#else
DEVICE void scan_tile(const Source& source, const Share& share, const Run& run, Mergeable& carry, void* out) {
    uint2 values[ITEMS];
    run.read(source, values);
    Mergeable sum = {};
    #pragma unroll
    for (u32 i = 0; i < ITEMS; i++) sum.merge({{values[i].x, values[i].y}});
    scan_lanes(sum, carry, share);
    #pragma unroll
    for (u32 i = 0; i < ITEMS; i++) {
        sum.merge({{values[i].x, values[i].y}});
        values[i] = finish(result_of(sum, 1));
    }
    run.write(out, values);
}
#endif

// Scans the first `len` elements of the block's span, whose lines start from `carry`.
DEVICE void scan_span(const Source& source, const Arguments& args, const Share& share, u32 len,
                      Mergeable carry) {
    for (u32 tile = 0; tile < len; tile += share.lanes * ITEMS)
        scan_tile(source, share, Run(share, tile), carry, args.out);
}

#endif

KERNEL(THREADS, RESIDENT) scan(ARGUMENTS) {
    const Plan& plan = args.plan;
    const Share share(plan);
    Mergeable carry = {};
    if (share.part) {
        post(merge_partials(plan, share, args.partials, share.part));
        carry = posted<Mergeable>(share, 0);
    }
    scan_span(source, args, share, min(plan.span, plan.len - share.start), carry);
}
