// A least-significant-digit radix sort, up to three dispatches for each 8-bit digit. No workgroup ever
// waits for another.
//
// A workgroup owns one span of a row. `count` counts its digits, `offsets` turns the counts
// into starting places, and `sweep` orders each tile stably in workgroup memory and scatters each
// digit's run. Thread d looks after digit d.
//
// Parameters:
//   THREADS    Threads in a workgroup: 256, one for each digit.
//   ITEMS      The keys that a thread of `sweep` takes from a tile.
//   SUBGROUPS  Whether to use the adapter's subgroups, which must have 32 threads.
//   PAYLOAD    What moves with each key: PAYLOAD_NONE, PAYLOAD_INDEX or PAYLOAD_VALUES.
//   FEW_SPANS  Whether a row has so few spans that `sweep` adds up their counts, with no `offsets`.
//   ENTRY      The name of the entry point that is being compiled.
# include "common/common"
# include "order/order"
# include "common/block_sum"

const DIGITS = 256u;
const ITEMS = ${ITEMS}u;
const TILE = THREADS * ITEMS;

// A row of `len` keys has `spans` spans of `span` keys, and the digit starts at bit `shift` of a key's rank. With
// `indexed`, a key's payload is its index in its row.
struct Args { len: u32, span: u32, spans: u32, shift: u32, indexed: u32 }
@bind var<uniform> args: Args;
// Each span of a row has a word for each digit. Without FEW_SPANS, the row's total of each digit follows them.
@bind var<storage, read_write> counts: array<u32>;

fn count_index(row: u32, span: u32, digit: u32) -> u32 {
    return (row * (args.spans + ${0 if FEW_SPANS else 1}u) + span) * DIGITS + digit;
}

fn digit_of(key: Key) -> u32 {
# if KEY_BYTES == 4
    return (rank_of(key) >> args.shift) & 0xFFu;
# else
    let rank = rank_of(key);
    return (select(rank.x, rank.y, args.shift >= 32u) >> (args.shift % 32u)) & 0xFFu;
# endif
}

// A workgroup's row, the number of its span there, and where that starts and ends among all keys.
struct Span { row: u32, number: u32, first: u32, end: u32 }

fn span_of(group: Group) -> Span {
    let row = number_of(group) / args.spans;
    let number = number_of(group) % args.spans;
    let row_start = row * args.len;
    return Span(row, number, row_start + number * args.span, row_start + min((number + 1u) * args.span, args.len));
}

# if ENTRY == "count"
// There are several copies of each counter, so that few threads meet at one.
const COPIES = 8u;
var<workgroup> tallies: array<array<atomic<u32>, COPIES>, DIGITS>;

@compute @workgroup_size(THREADS) fn count(thread: Thread, group: Group) {
    for (var i = thread.id; i < DIGITS * COPIES; i += THREADS) {
        atomicStore(&tallies[i / COPIES][i % COPIES], 0u);
    }
    workgroupBarrier();
    // A load has RUN keys. Those that lie outside the span are not counted.
  # set RUN = 16 // KEY_BYTES
    let span = span_of(group);
    for (var at = (span.first / ${RUN}u + thread.id) * ${RUN}u; at < span.end; at += ${2 * RUN}u * THREADS) {
        let runs = array(keys[at / ${RUN}u], keys[min(at + ${RUN}u * THREADS, span.end - 1u) / ${RUN}u]);
  # for j in range(2 * RUN)
    # set key = "runs[" ~ j // RUN ~ "]." ~ (["x", "y", "z", "w"] if RUN == 4 else ["xy", "zw"])[j % RUN]
        if at + ${j // RUN * RUN * THREADS + j % RUN}u - span.first < span.end - span.first {
            atomicAdd(&tallies[digit_of(${key})][thread.id % COPIES], 1u);
        }
  # endfor
    }
    workgroupBarrier();
    var total = 0u;
    for (var copy = 0u; copy < COPIES; copy++) { total += atomicLoad(&tallies[thread.id][copy]); }
    counts[count_index(span.row, span.number, thread.id)] = total;
}

# elif ENTRY == "offsets"
// A workgroup takes one digit of one row, and replaces each span's count by that of the spans before it.
@compute @workgroup_size(THREADS) fn offsets(thread: Thread, group: Group) {
    let first = count_index(number_of(group) / DIGITS, 0u, number_of(group) % DIGITS);
    let each = div_ceil(args.spans, THREADS);
    let end = min((thread.id + 1u) * each, args.spans);
    var sum = 0u;
    for (var span = thread.id * each; span < end; span++) { sum += counts[first + span * DIGITS]; }
    var before = exclusive_sum(thread.id, sum);
    for (var span = thread.id * each; span < end; span++) {
        let own = counts[first + span * DIGITS];
        counts[first + span * DIGITS] = before;
        before += own;
    }
    if thread.id == THREADS - 1u { counts[first + args.spans * DIGITS] = before; }
}

# else
// A team of threads ranks TEAM * ITEMS neighbouring keys, and each thread takes one key at a time. The
// team has a cell for each digit, whose high half is the count so far. With SUBGROUPS, a team is a
// subgroup and finds equal digits by ballot. Otherwise each thread sets its own bit in the low half of
// its digit's cell.
  # set TEAM = 32 if SUBGROUPS else 16
const TEAM = ${TEAM}u;
const TEAMS = THREADS / TEAM;
var<workgroup> cells: array<array<${"u32" if SUBGROUPS else "atomic<u32>"}, DIGITS>, TEAMS>;
  # if SUBGROUPS
