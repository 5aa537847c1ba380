// Householder's reflections inside panels, in the steps that the job describes.
//
// A block has one chunk of a panel's rows. A warp keeps up to four columns of it in registers, and each lane is one chain.
// Step `s` applies reflection `s - 1`, and then sums the chunk's terms of the dots for reflection `s`.
//
// Parameters:
//   THREADS     Threads in a block.
//   ELEMENT     As in element.cuh.
//   NEGLIGIBLE  A column has nothing to clear below 2 to the minus this.
#include "linalg/field.cuh"

constexpr u32 CHUNK = 256;
constexpr u32 WARPS = THREADS / WARP;
// The columns of a warp, and the rows of a lane.
constexpr u32 COLUMNS = 4;
constexpr u32 ROUNDS = CHUNK / WARP;

struct Arguments {
    u64 width, rows, first_step, end_step;
    // Where the sums that are read and those that are written start in the notes, and how many each column has.
    u64 sums_from, count_from, sums_to, count_to;
    // The same for each column's element in the row of the reflection.
    u64 heads_from, heads_to;
    Element *panels, *notes, *squares;

    // The number of a column among those of all panels.
    DEVICE u64 line(u32 column) const { return blockIdx.x / (u32)count_to * width + column; }
    DEVICE u32 chunk() const { return blockIdx.x % (u32)count_to; }
};

DEVICE u32 column_of(u32 c) { return c * WARPS + threadIdx.x / WARP; }
DEVICE u32 place_of(u32 round) { return round * WARP + threadIdx.x % WARP; }

// Gives thread `column` the sum of that column's chains. All threads must call it, with a barrier between two calls.
DEVICE Element added_in_order(const Element (&chains)[COLUMNS]) {
    __shared__ Element lanes[COLUMNS * WARPS][WARP + 1];
    #pragma unroll
    for (u32 c = 0; c < COLUMNS; c++) lanes[column_of(c)][threadIdx.x % WARP] = chains[c];
    __syncthreads();
    Element sum = {};
    if (threadIdx.x < COLUMNS * WARPS) {
        #pragma unroll
        for (u32 lane = 0; lane < WARP; lane++) sum = sum + lanes[threadIdx.x][lane];
    }
    return sum;
}

// The same for one chunk of the sums in the notes, of the columns from `first` on.
DEVICE Element added_sums(const Arguments& args, u32 first, u32 chunk) {
    Element terms[COLUMNS][ROUNDS] = {};
    for_each_index(terms, [&](u32 c, u32 round) {
        const u32 place = chunk * CHUNK + place_of(round);
        if (column_of(c) >= first && column_of(c) < (u32)args.width && place < (u32)args.count_from) {
            terms[c][round] = args.notes[args.sums_from + args.line(column_of(c)) * args.count_from + place];
        }
    });
    Element chains[COLUMNS] = {};
    for_each_index(terms, [&](u32 c, u32 round) { chains[c] = chains[c] + terms[c][round]; });
    return added_in_order(chains);
}

DEVICE void note_sum(const Arguments& args, Element sum) {
    if (threadIdx.x >= args.width) return;
    args.notes[args.sums_to + args.line(threadIdx.x) * args.count_to + args.chunk()] = sum;
}

KERNEL(THREADS) add_chunks(ARGUMENTS) {
    wait_for_previous_kernel();
    note_sum(args, added_sums(args, args.first_step, args.chunk()));
}

// What all threads need of a reflection.
struct Reflection {
    Element coefficients[PANEL];
    Element gap;
    bool is_skipped;

    // The first warp finds it, given the `dot` of each lane's column.
    DEVICE void find(const Arguments& args, u32 j, Element dot, Element head) {
        const Element alpha = shuffle(head, j);
        const Part squares = shuffle(real_part(dot), j);
        const Part cleared = multiply_add(imaginary_part(alpha), imaginary_part(alpha), squares);
        const Part norm = square_root(multiply_add(real_part(alpha), real_part(alpha), cleared));
        const Part beta = -copysign(norm, real_part(alpha));
        const Element own_gap = alpha - from_real(beta);
        if (threadIdx.x == j) {
            gap = own_gap;
            is_skipped = cleared < power_of_two(-NEGLIGIBLE);
            if (args.chunk() == 0) args.squares[args.line(j)] = canonical(from_real(squares));
        } else if (threadIdx.x > j && threadIdx.x < args.width) {
            coefficients[threadIdx.x] = multiply_add(conjugate(own_gap), head, dot) / (own_gap * beta);
        }
    }
};

KERNEL(THREADS) reflect_panels(ARGUMENTS) {
    wait_for_previous_kernel();
    __shared__ Reflection reflection;
    const u32 top = args.chunk() * CHUNK;
    Element* const panel = args.panels + args.line(0) * args.rows + top;
    const auto is_inside = [&](u32 column, u32 round) {
        return column < (u32)args.width && top + place_of(round) < (u32)args.rows;
    };
    const auto load = [&](u32 column, Element(&elements)[ROUNDS]) {
        #pragma unroll
        for (u32 round = 0; round < ROUNDS; round++) {
            elements[round] =
                is_inside(column, round) ? panel[column * args.rows + place_of(round)] : Element{};
        }
    };
    Element own[COLUMNS][ROUNDS], x[ROUNDS];
    #pragma unroll
    for (u32 c = 0; c < COLUMNS; c++) load(column_of(c) >= args.first_step ? column_of(c) : PANEL, own[c]);
    load(args.first_step - 1, x);

    #pragma unroll 1
    for (u32 step = args.first_step; step < (u32)args.end_step; step++) {
        if (step > 0) {
            const u32 j = step - 1;
            const Element head =
                threadIdx.x < args.width ? args.notes[args.heads_from + args.line(threadIdx.x)] : Element{};
            const Element dot = added_sums(args, j, 0);
            if (threadIdx.x < WARP) reflection.find(args, j, dot, head);
            __syncthreads();
            for_each_index(own, [&](u32 c, u32 round) {
                const u32 column = column_of(c);
                const u32 row = top + place_of(round);
                if (reflection.is_skipped || column <= j || row < j || !is_inside(column, round)) return;
                const Element factor = row == j ? reflection.gap : x[round];
                own[c][round] =
                    canonical(multiply_add(factor, reflection.coefficients[column], own[c][round]));
                panel[column * args.rows + place_of(round)] = own[c][round];
            });
            __syncthreads();
        }
        if (step == args.width) return;

        load(step, x);
        Element chains[COLUMNS] = {};
        for_each_index(own, [&](u32 c, u32 round) {
            const u32 row = top + place_of(round);
            if (row > step) chains[c] = multiply_add(conjugate(x[round]), own[c][round], chains[c]);
            if (row == step && column_of(c) < args.width)
                args.notes[args.heads_to + args.line(column_of(c))] = own[c][round];
        });
        note_sum(args, added_in_order(chains));
        __syncthreads();
    }
}
