//! Launches of map.cu, many.cu, rows.cu, tiles.cu, transpose.cu and scatter.cu.

use isobit_core::job::{MapMany, MapRows, Scatter, Update};
use isobit_core::{Backend, Buffer, Result, Size, Source, Width};
use isobit_gpu::Kernel;
use isobit_gpu::emit::{self, Machine};
use isobit_gpu::index::{SCATTER_THREADS, scattering};
use isobit_gpu::outputs::{self, RowCapacity, RowPlan};
use isobit_gpu::source::Transpose;
use isobit_gpu::tiles::Tiles;

use crate::CudaBackend;
use crate::codegen::arguments::{Address, arguments};
use crate::runtime::launch::{Grid, LAUNCHED_EARLY};

/// The shared memory of a tile of tiles.cu.
const TILE_WORDS: usize = 4096;
/// The instructions of an element that take as long as waiting for memory.
const LONG_WORK: usize = 200;

arguments! {
    struct MapArguments { out: Address }
}

arguments! {
    struct TransposeArguments {
        input: Address,
        out: Address,
        rows: u64,
        cols: u64,
        batch_stride: i64,
        col_stride: i64,
    }
}

arguments! {
    struct ScatterArguments { target: Address, target_len: u64, per_block: u64 }
}

pub fn map(gpu: &CudaBackend, source: &Source<'_>, width: Width) -> Result<Buffer> {
    if let Some(transpose) = Transpose::of(source, width) {
        return self::transpose(gpu, &transpose, width);
    }
    if let Some(tiles) = Tiles::of(source) {
        return tiles.run(gpu, source, width.into(), TILE_WORDS);
    }
    let out = gpu.alloc(source.len() * width.bytes())?;
    store(gpu, source, width, &out, false)?;
    Ok(out)
}

pub fn map_many(gpu: &CudaBackend, job: &MapMany<'_>) -> Result<Vec<Buffer>> {
    match Tiles::of_halves(job) {
        Some(tiles) => Ok(vec![tiles.run(gpu, job.source, Size::Half, TILE_WORDS)?]),
        None => outputs::map_many(gpu, job),
    }
}

pub fn update(gpu: &CudaBackend, job: &Update<'_>, target: &mut Buffer) -> Result<()> {
    target.must_hold(job.source.len(), job.width.bytes())?;
    store(gpu, job.source, job.width, target, true)
}

/// The groups of four elements that a thread of a map takes. More of them keep more loads in flight, but a
/// thread computes them one after another.
fn quads_of(source: &Source<'_>, width: Width) -> u32 {
    let program = source.program();
    if program.inputs().len() > 4
        || !program.tables().is_empty()
        || emit::work(program, Machine::Cuda) > LONG_WORK
    {
        return 1;
    }
    let is_bytes =
        width == Width::Byte && program.inputs().iter().all(|&input| input == Some(Width::Byte));
    if is_bytes { 4 } else { 2 }
}

/// Stores the elements in `out`, which has room for them. With `in_place`, it is also input 0.
fn store(
    gpu: &CudaBackend,
    source: &Source<'_>,
    width: Width,
    out: &Buffer,
    in_place: bool,
) -> Result<()> {
    // `add/8192` so runs at the speed of a copy on an H100.
    let threads: u32 = 256;
    let quads = quads_of(source, width);
    let bound = gpu.bind_to(Kernel::new("map/map", "map"), source, in_place.then_some(out))?;
    let kernel = bound
        .kernel()
        .with("THREADS", threads)
        .with("QUADS", quads)
        .with("IN_PLACE", in_place)
        .with(LAUNCHED_EARLY, true)
        .with("OUT_BYTES", width.bytes() as u32);
    let grid = Grid::covering(source.len().div_ceil(4 * quads as usize), threads);
    let arguments = MapArguments { out: gpu.address(out)? };
    // SAFETY: the source is checked, and `out` has room for each of its elements.
    unsafe { gpu.launch(&kernel, grid, Some(&bound), &arguments) }
}

pub fn map_rows(gpu: &CudaBackend, job: &MapRows<'_>) -> Result<Option<Vec<Buffer>>> {
    // On an H100, `softmax/2^19x128` takes 0.22 ms so, 0.25 with 8 items and 0.27 with 32.
    let capacity =
        RowCapacity { threads: 1024, usual_items: 24, most_items: 24, fits_tiny_rows: true };
    RowPlan::new(job, capacity)
        .map(|plan| plan.run(gpu, job, |kernel| kernel.with("FAST_F64", gpu.hardware.fast_f64)))
        .transpose()
}

fn transpose(gpu: &CudaBackend, job: &Transpose<'_>, width: Width) -> Result<Buffer> {
    let out = gpu.alloc(job.shape.iter().product::<usize>() * width.bytes())?;
    let [threads, side]: [u32; 2] = [256, 64];
    let kernel =
        Kernel::new("map/transpose", "transpose").with("THREADS", threads).with("SIDE", side);
    let kernel = kernel.with("OUT_BYTES", width.bytes() as u32);
    let arguments = TransposeArguments {
        input: gpu.address(job.buffer)? + (job.offset * width.bytes()) as u64,
        out: gpu.address(&out)?,
        rows: job.shape[1] as u64,
        cols: job.shape[2] as u64,
        batch_stride: job.batch_stride as i64,
        col_stride: job.col_stride as i64,
    };
    let grid = Grid::new(job.tiles(side as usize), threads);
    // SAFETY: the shape and strides are those of a checked source, and `out` has its length.
    unsafe { gpu.launch(&kernel, grid, None, &arguments) }?;
    Ok(out)
}

pub fn scatter(gpu: &CudaBackend, job: &Scatter<'_>, target: &mut Buffer) -> Result<()> {
    let len = target.bytes() / job.width.bytes();
    let bound = gpu.bind("map/scatter", "scatter", job.source)?;
    let (kernel, per_block) = scattering(bound.kernel(), job, len);
    let grid = Grid::new(job.source.len().div_ceil(per_block), SCATTER_THREADS);
    let arguments = ScatterArguments {
        target: gpu.address(target)?,
        target_len: len as u64,
        per_block: per_block as u64,
    };
    // SAFETY: the source is checked, and the kernel skips positions from `len` on.
    unsafe { gpu.launch(&kernel, grid, Some(&bound), &arguments) }
}
