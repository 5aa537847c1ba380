//! A source with its axes in another order, so that a walk over it follows memory.

use std::cmp::Reverse;

use arrayvec::ArrayVec;
use isobit_core::job::Axis;
use isobit_core::trace::Traced;
use isobit_core::{Buffer, Layout, MAX_RANK, Operand, Result, Source, Width};

/// Some axes, by number.
pub type Order = ArrayVec<usize, MAX_RANK>;

/// The axis along which a layout's elements are nearest in memory, if they are not all at one position.
pub fn nearest_axis(layout: &Layout) -> Option<usize> {
    let moving = layout.axes().enumerate().filter(|&(_, (len, stride))| len > 1 && stride != 0);
    moving.min_by_key(|&(_, (_, stride))| stride.unsigned_abs()).map(|(axis, _)| axis)
}

/// About how far one step along an axis goes in memory. An axis that repeats its elements counts as the
/// farthest.
pub fn distance(layout: &Layout, axis: usize) -> usize {
    layout.strides()[axis].unsigned_abs().wrapping_sub(1)
}

/// Whether a walk in row-major order takes long strides, and comes back later for the elements between.
pub fn is_transposed(layout: &Layout) -> bool {
    let later_strides = |axis: usize| &layout.strides()[axis + 1..];
    nearest_axis(layout).is_some_and(|axis| later_strides(axis).iter().any(|&stride| stride != 0))
}

/// The layout of the first input that has the most different elements in memory.
pub fn leading_layout<'a>(source: &'a Source<'_>) -> Option<&'a Layout> {
    let different = |layout: &&Layout| -> usize {
        layout.axes().filter(|&(_, stride)| stride != 0).map(|(len, _)| len).product()
    };
    let in_memory = source.operands().iter().filter(|operand| operand.buffer.is_some());
    in_memory.map(|operand| &operand.layout).rev().max_by_key(different)
}

/// The axes of `layout` in this order.
pub fn permuted(layout: &Layout, order: &[usize]) -> Result<Layout> {
    let axes = order.iter().map(|&axis| (layout.shape()[axis], layout.strides()[axis]));
    Layout::strided(axes, layout.offset())
}

/// Where the elements of an array of this shape lie, if it is stored row-major with its axes in this order.
pub fn stored_in_order(shape: &[usize], order: &[usize]) -> Result<Layout> {
    let stored = Layout::contiguous(&Order::from_iter(order.iter().map(|&axis| shape[axis])))?;
    let mut places: Order = (0..order.len()).collect();
    places.sort_by_key(|&place| order[place]);
    permuted(&stored, &places)
}

/// The axes of a layout, from the one whose steps go farthest in memory to the nearest.
pub fn memory_order(layout: &Layout) -> Order {
    let mut order: Order = (0..layout.shape().len()).collect();
    order.sort_by_key(|&axis| Reverse(distance(layout, axis)));
    order
}

/// The source that gives the elements of a buffer at these positions.
pub fn stored_source(buffer: &Buffer, layout: Layout, width: Width) -> Result<Source<'_>> {
    let shape = Order::from_iter(layout.shape().iter().copied());
    let operands = vec![Operand { buffer: Some(buffer), layout }];
    Source::new(&Traced::copy(width).program, &[], &shape, operands, Vec::new())
}

/// The same program on the operands' axes in this order.
pub fn permuted_source<'a>(source: &'a Source<'a>, order: &[usize]) -> Result<Source<'a>> {
    rearranged(source, &|layout| permuted(layout, order))
}

fn rearranged<'a>(
    source: &'a Source<'a>,
    change: &dyn Fn(&Layout) -> Result<Layout>,
) -> Result<Source<'a>> {
    let mut operands = Vec::with_capacity(source.operands().len());
    for &Operand { buffer, ref layout } in source.operands() {
        operands.push(Operand { buffer, layout: change(layout)? });
    }
    let shape = Order::from_iter(operands[0].layout.shape().iter().copied());
    Source::new(source.program(), source.params(), &shape, operands, source.tables().to_vec())
}

/// The same elements with an axis that ends after each `count` of them, if one can be split so.
fn split_after(layout: &Layout, count: usize) -> Result<Layout> {
    let (mut axes, mut inside) = (Vec::new(), 1);
    for (len, stride) in layout.axes().rev() {
        match count / inside {
            part if part > 1 && part < len && len.is_multiple_of(part) => {
                axes.extend([(part, stride), (len / part, stride * part as isize)]);
            }
            _ => axes.push((len, stride)),
        }
        inside *= len;
    }
    Layout::strided(axes.into_iter().rev(), layout.offset())
}

/// The lines of a reduction, in the order of a transposed input's memory. Each keeps its elements in order.
pub struct LinesInMemory<'a> {
    pub source: Source<'a>,
    pub axis: Axis,
    /// Where the job's results lie among those of these lines.
    pub results: Layout,
}

impl<'a> LinesInMemory<'a> {
    /// `None` if the lines are in that order already, or if strides cannot express it.
    pub fn new(source: &'a Source<'a>, Axis { len, inner, .. }: Axis) -> Option<Self> {
        let split = |layout: &Layout| split_after(&split_after(layout, inner)?, inner * len);
        let leader = split(leading_layout(source).filter(|layout| is_transposed(layout))?).ok()?;
        let shape = leader.shape();
        let size = |axes: &[usize]| axes.iter().map(|&axis| shape[axis]).product::<usize>();
        let first_axis_of = |count: usize| {
            (0..=shape.len()).rev().find(|&axis| shape[axis..].iter().product::<usize>() == count)
        };
        let folded = first_axis_of(len * inner)?..first_axis_of(inner)?;

        let mut kept: Order = (0..shape.len()).filter(|axis| !folded.contains(axis)).collect();
        kept.sort_by_key(|&axis| Reverse(distance(&leader, axis)));
        let nearest_folded = folded.clone().map(|axis| distance(&leader, axis)).min()?;
        let (before, after) =
            kept.split_at(kept.partition_point(|&axis| distance(&leader, axis) >= nearest_folded));
        let order = [before, &Order::from_iter(folded.clone()), after].concat();
        if order.is_sorted() {
            return None;
        }

        let mut result_shape = shape.to_vec();
        result_shape[folded].fill(1);
        Some(Self {
            source: rearranged(source, &|layout| permuted(&split(layout)?, &order)).ok()?,
            axis: Axis { outer: size(before), len, inner: size(after) },
            results: stored_in_order(&result_shape, &order).ok()?,
        })
    }
}
