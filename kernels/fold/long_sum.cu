// The exact dot product and running sum of f64s. Each thread keeps a sum of its own.
//
// A running sum gives each thread a part of a line. `sum_parts` stores the digits of each part's sum, the host has
// them scanned as integers, and `scan_parts` goes on from there. In a long line, `sum_warps` scans the few digits that a
// warp's parts have, and stores only the warp's sum in full. A dot product gives a line to a thread, in
// `dot_lines`, a line to a warp, in `dot_warps`, a part of one to a thread, in `dot_columns`, or a part of one to a
// block, in `dot_parts`.
//
// Parameters:
//   THREADS    Threads in a block.
//   PRODUCTS   Whether the source's result is two f64s to be multiplied.
//   DIGITS     The number of digits in a sum.
//   BY_FOURS   Whether each line is contiguous from a multiple of four.
//   IN_STRIPS  Whether each line is contiguous, and not very short.
//   IN_WARPS   Whether `sum_warps` makes the sums. Each line is then contiguous, and has whole warps of parts.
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
    // With IN_WARPS, `sums` has WORDS pairs for each warp. This has a `Lanes` for each warp, and then for each digit and
    // each thread the sum of the lower lanes' digits, where the warp has that digit.
    void* within;
};

// The elements of one part of a line, which `lanes` threads share.
DEVICE Walk walk_of(const Arguments& args, u64 line, u64 part, u32 lane, u32 lanes) {
    const u64 outer = divide(line, args.inner), start = min(part * args.span, args.len);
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

DEVICE void add_part(const Source& source, const Part& part, Digits& digits) {
    Expansion sum = {digits};
    take_all(source, part.walk, sum);
    sum.flush();
}

KERNEL(THREADS) sum_parts(ARGUMENTS) {
    const Part part(args);
    if (part.thread >= part.threads) return;
    Digits digits;
    add_part(source, part, digits);
    i32* const words = (i32*)args.sums + part.thread;
    #pragma unroll 4
    for (u32 digit = 0; digit < DIGITS; digit++) words[digit * part.threads] = digits.at(digit);
    words[DIGITS * part.threads] = digits.has_plus;
    words[(DIGITS + 1) * part.threads] = digits.has_minus;
}

// What the lanes of a warp have: the digits from `first` up to `end`, and a bit for each lane with either infinity.
struct alignas(16) Lanes {
    u32 first, end;
    u32 plus, minus;
};

DEVICE Lanes& lanes_of(const Arguments& args, const Part& part) {
    return ((Lanes*)args.within)[part.thread / WARP];
}

DEVICE i64& below_lane(const Arguments& args, const Part& part, u32 digit) {
    return ((i64*)((Lanes*)args.within + part.threads / WARP))[digit * part.threads + part.thread];
}

KERNEL(THREADS) sum_warps(ARGUMENTS) {
    const Part part(args);
    if (part.thread >= part.threads) return;
    Digits digits;
    add_part(source, part, digits);
    Lanes lanes = {digits.first < digits.end ? digits.first : DIGITS, digits.end,
                   __ballot_sync(ALL_LANES, digits.has_plus), __ballot_sync(ALL_LANES, digits.has_minus)};
    #pragma unroll
    for (u32 distance = 1; distance < WARP; distance *= 2) {
        lanes.first = min(lanes.first, shuffle_xor(lanes.first, distance));
        lanes.end = max(lanes.end, shuffle_xor(lanes.end, distance));
    }

    const u32 lane = threadIdx.x % WARP;
    i64* const totals = (i64*)args.sums + part.thread / WARP * WORDS;
    for (u32 word = lane; word < WORDS; word += WARP) {
        const bool has_infinity = word == DIGITS ? lanes.plus : word > DIGITS && lanes.minus;
        if (word < lanes.first || word >= lanes.end) totals[word] = has_infinity;
    }
    #pragma unroll 1
    for (u32 digit = lanes.first; digit < lanes.end; digit++) {
        const i64 own = digits.at(digit);
        const i64 inclusive = warp_inclusive_sum(own);
        below_lane(args, part, digit) = inclusive - own;
        if (lane == WARP - 1) totals[digit] = inclusive;
    }
    if (lane == 0) lanes_of(args, part) = lanes;
}

// Sets `digits` to the sum of the earlier warps of a line, and of the lower lanes. All lanes must call it.
DEVICE void load_start_of_lane(const Arguments& args, const Part& part, Digits& digits) {
    constexpr u32 ROUNDS = (WORDS + WARP - 1) / WARP;
    const u32 lane = threadIdx.x % WARP;
    const Lanes lanes = lanes_of(args, part);
    const i64* const earlier = (const i64*)args.sums + part.thread / WARP * WORDS - WORDS;
    i64 words[ROUNDS];
    #pragma unroll
    for (u32 round = 0; round < ROUNDS; round++) {
        const u32 word = round * WARP + lane;
        words[round] = part.number >= WARP && word < WORDS ? read_input(earlier + word) : 0;
    }
    digits.has_plus = lanes.plus & ((1u << lane) - 1);
    digits.has_minus = lanes.minus & ((1u << lane) - 1);
    #pragma unroll
    for (u32 round = 0; round < ROUNDS; round++) {
        #pragma unroll 1
        for (u32 left = __ballot_sync(ALL_LANES, words[round] != 0); left; left &= left - 1) {
            const u32 word = round * WARP + __ffs(left) - 1;
            const i64 amount = __shfl_sync(ALL_LANES, words[round], word % WARP);
            if (word < DIGITS) digits.add_long(word, amount);
            digits.has_plus |= word == DIGITS;
            digits.has_minus |= word > DIGITS;
        }
    }
    #pragma unroll 2
    for (u32 digit = lanes.first; digit < lanes.end; digit++)
        digits.add_long(digit, below_lane(args, part, digit));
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

// Scans the contiguous parts of a warp's lanes. They pass through shared memory a strip at a time, so that neighbouring
// lanes touch neighbouring elements. All lanes must call it. On an H200 that takes `cumsum-f64/2^26` from 1.13 ms to 0.67.
DEVICE void scan_in_strips(const Source& source, u64 first, u32 len, Expansion& sum, u64* out) {
    constexpr u32 STRIP = 16;
    __shared__ u64 strips[THREADS][STRIP + 1];
    __shared__ u64 firsts[THREADS];
    __shared__ u32 lens[THREADS];
    firsts[threadIdx.x] = first;
    lens[threadIdx.x] = len;
    __syncwarp();

    // Calls `visit(i, index, staged)` for the elements that this lane carries, of the strips from place `done` on.
    const auto for_each_carried = [&](u32 done, auto visit) {
        const u32 place = threadIdx.x % STRIP;
        #pragma unroll
        for (u32 i = 0; i < STRIP; i++) {
            const u32 owner = threadIdx.x / WARP * WARP + i * (WARP / STRIP) + threadIdx.x % WARP / STRIP;
            if (done + place < lens[owner]) visit(i, firsts[owner] + done + place, strips[owner][place]);
        }
    };
    Elements ahead[STRIP];
    const auto fetch = [&](u32 i, u64 index, u64&) { ahead[i] = load_one(source, index); };
    for_each_carried(0, fetch);
    #pragma unroll 1
    for (u32 done = 0; __any_sync(ALL_LANES, done < len); done += STRIP) {
        for_each_carried(done, [&](u32 i, u64, u64& staged) {
            const uint2 value = value_of(source, ahead[i]);
            staged = join(value.x, value.y);
        });
        __syncwarp();
        for_each_carried(done + STRIP, fetch);
        #pragma unroll 4
        for (u32 place = 0; place < STRIP; place++) {
            if (done + place >= len) break;
            sum.add(real(strips[threadIdx.x][place]));
            strips[threadIdx.x][place] = sum.rounded();
        }
        __syncwarp();
        for_each_carried(done, [&](u32, u64 index, u64& staged) { out[index] = staged; });
    }
}

KERNEL(THREADS) scan_parts(ARGUMENTS) {
    const Part part(args);
    const bool exists = part.thread < part.threads;
    Digits digits;
    Expansion sum = {digits};
    if (exists && (IN_WARPS || part.number > 0)) {
        if constexpr (IN_WARPS) load_start_of_lane(args, part, digits);
        else load_start(args, part, digits);
        sum.flush();
        sum.refill(round_digits(digits));
    }
    if constexpr (IN_STRIPS) {
        scan_in_strips(source, part.walk.first, exists ? part.walk.len : 0, sum, args.out);
    } else if (exists) {
        part.walk.singly<4>(source, [&](const Elements& x, u32 place) {
            take(source, x, sum);
            args.out[part.walk.first + place * part.walk.step] = sum.rounded();
        });
    }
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

// Adds a thread's sum to totals, in shared or global memory.
DEVICE void add_to_totals(Expansion& sum, i32* totals) {
    sum.flush();
    const Digits& digits = sum.digits;
    #pragma unroll 1
    for (u32 digit = digits.first; digit < digits.end; digit++) {
        const i32 high = (digits.digits[digit] + (1 << (LOW_BITS - 1))) >> LOW_BITS;
        atomicAdd(&totals[2 * digit], digits.digits[digit] - high * (1 << LOW_BITS));
        atomicAdd(&totals[2 * digit + 1], high);
    }
    if (digits.has_plus) atomicAdd(&totals[2 * DIGITS], 1);
    if (digits.has_minus) atomicAdd(&totals[2 * DIGITS + 2], 1);
}

// The lanes hand their parts down to the first. Their digits are added up only if those leave the rounding open.
KERNEL(THREADS) dot_warps(ARGUMENTS) {
    const u64 line = thread_index() / WARP;
    const u32 lane = threadIdx.x % WARP;
    if (line >= args.lines) return;
    Digits digits;
    Expansion sum = {digits};
    take_all(source, walk_of(args, line, 0, lane, WARP), sum);
    #pragma unroll 1
    for (u32 distance = WARP / 2; distance > 0; distance /= 2) {
        const f64 first = shuffle_xor(sum.parts[0], distance);
        const f64 second = shuffle_xor(sum.parts[1], distance);
        const f64 third = shuffle_xor(sum.parts[2], distance);
        const f64 spilled = shuffle_xor(sum.spilled, distance);
        if (lane < distance) {
            sum.add_from<0>(first);
            sum.add_from<1>(second);
            sum.add_from<2>(third);
            sum.spilled += spilled;
        } else {
            sum.parts[0] = sum.parts[1] = sum.parts[2] = 0.0;
        }
    }
    u64 bits = sum.rounded_or([] { return UNDECIDED; });
    if (__any_sync(ALL_LANES, lane == 0 && bits == UNDECIDED)) {
        __shared__ i32 of_warps[THREADS / WARP][2 * WORDS];
        auto& totals = of_warps[threadIdx.x / WARP];
        for (u32 i = lane; i < 2 * WORDS; i += WARP) totals[i] = 0;
        __syncwarp();
        add_to_totals(sum, totals);
        __syncwarp();
        if (lane == 0) bits = rounded_totals(totals);
    }
    if (lane == 0) args.out[line] = bits;
}

// Neighbouring threads take neighbouring lines.
KERNEL(THREADS) dot_columns(ARGUMENTS) {
    const u64 part = divide(thread_index(), args.lines);
    const u64 line = thread_index() - part * args.lines;
    if (part >= args.parts) return;
    Digits digits;
    Expansion sum = {digits};
    take_all(source, walk_of(args, line, part, 0, 1), sum);
    add_to_totals(sum, (i32*)args.sums + line * 2 * WORDS);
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
    add_to_totals(sum, totals);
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
