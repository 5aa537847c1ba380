//! Gathering a program's operands, and running a closure over them.

mod bind;

use std::sync::Arc;

use isobit_core::job::{Combine, Scatter};
use isobit_core::lower::result_stage;
use isobit_core::trace::{self, Table, Traced, Wide, Word};
use isobit_core::{Backend, Buffer, Checked, DType, Error, Layout, Result, Size, Width};

use super::elements::Elements;
use super::halves::byte_of_each;
use super::kept::{Key, kept_or};
use super::lazy::{Input, Lazy, Memory};
use super::shape::broadcast;
use super::strided::Strided;
use crate::device::Device;

/// One of the values that a closure sees.
#[derive(Clone)]
enum Value {
    /// The element of this input.
    Input(usize),
    /// The two bytes of an element, which are this input and the next.
    Bytes(usize),
    /// The result of another program, on these inputs and tables.
    Fused { traced: Traced, inputs: Vec<usize>, tables: Vec<usize> },
}

/// The values and tables of a closure, in the order in which it sees them. It needs one value.
#[derive(Clone)]
pub struct Operands {
    device: Device,
    shape: Vec<usize>,
    values: Vec<Value>,
    /// The closure's own tables, among `tables`.
    visible_tables: Vec<usize>,
    inputs: Vec<Input>,
    tables: Vec<Memory>,
    /// What the closure is known by, if its trace is kept.
    key: Option<Key>,
}

/// The place of `item` in `list`: among its first `earlier` items, or else at its end.
fn share<T: PartialEq>(list: &mut Vec<T>, earlier: usize, item: T) -> usize {
    list[..earlier].iter().position(|other| *other == item).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    })
}

/// A closure on the values and tables, which gives the words of a result.
type WordBody<'a> = Box<dyn FnOnce(&[Wide], &[Table]) -> Vec<Word> + 'a>;

/// A closure on the values and tables, which gives a position and what is written there.
type Write<'a> = &'a dyn Fn(&[Wide], &[Table]) -> (Wide, Wide);

