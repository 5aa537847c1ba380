// Folds each column of each segment of rows.
//
// In `fold_segments`, a thread or a few take one column of one segment, of up to `span` rows. A longer segment has been
// folded into totals by `fold_shares`, where each multiple of `span` among its rows gives it `split` more threads.
// So no thread has much more to do than another, whatever the lengths are.
//
// Parameters:
//   THREADS    Threads in a block.
//   FOLD       The fold.
//   ENDING     What is stored: ENDING_MEAN, ENDING_ONTO, or else the fold itself.
//   OUT_BYTES  The size of a result: 4 or 8.
//   F64_LANES  Unless it is 0, so many threads first sum a segment together, in f64s.
#include "fold/compensated.cuh"
#include "group/share.cuh"
#include "group/sums.cuh"
#include "group/totals.cuh"

struct Arguments {
    u64 rows, columns, segments;
    // The strip of columns that this launch takes.
    u64 first_column, width;
    u64 span;
    // The number of totals. With none, no segment is long.
    u64 lines;
    // The totals of each column of each segment. With 0, each multiple of `span` has one instead.
    u64 each;
    // Which word of a maximum `fold_shares` finds.
    u64 round;
    u64 split;
    const u32* offsets;
    i64* totals;
    void* out;
};

constexpr bool IS_MAXIMUM = FOLD == FOLD_MAX || FOLD == FOLD_ARG_MAX;

// `column` counts from the start of the strip.
DEVICE Share whole_segment(const Arguments& args, u32 segment, u32 column) {
    const u32 end = min(read_input(args.offsets + segment + 1), (u32)args.rows);
    const u32 start = min(read_input(args.offsets + segment), end);
    return {start, end, (u32)args.first_column + column, (u32)args.columns, 0, 1, segment};
}

// The threads and the totals of a long segment.
struct Team {
    u32 first, size;
    u32 first_line, width, split, most_totals;

    DEVICE Team(const Arguments& args, const Share& segment) {
        const u32 span = args.span;
        first = (segment.start + span - 1) / span;
        size = (segment.end + span - 1) / span - first;
        width = args.width;
        split = args.split;
        const u32 each = args.each;
        first_line = (each ? segment.number * each : first) * width + segment.column - args.first_column;
        most_totals = each ? each : WARP;
    }

    // A large team uses several totals, so that its threads wait less for each other.
    DEVICE u32 spread() const { return IS_MAXIMUM ? 1 : min(size * split / 4096 + 1, most_totals); }
    DEVICE u32 line(u32 number) const { return first_line + number * width; }
};

// A key's high and low words, and its row with all bits flipped. The largest of these is the first largest key.
struct Best {
    u32 words[3] = {};

    DEVICE u64 key() const { return join(words[1], words[0]); }

    // A thread's rows ascend. Only its first may equal the best so far and still replace it.
    DEVICE void take(uint4 element, u32 row) {
        if (join(element.x, element.y) > key() || words[2] == 0) *this = {{element.y, element.x, ~row}};
    }
};

DEVICE Best best_of(const Source& source, const Share& share) {
    Best best;
    share.walk(source, [&](uint4 element, u32 row) { best.take(element, row); });
    return best;
}

DEVICE u64 wrapping_sum(const Source& source, const Share& share) {
    u64 sum = 0;
    share.walk(source, [&](uint4 element, u32) { sum += join(element.x, element.y); });
    return sum;
}

DEVICE ShortSum short_sum(const Source& source, const Share& share) {
    ShortSum sum;
    share.walk(source, [&](uint4 element, u32) { sum.add(Addend(element)); });
    return sum;
}

DEVICE void add_slowly(const Source& source, const Share& share, LongSum& sum) {
    share.walk_slowly(source, [&](uint4 element, u32) { sum.add(element); });
}

// The last segment that starts at `row` or before it, or else the first.
DEVICE u32 segment_at(const Arguments& args, u32 row) {
    u32 segment = 0;
    for (u32 step = SIGN >> __clz((u32)args.segments); step > 0; step /= 2) {
        const u32 probe = segment + step;
        if (probe < args.segments && read_input(args.offsets + probe) <= row) segment = probe;
    }
    return segment;
}

