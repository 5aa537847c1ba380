//! Reading a file whole or in pieces.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::header::Header;
use super::{damaged, io_error};
use crate::expr::cast;
use crate::raw::Raw;
use crate::{Array, DType, Device, Element, Result};

/// Reads a file onto `device`, [cast](Array::cast) to `T`.
pub fn read<T: Element>(device: &Device, path: impl AsRef<Path>) -> Result<Array<T>> {
    Reader::open(path)?.read(device)
}

/// A file whose header has been read.
pub struct Reader<R> {
    input: R,
    name: String,
    header: Header,
    /// The elements not yet read.
    left: usize,
}

impl Reader<File> {
    /// Opens a file. One that holds less than its header claims is refused here.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let name = path.as_ref().display().to_string();
        let file = File::open(path).map_err(|error| io_error(&name, error))?;
        let size = file.metadata().ok().filter(|about| about.is_file()).map(|about| about.len());
        Self::new(file, &name, size)
    }
}

impl<R: Read> Reader<R> {
    /// Reads the header from `input`, which errors call `name`, and which has `size` bytes if that
    /// is known.
    pub fn new(mut input: R, name: &str, size: Option<u64>) -> Result<Self> {
        let header = Header::read(&mut input).map_err(|reason| damaged(name, reason))?;
        let reader = Self { input, name: name.into(), left: header.shape.iter().product(), header };
        let needed = (reader.header.bytes + reader.left * reader.header.item_bytes) as u64;
        match size {
            Some(size) if size < needed => {
                Err(reader.truncated(&format!("needs {needed} bytes, and the file has {size}")))
            }
            _ => Ok(reader),
        }
    }

    fn truncated(&self, how: &str) -> crate::Error {
        damaged(&self.name, format!("it is truncated: its shape {:?} {how}", self.shape()))
    }

    /// The type that the elements are read as, before any cast.
    pub fn dtype(&self) -> DType {
        self.header.dtype
    }

    /// Whether [`dtype`](Self::dtype) holds every element unchanged: for all but `complex128`.
    pub fn is_exact(&self) -> bool {
        self.header.item_bytes <= self.dtype().width().bytes()
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.header.shape
    }

    /// Whether the file's first axis varies fastest.
    pub fn is_fortran_order(&self) -> bool {
        self.header.fortran
    }

    /// Reads the whole array, [cast](Array::cast) to `T`.
    pub fn read<T: Element>(mut self, device: &Device) -> Result<Array<T>> {
        let flat = self.read_piece(device, usize::MAX)?;
        if !self.is_fortran_order() {
            return flat.reshape(self.shape());
        }
        Ok(flat.reshape(self.shape().iter().rev().copied().collect::<Vec<_>>())?.t())
    }

    /// Reads up to `len` more elements, in the file's order, as a vector. At the end it is empty.
    pub fn read_piece<T: Element>(&mut self, device: &Device, len: usize) -> Result<Array<T>> {
        let (len, mut bytes) = (len.min(self.left), Vec::new());
        let size = len * self.header.item_bytes;
        let most = device.info().max_array_bytes;
        crate::Error::limit(
            "the size of an array in bytes",
            len * self.dtype().width().bytes(),
            most,
            "read it in pieces",
        )?;
        // The buffer grows as data arrives, so a false header cannot ask for a large allocation.
        self.input
            .by_ref()
            .take(size as u64)
            .read_to_end(&mut bytes)
            .map_err(|error| io_error(&self.name, error))?;
        if bytes.len() < size {
            return Err(self.truncated("needs more data than the file has"));
        }
        self.left -= len;
        let stored = Raw::upload(device, &self.header.decode(bytes), self.dtype())?;
        if stored.dtype == T::DTYPE {
            return Ok(Array::new(stored));
        }
        stored.map(T::DTYPE, |value| cast(value, stored.dtype, T::DTYPE)).map(Array::new)
    }
}
