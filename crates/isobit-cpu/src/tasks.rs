//! Sharing work between threads, and running it with the host's widest vectors.

use std::ops::Range;

use isobit_core::float_mode;
use rayon::prelude::*;

/// Elements in one parallel task: enough to hide the cost of starting it.
pub const TASK: usize = 1 << 16;
/// Each thread gets several tasks, so that an idle one can help a slow one.
const TASKS_A_THREAD: usize = 8;

/// How many tasks are worth making of work on this many elements.
pub fn task_count(elements: usize) -> usize {
    if elements < 2 * TASK {
        return 1;
    }
    match rayon::current_num_threads() {
        1 => 1,
        threads => (elements / TASK).min(TASKS_A_THREAD * threads),
    }
}

/// Calls `work` on ranges that cover `0..count`, where each number stands for `size` elements.
pub fn in_parallel(count: usize, size: usize, work: &(dyn Fn(Range<usize>) + Sync)) {
    let tasks = task_count(count.saturating_mul(size)).min(count);
    if tasks <= 1 {
        return work(0..count);
    }
    let share = count.div_ceil(tasks);
    let tasks = (0..count.div_ceil(share)).into_par_iter().with_max_len(1);
    tasks.for_each(|task| work(task * share..count.min((task + 1) * share)));
}

/// Calls `work` on each chunk of `len` items, with its number. One stands for `size` elements of work.
pub fn in_parallel_chunks<T: Send>(
    items: &mut [T],
    len: usize,
    size: usize,
    work: &(dyn Fn(usize, &mut [T]) + Sync),
) {
    let count = items.len().div_ceil(len);
    let tasks = task_count(count.saturating_mul(size)).min(count);
    let share = count.div_ceil(tasks.max(1));
    let run_task = |(task, items): (usize, &mut [T])| {
        for (number, chunk) in items.chunks_mut(len).enumerate() {
            work(task * share + number, chunk);
        }
    };
    if tasks <= 1 {
        return run_task((0, items));
    }
    items.par_chunks_mut(share * len).with_max_len(1).enumerate().for_each(run_task);
}

/// Runs `steps`, which shares out work on this many elements in several rounds, on a thread of the
/// pool. From outside it, each round would wait for one thread to wake and then another.
pub fn among_threads(elements: usize, steps: &mut (dyn FnMut() + Send)) {
    if task_count(elements) == 1 { steps() } else { rayon::scope(|_| steps()) }
}

/// Runs `body`, which must be `#[inline(always)]`, with the host's widest vectors and its `fma`.
///
/// The bound matters: any other kind of closure is called through a shim that is not inlined, and
/// so is compiled without those instructions.
#[inline(always)]
pub fn vectorized<R>(body: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(body)
}

/// As [`vectorized`], in the default floating-point mode.
#[inline(always)]
pub fn vectorized_floats<R>(body: impl FnOnce() -> R) -> R {
    float_mode::with_default(|| vectorized(body))
}
