//! A matrix or a batch of them, and how right-hand sides broadcast against it.

use isobit_core::{Error, Result};

use super::composed::sides;
use crate::array::AnyArray;
use crate::element::{Class, require_type};
use crate::engine::{Rearrange, broadcast, mismatch};

/// Matrices of a real or complex float.
#[derive(Clone, Debug)]
pub struct Matrices {
    /// All of them along the first of three axes.
    pub stack: AnyArray,
    /// The axes that the user has for that one.
    pub batch: Vec<usize>,
}

impl Matrices {
    fn checked(op: &str, a: &AnyArray, must_be_square: bool) -> Result<Self> {
        match a.of_class(op, Class::FLOAT_OR_COMPLEX)?.shape() {
            [batch @ .., rows, cols] if rows == cols || !must_be_square => Ok(Self {
                stack: a.reshape([batch.iter().product(), *rows, *cols])?,
                batch: batch.to_vec(),
            }),
            shape => {
                let kind = if must_be_square { "square matrix" } else { "matrix" };
                Err(Error::InvalidArgument(format!(
                    "{op} needs a {kind}, or a batch of them, not shape {shape:?}"
                )))
            }
        }
    }

    pub fn new(op: &str, a: &AnyArray) -> Result<Self> {
        Self::checked(op, a, false)
    }

    pub fn square(op: &str, a: &AnyArray) -> Result<Self> {
        Self::checked(op, a, true)
    }

    pub fn rows(&self) -> usize {
        sides(&self.stack)[1]
    }

    pub fn shape(&self) -> Vec<usize> {
        [&self.batch[..], &self.stack.shape()[1..]].concat()
    }

    /// Other matrices with the same batch.
    pub fn with(&self, stack: AnyArray) -> Self {
        Self { stack, batch: self.batch.clone() }
    }

    /// These with the user's axes.
    pub fn unstacked(&self) -> Result<AnyArray> {
        self.stack.reshape(self.shape())
    }

    /// The batch of the solutions for `b`, which must be a vector, or matrices that broadcast against these.
    pub fn batch_with(&self, op: &'static str, b: &AnyArray) -> Result<Vec<usize>> {
        require_type(op, self.stack.dtype(), b.dtype())?;
        self.stack.device().must_be(b.device())?;
        let batch = match b.shape() {
            [rows] if *rows == self.rows() => Some(self.batch.clone()),
            [batch @ .., rows, _] if *rows == self.rows() => broadcast(op, &self.batch, batch).ok(),
            _ => None,
        };
        batch.ok_or_else(|| mismatch(op, &self.shape(), b.shape()))
    }

    /// Gives `solve` the right-hand sides of each matrix as one of a stack, and arranges its result as `b` is.
    /// Where one matrix meets several of `b`, those are laid side by side, so that it is not copied.
    pub fn solving(
        &self,
        op: &'static str,
        b: &AnyArray,
        solve: &dyn Fn(AnyArray) -> Result<AnyArray>,
    ) -> Result<AnyArray> {
        let (batch, n) = (self.batch_with(op, b)?, self.rows());
        let columns = if b.rank() == 1 { b.insert_axis(1)? } else { b.clone() };
        let shape = [&batch[..], &[n, columns.shape()[columns.rank() - 1]]].concat();
        let is_own = |&axis: &usize| {
            let own_axis = (axis + self.batch.len()).checked_sub(batch.len());
            own_axis.map_or(1, |own_axis| self.batch[own_axis]) == batch[axis]
        };
        let (own, shared): (Vec<usize>, Vec<usize>) = (0..batch.len()).partition(is_own);
        let order = [&own[..], &[batch.len()], &shared, &[batch.len() + 1]].concat();
        let arranged = columns.broadcast(&shape)?.permuted(&order)?;
        let cols = arranged.shape()[own.len() + 1..].iter().product();
        let x = solve(arranged.reshape([sides(&self.stack)[0], n, cols])?)?;
        let mut solved_shape = arranged.shape().to_vec();
        solved_shape[own.len()] = sides(&x)[1];
        let x = x.reshape(solved_shape)?;

        let mut inverse = Vec::from_iter(0..order.len());
        inverse.sort_by_key(|&place| order[place]);
        let x = x.permuted(&inverse)?;
        if b.rank() == 1 { x.reshape(&x.shape()[..x.rank() - 1]) } else { Ok(x) }
    }
}
