//! Binding a source's operands, and dispatching a kernel over a grid of any length.

use std::ptr;

use isobit_core::job::MAX_PATTERN;
use isobit_core::{Backend, Buffer, Error, MAX_RANK, Operand, Program, Result, Source};
use isobit_gpu::Kernel;
use isobit_gpu::emit;
use isobit_gpu::launcher::{self, Argument, Launcher, MAX_OUTPUTS};
use isobit_gpu::source::with_source;

use crate::WgpuBackend;
use crate::codegen::slots::Slots;
use crate::runtime::binder::Resources;
use crate::runtime::memory::PADDING;
use crate::runtime::pace::BYTE_WORK;
use crate::runtime::pipeline;
use crate::runtime::queue::Demand;

/// Indices in shaders are 32 bits wide, and need room above the last one.
pub const MAX_ELEMENTS: u64 = 1 << 31;
/// The most storage buffers of its own that a kernel with a source has.
const OWN_BINDINGS: u32 = 3;
/// The most uniform buffers that it has: the launch's, the source's, and one of its own.
pub const UNIFORM_BINDINGS: u32 = 3;

/// The most work that a kernel does on an element of its source, beyond loading and computing it.
const ELEMENT_WORK: usize = 512;
/// A dispatch of fewer workgroups leaves the device idle, and so ends no sooner.
const FEWEST_GROUPS: usize = 32;

/// A source as the bindings of load.wgsl.
pub struct Bound {
    words: Vec<u32>,
    slots: Vec<Option<wgpu::Buffer>>,
    /// The work of a kernel that reads it.
    work: u64,
    _packed: Vec<Buffer>,
}

/// One kernel, with its arguments in the order of their declarations.
pub struct Launch<'a> {
    pub kernel: &'a Kernel,
    pub source: Option<&'a Bound>,
    pub uniforms: &'a [&'a [u32]],
    pub buffers: &'a [Option<&'a Buffer>],
    pub texture: Option<&'a wgpu::TextureView>,
    /// The work of the whole grid. Without it, that of the source or of touching every buffer once.
    pub work: Option<u64>,
}

impl<'a> Launch<'a> {
    pub fn new(
        kernel: &'a Kernel,
        uniforms: &'a [&'a [u32]],
        buffers: &'a [Option<&'a Buffer>],
    ) -> Self {
        Self { kernel, source: None, uniforms, buffers, texture: None, work: None }
    }

    pub fn reading(self, source: &'a Bound) -> Self {
        Self { source: Some(source), ..self }
    }

    /// Says that the grid does `count` things, each of at most `each` instructions.
    pub fn costing(self, count: usize, each: usize) -> Self {
        Self { work: Some((count as u64).saturating_mul(each as u64)), ..self }
    }

    fn work(&self) -> u64 {
        let bytes =
            || self.buffers.iter().flatten().map(|buffer| buffer.bytes() as u64).sum::<u64>();
        let stated = self.work.or(self.source.map(|source| source.work));
        stated.unwrap_or_else(|| bytes() * BYTE_WORK as u64)
    }

    /// Queues `groups` workgroups, in dispatches that each stay within the device's budget of work.
    pub fn run(&self, gpu: &WgpuBackend, groups: usize) -> Result<()> {
        let pipeline = gpu.kernels.get(self.kernel, || pipeline::build(gpu, self.kernel))?;
        let mut buffers: Vec<_> =
            self.source.iter().flat_map(|source| &source.slots).map(Option::as_ref).collect();
        for buffer in self.buffers {
            buffers.push(buffer.map(|buffer| gpu.raw(buffer)).transpose()?);
        }
        let work = self.work();
        let load_each = work as f64 / gpu.pace.budget(gpu, work)? as f64 / groups as f64;
        let most = gpu.limits.max_compute_workgroups_per_dimension as usize;
        let at_once = ((1.0 / load_each) as usize).max(FEWEST_GROUPS).min(most);
        for first in (0..groups).step_by(at_once) {
            let launch = [first as u32, 0];
            let mut uniforms = vec![&launch[..]];
            uniforms.extend(self.source.map(|source| &*source.words));
            uniforms.extend(self.uniforms);
            let resources =
                Resources { uniforms: &uniforms, buffers: &buffers, texture: self.texture };
            let count = at_once.min(groups - first);
            gpu.activity.note_launch();
            let demand = Demand { groups: count as u32, load: count as f64 * load_each };
            gpu.queue.dispatch(&pipeline, demand, &resources)?;
        }
        Ok(())
    }
}

/// The uniform of pattern.wgsl.
pub fn pattern_words(pattern: &[u8]) -> Vec<u32> {
    let mut words = vec![0; 4 + MAX_PATTERN / 4];
    words[0] = pattern.len() as u32;
    bytemuck::cast_slice_mut(&mut words[4..])[..pattern.len()].copy_from_slice(pattern);
    words
}

impl Launcher for WgpuBackend {
    unsafe fn queue(&self, launch: launcher::Launch<'_>) -> Result<()> {
        let (mut pattern, mut numbers, mut buffers) = (Vec::new(), Vec::new(), Vec::new());
        for &(_, argument) in launch.arguments {
            match argument {
                Argument::Buffer(buffer) => buffers.push(buffer),
                Argument::Number(number) => numbers.push(number as u32),
                Argument::Outputs(outputs) => buffers.extend(outputs.iter().map(Some)),
                Argument::Pattern(bytes) => pattern = pattern_words(bytes),
            }
        }
        let uniforms: Vec<&[u32]> =
            [&pattern[..], &numbers].into_iter().filter(|words| !words.is_empty()).collect();
        let bound = launch.source.map(|source| self.bind(source)).transpose()?;
        let kernel = launch.source.into_iter().fold(launch.kernel, with_source);
        let dispatch = Launch::new(&kernel, &uniforms, &buffers);
        Launch { source: bound.as_ref(), work: launch.work, ..dispatch }.run(self, launch.blocks)
    }
}

