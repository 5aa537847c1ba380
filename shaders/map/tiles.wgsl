// Elementwise work where some inputs are transposed. The result is seen as a matrix. Its columns are its last
// axes, and its rows are the other axes, in the order in which those inputs lie in memory. A workgroup reads
// their tile down the columns into workgroup memory, and then computes it along the rows.
//
// Parameters:
//   THREADS       Threads in a workgroup.
//   HEIGHT        The rows of a tile: a power of two, up to THREADS.
//   WIDTH         The columns of a tile: a power of two.
//   STAGED        A bit for each input that passes through workgroup memory.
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
# set BATCH = 1 if LONG_PROGRAM else 4

# for bytes, _ in INPUTS
  # if STAGED // 2 ** ([loop.index0, 32] | min) % 2
var<workgroup> tile${loop.index0}: array<${"vec2<u32>" if bytes == 8 else "u32"}, HEIGHT * PITCH>;
  # endif
# endfor
var<workgroup> starts: array<u32, HEIGHT>;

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
    let start = start_of(top + min(own_row, height - 1u)) + left;
    if thread.id < HEIGHT { starts[own_row] = start; }
    for (var done = 0u; done < ${ITEMS}u; done += 4u) {
# for i in range(4)
        let col${i} = ((done + ${i}u) * THREADS + thread.id) / HEIGHT;
        let held${i} = load_one(start + min(col${i}, width - 1u));
# endfor
# for i in range(4)
  # for bytes, _ in INPUTS
    # if STAGED // 2 ** ([loop.index0, 32] | min) % 2
        tile${loop.index0}[own_row * PITCH + col${i}] = held${i}[${loop.index0}]${"" if bytes == 8 else ".x"};
    # endif
  # endfor
# endfor
    }
    workgroupBarrier();

    for (var done = 0u; done < ${ITEMS}u; done += ${BATCH}u) {
# for i in range(BATCH)
        let row${i} = ((done + ${i}u) * THREADS + thread.id) / WIDTH;
        let col${i} = ((done + ${i}u) * THREADS + thread.id) % WIDTH;
        var x${i} = load_one(starts[row${i}] + min(col${i}, width - 1u));
# endfor
# for i in range(BATCH)
  # for bytes, _ in INPUTS
    # if STAGED // 2 ** ([loop.index0, 32] | min) % 2
        x${i}[${loop.index0}]${"" if bytes == 8 else ".x"} = tile${loop.index0}[row${i} * PITCH + col${i}];
    # endif
  # endfor
        if row${i} < height && col${i} < width { store(starts[row${i}] + col${i}, evaluate(x${i}).xy); }
# endfor
    }
}
