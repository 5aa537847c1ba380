// As triangle.wgsl, for the other floats, and for one panel at a time. Two squares of 32 rows stay in workgroup memory.
//
// Parameters:
//   THREADS  Threads in a workgroup: a multiple of 64.
# include "common/common"
# include "linalg/step"

const TEAMS = THREADS / PANEL;

// Two squares of the widest elements fill the memory, so the rows are rotated and not padded.
var<workgroup> squares: array<Element, 2u * PANEL * PANEL>;
fn cell(i: u32, j: u32) -> u32 { return i * PANEL + (i + j) % PANEL; }

// Finds the Cholesky factor of the panel `c`. Every workgroup factors the top square, and solves it into one square
// below. So the top square must stay as it is, and its factor goes to scratch memory.
@compute @workgroup_size(THREADS) fn cholesky(thread: Thread, group: Group) {
    let t = thread.id;
    let number = enter(group);
    let col = t % PANEL;
    for (var i = t / PANEL; i < 2u * PANEL; i += TEAMS) {
        let row = min(select(i, i + number * PANEL, i >= PANEL), args.rows - 1u);
        squares[cell(i, col)] = matrix[at(args.c, row, min(col, row))];
    }
    // Each of the first 64 threads has a row, and finishes it.
    let own = t % (2u * PANEL);
    let own_row = select(own, own + number * PANEL, own >= PANEL);
    let turns = opaque(args.cols);
    for (var turn = 0u; turn < turns; turn++) {
        let j = opaque(turn);
        workgroupBarrier();
        if t == own && own >= j && own_row < args.rows {
            let root = part_sqrt(real_part(squares[cell(j, j)]));
            var factor = from_real(root);
            if own > j {
                factor = over_real(squares[cell(own, j)], root);
                squares[cell(own, j)] = factor;
            }
            if own >= PANEL {
                matrix[at(args.c, own_row, j)] = factor;
            } else if number == 0u {
                scratch[corner_index(args.first, own, j)] = factor;
            }
        }
        workgroupBarrier();
        for (var c = j + 1u + t / (2u * PANEL); c < min(args.cols, own + 1u) && own_row < args.rows; c += TEAMS / 2u) {
            squares[cell(own, c)] = reduced(squares[cell(own, c)], squares[cell(own, j)], conjugate(squares[cell(c, j)]));
        }
    }
}

// Solves the lower triangle `a`, of up to one panel, into 32 columns of `c`. With `flag`, its diagonal is taken to be 1.
@compute @workgroup_size(THREADS) fn triangle(thread: Thread, group: Group) {
    let team = thread.id / PANEL;
    let lane = thread.id % PANEL;
    let col = enter(group) * PANEL + lane;
    // Every thread takes as many rounds of each loop, or FXC refuses the barriers.
    for (var top = 0u; top < args.rows; top += TEAMS) {
        let i = top + team;
        if i < args.rows {
            squares[cell(i, lane)] = factor_at(i, min(lane, i));
            squares[cell(PANEL + i, lane)] = matrix[at(args.c, i, min(col, args.cols - 1u))];
        }
    }
    workgroupBarrier();
    // A team has every eighth row, which no other writes.
    let turns = opaque(args.rows);
    for (var turn = 0u; turn < turns; turn++) {
        let k = opaque(turn);
        if team == k % TEAMS && col < args.cols {
            var x = squares[cell(PANEL + k, lane)];
            if args.flag == 0u { x = quotient(x, squares[cell(k, k)]); }
            squares[cell(PANEL + k, lane)] = x;
            matrix[at(args.c, k, col)] = canonical(x);
        }
        workgroupBarrier();
        for (var top = k - k % TEAMS; top < args.rows; top += TEAMS) {
            let i = top + team;
            if i > k && i < args.rows && col < args.cols {
                let own = cell(PANEL + i, lane);
                squares[own] = reduced(squares[own], squares[cell(i, k)], squares[cell(PANEL + k, lane)]);
            }
        }
    }
}
