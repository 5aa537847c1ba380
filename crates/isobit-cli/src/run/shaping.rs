//! Operations that make and rearrange arrays.

use std::str::FromStr;

use isobit::{AnyArray, DType, INFERRED, Indexing, NewAxis, Ordered, Slice};

use super::Call;
use crate::report::Result;
use crate::types::{ELEMENT, NUMBER, SUMMABLE, converted};

/// `INDEX`, `[START]:[END][:STEP]`, or `newaxis`, which is also `None`.
struct Part(Slice);

impl FromStr for Part {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        if let "newaxis" | "None" = text {
            return Ok(Self(NewAxis.into()));
        }
        let bound = |part: &str| {
            (!part.is_empty()).then(|| part.parse::<isize>()).transpose().map_err(drop)
        };
        let bounds = text.split(':').map(bound).collect::<Result<Vec<_>, ()>>()?;
        let (start, end, step) = match bounds[..] {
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

/// A length in `reshape`, where -1 stands for the one that follows from the others.
struct Length(usize);

impl FromStr for Length {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        if text == "-1" {
            return Ok(Self(INFERRED));
        }
        text.parse().ok().filter(|&len| len != INFERRED).map(Self).ok_or(())
    }
}

fn lengths(call: &Call<'_>) -> Result<Vec<usize>> {
    Ok(call.words::<Length>(1)?.into_iter().map(|length| length.0).collect())
}

/// Every operand, with the type of the first.
fn all(call: &Call<'_>, first: &AnyArray) -> Result<Vec<AnyArray>> {
    let others = (1..call.operands.len()).map(|i| call.like(i, first));
    [Ok(first.clone())].into_iter().chain(others).collect()
}

fn assign(call: &Call<'_>, a: &AnyArray) -> Result<AnyArray> {
    let mut target = a.clone();
    target.assign(slices(call, 2)?, call.like(1, a)?)?;
    Ok(target)
}

fn transpose(a: &AnyArray, axes: &[isize]) -> isobit::Result<AnyArray> {
    if axes.is_empty() { Ok(a.t()) } else { a.permute(axes) }
}

fn swap_axes(call: &Call<'_>, a: &AnyArray) -> Result<AnyArray> {
    let axes = call.words(1)?;
    Ok(a.swap_axes(axes[0], axes[1])?)
}

/// The type of a new array.
fn new_type(call: &Call<'_>) -> DType {
    call.flags.dtype.unwrap_or(DType::F32)
}

fn arange(call: &Call<'_>) -> Result<AnyArray> {
    let device = &call.device;
    if call.operands.len() == 1 {
        // The library makes no range of `bool`, but converts one.
        return converted(
            &AnyArray::arange(device, call.words(0)?[0], DType::U64)?,
            new_type(call),
        );
    }
    match (call.words::<i64>(0), call.words::<u64>(0)) {
        (Ok(bounds), _) => arange_by(call, &bounds, 1),
        (_, Ok(bounds)) => arange_by(call, &bounds, 1),
        _ => arange_by(call, &call.words::<f64>(0)?, 1.0),
    }
}

/// The range of a start, a stop, and a step that may be left out.
fn arange_by<T: Ordered>(call: &Call<'_>, bounds: &[T], unit: T) -> Result<AnyArray> {
    let step = bounds.get(2).copied().unwrap_or(unit);
    Ok(AnyArray::arange_by(&call.device, bounds[0], bounds[1], step, new_type(call))?)
}

fn linspace(call: &Call<'_>, has_stop: bool) -> Result<AnyArray> {
    let (ends, len) = (call.words::<f64>(0)?, call.words(2)?[0]);
    Ok(AnyArray::linspace(&call.device, ends[0], ends[1], len, has_stop, new_type(call))?)
}

/// The grids, one after the other along a new first axis.
fn meshgrid(call: &Call<'_>, first: &AnyArray, indexing: Indexing) -> Result<AnyArray> {
    Ok(AnyArray::stack(&AnyArray::meshgrid(&all(call, first)?, indexing)?, 0)?)
}

/// One count for all places, or a file with one for each.
fn repeat(call: &Call<'_>, a: &AnyArray) -> Result<AnyArray> {
    if call.number(1).is_some() {
        return Ok(a.repeat(call.words(1)?[0], call.axis())?);
    }
    let source = if call.axis().is_some() { a.clone() } else { a.flatten()? };
    Ok(source.repeat_each(&call.integers(1)?, call.axis_or(0))?)
}

/// Operand 1, which is 0 if it was left out.
fn offset(call: &Call<'_>) -> Result<isize> {
    Ok(call.words(1)?.first().copied().unwrap_or(0))
}

fn indices(call: &Call<'_>) -> Result<AnyArray> {
    let dtype = call.flags.dtype.unwrap_or(DType::I64);
    call.must_take(dtype, SUMMABLE)?;
    Ok(AnyArray::indices(&call.device, call.words(0)?, call.axis(), dtype)?)
}

ops! {
    "A" {
        "ravel flatten": ELEMENT => |a| a.flatten();
        "diagflat": ELEMENT => |a| a.diagflat();
        "diagonal": ELEMENT => |a| a.diagonal();
    }
    "A [AXIS...]" {
        "transpose permute_dims": ELEMENT => |call, a| transpose(a, &call.words(1)?);
    }
    "A AXIS AXIS" {
        "swapaxes": ELEMENT => |call, a| swap_axes(call, a);
    }
    "A [--axis LIST]" {
        "squeeze": ELEMENT => |call, a| a.squeeze(call.axes());
        "flip": ELEMENT => |call, a| a.flip(call.axes());
    }
    "A SHIFT [--axis N]" {
        "roll": ELEMENT => |call, a| a.roll(offset(call)?, call.axis());
    }
    "A [OFFSET]" {
        "tril": ELEMENT => |call, a| a.tril(offset(call)?);
        "triu": ELEMENT => |call, a| a.triu(offset(call)?);
    }
    "A COUNT..." {
        "tile": ELEMENT => |call, a| a.tile(call.words(1)?);
    }
    "A COUNTS [--axis N]" {
        "repeat": ELEMENT => |call, a| repeat(call, a);
    }
    "A PIECES [--axis N]" {
        "split": ELEMENT => |call, a| AnyArray::stack(&a.split(call.words(1)?[0], call.axis_or(0))?, 0);
    }
    "A [--axis N] [-k ORDER]" {
        "diff": NUMBER => |call, a| a.diff(call.flags.k.unwrap_or(1), call.axis_or(-1));
    }
    "VECTOR..." {
        "meshgrid": ELEMENT => |call, a| meshgrid(call, a, Indexing::Cartesian);
        "meshgrid_ij": ELEMENT => |call, a| meshgrid(call, a, Indexing::Matrix);
    }
    "A --axis N" {
        "expand_dims": ELEMENT => |call, a| a.expand_dims(call.axis_or(0));
    }
    "A LENGTH..." {
        "reshape": ELEMENT => |call, a| a.reshape(lengths(call)?);
        "broadcast_to": ELEMENT => |call, a| a.broadcast_to(call.words(1)?);
    }
    "A START:END:STEP..." {
        "slice": ELEMENT => |call, a| a.slice(slices(call, 1)?);
    }
    "A VALUES START:END:STEP..." {
        "assign": ELEMENT => |call, a| assign(call, a);
    }
    "A... [--axis N]" {
        "concatenate concat": ELEMENT => |call, a| AnyArray::concatenate(&all(call, a)?, call.axis_or(0));
        "stack": ELEMENT => |call, a| AnyArray::stack(&all(call, a)?, call.axis_or(0));
    }
    "LENGTH" {
        "eye identity" => |call| AnyArray::eye(&call.device, call.words(0)?[0], new_type(call));
    }
    "[START] STOP [STEP]" {
        "arange" => |call| arange(call);
    }
    "START STOP LENGTH" {
        "linspace" => |call| linspace(call, true);
        "linspace_exclusive" => |call| linspace(call, false);
    }
    "LENGTH..." {
        "zeros" => |call| AnyArray::zeros(&call.device, call.words(0)?, new_type(call));
        "ones" => |call| AnyArray::ones(&call.device, call.words(0)?, new_type(call));
    }
    "LENGTH... [--axis N]" {
        "indices" => |call| indices(call);
    }
    "VALUE LENGTH..." {
        "full": ELEMENT => |call, a| a.broadcast_to(call.words(1)?);
    }
}
