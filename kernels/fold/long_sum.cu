// The exact dot product and running sum of f64s. Each thread keeps a sum of its own.
//
// A running sum gives each thread a part of a line. `sum_parts` stores the digits of each part's sum, the host has
// them scanned as integers, and `scan_parts` goes on from there. A dot product gives a line to a thread, in
// `dot_lines`, or a part of one to a block, in `dot_parts`.
//
// Parameters:
//   THREADS   Threads in a block.
//   PRODUCTS  Whether the source's result is two f64s to be multiplied.
//   DIGITS    The number of digits in a sum.
//   BY_FOURS  Whether each line is contiguous from a multiple of four.
#include "common/source.cuh"
#include "common/walk.cuh"
#include "fold/expansion.cuh"

// A stored sum has its digits, and then how many of its terms were +infinity and -infinity.
constexpr u32 WORDS = DIGITS + 2;
// In the totals of a line, each digit is two sums: of its low bits, and of the others.
constexpr u32 LOW_BITS = DIGIT_BITS / 2;

struct Arguments {
    // The length of a line, the distance in the source between two of its elements, and the number of lines.
    u64 len, inner, lines;
    // A line is cut into parts of `span` elements.
    u64 parts, span;
    // For `sum_parts`, a word for each of WORDS and each thread. For `scan_parts`, their running sums as pairs. For a
    // dot product, 2 * WORDS totals for each line, which start at 0. They are null where a line has one part.
    void* sums;
    // A result for each element, or for each line of a dot product.
    u64* out;
};

// The elements of one part of a line, which `lanes` threads share.
DEVICE Walk walk_of(const Arguments& args, u64 line, u64 part, u32 lane, u32 lanes) {
    const u64 outer = divide(line, args.inner), start = part * args.span;
    const u64 first = (outer * args.len + start) * args.inner + (line - outer * args.inner);
    return {first, args.inner, (u32)min(args.span, args.len - start), lane, lanes};
}

DEVICE void take(const Source& source, const Elements& x, Expansion& sum) {
    const uint4 words = evaluate(source, x);
    const f64 first = real(join(words.x, words.y));
    if constexpr (PRODUCTS) sum.add_product(first, real(join(words.z, words.w)));
    else sum.add(first);
}

DEVICE void take_all(const Source& source, const Walk& walk, Expansion& sum) {
    const auto visit = [&](const Elements& x, u32) { take(source, x, sum); };
    if constexpr (BY_FOURS) walk.by_fours(source, visit);
    else walk.singly<4>(source, visit);
}

#if !PRODUCTS
// Threads are numbered as the elements would be if each part were one: by group, by part, and then by column.
struct Part {
    u64 thread = thread_index(), threads;
    u64 number;
    Walk walk;

    DEVICE Part(const Arguments& args) : threads(args.lines * args.parts) {
        const u64 row = divide(thread, args.inner), outer = divide(row, args.parts);
        number = row - outer * args.parts;
        walk = walk_of(args, outer * args.inner + (thread - row * args.inner), number, 0, 1);
    }
};

KERNEL(THREADS) sum_parts(ARGUMENTS) {
    const Part part(args);
    if (part.thread >= part.threads) return;
    Digits digits;
    Expansion sum = {digits};
    take_all(source, part.walk, sum);
    sum.flush();
    i32* const words = (i32*)args.sums + part.thread;
    #pragma unroll 4
    for (u32 digit = 0; digit < DIGITS; digit++) words[digit * part.threads] = digits.at(digit);
    words[DIGITS * part.threads] = digits.has_plus;
    words[(DIGITS + 1) * part.threads] = digits.has_minus;
}

// Sets `digits` to the sum of the parts before this one.
DEVICE void load_start(const Arguments& args, const Part& part, Digits& digits) {
    constexpr u32 BATCH = 16;
    const i64* const sums = (const i64*)args.sums + part.thread - args.inner;
    #pragma unroll 1
    for (u32 first = 0; first < DIGITS; first += BATCH) {
        i64 amounts[BATCH];
        #pragma unroll
        for (u32 i = 0; i < BATCH; i++) amounts[i] = read_input(sums + (first + i) * part.threads);
        #pragma unroll
        for (u32 i = 0; i < BATCH; i++) digits.add_long(first + i, amounts[i]);
    }
    digits.has_plus = read_input(sums + DIGITS * part.threads);
    digits.has_minus = read_input(sums + (DIGITS + 1) * part.threads);
}

