//! Copies between host and device, through mapped buffers that are kept for reuse.

use std::sync::mpsc;

use isobit_core::{Backend, Buffer, Result};
use parking_lot::Mutex;
use rayon::prelude::*;
use wgpu::{BufferUsages as Usages, MapMode};

use crate::WgpuBackend;
use crate::runtime::memory::new_buffer;
use crate::runtime::queue::Queue;
use crate::runtime::serial;

/// A long transfer goes in chunks, which the host's threads copy in pieces.
const CHUNK: usize = 32 << 20;
const PIECE: usize = 2 << 20;
/// A transfer of up to this size needs no chunk.
const SMALL: usize = 256 << 10;

/// Staging buffers that no transfer is using.
#[derive(Default)]
pub struct Staging(Mutex<Vec<wgpu::Buffer>>);

impl Staging {
    fn take(&self, queue: &Queue, bytes: usize, usage: Usages) -> Result<wgpu::Buffer> {
        let kept = self
            .0
            .lock()
            .extract_if(.., |buffer| buffer.usage() == usage && buffer.size() == bytes as u64)
            .next();
        kept.map_or_else(|| queue.guarded(bytes, || new_buffer(&queue.device, bytes, usage)), Ok)
    }

    pub fn release(&self) {
        self.0.lock().clear();
    }

    pub fn bytes(&self) -> u64 {
        self.0.lock().iter().map(wgpu::Buffer::size).sum()
    }
}

/// Maps `buffer` once submission `after` has ended, or with `None` all have.
fn map(
    queue: &Queue,
    buffer: &wgpu::Buffer,
    mode: MapMode,
    len: u64,
    after: Option<wgpu::SubmissionIndex>,
) -> Result<()> {
    let (sender, mapped) = mpsc::channel();
    queue.guarded(0, || buffer.map_async(mode, ..len, move |result| drop(sender.send(result))))?;
    queue.wait(after)?;
    mapped
        .recv()
        .ok()
        .and_then(Result::ok)
        .ok_or_else(|| queue.fail("it was lost during a transfer"))
}

pub fn upload(gpu: &WgpuBackend, data: &[u8]) -> Result<Buffer> {
    let (buffer, queue) = (gpu.alloc(data.len())?, &gpu.queue);
    let raw = gpu.raw(&buffer)?;
    if data.len() <= SMALL {
        // A write lands before the next submission, which must not hold older uses of this memory.
        queue.catch_up()?;
        let words = [data, &[0; 4][..data.len().wrapping_neg() % 4]].concat();
        queue.guarded(data.len(), || queue.raw.write_buffer(raw, 0, &words))?;
        queue.flush(|_| ())?;
        return Ok(buffer);
    }
    // The host fills one writer while the device drains the other.
    let mut writers = Vec::new();
    for (index, chunk) in data.chunks(CHUNK).enumerate() {
        let (writer, used) = match index {
            0 | 1 => (gpu.staging.take(queue, CHUNK, Usages::MAP_WRITE | Usages::COPY_SRC)?, None),
            _ => writers.remove(0),
        };
        let len = chunk.len().next_multiple_of(4) as u64;
        map(queue, &writer, MapMode::Write, len, used)?;
        let mut view = writer.get_mapped_range_mut(..len).map_err(|error| queue.fail(error))?;
        let mut rest = view.slice(..);
        let pieces: Vec<_> = chunk
            .chunks(PIECE)
            .filter_map(|from| Some((rest.split_off(..from.len())?, from)))
            .collect();
        pieces.into_par_iter().for_each(|(mut to, from)| to.copy_from_slice(from));
        drop(view);
        queue.guarded(0, || writer.unmap())?;
        let copied = queue.flush(|encoder| {
            encoder.copy_buffer_to_buffer(&writer, 0, raw, (index * CHUNK) as u64, len)
        })?;
        writers.push((writer, Some(copied)));
    }
    gpu.staging.0.lock().extend(writers.into_iter().map(|writer| writer.0));
    Ok(buffer)
}

/// Passes `visit` the `len` bytes that `copy` writes to the start of a staging buffer, once they
/// have arrived and no work before them has been dropped. `len` is whole words, up to a chunk and one.
fn read_back(
    gpu: &WgpuBackend,
    len: u64,
    copy: impl FnOnce(&mut wgpu::CommandEncoder, &wgpu::Buffer),
    visit: impl FnOnce(&[u8]),
) -> Result<()> {
    let queue = &gpu.queue;
    let room = 4 + if len as usize <= 4 + SMALL { SMALL } else { CHUNK };
    let usage = Usages::MAP_READ | Usages::COPY_DST;
    let reader = gpu.staging.take(queue, room + serial::BYTES as usize, usage)?;
    let mut expected = None;
    let copied = queue.flush(|encoder| {
        copy(encoder, &reader);
        expected = queue.serial.as_ref().map(|serial| serial.copy_back(encoder, &reader, len));
    })?;
    map(queue, &reader, MapMode::Read, len + serial::BYTES, Some(copied))?;
    let view = reader.get_mapped_range(..len + serial::BYTES).map_err(|error| queue.fail(error))?;
    let (bytes, count) = view.split_at(len as usize);
    if expected.is_some_and(|expected| expected != count) {
        return Err(queue.fail("its driver dropped some work, perhaps for running too long"));
    }
    visit(bytes);
    drop(view);
    queue.guarded(0, || reader.unmap())?;
    queue.note_idle()?;
    gpu.staging.0.lock().push(reader);
    Ok(())
}

pub fn download(gpu: &WgpuBackend, buffer: &Buffer, offset: usize, out: &mut [u8]) -> Result<()> {
    buffer.must_hold(offset.saturating_add(out.len()), 1)?;
    let raw = gpu.raw(buffer)?;
    // Copies move whole words.
    let skip = offset % 4;
    for (index, chunk) in out.chunks_mut(CHUNK).enumerate() {
        let from = (offset - skip + index * CHUNK) as u64;
        let len = (skip + chunk.len()).next_multiple_of(4) as u64;
        read_back(
            gpu,
            len,
            |encoder, reader| encoder.copy_buffer_to_buffer(raw, from, reader, 0, len),
            |bytes| {
                let pieces = bytes[skip..skip + chunk.len()].par_chunks(PIECE);
                let pairs = chunk.par_chunks_mut(PIECE).zip(pieces);
                pairs.for_each(|(to, from)| to.copy_from_slice(from));
            },
        )?;
    }
    Ok(())
}

/// Waits for all queued work, and fails if any of it has been dropped.
pub fn synchronize(gpu: &WgpuBackend) -> Result<()> {
    match gpu.queue.serial {
        Some(_) => read_back(gpu, 0, |_, _| (), |_| ()),
        None => gpu.queue.synchronize(),
    }
}
