//! Making arrays, viewing them, and reading them on the host.

use isobit::{AnyArray, DType, Device};

use super::Table;
use crate::differential::draw::length_along;
use crate::differential::value::Scalar;

pub static CREATE: Table = operations! { |draw|
    array[T: Element](a = draw.operand(T)?) => Ok(a.array);
    full[T: Widths](shape = draw.new_shape(), value = draw.scalar(T))
        => typed!(T: Widths = T, draw.device.full(&shape[..], value.of::<T>()).map(AnyArray::from));
    zeros[T: Element](shape = draw.new_shape()) => AnyArray::zeros(&draw.device, &shape[..], T);
    ones[T: Element](shape = draw.new_shape()) => AnyArray::ones(&draw.device, &shape[..], T);
    eye[T: Element](order = draw.length_or_zero(draw.scale.order))
        => AnyArray::eye(&draw.device, order, T);
    arange[T: Summable](len = draw.length_or_zero(draw.scale.elements))
        => AnyArray::arange(&draw.device, len, T);
    indices[T: Summable](shape = draw.new_shape(), axis = draw.axis_or_all(&shape))
        => AnyArray::indices(&draw.device, &shape[..], axis, T);
    arange_by[T: Summable](start = draw.offset() as i8, stop = draw.length_or_zero(draw.scale.order), step = draw.few())
        => AnyArray::arange_by(&draw.device, f32::from(start), stop as f32, step as f32 / 3.0, T);
    linspace[T: Summable](start = draw.scalar(DType::F64), stop = draw.offset(), len = draw.length_or_zero(draw.scale.elements))
        => AnyArray::linspace(&draw.device, start.of(), stop as f64, len, len.is_multiple_of(2), T);
    random_bits[T: Integer](generator = draw.generator(), shape = draw.new_shape())
        => AnyArray::random_bits(&draw.device, &mut generator, &shape[..], T);
    random_uniform[T: Float](generator = draw.generator(), shape = draw.new_shape())
        => AnyArray::random_uniform(&draw.device, &mut generator, &shape[..], T);
    random_normal[T: Float](generator = draw.generator(), shape = draw.new_shape())
        => AnyArray::random_normal(&draw.device, &mut generator, &shape[..], T);
    random_integers[T: Integer](generator = draw.generator(), shape = draw.new_shape(), low = draw.few())
        => AnyArray::random_integers(&draw.device, &mut generator, &shape[..], low as i128.., T);
    random_permutation[](generator = draw.generator(), len = draw.length_or_zero(draw.scale.elements))
        => AnyArray::random_permutation(&draw.device, &mut generator, len);
    diagflat[T: Element](a = draw.operand_within(T, draw.scale.order)?) => a.diagflat();
};

pub static VIEWS: Table = operations! { |draw|
    reshape[T: Element](a = draw.operand(T)?, shape = draw.factors(a.len())) => a.reshape(&shape[..]);
    flatten[T: Element](a = draw.operand(T)?) => a.flatten();
    t[T: Element](a = draw.operand(T)?) => Ok(a.t());
    permute[T: Element](a = draw.operand(T)?, axes = draw.permutation(a.shape())) => a.permute(&axes[..]);
    swap_axes[T: Element](a = draw.operand(T)?, first = draw.axis(a.shape()), second = draw.axis(a.shape()))
        => a.swap_axes(first, second);
    squeeze[T: Element](a = draw.operand(T)?, axes = draw.unit_axes(a.shape())) => a.squeeze(axes);
    broadcast_to[T: Element](a = draw.operand(T)?, shape = draw.wider_shape(a.shape()))
        => a.broadcast_to(&shape[..]);
    expand_dims[T: Element](a = draw.operand(T)?, axis = draw.new_axis(a.shape())) => a.expand_dims(axis);
    slice[T: Element](a = draw.operand(T)?, slices = draw.slices(a.shape())) => a.slice(&slices[..]);
    slice_axis[T: Element](
        a = draw.operand(T)?,
        axis = draw.axis(a.shape()),
        slice = draw.slice_along(a.shape(), axis),
    ) => a.slice_axis(slice, axis);
    diagonal[T: Element](a = draw.operand(T)?) => a.diagonal();
    copy[T: Element](a = draw.operand(T)?) => a.copy();
    concatenate[T: Element](
        first = draw.operand(T)?,
        axis = draw.axis(first.shape()),
        parts = draw.parts(first, Some(axis))?,
    ) => AnyArray::concatenate(parts.iter().map(|part| &part.array), axis);
    stack[T: Element](
        first = draw.operand(T)?,
        axis = draw.new_axis(first.shape()),
        parts = draw.parts(first, None)?,
    ) => AnyArray::stack(parts.iter().map(|part| &part.array), axis);
};

pub static ARRANGEMENTS: Table = operations! { |draw|
    flip[T: Element](a = draw.operand(T)?, axes = draw.folded_axes(a.shape())) => a.flip(axes);
    roll[T: Element](a = draw.operand(T)?, shift = draw.offset(), axis = draw.axis_or_all(a.shape())) => a.roll(shift, axis);
    tile[T: Element](a = draw.operand(T)?, counts = [draw.few(), draw.few()]) => a.tile(counts);
    repeat[T: Element](a = draw.operand(T)?, count = draw.few(), axis = draw.axis_or_all(a.shape())) => a.repeat(count, axis);
    repeat_each[T: Element](
        a = draw.operand(T)?,
        axis = draw.axis(a.shape()),
        counts = draw.matching(DType::U8, &[length_along(a.shape(), axis)])?,
    ) => a.repeat_each(&(&counts.array & 3u8)?, axis);
    split[T: Element](a = draw.operand(T)?, pieces = draw.few(), axis = draw.axis(a.shape())) => a.split(pieces, axis);
    split_at[T: Element](a = draw.operand(T)?, axis = draw.axis(a.shape()), place = draw.count_along(a.shape(), axis))
        => a.split_at([place], axis);
    diff[T: Number](a = draw.operand(T)?, order = draw.few(), axis = draw.axis(a.shape())) => a.diff(order, axis);
    tril[T: Element](a = draw.operand(T)?, offset = draw.offset()) => a.expand_dims(0)?.tril(offset);
    triu[T: Element](a = draw.operand(T)?, offset = draw.offset()) => a.triu(offset);
    meshgrid[T: Element](a = draw.operand_within(T, draw.scale.order)?, indexing = draw.indexing())
        => AnyArray::meshgrid([&a.flatten()?, &a.t().flatten()?], indexing);
};

// Every step downloads its results.
pub static HOST: Table = operations! { |draw|
    item[T: u64](a = draw.operand_within(T, 2)?) => a.of::<u64>().item().map(|bits| Scalar { dtype: T, bits });
    to_string[T: Element](a = draw.operand(T)?) => Ok(a.array.to_string());
    to_device[T: Element](a = draw.operand(T)?) => a.to_device(&Device::cpu())?.to_device(&draw.device);
    // `Device::synchronize` would take the deferred errors of other threads that share the device.
    synchronize[]() => draw.device.backend().synchronize();
    release_pool[]() => draw.device.release_pool();
};
