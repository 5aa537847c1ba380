// Works out in integers the elements of a correctly rounded product that are marked as open.
//
// A block looks through a span of the result, and all of its threads sum each open element. A product is cut into signed
// digits of 16 bits, which go to bins that stand 16 bits apart. Each lane has a column of bins.
//
// Parameters:
//   THREADS       Threads in a block: 64 or more.
//   SPAN          The most elements in a block's span.
//   F64_LANES     So many lanes first try each open element as a compensated sum: 0, or a power of two up to a warp.
//   TRIED_BY_ALL  Whether all threads of the block do that instead.
#include "fold/rounding.cuh"
#include "linalg/dot.cuh"

constexpr u32 OPEN = ~0u;
// No span has this place.
constexpr u16 SETTLED = 0xFFFF;
constexpr u32 LANES = F64_LANES > 0 ? F64_LANES : 1;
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

    // The lines whose product is the element with this index.
    DEVICE void find_lines(u64 index, const u32*& x, const u32*& y) const {
        const u64 line = divide(index, n);
        const u64 batch = divide(line, m);
        x = a + a_offset + batch * a_batch_stride + (line - batch * m) * a_row_stride;
        y = b + b_offset + batch * b_batch_stride + (index - line * n) * b_row_stride;
    }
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

// The terms that this thread's warp has of an element that TEAM threads share. All lanes of the warp call it.
template <u32 TEAM> DEVICE Compensated<FOLD_DOT> compensated_sum(const Arguments& args, u64 index) {
    const u32 *x, *y;
    args.find_lines(index, x, y);
    return compensated_dot<TEAM>(x, y, args.k);
}

// Tries an element with all threads, which must all call it. It says whether that has decided it.
DEVICE bool try_together(const Arguments& args, u64 index) {
    typedef Compensated<FOLD_DOT> Sum;
    __shared__ u32 of_warps[THREADS / WARP][Words<Sum>::COUNT];
    const Words<Sum> own(compensated_sum<THREADS>(args, index));
    if (threadIdx.x % WARP == 0) memcpy(of_warps[threadIdx.x / WARP], own.word, sizeof(own.word));
    __syncthreads();
    u64 bits = UNDECIDED;
    if (threadIdx.x == 0) {
        Sum sum;
        #pragma unroll 1
        for (u32 warp = 0; warp < THREADS / WARP; warp++)
            sum.merge(Words<Sum>::gather([&](u32 w) { return of_warps[warp][w]; }));
        bits = sum.nearest(1);
        if (bits != UNDECIDED) args.out[index] = bits;
    }
    return __syncthreads_or(bits != UNDECIDED);
}

// Tries the `count` places that are `open` in the span from `first` on. Those that it decides become SETTLED. It says
// whether this thread has left any.
DEVICE bool try_all(const Arguments& args, u64 first, u16* open, u32 count) {
    bool has_left_any = false;
    #pragma unroll 1
    for (u32 start = 0; start < count; start += THREADS / LANES) {
        const u32 turn = start + threadIdx.x / LANES;
        // A whole warp past the end has nothing to do, and other lanes there take the span's first element.
        if (turn - threadIdx.x % WARP / LANES >= count) break;
        const u64 index = first + (turn < count ? open[turn] : 0);
        const u64 bits = compensated_sum<LANES>(args, index).nearest(1);
        if (turn >= count || threadIdx.x % LANES > 0) continue;
        has_left_any |= bits == UNDECIDED;
        if (bits == UNDECIDED) continue;
        args.out[index] = bits;
        open[turn] = SETTLED;
    }
    return has_left_any;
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
    if (F64_LANES > 0 && !__syncthreads_or(try_all(args, first, open, count))) return;
    for (u32 word = threadIdx.x; word < sizeof(Bins) / 4; word += THREADS) ((u32*)&bins)[word] = 0;

    #pragma unroll 1
    for (u32 turn = 0; turn < count; turn++) {
        if (open[turn] == SETTLED) continue;
        const u64 index = first + open[turn];
        if (TRIED_BY_ALL && try_together(args, index)) continue;
        const u32 *x, *y;
        args.find_lines(index, x, y);
        #pragma unroll 1
        for (u32 done = 0; done < (u32)args.k; done += ROUND) {
            __syncthreads();
            const auto add = [&](uint2 factors) { bins.add_product(factors.x, factors.y); };
            for_each_term<THREADS>(x, y, done, min(done + ROUND, (u32)args.k), add);
            __syncthreads();
            if (threadIdx.x < BINS) bins.empty(threadIdx.x);
        }
        __syncthreads();
        if (threadIdx.x == 0) args.out[index] = bins.take_nearest();
    }
}
