// The matrix product. Each element is one chain of fma in ascending order over a block of 1024,
// and `add_blocks` adds the blocks' results in order. The total starts at +0, so a block's -0 is +0.
//
// In `matmul`, a workgroup computes one block of a TILE_M x TILE_N tile on the float unit, and a
// thread ITEMS_M x ITEMS_N of it. Slices of DEPTH columns pass through workgroup memory. That is
// exact unless a subnormal or a non-finite value can arise, or fma is not FUSED and a product is
// inexact; the workgroup then sets its flag, and `redo` computes the tile element by element.
//
// Parameters:
//   ENTRY      The name of the entry point that is being compiled.
//   THREADS    Threads in a workgroup.
//   TILE_M     The rows of a tile of the result.
//   TILE_N     The columns of a tile of the result.
//   DEPTH      The columns of the inner dimension in one slice.
//   FUSED      Whether the float unit's fma may be used, as it rounds only once.
//   ITEMS_M    The rows of a tile that one thread computes.
//   ITEMS_N    The columns of a tile that one thread computes.
//   UNROLL     Whether the loop over a slice's columns is written out.
//   A_ALONG_K  Whether neighbouring threads read `a` along the inner dimension.
//   B_ALONG_K  The same for `b`.
//   A_RUN      The floats in one load from `a`: 1 or 4.
//   B_RUN      The same for `b`.
//   OUT_RUN    The floats in one store to the result: 1 or 4.
//   PARTS      The workgroups of `redo` that share a tile.
//   HARDWARE   Whether the float unit may be used at all. Without it, `redo` computes every tile.
# include "common/common"
# include "common/float"
# include "linalg/product"

const BLOCK = 1024u;
const TILE_M = ${TILE_M}u;
const TILE_N = ${TILE_N}u;
const DEPTH = ${DEPTH}u;

# set Result = "vec4<u32>" if ENTRY == "matmul" and OUT_RUN == 4 else "u32"
@bind var<storage, read_write> results: array<${Result}>;
@bind var<storage, read_write> flags: array<u32>;
@bind var<storage, read_write> totals: array<u32>;

// What a workgroup computes: the tile at `row` and `col` of one result, over the inner dimension from
// `first` to `end`.
struct Work { row: u32, col: u32, result: u32, batch: u32, first: u32, end: u32 }

// From the fastest to the slowest, the grid counts tiles down, tiles across, the batch, and the blocks.
fn work_of(group: u32) -> Work {
    let down = div_ceil(args.m, TILE_M);
    let across = div_ceil(args.n, TILE_N);
    let result = group / down / across;
    let first = (args.first_block + result / args.batches) * BLOCK;
    let row = group % down * TILE_M;
    let col = group / down % across * TILE_N;
    let batch = result % args.batches;
    return Work(row, col, result, batch, first, min(first + BLOCK, args.k));
}

# if ENTRY == "matmul"
  # set OPERANDS = [["a", "m", TILE_M, A_ALONG_K, A_RUN], ["b", "n", TILE_N, B_ALONG_K, B_RUN]]
  # set THREADS_M, THREADS_N = TILE_M // ITEMS_M, TILE_N // ITEMS_N
  # set QUADS_M, QUADS_N = ITEMS_M // 4, ITEMS_N // 4

// For each operand, `least` is what `may_be_subnormal` takes, and `used` has every significand bit that
// is set in some element. Each thread gathers its own, and adds them to the workgroup's at the end.
var<workgroup> least: array<atomic<u32>, 2>;
var<workgroup> used: array<atomic<u32>, 2>;
var<workgroup> overflowed: atomic<u32>;
var<private> own_least: vec2<u32> = vec2(ALL);
var<private> own_used: vec2<u32>;

  # for name, side, rows, along_k, run in OPERANDS
    # set operand = loop.index0
// A thread carries pieces, each of which is four rows of one column. A slice holds them by column.
    # set pieces = rows // 4 * DEPTH
    # set wide = along_k and run == 4
    # set units = pieces // 4 if wide else pieces
    # set count = (units + THREADS - 1) // THREADS
