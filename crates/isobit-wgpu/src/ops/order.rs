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
/// Up to this many spans in a row, adding up their counts costs a sweep less than another dispatch would.
const FEW_SPANS: usize = 16;

/// The buffers of order.wgsl.
pub fn buffers_of<'a>(pass: &Pass<'a>) -> [Option<&'a Buffer>; 4] {
    [Some(pass.keys), pass.values, Some(&pass.out.keys), pass.out.payload.as_ref()]
}

pub fn sort(gpu: &WgpuBackend, job: &Sort<'_>) -> Result<Sorted> {
    if job.len <= Sort::MAX_ROW {
        sort_rows(gpu, job, Width::Word)
    } else {
        radix_sort(gpu, job, Width::Word)
    }
}

/// Sorts rows of any length, whose keys have `width`.
pub fn radix_sort(gpu: &WgpuBackend, job: &Sort<'_>, width: Width) -> Result<Sorted> {
    // A software adapter takes seconds to compile a long kernel. On an H100, `sort/2^28` takes
    // 10.9 ms with subgroups and 32 items, 12.4 without them and 16, and 15.1 with 8.
    let roomy = gpu.limits.max_compute_workgroup_storage_size >= 48 << 10;
    let items: u32 = match (roomy, gpu.warps) {
        _ if gpu.is_software() => 4,
        (true, true) => 32,
        (true, false) => 16,
        (false, _) => 8,
    };
    // A tile has as many bytes whatever its keys, and is no longer than a row needs.
    let for_row = job.len.div_ceil(THREADS as usize).next_power_of_two().max(16);
    let items = (items / width.words() as u32).min(for_row.min(32) as u32);
    let span = job
        .len
        .div_ceil(MOST_SPANS.div_ceil(job.rows))
        .next_multiple_of((THREADS * items) as usize);
    let spans = job.len.div_ceil(span);
    let has_few = spans <= FEW_SPANS;
    let kernel = ordering("order/sort", "sweep", job, width)
        .with("THREADS", THREADS)
        .with("ITEMS", items)
        .with("SUBGROUPS", gpu.warps)
        .with("FEW_SPANS", has_few);
    let counts = gpu.alloc(4 * THREADS as usize * job.rows * (spans + usize::from(!has_few)))?;
    passes(gpu, job, width, job.key_bytes, |pass| {
        let args = [
            job.len as u32,
            span as u32,
            spans as u32,
            8 * pass.number,
            pass.values.is_none().into(),
        ];
        let buffers = [&buffers_of(&pass)[..], &[Some(&counts)]].concat();
        let run = |entry, groups: usize| {
            Launch::new(&kernel.entry(entry), &[&args], &buffers).run(gpu, job.rows * groups)
        };
        run("count", spans)?;
        if !has_few {
            run("offsets", THREADS as usize)?;
        }
        run("sweep", spans)
    })
}
