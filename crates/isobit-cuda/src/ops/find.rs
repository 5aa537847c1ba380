//! Launches of find_few.cu.

use isobit_core::job::Find;
use isobit_core::{Backend, Buffer, Result, Width};
use isobit_gpu::index::{THREADS, searching};

use crate::CudaBackend;
use crate::codegen::arguments::{Address, Pattern, arguments};
use crate::ops::scan::CACHE_LINE;
use crate::runtime::launch::Grid;

arguments! {
    struct FindArguments {
        text: Address,
        len: u64,
        out: Address,
        most: u64,
        count: Address,
        statuses: Address,
        tiles_taken: Address,
        is_full: Address,
        pattern: Pattern,
    }
}

/// [`Backend::find_few`].
pub fn few(gpu: &CudaBackend, job: &Find<'_>, most: usize, width: Width) -> Result<[Buffer; 2]> {
    let [stretches, resident]: [u32; 2] = [16, 4];
    let tiles = job.len.div_ceil((32 * THREADS * stretches) as usize);
    let (out, count) = (gpu.alloc(most.saturating_mul(width.bytes()))?, gpu.alloc(8)?);
    let counters = gpu.zeros(CACHE_LINE + 2 * 8 * tiles)?;
    let kernel = searching("index/find_few", "find_few")
        .with("RESIDENT", resident)
        .with("STRETCHES", stretches)
        .with("OUT_BYTES", width.bytes() as u32);
    let arguments = FindArguments {
        text: gpu.address(job.text)?,
        len: job.len as u64,
        out: gpu.address(&out)?,
        most: most as u64,
        count: gpu.address(&count)?,
        statuses: gpu.address(&counters)? + CACHE_LINE as u64,
        tiles_taken: gpu.address(&counters)?,
        is_full: gpu.address(&counters)? + 4,
        pattern: Pattern::new(job.pattern),
    };
    // SAFETY: the text is checked, the kernel writes no position from `most` on, and each tile has its cleared
    // statuses.
    unsafe { gpu.launch(&kernel, Grid::new(tiles, THREADS), None, &arguments) }?;
    Ok([out, count])
}
