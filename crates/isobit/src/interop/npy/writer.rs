//! Writing version 1 files, little-endian and in C order.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use super::io_error;
use crate::{Array, DType, Element, Result};

fn emit<T: Element>(out: &mut dyn Write, shape: &[usize], values: &[T]) -> io::Result<()> {
    let kind = match T::DTYPE {
        DType::Bool => "|b",
        DType::U8 => "|u",
        DType::U32 | DType::U64 => "<u",
        DType::I32 | DType::I64 => "<i",
        DType::Complex32 => "<c",
        _ => "<f",
    };
    let lengths: String = shape.iter().map(|len| format!("{len},")).collect();
    let text = format!(
        "{{'descr': '{kind}{}', 'fortran_order': False, 'shape': ({lengths}), }}",
        size_of::<T>()
    );
    // With ten bytes before it and a newline after, the text ends on a multiple of 64.
    let width = (text.len() + 11).next_multiple_of(64) - 11;
    out.write_all(b"\x93NUMPY\x01\x00")?;
    out.write_all(&(width as u16 + 1).to_le_bytes())?;
    writeln!(out, "{text:width$}")?;
    out.write_all(bytemuck::cast_slice(values))?;
    out.flush()
}

/// Writes `array` to a stream.
pub fn write_to<T: Element>(mut out: impl Write, array: &Array<T>) -> Result<()> {
    emit(&mut out, array.shape(), &array.to_vec()?).map_err(|error| io_error("the output", error))
}

/// Writes `array` to a file, atomically: after a failure, an older file is as it was.
pub fn write<T: Element>(path: impl AsRef<Path>, array: &Array<T>) -> Result<()> {
    let (path, values) = (path.as_ref(), array.to_vec()?);
    replace(path, &|out| emit(out, array.shape(), &values))
        .map_err(|error| io_error(&path.display().to_string(), error))
}

fn replace(path: &Path, fill: &dyn Fn(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    // A link is followed, and a pipe or a device is written to as it is.
    let existing = fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|about| !about.is_file()) {
        return fill(&mut fs::OpenOptions::new().write(true).open(path)?);
    }
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let create = |name: &Path| fs::File::create_new(name);
    let mut file = tempfile::Builder::new().make_in(path.parent().unwrap_or(&path), create)?;
    fill(&mut file)?;
    if let Some(about) = existing {
        file.as_file().set_permissions(about.permissions())?;
    }
    file.as_file().sync_all()?;
    file.persist(path).map(drop).map_err(|failure| failure.error)
}
