//! `.safetensors` files, in which model weights are published.
//!
//! Unless you ask for their own type, `I8` and `I16` are widened to `i32`, `U16` to `u32`, and `F16` and
//! `BF16` to `f32`. Floats of 8 bits or fewer are refused. Only the arrays that you ask for are read.
#![doc = example!(
    "# let folder = tempfile::tempdir()?;",
    "# let path = folder.path().join(\"model.safetensors\");",
    "let (weight, bias) = (device.eye::<f32>(2)?, device.array(&[0.5f32, -1.0])?);",
    "safetensors::Writer::new().insert(\"weight\", &weight).insert(\"bias\", &bias).write(&path)?;",
    "let mut archive = safetensors::Archive::open(&path)?;",
    "assert_eq!(archive.names(), [\"bias\", \"weight\"]);",
    "assert_eq!(archive.reader(\"weight\")?.dtype(), DType::F32);",
    "assert_eq!(archive.read::<f32>(&device, \"bias\")?.to_vec()?, [0.5, -1.0]);"
)]

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::Path;

use ::safetensors::tensor::{Dtype, Metadata, TensorInfo};
use isobit_core::Layout;

use super::file::{self, damaged, io_error, replace};
use super::named::not_found;
use super::npy::Reader;
use super::stored::Stored;
use crate::{AnyArray, Array, DType, Device, Element, Error, Result};

/// The most bytes in a header, and the most JSON values. Parsing takes up to 200 bytes for a value,
/// and an array is about nine of them.
const LONGEST_HEADER: u64 = 8 << 20;
const MOST_VALUES: usize = 400_000;
/// The header's length comes first, in this many bytes.
const LENGTH_BYTES: u64 = 8;
/// The one name in a header that is no array's.
const METADATA_KEY: &str = "__metadata__";

const TYPES: [(Dtype, DType); 14] = [
    (Dtype::BOOL, DType::Bool),
    (Dtype::U8, DType::U8),
    (Dtype::I8, DType::I8),
    (Dtype::U16, DType::U16),
    (Dtype::I16, DType::I16),
    (Dtype::U32, DType::U32),
    (Dtype::I32, DType::I32),
    (Dtype::U64, DType::U64),
    (Dtype::I64, DType::I64),
    (Dtype::F16, DType::F16),
    (Dtype::BF16, DType::Bf16),
    (Dtype::F32, DType::F32),
    (Dtype::F64, DType::F64),
    (Dtype::C64, DType::Complex32),
];

/// A file whose header has been read.
pub struct Archive<R> {
    input: R,
    name: String,
    header: Metadata,
    /// Where the header ends. The arrays' offsets count from there.
    data_start: u64,
    names: Vec<String>,
}

impl Archive<File> {
    /// Opens a file. One that holds less than its header claims is refused here.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let (file, name) = file::open(path.as_ref())?;
        Self::new(file, &name)
    }
}

impl<R: Read + Seek> Archive<R> {
    /// Reads the header from `input`, which errors call `name`.
    pub fn new(mut input: R, name: &str) -> Result<Self> {
        let failed = |error| io_error(name, error);
        let refused = |reason: String| Err(damaged(name, reason));
        let size = input.seek(SeekFrom::End(0)).map_err(failed)?;
        if size < LENGTH_BYTES {
            return refused("the file ends inside its header".into());
        }
        let mut length = [0; LENGTH_BYTES as usize];
        input.rewind().and_then(|()| input.read_exact(&mut length)).map_err(failed)?;
        let length = u64::from_le_bytes(length);
        if length > size - LENGTH_BYTES {
            return refused(format!(
                "it is truncated, or no .safetensors file: its header claims {length} bytes, and \
                 the file has {size}"
            ));
        }
        if length > LONGEST_HEADER {
            return refused(format!(
                "its header has {length} bytes, past the limit of {LONGEST_HEADER}"
            ));
        }
        let mut text = vec![0; length as usize];
        input.read_exact(&mut text).map_err(failed)?;
        must_have_few_values(&text).map_err(|reason| damaged(name, reason))?;
        // This also tests that the arrays' shapes fit their offsets, and leave no gaps.
        let header: Metadata = match serde_json::from_slice(&text) {
            Ok(header) => header,
            Err(error) => return refused(format!("its header is damaged: {error}")),
        };
        let data_start = LENGTH_BYTES + length;
        let (claimed, held) = (header.data_len() as u64, size - data_start);
        if claimed != held {
            let state = if claimed > held { "truncated" } else { "damaged" };
            return refused(format!(
                "it is {state}: its header claims {claimed} bytes of data, and the file has {held}"
            ));
        }
        let mut names = header.offset_keys();
        names.sort();
        Ok(Self { input, name: name.into(), header, data_start, names })
    }

