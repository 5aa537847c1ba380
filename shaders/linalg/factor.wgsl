// The steps of an LU on one panel of 32 columns, and the last step of Cholesky.
//
// Inside a panel, an element loses one term at a time by fma, in ascending order. update.wgsl subtracts
// the terms of whole panels.
//
// Parameters:
//   THREADS   Threads in a workgroup.
//   ELEMENT   As in element.wgsl.
//   WIDE      Likewise.
//   FUSED     Whether the float unit's fma may be used, as it rounds only once.
# include "common/common"
# include "linalg/step"
# set QUICK = FUSED and not WIDE

var<workgroup> tile: array<array<Element, PANEL + 1u>, PANEL>;

// Set once a value that is not `moderate` has been met.
var<workgroup> outside: atomic<u32>;

# if QUICK
  # include "linalg/moderate"

alias Floats = ${"vec2<f32>" if COMPLEX else "f32"};
fn is_moderate_element(x: Element) -> bool { return moderate(${"x.xyxy" if COMPLEX else "vec4(x)"}); }

// As `reduced`, on the float unit with no guards.
fn quickly_reduced(x: Floats, l: Element, u: Element) -> Floats {
  # if COMPLEX
    let real_first = fma(vec2(-real(l.x)), bitcast<Floats>(u), x);
    return fma(vec2(real(l.y), -real(l.y)), bitcast<Floats>(u.yx), real_first);
  # else
    return fma(-real(l), real(u), x);
  # endif
}
# endif

fn watch(x: Element) {
# if QUICK
    if !is_moderate_element(x) { atomicStore(&outside, 1u); }
# endif
}

// Copies the panel `c` to scratch memory. With `flag`, it copies the panel back. Where `depth` is not 0,
// `pivot_column` has factored it, and each row goes to the place that it has tracked.
@compute @workgroup_size(THREADS) fn copy_panel(thread: Thread, group: Group) {
    let top = enter(group) * PANEL;
    for (var writing = 0u; writing < 2u; writing++) {
        let in_scratch = writing != args.flag;
        for (var e = thread.id; e < PANEL * PANEL; e += THREADS) {
            let i = select(e / PANEL, e % PANEL, in_scratch);
            let j = select(e % PANEL, e / PANEL, in_scratch);
            if top + i >= args.rows || j >= args.cols { continue; }
            let place = select(at(args.c, top + i, j), panel_index(top + i, j), in_scratch);
            if writing == 0u {
                if in_scratch {
                    tile[i][j] = scratch[place];
                } else {
                    tile[i][j] = matrix[place];
                }
            } else {
                if in_scratch {
                    scratch[place] = tile[i][j];
                } else if args.depth == 0u {
                    matrix[place] = tile[i][j];
                } else {
                    matrix[at(args.c, notes[place_index(top + i)], j)] = canonical(tile[i][j]);
                }
            }
        }
        workgroupBarrier();
    }
}

// For each column of the panel, both words of the largest size, and the first row that has it.
var<workgroup> largest: array<array<atomic<u32>, 2>, PANEL>;
var<workgroup> pivot_row: array<atomic<u32>, PANEL>;
var<workgroup> chosen: array<Element, PANEL>;

// An element `x` of column `col`, once it has lost its first `count` terms. Their factors are those of row `i` of the
// panel, or of the chosen row. Each is loaded ahead of its turn.
# for name, factor in [["in_panel", "scratch[panel_index(i, place)]"], ["in_chosen", "chosen[place]"]]
fn factor_${name}(i: u32, place: u32) -> Element { return ${factor}; }

fn reduced_${name}(x: Element, i: u32, col: u32, count: u32) -> Element {
  # if QUICK
    // Only -0 can lead to -0, and its sign is not left to the float unit.
    if atomicLoad(&outside) == 0u && is_moderate_element(x) && all(vec2(x) != vec2(SIGN)) {
        var fast = bitcast<Floats>(x);
        for (var k = 0u; k < count; k += 8u) {
    # for n in range(8)
            let l${n} = factor_${name}(i, min(k + ${n}u, count));
    # endfor
    # for n in range(8)
            if k + ${n}u < count { fast = quickly_reduced(fast, l${n}, tile[k + ${n}u][col]); }
    # endfor
        }
        let bits = bitcast<Element>(fast) ^ Element(launch.zero);
        return select(bits, Element(), bits == Element(SIGN));
    }
  # endif
    var rest = x;
    var next = factor_${name}(i, 0u);
    for (var k = 0u; k < count; k++) {
        let l = next;
        next = factor_${name}(i, k + 1u);
        rest = reduced(rest, l, tile[k][col]);
    }
    return rest;
}
# endfor

