// A pass of a Fourier transform whose radices are small, in the rounds that rounds.cu describes.
//
// Parameters:
//   THREADS, COLUMNS, PITCH, SPAN, IS_LAST, IS_CONTIGUOUS, LOADS_ALONG, STORES_ALONG  As in rounds.cu.
//   ROWS        The elements of a column.
//   ROUND_LIST  For each round: `held`, the elements of a task; `parts`, those that a column has before it; `part_rows`,
//               the rows in each part after it; `distance`, how far apart those lie; and its `stages`. A stage has its
//               `radix`, the product of the round's radices before it as `done`, and its `start` in the pass's table.
# set GUARDED = false
# include "signal/columns"

var<workgroup> tile: array<Complex, ${COLUMNS * PITCH}>;

// Each value has a name: `x{done}_{j}` is element `j` after the stages whose radices multiply to `done`. The inputs of a
// round were noted as they were read.
# macro input(round, stage, number, j)
  # set name = "x" ~ stage.done ~ "_" ~ (number + j * round.held // stage.radix)
  ${name if stage.done == 1 or j == 0 else "noted(" ~ name ~ ")"}
# endmacro
# macro output(stage, number, j)
  x${stage.done * stage.radix}_${(number // stage.done * stage.radix + j) * stage.done + number % stage.done}
# endmacro

# macro butterfly_of_two(round, stage, number, has_twiddles)
  # set id, w = [stage.done ~ "_" ~ number, "w" ~ stage.done ~ "_" ~ number % stage.done ~ "_1"]
    let a${id} = ${input(round, stage, number, 0) | trim};
    let b${id} = ${input(round, stage, number, 1) | trim};
  # if has_twiddles
    let ${output(stage, number, 0) | trim} = multiply_add(b${id}, ${w}, opposite(${w}), a${id});
    let ${output(stage, number, 1) | trim} = multiply_add(b${id}, opposite(${w}), ${w}, a${id});
  # else
    let ${output(stage, number, 0) | trim} = add_times(b${id}, one(), a${id});
    let ${output(stage, number, 1) | trim} = add_times(b${id}, negated(one()), a${id});
  # endif
# endmacro

// The radix is small enough for one chain. The second half of the roots mirrors the first.
# macro odd_butterfly(round, stage, number, has_twiddles)
  # set id, radix = [stage.done ~ "_" ~ number, stage.radix]
  # set half = range(1, radix // 2 + 1)
  # for j in range(radix)
    # set x, w = [input(round, stage, number, j) | trim, "w" ~ stage.done ~ "_" ~ number % stage.done ~ "_" ~ j]
    let t${id}_${j} = ${"times(" ~ x ~ ", " ~ w ~ ")" if has_twiddles and j > 0 else x};
  # endfor
  # for j in half
    let s${id}_${j} = noted(add_times(t${id}_${radix - j}, one(), t${id}_${j}));
    let d${id}_${j} = noted(add_times(t${id}_${radix - j}, negated(one()), t${id}_${j}));
  # endfor
  # for m in range(radix // 2 + 1)
    var even${id}_${m} = t${id}_0;
    var odd${id}_${m} = zero();
    # for j in half
      # set power = j * m % radix
      # set root = "root" ~ stage.done ~ "_" ~ [power, radix - power] | min
    even${id}_${m} = add_times(s${id}_${j}, re(${root}), even${id}_${m});
    odd${id}_${m} = add_times(d${id}_${j}, ${"negated" if 2 * power > radix else ""}(im(${root})), odd${id}_${m});
    # endfor
  # endfor
    let ${output(stage, number, 0) | trim} = even${id}_0;
  # for m in half
    let ${output(stage, number, m) | trim} = add_turned(odd${id}_${m}, one(), even${id}_${m});
    let ${output(stage, number, radix - m) | trim} = add_turned(odd${id}_${m}, negated(one()), even${id}_${m});
  # endfor
# endmacro

# for round in ROUND_LIST
  # set index, starts, ends = [loop.index0, loop.first, loop.last]
  # set along, column_tasks = [STORES_ALONG if ends else LOADS_ALONG, ROWS // round.held]
// `across` is this thread's column in a round whose threads run across the columns.
fn run_task_${index}(sizes: Sizes, first_column: u32, across: Column, task: u32) {
  # if along
    let number = task / ${column_tasks}u;
    let in_column = task % ${column_tasks}u;
    let column = column_at(sizes, first_column + number);
  # else
    let number = task % ${COLUMNS}u;
    let in_column = task / ${COLUMNS}u;
    let column = across;
  # endif
    let result = in_column % ${round.parts}u;
    let row = in_column / ${round.parts}u;
    let k = column.k + ${SPAN}u * result;
    var own = number * ${PITCH}u + row;
  # for earlier in ROUND_LIST[:index]
    own += result / ${earlier.parts}u % ${earlier.held}u * ${earlier.distance}u;
  # endfor
  # if starts and round.held == 1
    own += row / ${ROUND_LIST[1].part_rows}u * ${ROUND_LIST[1].distance - ROUND_LIST[1].part_rows}u;
  # endif

  # for j in range(round.held)
    # if starts
    let x1_${j} = noted(load_row(sizes, column, row + ${j * round.part_rows}u));
    # else
    let x1_${j} = noted(tile[own + ${j * round.distance}u]);
    # endif
  # endfor
  # for stage in round.stages
    # set round_span = SPAN * round.parts
    # set has_twiddles = round_span * stage.done > 1
    let stage${stage.done} = Stage(${stage.radix}u, ${round_span * stage.done}u, args.table_start + ${stage.start}u);
    # for place in range(stage.done) if has_twiddles
      # for j in range(1, stage.radix)
    let w${stage.done}_${place}_${j} = twiddle(stage${stage.done}, ${j}u, k + ${place * round_span}u);
      # endfor
    # endfor
    # for power in range(stage.radix // 2 + 1) if stage.radix > 2
    let root${stage.done}_${power} = table[stage${stage.done}.start + ${power}u];
    # endfor
    # for number in range(round.held // stage.radix)
${(butterfly_of_two if stage.radix == 2 else odd_butterfly)(round, stage, number, has_twiddles)}
    # endfor
  # endfor
  # for j in range(round.held)
    # if ends
    store_row(sizes, column, result + ${j * round.parts}u, ${"finished" if IS_LAST else ""}(x${round.held}_${j}));
    # else
    tile[own + ${j * round.distance}u] = x${round.held}_${j};
    # endif
  # endfor
}

# endfor
@compute @workgroup_size(THREADS) fn run_rounds(thread: Thread, group: Group) {
    let inner = ${"1u" if IS_CONTIGUOUS else "args.inner"};
    let sizes = Sizes(${ROWS}u, ${SPAN}u, ${SPAN ~ "u * inner" if IS_LAST else "args.stride"}, inner);
    let first_column = number_of(group) * ${COLUMNS}u;
    let across = column_at(sizes, first_column + thread.id % ${COLUMNS}u);
    clear_doubt(thread.id);
# for round in ROUND_LIST
  # set index, tasks = [loop.index0, COLUMNS * ROWS // round.held]
  # for first in range(0, tasks, THREADS)
    if ${"true" if first + THREADS <= tasks else "thread.id < " ~ (tasks - first) ~ "u"} {
        run_task_${index}(sizes, first_column, across, ${first}u + thread.id);
    }
  # endfor
  # if loop.first or not loop.last
    workgroupBarrier();
  # endif
# endfor
    report_doubt(thread.id, number_of(group));
}
