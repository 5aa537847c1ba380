//! The launches that fold segments, and those that add values at computed places.
//!
//! Both have threads add to *totals* in memory. A total is a long integer with a cell for each limb of 32 bits, and one
//! more cell of flags.

mod scatter;
mod segments;
mod small_sums;

use isobit_core::job::{Fold, GroupFold};
pub use scatter::scatter_sum;
pub use segments::reduce_segments;

use crate::Kernel;
use crate::fold::describe;

const THREADS: usize = 256;
const LIMB_BITS: usize = 32;
/// The most cells, and the most results, that a word numbers with room to spare.
const MOST_CELLS: usize = 1 << 31;

/// What a device offers.
#[derive(Clone, Copy)]
pub struct Capacity {
    /// The words in a cell of a total: 2 where there are atomics on 64 bits, and otherwise 1.
    pub cell_words: usize,
    /// Whether a short segment is first summed in `f64`s, by several threads.
    pub has_fast_f64: bool,
    /// Whether several threads can take the rows for which a long segment has one total.
    pub splits_spans: bool,
    /// Whether a block's shared memory keeps other blocks from running.
    pub spares_shared_memory: bool,
    /// The size of the cache that atomics work in, where a cell has two words.
    pub cache_bytes: usize,
}

/// The number that the kernels know a fold by.
pub(crate) const fn number_of(fold: GroupFold) -> u32 {
    let plain = match fold {
        GroupFold::Add => Fold::Add,
        GroupFold::Max => Fold::Max,
        GroupFold::ArgMax => Fold::ArgMax,
        GroupFold::SumF32 => Fold::SumF32,
        GroupFold::SumF64 => Fold::SumF64,
        GroupFold::Dot => Fold::Dot,
        GroupFold::DotF64 => return describe(Fold::SumF64).0 + 1,
    };
    describe(plain).0
}

/// The limbs of a total. They reach past the largest term by the carries of 2^31 terms, and a sign.
fn limbs(fold: GroupFold) -> usize {
    match fold {
        GroupFold::Add | GroupFold::Max | GroupFold::ArgMax => 2,
        GroupFold::SumF32 => 10,
        GroupFold::Dot => 19,
        GroupFold::SumF64 => 67,
        GroupFold::DotF64 => 133,
    }
}

/// The cells of a total, apart from that of its flags, if each is `spacing` bits above the one before.
fn cells_of(fold: GroupFold, spacing: usize) -> usize {
    /// The largest exponent of a finite `f32`, with its bias.
    const HIGHEST_SHIFT: usize = 254;
    if spacing == LIMB_BITS { limbs(fold) } else { HIGHEST_SHIFT / spacing + 1 }
}

/// `kernel` with the constants of one thread's exact sums.
pub fn summing(kernel: Kernel, fold: GroupFold) -> Kernel {
    kernel.with("FOLD", number_of(fold)).with("LIMBS", limbs(fold) as u32)
}

fn kernel(file: &'static str, entry: &'static str, fold: GroupFold, spacing: usize) -> Kernel {
    summing(Kernel::new(file, entry), fold)
        .with("THREADS", THREADS as u32)
        .with("SPACING", spacing as u32)
        .with("CELLS", cells_of(fold, spacing) as u32)
        .with("OUT_BYTES", fold.width().bytes() as u32)
}
