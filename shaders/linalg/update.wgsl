// Subtracts `a` times `b` from `c`. With `flag`, for Cholesky, it skips tiles above the diagonal.
//
// The inner dimension is whole panels. The 32 terms of each are one chain of fma from +0, and the chains
// are subtracted in ascending order. So one dispatch has the bits of a dispatch for each panel.
//
// A workgroup takes a tile, whose totals stay in registers while the panels pass through workgroup memory.
// The float unit sums each panel that is `moderate`, and subtracts it from totals that are `plain`.
//
// Parameters:
//   THREADS   Threads in a workgroup.
//   TILE_M    The rows of a tile.
//   TILE_N    The columns of a tile.
//   ITEMS_M   The rows of a tile that one thread computes: a multiple of 4.
//   ITEMS_N   The same for the columns.
//   IN_PLACE  Whether the factors are in `matrix`, and not in `factors`.
//   FUSED     Whether the float unit's fma may be used, as it rounds only once.
# include "common/common"
# include "linalg/step"
# include "linalg/moderate"

# set THREADS_M, THREADS_N = TILE_M // ITEMS_M, TILE_N // ITEMS_N
# set QUADS_M, QUADS_N = ITEMS_M // 4, ITEMS_N // 4
# set QUADS = ITEMS_M * QUADS_N
const TILE_M = ${TILE_M}u;
const TILE_N = ${TILE_N}u;
// A thread's items, in fours along their rows.
const QUADS = ${QUADS}u;
const QUADS_N = ${QUADS_N}u;

// The end of the latest panel that had a value which is not `moderate`.
var<workgroup> immoderate_end: atomic<u32>;

// The operands, with the inner dimension as their columns. Rows past the edge repeat the last one.
fn element_a(row: u32, k: u32) -> u32 { return factor_at(min(row, args.rows - 1u), k); }
fn element_b(row: u32, k: u32) -> u32 { return matrix[at(args.b, k, min(row, args.cols - 1u))]; }

// A quad is four rows of one column of an operand. They lie a quarter of the tile apart, so that
// neighbouring threads touch neighbouring elements. A panel holds quads by column.
# for name, rows, row_step in [["a", TILE_M, "args.a.row"], ["b", TILE_N, "args.b.col"]]
  # set count = rows // 4 * 32 // THREADS
