// Finds the keys at two neighbouring places in each row's sorted order, a digit at a time from the highest.
//
// A pass counts the next digits of the keys that start as a wanted one does. A workgroup that has a whole row makes all
// passes. Where workgroups share a row, a dispatch makes one pass and adds its counts up in memory. Each workgroup first
// works out the digits of the passes that are `known` from those counts, and a last dispatch of one part only does that.
//
// Parameters:
//   THREADS     Threads in a workgroup: 256.
//   KEY_BITS    The bits of a key.
//   DIGIT_BITS  The bits of a digit. There are at least as many digits as threads.
# set WORDS = 1
# set MAXIMUM = false
# include "common/common"
# include "common/source"
# include "common/block_sum"

const KEY_BITS = ${KEY_BITS}u;
const DIGIT_BITS = ${DIGIT_BITS}u;
const DIGITS = 1u << DIGIT_BITS;
const PASSES = (KEY_BITS + DIGIT_BITS - 1u) / DIGIT_BITS;

// The length of a row and the first of the two places. Then the workgroups that share a row, and the keys of each.
struct Args { len: u32, place: u32, parts: u32, span: u32, known: u32 }
@bind var<uniform> args: Args;
@bind var<storage, read_write> counts: array<atomic<u32>>;
@bind var<storage, read_write> out: array<vec2<u32>>;

// The digits of a wanted key so far, and its place among the keys that start with them.
struct Wanted { prefix: vec2<u32>, place: u32 }
var<workgroup> wanted: array<Wanted, 2>;
var<workgroup> counters: array<atomic<u32>, 2u * DIGITS>;
var<workgroup> has_largest: atomic<u32>;

// What a pass looks for: the two prefixes, the bits below them, and where the next digit starts.
struct Search { first: vec2<u32>, second: vec2<u32>, unknown_bits: vec2<u32>, shift: u32 }

fn largest_key() -> vec2<u32> { return shr64(vec2(ALL), 64u - KEY_BITS); }

// Counts a key, and says whether it is the largest that there can be.
fn count_key(search: Search, key: vec2<u32>) -> bool {
# if KEY_BITS > 32
    let digit = shr64(key & search.unknown_bits, search.shift).x;
    let is_first = all((key & ~search.unknown_bits) == search.first);
    let is_second = all((key & ~search.unknown_bits) == search.second);
# else
    let digit = (key.x & search.unknown_bits.x) >> search.shift;
    let is_first = (key.x & ~search.unknown_bits.x) == search.first.x;
    let is_second = (key.x & ~search.unknown_bits.x) == search.second.x;
# endif
    if is_first | is_second { atomicAdd(&counters[select(DIGITS + digit, digit, is_first)], 1u); }
    return all(key == largest_key());
}

// Counts `len` keys from `start` on. Every thread has as many rounds, which FXC needs ahead of a barrier.
fn count_keys(thread: u32, search: Search, start: u32, len: u32) {
    let last = (start + len - 1u) & ~3u;
    var saw_largest = false;
    for (var first = start & ~3u; first < start + len; first += 16u * THREADS) {
# for i in range(4)
        let at${i} = first + 4u * (thread + ${i}u * THREADS);
        let fours${i} = load_four(min(at${i}, last));
# endfor
# for i in range(4)
  # for j in range(4)
        if at${i} + ${j}u - start < len { saw_largest |= count_key(search, evaluate(pick(fours${i}, ${j}u)).xy); }
  # endfor
# endfor
    }
    if saw_largest { atomicStore(&has_largest, 1u); }
}

// Adds the digit that the counters from `counters_start` on give to a wanted key. All threads must call it.
fn choose_digit(thread: u32, which: u32, counters_start: u32, shift: u32) {
    let first = thread * (DIGITS / THREADS);
    let old = wanted[which];
    var total = 0u;
    for (var i = 0u; i < DIGITS / THREADS; i++) { total += atomicLoad(&counters[counters_start + first + i]); }
    var left = old.place - exclusive_sum(thread, total);
    for (var i = 0u; i < DIGITS / THREADS; i++) {
        let count = atomicLoad(&counters[counters_start + first + i]);
        if left < count { wanted[which] = Wanted(old.prefix | shl64(vec2(first + i, 0u), shift), left); }
        left -= count;
    }
    workgroupBarrier();
}

@compute @workgroup_size(THREADS) fn select_keys(thread: Thread, group: Group) {
    let row = number_of(group) / args.parts;
    let start = number_of(group) % args.parts * args.span;
    let row_counts = row * (2u * DIGITS * PASSES + 1u);
    let flag = row_counts + 2u * DIGITS * PASSES;
    if thread.id < 2u { wanted[thread.id] = Wanted(vec2(0u), min(args.place + thread.id, args.len - 1u)); }
    if thread.id == 2u { atomicStore(&has_largest, 0u); }

    let is_shared = args.parts > 1u;
    for (var round = 0u; round < select(PASSES, args.known + 1u, is_shared); round++) {
        let is_known = round < args.known;
        for (var first = 0u; first < 2u * DIGITS; first += THREADS) {
            var count = 0u;
            if is_known { count = atomicLoad(&counts[row_counts + 2u * DIGITS * round + first + thread.id]); }
            atomicStore(&counters[first + thread.id], count);
        }
        workgroupBarrier();
        let shift = KEY_BITS - min(DIGIT_BITS * (round + 1u), KEY_BITS);
        let search = Search(wanted[0].prefix, wanted[1].prefix, shr64(largest_key(), DIGIT_BITS * round), shift);
        if !is_known { count_keys(thread.id, search, row * args.len + start, min(args.span, args.len - start)); }
        workgroupBarrier();
        if is_known || !is_shared {
            choose_digit(thread.id, 0u, 0u, shift);
            choose_digit(thread.id, 1u, select(DIGITS, 0u, all(search.first == search.second)), shift);
        }
    }

    var found_largest = atomicLoad(&has_largest);
    if is_shared {
        for (var i = thread.id; i < 2u * DIGITS; i += THREADS) {
            let count = atomicLoad(&counters[i]);
            if count != 0u { atomicAdd(&counts[row_counts + 2u * DIGITS * args.known + i], count); }
        }
        if thread.id == 0u && found_largest != 0u { atomicOr(&counts[flag], 1u); }
    } else if thread.id == 0u {
        if args.known > 0u { found_largest = atomicLoad(&counts[flag]); }
        out[3u * row] = wanted[0].prefix;
        out[3u * row + 1u] = wanted[1].prefix;
        out[3u * row + 2u] = vec2(found_largest, 0u);
    }
}
