// Adds each place's total to its element, and rounds the sum. A place that got no value is left alone.
//
// Parameters:
//   THREADS    Threads in a workgroup.
//   FOLD       FOLD_ADD, FOLD_SUM_F32 or FOLD_SUM_F64.
//   OUT_BYTES  The size of an element: 4 or 8.
# set FOURS = false
# include "common/common"
# include "common/float"

struct Args { lines: u32 }
@bind var<uniform> args: Args;
# include "group/totals"
# include "common/store"
# if FOLD != FOLD_ADD
  # include "group/sums"
# endif

@compute @workgroup_size(THREADS) fn collect(thread: Thread, group: Group) {
    let place = index_of(thread, group);
    if place >= args.lines { return; }
# if FOLD == FOLD_ADD
    store(place, add64(out[place], wrapped_total(place)));
# else
    var sum: LongSum;
    if !add_total(&sum, place) { return; }
    add_element(&sum, vec4(out[place], vec${"3" if OUT_BYTES == 4 else "2"}(0u)));
    store(place, nearest_long(&sum, 1u));
# endif
}
