//! Contractions over any axes, as matrix products.

use isobit_core::{Error, Layout, Result};

use crate::array::{AnyArray, Array};
use crate::element::Number;
use crate::engine::{Axes, Rearrange, mismatch, resolve_axis};

/// The axes of `x` that are named, in the order given, and the others.
fn summed_and_kept(x: &AnyArray, named: &[isize]) -> Result<[Vec<usize>; 2]> {
    let ascending = Axes::from(named).resolve(x.rank())?;
    let summed = named.iter().map(|&axis| resolve_axis(axis, x.rank())).collect::<Result<_>>()?;
    Ok([summed, (0..x.rank()).filter(|axis| !ascending.contains(axis)).collect()])
}

fn lengths(x: &AnyArray, axes: &[usize]) -> Vec<usize> {
    axes.iter().map(|&axis| x.shape()[axis]).collect()
}

/// `x` as a matrix whose rows and columns are these axes.
fn as_matrix(x: &AnyArray, sides: [&[usize]; 2]) -> Result<AnyArray> {
    x.permuted(&sides.concat())?.reshape(sides.map(|axes| lengths(x, axes).iter().product()))
}

impl AnyArray {
    /// As [`Array::tensordot`].
    pub fn tensordot(
        &self,
        other: &Self,
        own_axes: impl AsRef<[isize]>,
        other_axes: impl AsRef<[isize]>,
    ) -> Result<Self> {
        let ([left, rows], [right, cols]) = (
            summed_and_kept(self, own_axes.as_ref())?,
            summed_and_kept(other, other_axes.as_ref())?,
        );
        if left.len() != right.len() {
            let (left, right) = (left.len(), right.len());
            return Err(Error::InvalidArgument(format!(
                "tensordot needs as many axes of each array, not {left} and {right}"
            )));
        }
        if lengths(self, &left) != lengths(other, &right) {
            return Err(mismatch("tensordot", self.shape(), other.shape()));
        }
        let shape = [lengths(self, &rows), lengths(other, &cols)].concat();
        Layout::contiguous(&shape)?;
        as_matrix(self, [&rows, &left])?.matmul(&as_matrix(other, [&right, &cols])?)?.reshape(shape)
    }
}

impl<T: Number> Array<T> {
    /// The sum of products over pairs of axes, one of each array. The result has this array's other axes, and
    /// then those of `other`. It is the [`matmul`](Self::matmul) whose terms are in row-major order of the pairs.
    #[doc = example!(
        "let a = device.ones::<f32>([2, 3, 4])?;",
        "assert_eq!(a.tensordot(&a, [0, 2], [0, 2])?.shape(), [3, 3]);"
    )]
    pub fn tensordot(
        &self,
        other: &Self,
        own_axes: impl AsRef<[isize]>,
        other_axes: impl AsRef<[isize]>,
    ) -> Result<Self> {
        self.any.tensordot(&other.any, own_axes, other_axes).map(Self::new)
    }
}
