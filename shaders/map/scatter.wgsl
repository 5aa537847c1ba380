// Combines each element's value into `out` at the element's position.
//
// With PRIVATE, `out` is a few counters that many threads add to or raise: a workgroup has its own,
// and combines those at the end.
//
// Parameters:
//   THREADS  Threads in a workgroup.
//   COMBINE  How a value meets the target: COMBINE_WRITE, COMBINE_ADD or COMBINE_MAX.
//   DENSE    Whether every operand is contiguous from a multiple of four.
//   PRIVATE  The counters that a workgroup keeps for itself, or 0 for none.
//   LONG_PROGRAM  Whether the program is too long to be unrolled.
# set FOURS = false
# set operation = "atomicAdd" if COMBINE == COMBINE_ADD else "atomicMax"
# include "common/common"
# include "common/source"

// `per_group` is the number of elements of the source that a workgroup takes.
struct Args { out_len: u32, per_group: u32 }
@bind var<uniform> args: Args;
# if COMBINE == COMBINE_WRITE
  # include "common/store"
# else
@bind var<storage, read_write> out: array<atomic<u32>>;
# endif
# if PRIVATE
var<workgroup> counters: array<atomic<u32>, ${PRIVATE}>;
# endif

// The program's first two words are the position, and its last two are the value.
fn deliver(words: vec4<u32>) {
    if words.y != 0u || words.x >= args.out_len { return; }
# if COMBINE == COMBINE_WRITE
    store(words.x, words.zw);
# else
  # set destination = "counters" if PRIVATE else "out"
    ${operation}(&${destination}[words.x], words.z);
# endif
}

@compute @workgroup_size(THREADS) fn scatter(thread: Thread, group: Group) {
# if PRIVATE
    for (var i = thread.id; i < args.out_len; i += THREADS) { atomicStore(&counters[i], 0u); }
    workgroupBarrier();
# endif
    let first = number_of(group) * args.per_group;
    let end = min(source.len, first + args.per_group);
# if DENSE and COMBINE != COMBINE_WRITE
    // Four elements are read at once, while the last four are delivered.
    let last = (end - 1u) & ~3u;
    var ahead = load_four(min(first + 4u * thread.id, last));
    for (var i = first + 4u * thread.id; i < end; i += 4u * THREADS) {
        var fours = ahead;
        ahead = load_four(min(i + 4u * THREADS, last));
  # if LONG_PROGRAM
        // They take turns at the first place, so that the program's code stands only once.
        for (var left = min(end - i, 4u); left > 0u; left--) {
            deliver(evaluate(pick(fours, 0u)));
    # for _ in INPUTS
            fours.x${loop.index0} = Four(fours.x${loop.index0}.low.yzwx, fours.x${loop.index0}.high.yzwx);
    # endfor
        }
  # else
    # for j in range(4)
        let words${j} = evaluate(pick(fours, ${j}u));
    # endfor
    # for j in range(4)
        if i + ${j}u < end { deliver(words${j}); }
    # endfor
  # endif
    }
# else
    for (var i = first + thread.id; i < end; i += THREADS) { deliver(evaluate(load_one(i))); }
# endif
# if PRIVATE
    workgroupBarrier();
    for (var i = thread.id; i < args.out_len; i += THREADS) {
        let count = atomicLoad(&counters[i]);
        if count != 0u { ${operation}(&out[i], count); }
    }
# endif
}