    /// The names of the arrays, sorted.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// Reads one array onto `device`, [cast](Array::cast) to `T`.
    pub fn read<T: Element>(&mut self, device: &Device, array: &str) -> Result<Array<T>> {
        self.reader(array)?.read(device)
    }

    /// Finds one array, to learn its type and shape or to read it in pieces.
    pub fn reader(&mut self, array: &str) -> Result<Reader<impl Read + use<'_, R>>> {
        let name = format!("{}:{}", self.name, array.escape_debug());
        let info = self.header.info(array);
        let info = info.ok_or_else(|| not_found(&self.name, array, &self.names))?;
        let Some(&(_, dtype)) = TYPES.iter().find(|entry| entry.0 == info.dtype) else {
            let reason = format!("its type, {}, is no number that isobit has", info.dtype);
            return Err(damaged(&name, reason));
        };
        Layout::contiguous(&info.shape).map_err(|error| damaged(&name, error.to_string()))?;
        let start = SeekFrom::Start(self.data_start + info.data_offsets.0 as u64);
        self.input.seek(start).map_err(|error| io_error(&name, error))?;
        let shape = info.shape.clone();
        let stored = Stored { shape, dtype, fortran_order: false, big_endian: false };
        Ok(Reader::at_elements(&mut self.input, &name, stored))
    }
}

/// Gathers arrays of any types, and writes them as one file.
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

    /// Writes the file, atomically: after a failure, an older file is as it was.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        // With the widest types first, every array is aligned.
        let mut arrays: Vec<(&String, &AnyArray)> = self.arrays.iter().collect();
        arrays.sort_by_key(|(_, elements)| Reverse(elements.dtype().bytes()));
        let header = header(&arrays).map_err(|reason| {
            Error::InvalidArgument(format!("cannot write {}: {reason}", path.as_ref().display()))
        })?;
        replace(path.as_ref(), |file, name| {
            let mut write = |bytes: &[u8]| file.write_all(bytes).map_err(|e| io_error(name, e));
            write(&(header.len() as u64).to_le_bytes())?;
            write(&header)?;
            arrays.iter().try_for_each(|(_, elements)| write(&elements.to_bytes()?))
        })
    }
}

/// The header for these arrays in this order, padded to a multiple of eight bytes.
fn header(arrays: &[(&String, &AnyArray)]) -> Result<Vec<u8>, String> {
    let mut infos = Vec::new();
    let mut start = 0;
    for &(name, elements) in arrays {
        if name == METADATA_KEY {
            return Err(format!("the format keeps the name {METADATA_KEY} for itself"));
        }
        let entry = TYPES.iter().find(|entry| entry.1 == elements.dtype());
        let dtype = entry.ok_or_else(|| format!("the format has no {}", elements.dtype()))?.0;
        let end = start + elements.len() * elements.dtype().bytes();
        let info =
            TensorInfo { dtype, shape: elements.shape().to_vec(), data_offsets: (start, end) };
        infos.push((name.clone(), info));
        start = end;
    }
    let header = Metadata::new(None, infos).map_err(|error| error.to_string())?;
    let mut text = serde_json::to_vec(&header).map_err(|error| error.to_string())?;
    text.resize(text.len().next_multiple_of(8), b' ');
    if text.len() as u64 > LONGEST_HEADER {
        return Err(format!("its header would be past the limit of {LONGEST_HEADER} bytes"));
    }
    must_have_few_values(&text).map(|()| text)
}

/// Fails if a header may have too many values: each follows a bracket or a comma.
fn must_have_few_values(header: &[u8]) -> Result<(), String> {
    let values = header.iter().filter(|byte| b"[{,".contains(byte)).count();
    if values > MOST_VALUES {
        return Err(format!("its header has {values} values, past the limit of {MOST_VALUES}"));
    }
    Ok(())
}
