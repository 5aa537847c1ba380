// Solves many lower triangles of an order up to 32. A thread takes one right-hand side, whose elements lose one term at a
// time by fma.
//
// Parameters:
//   THREADS  Threads in a workgroup.
//   ELEMENT  As in element.wgsl.
//   SIDE     No less than the order.
//   UNIT     Whether the diagonal is taken to be 1.
# include "common/common"
# include "linalg/field"

struct Args {
    n: u32,
    cols: u32,
    batch: u32,
    // Where the first triangle starts, and the steps to the next one, the next row and the next column. A negative step
    // wraps around.
    t_offset: u32,
    t_batch: u32,
    t_row: u32,
    t_col: u32,
    // The same for the right-hand sides, which are packed.
    x_offset: u32,
    x_row: u32,
}
@bind var<uniform> args: Args;
@bind var<storage, read> triangles: array<Element>;
@bind var<storage, read_write> sides: array<Element>;

@compute @workgroup_size(THREADS) fn substitute_small(thread: Thread, group: Group) {
    let number = index_of(thread, group) / args.cols;
    if number >= args.batch { return; }
    let side = args.x_offset + number * args.n * args.cols + index_of(thread, group) % args.cols;
    var solved: array<Element, ${SIDE}>;
    for (var i = 0u; i < args.n; i++) {
        let row = args.t_offset + number * args.t_batch + i * args.t_row;
        var x = sides[side + i * args.x_row];
        for (var k = 0u; k < i; k++) { x = reduced(x, triangles[row + k * args.t_col], solved[k]); }
# if not UNIT
        x = quotient(x, triangles[row + i * args.t_col]);
# endif
        solved[i] = x;
        sides[side + i * args.x_row] = canonical(x);
    }
}
