// Marks where a byte pattern starts. A thread takes one stretch of 32 bytes.
//
// Parameters:
//   THREADS  Threads in a workgroup.
# include "common/common"
# include "index/matches"

@bind var<storage, read_write> out: array<u32>;

@compute @workgroup_size(THREADS) fn find(thread: Thread, group: Group) {
    let first = index_of(thread, group) * 32u;
    if first < args.len { out[index_of(thread, group)] = matches(first, candidates(first)); }
}
