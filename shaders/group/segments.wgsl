// Folds each column of each segment of rows.
//
// In `fold_segments`, a thread takes one column of one segment. It folds up to `span` rows itself. A longer segment
// has been folded into totals by `fold_shares`, where each multiple of `span` among its rows gives it one more thread.
// So no thread has much more to do than another, whatever the lengths are.
//
// Parameters:
//   ENTRY      The name of the entry point that is being compiled.
//   THREADS    Threads in a workgroup.
//   FOLD       The fold.
//   ENDING     What is stored: ENDING_MEAN, ENDING_ONTO, or else the fold itself.
//   OUT_BYTES  The size of a result: 4 or 8.
# set FOURS = false
# set IS_MAXIMUM = FOLD == FOLD_MAX or FOLD == FOLD_ARG_MAX
# include "common/common"
# include "common/source"

// A dispatch takes a strip of `width` columns. `lines` is the number of totals; with none, no segment is long. Each
// column of each segment has `each` of them, or with 0 each multiple of `span` has one. `round` says which word of a
// maximum `fold_shares` finds.
struct Args {
    rows: u32,
    columns: u32,
    segments: u32,
    first_column: u32,
    width: u32,
    span: u32,
    lines: u32,
    each: u32,
    round: u32,
}
@bind var<uniform> args: Args;
@bind var<storage, read> offsets: array<u32>;
# include "group/totals"
# include "common/store"
# include "group/share"

// `column` counts from the start of the strip.
fn whole_segment(segment: u32, column: u32) -> Share {
    let end = min(offsets[segment + 1u], args.rows);
    return Share(min(offsets[segment], end), end, args.first_column + column, 0u, 1u, segment);
}

fn is_long(segment: Share) -> bool { return args.lines > 0u && len_of(segment) > args.span; }

// The first thread of a long segment, and their number.
fn first_of_team(segment: Share) -> u32 { return div_ceil(segment.start, args.span); }
fn team_size(segment: Share) -> u32 { return div_ceil(segment.end, args.span) - first_of_team(segment); }

// A large team uses several totals, so that its threads wait less for each other.
fn spread(segment: Share) -> u32 {
    let most = ${"1u" if IS_MAXIMUM else "select(args.each, 32u, args.each == 0u)"};
    return min(team_size(segment) / 4096u + 1u, most);
}

fn line_of(share: Share, number: u32) -> u32 {
    let first = select(share.number * args.each, first_of_team(share), args.each == 0u);
    return (first + number) * args.width + share.column - args.first_column;
}

// Each kind of fold has `add_share`, which folds a share into a total, and `result_of`, which gives the fold of a
// segment that is not empty and of `old`.
# if FOLD == FOLD_ADD
alias State = vec2<u32>;
fn first_state() -> State { return vec2(0u); }
fn taken(sum: State, element: vec4<u32>, row: u32) -> State { return add64(sum, element.xy); }

fn add_share(share: Share, line: u32) { add_to_total(line, 0u, state_of(share)); }

fn result_of(segment: Share, old: vec4<u32>) -> vec2<u32> {
    if !is_long(segment) { return add64(old.xy, state_of(segment)); }
    var sum = old.xy;
    for (var i = 0u; i < spread(segment); i++) { sum = add64(sum, wrapped_total(line_of(segment, i))); }
    return sum;
}

# elif IS_MAXIMUM
// A key's high and low words, and its row with all bits flipped. The largest of these is the first largest key.
alias State = vec3<u32>;
fn first_state() -> State { return vec3(0u); }

// A thread's rows ascend. Only its first may equal the best so far and still replace it.
fn taken(best: State, element: vec4<u32>, row: u32) -> State {
    return select(best, vec3(element.yx, ~row), less64(best.yx, element.xy) | (best.z == 0u));
}

fn add_share(share: Share, line: u32) {
    var words = state_of(share);
    for (var round = 0u; round < args.round; round++) {
        if words.x != cell_at(line, round) { return; }
        words = words.yzx;
    }
    if words.x > cell_at(line, args.round) { atomicMax(&totals[args.round * args.lines + line], words.x); }
}

fn result_of(segment: Share, old: vec4<u32>) -> vec2<u32> {
    var best: State;
    if is_long(segment) {
        let line = line_of(segment, 0u);
        best = vec3(cell_at(line, 0u), cell_at(line, 1u), cell_at(line, 2u));
    } else {
        best = state_of(segment);
    }
  # if FOLD == FOLD_ARG_MAX
    return vec2(~best.z, 0u);
  # else
    return select(best.yx, old.xy, less64(best.yx, old.xy));
  # endif
}

