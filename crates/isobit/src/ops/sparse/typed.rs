//! The typed sparse matrix.

use std::fmt;
use std::marker::PhantomData;

use isobit_core::Result;

use super::build::AnyCsr;
use crate::array::Array;
use crate::device::Device;
use crate::element::{Integer, Number, require_type};
use crate::ops::group::Segments;

/// A doctest on `a`, which is `[[0, 5], [2, 3]]`.
macro_rules! on_matrix {
    ($($check:literal),*) => {
        example!(
            "let (rows, columns) = (device.array(&[1, 0, 1, 0])?, device.array(&[0, 1, 1, 1])?);",
            "let a = Csr::from_triplets([2, 2], &rows, &columns, &device.array(&[2i32, 1, 3, 4])?)?;",
            $($check),*
        )
    };
}

/// A sparse matrix in compressed rows. The columns of a row's entries ascend, and none repeats. Cloning is cheap.
#[doc = on_matrix!("assert_eq!(a.matmul(&device.array(&[10, 1])?)?.to_vec()?, [5, 23]);")]
#[derive(Clone)]
pub struct Csr<T> {
    any: AnyCsr,
    element: PhantomData<T>,
}

impl AnyCsr {
    /// The same matrix with its type, or an error if it has another.
    pub fn downcast<T: Number>(&self) -> Result<Csr<T>> {
        require_type("downcast", T::DTYPE, self.dtype()).map(|()| Csr::new(self.clone()))
    }
}

impl<T: Number> Csr<T> {
    fn new(any: AnyCsr) -> Self {
        Self { any, element: PhantomData }
    }

    /// The matrix with these entries, in any order. Those that share a place are added, as
    /// [`add_at`](Array::add_at) would add them to zero. It waits to check the indices, and for the number of entries.
    #[doc = on_matrix!("assert_eq!(a.values().to_vec()?, [5, 2, 3]);")]
    pub fn from_triplets<I: Integer>(
        shape: [usize; 2],
        rows: &Array<I>,
        columns: &Array<I>,
        values: &Array<T>,
    ) -> Result<Self> {
        AnyCsr::from_triplets(shape, &rows.any, &columns.any, &values.any).map(Self::new)
    }

    /// The same from the offsets of the rows, as SciPy's `indptr`, `indices` and `data` have them. A row's columns may
    /// be in any order, and may repeat.
    #[doc = example!(
        "let (offsets, columns) = (device.array(&[0, 0, 2])?, device.array(&[1, 0])?);",
        "let a = Csr::from_parts([2, 2], &offsets, &columns, &device.array(&[3, 2])?)?;",
        "assert_eq!(a.to_dense()?.to_vec()?, [0, 0, 2, 3]);"
    )]
    pub fn from_parts<O: Integer, I: Integer>(
        shape: [usize; 2],
        offsets: &Array<O>,
        columns: &Array<I>,
        values: &Array<T>,
    ) -> Result<Self> {
        AnyCsr::from_parts(shape, &offsets.any, &columns.any, &values.any).map(Self::new)
    }

    /// This times a dense vector or matrix, with no wait. Each element is the exact sum of the exact products of a row's
    /// entries with the elements that they meet, rounded once. Nothing is conjugated, and integers wrap.
    #[doc = on_matrix!("assert_eq!(a.matmul(&device.eye(2)?)?.to_vec()?, [0, 5, 2, 3]);")]
    pub fn matmul(&self, dense: &Array<T>) -> Result<Array<T>> {
        self.any.matmul(&dense.any).map(Array::new)
    }

    /// The transpose, as a matrix of its own. It sorts the entries and waits, so keep it for many products.
    #[doc = on_matrix!("assert_eq!(a.transpose()?.matmul(&device.array(&[10, 1])?)?.to_vec()?, [2, 53]);")]
    pub fn transpose(&self) -> Result<Self> {
        self.any.transpose().map(Self::new)
    }

    /// The same matrix with its zeros stored.
    #[doc = on_matrix!("assert_eq!(a.to_dense()?.to_vec()?, [0, 5, 2, 3]);")]
    pub fn to_dense(&self) -> Result<Array<T>> {
        self.any.to_dense().map(Array::new)
    }

    /// The numbers of rows and of columns.
    pub fn shape(&self) -> [usize; 2] {
        self.any.shape()
    }

    /// The device that holds the entries.
    pub fn device(&self) -> &Device {
        self.any.device()
    }

    /// The entries of each row, as segments of [`values`](Self::values) and [`columns`](Self::columns).
    #[doc = on_matrix!("assert_eq!(a.values().segment_sum(a.rows())?.to_vec()?, [5, 5]);")]
    pub fn rows(&self) -> &Segments {
        self.any.rows()
    }

    /// The column of each entry.
    #[doc = on_matrix!("assert_eq!(a.columns().to_vec()?, [1, 0, 1]);")]
    pub fn columns(&self) -> Array<u32> {
        self.any.columns()
    }

    /// The value of each entry. One may be zero.
    pub fn values(&self) -> Array<T> {
        Array::new(self.any.values())
    }

    /// The same matrix, with its type as a run-time value.
    pub fn as_any(&self) -> &AnyCsr {
        &self.any
    }
}

impl<T> fmt::Debug for Csr<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.any.fmt(f)
    }
}
