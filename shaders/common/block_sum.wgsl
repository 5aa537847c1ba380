// A prefix sum over a workgroup of 256 threads.

var<workgroup> running: array<array<u32, THREADS>, 2>;

// The sum of `value` over the lower threads. A barrier must stand between two calls.
fn exclusive_sum(thread: u32, value: u32) -> u32 {
    var sum = value;
# for distance in [1, 4, 16, 64]
    running[${loop.index0 % 2}][thread] = sum;
    workgroupBarrier();
  # set side = loop.index0 % 2
  # for back in [distance, 2 * distance, 3 * distance]
    if thread >= ${back}u { sum += running[${side}][thread - ${back}u]; }
  # endfor
# endfor
    return sum - value;
}
