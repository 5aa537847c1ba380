// The steps of Cholesky and of triangular solves on squares of 32 rows of f32s.
//
// An element loses one term at a time by fma, in ascending order. A team of 32 threads keeps every eighth line of the
// square in registers. At each turn, one team finishes its line and posts it, and all subtract it from their later
// lines.
//
// Parameters:
//   THREADS  Threads in a workgroup: 256.
//   PANELS   The most panels in a triangle.
//   FUSED    Whether the float unit's fma may be used, as it rounds only once.
# include "common/common"
# include "linalg/step"
# include "linalg/moderate"

const TEAMS = THREADS / PANEL;
# set LINES = 32 * 32 // THREADS

var<workgroup> tile: array<array<u32, PANEL + 1u>, PANEL>;
var<workgroup> lower: array<array<u32, PANEL + 1u>, PANEL>;

fn square_root(a: u32) -> u32 {
# if FUSED
    // As in `quick_float_div`, one remainder corrects an estimate and a second checks it. The range is 2^-40 to 2^40.
    let rough = real(fenced(sqrt(real(a))));
    let slope = real(fenced(0.5 * inverseSqrt(real(a))));
    let root = fenced(fma(real(fenced(fma(-rough, rough, real(a)))), slope, rough));
    let remainder = real(fenced(fma(-real(root), real(root), real(a))));
    let checked = fenced(fma(remainder, real(fenced(slope * 1.000004)), real(root)));
    if within(a, 0x2B800000u, 0x53800000u) && checked == root { return root; }
# endif
    return op_sqrt(a);
}

// Finds the Cholesky factor of the panel `c`. A line is a column. Every workgroup factors the top square, and solves
// it into one square below. So the top square must stay as it is, and its factor goes to scratch memory.
@compute @workgroup_size(THREADS) fn cholesky(thread: Thread, group: Group) {
    let row = thread.id % PANEL;
    let team = thread.id / PANEL;
    let last = args.cols - 1u;
    let number = enter(group);
    let row_below = (number + 1u) * PANEL + row;
    // Each thread also follows the diagonal element of each of its columns.
# for i in range(LINES)
    let col${i} = team + ${i}u * TEAMS;
    let holds${i} = col${i} <= row && row <= last;
    var x${i} = matrix[at(args.c, min(row, last), min(col${i}, min(row, last)))];
    var diagonal${i} = matrix[at(args.c, min(col${i}, last), min(col${i}, last))];
    var below${i} = 0u;
    if row_below < args.rows { below${i} = matrix[at(args.c, row_below, col${i})]; }
# endfor
# for i in range(LINES)
    for (var turn = 0u; turn < TEAMS && ${i}u * TEAMS < args.cols; turn++) {
        if team == turn {
            let root = square_root(diagonal${i});
            if holds${i} { x${i} = select(quotient(x${i}, root), root, row == col${i}); }
            below${i} = quotient(below${i}, root);
            lower[col${i}][row] = select(0u, x${i}, holds${i});
            tile[col${i}][row] = below${i};
        }
        workgroupBarrier();
        let j = ${i}u * TEAMS + turn;
  # for n in range(i, LINES)
        if j < col${n} {
            let l = lower[j][col${n}];
            diagonal${n} = reduced(diagonal${n}, l, l);
            if holds${n} { x${n} = reduced(x${n}, lower[j][row], l); }
            if row_below < args.rows { below${n} = reduced(below${n}, l, tile[j][row]); }
        }
  # endfor
    }
    if holds${i} && number == 0u { scratch[corner_index(args.first, row, col${i})] = x${i}; }
    if row_below < args.rows { matrix[at(args.c, row_below, col${i})] = below${i}; }
# endfor
}

// The row and column of element `e` of a square, counted in the order of the memory of `view`.
fn place_of(view: View, e: u32) -> vec2<u32> {
    return select(vec2(e / PANEL, e % PANEL), vec2(e % PANEL, e / PANEL), view.row == 1u || view.row == ALL);
}

// The rows of `c` that have been solved, by panel.
var<workgroup> solved: array<array<array<u32, PANEL + 1u>, PANEL>, ${PANELS}>;

// A thread's elements of the square of `a` from (`top`, `first`) on. Those past an edge or the diagonal are moved onto
// it, so that no read needs a branch.
fn read_factors(thread: u32, top: u32, first: u32) -> vec4<u32> {
    var four: vec4<u32>;
# for i in range(LINES)
    let place${i} = place_of(args.a, thread + ${i}u * THREADS);
    let row${i} = min(top + place${i}.x, args.rows - 1u);
    four[${i}] = factor_at(row${i}, min(first + place${i}.y, row${i}));
# endfor
    return four;
}

