// The arguments and matrices of one step of a factorisation or a triangular solve.
//
// Parameters:
//   ELEMENT   As in element.wgsl.
//   IN_PLACE  Whether the factors are in `matrix`, and not in `factors`.
//   BATCHED   Whether there are several matrices.
//   OPAQUE    The mask that `opaque` uses: all ones on DX12, and otherwise 0.
# include "linalg/field"

// Strided matrices in a buffer, with the steps to the next row, the next column and the next matrix.
struct View { offset: u32, row: u32, col: u32, batch: u32 }

struct Step {
    // `a` is a view of the factors. `b` and `c` are views of `matrix`: one is read, and one written.
    a: View,
    b: View,
    c: View,
    // The size of `c`.
    rows: u32,
    cols: u32,
    // The panel's first row.
    first: u32,
    // A switch, whose meaning each entry point gives.
    flag: u32,
    // The number of terms in an update, or the column that `pivot_column` bids for.
    depth: u32,
    // The workgroups that each matrix has, its order, and its words of `notes`.
    groups: u32,
    n: u32,
    notes_each: u32,
}
@bind var<uniform> args: Step;
@bind var<storage, read> factors: array<Element>;
@bind var<storage, read_write> matrix: array<Element>;
// The panel by columns. For Cholesky, it has the factors of the squares on the diagonal.
@bind var<storage, read_write> scratch: array<Element>;
// The row chosen at each step of the panel, and then the places and bids of `pivot_column`.
@bind var<storage, read_write> notes: array<u32>;
// The original number of each row, after the exchanges so far.
@bind var<storage, read_write> order: array<u32>;

// The matrix that this workgroup has.
var<private> which: u32;

// Finds that, and gives the workgroup's number among those of the matrix. An entry point calls it first.
fn enter(group: Group) -> u32 {
# if BATCHED
    which = number_of(group) / args.groups;
    return number_of(group) % args.groups;
# else
    return number_of(group);
# endif
}

fn at(view: View, i: u32, j: u32) -> u32 { return view.offset + which * view.batch + i * view.row + j * view.col; }
fn factor_in(position: u32) -> Element { return ${"matrix" if IN_PLACE else "factors"}[position]; }
fn factor_at(i: u32, j: u32) -> Element { return factor_in(at(args.a, i, j)); }
fn panel_index(i: u32, j: u32) -> u32 { return which * args.n * PANEL + j * args.rows + i; }
fn order_index(row: u32) -> u32 { return which * args.n + row; }
fn pivot_index(j: u32) -> u32 { return which * args.notes_each + j; }
fn place_index(row: u32) -> u32 { return pivot_index(PANEL) + row; }

// Where scratch memory has element (i, j) of the factor of the square on the diagonal whose first row is `first`.
fn corner_index(first: u32, i: u32, j: u32) -> u32 { return (which * args.n + first + i) * PANEL + j; }

// A copy that the compiler cannot recognise. FXC takes a value to differ between threads once it
// has been compared in a loop whose length differs, and then refuses the barriers that depend on it.
// So a loop with barriers shares neither its counter nor its bound with the loops inside it.
// That costs a solve 5% on an H100, so OPAQUE is 0 except on DX12.
fn opaque(x: u32) -> u32 { return x ^ (launch.zero & ${OPAQUE}u); }
