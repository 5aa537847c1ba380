// Elementwise work. A thread takes four elements.
# set FOURS = true
# include "common/common"
# include "common/source"
# include "common/store"

@compute @workgroup_size(THREADS) fn map(thread: Thread, group: Group) {
    let first = 4u * index_of(thread, group);
    if first < source.len {
        let four = four_at(first);
        store_four(first, four.low, four.high);
    }
}
