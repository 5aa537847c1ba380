//! Operations whose first operand may be a sparse matrix.

use std::cell::Cell;
use std::io::Read;

use isobit::{AnyArray, DType, matrix_market};

use super::Call;
use crate::input::Input;
use crate::report::{Result, unreadable};
use crate::types::NUMBER;

/// What `of_dense` makes of operand 0, or `of_sparse` of its text and its name.
fn with_matrix(
    call: &Call<'_>,
    of_dense: &dyn Fn(AnyArray) -> Result<AnyArray>,
    of_sparse: &dyn Fn(&[u8], &str) -> Result<AnyArray>,
) -> Result<AnyArray> {
    if let Some((text, name)) = call.kept_sparse.get() {
        return of_sparse(text, name);
    }
    if call.number(0).is_some()
        || call.kept.as_ref().is_some_and(|kept| kept.borrow().contains_key(&0))
    {
        return of_dense(call.data(0)?);
    }
    let is_sparse = Cell::new(false);
    let use_sparse = |input: &mut dyn Read, name: &str| {
        is_sparse.set(true);
        let mut text = Vec::new();
        input.read_to_end(&mut text).map_err(|error| unreadable(name, error))?;
        let (text, name) = call.kept_sparse.get_or_init(|| (text, name.into()));
        of_sparse(text, name)
    };
    let whole = &mut |input: Box<dyn Input + '_>| input.whole(&call.device);
    let array =
        call.files.open(&call.operands[0], call.data_request(), whole, Some(&use_sparse))?;
    if is_sparse.get() {
        return Ok(array);
    }
    if let Some(kept) = &call.kept {
        kept.borrow_mut().insert(0, array.clone());
    }
    of_dense(array)
}

/// A sparse matrix is read in the type of the other operand.
pub fn matmul(call: &Call<'_>) -> Result<AnyArray> {
    let of_dense = |a: AnyArray| {
        call.must_take(a.dtype(), NUMBER)?;
        Ok(a.matmul(&call.like_among(1, &a, NUMBER)?)?)
    };
    let of_sparse = |text: &[u8], name: &str| {
        let dense = call.data(1)?;
        call.must_take(dense.dtype(), NUMBER)?;
        Ok(matrix_market::read_any(&call.device, text, name, dense.dtype())?.matmul(&dense)?)
    };
    with_matrix(call, &of_dense, &of_sparse)
}

/// Like other text, a sparse matrix is `f32` unless `--dtype` says otherwise.
pub fn to_dense(call: &Call<'_>) -> Result<AnyArray> {
    let dtype = call.flags.dtype.unwrap_or(DType::F32);
    with_matrix(call, &Ok, &|text, name| {
        Ok(matrix_market::read_any(&call.device, text, name, dtype)?.to_dense()?)
    })
}
