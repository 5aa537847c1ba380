//! Dispatches of sort.wgsl.

use isobit_core::job::{Sort, Sorted};
use isobit_core::{Backend, Buffer, Result, Width};
use isobit_gpu::order::{Pass, ordering, passes, sort_rows};

use crate::WgpuBackend;
use crate::runtime::launch::Launch;

/// A thread for each digit.
const THREADS: u32 = 256;
/// With 4096, `sort/2^24` takes a third longer on an H100.
const MOST_SPANS: usize = 512;

/// The buffers of order.wgsl.
pub fn buffers_of<'a>(pass: &Pass<'a>) -> [Option<&'a Buffer>; 4] {
    [Some(pass.keys), pass.values, Some(&pass.out.keys), pass.out.payload.as_ref()]
}

pub fn sort(gpu: &WgpuBackend, job: &Sort<'_>) -> Result<Sorted> {
    if job.len <= Sort::MAX_ROW { sort_rows(gpu, job, Width::Word) } else { radix_sort(gpu, job) }
}

fn radix_sort(gpu: &WgpuBackend, job: &Sort<'_>) -> Result<Sorted> {
    // A software adapter takes seconds to compile a long kernel. On an H100, `sort/2^28` takes
    // 10.9 ms with subgroups and 32 items, 12.4 without them and 16, and 15.1 with 8.
    let roomy = gpu.limits.max_compute_workgroup_storage_size >= 48 << 10;
    let items: u32 = match (roomy, gpu.warps) {
        _ if gpu.is_software() => 4,
        (true, true) => 32,
        (true, false) => 16,
        (false, _) => 8,
    };
    let kernel = ordering("order/sort", "sweep", job, Width::Word)
        .with("THREADS", THREADS)
        .with("ITEMS", items)
        .with("SUBGROUPS", gpu.warps);
    let span = job.len.div_ceil(MOST_SPANS).next_multiple_of((THREADS * items) as usize);
    let spans = job.len.div_ceil(span);
    let counts = gpu.alloc(4 * THREADS as usize * (spans + 1))?;
    passes(gpu, job, Width::Word, job.key_bytes, |pass| {
        let args = [
            job.len as u32,
            span as u32,
            spans as u32,
            8 * pass.number,
            pass.values.is_none().into(),
        ];
        let buffers = [&buffers_of(&pass)[..], &[Some(&counts)]].concat();
        [("count", spans), ("offsets", THREADS as usize), ("sweep", spans)]
            .into_iter()
            .try_for_each(|(entry, groups)| {
                Launch::new(&kernel.entry(entry), &[&args], &buffers).run(gpu, groups)
            })
    })
}
