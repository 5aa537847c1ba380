//! Reading and writing at computed places.

use isobit_core::job::Combine;
use isobit_core::trace::{Table, Wide};
use isobit_core::{DType, Error, Layout, Result, Width};

use crate::expr::cast;
use crate::lazy::Operands;
use crate::raw::{Raw, broadcast, mismatch, must_index};
use crate::reduce::first_true;
use crate::{Array, Element, Integer, Operand, Slice};

/// An index of `dtype` as a place on an axis of length `len`: a negative one counts from the end.
fn place(index: Wide, dtype: DType, len: usize) -> Wide {
    if !matches!(dtype, DType::I32 | DType::I64) {
        return index;
    }
    let index = cast(index, dtype, DType::I64);
    Wide::select(index.high >> 31, index + Wide::param(len as u64, Width::Pair), index)
}

/// Fails with the first index that is out of range. It waits for the device.
fn check(indices: &Raw, len: usize) -> Result<()> {
    let outside = indices.lazy()?.then(DType::Bool, |index| {
        (place(index, indices.dtype, len).less(Wide::param(len as u64, Width::Pair)) ^ 1).into()
    })?;
    let Some(first) = first_true(&outside)? else { return Ok(()) };
    let bits = indices.read(first)?;
    let index = match indices.dtype {
        DType::I32 => (bits as i32).into(),
        DType::I64 => (bits as i64).into(),
        _ => bits.into(),
    };
    Err(Error::IndexOutOfRange { index, len })
}

/// The position in `x` of the start of each line along `axis`, with a length of 1 for that axis.
fn line_starts(x: &Raw, axis: usize) -> Result<Layout> {
    Ok(x.edit_axes(|axes| axes[axis] = (1, 0))?.layout)
}

fn stride(x: &Raw, axis: usize) -> Wide {
    Wide::param(x.layout.strides()[axis] as u64, Width::Pair)
}

/// Reads `x` at `starts` plus each index times the stride of `axis`. No index is out of range.
fn gather(x: &Raw, axis: usize, starts: &Layout, indices: &Raw, shape: &[usize]) -> Result<Raw> {
    let operands = Operands::over(&x.device, shape).position(starts)?.input(indices)?.table(x)?;
    let element = |at: &[Wide], tables: &[Table]| {
        tables[0].get(at[0] + place(at[1], indices.dtype, x.shape()[axis]) * stride(x, axis))
    };
    operands.compute(x.dtype, element)?.store()
}

/// `take_along_axis`, with no check.
pub fn gather_along(x: &Raw, indices: &Raw, axis: usize) -> Result<Raw> {
    let starts = line_starts(x, axis)?;
    let shape = broadcast("take_along_axis", starts.shape(), indices.shape())
        .map_err(|_| mismatch("take_along_axis", x.shape(), indices.shape()))?;
    gather(x, axis, &starts, indices, &shape)
}

/// The shape of `x` with `axis` replaced by the axes of `indices`.
fn taken_shape(x: &Raw, indices: &Raw, axis: usize) -> Vec<usize> {
    [&x.shape()[..axis], indices.shape(), &x.shape()[axis + 1..]].concat()
}

/// `take_axis`, with no check.
pub fn gather_axis(x: &Raw, indices: &Raw, axis: usize) -> Result<Raw> {
    let starts =
        x.edit_axes(|axes| drop(axes.splice(axis..=axis, vec![(1, 0); indices.rank()])))?;
    let spread = indices.edit_axes(|axes| axes.extend(vec![(1, 0); x.rank() - axis - 1]))?;
    gather(x, axis, &starts.layout, &spread, &taken_shape(x, indices, axis))
}

fn take(x: &Raw, indices: &Raw, axis: isize) -> Result<Raw> {
    let axis = x.axis(axis)?;
    x.device.must_be(&indices.device)?;
    check(indices, x.shape()[axis])?;
    gather_axis(x, indices, axis)
}

/// Finds the last write to each place, and then reads it from there.
fn put(x: &Raw, indices: &Raw, values: &Raw, axis: isize) -> Result<Raw> {
    let axis = x.axis(axis)?;
    let (len, taken) = (x.shape()[axis], taken_shape(x, indices, axis));
    x.device.must_be(&indices.device)?;
    must_index(indices.len(), DType::U32)?;
    let values =
        values.broadcast_to(&taken).map_err(|_| mismatch("put", &taken, values.shape()))?;
    let indices = indices.flatten()?;
    let values = values.reshape(&taken_shape(x, &indices, axis))?;
    check(&indices, len)?;

    let mut writers = Raw::full(&x.device, &[len], DType::U32, 0)?;
    let numbered = |at: &[Wide], _: &[_]| (place(at[0], indices.dtype, len), at[1] + 1);
    Operands::of(&indices)?.flat_index()?.scatter(&mut writers, Combine::Max, numbered)?;
    let writers = writers.edit_axes(|axes| axes.extend(vec![(1, 0); x.rank() - axis - 1]))?;
    let operands = Operands::of(x)?.input(&writers)?.position(&line_starts(&values, axis)?)?;
    let merged = operands.table(&values)?.compute(x.dtype, |at, tables| {
        Wide::select(at[1].low, tables[0].get(at[2] + (at[1] - 1) * stride(&values, axis)), at[0])
    })?;
    merged.store()
}