fn cell(team: u32, digit: u32) -> u32 { return cells[team][digit]; }
fn set_cell(team: u32, digit: u32, value: u32) { cells[team][digit] = value; }
  # else
fn cell(team: u32, digit: u32) -> u32 { return atomicLoad(&cells[team][digit]); }
fn set_cell(team: u32, digit: u32, value: u32) { atomicStore(&cells[team][digit], value); }
  # endif
var<workgroup> ordered: array<Key, TILE>;
// What turns a place in the tile into a place in the output.
var<workgroup> shifts: array<u32, DIGITS>;

@compute @workgroup_size(THREADS) fn sweep(
    thread: Thread,
    group: Group,
  # if SUBGROUPS
    @builtin(subgroup_id) subgroup: u32,
    @builtin(subgroup_invocation_id) lane: u32,
  # endif
) {
    let t = ${"subgroup * TEAM + lane" if SUBGROUPS else "thread.id"};
    let team = t / TEAM;
    let bit = 1u << (t % TEAM);
    let span = span_of(group);
    let first = span.first;
    let end = span.end;
    let row_start = span.row * args.len;
    // Where in the output the span's next key with digit `t` goes.
  # if FEW_SPANS
    var in_row = 0u;
    var in_earlier_spans = 0u;
    for (var other = 0u; other < args.spans; other++) {
        if other == span.number { in_earlier_spans = in_row; }
        in_row += counts[count_index(span.row, other, t)];
    }
  # else
    let in_row = counts[count_index(span.row, args.spans, t)];
    let in_earlier_spans = counts[count_index(span.row, span.number, t)];
  # endif
    var next_place = row_start + exclusive_sum(t, in_row) + in_earlier_spans;

    // Each tile's keys are loaded while the one before it is written.
  # for i in range(ITEMS)
    var key${i} = keys[min(first + team * TEAM * ITEMS + t % TEAM + ${TEAM * i}u, end - 1u)];
  # endfor

    for (var tile = first; tile < end; tile += TILE) {
        // Places past the end count as the highest digit, and so stay past the end.
        let mine = tile + team * TEAM * ITEMS + t % TEAM;
  # for other in range(THREADS // TEAM)
        set_cell(${other}u, t, 0u);
  # endfor
        workgroupBarrier();
  # for i in range(ITEMS)
        let digit${i} = select(DIGITS - 1u, digit_of(key${i}), mine + ${TEAM * i}u < end);
    # if SUBGROUPS
        var peers${i} = ALL;
      # for b in range(8)
        {
            let has_bit = (digit${i} & ${2 ** b}u) != 0u;
            peers${i} &= subgroupBallot(has_bit).x ^ select(ALL, 0u, has_bit);
        }
      # endfor
        var place${i} = (cell(team, digit${i}) >> 16u) + countOneBits(peers${i} & (bit - 1u));
        subgroupBarrier();
        if peers${i} >> lane == 1u { set_cell(team, digit${i}, (place${i} + 1u) << 16u); }
        subgroupBarrier();
    # else
        atomicAdd(&cells[team][digit${i}], 0x10000u + bit);
        workgroupBarrier();
        let cell${i} = cell(team, digit${i});
        var place${i} = (cell${i} >> 16u) - countOneBits(cell${i} & (0x10000u - bit));
        workgroupBarrier();
        atomicSub(&cells[team][digit${i}], bit);
    # endif
  # endfor
        workgroupBarrier();

        // Each cell becomes the place in the tile of its team's first key with its digit.
        let before0 = 0u;
  # for other in range(THREADS // TEAM)
        let before${other + 1} = before${other} + (cell(${other}u, t) >> 16u);
  # endfor
        let total = before${THREADS // TEAM};
        let start = exclusive_sum(t, total);
  # for other in range(THREADS // TEAM)
        set_cell(${other}u, t, start + before${other});
  # endfor
        shifts[t] = next_place - start;
        next_place += total;
        workgroupBarrier();
  # for i in range(ITEMS)
        place${i} += cell(team, digit${i});
        ordered[place${i}] = key${i};
  # endfor
  # for i in range(ITEMS)
    # if PAYLOAD != PAYLOAD_NONE
        var value${i} = min(mine + ${TEAM * i}u, end - 1u);
        if args.indexed == 0u { value${i} = values[value${i}]; } else { value${i} -= row_start; }
    # endif
        key${i} = keys[min(mine + TILE + ${TEAM * i}u, end - 1u)];
  # endfor
        workgroupBarrier();
        // The `min` matters only if a caller has written to the keys since they were counted.
  # for i in range(ITEMS)
        let sorted${i} = ordered[${i * THREADS}u + t];
        let at${i} = min(shifts[digit_of(sorted${i})] + ${i * THREADS}u + t, row_start + args.len - 1u);
        if tile + ${i * THREADS}u + t < end { keys_out[at${i}] = sorted${i}; }
  # endfor
  # if PAYLOAD != PAYLOAD_NONE
    # set LOW = "" if KEY_BYTES == 4 else ".x"
        workgroupBarrier();
    # for i in range(ITEMS)
        ordered[place${i}]${LOW} = value${i};
    # endfor
        workgroupBarrier();
    # for i in range(ITEMS)
        if tile + ${i * THREADS}u + t < end { values_out[at${i}] = ordered[${i * THREADS}u + t]${LOW}; }
    # endfor
  # endif
    }
}
# endif
