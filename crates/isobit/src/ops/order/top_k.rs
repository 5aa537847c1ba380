//! The largest elements, by selection.

use isobit_core::job::{self, Fold, Sorted};
use isobit_core::trace::{Wide, Word};
use isobit_core::{Backend, DType, Error, Result};

use super::options::Sort;
use super::words::{Payload, sort};
use crate::array::{AnyArray, Array};
use crate::element::{Class, Ordered};
use crate::engine::{Operands, Rearrange, Reduction, Strided, gather_along, must_index};
use crate::expr::order::{End, key_type, rank};

/// Shorter chunks leave about as much to sort as the whole row. A radix selection is no better
/// there: for an eighth of 2^26 keys on an H100 it takes 2.5 ms, and the sort 2.2.
const SHORTEST_CHUNK: usize = 4;
/// Up to this many keys, the launches of another round of selection cost more than a sort.
const FEW_KEYS: usize = 1 << 18;

/// The `k` largest elements in each row of a matrix, largest first, and their columns.
fn largest(x: &Strided, k: usize) -> Result<(Strided, Strided)> {
    let select = |on: &dyn Backend| on.top_k(&job::TopK::new(x.as_stored(), k)?);
    if job::Stored::takes(x.dtype)
        && let Some(Sorted { keys, payload: Some(columns) }) =
            x.device.run("top_k", x.len(), select)?
    {
        let array = |buffer, dtype| Strided::new(&x.device, buffer, &[x.shape()[0], k], dtype);
        return Ok((array(keys, x.dtype)?, array(columns, DType::U32)?));
    }
    let len = x.shape()[1];
    let chunk = 1 << (len / k).isqrt().ilog2();
    if chunk < SHORTEST_CHUNK || len <= job::Sort::MAX_ROW || x.len() <= FEW_KEYS {
        let (values, columns) = sort(x, Payload::Indices, Sort::descending())?;
        return Ok((values.narrow(1, 0, k)?, columns.narrow(1, 0, k)?));
    }
    let candidates = in_best_chunks(x, k, chunk)?;
    let (values, places) = largest(&gather_along(x, &candidates, 1)?, k)?;
    Ok((values, gather_along(&candidates, &places, 1)?))
}

/// Columns that include the `k` largest of each row. Those lie in the `k` chunks with the largest
/// maxima, or in the part that is left over.
fn in_best_chunks(x: &Strided, k: usize, chunk: usize) -> Result<Strided> {
    let (rows, len) = (x.shape()[0], x.shape()[1]);
    let chunks = len / chunk;
    let whole = x.narrow(1, 0, chunks * chunk)?.reshape(&[rows, chunks, chunk])?;
    let ranks = whole.lazy()?.then(key_type(x.dtype), |value| rank(value, x.dtype, End::High))?;
    let maxima = Reduction::new(Fold::Max, ranks.dtype).run(&ranks, 2)?;
    // In ascending order, so that ties among the candidates stay in the order of the row.
    let chosen = sort(&largest(&maxima, k)?.1, Payload::Nothing, Sort::ascending())?.0;

    let operands = Operands::over(&x.device, &[rows, k * chunk + len % chunk]).table(&chosen)?;
    let columns = operands.coordinate(0)?.coordinate(1)?.compute(DType::U32, |at, tables| {
        let [k, shift, left_over] = [k as u32, chunk.ilog2(), chunks as u32].map(Word::param);
        let slot = at[1].low >> shift;
        let number =
            slot.less(k).select(tables[0].get(Wide::product(at[0].low, k) + slot).low, left_over);
        (((number - slot) << shift) + at[1].low).into()
    })?;
    columns.store()
}

fn top_k(x: &Strided, k: usize, axis: isize) -> Result<(Strided, Strided)> {
    let (axis, last) = (x.axis(axis)?, x.rank() - 1);
    let (moved, len) = (x.move_axis(axis, last)?, x.shape()[axis]);
    if k > len {
        return Err(Error::InvalidArgument(format!(
            "top_k: k is {k}, and the axis has length {len}"
        )));
    }
    must_index(len, DType::U32)?;
    let shape = [&moved.shape()[..last], &[k]].concat();
    let (values, indices) = if k == 0 || x.len() == 0 {
        (
            Strided::alloc(&x.device, &shape, x.dtype)?,
            Strided::alloc(&x.device, &shape, DType::U32)?,
        )
    } else {
        largest(&moved.reshape(&[x.len() / len, len])?, k)?
    };
    // A copy lets go of the rest of a sorted row.
    let alone = |part: Strided| match part.len() * part.dtype.bytes() == part.buffer.bytes() {
        true => part.packed(),
        false => part.copy(),
    };
    let arranged = |part: Strided| alone(part)?.reshape(&shape)?.move_axis(last, axis);
    Ok((arranged(values)?, arranged(indices)?))
}

impl<T: Ordered> Array<T> {
    /// The first `k` elements of the descending sort along the last axis, and their indices.
    ///
    /// It reads a long row once and sorts only a few candidates. Where `k` is above a sixteenth of
    /// the row, or the row is short, sorting the row is faster, and it does that.
    #[doc = example!(
        "let (values, indices) = device.array(&[1, 9, 4, 9])?.top_k(3)?;",
        "assert_eq!((values.to_vec()?, indices.to_vec()?), (vec![9, 9, 4], vec![1, 3, 2]));"
    )]
    pub fn top_k(&self, k: usize) -> Result<(Self, Array<u32>)> {
        self.top_k_axis(k, -1)
    }

    /// [`top_k`](Self::top_k) along an axis.
    #[doc = example!("assert_eq!(device.eye::<i32>(3)?.top_k_axis(1, 0)?.1.to_vec()?, [0, 1, 2]);")]
    pub fn top_k_axis(&self, k: usize, axis: isize) -> Result<(Self, Array<u32>)> {
        let (values, indices) = self.any.top_k(k, axis)?;
        Ok((Self::new(values), Array::new(indices)))
    }
}

impl AnyArray {
    /// As [`Array::top_k_axis`].
    pub fn top_k(&self, k: usize, axis: isize) -> Result<(Self, Self)> {
        let (values, indices) = top_k(&self.of_class("top_k", Class::Ordered)?.stored()?, k, axis)?;
        Ok((Self::new(values), Self::new(indices)))
    }
}
