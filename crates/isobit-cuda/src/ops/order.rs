//! Launches of sort.cu and sort_tiles.cu.

use isobit_core::job::{Payload, Sort, Sorted};
use isobit_core::{Backend, Buffer, Result, Width};
use isobit_gpu::Kernel;
use isobit_gpu::order::{Pass, ordering, room, sort_rows};

use crate::CudaBackend;
use crate::codegen::arguments::{Address, arguments};
use crate::runtime::launch::{Grid, LAUNCHED_EARLY};

const DIGITS: usize = 256;
const HISTOGRAM_THREADS: u32 = 512;
/// From this many keys on, the blocks of a sweep have the largest tiles.
const MANY_KEYS: usize = 1 << 22;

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
        let from = Place::of(gpu, pass.keys, pass.values)?;
        Ok(from.to(Place::of(gpu, &pass.out.keys, pass.out.payload.as_ref())?))
    }
}

/// Some keys, and their values or null.
#[derive(Clone, Copy, Default)]
struct Place {
    keys: Address,
    values: Address,
}

impl Place {
    fn of(gpu: &CudaBackend, keys: &Buffer, values: Option<&Buffer>) -> Result<Self> {
        Ok(Self { keys: gpu.address(keys)?, values: gpu.address_or_null(values)? })
    }

    fn after(self, count: usize, width: Width) -> Self {
        let values = if self.values == 0 { 0 } else { self.values + 4 * count as u64 };
        Self { keys: self.keys + (count * width.bytes()) as u64, values }
    }

    fn to(self, out: Self) -> PassAddresses {
        PassAddresses {
            keys: self.keys,
            values: self.values,
            keys_out: out.keys,
            values_out: out.values,
        }
    }
}

arguments! {
    struct TileArguments { pass: PassAddresses, len: u64, bytes: u64 }
}

arguments! {
    struct RadixArguments {
        pass: PassAddresses,
        len: u64,
        row_tiles: u64,
        tiles: u64,
        totals: Address,
        per_block: u64,
        byte: u64,
        tiles_taken: Address,
        statuses: Address,
        next_statuses: Address,
    }
}

/// Sorts rows of any length, whose keys have `width`.
pub fn sort(gpu: &CudaBackend, job: &Sort<'_>, width: Width) -> Result<Sorted> {
    // A sorting network is faster for rows with fewer keys than this.
    if job.len <= (DIGITS * job.key_bytes as usize).min(512) {
        return sort_rows(gpu, job, width);
    }
    let values = if let Payload::Values(values) = job.payload { Some(values) } else { None };
    let sorted = room(gpu, job, width)?;
    let input = Place::of(gpu, job.keys, values)?;
    let output = Place::of(gpu, &sorted.keys, sorted.payload.as_ref())?;
    match Block::holding_row(gpu, job, width) {
        Some(block) => {
            let kernel = block.configure(ordering("order/sort_tiles", "sort_tiles", job, width));
            let arguments = TileArguments {
                pass: input.to(output),
                len: job.len as u64,
                bytes: job.key_bytes.into(),
            };
            // SAFETY: all buffers hold the rows, each of which fits a tile, and the grid has the shared memory
            // of the kernel's `Shared`.
            unsafe { gpu.launch(&kernel, block.grid(job.rows), None, &arguments) }?;
        }
        None => {
            // Many rows have many counters. Sorting half of them at a time more than makes up for that memory.
            let at_once =
                if job.rows * job.len >= MANY_KEYS { job.rows.div_ceil(2) } else { job.rows };
            for first in (0..job.rows).step_by(at_once) {
                let part = Sort { rows: at_once.min(job.rows - first), ..*job };
                let [input, output] =
                    [input, output].map(|place| place.after(first * job.len, width));
                // SAFETY: both places have the job's rows from `first` on.
                unsafe { sweep(gpu, &part, width, input, output) }?;
            }
        }
    }
    Ok(sorted)
}

/// The shape of a block that orders a tile.
struct Block {
    threads: u32,
    items: u32,
    resident: u32,
    item_bytes: u32,
}

fn item_bytes(job: &Sort<'_>, width: Width) -> u32 {
    width.bytes() as u32 + if matches!(job.payload, Payload::None) { 0 } else { 4 }
}

impl Block {
    /// The smallest whose tile holds a row, if one fits the GPU and is faster than sweeps.
    fn holding_row(gpu: &CudaBackend, job: &Sort<'_>, width: Width) -> Option<Self> {
        let item_bytes = item_bytes(job, width);
        let threads: u32 = if job.len <= 4096 { 256 } else { 512 };
        let items = job.len.div_ceil(threads as usize).next_multiple_of(4);
        let most_items = if job.rows >= 16 && item_bytes <= 8 { 32 } else { 16 };
        let items = u32::try_from(items).ok().filter(|&items| items <= most_items)?;
        let mut block = Self { threads, items, resident: 1, item_bytes };
        let registers = threads * (items * item_bytes / 4 + 44);
        let by_memory = gpu.hardware.shared_bytes as u32 / block.shared_bytes();
        block.resident = by_memory.min((1 << 16) / registers).min(1024 / threads);
        (block.resident > 0).then_some(block)
    }

