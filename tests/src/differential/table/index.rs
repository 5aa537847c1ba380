//! Reading at computed places, and searching bytes.

use isobit::{AnyArray, DType, OutOfRange};

use super::Table;
use crate::differential::draw::{for_reading, length_along, taken_shape};

pub static INDEXING: Table = operations! { |draw|
    take[T: Element, I: Integer](
        a = draw.operand(T)?,
        axis = draw.axis_or_all(a.shape()),
        indices = draw.indices_into(I, &a, axis, None)?,
    ) => a.take(&indices, axis, None);
    take_with[T: Element, I: Integer](
        a = draw.operand(T)?,
        axis = draw.axis_or_all(a.shape()),
        mode = draw.mode(),
        indices = draw.indices_into(I, &a, axis, Some(mode))?,
    ) => a.take(&indices, axis, Some(for_reading(mode)));
    take_filled[T: Element, I: Integer](
        a = draw.operand(T)?,
        axis = draw.axis_or_all(a.shape()),
        indices = draw.indices_into(I, &a, axis, Some(OutOfRange::Skip))?,
        fill = draw.broadcastable(T, &taken_shape(a.shape(), axis, indices.shape()))?,
    ) => a.take(&indices, axis, Some(OutOfRange::Fill(&fill.array)));
    take_along_axis[T: Element, I: Integer](
        a = draw.operand(T)?,
        axis = draw.axis(a.shape()),
        indices = draw.line_indices(I, &a, axis, None)?,
    ) => a.take_along_axis(&indices, axis, None);
    take_along_axis_with[T: Element, I: Integer](
        a = draw.operand(T)?,
        axis = draw.axis(a.shape()),
        mode = draw.mode(),
        indices = draw.line_indices(I, &a, axis, Some(mode))?,
    ) => a.take_along_axis(&indices, axis, Some(for_reading(mode)));
    take_along_axis_filled[T: f32, I: i64](
        a = draw.operand(T)?,
        axis = draw.axis(a.shape()),
        indices = draw.line_indices(I, &a, axis, Some(OutOfRange::Skip))?,
        fill = draw.scalar(T),
    ) => {
        let mode = OutOfRange::Fill(fill.of());
        a.of::<f32>().take_along_axis_with(&indices.of::<i64>(), axis, mode).map(AnyArray::from)
    };
    nonzero_map[T: Element](a = draw.operand(T)?) => a.nonzero_map();
    extract[T: Element](a = draw.operand(T)?, mask = draw.matching(DType::Bool, a.shape())?) => a.extract(&mask);
    compress[T: Element](
        a = draw.operand(T)?,
        axis = draw.axis(a.shape()),
        mask = draw.matching(DType::Bool, &[length_along(a.shape(), axis)])?,
    ) => a.compress(&mask, axis);
};

pub static FIND: Table = operations! { |draw|
    find_as[T: u8](text = draw.operand(T)?, pattern = draw.pattern(&text)?)
        => text.of::<u8>().find_as::<u64>(pattern).map(AnyArray::from);
    find_with[T: u8](text = draw.operand(T)?, pattern = draw.pattern(&text)?, algorithm = draw.find_algorithm())
        => text.of::<u8>().find_with(pattern, algorithm).map(AnyArray::from);
    count[T: u8](text = draw.operand(T)?, pattern = draw.pattern(&text)?)
        => text.of::<u8>().count(pattern).map(AnyArray::from);
    find_first[T: u8](text = draw.operand(T)?, pattern = draw.pattern(&text)?)
        => text.of::<u8>().find_first(pattern);
};
