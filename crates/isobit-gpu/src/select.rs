//! The launches of a radix selection.

use isobit_core::job::Select;
use isobit_core::{Buffer, Result};

use crate::Kernel;
use crate::launcher::{Argument, Launch, Launcher, zeros};

const THREADS: usize = 256;
/// Shorter rows are sorted sooner than their counters are cleared and summed.
const SHORTEST: usize = 513;
/// From this length on, a digit has 11 bits and not 8.
const LONG_ROW: usize = 1 << 15;
/// The least and the most keys of a row that one block counts, and the blocks that fill a device.
const SPANS: [usize; 2] = [1 << 14, 1 << 17];
const BLOCKS: usize = 1024;

/// [`Backend::select`](isobit_core::Backend::select).
pub fn run(gpu: &impl Launcher, job: &Select<'_>) -> Result<Option<Buffer>> {
    if job.len < SHORTEST {
        return Ok(None);
    }
    let digit_bits: u32 = if job.len >= LONG_ROW { 11 } else { 8 };
    let passes = job.key_bits.div_ceil(digit_bits) as usize;
    let span = (job.source.len() / BLOCKS).clamp(SPANS[0], SPANS[1]);
    let parts = (job.len / span).max(1);
    // A row that several blocks share has two sets of counters for each pass, and then a flag.
    let row_words = (passes << (digit_bits + 1)) + 1;
    let counts = (parts > 1).then(|| zeros(gpu, job.rows * row_words)).transpose()?;
    let out = gpu.alloc(8 * Select::PAIRS * job.rows)?;

    let launch = |known: usize, parts: usize| {
        let kernel = Kernel::new("order/select", "select_keys")
            .with("THREADS", THREADS as u32)
            .with("KEY_BITS", job.key_bits)
            .with("DIGIT_BITS", digit_bits);
        let launch = Launch {
            kernel,
            source: Some(job.source),
            arguments: &[
                ("len", Argument::Number(job.len)),
                ("place", Argument::Number(job.place)),
                ("parts", Argument::Number(parts)),
                ("span", Argument::Number(job.len.div_ceil(parts))),
                ("known", Argument::Number(known)),
                ("counts", Argument::Buffer(counts.as_ref())),
                ("out", Argument::Buffer(Some(&out))),
            ],
            blocks: job.rows * parts,
            work: None,
        };
        // SAFETY: the parts cover the source, `out` has the pairs of each row, and there are counts wherever a pass
        // is known or a row has several parts.
        unsafe { gpu.queue(launch) }
    };
    let shared_passes = if parts > 1 { passes } else { 0 };
    for pass in 0..shared_passes {
        launch(pass, parts)?;
    }
    launch(shared_passes, 1)?;
    Ok(Some(out))
}
