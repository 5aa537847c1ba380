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
//   BATCH      The blocks that a thread of `add_blocks` reads at once.
//   HARDWARE   Whether the float unit may be used at all. Without it, `redo` computes every tile.
# include "common/common"
# include "common/float"
# include "linalg/product"

# set Result = "vec4<u32>" if ENTRY == "matmul" and OUT_RUN == 4 else "u32"
@bind var<storage, read_write> results: array<${Result}>;
@bind var<storage, read_write> flags: array<u32>;
@bind var<storage, read_write> totals: array<u32>;

# if ENTRY != "add_blocks"
const TILE_M = ${TILE_M}u;
const TILE_N = ${TILE_N}u;
const DEPTH = ${DEPTH}u;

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
# endif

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
    # set count = rows * DEPTH // 4 // THREADS
    # set corner = "work.row" if name == "a" else "work.col"
// A slice holds its elements by column, in pieces of four rows. Threads carry it there in units of four elements.
var<private> held_${name}: array<vec4<u32>, ${count}>;

    # if along_k and run == 4
// A unit is four columns of one row. Threads write single elements of a piece, so it is no vector.
var<workgroup> slice_${name}: array<array<array<array<f32, 4>, ${rows // 4 + 1}>, DEPTH>, 2>;

fn piece_${name}(side: u32, col: u32, i: u32) -> vec4<f32> {
    let piece = &slice_${name}[side][col][i];
    return vec4((*piece)[0], (*piece)[1], (*piece)[2], (*piece)[3]);
}

// The first row and column of a thread's unit `i`.
fn unit_${name}(thread: u32, i: u32) -> vec2<u32> {
    return vec2(thread / (DEPTH / 4u) + i * (4u * THREADS / DEPTH), thread % (DEPTH / 4u) * 4u);
}

fn read_${name}(work: Work, row: u32, col: u32) -> vec4<u32> {
    if col >= work.end { return vec4(0u); }
    return ${name}[position(args.${name}, work.batch, min(row, args.${side} - 1u), 0u) / 4u + col / 4u];
}

fn write_${name}(side: u32, unit: vec2<u32>, four: vec4<u32>) {
      # for j in range(4)
    slice_${name}[side][unit.y + ${j}u][unit.x / 4u][unit.x % 4u] = real(four[${j}]);
      # endfor
}
    # else
// A unit is a piece.
var<workgroup> slice_${name}: array<array<array<vec4<f32>, ${rows // 4 + 1}>, DEPTH>, 2>;

fn piece_${name}(side: u32, col: u32, i: u32) -> vec4<f32> { return slice_${name}[side][col][i]; }

fn unit_${name}(thread: u32, i: u32) -> vec2<u32> {
    let number = thread + i * THREADS;
      # if along_k
    return vec2(number / DEPTH * 4u, number % DEPTH);
      # else
    return vec2(number % ${rows // 4}u * 4u, number / ${rows // 4}u);
      # endif
}

fn read_${name}(work: Work, row: u32, col: u32) -> vec4<u32> {
    let start = position(args.${name}, work.batch, 0u, select(0u, col, col < work.end));
      # if run == 4
    let four = ${name}[(start + min(row, args.${side} - 4u)) / 4u];
      # else
    var four: vec4<u32>;
        # for j in range(4)
    four[${j}] = ${name}[start + min(row + ${j}u, args.${side} - 1u) * args.${name}.row_stride];
        # endfor
      # endif
    return select(vec4(0u), four, col < work.end);
}

fn write_${name}(side: u32, unit: vec2<u32>, four: vec4<u32>) {
    slice_${name}[side][unit.y][unit.x / 4u] = bitcast<vec4<f32>>(four);
}
    # endif

// Rows past the edge repeat the last one, and columns past the end are zero.
fn fetch_${name}(thread: u32, work: Work, first: u32) {
    # for i in range(count)
    let unit${i} = unit_${name}(thread, ${i}u);
    held_${name}[${i}] = read_${name}(work, ${corner} + unit${i}.x, first + unit${i}.y);
    # endfor
}

fn deliver_${name}(thread: u32, side: u32) {
    # for i in range(count)
    write_${name}(side, unit_${name}(thread, ${i}u), held_${name}[${i}]);
    watch(${operand}u, held_${name}[${i}]);
    # endfor
}
  # endfor

fn watch(operand: u32, four: vec4<u32>) {
    let sizes = four * 2u - 1u;
    own_least[operand] = min(min(own_least[operand], min(sizes.x, sizes.y)), min(sizes.z, sizes.w));
  # if not FUSED
    own_used[operand] |= four.x | four.y | four.z | four.w;
  # endif
}

fn accumulate(x: f32, y: vec4<f32>, sum: vec4<f32>) -> vec4<f32> {
  # if FUSED
    return fma(vec4(x), y, sum);
  # else
    return bitcast<vec4<f32>>(bitcast<vec4<u32>>(x * y + sum) ^ vec4(launch.zero));
  # endif
}

// Stores the sums of four neighbours, and gives their magnitudes.
fn store_sums(work: Work, row: u32, col: u32, sums: vec4<f32>) -> vec4<u32> {
    if row >= args.m || col >= args.n { return vec4(0u); }
    let at = (work.result * args.m + row) * args.n + col;
    let bits = bitcast<vec4<u32>>(sums);
    let piece = select(bits, vec4(0u), bits == vec4(SIGN));
  # if OUT_RUN == 4
    results[at / 4u] = piece;
  # else
    # for j in range(4)
    if col + ${j}u < args.n { results[at + ${j}u] = piece[${j}]; }
    # endfor
  # endif
    return bits & vec4(~SIGN);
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

    fetch_a(t, work, work.first);
    fetch_b(t, work, work.first);
    var side = 0u;
  # for i in range(ITEMS_M * QUADS_N)
    var sum${i} = vec4(0.0);
  # endfor
    for (var first = work.first; first < min(work.first + BLOCK, work.end); first += DEPTH) {
        deliver_a(t, side);
        deliver_b(t, side);
        workgroupBarrier();
        fetch_a(t, work, first + DEPTH);
        fetch_b(t, work, first + DEPTH);
  # for column in (range(DEPTH) if UNROLL else ["column"])
        ${"" if UNROLL else "for (var column = 0u; column < DEPTH; column++)"} {
    # for q in range(QUADS_M)
            let x${q} = piece_a(side, ${column}, run_m + ${q * THREADS_M}u);
    # endfor
    # for q in range(QUADS_N)
            let y${q} = piece_b(side, ${column}, run_n + ${q * THREADS_N}u);
    # endfor
    # for i in range(ITEMS_M * QUADS_N)
            sum${i} = accumulate(x${i // QUADS_N // 4}[${i // QUADS_N % 4}], y${i % QUADS_N}, sum${i});
    # endfor
        }
  # endfor
        side ^= 1u;
    }

    // The 0 hides how the rows below relate to those that were read, so that no register is kept for them.
    let top = work.row + 4u * run_m + (work.first & launch.zero);
    var largest = vec4(0u);
  # for i in range(ITEMS_M * QUADS_N)
    {
        let row = top + ${i // QUADS_N // 4 * 4 * THREADS_M + i // QUADS_N % 4}u;
        let col = work.col + 4u * run_n + ${i % QUADS_N * 4 * THREADS_N}u;
        largest = max(largest, store_sums(work, row, col, sum${i}));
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
    for (; block + ${BATCH}u <= args.blocks; block += ${BATCH}u) {
  # for j in range(BATCH)
        let held${j} = results[(block + ${j}u) * args.len + i];
  # endfor
  # if HARDWARE
        // Multiples of 2^-126 have no subnormal sum, and a batch below 2^120 cannot overflow. So one test serves all.
        var tried = total;
        var least = 2u * total - 1u;
        var largest = 2u * total;
    # for j in range(BATCH)
        tried = fenced(real(tried) + real(held${j}));
        least = min(least, 2u * held${j} - 1u);
        largest = max(largest, 2u * held${j});
    # endfor
        if least >> 24u >= 24u && largest >> 24u < 247u {
            total = tried;
            continue;
        }
  # endif
        for (var j = 0u; j < ${BATCH}u; j++) { total = op_float_add(total, results[(block + j) * args.len + i]); }
    }
    for (; block < args.blocks; block++) { total = op_float_add(total, results[block * args.len + i]); }
    totals[i] = total;
}
# endif
