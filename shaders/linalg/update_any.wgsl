// As update.wgsl, for the other floats, in the tiles of stages.wgsl, whose parameters it has.
//
// Parameters:
//   CONJUGATE  Whether the conjugate of `b` is meant.
# include "common/common"
# include "linalg/step"

fn element_a(position: u32) -> Element { return factor_in(position); }
fn element_b(position: u32) -> Element { return ${"conjugate(matrix[position])" if CONJUGATE else "matrix[position]"}; }
# include "linalg/stages"

// The grid counts tiles across, and then tiles down.
@compute @workgroup_size(THREADS) fn update_any(thread: Thread, group: Group) {
    let t = thread.id;
    let number = enter(group);
    let across = div_ceil(args.cols, TILE_N);
    let corner = vec2(number / across * TILE_M, number % across * TILE_N);
    if args.flag != 0u && corner.y >= corner.x + TILE_M { return; }
    let size = vec2(args.rows, args.cols);
    let lines_a = Lines(at(args.a, corner.x, 0u), args.a.row, args.a.col, size.x - corner.x);
    let lines_b = Lines(at(args.b, 0u, corner.y), args.b.col, args.b.row, size.y - corner.y);

    fetch_a(t, lines_a, 0u, args.depth);
    fetch_b(t, lines_b, 0u, args.depth);
# for e in range(ITEMS_M * ITEMS_N)
    let inside${e} = min(corner + item_of(t, ${e // ITEMS_N}u, ${e % ITEMS_N}u), size - 1u);
    var total${e} = matrix[at(args.c, inside${e}.x, inside${e}.y)];
# endfor
    for (var start = 0u; start < args.depth; start += PANEL) {
        start_chains();
        for (var done = 0u; done < PANEL; done += DEPTH) { multiply_slice(t, lines_a, lines_b, start + done, args.depth); }
# for e in range(ITEMS_M * ITEMS_N)
        total${e} = plus(total${e}, negated(of_factor(sums[${e // ITEMS_N}][${e % ITEMS_N}])));
# endfor
    }
# for e in range(ITEMS_M * ITEMS_N)
    let item${e} = corner + item_of(t, ${e // ITEMS_N}u, ${e % ITEMS_N}u);
    if all(item${e} < size) { matrix[at(args.c, item${e}.x, item${e}.y)] = total${e}; }
# endfor
}
