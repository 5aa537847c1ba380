//! Products, in one order that runs in parallel.
//!
//! Each block of [`BLOCK`] neighbours is multiplied from left to right, and the last block may be short. Those
//! products are the next level, which is treated in the same way, until one is left.

use std::cmp::Reverse;

use isobit_core::ir::Typed;
use isobit_core::job::{Axis, Products};
use isobit_core::trace::{Table, Wide, Word};
use isobit_core::{DType, Kind, Layout, Result};

use crate::array::{AnyArray, Array};
use crate::element::{Class, Number};
use crate::engine::{Axes, Elements, Lines, Operands, Rearrange, Strided, param};
use crate::expr::Value;
use crate::ops::create::computed;

const BLOCK: usize = Products::BLOCK;
const BLOCK_BITS: u32 = BLOCK.ilog2();

/// The factors of one level, packed as `outer x len x inner`.
struct Level {
    flat: AnyArray,
    shape: [usize; 3],
}

/// Where the lines of a level start, for a result that has its other two axes.
fn line_starts([outer, len, inner]: [usize; 3]) -> Result<Layout> {
    Layout::strided([(outer, (len * inner) as isize), (1, 0), (inner, 1)], 0)
}

/// The products of the lines of `x` or of their prefixes, as `dtype`, if the backend makes them itself. It reads
/// only factors that are evenly spaced in memory.
fn by_backend(
    x: &AnyArray,
    axis: Axis,
    is_running: bool,
    dtype: DType,
) -> Result<Option<AnyArray>> {
    let Elements::Stored(stored) = &x.elements else { return Ok(None) };
    let Some(Strided { device, buffer, layout, .. }) = &stored.reshaped_view(&[x.len()]) else {
        return Ok(None);
    };
    let Ok(step) = usize::try_from(layout.strides()[0]) else { return Ok(None) };
    let job = Products::spaced(buffer, [layout.offset(), step], x.dtype(), axis, is_running)?;
    let Some(products) = device.run("products", x.len(), |on| on.products(&job))? else {
        return Ok(None);
    };
    let shape = [axis.outer, if is_running { axis.len } else { 1 }, axis.inner];
    Ok(Some(AnyArray::new(Strided::new(device, products, &shape, dtype)?)))
}

impl Level {
    fn new(x: &AnyArray, shape: [usize; 3]) -> Result<Self> {
        let packed = |part: &AnyArray, _| part.stored()?.packed()?.flatten().map(AnyArray::new);
        Ok(Self { flat: x.part_by_part(&packed)?, shape })
    }

    /// Inside a closure, the way to read the factor at a position.
    fn reader(&self) -> impl Fn(Wide) -> Value {
        let (dtype, parts) =
            (self.flat.dtype(), 0..Elements::stored_types(self.flat.dtype()).len());
        let tables: Vec<_> =
            parts.map(|number| Operands::capture(self.flat.part(number).stored())).collect();
        move |position| {
            let read = |table: &Option<(Table, Layout)>| {
                table.as_ref().map_or(0.into(), |table| table.0.get(position))
            };
            Value::next(&mut tables.iter().map(read), dtype)
        }
    }

    /// The product, as `dtype`, of the block's factors up to the one at `last`, on the line that starts at `start`.
    fn within_block(&self, start: Wide, last: Wide, dtype: DType) -> Value {
        let (read, stride, count) =
            (self.reader(), param(self.shape[2]), last.low & (BLOCK as u32 - 1));
        let mut position = start + Typed::Mul64.of(&[last & !(BLOCK as u64 - 1), stride]);
        let mut product = read(position).cast(dtype).canonical();
        for place in 1..BLOCK as u32 {
            position = Typed::Add64.of(&[position, stride]);
            product = product
                .except(Word::from(place - 1).less(count), product * read(position).cast(dtype));
        }
        product
    }

