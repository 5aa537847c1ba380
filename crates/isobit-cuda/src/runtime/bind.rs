//! Describing a source to a kernel.

use isobit_core::{Backend, Buffer, MAX_RANK, Operand, Result, Source};
use isobit_gpu::Kernel;
use isobit_gpu::source::{is_dense, with_source};

use crate::CudaBackend;

/// A kernel's arguments are limited to 4 KiB. A longer source description goes through memory.
const LONGEST_DESCRIPTION: usize = 3 << 10;
/// The constant that says so. A kernel has it if it reads a source.
pub const SOURCE_IN_MEMORY: &str = "SOURCE_IN_MEMORY";

/// Up to this rank, a kernel is compiled for the rank of its source.
const HIGHEST_FIXED_RANK: usize = 4;

/// A source as the `Source` argument of load.cuh.
pub struct Bound {
    pub(super) kernel: Kernel,
    pub(super) words: Vec<u64>,
    /// A copy of the words on the device, where they are too many to be passed.
    pub(super) in_memory: Option<Buffer>,
}

impl Bound {
    /// The entry point that reads it, still to be given its own constants.
    pub fn kernel(&self) -> Kernel {
        self.kernel.clone()
    }
}

/// The `RANK` of load.cuh, for a source that has short arithmetic if all its numbers are below `limit`.
fn fixed_rank(source: &Source<'_>, limit: usize) -> usize {
    let is_short = |Operand { layout, .. }: &Operand<'_>| {
        let reach = |(len, stride): (usize, isize)| (len as i128 - 1) * stride as i128;
        let lowest =
            layout.offset() as i128 + layout.axes().map(|axis| reach(axis).min(0)).sum::<i128>();
        let highest =
            layout.offset() as i128 + layout.axes().map(|axis| reach(axis).max(0)).sum::<i128>();
        lowest >= 0 && highest < limit as i128
    };
    let rank = source.shape().len();
    let is_fixed = rank <= HIGHEST_FIXED_RANK
        && source.len() < limit
        && source.operands().iter().all(is_short);
    if is_fixed { rank } else { 0 }
}

/// The multiplier and the shift that divide any number below 2^31 by `divisor`, which is below that too, by the
/// method of Granlund and Montgomery. The shift is the high word.
fn reciprocal(divisor: usize) -> u64 {
    // An empty axis is never divided by.
    let (divisor, power) = (divisor.max(1) as u64, divisor.next_power_of_two() as u64);
    let multiplier = ((power - divisor) << 32) / divisor + 1;
    u64::from(power.ilog2()) << 32 | multiplier
}

impl CudaBackend {
    pub(crate) fn bind(
        &self,
        file: &'static str,
        entry: &'static str,
        source: &Source<'_>,
    ) -> Result<Bound> {
        self.bind_to(Kernel::new(file, entry), source, None)
    }

    /// Binds `source` for `kernel`. `own`, if given, is the memory of input 0.
    pub(crate) fn bind_to(
        &self,
        kernel: Kernel,
        source: &Source<'_>,
        own: Option<&Buffer>,
    ) -> Result<Bound> {
        fn innermost_first(
            words: &mut Vec<u64>,
            axes: usize,
            values: impl DoubleEndedIterator<Item = u64>,
        ) {
            words.extend(values.rev().chain(std::iter::repeat(0)).take(axes));
        }
        let is_dense = is_dense(source);
        let rank = if is_dense { 0 } else { fixed_rank(source, self.hardware.long_source) };
        let axes = match rank {
            0 if is_dense => 1,
            0 => MAX_RANK,
            rank => rank,
        };
        let mut words = Vec::with_capacity(64);
        words.extend([source.len() as u64, source.shape().len() as u64]);
        innermost_first(&mut words, axes, source.shape().iter().map(|&len| len as u64));
        innermost_first(
            &mut words,
            axes,
            source.shape().iter().take(rank).map(|&len| reciprocal(len)),
        );
        for (input, operand) in source.operands().iter().enumerate() {
            let buffer = own.filter(|_| input == 0).or(operand.buffer);
            words.extend([self.address_or_null(buffer)?, operand.layout.offset() as u64]);
            innermost_first(
                &mut words,
                axes,
                operand.layout.strides().iter().map(|&stride| stride as u64),
            );
        }
        for (table, width) in source.tables().iter().zip(source.program().tables()) {
            words.extend([self.address(table)?, (table.bytes() / width.bytes()) as u64]);
        }
        words.extend([0, 0]);
        let param = |i: usize| u64::from(source.params().get(i).copied().unwrap_or(0));
        words
            .extend((0..=source.params().len() / 2).map(|i| param(2 * i + 1) << 32 | param(2 * i)));

        let too_long = size_of_val(&*words) > LONGEST_DESCRIPTION;
        let in_memory = too_long.then(|| self.upload(bytemuck::cast_slice(&words))).transpose()?;
        let kernel =
            with_source(kernel, source).with("RANK", rank as u32).with(SOURCE_IN_MEMORY, too_long);
        Ok(Bound { kernel, words, in_memory })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reciprocal_divides_at_the_ends_of_the_range() {
        let largest = (1u64 << 31) - 1;
        for divisor in (1..2000).chain([65_535, 65_537, 1 << 30, (1 << 30) + 1, largest]) {
            let both = reciprocal(divisor as usize);
            let last_multiple = largest / divisor * divisor;
            for index in [0, divisor - 1, divisor, last_multiple - 1, last_multiple, largest] {
                let sum = ((index * (both & 0xFFFF_FFFF)) >> 32) as u32 + index as u32;
                assert_eq!(u64::from(sum >> (both >> 32)), index / divisor);
            }
        }
    }
}
