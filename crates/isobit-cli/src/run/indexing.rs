//! Operations that read, write or count at computed places.

use isobit::{AnyArray, DType, OutOfRange};

use super::Call;
use super::flags::Mode;
use crate::report::{DEVICE_STATUS, Failure, Result};
use crate::text;
use crate::types::{ELEMENT, INTEGER, NUMBER, ORDERED};

/// The library's form of `--mode`. With `None`, it checks the indices first.
fn out_of_range<T>(call: &Call<'_>) -> Option<OutOfRange<T>> {
    match call.flags.mode? {
        Mode::Raise => None,
        Mode::Clip => Some(OutOfRange::Clip),
        Mode::Wrap => Some(OutOfRange::Wrap),
        Mode::Skip => Some(OutOfRange::Skip),
        Mode::Defer => Some(OutOfRange::Defer),
    }
}

/// Operand 1. A mode may wrap it, and so needs it unchanged; otherwise it is `i64`.
fn indices(call: &Call<'_>) -> Result<AnyArray> {
    if call.flags.mode.is_some() {
        return call.integers(1);
    }
    Ok(call.signed_integers(1)?.into())
}

/// The value of `--fill`, with the type of `a`.
fn fill(call: &Call<'_>, a: &AnyArray) -> Result<Option<AnyArray>> {
    let Some(value) = &call.flags.fill else { return Ok(None) };
    let is_number = value.parse::<f64>().is_ok();
    let explained = |failure: Failure| {
        if is_number || failure.status == DEVICE_STATUS {
            return failure;
        }
        Failure::usage(format!("--fill needs a value of {}, not {value:?}", a.dtype()))
    };
    text::codec(a.dtype())?.parse(value, &call.device).map(Some).map_err(explained)
}

fn take(call: &Call<'_>, a: &AnyArray, each_line: bool) -> Result<AnyArray> {
    let indices = indices(call)?;
    let fill = fill(call, a)?;
    let mode = fill.as_ref().map(OutOfRange::Fill).or(out_of_range(call));
    if each_line {
        return Ok(a.take_along_axis(&indices, call.axis_or(-1), mode)?);
    }
    Ok(a.take(&indices, call.axis(), mode)?)
}

/// A method that changes its array at some indices.
type Change =
    fn(&mut AnyArray, &AnyArray, AnyArray, Option<isize>, Option<OutOfRange>) -> isobit::Result<()>;

fn changed(call: &Call<'_>, a: &AnyArray, change: Change) -> Result<AnyArray> {
    let indices = indices(call)?;
    let values = call.like(2, a)?;
    let mut target = a.clone();
    change(&mut target, &indices, values, call.axis(), out_of_range(call))?;
    Ok(target)
}

/// `-k` is the least length, or under `--mode` the exact one.
fn bincount(call: &Call<'_>) -> Result<AnyArray> {
    if call.flags.mode.is_some() && call.flags.k.is_none() {
        return Err(Failure::usage(
            "bincount with --mode needs -k LENGTH: no key is out of range without it",
        ));
    }
    // With weights, it is those that are the data.
    let weights = (call.operands.len() == 2).then(|| call.data(1)).transpose()?;
    let keys = if weights.is_some() { call.integers(0)? } else { call.data_or(0, DType::I64)? };
    call.must_take(keys.dtype(), INTEGER)?;
    let len = call.flags.k.unwrap_or(0);
    // Every call ends with a wait, so a deferred error serves for `raise` too.
    let mode = call.flags.mode.map(|_| out_of_range(call).unwrap_or(OutOfRange::Defer));
    Ok(match (weights, mode) {
        (None, None) => keys.bincount(len)?,
        (None, Some(mode)) => keys.bincount_with(len, mode)?,
        (Some(weights), None) => keys.bincount_weighted(&weights, len)?,
        (Some(weights), Some(mode)) => keys.bincount_weighted_with(&weights, len, mode)?,
    })
}

fn extract(call: &Call<'_>) -> Result<AnyArray> {
    let a = call.data(1)?;
    let mask = call.mask(0)?;
    Ok(match call.axis() {
        Some(axis) => a.compress(&mask, axis)?,
        None => a.flatten()?.extract(&mask.flatten()?)?,
    })
}

ops! {
    "A INDICES [--axis N] [--mode MODE] [--fill VALUE]" {
        "take": ELEMENT => |call, a| take(call, a, false);
        "take_along_axis": ELEMENT => |call, a| take(call, a, true);
    }
    "A INDICES VALUES [--axis N] [--mode MODE]" {
        "put": ELEMENT => |call, a| changed(call, a, AnyArray::put);
        "add_at": NUMBER => |call, a| changed(call, a, AnyArray::add_at);
        "min_at minimum_at": ORDERED => |call, a| changed(call, a, AnyArray::min_at);
        "max_at maximum_at": ORDERED => |call, a| changed(call, a, AnyArray::max_at);
    }
    "A [WEIGHTS] [-k LENGTH] [--mode MODE]" {
        "bincount" => |call| bincount(call);
    }
    "MASK A [--axis N]" {
        "extract compress" => |call| extract(call);
    }
    "A" {
        "nonzero flatnonzero": ELEMENT => |a| a.nonzero(DType::U32);
        "nonzero_by_axis": ELEMENT => |a| AnyArray::stack(&a.nonzero_by_axis()?, 0);
        "nonzero_map": ELEMENT => |a| a.nonzero_map();
    }
}
