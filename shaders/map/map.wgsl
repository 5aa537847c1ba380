// Elementwise work. A thread takes four elements.
//
// Parameters:
//   OUT_BYTES  The size of a result: 1, 4 or 8.
//   IN_PLACE   Whether the output is also input 0.
# set FOURS = true
# include "common/common"
# include "common/source"
# include "common/store"

# if IN_PLACE
// The four elements that the output has from `at` on, which is a multiple of four.
fn stored_four(at: u32) -> Four {
  # if OUT_BYTES == 1
    return Four((vec4(out[at / 4u]) >> vec4(0u, 8u, 16u, 24u)) & vec4(0xFFu), vec4(0u));
  # elif OUT_BYTES == 4
    return Four(out[at / 4u], vec4(0u));
  # else
    return Four(vec4(out[at / 2u].xz, out[at / 2u + 1u].xz), vec4(out[at / 2u].yw, out[at / 2u + 1u].yw));
  # endif
}
# endif

@compute @workgroup_size(THREADS) fn map(thread: Thread, group: Group) {
    let first = 4u * index_of(thread, group);
    if first < source.len {
        let four = four_at(first);
        store_four(first, four.low, four.high);
    }
}
