//! The launches of a scatter, and the pieces of a texture scan.

use isobit_core::job::{Combine, MAX_PATTERN, Scatter};

use crate::Kernel;

/// Threads in a block of a scatter.
pub const SCATTER_THREADS: u32 = 256;
/// A block adds to this many counters in its own memory.
const PRIVATE_COUNTERS: u32 = 4096;

/// Gives `kernel` the constants for a target of `len` elements. Also returns how many elements of
/// the source a block takes.
pub fn scattering(kernel: Kernel, job: &Scatter<'_>, len: usize) -> (Kernel, usize) {
    let private = job.combine == Combine::Add && len <= PRIVATE_COUNTERS as usize;
    let kernel = kernel
        .with("THREADS", SCATTER_THREADS)
        .with("COMBINE", job.combine as u32)
        .with("OUT_BYTES", job.width.bytes() as u32)
        .with("PRIVATE", if private { PRIVATE_COUNTERS } else { 0 });
    (kernel, SCATTER_THREADS as usize * if private { 128 } else { 8 })
}

/// The part of a text that one texture holds.
pub struct Piece {
    /// Its offset.
    pub first: usize,
    /// Its bytes.
    pub len: usize,
    /// How many of them a match may start at.
    pub starts: usize,
}

/// Cuts a text into pieces of up to `texels` words. They overlap by the longest pattern, which is
/// also a multiple of a texture's alignment.
pub fn pieces(len: usize, texels: usize) -> impl Iterator<Item = Piece> {
    let step = 4 * texels - MAX_PATTERN;
    (0..len).step_by(step).map(move |first| {
        let left = len - first;
        Piece { first, len: left.min(4 * texels), starts: left.min(step) }
    })
}
