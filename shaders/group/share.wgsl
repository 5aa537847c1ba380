// The part of a segment that one thread takes. The file that includes this one has `State`, `first_state` and `taken`.
//
// Parameters:
//   BY_FOURS      Whether there is one column. Rows are then read, and dealt out, in aligned groups of four.
//   LONG_PROGRAM  Whether the source's program is too long to be unrolled.

// One column of the rows from `start` up to `end`, of which this thread is lane `lane` of `lanes`. `number` is that
// of the segment.
struct Share { start: u32, end: u32, column: u32, lane: u32, lanes: u32, number: u32 }

fn len_of(share: Share) -> u32 { return share.end - share.start; }
fn element_at(share: Share, row: u32) -> vec4<u32> { return evaluate(load_one(row * args.columns + share.column)); }

// The row of a thread's element with this number. It may lie outside the segment.
fn row_of(share: Share, number: u32) -> u32 {
# if BY_FOURS
    return (share.start / 4u + share.lane + number / 4u * share.lanes) * 4u + number % 4u;
# else
    return share.start + share.lane + number * share.lanes;
# endif
}

fn state_of(share: Share) -> State {
    var state = first_state();
# if LONG_PROGRAM
    for (var number = 0u; row_of(share, number) < share.end; number++) {
        let row = row_of(share, number);
        if row >= share.start { state = taken(state, element_at(share, row), row - share.start); }
    }
# else
    // A round takes four rows. With one column, it is loaded while the one before is taken.
  # if BY_FOURS
    let last = (share.end - 1u) & ~3u;
    var ahead = load_four(min(row_of(share, 0u), last));
  # endif
    for (var row = row_of(share, 0u); row < share.end; row += 4u * share.lanes) {
  # for j in range(4)
    # if BY_FOURS
        let row${j} = row + ${j}u;
        let element${j} = evaluate(pick(ahead, ${j}u));
    # else
        let row${j} = row + ${j}u * share.lanes;
        let element${j} = element_at(share, min(row${j}, share.end - 1u));
    # endif
  # endfor
  # if BY_FOURS
        ahead = load_four(min(row + 4u * share.lanes, last));
  # endif
  # for j in range(4)
        if row${j} - share.start < len_of(share) { state = taken(state, element${j}, row${j} - share.start); }
  # endfor
    }
# endif
    return state;
}
