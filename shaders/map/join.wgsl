// Puts matrices side by side. Threads follow the result, so its stores are whole however narrow the parts are.
//
// Parameters:
//   THREADS     Threads in a workgroup.
//   ITEMS       The units that a thread moves.
//   UNIT_BYTES  The size of a unit: 4, 8 or 16. All positions, lengths and strides count units.
//   PARTS       The parts that one dispatch binds. Those that it lacks start past its last column.
# include "common/common"

alias Unit = ${ {4: "u32", 8: "vec2<u32>", 16: "vec4<u32>"}[UNIT_BYTES] };

// `start` is a part's first column among those of this dispatch.
struct Part { offset: u32, row_stride: u32, col_stride: u32, start: u32 }
// This dispatch has `cols` columns of the result, from column `left` on.
struct Args { rows: u32, cols: u32, left: u32, out_cols: u32, parts: array<Part, ${PARTS}> }
@bind var<uniform> args: Args;
@bind var<storage, read_write> out: array<Unit>;
# for part in range(PARTS)
@bind var<storage, read> part${part}: array<Unit>;
# endfor

fn unit_at(row: u32, col: u32) -> Unit {
    var number = 0u;
# for part in range(1, PARTS)
    number += u32(args.parts[${part}].start <= col);
# endfor
    let part = args.parts[number];
    let at = part.offset + row * part.row_stride + (col - part.start) * part.col_stride;
    var unit: Unit;
    switch number {
# for part in range(PARTS)
        ${"case " ~ part ~ "u" if part else "default"}: { unit = part${part}[at]; }
# endfor
    }
    return unit;
}

@compute @workgroup_size(THREADS) fn join_parts(thread: Thread, group: Group) {
    // A thread past the end reads the last unit, so that no load needs a branch.
    let first = number_of(group) * ${ITEMS}u * THREADS + thread.id;
    let len = args.rows * args.cols;
# for i in range(ITEMS)
    let index${i} = min(first + ${i}u * THREADS, len - 1u);
    let row${i} = index${i} / args.cols;
    let col${i} = index${i} - row${i} * args.cols;
    let held${i} = unit_at(row${i}, col${i});
# endfor
# for i in range(ITEMS)
    if first + ${i}u * THREADS < len { out[row${i} * args.out_cols + args.left + col${i}] = held${i}; }
# endfor
}
