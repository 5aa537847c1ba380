// One stage of a Fourier transform, of any odd radix. A block has a tile of columns, each of which is a butterfly.
//
// Parameters:
//   THREADS  Threads in a block.
//   TILE     The most elements in a tile, with one more for each column.
#include "signal/columns.cuh"

constexpr u32 LARGEST_RADIX = 251;
constexpr u32 MOST_COLUMNS = 128;
// The terms in a chain.
constexpr u32 CHAIN = 8;
// The columns that share a thread's roots. A tile has a multiple of this.
constexpr u32 SHARING = 4;

// The `s[j]` and `d[j]` of a column, or the sums `even` and `odd`.
struct alignas(16) Pair {
    Element even, odd;
};

KERNEL(THREADS) run_prime(ARGUMENTS) {
    // There is a row for each `j`, with a spare place that moves the next row to other banks. Row 0 has `x[0]`.
    __shared__ Pair pairs[(TILE + LARGEST_RADIX + 1) / 2];
    __shared__ Element roots[LARGEST_RADIX];
    __shared__ Column columns[MOST_COLUMNS];
    const Sizes sizes = {(u32)args.rows, (u32)args.span, args.stride, args.inner};
    const Stage stage = {sizes.rows, sizes.span, (u32)args.table_start};
    const u32 radix = stage.radix;
    const u32 count = radix / 2 + 1;
    const u32 width = args.tile_columns;
    if (threadIdx.x < radix) roots[threadIdx.x] = read_element(args.table + stage.start + threadIdx.x);
    if (threadIdx.x < width)
        columns[threadIdx.x] = column_at(args, sizes, (u64)blockIdx.x * width + threadIdx.x);
    __syncthreads();

    const bool loads_along = sizes.stride < 4;
    #pragma unroll 2
    for (u32 task = threadIdx.x; task < count * width; task += THREADS) {
        const u32 slow = task / (loads_along ? count : width);
        const u32 fast = task % (loads_along ? count : width);
        const u32 j = loads_along ? fast : slow;
        const u32 number = loads_along ? slow : fast;
        const Column& column = columns[number];
        Element a = load_row(source, args, sizes, column, j);
        Element b = load_row(source, args, sizes, column, j == 0 ? 0 : radix - j);
        if (stage.span > 1 && j > 0) {
            a = multiply_add(a, stage.twiddle(args.table, j, column.k), Element{});
            b = multiply_add(b, stage.twiddle(args.table, radix - j, column.k), Element{});
        }
        pairs[j * (width + 1) + number] = {j == 0 ? a : a + b, a - b};
    }
    __syncthreads();

    // A thread's columns lie apart, so that neighbouring threads can store neighbouring ones.
    const u32 apart = width / SHARING;
    const bool stores_along = sizes.span * sizes.inner < 4;
    for (u32 task = threadIdx.x; task < count * apart; task += THREADS) {
        const u32 m = stores_along ? task % count : task / apart;
        const u32 number = stores_along ? task / count : task % apart;
        const Pair* row = pairs + number;
        Pair sums[SHARING] = {}, chains[SHARING] = {};
        #pragma unroll
        for (u32 c = 0; c < SHARING; c++) chains[c].even = row[c * apart].even;
        u32 power = 0;
        for (u32 first = 1; first < count; first += CHAIN) {
            #pragma unroll 2
            for (u32 j = first; j < min(count, first + CHAIN); j++) {
                power = min(power + m, power + m - radix);
                row += width + 1;
                const Element root = roots[power];
                #pragma unroll
                for (u32 c = 0; c < SHARING; c++) {
                    const Pair terms = row[c * apart];
                    chains[c].even = add_times(terms.even, root.re, chains[c].even);
                    chains[c].odd = add_times(terms.odd, root.im, chains[c].odd);
                }
            }
            #pragma unroll
            for (u32 c = 0; c < SHARING; c++) {
                sums[c] = {sums[c].even + chains[c].even, sums[c].odd + chains[c].odd};
                chains[c] = {};
            }
        }
        #pragma unroll
        for (u32 c = 0; c < SHARING; c++) {
            const Column& column = columns[number + c * apart];
            const auto [even, odd] = sums[c];
            store_row(args, sizes, column, m, finished(args, m == 0 ? even : even + times_i(odd)));
            if (m > 0) store_row(args, sizes, column, radix - m, finished(args, even - times_i(odd)));
        }
    }
}
