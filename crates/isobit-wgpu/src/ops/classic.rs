//! Dispatches of the classic kernels.

use isobit_core::job::{Find, Ladder, Reduce, Sort, Sorted};
use isobit_core::{Backend, Buffer, Error, Result, Width};
use isobit_gpu::Kernel;
use isobit_gpu::index::{Piece, THREADS, pieces, search_work, searching};
use isobit_gpu::order::{HEAP_TILE, heap_passes, ordering, passes};
use isobit_gpu::source::reading;

use crate::WgpuBackend;
use crate::ops::order::buffers_of;
use crate::runtime::launch::{Launch, pattern_words};
use crate::runtime::pace::BYTE_WORK;

/// The most rounds of one thread's loops: lavapipe ends them after 65,535, with no error.
const LOOP_ROUNDS: usize = 1 << 15;

pub fn ladder(gpu: &WgpuBackend, job: &Ladder<'_>) -> Result<Buffer> {
    let most = gpu.limits.max_compute_invocations_per_workgroup;
    Error::limit(
        "the block size",
        job.threads as usize,
        most.into(),
        "use a smaller power of two",
    )?;
    let totals = gpu.alloc(4 * job.blocks)?;
    let kernel = Kernel::new("classic/ladder", "ladder")
        .with("THREADS", job.threads)
        .with("RUNG", job.kernel.number());
    // Blocks past the input's end only write a total of 0, whatever the stride.
    let stride = job.blocks.min(job.len.div_ceil(2 * job.threads as usize));
    let piece = LOOP_ROUNDS * stride * 2 * job.threads as usize;
    for first in (0..job.len).step_by(piece) {
        let args = [first, job.len.min(first + piece), stride].map(|n| n as u32);
        // However few the threads, a round takes as long as if thousands ran it.
        let words = piece.min(job.len - first);
        let rounds = words.div_ceil(stride * job.threads as usize);
        Launch::new(&kernel, &[&args], &[Some(job.words), Some(&totals)])
            .costing(words.max(rounds << 12), 4 * BYTE_WORK)
            .run(gpu, job.blocks)?;
    }
    Ok(totals)
}

pub fn tree(gpu: &WgpuBackend, job: &Reduce<'_>) -> Result<Buffer> {
    let kernel = reading("classic/tree", "pair_up", job.source).with("THREADS", THREADS);
    let kernel = kernel.with("OUT_BYTES", job.width.bytes() as u32).finishing(job.finish);
    let halved = |len: usize| len.div_ceil(2 * THREADS as usize);
    let (bound, out, mut len) =
        (gpu.bind(job.source)?, gpu.alloc(job.width.bytes())?, job.axis.len);
    // Two buffers of pairs serve every level.
    let (mut from, mut to) = (gpu.alloc(8 * len)?, gpu.alloc(8 * halved(len))?);
    let run = |entry, len: usize, from: Option<&Buffer>, to: &Buffer, groups| {
        Launch::new(&kernel.entry(entry), &[&[len as u32]], &[from, Some(to), Some(&out)])
            .reading(&bound)
            .run(gpu, groups)
    };
    run("pair_up", len, None, &from, len.div_ceil(THREADS as usize))?;
    loop {
        run("halve", len, Some(&from), &to, halved(len))?;
        (from, to, len) = (to, from, halved(len));
        if len == 1 {
            return Ok(out);
        }
    }
}

pub fn heap(gpu: &WgpuBackend, job: &Sort<'_>) -> Result<Sorted> {
    const THREADS: u32 = 64;
    /// One thread sifts each key, while the rest of its workgroup idles.
    const KEY_WORK: usize = 256 * THREADS as usize;
    let kernel = ordering("classic/heap", "heap_tiles", job, Width::Word)
        .with("THREADS", THREADS)
        .with("TILE", HEAP_TILE as u32);
    passes(gpu, job, Width::Word, heap_passes(job), |pass| {
        let (entry, groups) = match pass.number {
            0 => ("heap_tiles", job.rows * job.len.div_ceil(HEAP_TILE)),
            _ => ("merge_runs", (job.rows * job.len).div_ceil(THREADS as usize)),
        };
        let args = [job.rows, job.len, HEAP_TILE << pass.number >> 1].map(|n| n as u32);
        Launch::new(&kernel.entry(entry), &[&args], &buffers_of(&pass))
            .costing(job.rows * job.len, KEY_WORK)
            .run(gpu, groups)
    })
}

/// Copies `words` words, from byte `first` of `text` on, into the rows of `texture`.
fn fill(
    encoder: &mut wgpu::CommandEncoder,
    texture: &wgpu::Texture,
    text: &wgpu::Buffer,
    first: usize,
    words: u32,
) {
    let width = texture.width();
    for (y, width, height) in [(0, width, words / width), (words / width, words % width, 1)] {
        if width * height > 0 {
            let offset = first as u64 + 4 * u64::from(y * texture.width());
            let layout = wgpu::TexelCopyBufferLayout {
                offset,
                bytes_per_row: Some(4 * texture.width()),
                rows_per_image: None,
            };
            let to = wgpu::TexelCopyTextureInfo {
                origin: wgpu::Origin3d { x: 0, y, z: 0 },
                ..texture.as_image_copy()
            };
            let size = wgpu::Extent3d { width, height, depth_or_array_layers: 1 };
            encoder.copy_buffer_to_texture(
                wgpu::TexelCopyBufferInfo { buffer: text, layout },
                to,
                size,
            );
        }
    }
}

pub fn texture(gpu: &WgpuBackend, job: &Find<'_>, run: usize) -> Result<Buffer> {
    let side = 1 << gpu.limits.max_texture_dimension_2d.min(4096).ilog2();
    let height = side.min(job.len.div_ceil(4 * side as usize) as u32);
    let descriptor = wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: side, height, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::Rgba8Uint,
        usage: wgpu::TextureUsages::TEXTURE_BINDING | wgpu::TextureUsages::COPY_DST,
        view_formats: &[],
        texture_binding_view_dimension: None,
    };
    let (texture, view) = gpu.queue.guarded(4 * (side * height) as usize, || {
        let texture = gpu.queue.device.create_texture(&descriptor);
        (texture.clone(), texture.create_view(&Default::default()))
    })?;
    let marks = gpu.alloc(4 * job.len.div_ceil(32))?;
    let (text, raw_marks) = (gpu.raw(job.text)?, gpu.raw(&marks)?);
    gpu.queue.flush(|encoder| encoder.clear_buffer(raw_marks, 0, None))?;
    let (kernel, pattern) =
        (searching("classic/texture", "texture_scan"), pattern_words(job.pattern));
    let (kernel, run) =
        (kernel.with("WIDTH", side), run.min(LOOP_ROUNDS / (job.pattern.len() + 1) / 4 * 4));
    for Piece { first, len, starts } in pieces(job.len, (side * side) as usize) {
        gpu.queue.flush(|encoder| fill(encoder, &texture, text, first, len.div_ceil(4) as u32))?;
        let args = [first, len, starts, run].map(|n| n as u32);
        let groups = starts.div_ceil(run * THREADS as usize);
        Launch {
            texture: Some(&view),
            ..Launch::new(&kernel, &[&pattern, &args], &[Some(&marks)])
        }
        .costing(starts, search_work(job))
        .run(gpu, groups)?;
    }
    Ok(marks)
}
