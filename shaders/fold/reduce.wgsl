// Reductions along an axis. In `reduce`, each workgroup folds one span of a group of lines. Where
// a line has several spans, `merge_spans` then joins their states, or a scan starts from them.
//
// Parameters:
//   THREADS        Threads in a workgroup.
//   FOLDS          As in fold.wgsl. The results of all lines for one fold come before those for the next.
//   STATE_WORDS    The 32-bit words in a State.
//   ROWS           Whether each line is contiguous.
//   DENSE, FIXED   As in source.wgsl, but that dense operands may start at `plan.skew`.
//   SKIPS          Whether the source's result has a word after the folds' elements. It is the same all along a line,
//                  which is not read if it is not 0. Its results may then be anything.
//   LONG_PROGRAM   Whether the source's program is too long to unroll.
//   QUICK_PROGRAM  Its statements in the operations of quick.wgsl, where those are worth trying.
# set FOURS = false
# include "fold/lines"

# if QUICK_PROGRAM
  # include "common/quick"
${steps_function("run_quickly", QUICK_PROGRAM)}

// One branch serves four elements. On an H100 that takes a fifth off the second reading of `var/2^26`.
fn take_four(fours: Fours, at: u32) {
    doubtful = false;
  # for j in range(4)
    let results${j} = run_quickly(pick(fours, ${j}u));
  # endfor
    if doubtful {
        for (var j = 0u; j < 4u; j++) { take(run_steps(pick(fours, j)), at + j); }
        return;
    }
  # for j in range(4)
    take(results${j}, at + ${j}u);
  # endfor
}
# else
fn take_four(fours: Fours, at: u32) {
  # for j in range(4)
    take(run_steps(pick(fours, ${j}u)), at + ${j}u);
  # endfor
}
# endif

// Takes every `lanes`th element of the span from `begin` to `end`.
fn take_each(share: Share, begin: u32, end: u32) {
    var k = begin + share.lane;
# if not ROWS and not LONG_PROGRAM
  # set BATCH = 8 if DENSE else 2
    for (; k + ${BATCH - 1}u * plan.lanes < end; k += ${BATCH}u * plan.lanes) {
  # for i in range(BATCH)
        let x${i} = load_one(share.first + (k + ${i}u * plan.lanes) * plan.inner);
  # endfor
  # for i in range(BATCH)
        take(run_steps(x${i}), share.start + k + ${i}u * plan.lanes);
  # endfor
    }
# endif
    for (; k < end; k += plan.lanes) { take(run_steps(load_one(share.first + k * plan.inner)), share.start + k); }
}

// Takes a contiguous span in three parts: single elements up to a multiple of four, then groups of
// four, and then the single elements that are left.
fn take_row(share: Share) {
    let head = min((0u - share.first - plan.skew) % 4u, share.len);
    let body_end = head + (share.len - head) / 4u * 4u;
    let stride = 4u * plan.lanes;
    take_each(share, 0u, head);
    var k = head + 4u * share.lane;
# if DENSE
  # set QUADS = 4 if FOLDS | length == 1 else 2
    for (; k + ${QUADS - 1}u * stride < body_end; k += ${QUADS}u * stride) {
  # for i in range(QUADS)
        let fours${i} = load_four(share.first + k + ${i}u * stride);
  # endfor
  # for i in range(QUADS)
        take_four(fours${i}, share.start + k + ${i}u * stride);
  # endfor
    }
# endif
    for (; k < body_end; k += stride) { take_four(load_four(share.first + k), share.start + k); }
    take_each(share, body_end, share.len);
}

// Whether the thread has a line that is to be folded.
fn starts_line(share: Share) -> bool {
    if share.len == 0u { return false; }
# if FIXED
    fix_inputs(share.first);
# endif
# if SKIPS
    return run_steps(load_one(share.first)).group${FOLDS | length // 2}[${FOLDS | length % 2 * 2}] == 0u;
# else
    return true;
# endif
}

# if SKIPS
var<workgroup> votes: atomic<u32>;
var<workgroup> counted_votes: u32;

// The number of the workgroup's threads that have a line. All must call it.
fn count_busy(thread: u32, has_line: bool) -> u32 {
    if thread == 0u { atomicStore(&votes, 0u); }
    workgroupBarrier();
    if has_line { atomicAdd(&votes, 1u); }
    workgroupBarrier();
    if thread == 0u { counted_votes = atomicLoad(&votes); }
    return workgroupUniformLoad(&counted_votes);
}
# endif

fn take_span(share: Share) {
# if ROWS and not LONG_PROGRAM
    take_row(share);
# else
    take_each(share, 0u, share.len);
# endif
}

// Lane 0 stores its line's results.
fn deliver(share: Share, total: State) {
    if share.lane == 0u && share.len > 0u {
# for _ in FOLDS
  # set i = loop.index0
        store(${i}u * plan.lines + share.line, finish(array(result_${i}(total, plan.divisors[${i}]))).xy);
# endfor
    }
}

@compute @workgroup_size(THREADS) fn reduce(thread: Thread, group: Group) {
    let share = share_of(thread, group);
    let has_line = starts_line(share);
# if SKIPS
    if count_busy(thread.id, has_line) == 0u { return; }
# endif
    start(thread.id);
    if has_line { take_span(share); }
    let total = merge_lanes(share, state(thread.id));
    if plan.splits == 1u {
        deliver(share, total);
    } else if share.lane == 0u && share.len > 0u {
# for w in range(STATE_WORDS)
        partials[partial_index(share.line, share.part, ${w}u)] = total[${w}];
# endfor
    }
}

@compute @workgroup_size(THREADS) fn merge_spans(thread: Thread, group: Group) {
    let share = share_of(thread, group);
# if SKIPS
    if count_busy(thread.id, starts_line(share)) == 0u { return; }
# endif
    deliver(share, merge_partials(share, plan.splits));
}
