// The steps of an LU on one panel of 32 columns.
//
// Inside a panel, an element loses one term at a time by fma, in ascending order. update.wgsl subtracts
// the terms of whole panels.
//
// Parameters:
//   THREADS   Threads in a workgroup.
//   IN_PLACE  Whether the factors are in `matrix`, and not in `factors`.
//   OPAQUE    The mask that `opaque` uses: all ones on DX12, and otherwise 0.
//   FUSED     Whether the float unit's fma may be used, as it rounds only once.
# include "common/common"
# include "common/float"
# include "linalg/step"

var<workgroup> tile: array<array<u32, PANEL + 1u>, PANEL>;

// A copy that the compiler cannot recognise. FXC takes a value to differ between threads once it
// has been compared in a loop whose length differs, and then refuses the barriers that depend on it.
// So a loop with barriers shares neither its counter nor its bound with the loops inside it.
// That costs a solve 5% on an H100, so OPAQUE is 0 except on DX12.
fn opaque(x: u32) -> u32 { return x ^ (launch.zero & ${OPAQUE}u); }

// Set once a value that is not `moderate` has been met.
var<workgroup> outside: atomic<u32>;

// Copies the panel `c` to scratch memory. With `flag`, it copies the panel back. Where `depth` is not 0,
// `pivot_column` has factored it, and each row goes to the place that it has tracked.
@compute @workgroup_size(THREADS) fn copy_panel(thread: Thread, group: Group) {
    let top = number_of(group) * PANEL;
    for (var writing = 0u; writing < 2u; writing++) {
        let in_scratch = writing != args.flag;
        for (var e = thread.id; e < PANEL * PANEL; e += THREADS) {
            let i = select(e / PANEL, e % PANEL, in_scratch);
            let j = select(e % PANEL, e / PANEL, in_scratch);
            if top + i >= args.rows || j >= args.cols { continue; }
            let place = select(at(args.c, top + i, j), j * args.rows + top + i, in_scratch);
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
                    let x = tile[i][j];
                    let row = scratch[place_index(top + i)];
                    matrix[at(args.c, row, j)] = select(x, NAN, magnitude(x) > INFINITY);
                }
            }
        }
        workgroupBarrier();
    }
}

// For each column of the panel, the largest magnitude and the first row that has it.
var<workgroup> largest: array<atomic<u32>, PANEL>;
var<workgroup> pivot_row: array<atomic<u32>, PANEL>;
var<workgroup> chosen: array<u32, PANEL>;

// Element (i, j) of the panel, once it has lost the terms of the `j` columns before it.
fn reduced_in_panel(i: u32, j: u32) -> u32 {
    var x = scratch[j * args.rows + i];
# if FUSED
    if atomicLoad(&outside) == 0u && moderate(vec4(x)) {
        var fast = real(x);
        for (var k = 0u; k < j; k += 8u) {
  # for n in range(8)
            let l${n} = scratch[min(k + ${n}u, j) * args.rows + i];
  # endfor
  # for n in range(8)
            if k + ${n}u < j { fast = fma(-real(l${n}), real(tile[k + ${n}u][j]), fast); }
  # endfor
        }
        // Only -0 can lead to -0, and its sign is not left to the float unit.
        if x != SIGN { return without_negative_zero(fenced(fast)); }
    }
# endif
    for (var k = 0u; k < j; k++) { x = reduced(x, scratch[k * args.rows + i], tile[k][j]); }
    return x;
}

