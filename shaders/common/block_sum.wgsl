// A prefix sum or maximum over a workgroup of 256 threads.
//
// Parameters:
//   THREADS  Threads in a workgroup: 256.
//   WORDS    The 32-bit words in a Total: 1 or 2.
//   MAXIMUM  Whether to find the maximum, and not the sum.

alias Total = ${"u32" if WORDS == 1 else "vec2<u32>"};

fn combine(a: Total, b: Total) -> Total {
# if WORDS == 1
    return ${"max(a, b)" if MAXIMUM else "a + b"};
# else
    return ${"select(a, b, less64(a, b))" if MAXIMUM else "add64(a, b)"};
# endif
}

var<workgroup> running: array<array<Total, THREADS>, 2>;

// The total of `value` over the lower threads. A barrier must stand between two calls. Each round makes a
// thread's total cover four times as many threads, and rounds use the two halves of `running` in turn.
fn exclusive_sum(thread: u32, value: Total) -> Total {
    var lower = Total();
# for distance in [1, 4, 16, 64]
  # set side = loop.index0 % 2
    running[${side}][thread] = combine(lower, value);
    workgroupBarrier();
  # for back in [distance, 2 * distance, 3 * distance]
    if thread >= ${back}u { lower = combine(lower, running[${side}][thread - ${back}u]); }
  # endfor
# endfor
    return lower;
}
