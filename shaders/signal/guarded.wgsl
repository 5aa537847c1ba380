// A pass of a Fourier transform with a guard on every step, for any radices. A workgroup takes a tile of columns
// through one stage after another.
//
// Parameters:
//   THREADS  Threads in a workgroup.
//   TILE     The most elements in a tile.
//   REDOES   Whether only the tiles that another shader has doubted are taken.
//   EVEN_ROUNDS  Whether every thread takes as many rounds of each loop, without which FXC refuses the barriers.
# set GUARDED = true
# include "signal/columns"

// The start and the end of a loop in which `at` is each of a thread's elements.
# set EACH, END = ["for (var at = thread; at < count; at += THREADS)", ""]
# if EVEN_ROUNDS
  # set EACH, END = ["for (var lap = 0u; lap < count; lap += THREADS) { let at = lap + thread; if at < count", " }"]
# endif

// Each column in turn.
var<workgroup> tile: array<Complex, ${TILE}>;

// The elements of the tile that starts with this column.
fn elements_from(first_column: u32) -> u32 { return min(args.tile_columns, args.columns - first_column) * args.rows; }

fn largest_prime(product: u32) -> u32 {
    var rest = product;
    var factor = 2u;
    while factor < rest {
        if rest % factor == 0u { rest /= factor; } else { factor++; }
    }
    return rest;
}

// The steps of a stage. Each makes every element of the tile anew.
const TWIDDLE = 0u;
const PAIR = 1u;
const SUM = 2u;
const JOIN = 3u;

// One butterfly in the tile: its first element, and the distance to the next.
struct Members { first: u32, apart: u32 }

fn member(members: Members, j: u32) -> Complex { return tile[members.first + j * members.apart]; }

// `even` at `m`, and `odd` at `radix - m`.
fn sum_of_chains(stage: Stage, members: Members, j: u32) -> Complex {
    let is_odd = 2u * j > stage.radix;
    let m = min(j, stage.radix - j);
    var sum = zero();
    var chain = select(member(members, 0u), zero(), is_odd);
    for (var term = 1u; 2u * term < stage.radix; term++) {
        let root = table[stage.start + term * m % stage.radix];
        let factor = select(re(root), im(root), is_odd);
        chain = add_times(member(members, select(term, stage.radix - term, is_odd)), factor, chain);
        if term % CHAIN == 0u || term == stage.radix / 2u {
            sum = add_times(chain, one(), sum);
            chain = zero();
        }
    }
    return sum;
}

// What a step makes of member `j` of a butterfly. A radix of 2 takes only the first step, unless it has no twiddles.
fn after_step(step: u32, stage: Stage, members: Members, j: u32, k: u32) -> Complex {
    let is_two = stage.radix == 2u;
    if step == SUM { return sum_of_chains(stage, members, j); }
    if j == 0u && !is_two { return member(members, 0u); }
    if step == TWIDDLE {
        let w = twiddle(stage, max(j, 1u), k);
        let signed = select(w, opposite(w), is_two && j == 1u);
        let sum = select(zero(), member(members, 0u), is_two);
        return multiply_add(member(members, max(j, 1u)), signed, opposite(signed), sum);
    }
    let lesser = select(min(j, stage.radix - j), 0u, is_two);
    let greater = member(members, select(stage.radix - lesser, 1u, is_two));
    let turned = select(greater, Complex(negated(im(greater)), re(greater)), step == JOIN);
    return add_times(turned, select(negated(one()), one(), j == lesser), member(members, lesser));
}

// `done` is the product of the radices of the pass's earlier stages. The last step moves each result to its next place.
fn run_step(sizes: Sizes, first_column: u32, thread: u32, stage: Stage, done: u32, step: u32) {
    let count = elements_from(first_column);
    let apart = sizes.rows / stage.radix;
    var results: array<Complex, ${TILE // THREADS}>;
    ${EACH} {
        let row = at % sizes.rows;
        var j = row / apart;
        var number = row % apart;
        if step == JOIN || stage.radix == 2u {
            j = row / done % stage.radix;
            number = row / (done * stage.radix) * done + row % done;
        }
        let k = column_at(sizes, first_column + at / sizes.rows).k + sizes.span * (number % done);
        results[at / THREADS] = after_step(step, stage, Members(at - row + number, apart), j, k);
    }${END}
    workgroupBarrier();
    ${EACH} { tile[at] = results[at / THREADS]; }${END}
    workgroupBarrier();
}

fn run_tile(thread: u32, number: u32) {
    let sizes = Sizes(args.rows, args.span, args.stride, args.inner);
    let first_column = number * args.tile_columns;
    let count = elements_from(first_column);
    ${EACH} {
        tile[at] = load_row(sizes, column_at(sizes, first_column + at / sizes.rows), at % sizes.rows);
    }${END}
    workgroupBarrier();
    var start = args.table_start;
    var done = 1u;
    while done < sizes.rows {
        let stage = Stage(largest_prime(sizes.rows / done), sizes.span * done, start);
        let first_step = select(TWIDDLE, PAIR, stage.span == 1u);
        let last_step = select(JOIN, first_step, stage.radix == 2u);
        for (var step = first_step; step <= last_step; step++) { run_step(sizes, first_column, thread, stage, done, step); }
        start = coarse_start(stage, stage.radix);
        done *= stage.radix;
    }
    ${EACH} {
        store_row(sizes, column_at(sizes, first_column + at / sizes.rows), at % sizes.rows, finished(tile[at]));
    }${END}
}

# if REDOES
// The tiles of this workgroup that were doubted.
var<workgroup> doubted: array<u32, THREADS>;
var<workgroup> counter: atomic<u32>;
var<workgroup> doubted_count: u32;

@compute @workgroup_size(THREADS) fn run_guarded(thread: Thread, group: Group) {
    if thread.id == 0u { atomicStore(&counter, 0u); }
    workgroupBarrier();
    let own = number_of(group) * args.tiles_each + thread.id;
    if thread.id < args.tiles_each && own < div_ceil(args.columns, args.tile_columns) && second[own] != 0u {
        doubted[atomicAdd(&counter, 1u)] = own;
    }
    workgroupBarrier();
    if thread.id == 0u { doubted_count = atomicLoad(&counter); }
    let total = workgroupUniformLoad(&doubted_count);
    for (var place = 0u; place < total; place++) {
        run_tile(thread.id, doubted[place]);
        workgroupBarrier();
    }
}
# else
@compute @workgroup_size(THREADS) fn run_guarded(thread: Thread, group: Group) { run_tile(thread.id, number_of(group)); }
# endif
