// Sums of floats that are not rounded, as a few integers that count powers of two `width` bits apart. The host calls
// those lanes. Here they are digits, since lanes are the threads that share a line.
//
// `measure` finds the places of all bits, and `add_up` then cuts each float into digits. The second tells the host of
// those places as it starts, so the host waits only for the first.
//
// Parameters:
//   THREADS      Threads in a block.
//   RESIDENT     The blocks that must fit on one multiprocessor.
//   TERM         FOLD_SUM_F32 or FOLD_SUM_F64.
//   FEW_DIGITS   Up to this many top digits are cut with f64 arithmetic and kept in registers. It is 0 where that is slow.
//   MOST_DIGITS  The most digits of a sum.
//   MEASURES     Whether the entry point is `measure`.
//   FOLD         FOLD_ADD.
#include "fold/merge.cuh"
#include "fold/rounding.cuh"

// Where the bits of some floats lie, counted as the `shift` of a Term is. Both ends are 0 if there are no bits.
struct Reach {
    // NOWHERE less the place of the lowest bit that is set, and the place above the highest. That is NOWHERE if a
    // float is not finite.
    u32 depth, height;

    static constexpr u32 NOWHERE = 1 << 12;

    DEVICE void merge(const Reach& other) {
        depth = max(depth, other.depth);
        height = max(height, other.height);
    }

    // That of all of the block's threads, which must call it.
    DEVICE Reach of_block() const {
        __shared__ Reach of_warps[THREADS / WARP];
        Reach all = *this;
        #pragma unroll
        for (u32 distance = 1; distance < WARP; distance *= 2) all.merge(shuffle_xor(all, distance));
        if (threadIdx.x % WARP == 0) of_warps[threadIdx.x / WARP] = all;
        __syncthreads();
        #pragma unroll
        for (u32 warp = 0; warp < THREADS / WARP; warp++) all.merge(of_warps[warp]);
        return all;
    }
};

struct Arguments {
    Plan plan;
    // The reach that each block of `measure` has found.
    Reach* reaches;
    u64 reach_count;
    // A row for each of `rows` digits, with a sum for each line. `measure` clears the first `cleared` sums.
    u64* out;
    u64 rows, cleared, width;
    // Pinned memory for the whole reach, and the flag that says it is there.
    volatile Reach* report;
    volatile u32* flag;
};

#if TERM == FOLD_SUM_F32
typedef u32 Bits;
constexpr i32 SHIFT_OF_ONE = 150;
#else
typedef u64 Bits;
constexpr i32 SHIFT_OF_ONE = 1075;
#endif

DEVICE Bits bits_at(const Source& source, const Elements& x) {
    const uint2 value = value_of(source, x);
    return join(value.x, value.y);
}

#if MEASURES
// The place above the highest bit of a float that is not 0.
DEVICE u32 height_of(Bits bits) {
    const Term term = term_of<TERM>(split(bits));
    return term.flags ? Reach::NOWHERE : term.shift + 64 - __clzll(term.size);
}

KERNEL(THREADS, RESIDENT) measure(ARGUMENTS) {
    LowestBit<Bits> lowest;
    Bits largest = 0;
    Share(args.plan).each(source, [&](const Elements& x, u32) {
        const Bits bits = bits_at(source, x);
        lowest.take(bits);
        largest = max(largest, bits << 1 >> 1);
    });
    Reach reach = {};
    if (largest) reach = {Reach::NOWHERE + 1 - height_of(lowest.bits()), height_of(largest)};
    reach = reach.of_block();
    if (threadIdx.x == 0) args.reaches[blockIdx.x] = reach;
    for (u64 at = thread_index(); at < args.cleared; at += gridDim.x * THREADS) args.out[at] = 0;
}

#else
// Stores one digit of each line's sum, given this thread's share. All threads of the block must call it.
DEVICE void store_digit(const Arguments& args, const Share& share, u32 digit, u64 sum) {
    State state = {{split(sum).x, split(sum).y}};
    merge_lanes(state, share);
    if (!share.leads()) return;
    u64* const total = args.out + digit * args.plan.lines + share.line;
    if (args.plan.splits > 1) atomicAdd(total, pair(state, 0));
    else *total = pair(state, 0);
}

// Any number of one thread's digits, in integers and in local memory. A float meets only those that its own bits lie in.
struct Digits {
    u64 sums[MOST_DIGITS];
    u32 count, width, reciprocal;

    DEVICE Digits(u32 count, u32 width) : count(count), width(width), reciprocal(~0u / width + 1) {
        for (u32 digit = 0; digit < count; digit++) sums[digit] = 0;
    }

