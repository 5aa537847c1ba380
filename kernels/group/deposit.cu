// Adds each element's value to the total of its place, with the parameters of deposit.cuh.
#include "group/deposit.cuh"

struct Arguments {
    // The number of places, and the elements of the source that a block takes.
    u64 lines, per_block;
    // The slots that a cell has in the cache.
    u64 copies;
    i64* totals;
    // With a SPACING below 32, whether any place can tell values that cancel from none.
    const u32* needs_marks;
};

KERNEL(THREADS) deposit(ARGUMENTS) {
    const Totals totals = {args.totals, (u32)args.lines, SPACING == 32 || *args.needs_marks};
    const u64 first = blockIdx.x * args.per_block;
    const Walk walk = {first, 1, (u32)min(source.len - first, args.per_block), threadIdx.x, THREADS};
    deposit_all(source, walk, totals, 0, args.copies);
}
