// Elementwise work where some inputs are transposed. The result is seen as a matrix. Its columns are its last
// axes, and its rows are the other axes, in the order in which those inputs lie in memory. A workgroup reads
// their tile down the columns into workgroup memory, and then computes it along the rows.
//
// Parameters:
//   THREADS       Threads in a workgroup.
//   HEIGHT        The rows of a tile: a power of two, up to THREADS.
//   WIDTH         The columns of a tile: a power of two.
//   STAGED        A bit for each input that passes through workgroup memory.
//   OUT_BYTES     The size of a result: 1, 4 or 8.
//   LONG_PROGRAM  Whether the source's program is too long to unroll.
# set FOURS = false
# include "common/common"
# include "common/source"

// A row's number has three digits. The two lower ones have these lengths, and each of the three adds its step
// to the index of an element.
struct Args { rows: u32, cols: u32, low_len: u32, middle_len: u32, low_step: u32, middle_step: u32, high_step: u32 }
@bind var<uniform> args: Args;
# include "common/store"

const HEIGHT = ${HEIGHT}u;
const WIDTH = ${WIDTH}u;
// Neighbouring threads write to different banks, however few rows they share.
const PITCH = WIDTH + max(32u / HEIGHT, 1u);
# set ITEMS = HEIGHT * WIDTH // THREADS
# set BATCH = 1 if LONG_PROGRAM else ITEMS if INPUTS | length <= 3 else 2
// A position is the sum of a row's part and a column's. Unless tiles are very wide, a thread keeps to one row as it
// reads, and to one column as it computes.
# set KEEPS_PLACES = WIDTH <= THREADS and INPUTS | length <= 8

# for bytes, _ in INPUTS
  # if STAGED // 2 ** ([loop.index0, 32] | min) % 2
var<workgroup> tile${loop.index0}: array<${"vec2<u32>" if bytes == 8 else "u32"}, HEIGHT * PITCH>;
  # endif
# endfor
var<workgroup> starts: array<u32, HEIGHT>;

# if KEEPS_PLACES
var<workgroup> row_places: array<Place, HEIGHT>;
var<workgroup> col_places: array<Place, WIDTH>;

fn load_at(row: Place, col: Place) -> ${"array<vec2<u32>, " ~ INPUTS | length ~ ">"} {
    return array(
  # for _ in INPUTS
    # set i = loop.index0
        load_${i}(row.at${i} + col.at${i} - source.inputs[${i}].offset.x),
  # endfor
    );
}
# endif

# if OUT_BYTES == 1
// Bytes are gathered into the words of the result that each row touches.
const ROW_WORDS = WIDTH / 4u + 1u;
var<workgroup> packed: array<atomic<u32>, HEIGHT * ROW_WORDS>;

fn deliver(row: u32, col: u32, value: vec2<u32>) {
    let byte = starts[row] % 4u + col;
    atomicOr(&packed[row * ROW_WORDS + byte / 4u], (value.x & 0xFFu) << (byte % 4u * 8u));
}

// Other tiles may have bytes in the words at a row's two ends.
fn store_word(row: u32, number: u32, width: u32) {
    let cols = 4u * number + vec4(0u, 1u, 2u, 3u) - starts[row] % 4u;
    let own = select(vec4(0u), vec4(0xFFu, 0xFF00u, 0xFF0000u, 0xFF000000u), cols < vec4(width));
    let mask = own.x | own.y | own.z | own.w;
    let at = starts[row] / 4u + number;
    let word = atomicLoad(&packed[row * ROW_WORDS + number]);
    if mask == ALL {
        atomicStore(&out[at], word);
    } else if mask != 0u {
        atomicAnd(&out[at], ~mask);
        atomicOr(&out[at], word);
    }
}
# else
fn deliver(row: u32, col: u32, value: vec2<u32>) { store(starts[row] + col, value); }
# endif

// The index of a row's first element.
fn start_of(row: u32) -> u32 {
    let rest = row / args.low_len;
    let high = rest / args.middle_len;
    let low = row - rest * args.low_len;
    let middle = rest - high * args.middle_len;
    return low * args.low_step + middle * args.middle_step + high * args.high_step;
}

@compute @workgroup_size(THREADS) fn map_tiles(thread: Thread, group: Group) {
    let across = div_ceil(args.cols, WIDTH);
    let left = number_of(group) % across * WIDTH;
    let top = number_of(group) / across * HEIGHT;
    let height = min(args.rows - top, HEIGHT);
    let width = min(args.cols - left, WIDTH);

    // Reads past an edge are moved onto it, so that none needs a branch. The compiler drops the loads of the
    // inputs that each half does not use.
    let own_row = thread.id % HEIGHT;
    let start = start_of(top + min(own_row, height - 1u));
    if thread.id < HEIGHT { starts[own_row] = start + left; }
# if OUT_BYTES == 1
    for (var i = thread.id; i < HEIGHT * ROW_WORDS; i += THREADS) { atomicStore(&packed[i], 0u); }
# endif
# if KEEPS_PLACES
    let row_place = locate(start, 0u);
    let col_place = locate(left + min(thread.id % WIDTH, width - 1u), 0u);
    if thread.id < HEIGHT { row_places[own_row] = row_place; }
    if thread.id < WIDTH { col_places[thread.id] = col_place; }
    workgroupBarrier();
# endif
# for i in range(ITEMS)
    let col${i} = ${i}u * (THREADS / HEIGHT) + thread.id / HEIGHT;
  # if KEEPS_PLACES
    let held${i} = load_at(row_place, col_places[col${i}]);
  # else
    let held${i} = load_one(start + left + min(col${i}, width - 1u));
  # endif
# endfor
# for i in range(ITEMS)
  # for bytes, _ in INPUTS
    # if STAGED // 2 ** ([loop.index0, 32] | min) % 2
    tile${loop.index0}[own_row * PITCH + col${i}] = held${i}[${loop.index0}]${"" if bytes == 8 else ".x"};
    # endif
  # endfor
# endfor
    workgroupBarrier();

    for (var done = 0u; done < ${ITEMS}u; done += ${BATCH}u) {
# for i in range(BATCH)
  # if KEEPS_PLACES
        let row${i} = (done + ${i}u) * (THREADS / WIDTH) + thread.id / WIDTH;
        let col${i} = thread.id % WIDTH;
        var x${i} = load_at(row_places[row${i}], col_place);
  # else
        let row${i} = ((done + ${i}u) * THREADS + thread.id) / WIDTH;
        let col${i} = ((done + ${i}u) * THREADS + thread.id) % WIDTH;
        var x${i} = load_one(starts[row${i}] + min(col${i}, width - 1u));
  # endif
# endfor
# for i in range(BATCH)
  # for bytes, _ in INPUTS
    # if STAGED // 2 ** ([loop.index0, 32] | min) % 2
        x${i}[${loop.index0}]${"" if bytes == 8 else ".x"} = tile${loop.index0}[row${i} * PITCH + col${i}];
    # endif
  # endfor
        if row${i} < height && col${i} < width { deliver(row${i}, col${i}, evaluate(x${i}).xy); }
# endfor
    }
# if OUT_BYTES == 1
    workgroupBarrier();
    for (var i = thread.id; i < height * ROW_WORDS; i += THREADS) { store_word(i / ROW_WORDS, i % ROW_WORDS, width); }
# endif
}
