//! Running programs into buffers: copies, several results at once, and updates in place.

use std::cmp::Reverse;
use std::sync::Arc;

use isobit_core::job::{Combine, MapMany, Output, Update};
use isobit_core::lower::result_stage;
use isobit_core::trace::{Table, Traced, Wide, Word};
use isobit_core::{DType, Error, Layout, Program, Result, Size};

use super::elements::Elements;
use super::lazy::{Bound, Input, Lazy, Memory};
use super::operands::Operands;
use super::shape::{Rearrange, must_reshape};
use super::strided::Strided;
use crate::device::Device;

/// The bits of each element of `N` bytes.
fn extended<const N: usize>(bytes: &[u8]) -> Vec<u64> {
    let bits =
        |element: &[u8; N]| element.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
    bytes.as_chunks().0.iter().map(bits).collect()
}

impl Strided {
    pub fn full(device: &Device, shape: &[usize], dtype: DType, bits: u64) -> Result<Self> {
        let value = |_: &[Wide], _: &[_]| Wide::param(bits, dtype.width());
        let mut operands = Operands::over(device, shape).flat_index()?;
        if bits == 0 {
            operands = operands.recurring("zero bits", &[dtype.width() as usize]);
        }
        operands.compute(dtype, value)?.store()
    }

    pub fn lazy(&self) -> Result<Lazy> {
        if self.dtype.size() == Size::Half {
            return Operands::of(self)?.compute(self.dtype, |x, _| x[0]);
        }
        let inputs = vec![Input { memory: Some(Memory::of(self)), layout: self.layout.clone() }];
        let traced = Traced::copy(self.dtype.width()).clone();
        let bound = Bound { device: self.device.clone(), inputs, tables: Vec::new(), traced };
        Ok(Lazy { bound: Arc::new(bound), dtype: self.dtype })
    }

    /// Applies `body` to each element.
    pub fn map(&self, dtype: DType, body: impl FnOnce(Wide) -> Wide) -> Result<Self> {
        Operands::of(self)?.compute(dtype, |x, _| body(x[0]))?.store()
    }

    /// The elements in a new row-major buffer.
    pub fn copy(&self) -> Result<Self> {
        self.lazy()?.store()
    }

    /// The elements row-major from the start of a buffer, copied only if they are not.
    pub fn packed(&self) -> Result<Self> {
        let packed = self.layout.is_contiguous() && self.layout.offset() == 0;
        if packed { self.with_layout(Layout::contiguous(self.shape())?) } else { self.copy() }
    }

    /// Copies the elements unless each has a place of its own that no other array sees.
    pub fn unshare(&mut self) -> Result<()> {
        if !self.is_exclusive() {
            *self = self.copy()?;
        }
        Ok(())
    }

    /// A view where strides can express the new shape, else a copy.
    pub fn reshape(&self, shape: &[usize]) -> Result<Self> {
        must_reshape(self.shape(), shape)?;
        match self.reshaped_view(shape) {
            Some(view) => Ok(view),
            None => self.copy()?.with_layout(Layout::contiguous(shape)?),
        }
    }

    pub fn flatten(&self) -> Result<Self> {
        self.reshape(&[self.len()])
    }

    /// Fills `out`, which has room for exactly the elements, in row-major order.
    pub fn download(&self, out: &mut [u8]) -> Result<()> {
        self.device.report_deferred()?;
        if out.is_empty() {
            return Ok(());
        }
        let dense = if self.layout.is_contiguous() { self.clone() } else { self.copy()? };
        let offset = dense.layout.offset() * self.dtype.bytes();
        self.device.run("download", self.len(), |on| on.download(&dense.buffer, offset, out))
    }

    /// The bits of the element with row-major index `index`.
    pub fn read(&self, index: usize) -> Result<u64> {
        let mut bytes = [0; 8];
        let one = self.with_axes([], self.layout.position(index))?;
        one.download(&mut bytes[..self.dtype.bytes()])?;
        Ok(u64::from_le_bytes(bytes))
    }

    /// The bits of all elements, in row-major order.
    pub fn read_all(&self) -> Result<Vec<u64>> {
        let size = self.dtype.bytes();
        let mut bytes = vec![0; self.len() * size];
        self.download(&mut bytes)?;
        Ok(match size {
            1 => extended::<1>(&bytes),
            2 => extended::<2>(&bytes),
            4 => extended::<4>(&bytes),
            _ => extended::<8>(&bytes),
        })
    }

