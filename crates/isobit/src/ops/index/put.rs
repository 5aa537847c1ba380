//! Writing at computed places.

use isobit_core::job::Combine;
use isobit_core::trace::{Table, Wide};
use isobit_core::{DType, Layout, Result, Width};

use super::bounds::{Indices, OutOfRange};
use crate::array::{AnyArray, AnyOperand, Argument, Array, Operand, Slice, sliced};
use crate::element::{Element, Integer, require_type};
use crate::engine::{Elements, Operands, Rearrange, Strided, line_starts, mismatch, must_index};
use crate::engine::{position_on, resolve_axis, taken_shape, write};
use crate::ops::order::{Payload, Sort, sort};

/// An axis of up to this many places for each index gets a table of writers. A longer one costs less
/// if the indices are sorted.
const PLACES_PER_INDEX: usize = 4;

/// Writes along an axis of `places`, which is a layout in the target's buffer. The last write to a place wins,
/// so only that one is made.
struct Put<'a> {
    places: Layout,
    axis: usize,
    /// A vector.
    indices: &'a Indices,
}

impl Put<'_> {
    /// A vector as one that runs along the axis.
    fn along_axis<T: Rearrange>(&self, vector: &T) -> Result<T> {
        let after = self.places.shape().len() - self.axis - 1;
        vector.edit_axes(|axes| axes.extend(vec![(1, 0); after]))
    }

    /// The operands of each write, whose values `position` takes first.
    fn writes(&self) -> Result<Operands> {
        let indices = &self.indices.array;
        let shape = taken_shape(self.places.shape(), indices.shape(), self.axis);
        Operands::over(&indices.device, &shape)
            .position(&line_starts(&self.places, self.axis)?)?
            .input(&self.along_axis(indices)?)
    }

    /// Where one of `writes` goes.
    fn position(&self, x: &[Wide]) -> Wide {
        let (start, (place, exists)) = (x[0], self.indices.resolve(x[1]));
        Wide::select(exists, position_on(&self.places, self.axis, start, place), u64::MAX)
    }

    /// Makes all writes of one scalar, in any order. It says whether the backend did.
    fn fill(&self, target: &mut Strided, bits: u64) -> Result<bool> {
        let width = target.dtype.width();
        self.writes()?.scatter_alike(target, |x, _| (self.position(x), Wide::param(bits, width)))
    }

    /// Writes `values`, which have an element for each write.
    fn write(&self, target: &mut Strided, values: &Strided) -> Result<()> {
        let body = |x: &[Wide], _: &[Table]| (self.position(x), x[2]);
        let writes = self.writes()?.input(values)?;
        // The backend may find the last write to each place itself, and need not if all are alike.
        let is_done = match values.layout.strides()[self.axis] {
            0 => writes.scatter_alike(target, body)?,
            _ => writes.scatter_in_order(target, body)?,
        };
        if is_done {
            Ok(())
        } else if self.places.shape()[self.axis] <= PLACES_PER_INDEX * self.indices.array.len() {
            self.by_table(target, values)
        } else {
            self.by_sorting(target, values)
        }
    }

    /// Notes the last write to each place, and then visits every place.
    fn by_table(&self, target: &mut Strided, values: &Strided) -> Result<()> {
        let len = self.places.shape()[self.axis];
        let mut writers = Strided::full(&target.device, &[len], DType::U32, 0)?;
        Operands::of(&self.indices.array)?.flat_index()?.scatter(
            &mut writers,
            Combine::Max,
            |x, _| {
                let ((place, exists), number) = (self.indices.resolve(x[0]), x[1]);
                (Wide::select(exists, place, u64::MAX), number + 1)
            },
        )?;
        let operands = Operands::over(&target.device, self.places.shape())
            .position(&self.places)?
            .input(&self.along_axis(&writers)?)?
            .position(&line_starts(&values.layout, self.axis)?)?
            .table(values)?;
        operands.scatter(target, Combine::Write, |x, tables| {
            let (position, writer, start) = (x[0], x[1], x[2]);
            (
                Wide::select(writer.low, position, u64::MAX),
                tables[0].get(position_on(&values.layout, self.axis, start, writer - 1)),
            )
        })
    }

    /// Sorts the writes by place, and then makes the last of each run.
    fn by_sorting(&self, target: &mut Strided, values: &Strided) -> Result<()> {
        let len = self.places.shape()[self.axis];
        // A key is one more than its place, and 0 for an index with none.
        let key_type = if len < u32::MAX as usize { DType::U32 } else { DType::U64 };
        let keys = self.indices.array.map(key_type, |index| {
            let (place, exists) = self.indices.resolve(index);
            Wide::select(exists, place + 1, 0)
        })?;
        let (keys, numbers) = sort(&keys, Payload::Indices, Sort::ascending())?;
        let operands = Operands::over(&target.device, values.shape())
            .position(&line_starts(&self.places, self.axis)?)?
            .position(&line_starts(&values.layout, self.axis)?)?
            .input(&self.along_axis(&numbers)?)?
            .coordinate(self.axis)?
            .table(&keys)?
            .table(values)?;
        operands.scatter(target, Combine::Write, |x, tables| {
            let (target_start, values_start, number, rank) = (x[0], x[1], x[2], x[3]);
            let (key, next) = (tables[0].get(rank), rank + 1);
            let has_next = next.less(Wide::param(keys.len() as u64, Width::Pair));
            let loses = key.is_zero() | has_next & key.equals(tables[0].get(next));
            let position = position_on(&self.places, self.axis, target_start, key - 1);
            (
                Wide::select(loses, u64::MAX, position),
                tables[1].get(position_on(&values.layout, self.axis, values_start, number)),
            )
        })
    }
}

