//! Launches of scan.cu, scan_line.cu and scan_floats.cu.

use isobit_core::job::{Fold, Scan};
use isobit_core::{Backend, Buffer, Result, Width};
use isobit_gpu::fold::{describe, scan_items};

use crate::CudaBackend;
use crate::codegen::arguments::{Address, arguments};
use crate::ops::fold::{FoldArguments, Launch, PlanArgument, THREADS};
use crate::runtime::launch::Grid;

/// The blocks of scan.cu on one multiprocessor (with 2, the exact scan is 10% to 25% slower on an H100),
/// and the most elements that a lane takes from a tile.
const SCAN_RESIDENT: u32 = 3;
const SCAN_ITEMS: u32 = 16;
/// A shorter line of floats has too few spans for a single pass to fill the device.
const LONG_LINE: usize = 1 << 20;
/// A single pass keeps its count of tiles on a cache line of its own, and their statuses after that.
pub const CACHE_LINE: usize = 128;

arguments! {
    struct LineArguments { out: Address, statuses: Address, tiles_taken: Address }
}

fn scan_line(gpu: &CudaBackend, job: &Scan<'_>) -> Result<Buffer> {
    let words = job.source.program().result_words() as u32;
    // 2^28 words take 0.85 ms on an H100; with 256 threads of 8 quads, 0.88.
    let [threads, quads, resident]: [u32; 3] = [128, 16 / words, 6 - words];
    let tiles = job.axis.len.div_ceil((threads * quads * 4) as usize);
    let out = gpu.alloc(job.axis.len * job.width.bytes())?;
    let counters = gpu.zeros(CACHE_LINE + 8 * words as usize * tiles)?;
    let bound = gpu.bind("fold/scan_line", "scan_line", job.source)?;
    let kernel =
        bound.kernel().with("THREADS", threads).with("QUADS", quads).with("RESIDENT", resident);
    let kernel = kernel
        .with("WORDS", words)
        .with("MAXIMUM", job.fold == Fold::Max)
        .with("OUT_BYTES", job.width.bytes() as u32)
        .finishing(job.finish);
    let arguments = LineArguments {
        out: gpu.address(&out)?,
        statuses: gpu.address(&counters)? + CACHE_LINE as u64,
        tiles_taken: gpu.address(&counters)?,
    };
    // SAFETY: the source is checked, `out` has its length, and each tile has a cleared status.
    unsafe { gpu.launch(&kernel, Grid::new(tiles, threads), Some(&bound), &arguments) }?;
    Ok(out)
}

fn scan_floats(gpu: &CudaBackend, job: &Scan<'_>) -> Result<Buffer> {
    // On an H100, `cumsum/2^28` takes 0.96 ms; with 4 runs, 1.02; with 3 runs and 3 blocks, 1.04.
    let [runs, resident]: [u32; 2] = [6, 2];
    let launch =
        Launch::of_line(job.axis, job.fold, resident, (THREADS * runs * SCAN_ITEMS) as usize);
    let out = gpu.alloc(4 * job.axis.len)?;
    let counters = gpu.zeros(CACHE_LINE + 8 * describe(job.fold).1 * launch.plan.splits)?;
    let tickets = gpu.address(&counters)?;
    let bound = gpu.bind("fold/scan_floats", "scan_floats", job.source)?;
    let kernel = launch.configure(bound.kernel(), job.width).finishing(job.finish);
    let kernel = kernel.with("ITEMS", SCAN_ITEMS).with("RUNS", runs);
    let buffers = [gpu.address(&out)?, tickets + CACHE_LINE as u64, tickets];
    let arguments = FoldArguments::new(PlanArgument::new(job.axis, launch.plan), buffers);
    let shared_bytes = 4 * THREADS * (runs * SCAN_ITEMS + 4);
    let grid = Grid { shared_bytes, ..Grid::new(launch.plan.splits, THREADS) };
    // SAFETY: the source is checked, `out` has its length, each span has its cleared statuses, and the grid has
    // shared memory for a padded span.
    unsafe { gpu.launch(&kernel, grid, Some(&bound), &arguments) }?;
    Ok(out)
}

pub fn scan(gpu: &CudaBackend, job: &Scan<'_>) -> Result<Buffer> {
    let is_one_line = job.axis.lines() == 1 && job.source.shape().len() == 1;
    if is_one_line && job.fold != Fold::SumF32 {
        return scan_line(gpu, job);
    }
    let has_room = gpu.hardware.fast_f64 && gpu.hardware.shared_bytes >= 160 << 10;
    if is_one_line && has_room && job.axis.len >= LONG_LINE && job.width == Width::Word {
        return scan_floats(gpu, job);
    }
    let launch = Launch::new(gpu, job.axis, job.fold, SCAN_RESIDENT, 1, SCAN_ITEMS as usize);
    let out = gpu.alloc(job.source.len() * job.width.bytes())?;
    let configure = |kernel| launch.configure(kernel, job.width).finishing(job.finish);
    let items = scan_items(job.axis.len.div_ceil(launch.plan.lanes));
    let states = launch.partials(gpu)?;
    let partials = gpu.address_or_null(states.as_ref())?;
    // SAFETY: the partials have a state for each span and `out` an element for each element. With
    // PARTIALS_ONLY, the reduction touches neither its output nor the tickets.
    unsafe {
        if states.is_some() {
            let configure = |kernel| configure(kernel).with("PARTIALS_ONLY", true);
            launch.run(gpu, "reduce", job.source, configure, 1, [0, partials])?;
        }
        let configure =
            |kernel| configure(kernel).with("ITEMS", items).with("FAST_F64", gpu.hardware.fast_f64);
        launch.run(gpu, "scan", job.source, configure, 1, [gpu.address(&out)?, partials])?;
    }
    Ok(out)
}
