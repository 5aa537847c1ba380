// The matrix product for a short inner dimension or a small result. A thread reads one block of its operands
// straight from memory. Where the float unit's results cannot be trusted, the thread redoes them itself.
//
// Parameters:
//   THREADS   Threads in a workgroup.
//   ITEMS_M   The rows of the result that one thread computes.
//   ITEMS_N   The columns of the result that one thread computes.
//   A_RUN     The floats in one load from `a`, along the inner dimension: 1 or 4.
//   B_RUN     The floats in one load from `b` and in one store: 1, or 4 if that is ITEMS_N.
//   FUSED     Whether the float unit's fma may be used, as it rounds only once.
//   HARDWARE  Whether the float unit may be used at all.
# include "common/common"
# include "common/float"
# include "linalg/product"

@bind var<storage, read_write> results: array<${"vec4<u32>" if B_RUN == 4 else "u32"}>;

const ITEMS_M = ${ITEMS_M}u;
const ITEMS_N = ${ITEMS_N}u;

// A thread's part of the result: the rows from `top` on, and the columns `left + j * col_step`.
// It has the terms from `first` to `end`, and `result` counts the batch and the blocks.
struct Part { result: u32, batch: u32, top: u32, left: u32, col_step: u32, first: u32, end: u32 }

fn place_of(part: Part, row: u32, col: u32) -> u32 { return (part.result * args.m + row) * args.n + col; }

# if HARDWARE
// Computes and stores a part on the float unit. It says whether that was exact.
fn try_float_unit(part: Part) -> bool {
    // Items past the edge repeat the last row or column.
  # for i in range(ITEMS_M)
    let line_a${i} = position(args.a, part.batch, min(part.top + ${i}u, args.m - 1u), 0u);
  # endfor
  # for j in range(0, ITEMS_N, B_RUN)
    let col${j} = part.left + ${j}u * part.col_step;
    let line_b${j} = position(args.b, part.batch, min(col${j}, args.n - 1u), 0u);
  # endfor
  # for e in range(ITEMS_M * ITEMS_N)
    var sum${e} = 0.0;
  # endfor
    var least = vec2(ALL);
    var used = vec2(0x00800000u);
    for (var first = part.first; first < part.end; first += ${A_RUN}u) {
  # for i in range(ITEMS_M)
        let at_a${i} = line_a${i} + first * args.a.col_stride;
        let run_a${i} = a[at_a${i} / 4u]${"" if A_RUN == 4 else "[at_a" ~ i ~ " % 4u]"};
  # endfor
  # for c in range(A_RUN)
        {
    # for j in range(0, ITEMS_N, B_RUN)
            let at_b${j} = line_b${j} + (first + ${c}u) * args.b.col_stride;
            let run_b${j} = b[at_b${j} / 4u]${"" if B_RUN == 4 else "[at_b" ~ j ~ " % 4u]"};
    # endfor
    # for i in range(ITEMS_M)
            let x${i} = run_a${i}${"[" ~ c ~ "]" if A_RUN == 4 else ""};
            least.x = min(least.x, x${i} * 2u - 1u);
            used.x |= x${i};
    # endfor
    # for j in range(ITEMS_N)
            let y${j} = ${"run_b0[" ~ j ~ "]" if B_RUN == 4 else "run_b" ~ j};
            least.y = min(least.y, y${j} * 2u - 1u);
            used.y |= y${j};
    # endfor
    # for e in range(ITEMS_M * ITEMS_N)
      # if FUSED
            sum${e} = fma(real(x${e // ITEMS_N}), real(y${e % ITEMS_N}), sum${e});
      # else
            sum${e} = real(fenced(real(x${e // ITEMS_N}) * real(y${e % ITEMS_N}) + sum${e}));
      # endif
    # endfor
        }
  # endfor
    }

    var largest = 0u;
  # for e in range(ITEMS_M * ITEMS_N)
    let bits${e} = without_negative_zero(bitcast<u32>(sum${e}));
    largest = max(largest, magnitude(bits${e}));
  # endfor
    if may_be_subnormal(least) || largest >= INFINITY { return false; }
  # if not FUSED
    if may_be_inexact(used) { return false; }
  # endif
  # for e in range(0, ITEMS_M * ITEMS_N, B_RUN)
    if part.top + ${e // ITEMS_N}u < args.m && col${e % ITEMS_N} < args.n {
        let place = place_of(part, part.top + ${e // ITEMS_N}u, col${e % ITEMS_N});
    # if B_RUN == 4
        results[place / 4u] = vec4(bits${e}, bits${e + 1}, bits${e + 2}, bits${e + 3});
    # else
        results[place] = bits${e};
    # endif
    }
  # endfor
    return true;
}
# endif

// From the fastest to the slowest, threads count across, down, along the batch, and the blocks.
@compute @workgroup_size(THREADS) fn direct(thread: Thread, group: Group) {
    let across = div_ceil(args.n, ITEMS_N);
    let down = div_ceil(args.m, ITEMS_M);
    let index = index_of(thread, group);
    let line = index / across;
    // Single columns are dealt out in turn, so that neighbouring threads touch neighbouring ones.
    let col_step = ${"1u" if B_RUN == 4 else "across"};
    let result = line / down;
    if result >= args.batches * args.blocks { return; }
    let first = (args.first_block + result / args.batches) * BLOCK;
    let top = line % down * ITEMS_M;
    let left = index % across * ${B_RUN}u;
    let part = Part(result, result % args.batches, top, left, col_step, first, min(first + BLOCK, args.k));
# if HARDWARE
    if try_float_unit(part) { return; }
# endif
    for (var e = 0u; e < ITEMS_M * ITEMS_N; e++) {
        let row = part.top + e / ITEMS_N;
        let col = part.left + e % ITEMS_N * col_step;
        if row >= args.m || col >= args.n { continue; }
        let place = place_of(part, row, col);
        let sum = exact_chain(part.batch, row, col, part.first, part.end);
        results${"[place / 4u][place % 4u]" if B_RUN == 4 else "[place]"} = sum;
    }
}