fn post_factors(thread: u32, four: vec4<u32>) {
    workgroupBarrier();
# for i in range(LINES)
    let place${i} = place_of(args.a, thread + ${i}u * THREADS);
    lower[place${i}.x][place${i}.y] = four[${i}];
# endfor
    workgroupBarrier();
}

// A thread's elements, less the chains of `lower` and one solved panel, as update.wgsl subtracts them.
fn without_panel(x: vec4<u32>, panel: u32, team: u32, col: u32) -> vec4<u32> {
    var sums = vec4(0u);
    var is_summed = false;
# if FUSED
    var fast = vec4(0.0);
    var least = vec4(ALL);
    var largest = vec4(0u);
    for (var done = 0u; done < PANEL; done += 8u) {
  # for k in range(8)
        let u${k} = solved[panel][done + ${k}u][col];
        let l${k} = vec4(
    # for i in range(LINES)
            lower[team + ${i}u * TEAMS][done + ${k}u],
    # endfor
        );
        fast = fma(bitcast<vec4<f32>>(l${k}), vec4(real(u${k})), fast);
        least = min(least, min(l${k} * 2u - 1u, vec4(u${k} * 2u - 1u)));
        largest = max(largest, max(l${k} * 2u, vec4(u${k} * 2u)));
  # endfor
    }
    is_summed = are_moderate(least, largest);
    if is_summed { sums = without_negative_zeros(all_fenced(fast)); }
# endif
    for (var k = 0u; k < PANEL && !is_summed; k++) {
# for i in range(LINES)
        sums[${i}] = op_fma(lower[team + ${i}u * TEAMS][k], solved[panel][k][col], sums[${i}]);
# endfor
    }
    return guarded_difference(x, sums);
}

// Solves the lower triangle `a`, of up to PANELS panels, into 32 columns of `c`. With `flag`, the triangle's diagonal
// is taken to be 1. A line is a row.
@compute @workgroup_size(THREADS) fn triangle(thread: Thread, group: Group) {
    let t = thread.id;
    let col = t % PANEL;
    let team = t / PANEL;
    let left = enter(group) * PANEL;
    let last = vec2(args.rows, min(args.cols - left, PANEL)) - 1u;
    for (var top = 0u; top < args.rows; top += PANEL) {
# for i in range(LINES)
        let place${i} = place_of(args.c, t + ${i}u * THREADS);
        let inside${i} = min(place${i} + vec2(top, 0u), last);
        let side${i} = matrix[at(args.c, inside${i}.x, left + inside${i}.y)];
# endfor
# for i in range(LINES)
        solved[top / PANEL][place${i}.x][place${i}.y] = side${i};
# endfor
    }

    // Each square of factors is read while the one before it is used.
    var factors_ahead = read_factors(t, 0u, 0u);
    for (var top = 0u; top < args.rows; top += PANEL) {
        let panel = top / PANEL;
        post_factors(t, factors_ahead);
        var x: vec4<u32>;
# for i in range(LINES)
        let row${i} = team + ${i}u * TEAMS;
        x[${i}] = solved[panel][row${i}][col];
# endfor
        for (var first = 0u; first < top; first += PANEL) {
            factors_ahead = read_factors(t, top, first + PANEL);
            x = without_panel(x, first / PANEL, team, col);
            post_factors(t, factors_ahead);
        }
        factors_ahead = read_factors(t, top + PANEL, 0u);
# for i in range(LINES)
        for (var turn = 0u; turn < TEAMS && top + ${i}u * TEAMS < args.rows; turn++) {
            if team == turn {
                if args.flag == 0u { x[${i}] = quotient(x[${i}], lower[row${i}][row${i}]); }
                solved[panel][row${i}][col] = x[${i}];
            }
            workgroupBarrier();
            let k = ${i}u * TEAMS + turn;
  # for n in range(i, LINES)
            if k < row${n} && top + row${n} <= last.x {
                x[${n}] = reduced(x[${n}], lower[row${n}][k], solved[panel][k][col]);
            }
  # endfor
        }
# endfor

# for i in range(LINES)
        let place${i} = place_of(args.c, t + ${i}u * THREADS);
        if all(place${i} + vec2(top, 0u) <= last) {
            let value = solved[panel][place${i}.x][place${i}.y];
            matrix[at(args.c, top + place${i}.x, left + place${i}.y)] = canonical(value);
        }
# endfor
    }
}
