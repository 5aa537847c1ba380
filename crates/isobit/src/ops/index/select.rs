//! Listing and keeping the elements that are not zero.

use isobit_core::trace::Wide;
use isobit_core::{DType, Result};

use crate::array::{AnyArray, Array};
use crate::element::{Class, Element, Index, require_type};
use crate::engine::{
    Lazy, Marks, Operands, Rearrange, Strided, gather_axis, mismatch, must_index, resolve_axis,
};
use crate::expr::{Value, integer};
use crate::ops::create::computed;
use crate::ops::map::look_up;

/// The type that can index `len` elements.
fn index_type(len: usize) -> DType {
    if len > u32::MAX as usize { DType::U64 } else { DType::U32 }
}

/// Where a mask keeps fewer than one element in this many, a view's are found one by one, with no copy of all.
const SPARSE: usize = 16;

/// The row-major indices that a mask of `x` keeps.
fn kept_by(mask: &AnyArray, x: &AnyArray) -> Result<Strided> {
    require_type("a mask", DType::Bool, mask.dtype())?;
    x.device().must_be(mask.device())?;
    Marks::of(&mask.lazy()?)?.positions(index_type(mask.len()))
}

fn gathered(x: &AnyArray, places: &Strided, axis: usize) -> Result<AnyArray> {
    x.part_by_part(&|part, _| gather_axis(&part.stored()?, places, axis).map(AnyArray::new))
}

/// The index along `axis` of the element of `shape` that has the row-major index `place`.
fn coordinate(place: Value, shape: &[usize], axis: usize) -> Value {
    let scalar = |count: usize| Value::param([count as u64, 0], place.dtype);
    integer::rem(place / scalar(shape[axis + 1..].iter().product()), scalar(shape[axis]))
}

for_arrays_and_fused! {
    impl<T: Element> {
        /// The row-major indices of the elements that are not zero, ascending. Subnormals and NaNs
        /// count. It waits for their number.
        #[doc = example!("assert_eq!(device.array(&[0, 5, 0, 7])?.nonzero()?.to_vec()?, [1, 3]);")]
        pub fn nonzero(&self) -> Result<Array<u32>> {
            self.nonzero_as()
        }

        /// [`nonzero`](Self::nonzero) with indices of a chosen type.
        #[doc = example!("assert_eq!(device.array(&[0, 5])?.nonzero_as::<u64>()?.to_vec()?, [1]);")]
        pub fn nonzero_as<I: Index>(&self) -> Result<Array<I>> {
            self.any.nonzero(I::DTYPE).map(Array::new)
        }
    }
}

impl<T: Element> Array<T> {
    /// The elements that [`nonzero`](Self::nonzero) lists, as a vector of indices for each axis: NumPy's `nonzero`.
    #[doc = example!(
        "let places = device.array(&[0, 5, 7, 0])?.reshape([2, 2])?.nonzero_by_axis()?;",
        "assert_eq!((places[0].to_vec()?, places[1].to_vec()?), (vec![0, 1], vec![1, 0]));"
    )]
    pub fn nonzero_by_axis(&self) -> Result<Vec<Array<u32>>> {
        Ok(self.any.nonzero_by_axis()?.into_iter().map(Array::new).collect())
    }

    /// Each element's row-major index, or -1 where it is zero.
    #[doc = example!("assert_eq!(device.array(&[0, 5, 0, 7])?.nonzero_map()?.to_vec()?, [-1, 1, -1, 3]);")]
    pub fn nonzero_map(&self) -> Result<Array<i64>> {
        self.any.nonzero_map().map(Array::new)
    }

    /// The elements where `mask`, of the same shape, is true, in row-major order: NumPy's
    /// `a[mask]`. It waits for their number.
    #[doc = example!("let a = device.array(&[3, -1, 4])?;", "assert_eq!(a.extract(&a.greater(0)?)?.to_vec()?, [3, 4]);")]
    pub fn extract(&self, mask: &Array<bool>) -> Result<Self> {
        self.any.extract(&mask.any).map(Self::new)
    }

    /// Keeps the places of an axis where `mask`, of that axis's length, is true.
    #[doc = example!(
        "let a = device.arange::<i32>(4)?.reshape([2, 2])?;",
        "assert_eq!(a.compress(&device.array(&[false, true])?, 0)?.to_vec()?, [2, 3]);"
    )]
    pub fn compress(&self, mask: &Array<bool>, axis: isize) -> Result<Self> {
        self.any.compress(&mask.any, axis).map(Self::new)
    }
}

impl AnyArray {
    /// As [`Array::nonzero_as`], with indices of `u32` or `u64`.
    pub fn nonzero(&self, index: DType) -> Result<Self> {
        Class::INDEX.require("index", index)?;
        must_index(self.len(), index)?;
        Marks::of(&self.flags()?)?.positions(index).map(Self::new)
    }

    /// Whether each element is not zero.
    fn flags(&self) -> Result<Lazy> {
        self.then(DType::Bool, &|value| value.cast(DType::Bool))?.lazy()
    }

    /// As [`Array::nonzero_by_axis`].
    pub fn nonzero_by_axis(&self) -> Result<Vec<Self>> {
        self.shape().iter().try_for_each(|&len| must_index(len, DType::U32))?;
        let places = self.nonzero(index_type(self.len()))?;
        let along = |axis: usize| {
            places
                .then(DType::U32, &|place| coordinate(place, self.shape(), axis).cast(DType::U32))?
                .copy()
        };
        (0..self.rank()).map(along).collect()
    }

    /// As [`Array::nonzero_map`].
    pub fn nonzero_map(&self) -> Result<Self> {
        let index = |x: &[Wide], _: &[_]| Wide::select(x[0].low, x[1], u64::MAX);
        self.flags()?.operands()?.flat_index()?.compute(DType::I64, index)?.store().map(Self::new)
    }

    /// As [`Array::extract`].
    pub fn extract(&self, mask: &Self) -> Result<Self> {
        if mask.shape() != self.shape() {
            return Err(mismatch("extract", self.shape(), mask.shape()));
        }
        let places = kept_by(mask, self)?;
        let is_view = self.elements.is_stored() && self.reshaped_view(&[self.len()]).is_none();
        if !is_view || places.len() >= self.len() / SPARSE {
            return gathered(&self.flatten()?, &places, 0);
        }
        let element = |place: &[Wide]| {
            let along =
                |axis| coordinate(Value::new(place[0], places.dtype), self.shape(), axis).bits;
            look_up(self, &Vec::from_iter((0..self.rank()).map(along)))
        };
        computed(Operands::of(&places)?, self.dtype(), &element)?.copy()
    }

    /// As [`Array::compress`].
    pub fn compress(&self, mask: &Self, axis: isize) -> Result<Self> {
        let axis = resolve_axis(axis, self.rank())?;
        if mask.shape() != [self.shape()[axis]] {
            return Err(mismatch("compress", self.shape(), mask.shape()));
        }
        gathered(self, &kept_by(mask, self)?, axis)
    }
}
