// A least-significant-digit radix sort with one sweep over the keys for each 8-bit digit.
//
// `histogram` counts several digits in one read. In a `sweep`, a workgroup counts its tile's digits and publishes
// the counts, orders the tile stably in workgroup memory, learns how many keys of each digit come before it by looking
// back at the earlier tiles, and scatters each digit's run. Each row is sorted apart, and has tiles of its own.
//
// Parameters:
//   THREADS  Threads in a workgroup: 256 or more.
//   ITEMS    The keys that a thread of `sweep` takes: an even number.
//   COUNTED  The digits that `histogram` counts: 1, or all that a key has.
//   PAYLOAD  What moves with each key: PAYLOAD_NONE, PAYLOAD_INDEX or PAYLOAD_VALUES.
//   ENTRY    The name of the entry point that is being compiled.
# include "common/common"
# include "order/order"

const COUNTED = ${COUNTED}u;

struct Args {
    // A row of `len` keys has `spans` spans of `span` keys, and a workgroup takes one. Those of `sweep` are tiles.
    len: u32,
    span: u32,
    spans: u32,
    // Which byte of the rank is the digit, or the first of those that are counted.
    byte: u32,
    // Whether a key's payload is its index in its row.
    indexed: u32,
    // The words of `statuses` that a workgroup of `histogram` clears, and those that there are.
    cleared: u32,
    status_words: u32,
}
@bind var<uniform> args: Args;
// How often each value of each counted digit occurs in each row. All start at 0.
@bind var<storage, read_write> totals: array<atomic<u32>>;
# include "common/tickets"

# if ENTRY == "histogram"
// There are several copies of each counter, so that few threads meet at one.
const COPIES = 8u / COUNTED;
var<workgroup> tallies: array<array<atomic<u32>, COPIES>, COUNTED * DIGITS>;

