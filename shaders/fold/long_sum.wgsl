// The exact dot product and running sum of f64s. Each thread keeps a sum of its own.
//
// A running sum gives each thread a part of a line. `sum_parts` stores the digits of each part's sum, the host has
// them scanned as integers, and `scan_parts` goes on from there. A dot product gives a line to a thread, in
// `dot_lines`, a part of one to a thread, in `dot_columns`, or a part of one to a workgroup, in `dot_parts`.
//
// Parameters:
//   ENTRY         The name of the entry point that is being compiled.
//   THREADS       Threads in a workgroup.
//   PRODUCTS      Whether the source's result is two f64s to be multiplied.
//   BY_FOURS      Whether each line is contiguous from a multiple of four.
//   LONG_PROGRAM  Whether the source's program is too long to unroll.
# include "common/common"
# include "common/source"
# include "fold/digits"

// A stored sum has its digits, and then how many of its terms were +infinity and -infinity.
const WORDS = DIGITS + 2u;

// The length of a line, the distance in the source between two of its elements, and the number of lines. A line is
// cut into parts of `span` elements.
struct Args { len: u32, inner: u32, lines: u32, parts: u32, span: u32 }
@bind var<uniform> args: Args;
// For `sum_parts`, a word for each of WORDS and each thread. For `scan_parts`, their running sums. For a dot product,
// 2 * WORDS totals for each line, which start at 0.
@bind var<storage, read_write> sums: array<${"atomic<i32>" if PRODUCTS else "i32" if ENTRY == "sum_parts" else "vec2<u32>"}>;
// A result for each element, or for each line of a dot product.
# set FOURS = ENTRY == "scan_parts" and BY_FOURS
# set OUT_BYTES = 8
# include "common/store"

// The index in the source of a part's first element, and its length.
struct Part { first: u32, len: u32 }

fn part_of(line: u32, number: u32) -> Part {
    let start = number * args.span;
    return Part((line / args.inner * args.len + start) * args.inner + line % args.inner, min(args.span, args.len - start));
}

// Takes the elements of a part that fall to one of `lanes` threads.
fn take_all(part: Part, lane: u32, lanes: u32) {
# if BY_FOURS
    // Each group is loaded while the one before is taken.
    let last = (part.len - 1u) & ~3u;
    var ahead = load_four(part.first + min(4u * lane, last));
    for (var k = 4u * lane; k < part.len; k += 4u * lanes) {
        let fours = ahead;
        ahead = load_four(part.first + min(k + 4u * lanes, last));
  # if ENTRY == "scan_parts"
        var low: vec4<u32>;
        var high: vec4<u32>;
  # endif
  # for j in (["j"] if LONG_PROGRAM else ["0u", "1u", "2u", "3u"])
        ${"for (var j = 0u; j < 4u; j++)" if LONG_PROGRAM else ""} {
            if k + ${j} < part.len { add_term(evaluate(pick(fours, ${j}))); }
    # if ENTRY == "scan_parts"
            let prefix = rounded();
            low = vec4(low.yzw, prefix.x);
            high = vec4(high.yzw, prefix.y);
    # endif
        }
  # endfor
  # if ENTRY == "scan_parts"
        store_four(part.first + k, low, high);
  # endif
    }
# else
    var ahead = load_one(part.first + min(lane, part.len - 1u) * args.inner);
    for (var k = lane; k < part.len; k += lanes) {
        let term = evaluate(ahead);
        ahead = load_one(part.first + min(k + lanes, part.len - 1u) * args.inner);
        add_term(term);
  # if ENTRY == "scan_parts"
        store(part.first + k * args.inner, rounded());
  # endif
    }
# endif
}

# if not PRODUCTS
// Threads are numbered as the elements would be if each part were one: by group, by part, and then by column.
@compute @workgroup_size(THREADS) fn ${ENTRY}(thread: Thread, group: Group) {
    let own = index_of(thread, group);
    let threads = args.lines * args.parts;
    if own >= threads { return; }
    let row = own / args.inner;
    let number = row % args.parts;
  # if ENTRY == "scan_parts"
    if number > 0u {
        let before = own - args.inner;
        // Most are 0, so they are first looked through eight at a time.
        for (var first = 0u; first < DIGITS; first += 8u) {
            var seen = vec2(0u);
    # for i in range(8)
            seen |= sums[(first + ${i}u) * threads + before];
    # endfor
            if all(seen == vec2(0u)) { continue; }
            for (var digit = first; digit < first + 8u; digit++) { add_long(digit, sums[digit * threads + before]); }
        }
        infinities = vec2(sums[DIGITS * threads + before].x, sums[(DIGITS + 1u) * threads + before].x);
    }
  # endif
    take_all(part_of(row / args.parts * args.inner + own % args.inner, number), 0u, 1u);
  # if ENTRY == "sum_parts"
    for (var digit = 0u; digit < DIGITS; digit++) { sums[digit * threads + own] = digits[digit]; }
    sums[DIGITS * threads + own] = i32(infinities.x);
    sums[(DIGITS + 1u) * threads + own] = i32(infinities.y);
  # endif
}

