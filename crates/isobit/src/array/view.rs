//! Views: other arrangements of the same memory.

use isobit_core::{Error, Layout, Result};

use super::any::AnyArray;
use super::slice::{Slice, sliced};
use super::typed::Array;
use crate::element::Element;
use crate::engine::{Axes, Rearrange, must_reshape, resolve_axis};

/// In [`Array::reshape`], the one length that follows from the others: NumPy's -1.
#[doc = example!("assert_eq!(device.arange::<i32>(6)?.reshape([INFERRED, 2])?.shape(), [3, 2]);")]
pub const INFERRED: usize = usize::MAX / 3;

/// `shape`, with an [`INFERRED`] length replaced so that it has as many elements as `from`.
fn inferred(from: &[usize], shape: &[usize]) -> Result<Vec<usize>> {
    let mut shape = shape.to_vec();
    let Some(place) = shape.iter().position(|&len| len == INFERRED) else { return Ok(shape) };
    shape[place] = 1;
    if shape.contains(&INFERRED) {
        return Err(Error::InvalidArgument("reshape can infer only one length".into()));
    }
    let len: usize = from.iter().product();
    let others = shape.iter().fold(1usize, |product, &len| product.saturating_mul(len));
    if others == 0 || !len.is_multiple_of(others) {
        return Err(Error::InvalidArgument(format!(
            "reshape cannot infer a length: shape {from:?} has {len} elements, and the other lengths make {others}"
        )));
    }
    shape[place] = len / others;
    Ok(shape)
}

impl Rearrange for AnyArray {
    fn rearranged(&self, change: &dyn Fn(&Layout) -> Result<Layout>) -> Result<Self> {
        Ok(Self { elements: self.elements.rearranged(change)? })
    }
}

impl<T: Element> Array<T> {
    /// The same elements, in row-major order, in another shape. It is a view where strides can
    /// express that, and otherwise a copy. One length may be [`INFERRED`].
    #[doc = example!("assert_eq!(device.arange::<i32>(6)?.reshape([2, 3])?.shape(), [2, 3]);")]
    pub fn reshape(&self, shape: impl AsRef<[usize]>) -> Result<Self> {
        self.any.reshape(shape).map(Self::new)
    }

    /// [`reshape`](Self::reshape) to one axis.
    #[doc = example!("assert_eq!(device.eye::<i32>(3)?.flatten()?.shape(), [9]);")]
    pub fn flatten(&self) -> Result<Self> {
        self.any.flatten().map(Self::new)
    }

    /// The transpose: a view with the axes in reverse order.
    #[doc = example!("assert_eq!(device.zeros::<u8>([2, 3])?.t().shape(), [3, 2]);")]
    #[must_use]
    pub fn t(&self) -> Self {
        Self::new(self.any.t())
    }

    /// A view whose axis `i` is this array's axis `axes[i]`.
    #[doc = example!("assert_eq!(device.zeros::<u8>([2, 3, 4])?.permute([0, -1, 1])?.shape(), [2, 4, 3]);")]
    pub fn permute(&self, axes: impl AsRef<[isize]>) -> Result<Self> {
        self.any.permute(axes).map(Self::new)
    }

    /// A view with two axes exchanged.
    #[doc = example!("assert_eq!(device.zeros::<u8>([2, 3, 4])?.swap_axes(-1, -2)?.shape(), [2, 4, 3]);")]
    pub fn swap_axes(&self, first: isize, second: isize) -> Result<Self> {
        self.any.swap_axes(first, second).map(Self::new)
    }

    /// A view without these axes, each of which must have length 1. `..` removes all that have.
    #[doc = example!(
        "let a = device.zeros::<u8>([1, 3, 1])?;",
        "assert_eq!(a.squeeze(-1)?.shape(), [1, 3]);",
        "assert_eq!(a.squeeze(..)?.shape(), [3]);"
    )]
    pub fn squeeze(&self, axes: impl Into<Axes>) -> Result<Self> {
        self.any.squeeze(axes).map(Self::new)
    }

    /// A view that repeats the elements to fill `shape`, by NumPy's rule.
    #[doc = example!("assert_eq!(device.array(&[1, 2])?.broadcast_to([2, 2])?.to_vec()?, [1, 2, 1, 2]);")]
    pub fn broadcast_to(&self, shape: impl AsRef<[usize]>) -> Result<Self> {
        self.any.broadcast_to(shape).map(Self::new)
    }

    /// A view with a new axis of length 1, which is `axis` of the result.
    #[doc = example!("assert_eq!(device.array(&[1, 2])?.expand_dims(-1)?.shape(), [2, 1]);")]
    pub fn expand_dims(&self, axis: isize) -> Result<Self> {
        self.any.expand_dims(axis).map(Self::new)
    }

    /// A view of part of each leading axis. See [`s!`](crate::s).
    #[doc = example!("assert_eq!(device.arange::<i32>(6)?.slice(s![1..;2])?.to_vec()?, [1, 3, 5]);")]
    pub fn slice(&self, slices: impl AsRef<[Slice]>) -> Result<Self> {
        self.any.slice(slices).map(Self::new)
    }

    /// A view of part of one axis.
    #[doc = example!("assert_eq!(device.eye::<i32>(3)?.slice_axis(1.., -1)?.shape(), [3, 2]);")]
    pub fn slice_axis(&self, slice: impl Into<Slice>, axis: isize) -> Result<Self> {
        self.any.slice_axis(slice, axis).map(Self::new)
    }

    /// A view of the diagonal of the last two axes.
    #[doc = example!("assert_eq!(device.arange::<i32>(6)?.reshape([2, 3])?.diagonal()?.to_vec()?, [0, 4]);")]
    pub fn diagonal(&self) -> Result<Self> {
        self.any.diagonal().map(Self::new)
    }
}

