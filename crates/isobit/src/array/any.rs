//! The array whose type is a run-time value.

use std::fmt;

use isobit_core::{DType, Error, Result};

use crate::device::Device;
use crate::element::Class;
use crate::engine::{Elements, Lazy, Strided};

/// An [`Array`](crate::Array) whose element type is a run-time value, for programs that learn it
/// from a file or from their user.
///
/// It has the operations of `Array`, with the same bits. Where `Array` would not compile, it gives an
/// error that names the types. An operation and its `_axis`, `_as` and `_with` forms are one method.
#[doc = example!(
    "let any = AnyArray::from(device.array(&[1u8, 2])?);",
    "let total = any.sum(..)?;",
    "assert_eq!(total.dtype(), DType::U64);",
    "assert_eq!(total.downcast::<u64>()?.item()?, 3);",
    "assert!(any.sqrt().unwrap_err().to_string().contains(\"no sqrt for u8\"));"
)]
#[derive(Clone)]
pub struct AnyArray {
    pub(crate) elements: Elements,
}

/// Zeroed memory on the host for `len` values.
pub(crate) fn host_vec<T: bytemuck::Zeroable>(len: usize) -> Result<Vec<T>> {
    let bytes = len as u64 * size_of::<T>() as u64;
    let full = |()| Error::OutOfMemory { device: "the host".into(), bytes };
    bytemuck::try_zeroed_vec(len).map_err(full)
}

impl AnyArray {
    pub(crate) fn new(array: Strided) -> Self {
        Self { elements: Elements::Stored(array) }
    }

    pub(crate) fn lazy(&self) -> Result<Lazy> {
        self.elements.lazy()
    }

    pub(crate) fn stored(&self) -> Result<Strided> {
        self.elements.stored()
    }

    /// The elements of a buffer that holds them as the host would.
    pub(crate) fn of_packed(array: Strided) -> Result<Self> {
        Elements::of_packed(array).map(Self::of)
    }

    pub(crate) fn of(elements: Elements) -> Self {
        Self { elements }
    }

    /// Part 0 or 1 of `Complex64`s. An array of any other type is its own only part.
    pub(crate) fn part(&self, number: usize) -> Self {
        Self::of(self.elements.part(number).clone())
    }

    /// The array whose parts are what `change` makes of each [part](Self::part) and its number.
    pub(crate) fn part_by_part(
        &self,
        change: &dyn Fn(&Self, usize) -> Result<Self>,
    ) -> Result<Self> {
        if self.dtype() != DType::Complex64 {
            return change(self, 0);
        }
        let [real, imag] = [change(&self.part(0), 0)?, change(&self.part(1), 1)?];
        Ok(Self::of(Elements::of_parts(real.elements, imag.elements)))
    }

    /// This with its elements in memory. Fused ones are computed now.
    pub(crate) fn in_memory(&self) -> Result<Self> {
        if self.elements.is_stored() { Ok(self.clone()) } else { self.copy() }
    }

    /// This, if its type is in the `class` that `op` takes.
    pub(crate) fn of_class(&self, op: &str, class: Class) -> Result<&Self> {
        class.require(op, self.dtype()).map(|()| self)
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.elements.dtype()
    }

    /// The device that holds the elements.
    pub fn device(&self) -> &Device {
        self.elements.device()
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        self.elements.shape()
    }

    /// The number of axes.
    pub fn rank(&self) -> usize {
        self.shape().len()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.shape().iter().product()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Waits for the elements, and copies their bytes to the host: row-major and little-endian.
    #[doc = example!("assert_eq!(device.array(&[258u32])?.as_any().to_bytes()?, [2, 1, 0, 0]);")]
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = host_vec(self.len() * self.dtype().bytes())?;
        self.elements.interleaved()?.download(&mut bytes)?;
        Ok(bytes)
    }

    /// A vector of the elements with these bytes. Each `bool` must be 0 or 1.
    #[doc = example!("assert_eq!(AnyArray::from_bytes(&device, &[2, 1, 0, 0], DType::U32)?.to_string(), \"[258]\");")]
    pub fn from_bytes(device: &Device, bytes: &[u8], dtype: DType) -> Result<Self> {
        let invalid = |why: String| Err(Error::InvalidArgument(why));
        if !bytes.len().is_multiple_of(dtype.bytes()) {
            return invalid(format!("{} bytes are no whole number of {dtype}", bytes.len()));
        }
        if dtype == DType::Bool
            && let Some(place) = bytes.iter().position(|&byte| byte > 1)
        {
            return invalid(format!("byte {place} is {}, and a bool is 0 or 1", bytes[place]));
        }
        Self::of_packed(Strided::upload(device, bytes, dtype)?)
    }

    /// As [`Array::to_device`](crate::Array::to_device).
    pub fn to_device(&self, device: &Device) -> Result<Self> {
        if device == self.device() {
            return Ok(self.clone());
        }
        Self::of_packed(Strided::upload(device, &self.to_bytes()?, self.dtype())?)?
            .reshape(self.shape())
    }

    /// As [`Array::copy`](crate::Array::copy).
    pub fn copy(&self) -> Result<Self> {
        self.elements.copy().map(Self::of)
    }
}

/// The type, shape and device. [`Display`](fmt::Display) shows the elements.
impl fmt::Debug for AnyArray {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "AnyArray({}, {:?}, {})", self.dtype(), self.shape(), self.device())
    }
}
