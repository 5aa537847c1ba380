// Folds each column of each segment of rows.
//
// In `fold_segments`, a thread takes one column of one segment. It folds up to `span` rows itself. A longer segment
// has been folded into totals by `fold_shares`, where each multiple of `span` among its rows gives it one more thread
// and one more total. So no thread has much more to do than another, whatever the lengths are.
//
// Parameters:
//   THREADS    Threads in a block.
//   FOLD       The fold.
//   ENDING     What is stored: ENDING_MEAN, ENDING_ONTO, or else the fold itself.
//   OUT_BYTES  The size of a result: 4 or 8.
//   F64_LANES  Unless it is 0, so many threads first sum a short segment together, in f64s.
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
    // Which word of a maximum `fold_shares` finds.
    u64 round;
    const u32* offsets;
    i64* totals;
    void* out;
};

constexpr bool IS_MAXIMUM = FOLD == FOLD_MAX || FOLD == FOLD_ARG_MAX;

// `column` counts from the start of the strip.
DEVICE Share whole_segment(const Arguments& args, u32 segment, u32 column) {
    const u32 end = min(read_input(args.offsets + segment + 1), (u32)args.rows);
    const u32 start = min(read_input(args.offsets + segment), end);
    return {start, end, (u32)args.first_column + column, (u32)args.columns, 0, 1};
}

// The threads and the totals of a long segment.
struct Team {
    u32 first, size;
    u32 first_line, width;

    DEVICE Team(const Arguments& args, const Share& segment) {
        const u32 span = args.span;
        first = (segment.start + span - 1) / span;
        size = (segment.end + span - 1) / span - first;
        width = args.width;
        first_line = first * width + segment.column - args.first_column;
    }

    // A large team uses several totals, so that its threads wait less for each other.
    DEVICE u32 spread() const { return IS_MAXIMUM ? 1 : min(size / 4096 + 1, 32u); }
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

KERNEL(THREADS) fold_shares(ARGUMENTS) {
    if (thread_index() >= args.lines) return;
    const u32 number = (u32)thread_index() / (u32)args.width;
    const u32 row = number * args.span;
    Share share = whole_segment(args, segment_at(args, row), (u32)thread_index() % (u32)args.width);
    if (share.len() <= args.span || row - share.start >= share.len()) return;
    const Team team(args, share);
    share.lane = number - team.first;
    share.lanes = team.size;
    const Totals totals = {args.totals, (u32)args.lines};
    const u32 line = team.line(share.lane % team.spread());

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
        const ShortSum first_try = short_sum(source, share);
        LongSum sum;
        if (first_try.is_wide) {
            add_slowly(source, share, sum);
        } else {
            sum.add(first_try);
        }
        if (sum.flags) totals.flag(line, sum.flags);
        #pragma unroll 1
        for (u32 limb = 0; limb < LIMBS; limb++) {
            // The spare limb joins the last.
            const i64 amount = sum.limbs[limb] + (limb + 1 == LIMBS ? (u64)sum.limbs[LIMBS] << 32 : 0);
            if (amount != 0) totals.add(line, limb, amount);
        }
    }
}

DEVICE bool is_shared(const Arguments& args, const Share& segment) {
    return args.lines > 0 && segment.len() > args.span;
}
DEVICE u32 divisor_of(const Share& segment) { return ENDING == ENDING_MEAN ? max(segment.len(), 1u) : 1; }

// The sum of a short segment and of `old`, or UNDECIDED. All threads must call it, and the first lane gets the result.
DEVICE u64 sum_in_f64(const Source& source, const Arguments& args, Share share, uint4 old) {
    const bool is_long = is_shared(args, share);
    share.lanes = F64_LANES;
    share.lane = threadIdx.x % max(F64_LANES, 1);
    Compensated<FOLD> sum;
    if (!is_long && share.len() > 0) {
        share.walk(source, [&](uint4 element, u32) { sum.add(make_uint2(element.x, element.y)); });
    }
    #pragma unroll
    for (u32 distance = 1; distance < F64_LANES; distance *= 2) sum.merge(shuffle_xor(sum, distance));
    if (ENDING == ENDING_ONTO) sum.add(make_uint2(old.x, old.y));
    return is_long || share.lane > 0 ? UNDECIDED : sum.nearest(divisor_of(share));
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
    u64 result = F64_LANES ? sum_in_f64(source, args, segment, old) : UNDECIDED;
    if (!is_owner || (ENDING == ENDING_ONTO && segment.len() == 0)) return;
    if (segment.len() == 0) {
        result = ENDING != ENDING_MEAN ? 0 : OUT_BYTES == 4 ? NAN_BITS : 0x7FF8ull << 48;
    } else if (result == UNDECIDED) {
        result = result_of(source, args, segment, old);
    }
    store(args.out, OUT_BYTES, at, split(result));
}
