//! Reading a file whole or in pieces.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::header;
use crate::engine::Strided;
use crate::interop::file::{self, damaged, io_error};
use crate::interop::stored::Stored;
use crate::{AnyArray, Array, DType, Device, Element, Result};

/// Reads a file onto `device`, [cast](Array::cast) to `T`.
pub fn read<T: Element>(device: &Device, path: impl AsRef<Path>) -> Result<Array<T>> {
    Reader::open(path)?.read(device)
}

/// A stored array whose header has been read.
pub struct Reader<R> {
    input: R,
    name: String,
    stored: Stored,
    /// The type that the elements are read as.
    dtype: DType,
    /// The elements not yet read.
    left: usize,
    /// Whether the input must end after the last element.
    must_end: bool,
}

impl Reader<File> {
    /// Opens a file. One that holds less than its header claims is refused here.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let (file, name) = file::open(path.as_ref())?;
        let size = file.metadata().ok().filter(|about| about.is_file()).map(|about| about.len());
        Self::new(file, &name, size)
    }
}

impl<R: Read> Reader<R> {
    /// Reads the header from `input`, which errors call `name`, and which has `size` bytes if that
    /// is known.
    pub fn new(mut input: R, name: &str, size: Option<u64>) -> Result<Self> {
        let (stored, header_bytes) = header::read(&mut input).map_err(|why| damaged(name, why))?;
        let needed = (header_bytes + stored.len() * stored.dtype.bytes()) as u64;
        let reader = Self::at_elements(input, name, stored);
        match size {
            Some(size) if size < needed => {
                Err(reader.truncated(&format!("needs {needed} bytes, and the file has {size}")))
            }
            _ => Ok(reader),
        }
    }

    /// A reader of the elements that come next in `input`.
    pub(in crate::interop) fn at_elements(input: R, name: &str, stored: Stored) -> Self {
        Self {
            input,
            name: name.into(),
            left: stored.len(),
            dtype: stored.usual_dtype(),
            stored,
            must_end: false,
        }
    }

    /// Has the last piece read on to the end of the input, where a zip file tests its checksum.
    #[cfg(feature = "npz")]
    pub(in crate::interop) fn must_end_with_array(&mut self) {
        self.must_end = true;
    }

    fn truncated(&self, how: &str) -> crate::Error {
        damaged(&self.name, format!("it is truncated: its shape {:?} {how}", self.shape()))
    }

    /// The type that the elements are read as, before any cast.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// Has the elements read in the type that the file gives them, however narrow or wide that is.
    #[doc = example!(
        "let mut file = Vec::new();",
        "npy::write_to(&mut file, &device.array(&[-1i8, 2])?)?;",
        "let reader = npy::Reader::new(&file[..], \"a file\", None)?;",
        "assert_eq!(reader.dtype(), DType::I32);",
        "assert_eq!(reader.keep_type().read_any(&device)?.dtype(), DType::I8);"
    )]
    #[must_use]
    pub fn keep_type(self) -> Self {
        Self { dtype: self.stored.dtype, ..self }
    }

    /// Whether [`dtype`](Self::dtype) holds every element unchanged: for all but `complex128` as `Complex32`.
    pub fn is_exact(&self) -> bool {
        self.stored.dtype.bytes() <= self.dtype().bytes()
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.stored.shape
    }

    /// Whether the file's first axis varies fastest.
    pub fn is_fortran_order(&self) -> bool {
        self.stored.fortran_order
    }

    /// Reads the whole array, [cast](Array::cast) to `T`.
    pub fn read<T: Element>(mut self, device: &Device) -> Result<Array<T>> {
        let flat = self.read_piece::<T>(device, usize::MAX)?;
        self.shaped(&flat.into()).map(Array::new)
    }

    /// Reads the whole array, in the [type](Self::dtype) that it has.
    pub fn read_any(mut self, device: &Device) -> Result<AnyArray> {
        let flat = self.read_piece_any(device, usize::MAX)?;
        self.shaped(&flat)
    }

    fn shaped(&self, flat: &AnyArray) -> Result<AnyArray> {
        if !self.is_fortran_order() {
            return flat.reshape(self.shape());
        }
        Ok(flat.reshape(self.shape().iter().rev().copied().collect::<Vec<_>>())?.t())
    }

    /// Reads up to `len` more elements, in the file's order, as a vector. At the end it is empty.
    pub fn read_piece<T: Element>(&mut self, device: &Device, len: usize) -> Result<Array<T>> {
        let dtype = if T::DTYPE == self.stored.dtype { T::DTYPE } else { self.dtype };
        let piece = self.read_piece_as(device, len, dtype)?;
        if piece.dtype() == T::DTYPE { Ok(piece) } else { piece.cast(T::DTYPE) }.map(Array::new)
    }

    /// As [`read_piece`](Self::read_piece), in the [type](Self::dtype) that the elements have.
    pub fn read_piece_any(&mut self, device: &Device, len: usize) -> Result<AnyArray> {
        self.read_piece_as(device, len, self.dtype)
    }

    fn read_piece_as(&mut self, device: &Device, len: usize, dtype: DType) -> Result<AnyArray> {
        let len = len.min(self.left);
        let most = device.info().max_array_bytes;
        crate::Error::limit(
            "the size of an array in bytes",
            len * dtype.bytes(),
            most,
            "read it in pieces",
        )?;
        let size = len * self.stored.dtype.bytes();
        let bytes = self.read_bytes(size)?;
        if bytes.len() < size {
            return Err(self.truncated("needs more data than the file has"));
        }
        self.left -= len;
        if self.must_end && self.left == 0 && !self.read_bytes(1)?.is_empty() {
            let reason = format!("it holds more data than its shape {:?} needs", self.shape());
            return Err(damaged(&self.name, reason));
        }
        AnyArray::of_packed(Strided::upload(device, &self.stored.decode(bytes, dtype)?, dtype)?)
    }

    /// Reads up to `size` bytes. The buffer grows as they arrive, so that a false header cannot ask
    /// for a large allocation.
    fn read_bytes(&mut self, size: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let read = self.input.by_ref().take(size as u64).read_to_end(&mut bytes);
        read.map_err(|error| io_error(&self.name, error))?;
        // Growing may have left as much again unused.
        bytes.shrink_to_fit();
        Ok(bytes)
    }
}
