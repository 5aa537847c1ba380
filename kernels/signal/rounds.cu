// A pass of a Fourier transform whose radices are small. A block has a tile of columns, and takes it in rounds.
//
// In a round, a task is a few elements of one column, which a thread takes through a few stages in its registers. The first
// round reads the source and the last stores the results. Between them the tile is in shared memory, where each task
// writes the places that it read. So a round cuts each part of a column into further parts, one for each of its results.
//
// Parameters:
//   THREADS        Threads in a block.
//   COLUMNS        The columns of a tile.
//   ROUNDS         The elements of a task in each round, in five bits each from the lowest.
//   PITCH          The distance between two columns in shared memory.
//   SPAN           The span of the first stage.
//   IS_LAST        Whether the pass ends the transform.
//   IS_CONTIGUOUS  Whether the lines lie along the last axis.
//   LOADS_ALONG    Whether neighbouring threads load from one column, and not from neighbouring ones.
//   STORES_ALONG   The same for the stores.
#include "signal/columns.cuh"

constexpr u32 held(u32 round) { return (u64)ROUNDS >> 5 * round & 31; }
constexpr bool is_last(u32 round) { return held(round + 1) == 0; }
// The parts that a column has before a round.
constexpr u32 parts(u32 round) { return round == 0 ? 1 : parts(round - 1) * held(round - 1); }
// The rows in each part after it.
constexpr u32 part_rows(u32 round) { return is_last(round) ? 1 : held(round + 1) * part_rows(round + 1); }

constexpr u32 ROWS = held(0) * part_rows(0);
// The parts that this round makes lie an odd distance apart.
constexpr u32 PADDED_ROUND = held(0) == 1 ? 1 : 0;
constexpr u32 PADDED_ROWS = part_rows(PADDED_ROUND);

constexpr u32 largest_prime(u32 n, u32 factor = 2) {
    return factor == n       ? n
           : n % factor == 0 ? largest_prime(n / factor, factor)
                             : largest_prime(n, factor + 1);
}

// The stage after those whose radices multiply to `done`.
constexpr Stage stage_after(u32 done) {
    Stage stage = {largest_prime(ROWS), SPAN, 0};
    while (stage.span < SPAN * done) {
        const u32 span = stage.span * stage.radix;
        stage = {largest_prime(ROWS / (span / SPAN)), span, stage.end()};
    }
    return stage;
}

DEVICE void butterfly(const Element* table, const Stage stage, u32 k, Element (&x)[2]) {
    const auto [a, b] = x;
    const Element twiddle = stage.span == 1 ? Element{} : stage.twiddle(table, 1, k);
    x[0] = stage.span == 1 ? a + b : multiply_add(b, twiddle, a);
    x[1] = stage.span == 1 ? a - b : multiply_add(b, -twiddle, a);
}

// The radix is odd, and small enough for one chain.
template <u32 RADIX>
DEVICE void butterfly(const Element* table, const Stage stage, u32 k, Element (&x)[RADIX]) {
    #pragma unroll
    for (u32 j = 1; j < RADIX; j++) {
        if (stage.span > 1) x[j] = multiply_add(x[j], stage.twiddle(table, j, k), Element{});
    }
    Element sums[RADIX / 2 + 1], differences[RADIX / 2 + 1];
    #pragma unroll
    for (u32 j = 1; j <= RADIX / 2; j++) {
        sums[j] = x[j] + x[RADIX - j];
        differences[j] = x[j] - x[RADIX - j];
    }
    #pragma unroll
    for (u32 m = 1; m <= RADIX / 2; m++) {
        Element even = x[0], odd = {};
        #pragma unroll
        for (u32 j = 1; j <= RADIX / 2; j++) {
            // The second half of the roots mirrors the first, so half of the registers do.
            const u32 power = j * m % RADIX;
            const Element root = read_element(table + stage.start + min(power, RADIX - power));
            even = add_times(sums[j], root.re, even);
            odd = add_times(differences[j], power <= RADIX / 2 ? root.im : -root.im, odd);
        }
        x[m] = even + times_i(odd);
        x[RADIX - m] = even - times_i(odd);
    }
    #pragma unroll
    for (u32 j = 1; j <= RADIX / 2; j++) x[0] = x[0] + sums[j];
}

