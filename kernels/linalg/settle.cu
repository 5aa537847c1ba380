// Works out in integers the elements of a correctly rounded product that are marked as open.
//
// A block looks through a span of the result, and all of its threads sum each open element. A product is cut into signed
// digits of 16 bits, which go to bins that stand 16 bits apart. Each lane has a column of bins.
//
// Parameters:
//   THREADS  Threads in a block: 64 or more.
//   SPAN     The most elements in a block's span.
#include "fold/rounding.cuh"

constexpr u32 OPEN = ~0u;
// The last bin of the largest product is the 35th, and the others take the carries.
constexpr u32 BINS = 38;
// The terms in one round, after which the bins are emptied. A bin has room for 2^15.
constexpr u32 ROUND = WARP << 14;

struct Arguments {
    // The lines of both operands are contiguous.
    u64 a_offset, a_batch_stride, a_row_stride, b_offset, b_batch_stride, b_row_stride;
    // The result has `len` elements, in matrices of `m x n`.
    u64 m, n, k, len, span;
    const u32 *a, *b;
    u32* out;
};

struct Bins {
    i32 columns[BINS][WARP];
    i64 totals[BINS];
    u32 flags;

    DEVICE void add_product(u32 x, u32 y) {
        const u32 shift = exponent(x) + exponent(y);
        // Each factor has room for a part of the shift within a bin.
        const u64 size = (u64)(significand(x) << (shift & 8)) * (significand(y) << (shift & 7));
        const i32 sign = (i32)(x ^ y) >> 31 | 1;
        #pragma unroll
        for (u32 digit = 0; digit < 4; digit++) {
            atomicAdd(&columns[shift / 16 + digit][threadIdx.x % WARP],
                      sign * (i32)(u16)(size >> 16 * digit));
        }
        if (max(exponent(x), exponent(y)) == 0xFF) atomicOr(&flags, term_of<FOLD_DOT>({x, y}).flags);
    }

    // Moves the columns of one bin to its total. Each bin starts at another column, and so in another bank.
    DEVICE void empty(u32 bin) {
        i64 total = totals[bin];
        #pragma unroll
        for (u32 turn = 0; turn < WARP; turn++) {
            total += columns[bin][(bin + turn) % WARP];
            columns[bin][(bin + turn) % WARP] = 0;
        }
        totals[bin] = total;
    }

    // The bits of the f32 nearest to the totals, which it sets to 0.
    DEVICE u32 take_nearest() {
        u32 limbs[BINS / 2];
        i64 carry = 0;
        #pragma unroll
        for (u32 bin = 0; bin < BINS; bin++) {
            carry += totals[bin];
            totals[bin] = 0;
            limbs[bin / 2] = bin % 2 ? limbs[bin / 2] | (u32)carry << 16 : (u16)carry;
            carry >>= 16;
        }
        const u32 flip = carry >> 32;
        u64 negated = flip & 1;
        Window size;
        #pragma unroll
        for (u32 i = 0; i < BINS / 2; i++) {
            negated += limbs[i] ^ flip;
            size.push(negated, i);
            negated >>= 32;
        }
        return rounded<FOLD_DOT>(size, flip, atomicExch(&flags, 0), 1);
    }
};

// Adds this thread's share of the terms from `first` to `end`.
DEVICE void add_terms(Bins& bins, const u32* x, const u32* y, u32 first, u32 end) {
    constexpr u32 IN_FLIGHT = 8;
    #pragma unroll 1
    for (u32 term = first + threadIdx.x; term < end; term += IN_FLIGHT * THREADS) {
        uint2 held[IN_FLIGHT] = {};
        #pragma unroll
        for (u32 i = 0; i < IN_FLIGHT; i++) {
            const u32 at = term + i * THREADS;
            if (at < end) held[i] = make_uint2(read_input(x + at), read_input(y + at));
        }
        #pragma unroll
        for (u32 i = 0; i < IN_FLIGHT; i++) bins.add_product(held[i].x, held[i].y);
    }
}

KERNEL(THREADS) settle(ARGUMENTS) {
    __shared__ Bins bins;
    __shared__ u16 open[SPAN];
    __shared__ u32 count;
    if (threadIdx.x == 0) count = 0;
    wait_for_previous_kernel();
    __syncthreads();
    const u64 first = blockIdx.x * args.span;
    const u32 span = min(args.span, args.len - first);
    u32 results[SPAN / THREADS];
    #pragma unroll
    for (u32 i = 0; i < SPAN / THREADS; i++) {
        const u32 place = i * THREADS + threadIdx.x;
        results[i] = place < span ? args.out[first + place] : 0;
    }
    #pragma unroll
    for (u32 i = 0; i < SPAN / THREADS; i++) {
        if (results[i] == OPEN) open[atomicAdd(&count, 1)] = i * THREADS + threadIdx.x;
    }
    __syncthreads();
    if (count == 0) return;
    for (u32 word = threadIdx.x; word < sizeof(Bins) / 4; word += THREADS) ((u32*)&bins)[word] = 0;

    #pragma unroll 1
    for (u32 turn = 0; turn < count; turn++) {
        const u64 index = first + open[turn];
        const u64 line = divide(index, args.n);
        const u64 batch = divide(line, args.m);
        const u64 row = line - batch * args.m;
        const u64 col = index - line * args.n;
        const u32* const x = args.a + args.a_offset + batch * args.a_batch_stride + row * args.a_row_stride;
        const u32* const y = args.b + args.b_offset + batch * args.b_batch_stride + col * args.b_row_stride;
        #pragma unroll 1
        for (u32 done = 0; done < (u32)args.k; done += ROUND) {
            __syncthreads();
            add_terms(bins, x, y, done, min(done + ROUND, (u32)args.k));
            __syncthreads();
            if (threadIdx.x < BINS) bins.empty(threadIdx.x);
        }
        __syncthreads();
        if (threadIdx.x == 0) args.out[index] = bins.take_nearest();
    }
}