/// Writes `values`, broadcast, to the positions of `places` in a buffer that nothing shares.
pub fn write(target: &mut Raw, places: &Layout, values: &Raw) -> Result<()> {
    let operands =
        Operands::over(&target.device, places.shape()).position(places)?.input(values)?;
    operands.scatter(target, Combine::Write, |at, _| (at[0], at[1]))
}

fn assign(target: &mut Raw, slices: &[Slice], values: &Raw) -> Result<()> {
    let shape = target.slice(slices)?.shape().to_vec();
    values.broadcast_to(&shape).map_err(|_| mismatch("assign", &shape, values.shape()))?;
    target.unshare()?;
    let places = target.slice(slices)?.layout;
    write(target, &places, values)
}

impl<T: Element> Array<T> {
    /// The elements at these row-major indices, in the shape of `indices`.
    ///
    /// A negative index counts from the end. One out of range is an error, so this waits for them.
    #[doc = example!("assert_eq!(device.array(&[5, 6, 7])?.take(&device.array(&[-1, 0])?)?.to_vec()?, [7, 5]);")]
    pub fn take<I: Integer>(&self, indices: &Array<I>) -> Result<Self> {
        take(&self.raw.flatten()?, &indices.raw, 0).map(Self::new)
    }

    /// [`take`](Self::take) along an axis, which the axes of `indices` replace.
    #[doc = example!(
        "let a = device.arange::<i32>(6)?.reshape([3, 2])?;",
        "assert_eq!(a.take_axis(&device.array(&[2, 0])?, 0)?.to_vec()?, [4, 5, 0, 1]);"
    )]
    pub fn take_axis<I: Integer>(&self, indices: &Array<I>, axis: isize) -> Result<Self> {
        take(&self.raw, &indices.raw, axis).map(Self::new)
    }

    /// As [`take_axis`](Self::take_axis), where each line has its own indices, as from `argsort`.
    #[doc = example!(
        "let a = device.array(&[2, 1, 3, 4])?.reshape([2, 2])?;",
        "assert_eq!(a.take_along_axis(&a.argsort()?, -1)?.to_vec()?, [1, 2, 3, 4]);"
    )]
    pub fn take_along_axis<I: Integer>(&self, indices: &Array<I>, axis: isize) -> Result<Self> {
        let axis = self.raw.axis(axis)?;
        if indices.rank() != self.rank() {
            return Err(mismatch("take_along_axis", self.shape(), indices.shape()));
        }
        check(&indices.raw, self.shape()[axis])?;
        gather_along(&self.raw, &indices.raw, axis).map(Self::new)
    }

    /// Writes `values` where [`take`](Self::take) would read. The last write to a place wins.
    #[doc = example!(
        "let mut a = device.zeros::<i32>([3])?;",
        "a.put(&device.array(&[2, 0, 2])?, &device.array(&[7, 8, 9])?)?;",
        "assert_eq!(a.to_vec()?, [8, 0, 9]);"
    )]
    pub fn put<I: Integer>(&mut self, indices: &Array<I>, values: impl Operand<T>) -> Result<()> {
        let values = values.argument().to_array(self.device())?;
        self.raw = put(&self.raw.flatten()?, &indices.raw, &values, 0)?.reshape(self.shape())?;
        Ok(())
    }

    /// Writes `values` where [`take_axis`](Self::take_axis) would read.
    #[doc = example!(
        "let mut a = device.zeros::<i32>([2, 2])?;",
        "a.put_axis(&device.array(&[1])?, 7, 1)?;",
        "assert_eq!(a.to_vec()?, [0, 7, 0, 7]);"
    )]
    pub fn put_axis<I: Integer>(
        &mut self,
        indices: &Array<I>,
        values: impl Operand<T>,
        axis: isize,
    ) -> Result<()> {
        self.raw = put(&self.raw, &indices.raw, &values.argument().to_array(self.device())?, axis)?;
        Ok(())
    }

    /// Writes `values`, broadcast, where [`slice`](Self::slice) would read. It works in place
    /// unless another array shares the memory.
    #[doc = example!("let mut a = device.zeros::<i32>([4])?;", "a.assign(s![1..;2], 7)?;", "assert_eq!(a.to_vec()?, [0, 7, 0, 7]);")]
    pub fn assign(&mut self, slices: impl AsRef<[Slice]>, values: impl Operand<T>) -> Result<()> {
        let values = values.argument().to_array(self.device())?;
        assign(&mut self.raw, slices.as_ref(), &values)
    }
}