impl AnyArray {
    fn reshaped(&self, shape: &[usize]) -> Result<Self> {
        must_reshape(self.shape(), shape)?;
        match self.reshaped_view(shape) {
            Some(view) => Ok(view),
            None => self.part_by_part(&|part, _| part.stored()?.reshape(shape).map(Self::new)),
        }
    }

    /// As [`Array::reshape`].
    pub fn reshape(&self, shape: impl AsRef<[usize]>) -> Result<Self> {
        self.reshaped(&inferred(self.shape(), shape.as_ref())?)
    }

    /// As [`Array::flatten`].
    pub fn flatten(&self) -> Result<Self> {
        self.reshaped(&[self.len()])
    }

    /// As [`Array::t`].
    #[must_use]
    pub fn t(&self) -> Self {
        self.edit_axes(|axes| axes.reverse()).expect("the rank and size are unchanged")
    }

    /// As [`Array::permute`].
    pub fn permute(&self, axes: impl AsRef<[isize]>) -> Result<Self> {
        let (given, rank) = (axes.as_ref(), self.rank());
        let order =
            given.iter().map(|&axis| resolve_axis(axis, rank)).collect::<Result<Vec<_>>>()?;
        if order.len() != rank || !(0..rank).all(|axis| order.contains(&axis)) {
            return Err(Error::InvalidArgument(format!(
                "permute: {given:?} must name each of the {rank} axes once"
            )));
        }
        self.permuted(&order)
    }

    /// As [`Array::swap_axes`].
    pub fn swap_axes(&self, first: isize, second: isize) -> Result<Self> {
        let (first, second) =
            (resolve_axis(first, self.rank())?, resolve_axis(second, self.rank())?);
        self.edit_axes(|axes| axes.swap(first, second))
    }

    /// As [`Array::squeeze`].
    pub fn squeeze(&self, axes: impl Into<Axes>) -> Result<Self> {
        let (axes, shape) = (axes.into(), self.shape());
        let named = axes.resolve(self.rank())?;
        if let Some(axis) = named.iter().find(|&&axis| shape[axis] != 1 && !axes.is_all()) {
            return Err(Error::InvalidArgument(format!(
                "squeeze: axis {axis} of shape {shape:?} does not have length 1"
            )));
        }
        let stays = |axis: &usize| shape[*axis] != 1 || !named.contains(axis);
        self.permuted(&(0..self.rank()).filter(stays).collect::<Vec<_>>())
    }

    /// As [`Array::broadcast_to`].
    pub fn broadcast_to(&self, shape: impl AsRef<[usize]>) -> Result<Self> {
        self.broadcast(shape.as_ref())
    }

    /// As [`Array::expand_dims`].
    pub fn expand_dims(&self, axis: isize) -> Result<Self> {
        self.insert_axis(resolve_axis(axis, self.rank() + 1)?)
    }

    /// As [`Array::slice`].
    pub fn slice(&self, slices: impl AsRef<[Slice]>) -> Result<Self> {
        self.rearranged(&|layout| sliced(layout, slices.as_ref()))
    }

    /// As [`Array::slice_axis`].
    pub fn slice_axis(&self, slice: impl Into<Slice>, axis: isize) -> Result<Self> {
        let mut slices = vec![Slice::from(..); resolve_axis(axis, self.rank())?];
        slices.push(slice.into());
        self.slice(slices)
    }

    /// As [`Array::diagonal`].
    pub fn diagonal(&self) -> Result<Self> {
        resolve_axis(-2, self.rank())?;
        Rearrange::diagonal(self)
    }
}
