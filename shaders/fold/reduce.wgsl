// Reductions along an axis. In `reduce`, each workgroup folds one span of a group of lines. Where
// a line has several spans, `merge_spans` then joins their states, or a scan starts from them.
//
// Parameters:
//   THREADS       Threads in a workgroup.
//   STATE_WORDS   The 32-bit words in a State.
//   ROWS          Whether each line is contiguous.
//   DENSE         Whether every operand is contiguous from a multiple of four.
//   LONG_PROGRAM  Whether the source's program is too long to unroll.
# set FOURS = false
# include "fold/lines"

fn take_four(four: Four, at: u32) {
# for j in range(4)
    take(vec2(four.low[${j}], four.high[${j}]), at + ${j}u);
# endfor
}

// Takes every `lanes`th element of the span from `begin` to `end`.
fn take_each(share: Share, begin: u32, end: u32) {
    var k = begin + share.lane;
# if not ROWS and not LONG_PROGRAM
  # set BATCH = 8 if DENSE else 2
    for (; k + ${BATCH - 1}u * plan.lanes < end; k += ${BATCH}u * plan.lanes) {
  # for i in range(BATCH)
        let value${i} = value_at(share.first + (k + ${i}u * plan.lanes) * plan.inner);
  # endfor
  # for i in range(BATCH)
        take(value${i}, share.start + k + ${i}u * plan.lanes);
  # endfor
    }
# endif
    for (; k < end; k += plan.lanes) { take(value_at(share.first + k * plan.inner), share.start + k); }
}

// Takes a contiguous span in three parts: single elements up to a multiple of four, then groups of
// four, and then the single elements that are left.
fn take_row(share: Share) {
    let head = min((0u - share.first) % 4u, share.len);
    let body_end = head + (share.len - head) / 4u * 4u;
    let stride = 4u * plan.lanes;
    take_each(share, 0u, head);
    var k = head + 4u * share.lane;
# if DENSE
    for (; k + 3u * stride < body_end; k += 4u * stride) {
  # for i in range(4)
        let four${i} = four_at(share.first + k + ${i}u * stride);
  # endfor
  # for i in range(4)
        take_four(four${i}, share.start + k + ${i}u * stride);
  # endfor
    }
# endif
    for (; k < body_end; k += stride) { take_four(four_at(share.first + k), share.start + k); }
    take_each(share, body_end, share.len);
}

// Lane 0 stores its line's result.
fn deliver(share: Share, total: State) {
    if share.lane == 0u && share.len > 0u {
        let result = result_of(total, plan.divisor);
        store(share.line, finish(array(result)).xy);
    }
}

@compute @workgroup_size(THREADS) fn reduce(thread: Thread, group: Group) {
    let share = share_of(thread, group);
    start(thread.id);
# if ROWS and not LONG_PROGRAM
    take_row(share);
# else
    take_each(share, 0u, share.len);
# endif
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
    deliver(share, merge_partials(share, plan.splits));
}
