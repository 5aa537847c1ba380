// The product of any real or integer elements.
//
// A float is one chain of fma in ascending order over each block of 1024, and the blocks are added in ascending order:
// as they end, or by `add_any` where they run side by side. Zeros past the end can only turn -0 into +0, as that does.
//
// Parameters:
//   ENTRY      The name of the entry point that is being compiled. `matmul_any` has the parameters of stages.wgsl.
//   THREADS    Threads in a workgroup.
//   ELEMENT    As in element.wgsl.
//   IN_FLIGHT  The terms that a thread of `direct_any` or `add_any` loads before it adds any.
# include "common/common"
# include "linalg/element"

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
    // From `first_block` on, each of `groups` results takes `blocks_each` blocks of the inner dimension.
    first_block: u32,
    groups: u32,
    blocks_each: u32,
    // Whether what is added to starts from +0, and not from what it holds.
    fresh: u32,
}
@bind var<uniform> args: Args;
@bind var<storage, read> a: array<Element>;
@bind var<storage, read> b: array<Element>;
@bind var<storage, read_write> results: array<Sum>;
@bind var<storage, read_write> totals: array<Sum>;

fn line_start(operand: MatrixInput, batch: u32, row: u32) -> u32 {
    return operand.offset + batch * operand.batch_stride + row * operand.row_stride;
}

// The first column and the end of the terms of a result. Results count the batch, and then the groups.
fn terms_of(result: u32) -> vec2<u32> {
    let first = (args.first_block + result / args.batches * args.blocks_each) * BLOCK;
    return vec2(first, min(first + args.blocks_each * BLOCK, args.k));
}

fn add_to_result(at: u32, sum: Sum, is_fresh: bool) {
    var total = Sum();
    if !is_fresh { total = results[at]; }
    results[at] = plus(total, sum);
}

# if ENTRY == "matmul_any"
fn element_a(at: u32) -> Element { return a[at]; }
fn element_b(at: u32) -> Element { return b[at]; }
  # include "linalg/stages"

// From the fastest to the slowest, the grid counts tiles down, tiles across, and results.
@compute @workgroup_size(THREADS) fn matmul_any(thread: Thread, group: Group) {
    let t = thread.id;
    let down = div_ceil(args.m, TILE_M);
    let across = div_ceil(args.n, TILE_N);
    let top = number_of(group) % down * TILE_M;
    let left = number_of(group) / down % across * TILE_N;
    let result = number_of(group) / down / across;
    let batch = result % args.batches;
    let terms = terms_of(result);
    let lines_a = Lines(line_start(args.a, batch, top), args.a.row_stride, args.a.col_stride, args.m - top);
    let lines_b = Lines(line_start(args.b, batch, left), args.b.row_stride, args.b.col_stride, args.n - left);

    fetch_a(t, lines_a, terms.x, terms.y);
    fetch_b(t, lines_b, terms.x, terms.y);
    for (var start = terms.x; start < terms.y; start += BLOCK) {
        start_chains();
        for (var first = start; first < min(start + BLOCK, terms.y); first += DEPTH) {
            multiply_slice(t, lines_a, lines_b, first, terms.y);
        }
        // The 0 keeps the compiler from holding the results' positions through the main loop.
        let corner = vec2(top, left) + (start & launch.zero);
        let is_fresh = args.fresh != 0u && start == terms.x;
  # for e in range(ITEMS_M * ITEMS_N)
        let item${e} = corner + item_of(t, ${e // ITEMS_N}u, ${e % ITEMS_N}u);
        if item${e}.x < args.m && item${e}.y < args.n {
            add_to_result((result * args.m + item${e}.x) * args.n + item${e}.y, of_factor(sums[${e // ITEMS_N}][${e % ITEMS_N}]), is_fresh);
        }
  # endfor
    }
}

# elif ENTRY == "direct_any"
// For tiny and thin results. A thread reads the terms of one element straight from memory.
@compute @workgroup_size(THREADS) fn direct_any(thread: Thread, group: Group) {
    let index = index_of(thread, group);
    let result = index / args.n / args.m;
    if result >= args.batches * args.groups { return; }
    let row = line_start(args.a, result % args.batches, index / args.n % args.m);
    let col = line_start(args.b, result % args.batches, index % args.n);
    let terms = terms_of(result);
    for (var start = terms.x; start < terms.y; start += BLOCK) {
        var sum = chain_start();
        let end = min(start + BLOCK, terms.y);
        var k = start;
        for (; k + ${IN_FLIGHT}u <= end; k += ${IN_FLIGHT}u) {
  # for i in range(IN_FLIGHT)
            let x${i} = a[row + (k + ${i}u) * args.a.col_stride];
            let y${i} = b[col + (k + ${i}u) * args.b.col_stride];
  # endfor
  # for i in range(IN_FLIGHT)
            sum = multiply_add(as_sum(x${i}), as_sum(y${i}), sum);
  # endfor
        }
        for (; k < end; k++) {
            sum = multiply_add(as_sum(a[row + k * args.a.col_stride]), as_sum(b[col + k * args.b.col_stride]), sum);
        }
        add_to_result(index, sum, args.fresh != 0u && start == terms.x);
    }
}

# else
// Adds the results of the groups to the totals.
@compute @workgroup_size(THREADS) fn add_any(thread: Thread, group: Group) {
    let len = args.batches * args.m * args.n;
    let i = index_of(thread, group);
    if i >= len { return; }
    var total = Sum();
    if args.fresh == 0u { total = totals[i]; }
    var done = 0u;
    for (; done + ${IN_FLIGHT}u <= args.groups; done += ${IN_FLIGHT}u) {
  # for j in range(IN_FLIGHT)
        let sum${j} = results[(done + ${j}u) * len + i];
  # endfor
  # for j in range(IN_FLIGHT)
        total = plus(total, sum${j});
  # endfor
    }
    for (; done < args.groups; done++) { total = plus(total, results[done * len + i]); }
    totals[i] = total;
}
# endif
