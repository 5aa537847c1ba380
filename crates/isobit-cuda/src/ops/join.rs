//! Launches of join.cu.

use isobit_core::job::Join;
use isobit_core::{Backend, Buffer, Result};
use isobit_gpu::Kernel;
use isobit_gpu::index::unit_of;

use crate::CudaBackend;
use crate::codegen::arguments::{Address, arguments};
use crate::runtime::launch::Grid;

const THREADS: u32 = 256;

/// The `Part` of join.cu.
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct PartArgument {
    data: Address,
    row_stride: i64,
    col_stride: i64,
    start: u64,
}

arguments! {
    struct FewArguments { out: Address, out_cols: u64, count: u64, rows: u64, cols: u64, parts: [PartArgument; FEW] }
}

arguments! {
    struct ManyArguments { out: Address, out_cols: u64, count: u64, rows: u64, cols: u64, parts: [PartArgument; MANY] }
}

/// The parts that the two kernels take: powers of two. The second fills half of the room for arguments.
const FEW: usize = 4;
const MANY: usize = 64;

pub fn join(gpu: &CudaBackend, job: &Join<'_>) -> Result<Buffer> {
    let (bytes, unit) = (job.width.bytes(), unit_of(job));
    let result = gpu.alloc(job.rows * job.cols * bytes)?;
    let (mut out, out_cols) = (gpu.address(&result)?, (job.cols / unit) as u64);
    let items: u32 = if unit * bytes >= 8 { 4 } else { 8 };
    for group in job.parts.chunks(MANY) {
        let (mut parts, mut cols) = ([PartArgument::default(); MANY], 0);
        for (argument, part) in parts.iter_mut().zip(group) {
            *argument = PartArgument {
                data: gpu.address(part.buffer)? + (part.offset * bytes) as u64,
                row_stride: part.row_stride as i64 / unit as i64,
                col_stride: part.col_stride as i64,
                start: cols,
            };
            cols += (part.cols / unit) as u64;
        }
        let (count, rows) = (group.len() as u64, job.rows as u64);
        let kernel = Kernel::new("map/join", "join_parts")
            .with("THREADS", THREADS)
            .with("ITEMS", items)
            .with("UNIT_BYTES", (unit * bytes) as u32)
            .with("MOST_PARTS", if group.len() <= FEW { FEW } else { MANY } as u32);
        let grid = Grid::covering((job.rows * cols as usize).div_ceil(items as usize), THREADS);
        // SAFETY: the parts are checked and are whole units, and their columns lie inside the result's.
        unsafe {
            if group.len() <= FEW {
                let parts = std::array::from_fn(|i| parts[i]);
                gpu.launch(
                    &kernel,
                    grid,
                    None,
                    &FewArguments { out, out_cols, count, rows, cols, parts },
                )
            } else {
                gpu.launch(
                    &kernel,
                    grid,
                    None,
                    &ManyArguments { out, out_cols, count, rows, cols, parts },
                )
            }
        }?;
        out += cols * (unit * bytes) as u64;
    }
    Ok(result)
}