    /// `body` of each line's start and each place on it, for lines of `len`.
    fn each(
        &self,
        len: usize,
        dtype: DType,
        body: &dyn Fn(Wide, Wide) -> Value,
    ) -> Result<AnyArray> {
        let operands = Operands::over(self.flat.device(), &[self.shape[0], len, self.shape[2]]);
        computed(operands.position(&line_starts(self.shape)?)?.coordinate(1)?, dtype, &|x| {
            body(x[0], x[1])
        })?
        .copy()
    }

    fn next(&self, dtype: DType) -> Result<Self> {
        let [outer, len, inner] = self.shape;
        let products = self.each(len.div_ceil(BLOCK), dtype, &|start, block| {
            let (end, last) = (block << BLOCK_BITS | (BLOCK as u64 - 1), param(len - 1));
            self.within_block(start, Wide::select(end.less(last), end, last), dtype)
        })?;
        Self::new(&products, [outer, len.div_ceil(BLOCK), inner])
    }
}

/// The products along one axis of a view whose axes are not in the order of memory, if the backend makes them of the
/// view that has that order. Only the results are then transposed.
fn in_memory_order(x: &AnyArray, along: usize, dtype: DType) -> Result<Option<AnyArray>> {
    let Elements::Stored(stored) = &x.elements else { return Ok(None) };
    let mut order = Vec::from_iter(0..x.rank());
    order.sort_by_key(|&axis| Reverse(stored.layout.strides()[axis]));
    let place_of = |axis: usize| order.iter().take_while(|&&other| other != axis).count();
    let moved = x.permuted(&order)?;
    let lines = Lines::new(moved.shape(), &Axes::from(place_of(along) as isize).keep())?;
    let Some(products) = by_backend(&moved, lines.axis, false, dtype)? else { return Ok(None) };
    let back = Vec::from_iter((0..x.rank()).map(place_of));
    products.reshape(&lines.shape)?.permuted(&back)?.copy().map(Some)
}

fn prod(x: &AnyArray, lines: &Lines, dtype: DType) -> Result<AnyArray> {
    if x.is_empty() {
        return AnyArray::ones(x.device(), &lines.shape, dtype);
    }
    let x = lines.arrange(x)?;
    if let Some(products) = by_backend(&x, lines.axis, false, dtype)? {
        return products.reshape(&lines.shape);
    }
    if lines.folded.len() == 1
        && let Some(products) = in_memory_order(&x, lines.folded.start, dtype)?
    {
        return products.reshape(&lines.shape);
    }
    let first = Level::new(&x, [lines.axis.outer, lines.axis.len, lines.axis.inner])?;
    if let Some(products) = by_backend(&first.flat, lines.axis, false, dtype)? {
        return products.reshape(&lines.shape);
    }
    let mut level = first.next(dtype)?;
    while level.shape[1] > 1 {
        level = level.next(dtype)?;
    }
    level.flat.reshape(&lines.shape)
}

/// The `prod` of each prefix. It is the product within its own block, and then at each higher level the product of
/// the whole blocks before it in theirs, times that.
fn cumprod(x: &AnyArray, lines: &Lines) -> Result<AnyArray> {
    let (dtype, shape) = (x.dtype(), [lines.axis.outer, lines.axis.len, lines.axis.inner]);
    if let Some(products) = by_backend(x, lines.axis, true, dtype)? {
        return Ok(products);
    }
    let first = Level::new(x, shape)?;
    if let Some(products) = by_backend(&first.flat, lines.axis, true, dtype)? {
        return Ok(products);
    }
    let (mut prefixes, mut level) = (Vec::new(), Level::new(&first.flat, shape)?);
    while level.shape[1] > BLOCK {
        level = level.next(dtype)?;
        prefixes.push(level.each(level.shape[1], dtype, &|start, place| {
            level.within_block(start, place, dtype)
        })?);
    }
    if prefixes.is_empty() {
        return first
            .each(shape[1], dtype, &|start, place| first.within_block(start, place, dtype));
    }

    let joined = AnyArray::concatenate(&prefixes, 1)?;
    let upper = Level::new(&joined, [shape[0], joined.shape()[1], shape[2]])?;
    let operands = Operands::over(x.device(), &shape).position(&line_starts(shape)?)?;
    let operands = operands.position(&line_starts(upper.shape)?)?.coordinate(1)?;
    computed(operands, dtype, &|values| {
        let (start, mut upper_start, mut place) = (values[0], values[1], values[2]);
        let (read, mut product) = (upper.reader(), first.within_block(start, place, dtype));
        for level in &prefixes {
            place = place >> BLOCK_BITS;
            let before = read(upper_start + Typed::Mul64.of(&[place - 1, param(shape[2])]));
            product = product.except(place.low & (BLOCK as u32 - 1), before * product);
            upper_start = upper_start + param(level.shape()[1] * shape[2]);
        }
        product
    })?
    .copy()
}