/// Writes each part of `values` to that of `x`.
fn write_parts(
    op: &str,
    x: &mut AnyArray,
    values: Argument<'_>,
    write: &dyn Fn(&mut Elements, Argument<'_>) -> Result<()>,
) -> Result<()> {
    require_type(op, x.dtype(), values.dtype())?;
    let mut parts = x.elements.parts_mut().iter_mut().enumerate();
    parts.try_for_each(|(number, part)| write(part, values.part(number)))
}

fn put(
    x: &mut Elements,
    indices: &AnyArray,
    values: Argument<'_>,
    axis: Option<isize>,
    mode: Option<OutOfRange>,
) -> Result<()> {
    let array =
        matches!(values, Argument::Array(_)).then(|| values.stored(x.device())).transpose()?;
    let shape = if axis.is_some() { x.shape().to_vec() } else { vec![x.shape().iter().product()] };
    let axis = resolve_axis(axis.unwrap_or(0), shape.len())?;
    x.device().must_be(indices.device())?;
    must_index(indices.len(), DType::U32)?;
    let taken = taken_shape(&shape, indices.shape(), axis);
    let own_shape = array.as_ref().map_or(&[][..], Strided::shape);
    Layout::contiguous(own_shape)?
        .broadcast_to(&taken)
        .map_err(|_| mismatch("put", &taken, own_shape))?;
    let flat = taken_shape(&shape, &[indices.len()], axis);
    let spread = |values: Strided| values.broadcast(&taken)?.reshape(&flat);
    let array = array.map(spread).transpose()?;
    let indices = Indices::new(&indices.flatten()?, shape[axis], true, mode)?;
    if let (Argument::Scalar([bits, _], _), Elements::Stored(target)) = (values, &mut *x)
        && target.is_worth_overwriting()
        && let Some(places) = target.layout.reshaped_view(&shape)
        && indices.fill_directly(target, &places, axis, bits)?
    {
        return Ok(());
    }
    indices.checked(|| {
        let target = x.stored_mut()?;
        if !target.is_worth_overwriting() || target.layout.reshaped_view(&shape).is_none() {
            *target = target.copy()?;
        }
        let put = Put { places: target.reshape(&shape)?.layout, axis, indices: &indices };
        if let Argument::Scalar([bits, _], _) = values
            && put.fill(target, bits)?
        {
            return Ok(());
        }
        let array = array.map_or_else(|| spread(values.stored(&target.device)?), Ok)?;
        put.write(target, &array)
    })
}

fn assign(x: &mut Elements, slices: &[Slice], values: Argument<'_>) -> Result<()> {
    let values = values.stored(x.device())?;
    let shape = x.rearranged(&|layout| sliced(layout, slices))?.shape().to_vec();
    values.broadcast(&shape).map_err(|_| mismatch("assign", &shape, values.shape()))?;
    let target = x.stored_mut()?;
    target.unshare()?;
    write(target, &sliced(&target.layout, slices)?, &values)
}

impl<T: Element> Array<T> {
    /// Writes `values` where [`take`](Self::take) would read. The last write to a place wins. It
    /// works in place unless another array shares the memory, and waits to check the indices.
    #[doc = example!(
        "let mut a = device.zeros::<i32>([3])?;",
        "a.put(&device.array(&[2, 0, 2])?, &device.array(&[7, 8, 9])?)?;",
        "assert_eq!(a.to_vec()?, [8, 0, 9]);"
    )]
    pub fn put<I: Integer>(&mut self, indices: &Array<I>, values: impl Operand<T>) -> Result<()> {
        self.any.put(&indices.any, values, None, None)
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
        self.any.put(&indices.any, values, Some(axis), None)
    }

    /// [`put`](Self::put), with no wait.
    #[doc = example!(
        "let mut a = device.zeros::<i32>([3])?;",
        "a.put_with(&device.array(&[1, 9])?, 7, OutOfRange::Skip)?;",
        "assert_eq!(a.to_vec()?, [0, 7, 0]);"
    )]
    pub fn put_with<I: Integer>(
        &mut self,
        indices: &Array<I>,
        values: impl Operand<T>,
        mode: OutOfRange,
    ) -> Result<()> {
        self.any.put(&indices.any, values, None, Some(mode))
    }

    /// [`put_axis`](Self::put_axis), with no wait.
    #[doc = example!(
        "let mut a = device.zeros::<i32>([2, 2])?;",
        "a.put_axis_with(&device.array(&[3])?, 7, 1, OutOfRange::Wrap)?;",
        "assert_eq!(a.to_vec()?, [0, 7, 0, 7]);"
    )]
    pub fn put_axis_with<I: Integer>(
        &mut self,
        indices: &Array<I>,
        values: impl Operand<T>,
        axis: isize,
        mode: OutOfRange,
    ) -> Result<()> {
        self.any.put(&indices.any, values, Some(axis), Some(mode))
    }

    /// Writes `values`, broadcast, where [`slice`](Self::slice) would read. It works in place
    /// unless another array shares the memory.
    #[doc = example!(
        "let mut a = device.zeros::<i32>([4])?;",
        "a.assign(s![1..;2], 7)?;",
        "assert_eq!(a.to_vec()?, [0, 7, 0, 7]);"
    )]
    pub fn assign(&mut self, slices: impl AsRef<[Slice]>, values: impl Operand<T>) -> Result<()> {
        self.any.assign(slices, values)
    }
}

impl AnyArray {
    /// As [`Array::put`], along an axis if one is given, and with no wait if a mode is.
    pub fn put(
        &mut self,
        indices: &Self,
        values: impl AnyOperand,
        axis: Option<isize>,
        mode: Option<OutOfRange>,
    ) -> Result<()> {
        write_parts("put", self, values.argument(), &|part, values| {
            put(part, indices, values, axis, mode)
        })
    }

    /// As [`Array::assign`].
    pub fn assign(&mut self, slices: impl AsRef<[Slice]>, values: impl AnyOperand) -> Result<()> {
        write_parts("assign", self, values.argument(), &|part, values| {
            assign(part, slices.as_ref(), values)
        })
    }
}