// Visits each limb that a sum has, with its signed amount.
template <class Visit> DEVICE void each_limb(const ShortSum& sum, Visit visit) {
    u32 below = 0;
    const auto visit_word = [&](u32 word, u32 i) {
        const i64 size = __funnelshift_l(below, word, sum.base);
        if (size != 0) visit(sum.base / 32 + i, sum.sign() ? -size : size);
        below = word;
    };
    sum.each_word(visit_word);
    visit_word(0, ShortSum::WORDS);
}

// Adds a sum to a total. No cell overflows, as a total gets under 2^28 rows, so no atomic is waited for.
__device__ __noinline__ void deposit(Totals totals, u32 line, ShortSum sum) {
    each_limb(sum, [&](u32 limb, i64 amount) { atomicAdd((u64*)&totals.cell(line, limb), amount); });
}

// The same for the sums of a whole warp, with one atomic for each limb. Atomics on one cell wait for each other.
DEVICE void deposit_together(Totals totals, u32 line, const ShortSum& sum) {
    u32 next = 0;
    #pragma unroll 1
    while (true) {
        // Each round takes the lowest limb that any lane has left.
        u32 limb = CELLS;
        each_limb(sum, [&](u32 own, i64) { limb = own >= next ? min(limb, own) : limb; });
        #pragma unroll
        for (u32 distance = 1; distance < WARP; distance *= 2) limb = min(limb, shuffle_xor(limb, distance));
        if (limb == CELLS) return;
        i64 total = 0;
        each_limb(sum, [&](u32 own, i64 amount) { total = own == limb ? amount : total; });
        total = warp_inclusive_sum(total);
        if (threadIdx.x % WARP == WARP - 1) atomicAdd((u64*)&totals.cell(line, limb), total);
        next = limb + 1;
    }
}

// Adds the floats of a share from row `first` on to a total, whatever their range.
DEVICE void deposit_slowly(const Source& source, const Share& share, u32 first, Totals totals, u32 line) {
    LongSum sum;
    share.walk_slowly(source, [&](uint4 element, u32 row) {
        if (row >= first) sum.add(element);
    });
    if (sum.flags) totals.flag(line, sum.flags);
    #pragma unroll 1
    for (u32 limb = 0; limb < LIMBS; limb++) {
        // The spare limb joins the last.
        const i64 amount = sum.limbs[limb] + (limb + 1 == LIMBS ? (u64)sum.limbs[LIMBS] << 32 : 0);
        if (amount != 0) totals.add(line, limb, amount);
    }
}

__device__ __noinline__ void deposit_alone(Totals totals, u32 line, uint4 element) {
    ShortSum sum;
    sum.add(Addend(element));
    deposit(totals, line, sum);
}

// Adds the floats of a share to a total. A term that is far from those before it is added alone, and a second in a row
// starts a new sum. As each takes several atomics, the rows after a few such terms go the slow way, and so do those from
// a special term on. `is_of_warp` says that all lanes of the warp call it, for the same column of one segment.
DEVICE void deposit_floats(const Source& source, const Share& share, Totals totals, u32 line,
                           bool is_of_warp) {
    constexpr u32 MOST_SUMS = 16;
    constexpr u32 NO_ROW = ~0u;
    ShortSum sum;
    u32 sums = 1;
    bool was_alone = false;
    u32 first_slow = NO_ROW;
    share.walk(source, [&](uint4 element, u32 row) {
        const Addend term(element);
        const bool is_far = sum.misses(term);
        if (term.is_special || (is_far && sums == MOST_SUMS)) first_slow = min(first_slow, row);
        if (first_slow != NO_ROW) return;
        sums += is_far;
        was_alone = is_far && !was_alone;
        if (was_alone) return deposit_alone(totals, line, element);
        if (is_far) {
            deposit(totals, line, sum);
            sum = ShortSum();
        }
        sum.add(term);
    });
    if (is_of_warp) deposit_together(totals, line, sum);
    else deposit(totals, line, sum);
    if (first_slow != NO_ROW) deposit_slowly(source, share, first_slow, totals, line);
}

