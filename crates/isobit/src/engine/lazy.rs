//! Elementwise work that has been described but not run.

use std::ops::Range;
use std::sync::Arc;

use isobit_core::trace::Traced;
use isobit_core::{Buffer, DType, Layout, Operand, Result, Size, Source};

use super::shape::Rearrange;
use super::strided::Strided;
use crate::device::Device;

/// A buffer, and the size of its elements. Two are equal if they are the same buffer.
#[derive(Clone)]
pub struct Memory {
    pub buffer: Arc<Buffer>,
    pub size: Size,
}

impl Memory {
    pub fn of(array: &Strided) -> Self {
        Self { buffer: array.buffer.clone(), size: array.dtype.size() }
    }
}

impl PartialEq for Memory {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.buffer, &other.buffer) && self.size == other.size
    }
}

/// One input of a program. With no memory, its value is its position.
#[derive(Clone, PartialEq)]
pub struct Input {
    pub memory: Option<Memory>,
    pub layout: Layout,
}

/// A program with its operands, which all have one shape.
#[derive(Clone)]
pub struct Bound {
    pub device: Device,
    pub inputs: Vec<Input>,
    pub tables: Vec<Memory>,
    pub traced: Traced,
}

impl Bound {
    pub fn shape(&self) -> &[usize] {
        self.inputs[0].layout.shape()
    }

    pub fn len(&self) -> usize {
        self.inputs[0].layout.len()
    }

    fn buffers(&self) -> (Vec<Operand<'_>>, Vec<&Buffer>) {
        let operands = self.inputs.iter().map(|input| Operand {
            buffer: input.memory.as_ref().map(|memory| &*memory.buffer),
            layout: input.layout.clone(),
        });
        (operands.collect(), self.tables.iter().map(|table| &*table.buffer).collect())
    }

    pub fn source(&self) -> Result<Source<'_>> {
        let (operands, tables) = self.buffers();
        Source::new(&self.traced.program, &self.traced.params, self.shape(), operands, tables)
    }

    /// The layout of an input whose axes are not in the order of its memory, unless another is row-major.
    pub fn permuted_layout(&self) -> Option<&Layout> {
        let in_memory = self.inputs.iter().filter(|input| input.memory.is_some());
        let mut layouts = in_memory.map(|input| &input.layout);
        if layouts.clone().any(Layout::is_contiguous) {
            return None;
        }
        layouts.find(|layout| {
            let moving = layout.axes().filter(|&(len, stride)| len > 1 && stride != 0);
            !moving.rev().is_sorted_by_key(|(_, stride)| stride.unsigned_abs())
        })
    }

    /// The source of an update. Input 0 has given up its memory.
    pub fn updating(&self) -> Result<Source<'_>> {
        let (operands, tables) = self.buffers();
        Source::updating(&self.traced.program, &self.traced.params, self.shape(), operands, tables)
    }

    /// The source whose rows are the axes `row`, if strides can express it.
    pub fn rows(&self, row: Range<usize>) -> Result<Option<Source<'_>>> {
        let (operands, tables) = self.buffers();
        let Traced { program, params, .. } = &self.traced;
        Source::of_rows(program, params, self.shape(), operands, tables, row)
    }
}

impl Rearrange for Bound {
    fn rearranged(&self, change: &dyn Fn(&Layout) -> Result<Layout>) -> Result<Self> {
        let mut changed = self.clone();
        for input in &mut changed.inputs {
            input.layout = change(&input.layout)?;
        }
        Ok(changed)
    }
}

/// The elements that a program gives.
#[derive(Clone)]
pub struct Lazy {
    pub(super) bound: Arc<Bound>,
    pub dtype: DType,
}

impl Lazy {
    pub fn device(&self) -> &Device {
        &self.bound.device
    }

    pub fn shape(&self) -> &[usize] {
        self.bound.shape()
    }

    pub fn len(&self) -> usize {
        self.bound.len()
    }

    pub fn source(&self) -> Result<Source<'_>> {
        self.bound.source()
    }

    /// Whether it reads memory in another order than its own.
    pub fn is_permuted(&self) -> bool {
        self.bound.permuted_layout().is_some()
    }

    /// Whether its elements are the same all along `axis`, because each input is.
    pub fn repeats_along(&self, axis: usize) -> bool {
        self.bound.inputs.iter().all(|input| input.layout.strides()[axis] == 0)
    }

    /// Runs the program into a new row-major buffer.
    pub fn store(&self) -> Result<Strided> {
        if self.len() == 0 {
            return Strided::alloc(self.device(), self.shape(), self.dtype);
        }
        if let Some(halves) = self.store_halves()? {
            return Ok(halves);
        }
        let (source, width) = (self.source()?, self.dtype.width());
        let buffer = self.device().run("map", self.len(), |on| on.map(&source, width))?;
        Strided::of_results(self.device(), buffer, self.shape(), self.dtype)
    }
}

impl Rearrange for Lazy {
    fn rearranged(&self, change: &dyn Fn(&Layout) -> Result<Layout>) -> Result<Self> {
        Ok(Self { bound: Arc::new(self.bound.rearranged(change)?), dtype: self.dtype })
    }
}
