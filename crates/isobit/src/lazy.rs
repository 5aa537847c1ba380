//! Elementwise work that has been described but not run.

use std::sync::Arc;

use isobit_core::job::{Combine, Scatter};
use isobit_core::trace::{Table, Wide, Word, replay, trace};
use isobit_core::{Buffer, DType, Layout, Operand, Program, Result, Source, Width};

use crate::Device;
use crate::raw::{Raw, broadcast};

/// A buffer, and the width of its elements.
type Memory = (Arc<Buffer>, Width);

/// The inputs and tables of a program, in the order in which its closure sees them.
#[derive(Clone)]
pub struct Operands {
    device: Device,
    shape: Vec<usize>,
    inputs: Vec<(Option<Memory>, Layout)>,
    tables: Vec<Memory>,
}

impl Operands {
    /// No operands yet, for a result of this shape.
    pub fn over(device: &Device, shape: &[usize]) -> Self {
        Self {
            device: device.clone(),
            shape: shape.to_vec(),
            inputs: Vec::new(),
            tables: Vec::new(),
        }
    }

    pub fn of(array: &Raw) -> Result<Self> {
        Self::over(&array.device, array.shape()).input(array)
    }

    /// The arrays, broadcast together.
    pub fn broadcasting(op: &'static str, first: &Raw, rest: &[&Raw]) -> Result<Self> {
        let widen = |shape: Vec<usize>, array: &&Raw| broadcast(op, &shape, array.shape());
        let shape = rest.iter().try_fold(first.shape().to_vec(), widen)?;
        rest.iter().try_fold(Self::over(&first.device, &shape).input(first)?, |all, x| all.input(x))
    }

    pub fn input(mut self, array: &Raw) -> Result<Self> {
        self.device.must_be(&array.device)?;
        let memory = (array.buffer.clone(), array.dtype.width());
        self.inputs.push((Some(memory), array.layout.broadcast_to(&self.shape)?));
        Ok(self)
    }

    /// An input whose value is its position in `layout`.
    pub fn position(mut self, layout: &Layout) -> Result<Self> {
        self.inputs.push((None, layout.broadcast_to(&self.shape)?));
        Ok(self)
    }

    /// An input whose value is the element's row-major index.
    pub fn flat_index(self) -> Result<Self> {
        let layout = Layout::contiguous(&self.shape)?;
        self.position(&layout)
    }

    /// An input whose value is the element's index along `axis`.
    pub fn coordinate(self, axis: usize) -> Result<Self> {
        let axes = self.shape.iter().enumerate().map(|(i, &len)| (len, isize::from(i == axis)));
        let layout = Layout::strided(axes, 0)?;
        self.position(&layout)
    }

    /// A table: the whole buffer of `array`, whatever its layout.
    pub fn table(mut self, array: &Raw) -> Result<Self> {
        self.device.must_be(&array.device)?;
        self.tables.push((array.buffer.clone(), array.dtype.width()));
        Ok(self)
    }

    fn record(
        self,
        dtype: DType,
        body: impl FnOnce(&[Wide], &[Table]) -> Vec<Word>,
    ) -> Result<Lazy> {
        let inputs = self.inputs.iter().map(|input| input.0.as_ref().map(|memory| memory.1));
        let tables = self.tables.iter().map(|table| table.1);
        let (program, params) = trace(inputs.collect(), tables.collect(), body)?;
        Ok(Lazy { operands: self, dtype, program, params })
    }

    /// The elements that `body` makes of the inputs and tables.
    pub fn compute(
        self,
        dtype: DType,
        body: impl FnOnce(&[Wide], &[Table]) -> Wide,
    ) -> Result<Lazy> {
        self.record(dtype, |x, tables| body(x, tables).words(dtype.width()))
    }

    /// Combines a value into `target`'s buffer for each element. `body` gives the position and
    /// the value.
    pub fn scatter(
        self,
        target: &mut Raw,
        combine: Combine,
        body: impl FnOnce(&[Wide], &[Table]) -> (Wide, Wide),
    ) -> Result<()> {
        let width = target.dtype.width();
        let lazy = self.record(target.dtype, |x, tables| {
            let (position, value) = body(x, tables);
            [position.words(Width::Pair), value.words(width)].concat()
        })?;
        if lazy.len() == 0 {
            return Ok(());
        }
        let source = lazy.source()?;
        let job = Scatter { source: &source, combine, width }.check()?;
        lazy.device().run("scatter", lazy.len(), |on| on.scatter(&job, target.exclusive()?))
    }
}

/// A program with its operands.
#[derive(Clone)]
pub struct Lazy {
    operands: Operands,
    pub dtype: DType,
    program: Arc<Program>,
    params: Vec<u32>,
}

impl Lazy {
    pub fn device(&self) -> &Device {
        &self.operands.device
    }

    pub fn shape(&self) -> &[usize] {
        &self.operands.shape
    }

    pub fn len(&self) -> usize {
        self.shape().iter().product()
    }

    /// These elements with `body` applied, still in one program.
    pub fn then(&self, dtype: DType, body: impl FnOnce(Wide) -> Wide) -> Result<Self> {
        let steps =
            |x: &[Wide], tables: &[Table]| body(replay(&self.program, &self.params, x, tables));
        self.operands.clone().compute(dtype, steps)
    }

    /// As `then`, where `body` also sees the element of `other`, broadcast to this shape.
    pub fn zip(
        &self,
        other: &Raw,
        dtype: DType,
        body: impl FnOnce(Wide, Wide) -> Wide,
    ) -> Result<Self> {
        self.operands.clone().input(other)?.compute(dtype, |x, tables| {
            body(replay(&self.program, &self.params, x, tables), x[x.len() - 1])
        })
    }

    /// As `then`, over a new axis at `axis` that repeats each element `count` times. `body` also
    /// sees the index along that axis.
    pub fn repeated(
        &self,
        axis: usize,
        count: usize,
        dtype: DType,
        body: impl FnOnce(Wide, Word) -> Wide,
    ) -> Result<Self> {
        let mut operands = self.operands.clone();
        operands.shape.insert(axis, count);
        for (_, layout) in &mut operands.inputs {
            let mut axes: Vec<_> = layout.axes().collect();
            axes.insert(axis, (count, 0));
            *layout = Layout::strided(axes, layout.offset())?;
        }
        operands.coordinate(axis)?.compute(dtype, |x, tables| {
            body(replay(&self.program, &self.params, x, tables), x[x.len() - 1].low)
        })
    }

    pub fn source(&self) -> Result<Source<'_>> {
        let Operands { shape, inputs, tables, .. } = &self.operands;
        let operands = inputs.iter().map(|(memory, layout)| Operand {
            buffer: memory.as_ref().map(|memory| &*memory.0),
            layout: layout.clone(),
        });
        let tables = tables.iter().map(|table| &*table.0).collect();
        Source::new(&self.program, &self.params, shape, operands.collect(), tables)
    }

    /// Runs the program into a new row-major buffer.
    pub fn store(&self) -> Result<Raw> {
        if self.len() == 0 {
            return Raw::alloc(self.device(), self.shape(), self.dtype);
        }
        let source = self.source()?;
        let buffer =
            self.device().run("map", self.len(), |on| on.map(&source, self.dtype.width()))?;
        Raw::new(self.device(), buffer, self.shape(), self.dtype)
    }
}
