//! Sorts of every type and shape, composed from the backend's sort of 32-bit keys where it has no other.

use isobit_core::job::{self, KeyOrder};
use isobit_core::trace::{Wide, Word};
use isobit_core::{DType, Error, Kind, Result, Size};

use super::options::{Sort, SortAlgorithm};
use crate::engine::{Rearrange, Strided, gather_along, mismatch};
use crate::expr::order::{End, from_key, rank};

/// What travels with the keys.
#[derive(Clone, Copy)]
pub enum Payload<'a> {
    Nothing,
    Indices,
    Values(&'a Strided),
}

/// The job that sorts the rows of a packed matrix, whose ranks differ in `key_bytes` low bytes.
fn job_of<'a>(
    keys: &'a Strided,
    payload: Payload<'a>,
    key_bytes: u32,
    options: Sort,
) -> job::Sort<'a> {
    let order = match keys.dtype.kind() {
        Kind::F32 | Kind::F64 => KeyOrder::Float,
        Kind::Signed => KeyOrder::Signed,
        Kind::Bool | Kind::Unsigned => KeyOrder::Unsigned,
        Kind::Half | Kind::Complex32 | Kind::Complex64 => {
            unreachable!("the keys are words or pairs")
        }
    };
    let payload = match payload {
        Payload::Nothing => job::Payload::None,
        Payload::Indices => job::Payload::Index,
        Payload::Values(values) => job::Payload::Values(&values.buffer),
    };
    job::Sort {
        keys: &keys.buffer,
        payload,
        rows: keys.shape()[0],
        len: keys.shape()[1],
        order,
        descending: options.descending,
        key_bytes,
        heap: options.algorithm == SortAlgorithm::Heap,
    }
}

/// The sorted keys and their payload, or the keys again if there is none.
fn arrays_of(
    sorted: job::Sorted,
    keys: &Strided,
    payload: Payload<'_>,
) -> Result<(Strided, Strided)> {
    let payload_type =
        if let Payload::Values(values) = payload { values.dtype } else { DType::U32 };
    let wrap = |buffer, dtype| Strided::new(&keys.device, buffer, keys.shape(), dtype);
    let keys = wrap(sorted.keys, keys.dtype)?;
    let payload =
        sorted.payload.map_or_else(|| Ok(keys.clone()), |buffer| wrap(buffer, payload_type))?;
    Ok((keys, payload))
}

/// As `sort_words`, for long rows and for keys that are pairs, if the backend sorts those itself.
fn sort_at_once(
    keys: &Strided,
    payload: Payload<'_>,
    key_bytes: u32,
    options: Sort,
) -> Result<Option<(Strided, Strided)>> {
    if options.algorithm == SortAlgorithm::Heap {
        return Ok(None);
    }
    let job = job::SortAny::new(job_of(keys, payload, key_bytes, options), keys.dtype.width())?;
    let sorted = keys.device.run("sort_any", keys.len(), |on| on.sort_any(&job))?;
    sorted.map(|sorted| arrays_of(sorted, keys, payload)).transpose()
}

/// Sorts the rows of a packed matrix of words, whose ranks differ in `key_bytes` low bytes. The
/// second result is the payload, of words, or the keys again if there is none.
fn sort_words(
    keys: &Strided,
    payload: Payload<'_>,
    key_bytes: u32,
    options: Sort,
) -> Result<(Strided, Strided)> {
    let job = job_of(keys, payload, key_bytes, options);
    if job.rows > 1 && job.len > job::Sort::MAX_ROW && !job.heap {
        let sorted = sort_at_once(keys, payload, key_bytes, options)?;
        return sorted.map_or_else(|| sort_long_rows(keys, payload, key_bytes, options), Ok);
    }
    let job = job.check()?;
    arrays_of(keys.device.run("sort", keys.len(), |on| on.sort(&job))?, keys, payload)
}

/// Sorts all keys as one row, and then stably by the row that each came from.
fn sort_long_rows(
    keys: &Strided,
    payload: Payload<'_>,
    key_bytes: u32,
    options: Sort,
) -> Result<(Strided, Strided)> {
    let (rows, len) = (keys.shape()[0], keys.shape()[1]);
    let row_of = |index: Word| index / Word::param(len as u32);
    let by_key =
        sort_words(&keys.reshape(&[1, keys.len()])?, Payload::Indices, key_bytes, options)?.1;
    let row_numbers = by_key.map(DType::U32, |index| row_of(index.low).into())?;
    let row_bytes = (rows - 1).ilog2() / 8 + 1;
    let flat = sort_words(&row_numbers, Payload::Values(&by_key), row_bytes, Sort::ascending())?.1;
    drop((by_key, row_numbers));
    let column = |index: Wide| (index.low - row_of(index.low) * Word::param(len as u32)).into();
    gather_sorted(keys, payload, flat.map(DType::U32, column)?.reshape(keys.shape())?)
}

