//! Dispatches of sort.wgsl and sort_tiles.wgsl.

use isobit_core::job::{Payload, Sort, Sorted};
use isobit_core::{Backend, Buffer, Result, Width};
use isobit_gpu::Kernel;
use isobit_gpu::order::{Pass, ordering, passes, sort_rows};

use crate::WgpuBackend;
use crate::ops::single_pass::{TICKET_WORDS, looking_back, zeros};
use crate::runtime::launch::Launch;

const DIGITS: usize = 256;
/// The most words of keys that a thread holds.
const MOST_WORDS: u32 = 32;
/// A row with this many keys fills a GPU with the largest tiles.
const MANY_KEYS: usize = 1 << 22;
/// The workgroups of `histogram` that fill a GPU.
const HISTOGRAM_GROUPS: usize = 1024;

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

/// The shape of tile.wgsl's tile.
#[derive(Clone, Copy)]
struct Tile {
    threads: u32,
    items: u32,
}

impl Tile {
    /// The largest of 256 threads that fits workgroup memory whole. It has as many bytes whatever its keys.
    fn largest_whole(gpu: &WgpuBackend, width: Width) -> Self {
        let roomy = gpu.limits.max_compute_workgroup_storage_size >= 48 << 10;
        let words: u32 = match (roomy, gpu.warps) {
            (true, true) => MOST_WORDS,
            (false, false) => 10,
            // A software adapter takes seconds to compile a long kernel.
            _ if gpu.is_software() => 10,
            _ => 24,
        };
        Self { threads: 256, items: words / width.words() as u32 }
    }

    /// The largest that suits a sweep, through whose workgroup memory it passes in two halves.
    fn largest_swept(gpu: &WgpuBackend, job: &Sort<'_>, width: Width) -> Self {
        let whole = Self::largest_whole(gpu, width);
        let most = MOST_WORDS / width.words() as u32;
        // On an H200, 512 threads take `sort-pairs/2^28` from 13.6 ms to 10.3, and `sort/2^28` from 7.3 to 7.5.
        let moves_more = width == Width::Pair || !matches!(job.payload, Payload::None);
        let is_wide = whole.items == most && moves_more && job.len >= MANY_KEYS;
        let items = if gpu.is_software() { whole.items & !1 } else { most.min(2 * whole.items) };
        Self { threads: if is_wide { 512 } else { 256 }, items }
    }

    fn len(self) -> usize {
        (self.threads * self.items) as usize
    }

    /// The tile that shares out a row evenly among as many. Its steps keep the number of kernels small.
    fn fitted(self, row_len: usize) -> Self {
        let items = row_len.div_ceil(row_len.div_ceil(self.len()) * self.threads as usize);
        Self { items: self.items.min(items.next_multiple_of(4) as u32), ..self }
    }

    fn configure(self, gpu: &WgpuBackend, kernel: Kernel) -> Kernel {
        kernel.with("THREADS", self.threads).with("ITEMS", self.items).with("SUBGROUPS", gpu.warps)
    }
}

/// Sorts rows of any length, whose keys have `width`.
pub fn radix_sort(gpu: &WgpuBackend, job: &Sort<'_>, width: Width) -> Result<Sorted> {
    let whole = Tile::largest_whole(gpu, width);
    if job.len <= whole.len() {
        return sort_tiles(gpu, job, width, whole.fitted(job.len));
    }
    sweep_tiles(gpu, job, width, Tile::largest_swept(gpu, job, width).fitted(job.len))
}

fn sort_tiles(gpu: &WgpuBackend, job: &Sort<'_>, width: Width, tile: Tile) -> Result<Sorted> {
    /// The most instructions that a pass runs for each key.
    const KEY_WORK: usize = 256;
    let kernel = tile.configure(gpu, ordering("order/sort_tiles", "sort_tiles", job, width));
    passes(gpu, job, width, 1, |pass| {
        Launch::new(&kernel, &[&[job.len as u32, job.key_bytes]], &buffers_of(&pass))
            .costing(job.rows * tile.len(), job.key_bytes as usize * KEY_WORK)
            .run(gpu, job.rows)
    })
}

fn sweep_tiles(gpu: &WgpuBackend, job: &Sort<'_>, width: Width, tile: Tile) -> Result<Sorted> {
    // All digits are counted in one read, unless rows are so short that the counts would take much memory.
    let counted = if job.rows == 1 || job.len >= 64 * DIGITS { width.bytes() } else { 1 };
    let kernel = ordering("order/sort", "sweep", job, width).with("COUNTED", counted as u32);
    let kernel = looking_back(gpu, kernel);
    let histogram = kernel.entry("histogram").with("THREADS", 256u32);
    let sweep = tile.configure(gpu, kernel);

    let tiles = job.len.div_ceil(tile.len());
    let span = job.len.div_ceil(HISTOGRAM_GROUPS.div_ceil(job.rows)).next_multiple_of(4096);
    let status_words = TICKET_WORDS + job.rows * (tiles - 1) * DIGITS;
    let statuses = gpu.alloc(4 * status_words)?;
    let mut totals = None;
    passes(gpu, job, width, job.key_bytes, |pass| {
        let counts_now = (pass.number as usize).is_multiple_of(counted);
        if counts_now {
            // The last counts are let go of first.
            totals = None;
            totals = Some(zeros(gpu, 4 * job.rows * counted * DIGITS)?);
        }
        let buffers = [&buffers_of(&pass)[..], &[totals.as_ref(), Some(&statuses)]].concat();
        let run = |kernel: &Kernel, span: usize| {
            let spans = job.len.div_ceil(span);
            let cleared = status_words.div_ceil(job.rows * spans);
            let indexed = pass.values.is_none().into();
            let args = [job.len, span, spans, pass.number as usize, indexed, cleared, status_words];
            Launch::new(kernel, &[&args.map(|n| n as u32)], &buffers).run(gpu, job.rows * spans)
        };
        if counts_now {
            run(&histogram, span)?;
        }
        run(&sweep, tile.len())
    })
}
