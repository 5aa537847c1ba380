// The arguments and operands of a matrix product, and one of its elements with every step guarded.
//
// Parameters:
//   ENTRY         The name of the entry point that is being compiled.
//   A_RUN, B_RUN  As in matmul.wgsl, for its tiles.

// The terms of one chain.
const BLOCK = 1024u;

// An operand with the inner dimension as its columns.
struct MatrixInput { offset: u32, batch_stride: u32, row_stride: u32, col_stride: u32 }

struct Args {
    a: MatrixInput,
    b: MatrixInput,
    // There are `batches` products of an m x k matrix and a k x n one.
    m: u32,
    n: u32,
    k: u32,
    batches: u32,
    // The blocks of the inner dimension that run. Each has `len` elements of `results`.
    first_block: u32,
    blocks: u32,
    len: u32,
    // Whether the total starts from +0, and not from what `totals` holds.
    fresh: u32,
}
@bind var<uniform> args: Args;
// Tiles that load single floats see the operand as such, which saves them arithmetic on addresses.
# set IN_TILES = ENTRY == "matmul"
@bind var<storage, read> a: array<${"u32" if IN_TILES and A_RUN == 1 else "vec4<u32>"}>;
@bind var<storage, read> b: array<${"u32" if IN_TILES and B_RUN == 1 else "vec4<u32>"}>;

fn position(operand: MatrixInput, batch: u32, row: u32, col: u32) -> u32 {
    let matrix_start = operand.offset + batch * operand.batch_stride;
    return matrix_start + row * operand.row_stride + col * operand.col_stride;
}

// `least` has, for each operand, the minimum of `bits * 2 - 1` over its elements. Doubling drops the
// sign, and subtracting 1 makes a zero wrap to the largest word, so that zeros do not count. The top
// byte is then the lowest exponent, or one less for a power of two.
//
// If the two lowest exponents sum to 174 or more, every partial sum is a multiple of 2^-126.
fn may_be_subnormal(least: vec2<u32>) -> bool {
    let lowest = least >> vec2(24u);
    return any(lowest == vec2(0u)) || lowest.x + lowest.y < 174u;
}

// `used` has, for each operand, the leading bit of a significand and every bit that is set in some element.
// A product is exact if its two significands have 24 trailing zeros between them.
fn may_be_inexact(used: vec2<u32>) -> bool {
    let zeros = countTrailingZeros(used);
    return zeros.x + zeros.y < 24u;
}

# if not IN_TILES
// The terms from `first` to `end` of one element, as a chain of fma that is then added to +0.
fn exact_chain(batch: u32, row: u32, col: u32, first: u32, end: u32) -> u32 {
    var sum = 0u;
    for (var k = first; k < end; k++) {
        let i = position(args.a, batch, row, k);
        let j = position(args.b, batch, col, k);
        sum = op_fma(a[i / 4u][i % 4u], b[j / 4u][j % 4u], sum);
    }
    return without_negative_zero(sum);
}
# endif
