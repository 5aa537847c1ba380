//! Writing version 1 files, little-endian and in C order.

use std::io::Write;
use std::path::Path;

use crate::interop::file::{io_error, replace};
use crate::raw::Raw;
use crate::{Array, DType, Element, Result};

fn header(array: &Raw) -> Vec<u8> {
    let kind = match array.dtype {
        DType::Bool => "|b",
        DType::U8 => "|u",
        DType::U32 | DType::U64 => "<u",
        DType::I32 | DType::I64 => "<i",
        DType::Complex32 => "<c",
        _ => "<f",
    };
    let size = array.dtype.width().bytes();
    let lengths: String = array.shape().iter().map(|len| format!("{len},")).collect();
    let text =
        format!("{{'descr': '{kind}{size}', 'fortran_order': False, 'shape': ({lengths}), }}");
    // With ten bytes before it and a newline after, the text ends on a multiple of 64.
    let width = (text.len() + 11).next_multiple_of(64) - 11;
    let text = format!("{text:width$}\n");
    [b"\x93NUMPY\x01\x00", &(text.len() as u16).to_le_bytes()[..], text.as_bytes()].concat()
}

/// The two parts of an array's file: its header, and its elements.
pub(in crate::interop) struct Encoded([Vec<u8>; 2]);

impl Encoded {
    pub fn new(array: &Raw) -> Result<Self> {
        Ok(Self([header(array), array.to_bytes()?]))
    }

    pub fn write(&self, out: &mut dyn Write, name: &str) -> Result<()> {
        let written = self.0.iter().try_for_each(|part| out.write_all(part));
        written.and_then(|()| out.flush()).map_err(|error| io_error(name, error))
    }
}

/// Writes `array` to a stream.
pub fn write_to<T: Element>(mut out: impl Write, array: &Array<T>) -> Result<()> {
    Encoded::new(&array.raw)?.write(&mut out, "the output")
}

/// Writes `array` to a file, atomically: after a failure, an older file is as it was.
pub fn write<T: Element>(path: impl AsRef<Path>, array: &Array<T>) -> Result<()> {
    let encoded = Encoded::new(&array.raw)?;
    replace(path.as_ref(), |file, name| encoded.write(file, name))
}
