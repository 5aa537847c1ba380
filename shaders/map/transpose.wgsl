// A tiled transpose: a workgroup reads a square along the input's rows and writes it along the
// output's, through workgroup memory padded against bank conflicts.
//
// Parameters:
//   THREADS    Threads in a workgroup.
//   SIDE       The side of a tile, in elements.
//   OUT_BYTES  The size of an element: 4 or 8.
# include "common/common"

alias Element = ${"u32" if OUT_BYTES == 4 else "vec2<u32>"};
const SIDE = ${SIDE}u;
# set LINES = THREADS // SIDE

// out[b, row, col] = input[offset + b * batch_stride + row + col * col_stride]
struct Args { offset: u32, rows: u32, cols: u32, batch_stride: u32, col_stride: u32 }
@bind var<uniform> args: Args;
@bind var<storage, read> input: array<Element>;
@bind var<storage, read_write> out: array<Element>;
var<workgroup> tile: array<array<Element, SIDE + 1u>, SIDE>;

@compute @workgroup_size(THREADS) fn transpose(thread: Thread, group: Group) {
    let across = div_ceil(args.cols, SIDE);
    let down = div_ceil(args.rows, SIDE);
    let col = number_of(group) % across * SIDE;
    let row = number_of(group) / across % down * SIDE;
    let batch = number_of(group) / across / down;
    let x = thread.id % SIDE;
    let y = thread.id / SIDE;

    // Reads past an edge are moved onto it, so that none needs a branch.
    let first = args.offset + batch * args.batch_stride + min(row + x, args.rows - 1u);
# for line in range(0, SIDE, LINES)
    let held${line} = input[first + min(col + y + ${line}u, args.cols - 1u) * args.col_stride];
# endfor
# for line in range(0, SIDE, LINES)
    tile[y + ${line}u][x] = held${line};
# endfor
    workgroupBarrier();
    if col + x >= args.cols { return; }
# for line in range(0, SIDE, LINES)
    if row + y + ${line}u < args.rows {
        out[(batch * args.rows + row + y + ${line}u) * args.cols + col + x] = tile[x][y + ${line}u];
    }
# endfor
}
