// The elements of a source: its program's results on the elements of its operands.
//
// Parameters:
//   DENSE         Whether every operand that is not FIXED is contiguous from a multiple of four.
//   FIXED         A bit for each input that has one value in all elements that a thread reads. It must call
//                 `fix_inputs` first.
//   INPUTS        As in load.wgsl.
//   PROGRAM       The expression compiler's statements.
//   RESULTS       The names that they give to the words of the result.
//   FINISH        Its code for a fold's last step.
//   LONG_PROGRAM  Whether the program is too long to be unrolled.
//   IN_PLACE      Whether input 0 is the output, which `stored_four` reads.
# include "common/load"

// One element of each input. An `alias` would not do: where one names an array type that is also
// spelled out, naga writes the same HLSL constructor twice.
# set Elements = "array<vec2<u32>, " ~ INPUTS | length ~ ">"

// The words of one result, in groups of four. Those that the program lacks are 0.
struct Results {
# for _ in RESULTS | batch(4)
    group${loop.index0}: vec4<u32>,
# endfor
}

# macro steps_function(name, statements)
fn ${name}(x: ${Elements}) -> Results {
${statements}
    return Results(
  # for words in RESULTS | batch(4, "0u")
        vec4<u32>(${words | join(", ")}),
  # endfor
    );
}
# endmacro

${steps_function("run_steps", PROGRAM)}

fn evaluate(x: ${Elements}) -> vec4<u32> { return run_steps(x).group0; }

fn finish(x: array<vec2<u32>, 1>) -> vec4<u32> {
${FINISH}
}

# if FIXED
var<private> fixed: ${Elements};

// Reads the FIXED inputs at any of the thread's elements.
fn fix_inputs(index: u32) {
    let place = locate(index, 0u);
  # for _ in INPUTS
    # if FIXED // 2 ** ([loop.index0, 32] | min) % 2
    fixed[${loop.index0}] = load_${loop.index0}(place.at${loop.index0});
    # endif
  # endfor
}
# endif

fn load_one(index: u32) -> ${Elements} {
# if not DENSE
    let place = locate(index, 0u);
# endif
    return ${Elements}(
# for _ in INPUTS
  # if FIXED // 2 ** ([loop.index0, 32] | min) % 2
        fixed[${loop.index0}],
  # elif DENSE
        load_${loop.index0}(source.inputs[${loop.index0}].offset.x + index),
  # else
        load_${loop.index0}(place.at${loop.index0}),
  # endif
# endfor
    );
}

fn value_at(index: u32) -> vec2<u32> { return evaluate(load_one(index)).xy; }

// Four elements of each input.
struct Fours {
# for _ in INPUTS
    x${loop.index0}: Four,
# endfor
}

// Elements `index` to `index + 3`, where `index` is a multiple of four and exists. Those past the end have
// any value.
fn load_four(index: u32) -> Fours {
    var fours: Fours;
# if DENSE
  # for _ in INPUTS
    # if not FIXED // 2 ** ([loop.index0, 32] | min) % 2
    fours.x${loop.index0} = load_aligned_${loop.index0}(source.inputs[${loop.index0}].offset.x + index);
    # endif
  # endfor
# else
    // Many inputs would make the code for four in one row too long.
    let place = locate(index, 0u);
    if place.room < 4u || ${INPUTS | length}u > 8u {
        for (var j = 0u; j < 4u; j++) {
            let x = load_one(min(index + j, source.len - 1u));
  # for _ in INPUTS
    # set four = "fours.x" ~ loop.index0
            ${four} = Four(vec4(${four}.low.yzw, x[${loop.index0}].x), vec4(${four}.high.yzw, x[${loop.index0}].y));
  # endfor
        }
    } else {
  # for _ in INPUTS if INPUTS | length <= 8
    # set i = loop.index0
    # if not FIXED // 2 ** i % 2
        let stride${i} = source.inputs[${i}].strides[0].x;
        if stride${i} == 1u && place.at${i} % 4u == 0u {
            fours.x${i} = load_aligned_${i}(place.at${i});
        } else {
      # for j in range(4)
            let x${j} = load_${i}(place.at${i} + ${j}u * stride${i});
      # endfor
            fours.x${i} = Four(vec4(x0.x, x1.x, x2.x, x3.x), vec4(x0.y, x1.y, x2.y, x3.y));
        }
    # endif
  # endfor
    }
# endif
# for _ in INPUTS
  # if FIXED // 2 ** ([loop.index0, 32] | min) % 2
    fours.x${loop.index0} = Four(fixed[${loop.index0}].xxxx, fixed[${loop.index0}].yyyy);
  # endif
# endfor
# if IN_PLACE
    fours.x0 = stored_four(index);
# endif
    return fours;
}

// Element `j` of each of the four.
fn pick(fours: Fours, j: u32) -> ${Elements} {
    return ${Elements}(
# for _ in INPUTS
        vec2(fours.x${loop.index0}.low[j], fours.x${loop.index0}.high[j]),
# endfor
    );
}

// The values of the elements that `load_four` gives.
fn four_at(index: u32) -> Four {
    let fours = load_four(index);
    var four: Four;
# for j in (["j"] if LONG_PROGRAM else ["0u", "1u", "2u", "3u"])
    ${"for (var j = 0u; j < 4u; j++)" if LONG_PROGRAM else ""} {
        let value = evaluate(pick(fours, ${j}));
        // FXC cannot write to a part of a vector that a loop chooses.
        four = Four(vec4(four.low.yzw, value.x), vec4(four.high.yzw, value.y));
    }
# endfor
    return four;
}