# else
  # include "group/sums"
alias State = ShortSum;
var<private> next_base: u32;
fn first_state() -> State { return short_zero(next_base); }
fn taken(sum: State, element: vec4<u32>, row: u32) -> State { return plus(sum, element); }

// The sum of a share and `old`. If a term is too far from the first, a second try counts from the lowest.
fn short_sum(share: Share, old: vec4<u32>) -> ShortSum {
    var sum: ShortSum;
    next_base = NO_BASE;
    for (var tries = 0u; tries < 2u; tries++) {
        sum = plus(state_of(share), old);
        if !sum.is_wide { break; }
        next_base = sum.lowest;
    }
    return sum;
}

fn add_slowly(sum: ptr<function, LongSum>, share: Share) {
    for (var number = 0u; row_of(share, number) < share.end; number++) {
        let row = row_of(share, number);
        if row >= share.start { add_element(sum, element_at(share, row)); }
    }
}

fn add_share(share: Share, line: u32) {
    let first_try = short_sum(share, vec4(0u));
    var sum: LongSum;
    if first_try.is_wide { add_slowly(&sum, share); } else { add_short(&sum, first_try); }
    if sum[FLAGS].x != 0u { flag_total(line, sum[FLAGS].x); }
    // The spare limb joins the last.
    sum[LIMBS - 1u].y += sum[LIMBS].x;
    for (var limb = 0u; limb < LIMBS; limb++) {
        if any(sum[limb] != vec2(0u)) { add_to_total(line, limb, sum[limb]); }
    }
}

fn long_result(segment: Share, old: vec4<u32>, divisor: u32) -> vec2<u32> {
    var sum: LongSum;
    add_element(&sum, old);
    if is_long(segment) {
        for (var i = 0u; i < spread(segment); i++) { add_total(&sum, line_of(segment, i)); }
    } else {
        add_slowly(&sum, segment);
    }
    return nearest_long(&sum, divisor);
}

fn result_of(segment: Share, old: vec4<u32>) -> vec2<u32> {
    let divisor = ${"len_of(segment)" if ENDING == ENDING_MEAN else "1u"};
    if !is_long(segment) {
        let first_try = short_sum(segment, old);
        if !first_try.is_wide { return nearest_short(first_try, divisor); }
    }
    return long_result(segment, old, divisor);
}
# endif

# if ENTRY == "fold_shares"
// The last segment that starts at `row` or before it, or else the first.
fn segment_at(row: u32) -> u32 {
    var segment = 0u;
    for (var step = SIGN >> countLeadingZeros(args.segments); step > 0u; step /= 2u) {
        let probe = segment + step;
        if probe < args.segments && offsets[probe] <= row { segment = probe; }
    }
    return segment;
}

@compute @workgroup_size(THREADS) fn fold_shares(thread: Thread, group: Group) {
    let own = index_of(thread, group);
    let number = own / args.width;
    if number >= div_ceil(args.rows, args.span) { return; }
    let row = number * args.span;
    var share = whole_segment(segment_at(row), own % args.width);
    if !is_long(share) || row - share.start >= len_of(share) { return; }
    share.lane = number - first_of_team(share);
    share.lanes = team_size(share);
    add_share(share, line_of(share, share.lane % spread(share)));
}

# else
@compute @workgroup_size(THREADS) fn fold_segments(thread: Thread, group: Group) {
    let own = index_of(thread, group);
    if own >= args.segments * args.width { return; }
    let segment = whole_segment(own / args.width, own % args.width);
    let at = own / args.width * args.columns + segment.column;
  # if ENDING == ENDING_ONTO
    if len_of(segment) == 0u { return; }
    store(at, result_of(segment, vec4(out[at], vec${"3" if OUT_BYTES == 4 else "2"}(0u))));
  # else
    // The canonical NaN of an f32 is the low word, and that of an f64 the high one.
    let nan = select(vec2(0u, 0x7FF80000u), vec2(NAN, 0u), ${OUT_BYTES}u == 4u);
    var result = ${"nan" if ENDING == ENDING_MEAN else "vec2(0u)"};
    if len_of(segment) > 0u { result = result_of(segment, vec4(0u)); }
    store(at, result);
  # endif
}
# endif
