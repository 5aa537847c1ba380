//! Operations that make, rearrange and index arrays.

use std::str::FromStr;

use isobit::{Array, DType, Element, Slice, concatenate, stack};

use super::Call;
use crate::report::Result;

/// `INDEX`, or `[START]:[END][:STEP]`.
struct Part(Slice);

impl FromStr for Part {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let bound = |part: &str| {
            (!part.is_empty()).then(|| part.parse::<isize>()).transpose().map_err(drop)
        };
        let (start, end, step) = match text.split(':').map(bound).collect::<Result<Vec<_>, ()>>()?[..]
        {
            [Some(index)] => return Ok(Self(index.into())),
            [start, end] => (start, end, 1),
            // With bounds, NumPy reads a negative step otherwise than the library does.
            [start, end, step] if step >= Some(0) || step.is_none() || start.or(end).is_none() => {
                (start, end, step.unwrap_or(1))
            }
            _ => return Err(()),
        };
        let start = start.unwrap_or(0);
        Ok(Self(end.map_or(Slice::from(start..), |end| (start..end).into()).step(step)))
    }
}

fn slices(call: &Call<'_>, first: usize) -> Result<Vec<Slice>> {
    Ok(call.words::<Part>(first)?.into_iter().map(|part| part.0).collect())
}

/// Every operand, with the type of the first.
fn all<T: Element>(call: &Call<'_>, first: &Array<T>) -> Result<Vec<Array<T>>> {
    [Ok(first.clone())]
        .into_iter()
        .chain((1..call.options.operands.len()).map(|i| call.like(i, first)))
        .collect()
}

fn changed<T: Element>(
    a: &Array<T>,
    change: impl FnOnce(&mut Array<T>) -> Result<()>,
) -> Result<Array<T>> {
    let mut a = a.clone();
    change(&mut a).map(|()| a)
}

fn transpose<T: Element>(a: &Array<T>, axes: &[isize]) -> isobit::Result<Array<T>> {
    if axes.is_empty() { Ok(a.t()) } else { a.permute(axes) }
}

/// Calls a constructor with `$T` as the type of `--dtype`.
macro_rules! make {
    ($call:ident, |$T:ident| $array:expr) => {
        with_type!($call.options.dtype.unwrap_or(DType::F32), |$T| Ok($array?.into()))
    };
}

ops! {
    "A" {
        "ravel flatten": Element => |a| a.flatten();
        "diagflat": Element => |a| a.diagflat();
        "diagonal": Element => |a| a.diagonal();
    }
    "A [AXIS...]" {
        "transpose permute_dims": Element => |call, a| transpose(a, &call.words(1)?);
    }
    "A LENGTH..." {
        "reshape": Element => |call, a| a.reshape(call.words(1)?);
        "broadcast_to": Element => |call, a| a.broadcast_to(call.words(1)?);
    }
    "A START:END:STEP..." {
        "slice": Element => |call, a| a.slice(slices(call, 1)?);
    }
    "A VALUES START:END:STEP..." {
        "assign": Element => |call, a| changed(a, |to| Ok(to.assign(slices(call, 2)?, call.like(1, a)?)?));
    }
    "A... [--axis N]" {
        "concatenate concat": Element => |call, a| concatenate(&all(call, a)?, call.axis_or(0));
        "stack": Element => |call, a| stack(&all(call, a)?, call.axis_or(0));
    }
    "A INDICES [--axis N]" {
        "take": Element => |call, a| match call.options.axis {
            Some(axis) => a.take_axis(&call.indices(1)?, axis),
            None => a.take(&call.indices(1)?),
        };
        "take_along_axis": Element => |call, a| a.take_along_axis(&call.indices(1)?, call.axis_or(-1));
    }
    "A INDICES VALUES [--axis N]" {
        "put": Element => |call, a| changed(a, |to| match call.options.axis {
            Some(axis) => Ok(to.put_axis(&call.indices(1)?, call.like(2, a)?, axis)?),
            None => Ok(to.put(&call.indices(1)?, call.like(2, a)?)?),
        });
    }
    "MASK A [--axis N]" {
        "extract compress" => |call| on!(Element, call, call.data(1)?, |a| match call.options.axis {
            Some(axis) => a.compress(&call.mask(0)?, axis),
            None => a.flatten()?.extract(&call.mask(0)?.flatten()?),
        });
    }
    "LENGTH" {
        "eye identity" => |call| make!(call, |T| call.device.eye::<T>(call.words(0)?[0]));
        "arange" => |call| make!(call, |T| call.device.arange::<u64>(call.words(0)?[0])?.cast::<T>());
    }
    "LENGTH..." {
        "zeros" => |call| make!(call, |T| call.device.zeros::<T>(call.words(0)?));
        "ones" => |call| make!(call, |T| call.device.ones::<T>(call.words(0)?));
    }
    "VALUE LENGTH..." {
        "full": Element => |call, a| a.broadcast_to(call.words(1)?);
    }
}
