// Scans along an axis. A workgroup starts from the merged states of the spans before its own, which
// `reduce` left, and walks its span in tiles. In a tile each lane takes ITEMS consecutive elements.
//
// An exact sum first tries a tile in a 64-bit window under the top bit of everything in it. Bits
// of the running total below the window count as one sticky bit. A tile with an element that does
// not fit, or with a prefix so small that the sticky bit could matter, is redone at full width.
//
// Parameters:
//   THREADS       Threads in a workgroup.
//   ITEMS         The elements that a lane takes from a tile: a multiple of four.
//   FOURS         Whether lines are contiguous from a multiple of four, and so are stored four at a time.
//   FOLD          Which fold to do: one of the FOLD_ values.
//   STATE_WORDS   The 32-bit words in a State.
//   DENSE         Whether every operand is contiguous from a multiple of four.
//   LONG_PROGRAM  Whether the source's program is too long to unroll.
# include "fold/lines"

const ITEMS = ${ITEMS}u;

// A lane's elements in one tile, and then its results.
struct Run { first: u32, len: u32 }
var<private> items: array<vec2<u32>, ITEMS>;
// The merge of everything before the tile.
var<private> carry: State;

fn read_items(run: Run) {
# if FOURS and DENSE and not LONG_PROGRAM
  # for i in range(0, ITEMS, 4)
    let four${i} = four_at(select(0u, run.first + ${i}u, ${i}u < run.len));
    # for j in range(4)
    let item${i + j} = vec2(four${i}.low[${j}], four${i}.high[${j}]);
    items[${i + j}] = select(vec2(0u), item${i + j}, ${i + j}u < run.len);
    # endfor
  # endfor
# else
    for (var i = 0u; i < ITEMS; i++) {
        items[i] = vec2(0u);
        if i < run.len { items[i] = value_at(run.first + i * plan.inner); }
    }
# endif
}

fn finished(result: vec2<u32>) -> vec2<u32> { return finish(array(result)).xy; }

fn write_items(run: Run) {
# for i in range(0, ITEMS, 4 if FOURS else 1)
    if ${i}u < run.len {
  # if FOURS
        let four = array(
    # for j in range(4)
            finished(items[${i + j}]),
    # endfor
        );
        let low = vec4(four[0].x, four[1].x, four[2].x, four[3].x);
        let high = vec4(four[0].y, four[1].y, four[2].y, four[3].y);
        store_four(run.first + ${i}u, low, high);
  # else
        store(run.first + ${i}u * plan.inner, finished(items[${i}]));
  # endif
    }
# endfor
}

