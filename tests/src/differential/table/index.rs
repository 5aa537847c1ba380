//! Reading and writing at computed places, and searching bytes.

use isobit::DType;

use super::Table;
use crate::differential::draw::{length_along, with_axis_replaced};

pub static INDEXING: Table = operations! { |draw|
    take[T: Element, I: Integer](a: T = draw.operand(T)?, indices: I = draw.flat_indices(I, &a)?)
        => a.take(indices);
    take_axis[T: Element, I: Integer](
        a: T = draw.operand(T)?,
        axis = draw.axis(&a.shape),
        indices: I = draw.axis_indices(I, &a, axis)?,
    ) => a.take_axis(indices, axis);
    take_along_axis[T: Element, I: Integer](
        a: T = draw.operand(T)?,
        axis = draw.axis(&a.shape),
        indices: I = draw.line_indices(I, &a, axis)?,
    ) => a.take_along_axis(indices, axis);
    put[T: Element, I: Integer](
        a = draw.operand(T)?,
        indices: I = draw.flat_indices(I, &a)?,
        values: T = draw.broadcastable(T, &indices.shape)?,
    ) => a.of_mut::<T>().put(indices, values).and(Ok(a));
    put_scalar[T: Element, I: i64](
        a = draw.operand(T)?,
        indices: I = draw.flat_indices(I, &a)?,
        value: T = draw.scalar(T),
    ) => a.of_mut::<T>().put(indices, value).and(Ok(a));
    put_axis[T: Element, I: Integer](
        a = draw.operand(T)?,
        axis = draw.axis(&a.shape),
        indices: I = draw.axis_indices(I, &a, axis)?,
        values: T = draw.broadcastable(T, &with_axis_replaced(&a.shape, axis, &indices.shape))?,
    ) => a.of_mut::<T>().put_axis(indices, values, axis).and(Ok(a));
    put_axis_scalar[T: Element, I: u32](
        a = draw.operand(T)?,
        axis = draw.axis(&a.shape),
        indices: I = draw.axis_indices(I, &a, axis)?,
        value: T = draw.scalar(T),
    ) => a.of_mut::<T>().put_axis(indices, value, axis).and(Ok(a));
    assign[T: Element](
        a = draw.operand(T)?,
        slices = draw.slices(&a.shape),
        values: T = draw.assigned(&a, &slices)?,
    ) => a.of_mut::<T>().assign(&slices, values).and(Ok(a));
    assign_scalar[T: Element](
        a = draw.operand(T)?,
        slices = draw.slices(&a.shape),
        value: T = draw.scalar(T),
    ) => a.of_mut::<T>().assign(&slices, value).and(Ok(a));
    nonzero_map[T: Element](a: T = draw.operand(T)?) => a.nonzero_map();
    extract[T: Element](a: T = draw.operand(T)?, mask: bool = draw.matching(DType::Bool, &a.shape)?)
        => a.extract(mask);
    compress[T: Element](
        a: T = draw.operand(T)?,
        axis = draw.axis(&a.shape),
        mask: bool = draw.matching(DType::Bool, &[length_along(&a.shape, axis)])?,
    ) => a.compress(mask, axis);
};

pub static FIND: Table = operations! { |draw|
    find[T: u8](text: T = draw.operand(T)?, pattern = draw.pattern(&text)?) => text.find(pattern);
    find_as[T: u8](text: T = draw.operand(T)?, pattern = draw.pattern(&text)?)
        => text.find_as::<u64>(pattern);
    find_with[T: u8](
        text: T = draw.operand(T)?,
        pattern = draw.pattern(&text)?,
        algorithm = draw.find_algorithm(),
    ) => text.find_with(pattern, algorithm);
    count[T: u8](text: T = draw.operand(T)?, pattern = draw.pattern(&text)?) => text.count(pattern);
    find_first[T: u8](text: T = draw.operand(T)?, pattern = draw.pattern(&text)?)
        => text.find_first(pattern);
};
