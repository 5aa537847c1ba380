// One stage of a Fourier transform, of any odd radix. A workgroup has a tile of columns, each of which is a butterfly.
//
// Parameters:
//   THREADS  Threads in a workgroup.
//   TILE     The most elements in a tile, with one more for each column.
# set GUARDED = false
# include "signal/columns"

const LARGEST_RADIX = 251u;
const MOST_COLUMNS = 128u;
// The columns that share a thread's roots. A tile has a multiple of this.
# set SHARING = 4

// There is a row for each `j`, with a spare place that moves the next row to other banks. The first sums are `x[0]`.
struct Pair { sum: Complex, difference: Complex }
var<workgroup> pairs: array<Pair, (${TILE}u + LARGEST_RADIX + 1u) / 2u>;
var<workgroup> roots: array<Complex, LARGEST_RADIX>;
var<workgroup> columns: array<Column, MOST_COLUMNS>;

fn load_pairs(sizes: Sizes, thread: u32) {
    let stage = Stage(sizes.rows, sizes.span, args.table_start);
    let count = stage.radix / 2u + 1u;
    let width = args.tile_columns;
    let along = sizes.stride < 4u;
    for (var task = thread; task < count * width; task += THREADS) {
        let slow = task / select(width, count, along);
        let fast = task % select(width, count, along);
        let j = select(slow, fast, along);
        let number = select(fast, slow, along);
        let column = columns[number];
        var a = noted(load_row(sizes, column, j));
        var b = noted(load_row(sizes, column, select(stage.radix - j, 0u, j == 0u)));
        if stage.span > 1u && j > 0u {
            a = times(a, twiddle(stage, j, column.k));
            b = times(b, twiddle(stage, stage.radix - j, column.k));
        }
        let sum = select(add_times(b, one(), a), a, j == 0u);
        pairs[j * (width + 1u) + number] = Pair(noted(sum), noted(add_times(b, negated(one()), a)));
    }
}

// A thread's columns lie apart, so that neighbouring threads can store neighbouring ones.
fn store_outputs(sizes: Sizes, thread: u32) {
    let radix = sizes.rows;
    let count = radix / 2u + 1u;
    let apart = args.tile_columns / ${SHARING}u;
    let along = sizes.span * sizes.inner < 4u;
    for (var task = thread; task < count * apart; task += THREADS) {
        let m = select(task / apart, task % count, along);
        let number = select(task % apart, task / count, along);
# for c in range(SHARING)
        var even${c} = zero();
        var odd${c} = zero();
        var even_chain${c} = pairs[number + ${c}u * apart].sum;
        var odd_chain${c} = zero();
# endfor
        var power = 0u;
        for (var first = 1u; first < count; first += CHAIN) {
            for (var j = first; j < min(count, first + CHAIN); j++) {
                power = min(power + m, power + m - radix);
                let root = roots[power];
# for c in range(SHARING)
                let terms${c} = pairs[j * (args.tile_columns + 1u) + number + ${c}u * apart];
                even_chain${c} = add_times(terms${c}.sum, re(root), even_chain${c});
                odd_chain${c} = add_times(terms${c}.difference, im(root), odd_chain${c});
# endfor
            }
# for c in range(SHARING)
            even${c} = add_times(even_chain${c}, one(), even${c});
            odd${c} = add_times(odd_chain${c}, one(), odd${c});
            even_chain${c} = zero();
            odd_chain${c} = zero();
# endfor
        }
# for c in range(SHARING)
        let column${c} = columns[number + ${c}u * apart];
        store_row(sizes, column${c}, m, finished(select(add_turned(odd${c}, one(), even${c}), even${c}, m == 0u)));
        if m > 0u { store_row(sizes, column${c}, radix - m, finished(add_turned(odd${c}, negated(one()), even${c}))); }
# endfor
    }
}

@compute @workgroup_size(THREADS) fn run_prime(thread: Thread, group: Group) {
    let sizes = Sizes(args.rows, args.span, args.stride, args.inner);
    clear_doubt(thread.id);
    if thread.id < sizes.rows { roots[thread.id] = table[args.table_start + thread.id]; }
    if thread.id < args.tile_columns {
        columns[thread.id] = column_at(sizes, number_of(group) * args.tile_columns + thread.id);
    }
    workgroupBarrier();
    load_pairs(sizes, thread.id);
    workgroupBarrier();
    store_outputs(sizes, thread.id);
    report_doubt(thread.id, number_of(group));
}