/// One of a backend's scatters. It says whether it ran.
type ScatterCall<'a> = &'a dyn Fn(&dyn Backend, &Checked<Scatter<'_>>, &mut Buffer) -> Result<bool>;

/// An array that a closure has read while it was traced.
#[derive(PartialEq)]
struct Captured(Device, Memory);

/// The width of a table of such elements. Halves are read as their bytes.
fn table_width(size: Size) -> Width {
    if size == Size::Half { Width::Byte } else { size.width() }
}

impl Operands {
    /// No operands yet, for a result of this shape.
    pub fn over(device: &Device, shape: &[usize]) -> Self {
        Self {
            device: device.clone(),
            shape: shape.to_vec(),
            values: Vec::new(),
            visible_tables: Vec::new(),
            inputs: Vec::new(),
            tables: Vec::new(),
            key: None,
        }
    }

    /// Has the closure's trace kept for its next call. With its `name`, the numbers of its `form`
    /// must decide its steps and its scalars, and it must capture no table. The sizes of its
    /// operands and the programs of fused ones are told apart anyway, but their types are not.
    pub fn recurring(self, name: &'static str, form: &[usize]) -> Self {
        Self { key: Some(Key::new(name, form)), ..self }
    }

    pub fn of(array: &Strided) -> Result<Self> {
        Self::over(&array.device, array.shape()).input(array)
    }

    /// The arrays, broadcast together.
    pub fn broadcasting(op: &'static str, arrays: &[&Elements]) -> Result<Self> {
        let none = || Error::InvalidArgument(format!("{op} needs at least one array"));
        let (first, rest) = arrays.split_first().ok_or_else(none)?;
        let widen = |shape: Vec<usize>, array: &&Elements| broadcast(op, &shape, array.shape());
        let shape = rest.iter().try_fold(first.shape().to_vec(), widen)?;
        arrays.iter().try_fold(Self::over(first.device(), &shape), |all, array| all.elements(array))
    }

    pub fn device(&self) -> &Device {
        &self.device
    }

    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn push(mut self, memory: Option<Memory>, layout: &Layout) -> Result<Self> {
        self.values.push(Value::Input(self.inputs.len()));
        self.inputs.push(Input { memory, layout: layout.broadcast_to(&self.shape)? });
        Ok(self)
    }

    /// A value that is the element of `array`, broadcast.
    pub fn input(mut self, array: &Strided) -> Result<Self> {
        self.device.must_be(&array.device)?;
        if array.dtype.size() != Size::Half || self.device.backend().has_halves() {
            return self.push(Some(Memory::of(array)), &array.layout);
        }
        self.values.push(Value::Bytes(self.inputs.len()));
        for byte in 0..2 {
            let layout = byte_of_each(&array.layout, byte)?.broadcast_to(&self.shape)?;
            self.inputs.push(Input {
                memory: Some(Memory { size: Size::Byte, ..Memory::of(array) }),
                layout,
            });
        }
        Ok(self)
    }

    /// A value that is the element of `lazy`, broadcast. Operands that are here already are shared.
    pub fn fused(mut self, lazy: &Lazy) -> Result<Self> {
        self.device.must_be(lazy.device())?;
        let (earlier_inputs, earlier_tables) = (self.inputs.len(), self.tables.len());
        let (mut inputs, mut tables) = (Vec::new(), Vec::new());
        for Input { memory, layout } in &lazy.bound.inputs {
            let input = Input { memory: memory.clone(), layout: layout.broadcast_to(&self.shape)? };
            inputs.push(share(&mut self.inputs, earlier_inputs, input));
        }
        for table in &lazy.bound.tables {
            tables.push(share(&mut self.tables, earlier_tables, table.clone()));
        }
        self.values.push(Value::Fused { traced: lazy.bound.traced.clone(), inputs, tables });
        Ok(self)
    }

    /// A value for each [part](Elements::part).
    pub fn elements(self, elements: &Elements) -> Result<Self> {
        match elements {
            Elements::Stored(array) => self.input(array),
            Elements::Fused(lazy) => self.fused(lazy),
            Elements::Parts(parts) => parts.iter().try_fold(self, Self::elements),
        }
    }

    /// A value that is its position in `layout`.
    pub fn position(self, layout: &Layout) -> Result<Self> {
        self.push(None, layout)
    }

    /// A value that is the element's row-major index.
    pub fn flat_index(self) -> Result<Self> {
        let layout = Layout::contiguous(&self.shape)?;
        self.position(&layout)
    }

    /// A value that is the element's index along `axis`.
    pub fn coordinate(self, axis: usize) -> Result<Self> {
        let axes = self.shape.iter().enumerate().map(|(i, &len)| (len, isize::from(i == axis)));
        let layout = Layout::strided(axes, 0)?;
        self.position(&layout)
    }

    /// A table: the whole buffer of `array`, whatever its layout.
    pub fn table(mut self, array: &Strided) -> Result<Self> {
        self.device.must_be(&array.device)?;
        self.visible_tables.push(self.tables.len());
        self.tables.push(Memory::of(array));
        Ok(self)
    }

    /// As [`table`](Self::table), from inside the closure that is being traced.
    pub fn capture(array: Result<Strided>) -> Option<(Table, Layout)> {
        let array = array.map_err(trace::fail).ok()?;
        let owner = Captured(array.device.clone(), Memory::of(&array));
        let size = array.dtype.size();
        Some((
            Table::capture(owner, table_width(size)).with_halves(size == Size::Half),
            array.layout,
        ))
    }

    /// The elements that `body` makes of the values and tables.
    pub fn compute(
        self,
        dtype: DType,
        body: impl FnOnce(&[Wide], &[Table]) -> Wide,
    ) -> Result<Lazy> {
        let bound = self.bind(None, Box::new(|x, tables| body(x, tables).words(dtype.width())))?;
        Ok(Lazy { bound: Arc::new(bound), dtype })
    }

    /// As `compute`, for any type. `body` gives a value for each [part](Elements::part).
    pub fn compute_parts(
        self,
        dtype: DType,
        body: impl FnOnce(&[Wide], &[Table]) -> [Wide; 2],
    ) -> Result<Elements> {
        if dtype != DType::Complex64 {
            return self.compute(dtype, |x, tables| body(x, tables)[0]).map(Elements::Fused);
        }
        let words = |x: &[Wide], tables: &[Table]| {
            body(x, tables).iter().flat_map(|part| part.words(Width::Pair)).collect()
        };
        let is_recurring = self.key.is_some();
        let bound = self.bind(None, Box::new(words))?;
        let part = |first: usize| -> Result<Elements> {
            let whole = &bound.traced;
            let stage = || Ok(whole.with_program(result_stage(&whole.program, first..first + 2)));
            let mut key = Key::new("part", &[first]);
            key.add_trace(whole);
            let traced = if is_recurring { kept_or(key, stage)? } else { stage()? };
            Ok(Elements::Fused(bound.running(traced.program, DType::F64)))
        };
        Ok(Elements::of_parts(part(0)?, part(2)?))
    }

    /// Combines a value into `target`'s buffer for each element. `body` gives the position and
    /// the value.
    pub fn scatter(
        self,
        target: &mut Strided,
        combine: Combine,
        body: impl Fn(&[Wide], &[Table]) -> (Wide, Wide),
    ) -> Result<()> {
        let run = |on: &dyn Backend, job: &Checked<Scatter<'_>>, buffer: &mut Buffer| {
            on.scatter(job, buffer).map(|()| true)
        };
        self.scatter_by("scatter", target, combine, body, &run).map(drop)
    }

    /// As `scatter`, for a few writes of which the last to each position wins. It says whether the
    /// backend made them.
    pub fn scatter_in_order(
        self,
        target: &mut Strided,
        body: impl Fn(&[Wide], &[Table]) -> (Wide, Wide),
    ) -> Result<bool> {
        if self.shape.iter().product::<usize>() > Scatter::MAX_IN_ORDER {
            return Ok(false);
        }
        self.scatter_by("scatter_in_order", target, Combine::Write, body, &|on, job, buffer| {
            on.scatter_in_order(job, buffer)
        })
    }

    /// As `scatter`, for writes that have equal values wherever their positions repeat. It says whether the
    /// backend made them.
    pub fn scatter_alike(
        self,
        target: &mut Strided,
        body: impl Fn(&[Wide], &[Table]) -> (Wide, Wide),
    ) -> Result<bool> {
        self.scatter_by("scatter_alike", target, Combine::Write, body, &|on, job, buffer| {
            on.scatter_alike(job, buffer)
        })
    }

    fn scatter_by(
        self,
        primitive: &'static str,
        target: &mut Strided,
        combine: Combine,
        body: impl Fn(&[Wide], &[Table]) -> (Wide, Wide),
        run: ScatterCall<'_>,
    ) -> Result<bool> {
        if target.dtype.size() != Size::Half {
            return self.scatter_as(target.dtype.width(), primitive, target, combine, &body, run);
        }
        // Each half is written as its two bytes. A position past the end stays there.
        let mut write_byte = |byte: u32| {
            let body = |x: &[Wide], tables: &[Table]| {
                let (position, value) = body(x, tables);
                (
                    position << 1 | position & 1 << 63 | u64::from(byte),
                    (value.low >> (8 * byte) & 0xFF).into(),
                )
            };
            self.clone().scatter_as(Width::Byte, primitive, target, combine, &body, run)
        };
        Ok(write_byte(0)? && write_byte(1)?)
    }

    fn scatter_as(
        self,
        width: Width,
        primitive: &'static str,
        target: &mut Strided,
        combine: Combine,
        body: Write<'_>,
        run: ScatterCall<'_>,
    ) -> Result<bool> {
        let words = |x: &[Wide], tables: &[Table]| {
            let (position, value) = body(x, tables);
            [position.low, position.high, value.low, value.high][..2 + width.words()].to_vec()
        };
        let bound = self.bind(None, Box::new(words))?;
        if bound.len() == 0 {
            return Ok(true);
        }
        let source = bound.source()?;
        let job = Scatter { source: &source, combine, width }.check()?;
        bound.device.run(primitive, bound.len(), |on| run(on, &job, target.exclusive()?))
    }
}

impl Lazy {
    /// These elements with `body` applied, still in one program.
    pub fn then(&self, dtype: DType, body: impl FnOnce(Wide) -> Wide) -> Result<Self> {
        self.operands()?.compute(dtype, |x, _| body(x[0]))
    }

    /// As `then`, where `body` also sees the element of `other`, broadcast to this shape.
    pub fn zip(
        &self,
        other: &Strided,
        dtype: DType,
        body: impl FnOnce(Wide, Wide) -> Wide,
    ) -> Result<Self> {
        self.operands()?.input(other)?.compute(dtype, |x, _| body(x[0], x[1]))
    }

    /// The operands of a closure whose first value is this.
    pub fn operands(&self) -> Result<Operands> {
        Operands::over(self.device(), self.shape()).fused(self)
    }
}
