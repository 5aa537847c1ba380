// The exact running sum of one long line of f32s, in a single pass, for GPUs that are fast at f64.
//
// A block keeps its span in shared memory, and a thread takes RUNS consecutive runs of it. The total that a block
// publishes is a long integer, so every span starts from its exact prefix, and one that has an undecided element is
// redone at full width by its own block.
//
// Parameters:
//   THREADS   Threads in a block, which are all lanes of the line.
//   RESIDENT  The blocks that must fit on one multiprocessor.
//   RUNS      The runs of ITEMS elements that a thread takes.
//
// The `partials` of its arguments are the statuses of the spans, and the `tickets` count the spans taken. All
// start at 0. A result has four bytes.
#include "common/look_back.cuh"
#include "fold/scan_compensated.cuh"

constexpr u32 OWN_QUADS = RUNS * ITEMS / 4;
constexpr u32 SPAN = THREADS * RUNS * ITEMS;

// A spare group after each thread's own keeps the threads out of each other's banks.
DEVICE uint4& quad_at(uint4* quads, u32 number) { return quads[number + number / OWN_QUADS]; }
DEVICE uint4& own_quad(uint4* quads, u32 number) { return quads[threadIdx.x * (OWN_QUADS + 1) + number]; }

// Elements past the end are 0.
DEVICE void read_span(const Source& source, u64 first, uint4* quads) {
    if (first + SPAN > source.len) {
        #pragma unroll 4
        for (u32 i = threadIdx.x; i < SPAN; i += THREADS) {
            ((u32*)&quad_at(quads, i / 4))[i % 4] =
                first + i < source.len ? value_at(source, first + i).x : 0;
        }
        return;
    }
    constexpr u32 BATCH = INPUT_WORDS == 1 ? OWN_QUADS : RUNS;
    #pragma unroll 1
    for (u32 done = threadIdx.x; done < SPAN / 4; done += BATCH * THREADS) {
        Elements x[BATCH][4];
        #pragma unroll
        for (u32 i = 0; i < BATCH; i++) load_four(source, first + 4 * (done + i * THREADS), x[i]);
        #pragma unroll
        for (u32 i = 0; i < BATCH; i++) {
            const auto value = [&](u32 j) { return value_of(source, x[i][j]).x; };
            quad_at(quads, done + i * THREADS) = make_uint4(value(0), value(1), value(2), value(3));
        }
    }
}

DEVICE void write_span(u32* out, u32 len, uint4* quads) {
    #pragma unroll
    for (u32 i = 0; i < OWN_QUADS; i++) {
        const u32 number = i * THREADS + threadIdx.x;
        if (4 * number + 4 <= len) ((uint4*)out)[number] = quad_at(quads, number);
    }
    const u32 last = len / 4 * 4 + threadIdx.x;
    if (last < len) out[last] = ((u32*)&quad_at(quads, last / 4))[last % 4];
}

DEVICE void read_run(uint4* quads, u32 run, Terms& terms) {
    #pragma unroll
    for (u32 i = 0; i < ITEMS; i += 4) {
        const uint4 quad = own_quad(quads, (run * ITEMS + i) / 4);
        const u32 words[4] = {quad.x, quad.y, quad.z, quad.w};
        #pragma unroll
        for (u32 j = 0; j < 4; j++) terms.values[i + j] = make_uint2(words[j], 0);
    }
}

DEVICE void write_run(uint4* quads, u32 run, const Terms& terms) {
    #pragma unroll
    for (u32 i = 0; i < ITEMS; i += 4) {
        const uint2* const x = terms.values + i;
        own_quad(quads, (run * ITEMS + i) / 4) = make_uint4(x[0].x, x[1].x, x[2].x, x[3].x);
    }
}

// The long integer of a finite f64 that is a sum of f32s.
DEVICE State state_of_sum(f64 sum) {
    const Term term = term_of<FOLD_SUM_F64>(split(bits_of(sum)));
    // An f64's unit is 2^-1075 and a state's 2^-150, below which the sum has no bits.
    const i32 shift = term.shift - (1075 - 150);
    const i64 size = term.size >> min(max(-shift, 0), 63);
    return shifted(term.negative ? -size : size, max(shift, 0), 0);
}

DEVICE Share share_of(const Arguments& args, u32 part) {
    Share share(args.plan);
    share.move_to(args.plan, part);
    return share;
}

// The exact total of a span whose compensated sum may have lost something.
__device__ __noinline__ Mergeable wide_total(const Source& source, const Arguments& args, u32 part) {
    const Share share = share_of(args, part);
    Mergeable own = {};
    Mergeable total = {};
    #pragma unroll 1
    for (u32 tile = 0; tile < SPAN; tile += THREADS * ITEMS) add_run(source, Run(share, tile), own);
    scan_lanes(own, total, share);
    return total;
}

__device__ __noinline__ void redo_span(const Source& source, const Arguments& args, u32 part,
                                       Mergeable carry) {
    const Share share = share_of(args, part);
    #pragma unroll 1
    for (u32 tile = 0; tile < SPAN; tile += THREADS * ITEMS)
        scan_wide(source, share, Run(share, tile), carry, args.out);
}

KERNEL(THREADS, RESIDENT) scan_floats(ARGUMENTS) {
    extern __shared__ uint4 quads[];
    __shared__ Mergeable exact_start;
    __shared__ u32 start[Words<RunningSum>::COUNT];
    // Some block takes the span with this block's index at about this time.
    const u64 near = (u64)blockIdx.x * SPAN;
    prefetch(source, near, min(source.len - near, (u64)SPAN));
    const u32 part = draw_ticket(args.tickets);
    const u64 first = (u64)part * SPAN;
    read_span(source, first, quads);
    __syncthreads();

    RunningSum totals[RUNS];
    f32 sizes[RUNS];
    RunningSum sum;
    #pragma unroll
    for (u32 run = 0; run < RUNS; run++) {
        Terms terms;
        read_run(quads, run, terms);
        terms.measure();
        sizes[run] = terms.sizes;
        totals[run] = terms.total();
        sum.merge(totals[run]);
    }
    RunningSum total;
    scan_lanes(sum, total, share_of(args, part));

    // Every thread has the same total, so all take the same branch.
    Mergeable exact_total = {};
    if (total.bound() != 0.0 || !(fabs(total.high) < 0x1p200)) {
        exact_total = wide_total(source, args, part);
    } else if (threadIdx.x < WARP) {
        exact_total.merge(state_of_sum(total.high));
        exact_total.merge(state_of_sum(total.low));
    }
    if (threadIdx.x < WARP) {
        const Mergeable before = look_back((u64*)args.partials, part, exact_total);
        const Words<RunningSum> words(running_sum_of(before));
        if (threadIdx.x == 0) {
            exact_start = before;
            memcpy(start, words.word, sizeof(start));
        }
    }
    __syncthreads();

    sum.merge(Words<RunningSum>::gather([&](u32 w) { return start[w]; }));
    bool is_decided = true;
    #pragma unroll
    for (u32 run = 0; run < RUNS; run++) {
        Terms terms;
        read_run(quads, run, terms);
        terms.sizes = sizes[run];
        terms.least = totals[run].least;
        is_decided &= round_prefixes(sum, terms);
        write_run(quads, run, terms);
        sum.merge(totals[run]);
    }
    if (__syncthreads_and(is_decided))
        write_span((u32*)args.out + first, min(source.len - first, (u64)SPAN), quads);
    else redo_span(source, args, part, exact_start);
}
