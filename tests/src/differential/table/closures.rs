//! The calls that take a closure. They need static types, so only some signatures are listed: each
//! type alone, and a mix of the widths. Inside, a closure casts to any type.

use isobit::{AnyArray, DType, map, map_many, map_rows, reduce_rows};

use super::Table;
use crate::differential::trace::Kind;

pub static MAPS: Table = operations! { |draw|
    fuse[T: TypedElement](a = draw.fused_operand(T)?) => a.copy();
    map_eight[T: u64](
        a = draw.operand(T)?,
        b = draw.broadcastable(DType::Bool, a.shape())?,
        c = draw.broadcastable(DType::U8, a.shape())?,
        d = draw.broadcastable(DType::I32, a.shape())?,
        e = draw.broadcastable(DType::U32, a.shape())?,
        f = draw.broadcastable(DType::Complex32, a.shape())?,
        g = draw.broadcastable(DType::F32, a.shape())?,
        h = draw.broadcastable(DType::F64, a.shape())?,
        body = draw.body(Kind::Map)?,
    ) => {
        let (a, b, c, d) = (&a.of::<u64>(), &b.of::<bool>(), &c.of::<u8>(), &d.of::<i32>());
        let (e, f, g, h) = (&e.of::<u32>(), &f.of::<isobit::Complex32>(), &g.of::<f32>(), &h.of::<f64>());
        let mapped = map((a, b, c, d, e, f, g, h), |a, b, c, d, e, f, g, h| {
            let inputs = [a.into(), b.into(), c.into(), d.into(), e.into(), f.into(), g.into(), h.into()];
            draw.trace(&body, &inputs, T).of::<u64>()
        });
        mapped.map(AnyArray::from)
    };
    map_many[](a = draw.operand(DType::F32)?, body = draw.body(Kind::Map)?)
        => map_many(&a.of::<f32>(), |a| draw.trace_many(&body, &[a.into()]));
    map_many_mixed[](inputs = draw.mixed()?, body = draw.body(Kind::Map)?) => {
        let (a, b, c) = inputs.typed();
        map_many((&a, &b, &c), |a, b, c| draw.trace_many(&body, &[a.into(), b.into(), c.into()]))
    };
};

pub static ROWS: Table = operations! { |draw|
    map_rows[T: TypedElement](
        a = draw.operand(T)?,
        axis = draw.row_axis(a.shape()),
        body = draw.body(Kind::MapRows)?,
    ) => typed!(T: Element = T, {
        map_rows(&a.of::<T>(), axis, |a| draw.trace(&body, &[a.into()], T).of::<T>()).map(AnyArray::from)
    });
    map_rows_mixed[](
        inputs = draw.mixed()?,
        axis = draw.row_axis(inputs.shape()),
        body = draw.body(Kind::MapRows)?,
    ) => {
        let (a, b, c) = inputs.typed();
        map_rows((&a, &b, &c), axis, |a, b, c| draw.trace_many(&body, &[a.into(), b.into(), c.into()]))
    };
    reduce_rows[T: TypedElement](
        a = draw.operand(T)?,
        axes = draw.folded_axes(a.shape()),
        body = draw.body(Kind::ReduceRows)?,
    ) => typed!(T: Element = T, {
        reduce_rows(&a.of::<T>(), axes, |a| draw.trace(&body, &[a.into()], T).of::<T>()).map(AnyArray::from)
    });
    reduce_rows_mixed[](
        inputs = draw.mixed()?,
        axes = draw.folded_axes(inputs.shape()),
        body = draw.body(Kind::ReduceRows)?,
    ) => {
        let (a, b, c) = inputs.typed();
        reduce_rows((&a, &b, &c), axes, |a, b, c| draw.trace_many(&body, &[a.into(), b.into(), c.into()]))
    };
};
