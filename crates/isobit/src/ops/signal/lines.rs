//! The lines that a transform reads: cut short, padded, or completed from half of a spectrum. Nothing here runs yet.

use isobit_core::trace::{Table, Wide, Word};
use isobit_core::{DType, Result};

use crate::array::AnyArray;
use crate::engine::{Elements, Operands, Rearrange, param, position_on};
use crate::expr::Value;

/// Reads a line at an index. Past the end it gives zero.
pub type Line<'a> = &'a dyn Fn(Word) -> Value;

/// How an element of a new line is made.
pub struct Recipe<'a> {
    /// With the types and the lengths of the lines, it decides the steps.
    pub name: &'static str,
    pub dtype: DType,
    /// A vector that `body` may read as a second line.
    pub factors: Option<&'a AnyArray>,
    /// It sees the element's index, and the lines.
    pub body: &'a dyn Fn(Word, &[Line<'_>]) -> Value,
}

/// Lines of `len` elements along an axis, each made from that line of `x`. `x` must be in memory.
pub fn remade(x: &AnyArray, along: usize, len: usize, recipe: Recipe<'_>) -> Result<AnyArray> {
    let mut shape = x.shape().to_vec();
    shape[along] = len;
    let mut operands = Operands::over(x.device(), &shape).coordinate(along)?;
    let mut form = vec![len, recipe.dtype as usize];
    // Each part of each array is a table, with the position at which its line starts.
    let (mut parts, mut arrays) = (Vec::new(), Vec::new());
    for (array, axis) in [(x, along)].into_iter().chain(recipe.factors.map(|vector| (vector, 0))) {
        let first = parts.len();
        for number in 0..Elements::stored_types(array.dtype()).len() {
            let part = array.part(number).stored()?;
            let starts = part.layout.edit_axes(|axes| axes[axis] = (1, 0))?;
            operands = operands.position(&starts)?.table(&part)?;
            let stride = part.layout.strides()[axis] as usize;
            form.extend([array.dtype() as usize, array.shape()[axis], stride]);
            parts.push(part.layout);
        }
        arrays.push((array, axis, first..parts.len()));
    }
    let element = |inputs: &[Wide], tables: &[Table]| {
        let lines = arrays.iter().map(|&(array, axis, ref own)| {
            let parts = &parts;
            move |index: Word| {
                let is_inside = Wide::from(index).less(param(array.shape()[axis]));
                let mut values = own.clone().map(|part| {
                    let position = position_on(&parts[part], axis, inputs[1 + part], index.into());
                    tables[part].get(Wide::select(is_inside, position, u64::MAX))
                });
                Value::next(&mut values, array.dtype())
            }
        });
        let lines = Vec::from_iter(lines);
        let lines = Vec::from_iter(lines.iter().map(|line| line as Line<'_>));
        (recipe.body)(inputs[0].low, &lines).cast(recipe.dtype).stored()
    };
    operands.recurring(recipe.name, &form).compute_parts(recipe.dtype, element).map(AnyArray::of)
}

/// The lines, cut short or padded with zeros.
pub fn resized(x: &AnyArray, along: usize, len: usize) -> Result<AnyArray> {
    if len <= x.shape()[along] {
        return x.narrow(along, 0, len);
    }
    let body = &|index: Word, lines: &[Line<'_>]| lines[0](index);
    remade(x, along, len, Recipe { name: "padded", dtype: x.dtype(), factors: None, body })
}

/// The spectra of real lines of `len` elements, from their first halves. A term that is its own mirror image is real.
pub fn completed(half: &AnyArray, along: usize, len: usize) -> Result<AnyArray> {
    let body = &|index: Word, lines: &[Line<'_>]| {
        let mirrored = Word::param(len as u32) - index;
        let [real, imag] = lines[0](index.min(mirrored)).parts();
        let is_real = index.is_zero() | index.equals(mirrored);
        Value::complex(real, imag.except(mirrored.less(index), -imag).except(is_real, 0.0))
    };
    remade(half, along, len, Recipe { name: "completed", dtype: half.dtype(), factors: None, body })
}
