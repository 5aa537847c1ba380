//! Making arrays, viewing them, and reading them on the host.

use isobit::{Device, concatenate, stack};

use super::Table;
use crate::differential::erased::Scalar;

pub static CREATE: Table = operations! { |draw|
    array[T: Element](a = draw.operand(T)?) => Ok(a);
    full[T: Element](shape = draw.new_shape(), value: T = draw.scalar(T))
        => draw.device.full(&shape, value);
    zeros[T: Element](shape = draw.new_shape()) => draw.device.zeros::<T>(&shape);
    ones[T: Element](shape = draw.new_shape()) => draw.device.ones::<T>(&shape);
    eye[T: Element](order = draw.length_or_zero(draw.scale.order)) => draw.device.eye::<T>(order);
    arange[T: Summable](len = draw.length_or_zero(draw.scale.elements))
        => draw.device.arange::<T>(len);
    diagflat[T: Element](a: T = draw.operand_within(T, draw.scale.order)?) => a.diagflat();
};

pub static VIEWS: Table = operations! { |draw|
    reshape[T: Element](a: T = draw.operand(T)?, shape = draw.factors(a.len()))
        => a.reshape(&shape[..]);
    flatten[T: Element](a: T = draw.operand(T)?) => a.flatten();
    t[T: Element](a: T = draw.operand(T)?) => Ok(a.t());
    permute[T: Element](a: T = draw.operand(T)?, axes = draw.axes(&a.shape))
        => a.permute(&axes[..]);
    broadcast_to[T: Element](a: T = draw.operand(T)?, shape = draw.wider_shape(&a.shape))
        => a.broadcast_to(&shape[..]);
    expand_dims[T: Element](a: T = draw.operand(T)?, axis = draw.new_axis(&a.shape))
        => a.expand_dims(axis);
    slice[T: Element](a: T = draw.operand(T)?, slices = draw.slices(&a.shape))
        => a.slice(&slices[..]);
    slice_axis[T: Element](
        a: T = draw.operand(T)?,
        axis = draw.axis(&a.shape),
        slice = draw.slice_along(&a.shape, axis),
    ) => a.slice_axis(slice, axis);
    diagonal[T: Element](a: T = draw.operand(T)?) => a.diagonal();
    copy[T: Element](a: T = draw.operand(T)?) => a.copy();
    concatenate[T: Element](
        first = draw.operand(T)?,
        axis = draw.axis(&first.shape),
        parts: T = draw.parts(first, Some(axis))?,
    ) => concatenate(parts, axis);
    stack[T: Element](
        first = draw.operand(T)?,
        axis = draw.new_axis(&first.shape),
        parts: T = draw.parts(first, None)?,
    ) => stack(parts, axis);
};

// Every step calls `to_vec` on its results.
pub static HOST: Table = operations! { |draw|
    item[T: Element](a: T = draw.operand_within(T, 2)?) => a.item().map(Scalar::new);
    to_string[T: Element](a: T = draw.operand(T)?) => Ok(a.to_string());
    to_device[T: Element](a: T = draw.operand(T)?)
        => a.to_device(&Device::cpu())?.to_device(&draw.device);
    synchronize[]() => draw.device.synchronize();
    release_pool[]() => draw.device.release_pool();
};