    /// Runs `new`, whose input 0 is this array and which has its shape, in place if it can. It says
    /// whether it did. No array but `new` may share the memory.
    fn update(&mut self, new: &mut Lazy) -> Result<bool> {
        // The order of the work is free, so it follows the order of the memory.
        let mut order: Vec<usize> = (0..self.rank()).collect();
        order.sort_by_key(|&axis| Reverse(self.layout.strides()[axis]));
        let in_memory = self.layout.permuted(&order)?;
        if self.len() == 0 || !in_memory.is_contiguous() || in_memory.offset() != 0 {
            return Ok(false);
        }
        let bound = Arc::make_mut(&mut new.bound);
        // The target is borrowed for writing, so the source lets go of it for that time.
        bound.inputs[0].memory = None;
        let width = self.dtype.width();
        let mut run = || {
            let ordered = bound.permuted(&order)?;
            let source = ordered.updating()?;
            let job = Update::new(&source, width)?;
            bound.device.run("update", self.len(), |on| on.update(&job, self.exclusive()?))
        };
        let done = run();
        bound.inputs[0].memory = Some(Memory::of(self));
        done
    }
}

impl Elements {
    /// Replaces the elements by those that `describe` makes of them, which must be its first operand
    /// and keep their type and shape. That is done in place where nothing shares the memory.
    pub fn update(&mut self, describe: &dyn Fn(&Self) -> Result<Self>) -> Result<()> {
        let is_exclusive = match self {
            Self::Stored(array) => array.dtype.size() != Size::Half && array.is_worth_overwriting(),
            Self::Fused(_) | Self::Parts(_) => false,
        };
        let mut new = describe(self)?;
        if is_exclusive
            && let (Self::Stored(array), Self::Fused(new)) = (&mut *self, &mut new)
            && array.update(new)?
        {
            return Ok(());
        }
        *self = new.copy()?;
        Ok(())
    }
}

/// A closure that gives several values.
pub type Body<'a> = Box<dyn FnOnce(&[Wide]) -> Vec<Wide> + 'a>;

/// The words of `values`, which have these types.
pub fn words_of(values: &[Wide], dtypes: &[DType]) -> Vec<Word> {
    values.iter().zip(dtypes).flat_map(|(value, dtype)| value.words(dtype.width())).collect()
}

impl Bound {
    /// The elements that another program with the same parameters makes of these operands.
    pub(super) fn running(&self, program: Arc<Program>, dtype: DType) -> Lazy {
        let bound = Self { traced: self.traced.with_program(program), ..self.clone() };
        Lazy { bound: Arc::new(bound), dtype }
    }

    /// Stores outputs of these types: in one pass if the backend can, and otherwise one by one.
    pub(super) fn store_many(&self, dtypes: &[DType]) -> Result<Vec<Strided>> {
        let outputs = Output::in_turn(dtypes.iter().map(|dtype| dtype.size()));
        let can_store = self.device.backend().has_halves()
            || outputs.iter().all(|output| output.size != Size::Half);
        if self.len() > 0 && outputs.len() > 1 && can_store {
            let source = self.source()?;
            let job = MapMany::new(&source, &outputs)?;
            if let Some(buffers) =
                self.device.run("map_many", self.len(), |on| on.map_many(&job))?
            {
                let array =
                    |(buffer, &dtype)| Strided::new(&self.device, buffer, self.shape(), dtype);
                return buffers.into_iter().zip(dtypes).map(array).collect();
            }
        }
        let alone = |(output, &dtype): (Output, &DType)| {
            self.running(result_stage(&self.traced.program, output.words), dtype).store()
        };
        outputs.into_iter().zip(dtypes).map(alone).collect()
    }
}

impl Operands {
    /// Counts the elements in each of `bins` bins. Other bin numbers are left out.
    pub fn tally(self, bins: usize, bin: impl Fn(&[Wide], &[Table]) -> Wide) -> Result<Strided> {
        let len = self.shape().iter().product();
        Error::limit("the number of elements", len, u32::MAX.into(), "count in smaller pieces")?;
        let mut counts = Strided::full(self.device(), &[bins], DType::U32, 0)?;
        self.scatter(&mut counts, Combine::Add, |values, tables| (bin(values, tables), 1.into()))?;
        counts.map(DType::U64, |count| count)
    }

    /// The program that gives the words of `body`'s values, which have these types.
    pub fn bind_all(self, dtypes: &[DType], body: &dyn Fn(&[Wide]) -> Vec<Wide>) -> Result<Bound> {
        self.bind(None, Box::new(|x, _| words_of(&body(x), dtypes)))
    }

    /// Computes and stores the values, of these types, that `body` gives for each element.
    pub fn store_many(self, dtypes: &[DType], body: Body<'_>) -> Result<Vec<Strided>> {
        let words = |x: &[Wide], _: &[Table]| words_of(&body(x), dtypes);
        self.bind(None, Box::new(words))?.store_many(dtypes)
    }
}