/// The keys and their payload in the order of `indices`.
fn gather_sorted(
    keys: &Strided,
    payload: Payload<'_>,
    indices: Strided,
) -> Result<(Strided, Strided)> {
    let keys = gather_along(keys, &indices, 1)?;
    let payload = match payload {
        Payload::Nothing => keys.clone(),
        Payload::Indices => indices,
        Payload::Values(values) => gather_along(values, &indices, 1)?,
    };
    Ok((keys, payload))
}

/// As `sort_words`, for keys and values of any type.
fn sort_rows(keys: &Strided, payload: Payload<'_>, options: Sort) -> Result<(Strided, Strided)> {
    if let Payload::Values(values) = payload
        && values.dtype.size() != Size::Word
    {
        let (sorted, indices) = sort_rows(keys, Payload::Indices, options)?;
        return Ok((sorted, gather_along(values, &indices, 1)?));
    }
    match keys.dtype.size() {
        Size::Word => sort_words(keys, payload, 4, options),
        Size::Byte | Size::Half => {
            let (dtype, bytes) = (keys.dtype, keys.dtype.bytes() as u32);
            let ranks = keys.map(DType::U32, |key| rank(key, dtype, End::High))?;
            // A float's rank does not keep the sign of a zero or the bits of a NaN.
            if dtype.kind() == Kind::Half {
                return gather_sorted(
                    keys,
                    payload,
                    sort_words(&ranks, Payload::Indices, bytes, options)?.1,
                );
            }
            let (ranks, payload) = sort_words(&ranks, payload, bytes, options)?;
            Ok((ranks.map(dtype, |rank| from_key(rank, dtype, End::High))?, payload))
        }
        Size::Pair => {
            if let Some(sorted) = sort_at_once(keys, payload, 8, options)? {
                return Ok(sorted);
            }
            let ranked = |key: Wide| rank(key, keys.dtype, End::High);
            let low = keys.map(DType::U32, |key| ranked(key).low.into())?;
            let by_low = sort_words(&low, Payload::Indices, 4, options)?.1;
            drop(low);
            let high =
                gather_along(&keys.map(DType::U32, |key| ranked(key).high.into())?, &by_low, 1)?;
            gather_sorted(keys, payload, sort_words(&high, Payload::Values(&by_low), 4, options)?.1)
        }
    }
}

/// The sorted keys, and the payload as in `sort_words`.
pub fn sort(keys: &Strided, payload: Payload<'_>, options: Sort) -> Result<(Strided, Strided)> {
    let (axis, last) = (keys.axis(options.axis)?, keys.rank() - 1);
    if let Payload::Values(values) = payload {
        keys.device.must_be(&values.device)?;
        if values.shape() != keys.shape() {
            return Err(mismatch("sort_by_key", keys.shape(), values.shape()));
        }
    }
    if keys.len() == 0 {
        return sort_nothing(keys, payload);
    }
    Error::limit("the number of keys", keys.len(), u32::MAX.into(), "sort in smaller pieces")?;
    let len = keys.shape()[axis];
    let as_rows = |x: &Strided| x.move_axis(axis, last)?.packed()?.reshape(&[x.len() / len, len]);
    let sorted = match payload {
        Payload::Values(values) => {
            sort_rows(&as_rows(keys)?, Payload::Values(&as_rows(values)?), options)
        }
        _ => sort_rows(&as_rows(keys)?, payload, options),
    }?;
    let moved = keys.move_axis(axis, last)?;
    let back = |x: Strided| x.reshape(moved.shape())?.move_axis(last, axis);
    Ok((back(sorted.0)?, back(sorted.1)?))
}

/// The ascending sort of a packed vector of `u32`s or `u64`s that are at most `highest`, which takes fewer passes. A
/// payload of values must be packed words.
pub fn sort_below(
    keys: &Strided,
    payload: Payload<'_>,
    highest: u64,
) -> Result<(Strided, Strided)> {
    if keys.len() == 0 {
        return sort_nothing(keys, payload);
    }
    let (row, key_bytes) = (keys.reshape(&[1, keys.len()])?, highest.max(1).ilog2() / 8 + 1);
    let sorted = match keys.dtype.size() {
        Size::Word => Some(sort_words(&row, payload, key_bytes, Sort::ascending())?),
        _ => sort_at_once(&row, payload, key_bytes, Sort::ascending())?,
    };
    match sorted {
        Some((keys, payload)) => Ok((keys.flatten()?, payload.flatten()?)),
        None => sort(keys, payload, Sort::ascending()),
    }
}

/// The result for no keys.
fn sort_nothing(keys: &Strided, payload: Payload<'_>) -> Result<(Strided, Strided)> {
    let dtype = if let Payload::Values(values) = payload { values.dtype } else { DType::U32 };
    Ok((keys.clone(), Strided::alloc(&keys.device, keys.shape(), dtype)?))
}
