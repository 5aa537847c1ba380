//! NumPy's `.npz` files: zip archives of [`.npy`](crate::npy) files, compressed or not.
#![doc = example!(
    "# let folder = tempfile::tempdir()?;",
    "# let path = folder.path().join(\"a.npz\");",
    "let (x, labels) = (device.eye::<f32>(2)?, device.array(&[7u8, 9])?);",
    "npz::Writer::new().insert(\"x\", &x).insert(\"labels\", &labels).write_compressed(&path)?;",
    "let mut archive = npz::Archive::open(&path)?;",
    "assert_eq!(archive.names(), [\"labels\", \"x\"]);",
    "assert_eq!(archive.reader(\"x\")?.shape(), [2, 2]);",
    "assert_eq!(archive.read::<u8>(&device, \"labels\")?.to_vec()?, [7, 9]);"
)]

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use zip::result::ZipError;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::file::{self, damaged, io_error, replace};
use super::named::not_found;
use super::npy::{Encoded, Reader};
use crate::{AnyArray, Array, Device, Element, Error, Result};

/// An array may expand to this many bytes, unless the caller sets another limit.
const EXPANSION_LIMIT: u64 = 256 << 20;
/// It may also expand to this many times its compressed size, whatever the limit.
const EXPANSION_RATIO: u64 = 100;
/// Deflate cannot compress by more than this.
const DEFLATE_RATIO: u64 = 1032;

fn zip_error(name: &str, error: ZipError) -> Error {
    match error {
        ZipError::Io(error) => io_error(name, error),
        other => damaged(name, other.to_string()),
    }
}

/// A file whose list of arrays has been read.
pub struct Archive<R> {
    zip: ZipArchive<BufReader<R>>,
    name: String,
    size: u64,
    names: Vec<String>,
    expansion_limit: u64,
}

impl Archive<File> {
    /// Opens a file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let (file, name) = file::open(path.as_ref())?;
        Self::new(file, &name)
    }
}

impl<R: Read + Seek> Archive<R> {
    /// Reads the list of arrays from `input`, which errors call `name`.
    pub fn new(mut input: R, name: &str) -> Result<Self> {
        let size = input.seek(SeekFrom::End(0)).map_err(|error| io_error(name, error))?;
        let zip = ZipArchive::new(BufReader::new(input)).map_err(|error| match error {
            ZipError::Io(error) => io_error(name, error),
            other => damaged(name, format!("it is truncated, or no .npz file ({other})")),
        })?;
        let members = zip.file_names().flatten();
        let names = members.filter_map(|member| Some(member.strip_suffix(".npy")?.to_owned()));
        let names = names.collect();
        Ok(Self { zip, name: name.into(), size, names, expansion_limit: EXPANSION_LIMIT })
    }

    /// The names of the arrays, in the file's order.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// Sets how far a compressed array may expand, which is 256 MiB at first. One that is larger,
    /// and also over 100 times its compressed size, is refused before it is read.
    pub fn set_expansion_limit(&mut self, bytes: u64) {
        self.expansion_limit = bytes;
    }

    /// Reads one array onto `device`, [cast](Array::cast) to `T`.
    pub fn read<T: Element>(&mut self, device: &Device, array: &str) -> Result<Array<T>> {
        self.reader(array)?.read(device)
    }

    /// Reads one array's header, to learn its type and shape or to read it in pieces. Its checksum
    /// is tested with its last piece.
    pub fn reader(&mut self, array: &str) -> Result<Reader<impl Read + use<'_, R>>> {
        let name = format!("{}:{}", self.name, array.escape_debug());
        let member = self.zip.by_name(&format!("{array}.npy")).map_err(|error| match error {
            ZipError::FileNotFound => not_found(&self.name, array, &self.names),
            other => zip_error(&name, other),
        })?;
        let (size, packed) = (member.size(), member.compressed_size());
        let is_stored = member.compression() == CompressionMethod::Stored;
        let ratio = if is_stored { 1 } else { DEFLATE_RATIO };
        if packed > self.size || size > packed.saturating_mul(ratio) {
            return Err(damaged(
                &name,
                format!("it claims {size} bytes, more than the file holds"),
            ));
        }
        let limit = self.expansion_limit;
        if size > limit.max(packed.saturating_mul(EXPANSION_RATIO)) {
            let reason = format!(
                "it expands from {packed} to {size} bytes, past the limit of {limit} bytes and \
                 {EXPANSION_RATIO} times its size; if you trust it, unzip it first"
            );
            return Err(damaged(&name, reason));
        }
        let mut reader = Reader::new(member, &name, Some(size))?;
        reader.must_end_with_array();
        Ok(reader)
    }
}

/// Gathers arrays of any types, and writes them as one file, in the order of their names.
#[derive(Default)]
pub struct Writer {
    arrays: BTreeMap<String, AnyArray>,
}

impl Writer {
    /// A writer with no arrays.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an array, in place of any other of that name. Nothing is copied yet.
    pub fn insert<T: Element>(&mut self, name: &str, array: &Array<T>) -> &mut Self {
        self.insert_any(name, &array.any)
    }

    /// As [`insert`](Self::insert), for an array of any type.
    pub fn insert_any(&mut self, name: &str, array: &AnyArray) -> &mut Self {
        self.arrays.insert(name.into(), array.clone());
        self
    }

    /// Writes what `numpy.savez` would, atomically: after a failure, an older file is as it was.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        self.write_with(path.as_ref(), CompressionMethod::Stored)
    }

    /// Writes what `numpy.savez_compressed` would, atomically too.
    pub fn write_compressed(&self, path: impl AsRef<Path>) -> Result<()> {
        self.write_with(path.as_ref(), CompressionMethod::Deflated)
    }

    fn write_with(&self, path: &Path, method: CompressionMethod) -> Result<()> {
        // As in NumPy, every member has 64-bit sizes.
        let options = SimpleFileOptions::default().compression_method(method).large_file(true);
        replace(path, |file, name| {
            let failed = |error| zip_error(name, error);
            let mut zip = ZipWriter::new(io::BufWriter::new(file));
            for (array, elements) in &self.arrays {
                zip.start_file(format!("{array}.npy"), options).map_err(failed)?;
                Encoded::new(elements)?.write(&mut zip, name)?;
            }
            let flushed = zip.finish().map_err(failed)?.into_inner();
            flushed.map(drop).map_err(|failure| io_error(name, failure.into_error()))
        })
    }
}
