//! Arrays to operate on: results of earlier steps, views of them, new ones and `Fused` ones.

use isobit::{DType, Result, Slice, Sort};

use super::Draw;
use super::shapes::{extent, length_along, with_axis_replaced};
use super::values::{self, Distribution};
use crate::differential::value::{Drawn, Scalar};

/// One operand in this many is a `Fused` with a random closure.
const FUSED: usize = 6;

impl Draw {
    pub fn scalar(&mut self, dtype: DType) -> Scalar {
        values::scalar(&mut self.random, dtype)
    }

    /// An array of any shape.
    pub fn operand(&mut self, dtype: DType) -> Result<Drawn> {
        self.operand_within(dtype, self.scale.elements)
    }

    /// An array of any shape with at most `limit` elements.
    pub fn operand_within(&mut self, dtype: DType, limit: usize) -> Result<Drawn> {
        // Reductions leave many single elements, which test little.
        let fewest = if self.random.one_in(5) { 0 } else { 2 };
        let fits = |array: &Drawn| array.len() >= fewest && extent(array.shape()) <= limit;
        let array = match self.earlier_result(dtype, &fits) {
            Some(array) if self.random.one_in(3) => self.view_of(&array)?,
            Some(array) => array,
            None => {
                let shape = self.shape(limit);
                self.fresh(dtype, &shape)?
            }
        };
        if !self.plan.one_in(FUSED) {
            return Ok(array);
        }
        let fused = self.fused(array)?;
        if self.random.one_in(3) { self.view_of(&fused) } else { Ok(fused) }
    }

    /// An array to change. Mostly nothing shares its memory, so that it is written in place.
    pub fn target(&mut self, dtype: DType) -> Result<Drawn> {
        let array = self.operand(dtype)?;
        let origin = &array.origin;
        match self.random.below(4) {
            0 => Ok(Drawn::new(array.copy()?, format!("{origin}, copied"))),
            1 => {
                let axes = self.shuffled_axes(array.rank());
                let permuted = array.copy()?.permute(&axes[..])?;
                Ok(Drawn::new(permuted, format!("{origin}, copied, permuted by {axes:?}")))
            }
            _ => Ok(array),
        }
    }

    /// Half of the time, a result of an earlier step that `fits`.
    fn earlier_result(&mut self, dtype: DType, fits: &dyn Fn(&Drawn) -> bool) -> Option<Drawn> {
        let usable = |array: &&Drawn| array.dtype() == dtype && fits(array);
        let candidates: Vec<&Drawn> = self.kept.iter().filter(usable).collect();
        if candidates.is_empty() || self.random.one_in(2) {
            return None;
        }
        Some(self.random.pick(&candidates).clone())
    }

    fn view_of(&mut self, array: &Drawn) -> Result<Drawn> {
        let slices: Vec<Slice> = array.shape().iter().map(|&len| self.slice(len)).collect();
        let sliced = array.slice(&slices[..])?;
        let axes = self.shuffled_axes(sliced.rank());
        let origin = format!("{}, sliced by {slices:?}, permuted by {axes:?}", array.origin);
        Ok(Drawn::new(sliced.permute(&axes[..])?, origin))
    }

    /// A new array, which now and then is broadcast from a smaller one.
    fn fresh(&mut self, dtype: DType, shape: &[usize]) -> Result<Drawn> {
        let stored =
            if self.random.one_in(5) { self.narrower_shape(shape) } else { shape.to_vec() };
        let distribution = Distribution::pick(&mut self.random);
        let elements = distribution.sample(&mut self.random, dtype, stored.iter().product());
        let array = self.lay_out(dtype, &stored, &elements, &format!("{distribution:?}"))?;
        if stored == shape {
            return Ok(array);
        }
        let origin = format!("{}, broadcast from {stored:?}", array.origin);
        Ok(Drawn::new(array.broadcast_to(shape)?, origin))
    }

    /// An array of exactly this shape.
    pub(super) fn shaped(&mut self, dtype: DType, shape: &[usize]) -> Result<Drawn> {
        let array = self.unfused(dtype, shape)?;
        if self.plan.one_in(2 * FUSED) { self.fused(array) } else { Ok(array) }
    }

