// Adds each place's total to its element, and rounds the sum. A place that got no value is left alone.
//
// Parameters:
//   THREADS    Threads in a block.
//   FOLD       FOLD_ADD, FOLD_SUM_F32 or FOLD_SUM_F64.
//   OUT_BYTES  The size of an element: 4 or 8.
#include "group/totals.cuh"

struct Arguments {
    u64 lines;
    i64* totals;
    void* out;
};

KERNEL(THREADS) collect(ARGUMENTS) {
    const u64 place = thread_index();
    if (place >= args.lines) return;
    const Totals totals = {args.totals, (u32)args.lines};
    if (FOLD == FOLD_ADD) {
        ((u64*)args.out)[place] += totals.cell(place, 0);
        return;
    }
    add_total(totals, place, args.out, place);
}