// Takes a task through its round's stages, after those whose radices multiply to DONE.
template <u32 ROUND, u32 DONE = 1>
DEVICE void run_stages(const Element* table, u32 k, Element (&x)[held(ROUND)]) {
    constexpr u32 HELD = held(ROUND);
    if constexpr (DONE < HELD) {
        constexpr Stage STAGE = stage_after(parts(ROUND) * DONE);
        constexpr u32 RADIX = STAGE.radix;
        constexpr u32 ROUND_SPAN = SPAN * parts(ROUND);
        Element next[HELD];
        #pragma unroll
        for (u32 number = 0; number < HELD / RADIX; number++) {
            const u32 group = number / DONE;
            const u32 place = number % DONE;
            Element own[RADIX];
            #pragma unroll
            for (u32 j = 0; j < RADIX; j++) own[j] = x[number + j * (HELD / RADIX)];
            butterfly(table, STAGE, k + place * ROUND_SPAN, own);
            #pragma unroll
            for (u32 j = 0; j < RADIX; j++) next[(group * RADIX + j) * DONE + place] = own[j];
        }
        #pragma unroll
        for (u32 j = 0; j < HELD; j++) x[j] = next[j];
        run_stages<ROUND, DONE * RADIX>(table, k, x);
    }
}

// The first row of the part that has result `result` of the rounds before ROUND.
template <u32 ROUND, u32 EARLIER = 0> DEVICE u32 part_start(u32 result) {
    if constexpr (EARLIER == ROUND) {
        return 0;
    } else {
        constexpr u32 HELD = held(EARLIER);
        constexpr u32 DISTANCE = part_rows(EARLIER) | (EARLIER == PADDED_ROUND);
        return result % HELD * DISTANCE + part_start<ROUND, EARLIER + 1>(result / HELD);
    }
}

// `across` is this thread's column in a round whose threads run across the columns.
template <u32 ROUND>
DEVICE void run_round(const Source& source, const Arguments& args, const Sizes sizes, const Column& across,
                      Element* tile) {
    constexpr u32 HELD = held(ROUND), PARTS = parts(ROUND), PART_ROWS = part_rows(ROUND);
    constexpr u32 COLUMN_TASKS = ROWS / HELD, TASKS = COLUMNS * COLUMN_TASKS;
    constexpr u32 DISTANCE = PART_ROWS | (ROUND == PADDED_ROUND);
    constexpr bool ENDS = is_last(ROUND);
    constexpr bool ALONG = ENDS ? STORES_ALONG : LOADS_ALONG;
    #pragma unroll
    for (u32 first = 0; first < TASKS; first += THREADS) {
        const u32 task = first + threadIdx.x;
        if (first + THREADS > TASKS && task >= TASKS) break;
        const u32 number = ALONG ? task / COLUMN_TASKS : task % COLUMNS;
        const u32 in_column = ALONG ? task % COLUMN_TASKS : task / COLUMNS;
        const Column column = ALONG ? column_at(args, sizes, (u64)blockIdx.x * COLUMNS + number) : across;
        const u32 result = in_column % PARTS;
        const u32 row = in_column / PARTS;
        const u32 padding = ROUND < PADDED_ROUND ? row / PADDED_ROWS * (1 - PADDED_ROWS % 2) : 0;
        Element* const own = tile + number * PITCH + part_start<ROUND>(result) + row + padding;

        Element x[HELD];
        #pragma unroll
        for (u32 j = 0; j < HELD; j++)
            x[j] =
                ROUND == 0 ? load_row(source, args, sizes, column, row + j * PART_ROWS) : own[j * DISTANCE];
        run_stages<ROUND>(args.table + args.table_start, column.k + SPAN * result, x);
        #pragma unroll
        for (u32 j = 0; j < HELD; j++) {
            if (ENDS)
                store_row(args, sizes, column, result + j * PARTS, IS_LAST ? finished(args, x[j]) : x[j]);
            else own[j * DISTANCE] = x[j];
        }
    }
    if constexpr (!ENDS) {
        __syncthreads();
        run_round<ROUND + 1>(source, args, sizes, across, tile);
    }
}

KERNEL(THREADS) run_rounds(ARGUMENTS) {
    static_assert(THREADS % COLUMNS == 0, "a thread must keep its column");
    __shared__ Element tile[COLUMNS * PITCH];
    const u64 inner = IS_CONTIGUOUS ? 1 : args.inner;
    const Sizes sizes = {ROWS, SPAN, IS_LAST ? SPAN * inner : args.stride, inner};
    const Column across = column_at(args, sizes, (u64)blockIdx.x * COLUMNS + threadIdx.x % COLUMNS);
    run_round<0>(source, args, sizes, across, tile);
}