KERNEL(THREADS) fold_shares(ARGUMENTS) {
    const u32 member = (u32)thread_index() / (u32)args.width;
    const u32 number = member / (u32)args.split;
    const u32 row = min(number * args.span, args.rows);
    Share share = whole_segment(args, segment_at(args, row), (u32)thread_index() % (u32)args.width);
    const bool is_member = share.len() > args.span && row - share.start < share.len();
    const bool is_as_first = share.number == __shfl_sync(ALL_LANES, share.number, 0);
    const bool is_of_warp = __all_sync(ALL_LANES, is_member && is_as_first && args.width == 1);
    if (!is_member) return;
    const Team team(args, share);
    share.lane = member - team.first * team.split;
    share.lanes = team.size * team.split;
    const Totals totals = {args.totals, (u32)args.lines};
    const u32 line = team.line((is_of_warp ? share.lane / WARP : share.lane) % team.spread());

    if (FOLD == FOLD_ADD) {
        totals.add(line, 0, wrapping_sum(source, share));
    } else if (IS_MAXIMUM) {
        const Best best = best_of(source, share);
        #pragma unroll
        for (u32 round = 0; round < 3; round++) {
            volatile i64& found = totals.cell(line, round);
            if (round == args.round && best.words[round] > found) atomicMax((u64*)&found, best.words[round]);
            if (round == args.round || best.words[round] != found) return;
        }
    } else {
        deposit_floats(source, share, totals, line, is_of_warp);
    }
}

DEVICE bool is_shared(const Arguments& args, const Share& segment) {
    return args.lines > 0 && segment.len() > args.span;
}
DEVICE u32 divisor_of(const Share& segment) { return ENDING == ENDING_MEAN ? max(segment.len(), 1u) : 1; }

constexpr bool HAS_DOUBLES = FOLD == FOLD_SUM_F64 || FOLD == FOLD_DOT_F64;
using Estimate = Compensated<HAS_DOUBLES ? FOLD_SUM_F64 : FOLD>;

// Adds an element. It says whether the estimate holds it.
DEVICE bool add_to(Estimate& sum, uint4 element) {
    if (FOLD != FOLD_DOT_F64) {
        sum.add(make_uint2(element.x, element.y));
        return true;
    }
    const f64 a = real(join(element.x, element.y));
    const f64 b = real(join(element.z, element.w));
    const f64 product = __dmul_rn(a, b);
    sum.add_term(product);
    sum.add_term(__fma_rn(a, b, -product));
    // The rounding error of a product in this range is an f64.
    return fabs(product) < 0x1p980 && (fabs(product) >= 0x1p-960 || a == 0.0 || b == 0.0);
}

// Adds this lane's cells of the totals of a long segment of f64s. It says whether the estimate holds them.
DEVICE bool add_totals(Estimate& sum, const Arguments& args, const Share& share) {
    // The power of two that the first cell counts.
    constexpr i32 LOWEST = FOLD == FOLD_DOT_F64 ? -2150 : -1075;
    const Totals totals = {args.totals, (u32)args.lines};
    const Team team(args, share);
    bool is_held = true;
    #pragma unroll 1
    for (u32 i = 0; i < team.spread(); i++) {
        is_held &= (totals.cell(team.line(i), CELLS) & ~TOUCHED) == 0;
        #pragma unroll 1
        for (u32 first = share.lane; first < CELLS; first += 8 * share.lanes) {
            i64 amounts[8];
            #pragma unroll
            for (u32 j = 0; j < 8; j++) {
                const u32 limb = first + j * share.lanes;
                amounts[j] = limb < CELLS ? totals.cell(team.line(i), limb) : 0;
            }
            #pragma unroll
            for (u32 j = 0; j < 8; j++) {
                if (amounts[j] == 0) continue;
                const i32 power = LOWEST + 32 * (i32)(first + j * share.lanes);
                is_held &= power > -1000 && power < 900;
                const f64 unit = real((u64)(power + 1023) << 52);
                sum.add_term((f64)(i32)(amounts[j] >> 32) * 0x1p32 * unit);
                sum.add_term((f64)(u32)amounts[j] * unit);
            }
        }
    }
    return is_held;
}

// The sum of a lane's segment and of `old`, or UNDECIDED. All threads must call it, and the first lane gets the result.
DEVICE u64 sum_in_f64(const Source& source, const Arguments& args, const Share& share, uint4 old) {
    Estimate sum;
    bool is_held = true;
    if (is_shared(args, share)) {
        is_held = HAS_DOUBLES && add_totals(sum, args, share);
    } else if (share.len() > 0) {
        share.walk(source, [&](uint4 element, u32) { is_held &= add_to(sum, element); });
    }
    #pragma unroll
    for (u32 distance = 1; distance < F64_LANES; distance *= 2) {
        sum.merge(shuffle_xor(sum, distance));
        if (HAS_DOUBLES) is_held &= shuffle_xor((u32)is_held, distance);
    }
    if (ENDING == ENDING_ONTO) sum.add(make_uint2(old.x, old.y));
    return !is_held || share.lane > 0 ? UNDECIDED : sum.nearest(divisor_of(share));
}

