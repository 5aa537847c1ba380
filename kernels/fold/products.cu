// The products of lines of floats, and of their prefixes. Each block of 8 neighbours is multiplied from left to right, and
// those products are the next level.
//
// A thread takes one block. Threads count the columns, then the blocks of a line, and then the groups of lines.
//
// Parameters:
//   THREADS  Threads in a block.
//   ELEMENT  ELEMENT_F32 or ELEMENT_F64.
//   UPPER    Whether the factors are in `levels`, and not in `factors`.
//   HAS_OUT  Whether there is an `out`.
#include "linalg/element.cuh"

constexpr u32 FACTORS = 8;

struct Arguments {
    // The factors are row-major as `outer x len x inner`, and the products of their blocks likewise.
    u64 outer, len, inner;
    // Where those start in their buffers, and the distance from one factor to the next.
    u64 factors_start, factors_step, levels_start;
    const Element* factors;
    // `multiply_blocks` writes one level. `multiply_prefixes` reads each that has more than one element, which lie one
    // after another.
    Element* levels;
    Element* out;
};

struct Block {
    // Its group of lines, its column, and its number in the line.
    u64 group, column, number;
    // The position of its first factor, and how many it has: 0 for a thread that has no block.
    u64 first;
    u32 count;
    // The product of each prefix. Ones pad the block.
    Element products[FACTORS];

    // The block with this `index`, in the level that has lines of `len` from `start` on.
    DEVICE Block(const Arguments& args, u64 len, u64 start, u64 index) {
        const u64 blocks = (len + FACTORS - 1) / FACTORS;
        const u64 row = divide(index, args.inner);
        column = index - row * args.inner;
        group = divide(row, blocks);
        number = row - group * blocks;
        first = (group * len + number * FACTORS) * args.inner + column;
        count = group < args.outer ? min(len - number * FACTORS, (u64)FACTORS) : 0;
        const Element* const factors = (UPPER ? args.levels : args.factors) + start;
        multiply(factors + first * args.factors_step, args.inner * args.factors_step, count, products);
    }

    static DEVICE void multiply(const Element* first, u64 step, u32 count, Element (&products)[FACTORS]) {
        #pragma unroll
        for (u32 i = 0; i < FACTORS; i++) products[i] = i < count ? first[i * step] : 1;
        #pragma unroll
        for (u32 i = 1; i < FACTORS; i++) products[i] *= products[i - 1];
    }
};

KERNEL(THREADS) multiply_blocks(ARGUMENTS) {
    const Block block(args, args.len, args.factors_start, thread_index());
    if (block.count) args.levels[args.levels_start + thread_index()] = canonical(block.products[FACTORS - 1]);
}

// One block of threads makes all further levels. With HAS_OUT, the last has one element for each line and goes there.
KERNEL(THREADS) multiply_levels(ARGUMENTS) {
    u64 from = args.factors_start;
    u64 to = args.levels_start;
    #pragma unroll 1
    for (u32 len = args.len; len > (HAS_OUT ? 1 : FACTORS); len = (len + FACTORS - 1) / FACTORS) {
        const u32 count = args.outer * ((len + FACTORS - 1) / FACTORS) * args.inner;
        Element* const level = len > FACTORS ? args.levels + to : args.out;
        #pragma unroll 1
        for (u32 index = threadIdx.x; index < count; index += THREADS) {
            level[index] = canonical(Block(args, len, from, index).products[FACTORS - 1]);
        }
        __syncthreads();
        from = to;
        to += count;
    }
}

// At each higher level, a prefix is multiplied by the product of the whole blocks before it in theirs.
KERNEL(THREADS) multiply_prefixes(ARGUMENTS) {
    Block block(args, args.len, args.factors_start, thread_index());
    if (block.count == 0) return;
    const Element* level = args.levels;
    u64 len = args.len;
    #pragma unroll 1
    for (u64 place = block.number; place > 0; place /= FACTORS) {
        len = (len + FACTORS - 1) / FACTORS;
        const u64 start = (block.group * len + place / FACTORS * FACTORS) * args.inner + block.column;
        Element before[FACTORS];
        Block::multiply(level + start, args.inner, place % FACTORS, before);
        #pragma unroll
        for (u32 i = 0; i < FACTORS; i++) block.products[i] *= before[FACTORS - 1];
        level += args.outer * len * args.inner;
    }
    #pragma unroll
    for (u32 i = 0; i < FACTORS; i++) {
        if (i < block.count) args.out[block.first + i * args.inner] = canonical(block.products[i]);
    }
}