    /// As `shaped`, with no new closure.
    pub(super) fn unfused(&mut self, dtype: DType, shape: &[usize]) -> Result<Drawn> {
        let len: usize = shape.iter().product();
        match self.earlier_result(dtype, &|array| array.len() >= len) {
            Some(array) if array.shape() == shape => Ok(array),
            Some(array) if self.random.one_in(2) => {
                let head = array.flatten()?.slice_axis(Slice::from(..len), 0)?;
                Ok(Drawn::new(head.reshape(shape)?, format!("the first elements {}", array.origin)))
            }
            _ => self.fresh(dtype, shape),
        }
    }

    /// An array of this shape, or now and then of another.
    pub fn matching(&mut self, dtype: DType, shape: &[usize]) -> Result<Drawn> {
        let shape = self.maybe_misfit(shape);
        self.shaped(dtype, &shape)
    }

    /// An array that broadcasts to this shape, or now and then does not.
    pub fn broadcastable(&mut self, dtype: DType, shape: &[usize]) -> Result<Drawn> {
        let shape = self.narrower_shape(shape);
        self.matching(dtype, &shape)
    }

    /// A second operand of an elementwise operation. It may be `first` itself, or larger than that.
    pub fn partner(&mut self, first: &Drawn, dtype: DType) -> Result<Drawn> {
        match self.random.below(12) {
            0 if dtype == first.dtype() => Ok(first.clone()),
            1 => {
                let shape = self.wider_shape(first.shape());
                self.broadcastable(dtype, &shape)
            }
            _ => self.broadcastable(dtype, first.shape()),
        }
    }

    /// The weights or the biases of a normalisation: mostly one for each element of a row.
    pub fn weights(&mut self, array: &Drawn) -> Result<Drawn> {
        if self.plan.one_in(4) {
            return self.broadcastable(array.dtype(), array.shape());
        }
        self.matching(array.dtype(), &[length_along(array.shape(), -1)])
    }

    /// Values to write to these slices of `target`. They may be a view of `target` itself.
    pub fn assigned(&mut self, target: &Drawn, slices: &[Slice]) -> Result<Drawn> {
        let Ok(part) = target.slice(slices) else { return self.shaped(target.dtype(), &[]) };
        if self.random.one_in(6) {
            let backwards = vec![Slice::from(..).step(-1); part.rank()];
            return Ok(Drawn::new(part.slice(&backwards[..])?, "the same places, reversed".into()));
        }
        self.broadcastable(target.dtype(), part.shape())
    }

    /// `first` and a few more arrays of its shape, but for their length along `axis`.
    pub fn parts(&mut self, first: Drawn, axis: Option<isize>) -> Result<Vec<Drawn>> {
        let mut parts = vec![first.clone()];
        for _ in 0..self.random.below(4) {
            let shape = match axis {
                Some(axis) => {
                    let len = self.length_or_zero(length_along(first.shape(), axis));
                    with_axis_replaced(first.shape(), axis, &[len])
                }
                None => first.shape().to_vec(),
            };
            parts.push(self.matching(first.dtype(), &shape)?);
        }
        Ok(parts)
    }

    /// A sorted vector, which often has some of `values`. Now and then it is any array.
    pub fn sorted_near(&mut self, values: &Drawn) -> Result<Drawn> {
        if self.invalid() {
            return self.operand(values.dtype());
        }
        let source =
            if self.random.one_in(2) { values.clone() } else { self.operand(values.dtype())? };
        let sorted = source.flatten()?.sort(Sort::ascending())?;
        // NaNs sort last, and a histogram refuses them.
        let end = if self.random.one_in(3) { source.len() } else { source.len() * 7 / 8 };
        let step = self.length(end / 2);
        let origin = format!("{source:?}, sorted, up to {end} in steps of {step}");
        Ok(Drawn::new(sorted.slice_axis(Slice::from(..end).step(step as isize), 0)?, origin))
    }
}