var<workgroup> slice_${name}: array<array<array<vec4<f32>, ${rows // 4 + 1}>, DEPTH>, 2>;
var<private> held_${name}: array<vec4<u32>, ${count * (4 if wide else 1)}>;

// The row and column of unit `i`. A unit is one piece, or four where one load reads four columns.
fn unit_${name}(i: u32) -> vec2<u32> {
    # if along_k
    return vec2(i / ${DEPTH // run}u * 4u, i % ${DEPTH // run}u * ${run}u);
    # else
    return vec2(i % ${rows // 4}u * 4u, i / ${rows // 4}u);
    # endif
}

// Rows past the edge repeat the last one, and columns past the end are zero.
fn fetch_${name}(thread: u32, work: Work, first: u32) {
    # for i in range(count)
    if ${"true" if (i + 1) * THREADS <= units else "thread < " ~ (units - i * THREADS) ~ "u"} {
        let unit = unit_${name}(thread + ${i * THREADS}u);
        let row = work.${"row" if name == "a" else "col"} + unit.x;
        let inside = first + unit.y < work.end;
        let start = position(args.${name}, work.batch, 0u, select(0u, first + unit.y, inside));
      # if run == 4 and not along_k
        held_${name}[${i}] = select(vec4(0u), ${name}[(start + min(row, args.${side} - 4u)) / 4u], inside);
      # else
        # for j in range(4)
        let at${j} = start + min(row + ${j}u, args.${side} - 1u) * args.${name}.row_stride;
          # if wide
        held_${name}[${4 * i + j}] = select(vec4(0u), ${name}[at${j} / 4u], inside);
          # else
        held_${name}[${i}][${j}] = select(0u, ${name}[at${j} / 4u][at${j} % 4u], inside);
          # endif
        # endfor
      # endif
    }
    # endfor
}

fn deliver_${name}(thread: u32, side: u32) {
    # for i in range(count)
    if ${"true" if (i + 1) * THREADS <= units else "thread < " ~ (units - i * THREADS) ~ "u"} {
        let unit = unit_${name}(thread + ${i * THREADS}u);
      # for j in range(4 if wide else 1)
        {
        # if wide
            let piece = vec4(
          # for row in range(4)
                held_${name}[${4 * i + row}][${j}],
          # endfor
            );
        # else
            let piece = held_${name}[${i}];
        # endif
            slice_${name}[side][unit.y + ${j}u][unit.x / 4u] = bitcast<vec4<f32>>(piece);
            let sizes = piece * 2u - 1u;
            let least_so_far = min(own_least[${operand}], min(sizes.x, sizes.y));
            own_least[${operand}] = min(least_so_far, min(sizes.z, sizes.w));
        # if not FUSED
            own_used[${operand}] |= piece.x | piece.y | piece.z | piece.w;
        # endif
        }
      # endfor
    }
    # endfor
}
  # endfor

fn accumulate(x: f32, y: vec4<f32>, sum: vec4<f32>) -> vec4<f32> {
  # if FUSED
    return fma(vec4(x), y, sum);
  # else
    return bitcast<vec4<f32>>(bitcast<vec4<u32>>(x * y + sum) ^ vec4(launch.zero));
  # endif
}

@compute @workgroup_size(THREADS) fn matmul(thread: Thread, group: Group) {
    let work = work_of(number_of(group));
    let t = thread.id;
    if t == 0u {
  # for i in [0, 1]
        atomicStore(&least[${i}], ALL);
        atomicStore(&used[${i}], 0x00800000u);
  # endfor
        atomicStore(&overflowed, 0u);
    }
    // A thread's items lie in runs of four. Each 32 threads cover a compact patch of runs.
  # if THREADS_N % 8 == 0
    let run_m = t / ${4 * THREADS_N}u * 4u + t % 32u / 16u * 2u + t % 2u;
    let run_n = t / 32u % ${THREADS_N // 8}u * 8u + t % 16u / 2u;
  # else
    let run_m = t / ${THREADS_N}u;
    let run_n = t % ${THREADS_N}u;
  # endif
  # for i in range(ITEMS_M * QUADS_N)
    var sum${i} = vec4(0.0);
  # endfor

    fetch_a(t, work, work.first);
    fetch_b(t, work, work.first);
    var side = 0u;
    for (var first = work.first; first < work.end; first += DEPTH) {
        deliver_a(t, side);
        deliver_b(t, side);
        workgroupBarrier();
        fetch_a(t, work, first + DEPTH);
        fetch_b(t, work, first + DEPTH);
  # for column in (range(DEPTH) if UNROLL else ["column"])
        ${"" if UNROLL else "for (var column = 0u; column < DEPTH; column++)"} {
    # for q in range(QUADS_M)
            let x${q} = slice_a[side][${column}][run_m + ${q * THREADS_M}u];
    # endfor
    # for q in range(QUADS_N)
            let y${q} = slice_b[side][${column}][run_n + ${q * THREADS_N}u];
    # endfor
    # for i in range(ITEMS_M * QUADS_N)
            sum${i} = accumulate(x${i // QUADS_N // 4}[${i // QUADS_N % 4}], y${i % QUADS_N}, sum${i});
    # endfor
        }
  # endfor
        side ^= 1u;
    }

    var largest = vec4(0u);
  # for i in range(ITEMS_M * QUADS_N)
    {
        let row = work.row + 4u * run_m + ${i // QUADS_N // 4 * 4 * THREADS_M + i // QUADS_N % 4}u;
        let col = work.col + 4u * run_n + ${i % QUADS_N * 4 * THREADS_N}u;
        let at = (work.result * args.m + row) * args.n + col;
        let bits = bitcast<vec4<u32>>(sum${i});
        let piece = select(bits, vec4(0u), bits == vec4(SIGN));
        largest = max(largest, bits & vec4(~SIGN));
    # if OUT_RUN == 4
        if row < args.m && col < args.n { results[at / 4u] = piece; }
    # else
      # for j in range(4)
        if row < args.m && col + ${j}u < args.n { results[at + ${j}u] = piece[${j}]; }
      # endfor
    # endif
    }
  # endfor
    if any(largest >= vec4(INFINITY)) { atomicStore(&overflowed, 1u); }
  # for i in [0, 1]
    atomicMin(&least[${i}], own_least[${i}]);
    # if not FUSED
    atomicOr(&used[${i}], own_used[${i}]);
    # endif
  # endfor
    workgroupBarrier();
    if t == 0u {
        let inexact = may_be_inexact(vec2(atomicLoad(&used[0]), atomicLoad(&used[1])));
        let least_of_both = vec2(atomicLoad(&least[0]), atomicLoad(&least[1]));
        let unsafe_range = may_be_subnormal(least_of_both) || atomicLoad(&overflowed) != 0u;
        flags[number_of(group)] = u32(unsafe_range || inexact);
    }
}

# elif ENTRY == "matvec"
// The product of a matrix and a vector, where both can be read four floats at a time along the inner
// dimension. A thread takes one block of one row, 32 columns at a time. Where the float unit's result
// cannot be trusted, the thread redoes the block itself.
@compute @workgroup_size(THREADS) fn matvec(thread: Thread, group: Group) {
    let work = work_of(number_of(group));
    let row = work.row + thread.id;
    if row >= args.m { return; }
    let i = position(args.a, work.batch, row, work.first) / 4u;
    let j = position(args.b, work.batch, 0u, work.first) / 4u;
    let quads = (work.end - work.first) / 4u;
    var sum = 0.0;
    var least = vec2(ALL);
    for (var q = 0u; q < quads; q += 8u) {
  # for n in range(8)
        let x${n} = a[i + min(q + ${n}u, quads - 1u)];
  # endfor
  # for n in range(8)
        if q + ${n}u < quads {
            let y = b[j + q + ${n}u];
    # for c in range(4)
            least = min(least, vec2(x${n}[${c}], y[${c}]) * 2u - 1u);
            sum = fma(real(x${n}[${c}]), real(y[${c}]), sum);
    # endfor
        }
  # endfor
    }
    var bits = bitcast<u32>(sum);
    if ${"false" if FUSED else "true"} || may_be_subnormal(least) || magnitude(bits) >= INFINITY {
        bits = 0u;
        for (var k = 0u; k < 4u * quads; k++) {
            bits = op_fma(a[i + k / 4u][k % 4u], b[j + k / 4u][k % 4u], bits);
        }
    }
    results[work.result * args.m + row] = without_negative_zero(bits);
}

# elif ENTRY == "redo"
// Computes a flagged tile element by element. PARTS workgroups share a tile.
@compute @workgroup_size(THREADS) fn redo(thread: Thread, group: Group) {
    const PARTS = ${PARTS}u;
    let tile = number_of(group) / PARTS;
  # if HARDWARE
    if flags[tile] == 0u { return; }
  # endif
    let work = work_of(tile);
    let first = number_of(group) % PARTS * THREADS + thread.id;
    for (var e = first; e < TILE_M * TILE_N; e += PARTS * THREADS) {
        let row = work.row + e / TILE_N;
        let col = work.col + e % TILE_N;
        if row >= args.m || col >= args.n { continue; }
        let sum = exact_chain(work.batch, row, col, work.first, work.end);
        results[(work.result * args.m + row) * args.n + col] = sum;
    }
}

# else
@compute @workgroup_size(THREADS) fn add_blocks(thread: Thread, group: Group) {
    let i = index_of(thread, group);
    if i >= args.len { return; }
    var total = results[i];
    if args.fresh == 0u { total = op_float_add(totals[i], total); }
    var block = 1u;
    for (; block + 8u <= args.blocks; block += 8u) {
  # for j in range(8)
        let held${j} = results[(block + ${j}u) * args.len + i];
  # endfor
  # for j in range(8)
        total = op_float_add(total, held${j});
  # endfor
    }
    for (; block < args.blocks; block++) { total = op_float_add(total, results[block * args.len + i]); }
    totals[i] = total;
}
# endif
