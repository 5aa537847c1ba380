//! The methods that change their array.

use isobit::{AnyArray, DType, Result};

use super::{Operation, Table};
use crate::differential::answer::{Output, outputs};
use crate::differential::draw::{Draw, taken_shape};

/// Draws a target and a second operand, and gives the target after `call`.
fn assigning(
    draw: &mut Draw,
    choices: &[DType],
    call: fn(&mut AnyArray, &AnyArray) -> Result<()>,
) -> Result<Vec<Output>> {
    let dtype = draw.dtype(choices);
    let mut a = draw.target(dtype)?;
    draw.note("a", &a);
    let b = draw.partner(&a, dtype)?;
    draw.note("b", &b);
    call(&mut a.array, &b)?;
    outputs(Ok(a.array))
}

macro_rules! assignments {
    ($($name:ident: $bound:ident,)*) => {
        &[$({
            fn run(draw: &mut Draw) -> Result<Vec<Output>> {
                assigning(draw, all_dtypes!($bound), |a, b| a.$name(b))
            }

            Operation { name: stringify!($name), run }
        }),*]
    };
}

pub static ASSIGNMENTS: Table = assignments! {
    add_assign: Number,
    sub_assign: Number,
    mul_assign: Number,
    div_assign: Number,
    rem_assign: Integer,
    shl_assign: Integer,
    shr_assign: Integer,
    bitand_assign: Bits,
    bitor_assign: Bits,
    bitxor_assign: Bits,
};

pub static PUTS: Table = operations! { |draw|
    put[T: Element, I: Integer](
        a = draw.target(T)?,
        axis = draw.axis_or_all(a.shape()),
        indices = draw.indices_into(I, &a, axis, None)?,
        values = draw.broadcastable(T, &taken_shape(a.shape(), axis, indices.shape()))?,
    ) => a.array.put(&indices, &values.array, axis, None).and(Ok(a.array));
    put_with[T: Element, I: Integer](
        a = draw.target(T)?,
        axis = draw.axis_or_all(a.shape()),
        mode = draw.mode(),
        indices = draw.indices_into(I, &a, axis, Some(mode))?,
        values = draw.broadcastable(T, &taken_shape(a.shape(), axis, indices.shape()))?,
    ) => a.array.put(&indices, &values.array, axis, Some(mode)).and(Ok(a.array));
    put_scalar[T: f32, I: Integer](
        a = draw.target(T)?,
        axis = draw.axis_or_all(a.shape()),
        indices = draw.indices_into(I, &a, axis, None)?,
        value = draw.scalar(T),
    ) => a.array.put(&indices, value.of::<f32>(), axis, None).and(Ok(a.array));
    assign[T: Element](
        a = draw.target(T)?,
        slices = draw.slices(a.shape()),
        values = draw.assigned(&a, &slices)?,
    ) => a.array.assign(&slices[..], &values.array).and(Ok(a.array));
    mul_assign_scalar[T: Widths](a = draw.target(T)?, b = draw.scalar(T))
        => typed!(T: Widths = T, a.array.mul_assign(b.of::<T>())).and(Ok(a.array));
};
