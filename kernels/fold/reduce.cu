// Reductions along an axis, in one launch. Each block folds one span of a group of lines; the
// last of a group's blocks to finish merges their states. With PARTIALS_ONLY it stops before
// that: the first half of a scan.
#include "fold/lines.cuh"

// A contiguous span: single elements up to a multiple of four, groups of four, and the rest.
DEVICE void take_row(const Source& source, const Share& share, Accumulator& sum) {
    const u32 head = min((u32)-share.first % 4, share.len), body = head + (share.len - head) / 4 * 4;
    const u32 step = 4 * share.lanes;
    #pragma unroll 1
    for (u32 k = share.lane; k < head; k += share.lanes) sum.take(value_at(source, share.first + k), k);
    u32 k = head + 4 * share.lane;
    #pragma unroll 1
    for (; k + (IN_FLIGHT - 1) * step < body; k += IN_FLIGHT * step) {
        Elements x[IN_FLIGHT][4];
        #pragma unroll
        for (u32 quad = 0; quad < IN_FLIGHT; quad++) load_four(source, share.first + k + quad * step, x[quad]);
        #pragma unroll
        for (u32 i = 0; i < 4 * IN_FLIGHT; i++) sum.take(value_of(source, x[i / 4][i % 4]), k + i / 4 * step + i % 4);
    }
    #pragma unroll 1
    for (; IN_FLIGHT > 1 && k < body; k += step) {
        Elements x[4];
        load_four(source, share.first + k, x);
        #pragma unroll
        for (u32 j = 0; j < 4; j++) sum.take(value_of(source, x[j]), k + j);
    }
    #pragma unroll 1
    for (k = body + share.lane; k < share.len; k += share.lanes) sum.take(value_at(source, share.first + k), k);
}

DEVICE void take_column(const Source& source, const Plan& plan, const Share& share, Accumulator& sum) {
    constexpr u32 BATCH = IN_FLIGHT * IN_FLIGHT;
    const u64 step = share.lanes * plan.inner;
    u64 at = share.first + share.lane * plan.inner;
    u32 k = share.lane;
    #pragma unroll 1
    for (; k + (BATCH - 1) * share.lanes < share.len; k += BATCH * share.lanes) {
        Elements x[BATCH];
        #pragma unroll
        for (u32 i = 0; i < BATCH; i++, at += step) x[i] = load_one(source, at);
        #pragma unroll
        for (u32 i = 0; i < BATCH; i++) sum.take(value_of(source, x[i]), k + i * share.lanes);
    }
    #pragma unroll 1
    for (; BATCH > 1 && k < share.len; k += share.lanes, at += step) sum.take(value_at(source, at), k);
}

// Whether this block is the last of its group to arrive. The ticket is left at 0 for next time.
DEVICE bool arrives_last(u32* ticket, u32 blocks) {
    __syncthreads();
    // Between the two barriers, this orders the whole block's writes before it and reads after it.
    u32 earlier = 0;
    if (threadIdx.x == 0) asm volatile("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;" : "=r"(earlier) : "l"(ticket), "r"(blocks - 1) : "memory");
    return __syncthreads_or(threadIdx.x == 0 && earlier == blocks - 1);
}

KERNEL(THREADS, RESIDENT) reduce(ARGUMENTS) {
    const auto& [plan, out, partials, tickets] = args;
    const Share share(plan);
    Accumulator sum;
    follow_previous_kernel();
    if (ROWS) take_row(source, share, sum);
    else take_column(source, plan, share, sum);
    State state = sum.state(share.start);
    merge_lanes(state, share);

    const bool leads = share.lane == 0 && share.len;
    if (plan.splits > 1) {
        if (leads) {
            #pragma unroll
            for (u32 w = 0; w < STATE_WORDS; w++) partials[partial_index(plan, share.line, share.part, w)] = state.word[w];
        }
        if (PARTIALS_ONLY || !arrives_last(&tickets[share.group], plan.splits)) return;
        state = merge_partials(plan, share, partials, plan.splits);
    }
    if (leads && !PARTIALS_ONLY) store(out, OUT_BYTES, share.line, finish(result_of(state, plan.divisor)));
}

#if FOLD == FOLD_SUM_F32
// The sum of one line, with a shorter ending. Sixteen threads add up each bin of the block, and
// add its two halves to `totals`. The last block to finish takes those, and leaves zeros.
KERNEL(THREADS, RESIDENT) sum_line(ARGUMENTS) {
    const Plan& plan = args.plan;
    u64* const totals = (u64*)args.partials;
    static_assert(THREADS == 16 * BINS, "sixteen threads a bin");
    const Share share(plan);
    // This keeps memory busy through the end of the kernel before. On an H100, `sum/2^24` takes
    // 27.3 us; with no elements ahead 28.0, and with 8192 of them 29.0.
    prefetch(source, share.first, min(share.len, 2048u));
    Accumulator sum;
    follow_previous_kernel();
    take_row(source, share, sum);
    const u32 flags = flags_of(sum.positive) | flags_of(sum.negative), bin = threadIdx.x / 16;
    if (__syncthreads_or(flags)) {
        const u32 seen = (__syncthreads_or(flags & PLUS_INFINITY) ? PLUS_INFINITY : 0)
            | (__syncthreads_or(flags & MINUS_INFINITY) ? MINUS_INFINITY : 0);
        if (threadIdx.x == 0) atomicOr(&totals[BINS + 2], seen);
    }
    i64 low = 0, high = 0;
    #pragma unroll
    for (u32 i = 0; i < 16; i++) {
        const i64 part = Accumulator::bin_of(i * 16 + threadIdx.x % 16, bin);
        low += (u32)part, high += part >> 32;
    }
    #pragma unroll
    for (u32 distance = 1; distance < 16; distance *= 2) {
        low += __shfl_xor_sync(ALL_LANES, low, distance), high += __shfl_xor_sync(ALL_LANES, high, distance);
    }
    if (threadIdx.x % 16 == 0 && low) atomicAdd(&totals[bin], low);
    if (threadIdx.x % 16 == 1 && high) atomicAdd(&totals[bin + 2], high);
    if (!arrives_last(args.tickets, gridDim.x) || threadIdx.x >= WARP) return;

    const i64 taken = threadIdx.x < BINS + 3 ? atomicExch(&totals[threadIdx.x], 0) : 0;
    State state = carried(BINS + 2, [&](u32 i) { return __shfl_sync(ALL_LANES, taken, i); });
    state.word[LIMBS] = __shfl_sync(ALL_LANES, taken, BINS + 2);
    if (threadIdx.x == 0) store(args.out, OUT_BYTES, 0, finish(result_of(state, plan.divisor)));
}
#endif
