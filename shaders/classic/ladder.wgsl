// The reduction ladder: six ways for a workgroup to sum 32-bit words into one wrapping total.
// Every load is guarded, so any length works.
//
// Parameters:
//   THREADS  Threads in a workgroup: a power of two from 1 to 512.
//   RUNG     Which of the six ways to use: one of the RUNG_ values.
# include "common/common"

// A thread's loop is bounded, so a long input takes several dispatches, each from `first` to `end`.
struct Args { first: u32, end: u32, groups: u32 }
@bind var<uniform> args: Args;
@bind var<storage, read> words: array<u32>;
@bind var<storage, read_write> group_totals: array<u32>;
var<workgroup> totals: array<atomic<u32>, THREADS>;

# macro add_to(index, value, atomic)
  # if atomic
    atomicAdd(&totals[${index}], ${value});
  # else
    atomicStore(&totals[${index}], atomicLoad(&totals[${index}]) + ${value});
  # endif
# endmacro

fn word_at(i: u32) -> u32 { return select(0u, words[min(i, args.end - 1u)], i < args.end); }

@compute @workgroup_size(THREADS) fn ladder(thread: Thread, group: Group) {
    let t = thread.id;
# if RUNG == RUNG_INTERLEAVED
    // Each thread loads one element. The stride doubles, and a modulo picks the threads that add.
    atomicStore(&totals[t], word_at(index_of(thread, group)));
    workgroupBarrier();
    for (var stride = 1u; stride < THREADS; stride *= 2u) {
        if t % (2u * stride) == 0u { ${add_to("t", "atomicLoad(&totals[t + stride])", false)} }
        workgroupBarrier();
    }
# else
    // Each thread strides over the grid, and loads two words in each step.
    var in_register = 0u;
    atomicStore(&totals[t], 0u);
    let first = args.first + number_of(group) * 2u * THREADS + t;
    let grid_stride = args.groups * 2u * THREADS;
    // Drivers do not unroll reliably, so two steps are written out. Their loads are then in flight together.
    for (var i = first; i < args.end; i += 2u * grid_stride) {
        let step0 = vec2(words[i], word_at(i + THREADS));
        let step1 = vec2(word_at(i + grid_stride), word_at(i + grid_stride + THREADS));
  # for two in ["step0", "step1"]
    # if RUNG == RUNG_REGISTER
        in_register += ${two}.x + ${two}.y;
    # else
        ${add_to("t", two ~ ".x", RUNG == RUNG_ATOMIC_ALL)}
        ${add_to("t", two ~ ".y", RUNG == RUNG_ATOMIC_ALL)}
    # endif
  # endfor
    }
  # if RUNG == RUNG_REGISTER
    atomicStore(&totals[t], in_register);
  # endif
    workgroupBarrier();

    // The workgroup halves its totals. WGSL has no warps, so the last 32 lanes use barriers too.
  # for half in [256, 128, 64, 32, 16, 8, 4, 2, 1] if half < THREADS
    # set in_atomic_warp = RUNG == RUNG_ATOMIC_WARP and half <= 32
    # set atomic = RUNG == RUNG_ATOMIC_ALL or RUNG == RUNG_ATOMIC_TREE or in_atomic_warp
    if t < ${half}u { ${add_to("t", "atomicLoad(&totals[t + " ~ half ~ "u])", atomic)} }
    workgroupBarrier();
  # endfor
# endif
    if t == 0u {
        var total = atomicLoad(&totals[0]);
        if args.first > 0u { total += group_totals[number_of(group)]; }
        group_totals[number_of(group)] = total;
    }
}
