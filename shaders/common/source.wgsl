// Reading a source: loading each operand's element and running the program on them.
//
// With DENSE, every operand is contiguous from a multiple of four. Shapes and strides are run-time
// values, innermost axis first. Buffers are padded to whole groups of four elements. An operand
// names its buffer by `slot`; one of 0 bytes has none, and its value is its position.
# include "common/ops"

struct Input { offset: vec4<u32>, strides: array<vec4<u32>, 2> }

struct Source {
    len: u32,
    rank: u32,
    @align(16) shape: array<vec4<u32>, 2>,
    inputs: array<Input, ${INPUTS | length}>,
    // The lengths of the tables, and then the program's parameters.
    words: array<vec4<u32>, ${(TABLES | length + PARAMS) // 4 + 1}>,
}
@bind var<uniform> source: Source;
# for slot in range(SLOTS)
@bind var<storage, read> slot${slot}: array<vec4<u32>>;
# endfor

# macro load(bytes, slot, at)
  # if bytes == 0
    vec2(${at}, 0u)
  # elif bytes == 1
    vec2((slot${slot}[${at} >> 4u][(${at} >> 2u) & 3u] >> (8u * (${at} & 3u))) & 0xFFu, 0u)
  # elif bytes == 4
    vec2(slot${slot}[${at} >> 2u][${at} & 3u], 0u)
  # else
    select(slot${slot}[${at} >> 1u].xy, slot${slot}[${at} >> 1u].zw, (${at} & 1u) == 1u)
  # endif
# endmacro

fn source_word(index: u32) -> u32 { return source.words[index / 4u][index % 4u]; }
fn param(index: u32) -> u32 { return source_word(${TABLES | length}u + index); }

# for bytes, slot in TABLES
fn gather_${loop.index0}(low: u32, high: u32) -> vec2<u32> {
    let inside = (high == 0u) & (low < source_word(${loop.index0}u));
    let at = select(0u, low, inside);
    return select(vec2(0u), ${load(bytes, slot, "at")}, inside);
}
# endfor

// One element of each input. An `alias` would not do: where one names an array type that is also
// spelled out, naga writes the same HLSL constructor twice.
# set Elements = "array<vec2<u32>, " ~ INPUTS | length ~ ">"

fn evaluate(x: ${Elements}) -> vec4<u32> {
${PROGRAM}
}

fn finish(x: array<vec2<u32>, 1>) -> vec4<u32> {
${FINISH}
}

fn load_one(index: u32) -> ${Elements} {
# for _ in INPUTS
    var at${loop.index0} = source.inputs[${loop.index0}].offset.x${" + index" if DENSE else ""};
# endfor
# if not DENSE
    var rest = index;
    for (var axis = 0u; axis < source.rank; axis++) {
        var coordinate = rest;
        if axis + 1u < source.rank {
            rest /= source.shape[axis / 4u][axis % 4u];
            coordinate -= rest * source.shape[axis / 4u][axis % 4u];
        }
  # for _ in INPUTS
        at${loop.index0} += coordinate * source.inputs[${loop.index0}].strides[axis / 4u][axis % 4u];
  # endfor
    }
# endif
    return ${Elements}(
# for bytes, slot in INPUTS
    ${load(bytes, slot, "at" ~ loop.index0)},
# endfor
    );
}

fn value_at(index: u32) -> vec2<u32> { return evaluate(load_one(index)).xy; }

// The low and high words of four neighbouring elements.
struct Four { low: vec4<u32>, high: vec4<u32> }

// ${Elements} `index` to `index + 3`, where `index` is a multiple of four and exists. Those past the
// end have any value.
fn four_at(index: u32) -> Four {
# if DENSE
  # for bytes, slot in INPUTS
    # set i = loop.index0
    let at${i} = source.inputs[${i}].offset.x + index;
    # if bytes == 0
    let x${i} = Four(vec4(at${i}) + vec4(0u, 1u, 2u, 3u), vec4(0u));
    # elif bytes == 1
    let x${i} = Four((vec4(slot${slot}[at${i} >> 4u][(at${i} >> 2u) & 3u]) >> vec4(0u, 8u, 16u, 24u)) & vec4(0xFFu), vec4(0u));
    # elif bytes == 4
    let x${i} = Four(slot${slot}[at${i} >> 2u], vec4(0u));
    # else
    let pairs${i} = array(slot${slot}[at${i} >> 1u], slot${slot}[(at${i} >> 1u) + 1u]);
    let x${i} = Four(vec4(pairs${i}[0].xz, pairs${i}[1].xz), vec4(pairs${i}[0].yw, pairs${i}[1].yw));
    # endif
  # endfor
# endif
    var four: Four;
# for j in (["j"] if LONG_PROGRAM else ["0u", "1u", "2u", "3u"])
    ${"for (var j = 0u; j < 4u; j++)" if LONG_PROGRAM else ""} {
  # if DENSE
        let value = evaluate(${Elements}(
    # for _ in INPUTS
            vec2(x${loop.index0}.low[${j}], x${loop.index0}.high[${j}]),
    # endfor
        ));
  # else
        let value = value_at(min(index + ${j}, source.len - 1u));
  # endif
        four.low[${j}] = value.x;
        four.high[${j}] = value.y;
    }
# endfor
    return four;
}
