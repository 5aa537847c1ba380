// Scans along an axis. A workgroup starts from the merged states of the spans before its own, which
// `reduce` left, and walks its span in tiles.
//
// Parameters:
//   THREADS  Threads in a workgroup.
//   ITEMS    The elements that a lane takes from a tile.
//   FOLDS    The one fold, as in fold.wgsl.
# include "fold/lines"
# include "fold/scan_tile"

# if FOLDS[0].kind == FOLD_SUM_F32
  # include "fold/scan_floats"
# else
alias Sum = vec2<u32>;
fn quad_of(sum: Sum) -> vec4<u32> { return sum.xyxy; }
fn sum_of_quad(quad: vec4<u32>) -> Sum { return quad.xy; }

fn combine(a: Sum, b: Sum) -> Sum {
    return ${"select(a, b, less64(a, b))" if FOLDS[0].kind == FOLD_MAX else "add64(a, b)"};
}

// Scans the first `len` elements of the workgroup's span, whose lines start from `first`.
fn scan_span(share: Share, len: u32, first: State) {
    var carry = Sum(first[0], first[1]);
    for (var tile = 0u; tile < len; tile += plan.lanes * ITEMS) {
        read_items(share, tile);
  # for i in range(1, ITEMS)
        items[${i}] = combine(items[${i - 1}], items[${i}]);
  # endfor
        let lanes = scan_lanes(share, items[ITEMS - 1u]);
        let before = combine(carry, lanes.lower);
  # for i in range(ITEMS)
        items[${i}] = combine(before, items[${i}]);
  # endfor
        carry = combine(carry, lanes.total);
        write_items(share, tile);
    }
}
# endif

@compute @workgroup_size(THREADS) fn scan(thread: Thread, group: Group) {
    let share = share_of(thread, group);
    let part = number_of(group) / plan.groups;
    var first: State;
    if part > 0u {
        post(thread.id, merge_partials(share, part));
        first = posted_by(share, 0u);
    }
    scan_span(share, min(plan.span, plan.len - part * plan.span), first);
}