@compute @workgroup_size(THREADS) fn histogram(thread: Thread, group: Group) {
    for (var i = thread.id; i < COUNTED * DIGITS * COPIES; i += THREADS) {
        atomicStore(&tallies[i / COPIES][i % COPIES], 0u);
    }
    let cleared_end = min((number_of(group) + 1u) * args.cleared, args.status_words);
    for (var i = number_of(group) * args.cleared + thread.id; i < cleared_end; i += THREADS) {
        atomicStore(&statuses[i], 0u);
    }
    workgroupBarrier();

    let row = number_of(group) / args.spans;
    let start = number_of(group) % args.spans * args.span;
    let first = row * args.len + start;
    let len = min(args.span, args.len - start);
    // A load has RUN keys. Those that lie outside the span are not counted.
  # set RUN = 16 // KEY_BYTES
    for (var at = (first / ${RUN}u + thread.id) * ${RUN}u; at < first + len; at += ${4 * RUN}u * THREADS) {
  # for i in range(4)
        let run${i} = keys[min(at + ${i * RUN}u * THREADS, first + len - 1u) / ${RUN}u];
  # endfor
  # for j in range(4 * RUN)
        if at + ${j // RUN * RUN * THREADS + j % RUN}u - first < len {
            let key = run${j // RUN}.${(["x", "y", "z", "w"] if RUN == 4 else ["xy", "zw"])[j % RUN]};
    # for byte in range(COUNTED)
            let digit${byte} = digit_of(key, ${"args.byte" if COUNTED == 1 else byte ~ "u"});
            atomicAdd(&tallies[${byte}u * DIGITS + digit${byte}][thread.id % COPIES], 1u);
    # endfor
        }
  # endfor
    }
    workgroupBarrier();

    for (var i = thread.id; i < COUNTED * DIGITS; i += THREADS) {
        var total = 0u;
        for (var copy = 0u; copy < COPIES; copy++) { total += atomicLoad(&tallies[i][(copy + i) % COPIES]); }
        if total > 0u { atomicAdd(&totals[row * COUNTED * DIGITS + i], total); }
    }
}

# else
  # set ROUNDS = 2
  # include "order/tile"

// Each tile but a row's last has a status for each digit: a count, with a flag above it. The count covers either that
// tile alone, or every tile of the row up to and including it. Sweeps use two pairs of flags in turn, so that what
// the sweep before has left counts as nothing.
const FLAG_SHIFT = 29u;
const THIS_TILE = 1u;
const UP_TO_HERE = 2u;
// The earlier tiles that are inspected at once.
  # set WINDOW = 4

fn flag_offset() -> u32 { return args.byte % 2u * 2u; }
fn status_index(row: u32, tile: u32) -> u32 { return TICKET_WORDS + (row * (args.spans - 1u) + tile) * DIGITS + t; }

fn publish(row: u32, tile: u32, flag: u32, count: u32) {
    if t < DIGITS && tile + 1u < args.spans && publishes(tile) {
        atomicStore(&statuses[status_index(row, tile)], ((flag + flag_offset()) << FLAG_SHIFT) | count);
    }
}

// The keys with this thread's digit in the tiles from `left` up to its own.
struct Progress { before: u32, left: u32 }

// Goes back as far as tiles publish their counts in time.
fn follow_statuses(row: u32, known: Progress) -> Progress {
    var now = known;
    var spins = 0u;
    while now.left > 0u && spins < SPINS {
  # for i in range(WINDOW)
        let status${i} = atomicLoad(&statuses[status_index(row, max(now.left, ${i + 1}u) - ${i + 1}u)]);
  # endfor
        var goes_on = true;
  # for i in range(WINDOW)
        let flag${i} = (status${i} >> FLAG_SHIFT) - flag_offset();
        goes_on &= (now.left > 0u) & ((flag${i} == THIS_TILE) | (flag${i} == UP_TO_HERE));
        if goes_on {
            now.before += status${i} & ((1u << FLAG_SHIFT) - 1u);
            now.left = select(now.left - 1u, 0u, flag${i} == UP_TO_HERE);
        }
  # endfor
        spins += u32(!goes_on);
    }
    return now;
}

// The number of keys with this thread's digit in an earlier tile, which is full. All threads must call it.
fn count_again(row: u32, tile: u32) -> u32 {
    if t < DIGITS { atomicStore(&cells[0][t], 0u); }
    workgroupBarrier();
    let first = row * args.len + tile * TILE + t;
    for (var i = 0u; i < ITEMS; i++) { atomicAdd(&cells[0][digit_of(keys[first + i * THREADS], args.byte)], 1u); }
    workgroupBarrier();
    return atomicLoad(&cells[0][t % DIGITS]);
}

// The largest `left` of any thread.
var<workgroup> most_left: atomic<u32>;
var<workgroup> agreed_left: u32;

// The number of keys with this thread's digit in the row's earlier tiles. All threads must call it.
fn look_back(row: u32, tile: u32, count: u32) -> u32 {
    var now = Progress(0u, select(0u, tile, t < DIGITS));
    loop {
        now = follow_statuses(row, now);
        if now.left > 0u {
            atomicMax(&most_left, now.left);
        } else {
            publish(row, tile, UP_TO_HERE, now.before + count);
        }
        workgroupBarrier();
        if t == 0u { agreed_left = atomicExchange(&most_left, 0u); }
        let left = workgroupUniformLoad(&agreed_left);
        if left == 0u { break; }
        let missing = count_again(row, left - 1u);
        if now.left == left { now = Progress(now.before + missing, left - 1u); }
    }
    return now.before;
}

// What turns a place in the tile into a place in the row.
var<workgroup> shifts: array<u32, DIGITS>;

@compute @workgroup_size(THREADS) fn sweep(member: Member) {
    t = number_in_group(member);
    if t == 0u { atomicStore(&most_left, 0u); }
    let number = draw_ticket(t, args.byte);
    let row = number / args.spans;
    let tile = number % args.spans;
    let row_start = row * args.len;
    let len = min(args.len - tile * TILE, TILE);
    load_keys(row_start + tile * TILE, len);
    let in_row = atomicLoad(&totals[(row * COUNTED + args.byte % COUNTED) * DIGITS + t % DIGITS]);
    let count = count_digits(len, args.byte);
    publish(row, tile, THIS_TILE, count);

    // One scan finds where the digit starts in the tile, and where in the row.
    let starts = sum_of_lower_digits(vec2(count, in_row));
    find_places(starts.x);
  # if PAYLOAD != PAYLOAD_NONE
    load_payloads(row_start + tile * TILE, len, args.indexed != 0u, tile * TILE);
  # endif
    let before = look_back(row, tile, count);
    if t < DIGITS { shifts[t] = row_start + starts.y + before - starts.x; }

    // The `min` matters only if a caller has written to the keys since they were counted.
    let last = row_start + args.len - 1u;
  # for part in range(ROUNDS)
    # set first = part * ITEMS // ROUNDS
    # if part
    workgroupBarrier();
    # endif
    stage_keys(${part}u);
    # for i in range(first, first + ITEMS // ROUNDS)
    let key${i} = staged_key(${(i - first) * THREADS}u + t);
    # endfor
    # for i in range(first, first + ITEMS // ROUNDS)
    let at${i} = min(shifts[digit_of(key${i}, args.byte)] + ${i * THREADS}u + t, last);
    if ${i * THREADS}u + t < len { keys_out[at${i}] = key${i}; }
    # endfor
    # if PAYLOAD != PAYLOAD_NONE
    stage_payloads(${part}u);
      # for i in range(first, first + ITEMS // ROUNDS)
    let payload${i} = staged_payload(${(i - first) * THREADS}u + t);
    if ${i * THREADS}u + t < len { values_out[at${i}] = payload${i}; }
      # endfor
    # endif
  # endfor
}
# endif
