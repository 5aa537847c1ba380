// A prefix sum over a workgroup of 256 threads.
//
// Parameters:
//   THREADS  Threads in a workgroup: 256.

var<workgroup> running: array<array<u32, THREADS>, 2>;

// The sum of `value` over the lower threads. A barrier must stand between two calls. Each round makes a
// thread's sum cover four times as many threads, and rounds use the two halves of `running` in turn.
fn exclusive_sum(thread: u32, value: u32) -> u32 {
    var sum = value;
# for distance in [1, 4, 16, 64]
  # set side = loop.index0 % 2
    running[${side}][thread] = sum;
    workgroupBarrier();
  # for back in [distance, 2 * distance, 3 * distance]
    if thread >= ${back}u { sum += running[${side}][thread - ${back}u]; }
  # endfor
# endfor
    return sum - value;
}
