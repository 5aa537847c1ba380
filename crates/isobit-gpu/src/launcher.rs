//! What a plan needs of a GPU, so that one plan serves CUDA and wgpu.

use isobit_core::trace::trace;
use isobit_core::{Backend, Buffer, Layout, Operand, Result, Source, Width};

use crate::Kernel;

/// The most outputs that one kernel stores.
pub const MAX_OUTPUTS: usize = 32;

/// The value of one field of a kernel's arguments.
#[derive(Clone, Copy)]
pub enum Argument<'a> {
    /// A buffer, or none where the kernel does not touch it.
    Buffer(Option<&'a Buffer>),
    /// A count or an index.
    Number(usize),
    /// A buffer for each of the kernel's outputs.
    Outputs(&'a [Buffer]),
    /// The bytes that a search looks for.
    Pattern(&'a [u8]),
}

/// One launch of a kernel that has the same name, constants and arguments in both languages.
pub struct Launch<'a> {
    /// The kernel, whose `THREADS` is the size of a block. A source's own constants are added to it.
    pub kernel: Kernel,
    /// The source that it reads, if it reads one.
    pub source: Option<&'a Source<'a>>,
    /// The fields of its CUDA `Arguments`, in order. WGSL declares the pattern, a struct of the numbers,
    /// and then the buffers.
    pub arguments: &'a [(&'static str, Argument<'a>)],
    /// The number of blocks.
    pub blocks: usize,
    /// The most instructions that all threads run, where that does not follow from the source or from
    /// the size of the buffers.
    pub work: Option<u64>,
}

/// A backend that runs planned launches.
pub trait Launcher: Backend {
    /// Queues a launch.
    ///
    /// # Safety
    ///
    /// The arguments and the number of blocks must keep the kernel inside its buffers.
    unsafe fn queue(&self, launch: Launch<'_>) -> Result<()>;
}

/// A buffer of `words` zeros.
pub fn zeros(gpu: &dyn Backend, words: usize) -> Result<Buffer> {
    let (program, _) = trace(vec![None], Vec::new(), |_, _| vec![0.into()])?;
    let operand = Operand { buffer: None, layout: Layout::contiguous(&[words])? };
    gpu.map(&Source::new(&program, &[], &[words], vec![operand], Vec::new())?, Width::Word)
}
