// Writes a few values at their positions, where the last write to a position wins. A workgroup takes a run of
// elements, and lists the positions of those and all later ones. SEARCHERS threads then look through the
// list for a later write to each element's position.
//
// Parameters:
//   THREADS        Threads in a workgroup.
//   SEARCHERS      Threads for each element.
//   MOST_ELEMENTS  The most elements that the source has.
//   OUT_BYTES      The size of a value: 1, 4 or 8.
# set FOURS = false
# include "common/common"
# include "common/source"

@bind var<uniform> out_len: u32;
# include "common/store"

const SEARCHERS = ${SEARCHERS}u;
const RUN = THREADS / SEARCHERS;

var<workgroup> positions: array<u32, ${MOST_ELEMENTS}>;
var<workgroup> is_overwritten: array<atomic<u32>, RUN>;

@compute @workgroup_size(THREADS) fn scatter_in_order(thread: Thread, group: Group) {
    let first = number_of(group) * RUN;
    var own = vec2(0u);
    for (var i = first + thread.id; i < source.len; i += THREADS) {
        let words = evaluate(load_one(i));
        positions[i] = select(ALL, words.x, words.y == 0u);
        if i < first + RUN { own = words.zw; }
    }
    if thread.id < RUN { atomicStore(&is_overwritten[thread.id], 0u); }
    workgroupBarrier();

    // Neighbouring threads take different elements, so they all read one place of the list at a time.
    let element = first + thread.id % RUN;
    let position = positions[min(element, source.len - 1u)];
    var found = false;
    for (var later = first + thread.id / RUN; later < source.len; later += SEARCHERS) {
        found |= (later > element) & (positions[later] == position);
    }
    if found { atomicStore(&is_overwritten[thread.id % RUN], 1u); }
    workgroupBarrier();

    let wins = thread.id < RUN && element < source.len && atomicLoad(&is_overwritten[thread.id % RUN]) == 0u;
    if wins && position < out_len { store(position, own); }
}
