// Elementwise work with several outputs. A thread takes four elements.
//
// Parameters:
//   OUTPUTS       For each output: the size of its elements, its first result word, and a flag for rows.
//   RESULTS       The words of a result.
//   LONG_PROGRAM  Whether the program is too long to be unrolled.
# include "common/common"
# include "common/source"
# set FOURS = true
# for OUT_BYTES, _, _ in OUTPUTS
  # set SUFFIX = "_" ~ loop.index0
  # include "common/store"
# endfor

@compute @workgroup_size(THREADS) fn map_many(thread: Thread, group: Group) {
    let first = 4u * index_of(thread, group);
    if first >= source.len { return; }
    let fours = load_four(first);
# for _ in RESULTS
    var word${loop.index0}: vec4<u32>;
# endfor
# for j in (["j"] if LONG_PROGRAM else ["0u", "1u", "2u", "3u"])
    ${"for (var j = 0u; j < 4u; j++)" if LONG_PROGRAM else ""} {
        let results = run_steps(pick(fours, ${j}));
  # for w in range(RESULTS | length)
        word${w} = vec4(word${w}.yzw, results.group${w // 4}[${w % 4}]);
  # endfor
    }
# endfor
# for bytes, low, _ in OUTPUTS
    store_four_${loop.index0}(first, word${low}, word${low + bytes // 8});
# endfor
}
