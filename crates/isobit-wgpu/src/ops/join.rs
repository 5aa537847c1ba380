//! Dispatches of join.wgsl.

use isobit_core::job::Join;
use isobit_core::{Backend, Buffer, Result};
use isobit_gpu::Kernel;
use isobit_gpu::index::unit_of;

use crate::WgpuBackend;
use crate::runtime::launch::Launch;

const THREADS: u32 = 256;
/// The parts that the two shaders bind, where the adapter has the bindings.
const FEW: usize = 4;
const MANY: usize = 24;

/// [`Backend::join`]. It declines where single bytes would have to be stored.
pub fn join(gpu: &WgpuBackend, job: &Join<'_>) -> Result<Option<Buffer>> {
    let (unit, bytes) = (unit_of(job), job.width.bytes());
    if unit * bytes < 4 {
        return Ok(None);
    }
    let out = gpu.alloc(job.rows * job.cols * bytes)?;
    let items = if unit * bytes == 16 { 2 } else { 4 };
    let bound = if job.parts.len() <= FEW { FEW } else { MANY.min(gpu.source_bindings()) };
    let kernel = Kernel::new("map/join", "join_parts")
        .with("THREADS", THREADS)
        .with("ITEMS", items)
        .with("UNIT_BYTES", (unit * bytes) as u32)
        .with("PARTS", bound as u32);
    let mut left = 0;
    for group in job.parts.chunks(bound) {
        let (mut args, mut buffers, mut cols) = (vec![0; 4], vec![Some(&out)], 0);
        for part in group {
            let row_stride = part.row_stride / unit as isize;
            args.extend([
                (part.offset / unit) as u32,
                row_stride as u32,
                part.col_stride as u32,
                cols as u32,
            ]);
            buffers.push(Some(part.buffer));
            cols += part.cols / unit;
        }
        args[..4]
            .copy_from_slice(&[job.rows, cols, left, job.cols / unit].map(|count| count as u32));
        args.resize(4 * (1 + bound), u32::MAX);
        buffers.resize(1 + bound, None);
        let groups = (job.rows * cols).div_ceil((THREADS * items) as usize);
        Launch::new(&kernel, &[&args], &buffers).run(gpu, groups)?;
        left += cols;
    }
    Ok(Some(out))
}