# elif ENTRY == "dot_lines"
@compute @workgroup_size(THREADS) fn dot_lines(thread: Thread, group: Group) {
    let line = index_of(thread, group);
    if line >= args.lines { return; }
    take_all(part_of(line, 0u), 0u, 1u);
    store(line, rounded());
}

# else
// In the totals of a line, each digit is two sums: of its low bits, and of the others.
const LOW_BITS = DIGIT_BITS / 2u;
var<workgroup> totals: array<atomic<i32>, 2u * WORDS>;

fn extended(value: i32) -> vec2<u32> { return bitcast<vec2<u32>>(vec2(value, value >> 31u)); }

// The bits of the f64 that is nearest to the totals. The thread's own sum must be 0.
fn rounded_totals() -> vec2<u32> {
    for (var digit = 0u; digit < DIGITS; digit++) {
        let high = shl64(extended(atomicLoad(&totals[2u * digit + 1u])), LOW_BITS);
        add_long(digit, add64(high, extended(atomicLoad(&totals[2u * digit]))));
    }
    infinities = vec2<u32>(vec2(atomicLoad(&totals[2u * DIGITS]), atomicLoad(&totals[2u * DIGITS + 2u])));
    return rounded();
}

// Moves the thread's sum to the totals: those of `line` in memory, or the workgroup's.
fn add_to_totals(line: u32) {
  # set total = "sums[line * 2u * WORDS + " if ENTRY == "dot_columns" else "totals["
    for (var digit = first_digit; digit < end_digit; digit++) {
        let high = (digits[digit] + (1 << (LOW_BITS - 1u))) >> LOW_BITS;
        atomicAdd(&${total}2u * digit], digits[digit] - (high << LOW_BITS));
        atomicAdd(&${total}2u * digit + 1u], high);
        digits[digit] = 0;
    }
    if infinities.x != 0u { atomicAdd(&${total}2u * DIGITS], 1); }
    if infinities.y != 0u { atomicAdd(&${total}2u * DIGITS + 2u], 1); }
}

  # if ENTRY == "dot_columns"
// Neighbouring threads take neighbouring lines.
@compute @workgroup_size(THREADS) fn dot_columns(thread: Thread, group: Group) {
    let line = index_of(thread, group) % args.lines;
    let number = index_of(thread, group) / args.lines;
    if number >= args.parts { return; }
    take_all(part_of(line, number), 0u, 1u);
    add_to_totals(line);
}
  # elif ENTRY == "dot_parts"
// Neighbouring workgroups take neighbouring lines, which may share memory sectors.
@compute @workgroup_size(THREADS) fn dot_parts(thread: Thread, group: Group) {
    for (var i = thread.id; i < 2u * WORDS; i += THREADS) { atomicStore(&totals[i], 0); }
    workgroupBarrier();
    let line = number_of(group) % args.lines;
    take_all(part_of(line, number_of(group) / args.lines), thread.id, THREADS);
    add_to_totals(line);
    workgroupBarrier();

    if args.parts > 1u {
        for (var i = thread.id; i < 2u * WORDS; i += THREADS) {
            let total = atomicLoad(&totals[i]);
            if total != 0 { atomicAdd(&sums[line * 2u * WORDS + i], total); }
        }
    } else if thread.id == 0u {
        store(line, rounded_totals());
    }
}
  # else
@compute @workgroup_size(THREADS) fn round_totals(thread: Thread, group: Group) {
    let line = number_of(group);
    for (var i = thread.id; i < 2u * WORDS; i += THREADS) {
        atomicStore(&totals[i], atomicLoad(&sums[line * 2u * WORDS + i]));
    }
    workgroupBarrier();
    if thread.id == 0u { store(line, rounded_totals()); }
}
  # endif
# endif