// Factors the panel in scratch memory with one workgroup, in Crout's order: a column is reduced
// only when its turn comes. `tile` holds the finished rows of u.
@compute @workgroup_size(THREADS) fn pivot_panel(thread: Thread, group: Group) {
    let t = thread.id;
    let rows = args.rows;
    for (var i = t; i < rows && args.first == 0u; i += THREADS) { order[i] = i; }
    if t < PANEL {
        atomicStore(&largest[t], 0u);
        atomicStore(&pivot_row[t], ALL);
        atomicStore(&outside, 0u);
    }
    workgroupBarrier();
    let turns = opaque(args.cols);
    for (var turn = 0u; ; turn++) {
        let j = opaque(turn);
        // The largest magnitude among this thread's rows, and the first of them that has it.
        var best = vec2(0u, ALL);
        for (var i = j + t; i < rows; i += THREADS) {
            // Column j - 1 is still to be divided by its pivot.
            if j > 0u {
                let l = quotient(scratch[(j - 1u) * rows + i], tile[j - 1u][j - 1u]);
                scratch[(j - 1u) * rows + i] = l;
                if !moderate(vec4(l)) { atomicStore(&outside, 1u); }
            }
            if j == args.cols { continue; }
            let x = reduced_in_panel(i, j);
            scratch[j * rows + i] = x;
            if magnitude(x) > best.x || best.y == ALL { best = vec2(magnitude(x), i); }
        }
        if turn == turns { break; }
        atomicMax(&largest[j], best.x);
        workgroupBarrier();
        if best.x == atomicLoad(&largest[j]) { atomicMin(&pivot_row[j], best.y); }
        storageBarrier();
        workgroupBarrier();

        // Each thread takes one column. It exchanges the two rows there, and finishes row j of u.
        let pivot = atomicLoad(&pivot_row[j]);
        if t < args.cols {
            chosen[t] = scratch[t * rows + pivot];
            scratch[t * rows + pivot] = scratch[t * rows + j];
        }
        workgroupBarrier();
        if t < args.cols {
            var x = chosen[t];
            for (var k = 0u; k < j && t > j; k++) { x = reduced(x, chosen[k], tile[k][t]); }
            tile[j][t] = x;
            if !moderate(vec4(x)) { atomicStore(&outside, 1u); }
            // The first row of u has met no arithmetic, so it may hold any NaN.
            scratch[t * rows + j] = select(x, NAN, magnitude(x) > INFINITY);
        }
        if t == 0u { scratch[pivot_index(j)] = pivot; }
        storageBarrier();
        workgroupBarrier();
    }
}

// The rows that an exchange can change, and where each comes from.
var<workgroup> moves: array<vec2<u32>, 2u * PANEL>;

// Applies the panel's row exchanges to 32 columns of the matrix `c`. `order` counts as one more
// column, after the matrix's last. The panel's own columns have had their exchanges already.
@compute @workgroup_size(THREADS) fn swap_rows(thread: Thread, group: Group) {
    const EACH = 2u * PANEL * PANEL / THREADS;
    let t = thread.id;
    let n = args.rows + args.first;
    let col = number_of(group) * PANEL + t % PANEL;
    let in_matrix = col < n && col - args.first >= args.cols;
    if t < args.cols { chosen[t] = scratch[pivot_index(t)]; }
    workgroupBarrier();
    // The rows that can change are the panel's own and the chosen ones. Undoing the exchanges finds where
    // each comes from.
    if t < 2u * args.cols {
        let to = select(t / 2u, chosen[t / 2u], t % 2u == 1u);
        var row = to;
        for (var j = args.cols - 1u; j != ALL; j--) {
            row = select(select(row, j, row == chosen[j]), chosen[j], row == j);
        }
        moves[t] = args.first + vec2(to, row);
    }
    workgroupBarrier();
    var held: array<u32, EACH>;
    for (var i = 0u; i < EACH; i++) {
        let number = i * (THREADS / PANEL) + t / PANEL;
        if number >= 2u * args.cols { break; }
        if col == n { held[i] = order[moves[number].y]; }
        if in_matrix { held[i] = matrix[at(args.c, moves[number].y, col)]; }
    }
    storageBarrier();
    for (var i = 0u; i < EACH; i++) {
        let number = i * (THREADS / PANEL) + t / PANEL;
        if number >= 2u * args.cols { break; }
        if col == n { order[moves[number].x] = held[i]; }
        if in_matrix { matrix[at(args.c, moves[number].x, col)] = held[i]; }
    }
}
