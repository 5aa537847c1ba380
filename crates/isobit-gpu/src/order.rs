//! What every sorting kernel needs, and the launch that sorts short rows.

use isobit_core::job::{Payload, Sort, Sorted};
use isobit_core::{Backend, Buffer, Result, Width};

use crate::Kernel;
use crate::enums::PayloadKind;
use crate::launcher::{Argument, Launch, Launcher};

/// Keys in a tile of the classic heap sort.
pub const HEAP_TILE: usize = 512;

/// An entry point that orders keys of `width` as `job` asks.
pub fn ordering(file: &'static str, entry: &'static str, job: &Sort<'_>, width: Width) -> Kernel {
    let payload = PayloadKind::of(&job.payload) as u32;
    let kernel = Kernel::new(file, entry).with("ORDER", job.order as u32);
    kernel
        .with("DESCENDING", job.descending)
        .with("PAYLOAD", payload)
        .with("KEY_BYTES", width.bytes() as u32)
}

/// Room for a job's keys and payload.
pub fn room(backend: &dyn Backend, job: &Sort<'_>, width: Width) -> Result<Sorted> {
    let words = || backend.alloc(4 * job.rows * job.len);
    let payload = (!matches!(job.payload, Payload::None)).then(words).transpose()?;
    Ok(Sorted { keys: backend.alloc(width.bytes() * job.rows * job.len)?, payload })
}

/// The keys and values that one pass reads, and those that it writes.
pub struct Pass<'a> {
    /// Counts from 0.
    pub number: u32,
    /// The keys read.
    pub keys: &'a Buffer,
    /// The values read. In the first pass, there are none for a payload of indices.
    pub values: Option<&'a Buffer>,
    /// What is written.
    pub out: &'a Sorted,
}

/// Runs `count` passes, at least one, from the job's input through two sets of buffers in turn.
pub fn passes(
    backend: &dyn Backend,
    job: &Sort<'_>,
    width: Width,
    count: u32,
    mut run: impl FnMut(Pass<'_>) -> Result<()>,
) -> Result<Sorted> {
    let values = if let Payload::Values(values) = job.payload { Some(values) } else { None };
    let mut done = room(backend, job, width)?;
    run(Pass { number: 0, keys: job.keys, values, out: &done })?;
    if count > 1 {
        let mut spare = room(backend, job, width)?;
        for number in 1..count {
            run(Pass { number, keys: &done.keys, values: done.payload.as_ref(), out: &spare })?;
            std::mem::swap(&mut done, &mut spare);
        }
    }
    Ok(done)
}

/// Sorts rows of up to [`Sort::MAX_ROW`] keys. Each is padded to a power of two, and a block takes as
/// many as fill that length.
pub fn sort_rows(gpu: &impl Launcher, job: &Sort<'_>, width: Width) -> Result<Sorted> {
    let padded = job.len.next_power_of_two();
    let kernel = ordering("order/sort_rows", "sort_rows", job, width)
        .with("THREADS", Sort::MAX_ROW as u32 / 8);
    passes(gpu, job, width, 1, |pass| {
        let launch = Launch {
            kernel: kernel.clone(),
            source: None,
            arguments: &[
                ("pass.keys", Argument::Buffer(Some(pass.keys))),
                ("pass.values", Argument::Buffer(pass.values)),
                ("pass.keys_out", Argument::Buffer(Some(&pass.out.keys))),
                ("pass.values_out", Argument::Buffer(pass.out.payload.as_ref())),
                ("rows", Argument::Number(job.rows)),
                ("len", Argument::Number(job.len)),
                ("log_width", Argument::Number(padded.ilog2() as usize)),
            ],
            blocks: job.rows.div_ceil(Sort::MAX_ROW / padded),
            work: None,
        };
        // SAFETY: all buffers hold `rows * len` elements, and a padded row fits a tile.
        unsafe { gpu.queue(launch) }
    })
}

/// The passes of the classic heap sort: one for the tiles, then one for each doubling of the runs.
pub fn heap_passes(job: &Sort<'_>) -> u32 {
    1 + job.len.div_ceil(HEAP_TILE).next_power_of_two().ilog2()
}
