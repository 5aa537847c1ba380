// Adds up the chunks of chunks.cu, and rounds each element that their doubts decide. The others are marked, for settle.cu.
//
// That gives an element only one block, which is slow if few are open and their lines are very long. So `decide` lists
// them, `redo_listed` sums each of their chunks again with far less doubt, and `decide_listed` has a second try.
//
// Parameters:
//   THREADS      Threads in a block.
//   MOST_LISTED  With more open elements than this, there is no second try.
#include "linalg/dot.cuh"
#include "linalg/doubt.cuh"
#include "linalg/operand.cuh"

struct Arguments {
    Operand<u32> a, b;
    // `chunks` results of `len` elements each.
    f64* sums;
    u32* doubts;
    u32* out;
    // The number of open elements, which starts at 0, and the indices of the first MOST_LISTED.
    u64* undecided;
    u32* listed;
    u64 len, k, chunk, chunks;
    // The lanes that share an element in `decide`: a power of two, up to a warp.
    u64 lanes;

    DEVICE u32 listed_count() const { return *undecided <= MOST_LISTED ? *undecided : 0; }
};

// The bits of an element, or OPEN. All lanes of the warp call it, and so many neighbours share each element.
DEVICE u32 sum_of_chunks(const Arguments& args, u32 index, u32 lanes) {
    constexpr u32 IN_FLIGHT = 8;
    Compensated<FOLD_SUM_F64> total;
    f64 doubt = 0.0;
    #pragma unroll 1
    for (u32 first = threadIdx.x % lanes; first < (u32)args.chunks; first += IN_FLIGHT * lanes) {
        f64 sums[IN_FLIGHT] = {};
        u32 doubts[IN_FLIGHT] = {};
        #pragma unroll
        for (u32 i = 0; i < IN_FLIGHT; i++) {
            const u32 chunk = first + i * lanes;
            if (chunk >= (u32)args.chunks) continue;
            sums[i] = args.sums[chunk * args.len + index];
            doubts[i] = args.doubts[chunk * args.len + index];
        }
        #pragma unroll
        for (u32 i = 0; i < IN_FLIGHT; i++) {
            total.add_term(sums[i]);
            // A high word is short by under 2^-20 of its doubt, for which that has room.
            doubt += real(join(0, doubts[i]));
        }
    }
    #pragma unroll 1
    for (u32 distance = 1; distance < lanes; distance *= 2) {
        total.merge(shuffle_xor(total, distance));
        doubt += shuffle_xor(doubt, distance);
    }

    // Finite terms cannot overflow, so a sum that is not finite is right.
    if (!isfinite(total.high)) return result((f32)total.high);
    doubt += total.bound();
    const TwoSum sum(total.high, total.low);
    if (doubt == 0.0) return nearest_f32(sum.rounded, sum.error);
    return decided(sum.rounded, __dadd_ru(doubt, fabs(sum.error)));
}

KERNEL(THREADS) decide(ARGUMENTS) {
    // Lanes past the end repeat the last element, since all of a warp must shuffle.
    const u32 index = min(divide(thread_index(), args.lanes), args.len - 1);
    wait_for_previous_kernel();
    const u32 bits = sum_of_chunks(args, index, args.lanes);
    if (thread_index() != index * args.lanes) return;
    args.out[index] = bits;
    if (bits != OPEN) return;
    const u64 place = atomicAdd(args.undecided, 1ull);
    if (place < MOST_LISTED) args.listed[place] = index;
}

// A warp takes one chunk of one element at a time. Those that run together have the same chunk, and so share its lines.
KERNEL(THREADS) redo_listed(ARGUMENTS) {
    wait_for_previous_kernel();
    const u32 count = args.listed_count();
    const u32 warps = gridDim.x * (THREADS / WARP);
    #pragma unroll 1
    for (u32 task = thread_index() / WARP; task < count * (u32)args.chunks; task += warps) {
        const u32 chunk = task / count;
        const u32 index = args.listed[task % count];
        const u32 line = index / (u32)args.b.rows;
        const u32 batch = line / (u32)args.a.rows;
        const u64 first = chunk * args.chunk;
        const u32* const x = args.a.row(batch, line % (u32)args.a.rows) + first;
        const u32* const y = args.b.row(batch, index % (u32)args.b.rows) + first;
        const Compensated<FOLD_DOT> terms = compensated_dot<WARP>(x, y, min(args.k - first, args.chunk));
        const TwoSum sum(terms.high, terms.low);
        if (threadIdx.x % WARP > 0) continue;
        args.sums[chunk * args.len + index] = sum.rounded;
        args.doubts[chunk * args.len + index] = split(bits_of(2.0 * fabs(sum.error) + terms.bound())).y;
    }
}

// A warp takes an element.
KERNEL(THREADS) decide_listed(ARGUMENTS) {
    wait_for_previous_kernel();
    const u32 place = thread_index() / WARP;
    if (place >= args.listed_count()) return;
    const u32 index = args.listed[place];
    const u32 bits = sum_of_chunks(args, index, WARP);
    if (threadIdx.x % WARP == 0) args.out[index] = bits;
}