fn combine(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> {
    return ${"select(a, b, less64(a, b))" if FOLD == FOLD_MAX else "add64(a, b)"};
}

var<workgroup> pairs: array<vec2<u32>, THREADS>;

// Combines the lanes' values. The result has the combination of the lower lanes in `xy`, and that of all
// the lanes in `zw`.
fn scan_pairs(share: Share, own: vec2<u32>) -> vec4<u32> {
    var sum = own;
    for (var distance = 1u; ; distance *= 4u) {
        workgroupBarrier();
        pairs[share.thread] = sum;
        workgroupBarrier();
        if distance >= plan.lanes { break; }
# for times in [1, 2, 3]
        if share.lane >= ${times}u * distance {
            sum = combine(sum, pairs[share.thread - ${times}u * distance * share.spacing]);
        }
# endfor
    }
    var lower = vec2(0u);
    if share.lane > 0u { lower = pairs[share.thread - share.spacing]; }
    let last_thread = share.thread + (plan.lanes - 1u - share.lane) * share.spacing;
    return vec4(lower, pairs[last_thread]);
}

# if FOLD != FOLD_SUM_F32
fn scan_tile(share: Share, run: Run) {
  # for i in range(1, ITEMS)
    items[${i}] = combine(items[${i - 1}], items[${i}]);
  # endfor
    let lanes = scan_pairs(share, items[ITEMS - 1u]);
    let before = combine(vec2(carry[0], carry[1]), lanes.xy);
  # for i in range(ITEMS)
    items[${i}] = combine(before, items[${i}]);
  # endfor
    carry = merge(carry, State(lanes.z, lanes.w));
}
# else
// The state of the signed `value` shifted left by `shift` bits.
fn shifted(value: vec2<u32>, shift: u32, flags: u32) -> State {
    let fill = op_sar(value.y, 31u);
    let words = shl128(vec4(value, fill, fill), shift % 32u);
    let limb = shift / 32u;
    // Below `limb` the limbs are 0. Then come the three `words`, and then copies of the sign.
    return State(
  # for i in range(STATE_WORDS - 1)
        select(
            0u,
            select(
                select(fill, words.z, limb + 2u == ${i}u),
                select(words.y, words.x, limb == ${i}u),
                limb + 1u >= ${i}u,
            ),
            limb <= ${i}u,
        ),
  # endfor
        flags,
    );
}

fn state_at(run: Run, i: u32) -> State {
    let bits = value_at(run.first + i * plan.inner).x;
    let value = negate64_if(vec2(significand(bits), 0u), bits >= SIGN);
    return shifted(value, exponent(bits), flags_of(bits));
}

var<private> wide_results: array<u32, ITEMS>;

// Scans a tile at full width, one element at a time.
fn scan_wide(share: Share, run: Run) {
    var sum: State;
    for (var i = 0u; i < run.len; i++) { sum = merge(sum, state_at(run, i)); }
    for (var distance = 1u; ; distance *= 2u) {
        post(share.thread, sum);
        if distance >= plan.lanes { break; }
        if share.lane >= distance { sum = merge(sum, posted_by(share, share.lane - distance)); }
    }
    sum = carry;
    if share.lane > 0u { sum = merge(sum, posted_by(share, share.lane - 1u)); }
    carry = merge(carry, posted_by(share, plan.lanes - 1u));
    for (var i = 0u; i < run.len; i++) {
        sum = merge(sum, state_at(run, i));
        wide_results[i] = result_of(sum, 1u).x;
    }
  # for i in range(ITEMS)
    items[${i}] = vec2(wide_results[${i}], 0u);
  # endfor
}

var<workgroup> gathered: atomic<u32>;
var<workgroup> agreed: u32;

// The largest `value` in the workgroup. `gathered` is 0 between calls.
fn group_max(thread: u32, value: u32) -> u32 {
    if value > 0u { atomicMax(&gathered, value); }
    workgroupBarrier();
    if thread == 0u { agreed = atomicExchange(&gathered, 0u); }
    return workgroupUniformLoad(&agreed);
}

fn scan_tile(share: Share, run: Run) {
    const TILE_BITS = 11u;
    const_assert THREADS * ITEMS <= 1u << TILE_BITS;
    var largest = 0u;
  # for i in range(ITEMS)
    largest = max(largest, magnitude(items[${i}].x));
  # endfor

    // The window is bits `base` to `base + 63` of the total. Its bit 0 is the sticky bit.
    var top = exponent(group_max(share.thread, largest)) + 24u + TILE_BITS;
    let fill = op_sar(carry[LIMBS - 1u], 31u);
  # for i in range(STATE_WORDS - 1)
    if carry[${i}] != fill { top = max(top, ${32 * i + 32}u - countLeadingZeros(carry[${i}] ^ fill)); }
  # endfor
    let base = max(top, 61u) - 61u;
    var misfit = largest >= INFINITY || carry[LIMBS] != 0u;
    var window = vec3(0u);
    var below = 0u;
  # for i in range(STATE_WORDS - 3)
    if ${i}u < base / 32u { below |= carry[${i}]; }
    if ${i}u == base / 32u { window = vec3(carry[${i}], carry[${i + 1}], carry[${i + 2}]); }
  # endfor
    let sticky = (below | (window.x << (31u - base % 32u))) != 0u;
    let begin_low = shr64(window.xy, base % 32u).x | u32(sticky);
    let begin_high = shr64(window.yz, base % 32u).x;
    let begin = vec2(begin_low, begin_high);

    // An element fits if it has no set bit at or below the window's bit 0.
    var sum = vec2(0u);
  # for i in range(ITEMS)
    {
        let bits = items[${i}].x;
        let down = min(max(base + 1u, exponent(bits)) - exponent(bits), 31u);
        let size = significand(bits) >> down;
        misfit |= (size << down) != significand(bits);
        let up = max(exponent(bits), base + 1u) - base;
        let term = negate64_if(shl64(vec2(size, 0u), up), bits >= SIGN);
        sum = add64(sum, term);
        items[${i}] = sum;
    }
  # endfor
    let lanes = scan_pairs(share, sum);
    let before = add64(begin, lanes.xy);
  # for i in range(ITEMS)
    {
        let prefix = add64(before, items[${i}]);
        let size = negate64_if(prefix, prefix.y >= SIGN);
        misfit |= sticky & (size.y == 0u) & (size.x < 1u << 26u);
        items[${i}] = vec2(pack64(prefix.y & SIGN, i32(base) + 40, size), 0u);
    }
  # endfor
    if group_max(share.thread, u32(misfit)) != 0u {
        scan_wide(share, run);
    } else {
        carry = merge(carry, shifted(lanes.zw, base, 0u));
    }
}
# endif

@compute @workgroup_size(THREADS) fn scan(thread: Thread, group: Group) {
    let share = share_of(thread, group);
    let part = number_of(group) / plan.groups;
# if FOLD == FOLD_SUM_F32
    if thread.id == 0u { atomicStore(&gathered, 0u); }
# endif
    post(thread.id, merge_partials(share, part));
    carry = posted_by(share, 0u);
    let span = min(plan.span, plan.len - part * plan.span);
    for (var tile = 0u; tile < span; tile += plan.lanes * ITEMS) {
        let k = tile + share.lane * ITEMS;
        let remaining = max(share.len, k) - k;
        let run = Run(share.first + k * plan.inner, min(remaining, ITEMS));
        read_items(run);
        scan_tile(share, run);
        write_items(run);
    }
}