// Factors the panel in scratch memory with one workgroup, in Crout's order: a column is reduced
// only when its turn comes. `tile` holds the finished rows of u.
@compute @workgroup_size(THREADS) fn pivot_panel(thread: Thread, group: Group) {
    let t = thread.id;
    let rows = args.rows;
    enter(group);
    for (var i = t; i < rows && args.first == 0u; i += THREADS) { order[order_index(i)] = i; }
    if t < PANEL {
        atomicStore(&largest[t][0], 0u);
        atomicStore(&largest[t][1], 0u);
        atomicStore(&pivot_row[t], ALL);
        atomicStore(&outside, 0u);
    }
    workgroupBarrier();
    let turns = opaque(args.cols);
    for (var turn = 0u; ; turn++) {
        let j = opaque(turn);
        // The largest size among this thread's rows, and the first of them that has it.
        var best = vec3(0u, 0u, ALL);
        for (var i = j + t; i < rows; i += THREADS) {
            // Column j - 1 is still to be divided by its pivot.
            if j > 0u {
                let l = quotient(scratch[panel_index(i, j - 1u)], tile[j - 1u][j - 1u]);
                scratch[panel_index(i, j - 1u)] = l;
                watch(l);
            }
            if j == args.cols { continue; }
            let x = reduced_in_panel(scratch[panel_index(i, j)], i, j, j);
            scratch[panel_index(i, j)] = x;
            let size = pivot_size(x);
            if less64(best.xy, size) || best.z == ALL { best = vec3(size, i); }
        }
        if turn == turns { break; }
        atomicMax(&largest[j][1], best.y);
        workgroupBarrier();
        var leads = best.y == atomicLoad(&largest[j][1]);
# if WIDE
        if leads { atomicMax(&largest[j][0], best.x); }
        workgroupBarrier();
        leads &= best.x == atomicLoad(&largest[j][0]);
# endif
        if leads { atomicMin(&pivot_row[j], best.z); }
        storageBarrier();
        workgroupBarrier();

        // Each thread takes one column. It exchanges the two rows there, and finishes row j of u.
        let pivot = atomicLoad(&pivot_row[j]);
        if t < args.cols {
            chosen[t] = scratch[panel_index(pivot, t)];
            scratch[panel_index(pivot, t)] = scratch[panel_index(j, t)];
        }
        workgroupBarrier();
        if t < args.cols {
            let x = reduced_in_chosen(chosen[t], 0u, t, select(0u, j, t > j));
            tile[j][t] = x;
            watch(x);
            // The first row of u has met no arithmetic, so it may hold any NaN.
            scratch[panel_index(j, t)] = canonical(x);
        }
        if t == 0u { notes[pivot_index(j)] = pivot; }
        storageBarrier();
        workgroupBarrier();
    }
}

var<workgroup> pivots: array<u32, PANEL>;
// The rows that an exchange can change, and where each comes from.
var<workgroup> moves: array<vec2<u32>, 2u * PANEL>;

// Applies the panel's row exchanges to 32 columns of the matrix `c`. The panel's own columns have had theirs already,
// so their workgroup takes `order`.
@compute @workgroup_size(THREADS) fn swap_rows(thread: Thread, group: Group) {
    const EACH = 2u * PANEL * PANEL / THREADS;
    let t = thread.id;
    let left = enter(group) * PANEL;
    let col = left + t % PANEL;
    let in_matrix = col < args.n && left != args.first;
    if t < args.cols { pivots[t] = notes[pivot_index(t)]; }
    workgroupBarrier();
    // The rows that can change are the panel's own and the chosen ones. Undoing the exchanges finds where
    // each comes from.
    let in_order = t < 2u * args.cols && left == args.first;
    var origin = 0u;
    if t < 2u * args.cols {
        let to = select(t / 2u, pivots[t / 2u], t % 2u == 1u);
        var row = to;
        for (var j = args.cols - 1u; j != ALL; j--) {
            row = select(select(row, j, row == pivots[j]), pivots[j], row == j);
        }
        moves[t] = args.first + vec2(to, row);
        if in_order { origin = order[order_index(args.first + row)]; }
    }
    workgroupBarrier();
    var held: array<Element, EACH>;
    for (var i = 0u; i < EACH; i++) {
        let number = i * (THREADS / PANEL) + t / PANEL;
        if number >= 2u * args.cols { break; }
        if in_matrix { held[i] = matrix[at(args.c, moves[number].y, col)]; }
    }
    storageBarrier();
    if in_order { order[order_index(moves[t].x)] = origin; }
    for (var i = 0u; i < EACH; i++) {
        let number = i * (THREADS / PANEL) + t / PANEL;
        if number >= 2u * args.cols { break; }
        if in_matrix { matrix[at(args.c, moves[number].x, col)] = held[i]; }
    }
}

// Copies the factor of each square on the diagonal of `c` from scratch memory.
@compute @workgroup_size(THREADS) fn place_corners(thread: Thread, group: Group) {
    let first = enter(group) * PANEL;
    let j = thread.id % PANEL;
    for (var i = thread.id / PANEL; i < PANEL && first + i < args.rows; i += THREADS / PANEL) {
        if j <= i { matrix[at(args.c, first + i, first + j)] = scratch[corner_index(first, i, j)]; }
    }
}
