//! Dispatches of map.wgsl, rows.wgsl, tiles.wgsl, transpose.wgsl and scatter.wgsl.

use isobit_core::job::{Axis, MapRows, Scatter, Update};
use isobit_core::{Backend, Buffer, Result, Source, Width};
use isobit_gpu::Kernel;
use isobit_gpu::index::scattering;
use isobit_gpu::outputs::{RowCapacity, RowPlan};
use isobit_gpu::source::{Transpose, reading};
use isobit_gpu::tiles::Tiles;

use crate::WgpuBackend;
use crate::runtime::launch::Launch;

const THREADS: u32 = 256;
/// The workgroup memory of a tile of tiles.wgsl. With twice as much, `add-transposed/8192` takes 40% longer on an H200.
const TILE_WORDS: usize = 2048;
const ROW_CAPACITY: RowCapacity = RowCapacity {
    threads: THREADS as usize,
    usual_items: 24,
    most_items: 32,
    fits_tiny_rows: false,
};

pub fn map(gpu: &WgpuBackend, source: &Source<'_>, width: Width) -> Result<Buffer> {
    // transpose.wgsl moves whole words.
    if let Some(transpose) = Transpose::of(source, width).filter(|_| width != Width::Byte) {
        return self::transpose(gpu, &transpose, width);
    }
    if let Some(tiles) = Tiles::of(source) {
        return tiles.run(gpu, source, width.into(), TILE_WORDS);
    }
    let out = gpu.alloc(source.len() * width.bytes())?;
    store(gpu, source, width, &out, false)?;
    Ok(out)
}

pub fn update(gpu: &WgpuBackend, job: &Update<'_>, target: &mut Buffer) -> Result<()> {
    target.must_hold(job.source.len(), job.width.bytes())?;
    store(gpu, job.source, job.width, target, true)
}

/// Stores the elements in `out`, which has room for them. With `in_place`, it is also input 0.
fn store(
    gpu: &WgpuBackend,
    source: &Source<'_>,
    width: Width,
    out: &Buffer,
    in_place: bool,
) -> Result<()> {
    let kernel = reading("map/map", "map", source)
        .with("THREADS", THREADS)
        .with("IN_PLACE", in_place)
        .with("OUT_BYTES", width.bytes() as u32);
    let groups = source.len().div_ceil(4 * THREADS as usize);
    Launch::new(&kernel, &[], &[Some(out)]).reading(&gpu.bind(source)?).run(gpu, groups)
}

/// Whether `map_rows` has no room for such lines.
pub fn is_too_long_to_hold(axis: Axis) -> bool {
    RowPlan::of_shape(axis.len, axis.inner > 1, ROW_CAPACITY).is_none()
}

/// Whether lines are so short and so many that preparing and rounding bins would be most of their sums' work.
pub fn sums_faster_than_bins(axis: Axis, width: Width) -> bool {
    let (fewest, longest) = match (width, axis.inner) {
        (Width::Pair, 1) => (256, 8192),
        (Width::Pair, _) => (1024, 1024),
        (_, 1) => (4096, 4096),
        _ => (4096, 384),
    };
    axis.lines() >= fewest && axis.len <= longest
}

pub fn map_rows(gpu: &WgpuBackend, job: &MapRows<'_>) -> Result<Option<Vec<Buffer>>> {
    let run = |plan: RowPlan| plan.run(gpu, job, |kernel| kernel.with("SUBGROUPS", gpu.warps));
    RowPlan::new(job, ROW_CAPACITY).map(run).transpose()
}

fn transpose(gpu: &WgpuBackend, job: &Transpose<'_>, width: Width) -> Result<Buffer> {
    let out = gpu.alloc(job.shape.iter().product::<usize>() * width.bytes())?;
    let side: u32 = if width == Width::Word { 64 } else { 32 };
    let kernel =
        Kernel::new("map/transpose", "transpose").with("THREADS", THREADS).with("SIDE", side);
    let kernel = kernel.with("OUT_BYTES", width.bytes() as u32);
    let args = [
        job.offset as u32,
        job.shape[1] as u32,
        job.shape[2] as u32,
        job.batch_stride as u32,
        job.col_stride as u32,
    ];
    Launch::new(&kernel, &[&args], &[Some(job.buffer), Some(&out)])
        .run(gpu, job.tiles(side as usize))?;
    Ok(out)
}

pub fn scatter(gpu: &WgpuBackend, job: &Scatter<'_>, target: &mut Buffer) -> Result<()> {
    let len = target.bytes() / job.width.bytes();
    let (kernel, per_group) = scattering(reading("map/scatter", "scatter", job.source), job, len);
    let groups = job.source.len().div_ceil(per_group);
    Launch::new(&kernel, &[&[len as u32, per_group as u32]], &[Some(target)])
        .reading(&gpu.bind(job.source)?)
        .run(gpu, groups)
}
