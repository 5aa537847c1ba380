//! Opening `.npy` files, text files and standard input.

mod decode;
mod table;
mod values;

use std::fs::File;
use std::io::{Cursor, Read};
use std::path::Path;

use isobit::{DType, Device, npy};

use crate::any::Any;
use crate::report::{Failure, Result};

/// A file that is ready to be read, whole or in pieces. Text has become a `.npy` file in memory.
pub struct Input {
    pub reader: npy::Reader<Box<dyn Read>>,
    pub dtype: DType,
}

/// The bytes of a file, or of standard input for `-`; its name; and its size, if that is known.
pub fn open_bytes(path: &Path) -> Result<(Box<dyn Read>, String, Option<u64>)> {
    if path == Path::new("-") {
        return Ok((Box::new(std::io::stdin()), "standard input".into(), None));
    }
    let name = path.display().to_string();
    let file = File::open(path).map_err(|error| unreadable(&name, error))?;
    let size = file.metadata().ok().filter(|about| about.is_file()).map(|about| about.len());
    Ok((Box::new(file), name, size))
}

pub fn unreadable(name: &str, reason: impl std::fmt::Display) -> Failure {
    Failure::usage(format!("{name}: {reason}"))
}

/// Opens a file to be read as `dtype`. With none, a `.npy` file keeps its type, and text is read
/// as `text_type` or else `f32`.
pub fn open(path: &Path, dtype: Option<DType>, text_type: Option<DType>) -> Result<Input> {
    let (mut bytes, name, size) = open_bytes(path)?;
    let mut start = Vec::new();
    bytes.by_ref().take(6).read_to_end(&mut start).map_err(|error| unreadable(&name, error))?;
    if start != b"\x93NUMPY" && path.extension().is_none_or(|extension| extension != "npy") {
        bytes.read_to_end(&mut start).map_err(|error| unreadable(&name, error))?;
        let (array, notes) = from_text(&start, dtype.or(text_type).unwrap_or(DType::F32))
            .map_err(|why| unreadable(&name, why))?;
        notes.iter().for_each(|text| note!("note: {name}: {text}"));
        let mut encoded = Vec::new();
        typed!(&array, |a| npy::write_to(&mut encoded, a)?);
        return Ok(Input {
            reader: npy::Reader::new(Box::new(Cursor::new(encoded)) as _, &name, None)?,
            dtype: array.dtype(),
        });
    }
    let reader = npy::Reader::new(Box::new(Cursor::new(start).chain(bytes)) as _, &name, size)?;
    if dtype.is_none() && !reader.is_exact() {
        return Err(unreadable(
            &name,
            "it holds complex128, which isobit lacks: pass --dtype complex32 to round it",
        ));
    }
    Ok(Input { dtype: dtype.unwrap_or(reader.dtype()), reader })
}

/// The array that a text holds, on the CPU, and what the user should know of how it was read.
pub fn from_text(bytes: &[u8], dtype: DType) -> Result<(Any, Vec<String>), String> {
    let text = decode::text(bytes)?;
    let table = table::Table::find(&text, dtype)?;
    values::read(&table, dtype)
}

impl Input {
    pub fn read(self, device: &Device) -> Result<Any> {
        Ok(with_type!(self.dtype, |T| self.reader.read::<T>(device)?.into()))
    }

    /// Up to `len` more elements.
    pub fn piece(&mut self, device: &Device, len: usize) -> Result<Any> {
        Ok(with_type!(self.dtype, |T| self.reader.read_piece::<T>(device, len)?.into()))
    }
}

#[cfg(test)]
mod tests;
