// How the threads of a workgroup hold its rows in registers, and combine what they find.
//
// Parameters:
//   THREADS  Threads in a workgroup.
//   LANES    Threads on one row: a power of two.
//   SPACING  The distance between two of them. Unless it is 1, neighbouring threads take neighbouring rows.
//   ITEMS    The elements that a thread holds: a multiple of four, up to 32.
//   QUADS    Whether a thread's elements come in groups of four neighbours. The length is a multiple of four.
//   FULL     Whether the length is LANES * ITEMS.
//   SUBGROUPS  Whether to use the adapter's subgroups, which must have 32 threads.
# set REACH = LANES * SPACING
# set WARP = 32 if SUBGROUPS else 1

const LANES = ${LANES}u;
const ITEMS = ${ITEMS}u;

// A value for each of a thread's elements.
alias Words = array<u32, ITEMS>;
alias Pairs = array<vec2<u32>, ITEMS>;

// Drops the first item, and adds `last` at the end.
# for name, Items, Item in [["words", "Words", "u32"], ["pairs", "Pairs", "vec2<u32>"]]
fn shift_${name}(x: ${Items}, last: ${Item}) -> ${Items} {
    var shifted: ${Items};
  # for i in range(1, ITEMS)
    shifted[${i - 1}] = x[${i}];
  # endfor
    shifted[ITEMS - 1u] = last;
    return shifted;
}
# endfor

// The thread's number in its workgroup, its number on its row, and the length of that.
var<private> own_thread: u32;
var<private> lane: u32;
var<private> row_len: u32;

// Where item `i` stands in the row, if it is in it.
fn place_of(i: u32) -> u32 { return ${"(i / 4u * LANES + lane) * 4u + i % 4u" if QUADS else "i * LANES + lane"}; }
fn holds(i: u32) -> bool { return ${"true" if FULL else "place_of(i) < row_len"}; }

// An integer sum, and some bits that are set if they are in any lane.
fn add_totals(a: vec3<u32>, b: vec3<u32>) -> vec3<u32> { return vec3(add64(a.xy, b.xy), a.z | b.z); }

// Each gives every lane of a row the combination of their values. All threads must call it. Lanes meet
// within their subgroup first, and then up to eight at a time through workgroup memory.
# for name, Value, combine in [["max", "u32", "max"], ["total", "vec3<u32>", "add_totals"]]
var<workgroup> ${name}_board: array<${Value}, THREADS>;

fn ${name}_across_lanes(own: ${Value}) -> ${Value} {
    var value = own;
  # for distance in [1, 2, 4, 8, 16] if distance >= SPACING and distance < REACH and distance < WARP
    value = ${combine}(value, subgroupShuffleXor(value, ${distance}u));
  # endfor
  # for factor in [1, 8, 64] if factor * ([SPACING, WARP] | max) < REACH
    # set distance = factor * ([SPACING, WARP] | max)
    workgroupBarrier();
    ${name}_board[own_thread] = value;
    workgroupBarrier();
    # for other in range(1, [8, REACH // distance] | min)
    value = ${combine}(value, ${name}_board[own_thread ^ ${other * distance}u]);
    # endfor
  # endfor
    return value;
}
# endfor

// Whether `condition` holds in any of the threads that combine values together: those of a subgroup, or of
// the workgroup if a row has more. They must all take the same branch.
# if REACH <= WARP and SUBGROUPS
fn start_votes() {}
fn any_in_step(condition: bool) -> bool { return subgroupAny(condition); }
# else
var<workgroup> votes: atomic<u32>;
var<workgroup> verdict: u32;

fn start_votes() {
    if own_thread == 0u { atomicStore(&votes, 0u); }
    workgroupBarrier();
}

fn any_in_step(condition: bool) -> bool {
    if condition { atomicStore(&votes, 1u); }
    workgroupBarrier();
    if own_thread == 0u { verdict = atomicExchange(&votes, 0u); }
    return workgroupUniformLoad(&verdict) != 0u;
}
# endif

// The folds that need no rounding. An item past the row's end repeats one inside it.

fn row_max(x: Words, divisor: u32) -> u32 {
    var largest = 0u;
# for i in range(ITEMS)
    largest = max(largest, x[${i}]);
# endfor
    return max_across_lanes(largest);
}

fn row_max_pairs(x: Pairs, divisor: u32) -> vec2<u32> {
    var largest = vec2(0u);
# for i in range(ITEMS)
    largest = select(largest, x[${i}], less64(largest, x[${i}]));
# endfor
    let high = max_across_lanes(largest.y);
    return vec2(max_across_lanes(select(0u, largest.x, largest.y == high)), high);
}

fn row_add(x: Pairs, divisor: u32) -> vec2<u32> {
    var sum = vec2(0u);
# for i in range(ITEMS)
    sum = add64(sum, select(vec2(0u), x[${i}], holds(${i}u)));
# endfor
    return total_across_lanes(vec3(sum, 0u)).xy;
}
