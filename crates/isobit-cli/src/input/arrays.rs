//! Reading an open file's array, whole or in pieces.

use std::io::Read;

use isobit::{AnyArray, DType, Device, npy};
use isobit_text::Table;

use crate::report::Result;
use crate::text;
use crate::types::converted;

/// The elements in a piece of a stored array. Eight bytes for each fit any device.
const STORED_PIECE: usize = 1 << 24;
/// The elements in a piece of a text. Parsing them takes far longer than a launch does.
pub const TEXT_PIECE: usize = 1 << 18;

/// An array that is ready to be read.
pub trait Input {
    /// Whether the array is known to be no more than one piece.
    fn is_one_piece(&self) -> bool;

    /// The shape, if the pieces come with the first axis varying fastest.
    fn fortran_shape(&self) -> Option<&[usize]>;

    /// The next elements, as a vector. At the end it is empty.
    fn piece(&mut self, device: &Device) -> Result<AnyArray>;

    fn whole(self: Box<Self>, device: &Device) -> Result<AnyArray>;
}

/// An array in a binary file, and the type to read it as.
pub struct Stored<R> {
    pub reader: npy::Reader<R>,
    pub dtype: DType,
}

impl<R: Read> Stored<R> {
    fn piece_len(&self) -> usize {
        STORED_PIECE / self.reader.dtype().bytes().div_ceil(8)
    }
}

impl<R: Read> Input for Stored<R> {
    fn is_one_piece(&self) -> bool {
        self.reader.shape().iter().product::<usize>() <= self.piece_len()
    }

    fn fortran_shape(&self) -> Option<&[usize]> {
        self.reader.is_fortran_order().then(|| self.reader.shape())
    }

    fn piece(&mut self, device: &Device) -> Result<AnyArray> {
        converted(&self.reader.read_piece_any(device, self.piece_len())?, self.dtype)
    }

    fn whole(self: Box<Self>, device: &Device) -> Result<AnyArray> {
        converted(&self.reader.read_any(device)?, self.dtype)
    }
}

/// A table of text. It is borrowed, since its notes are wanted after it has been read.
pub struct Text<'a, 'input> {
    pub table: &'a mut Table<'input>,
    pub name: &'a str,
    pub dtype: DType,
}

impl Text<'_, '_> {
    fn read(&mut self, device: &Device, len: usize) -> Result<AnyArray> {
        text::codec(self.dtype)?.read(self.table, self.name, len, device)
    }
}

impl Input for Text<'_, '_> {
    fn is_one_piece(&self) -> bool {
        false
    }

    fn fortran_shape(&self) -> Option<&[usize]> {
        None
    }

    fn piece(&mut self, device: &Device) -> Result<AnyArray> {
        self.read(device, TEXT_PIECE)
    }

    fn whole(mut self: Box<Self>, device: &Device) -> Result<AnyArray> {
        let flat = self.read(device, usize::MAX)?;
        Ok(flat.reshape(self.table.shape())?)
    }
}
