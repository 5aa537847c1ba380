// Fills a buffer with zeros.
//
// Parameters:
//   THREADS  Threads in a workgroup.
# include "common/common"

@bind var<uniform> quads: u32;
@bind var<storage, read_write> out: array<vec4<u32>>;

@compute @workgroup_size(THREADS) fn clear(thread: Thread, group: Group) {
    let at = index_of(thread, group);
    if at < quads { out[at] = vec4(0u); }
}