impl WgpuBackend {
    /// Whether there are bindings for `outputs` buffers beside those of `source`.
    pub(crate) fn can_store(&self, source: &Source<'_>, outputs: usize) -> bool {
        let spare = self
            .source_bindings()
            .saturating_sub(Slots::new(source.program(), self.source_bindings()).count());
        outputs <= MAX_OUTPUTS.min(spare + OWN_BINDINGS as usize)
    }

    /// The storage bindings that a source may use.
    pub(crate) fn source_bindings(&self) -> usize {
        // Metal has one table for buffers of every kind. wgpu keeps back the entries that it needs.
        let shared = self.limits.max_buffers_and_acceleration_structures_per_shader_stage;
        let storage = self.limits.max_storage_buffers_per_shader_stage.min(32);
        (storage.min(shared - UNIFORM_BINDINGS) - OWN_BINDINGS) as usize
    }

    /// Whether the operands and parameters of `program` fit the uniform and the bindings of load.wgsl.
    pub(crate) fn can_describe(&self, program: &Program) -> bool {
        let axes = 4 + MAX_RANK;
        let words = axes * (1 + program.inputs().len()) + program.tables().len() + program.params();
        let room = self.limits.max_uniform_buffer_binding_size.min(64 << 10);
        (4 * words as u64) < room && program.tables().len() < self.source_bindings()
    }

    pub(crate) fn bind(&self, source: &Source<'_>) -> Result<Bound> {
        fn innermost_first(words: &mut Vec<u32>, values: impl DoubleEndedIterator<Item = u32>) {
            words.extend(values.rev().chain(std::iter::repeat(0)).take(MAX_RANK));
        }
        Error::limit(
            "the number of elements on wgpu",
            source.len(),
            MAX_ELEMENTS,
            "work in smaller pieces",
        )?;
        if !self.can_describe(source.program()) {
            return Err(Error::InvalidArgument("the source has too many operands for wgpu".into()));
        }
        for Operand { layout, .. } in source.operands() {
            let reach =
                |(len, stride): (usize, isize)| len.saturating_sub(1) * stride.max(0) as usize;
            let highest = layout.offset() + layout.axes().map(reach).sum::<usize>();
            Error::limit(
                "an index on wgpu",
                highest,
                u32::MAX.into(),
                "add its offset in the closure",
            )?;
        }
        let plan = Slots::new(source.program(), self.source_bindings());
        let (mut slots, mut packed) = (Vec::with_capacity(plan.count()), Vec::new());
        let mut starts = vec![0; source.operands().len()];
        for slot in 0..plan.inputs {
            let sharers = source.operands().iter().enumerate().skip(slot).step_by(plan.inputs);
            let sharers: Vec<(usize, &Buffer)> =
                sharers.filter_map(|(i, operand)| Some((i, operand.buffer?))).collect();
            slots.push(match sharers[..] {
                [] => None,
                [(_, first), ..] if sharers.iter().all(|other| ptr::eq(other.1, first)) => {
                    Some(self.raw(first)?.clone())
                }
                _ => Some(self.raw(packed.push_mut(self.pack(&sharers, &mut starts)?))?.clone()),
            });
        }
        let mut words = vec![source.len() as u32, source.shape().len() as u32, 0, 0];
        innermost_first(&mut words, source.shape().iter().map(|&len| len as u32));
        for ((operand, size), start) in
            source.operands().iter().zip(source.program().input_sizes()).zip(starts)
        {
            let offset = start / size.map_or(1, |size| size.bytes()) + operand.layout.offset();
            words.extend([offset as u32, 0, 0, 0]);
            innermost_first(
                &mut words,
                operand.layout.strides().iter().map(|&stride| stride as u32),
            );
        }
        for (table, width) in source.tables().iter().zip(source.program().tables()) {
            slots.push(Some(self.raw(table)?.clone()));
            words.push((table.bytes() / width.bytes()) as u32);
        }
        words.extend(source.params());
        words.push(0);
        let program = source.program();
        let loads = 8 * BYTE_WORK * program.inputs().len();
        let each = emit::work(program, self.tiers.machine()) + loads + ELEMENT_WORK;
        Ok(Bound { words, slots, work: source.len() as u64 * each as u64, _packed: packed })
    }

    /// Copies inputs that share a binding into one buffer, and notes the byte at which each starts.
    fn pack(&self, inputs: &[(usize, &Buffer)], starts: &mut [usize]) -> Result<Buffer> {
        let (mut copies, mut end) = (Vec::new(), 0);
        for (place, &(input, buffer)) in inputs.iter().enumerate() {
            if let Some(earlier) = inputs[..place].iter().find(|other| ptr::eq(other.1, buffer)) {
                starts[input] = starts[earlier.0];
                continue;
            }
            let bytes = buffer.bytes().next_multiple_of(PADDING);
            copies.push((self.raw(buffer)?, end as u64, bytes as u64));
            (starts[input], end) = (end, end + bytes);
        }
        let packed = self.alloc(end)?;
        let to = self.raw(&packed)?;
        self.queue.flush(|encoder| {
            copies.iter().for_each(|&(from, start, bytes)| {
                encoder.copy_buffer_to_buffer(from, 0, to, start, bytes)
            });
        })?;
        Ok(packed)
    }
}