    // `lowest` is the `shift` at which the first digit starts. No bit is set below it.
    DEVICE void add(const Term& term, i32 lowest) {
        if (term.size == 0) return;
        const u64 size = term.size >> max(lowest - (i32)term.shift, 0);
        const u32 up = max((i32)term.shift - lowest, 0);
        u32 digit = __umulhi(up, reciprocal);
        const u32 offset = up - digit * width;
        const u64 mask = (1ull << width) - 1;
        const auto add_piece = [&](u64 piece) { sums[digit++] += term.negative ? -piece : piece; };
        add_piece(size << offset & mask);
        #pragma unroll 1
        for (u64 rest = size >> (width - offset); rest != 0; rest >>= width) add_piece(rest & mask);
    }

    DEVICE void store(const Arguments& args, const Share& share) const {
        #pragma unroll 1
        for (u32 digit = 0; digit < count; digit++) {
            // Sums that several blocks add to have been cleared.
            if (args.plan.splits > 1 && !__syncthreads_or(sums[digit] != 0)) continue;
            store_digit(args, share, digit, sums[digit]);
        }
    }
};

// The top DIGITS digits, in registers, by Rump's extraction. Adding a splitter rounds a float to a multiple of one power
// of two, and the bits of the sum count that power.
template <u32 DIGITS> struct TopDigits {
    f64 splitters[DIGITS];
    u64 sums[DIGITS] = {};
    // The number of the lowest of them.
    u32 first;

    DEVICE TopDigits(u32 first, u32 width, i32 lowest) : first(first) {
        #pragma unroll
        for (u32 digit = 0; digit < DIGITS; digit++) {
            const i32 place = lowest - SHIFT_OF_ONE + (i32)((first + digit) * width);
            splitters[digit] = real(join(0, (place + 1075) << 20 | 1 << 19));
        }
    }

    // It gives what is left for lower digits.
    DEVICE f64 add(f64 rest) {
        #pragma unroll
        for (i32 digit = DIGITS - 1; digit >= 0; digit--) {
            const f64 sum = rest + splitters[digit];
            sums[digit] += bits_of(sum) - bits_of(splitters[digit]);
            rest -= sum - splitters[digit];
        }
        return rest;
    }

    DEVICE void store(const Arguments& args, const Share& share) const {
        #pragma unroll
        for (u32 digit = 0; digit < DIGITS; digit++) store_digit(args, share, first + digit, sums[digit]);
    }
};

// Makes sums of this many digits, which is DIGITS or more. A few tiny terms leave the others at full speed.
template <u32 DIGITS>
DEVICE void add_floats(const Source& source, const Arguments& args, i32 lowest, u32 count) {
    const Share share(args.plan);
    if (count == DIGITS) {
        TopDigits<DIGITS> top(0, args.width, lowest);
        share.each(source, [&](const Elements& x, u32) { top.add(real(bits_at(source, x))); });
        top.store(args, share);
    } else if constexpr (DIGITS < FEW_DIGITS) {
        add_floats<DIGITS + 1>(source, args, lowest, count);
    } else {
        TopDigits<DIGITS> top(count - DIGITS, args.width, lowest);
        Digits lower(count - DIGITS, args.width);
        share.singly<8>(source, [&](const Elements& x, u32) {
            const f64 rest = top.add(real(bits_at(source, x)));
            if (rest != 0.0)
                lower.add(term_of<FOLD_SUM_F64>(split(bits_of(rest))), lowest - SHIFT_OF_ONE + 1075);
        });
        top.store(args, share);
        lower.store(args, share);
    }
}

DEVICE void add_integers(const Source& source, const Arguments& args, i32 lowest, u32 count) {
    const Share share(args.plan);
    Digits digits(count, args.width);
    share.singly<4>(source,
                    [&](const Elements& x, u32) { digits.add(term_of<TERM>(value_of(source, x)), lowest); });
    digits.store(args, share);
}

KERNEL(THREADS, RESIDENT) add_up(ARGUMENTS) {
    Reach reach = {};
    for (u32 at = threadIdx.x; at < args.reach_count; at += THREADS) reach.merge(args.reaches[at]);
    reach = reach.of_block();
    if (thread_index() == 0) {
        args.report->depth = reach.depth;
        args.report->height = reach.height;
        __threadfence_system();
        *args.flag = 1;
    }
    // No splitter overflows for floats whose bits lie below this place.
    constexpr u32 HIGHEST_SPLIT = SHIFT_OF_ONE + 960;
    const i32 lowest = reach.depth ? Reach::NOWHERE - reach.depth : SHIFT_OF_ONE;
    const u32 digits = reach.depth ? (reach.height - lowest - 1) / (u32)args.width + 1 : 1;
    if (reach.height == Reach::NOWHERE || digits > args.rows) return;
#if FEW_DIGITS
    if (reach.height <= HIGHEST_SPLIT) return add_floats<1>(source, args, lowest, digits);
#endif
    add_integers(source, args, lowest, digits);
}
#endif