// The same in integers, for a short segment that is too long for one thread. The lanes of any other get UNDECIDED.
DEVICE u64 sum_in_lanes(const Source& source, const Share& share, uint4 old, bool is_wanted) {
    LongSum sum;
    if (is_wanted) add_slowly(source, share, sum);
    sum.merge_lanes(F64_LANES);
    if (ENDING == ENDING_ONTO) sum.add(old);
    return is_wanted ? sum.nearest(divisor_of(share)) : UNDECIDED;
}

// The fold of a segment that is not empty, and of `old`.
DEVICE u64 result_of(const Source& source, const Arguments& args, const Share& segment, uint4 old) {
    const bool is_long = is_shared(args, segment);
    const Totals totals = {args.totals, (u32)args.lines};
    if (FOLD == FOLD_ADD) {
        u64 sum = join(old.x, old.y);
        if (!is_long) return sum + wrapping_sum(source, segment);
        const Team team(args, segment);
        for (u32 i = 0; i < team.spread(); i++) sum += totals.cell(team.line(i), 0);
        return sum;
    }
    if (IS_MAXIMUM) {
        Best best;
        if (is_long) {
            const u32 line = Team(args, segment).line(0);
            #pragma unroll
            for (u32 i = 0; i < 3; i++) best.words[i] = totals.cell(line, i);
        } else {
            best = best_of(source, segment);
        }
        return FOLD == FOLD_ARG_MAX ? ~best.words[2] : max(best.key(), join(old.x, old.y));
    }

    const u32 divisor = divisor_of(segment);
    if (!is_long && !F64_LANES) {
        ShortSum first_try = short_sum(source, segment);
        if (ENDING == ENDING_ONTO) first_try.add(Addend(old));
        if (!first_try.is_wide) return first_try.nearest(divisor);
    }
    LongSum sum;
    if (ENDING == ENDING_ONTO) sum.add(old);
    if (is_long) {
        const Team team(args, segment);
        #pragma unroll 1
        for (u32 i = 0; i < team.spread(); i++) totals.read(team.line(i), sum);
    } else {
        add_slowly(source, segment, sum);
    }
    return sum.nearest(divisor);
}

KERNEL(THREADS) fold_segments(ARGUMENTS) {
    constexpr u32 LANES = F64_LANES ? F64_LANES : 1;
    const u64 results = args.segments * args.width;
    const u32 own = min(thread_index() / LANES, results - 1);
    const u32 width = BY_FOURS ? 1 : args.width;
    const Share segment = whole_segment(args, own / width, own % width);
    const u32 at = BY_FOURS ? own : own / width * segment.columns + segment.column;
    const bool is_owner = thread_index() == (u64)own * LANES;
    const uint4 old = ENDING == ENDING_ONTO && is_owner ? element_at(args.out, at) : uint4{};
    Share share = segment;
    share.lanes = LANES;
    share.lane = threadIdx.x % LANES;
    u64 result = F64_LANES ? sum_in_f64(source, args, share, old) : UNDECIDED;
    if (LANES > 4) {
        const bool is_open = is_owner && result == UNDECIDED && !is_shared(args, segment);
        const u32 open_lanes = __ballot_sync(ALL_LANES, is_open);
        const bool is_wanted = open_lanes >> (threadIdx.x % WARP - share.lane) & 1;
        const u64 exact = open_lanes ? sum_in_lanes(source, share, old, is_wanted) : UNDECIDED;
        if (is_wanted) result = exact;
    }
    if (!is_owner || (ENDING == ENDING_ONTO && segment.len() == 0)) return;
    if (segment.len() == 0) {
        result = ENDING != ENDING_MEAN ? 0 : OUT_BYTES == 4 ? NAN_BITS : 0x7FF8ull << 48;
    } else if (result == UNDECIDED) {
        result = result_of(source, args, segment, old);
    }
    store(args.out, OUT_BYTES, at, split(result));
}