var<workgroup> panel_${name}: array<array<vec4<u32>, ${rows // 4 + 1}>, PANEL>;
var<private> held_${name}: array<vec4<u32>, ${count}>;

// The first row and the column of a panel's quad `i`, counted in the order of memory.
fn quad_${name}(i: u32) -> vec2<u32> {
    return select(vec2(i / PANEL, i % PANEL), vec2(i % ${rows // 4}u, i / ${rows // 4}u), ${row_step} == 1u);
}

fn fetch_${name}(thread: u32, first_row: u32, first: u32) {
  # for i in range(count)
    let from${i} = vec2(first_row, first) + quad_${name}(thread + ${i * THREADS}u);
    # for j in range(4)
    held_${name}[${i}][${j}] = element_${name}(from${i}.x + ${j * rows // 4}u, from${i}.y);
    # endfor
  # endfor
}

// Stores the quads that were last fetched, of the panel that ends at `end`.
fn deliver_${name}(thread: u32, end: u32) {
    var least = vec4(ALL);
    var largest = vec4(0u);
  # for i in range(count)
    let to${i} = quad_${name}(thread + ${i * THREADS}u);
    panel_${name}[to${i}.y][to${i}.x] = held_${name}[${i}];
    least = min(least, held_${name}[${i}] * 2u - 1u);
    largest = max(largest, held_${name}[${i}] * 2u);
  # endfor
    if !are_moderate(least, largest) { atomicStore(&immoderate_end, end); }
}
# endfor

// The row of a thread's item `i`, and the column of its item `j`, given those of its first.
fn item_row(first: u32, i: u32) -> u32 { return first + i / 4u * ${THREADS_M}u + i % 4u * (TILE_M / 4u); }
fn item_col(first: u32, j: u32) -> u32 { return first + j / 4u * ${THREADS_N}u + j % 4u * (TILE_N / 4u); }

// Quad `e` of the items whose first is at `corner`. Zeros stand for those past the edge.
fn load_items(corner: vec2<u32>, e: u32) -> vec4<u32> {
    let row = item_row(corner.x, e / QUADS_N);
    var items = vec4(0u);
# for j in range(4)
    let col${j} = item_col(corner.y, e % QUADS_N * 4u + ${j}u);
    if row < args.rows && col${j} < args.cols { items[${j}] = matrix[at(args.c, row, col${j})]; }
# endfor
    return items;
}

fn store_items(corner: vec2<u32>, e: u32, items: vec4<u32>) {
    let row = item_row(corner.x, e / QUADS_N);
# for j in range(4)
    let col${j} = item_col(corner.y, e % QUADS_N * 4u + ${j}u);
    if row < args.rows && col${j} < args.cols { matrix[at(args.c, row, col${j})] = items[${j}]; }
# endfor
}

// Whether each value is +0 or has a biased exponent from 24 to 252. Such a total stays a multiple of
// 2^-126, and finite, through all the moderate panels of an update. It never becomes -0.
fn plain(x: vec4<u32>) -> bool {
    let exponents = (x >> vec4(23u)) & vec4(0xFFu);
    return all((exponents - 24u <= vec4(228u)) | (x == vec4(0u)));
}

// The panel's sums for quad `e` of the thread at `place`, with every step guarded.
fn guarded_sums(place: vec2<u32>, e: u32) -> vec4<u32> {
    let i = e / QUADS_N;
    var sums = vec4(0u);
    for (var k = 0u; k < PANEL; k++) {
        let x = panel_a[k][place.x + i / 4u * ${THREADS_M}u][i % 4u];
        let y = panel_b[k][place.y + e % QUADS_N * ${THREADS_N}u];
# for j in range(4)
        sums[${j}] = op_fma(x, y[${j}], sums[${j}]);
# endfor
    }
    return sums;
}

// The grid counts tiles across, and then tiles down.
@compute @workgroup_size(THREADS) fn update(thread: Thread, group: Group) {
    let t = thread.id;
    let across = div_ceil(args.cols, TILE_N);
    let number = enter(group);
    let top = number / across * TILE_M;
    let left = number % across * TILE_N;
    if args.flag != 0u && left >= top + TILE_M { return; }
    if t == 0u { atomicStore(&immoderate_end, 0u); }
    // Each 32 threads cover a compact patch of quads.
    let place_m = t / ${4 * THREADS_N}u * 4u + t % 32u / 16u * 2u + t % 2u;
    let place_n = t / 32u % ${THREADS_N // 8}u * 8u + t % 16u / 2u;
    let place = vec2(place_m, place_n);
    let corner = vec2(top, left) + place;

    fetch_a(t, top, 0u);
    fetch_b(t, left, 0u);
    var are_plain = true;
# for e in range(QUADS)
    var totals${e} = load_items(corner, ${e}u);
    are_plain &= plain(totals${e});
# endfor

    for (var end = PANEL; end <= args.depth; end += PANEL) {
        workgroupBarrier();
        deliver_a(t, end);
        deliver_b(t, end);
        workgroupBarrier();
        if end < args.depth {
            fetch_a(t, top, end);
            fetch_b(t, left, end);
        }
        var sums: array<vec4<u32>, QUADS>;
        let is_summed = ${"atomicLoad(&immoderate_end) != end" if FUSED else "false"};
# if FUSED
        if is_summed {
  # for e in range(QUADS)
            var sums${e} = vec4(0.0);
  # endfor
  # for k in range(32)
            {
    # for q in range(QUADS_M)
                let x${q} = bitcast<vec4<f32>>(panel_a[${k}][place.x + ${q * THREADS_M}u]);
    # endfor
    # for q in range(QUADS_N)
                let y${q} = bitcast<vec4<f32>>(panel_b[${k}][place.y + ${q * THREADS_N}u]);
    # endfor
    # for e in range(QUADS)
                sums${e} = fma(vec4(x${e // QUADS_N // 4}[${e // QUADS_N % 4}]), y${e % QUADS_N}, sums${e});
    # endfor
            }
  # endfor
            if are_plain {
  # for e in range(QUADS)
                let fenced${e} = bitcast<vec4<f32>>(all_fenced(sums${e}));
                totals${e} = all_fenced(bitcast<vec4<f32>>(totals${e}) - fenced${e});
  # endfor
            } else {
  # for e in range(QUADS)
                sums[${e}] = without_negative_zeros(all_fenced(sums${e}));
  # endfor
            }
        }
# endif
        if !is_summed || !are_plain {
            var totals: array<vec4<u32>, QUADS>;
# for e in range(QUADS)
            totals[${e}] = select(totals${e}, without_negative_zeros(totals${e}), are_plain);
# endfor
            are_plain = true;
            for (var e = 0u; e < QUADS; e++) {
                if !is_summed { sums[e] = guarded_sums(place, e); }
                totals[e] = guarded_difference(totals[e], sums[e]);
                are_plain &= plain(totals[e]);
            }
# for e in range(QUADS)
            totals${e} = totals[${e}];
# endfor
        }
    }

# for e in range(QUADS)
    store_items(corner, ${e}u, select(totals${e}, without_negative_zeros(totals${e}), are_plain));
# endfor
}
