// A row closure, with each row in the registers of the threads that share it. The source's last axis is
// the row.
//
// Parameters:
//   THREADS  Threads in a workgroup.
//   LANES    Threads on one row: a power of two.
//   SPACING  The distance between two of them. Unless it is 1, neighbouring threads take neighbouring rows.
//   ITEMS    The elements that a thread holds: a multiple of four, up to 32.
//   QUADS    Whether a thread's elements come in groups of four neighbours. The length is a multiple of four.
//   FULL     Whether the length is LANES * ITEMS.
//   SUBGROUPS  Whether to use the adapter's subgroups, which must have 32 threads.
//   INPUTS   As in load.wgsl.
//   OUTPUTS  For each output: the size of its elements, its first result word, and 1 if it varies along a row.
//   PROGRAM  The expression compiler's statements, in terms of the functions here and of the folds.
# include "common/common"
# include "common/load"
# include "common/quick"
# include "map/row"
# include "map/row_sum"

// `inner` is the distance between two elements of a row, in an output.
struct Args { rows: u32, len: u32, inner: u32 }
@bind var<uniform> args: Args;

// A thread's row, and where it starts in each input. One past the last row reads the last again, and
// stores nothing.
var<private> row: u32;
var<private> row_exists: bool;
var<private> starts: Place;

# for _ in INPUTS
  # set input = loop.index0
fn load_items_${input}() -> Pairs {
    let stride = source.inputs[${input}].strides[0].x;
    var x: Pairs;
  # if QUADS
    if stride == 1u && starts.at${input} % 4u == 0u {
    # for i in range(0, ITEMS, 4)
        let four${i} = load_aligned_${input}(starts.at${input} + select(0u, place_of(${i}u), holds(${i}u)));
      # for j in range(4)
        x[${i + j}] = vec2(four${i}.low[${j}], four${i}.high[${j}]);
      # endfor
    # endfor
        return x;
    }
  # endif
  # for i in range(ITEMS)
    x[${i}] = load_${input}(starts.at${input} + select(0u, place_of(${i}u), holds(${i}u)) * stride);
  # endfor
    return x;
}
# endfor

# for OUT_BYTES, _, varies in OUTPUTS
  # set SUFFIX = "_" ~ loop.index0
  # set FOURS = QUADS and varies
  # include "common/store"
  # if varies
fn store_items${SUFFIX}(low: Words, high: Words) {
    if !row_exists { return; }
    # if QUADS
      # for i in range(0, ITEMS, 4)
    if holds(${i}u) {
        let low_words = vec4(low[${i}], low[${i + 1}], low[${i + 2}], low[${i + 3}]);
        let high_words = vec4(high[${i}], high[${i + 1}], high[${i + 2}], high[${i + 3}]);
        store_four${SUFFIX}(row * args.len + place_of(${i}u), low_words, high_words);
    }
      # endfor
    # else
    let start = row / args.inner * args.len * args.inner + row % args.inner;
      # for i in range(ITEMS)
    if holds(${i}u) { store${SUFFIX}(start + place_of(${i}u) * args.inner, vec2(low[${i}], high[${i}])); }
      # endfor
    # endif
}
  # else
fn store_once${SUFFIX}(low: u32, high: u32) {
    if row_exists && lane == 0u { store${SUFFIX}(row, vec2(low, high)); }
}
  # endif
# endfor

@compute @workgroup_size(THREADS) fn map_rows(
    thread: Thread,
    group: Group,
# if SUBGROUPS
    @builtin(subgroup_id) subgroup: u32,
    @builtin(subgroup_invocation_id) subgroup_lane: u32,
# endif
) {
    own_thread = ${"subgroup * 32u + subgroup_lane" if SUBGROUPS else "thread.id"};
    let in_group = ${"own_thread / LANES" if SPACING == 1 else "own_thread % (THREADS / LANES)"};
    let number = number_of(group) * (THREADS / LANES) + in_group;
    lane = own_thread / ${SPACING}u % LANES;
    row_len = args.len;
    row_exists = number < args.rows;
    row = min(number, args.rows - 1u);
    starts = locate(row, 1u);
    start_votes();
${PROGRAM}
}
