// Adds each element's value to the total of its place.
//
// A workgroup has a cache of cells. The first cell that asks for a slot keeps it, and the others that would have had
// that slot go straight to memory. So few places, and places that get many values, cost few atomics there.
//
// Parameters:
//   THREADS  Threads in a workgroup.
//   FOLD     FOLD_ADD, FOLD_SUM_F32 or FOLD_SUM_F64.
//   CACHE    The slots in the cache.
# include "common/common"
# include "common/source"

// The number of places, and the elements of the source that a workgroup takes. A cell has `copies` slots, each for some
// of the threads. That is a power of two.
struct Args { lines: u32, per_group: u32, copies: u32 }
@bind var<uniform> args: Args;
# include "group/totals"
// Only CUDA has totals that may go without marks.
@bind var<storage, read> needs_marks: array<u32>;

const CACHE = ${CACHE}u;
const FREE = ALL;

// A slot has the number of its cell, and a signed sum in two words.
var<workgroup> owners: array<atomic<u32>, CACHE>;
var<workgroup> lows: array<atomic<u32>, CACHE>;
var<workgroup> highs: array<atomic<u32>, CACHE>;

fn add(thread: u32, place: u32, limb: u32, amount: vec2<u32>) {
    let cell = limb * args.lines + place;
    let slot = (cell * args.copies + (thread & (args.copies - 1u))) % CACHE;
    var owner = atomicLoad(&owners[slot]);
    if owner == FREE {
        let claim = atomicCompareExchangeWeak(&owners[slot], FREE, cell);
        owner = select(claim.old_value, cell, claim.exchanged);
    }
    var rest = amount;
    if owner == cell {
        let high = amount.y + u32(atomicAdd(&lows[slot], amount.x) + amount.x < amount.x);
        rest = extended(carry_of(atomicAdd(&highs[slot], high), high));
        if rest.x == 0u { return; }
    }
    add_to_total(place, select(limb, limb + 2u, owner == cell), rest);
}

// The program's first two words are the place, and its last two are the value.
fn deliver(thread: u32, words: vec4<u32>) {
    let place = words.x;
    if words.y != 0u || place >= args.lines { return; }
# if FOLD == FOLD_ADD
    add(thread, place, 0u, words.zw);
# else
    let term = term_of(${FOLD}u, words.zw);
    if term.flags != 0u {
        flag_total(place, term.flags);
        return;
    }
    // A zero goes where 1 would, so that it takes no slot of its own.
    let shift = select(term.shift, ${127 if FOLD == FOLD_SUM_F32 else 1023}u, all(term.size == vec2(0u)));
    let limb = shift / 32u;
    let offset = shift % 32u;
  # if FOLD == FOLD_SUM_F32
    add(thread, place, limb, negate64_if(shl64(term.size, offset), term.negative));
  # else
    let low = term.size.x << offset;
    if low != 0u { add(thread, place, limb, negate64_if(vec2(low, 0u), term.negative)); }
    add(thread, place, limb + 1u, negate64_if(shr64(term.size, 32u - offset), term.negative));
  # endif
# endif
}

@compute @workgroup_size(THREADS) fn deposit(thread: Thread, group: Group) {
    for (var slot = thread.id; slot < CACHE; slot += THREADS) {
        atomicStore(&owners[slot], FREE);
        atomicStore(&lows[slot], 0u);
        atomicStore(&highs[slot], 0u);
    }
    workgroupBarrier();

    // Four elements are read at once, while the last four are delivered.
    let first = number_of(group) * args.per_group;
    let end = min(source.len, first + args.per_group);
    let last = (end - 1u) & ~3u;
    var ahead = load_four(min(first + 4u * thread.id, last));
    for (var i = first + 4u * thread.id; i < end; i += 4u * THREADS) {
        var fours = ahead;
        ahead = load_four(min(i + 4u * THREADS, last));
        // They take turns at the first place, so that the code stands only once.
        for (var left = min(end - i, 4u); left > 0u; left--) {
            deliver(thread.id, evaluate(pick(fours, 0u)));
# for _ in INPUTS
            fours.x${loop.index0} = Four(fours.x${loop.index0}.low.yzwx, fours.x${loop.index0}.high.yzwx);
# endfor
        }
    }
    workgroupBarrier();

    for (var slot = thread.id; slot < CACHE; slot += THREADS) {
        let cell = atomicLoad(&owners[slot]);
        if cell == FREE { continue; }
        let place = cell % args.lines;
        add_to_total(place, cell / args.lines, vec2(atomicLoad(&lows[slot]), 0u));
        add_to_total(place, cell / args.lines + 1u, extended(atomicLoad(&highs[slot])));
    }
}
