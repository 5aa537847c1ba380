// Where the columns of a pass lie, and the steps that every stage of a Fourier transform has. isobit-core's `Stage`
// defines those.
//
// Parameters:
//   WIDE     Whether the parts are f64s.
//   IS_REAL  Whether only the real parts are stored.
//   GUARDED  The including file sets it. Without it, f32 steps go to the float unit with no guard.
# include "common/common"
# include "common/source"

alias Part = ${"vec2<u32>" if WIDE else "u32"};
alias Complex = ${"vec4<u32>" if WIDE else "vec2<u32>"};

// The values of `k` that share a coarse twiddle, and the terms in a chain.
const FINE = 2048u;
const CHAIN = 8u;

struct Args {
    // The columns of the pass and of a tile, and the tiles of a workgroup of guarded.wgsl.
    columns: u32,
    tile_columns: u32,
    tiles_each: u32,
    // The elements of a column, and the span of its first stage.
    rows: u32,
    span: u32,
    // The distance between two elements of a column, and between two of a line.
    stride: u32,
    inner: u32,
    // The results of a line that are stored.
    kept: u32,
    table_start: u32,
    scale_low: u32,
    scale_high: u32,
    conjugates_input: u32,
    conjugates_result: u32,
}
@bind var<uniform> args: Args;
@bind var<storage, read> table: array<Complex>;
@bind var<storage, read_write> out: array<${"Part" if WIDE or IS_REAL else "Complex"}>;
// The imaginary parts if they are wide, and otherwise whether each tile was doubted.
@bind var<storage, read_write> second: array<Part>;

fn re(z: Complex) -> Part { return z.${"xy" if WIDE else "x"}; }
fn im(z: Complex) -> Part { return z.${"zw" if WIDE else "y"}; }

# if WIDE
fn part_fma(a: Part, b: Part, c: Part) -> Part { return fenced_fma_f64(a, b, c); }
fn flipped(x: Part, sign: u32) -> Part { return vec2(x.x, x.y ^ sign); }
fn one() -> Part { return vec2(launch.zero, 0x3FF00000u | launch.zero); }
fn scale() -> Part { return vec2(args.scale_low, args.scale_high); }
fn canonical(x: Part) -> Part { return select(x, vec2(0u, 0x7FF80000u), magnitude(x.y) > 0x7FF00000u); }
# else
fn part_fma(a: Part, b: Part, c: Part) -> Part {
    return ${"op_fma(a, b, c)" if GUARDED else "bitcast<u32>(fma(real(a), real(b), real(c)))"};
}
fn flipped(x: Part, sign: u32) -> Part { return x ^ sign; }
fn one() -> Part { return 0x3F800000u | launch.zero; }
fn scale() -> Part { return args.scale_low; }
fn canonical(x: Part) -> Part { return select(x, NAN, magnitude(x) > INFINITY); }
# endif

// Every step is an `fma` with no constant in it, so a compiler has no sum to reorder, and no product to share.
fn negated(x: Part) -> Part { return flipped(x, SIGN | launch.zero); }
fn opposite(z: Complex) -> Complex { return Complex(negated(re(z)), negated(im(z))); }
fn zero() -> Complex { return Complex(launch.zero); }

// `a * b + sum`, where `b_opposite` is `-b`.
fn multiply_add(a: Complex, b: Complex, b_opposite: Complex, sum: Complex) -> Complex {
    let first = part_fma(im(a), im(b_opposite), part_fma(re(a), re(b), re(sum)));
    return Complex(first, part_fma(im(a), re(b), part_fma(re(a), im(b), im(sum))));
}

fn times(a: Complex, b: Complex) -> Complex { return multiply_add(a, b, opposite(b), zero()); }

// `z * factor + sum`, for a real factor.
fn add_times(z: Complex, factor: Part, sum: Complex) -> Complex {
    return Complex(part_fma(re(z), factor, re(sum)), part_fma(im(z), factor, im(sum)));
}

// `even + i odd * unit`, where the unit is 1 or -1.
fn add_turned(odd: Complex, unit: Part, even: Complex) -> Complex {
    return Complex(part_fma(im(odd), negated(unit), re(even)), part_fma(re(odd), unit, im(even)));
}

