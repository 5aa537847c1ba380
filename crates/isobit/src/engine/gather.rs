//! Reading and writing at computed positions.

use isobit_core::ir::Typed;
use isobit_core::job::{Combine, Slices, Stored};
use isobit_core::trace::{Table, Wide, Word};
use isobit_core::{DType, Layout, Result, Size, Width};

use super::lazy::Lazy;
use super::operands::Operands;
use super::shape::{Rearrange, broadcast, mismatch};
use super::strided::Strided;

/// A length or an index that is passed to a program at run time.
pub fn param(count: usize) -> Wide {
    Wide::param(count as u64, Width::Pair)
}

/// The position of the start of each line along `axis`, with a length of 1 for that axis.
pub fn line_starts(layout: &Layout, axis: usize) -> Result<Layout> {
    layout.edit_axes(|axes| axes[axis] = (1, 0))
}

/// The position of element `place` of the line along `axis` that starts at `start`.
pub fn position_on(layout: &Layout, axis: usize, start: Wide, place: Wide) -> Wide {
    let stride = Wide::param(layout.strides()[axis] as u64, Width::Pair);
    Typed::Add64.of(&[start, Typed::Mul64.of(&[place, stride])])
}

/// The shape of `x` with `axis` replaced by the axes of `indices`.
pub fn taken_shape(x: &[usize], indices: &[usize], axis: usize) -> Vec<usize> {
    [&x[..axis], indices, &x[axis + 1..]].concat()
}

/// What a gather makes of an index: its place on the axis, and 1 if it has one. Elements with none
/// are 0.
pub type Resolve<'a> = &'a dyn Fn(Wide) -> (Wide, Word);

/// An index that is its own place.
const IN_RANGE: Resolve<'_> = &|index| (index, Word::Const(1));

/// Reads `x` along `axis`. With `each_line`, `indices` has the rank of `x` and is broadcast against
/// it. Otherwise its axes replace `axis`.
pub fn gather(
    x: &Strided,
    indices: &Strided,
    axis: usize,
    each_line: bool,
    resolve: Resolve<'_>,
) -> Result<Lazy> {
    let (starts, indices) = if each_line {
        (line_starts(&x.layout, axis)?, indices.clone())
    } else {
        let ones = |count: usize| vec![(1, 0); count];
        let starts =
            x.layout.edit_axes(|axes| drop(axes.splice(axis..=axis, ones(indices.rank()))))?;
        (starts, indices.edit_axes(|axes| axes.extend(ones(x.rank() - axis - 1)))?)
    };
    let shape = broadcast("take_along_axis", starts.shape(), indices.shape())
        .map_err(|_| mismatch("take_along_axis", x.shape(), indices.shape()))?;
    let operands =
        Operands::over(&x.device, &shape).position(&starts)?.input(&indices)?.table(x)?;
    operands.compute(x.dtype, |values: &[Wide], tables: &[Table]| {
        let (start, (place, exists)) = (values[0], resolve(values[1]));
        tables[0].get(Wide::select(exists, position_on(&x.layout, axis, start, place), u64::MAX))
    })
}

/// `take_along_axis`, for unsigned indices that are in range.
pub fn gather_along(x: &Strided, indices: &Strided, axis: usize) -> Result<Strided> {
    gather(x, indices, axis, true, IN_RANGE)?.store()
}

/// `take_axis`, for unsigned indices that are in range.
pub fn gather_axis(x: &Strided, indices: &Strided, axis: usize) -> Result<Strided> {
    x.take_slices(indices, axis, false)?.map_or_else(|| x.gather_rows(indices, axis, IN_RANGE), Ok)
}

impl Strided {
    /// `take_axis`, if every index is in range and the backend copies the slices with no program.
    pub fn take_slices(&self, indices: &Self, axis: usize, from_end: bool) -> Result<Option<Self>> {
        let shape = taken_shape(self.shape(), indices.shape(), axis);
        let len = Layout::contiguous(&shape).map_or(0, |result| result.len());
        if len == 0 || self.len() == 0 || !Stored::takes(self.dtype) {
            return Ok(None);
        }
        let job = Slices::new(
            &self.layout,
            (&self.buffer, self.dtype),
            axis,
            indices.as_stored(),
            from_end,
        )?;
        let width = self.dtype.width();
        let taken =
            self.device.run("take_slices", len, |on| on.take_slices(&job, &self.buffer, width))?;
        taken.map(|buffer| Self::new(&self.device, buffer, &shape, self.dtype)).transpose()
    }

    /// The same memory as pairs of neighbours along the last axis, if it is words that allow that.
    fn as_pairs(&self) -> Option<Self> {
        let mut axes: Vec<(usize, isize)> = self.layout.axes().collect();
        let (len, stride) = axes.pop()?;
        let is_even = len % 2 == 0 && self.layout.offset().is_multiple_of(2);
        let is_aligned = stride == 1 && is_even && axes.iter().all(|axis| axis.1 % 2 == 0);
        let halved = axes.iter().map(|&(len, stride)| (len, stride / 2)).chain([(len / 2, 1)]);
        let pairs = self.with_axes(halved, self.layout.offset() / 2).ok()?;
        (self.dtype.size() == Size::Word && is_aligned)
            .then_some(Self { dtype: DType::U64, ..pairs })
    }

    /// `take_axis`. Whole rows of words move two at a time, which halves the work on their indices.
    pub fn gather_rows(&self, indices: &Self, axis: usize, resolve: Resolve<'_>) -> Result<Self> {
        let Some(pairs) = self.as_pairs().filter(|_| axis + 1 < self.rank()) else {
            return gather(self, indices, axis, false, resolve)?.store();
        };
        let shape = taken_shape(self.shape(), indices.shape(), axis);
        Layout::contiguous(&shape)?;
        gather(&pairs, indices, axis, false, resolve)?.store()?.reinterpret(self.dtype, &shape)
    }
}

/// Writes `values`, broadcast, to the positions of `places` in a buffer that nothing shares.
pub fn write(target: &mut Strided, places: &Layout, values: &Strided) -> Result<()> {
    let operands =
        Operands::over(&target.device, places.shape()).position(places)?.input(values)?;
    operands.scatter(target, Combine::Write, |values, _| (values[0], values[1]))
}