impl AnyArray {
    /// As [`Array::prod_axes`].
    pub fn prod(&self, axes: impl Into<Axes>) -> Result<Self> {
        let dtype = match self.of_class("prod", Class::Number)?.dtype().kind() {
            Kind::Signed => DType::I64,
            Kind::Unsigned => DType::U64,
            _ => self.dtype(),
        };
        prod(self, &Lines::new(self.shape(), &axes.into())?, dtype)
    }

    /// As [`Array::cumprod_axis`], or with `None` as [`Array::cumprod`].
    pub fn cumprod(&self, axis: Option<isize>) -> Result<Self> {
        let lines = Lines::new(self.of_class("cumprod", Class::Number)?.shape(), &axis.into())?;
        let products = if self.is_empty() { self.clone() } else { cumprod(self, &lines)? };
        if axis.is_some() { products.reshape(self.shape()) } else { products.flatten() }
    }
}

impl<T: Number> Array<T> {
    /// The product, which is 1 for no elements. Integers wrap in 64 bits.
    ///
    /// Each block of 8 neighbours is multiplied from left to right, then each block of 8 of those products, and so on.
    #[doc = example!("assert_eq!(device.array(&[2.0f32, 3.0, 4.0])?.prod()?.item()?, 24.0);")]
    pub fn prod(&self) -> Result<Array<T::Sum>> {
        self.prod_axes(..)
    }

    /// [`prod`](Self::prod) along an axis.
    #[doc = example!("assert_eq!(device.full([2, 3], 2i32)?.prod_axis(1)?.to_vec()?, [8, 8]);")]
    pub fn prod_axis(&self, axis: isize) -> Result<Array<T::Sum>> {
        self.prod_axes(axis)
    }

    /// [`prod`](Self::prod) over several [`Axes`] at once, which may be kept.
    #[doc = example!("assert_eq!(device.full([2, 1, 3], 2i32)?.prod_axes([0, 2])?.to_vec()?, [64]);")]
    pub fn prod_axes(&self, axes: impl Into<Axes>) -> Result<Array<T::Sum>> {
        self.any.prod(axes).map(Array::new)
    }

    /// The [`prod`](Self::prod) of each prefix, in row-major order. Integers keep their type and wrap.
    #[doc = example!("assert_eq!(device.array(&[2, 3, 4])?.cumprod()?.to_vec()?, [2, 6, 24]);")]
    pub fn cumprod(&self) -> Result<Self> {
        self.any.cumprod(None).map(Self::new)
    }

    /// [`cumprod`](Self::cumprod) along an axis.
    #[doc = example!("assert_eq!(device.full([2, 2], 3i32)?.cumprod_axis(0)?.to_vec()?, [3, 3, 9, 9]);")]
    pub fn cumprod_axis(&self, axis: isize) -> Result<Self> {
        self.any.cumprod(Some(axis)).map(Self::new)
    }
}
