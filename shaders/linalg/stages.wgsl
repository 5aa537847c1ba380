// The main loop of a product of any element. A workgroup computes a TILE_M x TILE_N tile, and a thread ITEMS_M x ITEMS_N
// of it. Slices of DEPTH columns pass through workgroup memory.
//
// The file that includes this has `element_a` and `element_b`, which read the element at a position.
//
// Parameters:
//   THREADS    Threads in a workgroup.
//   TILE_M     The rows of a tile of the result.
//   TILE_N     The columns of a tile of the result.
//   ITEMS_M    The rows of a tile that one thread computes.
//   ITEMS_N    The columns of a tile that one thread computes.
//   RUN        The items of a thread that are neighbours along either side.
//   DEPTH      The columns of the inner dimension in one slice.
//   UNROLL     Whether the loop over a slice's columns is written out.
//   UNFENCED   Whether chains of f64 have no fence after each step, which is twice as fast. The host has tried the shader.
//   A_ALONG_K  Whether neighbouring threads read `a` along the inner dimension.
//   B_ALONG_K  The same for `b`.
# set THREADS_M, THREADS_N = TILE_M // ITEMS_M, TILE_N // ITEMS_N

# if UNFENCED
alias Factor = f64;
fn as_factor(x: Sum) -> Factor { return double(x); }
fn of_factor(x: Factor) -> Sum { return fenced_double(x); }
fn chained(x: Factor, y: Factor, sum: Factor) -> Factor { return fma(x, y, sum); }
# else
alias Factor = Sum;
fn as_factor(x: Sum) -> Factor { return x; }
fn of_factor(x: Factor) -> Sum { return x; }
fn chained(x: Factor, y: Factor, sum: Factor) -> Factor { return multiply_add(x, y, sum); }
# endif

const TILE_M = ${TILE_M}u;
const TILE_N = ${TILE_N}u;
const DEPTH = ${DEPTH}u;
const RUN = ${RUN}u;

// The lines of an operand from the tile's first on, with the inner dimension as their columns.
struct Lines { start: u32, row_stride: u32, col_stride: u32, rows: u32 }

var<private> sums: array<array<Factor, ${ITEMS_N}>, ${ITEMS_M}>;

// Which run along each side is a thread's first. Each 32 threads cover a compact patch of runs.
fn place_of(t: u32) -> vec2<u32> {
# if THREADS_N % 8 == 0 and THREADS_M % 4 == 0
    return vec2(t / ${4 * THREADS_N}u * 4u + t % 32u / 16u * 2u + t % 2u, t / 32u % ${THREADS_N // 8}u * 8u + t % 16u / 2u);
# else
    return vec2(t / ${THREADS_N}u, t % ${THREADS_N}u);
# endif
}

// Where a thread's sum `[i][j]` lies in the tile.
fn item_of(t: u32, i: u32, j: u32) -> vec2<u32> {
    return (place_of(t) + vec2(i, j) / RUN * vec2(${THREADS_M}u, ${THREADS_N}u)) * RUN + vec2(i, j) % RUN;
}

# for name, rows, along_k in [["a", TILE_M, A_ALONG_K], ["b", TILE_N, B_ALONG_K]]
  # set count = (rows * DEPTH + THREADS - 1) // THREADS
// A slice holds its elements by column, in runs of rows.
var<workgroup> slice_${name}: array<array<array<Factor, RUN>, ${rows // RUN + 1}>, DEPTH>;
var<private> held_${name}: array<Element, ${count}>;

// The row and column of a thread's element `i` of a slice. Where a slice is small, several threads carry each.
fn carried_${name}(t: u32, i: u32) -> vec2<u32> {
    let own = t % ${rows * DEPTH}u;
  # if along_k
    return vec2(own / DEPTH + i * (THREADS / DEPTH), own % DEPTH);
  # else
    return vec2(own % ${rows}u, own / ${rows}u + i * (THREADS / ${rows}u));
  # endif
}

// Rows past the edge repeat the last one, and columns past the end are zero.
fn fetch_${name}(t: u32, lines: Lines, first: u32, end: u32) {
  # for i in range(count)
    let at${i} = carried_${name}(t, ${i}u) + vec2(0u, first);
    let inside${i} = min(at${i}, vec2(lines.rows, end) - 1u);
    let read${i} = element_${name}(lines.start + inside${i}.x * lines.row_stride + inside${i}.y * lines.col_stride);
    held_${name}[${i}] = select(Element(), read${i}, at${i}.y < end);
  # endfor
}

fn deliver_${name}(t: u32) {
    if t >= ${rows * DEPTH}u { return; }
  # for i in range(count)
    let at${i} = carried_${name}(t, ${i}u);
    slice_${name}[at${i}.y][at${i}.x / RUN][at${i}.x % RUN] = as_factor(as_sum(held_${name}[${i}]));
  # endfor
}
# endfor

fn start_chains() {
# for e in range(ITEMS_M * ITEMS_N)
    sums[${e // ITEMS_N}][${e % ITEMS_N}] = as_factor(chain_start());
# endfor
}

// Adds the terms of the slice that starts at `first`, which has been fetched, and fetches the next. All threads must
// call it.
fn multiply_slice(t: u32, lines_a: Lines, lines_b: Lines, first: u32, end: u32) {
    workgroupBarrier();
    deliver_a(t);
    deliver_b(t);
    workgroupBarrier();
    fetch_a(t, lines_a, first + DEPTH, end);
    fetch_b(t, lines_b, first + DEPTH, end);
    let place = place_of(t);
# for column in (range(DEPTH) if UNROLL else ["column"])
    ${"" if UNROLL else "for (var column = 0u; column < DEPTH; column++)"} {
  # for i in range(ITEMS_M)
        let x${i} = slice_a[${column}][place.x + ${i // RUN * THREADS_M}u][${i % RUN}];
  # endfor
  # for j in range(ITEMS_N)
        let y${j} = slice_b[${column}][place.y + ${j // RUN * THREADS_N}u][${j % RUN}];
  # endfor
  # for i in range(ITEMS_M)
    # for j in range(ITEMS_N)
        sums[${i}][${j}] = chained(x${i}, y${j}, sums[${i}][${j}]);
    # endfor
  # endfor
    }
# endfor
}