// An `fma` has no subnormal result if its term is none, one factor is 0 or from 2^-48 up, and the other is 0 or from
// 2^-30 up. Its product is then a multiple of 2^-124, and too large to cancel with a term that is not such a multiple.
// So a thread notes its inputs and its factors, and doubts its tile if one was too small.
//
// These are the least sizes so far, doubled and less one, so that a zero wraps around and does not count.
var<private> least_value: u32 = ALL;
var<private> least_twiddle: u32 = ALL;
var<workgroup> is_doubted: atomic<u32>;

fn noted(z: Complex) -> Complex {
# if not WIDE and not GUARDED
    least_value = min(least_value, min(2u * z.x - 1u, 2u * z.y - 1u));
# endif
    return z;
}

// All threads call it first. A barrier must stand between it and `report_doubt`.
fn clear_doubt(thread: u32) {
# if not WIDE
    if thread == 0u { atomicStore(&is_doubted, 0u); }
# endif
}

// All threads call it last.
fn report_doubt(thread: u32, tile: u32) {
# if not WIDE
    if least_value < (79u << 24u) - 1u || least_twiddle < (97u << 24u) - 1u { atomicStore(&is_doubted, 1u); }
    workgroupBarrier();
    if thread == 0u { second[tile] = atomicLoad(&is_doubted); }
# endif
}

// A stage's entries in the table.
struct Stage { radix: u32, span: u32, start: u32 }

fn fine_start(stage: Stage, j: u32) -> u32 { return stage.start + stage.radix + (j - 1u) * min(stage.span, FINE); }
fn coarse_start(stage: Stage, j: u32) -> u32 { return fine_start(stage, stage.radix) + (j - 1u) * div_ceil(stage.span, FINE); }

fn twiddle(stage: Stage, j: u32, k: u32) -> Complex {
    let fine = table[fine_start(stage, j) + k % FINE];
    if stage.span <= FINE { return fine; }
    let product = times(table[coarse_start(stage, j) + k / FINE], fine);
# if not WIDE and not GUARDED
    least_twiddle = min(least_twiddle, min(2u * product.x - 1u, 2u * product.y - 1u));
# endif
    return product;
}

// The sizes that place a column. A shader may know some of them as it is compiled.
struct Sizes { rows: u32, span: u32, stride: u32, inner: u32 }

struct Column {
    // The index of its first element.
    input: u32,
    // Where the results of its block start, and where its first lies among them.
    block: u32,
    output: u32,
    // The `k` of its first stage.
    k: u32,
}

// A column past the end reads the last one, and stores nothing.
fn column_at(sizes: Sizes, number: u32) -> Column {
    let read = min(number, args.columns - 1u);
    let run = sizes.span * sizes.inner;
    let block = read / sizes.stride;
    let in_block = read - block * sizes.stride;
    let group = in_block / run;
    let in_group = in_block - group * run;
    let kept = args.kept * sizes.inner;
    let output = select(kept, group * sizes.rows * run + in_group, read == number);
    return Column(block * sizes.rows * sizes.stride + in_block, block * kept, output, in_group / sizes.inner);
}

fn load_row(sizes: Sizes, column: Column, row: u32) -> Complex {
    let z = evaluate(load_one(column.input + row * sizes.stride))${"" if WIDE else ".xy"};
    return Complex(re(z), flipped(im(z), args.conjugates_input << 31u));
}

// The last step of a transform.
fn finished(z: Complex) -> Complex {
    let first = part_fma(re(noted(z)), scale(), re(zero()));
    let last = part_fma(im(z), flipped(scale(), args.conjugates_result << 31u), im(zero()));
    return Complex(canonical(first), canonical(last));
}

fn store_row(sizes: Sizes, column: Column, row: u32, z: Complex) {
    let in_block = column.output + row * sizes.span * sizes.inner;
    if in_block < args.kept * sizes.inner {
        out[column.block + in_block] = ${"re(z)" if WIDE or IS_REAL else "z"};
# if WIDE and not IS_REAL
        second[column.block + in_block] = im(z);
# endif
    }
}
