//! The classic reductions, which a caller picks by name.

use isobit_core::job::{self, LadderKernel};
use isobit_core::{DType, Error, Result, Width};

use crate::array::{AnyArray, Array};
use crate::element::Ordered;
use crate::engine::Strided;
use crate::expr::order::End;
use crate::ops::fold::arg_extreme;

/// How `argmax` and `argmin` are found. It never changes the result, and the CPU always works in
/// its own way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ArgAlgorithm {
    /// The fastest: one read of the input.
    #[default]
    Tuned,
    /// The classic tree of pairs of a key and its index, for types of up to 32 bits.
    Tree,
}

/// The options of [`Array::sum_ladder`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Ladder {
    kernel: LadderKernel,
    threads: u32,
    max_blocks: usize,
    host_finish: bool,
    host_threshold: usize,
}

impl Ladder {
    /// The largest block.
    pub const MAX_THREADS: u32 = 512;

    /// This kernel, with at most 64 blocks of 256 threads, finishing on the device.
    pub fn new(kernel: LadderKernel) -> Self {
        Self { kernel, threads: 256, max_blocks: 64, host_finish: false, host_threshold: 1 }
    }

    /// The threads in a block: a power of two up to [`Ladder::MAX_THREADS`].
    pub fn threads(self, threads: u32) -> Self {
        Self { threads, ..self }
    }

    /// The most blocks in a pass. `Interleaved` ignores it: it needs a thread for each element.
    pub fn max_blocks(self, max_blocks: usize) -> Self {
        Self { max_blocks, ..self }
    }

    /// Whether the host adds the totals of the first pass.
    pub fn host_finish(self, host_finish: bool) -> Self {
        Self { host_finish, ..self }
    }

    /// The host adds the totals once this few remain.
    pub fn host_threshold(self, host_threshold: usize) -> Self {
        Self { host_threshold, ..self }
    }

    /// The threads in a block, and the blocks, of a pass over `len` elements.
    #[doc = example!("assert_eq!(Ladder::new(LadderKernel::Register).grid(1 << 24)?, (256, 64));")]
    pub fn grid(&self, len: usize) -> Result<(u32, usize)> {
        if !self.threads.is_power_of_two() || self.threads > Self::MAX_THREADS {
            return Err(Error::InvalidArgument(format!(
                "a block cannot have {} threads: use 1, 2, 4, 8, 16, 32, 64, 128, 256 or 512",
                self.threads
            )));
        }
        if self.max_blocks == 0 {
            return Err(Error::InvalidArgument("the most blocks must be 1 or more, not 0".into()));
        }
        let (each, cap) = if self.kernel == LadderKernel::Interleaved {
            (1, usize::MAX)
        } else {
            (2, self.max_blocks)
        };
        let threads = len.div_ceil(each).min(self.threads as usize).next_power_of_two();
        Ok((threads as u32, len.div_ceil(each * threads).min(cap)))
    }
}

impl Array<i32> {
    /// Sums with a kernel of the classic ladder. Totals are 32 bits wide and wrap, so the result
    /// is the low 32 bits of [`sum`](Self::sum). The CPU has no such kernels and uses `sum`.
    #[doc = example!(
        "let ladder = Ladder::new(LadderKernel::AtomicWarp).threads(128);",
        "assert_eq!(device.arange::<i32>(1000)?.sum_ladder(ladder)?.item()?, 499_500);"
    )]
    pub fn sum_ladder(&self, mut ladder: Ladder) -> Result<Self> {
        let (device, mut totals) = (self.device(), self.any.stored()?.packed()?);
        loop {
            let (len, (threads, blocks)) = (totals.len(), ladder.grid(totals.len())?);
            if len == 0 {
                return device.full([], 0);
            }
            let job =
                job::Ladder { words: &totals.buffer, len, kernel: ladder.kernel, threads, blocks }
                    .check()?;
            let Some(pass) = device.run("ladder", len, |on| on.ladder(&job))? else {
                return self.sum()?.cast();
            };
            totals = Strided::new(device, pass, &[blocks], DType::I32)?;
            if blocks == 1 {
                return totals.reshape(&[]).map(AnyArray::new).map(Self::new);
            }
            if ladder.host_finish || blocks <= ladder.host_threshold {
                return device.full(
                    [],
                    Self::new(AnyArray::new(totals))
                        .to_vec()?
                        .into_iter()
                        .fold(0, i32::wrapping_add),
                );
            }
            // A block of one thread that takes one element would never shorten the list.
            if ladder.kernel == LadderKernel::Interleaved {
                ladder.threads = ladder.threads.max(2);
            }
        }
    }
}

impl<T: Ordered> Array<T> {
    fn arg_with(&self, end: End, algorithm: ArgAlgorithm) -> Result<Array<u64>> {
        let tree = algorithm == ArgAlgorithm::Tree;
        if tree && T::DTYPE.width() == Width::Pair {
            return Err(Error::InvalidArgument(format!(
                "the tree takes types of up to 32 bits, not {}",
                T::DTYPE
            )));
        }
        arg_extreme(&self.any, &(..).into(), end, DType::U64, tree).map(Array::new)
    }

    /// [`argmax`](Self::argmax) with a chosen algorithm.
    #[doc = example!("assert_eq!(device.array(&[-3.0f32, -1.0])?.argmax_with(ArgAlgorithm::Tree)?.item()?, 1);")]
    pub fn argmax_with(&self, algorithm: ArgAlgorithm) -> Result<Array<u64>> {
        self.arg_with(End::High, algorithm)
    }

    /// [`argmin`](Self::argmin) with a chosen algorithm.
    #[doc = example!("assert_eq!(device.array(&[3.0f32, 1.0])?.argmin_with(ArgAlgorithm::Tree)?.item()?, 1);")]
    pub fn argmin_with(&self, algorithm: ArgAlgorithm) -> Result<Array<u64>> {
        self.arg_with(End::Low, algorithm)
    }
}