KERNEL(THREADS) scan_parts(ARGUMENTS) {
    const Part part(args);
    if (part.thread >= part.threads) return;
    Digits digits;
    Expansion sum = {digits};
    if (part.number > 0) {
        load_start(args, part, digits);
        sum.flush();
        sum.refill(round_digits(digits));
    }

    Walk rest = part.walk;
    if constexpr (BY_FOURS) {
        // A thread reads and writes whole lines of the cache where it can.
        #pragma unroll 1
        for (; rest.len >= 4 * IN_FLIGHT; rest.first += 4 * IN_FLIGHT, rest.len -= 4 * IN_FLIGHT) {
            Elements x[IN_FLIGHT][4];
            #pragma unroll
            for (u32 quad = 0; quad < IN_FLIGHT; quad++) load_four(source, rest.first + 4 * quad, x[quad]);
            uint2 results[IN_FLIGHT][4];
            #pragma unroll
            for (u32 i = 0; i < 4 * IN_FLIGHT; i++) {
                take(source, x[i / 4][i % 4], sum);
                results[i / 4][i % 4] = split(sum.rounded());
            }
            #pragma unroll
            for (u32 quad = 0; quad < IN_FLIGHT; quad++)
                store_four(args.out, 8, rest.first + 4 * quad, results[quad]);
        }
    }
    rest.singly<BY_FOURS ? 1 : 4>(source, [&](const Elements& x, u32 place) {
        take(source, x, sum);
        args.out[rest.first + place * rest.step] = sum.rounded();
    });
}

#else
KERNEL(THREADS) dot_lines(ARGUMENTS) {
    if (thread_index() >= args.lines) return;
    Digits digits;
    Expansion sum = {digits};
    take_all(source, walk_of(args, thread_index(), 0, 0, 1), sum);
    args.out[thread_index()] = sum.rounded();
}

// The bits of the f64 that is nearest to a line's totals.
DEVICE u64 rounded_totals(const i32 (&totals)[2 * WORDS]) {
    Digits digits;
    #pragma unroll 1
    for (u32 digit = 0; digit < DIGITS; digit++) {
        digits.add_long(digit, totals[2 * digit] + (i64)totals[2 * digit + 1] * (1 << LOW_BITS));
    }
    digits.has_plus = totals[2 * DIGITS];
    digits.has_minus = totals[2 * DIGITS + 2];
    return digits.rounded();
}

// Neighbouring blocks take neighbouring lines, which may share memory sectors.
KERNEL(THREADS) dot_parts(ARGUMENTS) {
    __shared__ i32 totals[2 * WORDS];
    for (u32 i = threadIdx.x; i < 2 * WORDS; i += THREADS) totals[i] = 0;
    __syncthreads();
    const u32 line = blockIdx.x % (u32)args.lines;
    Digits digits;
    Expansion sum = {digits};
    take_all(source, walk_of(args, line, blockIdx.x / (u32)args.lines, threadIdx.x, THREADS), sum);
    sum.flush();
    #pragma unroll 1
    for (u32 digit = digits.first; digit < digits.end; digit++) {
        const i32 high = (digits.digits[digit] + (1 << (LOW_BITS - 1))) >> LOW_BITS;
        atomicAdd(&totals[2 * digit], digits.digits[digit] - high * (1 << LOW_BITS));
        atomicAdd(&totals[2 * digit + 1], high);
    }
    if (digits.has_plus) atomicAdd(&totals[2 * DIGITS], 1);
    if (digits.has_minus) atomicAdd(&totals[2 * DIGITS + 2], 1);
    __syncthreads();

    if (args.parts == 1) {
        if (threadIdx.x == 0) args.out[line] = rounded_totals(totals);
        return;
    }
    for (u32 i = threadIdx.x; i < 2 * WORDS; i += THREADS) {
        if (totals[i]) atomicAdd((i32*)args.sums + (u64)line * 2 * WORDS + i, totals[i]);
    }
}

KERNEL(THREADS) round_totals(ARGUMENTS) {
    __shared__ i32 totals[2 * WORDS];
    const i32* const stored = (const i32*)args.sums + (u64)blockIdx.x * 2 * WORDS;
    for (u32 i = threadIdx.x; i < 2 * WORDS; i += THREADS) totals[i] = stored[i];
    __syncthreads();
    if (threadIdx.x == 0) args.out[blockIdx.x] = rounded_totals(totals);
}
#endif
