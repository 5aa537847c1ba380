// Reductions along an axis, in one launch. Each block folds one span of a group of lines; the
// last of a group's blocks to finish merges their states.
//
// Parameters:
//   THREADS        Threads in a block.
//   RESIDENT       The blocks that must fit on one multiprocessor.
//   FOLD           Which fold to do: one of the FOLD_ values.
//   STATE_WORDS    The 32-bit words in a State.
//   PARTIALS_ONLY  Whether to stop once each span's state is stored, as the first half of a scan.
//   OUT_BYTES      The size of a result: 1, 4 or 8.
#include "fold/lines.cuh"

DEVICE void take_span(const Source& source, const Share& share, Accumulator& sum) {
    share.each(source, [&](const Elements& x, u32 place) { sum.take(value_of(source, x), place); });
}

// Whether this block is the last of its group to arrive. The ticket is left at 0 for next time.
DEVICE bool arrives_last(u32* ticket, u32 blocks) {
    __syncthreads();
    // As it stands between two barriers, the atomic comes after all of the block's earlier writes and
    // before all of its later reads.
    u32 earlier = 0;
    if (threadIdx.x == 0) {
        asm volatile("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;"
                     : "=r"(earlier)
                     : "l"(ticket), "r"(blocks - 1)
                     : "memory");
    }
    return __syncthreads_or(threadIdx.x == 0 && earlier == blocks - 1);
}

KERNEL(THREADS, RESIDENT) reduce(ARGUMENTS) {
    const auto& [plan, divisor, out, partials, tickets] = args;
    const Share share(plan);
    Accumulator sum;
    wait_for_previous_kernel();
    take_span(source, share, sum);
    State state = sum.state(share.start);
    merge_lanes(state, share);

    const bool leads = share.leads();
    if (plan.splits > 1) {
        if (leads) {
            #pragma unroll
            for (u32 w = 0; w < STATE_WORDS; w++) {
                partials[partial_index(plan, share, share.part, w)] = state.word[w];
            }
        }
        if (PARTIALS_ONLY || !arrives_last(&tickets[share.group], plan.splits)) return;
        state = merge_partials(plan, share, partials, plan.splits);
    }
    if (leads && !PARTIALS_ONLY) store(out, OUT_BYTES, share.line, finish(result_of(state, divisor)));
}

#if FOLD == FOLD_SUM_F32
// The sum of one line, which ends sooner than `reduce` would. Sixteen threads add up each bin of the
// block, and add its two halves to `totals`. The last block to finish takes those, and leaves zeros.
// `totals` has BINS + 2 sums, and then the flags.
KERNEL(THREADS, RESIDENT) sum_line(ARGUMENTS) {
    const Plan& plan = args.plan;
    u64* const totals = (u64*)args.partials;
    static_assert(THREADS == 16 * BINS, "sixteen threads a bin");
    const Share share(plan);
    // This keeps memory busy while the previous kernel ends. On an H100, `sum/2^24` takes 27.3 us. It
    // takes 28.0 with no elements prefetched, and 29.0 with 8192 of them.
    prefetch(source, share.first, min(share.len, 2048u));
    Accumulator sum;
    wait_for_previous_kernel();
    take_span(source, share, sum);
    const u32 flags = flags_of(sum.positive) | flags_of(sum.negative);
    const u32 bin = threadIdx.x / 16;
    if (__syncthreads_or(flags)) {
        const u32 plus = __syncthreads_or(flags & PLUS_INFINITY) ? PLUS_INFINITY : 0;
        const u32 minus = __syncthreads_or(flags & MINUS_INFINITY) ? MINUS_INFINITY : 0;
        const u32 seen = plus | minus;
        if (threadIdx.x == 0) atomicOr(&totals[BINS + 2], seen);
    }
    i64 low = 0;
    i64 high = 0;
    #pragma unroll
    for (u32 i = 0; i < 16; i++) {
        const i64 part = Accumulator::bin_of(i * 16 + threadIdx.x % 16, bin);
        low += (u32)part;
        high += part >> 32;
    }
    #pragma unroll
    for (u32 distance = 1; distance < 16; distance *= 2) {
        low += __shfl_xor_sync(ALL_LANES, low, distance);
        high += __shfl_xor_sync(ALL_LANES, high, distance);
    }
    // Bins lie 16 bits apart, so the high half belongs two bins up.
    if (threadIdx.x % 16 == 0 && low) atomicAdd(&totals[bin], low);
    if (threadIdx.x % 16 == 1 && high) atomicAdd(&totals[bin + 2], high);
    if (!arrives_last(args.tickets, gridDim.x) || threadIdx.x >= WARP) return;

    const i64 taken = threadIdx.x < BINS + 3 ? atomicExch(&totals[threadIdx.x], 0) : 0;
    State state = carried(BINS + 2, [&](u32 i) { return __shfl_sync(ALL_LANES, taken, i); });
    state.word[LIMBS] = __shfl_sync(ALL_LANES, taken, BINS + 2);
    if (threadIdx.x == 0) store(args.out, OUT_BYTES, 0, finish(result_of(state, args.divisor)));
}
#endif
