//! The typed array, and its ways to the host.

use std::fmt;
use std::marker::PhantomData;

use isobit_core::{Error, Result};

use super::any::{AnyArray, host_vec};
use crate::device::Device;
use crate::element::{Element, require_type};

/// Elements on a [`Device`], with up to [`MAX_RANK`](crate::MAX_RANK) axes.
///
/// Cloning is cheap. Clones and views share memory until one is written to, so a write never
/// shows through another. A negative axis counts from the last.
///
/// A view of a [`Fused`](crate::Fused) is an `Array` that is likewise computed at each use, until
/// [`copy`](Self::copy) stores it.
#[derive(Clone)]
pub struct Array<T> {
    pub(crate) any: AnyArray,
    element: PhantomData<T>,
}

impl<T: Element> Array<T> {
    pub(crate) fn new(any: AnyArray) -> Self {
        debug_assert_eq!(any.dtype(), T::DTYPE);
        Self { any, element: PhantomData }
    }

    /// The same array, with its type as a run-time value.
    #[doc = example!("assert_eq!(device.zeros::<u8>([2])?.as_any().dtype(), DType::U8);")]
    pub fn as_any(&self) -> &AnyArray {
        &self.any
    }

    /// The device that holds the elements.
    pub fn device(&self) -> &Device {
        self.any.device()
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        self.any.shape()
    }

    /// The number of axes.
    pub fn rank(&self) -> usize {
        self.any.rank()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.any.len()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Waits for the elements, and copies them to the host in row-major order.
    #[doc = example!("assert_eq!(device.arange::<u8>(4)?.reshape([2, 2])?.t().to_vec()?, [0, 2, 1, 3]);")]
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let mut values = host_vec::<T::Plain>(self.len())?;
        self.any.elements.interleaved()?.download(bytemuck::cast_slice_mut(&mut values))?;
        Ok(T::from_plain(values))
    }

    /// Waits for the only element, and copies it to the host.
    #[doc = example!("assert_eq!(device.array(&[3u32, 4])?.sum()?.item()?, 7);")]
    pub fn item(&self) -> Result<T> {
        if self.len() != 1 {
            let shape = self.shape();
            return Err(Error::InvalidArgument(format!(
                "item needs one element, not shape {shape:?}"
            )));
        }
        Ok(self.to_vec()?[0])
    }

    /// The same elements on `device`. They pass through the host, unless they are there already.
    #[doc = example!("let a = device.array(&[1, 2])?.to_device(&Device::auto()?)?;", "assert_eq!(a.to_vec()?, [1, 2]);")]
    pub fn to_device(&self, device: &Device) -> Result<Self> {
        self.any.to_device(device).map(Self::new)
    }

    /// The elements in a new row-major buffer. A view keeps all of its source's memory alive; a
    /// copy of it does not.
    #[doc = example!("let a = device.arange::<i32>(6)?.reshape([2, 3])?;", "assert_eq!(a.t().copy()?.shape(), [3, 2]);")]
    pub fn copy(&self) -> Result<Self> {
        self.any.copy().map(Self::new)
    }
}

/// The type, shape and device. [`Display`](fmt::Display) shows the elements.
impl<T: Element> fmt::Debug for Array<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Array<{}>({:?}, {})", T::DTYPE, self.shape(), self.device())
    }
}

impl<T: Element> From<Array<T>> for AnyArray {
    fn from(array: Array<T>) -> Self {
        array.any
    }
}

impl AnyArray {
    /// The same array with a static type, which must be its own. It shares the memory.
    pub fn downcast<T: Element>(&self) -> Result<Array<T>> {
        require_type("downcast", T::DTYPE, self.dtype()).map(|()| Array::new(self.clone()))
    }
}
