//! Arrays to operate on: results of earlier steps, views of them, and new ones.

use isobit::{DType, Result, Slice};

use super::Draw;
use super::shapes::{extent, length_along, with_axis_replaced};
use super::values::{self, Distribution};
use crate::differential::erased::{AnyArray, Arrays, Scalar};

impl Draw {
    pub fn scalar(&mut self, dtype: DType) -> Scalar {
        values::scalar(&mut self.random, dtype)
    }

    /// An array of any shape.
    pub fn operand(&mut self, dtype: DType) -> Result<AnyArray> {
        self.operand_within(dtype, self.scale.elements)
    }

    /// An array of any shape with at most `limit` elements.
    pub fn operand_within(&mut self, dtype: DType, limit: usize) -> Result<AnyArray> {
        // Reductions leave many single elements, which test little.
        let fewest = if self.random.one_in(5) { 0 } else { 2 };
        let fits = |array: &AnyArray| array.len() >= fewest && extent(&array.shape) <= limit;
        match self.earlier_result(dtype, fits) {
            Some(array) if self.random.one_in(3) => self.view_of(&array),
            Some(array) => Ok(array),
            None => {
                let shape = self.shape(limit);
                self.fresh(dtype, &shape)
            }
        }
    }

    /// Half of the time, a result of an earlier step that `fits`.
    pub(super) fn earlier_result(
        &mut self,
        dtype: DType,
        fits: impl Fn(&AnyArray) -> bool,
    ) -> Option<AnyArray> {
        let usable = |array: &&AnyArray| array.dtype == dtype && fits(array);
        let candidates: Vec<&AnyArray> = self.kept.iter().filter(usable).collect();
        if candidates.is_empty() || self.random.one_in(2) {
            return None;
        }
        Some(self.random.pick(&candidates).clone())
    }

    fn view_of(&mut self, array: &AnyArray) -> Result<AnyArray> {
        let slices: Vec<Slice> = array.shape.iter().map(|&len| self.slice(len)).collect();
        let sliced = array.slice(&slices)?;
        let mut axes: Vec<isize> = (0..sliced.shape.len() as isize).collect();
        self.random.shuffle(&mut axes);
        let origin = format!("{}, sliced by {slices:?}, permuted by {axes:?}", array.origin);
        Ok(sliced.permute(&axes)?.described(origin))
    }

    /// A new array, which now and then is broadcast from a smaller one.
    fn fresh(&mut self, dtype: DType, shape: &[usize]) -> Result<AnyArray> {
        let stored =
            if self.random.one_in(5) { self.narrower_shape(shape) } else { shape.to_vec() };
        let distribution = Distribution::pick(&mut self.random);
        let elements = distribution.sample(&mut self.random, dtype, stored.iter().product());
        let array = self.lay_out(dtype, &stored, &elements, &format!("{distribution:?}"))?;
        if stored == shape {
            return Ok(array);
        }
        let origin = format!("{}, broadcast from {stored:?}", array.origin);
        Ok(array.broadcast_to(shape)?.described(origin))
    }

    /// An array of exactly this shape.
    pub(super) fn shaped(&mut self, dtype: DType, shape: &[usize]) -> Result<AnyArray> {
        let len: usize = shape.iter().product();
        match self.earlier_result(dtype, |array| array.len() >= len) {
            Some(array) if array.shape == shape => Ok(array),
            Some(array) if self.random.one_in(2) => {
                let head = array.reshape(&[array.len()])?.slice(&[Slice::from(..len)])?;
                Ok(head.reshape(shape)?.described(format!("the first elements {}", array.origin)))
            }
            _ => self.fresh(dtype, shape),
        }
    }

    /// An array of this shape, or now and then of another.
    pub fn matching(&mut self, dtype: DType, shape: &[usize]) -> Result<AnyArray> {
        let shape = self.maybe_misfit(shape);
        self.shaped(dtype, &shape)
    }

    /// An array that broadcasts to this shape, or now and then does not.
    pub fn broadcastable(&mut self, dtype: DType, shape: &[usize]) -> Result<AnyArray> {
        let shape = self.narrower_shape(shape);
        self.matching(dtype, &shape)
    }

    /// A second operand of an elementwise operation. It may be `first` itself, or larger than that.
    pub fn partner(&mut self, first: &AnyArray, dtype: DType) -> Result<AnyArray> {
        match self.random.below(12) {
            0 if dtype == first.dtype => Ok(first.clone()),
            1 => {
                let shape = self.wider_shape(&first.shape);
                self.broadcastable(dtype, &shape)
            }
            _ => self.broadcastable(dtype, &first.shape),
        }
    }

    /// Values to write to these slices of `target`. They may be a view of `target` itself.
    pub fn assigned(&mut self, target: &AnyArray, slices: &[Slice]) -> Result<AnyArray> {
        let Ok(part) = target.slice(slices) else { return self.shaped(target.dtype, &[]) };
        if self.random.one_in(6) {
            let backwards = vec![Slice::from(..).step(-1); part.shape.len()];
            return Ok(part.slice(&backwards)?.described("the same places, reversed".into()));
        }
        self.broadcastable(target.dtype, &part.shape)
    }

    /// `first` and a few more arrays of its shape, but for their length along `axis`.
    pub fn parts(&mut self, first: AnyArray, axis: Option<isize>) -> Result<Arrays> {
        let mut parts = vec![first.clone()];
        for _ in 0..self.random.below(4) {
            let shape = match axis {
                Some(axis) => {
                    let len = self.length_or_zero(length_along(&first.shape, axis));
                    with_axis_replaced(&first.shape, axis, &[len])
                }
                None => first.shape.clone(),
            };
            parts.push(self.matching(first.dtype, &shape)?);
        }
        Ok(Arrays(parts))
    }

    /// A sorted vector, which often has some of `values`. Now and then it is any array.
    pub fn sorted_near(&mut self, values: &AnyArray) -> Result<AnyArray> {
        if self.invalid() {
            return self.operand(values.dtype);
        }
        let source =
            if self.random.one_in(2) { values.clone() } else { self.operand(values.dtype)? };
        let sorted = source.reshape(&[source.len()])?.sort()?;
        // NaNs sort last, and a histogram refuses them.
        let end = if self.random.one_in(3) { source.len() } else { source.len() * 7 / 8 };
        let step = self.length(end / 2);
        let origin = format!("{source:?}, sorted, up to {end} in steps of {step}");
        Ok(sorted.slice(&[Slice::from(..end).step(step as isize)])?.described(origin))
    }
}
