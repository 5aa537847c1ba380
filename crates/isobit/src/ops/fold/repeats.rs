//! Reductions of broadcast elements, which read each distinct one once.

use isobit_core::recipe::limbs::MOST_TERMS;
use isobit_core::trace::Wide;
use isobit_core::{DType, Result};

use crate::engine::{Axes, Lazy, Lines, Rearrange, Strided};
use crate::expr::Value;

/// Fewer elements take less time than another launch does.
const FEWEST_ELEMENTS: usize = 1 << 22;
/// Fewer copies do not repay that launch, or a product for each element.
const FEWEST_COPIES: usize = 8;
/// An `f32` holds every count up to this.
const MOST_COPIES: usize = 1 << f32::MANTISSA_DIGITS;

/// `x` cut to one place of each repeating axis that `is_wanted`, if that repays. It is not empty.
fn distinct(x: &Lazy, is_wanted: impl Fn(usize) -> bool) -> Result<Option<Lazy>> {
    let mut axes = (0..x.shape().len()).filter(|&axis| is_wanted(axis) && x.repeats_along(axis));
    let distinct = axes.try_fold(x.clone(), |rest, axis| rest.narrow(axis, 0, 1))?;
    Ok((x.len() / distinct.len() >= FEWEST_COPIES).then_some(distinct))
}

/// What `fold` makes of `lines`, which run over `axes`. A line that repeats is folded once.
pub fn fold_distinct_lines(
    x: &Lazy,
    axes: &Axes,
    lines: &Lines,
    fold: &dyn Fn(&Lazy, &Lines) -> Result<Strided>,
) -> Result<Strided> {
    if x.len() < FEWEST_ELEMENTS {
        return fold(x, lines);
    }
    let folded = axes.resolve(x.shape().len())?;
    let Some(distinct) = distinct(x, |axis| !folded.contains(&axis))? else {
        return fold(x, lines);
    };
    let kept = axes.clone().keep();
    let results = fold(&distinct, &Lines::new(distinct.shape(), &kept)?)?;
    results.broadcast(&Lines::new(x.shape(), &kept)?.shape)?.copy()?.reshape(&lines.shape)
}

/// The distinct elements of some lines, in which each stands many times.
pub struct Repeated {
    pub elements: Lazy,
    pub lines: Lines,
    pub copies: usize,
}

impl Repeated {
    /// `None` unless reading only those repays.
    pub fn of(x: &Lazy, lines: &Lines) -> Result<Option<Self>> {
        if x.len() < FEWEST_ELEMENTS {
            return Ok(None);
        }
        let is_folded = |axis: usize| lines.folded.contains(&axis);
        let Some(elements) = distinct(&lines.arrange(x)?, is_folded)? else { return Ok(None) };
        let (copies, mut lines) = (x.len() / elements.len(), lines.arranged());
        lines.axis.len /= copies;
        Ok(Some(Self { elements, lines, copies }))
    }

    /// Whether the floats' [`sum`](Self::sum) is a dot product that every backend can make.
    pub fn has_sum(&self) -> bool {
        match self.elements.dtype {
            DType::F64 => self.lines.axis.len <= MOST_TERMS,
            _ => self.copies <= MOST_COPIES,
        }
    }

    /// The exact sum of each whole line of floats: that of each distinct one times its copies.
    pub fn sum(&self) -> Result<Strided> {
        let dtype = self.elements.dtype;
        let weighted = |part: Value| part.row_dot(part.scalar(self.copies as f64));
        let total = |x: &[Wide]| vec![Value::new(x[0], dtype).widened_float().each(weighted).bits];
        let operands = self.elements.operands()?;
        Ok(operands.reduce_lines(&self.lines, &[dtype.widened()], Box::new(total))?.remove(0))
    }
}
