//! The typed array, and its ways to the host.

use std::fmt;
use std::marker::PhantomData;

use isobit_core::{Error, Result};

use crate::lazy::Lazy;
use crate::raw::Raw;
use crate::{Device, Element};

/// Elements on a [`Device`], with up to [`MAX_RANK`](crate::MAX_RANK) axes.
///
/// Cloning is cheap. Clones and views share memory until one is written to, so a write never
/// shows through another. A negative axis counts from the last.
#[derive(Clone)]
pub struct Array<T> {
    pub(crate) raw: Raw,
    element: PhantomData<T>,
}

impl<T: Element> Array<T> {
    pub(crate) fn new(raw: Raw) -> Self {
        debug_assert_eq!(raw.dtype, T::DTYPE);
        Self { raw, element: PhantomData }
    }

    pub(crate) fn lazy(&self) -> Result<Lazy> {
        self.raw.lazy()
    }

    /// The device that holds the elements.
    pub fn device(&self) -> &Device {
        &self.raw.device
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        self.raw.shape()
    }

    /// The number of axes.
    pub fn rank(&self) -> usize {
        self.raw.rank()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.raw.len()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Waits for the elements, and copies them to the host in row-major order.
    #[doc = example!("assert_eq!(device.arange::<u8>(4)?.reshape([2, 2])?.t().to_vec()?, [0, 2, 1, 3]);")]
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let bytes = self.len() as u64 * size_of::<T>() as u64;
        let full = |()| Error::OutOfMemory { device: "the host".into(), bytes };
        let mut values = bytemuck::try_zeroed_vec::<T::Plain>(self.len()).map_err(full)?;
        self.raw.download(bytemuck::cast_slice_mut(&mut values))?;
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
        if device == self.device() {
            return Ok(self.clone());
        }
        device.array(&self.to_vec()?)?.reshape(self.shape())
    }

    /// The elements in a new row-major buffer. A view keeps all of its source's memory alive; a
    /// copy of it does not.
    #[doc = example!("let a = device.arange::<i32>(6)?.reshape([2, 3])?;", "assert_eq!(a.t().copy()?.shape(), [3, 2]);")]
    pub fn copy(&self) -> Result<Self> {
        self.raw.copy().map(Self::new)
    }
}

/// The type, shape and device. [`Display`](fmt::Display) shows the elements.
impl<T: Element> fmt::Debug for Array<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Array<{}>({:?}, {})", T::DTYPE, self.shape(), self.device())
    }
}
