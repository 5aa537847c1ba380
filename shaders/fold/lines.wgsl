// How the threads of a workgroup share a group of lines, and merge what they find.
//
// `lanes` threads work on each line. With ROWS, a line is contiguous and its lanes are
// neighbouring threads; otherwise neighbouring threads take neighbouring lines.
//
// Parameters:
//   ENTRY         The name of the entry point that is being compiled.
//   THREADS       Threads in a workgroup.
//   ROWS          Whether each line is contiguous.
//   STATE_WORDS   The 32-bit words in a State.
//   COLUMNS       How many threads have a state to merge. It is less than THREADS where they share bins.
//   LONG_PROGRAM  Whether loops must stay rolled.
# include "common/common"
# include "common/source"
# include "fold/fold"
# include "common/store"

struct Plan {
    // The length of a line, and the distance in the source between two of its elements.
    len: u32,
    inner: u32,
    // The number of lines, the threads that work on each, and the number of groups of lines.
    lines: u32,
    lanes: u32,
    groups: u32,
    // A line is cut into `splits` spans of `span` elements, and a workgroup takes one span.
    splits: u32,
    span: u32,
    // How far the inputs that a DENSE reduction reads in fours start past a multiple of four.
    skew: u32,
    // What each exact sum is divided by, for a mean.
    @align(16) divisors: vec4<u32>,
}
@bind var<uniform> plan: Plan;
// The states of the spans. Word `w` of every state comes before word `w + 1` of any.
@bind var<storage, read_write> partials: array<u32>;

// What one thread works on.
struct Share {
    thread: u32,
    // Which span of the line the workgroup takes.
    part: u32,
    lane: u32,
    line: u32,
    // The distance, in threads, between two lanes of a line.
    spacing: u32,
    // The span's first element: its index in the line and in the source.
    start: u32,
    first: u32,
    // The length of the span, or 0 past the last line.
    len: u32,
}

fn share_of(thread: Thread, group: Group) -> Share {
    let lines = THREADS / plan.lanes;
    var share: Share;
    share.thread = thread.id;
    share.part = number_of(group) / plan.groups;
    share.line = number_of(group) % plan.groups * lines;
# if ROWS
    share.spacing = 1u;
    share.lane = thread.id & (plan.lanes - 1u);
    share.line += thread.id / plan.lanes;
# else
    share.spacing = lines;
    share.lane = thread.id / lines;
    share.line += thread.id & (lines - 1u);
# endif
    share.start = share.part * plan.span;
    let source_row = share.line / plan.inner * plan.len + share.start;
    share.first = source_row * plan.inner + share.line % plan.inner;
    share.len = select(0u, min(plan.span, plan.len - share.start), share.line < plan.lines);
    return share;
}

// Where the first COLUMNS threads post states. A scan uses it for all that its threads trade.
# set THREAD_WORDS = [STATE_WORDS, ITEMS, 4] | max if ENTRY == "scan" else STATE_WORDS
var<workgroup> board: array<array<u32, 4>, ${THREAD_WORDS * COLUMNS // 4}>;

fn post(thread: u32, posted: State) {
    workgroupBarrier();
    if thread < ${COLUMNS}u {
# for w in range(STATE_WORDS)
        board[${w * COLUMNS // 4}u + thread / 4u][thread % 4u] = posted[${w}];
# endfor
    }
    workgroupBarrier();
}

// What another lane of this thread's line posted.
fn posted_by(share: Share, lane: u32) -> State {
    let thread = share.thread + (lane - share.lane) * share.spacing;
    return State(
# for w in range(STATE_WORDS)
        board[${w * COLUMNS // 4}u + thread / 4u][thread % 4u],
# endfor
    );
}

// Gives lane 0 the merge of the states of its line's lanes.
fn merge_lanes(share: Share, own: State) -> State {
    var total = own;
    for (var distance = plan.lanes / ${2 * THREADS // COLUMNS}u; distance > 0u; distance /= 2u) {
        post(share.thread, total);
        if share.lane < distance { total = merge(total, posted_by(share, share.lane + distance)); }
    }
    return total;
}

// Where word `w` of one span's state is kept. The layout lets neighbouring threads read neighbouring
// words.
fn partial_index(line: u32, part: u32, w: u32) -> u32 {
    let word_start = w * plan.lines * plan.splits;
    return word_start + ${"line * plan.splits + part" if ROWS else "part * plan.lines + line"};
}

fn partial_state(line: u32, part: u32) -> State {
    return State(
# for w in range(STATE_WORDS)
        partials[partial_index(line, part, ${w}u)],
# endfor
    );
}

// Gives lane 0 the merged states of its line's first `parts` spans. Short states are read four at a time.
fn merge_partials(share: Share, parts: u32) -> State {
    let end = select(0u, parts, share.len > 0u);
    var total: State;
    var part = share.lane;
# if ENTRY == "merge_spans" and STATE_WORDS < 16 and not LONG_PROGRAM
    for (; part + 3u * plan.lanes < end; part += 4u * plan.lanes) {
  # for i in range(4)
        let state${i} = partial_state(share.line, part + ${i}u * plan.lanes);
  # endfor
        total = merge(total, merge(merge(state0, state1), merge(state2, state3)));
    }
# endif
    for (; part < end; part += plan.lanes) { total = merge(total, partial_state(share.line, part)); }
    return merge_lanes(share, total);
}
