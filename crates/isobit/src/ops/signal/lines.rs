//! The lines that a transform reads: cut short, padded, or completed from half of a spectrum. Nothing here runs yet.

use isobit_core::trace::{Wide, Word};
use isobit_core::{DType, Layout, Result};

use crate::array::AnyArray;
use crate::engine::{Operands, Rearrange, param, position_on};
use crate::expr::Value;
use crate::ops::create::computed;

/// Reads a line at an index. Past the end it gives zero.
pub type Line<'a> = &'a dyn Fn(Word) -> Value;

/// Lines of `len` elements along an axis, each of which `body` makes from its index and from that line of `x`. `x` must
/// be in memory.
pub fn remade(
    x: &AnyArray,
    along: usize,
    len: usize,
    dtype: DType,
    body: &dyn Fn(Word, Line<'_>) -> Value,
) -> Result<AnyArray> {
    let mut shape = x.shape().to_vec();
    shape[along] = len;
    let parts = [x.part(0).stored()?, x.part(1).stored()?];
    let stored_parts = &parts[..1 + usize::from(x.dtype() == DType::Complex64)];
    let mut operands = Operands::over(x.device(), &shape).coordinate(along)?;
    for part in stored_parts {
        let starts: Layout = part.layout.edit_axes(|axes| axes[along] = (len, 0))?;
        operands = operands.position(&starts)?;
    }
    computed(operands, dtype, &|inputs| {
        let line = |index: Word| {
            let is_inside = Wide::from(index).less(param(x.shape()[along]));
            let mut values = stored_parts.iter().zip(&inputs[1..]).map(|(part, &start)| {
                let Some((table, layout)) = Operands::capture(Ok(part.clone())) else {
                    return 0.into();
                };
                let position = position_on(&layout, along, start, index.into());
                table.get(Wide::select(is_inside, position, u64::MAX))
            });
            Value::next(&mut values, x.dtype())
        };
        body(inputs[0].low, &line)
    })
}

/// The lines, cut short or padded with zeros.
pub fn resized(x: &AnyArray, along: usize, len: usize) -> Result<AnyArray> {
    if len <= x.shape()[along] {
        return x.narrow(along, 0, len);
    }
    remade(x, along, len, x.dtype(), &|index, line| line(index))
}

/// The spectra of real lines of `len` elements, from their first halves. A term that is its own mirror image is real.
pub fn completed(half: &AnyArray, along: usize, len: usize) -> Result<AnyArray> {
    remade(half, along, len, half.dtype(), &|index, line| {
        let mirrored = Word::param(len as u32) - index;
        let [real, imag] = line(index.min(mirrored)).parts();
        let is_real = index.is_zero() | index.equals(mirrored);
        Value::complex(real, imag.except(mirrored.less(index), -imag).except(is_real, 0.0))
    })
}
