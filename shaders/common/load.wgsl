// Loading the elements of a source's operands. Shapes and strides are run-time values, innermost axis
// first. Buffers are padded to whole groups of four elements.
//
// Parameters:
//   INPUTS  For each input, the size of its elements and the slot of its buffer. With a size of 0 it has
//           no buffer, and its value is its position.
//   TABLES  The same for each table.
//   SLOTS   The number of buffers.
//   PARAMS  The number of the program's parameters.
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
  # elif bytes == 2
    vec2((slot${slot}[${at} >> 3u][(${at} >> 1u) & 3u] >> (16u * (${at} & 1u))) & 0xFFFFu, 0u)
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

// The low and high words of four elements.
struct Four { low: vec4<u32>, high: vec4<u32> }

# for bytes, slot in INPUTS
  # set i = loop.index0
fn load_${i}(at: u32) -> vec2<u32> { return ${load(bytes, slot, "at")}; }

// Four neighbours, from a position that is a multiple of four.
fn load_aligned_${i}(at: u32) -> Four {
  # if bytes == 0
    return Four(vec4(at) + vec4(0u, 1u, 2u, 3u), vec4(0u));
  # elif bytes == 1
    let word = slot${slot}[at >> 4u][(at >> 2u) & 3u];
    return Four((vec4(word) >> vec4(0u, 8u, 16u, 24u)) & vec4(0xFFu), vec4(0u));
  # elif bytes == 2
    let first = (at >> 1u) & 2u;
    let words = vec2(slot${slot}[at >> 3u][first], slot${slot}[at >> 3u][first + 1u]);
    return Four((words.xxyy >> vec4(0u, 16u, 0u, 16u)) & vec4(0xFFFFu), vec4(0u));
  # elif bytes == 4
    return Four(slot${slot}[at >> 2u], vec4(0u));
  # else
    let first = slot${slot}[at >> 1u];
    let second = slot${slot}[(at >> 1u) + 1u];
    return Four(vec4(first.xz, second.xz), vec4(first.yw, second.yw));
  # endif
}
# endfor

// The position of one element in each input, and the elements that its row has from there on.
struct Place {
# for _ in INPUTS
    at${loop.index0}: u32,
# endfor
    room: u32,
}

# macro move_along(axis)
        let len = source.shape[${axis} / 4u][${axis} % 4u];
        var coordinate = rest;
        if ${axis} + 1u < source.rank {
            rest /= len;
            coordinate -= rest * len;
        }
        if ${axis} == 0u { place.room = len - coordinate; }
  # for _ in INPUTS
        place.at${loop.index0} += coordinate * source.inputs[${loop.index0}].strides[${axis} / 4u][${axis} % 4u];
  # endfor
# endmacro

// Finds element `index`. With a `first_axis` of 1, `index` counts rows, and it finds the first element of one.
// The first axes are written out, since a uniform is much cheaper to read at a constant index.
# set WRITTEN_OUT = 2 if INPUTS | length <= 8 else 0
fn locate(index: u32, first_axis: u32) -> Place {
    var place: Place;
# for _ in INPUTS
    place.at${loop.index0} = source.inputs[${loop.index0}].offset.x;
# endfor
    var rest = index;
# for axis in range(WRITTEN_OUT)
    if first_axis <= ${axis}u && source.rank > ${axis}u {
${move_along(axis ~ "u")}
    }
# endfor
    if source.rank <= ${WRITTEN_OUT}u { return place; }
    for (var axis = max(first_axis, ${WRITTEN_OUT}u); axis < source.rank; axis++) {
${move_along("axis")}
    }
    return place;
}
