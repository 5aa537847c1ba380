//! Writing version 1 files, little-endian and in C order.

use std::io::Write;
use std::path::Path;

use isobit_core::Kind;

use crate::interop::file::{io_error, replace};
use crate::{AnyArray, Array, DType, Element, Error, Result};

fn header(array: &AnyArray) -> Vec<u8> {
    let size = array.dtype().bytes();
    let order = if size == 1 { '|' } else { '<' };
    let kind = match array.dtype().kind() {
        Kind::Bool => 'b',
        Kind::Unsigned => 'u',
        Kind::Signed => 'i',
        Kind::Half | Kind::F32 | Kind::F64 => 'f',
        Kind::Complex32 | Kind::Complex64 => 'c',
    };
    let lengths: String = array.shape().iter().map(|len| format!("{len},")).collect();
    let text = format!(
        "{{'descr': '{order}{kind}{size}', 'fortran_order': False, 'shape': ({lengths}), }}"
    );
    // With ten bytes before it and a newline after, the text ends on a multiple of 64.
    let width = (text.len() + 11).next_multiple_of(64) - 11;
    let text = format!("{text:width$}\n");
    [b"\x93NUMPY\x01\x00", &(text.len() as u16).to_le_bytes()[..], text.as_bytes()].concat()
}

/// The two parts of an array's file: its header, and its elements.
pub(in crate::interop) struct Encoded([Vec<u8>; 2]);

impl Encoded {
    pub fn new(array: &AnyArray) -> Result<Self> {
        if array.dtype() == DType::Bf16 {
            let why = "NumPy's files have no bf16: cast it to f32, or write a .safetensors file";
            return Err(Error::InvalidArgument(why.into()));
        }
        Ok(Self([header(array), array.to_bytes()?]))
    }

    pub fn write(&self, out: &mut dyn Write, name: &str) -> Result<()> {
        let written = self.0.iter().try_for_each(|part| out.write_all(part));
        written.and_then(|()| out.flush()).map_err(|error| io_error(name, error))
    }
}

/// Writes `array` to a stream.
pub fn write_to<T: Element>(out: impl Write, array: &Array<T>) -> Result<()> {
    write_any_to(out, &array.any)
}

/// Writes `array` to a file, atomically: after a failure, an older file is as it was.
pub fn write<T: Element>(path: impl AsRef<Path>, array: &Array<T>) -> Result<()> {
    write_any(path, &array.any)
}

/// As [`write_to`], for an array of any type.
pub fn write_any_to(mut out: impl Write, array: &AnyArray) -> Result<()> {
    Encoded::new(array)?.write(&mut out, "the output")
}

/// As [`write()`], for an array of any type.
pub fn write_any(path: impl AsRef<Path>, array: &AnyArray) -> Result<()> {
    let encoded = Encoded::new(array)?;
    replace(path.as_ref(), |file, name| encoded.write(file, name))
}
