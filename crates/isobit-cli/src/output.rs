//! Writing a result, in the format that the file's name asks for.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;
use isobit::backend::Kind;
use isobit::{AnyArray, DType, Error, npy, npz, safetensors};

use crate::input::split_operand;
use crate::memory;
use crate::report::{Failure, Result};
use crate::text;

/// The name that NumPy gives to an array that has none.
const DEFAULT_NAME: &str = "arr_0";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Format {
    Npy,
    Npz { is_compressed: bool },
    Safetensors,
    Csv { is_compressed: bool },
}

/// Where a result goes.
pub struct Output {
    path: PathBuf,
    format: Format,
    /// The array's name in an archive.
    name: String,
}

/// Splits `FILE.npz:NAME` and `FILE.safetensors:NAME`.
fn split_name(target: &Path) -> Option<(&Path, &str)> {
    let text = target.to_str()?;
    let lower = text.to_ascii_lowercase();
    let colon = |ending: &str| Some(lower.find(&format!("{ending}:"))? + ending.len());
    let at = colon(".npz").or_else(|| colon(".safetensors"))?;
    let is_in_folder_name =
        target.parent().is_some_and(|folder| folder.is_dir() && folder.as_os_str().len() > at);
    (!is_in_folder_name).then(|| (Path::new(&text[..at]), &text[at + 1..]))
}

impl Output {
    /// Checks what can be checked before there is a result.
    pub fn new(target: &Path, compress: bool, operands: &[PathBuf]) -> Result<Self> {
        let (path, name) =
            split_name(target).map_or((target, None), |(path, name)| (path, Some(name)));
        let lower = path.to_string_lossy().to_ascii_lowercase();
        let format = match () {
            () if lower.ends_with(".npz") => Format::Npz { is_compressed: compress },
            () if compress => return Err(Failure::usage("--compress is for -o FILE.npz")),
            () if lower.ends_with(".safetensors") => Format::Safetensors,
            () if lower.ends_with(".csv") => Format::Csv { is_compressed: false },
            () if lower.ends_with(".csv.gz") => Format::Csv { is_compressed: true },
            () => Format::Npy,
        };
        let output = Self { path: path.into(), format, name: name.unwrap_or(DEFAULT_NAME).into() };
        let is_target = |operand: &PathBuf| {
            split_operand(operand).0.canonicalize().ok() == path.canonicalize().ok()
        };
        if path.is_file() && (name.is_some() || operands.iter().any(is_target)) {
            output.must_lose_no_other_array()?;
        }
        Ok(output)
    }

    /// Some commands read as if they changed one array of an archive, and would replace them all.
    fn must_lose_no_other_array(&self) -> Result<()> {
        let names = match self.format {
            Format::Safetensors => safetensors::Archive::open(&self.path)?.names().to_vec(),
            Format::Npz { .. } => npz::Archive::open(&self.path)?.names().to_vec(),
            Format::Npy | Format::Csv { .. } => Vec::new(),
        };
        match names.iter().find(|&other| *other != self.name) {
            Some(other) => Err(Failure::usage(format!(
                "{}: writing it would drop its array {other:?}; remove it, or name another file",
                self.path.display()
            ))),
            None => Ok(()),
        }
    }

    /// Replaces the file atomically.
    pub fn write(&self, array: &AnyArray) -> Result<()> {
        memory::leave_large_failures();
        let (path, name) = (&self.path, &self.name);
        Ok(match self.format {
            Format::Npy => npy::write_any(path, array),
            Format::Npz { is_compressed: false } => {
                npz::Writer::new().insert_any(name, array).write(path)
            }
            Format::Npz { is_compressed: true } => {
                npz::Writer::new().insert_any(name, array).write_compressed(path)
            }
            Format::Safetensors => safetensors::Writer::new().insert_any(name, array).write(path),
            Format::Csv { is_compressed } => return self.write_table(array, is_compressed),
        }?)
    }

    fn write_table(&self, array: &AnyArray, is_compressed: bool) -> Result<()> {
        let columns = match *array.shape() {
            [] | [_] => 1,
            [_, columns] => columns,
            _ => {
                return Err(Failure::usage(format!(
                    "a .csv file has rows and columns, and the result has shape {:?}: write .npy",
                    array.shape()
                )));
            }
        };
        let values = text::values(array)?;
        let fill = |file: &mut dyn Write| -> io::Result<()> {
            if !is_compressed {
                return values.write_csv(file, columns);
            }
            let mut encoder = GzEncoder::new(file, Compression::default());
            values.write_csv(&mut encoder, columns)?;
            encoder.try_finish()
        };
        isobit::replace_file(&self.path, |file, name| {
            let failed = |error: io::Error| Error::Io {
                kind: error.kind(),
                message: format!("{name}: {error}"),
            };
            fill(file).map_err(failed)
        })?;
        if has_nan_payload(array.dtype(), values.bytes()) {
            note!(
                "note: {}: text keeps only the sign of a NaN; .npy keeps all its bits",
                self.path.display()
            );
        }
        Ok(())
    }
}

/// Whether any NaN is another than the one that `nan` or `-nan` is read as.
fn has_nan_payload(dtype: DType, bytes: &[u8]) -> bool {
    match dtype.kind() {
        Kind::F32 | Kind::Complex32 => {
            let mut floats = bytes.as_chunks().0.iter().map(|&x| f32::from_le_bytes(x));
            floats.any(|x| x.is_nan() && x.abs().to_bits() != f32::NAN.to_bits())
        }
        Kind::Half => {
            let (infinity, nan) =
                if dtype == DType::F16 { (0x7C00, 0x7E00) } else { (0x7F80, 0x7FC0) };
            let mut sizes = bytes.as_chunks().0.iter().map(|&x| u16::from_le_bytes(x) & 0x7FFF);
            sizes.any(|size| size > infinity && size != nan)
        }
        Kind::F64 | Kind::Complex64 => {
            let mut floats = bytes.as_chunks().0.iter().map(|&x| f64::from_le_bytes(x));
            floats.any(|x| x.is_nan() && x.abs().to_bits() != f64::NAN.to_bits())
        }
        Kind::Bool | Kind::Unsigned | Kind::Signed => false,
    }
}
