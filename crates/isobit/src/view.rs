//! Views: other arrangements of the same memory.

use isobit_core::{Error, Result};

use crate::raw::{Raw, resolve_axis};
use crate::{Array, Element, Slice};

impl Raw {
    pub fn diagonal(&self) -> Result<Self> {
        self.axis(-2)?;
        self.edit_axes(|axes| {
            if let [.., rows, cols] = &mut axes[..] {
                *rows = (rows.0.min(cols.0), rows.1 + cols.1);
            }
            axes.pop();
        })
    }
}

impl<T: Element> Array<T> {
    /// The same elements, in row-major order, in another shape. It is a view where strides can
    /// express that, and otherwise a copy.
    #[doc = example!("assert_eq!(device.arange::<i32>(6)?.reshape([2, 3])?.shape(), [2, 3]);")]
    pub fn reshape(&self, shape: impl AsRef<[usize]>) -> Result<Self> {
        self.raw.reshape(shape.as_ref()).map(Self::new)
    }

    /// [`reshape`](Self::reshape) to one axis.
    #[doc = example!("assert_eq!(device.eye::<i32>(3)?.flatten()?.shape(), [9]);")]
    pub fn flatten(&self) -> Result<Self> {
        self.raw.flatten().map(Self::new)
    }

    /// The transpose: a view with the axes in reverse order.
    #[doc = example!("assert_eq!(device.zeros::<u8>([2, 3])?.t().shape(), [3, 2]);")]
    #[must_use]
    pub fn t(&self) -> Self {
        Self::new(
            self.raw.edit_axes(|axes| axes.reverse()).expect("the rank and size are unchanged"),
        )
    }

    /// A view whose axis `i` is this array's axis `axes[i]`.
    #[doc = example!("assert_eq!(device.zeros::<u8>([2, 3, 4])?.permute([0, -1, 1])?.shape(), [2, 4, 3]);")]
    pub fn permute(&self, axes: impl AsRef<[isize]>) -> Result<Self> {
        let (given, rank) = (axes.as_ref(), self.rank());
        let order = given.iter().map(|&axis| self.raw.axis(axis)).collect::<Result<Vec<_>>>()?;
        if order.len() != rank || !(0..rank).all(|axis| order.contains(&axis)) {
            return Err(Error::InvalidArgument(format!(
                "permute: {given:?} must name each of the {rank} axes once"
            )));
        }
        self.raw.edit_axes(|axes| *axes = order.iter().map(|&i| axes[i]).collect()).map(Self::new)
    }

    /// A view that repeats the elements to fill `shape`, by NumPy's rule.
    #[doc = example!("assert_eq!(device.array(&[1, 2])?.broadcast_to([2, 2])?.to_vec()?, [1, 2, 1, 2]);")]
    pub fn broadcast_to(&self, shape: impl AsRef<[usize]>) -> Result<Self> {
        self.raw.broadcast_to(shape.as_ref()).map(Self::new)
    }

    /// A view with a new axis of length 1, which is `axis` of the result.
    #[doc = example!("assert_eq!(device.array(&[1, 2])?.expand_dims(-1)?.shape(), [2, 1]);")]
    pub fn expand_dims(&self, axis: isize) -> Result<Self> {
        self.raw.insert_axis(resolve_axis(axis, self.rank() + 1)?).map(Self::new)
    }

    /// A view of part of each leading axis. See [`s!`](crate::s).
    #[doc = example!("assert_eq!(device.arange::<i32>(6)?.slice(s![1..;2])?.to_vec()?, [1, 3, 5]);")]
    pub fn slice(&self, slices: impl AsRef<[Slice]>) -> Result<Self> {
        self.raw.slice(slices.as_ref()).map(Self::new)
    }

    /// A view of part of one axis.
    #[doc = example!("assert_eq!(device.eye::<i32>(3)?.slice_axis(1.., -1)?.shape(), [3, 2]);")]
    pub fn slice_axis(&self, slice: impl Into<Slice>, axis: isize) -> Result<Self> {
        let mut slices = vec![Slice::from(..); self.raw.axis(axis)?];
        slices.push(slice.into());
        self.slice(slices)
    }

    /// A view of the diagonal of the last two axes.
    #[doc = example!("assert_eq!(device.arange::<i32>(6)?.reshape([2, 3])?.diagonal()?.to_vec()?, [0, 4]);")]
    pub fn diagonal(&self) -> Result<Self> {
        self.raw.diagonal().map(Self::new)
    }
}
