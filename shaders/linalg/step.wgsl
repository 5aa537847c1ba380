// The arguments and matrices of one step of a factorisation or a triangular solve.
//
// Parameters:
//   IN_PLACE  Whether the factors are in `matrix`, and not in `factors`.
//   FUSED     Whether the float unit's fma may be used, as it rounds only once.
# include "common/quick"

const PANEL = 32u;

// A strided matrix in a buffer. `row` and `col` are the steps to the next row and the next column.
struct View { offset: u32, row: u32, col: u32, unused: u32 }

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
}
@bind var<uniform> args: Step;
@bind var<storage, read> factors: array<u32>;
@bind var<storage, read_write> matrix: array<u32>;
// The panel by columns, the row chosen at each of its steps, and then the places and bids of `pivot_column`.
@bind var<storage, read_write> scratch: array<u32>;
// The original number of each row, after the exchanges so far.
@bind var<storage, read_write> order: array<u32>;

fn at(view: View, i: u32, j: u32) -> u32 { return view.offset + i * view.row + j * view.col; }
fn factor_at(i: u32, j: u32) -> u32 { return ${"matrix" if IN_PLACE else "factors"}[at(args.a, i, j)]; }
fn pivot_index(j: u32) -> u32 { return PANEL * (args.rows + args.first) + j; }
fn place_index(row: u32) -> u32 { return pivot_index(PANEL) + row; }

// x - l * u, rounded once.
fn reduced(x: u32, l: u32, u: u32) -> u32 { return op_fma(l ^ SIGN, u, x); }

// Each step of an elimination waits for a quotient, so the shortest way to one is tried first.
fn quotient(a: u32, b: u32) -> u32 {
# if FUSED
    doubtful = false;
    let tried = quick_float_div(a, b);
    if !doubtful { return tried; }
# endif
    return op_float_div(a, b);
}

// The biased exponents of values that the float unit may multiply.
const LOWEST_MODERATE = 87u;
const HIGHEST_MODERATE = 180u;

// Whether each value is zero or has a biased exponent in that range. A sum of 32 products of such values
// is a multiple of 2^-126, so never subnormal, and is at most 2^113.
fn moderate(x: vec4<u32>) -> bool {
    let exponents = (x >> vec4(23u)) & vec4(0xFFu);
    let in_range = exponents - LOWEST_MODERATE <= vec4(HIGHEST_MODERATE - LOWEST_MODERATE);
    let is_zero = x * 2u == vec4(0u);
    return all(in_range | is_zero);
}

// As `moderate`, for many values at once. Doubling their bits drops the signs. `largest` is the maximum of
// that, and `least` the minimum of one less, in which a zero wraps around and so does not count.
fn are_moderate(least: vec4<u32>, largest: vec4<u32>) -> bool {
    let lowest = min(min(least.x, least.y), min(least.z, least.w));
    let highest = max(max(largest.x, largest.y), max(largest.z, largest.w));
    return lowest >= (LOWEST_MODERATE << 24u) - 1u && highest < ((HIGHEST_MODERATE + 1u) << 24u);
}

// The sign of a zero is not left to the float unit.
fn without_negative_zeros(x: vec4<u32>) -> vec4<u32> { return select(x, vec4(0u), x == vec4(SIGN)); }
fn all_fenced(x: vec4<f32>) -> vec4<u32> { return bitcast<vec4<u32>>(x) ^ vec4(launch.zero); }

fn guarded_difference(totals: vec4<u32>, sums: vec4<u32>) -> vec4<u32> {
    return vec4(
# for j in range(4)
        op_float_add(totals[${j}], sums[${j}] ^ SIGN),
# endfor
    );
}
