// Factors many matrices of an order up to 32, in which an element loses one term at a time by fma.
//
// SIDE threads take a matrix, which stays in workgroup memory. Each reduces one row.
//
// Parameters:
//   THREADS   Threads in a workgroup.
//   ELEMENT   As in element.wgsl.
//   SIDE      A power of two that is no less than the order.
//   CHOLESKY  Whether it is Cholesky's factorisation, and not LU.
# include "common/common"
# include "linalg/field"

const SIDE = ${SIDE}u;

struct Args { n: u32, batch: u32 }
@bind var<uniform> args: Args;
// They are packed.
@bind var<storage, read_write> matrices: array<Element>;
// For LU, the original number of each row.
@bind var<storage, read_write> order: array<u32>;

var<workgroup> rows: array<array<Element, SIDE + 1u>, THREADS>;

// The loop with barriers has a constant length, which every compiler sees to be the same for all threads.
@compute @workgroup_size(THREADS) fn factor_small(thread: Thread, group: Group) {
    let t = thread.id;
    let lane = t % SIDE;
    let top = t - lane;
    let number = index_of(thread, group) / SIDE;
    // The order, or 0 in a thread that has no row.
    let n = select(0u, args.n, number < args.batch && lane < args.n);
    let column = number * n * n + lane;
    for (var i = 0u; i < n; i += 4u) {
# for e in range(4)
        let read${e} = matrices[column + min(i + ${e}u, n - 1u) * n];
# endfor
# for e in range(4)
        rows[top + i + ${e}u][lane] = read${e};
# endfor
    }

    // Where the row that had this thread's number is now.
    var place = lane;
    for (var j = 0u; j < SIDE; j++) {
        workgroupBarrier();
# if CHOLESKY
        var root = Part();
        if j <= lane && j < n { root = part_sqrt(real_part(rows[top + j][j])); }
        if j < lane && j < n { rows[t][j] = over_real(rows[t][j], root); }
        workgroupBarrier();
        if j == lane { rows[t][j] = from_real(root); }
        for (var c = j + 1u; c < min(n, lane + 1u); c++) {
            rows[t][c] = reduced(rows[t][c], rows[t][j], conjugate(rows[top + c][j]));
        }
# else
        var pivot = j;
        var largest = vec2(0u);
        for (var i = j; i < n; i++) {
            let size = pivot_size(rows[top + i][j]);
            if less64(largest, size) {
                pivot = i;
                largest = size;
            }
        }
        place = select(select(place, pivot, place == j), j, place == pivot);
        workgroupBarrier();
        let chosen = rows[top + pivot][lane];
        rows[top + pivot][lane] = rows[top + j][lane];
        rows[top + j][lane] = chosen;
        workgroupBarrier();
        if j < lane && j < n {
            let factor = quotient(rows[t][j], rows[top + j][j]);
            rows[t][j] = factor;
            for (var c = j + 1u; c < n; c++) { rows[t][c] = reduced(rows[t][c], factor, rows[top + j][c]); }
        }
# endif
    }
    workgroupBarrier();
    for (var i = 0u; i < n; i++) { matrices[column + i * n] = canonical(rows[top + i][lane]); }
    if n > 0u { order[number * n + place] = lane; }
}