    fn sweeping(gpu: &CudaBackend, job: &Sort<'_>, width: Width) -> Self {
        let item_bytes = item_bytes(job, width);
        let is_large = gpu.hardware.shared_bytes >= 200 << 10
            && job.rows * job.len >= MANY_KEYS
            && job.len >= 1 << 16;
        // Measured on an H100. Fewer blocks leave more cache, and longer tiles write longer runs.
        let (threads, items, resident) = match (is_large, item_bytes) {
            // 2^28 keys take 4.4 ms; with 36 items, 4.5; with three blocks of 30 items, 4.8.
            (true, 4) => (256, 44, 2),
            // With values, two blocks of 20 items take a quarter longer.
            (true, 8) => (384, 40, 1),
            // `argsort-f64/2^26` takes 5.7 ms; with 32 items, 6.8.
            (true, _) => (384, 28, 1),
            (false, ..=8) => (256, 16, 3),
            (false, _) => (256, 12, 2),
        };
        Self { threads, items, resident, item_bytes }
    }

    /// The earlier tiles to inspect at once. The more run together, the further back a finished one lies.
    fn look_back(&self) -> u32 {
        if self.resident > 2 { 4 } else { 2 }
    }

    /// The size of the `Shared` of tile.cuh.
    fn shared_bytes(&self) -> u32 {
        self.threads * self.items * self.item_bytes
            + (self.threads / 32 * 2 + 1) * DIGITS as u32 * 4
    }

    fn configure(&self, kernel: Kernel) -> Kernel {
        kernel
            .with("THREADS", self.threads)
            .with("ITEMS", self.items)
            .with("RESIDENT", self.resident)
    }

    fn grid(&self, blocks: usize) -> Grid {
        Grid { shared_bytes: self.shared_bytes(), ..Grid::new(blocks, self.threads) }
    }
}

/// Sorts with one sweep for each byte of the keys. It does not read the job's own buffers.
///
/// # Safety
///
/// `input` and `output` must each have the job's rows.
unsafe fn sweep(
    gpu: &CudaBackend,
    job: &Sort<'_>,
    width: Width,
    input: Place,
    output: Place,
) -> Result<()> {
    let block = Block::sweeping(gpu, job, width);
    let long = job.rows * job.len >= gpu.hardware.long_sort;
    let kernel = block
        .configure(ordering("order/sort", "sweep", job, width))
        .with("LOOK_BACK", block.look_back())
        .with("LONG_STATUS", long)
        .with("MANY_ROWS", job.rows > 1)
        .with("HISTOGRAM_THREADS", HISTOGRAM_THREADS)
        .with(LAUNCHED_EARLY, true);
    let row_tiles = job.len.div_ceil((block.threads * block.items) as usize);
    let tiles = job.rows * row_tiles;
    let status_bytes = tiles * DIGITS * if long { 8 } else { 4 };
    // Each row's totals of each digit, and then a count of tiles for each sweep.
    let total_bytes = 4 * job.rows * width.bytes() * DIGITS;
    let counters = gpu.zeros(total_bytes + 4 * width.bytes())?;
    let statuses = gpu.alloc(2 * status_bytes)?;
    let (totals, first_statuses) = (gpu.address(&counters)?, gpu.address(&statuses)?);
    let statuses_of = |pass: u32| first_statuses + u64::from(pass % 2) * status_bytes as u64;

    let even_share = (job.rows * job.len).div_ceil(4 * gpu.hardware.multiprocessors);
    let per_block = even_share.next_multiple_of(8192).min(1 << 17);
    let grid = Grid::new(job.rows * job.len.div_ceil(per_block), HISTOGRAM_THREADS);
    let counting = RadixArguments {
        pass: input.to(Place::default()),
        len: job.len as u64,
        row_tiles: row_tiles as u64,
        tiles: tiles as u64,
        totals,
        per_block: per_block as u64,
        byte: 0,
        tiles_taken: 0,
        statuses: 0,
        next_statuses: statuses_of(0),
    };
    let in_pairs = |reads: bool, writes: bool| {
        kernel.clone().with("READS_PAIRS", reads).with("WRITES_PAIRS", writes)
    };
    // SAFETY: the caller vouches for the keys, and the totals and statuses were sized just above.
    unsafe { gpu.launch(&in_pairs(false, false).entry("histogram"), grid, None, &counting) }?;

    // The passes write to the output and to spare memory in turn, and the last to the output.
    // In the spare memory of a long sort, a 32-bit key stands beside its payload, which makes for longer runs.
    // On an H100, `sort-pairs/2^28` then takes 7.35 ms, not 7.66.
    let count = job.rows * job.len;
    let has_pairs =
        width == Width::Word && block.item_bytes == 8 && count >= gpu.hardware.paired_sort;
    let key_bytes = (count * width.bytes()).next_multiple_of(256);
    let bytes = key_bytes + count * (block.item_bytes as usize - width.bytes());
    let spare = (job.key_bytes > 1).then(|| gpu.alloc(bytes)).transpose()?;
    let keys = gpu.address_or_null(spare.as_ref())?;
    let has_values = output.values != 0 && !has_pairs;
    let values = if has_values { keys + key_bytes as u64 } else { 0 };
    let mut from = input;
    for byte in 0..job.key_bytes {
        let is_to_output = (job.key_bytes - byte) % 2 == 1;
        let to = if is_to_output { output } else { Place { keys, values } };
        let kernel = in_pairs(has_pairs && is_to_output && byte > 0, has_pairs && !is_to_output);
        let arguments = RadixArguments {
            pass: from.to(to),
            byte: byte.into(),
            tiles_taken: totals + (total_bytes + 4 * byte as usize) as u64,
            statuses: statuses_of(byte),
            next_statuses: statuses_of(byte + 1),
            ..counting
        };
        // SAFETY: all places hold the rows, the totals count these very keys, so each lands inside its row,
        // and the grid has the shared memory of the kernel's `Shared`.
        unsafe { gpu.launch(&kernel, block.grid(tiles), None, &arguments) }?;
        from = to;
    }
    Ok(())
}
