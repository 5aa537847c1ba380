//! Launches of sort.cu.

use isobit_core::job::{Payload, Sort, Sorted};
use isobit_core::{Backend, Result};
use isobit_gpu::order::{Pass, ordering, passes, sort_rows};

use crate::CudaBackend;
use crate::codegen::arguments::{Address, arguments};
use crate::runtime::launch::{Grid, LAUNCHED_EARLY};

const DIGITS: usize = 256;
const HISTOGRAM_THREADS: u32 = 512;

/// The `Pass` of order.cuh.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct PassAddresses {
    keys: Address,
    values: Address,
    keys_out: Address,
    values_out: Address,
}

impl PassAddresses {
    pub fn of(gpu: &CudaBackend, pass: &Pass<'_>) -> Result<Self> {
        Ok(Self {
            keys: gpu.address(pass.keys)?,
            values: gpu.address_or_null(pass.values)?,
            keys_out: gpu.address(&pass.out.keys)?,
            values_out: gpu.address_or_null(pass.out.payload.as_ref())?,
        })
    }
}

arguments! {
    struct RadixArguments {
        pass: PassAddresses,
        len: u64,
        tiles: u64,
        totals: Address,
        per_block: u64,
        byte: u64,
        tiles_taken: Address,
        statuses: Address,
        next_statuses: Address,
    }
}

pub fn sort(gpu: &CudaBackend, job: &Sort<'_>) -> Result<Sorted> {
    if job.len <= Sort::MAX_ROW { sort_rows(gpu, job) } else { radix_sort(gpu, job) }
}

/// The shape of a sweep's block.
struct Sweep {
    threads: u32,
    items: u32,
    resident: u32,
}

impl Sweep {
    fn choose(gpu: &CudaBackend, job: &Sort<'_>) -> Self {
        let pairs = !matches!(job.payload, Payload::None);
        let large = gpu.hardware.shared_bytes >= 200 << 10 && job.len >= 1 << 22;
        // Measured on an H100 at 2^28. Fewer blocks leave more cache, and longer tiles write longer runs.
        let (threads, items, resident) = match (large, pairs) {
            // 4.8 ms; three blocks of 20 items take 5.5.
            (true, false) => (384, 24, 2),
            // 7.9 ms; two blocks of 20 items take 9.7.
            (true, true) => (384, 48, 1),
            (false, _) => (256, 16, 3),
        };
        Self { threads, items, resident }
    }
}

fn radix_sort(gpu: &CudaBackend, job: &Sort<'_>) -> Result<Sorted> {
    let Sweep { threads, items, resident } = Sweep::choose(gpu, job);
    let long = job.len >= gpu.hardware.long_sort;
    let kernel = ordering("order/sort", "sweep", job).with("THREADS", threads).with("ITEMS", items);
    let kernel = kernel.with("RESIDENT", resident).with("LONG_STATUS", long);
    let kernel = kernel.with("HISTOGRAM_THREADS", HISTOGRAM_THREADS).with(LAUNCHED_EARLY, true);
    let tiles = job.len.div_ceil((threads * items) as usize);
    let status_bytes = tiles * DIGITS * if long { 8 } else { 4 };
    // The totals of the four digits, and then a count of tiles for each sweep.
    let counters = gpu.zeros(4 * (4 * DIGITS + 4))?;
    let statuses = gpu.alloc(2 * status_bytes)?;
    let (totals, first_statuses) = (gpu.address(&counters)?, gpu.address(&statuses)?);
    let statuses_of = |pass: u32| first_statuses + u64::from(pass % 2) * status_bytes as u64;

    let per_block =
        job.len.div_ceil(4 * gpu.hardware.multiprocessors).next_multiple_of(8192).min(1 << 17);
    let grid = Grid::new(job.len.div_ceil(per_block), HISTOGRAM_THREADS);
    let counting = RadixArguments {
        pass: PassAddresses { keys: gpu.address(job.keys)?, ..PassAddresses::default() },
        len: job.len as u64,
        tiles: tiles as u64,
        totals,
        per_block: per_block as u64,
        byte: 0,
        tiles_taken: 0,
        statuses: 0,
        next_statuses: statuses_of(0),
    };
    // SAFETY: the keys are checked, and the totals and statuses were sized just above.
    unsafe { gpu.launch(&kernel.entry("histogram"), grid, None, &counting) }?;

    let item_bytes = if matches!(job.payload, Payload::None) { 4 } else { 8 };
    let shared_bytes = threads * items * item_bytes + (threads / 32 * 2 + 1) * DIGITS as u32 * 4;
    let grid = Grid { shared_bytes, ..Grid::new(tiles, threads) };
    passes(gpu, job, job.key_bytes, |pass| {
        let arguments = RadixArguments {
            pass: PassAddresses::of(gpu, &pass)?,
            byte: pass.number.into(),
            tiles_taken: totals + 4 * (4 * DIGITS as u64 + u64::from(pass.number)),
            statuses: statuses_of(pass.number),
            next_statuses: statuses_of(pass.number + 1),
            ..counting
        };
        // SAFETY: all buffers hold `len` words, the totals count these very keys, so each lands
        // inside the output, and the shared memory is the size of the kernel's `Shared`.
        unsafe { gpu.launch(&kernel, grid, None, &arguments) }
    })
}
